"""Any rule for one number, applied to each item of a panel."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..adapters import Wrapper
from ..board import NoFit
from ..items import Items
from ..mechanism import fit_data
from ..models import Model, couple, possible_models
from ..owners import Owners
from ..setting import Setting
from .item_values import least_constant_risk, model_of


@dataclass(frozen=True, init=False, eq=False, repr=False)
class ByItem(Wrapper):
    """Any rule, fitted to each item of a panel by itself, with no features.

    Its model is an `ItemValues`, or a lottery over them if the rule draws lots. Best responses
    come from a search.

    Args:
        mechanism: Anything that `Game` takes. A function of (x, y) returns one number.

    Example:
        >>> from bestreply import Population
        >>> from bestreply.games import ByItem
        >>> people = Population([1, 2, 6, 4, 5], item=list("aaabb"))
        >>> midrange = ByItem(lambda x, y: (y.min() + y.max()) / 2)
        >>> midrange.fit(people.x, people.y)
        <ItemValues: item 'a' is 3.5, item 'b' is 4.5>
    """

    @property
    def many_equilibria(self) -> bool:  # type: ignore[override]
        return self.mechanism.many_equilibria

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> Model:
        marks = fit_data(self, x, y, owner)[1]
        items = Items(x, len(marks))
        numbers = Owners.named(owner, len(marks)).owner
        owners = numbers if owner is None else np.asarray(owner)
        groups = np.split(np.argsort(items.codes, kind="stable"), items.starts[1:])
        lotteries = []
        for item, rows in enumerate(groups):
            bare = np.empty((len(rows), 0))
            try:
                fitted = self.mechanism.fit(x=bare, y=marks[rows], owner=owners[rows])
            except NoFit as error:
                raise NoFit(f"on {items.name(item)}, {error}", rows.tolist()) from error
            options = [(p, np.ravel(model.predict(bare))) for p, model in possible_models(fitted)]
            if any(np.ptp(z) > 1e-9 * np.abs(z).max() for _, z in options):
                raise ValueError(
                    f"{self!r} needs one value for {items.name(item)}, but got several"
                )
            lotteries.append([(p, z[0]) for p, z in options])
        return couple(lotteries, lambda values: model_of(np.array(values, dtype=float), items))

    def least_risk(self, setting: Setting, q: float | None) -> float | None:
        return None if q is None else least_constant_risk(setting, q)

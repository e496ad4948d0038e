"""One table, split into each agent's rows and everyone else's, and the fits that this gives."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import Array, Indices, features, frozen
from ...support.figures import brief, first_few
from ..board import NoFit, SolverError
from ..linear.basis import basis
from ..mechanism import Mechanism
from ..models import FixedPredictions, Model, couple, possible_models, weighing
from ..owners import Owners
from ..regression.mechanism import Regression, is_least_squares
from ..regression.penalties import elastic_weights
from .downdate import Downdate

#: A row is new to the others if this share of it lies outside the span of theirs.
_UNEXPLAINED = 1e-7


@dataclass(frozen=True, eq=False)
class ImpartialModel:
    """The model of `Impartial`, which has a separate fit for each agent.

    Attributes:
        predictions: On each fitted row, the prediction of the fit to the other agents' rows.
    """

    predictions: Array
    _x: Array = field(repr=False)
    _without: Callable[[Hashable], Model] = field(repr=False)

    def predict(self, x: ArrayLike | None = None) -> Array:
        """The predictions on the fitted rows. For other rows, see `without`.

        Args:
            x: The features of the fitted rows, or None. Any others are refused.
        """
        if x is not None and not np.array_equal(features(x), self._x):
            raise ValueError(
                "an impartial rule has a model for each agent, and none for all: predict an"
                " agent's new rows by model.without(agent).predict(x)"
            )
        return self.predictions.copy()

    def without(self, agent: Hashable) -> Model:
        """The model for one agent's rows, old or new.

        Args:
            agent: Its entry in the `owner` given to `fit`. In a run's model that is its position,
                `people.position(name)`.

        Returns:
            The inner rule's fit to everyone else's reports.
        """
        return self._without(agent)

    def __repr__(self) -> str:
        return f"ImpartialModel(predictions={brief(self.predictions)})"


class Folds:
    """Fits `rule` without each of the `owners` in turn. `owner` names them for it."""

    def __init__(
        self, rule: Mechanism, x: Array, owners: Owners, owner: Any, weight: Array | None
    ) -> None:
        if len(owners) < 2:
            raise NoFit(
                f"Impartial({rule!r}) needs at least two agents, but all rows have one owner"
            )
        self._rule, self._x, self._owners, self._owner = rule, x, owners, owner
        self._weight = weight
        #: For least squares and ridge, what spares most agents a fit of their own.
        self.downdate: Downdate | None = None
        self._refitted = np.arange(len(owners))
        if not isinstance(rule, Regression):
            return
        elastic = elastic_weights(rule.regularizer if x.shape[1] else None)
        if is_least_squares(rule) and elastic and not elastic[0]:
            self.downdate = Downdate(basis(x, rule.fit_intercept, elastic[1], weight), owners)
            self._refitted = suspects = self.downdate.heavy
        elif elastic == (0, 0):
            suspects = Downdate(basis(x, rule.fit_intercept), owners).heavy
        for agent in suspects.tolist() if elastic == (0, 0) else ():
            self._refuse_own_feature(agent, rule.fit_intercept)

    def fit(self, reports: Array) -> Model:
        """An `ImpartialModel`, or a lottery over them if the rule draws lots."""
        known = self.downdate.predict(reports) if self.downdate else np.empty(reports.shape)
        agents, lookup = self._refitted.tolist(), _Lookup(self, reports.copy())
        rows = [self._owners.rows(agent) for agent in agents]

        def joined(parts: list[Array]) -> ImpartialModel:
            predictions = known.copy()
            for own, part in zip(rows, parts, strict=True):
                predictions[own] = part
            return ImpartialModel(frozen(predictions), self._x, lookup)

        return couple([self._prospect(agent, reports) for agent in agents], joined)

    def without(self, agent: int, reports: Array) -> Model:
        """The rule's fit to the reports of all but `agent`."""
        others = self._owners.owner != agent
        x, owner = self._x[others], self._owner[others]
        weight = None if self._weight is None else self._weight[others]
        return self._rule.fit(x=x, y=reports[others], owner=owner, **weighing(weight))

    def _prospect(self, agent: int, reports: Array) -> list[tuple[float, Array]]:
        rows = self._owners.rows(agent)
        try:
            models = possible_models(self.without(agent, reports))
            return [(p, self._predict(model, rows, reports[rows].shape)) for p, model in models]
        except NoFit as error:
            message = f"Impartial has no fit without the agent of row {rows[0]}: {error}"
            raise NoFit(message, rows.tolist(), error.columns) from error

    def _predict(self, model: Model, rows: Indices, shape: tuple[int, ...]) -> Array:
        if isinstance(model, FixedPredictions) and model.values.ndim:
            raise ValueError(
                f"Impartial must predict rows that were left out, but {self._rule!r} returns"
                " predictions only for the rows it is given: return a model with predict(x)"
            )
        predictions = np.array(model.predict(self._x[rows]), dtype=float)
        if predictions.size != np.prod(shape):
            raise ValueError(
                f"{self._rule!r} made {predictions.size} predictions for {len(rows)} rows, so"
                " Impartial cannot use it on rows that were left out"
            )
        if not np.isfinite(predictions).all():
            raise SolverError(f"{self._rule!r} made a prediction that is NaN or infinite")
        return predictions.reshape(shape)

    def _refuse_own_feature(self, agent: int, intercept: bool) -> None:
        """With no penalty, nothing decides a weight that the others' rows leave open."""
        from scipy.linalg import null_space

        rows, x = self._owners.rows(agent), np.asarray(self._x)
        others, own = x[self._owners.owner != agent], x[rows]
        size = np.abs(others).max(axis=0)
        size = np.where(size > 0, size, np.abs(own).max(axis=0))
        size[size == 0] = 1.0
        origin = others[0] if intercept else 0.0
        rank = basis(others, intercept).q.shape[1] - intercept
        if rank == x.shape[1]:
            return
        spanned = np.linalg.svd((others - origin) / size, full_matrices=False)[2][:rank]
        unseen = null_space(spanned) if rank else np.eye(x.shape[1])
        own = (own - origin) / size
        new = np.abs(own @ unseen @ unseen.T).max(axis=0)
        if new.max() > _UNEXPLAINED * np.abs(own).max() + 1e-13:
            columns = np.flatnonzero(new > 1e-6 * new.max()).tolist()
            listed = first_few(columns, 20)
            what = (
                f"a combination of x's columns {listed}" if columns[1:] else f"x's column {listed}"
            )
            raise NoFit(
                f"Impartial cannot learn a feature that only one agent has: {what} (from 0) varies"
                f" only with the agent of row {rows[0]}. Drop it, or add a Ridge",
                rows.tolist(),
                columns,
            )

    @cached_property
    def positions(self) -> dict[Hashable, int]:
        """Each agent's position, by name."""
        names = self._owner[self._owners.order[self._owners.starts]].tolist()
        return {name: k for k, name in enumerate(names)}


class _Lookup:
    """An agent's model, fitted when it is asked for."""

    def __init__(self, folds: Folds, reports: Array) -> None:
        self._folds, self._reports = folds, reports

    def __call__(self, name: Hashable) -> Model:
        if name not in (positions := self._folds.positions):
            raise ValueError(
                f"no agent is called {name!r} in this fit; the first is {next(iter(positions))!r}."
                " A run's model numbers them: use people.position(name)"
            )
        return self._folds.without(positions[name], self._reports)

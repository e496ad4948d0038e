"""The rule that makes any mechanism strategyproof, and its board."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import (
    ALL,
    Array,
    Indices,
    Mask,
    Rows,
    Values,
    checked_weights,
    common_index,
    finite,
    training_data,
)
from ..adapters import BlackBox, Wrapper, for_points
from ..board import NATIVE_TOL, Board, Prospect, Reply
from ..costs import CostTerms
from ..items import is_panel
from ..mechanism import STRATEGYPROOF, Guarantee, Mechanism, check_items, checked_labels
from ..models import Model, possible_models
from ..owners import Owners
from ..setting import Setting
from .folds import Folds, ImpartialModel


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Impartial(Wrapper):
    """Predicts each agent's rows from a fit to everyone else's, so that no lone lie can pay.

    That holds whatever an agent wants, and however many rows it has. Its model is an
    `ImpartialModel`, or a lottery over them if the inner rule draws lots. Its ratio is against the
    inner rule's benchmark.

    The fit raises `NoFit` if there is only one agent, if only one agent marks an item, or if the
    inner rule has no fit without some agent. So does a regression with no penalty, if only one
    agent has a feature.

    Args:
        mechanism: The inner rule. It is anything that `Game` takes, if its models can predict new
            rows. Least squares and ridge take about one fit in all, and other rules one for each
            agent.

    Example:
        >>> from bestreply.games import Impartial, TrimmedMean
        >>> Impartial(TrimmedMean(0)).fit(y=[1, 2, 6])
        ImpartialModel(predictions=[4, 3.5, 1.5])
    """

    @property
    def takes_items(self) -> bool:  # type: ignore[override]
        """Whether the inner rule takes a panel."""
        return self.mechanism.takes_items

    @property
    def dimensions(self) -> int | None:  # type: ignore[override]
        """The inner rule's."""
        return self.mechanism.dimensions

    @property
    def words(self) -> str:
        return f"{self.mechanism.words}, fitted for each agent to the others' reports"

    def on_points(self) -> Mechanism | None:
        inner = self.mechanism.on_points()
        return inner and (self if inner is self.mechanism else type(self)(inner))

    def fit(
        self,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        owner: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Model:
        check_items(self, x)
        common_index(y=y, x=x, owner=owner, sample_weight=sample_weight)
        points = finite([] if y is None else y, "y")
        design, reports = training_data(x, points[:, 0] if points.ndim == 2 else points)
        rule = for_points(self.mechanism) if points.ndim == 2 else self.mechanism
        owners = Owners.named(owner, len(reports))
        names: Any = owners.owner if owner is None else owner
        names = np.array(names) if hasattr(names, "dtype") else np.fromiter(names, object)
        design = np.asanyarray(x) if is_panel(x) else design
        design = design.copy() if design.flags.writeable else design
        if (weight := checked_weights(sample_weight, len(reports))) is not None:
            rule.check_weights()
        folds = Folds(rule, design, owners, names, weight)
        return folds.fit(checked_labels(self, points))

    def board(self, setting: Setting, reports: Array) -> Board:
        def split() -> Folds:
            every = slice(None, None, setting.dimensions)
            owner = setting.owner[every]
            folds = Folds(
                self.mechanism, setting.x[every], Owners(owner), owner, setting.sample_weight
            )
            board = ImpartialBoard(self, setting, setting.y, folds)
            board.prospect()  # so that data with no fit are refused before play
            if isinstance(self.mechanism, BlackBox):
                self.mechanism.check_repeatable(board)
            return folds

        return ImpartialBoard(self, setting, reports, setting.remember((self, "folds"), split))

    def least_risk(self, setting: Setting, q: Any) -> float | None:
        return self.mechanism.least_risk(setting, q)

    def equilibrium(self, setting: Setting, strategic: Mask) -> Array:
        return setting.y

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        conditions = (
            "each agent acts alone, and cares only for its own predictions and a cost of lying"
        )
        return (
            Guarantee(STRATEGYPROOF, conditions, bool(setting.cost_table.known_lie_cost.all())),
        )


class ImpartialBoard(Board):
    """An agent stays where it is, unless lying costs it. Only a coalition has to search."""

    def __init__(
        self, mechanism: Mechanism, setting: Setting, reports: Array, folds: Folds
    ) -> None:
        self._folds, self.direction = folds, np.zeros(len(reports))
        if folds.downdate:
            self.tol = NATIVE_TOL
        super().__init__(mechanism, setting, reports)

    @property
    def needs_bounds(self) -> bool:
        return False

    def refit(self, reports: Array) -> Prospect:
        models = possible_models(self._folds.fit(self.setting.shaped(reports)))
        return [(chance, cast(ImpartialModel, model).predict().ravel()) for chance, model in models]

    def prospect(self, rows: Rows = ALL, report: Values | None = None) -> Prospect:
        alone = report is None or not np.ptp(self.setting.owner[rows])
        return super().prospect(rows, None if alone else report)

    def gaps(self, rows: Rows = ALL) -> Values:
        return np.zeros_like(self.reports[rows])

    def aim(self, row: int) -> float | None:
        return None

    def nearest_reply(self, agent: int) -> Reply:
        """An agent with a point stays too."""
        return Reply(self.setting.shaped(self.reports)[agent].copy(), gap=0.0)

    def nearest_replies(self, agents: Indices) -> tuple[Array, Array]:
        """The same for many."""
        return self.setting.shaped(self.reports)[agents], np.zeros(len(agents))

    def best_response(self, rows: Rows, terms: CostTerms) -> Reply | None:
        report = self.setting.y[rows] if terms.lie_cost else self.reports[rows]
        return Reply(report, unique=True, gap=float(np.abs(report - self.reports[rows]).max()))

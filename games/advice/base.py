"""What the mechanisms here share: a space of models, a tally of the reports, and one board."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import ALL, Array, Mask, Rows, Values, training_data
from ...support.claims import keeps
from ..board import NATIVE_TOL, Board, Prospect, Reply
from ..costs import CostTerms
from ..mechanism import (
    GROUP_STRATEGYPROOF,
    STRATEGYPROOF,
    Guarantee,
    LeastRisk,
    Mechanism,
    checked_labels,
    fit_data,
)
from ..models import Lottery, Model
from ..owners import Owners
from ..setting import Setting
from .exact import Weights, fractions
from .space import Chances, Space
from .tallies import Tally

CLASSES = (0.0, 1.0)
OWN_RISK = "each agent minimises the mean absolute error on its own true labels"


class TallyMechanism(Mechanism):
    """A mechanism scored by the mean absolute error, which for classes is the 0-1 error."""

    q = 1.0
    bounded = False
    #: Whether `fit` returns a `Lottery`.
    _random = False

    def _space(self, x: Array, owners: Owners, weight: Array | None) -> Any:
        raise NotImplementedError

    def _tally(self, space: Any, reports: Array) -> Tally:
        raise NotImplementedError

    def _manipulable(self, space: Any) -> bool:
        """Whether it may be that an agent who minimises its own risk gains by lying."""
        return False

    def _theorems(self, space: Any, setting: Setting) -> list[Guarantee]:
        raise NotImplementedError

    def _incentives(
        self, space: Space, setting: Setting, condition: str = "", groups: bool = True
    ) -> list[Guarantee]:
        holds = setting.default_preferences and not self._manipulable(space)
        conditions = f"{OWN_RISK}; {condition}" if condition else OWN_RISK
        found = [Guarantee(STRATEGYPROOF, conditions, holds)]
        if groups:
            conditions += "; every agent's own optimum is unique"
            holds = holds and space.decisive(setting.y)
            found.append(Guarantee(GROUP_STRATEGYPROOF, conditions, holds))
        return found

    def _data(
        self,
        x: ArrayLike | None,
        y: ArrayLike | None,
        owner: ArrayLike | None,
        sample_weight: ArrayLike | None,
    ) -> tuple[Any, Array]:
        design, labels, weight = fit_data(self, x, y, owner, sample_weight)
        owners = Owners.named(owner, len(labels))
        return self._space(design, owners, weight), checked_labels(self, labels)

    def _space_of(self, setting: Setting) -> Any:
        given = setting.x, setting.owners, setting.weight
        return setting.remember((self, "space"), lambda: self._space(*given))

    def fit(
        self,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        owner: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Model:
        space, reports = self._data(x, y, owner, sample_weight)
        chances, choices = zip(*self._tally(space, reports).outcome(), strict=True)
        models: list[Model] = [space.model(choice) for choice in choices]
        return Lottery(models, chances) if self._random else models[0]

    def exact_risk(
        self,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        owner: ArrayLike | None = None,
        reports: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Fraction:
        """The expected risk on the true labels, as an exact `Fraction`.

        Args:
            x: The features, as for `fit`.
            y: The true labels.
            owner: The name of each row's agent. By default each row has its own.
            reports: What the mechanism is fitted to. By default it is the truth.
            sample_weight: How much each row counts.
        """
        if not keeps(self, TallyMechanism, "fit"):
            raise ValueError(f"{self!r} has its own fit, so score it with evaluate")
        space, labels = self._data(x, y, owner, sample_weight)
        told = (
            labels if reports is None else checked_labels(self, training_data(labels, reports)[1])
        )
        truth = fractions(labels)
        weights = Weights.of(np.ones(len(labels)) if space.weight is None else space.weight).exact
        errors = (
            chance * (weights @ np.abs(space.exact_predictions(choice, told) - truth))
            for chance, choice in self._tally(space, told).outcome()
        )
        return Fraction(sum(errors), weights.sum())

    def board(self, setting: Setting, reports: Array) -> Board:
        return _TallyBoard(self, setting, reports)

    def least_risk(self, setting: Setting, q: float) -> float:
        space = self._space_of(setting)
        return LeastRisk(space.least_risk(setting.y, q), space.words, space.intercept)

    def equilibrium(self, setting: Setting, strategic: Mask) -> Array | None:
        safe = setting.default_preferences and not self._manipulable(self._space_of(setting))
        return setting.y.copy() if safe else None

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        return tuple(self._theorems(self._space_of(setting), setting))


class _TallyBoard(Board):
    """Tells the tally of changed reports, agent by agent, when the outcome is next asked for."""

    tol = NATIVE_TOL

    def __init__(self, rule: TallyMechanism, setting: Setting, reports: Array) -> None:
        self._rule = rule
        self._space: Space = rule._space_of(setting)
        self._manipulable = rule._manipulable(self._space)
        super().__init__(rule, setting, reports)

    def reset(self, reports: Array) -> None:
        super().reset(reports)
        checked_labels(self._rule, self.reports)
        self._tally: Tally | None = None
        self._changed: set[int] = set()
        self._now: Chances | None = None

    def move(self, rows: Rows, report: Values) -> None:
        self.reports[rows] = report
        owners = self.setting.owner[rows]
        self._changed.update([int(owners)] if isinstance(rows, int) else owners.tolist())
        self._now = None

    def _outcome(self) -> Chances:
        if self._now is None:
            if self._tally is None or len(self._changed) > 8 + len(self._space.owners) // 8:
                self._tally = self._rule._tally(self._space, self.reports)
            else:
                for agent in self._changed:
                    self._tally.update(agent, self.reports)
            self._changed.clear()
            self._now = self._tally.outcome()
        return self._now

    def prospect(self, rows: Rows = ALL, report: Values | None = None) -> Prospect:
        outcome = now = self._outcome()
        if report is not None:
            before = np.array(self.reports[rows])
            self.move(rows, report)
            try:
                outcome = self._outcome()
            finally:
                self.move(rows, before)
                self._now = now
        return [(float(p), self._space.predict(choice, rows)) for p, choice in outcome if p]

    def best_response(self, rows: Rows, terms: CostTerms) -> Reply | None:
        setting = self.setting
        own_risk = terms.over == terms.under and (terms.power == 1 or self._rule.choices)
        if own_risk and not self._manipulable and (setting.peaks[rows] == setting.y[rows]).all():
            return Reply(setting.y[rows])
        if terms.lie_cost or isinstance(rows, slice) or min(terms.over, terms.under) <= 0:
            return None
        own = np.atleast_1d(rows)
        weighed = setting.weighed(terms, own)

        def cost(report: Array) -> float:
            peaks, prospect = setting.peaks[own], self.prospect(own, report)
            return sum(p * float(weighed.cost(z - peaks).sum()) for p, z in prospect)

        candidates = self._space.candidates(setting, own, terms)
        best = min(candidates, key=cost) if len(candidates) > 1 else candidates[0]
        return Reply(best[0] if isinstance(rows, int) else best, self._space.strictly_convex(terms))

"""A report profile with all that follows from it: what a run and a direct solve both return."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..agents import Population
from ..agents.strategy import strategy_name
from ..games import Board, Game
from ..games.arrays import Array
from ..games.models import Model
from .certificate import Certificate, certificate_of
from .match import Match
from .outcome import Outcome, outcome_of

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Profile:
    """`reports`, one per row. The rest is computed when first asked for."""

    reports: Array
    _match: Match = field(repr=False)
    _certificate: Certificate | None = field(repr=False)

    @property
    def game(self) -> Game:
        """The game played."""
        return self._match.game

    @property
    def people(self) -> Population:
        """The population."""
        return self._match.people

    @property
    def bounds(self) -> tuple[Array, Array]:
        """The least and the greatest report allowed on each row."""
        return self._match.setting.lo, self._match.setting.hi

    @cached_property
    def certificate(self) -> Certificate:
        """The test of these reports, from a fresh fit."""
        known = self._certificate
        return certificate_of(self._match, self.reports) if known is None else known

    @cached_property
    def outcome(self) -> Outcome:
        """The predictions, their risk and the ratio: at an equilibrium, the price of anarchy."""
        return outcome_of(self._match, self._board)

    @cached_property
    def honest(self) -> Outcome:
        """The outcome if everyone told the truth."""
        return outcome_of(self._match, self._honest_board)

    def ratio_at(self, q: float) -> float | None:
        """The ratio at exponent `q`."""
        return outcome_of(self._match, self._board, q).ratio

    @cached_property
    def model(self) -> Model:
        """The mechanism's fit to the reports."""
        return self.game.mechanism.fit(x=self.people.x, y=self.reports, owner=self.people.owner)

    @cached_property
    def _board(self) -> Board:
        return self._match.board(self.reports)

    @cached_property
    def _honest_board(self) -> Board:
        truthful = np.array_equal(self.reports, self.people.y)
        return self._board if truthful else self._match.board(self.people.y)

    @cached_property
    def costs(self) -> tuple[Array, Array]:
        """Each agent's cost by its own preference: under all-honest play, and here."""
        honest, here = self._match.costs(self._honest_board), self._match.costs(self._board)
        honest.flags.writeable = here.flags.writeable = False
        return honest, here

    @property
    def agents(self) -> "pd.DataFrame":
        """A row per agent, with its `gain` against all-honest play. A loss is negative."""
        import pandas as pd

        people, (honest, here) = self.people, self.costs
        lies = np.bincount(people.owner, np.abs(self.reports - people.y)) / people.sizes
        columns = {
            "strategy": np.array([*map(strategy_name, people.strategies.kinds)], dtype=object)[
                people.strategies.codes
            ],
            "rows": people.sizes,
            "mean_lie": lies,
            "honest_cost": honest,
            "cost": here,
            "gain": honest - here,
        }
        index = pd.Index(people.names, name="agent", tupleize_cols=False)
        return pd.DataFrame(columns, index=index, copy=True)

    @property
    def groups(self) -> "pd.DataFrame":
        """A row per strategy: its agents' mean costs and gain, and how many gained or lost."""
        import pandas as pd

        return pd.DataFrame(self._groups()).set_index("strategy")

    def _blur(self) -> Array:
        """How much of each agent's gain may come from the tolerance of play."""
        board, peaks = self._honest_board, self._match.setting.peaks
        near = self._match.tolerance(self._board)
        worse = [(p, z + np.copysign(4 * near, z - peaks)) for p, z in board.prospect()]
        return np.abs(self._match.costs(board, worse) - self.costs[0])

    def _groups(self) -> list[dict[str, str | float]]:
        strategies, (honest, here) = self.people.strategies, self.costs
        names, kinds = np.unique([*map(strategy_name, strategies.kinds)], return_inverse=True)
        gain, blur = honest - here, self._blur()
        groups = []
        for k, name in enumerate(names.tolist()):
            held = kinds[strategies.codes] == k
            groups.append(
                {
                    "strategy": name,
                    "agents": int(held.sum()),
                    "honest_cost": float(honest[held].mean()),
                    "cost": float(here[held].mean()),
                    "gain": float(gain[held].mean()),
                    "gained": int((gain[held] > blur[held]).sum()),
                    "lost": int((gain[held] < -blur[held]).sum()),
                }
            )
        return groups

    def details(self) -> list[tuple[str, str]]:
        """The printout below its headline, as pairs of a heading and its text."""
        outcome = self.outcome
        lines = [
            ("mechanism", repr(self.game.mechanism)),
            ("data", self.people.shape_text),
            ("bounds", self._allowed()),
            ("certificate", str(self.certificate)),
            (
                "risk",
                f"{outcome.risk:.6g} at q = {outcome.q:g}; {self.honest.risk:.6g} if all honest",
            ),
        ]
        if outcome.ratio is not None:
            ratio = f"{outcome.ratio:.5f} × the least risk; {self.honest.ratio:.5f} if all honest"
            bound = "" if outcome.bound is None else f"; proved bound {outcome.bound:.5g}"
            lines.append(("ratio", ratio + bound))
        for k, guarantee in enumerate(outcome.guarantees):
            bound = "" if guarantee.bound is None else f" {guarantee.bound:.5g}"
            verdict = "applies" if guarantee.applies else "does not apply"
            text = f"{guarantee.name}{bound} {verdict} ({guarantee.conditions})"
            lines.append(("" if k else "guarantees", text))
        for k, group in enumerate(self._groups()):
            text = (
                "{strategy} × {agents:,}: mean cost {honest_cost:.4g} if all honest, {cost:.4g}"
                " here; {gained:,} gained, {lost:,} lost"
            )
            lines.append(("" if k else "groups", text.format(**group)))
        return lines

    def _allowed(self) -> str:
        (lo, hi), choices = self.bounds, self._match.setting.choices
        if np.isinf(lo).all():
            return "none"
        text = f"[{lo.min():g}, {hi.max():g}]"
        if np.ptp(lo) or np.ptp(hi):
            text = f"per row, within {text}"
        if choices is not None:
            return f"{text}, at most {choices.shape[1]} choices a row"
        return text + (", the labels' range" if self.game.bounds is None else "")

    def _headline(self) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return "\n".join(
            [self._headline(), *(f"  {key:<12} {text}" for key, text in self.details())]
        )

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._headline()}>"

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if not isinstance(value, Board)}

"""A report profile with all that follows from it: what a run and a direct solve both return."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..agents import Population
from ..agents.strategy import strategy_name
from ..games import Board, Game
from ..games.arrays import Array, Values, frozen
from ..games.bounds_words import BoundsWords, bounds_words
from ..games.checks import require_number
from ..games.models import Model
from ..games.printout import Facts, Printable, Printout
from .certificate import Certificate, certificate_of
from .match import Match
from .outcome import Outcome, mean_outcome, outcome_of, risk_of
from .progress import Progress, at_most

if TYPE_CHECKING:
    import pandas as pd

#: A printout gives the certificate about this long, and the long-run values as long again.
PRINT_SECONDS = 1.0


class LongRun(NamedTuple):
    """The report profiles over which a result is averaged, and what they are, in words."""

    states: Sequence[Array]
    text: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Profile(Printable):
    """`reports`, one per row or a point per agent. The rest is computed when first asked for."""

    reports: Array
    _match: Match = field(repr=False)
    _certificate: Certificate | None = field(repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "reports", self._match.setting.shaped(self.reports))

    @property
    def game(self) -> Game:
        """The game played."""
        return self._match.game

    @property
    def people(self) -> Population:
        """The population."""
        return self._match.population

    @property
    def bounds(self) -> tuple[Array, Array]:
        """The least and the greatest report allowed on each row."""
        setting = self._match.setting
        return setting.shaped(setting.lo), setting.shaped(setting.hi)

    @property
    def bounds_words(self) -> BoundsWords:
        """The reports allowed, in words."""
        return bounds_words(self.game, self._match.setting)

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

    @property
    def timed_out(self) -> bool:
        """Whether `max_seconds` stopped play."""
        return False

    @property
    def _long_run(self) -> LongRun | None:
        """None if the long run is these reports."""
        return None

    @property
    def average_over(self) -> str:
        """What `average` is the mean over, in words."""
        return self._long_run.text if self._long_run else "the end state"

    @cached_property
    def average(self) -> Outcome:
        """The outcome in the long run. Its risk is the mean risk, not the risk of the mean.

        That is the end state if play settled, the mean over the period of a cycle, and otherwise
        the mean over the later half of the rounds.
        """
        return self._average(self.outcome)

    def average_at(self, q: float) -> Outcome:
        """`average`, at exponent `q`."""
        return self._average(outcome_of(self._match, self._board, q))

    @cached_property
    def average_costs(self) -> Array:
        """Each agent's cost by its own preference, over the same states as `average`."""
        return frozen(self._mean(self._match.costs.of_all)[0]) if self._long_run else self.costs[1]

    def average_errors(self, q: float) -> tuple[Array, Array]:
        """Each agent's mean |y − z|^`q` on its rows: under all-honest play, and in the long run."""
        require_number(q, "q", 1)
        people = self.people

        def errors(board: Board) -> Array:
            by_row = sum(p * board.setting.distances(z) ** q for p, z in board.prospect())
            return np.asarray(np.bincount(people.owner, by_row) / people.sizes)

        long_run = self._mean(errors)[0] if self._long_run else errors(self._board)
        return errors(self._honest_board), long_run

    def _average(self, end: Outcome) -> Outcome:
        return self._average_by(end, np.inf)[0] if self._long_run else end

    def _average_by(self, end: Outcome, deadline: float) -> tuple[Outcome, int]:
        """The mean outcome at the q of `end`, and of how many states."""
        mean, count = self._mean(
            lambda board: np.concatenate([[risk_of(board, end.q)], board.predictions()]), deadline
        )
        return mean_outcome(self._match, float(mean[0]), mean[1:], end.q), count

    def _mean(
        self, measure: Callable[[Board], Array], deadline: float = np.inf
    ) -> tuple[Array, int]:
        """The mean of `measure` over the long run's states, each from a fresh fit, and their count.

        They are taken in a shuffled order, so that those done by the `deadline` are a fair sample.
        """
        assert self._long_run
        states, board = self._long_run.states, None
        total: Values = 0.0
        with Progress("rounds averaged", len(states)) as progress:
            for count, k in enumerate(np.random.default_rng(0).permutation(len(states)), 1):
                if board is None or not np.array_equal(states[k].ravel(), board.reports):
                    board = self._match.board(states[k])
                    value = measure(board)
                total = total + value
                if time.monotonic() > deadline:
                    break
                progress.show(count)
        return total / count, count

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
        honest, here = (
            self._match.costs.of_all(self._honest_board),
            self._match.costs.of_all(self._board),
        )
        honest.flags.writeable = here.flags.writeable = False
        return honest, here

    @property
    def agents(self) -> "pd.DataFrame":
        """A row per agent, with its `gain` against all-honest play. A loss is negative."""
        import pandas as pd

        people, (honest, here) = self.people, self.costs
        lies = self._match.setting.distances(self.reports.ravel())
        columns = {
            "strategy": np.array([*map(strategy_name, people.strategies.kinds)], dtype=object)[
                people.strategies.codes
            ],
            "rows": people.sizes,
            "mean_lie": np.bincount(people.owner, lies) / people.sizes,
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

        return pd.DataFrame(self._groups(*self.costs)).set_index("strategy")

    def cost_noise(self) -> Array:
        """How much of each agent's gain may come from the tolerance of play."""
        return self._cost_noise(self._honest_board, self.costs[0])

    def resolved_costs(self) -> tuple[Array, Array]:
        """`costs`, with 0 for any that the tolerance of play cannot tell from 0."""
        honest, here = (
            np.where(np.abs(costs) <= self._cost_noise(board, costs), 0.0, costs)
            for board, costs in zip((self._honest_board, self._board), self.costs, strict=True)
        )
        return honest, here

    def liars(self, reports: Array) -> int:
        """How many agents' `reports` differ from the truth."""
        differs = (reports != self.people.y).reshape(len(reports), -1).any(axis=1)
        return len(np.unique(self.people.owner[differs]))

    def _cost_noise(self, board: Board, costs: Array) -> Array:
        near, peaks = self._match.tolerance(self._board), self._match.setting.peaks
        worse = [(p, z + np.copysign(4 * near, z - peaks)) for p, z in board.prospect()]
        return np.asarray(np.abs(self._match.costs.of_all(board, worse) - costs))

    def _groups(self, honest: Array, here: Array) -> list[dict[str, str | float]]:
        strategies = self.people.strategies
        names, kinds = np.unique([*map(strategy_name, strategies.kinds)], return_inverse=True)
        gain, doubt = honest - here, self.cost_noise()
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
                    "gained": int((gain[held] > doubt[held]).sum()),
                    "lost": int((gain[held] < -doubt[held]).sum()),
                }
            )
        return groups

    def details(self) -> list[tuple[str, str]]:
        """The printout below its headline, as pairs of a heading and its text.

        It starts no long search: what would need one is left out, or marked as estimated.
        """
        outcome, honest = self.outcome, self.honest
        certificate = "not tested yet, since that is slow here: ask for .certificate"
        with at_most(PRINT_SECONDS):
            certificate = str(self.certificate)
        risk = f"{outcome.risk:.6g} ({outcome.risk_words}); {honest.risk:.6g} if all honest"
        lines = [
            ("mechanism", repr(self.game.mechanism)),
            ("data", self.people.shape_text),
            ("bounds", self.bounds_words.line),
            *self._long_run_lines(),
            ("certificate", certificate),
            ("risk", risk),
        ]
        if outcome.benchmark is not None:
            ratio = ratio_text(outcome)
            if outcome.ratio == np.inf:
                ratio += f", since the best {outcome.benchmark} has no error"
            elif outcome.ratio is not None:
                ratio += f" × the risk of the best {outcome.benchmark}"
            bound = "" if outcome.bound is None else f"; proved bound {outcome.bound:.5g}"
            lines.append(("ratio", f"{ratio}; {ratio_text(honest)} if all honest{bound}"))
        if outcome.tied:
            chosen = "the one whose predictions vary least, then the highest"
            lines.append(("fit", f"tied: of several equally good fits, {chosen}"))
        for k, guarantee in enumerate(outcome.guarantees):
            bound = "" if guarantee.bound is None else f" {guarantee.bound:.5g}"
            verdict = "applies" if guarantee.applies else "does not apply"
            if guarantee.applies and bound and self.liars(self.reports):
                verdict += " to truthful reports, which these are not"
            text = f"{guarantee.name}{bound} {verdict} ({guarantee.conditions})"
            lines.append(("" if k else "guarantees", text))
        for k, group in enumerate(self._groups(*self.resolved_costs())):
            text = (
                "{strategy} × {agents:,}: mean cost {honest_cost:.4g} if all honest, {cost:.4g}"
                " here; {gained:,} gained, {lost:,} lost"
            )
            lines.append(("" if k else "groups", text.format(**group)))
        return lines

    def _long_run_lines(self) -> list[tuple[str, str]]:
        if not self._long_run:
            return []
        text = self._long_run_text(time.monotonic() + PRINT_SECONDS)
        return [("long run", text), ("", "the figures below are for the last state")]

    def _long_run_text(self, deadline: float) -> str:
        assert self._long_run
        states, over = self._long_run
        average, count = vars(self).get("average"), len(states)
        if average is None:
            average, count = self._average_by(self.outcome, deadline)
        if count < len(states):
            over += f" (estimated from {count:,} of them; .average takes all)"
        else:
            vars(self)["average"] = average
        ratio = "" if average.benchmark is None else f", ratio {ratio_text(average)}"
        return f"mean risk {average.risk:.6g}{ratio}, over {over}"

    def _headline(self) -> str:
        raise NotImplementedError

    def _printout(self) -> Printout:
        return Printout(self._headline(), [Facts(self.details())])

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._headline()}>"

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if not isinstance(value, Board)}


def ratio_text(outcome: Outcome) -> str:
    """The ratio of an outcome that has a benchmark, or why it is withheld."""
    if outcome.ratio is None:
        return f"withheld ({outcome.withheld})"
    return "infinite" if outcome.ratio == np.inf else f"{outcome.ratio:.5f}"

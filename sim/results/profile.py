"""A report profile with all that follows from it: what a run and a direct solve both return."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents import Population
from ...agents.strategy import strategy_name
from ...games import Board, Game
from ...games.bounds_words import BoundsWords, bounds_words
from ...games.models import weighing
from ...support.arrays import Array, MaybeNone, Values, differing_rows, frozen
from ...support.checks import require_number
from ...support.figures import changes, counted
from ...support.interrupts import PRINT_SECONDS, at_most, check_time
from ...support.printout import Facts, Printable, Printout
from ...support.progress import Progress
from ..core.certificate import Certificate, certificate_of
from ..core.match import Match
from ..core.outcome import (
    Outcome,
    exponent,
    mean_outcome,
    outcome_of,
    ratio_facts,
    ratio_text,
    resolved_risk,
    risk_of,
)
from ..play.referee import Status

if TYPE_CHECKING:
    import pandas as pd

#: How a finding opens.
_ENDINGS = {
    Status.EQUILIBRIUM: "At equilibrium",
    Status.REST: "Where play comes to rest, short of an equilibrium",
    Status.CYCLE: "Play cycles",
    Status.BUDGET: "Play was stopped before it was over",
}


class LongRun:
    """The report profiles over which a result is averaged. `text` says what they are."""

    def __init__(self, match: Match, states: Sequence[Array], text: str) -> None:
        self._match, self.states, self.text = match, states, text

    @cached_property
    def costs(self) -> Array:
        """Each agent's mean cost."""
        return frozen(self.mean(self._match.costs.of_all)[0])

    def outcome(self, q: float | None, deadline: float = math.inf) -> tuple[Outcome, int]:
        """The mean outcome at the exponent `q`, and of how many states."""
        mean, count = self.mean(
            lambda board: np.concatenate([[risk_of(board, q)], board.predictions()]), deadline
        )
        costs = partial(getattr, self, "costs")
        return mean_outcome(self._match, float(mean[0]), mean[1:], q, costs), count

    def mean(
        self, measure: Callable[[Board], Array], deadline: float = math.inf
    ) -> tuple[Array, int]:
        """The mean of `measure` over the states, each from a fresh fit, and their count.

        They are taken in a shuffled order, so that those done by the `deadline` are a fair sample.
        """
        states, board = self.states, None
        total: Values = 0.0
        with Progress("rounds averaged", len(states)) as progress:
            for count, k in enumerate(np.random.default_rng(0).permutation(len(states)), 1):
                check_time()
                if board is None or not np.array_equal(states[k].ravel(), board.reports):
                    board = self._match.board(states[k])
                    value = measure(board)
                total = total + value
                if time.monotonic() > deadline:
                    break
                progress.show(count)
        return total / count, count


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Profile(Printable):
    """`reports`, one per row or a point per agent. The rest is computed when first asked for."""

    reports: Array
    status: Status = Status.EQUILIBRIUM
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
        """The `Certificate` of the final reports, from a fresh fit."""
        known = self._certificate
        return certificate_of(self._match, self.reports) if known is None else known

    @cached_property
    def outcome(self) -> Outcome:
        """The final `Outcome`. At an equilibrium, its ratio is the price of anarchy."""
        return outcome_of(self._match, self._board)

    @cached_property
    def honest(self) -> Outcome:
        """The `Outcome` if everyone told the truth."""
        return outcome_of(self._match, self._honest_board)

    def ratio_at(self, q: float) -> float | MaybeNone:
        """The ratio of the final reports, with the risk taken at another exponent.

        Args:
            q: At least 1, or `math.inf` for the largest error.
        """
        return outcome_of(self._match, self._board, q).ratio

    @property
    def searched(self) -> bool:
        """Whether the status is `equilibrium` only because a search found no improvement."""
        return self.status is Status.EQUILIBRIUM and not self.certificate.exact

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
        """The `Outcome` in the long run. Its risk is the mean risk, not the risk of the mean.

        That is the end state if play settled, the mean over the period of a cycle, and otherwise
        the mean over the later half of the last phase's rounds. It takes a fit for each round.
        """
        return self._long_run.outcome(exponent(self.game))[0] if self._long_run else self.outcome

    def average_at(self, q: float) -> Outcome:
        """`average`, with the risk taken at another exponent.

        Args:
            q: At least 1, or `math.inf` for the largest error.
        """
        if self._long_run:
            return self._long_run.outcome(exponent(self.game, q))[0]
        return outcome_of(self._match, self._board, q)

    @property
    def average_costs(self) -> Array:
        """The same as `average.costs`, without the fits for the risk."""
        return self._long_run.costs if self._long_run else self.costs[1]

    def average_errors(self, q: float) -> tuple[Array, Array]:
        """Each agent's mean error on its rows: under all-honest play, and in the long run.

        Args:
            q: The power to which the size of each error is raised. At least 1.
        """
        require_number(q, "q", 1)
        people = self.people

        def errors(board: Board) -> Array:
            by_row = sum(p * board.setting.distances(z) ** q for p, z in board.prospect())
            return people.by_agent(np.asarray(by_row))

        long_run = self._long_run.mean(errors)[0] if self._long_run else errors(self._board)
        return errors(self._honest_board), long_run

    @cached_property
    def model(self) -> Any:  # a `Model`, whose other members depend on the mechanism
        """The mechanism's fit to the final reports. Call its `predict(x)` on new rows."""
        return self.fit_to(self.reports)

    def fit_to(self, reports: Array) -> Any:
        """The mechanism's fit to any `reports` of this population.

        Args:
            reports: One for each row, or a point for each agent.
        """
        people, weights = self.people, weighing(self.people.sample_weight)
        return self.game.mechanism.fit(x=people.x, y=reports, owner=people.owner, **weights)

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
        of_all = self._match.costs.of_all
        return frozen(of_all(self._honest_board)), frozen(of_all(self._board))

    @property
    def agents(self) -> "pd.DataFrame":
        """A DataFrame with a row for each agent, at the final reports.

        Its columns are `strategy`, `rows`, `mean_lie`, `honest_cost` (if all were honest), `cost`,
        and `gain`, which is the first cost less the second. With weights, `weight` is its total.
        """
        import pandas as pd

        people, (honest, here) = self.people, self.costs
        lies = self._match.setting.distances(self.reports.ravel())
        columns = {
            "strategy": np.array([*map(strategy_name, people.strategies.kinds)], dtype=object)[
                people.strategies.codes
            ],
            "rows": people.sizes,
            **({} if people.sample_weight is None else {"weight": people.agent_weights}),
            "mean_lie": people.by_agent(lies),
            "honest_cost": honest,
            "cost": here,
            "gain": honest - here,
        }
        index = pd.Index(people.names, name="agent", tupleize_cols=False)
        return pd.DataFrame(columns, index=index, copy=True)

    @property
    def groups(self) -> "pd.DataFrame":
        """A DataFrame with a row for each strategy, at the final reports.

        Its columns are the number of `agents`, their mean `honest_cost`, `cost` and `gain`, and how
        many `gained` or `lost` by more than the tolerance of play can explain.
        """
        import pandas as pd

        return pd.DataFrame(self._groups(*self.costs)).set_index("strategy")

    def cost_noise(self) -> Array:
        """How much of each agent's gain may come from the tolerance of play."""
        return self._cost_noise(self._honest_board)

    def resolved_costs(self) -> tuple[Array, Array]:
        """`costs`, with 0 for any that the tolerance of play cannot tell from 0."""
        honest, here = (
            np.where(np.abs(costs) <= self._cost_noise(board), 0.0, costs)
            for board, costs in zip((self._honest_board, self._board), self.costs, strict=True)
        )
        return honest, here

    def liars(self, reports: Array) -> int:
        """How many agents' `reports` differ from the truth."""
        differs = differing_rows(reports, self.people.y)
        return len(np.unique(self.people.owner[differs]))

    def _cost_noise(self, board: Board) -> Array:
        return self._match.costs.noise(board, 4 * self._match.tolerance(self._board))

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
            *ratio_facts(outcome, honest),
        ]
        if self._one_of_many:
            lines.append(("others", self._others))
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
        states, over = self._long_run.states, self._long_run.text
        average, count = vars(self).get("average"), len(states)
        if average is None:
            average, count = self._long_run.outcome(exponent(self.game), deadline)
        if count < len(states):
            over += f" (estimated from {count:,} of them; .average takes all)"
        else:
            vars(self)["average"] = average
        ratio = "" if average.benchmark is None else f", ratio {ratio_text(average)}"
        return f"mean risk {average.risk:.6g}{ratio}, over {over}"

    def _headline(self) -> str:
        raise NotImplementedError

    @property
    def _others(self) -> str:
        return "other equilibria may exist under this rule, so another start may end worse"

    @property
    def _one_of_many(self) -> bool:
        return self.game.mechanism.many_equilibria and bool(self._match.players.strategic.any())

    def _finding(self) -> str:
        """Who lies, and what that does to the risk. It takes `average` only if that is known."""
        match, risk = self._match, self.outcome.risk_words
        honest = resolved_risk(match, self._honest_board, self.honest)
        if self._long_run and "average" in vars(self):
            effect = changes(honest, self.average.risk)
            return f"{_ENDINGS[self.status]}, and on average the {risk} {effect}."
        ending = _ENDINGS[self.status] + ". In its last state" * bool(self._long_run)
        if self.searched:
            ending = "Where a search finds no better report"
        elif self.status is Status.EQUILIBRIUM and self._one_of_many:
            ending = "At this equilibrium, one of several"
        liars = self.liars(self.reports)
        who = f"{liars:,} of {counted(len(self.people), 'agent')}" if liars else "nobody"
        effect = changes(honest, resolved_risk(match, self._board, self.outcome))
        return f"{ending}, {who} lie{'s' * (liars < 2)}, and the {risk} {effect}."

    def _printout(self) -> Printout:
        details = Facts(self.details())
        return Printout(
            self._headline(), [details], finding=self._finding(), about=self._match.about()
        )

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._headline()}>"

    def __getstate__(self) -> dict[str, object]:
        remade = Board | Outcome
        return {key: value for key, value in vars(self).items() if not isinstance(value, remade)}

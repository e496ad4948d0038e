"""The result of play."""

import time
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ...support.arrays import Array, Indices, MaybeNone, frozen
from ...support.checks import whole_number
from ...support.figures import counted
from ...support.interrupts import PRINT_SECONDS
from ..core.certificate import Certificate
from ..core.outcome import ratio_text
from ..play.records import SHARE, Census, LaterHalf, Trace, history_step
from ..play.referee import Cycle, Status
from .history import convergence_rate, history_columns, trace_columns
from .profile import LongRun, Profile
from .regret import Hindsight
from .replay import Replay, ascending

if TYPE_CHECKING:
    import pandas as pd

#: The rate is measured at no more than about this many rounds.
_RATE_POINTS = 1000
#: Regret by round is given at no more than this many rounds.
_REGRET_POINTS = 60


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Played(Profile):
    """What a `Run` and each of its phases both are. A `Solution`, found without play, is not.

    Use it in `isinstance` and in annotations. Its members are listed under `Run`.
    """

    rounds: int
    moves: int
    cycle: Cycle | MaybeNone
    start: Array
    began: int
    cause: str
    memory: Mapping[Hashable, Mapping[Any, Any]]

    def __post_init__(self) -> None:
        super().__post_init__()
        setting = self._match.setting
        object.__setattr__(self, "start", setting.shaped(self.start))
        if self.cycle and setting.dimensions:
            states = self.cycle.states.reshape(-1, *self.start.shape)
            object.__setattr__(self, "cycle", Cycle(self.cycle.period, states))

    @property
    def _phases(self) -> tuple["Phase", ...]:
        raise NotImplementedError

    def _joined(self, columns: Callable[["Phase"], dict[str, Any]]) -> "pd.DataFrame":
        """The phases' tables, one under another. A run's has the column `phase`."""
        import pandas as pd

        parts = [pd.DataFrame(columns(phase), copy=True) for phase in self._phases]
        if self is self._phases[0]:
            return parts[0]
        return pd.concat([part.assign(phase=k) for k, part in enumerate(parts)], ignore_index=True)

    @property
    def trace(self) -> "pd.DataFrame":
        """A DataFrame with a row for each report that a move changed.

        Its columns are `move`, `round`, `agent`, `row`, for points `coordinate`, the `previous`
        report, the new `report`, and for a run `phase`.
        """
        trace = self._joined(lambda phase: trace_columns(phase.people, phase.start, phase._trace))
        earlier = np.cumsum([0, *(phase.moves for phase in self._phases)])
        return trace.assign(move=trace["move"] + earlier[trace.get("phase", 0)])

    @property
    def trace_complete(self) -> bool:
        """Whether the trace holds every move, rather than the first `trace_limit` changes."""
        return not any(phase._trace.dropped for phase in self._phases)

    @property
    def history(self) -> "pd.DataFrame":
        """A DataFrame with a row for the start and for each `round`.

        - `moves`: how many were made since the row before.
        - `gap`: the largest gap of a strategic player.
        - `potential`: what every lone move towards a best response lowers.
        - `distance`: the largest difference from the directly solved equilibrium's predictions.
        - `at_bound`, `at_peak`: how many strategic agents are so on all their rows.
        - `risk`: by the measure of that phase's own game.
        - `share_NAME`: the share of the agents who use each strategy.

        A measure that does not apply is NaN. Each row takes a fit and a certificate, and past the
        end of the trace only `moves`, the shares and the last round are known. A phase of over
        50,000 rounds has every second round, or every fourth, and so on, and the last.
        """
        history = self._joined(lambda phase: phase._history)
        return history.fillna({name: 0.0 for name in history.columns if name.startswith(SHARE)})

    @property
    def shares(self) -> "pd.DataFrame":
        """The `share_NAME` columns of `history`, as NAME and by round, without its cost in fits."""
        import pandas as pd

        def table(phase: "Phase") -> "pd.DataFrame":
            rounds = phase._history_rounds
            return pd.DataFrame(phase._census.shares(rounds), pd.Index(rounds, name="round"))

        return pd.concat(map(table, self._phases)).fillna(0.0)

    @property
    def rate(self) -> float | MaybeNone:
        """An estimate of the factor by which the gap shrinks each round, or None for no trend.

        It comes from the slope of the gap's logarithm over the later half of play.
        """
        return self._phases[-1]._rate

    def replay(self, rounds: Iterable[int] | None = None) -> Replay:
        """The reports at the end of some rounds, in a form that NumPy can average.

        Args:
            rounds: Their numbers, in ascending order. By default all. Round 0 is the start, an
                event's round has the reports just after it, and a round past the end has the last.

        Example:
            >>> import numpy as np
            >>> from bestreply import Game, LpRegression, Population, Simulator
            >>> run = Simulator(Game(LpRegression(), (0, 1)), Population([0.4, 0.5])).run()
            >>> run.replay()[1].round(6)
            array([0.3, 0.7])
            >>> np.mean(run.replay([1, 2]), axis=0).round(6)
            array([0.2, 0.8])
        """
        every = range(self._phases[0].began, self._phases[-1].ended + 1)
        return Replay(self, ascending(every if rounds is None else rounds))

    def _by_phase(self, rounds: list[int]) -> Iterator[tuple["Phase", list[int]]]:
        beginnings = [phase.began for phase in self._phases[1:]]
        for k, numbers in groupby(rounds, lambda number: bisect_right(beginnings, number)):
            yield self._phases[k], list(numbers)

    def _states(self, rounds: list[int]) -> Iterator[Array | None]:
        for phase, numbers in self._by_phase(rounds):
            states = phase._trace.replay(phase.start, numbers)
            for number in numbers:
                yield next(states, phase.reports if number >= phase.ended else None)

    def _require_one_array(self, rounds: list[int]) -> None:
        """Refuse rounds whose reports are not all real, and those of the same agents."""
        ended = self._phases[-1].ended
        if rounds[-1] > ended and self.status not in (Status.EQUILIBRIUM, Status.REST):
            raise ValueError(
                f"rounds go up to {rounds[-1]:,}, but play stopped unsettled after {ended:,}"
            )
        for (one, _), (other, _) in pairwise(self._by_phase(rounds)):
            owners = (phase.people.names[phase.people.owner].tolist() for phase in (one, other))
            if one.reports.shape != other.reports.shape or next(owners) != next(owners):
                raise ValueError(
                    f"rounds span a change of agents, at or before round {other.began:,}, so their"
                    " reports form no array: replay each of run.phases by itself"
                )

    @cached_property
    def regret(self) -> Array:
        """How much less a round would have cost each agent, had it always made one fixed report.

        That is the best in hindsight among those of `regret_against()`, with the others' reports
        as they stood at the end of each round of the last phase. It is negative for an agent who
        did better than any fixed report, and NaN if no round was played. It needs the whole trace.
        """
        phase = self._phases[-1]
        if not phase.rounds:
            return frozen(np.full(len(self.people), np.nan))
        return frozen(phase._regrets([phase.rounds], None)[0])

    def regret_by_round(self, levels: int | None = None) -> "pd.DataFrame":
        """Each agent's `regret` as it stood after up to 60 of the rounds, the last among them.

        Args:
            levels: Measure against only these evenly spaced reports, those of `Hedge(levels)`.

        Returns:
            A column for each agent. The index counts the rounds played in the last phase.
        """
        import pandas as pd

        phase = self._phases[-1]
        if not phase.rounds:
            raise ValueError("regret needs at least one round of play, and there was none")
        counts = np.unique(np.geomspace(1, phase.rounds, _REGRET_POINTS).round().astype(int))
        names = pd.Index(self.people.names, name="agent", tupleize_cols=False)
        return pd.DataFrame(
            phase._regrets(counts.tolist(), levels), pd.Index(counts, name="rounds"), names
        )

    def regret_against(self, levels: int | None = None) -> str:
        """The fixed reports against which regret is measured, in words.

        Args:
            levels: As for `regret_by_round`.
        """
        return self._hindsight(levels).against

    def _hindsight(self, levels: int | None) -> Hindsight:
        return Hindsight(self._match, None if levels is None else whole_number(levels, "levels", 2))

    def _headline(self) -> str:
        status = f"cycle of period {self.cycle.period}" if self.cycle else str(self.status)
        if self.searched:
            status += " (no improvement found by search)"
        meaning = {
            Status.REST: ": nobody will move, but this is no equilibrium",
            Status.BUDGET: ": play was stopped before it was over",
        }
        rounds, moves = counted(self.rounds, "round"), counted(self.moves, "move")
        return f"{status} after {rounds} and {moves}{meaning.get(self.status, '')}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Phase(Played):
    """The play between two events. It has the members of a `Run`, apart from `phases`.

    Attributes:
        began: How many rounds had passed when it began.
        cause: The events that began it, in words. Empty for the first phase.
    """

    _trace: Trace = field(repr=False)
    _census: Census = field(repr=False)
    #: None if play settled and the trace is complete: nothing needs it then.
    _later_half: LaterHalf | None = field(repr=False)
    #: Whether all move at once, or in round robin. None under any other scheduler.
    _together: bool | None = field(repr=False)

    @property
    def ended(self) -> int:
        """How many rounds had passed when it ended."""
        return self.began + self.rounds

    @cached_property
    def _long_run(self) -> LongRun | None:
        if self.status in (Status.EQUILIBRIUM, Status.REST) or not self.rounds:
            return None
        if self.cycle and len(self.cycle.states) == self.cycle.period:
            text = f"the {counted(self.cycle.period, 'round')} of the cycle"
            return LongRun(self._match, list(self.cycle.states), text)
        assert self._later_half
        states, span = self._later_half.states(self.ended), self._later_half.span(self.ended)
        text = f"rounds {span[0]:,} to {span[-1]:,}" if len(span) > 1 else f"round {span[0]:,}"
        if len(states) < len(span):
            text = f"{len(states):,} evenly spread among {text}"
        return LongRun(self._match, list(states.values()), text)

    @property
    def _phases(self) -> tuple["Phase", ...]:
        return (self,)

    @property
    def trace_stops(self) -> Indices:
        """Each count of the trace's rows after which the reports really stood.

        None falls within a move, or among moves that were made at once.
        """
        return self._trace.stops()

    @property
    def _history_rounds(self) -> list[int]:
        return [*range(self.began, self.ended, history_step(self.rounds)), self.ended]

    @cached_property
    def _history(self) -> dict[str, Any]:
        rounds = self._history_rounds
        shares = {SHARE + name: share for name, share in self._census.shares(rounds).items()}
        return history_columns(self._match, rounds, self._trace, self.replay(rounds)) | shares

    def _regrets(self, counts: list[int], levels: int | None) -> Array:
        if not self.trace_complete:
            raise ValueError(
                "regret needs every move, but the trace was cut short: play again with a"
                f" trace_limit of {self.rounds * self.reports.size:,}, or more if agents have"
                " several turns a round"
            )
        rounds = list(range(self.began + 1, self.ended + 1))
        return self._hindsight(levels).regrets(
            lambda: self._trace.replay(self.start, rounds), counts
        )

    @cached_property
    def _rate(self) -> float | None:
        if self._later_half and not self.trace_complete:
            states = list(self._later_half.states(self.ended).items())
            return convergence_rate(self._match, states[:: 1 + len(states) // _RATE_POINTS], True)
        rounds = list(range(self.began, self.ended + 1, 1 + self.rounds // _RATE_POINTS))
        replayed = zip(rounds, self._trace.replay(self.start, rounds), strict=True)
        return convergence_rate(self._match, replayed, False)

    @property
    def _scale(self) -> str:
        """What its figures are measured in."""
        risk, benchmark = self.outcome.risk_words, self.outcome.benchmark
        return f"in {risk}" + (f", against the best {benchmark}" if benchmark else "")

    def _summary(self, deadline: float, with_scale: bool) -> str:
        """The phase in one line."""
        parts = [self._headline()]
        if self._long_run:
            parts.append(self._long_run_text(deadline))
        elif self.outcome.benchmark is not None:
            parts.append(f"ratio {ratio_text(self.outcome)}")
        if with_scale and len(parts) > 1:
            parts[-1] += f" ({self._scale})"
        return "; ".join([*parts, f"bounds {self.bounds_words.line}"])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Run(Played):
    """The result of play. Print it, or leave it as the last line of a notebook's cell.

    `rounds`, `moves`, `trace`, `history`, `shares` and `replay` span all its phases. All else
    describes the last phase. A run never changes, and works out its figures when first asked.

    Attributes:
        status: How play ended: a `Status`.
        reports: The final reports: one for each row, or a point for each agent.
        rounds: How many were played, including the quiet one that shows that play is over.
        moves: How many times a player changed its report.
        cycle: The `Cycle` that play ended in, or None.
        start: The reports from which the last phase began.
        memory: What each agent's strategy kept in `view.memory`, by the agent's name.
        phases: A `Phase` for each stretch of play between events.
        seed: The simulator's seed, from which all the chance in play came.
    """

    phases: tuple[Phase, ...]
    seed: int
    _timed_out: bool = field(repr=False)

    @classmethod
    def _of(cls, phases: tuple[Phase, ...], seed: int, finished: bool, timed_out: bool) -> "Run":
        """Join the phases. With events still to come, the run is not `finished`."""
        members = {shared.name: getattr(phases[-1], shared.name) for shared in fields(Played)}
        members["rounds"] = sum(phase.rounds for phase in phases)
        members["moves"] = sum(phase.moves for phase in phases)
        if not finished:
            members |= {"status": Status.BUDGET, "cycle": None}
        return cls(**members, phases=phases, seed=seed, _timed_out=timed_out)

    @property
    def timed_out(self) -> bool:
        return self._timed_out

    @cached_property
    def certificate(self) -> Certificate:
        """The `Certificate` of the final reports, from a fresh fit. It takes as long as it needs.

        A printout gives it a second, and otherwise says "not tested yet".
        """
        return self.phases[-1].certificate

    @property
    def _long_run(self) -> LongRun | None:
        return self.phases[-1]._long_run

    @property
    def _phases(self) -> tuple[Phase, ...]:
        return self.phases

    def _finding(self) -> str:
        finding, first = super()._finding(), self.phases[0]
        if len(self.phases) > 1:
            finding += f" That is the last of {len(self.phases)} phases."
        if first.liars(first.start):
            finding += " Play began from lies, and from the truth it may end elsewhere."
        return finding

    def details(self) -> list[tuple[str, str]]:
        lines = super().details()
        if liars := (first := self.phases[0]).liars(first.start):
            agents = counted(len(first.people), "agent")
            lines.insert(3, ("start", f"not the truth: {liars:,} of {agents} began with a lie"))
        if idle := (clock := self.phases[-1].ended) - self.rounds:
            lines.append(("clock", f"round {clock:,}, counting {idle:,} idle ones before events"))
        scales_differ = len(self.phases) > 1 and len({phase._scale for phase in self.phases}) > 1
        for k, phase in enumerate(self.phases if len(self.phases) > 1 else ()):
            cause = f"after round {phase.began}, {phase.cause}" if k else "from the start"
            deadline = time.monotonic() + PRINT_SECONDS / len(self.phases)
            lines.append((f"phase {k}", f"{cause}: {phase._summary(deadline, scales_differ)}"))
        return lines

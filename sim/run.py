"""The result of play."""

import time
from bisect import bisect_right
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from ..games.arrays import Array, Indices, frozen
from ..games.checks import whole_number
from ..games.printout import counted
from .analysis.stability import predicted_rate
from .certificate import Certificate
from .cycles import Cycle
from .long_run import LaterHalf
from .measures import convergence_rate, history_columns, trace_columns
from .profile import PRINT_SECONDS, LongRun, Profile, ratio_text
from .regret import Hindsight
from .shares import SHARE, Census
from .stopping import Status
from .trace import Trace, history_step

if TYPE_CHECKING:
    import pandas as pd

#: The rate is measured at no more than about this many rounds.
_RATE_POINTS = 1000
#: Regret by round is given at no more than this many rounds.
_REGRET_POINTS = 60


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Played(Profile):
    """What a `Phase` and a `Run` both tell, unlike a solution that was found without play.

    `rounds` includes the quiet one that shows that play is over. `memory` is each agent's, by name.
    """

    status: Status
    rounds: int
    moves: int
    cycle: Cycle | None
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
    def trace(self) -> "pd.DataFrame":
        """A row for each report that a move changed."""
        raise NotImplementedError

    @property
    def trace_complete(self) -> bool:
        """Whether the trace holds every move, rather than the first `trace_limit` changes."""
        raise NotImplementedError

    @property
    def history(self) -> "pd.DataFrame":
        """A row for the start and for each round: moves, and how far play is from settled.

        A column `share_NAME` holds the share of the agents who use each strategy.
        Past 50,000 rounds it has every second round, or every fourth, and so on, and the last.
        `moves` then counts all since the row before.
        """
        raise NotImplementedError

    @property
    def rate(self) -> float | None:
        """An estimate of the factor by which the gap shrinks each round, if there is a trend."""
        raise NotImplementedError

    def replay(self, rounds: Sequence[int]) -> Iterator[Array | None]:
        """The reports at the end of each of `rounds`, ascending. None where the trace ran out."""
        raise NotImplementedError

    @property
    def shares(self) -> "pd.DataFrame":
        """The `share_NAME` columns of `history`, as NAME and by round, without its cost in fits."""
        raise NotImplementedError

    @property
    def _last_phase(self) -> "Phase":
        raise NotImplementedError

    @cached_property
    def regret(self) -> Array:
        """By agent: how much less a round would have cost it, had it always made one fixed report.

        That is the best in hindsight among those of `regret_against()`, with the others' reports
        as they stood at the end of each round of the last phase. It is negative for an agent who
        did better than any fixed report, and NaN if no round was played.
        """
        phase = self._last_phase
        if not phase.rounds:
            return frozen(np.full(len(self.people), np.nan))
        return frozen(phase._regrets([phase.rounds], None)[0])

    def regret_by_round(self, levels: int | None = None) -> "pd.DataFrame":
        """Each agent's `regret` as it stood after some of the rounds, the last among them.

        Args:
            levels: Measure against only these evenly spaced reports, those of `Hedge(levels)`.

        Returns:
            A column for each agent. The index counts the rounds played in the last phase.
        """
        import pandas as pd

        phase = self._last_phase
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
        if self.status is Status.EQUILIBRIUM and not self.certificate.exact:
            status += " (no improvement found by search)"
        meaning = {
            Status.REST: ": nobody will move, but this is no equilibrium",
            Status.BUDGET: ": play was stopped before it was over",
        }
        rounds, moves = counted(self.rounds, "round"), counted(self.moves, "move")
        return f"{status} after {rounds} and {moves}{meaning.get(self.status, '')}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Phase(Played):
    """Play between two events: it `began` after that many rounds, from the reports `start`."""

    _trace: Trace = field(repr=False)
    _census: Census = field(repr=False)
    #: None if play settled and the trace is complete: nothing needs it then.
    _later_half: LaterHalf | None = field(repr=False)
    #: Whether all move at once, or in round robin. None under any other scheduler.
    _together: bool | None = field(repr=False)

    @property
    def _ended(self) -> int:
        return self.began + self.rounds

    @cached_property
    def _long_run(self) -> LongRun | None:
        if self.status in (Status.EQUILIBRIUM, Status.REST) or not self.rounds:
            return None
        if self.cycle and len(self.cycle.states) == self.cycle.period:
            text = f"the {counted(self.cycle.period, 'round')} of the cycle"
            return LongRun(list(self.cycle.states), text)
        assert self._later_half
        states, span = self._later_half.states(self._ended), self._later_half.span(self._ended)
        text = f"rounds {span[0]:,} to {span[-1]:,}" if len(span) > 1 else f"round {span[0]:,}"
        if len(states) < len(span):
            text = f"{len(states):,} evenly spread among {text}"
        return LongRun(list(states.values()), text)

    @property
    def trace(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(trace_columns(self.people, self.start, self._trace), copy=True)

    @property
    def trace_complete(self) -> bool:
        return not self._trace.dropped

    @property
    def trace_stops(self) -> Indices:
        """Each count of the trace's rows after which the reports really stood.

        None falls within a move, or among moves that were made at once.
        """
        return self._trace.stops()

    @property
    def history(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self._history, copy=True)

    @property
    def _history_rounds(self) -> list[int]:
        return [*range(self.began, self._ended, history_step(self.rounds)), self._ended]

    @cached_property
    def _history(self) -> dict[str, Any]:
        rounds = self._history_rounds
        shares = {SHARE + name: share for name, share in self._census.shares(rounds).items()}
        return history_columns(self._match, rounds, self._trace, self.replay(rounds)) | shares

    @property
    def shares(self) -> "pd.DataFrame":
        import pandas as pd

        rounds = self._history_rounds
        return pd.DataFrame(self._census.shares(rounds), pd.Index(rounds, name="round"))

    @property
    def _last_phase(self) -> "Phase":
        return self

    def _regrets(self, counts: list[int], levels: int | None) -> Array:
        if not self.trace_complete:
            raise ValueError(
                "regret needs every move, but the trace was cut short: play again with a"
                f" trace_limit of {self.rounds * self.reports.size:,}, or more if agents have"
                " several turns a round"
            )
        rounds = list(range(self.began + 1, self._ended + 1))
        return self._hindsight(levels).regrets(
            lambda: self._trace.replay(self.start, rounds), counts
        )

    def replay(self, rounds: Sequence[int]) -> Iterator[Array | None]:
        states = self._trace.replay(self.start, _ascending(rounds))
        for number in rounds:
            yield next(states, self.reports if number >= self._ended else None)

    @cached_property
    def rate(self) -> float | None:
        if self._later_half and not self.trace_complete:
            states = list(self._later_half.states(self._ended).items())
            return convergence_rate(self._match, states[:: 1 + len(states) // _RATE_POINTS], True)
        rounds = list(range(self.began, self._ended + 1, 1 + self.rounds // _RATE_POINTS))
        replayed = zip(rounds, self._trace.replay(self.start, rounds), strict=True)
        return convergence_rate(self._match, replayed, False)

    @cached_property
    def predicted_rate(self) -> float | None:
        """What `stability` gives for this play, if it applies and play has come near enough."""
        if self._together is None:
            return None
        return predicted_rate(self._match, self.start, self.reports, self._together)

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
    """A whole run. `rounds`, `moves`, `trace`, `history`, `shares` and `replay` span its `phases`.

    All else describes the last phase.
    """

    phases: tuple[Phase, ...]
    _timed_out: bool = field(repr=False)

    @classmethod
    def of(cls, phases: tuple[Phase, ...], finished: bool, timed_out: bool) -> "Run":
        """Join the phases. With events still to come, the run is not `finished`."""
        facts = {shared.name: getattr(phases[-1], shared.name) for shared in fields(Played)}
        facts["rounds"] = sum(phase.rounds for phase in phases)
        facts["moves"] = sum(phase.moves for phase in phases)
        if not finished:
            facts |= {"status": Status.BUDGET, "cycle": None}
        return cls(**facts, phases=phases, _timed_out=timed_out)

    @property
    def timed_out(self) -> bool:
        return self._timed_out

    @cached_property
    def certificate(self) -> Certificate:
        return self.phases[-1].certificate

    @property
    def _long_run(self) -> LongRun | None:
        return self.phases[-1]._long_run

    def _joined(self, table: str) -> "pd.DataFrame":
        import pandas as pd

        parts = [getattr(phase, table).assign(phase=k) for k, phase in enumerate(self.phases)]
        joined: pd.DataFrame = pd.concat(parts, ignore_index=True)
        return joined

    @property
    def trace(self) -> "pd.DataFrame":
        trace = self._joined("trace")
        earlier = np.cumsum([0, *(phase.moves for phase in self.phases)])
        return trace.assign(move=trace["move"] + earlier[trace["phase"]])

    @property
    def trace_complete(self) -> bool:
        return all(phase.trace_complete for phase in self.phases)

    @property
    def history(self) -> "pd.DataFrame":
        history = self._joined("history")
        return history.fillna({name: 0.0 for name in history.columns if name.startswith(SHARE)})

    @property
    def shares(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.concat([phase.shares for phase in self.phases]).fillna(0.0)

    @property
    def _last_phase(self) -> Phase:
        return self.phases[-1]

    def replay(self, rounds: Sequence[int]) -> Iterator[Array | None]:
        """At the round of an event, the reports are those just after it."""
        beginnings = [phase.began for phase in self.phases[1:]]
        for k, numbers in groupby(_ascending(rounds), lambda n: bisect_right(beginnings, n)):
            yield from self.phases[k].replay(list(numbers))

    @property
    def rate(self) -> float | None:
        return self.phases[-1].rate

    def details(self) -> list[tuple[str, str]]:
        lines = super().details()
        if liars := (first := self.phases[0]).liars(first.start):
            agents = counted(len(first.people), "agent")
            lines.insert(3, ("start", f"not the truth: {liars:,} of {agents} began with a lie"))
        if idle := (clock := self.phases[-1]._ended) - self.rounds:
            lines.append(("clock", f"round {clock:,}, counting {idle:,} idle ones before events"))
        scales_differ = len(self.phases) > 1 and len({phase._scale for phase in self.phases}) > 1
        for k, phase in enumerate(self.phases if len(self.phases) > 1 else ()):
            cause = f"after round {phase.began}, {phase.cause}" if k else "from the start"
            deadline = time.monotonic() + PRINT_SECONDS / len(self.phases)
            lines.append((f"phase {k}", f"{cause}: {phase._summary(deadline, scales_differ)}"))
        return lines


def _ascending(rounds: Sequence[int]) -> list[int]:
    if list(rounds) != sorted(rounds):
        raise ValueError("rounds must be in ascending order")
    return list(rounds)

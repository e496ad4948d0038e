"""The result of play."""

from bisect import bisect_right
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from ..agents.population import counted
from ..games.arrays import Array
from .cycles import Cycle
from .measures import convergence_rate, history_columns, trace_columns
from .profile import Profile
from .stopping import Status
from .trace import Trace

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Phase(Profile):
    """Play between two events: it `began` after that many rounds, from the reports `start`.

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
    _trace: Trace = field(repr=False)

    @property
    def trace(self) -> "pd.DataFrame":
        """A row for each report that a move changed."""
        import pandas as pd

        return pd.DataFrame(trace_columns(self.people, self.start, self._trace), copy=True)

    @property
    def trace_complete(self) -> bool:
        """Whether the trace holds every move, rather than the first `trace_limit` changes."""
        return not self._trace.dropped

    @property
    def history(self) -> "pd.DataFrame":
        """A row for the start and for each round: moves, and how far play is from settled."""
        import pandas as pd

        return pd.DataFrame(self._history, copy=True)

    @cached_property
    def _history(self) -> dict[str, Any]:
        rounds = list(range(self.began, self.began + self.rounds + 1))
        return history_columns(self._match, rounds, self._trace, self.replay(rounds))

    def replay(self, rounds: Sequence[int]) -> Iterator[Array | None]:
        """The reports at the end of each of `rounds`, ascending. None where the trace ran out."""
        if list(rounds) != sorted(rounds):
            raise ValueError("rounds must be in ascending order")
        states = self._trace.replay(self.start, list(rounds))
        for number in rounds:
            yield next(states, self.reports if number >= self.began + self.rounds else None)

    @property
    def rate(self) -> float | None:
        """An estimate of the factor by which the gap shrinks each round, if there is a trend."""
        return convergence_rate(self._history["gap"], self.certificate.tolerance)

    def _headline(self) -> str:
        status = f"cycle of period {self.cycle.period}" if self.cycle else str(self.status)
        if self.status is Status.EQUILIBRIUM and not self.certificate.exact:
            status += " (no improvement found by search)"
        meaning = {
            Status.REST: ": nobody will move, but this is no equilibrium",
            Status.BUDGET: ": play was stopped before it was over",
            Status.CYCLE: ": the figures are for its last state",
        }
        rounds, moves = counted(self.rounds, "round"), counted(self.moves, "move")
        return f"{status} after {rounds} and {moves}{meaning.get(self.status, '')}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Run(Phase):
    """A whole run. `rounds`, `moves`, `trace`, `history` and `replay` span its `phases`.

    All else describes the last phase.
    """

    phases: tuple[Phase, ...]

    @classmethod
    def of(cls, phases: tuple[Phase, ...], finished: bool) -> "Run":
        """Join the phases. With events still to come, the run is not `finished`."""
        totals: dict[str, Any] = {
            "rounds": sum(phase.rounds for phase in phases),
            "moves": sum(phase.moves for phase in phases),
        }
        cut: dict[str, Any] = {} if finished else {"status": Status.BUDGET, "cycle": None}
        return cls(**vars(phases[-1]) | totals | cut, phases=phases)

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
        return self._joined("history")

    def replay(self, rounds: Sequence[int]) -> Iterator[Array | None]:
        """At the round of an event, the reports are those just after it."""
        if list(rounds) != sorted(rounds):
            raise ValueError("rounds must be in ascending order")
        beginnings = [phase.began for phase in self.phases[1:]]
        for k, numbers in groupby(rounds, lambda number: bisect_right(beginnings, number)):
            yield from self.phases[k].replay(list(numbers))

    @property
    def rate(self) -> float | None:
        return self.phases[-1].rate

    def details(self) -> list[tuple[str, str]]:
        lines = super().details()
        if idle := (clock := self.began + self.phases[-1].rounds) - self.rounds:
            lines.append(("clock", f"round {clock:,}, counting {idle:,} idle ones before events"))
        for k, phase in enumerate(self.phases if len(self.phases) > 1 else ()):
            cause = f"after round {phase.began}, {phase.cause}" if k else "from the start"
            ratio = "" if phase.outcome.ratio is None else f"; ratio {phase.outcome.ratio:.5f}"
            bounds = f"; bounds {phase._allowed()}"
            lines.append((f"phase {k}", f"{cause}: {phase._headline()}{ratio}{bounds}"))
        return lines

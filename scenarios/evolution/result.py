"""What `evolve` returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...sim import Run, Solution
from ...sim.results.statistics import ERROR, STATUSES
from ...support.arrays import Array
from ...support.checks import require_number, whole_number
from ...support.figures import counted
from ...support.printout import Heading, Part, Printable, Printout
from ..sweeps.results import Results, counts_of, failure_lines, headline_of
from . import printout
from .contest import by_strategy, position_of
from .design import mix_count, moved, pure
from .estimates import UNDECIDED, Estimate, Measured, verdicts
from .imitation import Replicator
from .incentives import STABLE, Incentives

if TYPE_CHECKING:
    import pandas as pd

_ENDS = ("", "_low", "_high")
#: The columns that stand beside those named after strategies.
_COLUMNS = (
    *("verdict", "runs", "from", "to", "time", "replication", "seed", "status", "searched"),
    *(f"change{end}" for end in _ENDS),
    *STATUSES,
)
#: By default a path lasts this long, in units of one over the mean difference in costs.
_PATH_LENGTH = 20.0
#: The longest path, in the same units.
_LONGEST_PATH = 1e4


def refuse_clashes(names: Sequence[str]) -> None:
    """Refuse a strategy's name that is also the name of another column."""
    taken = {*_COLUMNS, *(f"cost_{name}{end}" for name in names for end in _ENDS)}
    taken |= {f"{name}{end}" for name in names for end in _ENDS[1:]}
    if clashes := taken & {*names}:
        raise ValueError(f"a strategy cannot be called {min(clashes)!r}: a table has such a column")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evolution(Printable):
    """What each strategy costs at each mix, and what follows from that. `evolve` returns it.

    Its tables are DataFrames. Each estimated column `NAME` has a 95% interval in `NAME_low` and
    `NAME_high`. A figure that needs a run that raised an error is NaN.

    Attributes:
        names: The strategies' names.
        agents: The size of the population.
        listed: Whether every deal was played, rather than a sample.
        exact: Whether, besides, play draws no lots, so that intervals have no width.
        replications: How many times each mix, or the whole list of deals, was played.
        cost_name: What the costs and fees are measured in.
        computed: How many runs were not yet in the store.
        notes: What a reader should know of the data, and of runs that came from the store.
    """

    names: tuple[str, ...]
    agents: int
    listed: bool
    exact: bool
    replications: int
    cost_name: str
    computed: int
    notes: tuple[str, ...]
    _fees: tuple[float, ...]
    _strength: float | None
    #: The name of the strategy that tells the truth, if one does.
    _honest: str | None
    _measured: Measured
    _runs: "pd.DataFrame"
    _replay: Callable[[int], Run | Solution]
    #: The stored rows behind it.
    _results: Results
    _about: Sequence[tuple[str, str]]

    @property
    def fees(self) -> dict[str, float]:
        """What each strategy's holders are charged, by its name."""
        return dict(zip(self.names, self._fees, strict=True))

    def with_fees(self, fees: Mapping[str, float]) -> "Evolution":
        """The same runs under other fees. Nothing is played again.

        Args:
            fees: By strategy, in the costs' units. One that is left out has none.

        Returns:
            A new result.
        """
        return replace(self, _fees=tuple(by_strategy(fees, self.names, "fees")), computed=0)

    @property
    def strength(self) -> float:
        """The strength β of imitation, by default one over the mean cost of the pure mixes."""
        if self._strength is not None:
            return self._strength
        measured = self._measured
        costs = np.abs(measured.cost[measured.mixes == self.agents][:, 0])
        known = costs[costs > measured.noise.min()]
        return float(np.count_nonzero(~np.isnan(costs)) / known.sum()) if len(known) else 1.0

    @property
    def every_mix(self) -> bool:
        """Whether every possible mix was measured, rather than a grid of them."""
        return len(self._measured.mixes) == mix_count(self.agents, len(self.names))

    @cached_property
    def _incentives(self) -> Incentives:
        return Incentives(self._measured, np.array(self._fees))

    @property
    def payoffs(self) -> "pd.DataFrame":
        """A row for each mix.

        Each strategy has a column `NAME` with the count of its holders, and `cost_NAME` with their
        mean cost, fee included. The `verdict` is "stable", "unstable" or "undecided". The last
        columns count the mix's `runs`, and those of each status.
        """
        import pandas as pd

        measured = self._measured
        table: dict[str, Any] = dict(zip(self.names, measured.mixes.T, strict=True))
        for s, name in enumerate(self.names):
            table |= _columns(f"cost_{name}", measured.cost[:, s] + self._fees[s])
        table["verdict"] = self._incentives.verdicts
        return pd.DataFrame(table | _tallies(measured.endings), copy=True)

    @property
    def stable(self) -> "pd.DataFrame":
        """The rows of `payoffs` at which no agent lowers its expected cost by switching."""
        return self.payoffs.loc[lambda table: table["verdict"] == STABLE]

    @property
    def undecided(self) -> "pd.DataFrame":
        """The rows of `payoffs` that the runs show to be neither stable nor unstable."""
        return self.payoffs.loc[lambda table: table["verdict"] == UNDECIDED]

    @property
    def switches(self) -> "pd.DataFrame":
        """A row for each mix, and each switch `from` one strategy `to` another.

        `change` is the change in the cost of the agent who switches. The `verdict` is "pays",
        "costs", "tie" or "undecided".
        """
        import pandas as pd

        possible = self._incentives.possible
        rows, old, new = np.nonzero(possible)
        names, change = np.array(self.names), self._incentives.switching[possible]
        table: dict[str, Any] = dict(zip(self.names, self._measured.mixes[rows].T, strict=True))
        table |= {"from": names[old], "to": names[new], **_columns("change", change)}
        table["verdict"] = verdicts(change)
        return pd.DataFrame(table | _tallies(self._measured.switch_endings[possible]))

    @property
    def brackets(self) -> list[tuple[int, int]]:
        """For two strategies, the ranges of the second's count that hold a further stable mix.

        Switching pays towards such a range from both sides. Its mixes are undecided, or lie
        between those of the grid. Both ends are included.
        """
        return self._incentives.brackets() if len(self.names) == 2 else []

    @property
    def invasions(self) -> "pd.DataFrame":
        """A row for each `resident` strategy and lone `mutant`.

        `switching` says whether it pays to be the first to change, and `imitating` whether the
        mutant is then better off than the residents, so that copying it pays. `change` and
        `excess` are those two differences in cost, and `fixation` is the chance of taking over.
        """
        import pandas as pd

        rows, incentives = [], self._incentives
        for old, new in permutations(range(len(self.names)), 2):
            resident, mutant = self.names[old], self.names[new]
            alone = pure(self.agents, len(self.names), old)
            change = incentives.switching[incentives.rows[alone], old, new]
            excess = incentives.imitating[incentives.rows[moved(alone, old, new)], old, new]
            rows.append(
                {"resident": resident, "mutant": mutant}
                | {"switching": str(verdicts(change)), **_columns("change", change)}
                | {"imitating": str(verdicts(excess)), **_columns("excess", excess)}
                | _columns("fixation", np.array(self.fixation(mutant, resident)))
            )
        return pd.DataFrame(rows)

    def fixation(self, mutant: str, resident: str, strength: float | None = None) -> Estimate:
        """The chance that one mutant's strategy takes over by imitation. By luck alone it is 1/n.

        An agent meets another, and copies it with the chance 1 / (1 + exp(β · (the other's cost
        − its own))).

        Args:
            mutant: The name of the strategy that one agent holds.
            resident: The name of the strategy that all others hold.
            strength: β, in one over the costs' units. By default, `self.strength`.

        Returns:
            The chance, as an `Estimate`. Its interval errs on the wide side.
        """
        new = position_of(mutant, self.names, "mutant")
        if (old := position_of(resident, self.names, "resident")) == new:
            raise ValueError(f"mutant and resident must differ, but both are {mutant!r}")
        require_number(strength := self.strength if strength is None else strength, "strength", 0)
        return self._incentives.fixation(old, new, strength)

    def least_fee(self, resident: str | None = None) -> Estimate:
        """The least fee on every other strategy that keeps everyone with the resident strategy.

        It replaces the others' present fees, and is never negative. The resident keeps its own.

        Args:
            resident: The name of the strategy to keep. By default, the honest one.

        Returns:
            The fee in the costs' units, as an `Estimate`.
        """
        if resident is None and self._honest is None:
            raise ValueError(
                "no strategy is Honest(), so name the resident that the fee is to keep"
            )
        old = position_of(self._honest if resident is None else resident, self.names, "resident")
        return self._incentives.least_fee(old)

    @cached_property
    def _replicator(self) -> Replicator:
        return Replicator(self._measured.mixes, self._incentives.imitating[..., 0])

    def replicator(
        self, start: Mapping[str, float] | None = None, time: float | None = None, points: int = 201
    ) -> "pd.DataFrame":
        """The path of the shares x under ẋᵢ = xᵢ · (mean cost − costᵢ), by the estimated costs.

        Args:
            start: Shares by strategy, which sum to 1. By default they are equal.
            time: How long to follow it. By default, 20 over the mean difference in costs.
            points: How many evenly spaced times to return.

        Returns:
            A row for each `time`, with a column of shares for each strategy.
        """
        import pandas as pd

        shares = np.full(len(self.names), 1 / len(self.names))
        if start is not None:
            shares = np.array(by_strategy(start, self.names, "start"))
        if shares.min() < 0 or abs(shares.sum() - 1) > 1e-9:
            raise ValueError(f"start must hold shares of at least 0 that sum to 1, not {start}")
        pace = self._replicator.pace
        time = _PATH_LENGTH / (pace or 1.0) if time is None else time
        require_number(time, "time", 0, _LONGEST_PATH / pace if pace else np.inf, open_=True)
        times = np.linspace(0, time, whole_number(points, "points", 2, 1_000_000))
        path = self._replicator.path(shares, times)
        return pd.DataFrame({"time": times, **dict(zip(self.names, path.T, strict=True))})

    @property
    def runs(self) -> "pd.DataFrame":
        """A row for each run, with its counts, its status, and the costs without fees."""
        return self._runs.copy()

    def replay(self, row: int) -> Run | Solution:
        """Play a run again.

        Args:
            row: Its position in `runs`.

        Returns:
            The whole result, with its trace.
        """
        return self._replay(whole_number(row, "row", 0, len(self._runs) - 1))

    @property
    def counts(self) -> dict[str, int]:
        """How many runs ended in each status."""
        return counts_of(self._runs)

    @property
    def method(self) -> str:
        """How the costs were found, in a sentence or two."""
        mixes = len(self._measured.mixes)
        return printout.method(mixes, self.every_mix, self.listed, self.exact, self.replications)

    def _stored_in(self, folder: Path) -> bool:
        """Whether that folder's store holds these runs."""
        return self._results._stored_in(folder)

    def _measures(self) -> dict[str, Any]:
        """For a row of a sweep. A share is its mean over the stable mixes."""
        stable = self.stable[[*self.names]]
        return {
            "least_fee": None if self._honest is None else self.least_fee().value,
            "stable_mixes": len(stable),
            "undecided_mixes": len(self.undecided),
            "stable_share": dict(stable.mean() / self.agents),
            "runs": self.counts,
        }

    def __repr__(self) -> str:
        return f"<Evolution of {', '.join(self.names)}: {headline_of(self.counts)}>"

    def _printout(self) -> Printout:
        payoffs = self.payoffs
        stability = printout.stability_lines(payoffs, self.names, self.brackets, self.every_mix)
        parts: list[Part] = [
            self.method,
            *printout.caveats(self.counts, int(self._runs["searched"].sum())),
            *failure_lines(self._runs[ERROR]),
            *self.notes,
            *printout.cost_table(payoffs, self.fees, self.cost_name),
            Heading(),
            *stability,
        ]
        if self._honest is not None:
            parts.append(printout.fee_line(self._honest, self.least_fee()))
        parts += printout.invasion_table(self.invasions, self.agents, self.strength)
        title = f"{counted(self.agents, 'agent')}, {headline_of(self.counts)}"
        return Printout(title, parts, wrap=True, finding=" ".join(stability), about=self._about)


def _columns(name: str, estimates: Array) -> dict[str, Any]:
    return {name + end: estimates[..., k][()] for k, end in enumerate(_ENDS)}


def _tallies(endings: Any) -> dict[str, Any]:
    return {"runs": endings.sum(axis=1), **dict(zip(STATUSES, endings.T, strict=True))}

"""What `evolve` returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, permutations
from typing import TYPE_CHECKING, Any

import numpy as np

from ...games.arrays import Array
from ...games.checks import require_number, whole_number
from ...games.printout import counted, printable
from ...sim import Run, Solution
from ...tables.statistics import ERROR, STATUSES
from ..files.evolution import by_strategy, position_of
from ..files.values import Place
from ..sweeps.results import counts_of, failure_lines, headline_of
from . import printout
from .design import Mix, mix_count, moved, pure
from .estimates import PAYS, UNDECIDED, Estimate, Measured, verdicts
from .imitation import Replicator, fixation_probability

if TYPE_CHECKING:
    import pandas as pd

STABLE, UNSTABLE = "stable", "unstable"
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
class Evolution:
    """What each strategy costs at each mix, and what follows from that. `evolve` returns it.

    Args:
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

    @property
    def fees(self) -> dict[str, float]:
        """What each strategy's holders are charged, by its name."""
        return dict(zip(self.names, self._fees, strict=True))

    def with_fees(self, fees: Mapping[str, float]) -> "Evolution":
        """The same runs under other fees. Nothing is played again.

        Args:
            fees: By strategy. One that is left out has none.

        Returns:
            A new result.
        """
        return replace(self, _fees=tuple(by_strategy(fees, self.names, Place("fees"))), computed=0)

    @property
    def strength(self) -> float:
        """The strength β of imitation: as given, or one over the mean cost of the pure mixes."""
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

    def _charged(self, differences: Array) -> Array:
        """Differences by mix, old strategy and new, with the fees. One that is only noise is 0."""
        fees = np.array(self._fees)
        charged = differences + (fees - fees[:, None])[:, :, None]
        return np.where(np.abs(charged) <= self._measured.noise[:, None, None, None], 0.0, charged)

    @cached_property
    def _switching(self) -> Array:
        return self._charged(self._measured.switching)

    @cached_property
    def _imitating(self) -> Array:
        return self._charged(self._measured.imitating)

    @cached_property
    def _open(self) -> Any:
        """By mix, old strategy and new: whether there is an agent who could make that switch."""
        return (self._measured.mixes > 0)[:, :, None] & ~np.eye(len(self.names), dtype=bool)

    @cached_property
    def _rows(self) -> dict[Mix, int]:
        return {tuple(mix): row for row, mix in enumerate(self._measured.mixes.tolist())}

    @property
    def payoffs(self) -> "pd.DataFrame":
        """A row for each mix: the counts, each `cost_NAME` with its fee, and the `verdict`."""
        import pandas as pd

        measured = self._measured
        table: dict[str, Any] = dict(zip(self.names, measured.mixes.T, strict=True))
        for s, name in enumerate(self.names):
            table |= _columns(f"cost_{name}", measured.cost[:, s] + self._fees[s])
        tempted = (verdicts(self._switching) == PAYS).any(axis=(1, 2))
        content = ((self._switching[..., 1] >= 0) | ~self._open).all(axis=(1, 2))
        table["verdict"] = np.select([tempted, content], [UNSTABLE, STABLE], UNDECIDED)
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
        """A row for each mix and switch `from` one strategy `to` another: the `change` in cost."""
        import pandas as pd

        rows, old, new = np.nonzero(self._open)
        names, change = np.array(self.names), self._switching[self._open]
        table: dict[str, Any] = dict(zip(self.names, self._measured.mixes[rows].T, strict=True))
        table |= {"from": names[old], "to": names[new], **_columns("change", change)}
        table |= {
            "verdict": verdicts(change),
            **_tallies(self._measured.switch_endings[self._open]),
        }
        return pd.DataFrame(table)

    @property
    def brackets(self) -> list[tuple[int, int]]:
        """For two strategies: ranges of the second's count that must hold a further stable mix.

        Switching pays towards such a range from both sides. Its mixes are undecided, or lie
        between those of the grid. Both ends are included.
        """
        if len(self.names) != 2:
            return []
        pays, counts = verdicts(self._switching) == PAYS, self._measured.mixes[:, 1].tolist()
        # A mark is a count, and which way switching leads from it. Both ends lead inwards.
        marks = [(-1, "up")]
        for row, verdict in enumerate(self.payoffs["verdict"]):
            signs = {"down": pays[row, 1, 0], "stay": verdict == STABLE, "up": pays[row, 0, 1]}
            marks += [(counts[row], sign) for sign, shown in signs.items() if shown]
        return [
            (below + 1, above - 1)
            for (below, first), (above, second) in pairwise([*marks, (self.agents + 1, "down")])
            if (first, second) == ("up", "down")
        ]

    @property
    def invasions(self) -> "pd.DataFrame":
        """A row for each `resident` strategy and lone `mutant`.

        `switching` says whether it pays to be the first to change, and `imitating` whether the
        mutant is then better off than the residents, so that copying it pays. `change` and
        `excess` are those two differences in cost, and `fixation` is as the method gives it.
        """
        import pandas as pd

        rows = []
        for old, new in permutations(range(len(self.names)), 2):
            resident, mutant = self.names[old], self.names[new]
            alone = pure(self.agents, len(self.names), old)
            change = self._switching[self._rows[alone], old, new]
            excess = self._imitating[self._rows[moved(alone, old, new)], old, new]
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
            The chance. Its interval takes every mix's difference at one end of its own.
        """
        new = position_of(mutant, self.names, "mutant")
        if (old := position_of(resident, self.names, "resident")) == new:
            raise ValueError(f"mutant and resident must differ, but both are {mutant!r}")
        require_number(strength := self.strength if strength is None else strength, "strength", 0)
        counts = self._measured.mixes[:, [old, new]]
        edge = np.flatnonzero((counts.sum(axis=1) == self.agents) & counts.all(axis=1))
        edge = edge[np.argsort(counts[edge, 1])]
        value, most, least = (
            fixation_probability(self.agents, counts[edge, 1], excess, strength)
            for excess in self._imitating[edge, old, new].T
        )
        return Estimate(value, least, most)

    def least_fee(self, resident: str | None = None) -> Estimate:
        """The least fee on every other strategy at which nobody leaves a population of one.

        It replaces their present fees, and is never negative. The resident keeps its own fee.

        Args:
            resident: The name of the strategy to keep. By default, the honest one.

        Returns:
            The fee, in the costs' units.
        """
        if resident is None and self._honest is None:
            raise ValueError(
                "no strategy is Honest(), so name the resident that the fee is to keep"
            )
        old = position_of(self._honest if resident is None else resident, self.names, "resident")
        row = self._rows[pure(self.agents, len(self.names), old)]
        gains = self._fees[old] - np.delete(self._measured.switching[row, old], old, axis=0)
        fee = gains.max(axis=0)
        value, high, low = np.where(fee <= self._measured.noise[row], 0.0, fee).tolist()
        return Estimate(value, low, high)

    @cached_property
    def _replicator(self) -> Replicator:
        return Replicator(self._measured.mixes, self._imitating[..., 0])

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
            shares = np.array(by_strategy(start, self.names, Place("start")))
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
        """A row for each run: its counts, how it ended, and its holders' costs without fees."""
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

    def __repr__(self) -> str:
        return f"<Evolution of {', '.join(self.names)}: {headline_of(self.counts)}>"

    def __str__(self) -> str:
        payoffs, fees = self.payoffs, self.fees
        lines = [
            f"{counted(self.agents, 'agent')}, {headline_of(self.counts)}",
            self.method,
            *printout.caveats(self.counts, int(self._runs["searched"].sum())),
            *failure_lines(self._runs[ERROR]),
            *self.notes,
            "",
            *printout.cost_lines(payoffs, fees, self.cost_name),
            "",
            *printout.stability_lines(payoffs, self.names, self.brackets, self.every_mix),
        ]
        if not self.listed:
            lines += printout.tie_lines(self.stable, self.switches, self.names)
        if self._honest is not None:
            lines.append(printout.fee_line(self._honest, self.least_fee()))
        lines += ["", *printout.invasion_lines(self.invasions, self.agents, self.strength)]
        return printable("\n".join(lines))


def _columns(name: str, estimates: Array) -> dict[str, Any]:
    return {name + end: estimates[..., k][()] for k, end in enumerate(_ENDS)}


def _tallies(endings: Any) -> dict[str, Any]:
    return {"runs": endings.sum(axis=1), **dict(zip(STATUSES, endings.T, strict=True))}

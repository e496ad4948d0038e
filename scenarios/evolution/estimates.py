"""From the rows of the runs to costs and differences of costs, each with its interval."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import permutations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...sim.results.statistics import STATUSES, half_width
from ...support.arrays import Array, Indices, Mask
from ...support.printout import Displayable, Facts, Printout
from .contest import seat_column
from .design import Deal, Design, Mix, moved, moves_from

if TYPE_CHECKING:
    import pandas as pd

PAYS, COSTS, TIE, UNDECIDED = "pays", "costs", "tie", "undecided"
#: Costs that differ by less than this share of themselves are equal but for the accuracy of play.
_RELATIVE_NOISE = 1e-8


class _Interval(NamedTuple):
    value: float
    low: float
    high: float


class Estimate(_Interval, Displayable):
    """A number with its 95% interval, as a named tuple.

    All three are equal if the number is exact, and NaN if it is unknown.

    Attributes:
        value: The estimate.
        low: The interval's lower end.
        high: Its upper end.
    """

    def _printout(self) -> Printout:
        value, low, high = ("unknown" if np.isnan(part) else f"{part:.6g}" for part in self)
        interval = "unknown" if np.isnan(self.low) else f"{low} to {high}"
        if self.low == self.high:
            interval = "has no width, so the value is exact if every deal was played"
        return Printout("Estimate", [Facts([("value", value), ("95% interval", interval)])])


@dataclass(frozen=True, eq=False)
class Measured:
    """All that play shows, before fees. An estimate's last axis is its value, low and high.

    A mean never leaves a run out, so whatever rests on a run that raised is NaN.
    """

    #: Mixes × strategies: how many agents hold it.
    mixes: Indices
    #: Mixes × strategies: its holders' cost.
    cost: Array
    #: Mixes × old × new: the change in an agent's cost when it switches.
    switching: Array
    #: Mixes × old × new: the cost of the holders of new, less that of the holders of old.
    imitating: Array
    #: Mixes × `STATUSES`: how the mix's own runs ended.
    endings: Indices
    #: Mixes × old × new × `STATUSES`: how the runs behind a switch ended.
    switch_endings: Indices
    #: By mix: the largest difference of costs that may be only the tolerance of play.
    noise: Array


def verdicts(change: Array) -> NDArray[np.str_]:
    """What each estimated change in cost means for the agent who makes it."""
    low, high = change[..., 1], change[..., 2]
    cases = [high < 0, low > 0, (low == 0) & (high == 0)]
    return np.select(cases, [PAYS, COSTS, TIE], UNDECIDED)


class _Rows:
    """The stored columns, each as replications × deals."""

    def __init__(self, rows: "pd.DataFrame", design: Design) -> None:
        self._rows, self._count = rows, len(design.deals)
        self._positions = {deal: k for k, deal in enumerate(design.deals)}
        self._columns: dict[str, Array] = {}
        status = rows["status"].to_numpy().reshape(-1, self._count)
        self._endings = np.stack([(status == name).sum(0) for name in STATUSES], axis=1)

    def mean(self, name: str, deals: list[Deal]) -> Array:
        """By replication, a column's mean over some deals."""
        if name not in self._columns:
            column = self._rows.reindex(columns=[name]).to_numpy(dtype=float)
            self._columns[name] = column.reshape(-1, self._count)
        chosen = self._columns[name][:, [self._positions[deal] for deal in deals]]
        return np.asarray(chosen.mean(axis=1))

    def endings(self, deals: list[Deal]) -> Any:
        """How many runs of some deals ended in each status."""
        return self._endings[[self._positions[deal] for deal in deals]].sum(axis=0)


def measure(
    table: "pd.DataFrame",
    design: Design,
    exact: bool,
    proofs: Callable[[Indices], tuple[Mask, Mask]],
) -> Measured:
    """Estimate from the rows of whole replications. If `exact`, one replication tells all.

    `proofs` is `Contest.proofs`. It is asked only if some sample shows no difference at all.
    """
    rows, mixes = _Rows(table, design), np.array([*design.mixes], dtype=np.intp)
    count, strategies = mixes.shape

    def estimate(samples: Array) -> Array:
        mean, half = samples.mean(), 0.0 if exact else half_width(samples)
        return np.array([mean, mean - half, mean + half])

    def costs(mix: Mix, s: int) -> Array:
        # The holders are a random set, so their luck has the mean 0 and adds only noise.
        deals = design.mixes[mix]
        return rows.mean(f"cost_{s}", deals) - rows.mean(f"luck_{s}", deals)

    def switch(mix: Mix, old: int, new: int) -> tuple[Array, list[Deal]]:
        if design.switches is None:
            there = moved(mix, old, new)
            return costs(there, new) - costs(mix, old), design.mixes[mix] + design.mixes[there]
        first, second, seat = design.switches[mix, old, new]
        deals = [first, second]
        before, after = (rows.mean(seat_column(deal, seat), [deal]) for deal in deals)
        return after - before, deals

    cost = np.full((count, strategies, 3), np.nan)
    switching, imitating = np.full((2, count, strategies, strategies, 3), np.nan)
    switch_endings = np.zeros((count, strategies, strategies, len(STATUSES)), dtype=np.intp)
    for m, mix in enumerate(design.mixes):
        held = {s: costs(mix, s) for s in range(strategies) if mix[s]}
        for s, samples in held.items():
            cost[m, s] = estimate(samples)
        for old, new in permutations(held, 2):
            imitating[m, old, new] = estimate(held[new] - held[old])
        for old, new in moves_from(mix):
            samples, deals = switch(mix, old, new)
            switching[m, old, new] = estimate(samples)
            switch_endings[m, old, new] = rows.endings(deals)
    endings = np.array([rows.endings(deals) for deals in design.mixes.values()])
    unmixed = [deal for deal in design.deals if len(deal) == 1]
    sizes = np.nan_to_num(np.abs(cost[..., 0])).max(axis=1)
    noise = np.nan_to_num([rows.mean("noise", [deal]).mean() for deal in unmixed]).max()
    noise = noise + _RELATIVE_NOISE * sizes
    differences = np.stack([switching, imitating])
    flat = (np.abs(differences) <= noise[:, None, None, None]).all(axis=-1)
    if flat.any() and not design.listed:
        # Student's interval has no width, yet the deals that were not drawn may differ.
        largest = np.array([rows.mean("largest", [deal]) for deal in unmixed])
        unseen = 1 - 0.025 ** (1 / largest.shape[1])  # at most this share (Clopper and Pearson)
        reach, (ties, no_gain) = unseen * np.nan_to_num(largest).max(), proofs(mixes)
        differences[..., 1] -= reach * (flat & ~np.stack([no_gain, ties]))
        differences[..., 2] += reach * (flat & ~ties)
    switching, imitating = differences
    return Measured(mixes, cost, switching, imitating, endings, switch_endings, noise)

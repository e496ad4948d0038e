"""Moving phantoms (Freeman, Pennock, Peters and Vaughan), and the best division as a benchmark."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ...support.arrays import EPS, Array, Rows, Values
from ..board import NATIVE_TOL, Board, Reply
from ..costs import CostTerms
from ..mechanism import STRATEGYPROOF, Guarantee, LeastRisk
from ..setting import Setting
from .rule import BallotRule, ranked, tie_margin

#: The place of a phantom at a time, for a share of the weight. All three run from 0 to 1.
Phantoms: TypeAlias = Callable[[float, Values], Values]

_PHANTOMS: dict[str, Phantoms] = {
    "markets": lambda time, support: time * support,
    "ladder": lambda time, support: np.maximum(time - 1 + support, 0.0),
}
_NAMES = (*_PHANTOMS, "utilitarian")
#: A search among a project's shares compares this many at each step.
_FAN = 32


@dataclass(frozen=True, repr=False)
class MovingPhantoms(BallotRule):
    """Each project's median among the ballots and phantoms, which rise until the total is spent.

    No voter who minimises its L1 distance can gain by lying, whatever the weights. One who
    minimises its Euclidean distance can.

    Args:
        phantoms: "markets", "ladder", "utilitarian" or a function. The first two give the mean if
            every ballot funds one project. "utilitarian" gives the most even of the divisions with
            the least mean L1 distance. A function f(time, support) is the most that a project gets,
            as a share of the total, if that share of the weight asks for as much: "markets" is
            time · support. It must be continuous and never fall in either, from f(0, support) = 0
            to f(1, support) ≥ support.

    Example:
        >>> from bestreply.games import MovingPhantoms
        >>> MovingPhantoms("markets").fit(y=[(45, 55, 0), (55, 5, 40), (100, 0, 0)])
        Location([50, 25, 25])
    """

    phantoms: str | Callable[[float, float], float] = "markets"

    def __post_init__(self) -> None:
        if callable(self.phantoms):
            _check_phantoms(self._place, self)
        elif not (isinstance(self.phantoms, str) and self.phantoms in _NAMES):
            raise ValueError(
                f"phantoms must be one of {_NAMES} or a function of (time, support),"
                f" not {self.phantoms!r}"
            )

    @property
    def _place(self) -> Phantoms:
        if callable(self.phantoms):
            return np.vectorize(self.phantoms, otypes=[float])
        return _PHANTOMS[self.phantoms]

    @property
    def words(self) -> str:
        return f"moving phantoms ({getattr(self.phantoms, '__name__', self.phantoms)})"

    def _divide(self, ballots: Array, weight: Array | None, total: float) -> Array:
        if self.phantoms == "utilitarian":
            return utilitarian(ballots, weight, total)
        from scipy.optimize import brentq

        (shares, support), place = ranked(ballots, weight, total), self._place

        def division(time: float) -> Array:
            return _medians(shares, support, lambda support: total * place(time, support))

        def excess(time: float) -> float:
            spent = float(division(time).sum()) / total - 1
            return 0.0 if abs(spent) <= 2 * EPS or (time == 1 and spent < 0) else spent

        found = division(brentq(excess, 0, 1, xtol=1e-300, rtol=4 * EPS, maxiter=2000))
        if not abs(found.sum() - total) <= 1e-9 * total:
            raise ValueError(
                f"{self!r} never spends just the total: its function is not continuous"
            )
        return found

    def board(self, setting: Setting, reports: Array) -> Board:
        return PhantomBoard(self, setting, reports)

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        terms = CostTerms(*setting.cost_table.terms.T)
        by_l1 = setting.single_peaked and np.all(terms.power == 1)
        applies = bool(by_l1 and np.array_equal(setting.peaks, setting.y))
        conditions = "each agent minimises its L1 distance from its ballot, and lies for free"
        conditions += ", and the phantoms rise continuously" * callable(self.phantoms)
        optimal = Guarantee("approximation", "truthful reports", True, 1.0)
        safe = Guarantee(STRATEGYPROOF, conditions, applies)
        return (safe, optimal) if self.phantoms == "utilitarian" else (safe,)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({getattr(self.phantoms, '__name__', repr(self.phantoms))})"


class PhantomBoard(Board):
    """An agent who minds its L1 distance from a division can do no better than report it.

    Two divisions differ by as much upwards as downwards, so `over` and `under` need not be equal.
    """

    tol = NATIVE_TOL

    def best_response(self, rows: Rows, terms: CostTerms) -> Reply | None:
        return Reply(self.setting.peaks[rows]) if terms.power == 1 and not terms.lie_cost else None


def _check_phantoms(place: Phantoms, rule: MovingPhantoms) -> None:
    """Test a user's function on a grid."""
    grid = np.linspace(0, 1, 21)
    places = np.array([place(time, grid) for time in grid.tolist()])
    for fault, needed in (
        (~np.isfinite(places), "must be finite"),
        ((grid == 0)[:, None] & (places != 0), "must be 0 at time 0"),
        ((grid == 1)[:, None] & (places < grid - 4 * EPS), "must reach the support at time 1"),
        (np.diff(places, axis=0, prepend=0) < -4 * EPS, "must not fall as time goes on"),
        (np.diff(places, axis=1, prepend=0) < -4 * EPS, "must not fall as the support rises"),
    ):
        if fault.any():
            time, support = grid[np.argwhere(fault)[0]]
            raise ValueError(
                f"the function of {rule!r} {needed}, but is {places[fault][0]:g} at time {time:g}"
                f" and support {support:g}"
            )


def _medians(shares: Array, support: Array, place: Callable[[Array], Array]) -> Array:
    """For each project, the greatest min(share, phantom). It is where the two cross."""
    projects, last = np.arange(len(shares))[:, None], shares.shape[1] - 1
    first, span = np.zeros_like(projects), last
    while True:
        stride = -(-span // _FAN)
        tried = projects, np.minimum(first + np.arange(0, span + stride, stride), last)
        asked, phantoms = shares[tried], place(support[tried])
        if stride == 1:
            return np.asarray(np.minimum(asked, phantoms).max(axis=1))
        first = first + stride * (asked >= phantoms)[:, 1:].sum(axis=1, keepdims=True)
        span = stride


def utilitarian(ballots: Array, weight: Array | None, total: float) -> Array:
    """The most even of the divisions whose mean L1 distance from the ballots is least.

    Each slice of a project's share has the support of those who ask for that much. The total goes
    to the slices with the most, and what is left for those that tie is spread evenly.
    """
    shares, support = ranked(ballots, weight, total)
    slices = -np.diff(shares, axis=1, append=0.0)
    backing, sizes = support[slices > 0], slices[slices > 0]
    order = np.argsort(-backing)
    marginal = backing[order[np.searchsorted(sizes[order[:-1]].cumsum(), total)]]
    margin = tie_margin(len(ballots))
    least, most = ((shares * (support >= marginal + m)).max(axis=1) for m in (margin, -margin))

    levels = np.concatenate([least, most])
    order = levels.argsort()
    rising = np.where(order < len(least), 1, -1).cumsum()[:-1]
    spent = least.sum() + np.append(0.0, (rising * np.diff(levels[order])).cumsum())
    return np.asarray(np.clip(np.interp(total, spent, levels[order]), least, most))


def least_ballot_risk(setting: Setting, total: float) -> LeastRisk:
    """The least mean L1 distance of any division from the true ballots."""

    def least() -> float:
        best = utilitarian(setting.shaped(setting.y), setting.sample_weight, total)
        return setting.mean(setting.distances(np.tile(best, len(setting.sizes))))

    return LeastRisk(setting.remember("best division", least), "division")

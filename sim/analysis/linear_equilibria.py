"""Every equilibrium outcome of a small linear map, from the cases of the equilibrium test."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from ...agents.population import People
from ...games import LinearMap, SolverError
from ...games.game import AnyGame
from ...games.linear.adequacy import MOST_ROWS, SINGULAR, column_adequate, rank, subsets
from ...support.arrays import Array, Indices, Mask, frozen
from ...support.figures import counted, listed
from ...support.printout import Part, Printable, Printout, Table
from ..core.certificate import certificate_of
from ..core.match import Match

#: Each strategic agent is at its peak or at one of two bounds, so n of them make 3ⁿ cases.
MOST_LISTED = 10
_MOST_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class LinearEquilibria(Printable):
    """The equilibrium outcomes of a linear map.

    Attributes:
        outcomes: The predictions, a row for each outcome. For a continuum, only examples.
        reports: A certified equilibrium for each outcome.
        continuum: Whether there are infinitely many outcomes.
        column_adequate: Whether the map has one outcome for all peaks and bounds, with every agent
            strategic. None if rounding in its entries would decide that, or if it has more than
            10 rows.
    """

    outcomes: Array
    reports: Array
    continuum: bool
    column_adequate: bool | None
    _about: list[tuple[str, str]]

    @property
    def headline(self) -> str:
        """The first line of the printout."""
        if self.continuum:
            return "a continuum of equilibrium outcomes"
        return counted(len(self.outcomes), "equilibrium outcome")

    def _printout(self) -> Printout:
        shown = zip(self.outcomes[:_MOST_SHOWN], self.reports, strict=False)
        rows = [[_bracketed(outcome), _bracketed(reports)] for outcome, reports in shown]
        parts: list[Part] = [Table(["predictions", "from reports"], rows)]
        if len(rows) < len(self.outcomes):
            parts.append(f"These are the first {len(rows)}. The array `outcomes` has all.")
        if self.column_adequate:
            parts.append("The map is column adequate: any peaks and bounds give one outcome.")
        elif self.column_adequate is not None:
            parts.append("The map is not column adequate: some peaks and bounds give several.")
        title = self.headline + ", among them" * self.continuum
        return Printout(title, parts, finding=f"This game has {self.headline}.", about=self._about)

    def __repr__(self) -> str:
        return f"<LinearEquilibria: {self.headline}>"


def _bracketed(values: Array) -> str:
    """Numbers that differ from 0 only by rounding are shown as 0."""
    return f"[{listed(np.where(np.abs(values) < 1e-12 * np.abs(values).max(), 0.0, values))}]"


def linear_equilibria(game: AnyGame, people: People) -> LinearEquilibria:
    """List every equilibrium outcome of a small linear map, or find that they form a continuum.

    Args:
        game: A game whose mechanism is a `LinearMap`, with continuous reports.
        people: Honest agents, and at most 10 strategic ones who hold a row each and lie for free.

    Returns:
        A `LinearEquilibria`. Outcomes within the tolerance of play count as one.

    Example:
        >>> from bestreply import Game, Population
        >>> from bestreply.games import LinearMap
        >>> from bestreply.sim import linear_equilibria
        >>> game = Game(LinearMap([[0.8, -1], [-1.2, 1]]), bounds=(0, 1))
        >>> linear_equilibria(game, Population([0, 0])).reports.tolist()
        [[0.0, 0.0], [1.0, 1.0]]
    """
    match = Match(game, people)
    if (matrix := matrix_of(match)) is None:
        raise ValueError(f"linear_equilibria needs a LinearMap, not {match.game.mechanism!r}")
    if match.setting.dimensions or not match.all_basic or not match.players.honest_or_strategic:
        raise ValueError(
            "linear_equilibria needs agents who are honest, or else hold one row, report any number"
            " within bounds, lie for free and act alone"
        )
    if (count := int(match.players.strategic.sum())) > MOST_LISTED:
        raise ValueError(
            f"{count:,} strategic agents make 3^{count} cases, too many to list:"
            f" linear_equilibria takes at most {MOST_LISTED}"
        )
    reports, continuum = listed_equilibria(match, matrix, match.players.strategic_rows)
    for profile in reports:
        if not (certificate := certificate_of(match, profile)):
            raise SolverError(f"a listed equilibrium's certificate {certificate}")
    adequate = column_adequate(matrix) if len(matrix) <= MOST_ROWS else None
    return LinearEquilibria(
        frozen(reports @ matrix.T), frozen(reports), continuum, adequate, match.about()
    )


def matrix_of(match: Match) -> Array | None:
    """H, if the mechanism is a linear map."""
    mechanism = match.game.mechanism
    if isinstance(mechanism, LinearMap) and match.board(match.setting.y).direction is not None:
        return mechanism.matrix
    return None


def listed_equilibria(match: Match, matrix: Array, moving: Mask) -> tuple[Array, bool]:
    """Reports for each outcome, and whether there is a continuum. Only `moving` rows lie."""
    setting = match.setting
    cases = _Cases(match, matrix, np.flatnonzero(moving & (setting.lo < setting.hi)))
    reports, outcomes = np.empty((2, 0, len(matrix)))
    for found, continuum in cases.solutions():
        for profile in found:
            z = matrix @ profile
            if not (np.abs(outcomes - z).max(axis=1) <= cases.tolerance).any():
                reports, outcomes = np.vstack([reports, profile]), np.vstack([outcomes, z])
        if continuum:
            break
    if not len(reports):
        raise SolverError("rounding hides this linear map's equilibria: it is too near singular")
    return reports[np.lexsort(reports.T[::-1])], continuum


class _Cases:
    """The equilibria in which some of `rows` are free, at their peaks, and the rest at a bound."""

    def __init__(self, match: Match, matrix: Array, rows: Indices) -> None:
        self._setting, self._matrix, self._rows = match.setting, matrix, rows
        self.tolerance = match.tolerance(match.board(match.setting.y))
        # A row with no influence on itself is content anywhere, so its condition is 0 = 0.
        sizes = np.abs(matrix).max(axis=1)
        self._weights = np.sign(matrix.diagonal()) / np.where(sizes > 0, sizes, 1.0)
        self._slack = 0.01 * self.tolerance * np.abs(self._weights)

    def solutions(self) -> Iterator[tuple[Array, bool]]:
        """Equilibria, some at a time, and whether those are the ends of a continuum of outcomes."""
        setting, matrix = self._setting, self._matrix
        weighted, wanted = matrix * self._weights[:, None], setting.peaks * self._weights
        for free in subsets(self._rows):
            bound = np.setdiff1d(self._rows, free)
            sides = np.array([*product((-1.0, 1.0), repeat=len(bound))])
            reports = np.tile(setting.y, (len(sides), 1))
            reports[:, bound] = np.where(sides > 0, setting.hi[bound], setting.lo[bound])
            left, sizes, right = np.linalg.svd(weighted[np.ix_(free, free)])
            firm = sizes > SINGULAR * sizes.max(initial=0.0)
            loose = right[~firm].T
            # Where reports can slide and change nothing, they slide into a case with fewer free.
            if loose.size and rank(matrix[:, free]) < len(free):
                continue
            misses = (wanted - reports @ weighted.T)[:, free]
            reports[:, free] += misses @ left[:, firm] / sizes[firm] @ right[firm]
            if not loose.size:
                reports = np.clip(reports, setting.lo, setting.hi)
            misses = wanted - reports @ weighted.T
            met = (np.abs(misses[:, free]) <= self._slack[free]).all(axis=1)
            spare = sides * misses[:, bound] + self._slack[bound]
            if not loose.size:
                yield reports[met & (spare >= 0).all(axis=1)], False
                continue
            drift = weighted[np.ix_(bound, free)] @ loose
            for k in np.flatnonzero(met):
                yield self._ends(reports[k], free, loose, sides[k, :, None] * drift, spare[k])

    def _ends(
        self, reports: Array, free: Indices, loose: Array, drift: Array, spare: Array
    ) -> tuple[Array, bool]:
        """The extreme equilibria `reports` + `loose` · v, subject to `drift` · v ≤ `spare`."""
        from scipy.optimize import linprog

        lo, hi, unit = self._setting.lo, self._setting.hi, self._setting.scale
        limits = np.vstack([drift, loose, -loose])
        room = np.concatenate([spare, (hi - reports)[free], (reports - lo)[free]]) / unit
        aim, ends = (
            np.random.default_rng(0).standard_normal(loose.shape[1]),
            np.tile(reports, (2, 1)),
        )
        options = {"primal_feasibility_tolerance": 1e-10}
        for end, side in zip(ends, (1, -1), strict=True):
            found = linprog(side * aim, limits, room, bounds=(None, None), options=options)  # type: ignore[call-overload]
            if not found.success:
                return ends[:0], False
            end[free] += unit * loose @ found.x
        apart = bool(np.abs(self._matrix @ (ends[0] - ends[1])).max() > self.tolerance)
        return np.clip(ends, lo, hi), apart

"""Looking for a profitable lie under any mechanism. It calls only `fit`, and trusts no theorem."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ....agents import Coalition, Honest, Population
from ....games import Board, Game, NoFit
from ....games.board import SOLVER_TOL, Prospect
from ....games.game import as_game
from ....support.arrays import Array, frozen
from ....support.checks import whole_number
from ....support.maybe import MaybeNone
from ....support.printout import Printable, Printout, Table, counted, listed
from ....support.progress import Progress
from ...core.match import Match
from ...core.responses import respond

_MOST_REFUSED = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Manipulation(Printable):
    """A profitable lie, made while all other agents tell the truth. `plot_witness` draws it.

    Attributes:
        game: The game in which it pays.
        people: The population.
        agents: The names of those who lie together. One of them gains, and none loses.
        reports: Everyone's reports, the lies included.
    """

    game: Game
    people: Population
    agents: tuple[Hashable, ...]
    reports: Array

    def replay(self) -> dict[Hashable, tuple[float, float]]:
        """By each liar's name, its cost under the truth and under the lie, from two new fits."""
        match = Match(self.game, self.people)
        before, after = (
            match.costs.of_all(Board(match.game.mechanism, match.setting, reports.ravel()))
            for reports in (self.people.y, self.reports)
        )
        places = {name: self.people.position(name) for name in self.agents}
        return {name: (float(before[k]), float(after[k])) for name, k in places.items()}

    def _printout(self) -> Printout:
        people, rows = self.people, []
        for name, costs in self.replay().items():
            own = people.rows(people.position(name))
            texts = [listed(values[own], 8) for values in (people.y, self.reports)]
            rows.append([str(name), *texts, *(f"{cost:.6g}" for cost in costs)])
        truth = "point" if people.dimensions else "label"
        table = Table(["agent", truth, "report", "cost if honest", "cost with the lie"], rows)
        title = f"{self.game.mechanism!r} can be manipulated, on {people!r}:"
        who = "One agent" if len(self.agents) == 1 else f"A group of {len(self.agents)} agents"
        finding = f"{who} can gain by lying while all others tell the truth."
        about = dict(Match(self.game, people).about(), population=people.shape_text)
        return Printout(title, [table], finding=finding, about=[*about.items()])

    def __repr__(self) -> str:
        return f"<Manipulation of {self.game.mechanism!r} by {counted(len(self.agents), 'agent')}>"


@dataclass(frozen=True, eq=False, repr=False)
class Finding(Printable):
    """The result of a search for lies. It is true if one was found.

    Attributes:
        witness: The `Manipulation`, or None.
        populations: How many populations were tried.
        groups: How many agents or coalitions.
        fits: How many fits that took.
        out_of_budget: Whether the search stopped for lack of fits, and not of populations.
    """

    witness: Manipulation | MaybeNone
    populations: int
    groups: int
    fits: int
    out_of_budget: bool
    _about: Sequence[tuple[str, str]] = ()

    def __bool__(self) -> bool:
        return self.witness is not None

    def _printout(self) -> Printout:
        if self.witness:
            return self.witness._printout()
        end = ", when the budget ran out" if self.out_of_budget else ""
        return Printout(
            f"no manipulation found in {self.groups:,} agents or coalitions of {self.populations:,}"
            f" populations ({self.fits:,} fits{end}). This is a search, not a proof.",
            finding="No profitable lie was found, which is not a proof.",
            about=self._about,
        )

    def __repr__(self) -> str:
        found = "a profitable lie" if self.witness else "no lie, which is no proof"
        return f"<Finding: {found}, after {counted(self.fits, 'fit')}>"


def find_manipulation(
    game: Game,
    people: Population | Iterable[Population] | None = None,
    *,
    coalition: int = 1,
    features: int = 1,
    max_rows: int = 3,
    dimensions: int | None = None,
    seed: int = 0,
    max_fits: int = 50_000,
) -> Finding:
    """Search for agents who gain by lying while all others tell the truth.

    It calls only the mechanism's `fit`, so it tests a claim of strategyproofness rather than
    trusting it. Finding no lie proves nothing.

    Args:
        game: The mechanism and the reports allowed.
        people: One population, or any iterable of them. By default small ones are drawn: 2 to 5
            agents, with labels on a few levels within the bounds. Give your own for a panel.
        coalition: The most agents who lie together. Their lie must help one and hurt none.
        features: How many features a drawn row has.
        max_rows: The most rows that a drawn agent holds.
        dimensions: If given, each drawn agent holds a point with that many coordinates, as it does
            by default under a rule for points.
        seed: For the drawn populations.
        max_fits: The search ends with the agent or group during which this many fits are reached.

    Returns:
        A `Finding`, which is true if it has a `witness`.

    Example:
        >>> from bestreply import Game, LpRegression, Population
        >>> from bestreply.sim import find_manipulation
        >>> found = find_manipulation(Game(LpRegression()), Population([0.0, 0.4, 0.5]))
        >>> found.witness.agents, found.witness.reports.tolist()
        ((1,), [0.0, 0.5, 0.5])
    """
    game = as_game(game)
    hunt = Hunt(game)
    whole_number(max_fits, "max_fits", 1)
    whole_number(coalition, "coalition", 1)
    if people is None:
        rng = np.random.default_rng(whole_number(seed, "seed", 0))
        shape = whole_number(features, "features", 0), whole_number(max_rows, "max_rows", 1)
        if dimensions is None:
            dimensions = game.mechanism.dimensions
        else:
            whole_number(dimensions, "dimensions", 1)
        populations: Iterable[Population] = (
            _small_point_sets(game, rng, dimensions)
            if dimensions
            else _with_a_fit(game, _small_populations(game, rng, *shape))
        )
    else:
        populations = [people] if isinstance(people, Population) else people
    tried = groups = 0
    with Progress("fits", max_fits) as progress:
        for population in populations:
            if not isinstance(population, Population):
                raise ValueError(f"people must be one Population or many, not {population!r}")
            tried += 1
            for size in range(1, coalition + 1):
                for group in itertools.combinations(population.names.tolist(), size):
                    if hunt.fits >= max_fits:
                        return Finding(None, tried, groups, hunt.fits, True)
                    groups += 1
                    progress.show(hunt.fits)
                    if witness := hunt.attempt(population, group):
                        small = hunt.shrink(witness) if people is None else witness
                        return Finding(small, tried, groups, hunt.fits, False)
    return Finding(None, tried, groups, hunt.fits, False)


class _CountingBoard(Board):
    count: Callable[[], None]

    def refit(self, reports: Array) -> Prospect:
        self.count()
        return super().refit(reports)


class Hunt:
    """Searches for lies in one game, and counts the `fits` that they take."""

    def __init__(self, game: Game) -> None:
        self._game, self.fits = game, 0

    def _count(self) -> None:
        self.fits += 1

    def attempt(self, people: Population, group: tuple[Hashable, ...]) -> Manipulation | None:
        """Search for the group's best lie from the truth, and take back what it does not need."""
        members = sorted(map(people.position, group))
        strategies = np.where(np.isin(np.arange(len(people)), members), Coalition(), Honest())  # type: ignore[call-overload]
        match = Match(self._game, people.replace(strategy=strategies), SOLVER_TOL)
        truth = match.setting.y
        board = _CountingBoard(match.game.mechanism, match.setting, truth)
        board.count = self._count
        player = members[0]
        rows = np.atleast_1d(match.players.rows(player))
        response = respond(match, board, player, match.tolerance(board))
        lie = np.array(response.report, ndmin=1)
        if np.array_equal(lie, truth[rows]):
            return None

        def costs(report: Array) -> Array:
            made = report if len(rows) > 1 else report[0]
            return np.array(
                match.costs.of_members(
                    player, board.prospect(match.players.rows(player), made), made
                )
            )

        honest, lying = costs(truth[rows]), costs(lie)

        def still_pays(other: Array, share: float, gains: Array) -> bool:
            try:
                left = honest - costs(other)
            except NoFit:
                return False
            return bool((left >= 0).all() and left.sum() >= share * gains.sum())

        for k in np.flatnonzero(lie != truth[rows])[:100]:
            smaller = np.where(np.arange(len(rows)) == k, truth[rows], lie)
            if still_pays(smaller, 0.5, honest - lying):
                lie = smaller
        for decimals in np.arange(4) - math.ceil(math.log10(match.setting.scale)) + 1:
            rounder = np.where(lie == truth[rows], lie, lie.round(decimals) + 0.0)
            if match.setting.allows(rows, rounder) and still_pays(
                rounder, 0.95, honest - costs(lie)
            ):
                lie = rounder
                break
        reports = truth.copy()
        reports[rows] = lie
        return Manipulation(self._game, people, group, frozen(match.setting.shaped(reports)))

    def shrink(self, witness: Manipulation) -> Manipulation:
        """Drop bystanders one by one, as long as the same agents still find a lie.

        Three points stay, since between two a lie often exploits only the rule for ties.
        """
        for name in witness.people.names.tolist():
            people = witness.people
            if name not in witness.agents and not (people.dimensions and len(people) <= 3):
                fewer = people.take(people.owner != people.position(name))
                with suppress(NoFit):
                    witness = self.attempt(fewer, witness.agents) or witness
        return witness


def _with_a_fit(game: Game, populations: Iterator[Population]) -> Iterator[Population]:
    """Skip the drawn populations that the rule cannot fit, unless it seems to fit none."""
    refused = 0
    for people in populations:
        try:
            game.mechanism.fit(x=people.x, y=people.y.copy(), owner=people.owner)
        except NoFit as error:
            if (refused := refused + 1) == _MOST_REFUSED:
                raise NoFit(f"no small population has a fit, so give people: {error}") from error
        else:
            refused = 0
            yield people


def _drawn_range(game: Game, shape: tuple[int, ...]) -> tuple[Array, Array, Array | None]:
    """The ends to draw labels of that `shape` between, and the game's only choices, if it has any.

    An open end is closed 4 from the other.
    """
    given = game.mechanism.domain if game.bounds is None or callable(game.bounds) else game.bounds
    low, high = ends = [np.asarray(end, dtype=float) for end in given]
    if any(end.shape not in ((), shape) for end in ends):
        kind = f"no points of dimension {shape[0]}" if shape else "given for each row"
        raise ValueError(f"the game's bounds are {kind}, so give its people too")
    lo = np.where(np.isfinite(low), low, np.minimum(0.0, high - 4))
    offered = game.mechanism.choices or game.choices
    fixed = None if offered is None or np.isnan(offered).any() else np.unique(offered)
    return lo, np.where(np.isfinite(high), high, lo + 4), fixed


def _small_populations(
    game: Game, rng: np.random.Generator, features: int, max_rows: int
) -> Iterator[Population]:
    """Labels come from a few levels, since ties are where rules tend to break."""
    lo, hi, fixed = _drawn_range(game, ())
    for count in itertools.count():
        agents = rng.integers(2, min(5, 2 + math.isqrt(count // 2)), endpoint=True)
        owner = np.repeat(np.arange(agents), rng.integers(1, max_rows, agents, endpoint=True))
        levels = np.linspace(lo, hi, rng.choice([2, 3, 5, 9])) if fixed is None else fixed
        x = rng.choice([-2.0, -1.0, 1.0, 2.0, 3.0], (len(owner), features))
        yield Population(rng.choice(levels, len(owner)), x, owner)


def _small_point_sets(
    game: Game, rng: np.random.Generator, dimensions: int
) -> Iterator[Population]:
    """As `_small_populations`, with each coordinate from a few levels."""
    lo, hi, fixed = _drawn_range(game, (dimensions,))
    for count in itertools.count():
        shape = 3 if count < 10 else rng.integers(2, 5, endpoint=True), dimensions
        shares = rng.choice(np.linspace(0, 1, rng.choice([2, 3, 5, 9])), shape)
        points = (lo + shares * (hi - lo)).clip(lo, hi)
        yield Population(points if fixed is None else rng.choice(fixed, shape))

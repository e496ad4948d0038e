"""Looking for a profitable lie under any mechanism. It calls only `fit`, and trusts no theorem."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ....agents import Coalition, Honest, Population
from ....agents.population import People, as_population, is_people
from ....games import Board, Game, Mechanism, NoFit
from ....games.adapters import BlackBox, Wrapper
from ....games.board import SOLVER_TOL, Prospect
from ....games.game import AnyGame, as_game
from ....support.arrays import Array, MaybeNone, differing_rows, frozen
from ....support.checks import whole_number
from ....support.claims import is_built_in
from ....support.figures import counted, listed
from ....support.printout import Facts, Printable, Printout, Table
from ....support.progress import Progress
from ...core.match import Match, with_ballots
from ...core.responses import respond
from .instances import Failures, Instances, Shape

#: The grids that numbers are drawn on, by their steps. Rules tend to break on ties, and a witness
#: should be plain.
_GRIDS = (10, 4, 20, 2, 100)
#: The numbers of agents that `find_manipulation` draws, and the most failures that it starts with.
_SIZES, _FIRST_FAILURES = (3, 4, 2, 5), 200
_PAIRS_A_POPULATION = 3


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
        truth = "ballot" if self.game.total else "point" if people.dimensions else "label"
        table = Table(["agent", truth, "report", "cost if honest", "cost with the lie"], rows)
        title = f"{self.game.mechanism!r} can be manipulated, on {people!r}:"
        who = "One agent" if len(self.agents) == 1 else f"A group of {len(self.agents)} agents"
        finding = f"{who} can gain by lying while all others tell the truth."
        return Printout(title, [table], finding=finding, about=_about(self.game, people))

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
        failed: On how many drawn populations the rule had no fit or raised an error.
        failure: The first such error's message.
    """

    witness: Manipulation | MaybeNone
    populations: int
    groups: int
    fits: int
    out_of_budget: bool
    failed: int
    failure: str
    _about: list[tuple[str, str]]

    def __bool__(self) -> bool:
        return self.witness is not None

    @property
    def skipped(self) -> str:
        """The populations on which the rule failed, in words."""
        count = f"{self.failed:,} of {counted(self.populations, 'population')}"
        return f"the rule gave no fit on {count}, first: {self.failure}"

    def _printout(self) -> Printout:
        if self.witness:
            return self.witness._printout()
        end = ", when the budget ran out" if self.out_of_budget else ""
        title = (
            f"no manipulation found in {self.groups:,} agents or coalitions of"
            f" {counted(self.populations, 'population')} ({self.fits:,} fits{end})."
            " This is a search, not a proof."
        )
        facts = [*self._about[1:], *[("left out", self.skipped)] * bool(self.failed)]
        finding = "No profitable lie was found, which is not a proof."
        return Printout(title, [Facts(facts)], finding=finding, about=self._about)

    def __repr__(self) -> str:
        found = "a profitable lie" if self.witness else "no lie, which is no proof"
        return f"<Finding: {found}, after {counted(self.fits, 'fit')}>"


def find_manipulation(
    game: AnyGame,
    people: People | Iterable[People] | None = None,
    *,
    coalition: int = 1,
    features: int | None = None,
    max_rows: int = 3,
    dimensions: int | None = None,
    max_weight: int = 1,
    seed: int = 0,
    max_fits: int = 50_000,
) -> Finding:
    """Search for agents who gain by lying while all others tell the truth.

    It calls only the mechanism's `fit`, so it tests a claim of strategyproofness rather than
    trusting it. Finding no lie proves nothing.

    Args:
        game: The mechanism and the reports allowed.
        people: One population, or any iterable of them. By default small ones are drawn: 2 to 5
            agents, with labels within the game's fixed bounds, or else in [0, 1]. Give your own
            for a panel.
        coalition: The most agents who lie together. Their lie must help one and hurt none.
        features: How many features a drawn row has. By default 1 for a regression, and otherwise 0.
            A rule of your own may be a regression, so it gets 1.
        max_rows: The most rows that a drawn agent holds.
        dimensions: If given, each drawn agent holds a point with that many coordinates, as it does
            by default under a rule for points. Ballots have 3 projects by default.
        max_weight: Above 1, each drawn row also has a weight: a whole number from 1 to this.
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
    game, hunt = as_game(game), Hunt(whole_number(max_fits, "max_fits", 1))
    whole_number(coalition, "coalition", 1)

    def first_lie(people: Population) -> Manipulation | None:
        hunt.populations += 1
        names = people.names.tolist()
        by_size = (itertools.combinations(names, size) for size in range(1, coalition + 1))
        for group in itertools.chain.from_iterable(by_size):
            if hunt.out_of_budget():
                break
            progress.show(hunt.fits)
            if witness := hunt.attempt(game, people, group):
                return witness
        return None

    with Progress("fits", max_fits) as progress:
        if people is not None:
            population = witness = None
            for population in _each_population(people):
                if (witness := first_lie(population)) or hunt.stopped:
                    break
            if population is None:
                raise ValueError("people holds no population, so there is nothing to search")
            return hunt.finding(witness, _about(game, population, hunt.populations))

        whole_number(max_rows, "max_rows", 1)
        points = dimensions or game.mechanism.dimensions or game.total
        rows = 1 if points else max_rows
        if features is None and not points and _is_users(game.mechanism):
            features = 1  # it may be a regression, and an unused feature hides no lie
        shape = Shape.suiting(game, 2, rows, features, dimensions, 0, max_weight)
        spaces = [Instances(game, replace(shape, agents=size)) for size in _SIZES]
        rng, witness = np.random.default_rng(whole_number(seed, "seed", 0)), None
        for _, population in hunt.drawn(spaces, rng):
            with hunt.failures, np.errstate(all="ignore"):
                if witness := first_lie(_thinned(population, rows, rng)):
                    witness = hunt.shrink(witness)
            if witness or hunt.failures.count == hunt.populations == _FIRST_FAILURES:
                break
    if (error := hunt.failures.first) and hunt.failures.count == hunt.populations:
        if not isinstance(error, NoFit):
            raise error
        raise NoFit(f"no small population has a fit, so give people: {error}") from error
    held = f"{'up to ' * (rows > 1)}{shape.holding}"
    return hunt.finding(witness, spaces[0].about(f"2 to 5 agents that each hold {held}"))


def _is_users(rule: Mechanism) -> bool:
    inner = rule.mechanism if isinstance(rule, Wrapper) else rule
    return isinstance(inner, BlackBox) or not is_built_in(inner, "fit")


def _each_population(people: Any) -> Iterator[Population]:
    one = is_people(people) or not isinstance(people, Iterable)
    for each in [people] if one else people:
        if not is_people(each):
            raise ValueError(f"people must be one Population or many, not {each!r}")
        yield as_population(each)


def _thinned(people: Population, rows: int, rng: np.random.Generator) -> Population:
    """Agents of that many `rows`, each left with a random number of them."""
    kept = np.arange(rows) <= rng.integers(rows, size=(len(people), 1))
    return people if rows == 1 else people.take(kept.ravel())


def _about(game: Game, people: Population, count: int = 1) -> list[tuple[str, str]]:
    """As `Match.about` for the last of `count` populations, but with no word on strategies."""
    size = f"{count:,} populations, the last of " * (count > 1) + people.shape_text
    return [*dict(Match(game, people).about(), population=size).items()]


def lie_by(
    liars: int,
    spaces: Sequence[Instances],
    known: Sequence[tuple[Game, Population]],
    max_fits: int,
    seed: int,
) -> Finding:
    """A card's search for a lie by exactly that many: in drawn populations, then in `known` ones.

    A pair in which only one lies, and only for itself, is returned if no other is found.
    """
    hunt, rng, witness = Hunt(max_fits), np.random.default_rng([seed, 2, liars]), None
    about = spaces[0].about(" or ".join(space.shape.words for space in spaces))
    with Progress("fits", max_fits) as progress:
        for game, people in itertools.chain(hunt.drawn(spaces, rng), known):
            progress.show(min(hunt.fits, max_fits))
            groups = list(itertools.combinations(people.names.tolist(), liars))
            if liars > 1:
                groups = [groups[k] for k in rng.permutation(len(groups))[:_PAIRS_A_POPULATION]]
            hunt.populations += 1
            with hunt.failures:
                for group in groups:
                    if (found := hunt.attempt(game, people, group)) and _needs_all(found):
                        return hunt.finding(found, about)
                    witness = witness or found
    return hunt.finding(witness, about)


def _needs_all(witness: Manipulation) -> bool:
    """Whether every member has a part: it lies, or it is the one for whom the other lies."""
    people, costs = witness.people, witness.replay()
    changed = differing_rows(witness.reports, people.y)
    lying = [name for name in costs if changed[people.rows(people.position(name))].any()]
    return len(lying) == len(costs) or not any(costs[k][1] < costs[k][0] for k in lying)


class _CountingBoard(Board):
    count: Callable[[], None]

    def refit(self, reports: Array) -> Prospect:
        self.count()
        return super().refit(reports)


class Hunt:
    """One search for lies, which counts its work and the populations on which the rule fails."""

    def __init__(self, max_fits: int) -> None:
        self._max_fits, self.stopped = max_fits, False
        self.populations = self.groups = self.fits = 0
        self.failures = Failures()

    def _count(self) -> None:
        self.fits += 1

    def out_of_budget(self) -> bool:
        """Whether the fits are used up. Ask only if there is more to try: it sets `stopped`."""
        self.stopped = self.fits >= self._max_fits
        return self.stopped

    def drawn(
        self, spaces: Sequence[Instances], rng: np.random.Generator
    ) -> Iterator[tuple[Game, Population]]:
        """Instances from each space in turn, while the budget lasts. Each costs a fit."""
        for steps, space in itertools.cycle(itertools.product(_GRIDS, spaces)):
            if self.out_of_budget():
                return
            yield space.build(space.draw(rng, steps))
            self._count()

    def finding(self, witness: Manipulation | None, about: list[tuple[str, str]]) -> Finding:
        """The result so far."""
        work = self.populations, self.groups, self.fits, self.stopped and witness is None
        return Finding(witness, *work, self.failures.count, self.failures.message, about)

    def attempt(
        self, game: Game, people: Population, group: tuple[Hashable, ...]
    ) -> Manipulation | None:
        """Search for the group's best lie from the truth, and take back what it does not need."""
        game, people = with_ballots(game, people)
        members = sorted(map(people.position, group))
        strategies = np.where(np.isin(np.arange(len(people)), members), Coalition(), Honest())  # type: ignore[call-overload]
        match = Match(game, people.replace(strategy=strategies), SOLVER_TOL)
        truth = match.setting.y
        board = _CountingBoard(match.game.mechanism, match.setting, truth)
        board.count = self._count
        self.groups += 1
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
            if not match.setting.allows(rows, other):
                return False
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
            if still_pays(rounder, 0.95, honest - costs(lie)):
                lie = rounder
                break
        reports = truth.copy()
        reports[rows] = lie
        return Manipulation(game, people, group, frozen(match.setting.shaped(reports)))

    def shrink(self, witness: Manipulation) -> Manipulation:
        """Drop bystanders one by one, as long as the same agents still find a lie.

        Three points stay, since between two a lie often exploits only the rule for ties.
        """
        for name in witness.people.names.tolist():
            people = witness.people
            if name not in witness.agents and not (people.dimensions and len(people) <= 3):
                fewer = people.take(people.owner != people.position(name))
                with Failures():
                    witness = self.attempt(witness.game, fewer, witness.agents) or witness
        return witness

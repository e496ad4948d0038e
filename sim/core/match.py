"""A game and a population, joined."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ...agents.population import People, Population, as_population
from ...agents.strategy import declared
from ...games import Board, Game
from ...games.ballots.game import ballot_game, default_norm, takes_ballots
from ...games.ballots.mean import UNIQUE_OUTCOME
from ...games.board import SolvesCosts, offers
from ...games.bounds_words import bounds_words
from ...games.game import AnyGame, as_game
from ...games.mechanism import GROUP_STRATEGYPROOF, STRATEGYPROOF, Guarantee
from ...games.simplex import checked_ballots
from ...support.arrays import Array, Mask
from ...support.checks import whole_number
from .costs import Costs, terms_of
from .players import Players
from .precision import Precision

SEARCH_BUDGET = 200
#: Fewer agents than this are taken one by one, with the same result and nothing more to compile.
MANY = 16


def with_ballots(game: Game, people: Population) -> tuple[Game, Population]:
    """If the game takes ballots: the game as it is played, and the ballots checked and rescaled."""
    if not takes_ballots(game):
        return game, people
    costs = [terms_of(p, people.dimensions) for p in people.preferences.kinds if p is not None]
    game = ballot_game(game, people.y, any(terms and terms.power == 1 for terms in costs))
    ballots, _ = checked_ballots(people.y, game.total, "y")
    return game, people if ballots is people.y else people.replace(y=ballots)


class Match:
    """Everything about a game on a population that does not change in play.

    `setting` is the part that the mechanism sees, as arrays. `players` says who moves as one,
    `costs` what outcomes cost them, and `precision` how small a gap counts as none.
    """

    def __init__(
        self,
        game: AnyGame,
        people: People,
        tol: float | None = None,
        search_budget: int = SEARCH_BUDGET,
    ) -> None:
        game, people = with_ballots(as_game(game), as_population(people))
        #: The population as it was given. In `by_row`, a point is a row for each coordinate.
        self.population, dimensions = people, people.dimensions
        game, people = game.on_points() if dimensions else game, people.split_points()
        self.game, self.by_row, self.tol = game, people, tol
        self.search_budget = whole_number(search_budget, "search_budget", 16)
        self.players = Players(people)
        norm = default_norm(game)
        self.costs = costs = Costs(people, self.players, game.mechanism.q, dimensions, norm)
        peaked = bool(costs.single_peaked.all())
        self.setting = game.setting(
            people.x,
            people.y,
            people.owner,
            costs.peaks(),
            costs.default,
            peaked,
            costs.table,
            dimensions,
            people.sample_weight,
        )
        self.precision = Precision(game.mechanism, self.setting, tol)
        #: Whether a player is as in the basic game: one row, continuous reports, a single peak.
        self.basic: Mask = self.players.one_row & costs.single_peaked
        #: Whether a player is one point that wants each coordinate near its peak, and no more.
        self.by_coordinate: Mask = self.players.alone & costs.by_coordinate
        if self.setting.choices is not None:
            self.basic[:] = self.by_coordinate[:] = False
        #: The players whose turns a board that `TakesTurns` can take.
        self.plain: Mask = self.by_coordinate if game.total else self.basic
        if game.bounds is not None and game.mechanism.bounded and game.choices is None:
            self._check_open_bounds()

    def _check_open_bounds(self) -> None:
        setting = self.setting
        if not (np.isinf(setting.lo.min()) or np.isinf(setting.hi.max())):
            return
        free = self.players.strategic_rows & self.costs.single_peaked[self.by_row.owner]
        loose = free & (np.isinf(setting.lo) | np.isinf(setting.hi))
        if loose.any() and self.board(setting.y).needs_bounds:
            raise ValueError(
                f"bounds must be finite for {self.game.mechanism!r}, but are not in"
                f" {setting.place(int(loose.argmax()))}: an agent who lies for free exaggerates"
                " until a bound stops it"
            )

    def solved(self, board: Board) -> Mask:
        """The agents, each a player alone, whose best responses `board` gives on arrays."""
        if not board.linear:
            return np.zeros(len(self.by_row), dtype=bool)
        return np.asarray(board.linear.agents.solved & self.players.alone)

    def potential(self, board: Board) -> float | None:
        """What every lone move towards a best response lowers, if this game has such a thing."""
        has_one = (self.plain | ~self.players.strategic).all() or self.only_lying_costs(board)
        return board.potential(self.players.strategic_rows) if has_one else None

    @property
    def all_basic(self) -> bool:
        """Whether every strategic player is as in the basic game."""
        return bool((self.basic | ~self.players.strategic).all())

    def only_lying_costs(self, board: Board) -> bool:
        """Whether they are so but for costs of lying, which `board` can solve."""
        players = self.players
        return offers(board, SolvesCosts) and bool(
            ((self.solved(board) & players.one_row) | ~players.strategic).all()
        )

    @cached_property
    def guarantees(self) -> tuple[Guarantee, ...]:
        """The mechanism's guarantees. It cannot see coalitions, which void some of them."""
        strategies, unmet = self.by_row.strategies, {}
        if self.players.coalitions:
            unmet[STRATEGYPROOF] = unmet[UNIQUE_OUTCOME] = "each agent acts alone"
        if any(declared(strategies[leader], "transfers") for leader in self.players.coalitions):
            unmet[GROUP_STRATEGYPROOF] = "the members of a coalition do not pay each other"
        return tuple(
            replace(each, conditions=unmet[each.name], applies=False)
            if each.applies and each.name in unmet
            else each
            for each in self.game.mechanism.guarantees(self.setting)
        )

    def about(self) -> list[tuple[str, str]]:
        """The rule, the population and the bounds in words, for a `Printout`."""
        return [
            ("rule", self.game.mechanism.words),
            ("population", self.population.words),
            ("bounds", bounds_words(self.game, self.setting).clause),
        ]

    def board(self, reports: Array) -> Board:
        """A fresh board, for reports by row or as a user has them."""
        return self.game.mechanism.board(self.setting, reports.ravel())

    def tolerance(self, board: Board) -> float:
        """The largest gap that counts as none, in the labels' units."""
        return self.precision.tolerance(board)

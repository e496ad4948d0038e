"""What a game becomes when its agents cast ballots."""

from ...support.arrays import Array
from ...support.claims import is_built_in
from ..adapters import BlackBox, Wrapper, for_points
from ..game import Game
from ..ranked import MeanPoint
from ..simplex import Simplex, checked_ballots
from .mean import MeanBallot
from .rule import BallotRule


def takes_ballots(game: Game) -> bool:
    """Whether its bounds are a `Simplex`, or its rule takes nothing else."""
    rule = game.mechanism.mechanism if isinstance(game.mechanism, Wrapper) else game.mechanism
    return game.total is not None or isinstance(rule, BallotRule)


def default_norm(game: Game) -> int:
    """The norm of the distance that agents with points minimise, unless they have a preference."""
    return 1 if takes_ballots(game) and not _is_mean(game) else 2


def _is_mean(game: Game) -> bool:
    rule = game.mechanism.on_points()
    return isinstance(rule, MeanBallot) or rule == MeanPoint()


def ballot_game(game: Game, ballots: Array | None = None, by_l1: bool = False) -> Game:
    """A game that `takes_ballots`, as it is played. `by_l1` says that some agent minds L1 distance.

    With no bounds it gets the total of `ballots`, or else 1.
    """
    rule = for_points(game.mechanism)
    if game.total is None:
        if game.bounds is not None or game.choices is not None:
            raise ValueError(
                f"{rule!r} divides a total: give it a Simplex, or no bounds or choices"
            )
        total = 1 if ballots is None else float(f"{checked_ballots(ballots, None, 'y')[1]:.12g}")
        game = Game(rule, Simplex(total), None, game.benchmark, game.q)
    if _is_mean(game):
        rule = MeanBallot(many_equilibria=by_l1)
    elif is_built_in(rule, "fit") and not isinstance(rule, BallotRule | BlackBox):
        rule = for_points(BlackBox(rule))  # its shortcuts and its guarantees are for a box
    return game.under(rule)

"""One game, taken as far as its budget allows, and its errors in the table's own units."""

from typing import NamedTuple

import numpy as np

from ...agents import Population
from ...games import Game
from ...games.models import Model, possible_models
from ...sim import NoDirectMethod, Run, Simulator, Status, equilibrium
from ...sim.profile import Profile
from ...sim.simulator import MAX_ROUNDS
from . import budgets


class Errors(NamedTuple):
    """The root mean squared and the mean absolute error, expected if the rule draws lots."""

    rmse: float
    mae: float


def loss_power(game: Game) -> int:
    """The exponent of the loss that agents minimise on their own rows."""
    return 1 if game.mechanism.q == 1 else 2


def play(game: Game, people: Population, budget: float, round_work: float) -> Run:
    """Round-robin play from the truth, for the rounds that `budget` buys."""
    rounds = int(np.clip(budget / round_work, 2, MAX_ROUNDS))
    return Simulator(game, people).run(rounds, budgets.clock_limit(budget))


def settle(game: Game, people: Population, budget: float) -> Profile:
    """The equilibrium, solved directly where that is possible, and otherwise the end of play."""
    try:
        return equilibrium(game, people)
    except NoDirectMethod:
        return play(game, people, budget, budgets.round_work(game, people))


def status_of(result: Profile) -> str:
    """How `settle` ended."""
    return str(result.status if isinstance(result, Run) else Status.EQUILIBRIUM)


def work_done(result: Profile) -> float:
    """The estimated work that `settle` took."""
    rounds = result.rounds if isinstance(result, Run) else 0
    return rounds * budgets.round_work(result.game, result.people) + budgets.solve_work(
        result.people
    )


def errors_on(model: Model, people: Population) -> Errors:
    """A fitted model's errors against the true labels of `people`."""
    squared = absolute = 0.0
    for chance, drawn in possible_models(model):
        misses = np.abs(drawn.predict(people.x) - people.y)
        squared += chance * float(np.mean(misses**2))
        absolute += chance * float(np.mean(misses))
    return Errors(squared**0.5, absolute)

"""A second game without some rows, scored on them."""

from dataclasses import dataclass, replace

import numpy as np

from ...agents import Population
from ...games import Impartial, NoFit, SolverError
from ...games.models import Model, possible_models
from ...sim.results.statistics import ERROR
from ...support.arrays import Indices
from .candidates import Candidate
from .trial import NOT_PLAYED, Arena, Errors, fit_to


@dataclass(frozen=True)
class HeldOut:
    """A rule's errors on the held-out rows, after a second game on the other rows.

    Attributes:
        honest_rmse, honest_mae: The root mean squared and the mean absolute error, with everyone
            honest.
        rmse, mae: The same with everyone strategic. If play did not settle, they are those of its
            last state.
        status: How the second game ended, as in a `Verdict`.
    """

    status: str
    honest_rmse: float | None = None
    honest_mae: float | None = None
    rmse: float | None = None
    mae: float | None = None


def held_out(candidate: Candidate, held: Indices, budget: float, seed: int) -> HeldOut:
    """Play `candidate` on all rows but those `held`."""
    kept = np.setdiff1d(np.arange(len(candidate.people.y)), held)
    part = replace(candidate, game=candidate.game.on_rows(kept), people=candidate.people.take(kept))
    unseen = candidate.people.take(held)
    try:
        if isinstance(mechanism := candidate.game.mechanism, Impartial):
            return _impartial(mechanism, part, unseen, budget)
        honest = _errors(fit_to(part, part.people.y), unseen)
        trial = (arena := Arena(part, seed)).play(arena.everyone, budget)
        if trial.result is None or trial.sample is not None:
            return HeldOut(NOT_PLAYED, *honest)
        return HeldOut(trial.status, *honest, *_errors(trial.result.model, unseen))
    except NoFit:
        return HeldOut(NOT_PLAYED)
    except SolverError:
        return HeldOut(ERROR)


def _errors(model: Model, people: Population) -> tuple[float, float]:
    prospect = [(p, np.ravel(drawn.predict(people.x))) for p, drawn in possible_models(model)]
    errors = Errors.of(prospect, people)
    return errors.overall(2), errors.overall(1)


def _impartial(rule: Impartial, part: Candidate, unseen: Population, budget: float) -> HeldOut:
    """Each agent's held rows are predicted without its other rows, which takes a fit of its own."""
    people = part.people
    known = [name for name in unseen.names.tolist() if name in people.positions]
    if len(known) * part.fit_work > budget:
        return HeldOut(NOT_PLAYED)
    predictions = np.ravel(rule.mechanism.fit(people.x, people.y, people.owner).predict(unseen.x))
    for name in known:
        others, rows = people.owner != people.position(name), unseen.rows(unseen.position(name))
        model = rule.mechanism.fit(people.x[others], people.y[others], people.owner[others])
        predictions[rows] = model.predict(unseen.x[rows])
    errors = Errors.of([(1.0, predictions)], unseen)
    return HeldOut("equilibrium", *[errors.overall(2), errors.overall(1)] * 2)

"""Rows that a rule does not see, and its risk on them."""

from typing import Any

import numpy as np

from ...agents import Honest, Population
from ...games import Board
from ...games.items import Items
from ...games.models import FixedPredictions, possible_models
from ...sim.core.match import Match
from ...sim.core.outcome import exponent, risk_on
from ...sim.results.profile import Profile
from ...support.arrays import Array

#: Keeps this draw apart from other uses of a run's seed.
_SPLITTING = 11


def split(people: Population, share: float, seed: int) -> tuple[Population, Population]:
    """The rows that play, and a random `share` that is held out: of each item's, on a panel."""
    items = Items(people.x, len(people.y))
    lots = np.random.default_rng([seed, _SPLITTING]).random(len(people.y))
    counts = np.minimum(np.floor(share * items.counts + 0.5), items.counts - 1)
    held = items.ranks(items.order(lots)) < counts[items.codes]
    if not held.any():
        rows = "marks on an item" if items.named else "rows"
        raise ValueError(f"held_out = {share:g} holds out none of {items.counts.max():,} {rows}")
    return people.take(~held), people.take(held)


def held_out_risks(result: Profile, held: Population) -> dict[str, float]:
    """The game's risk on the `held` rows: in the long run, and if all were honest."""
    game, long_run = result.game, result._long_run
    if not np.array_equal(held.items, result.people.items):  # type: ignore[arg-type]
        raise ValueError("held_out rows cannot be scored once newcomers have brought new items")
    setting = Match(game, held.replace(strategy=Honest())).setting

    def risk(reports: Array) -> float:
        models = possible_models(result.fit_to(reports))
        prospect = [(chance, _predicted(model, held, game.mechanism)) for chance, model in models]
        return risk_on(setting, game.mechanism, exponent(game), prospect)

    def of_state(board: Board) -> Array:
        return np.array(risk(board.setting.shaped(board.reports)))

    after = float(long_run.mean(of_state)[0]) if long_run else risk(result.reports)
    return {"held_out_risk": after, "honest_held_out_risk": risk(result.people.y)}


def _predicted(model: Any, held: Population, rule: object) -> Array:
    refusal = f"{rule!r} cannot predict held_out rows"
    if isinstance(model, FixedPredictions) and model.values.ndim:
        raise ValueError(f"{refusal}: it returns predictions for its own rows, and no model")
    try:
        return np.asarray(model.predict(held.x), dtype=float).reshape(held.y.size)
    except ValueError as error:
        raise ValueError(f"{refusal}: {error}") from error

"""What a table records of one run."""

from collections.abc import Container, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from ...agents import Distance, Population, Preference
from ...agents.strategy import declared, is_honest
from ...games import Game
from ...sim import Played, Simulator, Status, evaluate
from ...sim.core.outcome import risk_name
from ...sim.results.profile import Profile
from ...sim.results.statistics import ERROR, STATUSES, Row
from ...support.arrays import Array
from ..files.yardstick import agents_loss

#: The status of a user's measures that come with none of their own.
DONE = "done"
#: Columns that the sweep itself fills in.
RESERVED = ("replication", "seed", "runs", "searched", DONE, *STATUSES)
#: The columns of a game's row that are true or false.
FLAGS = ("exact", "tied", "timed_out")
#: For a game's measures, the columns that name their scales. Only equal scales can be compared.
SCALES = {
    **dict.fromkeys(("ratio", "last_ratio", "honest_ratio", "bound"), ("risk_name", "benchmark")),
    "risk": ("risk_name",),
    **dict.fromkeys(("honest_loss", "strategic_gain"), ("cost_name",)),
}
_CELLS: Any = (((bool, np.bool_), bool), (str, str), (Integral, int), (Real, float))


def holds_games(columns: Container[str]) -> bool:
    """Whether a row or a table has the columns of `row_of`, rather than only a user's own."""
    return all(name in columns for name in ("bounds_lo", "bounds", "honest_ratio", "exact"))


def row_of(result: Profile, q: float | None = None, loss_q: float | None = None) -> Row:
    """The long-run measures of a `Run` or `Solution`.

    Ratios are at `q`, by default the mechanism's own. Agents' costs are their own, but with
    `loss_q`, those with no preference are scored at that exponent and not by the mechanism's loss.
    """
    played = result if isinstance(result, Played) else None
    people, last, honest = result.people, result.outcome, result.honest
    if q is None or q == last.q:
        average = result.average
    else:
        average, honest = result.average_at(q), evaluate(result.game, people, q=q)
        last = evaluate(result.game, people, result.reports, q) if played else average
    truthful = people.strategies.each(is_honest)
    strategic = people.strategies.each(lambda strategy: bool(declared(strategy, "strategic")))
    harm, cost_name = _change_in_costs(result, loss_q)
    lo, hi = result.bounds
    error = getattr(result.game.mechanism, "advice_error", None)
    advised = {"advice_error": float(error(people.x, people.y, people.owner))} if error else {}
    return {
        "status": result.status.value,
        "rounds": played.rounds if played else None,
        "moves": played.moves if played else None,
        "ratio": average.ratio,
        "last_ratio": last.ratio,
        "honest_ratio": honest.ratio,
        "bound": average.bound,
        **advised,
        "risk": average.risk,
        "q": None if average.q is None else float(average.q),
        "risk_name": average.risk_name,
        "benchmark": average.benchmark or "",
        "withheld": average.withheld,
        "honest_loss": float(harm[truthful].mean()) if truthful.any() else None,
        "strategic_gain": 0.0 - float(harm[strategic].mean()) if strategic.any() else None,
        "cost_name": cost_name,
        "gap": result.certificate.gap,
        "exact": bool(result.certificate.exact),
        "tied": last.tied or honest.tied,
        "timed_out": result.timed_out,
        "agents": len(people),
        "rows": len(people.y),
        "features": people.x.shape[1],
        "bounds": result.bounds_words.rule,
        "bounds_lo": float(lo.min()),
        "bounds_hi": float(hi.max()),
    }


def _change_in_costs(result: Profile, loss_q: float | None) -> tuple[Array, str]:
    """How much each agent's cost has risen against all-honest play, and the name of those costs."""
    preferences, harm = result.people.preferences, result.average_costs - result.costs[0]
    if loss_q is not None:
        before, after = result.average_errors(loss_q)
        harm = np.where(preferences.each(lambda kind: kind is None), after - before, harm)
    return harm, costs_name(result.game, result.people, loss_q)


def costs_name(game: Game, people: Population, loss_q: float | None = None) -> str:
    """What the agents' costs are measured in."""
    default = agents_loss(game.mechanism, people) if loss_q is None else risk_name(loss_q)
    names = {default if kind is None else _cost_name(kind) for kind in people.preferences.kinds}
    return " and ".join(sorted(names))


def _cost_name(preference: object) -> str:
    if type(preference) is Distance:
        return risk_name(1, points=True)
    terms = preference.terms() if isinstance(preference, Preference) else None
    if terms is None:
        return type(preference).__name__
    power, over, under, *_ = terms
    weights = "" if over == under == 1 else f" (× {over:g} over, × {under:g} under)"
    return risk_name(power) + weights


def row_from(returned: Any, axes: tuple[str, ...]) -> Row:
    """The row for whatever a user's function returned."""
    if isinstance(returned, Simulator):
        returned = returned.run()
    if isinstance(returned, Profile):
        return {key: value for key, value in row_of(returned).items() if key not in axes}
    if not isinstance(returned, Mapping):
        raise ValueError(
            "the function must return a Run, a Solution, a Simulator or a dict of measures,"
            f" not a {type(returned).__name__}"
        )
    row = {"status": DONE} | {str(key): _cell(key, value) for key, value in returned.items()}
    if taken := row.keys() & {*RESERVED, *axes}:
        raise ValueError(f"a measure cannot be called {min(taken)!r}: the table has such a column")
    if row["status"] not in (DONE, *Status):
        raise ValueError(f"status must be one of {', '.join(Status)}, not {row['status']!r}")
    return row


def _cell(name: object, value: Any) -> Any:
    if value is None:
        return None
    for kinds, cell in _CELLS:
        if isinstance(value, kinds):
            return cell(value)
    raise ValueError(f"the measure {name!r} must be a number or text, not a {type(value).__name__}")


def error_row(error: Exception) -> Row:
    """The row of a run that raised."""
    text, notes = f"{type(error).__name__}: {error}", " ".join(getattr(error, "__notes__", ()))
    return {"status": ERROR, ERROR: f"{text.rstrip('.')}. {notes}" if notes else text}

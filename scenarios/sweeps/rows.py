"""What a table records of one run."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from ...agents.strategy import declared, is_honest
from ...games import Within
from ...sim import Played, Simulator, Status, evaluate
from ...sim.profile import Profile
from ...tables.statistics import ERROR, STATUSES, Row

#: The status of a user's measures that come with none of their own.
DONE = "done"
#: Columns that the sweep itself fills in.
RESERVED = ("replication", "seed", "runs", "searched", DONE, *STATUSES)
_CELLS: Any = (((bool, np.bool_), bool), (str, str), (Integral, int), (Real, float))


def row_of(result: Profile, q: float | None = None) -> Row:
    """The measures of a `Run` or `Solution`. Ratios are at `q`, by default the mechanism's own."""
    played = result if isinstance(result, Played) else None
    people, outcome, honest = result.people, result.outcome, result.honest
    if q is not None and q != outcome.q:
        outcome = evaluate(result.game, people, result.reports, q)
        honest = evaluate(result.game, people, q=q)
    truthful = people.strategies.each(is_honest)
    strategic = people.strategies.each(lambda strategy: bool(declared(strategy, "strategic")))
    before, after = result.costs
    lo, hi = result.bounds
    error = getattr(result.game.mechanism, "advice_error", None)
    advised = {"advice_error": float(error(people.x, people.y, people.owner))} if error else {}
    return {
        "status": (played.status if played else Status.EQUILIBRIUM).value,
        "rounds": played.rounds if played else None,
        "moves": played.moves if played else None,
        "ratio": outcome.ratio,
        "honest_ratio": honest.ratio,
        "bound": outcome.bound,
        **advised,
        "risk": outcome.risk,
        "q": float(outcome.q),
        "honest_loss": float((after - before)[truthful].mean()) if truthful.any() else None,
        "strategic_gain": float((before - after)[strategic].mean()) if strategic.any() else None,
        "gap": result.certificate.gap,
        "exact": bool(result.certificate.exact),
        "agents": len(people),
        "rows": len(people.y),
        "bounds": _bounds_rule(result),
        "bounds_lo": float(lo.min()),
        "bounds_hi": float(hi.max()),
        **({"timed_out": True} if getattr(result, "timed_out", False) else {}),
    }


def _bounds_rule(result: Profile) -> str:
    game, (lo, hi) = result.game, result.bounds
    if game.choices is not None or game.mechanism.choices is not None:
        return "finite choices"
    if game.bounds is None:
        return "labels' range" if game.mechanism.bounded else "none"
    if isinstance(within := game.bounds, Within):
        sizes = [f"{100 * within.share:g}%"] * bool(within.share)
        sizes += [f"{within.amount:g}"] * bool(within.amount or not within.share)
        return f"label ± {' ± '.join(sizes)}"
    return "per row" if np.ptp(lo) or np.ptp(hi) else f"[{lo[0]:g}, {hi[0]:g}]"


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
    return {"status": ERROR, ERROR: f"{type(error).__name__}: {error}"}

"""What a table records of one run."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from ...agents import Distance, Population, Preference
from ...agents.strategy import declared, is_honest
from ...games import Game
from ...games.ballots.game import default_norm, takes_ballots
from ...games.costs import default_power
from ...games.models import weighing
from ...sim import Played, Simulator, Status
from ...sim.core.outcome import Outcome, risk_name
from ...sim.results.profile import Profile
from ...sim.results.statistics import ERROR, STATUSES, Row
from ...support.printout import Displayable
from ...tables import Table

#: In a stored row, what is no column: its "kind", and its rule, population and bounds in words.
ABOUT = "_about"
#: The kinds of row: of play or a direct solve, and of any other result. A user's dict has none.
GAME, RESULT = "game", "result"
#: In a table of rows, the position of each one's grid point.
POINT = "_point"
#: The trace of a run that is kept only as a row. A short run is quicker with one than with none.
SHORT_TRACE = 10_000
#: The status of a user's measures that come with none of their own.
DONE = "done"
#: Columns that the sweep itself fills in.
RESERVED = ("replication", "seed", "runs", "searched", POINT, DONE, *STATUSES)
#: The columns of a game's row that are true or false.
FLAGS = ("exact", "tied", "timed_out")
RATIOS = ("ratio", "last_ratio", "honest_ratio", "bound")
RISKS = ("risk", "held_out_risk", "honest_held_out_risk")
#: For a game's measures, the columns that name their scales. Only equal scales can be compared.
SCALES = {
    **dict.fromkeys(RATIOS, ("risk_name", "benchmark")),
    **dict.fromkeys(RISKS, ("risk_name",)),
    **dict.fromkeys(("honest_loss", "strategic_gain"), ("cost_name",)),
}
_CELLS: Any = (((bool, np.bool_), bool), (str, str), (Integral, int), (Real, float))


def row_from(returned: Any, in_words: bool = True, loss_q: float | None = None) -> Row:
    """The row for whatever a swept function returned. `in_words` adds its rule and population."""
    if isinstance(returned, Simulator):
        returned = returned.run()
    if isinstance(returned, Profile):
        return row_of(returned, loss_q) | {ABOUT: _about_game(returned, in_words)}
    if isinstance(returned, Displayable):
        words = returned._printout().about.pairs if in_words else ()
        about = dict(words, kind=RESULT, type=type(returned).__name__)
        measures = {f"result_{k}" if k in RESERVED else k: v for k, v in _measures(returned)}
        return {"status": DONE} | measures | {ABOUT: about}
    if not isinstance(returned, Mapping):
        raise ValueError(
            "the function must return a Run or another result, a Simulator or a dict of measures,"
            f" not a {type(returned).__name__}"
        )
    row = {"status": DONE} | {str(k): v if k == ABOUT else _cell(k, v) for k, v in returned.items()}
    if taken := row.keys() & {*RESERVED}:
        raise ValueError(f"a measure cannot be called {min(taken)!r}: the table has such a column")
    if row["status"] not in (DONE, *Status):
        raise ValueError(f"status must be one of {', '.join(Status)}, not {row['status']!r}")
    return row


def kind_of(row: Row) -> str:
    """`GAME`, `RESULT`, or empty for a user's own measures and for an error."""
    return str(row.get(ABOUT, {}).get("kind", ""))


def row_of(result: Profile, loss_q: float | None = None) -> Row:
    """The long-run measures of a `Run` or `Solution`.

    Agents' costs are their own, but with `loss_q`, those with no preference are scored at that
    exponent and not by the mechanism's loss.
    """
    played = result if isinstance(result, Played) else None
    people, last, honest, average = result.people, result.outcome, result.honest, result.average
    loss, gain = _loss_and_gain(result, loss_q)
    lo, hi = result.bounds
    error = getattr(result.game.mechanism, "advice_error", None)
    data, weights = (people.x, people.y, people.owner), weighing(people.sample_weight)
    advised = {"advice_error": float(error(*data, **weights))} if error else {}
    stake = {}
    if weights:
        strategic = people.strategies.each(lambda kind: declared(kind, "strategic"))
        stake["strategic_weight"] = float(np.average(strategic, weights=people.agent_weights))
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
        "honest_loss": loss,
        "strategic_gain": gain,
        "cost_name": costs_name(result.game, people, loss_q),
        **stake,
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


def _about_game(result: Profile, in_words: bool) -> dict[str, str]:
    about, rule = {"kind": GAME}, result.game.mechanism
    if in_words:
        about |= {"rule": rule.words, "population": result.people.words}
    if rule.many_equilibria and result.certificate.players:
        about["many equilibria"] = rule.words
    return about


def _loss_and_gain(result: Profile, loss_q: float | None) -> tuple[float | None, float | None]:
    """Against all-honest play: the mean rise in an honest agent's cost, and the mean fall in a
    strategic one's. An agent counts once, as it would with copies of its rows for weights.
    """
    people, harm = result.people, result.average.costs - result.honest.costs
    if loss_q is not None:
        before, after = result.average_errors(loss_q)
        harm = np.where(people.preferences.each(lambda kind: kind is None), after - before, harm)
    kinds, codes = people.strategies.kinds, people.strategies.codes
    totals, counts = np.bincount(codes, harm).tolist(), np.bincount(codes).tolist()

    def mean(chosen: list[int], sign: int) -> float | None:
        count = sum(counts[k] for k in chosen)
        return sum(sign * totals[k] for k in chosen) / count if count else None

    honest = [k for k, kind in enumerate(kinds) if is_honest(kind)]
    strategic = [k for k, kind in enumerate(kinds) if declared(kind, "strategic")]
    return mean(honest, 1), mean(strategic, -1)


def agents_loss(game: Game, people: Population, loss_q: float | None = None) -> str:
    """The name of the loss that agents with no preference minimise, or that `loss_q` scores."""
    if people.dimensions:
        norm = default_norm(game) if loss_q is None else 1 if takes_ballots(game) else 2
        return risk_name(loss_q or 1, True, norm)
    return risk_name(loss_q or default_power(game.mechanism.q))


def costs_name(game: Game, people: Population, loss_q: float | None = None) -> str:
    """What the agents' costs are measured in."""
    default = agents_loss(game, people, loss_q)
    names = {default if kind is None else _cost_name(kind) for kind in people.preferences.kinds}
    return " and ".join(sorted(names))


def _cost_name(preference: object) -> str:
    if type(preference) is Distance:
        return risk_name(1, True, preference.norm)
    terms = preference.terms() if isinstance(preference, Preference) else None
    if terms is None:
        return type(preference).__name__
    power, over, under, *_ = terms
    weights = "" if over == under == 1 else f" (× {over:g} over, × {under:g} under)"
    return risk_name(power) + weights


def _measures(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The numbers and flags in a result's public fields, under dotted names; and its own texts.

    The fields of an `outcome` count as its own. A result may name others in a `_measures` method.
    """
    if isinstance(value, Game | Population | Table):  # they were given, not found
        return
    if hasattr(value, "_measures"):
        parts = value._measures()
    elif is_dataclass(value):
        parts = {f.name: getattr(value, f.name) for f in fields(value) if f.name[0] != "_"}
    elif hasattr(value, "_asdict"):
        parts = value._asdict()
    else:
        parts = value if isinstance(value, Mapping) else {}
    for name, part in parts.items():
        if isinstance(part, Real | np.bool_) or (isinstance(part, str) and not prefix):
            yield f"{prefix}{name}", _cell(name, part)
        else:
            own = name == "outcome" and isinstance(part, Outcome)
            yield from _measures(part, prefix if own else f"{prefix}{name}.")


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

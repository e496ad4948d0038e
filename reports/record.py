"""A run as JSON: what `--json` prints, and `run.json` holds."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

from ..scenarios.sweeps.rows import row_of
from ..sim import Phase, Run, Solution, evaluate
from ..tables import Table


def run_record(
    result: Run | Solution,
    notes: Iterable[str] = (),
    table: Table | None = None,
    seed: int | None = None,
    q: float | None = None,
    loss_q: float | None = None,
) -> dict[str, Any]:
    """The run's row in a sweep, scored as by `row_of`, with its phases and all notes on it."""
    row = row_of(result, q, loss_q)
    record = dict(row, mechanism=repr(result.game.mechanism), bounds_rule=row["bounds"])
    ends = record.pop("bounds_lo"), record.pop("bounds_hi")
    record["bounds"] = None if row["bounds"] == "none" else ends
    record["certificate"] = str(result.certificate)
    if isinstance(result, Run):
        seed = result.seed
        record["period"] = result.cycle.period if result.cycle else None
        record["phases"] = [_phase_record(phase, row["q"]) for phase in result.phases]
    notes = [*notes, *(table.notes() if table else ())]
    if row["q"] != result.outcome.q and row["ratio"] is not None:
        notes.append(f"At q = {row['q']:g}, the ratio is {row['ratio']:.5f}.")
    return record | {"seed": seed, "left_out": table.left_out if table else 0, "notes": notes}


def _phase_record(phase: Phase, q: float | None) -> dict[str, Any]:
    outcome = phase.outcome if q is None else evaluate(phase.game, phase.people, phase.reports, q)
    facts = {key: getattr(phase, key) for key in ("cause", "began", "status", "rounds", "moves")}
    return facts | {key: getattr(outcome, key) for key in ("ratio", "risk_name", "benchmark")}


def as_json(value: Mapping[str, Any]) -> str:
    """Strict JSON, in which NaN is null and an infinite number is the text "inf" or "-inf"."""
    return json.dumps(_strict(value), allow_nan=False)


def _strict(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value

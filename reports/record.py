"""Results as JSON: what `--json` prints, and a saved folder holds."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from ..agents import Population
from ..games import Game
from ..scenarios import Evolution, Results, Tuning
from ..scenarios.sweeps.rows import row_of
from ..sim import Phase, Played, Run
from ..sim.results.profile import Profile
from ..tables import Table
from .plots.play import phases_of


def public_fields(result: object) -> dict[str, Any]:
    """The fields of a dataclass whose names have no leading underscore. Anything else has none."""
    names = [field.name for field in fields(result)] if is_dataclass(result) else []
    return {name: getattr(result, name) for name in names if not name.startswith("_")}


def run_record(
    run: Profile, table: Table | None, seed: int | None, loss_q: float | None
) -> dict[str, Any]:
    """The run's row in a sweep, with its phases."""
    row = row_of(run, loss_q=loss_q)
    record = dict(row, mechanism=repr(run.game.mechanism), bounds_rule=row["bounds"])
    ends = record.pop("bounds_lo"), record.pop("bounds_hi")
    record["bounds"] = None if row["bounds"] == "none" else ends
    record["certificate"] = str(run.certificate)
    if isinstance(run, Played):
        record["period"] = run.cycle.period if run.cycle else None
        record["phases"] = [*map(_phase_record, phases_of(run))]
    seed = run.seed if isinstance(run, Run) else seed
    return record | {"seed": seed, "left_out": table.left_out if table else 0}


def _phase_record(phase: Phase) -> dict[str, Any]:
    facts = {key: getattr(phase, key) for key in ("cause", "began", "status", "rounds", "moves")}
    return facts | {key: getattr(phase.outcome, key) for key in ("ratio", "risk_name", "benchmark")}


def sweep_record(results: Results) -> dict[str, Any]:
    """The counts of a sweep's runs, and its summary."""
    summary = results.summary.to_dict("records")
    return _runs_record(results) | {"axes": results.axes, "summary": summary}


def evolution_record(found: Evolution) -> dict[str, Any]:
    """The counts of a contest's runs, its settings and its verdicts."""
    settings = ("agents", "fees", "strength", "cost_name", "listed", "exact", "every_mix")
    record = {key: getattr(found, key) for key in (*settings, "replications", "brackets")}
    record |= _runs_record(found) | {"least_fee": None}
    with suppress(ValueError):  # no strategy is honest
        record["least_fee"] = found.least_fee()._asdict()
    tables = ("payoffs", "stable", "undecided", "invasions")
    return record | {key: getattr(found, key).to_dict("records") for key in tables}


def tuning_record(found: Tuning) -> dict[str, Any]:
    """The winner of a search, its estimates, and every trial."""
    estimates = {key: getattr(found, key) for key in ("estimate", "baseline", "gain")}
    record = {key: getattr(found, key) for key in ("best", "measure", "computed", "notes")}
    record |= {key: each and each._asdict() for key, each in estimates.items()}
    return record | {"trials": found.trials.to_dict("records")}


def _runs_record(found: Results | Evolution) -> dict[str, Any]:
    facts = {key: getattr(found, key) for key in ("computed", "counts", "notes")}
    return {"runs": sum(found.counts.values()), **facts}


def as_json(value: Mapping[str, Any]) -> str:
    """Strict JSON, in which NaN is null and an infinite number is the text "inf" or "-inf"."""
    return json.dumps(_strict(value), allow_nan=False)


def _strict(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    elif isinstance(value, Population):
        weight = {} if value.sample_weight is None else {"weight": value.weight}
        value = {"y": value.y, "x": value.x, "owner": value.names[value.owner]} | weight
    elif is_dataclass(value) and not isinstance(value, Game):
        value = public_fields(value)
    if isinstance(value, Mapping):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value if value is None or isinstance(value, int | float | str) else repr(value)

"""Statistics over every run that did not raise, each on one scale."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ...sim import Status
from ...sim.results.statistics import ERROR, STATUSES, share_interval, statistics
from ...support.arrays import Array
from .rows import DONE, FLAGS, GAME, POINT, RATIOS, RESULT, RISKS, SCALES

if TYPE_CHECKING:
    import pandas as pd

#: What a column of words holds where its runs, or the two of a pair, do not agree.
DIFFERS = "differs by run"
#: By the kind of row, the numeric columns that say what the run was, rather than what it found.
_FACTS = {
    GAME: (*FLAGS, "bounds_lo", "bounds_hi", "q", "agents", "rows", "features"),
    RESULT: ("q", "tied"),
}
_WORDS = ("bounds", "risk_name", "benchmark", "cost_name")
_NEVER_NEGATIVE = (*RATIOS, *RISKS, "advice_error", "gap")


def measures_of(runs: "pd.DataFrame", kind: str) -> list[str]:
    """The numeric columns that are worth a mean."""
    others = (POINT, "replication", "seed", *_FACTS.get(kind, ()))
    numeric = [str(name) for name, column in runs.items() if column.dtype.kind in "biuf"]
    return [name for name in numeric if name not in others]


def summarise(
    runs: "pd.DataFrame", kind: str, unpaired: "pd.DataFrame | None" = None
) -> "pd.DataFrame":
    """A row for each grid point: its runs by status, and each measure's statistics.

    A measure whose scale differs between a point's runs has none. An interval stays within the
    values that its measure can take, unless the `runs` are differences between `unpaired` ones.
    """
    import pandas as pd

    status, signed = runs["status"].to_numpy(), unpaired is not None
    numbers = {k: runs[k].to_numpy(dtype=float, na_value=np.nan) for k in measures_of(runs, kind)}
    limits = {k: (-math.inf, math.inf) if signed else _limits(runs, k, kind) for k in numbers}
    flags = [k for k in numbers if (runs if unpaired is None else unpaired)[k].dtype.kind == "b"]
    statuses = (*STATUSES, DONE) if (status == DONE).any() else STATUSES
    words = {k: runs[k].fillna("").to_numpy() for k in _WORDS if kind and k in runs}
    tallies = {name: marked.to_numpy() for name, marked in _tallies(runs, kind).items()}
    table = []
    for point, members in runs.groupby(POINT).indices.items():
        good = members[status[members] != ERROR]
        row: dict[str, Any] = {POINT: point, "runs": len(members)}
        row |= {name: int((status[members] == name).sum()) for name in statuses}
        row |= {name: int(marked[good].sum()) for name, marked in tallies.items()}
        for name, texts in words.items():
            row[name] = DIFFERS if len(found := {*texts[good]}) > 1 else "".join(found)
        for name, values in numbers.items():
            mixed = any(row.get(key) == DIFFERS for key in SCALES.get(name, ()))
            row |= statistics(name, values[good[:0] if mixed else good], limits[name])
        for name in flags:  # Student's interval has no width if no run differs
            if len(known := numbers[name][good][~np.isnan(numbers[name][good])]):
                ends = flag_interval(known, signed)
                row[f"{name}_low"], row[f"{name}_high"] = ends
        table.append(row)
    return pd.DataFrame(table, columns=None if table else [POINT, "runs", *statuses])


def flag_interval(values: Array, signed: bool) -> tuple[float, float]:
    """The interval of a flag's mean or, if `signed`, of the mean of its differences."""
    rose, fell = (share_interval(int(np.sum(values == way)), len(values)) for way in (1, -1))
    return (rose[0] - fell[1], rose[1] - fell[0]) if signed else rose


def _tallies(runs: "pd.DataFrame", kind: str) -> dict[str, "pd.Series[bool]"]:
    """The equilibria that rest on a search, and the runs with a withheld ratio or a tied fit."""
    tallies = {}
    if kind == GAME:
        tallies["searched"] = runs["exact"].eq(False) & runs["status"].eq(Status.EQUILIBRIUM.value)
    if kind and "withheld" in runs:
        tallies["withheld"] = runs["withheld"].fillna("").ne("")
    if kind and "tied" in runs:
        tallies["tied"] = runs["tied"].eq(True)
    return tallies


def _limits(runs: "pd.DataFrame", name: str, kind: str) -> tuple[float, float]:
    """What a measure's mean must lie within: that of a count, or of a risk, is at least 0."""
    values = runs[name].dropna().to_numpy(float)
    whole = bool(np.all(values == np.floor(values)))
    named = bool(kind) and name in _NEVER_NEGATIVE
    return 0.0 if (whole or named) and np.all(values >= 0) else -math.inf, math.inf


def paired(runs: "pd.DataFrame", baselines: Mapping[int, int], kind: str) -> "pd.DataFrame":
    """Each run at the points that have `baselines`, less the same replication at its baseline.

    A pair has the worse status of the two, and their scale only if they share it.
    """
    pairs = runs[runs[POINT].isin(baselines)].reset_index(drop=True)
    wanted = pairs[["replication"]].assign(**{POINT: pairs[POINT].map(baselines).astype(int)})
    base = wanted.merge(runs, on=[POINT, "replication"], how="left")
    pairs, base = (part[base["status"].notna()] for part in (pairs, base))  # if it is unfinished
    changes = {name: pairs[name] * 1.0 - base[name] * 1.0 for name in measures_of(runs, kind)}
    rank = {name: k for k, name in enumerate((DONE, *STATUSES))}
    worse = pairs["status"].map(rank) >= base["status"].map(rank)
    changes["status"] = pairs["status"].where(worse, base["status"])
    if kind == GAME:
        changes["exact"] = pairs["exact"].eq(True) & base["exact"].eq(True)
    if kind:
        if "tied" in runs:
            changes["tied"] = pairs["tied"].eq(True) | base["tied"].eq(True)
        if "withheld" in runs:
            changes["withheld"] = pairs["withheld"].fillna("") + base["withheld"].fillna("")
        for key in {key for keys in SCALES.values() for key in keys} & {*runs}:
            same = pairs[key].fillna("") == base[key].fillna("")
            changes[key] = pairs[key].where(same, DIFFERS)
            for name in changes.keys() & {name for name in SCALES if key in SCALES[name]}:
                changes[name] = changes[name].where(same)
    differences: pd.DataFrame = pairs.assign(**changes)
    return differences

"""Means and intervals that count the runs they leave out."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...sim import Status
from ...tables.statistics import STATUSES, statistics
from .rows import DONE

if TYPE_CHECKING:
    import pandas as pd

#: Numeric columns that say what a run was, rather than what it found.
_NOT_MEASURES = ("replication", "seed", "exact", "bounds_lo", "bounds_hi", "q", "agents", "rows")


def settled(runs: "pd.DataFrame") -> "pd.Series[bool]":
    """Which runs may be averaged."""
    return runs["status"].isin([Status.EQUILIBRIUM.value, DONE])


def measures_of(runs: "pd.DataFrame", axes: Sequence[str]) -> list[str]:
    """The numeric columns that are worth a mean."""
    facts = _NOT_MEASURES if "bounds_lo" in runs else _NOT_MEASURES[:2]
    numeric = [str(name) for name, column in runs.items() if column.dtype.kind in "biuf"]
    return [name for name in numeric if name not in (*axes, *facts)]


def summarise(runs: "pd.DataFrame", axes: Sequence[str]) -> "pd.DataFrame":
    """A row for each combination of `axes`: its runs by status, and the means of the settled."""
    import pandas as pd

    measures = measures_of(runs, axes)
    numbers = {name: runs[name].to_numpy(dtype=float, na_value=np.nan) for name in measures}
    labels = {key: runs[key].to_numpy() for key in axes}
    status, good = runs["status"].to_numpy(), settled(runs).to_numpy()
    statuses = (*STATUSES, DONE) if (status == DONE).any() else STATUSES
    played = "bounds_lo" in runs and {"exact", "bounds"} <= {*runs.columns}
    if played:
        searched, bounds = good & runs["exact"].eq(False).to_numpy(), runs["bounds"].to_numpy()
    groups = runs.groupby([*axes] or np.zeros(len(runs)), sort=False, dropna=False).ngroup()
    order = np.argsort(codes := groups.to_numpy(), kind="stable")
    table = []
    for members in np.split(order, np.bincount(codes).cumsum()[:-1]) if len(runs) else ():
        row = {key: labels[key][members[0]] for key in axes} | {"runs": len(members)}
        row |= {name: int((status[members] == name).sum()) for name in statuses}
        if played:
            rules = [rule for rule in dict.fromkeys(bounds[members]) if isinstance(rule, str)]
            row["searched"] = int(searched[members].sum())
            row["bounds"] = "differ by run" if len(rules) > 1 else "".join(rules)
        for name, values in numbers.items():
            row |= statistics(name, values[members[good[members]]])
        table.append(row)
    return pd.DataFrame(table, columns=None if table else [*axes, "runs", *statuses])


def paired(runs: "pd.DataFrame", axes: Sequence[str], axis: str, baseline: Any) -> "pd.DataFrame":
    """Each run less the same replication at `axis` = `baseline`. A pair settles if both do."""
    if axis not in axes:
        raise ValueError(f"{axis!r} is not swept; the axes are {list(axes)}")
    if not (is_base := runs[axis] == baseline).any():
        raise ValueError(
            f"{axis} takes the values {runs[axis].unique().tolist()}, not {baseline!r}"
        )
    on = [*(key for key in axes if key != axis), "replication"]
    pairs = runs[~is_base].reset_index(drop=True)
    base = pairs[on].merge(runs[is_base], on=on, how="left")
    changes = {name: pairs[name] * 1.0 - base[name] * 1.0 for name in measures_of(runs, axes)}
    changes["status"] = pairs["status"].where(settled(base), base["status"])
    if "bounds_lo" in runs:
        changes["exact"] = pairs["exact"].eq(True) & base["exact"].eq(True)
    differences: pd.DataFrame = pairs.assign(**changes)
    return differences

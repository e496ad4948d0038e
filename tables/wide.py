"""Tables with several marks or shares in a row: panels, and ballots."""

from collections.abc import Sequence
from statistics import median_low

import numpy as np

from ..agents import Population
from ..games.simplex import SLACK
from ..support.arrays import Array, Indices
from ..support.figures import counted
from .cells import quoted_list
from .problems import Problems, likewise

#: Among fewer rows, a column may be the mean of others by chance. More than the most add nothing.
_FEWEST_ROWS, _MOST_ROWS = 8, 2000


def ballots(shares: Array, projects: Sequence[str], rows: Indices) -> tuple[Array, float, int]:
    """The ballots, each rescaled to the total that they share; that total; and how many missed it.

    A blank is a share of 0.
    """
    shares, problems = np.nan_to_num(shares), Problems()
    sums, negative = shares.sum(axis=1), (shares < 0).any(axis=1)
    usual = float(f"{median_low(sums[sums > 0].tolist() or [1]):.12g}")
    total = next((whole for whole in (1.0, 100.0) if abs(usual / whole - 1) < SLACK), usual)
    miss = np.abs(sums / total - 1)
    if len(at := np.flatnonzero(negative)):
        j = shares[at[0]].argmin()
        problems.append(
            f"row {rows[at[0]]}, column {projects[j]!r}: a share cannot be negative, but this is"
            f" {shares[at[0], j]:g}.{likewise(rows[at].tolist())}"
        )
    if len(at := np.flatnonzero(~shares.any(axis=1))):
        problems.append(
            f"row {rows[at[0]]}: the ballot is empty. Fill it in, or delete the row."
            + likewise(rows[at].tolist())
        )
    if len(at := np.flatnonzero((miss >= SLACK) & (sums > 0) & ~negative)):
        problems.append(
            f"row {rows[at[0]]}: the ballot adds up to {sums[at[0]]:,.10g}, not {total:,.10g}."
            " Correct it, or see that `ballot_columns` names just the projects."
            + likewise(rows[at].tolist())
        )
    problems.refuse()
    return shares * (total / sums)[:, None], total, int((miss > 1e-9).sum())


def joint_names(*parts: Sequence[str]) -> list[str]:
    """A name for each row from several, as in "2024, 3". Different rows keep different names."""
    if len(parts) == 1:
        return list(parts[0])
    rows = zip(*parts, strict=True)
    return [", ".join(repr(name) if "," in name else name for name in row) for row in rows]


def repeated_marks(people: Population) -> list[str]:
    """A remark, if agents mark an item more than once."""
    if people.items is None:
        return []
    width = len(people.items)
    pairs, times = np.unique(people.owner * width + people.x[:, 0].astype(int), return_counts=True)
    if times.max() == 1:
        return []
    agent, item = divmod(int(pairs[times.argmax()]), width)
    return [
        f"Agents mark an item up to {counted(int(times.max()), 'time')}, as"
        f" {people.names.item(agent)!r} does {people.items.item(item)!r}. If another column tells"
        " those marks apart, add it to `item`."
    ]


def refuse_a_mean(label: str, y: Array, features: Sequence[str], x: Array) -> None:
    """Refuse a label that is the mean of some of its features, to the digits that it shows."""
    y, x = y[:_MOST_ROWS], x[:_MOST_ROWS]
    if len(y) < _FEWEST_ROWS or len(features) < 2 or np.abs(np.append(x, y)).max() > 1e100:
        return
    rounding = _rounding(y)
    slopes = np.linalg.lstsq(x, y, rcond=None)[0]
    for used in np.ones(len(slopes), bool), slopes > slopes.max() / 2:
        if used.sum() > 1 and np.abs(y - x[:, used].mean(axis=1)).max() <= rounding < y.std():
            names = quoted_list(np.compress(used, features).tolist())
            raise ValueError(
                f"the label {label!r} is the mean of {names}, so nobody reports it. If each of"
                " those holds one agent's marks, name them in `agent_columns`, in place of `label`."
            )


def refuse_a_mean_mark(marks: Array, columns: Sequence[str]) -> None:
    """Refuse a column that is the mean of each row's other marks, in finer digits than theirs."""
    marks = marks[(~np.isnan(marks)).sum(axis=1) > 2][:_MOST_ROWS]
    if len(marks) < _FEWEST_ROWS:
        return
    misses = np.abs(marks - np.nanmean(marks, axis=1, keepdims=True)).max(axis=0)
    j = int(np.nan_to_num(misses, nan=np.inf).argmin())
    if misses[j] <= _rounding(marks[:, j]) < _rounding(np.delete(marks, j, axis=1)):
        raise ValueError(
            f"column {columns[j]!r} is the mean of the other marks, so nobody reports it. Leave it"
            " out, or name it in the option `exclude`."
        )


def _rounding(values: Array) -> float:
    """How far rounding to the decimals that they show can have moved them."""
    exact = (d for d in range(9) if np.allclose(values.round(d), values, 1e-12, 0, True))
    return 0.501 * 10.0 ** -next(exact, 9)

"""Curves from a sweep's summary, which has a row for each grid point."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..games.arrays import Array, Mask
from ..scenarios.sweeps.rows import SCALES
from .style import INK, add_legend, axes_or_new, describe, plain_ticks, series, shown

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

MOST_CURVES = 28
#: For each part of a scale, the swept keys that set it in so many words.
_SCALE_KEYS = {
    "risk_name": {"play.q"},
    "benchmark": {"game.benchmark", "benchmark"},
    "cost_name": set[str](),
}


def plot_sweep(
    summary: "pd.DataFrame",
    x: str,
    y: str = "ratio",
    by: str | Sequence[str] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the mean of the measure `y` against the key `x`, with its interval as a band.

    There is a curve for each value of `by`: by default, of the other keys that vary. A point with
    runs that never settled, or raised, is ringed; one with no finite mean is a cross on the axis.
    A point at which `y` does not apply is left out. Points on different scales are refused.
    """
    return _plot(summary, x, y, by, ax, None)


def plot_advice_error(
    summary: "pd.DataFrame", x: str, by: str | Sequence[str] | None = None, ax: "Axes | None" = None
) -> "Axes":
    """Draw the ratio against the advice's error `x`, under the column `bound`."""
    return _plot(summary, x, "ratio", by, ax, "bound")


def _plot(
    summary: "pd.DataFrame",
    x: str,
    y: str,
    by: str | Sequence[str] | None,
    ax: "Axes | None",
    ceiling: str | None,
) -> "Axes":
    from matplotlib.lines import Line2D

    table = summary.reset_index(drop=all(name is None for name in summary.index.names))
    keys = [by] if isinstance(by, str) else list(by or ())
    for name in (x, y, *keys, *[ceiling] * (ceiling is not None)):
        if name not in table:
            raise ValueError(f"the summary has no column {name!r}; it has {list(table.columns)}")
    curves = _curves(table, x, keys, infer=by is None)
    scale = _scale(table, y, [x, *keys])
    ax = axes_or_new(ax)
    places, numeric = _places(ax, table[x])
    first = sum(line.get_gid() == "curve" for line in ax.lines)
    means, entries, marks = _numbers(table, y), [], []
    low, high = _numbers(table, f"{y}_low"), _numbers(table, f"{y}_high")
    irregular = np.any([_counts(table, status) for status in ("cycle", "budget", "error")], axis=0)
    applies = table[y].notna().to_numpy() | (_counts(table, "error") > 0)
    applies |= (_counts(table, "withheld") > 0) & ("benchmark" in SCALES.get(y, ()))
    for k, (name, members) in enumerate(curves.items()):
        rows, look = np.array(members)[np.argsort(places[members])], series(first + k)
        rows = rows[applies[rows]]
        at = places[rows] + (0 if numeric else 0.5 * ((k + 0.5) / len(curves) - 0.5))
        colour, mean = look["color"], means[rows]
        line = ax.plot(at, mean, gid="curve", **look if numeric else look | {"linestyle": ""})[0]
        entries.append((line, name or shown(y)))
        if numeric and np.isfinite(mean).all() and len(rows) > 1:
            ax.fill_between(at, low[rows], high[rows], color=colour, alpha=0.18, linewidth=0)
        else:
            ax.vlines(at, low[rows], high[rows], color=colour, alpha=0.6, linewidth=2)
        if ceiling:
            marker = "" if numeric and len(rows) > 1 else "_"
            dashed: dict[str, Any] = {"ls": "--", "lw": 1, "label": "proved bound"}
            ax.plot(at, _numbers(table, ceiling)[rows], color=colour, marker=marker, **dashed)
        marks += _mark_irregular(ax, at, mean, irregular[rows], colour)
    if ceiling:
        entries.append((Line2D([], [], color=INK, linestyle="--", linewidth=1), "proved bound"))
    notes = [*scale, *["Means, with 95% intervals."] * bool(np.isfinite(low).any())]
    if _spans_decades(means, 100):
        ax.set_yscale("log")
    plain_ticks(ax, "xy" if numeric else "y")
    describe(ax, f"{shown(y)} against {shown(x)}", shown(x), shown(y), notes + run_notes(table))
    add_legend(ax, entries + marks)
    return ax


def run_notes(table: "pd.DataFrame") -> list[str]:
    """What a reader must know of the runs behind a summary's means."""
    fates = {
        "cycle": "cycled, and count by their mean over a period",
        "budget": "were cut short, and count by their later half",
        "error": "raised, and are left out",
        "withheld": "have no ratio",
    }
    counts = {fate: _counts(table, status).sum() for status, fate in fates.items()}
    runs = _counts(table, "runs").sum()
    return [f"{count:,.0f} of {runs:,.0f} runs {fate}." for fate, count in counts.items() if count]


def _scale(table: "pd.DataFrame", y: str, asked: list[str]) -> list[str]:
    """A note that names the scale of `y`. It may differ only along a key that was `asked` for."""
    measure = re.sub("_(low|high|q1|median|q3)$", "", y)
    keys = [key for key in SCALES.get(measure, ()) if key in table]
    scales = table.loc[table[y].notna(), keys].drop_duplicates()
    if not keys or scales.empty:
        return []
    names = [" over that of the best ".join(map(str, row)) for row in scales.to_numpy()]
    if len(names) == 1:
        return [f"{'In' if keys == ['cost_name'] else 'Mean'} {shown(names[0], 120)}."]
    if any(scales[key].nunique() > 1 and not _SCALE_KEYS[key] & {*asked} for key in keys):
        raise ValueError(
            f"{y} is on different scales ({'; '.join(names[:3])}). Select the rows of one, or let"
            " compare or a Scenario score all mechanisms alike"
        )
    return ["The scales differ, so heights are no ranking."]


def _counts(table: "pd.DataFrame", name: str) -> Array:
    return np.nan_to_num(_numbers(table, name))


def _numbers(table: "pd.DataFrame", name: str) -> Array:
    """A column as floats, with NaN where it is absent, blank or infinite."""
    if name not in table:
        return np.full(len(table), np.nan)
    try:
        values = table[name].to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise ValueError(f"the summary's column {name!r} must hold numbers") from None
    return np.where(np.isfinite(values), values, np.nan)


def _curves(table: "pd.DataFrame", x: str, keys: list[str], infer: bool) -> dict[str, list[int]]:
    """Each curve's name and rows."""
    if not len(table):
        raise ValueError("the summary has no rows")
    if infer and "runs" in table and table[x].map(str).duplicated().any():
        swept = list(table.columns)[: list(table.columns).index("runs")]
        keys = [key for key in swept if key != x and table[key].map(str).nunique() > 1]
    curves: dict[str, list[int]] = {}
    names: dict[tuple[str, ...], str] = {}
    for row in range(len(table)):
        values = {key: table[key].iloc[row] for key in keys}
        if (group := tuple(map(str, values.values()))) not in names:
            name = ", ".join(
                shown(value) if isinstance(value, str) else f"{shown(key)} = {shown(value)}"
                for key, value in values.items()
            )
            names[group] = f"{name} ({len(names) + 1})" if name in curves else name
        curves.setdefault(names[group], []).append(row)
    if any(table[x].iloc[rows].map(str).duplicated().any() for rows in curves.values()):
        raise ValueError(
            f"several rows of the summary share a value of {x!r} on one curve:"
            " name the other swept keys in `by`, or select rows first"
        )
    if len(curves) > MOST_CURVES:
        raise ValueError(
            f"{keys} would make {len(curves)} curves, and {MOST_CURVES} is the most that can be"
            " told apart: select rows first"
        )
    return curves


def _spans_decades(values: Array, factor: float) -> bool:
    known = values[np.isfinite(values)]
    return len(known) > 2 and bool(0 < known.min() <= known.max() / factor)


def _places(ax: "Axes", column: "pd.Series[Any]") -> tuple[Array, bool]:
    """Each row's place on the horizontal axis, and whether the key is a number."""
    column = column.infer_objects()
    if column.dtype.kind in "iuf" and np.isfinite(values := column.to_numpy(dtype=float)).all():
        distinct = np.unique(values)
        if _spans_decades(distinct, 30) and np.median(distinct) < distinct[-1] / 4:
            ax.set_xscale("log")
            ax.tick_params(axis="x", which="minor", labelbottom=False)
            if len(distinct) <= 9 and np.diff(steps := np.log(distinct)).min() > np.ptp(steps) / 12:
                ax.set_xticks(distinct)
        return values, True
    texts = [str(value) for value in column]
    order = {text: k for k, text in enumerate(dict.fromkeys(texts))}
    labels = [shown(text, 24) for text in order]
    ax.set_xticks(range(len(order)), labels, parse_math=False)
    ax.set_xlim(-0.5, len(order) - 0.5)
    if len(labels) * max(map(len, labels)) > 60:
        for label in ax.get_xticklabels():
            label.set(rotation=30, ha="right")
    return np.array([order[text] for text in texts], dtype=float), False


def _mark_irregular(
    ax: "Axes", at: Array, mean: Array, irregular: Mask, colour: str
) -> list[tuple[Any, str]]:
    """Ring the means of `irregular` points, and cross the places that have no mean."""
    from matplotlib.lines import Line2D

    entries, missing = [], np.isnan(mean)
    ring: dict[str, Any] = {"marker": "o", "markersize": 11, "fillstyle": "none", "linestyle": ""}
    cross: dict[str, Any] = {"marker": "x", "markersize": 7, "linestyle": ""}
    if (partial := irregular & ~missing).any():
        ax.plot(at[partial], mean[partial], color=colour, gid="partial", **ring)
        entries.append((Line2D([], [], color=INK, **ring), "not all runs settled"))
    if missing.any():
        edge: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False}
        ax.plot(at[missing], np.zeros(missing.sum()), color=colour, gid="none", **cross, **edge)
        entries.append((Line2D([], [], color=INK, **cross), "no finite mean"))
    return entries

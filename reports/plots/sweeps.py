"""Curves from a sweep: of its summary, which has a row for each grid point, and of its rounds."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ...scenarios.studies import Chart
from ...scenarios.sweeps import Results
from ...scenarios.sweeps.printout import run_notes, scale_names
from ...scenarios.sweeps.rows import POINT, SCALES
from ...sim.results.statistics import STATUSES
from ...support.arrays import Array, Mask
from ...support.figures import capitalised
from .legend import LONGEST_NAME, add_legend
from .style import INK, axes_or_new, describe, in_words, plain_ticks, series, shown

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

MOST_CURVES = 28
_ADVICE_ERROR = "game.advice.error"
_UNFINISHED = {"budget": (">", "cut short"), "cycle": ("o", "cycled")}
#: For each part of a scale, the swept keys that set it in so many words.
_SCALE_KEYS = {
    "risk_name": {"play.q"},
    "benchmark": {"game.benchmark", "benchmark"},
    "cost_name": {"population.preference.over", "population.preference.under"},
}
#: For each statistic, the endings of the summary's columns for it and its band, and their note.
_STATISTICS = {
    "mean": ("", "_low", "_high", "Means, with 95% intervals."),
    "median": (
        *("_median", "_q1", "_q3"),
        "Points are medians. A band holds the middle half of the runs, and is no 95% interval.",
    ),
}


def plot_sweep(
    summary: "pd.DataFrame | Results",
    x: str,
    y: str = "ratio",
    by: str | Sequence[str] | None = None,
    ax: "Axes | None" = None,
    *,
    statistic: Literal["mean", "median"] = "mean",
) -> "Axes":
    """Draw a measure of a sweep against one of its swept keys.

    A point is ringed if any of its runs cycled, was cut short or failed, and a note counts those
    runs. A point with no finite value is a cross on the axis. A point at which the measure does
    not apply is left out. An axis that spans decades is logarithmic.

    Args:
        summary: A sweep's `Results`, their `summary`, or some rows of that.
        x: The swept key for the horizontal axis. It may hold numbers or text.
        y: The measure, such as "ratio", "moves" or one that your function returned.
        by: The key, or keys, with a curve for each value. By default, every other key that varies.
            There may be 28 curves.
        ax: The axes to draw on, adding to any curves there. By default those of a new figure.
        statistic: "mean" draws means, with their 95% intervals as bands. "median" draws medians,
            with bands from the lower to the upper quartile of the runs.

    Returns:
        The axes.

    Raises:
        ValueError: If the rows are on different scales. To draw several on purpose, name the key
            that sets them, `play.q` or `game.benchmark`, as `x` or in `by`.

    Example:
        >>> from bestreply import compare
        >>> from bestreply.reports import new_axes, plot_sweep
        >>> found = compare({"n": 10, "d": 1}, shares=[0, 1], replications=3)
        >>> ax = plot_sweep(found, "population.strategic", statistic="median", ax=new_axes())
        >>> ax.get_ylabel()
        'median ratio'
    """
    return _plot(summary, x, y, by, ax, statistic)


def plot_advice_error(
    summary: "pd.DataFrame | Results",
    x: str,
    by: str | Sequence[str] | None = None,
    ax: "Axes | None" = None,
    *,
    statistic: Literal["mean", "median"] = "mean",
) -> "Axes":
    """Draw the ratio as `plot_sweep` does, under a dashed line for its proved bound.

    Args:
        summary: A sweep's `Results`, or their `summary`. It must have the column `bound`.
        x: The swept key for the horizontal axis, such as "game.advice.error".
        by: The key, or keys, with a curve for each value. By default, every other key that varies.
        ax: The axes to draw on. By default those of a new figure.
        statistic: "mean" or "median", of both the ratio and the bound.

    Returns:
        The axes.
    """
    return _plot(summary, x, "ratio", by, ax, statistic, bounded=True)


def plot_rounds(results: Results, ax: "Axes | None" = None) -> "Axes":
    """Draw the share of a sweep's runs that had settled by each round, for each grid point.

    A curve ends below 1 if some runs never settled. Those are marked at the round where they were
    cut short or found to cycle.

    Args:
        results: A sweep of play, with at most 28 grid points.
        ax: The axes to draw on. By default those of a new figure.

    Returns:
        The axes.
    """
    from matplotlib.lines import Line2D

    runs = results._rows.table
    if not np.isfinite(rounds := numbers_in(runs, "rounds")).any():
        raise ValueError("these runs have no rounds: sweep play, not a direct solve")
    points, status = runs.groupby(POINT).indices, runs["status"].to_numpy()
    if len(points) > MOST_CURVES:
        raise ValueError(f"{len(points):,} grid points are too many to draw: {MOST_CURVES} at most")
    ax, entries, marks = axes_or_new(ax), [], []
    first, last = np.nanmin(rounds), np.nanmax(rounds)
    keys = [key for key in results.axes if results._grid[key].nunique() > 1]
    for k, rows in enumerate(points.values()):
        labels = results._labels(runs.iloc[rows[:1]]).to_dict("records")[0]
        ends = np.sort(rounds[rows][np.isin(status[rows], ("equilibrium", "rest", "done"))])
        look, at = series(k), np.r_[first, ends, last]
        heights = np.r_[0 : len(ends) + 1, len(ends)] / len(rows)
        look |= {"marker": "", "drawstyle": "steps-post"}
        (line,) = ax.plot(at, heights, gid="curve", **look)
        name = ", ".join(_value_name(key, labels[key]) for key in keys)
        entries.append((line, name or "settled"))
        for ending, (marker, words) in _UNFINISHED.items():
            if len(stops := rounds[rows][status[rows] == ending]):
                mark: dict[str, Any] = {"marker": marker, "linestyle": "", "fillstyle": "none"}
                reached = np.searchsorted(ends, stops, "right") / len(rows)
                ax.plot(stops, reached, color=look["color"], gid=ending, **mark)
                marks.append((Line2D([], [], color=INK, **mark), words))
    ax.set_ylim(-0.03, 1.03)
    if first > 0 and last > 100 * first:
        ax.set_xscale("log")
    else:
        ax.locator_params(axis="x", integer=True)
    plain_ticks(ax, "xy")
    fates = {"cycle": "cycled", "budget": "were cut short, and may need any number more"}
    notes = run_notes(results.counts, len(runs), fates | {"error": "failed"})
    describe(ax, "Rounds until play settles", "rounds", "share of all runs settled", notes)
    add_legend(ax, entries + marks)
    return ax


def plot_measure(results: Results, measure: str, ax: "Axes") -> "Axes":
    """Draw a measure against the swept key that makes the best axis."""
    summary = results.summary

    def suits(key: str) -> tuple[bool, bool, int]:
        values = summary[key].nunique()
        return key == _ADVICE_ERROR, summary[key].dtype.kind in "if" and values > 1, values

    x = max(results.axes, key=suits)
    return _plot(summary, x, measure, None, ax, "mean", measure == "ratio" and x == _ADVICE_ERROR)


def plot_chart(chart: Chart, ax: "Axes") -> "Axes":
    """Draw one figure of a study."""
    points = chart.points.rename(columns=lambda name: re.sub("^y", "ratio", name))
    _plot(points, "x", "ratio", "curve", ax, "mean", bounded="bound" in points)
    notes = [chart.caption, *[_STATISTICS["mean"][-1]] * ("ratio_low" in points)]
    describe(ax, chart.title, chart.x, chart.y, notes + notes_on_runs(points))
    return ax


def _plot(
    summary: "pd.DataFrame | Results",
    x: str,
    measure: str,
    by: str | Sequence[str] | None,
    ax: "Axes | None",
    statistic: str,
    bounded: bool = False,
) -> "Axes":
    from matplotlib.lines import Line2D

    if statistic not in _STATISTICS:
        raise ValueError(f'`statistic` must be "mean" or "median", not {statistic!r}')
    table = summary_table(summary)
    if (stem := str(measure).removesuffix("_median")) != measure and f"{stem}_q1" in table:
        measure, statistic = stem, "median"
    middle, lower, upper, band_note = _STATISTICS[statistic]
    y, y_name = f"{measure}{middle}", "median " * bool(middle) + measure_words(table, measure)
    keys = [by] if isinstance(by, str) else list(by or ())
    for name in (x, y, *keys, *[f"bound{middle}"] * bounded):
        if name not in table:
            raise ValueError(f"the summary has no column {name!r}; it has {list(table.columns)}")
    curves = _curves(table, x, keys, infer=by is None)
    scale = scale_note(table, y, [x, *keys])
    centres, low, high = (numbers_in(table, f"{measure}{end}") for end in (middle, lower, upper))
    ax = axes_or_new(ax)
    places, numeric = places_of(ax, table[x])
    first = sum(line.get_gid() == "curve" for line in ax.lines)
    entries, marks, shade = [], [], min(0.18, 0.6 / len(curves))
    irregular = np.any([_counts(table, status) for status in ("cycle", "budget", "error")], axis=0)
    applies = table[y].notna().to_numpy() | (_counts(table, "error") > 0)
    applies |= (_counts(table, "withheld") > 0) & ("benchmark" in SCALES.get(measure, ()))
    for k, (name, members) in enumerate(curves.items()):
        rows, look = np.array(members)[np.argsort(places[members])], series(first + k)
        rows = rows[applies[rows]]
        at = places[rows] + (0 if numeric else 0.5 * ((k + 0.5) / len(curves) - 0.5))
        colour, centre = look["color"], centres[rows]
        line = ax.plot(at, centre, gid="curve", **look if numeric else look | {"linestyle": ""})[0]
        entries.append((line, name or y_name))
        if numeric and np.isfinite(centre + high[rows]).all() and len(rows) > 1:
            ax.fill_between(at, low[rows], high[rows], color=colour, alpha=shade, linewidth=0)
        else:
            ax.vlines(at, low[rows], high[rows], color=colour, alpha=0.6, linewidth=2)
        if bounded:
            marker = "" if numeric and len(rows) > 1 else "_"
            dashed: dict[str, Any] = {"ls": "--", "lw": 1, "label": "proved bound"}
            ax.plot(
                at, numbers_in(table, f"bound{middle}")[rows], color=colour, marker=marker, **dashed
            )
        marks += mark_irregular(ax, at, centre, irregular[rows], colour, statistic)
    if bounded:
        entries.append((Line2D([], [], color=INK, linestyle="--", linewidth=1), "proved bound"))
    notes = [*scale, *[band_note] * bool(np.isfinite(low).any())]
    if (np.isfinite(low) & np.isnan(high) & np.isfinite(centres)).any():
        notes.append("A band that would reach infinity is not drawn.")
    if spans_decades(centres, 100):
        ax.set_yscale("log")
    plain_ticks(ax, "xy" if numeric else "y")
    title = f"{y_name} against {in_words(x)}"
    describe(ax, title, in_words(x), y_name, notes + notes_on_runs(table))
    add_legend(ax, entries + marks)
    return ax


def summary_table(summary: "pd.DataFrame | Results") -> "pd.DataFrame":
    """A summary with all its keys as columns, even those that were made its index."""
    table = summary.summary if isinstance(summary, Results) else summary
    return table.reset_index(drop=all(name is None for name in table.index.names))


def measure_words(table: "pd.DataFrame", measure: str) -> str:
    """The name of a measure in a summary, or in a table of differences."""
    return "difference in " * ("baseline" in table.attrs) + in_words(measure)


def notes_on_runs(table: "pd.DataFrame") -> list[str]:
    """What a reader must know of the runs behind a summary's means."""
    counts = {key: _counts(table, key).sum() for key in (*STATUSES, "withheld", "runs")}
    fates = {"error": "failed, and are left out", "withheld": "have no ratio"}
    notes = run_notes(counts, counts["runs"], fates)
    if "baseline" in table.attrs:
        axis, label = table.attrs["baseline"]
        notes.append(f"Each run is less its pair with {in_words(axis)} = {shown(label, 120)}.")
    return notes


def scale_note(table: "pd.DataFrame", y: str, asked: list[str]) -> list[str]:
    """A note that names the scale of `y`. It may differ only along a key that was `asked` for."""
    measure = re.sub("_(low|high|q1|median|q3)$", "", y)
    names = scale_names(scales := table[table[y].notna()], measure)
    if len(names) < 2:
        return [f"{capitalised(shown(name, 120))}." for name in names]
    keys = [key for key in SCALES[measure] if key in table]
    if any(scales[key].nunique() > 1 and not _SCALE_KEYS[key] & {*asked} for key in keys):
        raise ValueError(
            f"{y} is on different scales ({'; '.join(names[:3])}). Select the rows of one, or let"
            " compare or a Scenario score all mechanisms alike"
        )
    return ["The scales differ, so heights are no ranking."]


def _counts(table: "pd.DataFrame", name: str) -> Array:
    return np.nan_to_num(numbers_in(table, name))


def numbers_in(table: "pd.DataFrame", name: str) -> Array:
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
            name = ", ".join(map(_value_name, keys, values.values()))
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


def _value_name(key: str, value: object) -> str:
    if isinstance(value, str):
        return shown(value, LONGEST_NAME)
    return f"{in_words(key)} = {shown(value)}"


def spans_decades(values: Array, factor: float) -> bool:
    """Whether the finite values are positive, and differ by that factor."""
    known = values[np.isfinite(values)]
    return len(known) > 2 and bool(0 < known.min() <= known.max() / factor)


def places_of(ax: "Axes", column: "pd.Series[Any]") -> tuple[Array, bool]:
    """Each row's place on the horizontal axis, and whether the key is a number."""
    column = column.infer_objects()
    if column.dtype.kind in "iuf" and np.isfinite(values := column.to_numpy(dtype=float)).all():
        distinct = np.unique(values)
        if spans_decades(distinct, 30) and np.median(distinct) < distinct[-1] / 4:
            ax.set_xscale("log")
            ax.tick_params(axis="x", which="minor", labelbottom=False)
            if len(distinct) <= 9 and np.diff(steps := np.log(distinct)).min() > np.ptp(steps) / 12:
                ax.set_xticks(distinct)
        return values, True
    texts = [str(value) for value in column]
    order = {text: k for k, text in enumerate(dict.fromkeys(texts))}
    labels = [shown(text, 24) for text in order]
    if len({*labels}) < len(labels):  # cutting has made some alike
        labels = [f"{k}: {label}" for k, label in enumerate(labels, 1)]
    ax.set_xticks(range(len(order)), labels, parse_math=False)
    ax.set_xlim(-0.5, len(order) - 0.5)
    if len(labels) * max(map(len, labels)) > 60:
        for label in ax.get_xticklabels():
            label.set(rotation=30, ha="right")
    return np.array([order[text] for text in texts], dtype=float), False


def mark_irregular(
    ax: "Axes", at: Array, centres: Array, irregular: Mask, colour: str, statistic: str
) -> list[tuple[Any, str]]:
    """Ring the `irregular` points, and cross the places that have no value."""
    from matplotlib.lines import Line2D

    entries, missing = [], np.isnan(centres)
    ring: dict[str, Any] = {"marker": "o", "markersize": 11, "fillstyle": "none", "linestyle": ""}
    cross: dict[str, Any] = {"marker": "x", "markersize": 7, "linestyle": ""}
    if (partial := irregular & ~missing).any():
        ax.plot(at[partial], centres[partial], color=colour, gid="partial", **ring)
        entries.append((Line2D([], [], color=INK, **ring), "not all runs settled"))
    if missing.any():
        edge: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False}
        ax.plot(at[missing], np.zeros(missing.sum()), color=colour, gid="none", **cross, **edge)
        entries.append((Line2D([], [], color=INK, **cross), f"no finite {statistic}"))
    return entries

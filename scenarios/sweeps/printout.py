"""A summary in words and tables."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ...sim import Status
from ...sim.core.outcome import risk_words
from ...sim.results.statistics import ERROR, STATUSES
from ...support.figures import counted, figure, first_few, joined
from ...support.printout import Part, Table
from .rows import DONE, GAME, RESULT, SCALES
from .summary import DIFFERS

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = ("ratio", "held_out_risk", "honest_loss", "strategic_gain", "rounds")
#: Of any other result, a printout shows this many measures.
_MOST_SHOWN = 5
_TROUBLES = {
    "cycle": "cycled",
    "budget": "did not finish",
    "withheld": "had no ratio",
    ERROR: "failed",
}
_UNSETTLED = {
    "cycle": "cycled, and count by their mean over a period",
    "budget": "were cut short, and count by their later half",
}


def shown_measures(summary: "pd.DataFrame", kind: str) -> list[str]:
    """The measures that a printout shows: the main ones of a result, or all of a user's own."""
    names = _SHOWN if kind == GAME else [*map(str, summary)]
    found = [name for name in names if f"{name}_low" in summary and summary[name].notna().any()]
    if kind == RESULT:
        return sorted(found, key=lambda name: (name != "ratio", "." in name))[:_MOST_SHOWN]
    return found


def summary_parts(summary: "pd.DataFrame", labels: "pd.DataFrame", kind: str) -> list[Part]:
    """A table for each scale, under a line that names it; and what the means are over.

    `labels` has each row's place on the axes.
    """
    counts = [name for name in (*STATUSES, DONE) if name in summary and summary[name].any()]
    columns = {key: [f"{count:,}" for count in summary[key]] for key in ("runs", *counts)}
    bounds = {*summary["bounds"]} - {""} if kind == GAME else set()
    if len(bounds) > 1 and "bounds" not in labels:
        columns["bounds"] = summary["bounds"].tolist()
    for name in shown_measures(summary, kind):
        columns[name] = [*map(_estimate, *(summary[name + end] for end in ("", "_low", "_high")))]
    sources = [*(labels[key] for key in labels), *(summary[key] for key in columns)]
    numeric = [k for k, column in enumerate(sources) if column.dtype.kind in "iuf"]
    headings = [*map(str, labels), *(beside_axes(key, labels) for key in columns)]
    places = [[*map(str, labels[key].tolist())] for key in labels]
    rows = [*zip(*places, *columns.values(), strict=True)]
    scales = scales_of(summary) if kind else [""] * len(summary)
    parts: list[Part] = []
    for scale in dict.fromkeys(scales):
        alike = [row for row, found in zip(rows, scales, strict=True) if found == scale]
        parts += [*[scale] * bool(scale), Table(headings, alike, numeric)]
    if len(bounds) == 1:
        parts.append(f"Bounds: {bounds.pop()}.")
    parts.append("Means are over all runs that did not fail, ± half their 95% interval.")
    return [*parts, *_caveats(summary, kind)]


def finding(summary: "pd.DataFrame", labels: "pd.DataFrame", kind: str) -> str:
    """The range of the main measure over the grid, in a sentence. Empty if there is none."""
    names, scales = shown_measures(summary, kind), {*scales_of(summary)} if kind else {""}
    if not names or len(scales) > 1 or (kind == GAME and "ratio" not in names):
        return ""
    means = summary[names[0]]
    least, most, top = figure(means.min()), figure(means.max()), int(means.argmax())
    span = most if least == most else f"{least} to {most}"
    text = f"The measure {beside_axes(names[0], labels)} averages {span}"
    if kind == GAME:
        risk, benchmark = (
            summary[key].iloc[top] if key in summary else "" for key in SCALES["ratio"]
        )
        text = f"After play, the {risk_words(risk)} averages {span} times"
        text += f" that of the best {benchmark or 'fit'}"
    if least != most:
        text += ", and is highest at " + ", ".join(f"{k} = {labels[k].iloc[top]}" for k in labels)
    counts = {fate: summary[key].sum() for key, fate in _TROUBLES.items() if key in summary}
    if troubles := [f"{count:,} {fate}" for fate, count in counts.items() if count]:
        text += f"; of {counted(summary['runs'].sum(), 'run')}, {joined(troubles)}"
    return f"{text}."


def beside_axes(column: str, axes: Iterable[Any]) -> str:
    """A column's name in a table that also has the `axes`, one of which may have taken it."""
    measure = re.sub("_(low|high|q1|median|q3)$", "", column)
    return f"result_{column}" if {column, measure} & {*axes} else column


def other_equilibria(rules: Sequence[str]) -> list[str]:
    """A line on the `rules` that are known to have many equilibria, if there are any."""
    named = first_few(rules, 3, "; ")
    return [f"Other equilibria exist under {named}, and may be worse than these."] * bool(rules)


def _caveats(summary: "pd.DataFrame", kind: str) -> list[str]:
    """What a reader must know of the runs behind the means."""
    tallies = {Status.BUDGET.value: "{} cut short by the budget might have ended otherwise."}
    if kind:
        tallies["searched"] = "In {}, no improvement found by search: not a proof."
        tallies["withheld"] = "The mean ratio lacks {}: `withheld` says why."
        tallies["tied"] = "In {}, the tie rule chose among equally good fits."
    lines = [
        text.format(counted(count, "run"))
        for name, text in tallies.items()
        if name in summary and (count := summary[name].sum())
    ]
    if kind == GAME and (summary[Status.CYCLE] + summary[Status.BUDGET]).any():
        lines.insert(0, "Play that did not settle counts by its mean in the long run.")
    return lines


def run_notes(counts: Mapping[str, float], runs: float, fates: Mapping[str, str]) -> list[str]:
    """How many of the `runs` did not settle, and how many met each of the other `fates`."""
    return [
        f"{counts[key]:,.0f} of {runs:,.0f} runs {fate}."
        for key, fate in {**_UNSETTLED, **fates}.items()
        if counts.get(key)
    ]


def scales_of(summary: "pd.DataFrame") -> list[str]:
    """For each row, what its figures measure. One whose runs all failed goes with the others."""
    texts = []
    for row in summary.to_dict("records"):
        risk, benchmark, cost = (row.get(k, "") for k in ("risk_name", "benchmark", "cost_name"))
        parts = []
        if risk and "benchmark" in row and not benchmark:
            parts.append("No ratio, since the game has no benchmark.")
        elif risk:
            parts.append(f"Ratio: {ratio_words(risk, benchmark or 'fit')}.")
        parts += [f"Loss and gain: in {cost}."] * bool(cost)
        differs = DIFFERS in (risk, benchmark, cost)
        texts.append("No mean where the scale differs by run." if differs else " ".join(parts))
    return [text or next(filter(None, texts), "") for text in texts]


def ratio_words(risk_name: object, benchmark: object = None) -> str:
    """What a ratio measures or, with no benchmark, a risk."""
    words = risk_words(str(risk_name))
    return words if benchmark is None else f"{words} over that of the best {benchmark}"


def scale_names(table: "pd.DataFrame", measure: str) -> list[str]:
    """The different scales that a measure has in some runs or grid points, in words."""
    if not (keys := [key for key in SCALES.get(measure, ()) if key in table]):
        return []
    scales = table[keys].drop_duplicates().to_numpy()
    return [f"in {row[0]}" if keys == ["cost_name"] else ratio_words(*row) for row in scales]


def _estimate(mean: float, low: float, high: float) -> str:
    if mean != mean:
        return "–"
    if low != low:
        return f"{mean:.5g}"
    if high - low <= 1e-12 * abs(mean):  # it is all rounding
        return f"{mean:.5g} ± 0"
    if abs((high - mean) - (mean - low)) > 1e-6 * (high - low) + 1e-12 * abs(mean):  # it was cut
        return f"{mean:.5g} ({low:.3g} to {high:.3g})"
    return f"{mean:.5g} ± {float(f'{high - mean:.2g}'):g}"

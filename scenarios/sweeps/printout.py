"""A summary in words and tables."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...sim import Status
from ...sim.core.outcome import risk_words
from ...sim.results.statistics import STATUSES
from ...support.printout import Part, Table, counted
from .rows import DONE
from .summary import DIFFERS

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = ("ratio", "honest_loss", "strategic_gain", "rounds")
_UNSETTLED = {
    "cycle": "cycled, and count by their mean over a period",
    "budget": "were cut short, and count by their later half",
}


def summary_parts(summary: "pd.DataFrame", axes: Sequence[str]) -> list[Part]:
    """A table for each scale, under a line that names it; and what the means are over."""
    games = _is_of_games(summary)
    counts = [name for name in (*STATUSES, DONE) if name in summary and summary[name].any()]
    columns = {key: [*map(str, summary[key].tolist())] for key in axes}
    columns |= {key: [f"{count:,}" for count in summary[key]] for key in ("runs", *counts)}
    bounds = {*summary["bounds"]} - {""} if games and "bounds" not in axes else set()
    if len(bounds) > 1:
        columns["bounds"] = summary["bounds"].tolist()
    for name in _SHOWN if games else map(str, summary):
        if f"{name}_low" in summary and summary[name].notna().any():
            columns[name] = [
                *map(_estimate, *(summary[name + end] for end in ("", "_low", "_high")))
            ]
    numeric = [k for k, key in enumerate(columns) if summary[key].dtype.kind in "iuf"]
    rows = [*zip(*columns.values(), strict=True)]
    scales = scales_of(summary) if games else [""] * len(summary)
    parts: list[Part] = []
    for scale in dict.fromkeys(scales):
        alike = [row for row, found in zip(rows, scales, strict=True) if found == scale]
        parts += [*[scale] * bool(scale), Table([*columns], alike, numeric)]
    if len(bounds) == 1:
        parts.append(f"Bounds: {bounds.pop()}.")
    parts.append("Means are over all runs that did not fail, ± half their 95% interval.")
    return [*parts, *caveats(summary, axes)]


def _is_of_games(summary: "pd.DataFrame") -> bool:
    return "searched" in summary and "bounds" in summary


def caveats(summary: "pd.DataFrame", axes: Sequence[str]) -> list[str]:
    """What a reader must know of the runs behind the means."""
    games = _is_of_games(summary)
    tallies = {Status.BUDGET.value: "{} cut short by the budget might have ended otherwise."}
    if games:
        tallies["searched"] = "In {}, no improvement found by search: not a proof."
        tallies["withheld"] = "The mean ratio lacks {}: `withheld` says why."
        tallies["tied"] = "In {}, the tie rule chose among equally good fits."
    lines = [
        text.format(counted(count, "run"))
        for name, text in tallies.items()
        if name in summary and name not in axes and (count := summary[name].sum())
    ]
    if games and (summary[Status.CYCLE] + summary[Status.BUDGET]).any():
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


def _estimate(mean: float, low: float, high: float) -> str:
    if mean != mean:
        return "–"
    if low != low:
        return f"{mean:.5g}"
    if abs((high - mean) - (mean - low)) > 1e-6 * (high - low) + 1e-12 * abs(mean):  # it was cut
        return f"{mean:.5g} ({low:.3g} to {high:.3g})"
    return f"{mean:.5g} ± {float(f'{high - mean:.2g}'):g}"

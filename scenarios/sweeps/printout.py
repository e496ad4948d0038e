"""A summary as text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...games.printout import counted
from ...sim import Status
from ...sim.statistics import STATUSES
from .rows import DONE
from .summary import DIFFERS

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = ("ratio", "honest_loss", "strategic_gain", "rounds")


def summary_text(summary: "pd.DataFrame", axes: Sequence[str]) -> list[str]:
    """A table for each scale, under a line that names it; and what the means are over."""
    games = "searched" in summary and "bounds" in summary
    counts = [name for name in (*STATUSES, DONE) if name in summary and summary[name].any()]
    table = summary[[*axes, "runs", *counts, *["bounds"] * (games and "bounds" not in axes)]].copy()
    for name in _SHOWN if games else map(str, summary):
        if f"{name}_low" in summary and summary[name].notna().any():
            columns = (summary[name + end] for end in ("", "_low", "_high"))
            table[name] = [*map(_estimate, *columns)]
    scales = scales_of(summary) if games else [""] * len(summary)
    lines = []
    for scale in dict.fromkeys(scales):
        part = table[[found == scale for found in scales]]
        lines += [*[scale] * bool(scale), part.to_string(index=False, max_rows=200)]
    lines.append("Means are over all runs that did not raise, ± half their 95% interval.")
    return lines + caveats(summary, axes)


def caveats(summary: "pd.DataFrame", axes: Sequence[str]) -> list[str]:
    """What a reader must know of the runs behind the means."""
    games, lines = "searched" in summary and "bounds" in summary, []
    if games and (summary[Status.CYCLE] + summary[Status.BUDGET]).any():
        lines.append("Play that did not settle counts by its mean in the long run.")
    if cut := summary[Status.BUDGET].sum():
        lines.append(f"{counted(cut, 'run')} cut short by the budget might have ended otherwise.")
    if games and (searched := summary["searched"].sum()):
        lines.append(f"In {counted(searched, 'run')}, no improvement found by search: not a proof.")
    if games and "withheld" in {*summary} - {*axes} and (withheld := summary["withheld"].sum()):
        lines.append(f"The mean ratio lacks {counted(withheld, 'run')}: `withheld` says why.")
    if games and "tied" in {*summary} - {*axes} and (tied := summary["tied"].sum()):
        lines.append(f"In {counted(tied, 'run')}, the tie rule chose among equally good fits.")
    return lines


def scales_of(summary: "pd.DataFrame") -> list[str]:
    """For each row, what its figures measure. One whose runs all raised goes with the others."""
    texts = []
    for row in summary.to_dict("records"):
        risk, benchmark, cost = (row.get(k, "") for k in ("risk_name", "benchmark", "cost_name"))
        parts = [f"Ratio: mean {risk} over that of the best {benchmark or 'fit'}."] * bool(risk)
        if "benchmark" in row and risk and not benchmark:
            parts = ["No ratio, since the game has no benchmark."]
        parts += [f"Loss and gain: in {cost}."] * bool(cost)
        differs = DIFFERS in (risk, benchmark, cost)
        texts.append("No mean where the scale differs by run." if differs else " ".join(parts))
    return [text or next(filter(None, texts), "") for text in texts]


def _estimate(mean: float, low: float, high: float) -> str:
    if mean != mean:
        return "–"
    if low != low:
        return f"{mean:.5g}"
    if abs((high - mean) - (mean - low)) > 1e-6 * (high - low) + 1e-12 * abs(mean):  # it was cut
        return f"{mean:.5g} ({low:.3g} to {high:.3g})"
    return f"{mean:.5g} ± {float(f'{high - mean:.2g}'):g}"

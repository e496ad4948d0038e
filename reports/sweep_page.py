"""The page of a sweep."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ..scenarios import Results
from ..scenarios.sweeps.printout import caveats, scales_of
from ..scenarios.sweeps.results import failure_lines
from ..scenarios.sweeps.rows import holds_games
from ..sim.results.statistics import ERROR
from ..support.figures import joined
from ..support.printout import counted
from .choice import sweep_measures, sweep_plots
from .legend import LONGEST_NAME
from .numbers import typeset
from .page import check_page_name, page_axes, picture, write_page
from .style import shown
from .table import long_table

#: For each status, its column's heading and what its runs did.
_ENDINGS = {
    "equilibrium": ("At equilibrium", "reached an equilibrium"),
    "cycle": ("Cycled", "went round in a cycle"),
    "rest": ("At rest", "came to rest short of an equilibrium"),
    "budget": ("Cut short", "had not settled when stopped"),
    "error": ("Failed", "failed"),
    "done": ("Done", "finished"),
}
_MEANINGS = {
    "ratio": ("Ratio", "The error after play, over the least possible. At 1, nothing is lost."),
    "moves": ("Moves", "How many times an agent changed its reports."),
    "honest_loss": ("Honest agents' loss", "What they lose, against all-honest play."),
    "strategic_gain": ("Strategic agents' gain", "What they gain, against all-honest play."),
}


def write_sweep_page(
    results: Results,
    path: str | os.PathLike[str],
    title: str = "A sweep",
    notes: Iterable[str] = (),
) -> Path:
    """Write the page of a sweep: how its runs ended, its plots, and a row for each grid point.

    Args:
        results: What `sweep`, `compare` or `Results.load` returned.
        path: Where to write it. The name must end in .html.
        title: The line above the headline.
        notes: Sentences about its data.

    Returns:
        The page's path.
    """
    check_page_name(path)
    if not isinstance(results, Results):
        raise ValueError(f"a sweep's page shows Results, not a {type(results).__name__}")
    summary, runs = results.summary, results.runs
    if runs.empty:
        raise ValueError("this sweep has no finished runs to show")
    games = holds_games(runs)
    words = {m: _MEANINGS[m] if games else (shown(m), "") for m in sweep_measures(results)}
    plots, refusals = sweep_plots(results, page_axes)
    scales = scales_of(summary) if games else [""]
    mixed = len({*scales}) > 1
    return write_page(
        "sweep.html",
        path,
        title=title,
        headline=_headline(results, games and int(summary["searched"].sum())),
        grid={shown(key, 80): _values(summary[key].tolist()) for key in results.axes},
        caveats=[*caveats(summary, results.axes), *failure_lines(runs[ERROR]), *refusals],
        scale="The rows are on different scales, which the last column names."
        if mixed
        else scales[0],
        pictures=[picture(ax, *words[measure]) for measure, ax in plots.items()],
        points=_points(results, {m: name for m, (name, _) in words.items()}, scales * mixed),
        notes=[*([notes] if isinstance(notes, str) else notes), *results.notes],
    )


def _headline(results: Results, searched: int) -> str:
    counts = {_ENDINGS[status][1]: count for status, count in results.counts.items() if count}
    if searched:
        equilibrium = _ENDINGS["equilibrium"][1]
        counts[equilibrium] -= searched
        counts["stopped where search found no improvement"] = searched
    total, points = sum(counts.values()), counted(len(results.summary), "grid point")
    parts = [f"{'all' if n == total > 1 else f'{n:,}'} {did}" for did, n in counts.items() if n]
    return f"Of {counted(total, 'run')} at {points}, {joined(parts)}."


def _values(column: list[Any]) -> str:
    texts = [
        shown(value, LONGEST_NAME) if isinstance(value, str) else typeset(shown(value))
        for value in dict.fromkeys(column)
    ]
    if len(texts) > 12:
        return f"{', '.join(texts[:3])}, …, {texts[-1]} ({len(texts):,} values)"
    return ", ".join(texts)


def _points(results: Results, names: dict[str, str], scales: list[str]) -> dict[str, Any]:
    import pandas as pd

    summary = results.summary
    columns = {key: summary[key] for key in results.axes}
    headings = {"runs": "Runs"} | {s: _ENDINGS[s][0] for s, n in results.counts.items() if n}
    for measure, name in names.items():
        headings[measure] = name
        if summary[f"{measure}_low"].notna().any():
            headings |= {f"{measure}_low": f"{name}: low", f"{measure}_high": f"{name}: high"}
        if measure == "ratio" and "bound_low" in summary and summary["bound"].notna().any():
            headings["bound"] = "Proved bound"
    for key, heading in headings.items():
        columns[f"{heading} ({key})" if heading in columns else heading] = summary[key]
    if scales:
        columns["Scale of the row"] = pd.Series(scales)
    return long_table(columns, np.arange(len(summary)), len(results.axes), digits=5)

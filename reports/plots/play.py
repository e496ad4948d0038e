"""Play over time: the reports, the gap, and a cycle's orbit."""

from collections.abc import Hashable
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents import Population
from ...sim import Phase, Played, Run, certify
from ...sim.analysis.stability import predicted_rate, rate_text
from ...support.arrays import Array, Indices
from .ballots import projects_of
from .legend import add_legend
from .style import (
    BLUE,
    GREY,
    INK,
    PALE,
    RED,
    Marks,
    axes_or_new,
    describe,
    plain_ticks,
    sample,
    sampled,
    series,
    shown,
)

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

MOST_LINES = 30
MOST_NAMED = 8
#: Each point of the gap costs a fresh fit, so large tables get fewer: about this many rows in all.
_GAP_ROWS = 2_000_000
_CROWD: dict[str, Any] = {"color": BLUE, "alpha": 0.5, "linewidth": 1, "marker": "."}


def phases_of(run: Played) -> tuple[Phase, ...]:
    """The phases of a run, or the one phase given."""
    if not isinstance(run, Phase | Run):
        raise ValueError(
            f"this shows play, so it needs a Run, not a {type(run).__name__}."
            " Play the game: Simulator(game, people).run()"
        )
    return run.phases if isinstance(run, Run) else (run,)


def recorded_rounds(phase: Phase, most: int) -> list[int]:
    """Up to about `most` rounds of a phase, with the first and the last, denser at the start."""
    if phase.rounds <= most:
        return list(range(phase.began, phase.ended + 1))
    early = np.geomspace(1, phase.rounds, most // 2)
    spread = np.append(early, np.linspace(0, phase.rounds, most // 2)).round().astype(int)
    return [phase.began + int(k) for k in np.unique(spread)]


def flat_rows(people: Population, trace: "pd.DataFrame") -> Indices:
    """For each change in a trace, its row of `people.split_points()`."""
    rows: Indices = trace["row"].to_numpy()
    return rows * people.dimensions + trace["coordinate"].to_numpy() if people.dimensions else rows


def _row_name(phase: Phase, people: Population, row: int) -> str:
    """What to call a row of `people`, who are the phase's with their points split."""
    name = people.names.item(people.owner[row])
    agent = shown(name, 24) if isinstance(name, str) else f"agent {shown(name, 24)}"
    if projects := projects_of(phase.game, phase.people):
        return f"{agent}, {projects[row % len(projects)]}"
    if (dimensions := phase.people.dimensions or 1) > 1:
        return f"{agent}, coordinate {row % dimensions}"
    return agent if people.sizes[people.owner[row]] == 1 else f"{agent}, row {row}"


def mark_events(ax: "Axes", phases: tuple[Phase, ...]) -> list[str]:
    """Mark where each later phase begins. Returns the notes that the plot then needs."""
    ax.locator_params(axis="x", integer=True, nbins=7)
    plain_ticks(ax, "x")
    for k, phase in enumerate(phases[1:], 1):
        ax.axvline(phase.began, color=INK, linewidth=0.8, linestyle=":")
        if len(phases) <= 6:
            place: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "va": "top"}
            box = {"facecolor": "white", "edgecolor": PALE, "boxstyle": "round,pad=0.2"}
            ax.text(phase.began, 0.99, str(k), ha="center", fontsize=8, bbox=box, **place)
    causes = [f"{k}: {shown(phase.cause, 60)}." for k, phase in enumerate(phases[1:], 1)]
    return causes if len(phases) <= 6 else ["Dotted lines mark events."]


def _over_time(ax: "Axes", phases: tuple[Phase, ...]) -> list[str]:
    """`mark_events`, for a plot that is drawn from the trace."""
    notes = mark_events(ax, phases)
    if not all(phase.trace_complete for phase in phases):
        notes.append("The trace is cut short: after it ends, only the last state is known.")
    return notes


def plot_reports(run: Played, ax: "Axes | None" = None, *, label: str = "report") -> "Axes":
    """Draw each row's report against the round, with a mark at each event.

    Of more than 30 rows, a sample is drawn: with no events, a sample of those that moved. Up to 8
    rows are named in a legend.

    Args:
        run: A run or a phase.
        ax: The axes to draw on. By default those of a new figure.
        label: The name of the vertical axis.

    Returns:
        The axes.
    """
    phases, ax = phases_of(run), axes_or_new(ax)
    # A row is followed through the phases as its agent's kth, since events renumber the rows.
    followed: dict[tuple[Hashable, int], str] = {}
    crowded = len(phases) == 1 and run.reports.size > MOST_LINES
    moved = np.arange(0)
    if crowded and run.trace_complete:
        moved = np.unique(flat_rows(run.people, run.trace))
    for phase in phases:
        people = phase.people.split_points()
        pool = moved if len(moved) else np.arange(len(people.y))
        for row in pool[sample(len(pool), MOST_LINES)].tolist():
            own = int(np.searchsorted(people.rows(people.owner[row]), row))
            words = _row_name(phase, people, row)
            followed.setdefault((people.names.item(people.owner[row]), own), words)
    keys = list(followed)
    keys = [keys[k] for k in sample(len(keys), MOST_LINES)]
    named, entries = len(keys) <= MOST_NAMED, []
    ends = [phase.began for phase in phases[1:]] + [phases[-1].ended]
    for phase, end in zip(phases, ends, strict=True):
        people, trace = phase.people.split_points(), phase.trace
        marks = Marks(len(people.y), len(people.y), "rows", people.sample_weight)
        changed = flat_rows(phase.people, trace)
        when, value = trace["round"].to_numpy(), trace["report"].to_numpy()
        known = end if phase.trace_complete else max(when.max(initial=0) - 1, phase.began)
        for k, (name, own) in enumerate(keys):
            if name not in people.positions or own >= people.sizes[people.positions[name]]:
                continue
            row = people.rows(people.positions[name])[own]
            mine = (changed == row) & (when <= known)
            values = np.append(phase.start.flat[row], value[mine])
            look = series(k) if named else _CROWD
            rounds = np.concatenate([[phase.began], when[mine], [known]])
            dense = len(rounds) > 500  # as vectors, such lines would bloat a page
            steps: dict[str, Any] = look | {
                "marker": "",
                "drawstyle": "steps-post",
                "rasterized": dense,
                "label": followed[name, own],
            }
            ax.plot(rounds, np.append(values, values[-1]), **steps)
            last = ax.plot([end], [phase.reports.flat[row]], zorder=3, **look)[0]
            area = 1 if marks.areas is None else marks.areas[row]
            last.set(label=followed[name, own], markersize=last.get_markersize() * area**0.5)
            entries.append((last, followed[name, own]))
    rows = max(len(followed), *(phase.reports.size for phase in phases))
    things = "coordinates" if run.people.dimensions else "rows"
    things = "shares" if projects_of(run.game, run.people) else things
    notes = sampled(len(keys), rows, things)
    if 0 < len(moved) < rows:
        notes = sampled(len(keys), len(moved), f"{things} that moved")
        notes.append(f"{things.title()} that never moved ({rows - len(moved):,}) are not drawn.")
    notes += marks.notes + _over_time(ax, phases)
    describe(ax, "Reports, round by round", "round", shown(label), notes)
    plain_ticks(ax, "y")
    add_legend(ax, entries if named else [])
    return ax


def _draw_predicted_rate(
    ax: "Axes", phase: Phase, rounds: Array, gaps: Array
) -> "tuple[Line2D, str] | None":
    """A line of the predicted slope, through the last gap that is well above the tolerance."""
    clear = np.flatnonzero(gaps > 10 * phase.certificate.tolerance)
    if len(clear) < 3 or (rate := predicted_rate(phase)) is None or not 1e-12 < rate < 1:
        return None
    round_, gap = rounds[clear[-1]], gaps[clear[-1]]
    heights = np.array([np.nanmax(gaps), phase.certificate.tolerance])
    span = np.clip(round_ + np.log(heights / gap) / np.log(rate), rounds[0], rounds[-1])
    line = ax.plot(span, gap * rate ** (span - round_), color=INK, linestyle=":", zorder=3)[0]
    return line, f"predicted: × {rate_text(rate)} a round"


def plot_gap(run: Played, ax: "Axes | None" = None) -> "Axes":
    """Draw the gap, which is how far play is from an equilibrium, round by round on a log scale.

    A dashed line marks the tolerance. Where `stability` applies to the play, a dotted line falls
    at the rate that it predicts. The gap is measured at up to 120 rounds of each phase, and at
    fewer for large tables or where best responses need a search.

    Args:
        run: A run or a phase.
        ax: The axes to draw on. By default those of a new figure.

    Returns:
        The axes.
    """
    phases, ax = phases_of(run), axes_or_new(ax)
    floor = min(phase.certificate.tolerance for phase in phases) / 10
    entries, notes = [], []
    for phase in phases:
        most = int(np.clip(_GAP_ROWS // len(phase.reports), 8, 120))
        rounds = recorded_rounds(phase, most if phase.certificate.exact else 12)
        states = phase.replay(rounds[:-1])
        found = [np.nan if r is None else certify(phase.game, phase.people, r).gap for r in states]
        gaps = np.array([*found, phase.certificate.gap])
        tiny, marker = gaps < floor, "o" if len(rounds) <= 40 or np.isnan(gaps).any() else ""
        line = ax.plot(rounds, np.maximum(gaps, floor), color=BLUE, marker=marker, markersize=3.5)
        span = [rounds[0], rounds[-1]]
        limit = ax.plot(span, [phase.certificate.tolerance] * 2, color=RED, linestyle="--")
        entries += [(line[0], "gap"), (limit[0], "tolerance")]
        if tiny.any():
            below = ax.plot(np.array(rounds)[tiny], np.full(tiny.sum(), floor), "v", color=BLUE)
            entries.append((below[0], "lower still, or zero"))
        if predicted := _draw_predicted_rate(ax, phase, np.array(rounds), gaps):
            entries.append(predicted)
            notes.append("The predicted rate holds only near the equilibrium.")
        if len(rounds) <= phase.rounds:
            notes.append("Measured at a sample of the rounds.")
        if not phase.certificate.exact:
            notes.append("Found by search, so the true gap may be larger.")
    ax.set_yscale("log")
    notes = [*dict.fromkeys(notes), *_over_time(ax, phases)]
    describe(ax, "How far play is from an equilibrium", "round", "gap (labels' units)", notes)
    add_legend(ax, entries)
    return ax


def plot_orbit(run: Played, ax: "Axes | None" = None) -> "Axes":
    """Draw a cycle, in the plane of the two reports that swing the most.

    Args:
        run: A run or a phase that cycled. Of several cycles, the last is drawn.
        ax: The axes to draw on. By default those of a new figure.

    Returns:
        The axes.
    """
    cycles = [(phase, phase.cycle) for phase in phases_of(run) if phase.cycle]
    if not cycles:
        raise ValueError(f"plot_orbit draws a cycle, but this run's status is {run.status}")
    (phase, cycle), ax = cycles[-1], axes_or_new(ax)
    states, people = cycle.states.reshape(len(cycle.states), -1), phase.people.split_points()
    rows = np.sort(np.argsort(-np.ptp(states, axis=0), kind="stable")[:2])
    names = [f"report of {_row_name(phase, people, row)}" for row in rows]
    points, entries, whole = states[:, rows], [], len(cycle.states) == cycle.period
    if len(rows) == 1:
        points = np.column_stack([points, np.roll(points, -1)])[: None if whole else -1]
        names.append("its report a round later")
    else:
        first = range(phase.began, phase.began + min(phase.rounds, 200) + 1)
        path = np.array([r.flat[rows] for r in phase.replay(first) if r is not None])
        way = ax.plot(*path.T, color=PALE, linewidth=1, marker=".")[0]
        start = ax.plot(*path[0], "s", color=GREY, markersize=10, fillstyle="none")[0]
        entries = [(start, "start"), (way, "the way in")]
    loop = np.vstack([points, points[:1]]) if whole else points
    few = len(points) <= 24
    dots = ax.plot(*loop.T, color=RED, marker="o", linestyle="" if few else "-", zorder=3)[0]
    arrow = {"arrowstyle": "-|>", "color": RED, "connectionstyle": "arc3,rad=0.15", "shrinkB": 5}
    for here, there in pairwise(loop if few else ()):
        ax.annotate("", tuple(there), tuple(here), arrowprops=arrow)
    notes = ["Each point is the end of a round."]
    if phase.reports.size > 2:
        notes.append(f"The 2 of {phase.reports.size:,} reports that swing the most.")
    if not whole:
        notes.append(f"Only the first {len(points):,} states were kept.")
    ax.margins(0.12)
    describe(ax, f"A cycle of {cycle.period:,} rounds", names[0], names[1], notes)
    plain_ticks(ax, "xy")
    add_legend(ax, [*entries, (dots, "cycle")])
    return ax

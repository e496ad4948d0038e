"""The frames of the page's replay: a sample of the rows, at a sample of the moves."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..audits.wording.figures import error_of, figure
from ..games import NoFit
from ..games.arrays import Array, Indices
from ..sim import Phase, Played, evaluate
from ..sim.trace import apply_changes
from .fit import layout, state_of
from .play import phases_of
from .style import sample, sampled, shown

MOST_ROWS, MOST_FRAMES, MOST_PHASES = 250, 80, 12
#: Each frame costs a fresh fit, so large tables get fewer: about this many rows in all.
_FITTED_ROWS = 15_000_000


def replay(run: Played, label: str = "label", features: tuple[str, ...] = ()) -> dict[str, Any]:
    """What replay.js draws: a scene for each phase, and frames that each name their scene."""
    phases = phases_of(run)
    last = len(phases) - 1
    chosen = [*sample(last, MOST_PHASES - 1).tolist(), last]
    scenes: list[dict[str, Any]] = []
    frames, notes = [], sampled(len(chosen), len(phases), "phases")
    for number in chosen:
        phase = phases[number]
        placed = layout(phase, MOST_ROWS, features)
        most = min(MOST_FRAMES, _FITTED_ROWS // len(phase.reports)) // len(chosen)
        lead = f"Phase {number}, after {shown(phase.cause, 80)}. " if number else ""
        for caption, reports in _states(phase, max(most, 4)):
            try:
                outcome = evaluate(phase.game, phase.people, reports)
            except NoFit:  # partway through moves made at once, which no fit ever saw
                continue
            name, error = error_of(outcome)
            frames.append(
                {
                    "scene": len(scenes),
                    "caption": lead + caption,
                    "error": f"The {name} is {figure(error)}",
                    "reports": _rounded(placed.pick(reports)),
                    "fit": _rounded(placed.fit(phase, reports, outcome.predictions)),
                }
            )
        honest = placed.fit(phase, phase.people.y, phase.honest.predictions)
        scene = {key: getattr(placed, key) for key in ("name", "honest_line", "fit_line", "ranked")}
        scene |= {"x": _rounded(placed.across), "truth": _rounded(placed.pick(phase.people.y))}
        scenes.append(scene | {"along": _rounded(placed.along), "honest": _rounded(honest)})
    notes += placed.notes
    return {"label": shown(label), "scenes": scenes, "frames": frames, "notes": notes}


def _rounded(values: Array) -> list[float]:
    """Rounded to far less than a pixel, which keeps the page small."""
    spread = float(np.ptp(values))
    digits = 6 + max(int(np.log10(np.abs(values).max() / spread)), 0) if spread else 8
    return [float(f"{value:.{digits}g}") for value in values]


def _states(phase: Phase, most: int) -> Iterator[tuple[str, Array]]:
    """The start, the reports after some of the moves, and the end, each with its caption."""
    trace = phase.trace
    moves, rounds, rows, values = (trace[c].to_numpy() for c in ("move", "round", "row", "report"))
    truthful = np.array_equal(phase.start, phase.people.y)
    yield "The start: everyone tells the truth." if truthful else "The start.", phase.start
    reports, done = phase.start.copy(), 0
    for end in _cuts(moves, rounds, most).tolist():
        apply_changes(reports, rows[done:end], values[done:end])
        done = end
        name = phase.people.names.item(phase.people.owner[rows[end - 1]])
        who = f", by “{shown(name)}”" if isinstance(name, str) else ""
        yield (
            f"Round {rounds[end - 1]:,}, move {moves[end - 1] + 1:,} of {phase.moves:,}{who}.",
            reports,
        )
    yield f"The end, round {phase.began + phase.rounds:,}: {state_of(phase)}.", phase.reports


def _cuts(moves: Indices, rounds: Indices, most: int) -> Indices:
    """Where in the trace to stop: half the stops in the first round, which moves the fit most."""
    ends = np.flatnonzero(np.diff(moves, append=-1)) + 1
    if len(ends) <= most:
        return ends
    first = int((rounds[ends - 1] == rounds[0]).sum())
    early = np.linspace(0, first - 1, min(first, most // 2))
    later = first - 1 + np.geomspace(1, max(len(ends) - first, 1), most - len(early))
    stops = np.append(early, later).round().astype(np.intp).clip(max=len(ends) - 1)
    return np.unique(ends[stops])

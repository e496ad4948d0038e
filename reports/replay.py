"""The frames of the page's replay: a sample of the rows, at a sample of the moves."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..audits.wording.figures import error_of, figure
from ..games import NoFit
from ..games.arrays import Array, Indices
from ..sim import Phase, Played, evaluate
from ..sim.trace import apply_changes
from .fit import layout, state_of
from .plane import Plane
from .play import flat_rows, phases_of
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
        scene = _in_a_plane(phase) if phase.people.dimensions else _by_row(phase, features)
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
                    **scene.frame(reports, outcome.predictions),
                }
            )
        scenes.append(scene.still)
    notes += scene.notes
    label = scene.still.get("label", shown(label))
    return {"label": label, "scenes": scenes, "frames": frames, "notes": notes}


class _Scene(NamedTuple):
    """What stands `still` in a phase, and how to draw a `frame` of reports and predictions."""

    still: dict[str, Any]
    frame: Callable[[Array, Array], dict[str, list[float]]]
    notes: list[str]


def _by_row(phase: Phase, features: tuple[str, ...]) -> _Scene:
    placed = layout(phase, MOST_ROWS, features)

    def frame(reports: Array, predictions: Array) -> dict[str, list[float]]:
        fit = placed.fit(phase, reports, predictions)
        return {"reports": _rounded(placed.pick(reports)), "fit": _rounded(fit)}

    truthful = frame(phase.people.y, phase.honest.predictions)
    still = {key: getattr(placed, key) for key in ("name", "honest_line", "fit_line", "ranked")}
    still |= {"x": _rounded(placed.across), "along": _rounded(placed.along)}
    still |= {"truth": truthful["reports"], "honest": truthful["fit"]}
    return _Scene(still, frame, placed.notes)


def _in_a_plane(phase: Phase) -> _Scene:
    """Here reports and outcomes move across as well, so each has its own places."""
    plane = Plane(phase, MOST_ROWS)

    def frame(reports: Array, predictions: Array) -> dict[str, list[float]]:
        columns = *plane.agents(reports).T, *plane.outcomes(predictions).T
        keys = "reports_x", "reports", "fit_x", "fit"
        return dict(zip(keys, map(_rounded, columns), strict=True))

    truthful = frame(phase.people.y, phase.honest.predictions).values()
    still: dict[str, Any] = dict(zip(("x", "truth", "honest_x", "honest"), truthful, strict=True))
    still |= {"name": plane.names[0], "label": plane.names[1], "plane": not plane.on_a_line}
    return _Scene(still, frame, plane.notes)


def _rounded(values: Array) -> list[float]:
    """Rounded to far less than a pixel, which keeps the page small."""
    spread = float(np.ptp(values))
    digits = 6 + max(int(np.log10(np.abs(values).max() / spread)), 0) if spread else 8
    return [float(f"{value:.{digits}g}") for value in values]


def _states(phase: Phase, most: int) -> Iterator[tuple[str, Array]]:
    """The start, the reports after some of the moves, and the end, each with its caption."""
    trace = phase.trace
    moves, rounds, values = (trace[column].to_numpy() for column in ("move", "round", "report"))
    rows = flat_rows(phase.people, trace)
    truthful = np.array_equal(phase.start, phase.people.y)
    yield "The start: everyone tells the truth." if truthful else "The start.", phase.start
    reports, done = phase.start.copy(), 0
    for end in _cuts(moves, rounds, most).tolist():
        apply_changes(reports, rows[done:end], values[done:end])
        done = end
        name = trace["agent"].iloc[end - 1]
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

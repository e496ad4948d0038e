"""The frames of a page's replay: states that really occurred, each visibly unlike the last."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...sim import Phase, Played, evaluate
from ...sim.play.records import apply_changes
from ...support.arrays import Array, Indices
from ...support.figures import counted, joined, quoted
from ..plots.fit import state_of
from ..plots.play import flat_rows, phases_of
from ..plots.style import sample, sampled, shown
from .columns import number
from .harm import resolved_error
from .scene import Scene, scene_of

MOST_FRAMES, MOST_PHASES = 80, 12
#: Each frame costs a fresh fit, so large tables get fewer: about this many rows in all.
_FITTED_ROWS = 15_000_000
#: A move of less than this share of the picture, a few pixels, cannot be seen.
_PIXEL = 1 / 100
_MOST_NAMED = 3


def replay(
    run: Played,
    label: str = "label",
    features: Sequence[str] = (),
    names: np.ndarray | None = None,
    notes: Sequence[str] = (),
) -> dict[str, Any]:
    """What replay.js draws: a scene for each phase, and frames that each name their scene.

    In a run of one phase, `names` may stand for the agents' own. `notes` go above it.
    """
    phases = phases_of(run)
    last = len(phases) - 1
    chosen = [*sample(last, MOST_PHASES - 1).tolist(), last]
    scenes: list[dict[str, Any]] = []
    frames, notes = [], [*notes, *sampled(len(chosen), len(phases), "phases")]
    for k in chosen:
        phase = phases[k]
        called = phase.people.names if names is None else names
        scene = scene_of(phase, label, features, called)
        most = min(MOST_FRAMES, _FITTED_ROWS // len(phase.reports)) // len(chosen)
        lead = f"Phase {k}, after {shown(phase.cause, 80)}. " if k else "Phase 0. " * bool(last)
        for frame in _Film(phase, scene, called).frames(max(most, 4)):
            frames.append(frame | {"scene": len(scenes), "caption": lead + frame["caption"]})
        scenes.append(scene.still)
    return {"scenes": scenes, "frames": frames, "notes": [*notes, *scene.notes]}


class _Film:
    """One phase's frames. A state is known by how many rows of the trace lead to it."""

    def __init__(self, phase: Phase, scene: Scene, names: np.ndarray) -> None:
        self._phase, self._scene, self._names = phase, scene, names
        trace = phase.trace
        self._moves, self._rounds, self._before, self._after = (
            trace[column].to_numpy() for column in ("move", "round", "previous", "report")
        )
        self._rows, self._stops = flat_rows(phase.people, trace), phase.trace_stops
        self._movers = phase.people.owner[trace["row"].to_numpy()]
        # A pixel each way: the picture's axes span the truth, the honest fit and every report.
        width = phase.people.dimensions or 1
        drawn = phase.people.y, phase.honest.predictions, phase.start, phase.reports
        still = np.concatenate(drawn).reshape(-1, width)
        spans = [
            np.ptp(np.append(still[:, k], self._after[self._rows % width == k]))
            for k in range(min(width, 2))
        ]
        if "projects" in scene.still:
            spans = [np.ptp(scene.still.get("corners", [0, *scene.still["truth"]]))]
        self._pixel = _PIXEL * float(max(spans))

    def frames(self, most: int) -> list[dict[str, Any]]:
        """The start, up to about `most` states on the way, and the end."""
        phase, reports = self._phase, self._phase.start.copy()
        liars = phase.liars(reports)
        start = (
            f"The start: {liars:,} of {counted(len(phase.people), 'agent')} away from the truth."
        )
        last = self._frame(reports)
        frames = [last | {"caption": start if liars else "The start: everyone tells the truth."}]
        applied = seen = 0
        for end in self._cuts(most).tolist():
            apply_changes(reports, self._rows[applied:end], self._after[applied:end])
            applied = end
            if self._apart(last, frame := self._frame(reports)):
                frames.append(frame | {"caption": self._caption(seen, end)})
                last, seen = frame, end
        frame = self._frame(phase.reports)
        caption = f"The end, round {phase.ended:,}: {state_of(phase)}"
        if left := phase.moves - (int(self._moves[seen - 1]) + 1 if seen else 0):
            largest = np.abs(self._after[seen:] - self._before[seen:]).max(initial=0)
            unseen = " too small to see" * bool(phase.trace_complete and largest <= 2 * self._pixel)
            caption += f", after {counted(left, 'more move')}{unseen}"
        if seen and not self._apart(last, frame):  # a step of its own would move nothing
            caption = f"{frames.pop()['caption']} {caption}"
        return [*frames, frame | {"caption": caption + "."}]

    def _frame(self, reports: Array) -> dict[str, Any]:
        outcome = evaluate(self._phase.game, self._phase.people, reports)
        name, error = resolved_error(self._phase, outcome)
        drawn = self._scene.frame(reports, outcome.predictions)
        return {"error": f"The {name} is {number(error)}", **drawn}

    def _apart(self, first: dict[str, Any], second: dict[str, Any]) -> bool:
        return any(
            len(first[key]) != len(second[key])
            or np.abs(np.subtract(first[key], second[key])).max() > self._pixel
            for key in first.keys() - {"error"}
        )

    def _cuts(self, most: int) -> Indices:
        """Where to stop: half the stops in the first round, and none once nothing more shows."""
        ends, phase = self._stops, self._phase
        if phase.trace_complete:
            far = np.abs(self._before - phase.reports.flat[self._rows]) > self._pixel
            ends = ends[: np.searchsorted(ends, np.flatnonzero(far).max(initial=-1) + 1) + 1]
        if len(ends) <= most:
            return ends
        first = int((self._rounds[ends - 1] == self._rounds[0]).sum())
        early = np.linspace(0, first - 1, min(first, most // 2))
        later = first - 1 + np.geomspace(1, max(len(ends) - first, 1), most - len(early))
        stops = np.append(early, later).round().astype(np.intp).clip(max=len(ends) - 1)
        return np.unique(ends[stops])

    def _caption(self, begin: int, end: int) -> str:
        """When the trace's rows from `begin` to `end` were played, and who moved in them."""
        rounds = _span("Round", self._rounds[begin], self._rounds[end - 1])
        moves = _span("move", self._moves[begin] + 1, self._moves[end - 1] + 1)
        steps = np.abs(self._after[begin:end] - self._before[begin:end])
        sizes = np.bincount(self._movers[begin:end], steps)
        count = int(np.count_nonzero(sizes))
        largest = np.argsort(-sizes, kind="stable")[: min(count, _MOST_NAMED)]
        who = [
            quoted(name) if isinstance(name, str) else f"agent {shown(name)}"
            for name in self._names[largest].tolist()
        ]
        who += [counted(count - len(who), "other")] * (count > len(who))
        one_step = np.ptp(np.searchsorted(self._stops, [begin, end], "right")) == 1
        at_once = " at once" * bool(one_step and self._moves[begin] != self._moves[end - 1])
        return f"{rounds}, {moves} of {self._phase.moves:,}, by {joined(who)}{at_once}."


def _span(noun: str, first: int, last: int) -> str:
    return f"{noun} {first:,}" if first == last else f"{noun}s {first:,} to {last:,}"

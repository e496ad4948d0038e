"""Points in the plane: where agents are, what they report, and where the rule lands."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...games.points.centres import best_point
from ...sim import Played, evaluate
from ...sim.analysis.examining.instances import advice_of
from ...sim.results.profile import Profile
from ...support.arrays import Array
from .ballots import CORNERS, best_division, draw_triangle, projects_of
from .legend import add_legend
from .style import BLUE, GREEN, GREY, INK, PALE, PINK, RED, Marks, describe, draw_marks, plain_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The way that the outcome went is drawn through at most this many rounds.
_MOST_ROUNDS = 40


class Plane:
    """How a result's points are drawn: at most `most` agents, by their first two coordinates.

    Points on a line are stacked instead, from the lowest true one to the highest. Ballots on
    three `projects` are placed on a triangle.
    """

    def __init__(self, result: Profile, most: int) -> None:
        truth = result.people.y
        count, dimensions = truth.shape
        marks = Marks(count, most, "agents", result.people.sample_weight)
        self.kept, self.areas, self.notes = marks.kept, marks.areas_of(marks.kept), marks.notes
        self._heights = np.argsort(np.argsort(truth[:, 0], kind="stable")) + 1.0
        self.on_a_line = dimensions == 1
        self.names = "first coordinate", "second coordinate"
        if self.on_a_line:
            self.names = "place", "agents, from left to right"
        self.projects = projects_of(result.game, result.people)
        if dimensions > 2 and not self.projects:
            self.notes.append(f"The first 2 of {dimensions} coordinates.")

    def everyone(self, points: Array) -> Array:
        """Where to draw a point for each agent."""
        return np.column_stack([points, self._heights]) if self.on_a_line else self._flat(points)

    def agents(self, points: Array) -> Array:
        """The same, for the agents that are `kept`."""
        return self.everyone(points)[self.kept]

    def outcomes(self, points: Array) -> Array:
        """Where to draw predictions: once, if all agents share one."""
        if np.ptp(points, axis=0).any():
            return self.agents(points)
        return np.array([[points[0, 0], 0.0]]) if self.on_a_line else self._flat(points[:1])

    def _flat(self, points: Array) -> Array:
        return points @ CORNERS if self.projects else points[:, :2]


def draw_plane(result: Profile, ax: "Axes", title: str, most: int) -> None:
    """Draw the true points and the reports, the outcome of each, the best point and any advice."""
    from matplotlib.collections import LineCollection

    plane, people, outcome = Plane(result, most), result.people, result.outcome
    truth, reports = plane.agents(people.y), plane.agents(result.reports)
    few = len(truth) <= 60
    if few:
        ax.add_collection(LineCollection([*np.stack([truth, reports], 1)], color=PALE, lw=0.8))
    dots: dict[str, Any] = {"ms": 6 if few else 2.5, "alpha": 1 if few else 0.55}
    entries: list[tuple[Any, str]] = []

    def mark(
        name: str, places: Array, marker: str, colour: str, areas: Array | None = None, **look: Any
    ) -> None:
        line = draw_marks(ax, places, areas, marker=marker, color=colour, zorder=3, **look)
        entries.append((line, name))

    mark("truth", truth, "o", GREY, plane.areas, mew=0, **dots)
    mark("report", reports, "x", PINK, plane.areas, mew=1.2, **dots)
    if len(way := _way(result, plane)) > 1:
        mark("outcome by round", way, ".", RED, linestyle="-", lw=0.8, ms=3, alpha=0.6)
    advice = np.ravel(advice_of(result.game))
    if advice.dtype.kind in "fi" and advice.shape == people.y.shape[1:]:
        mark("advice", plane.outcomes(advice[None]), "^", INK, ms=8, fillstyle="none")
    if outcome.q == 1 or (outcome.q is not None and not plane.projects):
        if plane.projects:
            name, best = "best division", best_division(people)
        else:
            name, best = "best point", best_point(people.y, outcome.q, people.sample_weight)
        mark(name, plane.outcomes(best[None]), "o", GREEN, ms=15, fillstyle="none", mew=1.5)
    lottery = "expected " * hasattr(result.model, "probabilities")
    honest, bent = plane.outcomes(result.honest.predictions), plane.outcomes(outcome.predictions)
    mark(f"{lottery}honest outcome", honest, "s", BLUE, ms=9, mew=0)
    mark(f"{lottery}outcome", bent, "D", RED, ms=6.5, mec="white", mew=0.6)
    ax.margins(0.07)
    if plane.projects:
        plane.notes += draw_triangle(ax, plane.projects, people.y[0].sum())
    elif plane.on_a_line:
        ax.set_yticks([])
    else:
        ax.set_aspect("equal", adjustable="datalim")
    describe(ax, title, *plane.names, plane.notes)
    plain_ticks(ax, "xy")
    ax.locator_params(axis="x", nbins=6)
    add_legend(ax, entries)


def _way(result: Profile, plane: Plane) -> Array:
    """The outcome at the start of the last phase and after its rounds, if all agents share it."""
    if not isinstance(result, Played) or plane.on_a_line or not result.moves:
        return np.empty((0, 2))
    phase = getattr(result, "phases", [result])[-1]
    rounds = phase.began + np.unique(np.geomspace(1, phase.rounds + 1, _MOST_ROUNDS).round()) - 1
    places = [
        plane.outcomes(evaluate(phase.game, phase.people, reports).predictions)
        for reports in phase.replay(rounds.astype(int).tolist())
        if reports is not None
    ]
    return np.vstack(places) if all(len(place) == 1 for place in places) else np.empty((0, 2))

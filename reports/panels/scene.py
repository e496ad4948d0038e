"""What templates/stage.js draws: a sample of a result's rows, with their reports and the fits."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...sim.results.profile import Profile
from ...support.arrays import Array
from ..plots.ballots import CORNERS, projects_of
from ..plots.fit import layout
from ..plots.plane import Plane
from ..plots.style import shown

MOST_ROWS = 250


class Scene(NamedTuple):
    """What stands `still` in a result, and how to draw a `frame` of reports and predictions.

    `every_row` gives, by name, columns that place every row and its final report.
    """

    still: dict[str, Any]
    frame: Callable[[Array, Array], dict[str, list[float]]]
    every_row: Callable[[], dict[str, Array]]
    notes: list[str]


def scene_of(result: Profile, label: str, features: Sequence[str], names: np.ndarray) -> Scene:
    """The scene of a result whose agents go by `names`."""
    if len(projects := projects_of(result.game, result.people)) not in (0, 3):
        return _by_project(result, projects)
    if result.people.dimensions:
        return _in_a_plane(result, names)
    placed, people = layout(result, MOST_ROWS, features), result.people

    def frame(reports: Array, predictions: Array) -> dict[str, list[float]]:
        fit = placed.fit(result, reports, predictions)
        return {"reports": _rounded(placed.pick(reports)), "fit": _rounded(fit)}

    def every_row() -> dict[str, Array]:
        return {
            "x": placed.every_place,
            "truth": people.y,
            "report": result.reports,
            "honest": result.honest.predictions,
            "fit": result.outcome.predictions,
        }

    truthful = frame(people.y, result.honest.predictions)
    still = {key: getattr(placed, key) for key in ("name", "honest_line", "fit_line", "ranked")}
    still |= {"x": _rounded(placed.across), "along": _rounded(placed.along), "label": shown(label)}
    still |= {"truth": truthful["reports"], "honest": truthful["fit"]}
    still |= _radii(placed.areas)
    if placed.rows is not None:
        still["owners"] = [*map(str, names[people.owner[placed.rows]].tolist())]
    return Scene(still, frame, every_row, placed.notes)


def _in_a_plane(result: Profile, names: np.ndarray) -> Scene:
    """Here reports and outcomes move across as well, so each has its own places."""
    plane, truth = Plane(result, MOST_ROWS), result.people.y

    def frame(reports: Array, predictions: Array) -> dict[str, list[float]]:
        columns = *plane.agents(reports).T, *plane.outcomes(predictions).T
        keys = "reports_x", "reports", "fit_x", "fit"
        return dict(zip(keys, map(_rounded, columns), strict=True))

    def every_row() -> dict[str, Array]:
        columns = *plane.everyone(truth).T, *plane.everyone(result.reports).T
        return dict(zip(("x", "truth", "report_x", "report"), columns, strict=True))

    truthful = frame(truth, result.honest.predictions).values()
    still: dict[str, Any] = dict(zip(("x", "truth", "honest_x", "honest"), truthful, strict=True))
    still |= {"name": plane.names[0], "label": plane.names[1], "plane": not plane.on_a_line}
    still["owners"] = [*map(str, names[plane.kept].tolist())]
    still |= _radii(plane.areas)
    if plane.projects:
        still |= {"projects": plane.projects, "corners": (truth[0].sum() * CORNERS).tolist()}
        still["total"] = truth[0].sum()
    return Scene(still, frame, every_row, plane.notes)


def _by_project(result: Profile, projects: list[str]) -> Scene:
    """Projects side by side, each with its mean share. Here an agent has a row for each."""
    people, honest = result.people, result.honest.predictions
    order = np.argsort(-honest[0], kind="stable")

    def frame(reports: Array, predictions: Array) -> dict[str, list[float]]:
        means = np.average(reports, 0, people.weight)
        return {"reports": _rounded(means[order]), "fit": _rounded(predictions[0, order])}

    def every_row() -> dict[str, Array]:
        places = np.tile(np.argsort(order) + 1.0, len(people))
        columns = places, people.y, result.reports, honest, result.outcome.predictions
        keys = "x", "truth", "report", "honest", "fit"
        return dict(zip(keys, map(np.ravel, columns), strict=True))

    truthful, places = frame(people.y, honest), [*range(1, len(order) + 1)]
    still: dict[str, Any] = {"x": places, "along": places, "projects": [projects[j] for j in order]}
    still |= {"name": "projects, from the largest honest share to the least", "label": "share"}
    still |= {"truth": truthful["reports"], "honest": truthful["fit"]}
    still |= {"ranked": True, "honest_line": False, "fit_line": False}
    return Scene(still, frame, every_row, ["Truths and reports are means over the ballots."])


def _radii(areas: Array | None) -> dict[str, list[float]]:
    return {} if areas is None else {"radii": np.sqrt(areas).round(3).tolist()}


def _rounded(values: Array) -> list[float]:
    """Rounded to far less than a pixel, which keeps the page small."""
    spread = float(np.ptp(values))
    digits = 6 + max(int(np.log10(np.abs(values).max() / spread)), 0) if spread else 8
    return [float(f"{value:.{digits}g}") for value in values]

"""What the tests of a rule find: small instances, drawn whole, and its trade-off under advice."""

import math
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents import Population
from ...games import Game, LinearModel, LpRegression
from ...games.models import weighing
from ...games.points.centres import best_point
from ...sim import Card, Manipulation, WorstCase, evaluate
from ...sim.analysis.examining.instances import advice_of
from ...sim.core.match import Match
from ...support.arrays import Array, Mask, differing_rows
from .ballots import CORNERS, best_division, draw_bars, draw_triangle, projects_of
from .legend import add_legend
from .style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    PALE,
    PINK,
    RED,
    Marks,
    axes_or_new,
    describe,
    draw_marks,
    plain_ticks,
    series,
    shown,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LOTTERY = "A lottery's less likely outcomes are fainter."
_LOOKS: dict[str, dict[str, Any]] = {
    "truth": {"marker": "o", "color": GREY, "ms": 6, "zorder": 5, "mec": "white", "mew": 0.5},
    "lie": {"marker": "x", "color": PINK, "ms": 8, "mew": 2, "zorder": 6},
    "advice": {"marker": "^", "color": INK, "ms": 13, "fillstyle": "none", "zorder": 4},
    "best fit": {"marker": "o", "color": GREEN, "ms": 17, "fillstyle": "none", "mew": 1.5},
    "fit to the truth": {"marker": "s", "color": BLUE, "ms": 10, "mew": 0},
    "fit to the reports": {"marker": "D", "color": RED, "ms": 10, "fillstyle": "none", "mew": 1.8},
}
_LINES: dict[str, dict[str, Any]] = {
    "advice": {"color": INK, "ls": ":", "lw": 1.5, "zorder": 4},
    "best fit": {"color": GREEN, "lw": 7, "alpha": 0.3},
    "fit to the truth": {"color": BLUE, "lw": 2},
    "fit to the reports": {"color": RED, "lw": 2, "ls": "--"},
}


def plot_witness(witness: WorstCase | Manipulation, ax: "Axes | None" = None) -> "Axes":
    """Draw a worst case or a profitable lie.

    Args:
        witness: What `worst_case` returns, or the `witness` of a search for lies.
        ax: The axes to draw on, by default those of a new pyplot figure.

    Returns:
        The axes. Each outcome of a lottery is drawn, more faintly the less likely it is.
    """
    if not isinstance(witness, WorstCase | Manipulation):
        raise ValueError(
            f"plot_witness draws a WorstCase or a Manipulation, not a {type(witness).__name__}"
        )
    ax, people, reports = axes_or_new(ax), witness.people, witness.reports
    title = "A profitable lie" if isinstance(witness, Manipulation) else "The worst case found"
    lied, projects = differing_rows(reports, people.y), projects_of(witness.game, people)
    if len(projects) not in (0, 3):
        draw_bars(ax, title, projects, _divisions(witness, lied))
        return ax
    canvas = _Canvas(ax, people, projects)
    canvas.truth_and_lies(reports, lied)
    if (advice := _advised(witness.game, people)) is not None:
        canvas.fit("advice", advice)
    if isinstance(witness, WorstCase) and (best := _best(witness)) is not None:
        canvas.fit("best fit", best)
    match = Match(witness.game, people)
    fits = {"fit to the truth": people.y} | ({"fit to the reports": reports} if lied.any() else {})
    for name, told in fits.items():
        for chance, z in match.board(told).prospect():
            canvas.fit(name, match.setting.shaped(np.asarray(z)), chance)
    canvas.finish(title)
    return ax


def _divisions(witness: WorstCase | Manipulation, lied: Mask) -> dict[str, Array]:
    """What `draw_bars` shows of a witness. Several liars are shown by their mean."""
    game, people, reports = witness.game, witness.people, witness.reports
    found = {"honest division": evaluate(game, people, people.y).predictions[0]}
    if isinstance(witness, WorstCase) and (best := _best(witness)) is not None:
        found["best division"] = best[0]
    if lied.any():
        found["strategic division"] = evaluate(game, people, reports).predictions[0]
        found["truth of the liars"] = people.weight[lied] @ people.y[lied]
        found["their reports"] = people.weight[lied] @ reports[lied]
    return found


def plot_trade_off(card: Card, ax: "Axes") -> "Axes":
    """Draw each rule's consistency against its robustness, where both are finite."""
    finite = {name: pair for name, pair in card.trade_off.items() if max(pair) < math.inf}
    entries = []
    for k, (name, pair) in enumerate(finite.items()):
        look: dict[str, Any] = series(k) | {"linestyle": "", "markersize": 8 + 4 * k, "mew": 1.8}
        entries.append((ax.plot(*pair, fillstyle="none" if k else "full", **look)[0], shown(name)))
    most = np.max(list(finite.values()), axis=0)
    for axis, largest in zip("xy", most, strict=True):
        wide = largest > 50
        limits = (0.8, 2 * largest) if wide else (1 - 0.06 * largest, 1.12 * largest)
        ax.set(**{f"{axis}scale": "log" if wide else "linear", f"{axis}lim": limits})
    describe(ax, "Consistency against robustness", "consistency, at least", "robustness, at least")
    add_legend(ax, entries)
    return ax


class _Canvas:
    """Places each row: in the plane, over its one feature, over its item, or over its agent."""

    def __init__(self, ax: "Axes", people: Population, projects: list[str]) -> None:
        self._ax, self._people, self._projects = ax, people, projects
        self._entries: dict[str, Any] = {}
        self._marks = Marks(len(people.y), len(people.y), "rows", people.sample_weight)
        self._notes = self._marks.notes
        self._plane, self._panel = (people.dimensions or 1) > 1, people.items is not None
        self._sloped = people.x.shape[1] == 1 and not self._panel
        if self._sloped:
            self._across, self._name = people.x[:, 0], "feature"
        else:
            groups = np.asarray(people.x[:, 0]).astype(int) if self._panel else people.owner
            turns = np.array([np.sum(groups[:row] == group) for row, group in enumerate(groups)])
            sizes = np.bincount(groups)[groups]
            self._across = groups + 0.7 * (turns - (sizes - 1) / 2) / sizes
            self._name = "item, with the agents in order" if self._panel else "agent"
            if not self._plane:
                ax.set_xticks(np.unique(groups))

    def _places(self, values: Array) -> Array:
        if self._projects:
            return np.asarray(values @ CORNERS)
        return values[:, :2] if self._plane else np.column_stack([self._across, values])

    def _mark(self, name: str, places: Array, areas: Array | None = None, **look: Any) -> None:
        self._entries[name] = draw_marks(self._ax, places, areas, **_LOOKS[name] | look)

    def truth_and_lies(self, reports: Array, lied: Mask) -> None:
        truth, told = self._places(self._people.y), self._places(reports)
        self._mark("truth", truth, self._marks.areas)
        for start, end in zip(truth[lied], told[lied], strict=True):
            self._ax.plot(*np.column_stack([start, end]), color=PALE, lw=1)
        if lied.any():
            self._mark("lie", told[lied], self._marks.areas_of(lied))
        if self._plane or self._sloped:
            self._notes.append("Numbers name the agents.")
            names = self._people.names[self._people.owner]
            near = 0.04 * np.ptp(np.vstack([truth, told]), axis=0)
            first_near = (np.abs(truth[:, None] - truth) <= near).all(axis=2).argmax(axis=1)
            for row in np.unique(first_near):
                here, place = ", ".join(map(str, np.unique(names[first_near == row]))), truth[row]
                look: dict[str, Any] = {"fontsize": 9, "color": GREY, "parse_math": False}
                self._ax.annotate(here, tuple(place), (8, 8), textcoords="offset points", **look)

    def fit(self, name: str, values: Array, chance: float = 1.0) -> None:
        places = self._places(values)
        faint: dict[str, Any] = {"alpha": 0.2 + 0.8 * chance} if chance < 1 else {}
        if faint and _LOTTERY not in self._notes:
            self._notes.append(_LOTTERY)
        if self._plane or not (lines := self._lines(places)):
            self._mark(name, np.unique(places, axis=0), **faint)
            return
        for line in lines:
            self._entries[name] = self._ax.plot(*line.T, **_LINES[name] | faint)[0]

    def _lines(self, places: Array) -> list[Array]:
        """The segments that a fit lies on, or none if it has to be drawn as points."""
        across, z = places.T
        if self._sloped:
            if not np.ptp(across):
                return []
            ends = places[[across.argmin(), across.argmax()]]
            return [ends] if np.allclose(np.interp(across, *ends.T), z, atol=1e-9) else []
        groups = across.round() if self._panel else np.zeros(len(z))
        parts = [places[groups == group] for group in np.unique(groups)]
        if any(np.ptp(part[:, 1]) > 1e-9 for part in parts):
            return []
        reach = np.array([[-0.15, 0], [0.15, 0]])
        return [np.array([part.min(axis=0), part.max(axis=0)]) + reach for part in parts]

    def finish(self, title: str) -> None:
        names = self._name, "place" if self._people.dimensions else "label"
        if self._projects:
            self._notes += draw_triangle(self._ax, self._projects, self._people.y[0].sum())
        elif self._plane:
            names = "first coordinate", "second coordinate"
            box = self._ax.dataLim
            (x, y), reach = box.get_points().mean(axis=0), 0.64 * (max(box.size) or 1)
            self._ax.set(xlim=(x - reach, x + reach), ylim=(y - reach, y + reach), aspect="equal")
            if (dimensions := self._people.dimensions or 0) > 2:
                self._notes.append(f"The first 2 of {dimensions} coordinates.")
        self._ax.margins(0.12)
        plain_ticks(self._ax, "xy")
        if self._plane or self._sloped:
            self._ax.locator_params(axis="x", nbins=5)
        describe(self._ax, title, *names, self._notes)
        add_legend(self._ax, [(artist, name) for name, artist in self._entries.items()])


def _advised(game: Game, people: Population) -> Array | None:
    """What the advice predicts on each row, if that can be told."""
    advice = advice_of(game)
    if isinstance(advice, LinearModel):
        return advice.predict(people.x)
    values = np.ravel(advice)
    if values.dtype.kind not in "fi" or (game.mechanism.choices and people.items is not None):
        return None
    if people.items is not None and len(values) == len(people.items):
        return np.asarray(values[np.asarray(people.x[:, 0]).astype(int)])
    if len(values) != (people.dimensions or 1):
        return None
    slope = people.x.shape[1] == 1 and not game.mechanism.takes_items
    return people.x[:, 0] * values if slope else np.broadcast_to(values, people.y.shape)


def _best(case: WorstCase) -> Array | None:
    """The best fit's predictions, if a point, a value for each item or a line has its risk."""
    people, outcome = case.people, case.outcome
    if (q := outcome.q) is None:
        return None
    if projects_of(case.game, people):
        return np.tile(best_division(people), (len(people), 1)) if q == 1 else None
    points, fits = people.y.reshape(len(people.y), -1), []
    groups = np.asarray(people.x[:, 0]) if people.items is not None else np.zeros(len(points))
    members = (groups == group for group in groups)
    fits.append(np.array([best_point(points[at], q, people.weight[at]) for at in members]))
    if people.x.size and people.items is None:
        for intercept in True, False:
            with suppress(ValueError):  # there is no regression at this exponent
                model = LpRegression(q, fit_intercept=intercept).fit(
                    people.x, people.y, **weighing(people.sample_weight)
                )
                fits.append(model.predict(people.x)[:, None])
    for fit in fits:
        errors = np.linalg.norm(points - fit, axis=1)
        risk = errors.max() if q == math.inf else np.average(errors**q, weights=people.weight)
        if math.isclose(risk, outcome.optimal_risk or 0.0, rel_tol=1e-4, abs_tol=1e-12):
            return fit.reshape(people.y.shape)
    return None

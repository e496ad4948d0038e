"""What one tab of the explorer holds, and every change to it. Nothing here solves a game."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal, Self

import numpy as np

from ...agents import Population
from ...games.simplex import nearest_divisions
from ...scenarios import Scenario
from ...scenarios.files.game import MECHANISMS, keys_of
from ...scenarios.files.writing import as_table
from ...sim.core.match import Match
from ...support.arrays import Array
from ..plots.ballots import CORNERS
from . import menus

Mode = Literal["equilibrium", "play", "liar"]
#: The drawing's height over its width, and how near a pointer must be, as a share of the width.
SHAPE, _REACH = 0.72, 0.05
_MOST_ROWS = 2000


@dataclass(frozen=True, eq=False)
class State:
    """A game as it is being explored. Each change returns a new state, or raises a ValueError."""

    people: Population
    #: The tables `[game]` and `[play]` of a scenario, and its seed.
    game: dict[str, Any]
    play: dict[str, Any]
    seed: int
    #: A key of `menus.RULES`, and the lowest and the highest place (across, up) that it shows.
    drawing: str
    window: Array
    #: The rules on offer, of which the first is the one given.
    rules: dict[str, Any]
    rule_name: str
    mode: Mode
    #: The rounds of play to show. None plays to the end.
    rounds: int | None = None
    #: The selected row, and what the liar who holds it adds to its truth.
    row: int = 0
    lie: Any = 0.0

    @classmethod
    def of(cls, scenario: Scenario) -> Self:
        """The first game of a scenario, before any of its events."""
        scenario.refuse_evolution()
        plan = scenario.plans[0]
        given, people = plan.draw(seed := plan.seed(scenario.seed, 0))
        match = Match(given, people)
        game = keys_of(match.game) | {"mechanism": as_table(given.mechanism, MECHANISMS, people)}
        if match.game.total:
            game["bounds"] = {"kind": "simplex", "total": match.game.total}
        play = {k: v for k, v in vars(plan.play).items() if k not in ("method", "max_seconds")}
        play |= {"q": given.q, "scheduler": plan.play.built_scheduler(seed, people)}
        drawing, window = _picture(match)
        rules = {(name := "As given"): game["mechanism"]} | menus.RULES[drawing]
        mode: Mode = "play" if plan.play.start or plan.play.scheduler else "equilibrium"
        return cls(match.population, game, play, scenario.seed, drawing, window, rules, name, mode)

    @property
    def agent(self) -> Any:
        """The name of the selected agent."""
        return self.people.names.item(self.people.owner[self.row])

    def places(self, values: Array) -> Array:
        """Where to draw a label, report or prediction for each row. Numbers stand in lanes."""
        if self.drawing == "number":
            return np.column_stack([(np.arange(len(values)) + 0.5) / len(values), values])
        if self.drawing == "line":
            return np.column_stack([self.people.x, values])
        return values @ CORNERS if self.drawing == "ballots" else values

    def _value(self, place: Array) -> Any:
        """The label nearest to a place that the bounds let the selected row have."""
        place, bounds = np.clip(place, *self.window), self.game.get("bounds")
        if isinstance(bounds, dict):
            shares = np.linalg.solve(np.vstack([CORNERS.T, np.ones(3)]), [*place, bounds["total"]])
            return nearest_divisions(shares[None], bounds["total"])[0]
        value = place if self.drawing == "plane" else place[1]
        if not isinstance(bounds, list):
            return value
        return np.clip(value, *(np.broadcast_to(e, self.people.y.shape)[self.row] for e in bounds))

    def row_at(self, place: Array) -> int | None:
        """The row whose truth is under a pointer, or the liar's if its report is."""
        truth = self.places(self.people.y)
        marks = np.vstack([truth, self.places(self.people.y + self.lie)[self.row]])
        away = np.hypot(*((marks - place) / np.ptp(self.window, axis=0) * (1, SHAPE)).T)
        return [*range(len(truth)), self.row][int(away.argmin())] if away.min() <= _REACH else None

    def selected(self, row: int) -> Self:
        """With that row selected. A new liar starts from the truth."""
        return self if row == self.row else replace(self, row=row, lie=0.0)

    def dragged(self, place: Array) -> Self:
        """With the selected row's truth at `place`, or its report if it is the liar's."""
        if self.mode == "liar":
            return replace(self, lie=(self._value(place) - self.people.y[self.row]).tolist())
        y, x = self.people.y.copy(), self.people.x.copy()
        y[self.row], x[self.row] = self._value(place), np.clip(place, *self.window)[0]
        return replace(self, people=self.people.replace(y=y)._with(x=x))

    def added(self) -> Self:
        """With one more best responder of the median weight, selected, near the middle."""
        count = len(self.people.y)
        shares = np.random.default_rng(count).uniform(0.3, 0.7, 2)
        place = self.window[0] + shares * np.ptp(self.window, axis=0)
        x = place[:1] if self.drawing == "line" else None
        one = Population([self._value(place)], x, weight=[np.median(self.people.weight)])
        return self._afresh(people=self.people.joined(one), row=count)

    def removed(self) -> Self:
        """Without the selected agent."""
        if len(self.people) == 1:
            raise ValueError("a game needs at least one agent")
        kept = self.people.take(self.people.owner != self.people.owner[self.row])
        return self._afresh(people=kept, row=min(self.row, len(kept.y) - 1))

    def _afresh(self, **changes: Any) -> Self:
        """After changes that another start than the truth would not fit."""
        return replace(self, play=self.play | {"start": None}, lie=0.0, **changes)

    def with_bounds(self, lo: Any, hi: Any) -> Self:
        """With fixed bounds, widened if need be to hold every truth."""
        y = self.people.y
        bounds = [np.minimum(lo, y.min(axis=0)).tolist(), np.maximum(hi, y.max(axis=0)).tolist()]
        return self._afresh(game=self.game | {"bounds": bounds, "choices": None})

    def with_strategy(self, name: str) -> Self:
        """With one of `menus.STRATEGIES` for the selected agent."""
        strategy = _chosen(menus.STRATEGIES, name)
        return replace(self, people=self.people.replace(strategy={self.agent: strategy}))

    def with_scheduler(self, name: str) -> Self:
        """With one of `menus.SCHEDULERS`. It shows in play, so that replaces the equilibrium."""
        play = self.play | {"scheduler": _chosen(menus.SCHEDULERS, name)}
        return replace(self, play=play, mode="play" if self.mode == "equilibrium" else self.mode)

    def with_rule(self, name: str) -> Self:
        """Under one of `rules`."""
        rule = _chosen(self.rules, name)
        if isinstance(rule, dict) and rule.get("advice", 0) is None:
            rule = rule | {"advice": sum(self._advice_range()) / 2}
        return replace(self, game=self.game | {"mechanism": rule}, rule_name=name)

    def _advice_range(self) -> tuple[float, float]:
        lo, hi = self.window[:, 1].tolist()
        slope = 2 * max(-lo, hi) / float(np.abs(self.window[:, 0]).max())
        return (-slope, slope) if self.drawing == "line" else (lo, hi)

    def settings(self) -> dict[str, tuple[float, float, float, float]]:
        """For each of the rule's `menus.SETTINGS`: its value, and its least, greatest and step."""
        rule = self.game["mechanism"]
        values = dict(rule) if isinstance(rule, dict) and self.drawing != "ballots" else {}
        if self.drawing == "line" and values.get("kind") in ("lp", "lad"):
            penalty = values.get("regularizer") or {"kind": "ridge", "l2": 0}
            values |= penalty if isinstance(penalty, dict) and penalty["kind"] == "ridge" else {}
        if isinstance(values.get("trim"), int) and values["trim"]:  # a count, and not a share
            del values["trim"]
        ranges = {key: slider[1:] for key, slider in menus.SETTINGS.items()}
        lo, hi = self._advice_range()
        ranges["advice"] = lo, hi, (hi - lo) / 100
        numbers = [key for key in ranges if isinstance(values.get(key), int | float | str)]
        return {key: (float(Fraction(values[key])), *ranges[key]) for key in numbers}

    def with_setting(self, key: str, value: float) -> Self:
        """With another value for one of `settings`."""
        _chosen(self.settings(), key)
        change: dict[str, Any] = {key: float(f"{value:.12g}")}  # a slider's steps add up roughly
        if key == "l2":
            change = {"regularizer": {"kind": "ridge"} | change if value else None}
        rule = {k: v for k, v in (self.game["mechanism"] | change).items() if v is not None}
        return replace(self, game=self.game | {"mechanism": rule})

    def in_mode(self, mode: Mode, rounds: int = 0) -> Self:
        """In that mode, with play shown after so many `rounds`, and a liar at the truth."""
        return replace(self, mode=mode, rounds=rounds if mode == "play" else None, lie=0.0)


def _chosen(menu: dict[str, Any], name: str) -> Any:
    if name not in menu:
        raise ValueError(f"choose one of: {', '.join(menu)}")
    return menu[name]


def _picture(match: Match) -> tuple[str, Array]:
    """The kind of drawing, and a window with room for the labels and any finite bounds."""
    people, setting, total = match.population, match.setting, match.game.total
    flat = people.dimensions in (None, 3 if total else 2) and people.x.shape[1] <= 1
    if not flat or people.items is not None or len(people.y) > _MOST_ROWS:
        raise ValueError(
            f"the explorer draws up to {_MOST_ROWS:,} numbers with at most one feature, points in"
            f" the plane, or ballots on three projects; not {people.shape_text}"
        )
    ends = (setting.shaped(np.where(np.isinf(e), setting.y, e)) for e in (setting.lo, setting.hi))
    drawing, seen = "plane", np.concatenate([*ends])
    if total:  # with room for the projects' names
        drawing, seen = "ballots", total * (1.12 * CORNERS - 0.12 * CORNERS.mean(axis=0))
    elif not people.dimensions:
        drawing, across = ("line", people.x) if people.x.size else ("number", [1 / 12, 11 / 12])
        seen = np.column_stack([np.resize(across, len(seen)), seen])
    middle, size = (seen.min(axis=0) + seen.max(axis=0)) / 2, np.ptp(seen, axis=0)
    size = np.where(size > 0, size, np.maximum(np.abs(middle), 1))
    if people.dimensions:  # one scale, across and up
        size = (size / (1, SHAPE)).max() * np.array([1, SHAPE])
    return drawing, np.array([middle - 0.6 * size, middle + 0.6 * size])

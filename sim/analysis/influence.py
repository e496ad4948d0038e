"""Which liars: how far a few agents can move one published number."""

from bisect import bisect_left
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents.population import People, Population
from ...games.bounds_words import BoundsWords, bounds_words
from ...games.game import AnyGame, Game
from ...support.arrays import EPS, Array, Indices, MaybeNone
from ...support.checks import require_number, whole_number
from ...support.figures import capitalised, clipped, counted, figure, first_few
from ...support.printout import Facts, Part, Printable, Printout, Table
from ...support.progress import Progress
from ..core.match import Match
from .liars import NOBODY, Liars, Lie, by_item
from .published import Published, is_ranked, item_names

if TYPE_CHECKING:
    import pandas as pd

_SIDES = {"up": 1, "down": -1}
_MOST_NAMED = 3


@dataclass(frozen=True, eq=False, repr=False)
class Influence(Printable):
    """How far the worst few agents can move one number, while the rest tell the truth.

    Attributes:
        words: The number, in words.
        honest: Its value when all tell the truth.
    """

    words: str
    honest: float
    _number: Published
    #: For "up" and for "down": the search, and the best lies of 1, 2, … agents.
    _liars: dict[str, Liars]
    _lies: dict[str, list[Lie]]
    #: The best lies of larger groups, by direction and size, as far as they were asked for.
    _beyond: dict[tuple[str, int], Lie] = field(default_factory=dict)

    @property
    def _match(self) -> Match:
        return self._number.match

    @property
    def game(self) -> Game:
        """The game."""
        return self._match.game

    @property
    def people(self) -> Population:
        """The population."""
        return self._match.population

    @property
    def bounds_words(self) -> BoundsWords:
        """The reports allowed, in words."""
        return bounds_words(self.game, self._match.setting)

    @property
    def table(self) -> "pd.DataFrame":
        """A DataFrame with a row for each number of `agents` who may lie.

        `up` and `down` are the largest changes, with their signs, and `who_up` and `who_down` the
        liars' names. Unless both changes are `exact`, larger ones may be possible.
        """
        import pandas as pd

        return pd.DataFrame(self._rows())

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {"agents": size, "up": up.change + 0.0, "down": 0.0 - down.change}
            | {"who_up": self._who(up), "who_down": self._who(down)}
            | {"exact": bool(up.exact and down.exact)}
            for size, (up, down) in enumerate(zip(*self._lies.values(), strict=True), 1)
        ]

    def _false(self, lie: Lie) -> tuple[Indices, Array]:
        """The rows whose reports are not the truth, and those reports."""
        false = lie.reports != self._match.setting.y[lie.rows]
        return lie.rows[false], lie.reports[false]

    def _who(self, lie: Lie) -> tuple[Hashable, ...]:
        agents = dict.fromkeys(self._match.setting.owner[self._false(lie)[0]].tolist())
        return tuple(map(self.people.names.item, agents))

    def reports(self, agents: int, direction: str = "up") -> Array:
        """Everyone's reports behind one change of `table`, as `evaluate` takes them.

        Args:
            agents: The number who may lie.
            direction: "up" or "down".
        """
        if direction not in [*_SIDES]:
            raise ValueError(f'direction must be "up" or "down", not {direction!r}')
        lies, reports = self._lies[direction], self._match.setting.y.copy()
        lie = lies[whole_number(agents, "agents", 1, len(lies)) - 1]
        reports[lie.rows] = lie.reports
        return self._match.setting.shaped(reports)

    @property
    def lies(self) -> "pd.DataFrame":
        """A DataFrame of the false reports behind `table`.

        It has the number of `agents` and the `direction`, and then the `agent`, its `row` or
        `coordinate`, its `label` and its `report`.
        """
        import pandas as pd

        setting, parts = self._match.setting, []
        for direction, lies in self._lies.items():
            for size, (rows, reports) in enumerate(map(self._false, lies), 1):
                width = setting.dimensions
                columns = {"agent": self.people.names[setting.owner[rows]]}
                columns |= {"coordinate": rows % width} if width else {"row": rows}
                columns |= {"label": setting.y[rows], "report": reports}
                parts.append(pd.DataFrame({"agents": size, "direction": direction, **columns}))
        return pd.concat(parts, ignore_index=True)

    @property
    def by_item(self) -> "pd.DataFrame":
        """On a panel, a DataFrame of how far each item's own worst markers can move it.

        It has the `item`, its `honest` value, and `agents`, `up`, `down` and `exact` as in `table`.
        Unless the rule is known to fit items apart, it takes a few fits for each item.
        """
        return self._by_item.copy()

    @cached_property
    def _by_item(self) -> "pd.DataFrame":
        import pandas as pd

        if self.people.items is None:
            raise ValueError("by_item needs a panel, but this population marks no items")
        most, names = len(self._lies["up"]), item_names(self._match)
        (honest, up, sure_up), (_, down, sure_down) = (
            by_item(self._match, side, most, self._number.fits) for side in _SIDES.values()
        )
        columns = {
            "item": [name for name in names for _ in range(most)],
            "honest": honest.repeat(most),
            "agents": np.tile(np.arange(1, most + 1), len(names)),
        }
        figures = {"up": up, "down": down, "exact": sure_up & sure_down}
        return pd.DataFrame(columns | {name: each.T.ravel() for name, each in figures.items()})

    def fewest(self, change: float) -> int | MaybeNone:
        """How many agents it takes to make a change, or None if all of them together cannot.

        It looks beyond `table` if need be. Unless `fewest_is_exact`, that many are enough but fewer
        may be too, and None means only that a search found no way.

        Args:
            change: The change, with its sign. With `-honest` the number reaches 0.
        """
        require_number(change, "change")
        if not change:
            return 0
        rounding = 1e-12 * abs(change) + 8 * EPS * abs(self.honest)

        def enough(size: int) -> bool:
            return self._best_lie(change, size).change > max(abs(change) - rounding, 0)

        few, many = 0, 1
        while not enough(many):
            if many == len(self.people):
                return None
            further = many + 1 if many < len(self._lies["up"]) else 2 * many
            few, many = many, min(further, len(self.people))
        return bisect_left(range(many), True, few + 1, key=enough)

    def fewest_is_exact(self, change: float) -> bool:
        """Whether it is proved that fewer agents than `fewest` gives cannot make the change.

        Args:
            change: As for `fewest`.
        """
        count = self.fewest(change)
        too_few = len(self.people) if count is None else count - 1
        return too_few < 1 or bool(self._best_lie(change, too_few).exact)

    def _best_lie(self, change: float, size: int) -> Lie:
        """That of `size` agents, in the direction of `change`."""
        lies = self._lies[direction := "up" if change > 0 else "down"]
        if size <= len(lies):
            return lies[size - 1]
        if (direction, size) not in self._beyond:
            self._beyond[direction, size] = self._liars[direction].most(size, lies[-1])
        return self._beyond[direction, size]

    def to_dict(self) -> dict[str, Any]:
        """`words`, `honest`, and the rows of `table`."""
        return {"words": self.words, "honest": self.honest, "table": self._rows()}

    @property
    def headline(self) -> str:
        """The first line of the printout."""
        return f"how far liars can move {self.words}, which is {figure(self.honest)} if all honest"

    def _finding(self) -> str:
        rows = self._rows()
        sentences = [f"{capitalised(self.words)} is {figure(self.honest)} if all are honest."]
        for row in rows[:1] + rows[1:][-1:]:
            liars, least = counted(row["agents"], "liar"), "" if row["exact"] else "at least "
            moves = [
                f"{verb} it by {least}{figure(abs(change))}"
                for verb, change in (("raise", row["up"]), ("lower", row["down"]))
                if change
            ]
            if moves:
                sentences.append(f"{liars} can {', or '.join(moves)}.")
            elif least:
                sentences.append(f"A search found no way for {liars} to move it.")
            else:
                sentences.append(f"{liars} cannot move it.")
        return " ".join(sentences)

    def _reports_text(self, lie: Lie) -> str:
        """The first few false reports. Of a point, it gives the coordinate in question."""
        truth, points = self._match.setting.y[lie.rows], self._match.setting.dimensions
        shown = self._number.rows[lie.rows] if points else lie.reports != truth
        pairs = zip(lie.reports[shown], truth[shown], strict=True)
        return first_few([f"{figure(r)} for {figure(y)}" for r, y in pairs], _MOST_NAMED, "; ")

    def _printout(self) -> Printout:
        def names(who: tuple[Hashable, ...]) -> str:
            return first_few([clipped(str(name), 24) for name in who], _MOST_NAMED) or "nobody"

        rows = self._rows()
        cells = [
            [
                str(row["agents"]),
                *(figure(row["up"]), names(row["who_up"])),
                *(figure(row["down"]), names(row["who_down"])),
                "exact" if row["exact"] else "at least",
            ]
            for row in rows
        ]
        facts = [
            (f"furthest {direction}", f"they report {self._reports_text(lies[-1])}")
            for direction, lies in self._lies.items()
            if lies[-1].change
        ]
        facts.append(("bounds", self.bounds_words.line))
        table = Table(["liars", "up", "who", "down", "who", ""], cells, right=(0, 1, 3))
        parts: list[Part] = [table, Facts(facts)]
        if not all(row["exact"] for row in rows):
            parts.append("“At least”: a search found this change, and a refit confirmed it.")
        rule = self.game.mechanism
        if any(row["exact"] for row in rows) and not (self._number.linear or is_ranked(rule)):
            parts.append("“Exact”: if the rule is monotone, as it claims. That was spot-checked.")
        about = dict(self._match.about(), population=self.people.shape_text)  # with no strategies
        return Printout(self.headline, parts, finding=self._finding(), about=[*about.items()])

    def __repr__(self) -> str:
        return f"<Influence on {self.words}, of up to {counted(len(self._lies['up']), 'agent')}>"


def influence(
    game: AnyGame,
    people: People,
    agents: int = 3,
    row: int | None = None,
    item: Hashable | None = None,
    feature: int | None = None,
    coordinate: int | str | None = None,
    *,
    fits: int | None = None,
) -> Influence:
    """How far the worst 1, 2, … agents can move one published number, if that is all they want.

    Any agent may lie, whatever its strategy and preference, and the rest tell the truth. Name the
    number by one of `row`, `item`, `feature` and `coordinate`. The default is the mean prediction.

    The changes are exact under a linear rule. Under a `monotone` one they are exact if every group
    can be tried, or for one item of a built-in rule whose markers have equal weights and bounds.
    Otherwise they come from a search and a refit, so larger ones may be possible.

    Args:
        game: A `Game`, or a mechanism, for its default game. Reports must be bounded.
        people: The agents.
        agents: The most who lie.
        row: The position of a row, for its prediction.
        item: The name of a panel's item, for its value.
        feature: The position of a feature, for its coefficient.
        coordinate: For points, a coordinate's position or name. On ballots, for a project's share.
        fits: The most fits for each change. By default 2,000, and down to 60 for a large table.

    Returns:
        The `Influence`.

    Example:
        >>> from bestreply import Game, Population, influence
        >>> from bestreply.games import TrimmedMean
        >>> found = influence(Game(TrimmedMean(1), (0, 10)), Population([4, 5, 6, 7, 8]))
        >>> found.table.up.round(3).tolist(), found.fewest(2)
        ([1.0, 2.333, 3.333], 2)
    """
    match = Match(game, people)
    if whole_number(agents, "agents", 1) > len(match.population):
        raise ValueError(
            f"agents asks for {agents:,} liars among {counted(len(match.population), 'agent')}"
        )
    if (loose := np.isinf(match.setting.hi - match.setting.lo)).any():
        raise ValueError(
            f"influence needs finite bounds, but the report in"
            f" {match.setting.place(int(loose.argmax()))} is unbounded: give the Game bounds"
        )
    if fits is None:
        fits = int(np.clip(4e7 / (match.setting.x.size + len(match.setting.y)), 60, 2000))
    number = Published(match, whole_number(fits, "fits", 10), row, item, feature, coordinate)
    honest = number.honest
    liars = {direction: Liars(number, side) for direction, side in _SIDES.items()}
    lies: dict[str, list[Lie]] = {direction: [] for direction in _SIDES}
    with Progress("sizes of group", agents) as progress:
        for size in range(1, agents + 1):
            for direction, found in lies.items():
                found.append(liars[direction].most(size, found[-1] if found else NOBODY))
            progress.show(size)
    return Influence(number.words, honest, number, liars, lies)

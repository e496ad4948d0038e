"""A game and a population, joined: who the players are, and what outcomes cost them."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..agents import Absolute, Population, Preference, Squared
from ..agents.checks import whole_number
from ..agents.strategy import declared, is_honest
from ..games import Board, CostTerms, Game
from ..games.arrays import ALL, EPS, Array, Indices, Mask, Values, finite, frozen
from ..games.board import Prospect
from ..games.claims import claimed, keeps
from .precision import Precision

SEARCH_BUDGET = 200
_SQUARED, _ABSOLUTE = Squared(), Absolute()


class Match:
    """Everything about a game on a population that does not change in play.

    A player is an agent, or a coalition, which goes by the position of its first member.
    """

    def __init__(
        self,
        game: Game,
        people: Population,
        tol: float | None = None,
        search_budget: int = SEARCH_BUDGET,
    ) -> None:
        if not isinstance(game, Game):
            raise ValueError(f"game must be a Game: write Game({game!r})")
        if not isinstance(people, Population):
            raise ValueError(f"people must be a Population, not a {type(people).__name__}")
        self.game, self.people, self.tol = game, people, tol
        self.search_budget = whole_number(search_budget, "search_budget", 16)

        default = _SQUARED if game.mechanism.q in (2, None) else _ABSOLUTE
        self._preferences = [default if p is None else p for p in people.preferences.kinds]
        self._terms = [_terms_of(preference) for preference in self._preferences]
        usual = all(preference == default for preference in self._preferences)
        peaks = people.y if usual else self._peaks()
        peaked = [claimed(p, "single_peaked", Preference) for p in self._preferences]
        self.setting = game.setting(people.x, people.y, people.owner, peaks, usual, all(peaked))
        self.precision = Precision(game.mechanism, self.setting, tol)
        #: The rounding error of a prediction.
        self.rounding = self.setting.rounding

        #: The members of each coalition.
        self.coalitions: dict[int, Indices] = {}
        #: Whether an agent counts in a certificate, on its own or as a coalition's first member.
        self.strategic: Mask = people.strategies.each(lambda s: bool(declared(s, "strategic")))
        #: Whether an agent leaves its turns to a coalition's first member.
        self.follower: Mask = np.zeros(len(people), dtype=bool)
        self._peaked = np.array(peaked, dtype=bool)[people.preferences.codes]
        #: Whether a player is as in the basic game: one row, continuous reports, a single peak.
        self.basic: Mask = self._peaked.copy()
        if self.setting.choices is not None:
            self.basic[:] = False
        elif len(people) < len(people.y):
            self.basic &= people.sizes == 1
        for code, strategy in enumerate(people.strategies.kinds):
            if declared(strategy, "joint"):
                self._unite(np.flatnonzero(people.strategies.codes == code))
        self._row_each = len(people) == len(people.y) and not self.coalitions
        if game.bounds is not None and game.mechanism.bounded and game.choices is None:
            self._check_open_bounds()

    def _check_open_bounds(self) -> None:
        setting = self.setting
        if not (np.isinf(setting.lo.min()) or np.isinf(setting.hi.max())):
            return
        free = self.strategic_rows & self._peaked[self.people.owner]
        loose = free & (np.isinf(setting.lo) | np.isinf(setting.hi))
        if loose.any() and self.board(setting.y).needs_bounds:
            raise ValueError(
                f"bounds must be finite for {self.game.mechanism!r}, but are not in row"
                f" {loose.argmax()}: an agent who lies for free exaggerates until a bound stops it"
            )

    def _unite(self, members: Indices) -> None:
        if len(members) > 1:
            self.coalitions[int(members[0])] = members
            self.follower[members[1:]] = True
            self.strategic[members[1:]] = self.basic[members] = False

    def _by_preference(self) -> Iterator[tuple[int, Indices]]:
        """Each preference's code, with the rows of the agents who hold it."""
        codes = self.people.preferences.codes[self.people.owner]
        return enumerate(
            np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
        )

    def _works_by_row(self, code: int) -> bool:
        """Whether a preference is wholly built in, and so can take many agents' rows at once."""
        return self._terms[code] is not None and keeps(self._preferences[code], Squared, "peak")

    def _peaks(self) -> Array:
        people = self.people
        peaks = people.y.copy()
        for code, rows in self._by_preference():
            preference = self._preferences[code]
            if self._works_by_row(code):
                peaks[rows] = preference.peak(people.y[rows])
            elif hasattr(preference, "peak"):
                for agent in np.unique(people.owner[rows]).tolist():
                    own = self.own_rows(agent)
                    peaks[own] = preference.peak(people.y[own])
        return frozen(finite(peaks, "a preference's peak"))

    def board(self, reports: Array) -> Board:
        """A fresh board."""
        return self.game.mechanism.board(self.setting, reports)

    def tolerance(self, board: Board) -> float:
        """The largest gap that counts as none, in the labels' units."""
        return self.precision.tolerance(board)

    @cached_property
    def roomy(self) -> bool:
        """Whether reports may be so much larger than the labels that they set the tolerance."""
        wide = self.precision.report_rounding > self.rounding
        return wide and self.precision.follows_reports(self.board(self.setting.y))

    def per_row(self, reports: ArrayLike, name: str) -> Array:
        """`reports`, once they are known to be one finite number a row."""
        profile = finite(reports, name)
        if profile.shape != self.people.y.shape:
            raise ValueError(
                f"{name} must hold one report for each of the {len(self.people.y)} rows,"
                f" not shape {profile.shape}"
            )
        return profile

    def checked(self, reports: ArrayLike | None, name: str) -> Array:
        """A user's report profile, by default the truth."""
        if reports is None:
            return self.people.y
        profile = self.per_row(reports, name)
        if not self.setting.allows(ALL, profile):
            row = int((self.setting.nearest_allowed(ALL, profile) != profile).argmax())
            raise ValueError(f"{name} has {profile[row]} in row {row}, {self.rule(row)}")
        return frozen(profile.copy())

    def rule(self, row: int) -> str:
        """Why a report on `row` was refused."""
        if self.setting.choices is not None:
            return f"which is not among its choices {np.unique(self.setting.choices[row]).tolist()}"
        return f"outside its bounds [{self.setting.lo[row]:g}, {self.setting.hi[row]:g}]"

    def own_rows(self, agent: int) -> int | Indices:
        """An agent's rows: an int if it has only one."""
        rows = self.people.rows(agent)
        return int(rows[0]) if len(rows) == 1 else rows

    def rows(self, player: int) -> int | Indices:
        """A player's rows. A coalition's come member by member."""
        if self._row_each:
            return player
        if player in self.coalitions:
            return np.concatenate([self.people.rows(a) for a in self.coalitions[player].tolist()])
        return self.own_rows(player)

    def members(self, player: int) -> list[int]:
        """The agents that make up a player."""
        return self.coalitions[player].tolist() if player in self.coalitions else [player]

    def terms(self, player: int) -> CostTerms | None:
        """A player's cost as plain data, if all its members have built-in ones."""
        codes = self.people.preferences.codes
        if player not in self.coalitions:
            return self._terms[int(codes[player])]
        members = self.coalitions[player]
        kinds: list[CostTerms | None] = [self._terms[code] for code in codes[members].tolist()]
        if None in kinds:
            return None
        if len(set(kinds)) == 1:
            return kinds[0]
        return CostTerms(*np.repeat(np.array(kinds, float), self.people.sizes[members], axis=0).T)

    def lying_may_cost(self, player: int) -> bool:
        """Whether the player's cost may depend on its report."""
        return not all(self._peaked[agent] for agent in self.members(player))

    def _own_cost(self, agent: int, prospect: Prospect, report: Values, labels: Values) -> float:
        preference = self._preferences[self.people.preferences.codes[agent]]
        total = 0.0
        for chance, predictions in prospect:
            cost = preference.cost(predictions, report, labels)
            total += chance * float(cost if isinstance(cost, float) else np.mean(cost))
        if not abs(total) < np.inf:
            name = self.people.names.item(agent)
            raise ValueError(f"preference {preference!r} gave agent {name!r} a cost of {total}")
        return total

    def member_costs(self, player: int, prospect: Prospect, report: Values) -> list[float]:
        """Each member's expected cost, for a prospect and a report on the player's rows."""
        if player not in self.coalitions:
            return [self._own_cost(player, prospect, report, self.people.y[self.rows(player)])]
        costs, start = [], 0
        for agent in self.members(player):
            size = int(self.people.sizes[agent])
            part = start if size == 1 else slice(start, start + size)
            own = [(chance, predictions[part]) for chance, predictions in prospect]
            labels = self.people.y[self.own_rows(agent)]
            costs.append(self._own_cost(agent, own, report[part], labels))
            start += size
        return costs

    def pooled(self, player: int, costs: list[float]) -> float:
        """A player's cost: its members' costs, weighted by their rows."""
        if len(costs) == 1:
            return costs[0]
        return float(np.average(costs, weights=self.people.sizes[self.coalitions[player]]))

    def cost(self, board: Board, player: int, report: Values | None = None) -> float:
        """A player's expected cost: now, or if it alone changed to `report`."""
        rows = self.rows(player)
        made = board.reports[rows] if report is None else report
        return self.pooled(player, self.member_costs(player, board.prospect(rows, report), made))

    def blur(self, board: Board, player: int, error: float = 0.0) -> list[float]:
        """How much of each member's cost may come from rounding, or an `error` in predictions."""
        rows = self.rows(player)
        prospect, report = board.prospect(rows), board.reports[rows]
        peaks = self.setting.peaks[rows]
        worse = [(p, z + np.copysign(error or self.rounding, z - peaks)) for p, z in prospect]
        now, then = (self.member_costs(player, each, report) for each in (prospect, worse))
        return [abs(b - a) + 16 * EPS * abs(a) for a, b in zip(now, then, strict=True)]

    def costs(self, board: Board, prospect: Prospect | None = None) -> Array:
        """Every agent's expected cost, under the board's predictions unless others are given."""
        people, prospect, reports = self.people, prospect or board.prospect(), board.reports
        by_row = np.zeros(len(reports))
        for code, rows in self._by_preference():
            preference = self._preferences[code]
            if self._works_by_row(code):
                for chance, z in prospect:
                    by_row[rows] += chance * preference.cost(z[rows], reports[rows], people.y[rows])
                continue
            for agent in np.unique(people.owner[rows]).tolist():
                own = self.own_rows(agent)
                seen = [(chance, z[own]) for chance, z in prospect]
                by_row[own] = self._own_cost(agent, seen, reports[own], people.y[own])
        return np.asarray(np.bincount(people.owner, by_row) / people.sizes)

    @cached_property
    def strategic_rows(self) -> Mask:
        """The rows of strategic agents, coalitions' members included."""
        return np.asarray((self.strategic | self.follower)[self.people.owner])

    @cached_property
    def honest(self) -> Mask:
        """Which agents always tell the truth."""
        return self.people.strategies.each(is_honest)


def _terms_of(preference: Preference) -> CostTerms | None:
    terms = claimed(preference, "terms", Preference)()
    return None if terms is None else CostTerms(*terms)

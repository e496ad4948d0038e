"""What outcomes cost the agents, by their own preferences."""

from collections.abc import Iterable

import numpy as np

from ...agents import Absolute, Distance, Population, Preference, Squared
from ...games import Board, CostTerms
from ...games.board import Prospect
from ...games.costs import CostTable, default_power
from ...support.arrays import ALL, EPS, Array, Indices, Mask, Values, finite, frozen
from ...support.claims import claimed, keeps
from ...support.interrupts import check_time
from .players import Players

_SQUARED, _ABSOLUTE, _DISTANCES = Squared(), Absolute(), {1: Distance(norm=1), 2: Distance()}


class Costs:
    """The preferences of `people`, whose rows may be the coordinates of points in `dimensions`.

    An agent with none minimises its distance by `norm` if it holds a point, or else a risk of
    exponent `q`.
    """

    def __init__(
        self,
        people: Population,
        players: Players,
        q: float | None,
        dimensions: int | None,
        norm: int,
    ) -> None:
        self._people, self._players, self._dimensions = people, players, dimensions
        row_each = len(people) == len(people.y)
        default: Preference = _SQUARED if default_power(q) == 2 else _ABSOLUTE
        if dimensions:
            default = _ABSOLUTE if row_each else _DISTANCES[norm]
        self._preferences = [
            default if p is None else p.on_a_line() if row_each and type(p) is Distance else p
            for p in people.preferences.kinds
        ]
        self._terms = [terms_of(p, dimensions) for p in self._preferences]
        #: Whether every agent has the default preference.
        self.default = all(preference == default for preference in self._preferences)
        peaked = [claimed(p, "single_peaked", Preference) for p in self._preferences]
        #: Whether an agent wants only its predictions near their peaks, and lies for free.
        self.single_peaked: Mask = np.array(peaked, dtype=bool)[people.preferences.codes]
        built_in = np.array([terms is not None for terms in self._terms])
        #: Whether an agent is so, and its cost is known to be a sum over its rows.
        self.sum_over_rows: Mask = self.single_peaked & built_in[people.preferences.codes]
        known = [
            row_each or bool(dimensions and (terms or type(p) is Distance))
            for p, terms in zip(self._preferences, self._terms, strict=True)
        ]
        #: Whether an agent holds one label or point, and wants only each coordinate near its peak.
        self.by_coordinate: Mask = self.single_peaked & np.array(known)[people.preferences.codes]
        rows = [
            terms or (np.nan, np.nan, np.nan, 0.0 if free else np.nan, np.nan)
            for terms, free in zip(self._terms, peaked, strict=True)
        ]
        #: All that is known of every agent's cost, as plain data.
        self.table = CostTable(np.array(rows, dtype=float), people.preferences.codes)

    def _by_preference(self) -> Iterable[tuple[int, Indices | slice]]:
        """Each preference's code, with the rows of the agents who hold it."""
        if len(self._preferences) == 1:
            return [(0, ALL)]
        codes = self._people.preferences.codes[self._people.owner]
        return enumerate(
            np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
        )

    def _works_by_row(self, code: int) -> bool:
        """Whether a preference is wholly built in, and so can take many agents' rows at once."""
        return self._terms[code] is not None and keeps(self._preferences[code], Squared, "peak")

    def _works_by_point(self, code: int) -> bool:
        """Whether a preference can take many agents' points at once."""
        return bool(self._dimensions) and type(self._preferences[code]) is Distance

    @property
    def built_in(self) -> bool:
        """Whether no user's code is needed, so that all agents' costs are quick to find."""
        codes = range(len(self._preferences))
        return all(self._works_by_row(code) or self._works_by_point(code) for code in codes)

    def _points(self, values: Array) -> Array:
        return values.reshape(-1, self._dimensions or 1)

    def peaks(self) -> Array:
        """The prediction that each row would like best."""
        people = self._people
        if self.default:
            return people.y
        peaks = people.y.copy()
        for code, rows in self._by_preference():
            preference = self._preferences[code]
            if self._works_by_row(code):
                peaks[rows] = preference.peak(people.y[rows])
            elif self._works_by_point(code):
                peaks[rows] = preference.peak(self._points(people.y[rows])).ravel()
            elif hasattr(preference, "peak"):
                for agent in np.unique(people.owner[rows]).tolist():
                    own = self._players.own_rows(agent)
                    peaks[own] = preference.peak(people.y[own])
        return frozen(finite(peaks, "a preference's peak"))

    def terms(self, player: int) -> CostTerms | None:
        """A player's cost as plain data, if all its members have built-in ones."""
        codes = self._people.preferences.codes
        if (members := self._players.coalitions.get(player)) is None:
            return self._terms[codes.item(player)]
        kinds: list[CostTerms | None] = [self._terms[code] for code in codes[members].tolist()]
        if None in kinds:
            return None
        if len(set(kinds)) == 1:
            return kinds[0]
        return CostTerms(*np.repeat(np.array(kinds, float), self._people.sizes[members], axis=0).T)

    def lies_freely(self, player: int) -> bool:
        """Whether the player's cost is known not to depend on its report."""
        return all(self.single_peaked[agent] for agent in self._players.members(player))

    def _of_agent(self, agent: int, prospect: Prospect, report: Values, labels: Values) -> float:
        preference = self._preferences[self._people.preferences.codes[agent]]
        total = 0.0
        for chance, predictions in prospect:
            cost = preference.cost(predictions, report, labels)
            total += chance * (cost if isinstance(cost, float) else self._mean(agent, cost))
        if not abs(total) < np.inf:
            name = self._people.names.item(agent)
            raise ValueError(f"preference {preference!r} gave agent {name!r} a cost of {total}")
        return float(total)

    def _mean(self, agent: int, cost: Values) -> float:
        """The mean by weight of an agent's cost on each of its rows, or of its one cost."""
        if (weight := self._people.sample_weight) is None or np.size(cost) == 1:
            return float(np.mean(cost))
        return float(np.average(cost, weights=weight[self._players.own_rows(agent)]))

    def of_members(self, player: int, prospect: Prospect, report: Values) -> list[float]:
        """Each member's expected cost, for a prospect and a report on the player's rows."""
        people, players = self._people, self._players
        if player not in players.coalitions:
            return [self._of_agent(player, prospect, report, people.y[players.rows(player)])]
        costs, start = [], 0
        for agent in players.members(player):
            size = int(people.sizes[agent])
            part = start if size == 1 else slice(start, start + size)
            own = [(chance, predictions[part]) for chance, predictions in prospect]
            labels = people.y[players.own_rows(agent)]
            costs.append(self._of_agent(agent, own, report[part], labels))
            start += size
        return costs

    def pooled(self, player: int, costs: list[float]) -> float:
        """A player's cost: its members' costs, by the weights of their rows."""
        if len(costs) == 1:
            return costs[0]
        weights = self._people.agent_weights[self._players.members(player)]
        return float(np.average(costs, weights=weights))

    def of_player(self, board: Board, player: int, report: Values | None = None) -> float:
        """A player's expected cost: now, or if it alone changed to `report`."""
        rows = self._players.rows(player)
        made = board.reports[rows] if report is None else report
        return self.pooled(player, self.of_members(player, board.prospect(rows, report), made))

    def uncertainty(self, board: Board, player: int, error: float = 0.0) -> list[float]:
        """How much of each member's cost may come from rounding, or an `error` in predictions."""
        setting, rows = board.setting, self._players.rows(player)
        prospect, report, peaks = board.prospect(rows), board.reports[rows], setting.peaks[rows]
        worse = _pushed(prospect, peaks, error or setting.rounding)
        now, then = (self.of_members(player, each, report) for each in (prospect, worse))
        return [abs(b - a) + 16 * EPS * abs(a) for a, b in zip(now, then, strict=True)]

    def of_all(self, board: Board) -> Array:
        """Every agent's expected cost."""
        return self.under(board.prospect(), board.reports)

    def noise(self, board: Board, error: float) -> Array:
        """How much of every agent's cost may come from an `error` in the predictions."""
        worse = _pushed(board.prospect(), board.setting.peaks, error)
        return np.asarray(np.abs(self.under(worse, board.reports) - self.of_all(board)))

    def under(self, prospect: Prospect, reports: Array) -> Array:
        """Every agent's expected cost, for a prospect and reports on all rows."""
        people = self._people
        by_row = np.zeros(len(reports))
        for code, rows in self._by_preference():
            preference = self._preferences[code]
            if self._works_by_row(code):
                for chance, z in prospect:
                    by_row[rows] += chance * preference.cost(z[rows], reports[rows], people.y[rows])
                continue
            if self._works_by_point(code):
                for chance, z in prospect:
                    points = (self._points(values[rows]) for values in (z, reports, people.y))
                    by_row[rows] += chance * preference.cost(*points).repeat(self._dimensions)
                continue
            for agent in np.unique(people.owner[rows]).tolist():
                check_time()
                own = self._players.own_rows(agent)
                seen = [(chance, z[own]) for chance, z in prospect]
                by_row[own] = self._of_agent(agent, seen, reports[own], people.y[own])
        return people.by_agent(by_row)


def terms_of(preference: Preference, dimensions: int | None) -> CostTerms | None:
    """A preference as plain data, if it can be. An L1 distance is a multiple of the mean error."""
    if dimensions and type(preference) is Distance:
        plain = preference.norm == 1 and not preference.lie_cost
        return CostTerms(1, float(dimensions), float(dimensions)) if plain else None
    terms: CostTerms | None = claimed(preference, "terms", Preference)()
    return terms


def _pushed(prospect: Prospect, peaks: Values, error: float) -> Prospect:
    """Every prediction, further from its peak by `error`."""
    return [(chance, z + np.copysign(error, z - peaks)) for chance, z in prospect]

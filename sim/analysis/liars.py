"""The groups who can move a published number furthest, and their reports."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from ...games import NoFit
from ...games.items import items_of
from ...support.arrays import ALL, Array, Indices, Mask, Values
from ..core.match import Match
from .published import Published, is_mean, is_monotone, is_ranked

#: The most agents that a search tries in place of each member of a group.
_SHORTLIST = 20
#: The steps of a search on one report, as shares of its range. The first reaches a bound from
#: anywhere, and those after the third only refine a report that is at neither.
_STEPS = (2, 1 / 2, 1 / 8, 1 / 32, 1 / 128, 1 / 512)


class Lie(NamedTuple):
    """The `reports` of a `group` on all its `rows`, and the size of the `change` that they make."""

    change: float
    group: Indices
    rows: Indices
    reports: Array
    exact: bool = False


NOBODY = Lie(0.0, np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))


def furthest(match: Match, sides: Values, origin: Array | None = None) -> Array:
    """The allowed reports furthest up or down on each row, from the truth or an `origin`."""
    setting = match.setting
    beyond = (setting.y if origin is None else origin) + 2 * sides * (setting.hi - setting.lo)
    return np.asarray(setting.nearest_allowed(ALL, beyond))


def _most_room_is_best(match: Match, bold: Array, rows: Mask) -> bool:
    """Whether, on the item of each of `rows`, the agents furthest from the bound are proved to do
    most. They are if the rule treats its marks alike, and each is of another agent.
    """
    if not is_ranked(match.game.mechanism):
        return False
    items = items_of(match.setting)
    first = items.grouped[items.starts][items.codes]
    alike = all((values == values[first])[rows].all() for values in (bold, match.by_row.weight))
    return alike and items.most_by_one_agent(match.setting.owner, rows) == 1


def _largest(gains: Array, count: int) -> Indices:
    """The positions of up to `count` of the largest gains above 0, the largest first."""
    least = np.partition(gains, -count)[-count] if count < len(gains) else 0.0
    places = np.flatnonzero((gains >= least) & (gains > 0))
    return places[np.argsort(-gains[places], kind="stable")[:count]]


def _leaders(orders: Sequence[Indices], count: int) -> list[int]:
    """The first `count` agents, taken from the orders in turn."""
    in_turn = np.transpose([order[:count] for order in orders]).ravel().tolist()
    return [*dict.fromkeys(in_turn)][:count]


class Liars:
    """Those who would move the `number` up, if `side` is 1, or down, if it is −1."""

    def __init__(self, number: Published, side: int) -> None:
        self._number, self._side, self._fits = number, side, number.fits
        self._match, self._setting = number.match, number.match.setting
        self._monotone = number.monotone
        self._slopes = side * number.slopes
        #: What each agent reports if it lies, and what that would gain by the slopes.
        self._bold = furthest(self._match, np.sign(self._slopes))
        self._gains = self._by_agent(self._slopes * (self._bold - self._setting.y))
        self._rounding = self._setting.rounding * float(np.abs(self._slopes).sum())
        #: How many fits it has made.
        self._made = 0

    def _by_agent(self, values: Values) -> Values:
        return values if self._setting.row_each else np.bincount(self._setting.owner, values)

    def most(self, size: int, fewer: Lie = NOBODY) -> Lie:
        """The best lie of up to `size` agents. A search builds on that of `fewer`."""
        if self._number.linear:
            rows = self._setting.group(group := _largest(self._gains, size)).rows
            return Lie(float(self._gains[group].sum()), group, rows, self._bold[rows], True)
        if self._in_order:
            rows = np.flatnonzero(self._slopes)
            rows = rows[np.argsort(self._side * self._setting.y[rows], kind="stable")]
            lie = self._bold_lie(self._setting.owner[rows[:size]])
            return self._better(fewer, lie)._replace(exact=True)
        agents, began = self._agents.tolist(), self._made
        if not self._monotone:
            _ = self._orders  # first, since it may correct the bold reports
        size = min(size, len(agents))
        count = math.comb(len(agents), min(size, len(agents) - size, 64))
        if every := count <= (self._fits if self._monotone else self._fits // 10):
            tried = [*map(self._bold_lie, combinations(agents, size))]
        else:
            tried = self._likely_groups(size, fewer)
        tried.sort(key=lambda lie: -lie.change)
        best = self._better(fewer, tried[0])
        if self._monotone:
            return best._replace(exact=every or best.change >= self._all_together)
        spare = self._made + self._fits // 10  # for the runners-up, if the first takes few fits
        for lie in tried:
            best = self._better(best, self._refined(lie, began + self._fits))
            if self._made > spare:
                break
        return best

    @cached_property
    def _in_order(self) -> bool:
        codes = items_of(self._setting).codes
        if not self._monotone or np.ptp(codes[self._number.rows]):
            return False
        return _most_room_is_best(self._match, self._bold, self._slopes != 0)

    @cached_property
    def _matter(self) -> Mask:
        """The rows whose reports can move the number."""
        apart = self._match.game.mechanism.separable and not self._setting.total
        return np.asarray((self._slopes != 0) | (not apart))

    @cached_property
    def _agents(self) -> Indices:
        """The agents who may be able to move it."""
        return np.flatnonzero(self._gains if self._monotone else self._by_agent(1.0 * self._matter))

    @cached_property
    def _all_together(self) -> float:
        return self._bold_lie(self._agents).change

    def _bold_lie(self, agents: Iterable[int]) -> Lie:
        rows = self._setting.group(group := np.fromiter(agents, np.intp)).rows
        return self._tried(group, rows, self._bold[rows])

    def _tried(self, group: Indices, rows: Indices, made: Array) -> Lie:
        """A lie that leaves no fit gains nothing."""
        reports, change = self._setting.y.copy(), 0.0
        reports[rows] = made
        self._made += 1
        with suppress(NoFit):
            change = self._side * (self._number.value(reports) - self._number.honest)
        return Lie(change, group, rows, made)

    def _better(self, lie: Lie, rival: Lie) -> Lie:
        """The `rival` only if it does more by more than rounding."""
        return rival if rival.change > (1 + 1e-9) * lie.change + self._rounding else lie

    @cached_property
    def _orders(self) -> Sequence[Indices]:
        """The agents from the most promising: by a refit, by the slopes, and by the slopes of
        only those reports that cross their predictions, which is what counts under a median.

        The refits are for the first few of the other orders. One who does better with the opposite
        reports takes those.
        """
        y, agents = self._setting.y, self._agents
        z = self._match.board(y).predictions()
        slopes = self._slopes
        if self._setting.total:
            # A ballot that is just above the result on every other project holds one down most.
            self._bold = furthest(self._match, np.sign(slopes), z)
            ballots = self._setting.shaped(slopes)
            slopes = (ballots - ballots.mean(axis=1, keepdims=True)).ravel()
        crossing = self._by_agent(slopes * (np.sign(self._bold - z) - np.sign(y - z)))
        gains = self._gains[agents]
        guesses = [agents[np.lexsort((-gains, -key))] for key in (gains, crossing[agents])]
        pool = _leaders(guesses, max(self._fits // 20, 4))
        opposite, alone = furthest(self._match, -np.sign(self._slopes)), np.zeros(len(self._gains))
        for agent in pool:
            lie = self._bold_lie([agent])
            if not self._monotone:
                other = self._tried(lie.group, lie.rows, opposite[lie.rows])
                lie = self._better(lie, other) if other.change > self._rounding else lie
            alone[agent], self._bold[lie.rows] = lie.change, lie.reports
        return guesses[0][np.argsort(-alone[guesses[0]], kind="stable")], *guesses

    def _likely_groups(self, size: int, fewer: Lie) -> list[Lie]:
        """The first of each order, a smaller group with one more, and the best with a swap."""
        tried: dict[frozenset[int], Lie] = {}

        def attempt(groups: Iterable[list[int]]) -> list[int]:
            for group in groups:
                if len(tried) < self._fits // 2 and frozenset(group) not in tried:
                    tried[frozenset(group)] = self._bold_lie(group)
            return list(max(tried.values(), key=lambda lie: lie.change).group.tolist())

        shortlist = _leaders(self._orders, size + _SHORTLIST)[-2 * _SHORTLIST :]
        attempt(order[:size].tolist() for order in self._orders)
        best = attempt([*fewer.group, agent] for agent in shortlist if agent not in fewer.group)
        for place in reversed(range(len(best))[-_SHORTLIST:]):
            others = [agent for agent in shortlist if agent not in best]
            before, after = best[:place], best[place + 1 :]
            best = attempt([[*before, agent, *after] for agent in others])
        return [*tried.values()]

    def _refined(self, lie: Lie, until: int) -> Lie:
        """Move its reports one at a time, in ever shorter steps, until so many fits are made."""
        setting, rows = self._setting, lie.rows
        lo, hi = setting.lo[rows], setting.hi[rows]
        for step in _STEPS:
            inside = (lo < lie.reports) & (lie.reports < hi)
            places = np.flatnonzero(self._matter[rows] & (inside | (step >= _STEPS[2])))
            for place, side in product(places, (1, -1)):
                while self._made < until:
                    before, made = lie, lie.reports.copy()
                    made[place] += side * step * (hi[place] - lo[place])
                    if (made := setting.nearest_allowed(rows, made))[place] != lie.reports[place]:
                        lie = self._better(lie, self._tried(lie.group, rows, made))
                    if lie is before:
                        break
        return lie


def by_item(match: Match, side: int, most: int, fits: int) -> tuple[Array, Array, Mask]:
    """Each item's honest value; how far 1 to `most` of its markers move it; and if that is exact.

    The markers are ranked by their room to lie. If the rule fits items apart, one fit tries the
    same ranks on every item.
    """
    rule, setting, weight = match.game.mechanism, match.setting, match.by_row.weight
    items, bold, agents = items_of(setting), furthest(match, side), len(match.by_row)
    pairs, pair = np.unique(items.codes * agents + setting.owner, return_inverse=True)
    markers = np.bincount(pairs // agents)
    room = np.bincount(pair, weight * np.abs(bold - setting.y))  # alike, if bounds are vast
    order = np.lexsort((np.bincount(pair, side * setting.y), -room, pairs // agents))
    ranks = (order.argsort() - (markers.cumsum() - markers).repeat(markers))[pair]

    def values(lying: Mask) -> Array:
        predictions = match.board(np.where(lying, bold, setting.y)).predictions()
        return np.bincount(items.codes, weight * predictions) / np.bincount(items.codes, weight)

    def changes(lying: Mask) -> Array:
        if rule.separable:
            return side * (values(lying) - honest)
        each = [values(lying & (items.codes == item))[item] for item in range(len(markers))]
        return np.asarray(side * (each - honest))

    honest = values(ranks < 0)
    in_order = is_mean(rule) or _most_room_is_best(match, bold, ranks >= 0)
    monotone = is_monotone(match)
    found, exact = np.zeros((most + 1, len(markers))), np.zeros((most, len(markers)), dtype=bool)
    for size in range(1, most + 1):
        among, widen = size, monotone and not in_order
        while widen and among < markers.max() and math.comb(among + 1, size) <= fits:
            among += 1
        found[size] = found[size - 1]
        for group in combinations(range(among), size):
            found[size] = np.maximum(found[size], changes(np.isin(ranks, group)))
        exact[size - 1] = in_order | (monotone & (markers <= among))
    return honest, side * found[1:] + 0.0, exact

"""Who would do most harm under one rule: each agent alone, and the search for the worst group."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..agents import BestResponse
from ..games import NoFit, SolverError
from ..games.items import items_of
from ..games.linear.basis import shared_basis
from ..sim.results.statistics import Row
from ..support.arrays import Array, Indices, Mask
from .games import Allowance, Arena, Errors, Trial, is_projection

#: The most agents that a result names, and that a pass of the search adds or drops.
MOST_NAMED = 100
#: The sizes of the first tilts, as shares of the honest error.
_SIZES = (0.01, 0.3, 0.7, 1.5)
#: A climb ends after this many steps in vain for each number that it climbs over.
_PATIENCE = 8
#: The two most harmful agents are always tried together, if a game may take this many fits.
_PAIR_FITS = 200
#: Below this many agents, a search may try every group, or spend all on single changes.
_FEW = 20


class Alone(NamedTuple):
    """By agent, if the rest are honest: its gain, and the rise in the error. NaN if not tried.

    `reports` holds the lie of each agent that was tried, and otherwise the truth.
    """

    gains: Array
    harms: Array
    reports: Array

    @property
    def order(self) -> Indices:
        """The agents, starting with those who gain most or do most harm."""
        ranks = [np.argsort(np.argsort(-each, kind="stable")) for each in (self.gains, self.harms)]
        return np.argsort(np.minimum(*ranks), kind="stable")


def each_alone(arena: Arena, order: Indices, budget: Allowance) -> Alone:
    """Try the agents in `order`, at least the first and then while `budget` lasts."""
    setting, people, linear = arena.match.setting, arena.people, arena.board.linear
    y, z, honest = setting.y, arena.honest.predictions, arena.error(arena.honest)
    gains, errors = np.full((2, len(people)), np.nan)
    # Under a linear rule, `moves` has how far each lie moves its own agent's predictions.
    reports, moves = y.copy(), np.full(len(y), np.nan)
    projection = is_projection(arena.rule.mechanism, arena.board)
    if linear is not None and setting.row_each:
        steps = np.divide(y - z, linear.slopes, out=0 * y, where=linear.slopes != 0)
        reports = arena.pushes.copy() if arena.sign else np.clip(y + steps, setting.lo, setting.hi)
        moves, order = linear.slopes * (reports - y), order[:0] if projection else order
    strategy, work = arena.plan(len(people), budget.left)
    work = 2e-4 + work * (not arena.sign) + arena.rule.fit_work * (not projection)
    for count, agent in enumerate(order.tolist()):
        if count and not budget.allows(work):
            break
        budget.left -= work
        rows = arena.match.players.rows(agent)
        reports[rows] = arena.best_lie(agent, strategy == BestResponse())
        if projection:
            moves[rows] = linear.shift(rows, reports[rows] - y[rows])
            continue
        try:
            trial = arena.score(np.arange(len(people)) == agent, reports)
        except NoFit:  # a lie that leaves no fit gains nothing
            trial = arena.honest
        gains[agent] = arena.gains(trial.errors, trial.predictions)[agent]
        errors[agent] = arena.error(trial)
    if linear is not None:
        known = arena.gains(Errors.of([(1.0, z + moves)], people), z + moves)
        gains = np.where(np.isnan(gains), known, gains)
    if projection:
        added = np.bincount(people.owner, people.weight * (reports - y) * moves)
        errors = np.sqrt(honest**2 + added / people.weight.sum())
    harms = errors - honest
    gains[gains <= arena.tolerance] = harms[np.abs(harms) <= arena.tolerance] = 0.0
    return Alone(gains, harms, reports)


class GroupSearch:
    """Keeps the `worst` trial of the groups that it tries. Each game may take the work `each`.

    A tilt is a change u in every prediction. With honest errors e, the agents who would help it are
    those with Σ (e − u)u > 0 on their rows. So it climbs over tilts, which take a few numbers, and
    not over the 2ⁿ groups.
    """

    def __init__(self, arena: Arena, each: float) -> None:
        self._arena, self._each, self._rng = arena, each, np.random.default_rng(arena.seed)
        self._setting, self._budget, self._failed = arena.match.setting, Allowance(0), 0
        self._errors: dict[bytes, float] = {}
        self._misses = self._setting.y - arena.honest.predictions
        #: The work of a game: the mean of late, since groups differ.
        self.work = 0.0
        self.worst: Trial | None = None

    def note(self, trial: Trial) -> None:
        """Take account of a group's game."""
        self._errors[np.packbits(trial.strategic).tobytes()] = self._arena.error(trial)
        self.work = (trial.work + (self.work or trial.work)) / 2
        self._keep(trial)

    def _keep(self, trial: Trial) -> None:
        """Keep `trial` if it is worse, or as bad with some of the same agents."""
        arena, known = self._arena, self.worst
        if known is not None:
            fewer = not known.strategic.all() and (trial.strategic <= known.strategic).all()
            if arena.error(trial) - arena.error(known) <= (-1 if fewer else 1) * arena.tolerance:
                return
        self.worst = trial

    def explore(self, alone: Alone, hints: Sequence[Mask], work: float) -> None:
        """Try every group if `work` allows. Otherwise start from the `hints` and the tilts."""
        arena, agents = self._arena, len(self._arena.everyone)
        budget = self._budget = Allowance(work)
        few = agents < _FEW and budget.allows(2**agents * self.work * 0.6)
        culprit = np.arange(agents) == np.nanargmax(alone.harms)
        if np.nanmax(alone.harms) > 0:  # play may miss a lie that was searched for
            self._keep(arena.score(culprit, alone.reports))
        if few:
            self._budget = Allowance(4 * budget.left)
            for bits in range(1, 2**agents):
                self._try((bits >> np.arange(agents)) & 1 == 1)
            return
        level = np.full(len(self._misses), _SIZES[0] * _size(self._misses))
        for group in *hints, self._helpers(level), self._helpers(-level):
            self._try(group, always=True)
        ranks = np.argsort(np.argsort(-alone.harms, kind="stable"))
        self._try(ranks < 2, always=_PAIR_FITS * arena.rule.fit_work <= self._each)
        for group in culprit, alone.harms > 0:
            self._try(group)
        if agents < _FEW and not budget.allows(agents * self.work):  # too few games for a climb
            self._polish()
        starts = [(self._try(self._helpers(tilt)), tilt) for tilt in self._first_tilts(alone)]
        if self.worst is None or self._failed:  # all but one may leave a fit, where all do not
            for agent in alone.order[:10]:
                self._try(np.arange(agents) != agent, always=self.worst is None)
        budget.left -= (spare := budget.left / 4)
        for _, tilt in sorted(starts, key=lambda start: -round(start[0] / arena.tolerance)):
            self._climb(tilt)
        budget.left += spare
        self._polish()

    def _try(self, group: Mask, always: bool = False) -> float:
        """The error if `group` is strategic. It is 0 if there is no fit, or no budget left."""
        key = np.packbits(group).tobytes()
        if group.any() and key not in self._errors and (always or self._budget.allows(self.work)):
            try:
                self.note(trial := self._arena.trial(group, self._each))
                self._budget.left -= trial.work
            except (NoFit, SolverError):
                self._errors[key], self._failed = 0.0, self._failed + 1
                self._budget.left -= 4 * self._arena.rule.fit_work
        return self._errors.get(key, 0.0)

    def _help(self, tilt: Array) -> Array:
        """How far each agent's lies would go the way of `tilt`, once the fit had moved by it."""
        arena = self._arena
        pull = arena.pushes - self._setting.y if arena.sign else self._misses - tilt
        return arena.match.by_row.by_agent(pull * tilt) * arena.people.agent_weights

    def _helpers(self, tilt: Array) -> Mask:
        self._budget.left -= self._arena.rule.fit_work / 8
        helps = self._help(tilt)
        return np.asarray(helps > 1e-9 * np.abs(helps).max())

    def _random_tilt(self) -> Array:
        """One with a root mean square of 1: linear in the features, or a level for each item."""
        setting = self._setting
        if setting.x.shape[1] and self._arena.people.items is None:
            q = shared_basis(setting, True).q
            tilt = q @ self._rng.normal(size=q.shape[1])
        else:
            codes = items_of(setting).codes
            tilt = self._rng.normal(size=codes.max() + 1)[codes]
        return np.asarray(tilt / _size(tilt))

    def _first_tilts(self, alone: Alone) -> Iterator[Array]:
        """Up and down; the ways that the most harmful agents move the fit; and some at random."""
        arena, size = self._arena, _size(self._misses)
        ways = [np.ones(len(self._misses)), -np.ones(len(self._misses))]
        for agent in np.argsort(-alone.harms, kind="stable")[:8]:
            if alone.harms[agent] > 0 and self._budget.allows(30 * self.work):
                lone = arena.score(np.arange(len(alone.harms)) == agent, alone.reports)
                ways += [(way := lone.predictions - arena.honest.predictions) / _size(way)]
        if self._budget.allows(200 * self.work):
            ways += [self._random_tilt() for _ in range(8)]
        for share in _SIZES[: 1 if arena.sign else None]:
            yield from (share * size * way for way in ways if self._budget.allows(self.work))

    def _climb(self, tilt: Array) -> None:
        """Take random steps of mixed sizes, and keep those that raise the error."""
        best, in_vain = self._try(self._helpers(tilt)), 0
        while in_vain < _PATIENCE * (2 + self._setting.x.shape[1]):
            if not self._budget.allows(self.work):
                return
            step = self._rng.choice([0.6, 0.2, 0.06])
            guess = (
                tilt * np.exp(step * self._rng.normal()) + step * _size(tilt) * self._random_tilt()
            )
            error, in_vain = self._try(self._helpers(guess)), in_vain + 1
            if error > best + self._arena.tolerance:
                tilt, best, in_vain = guess, error, 0

    def _polish(self) -> None:
        """Add or drop one agent at a time while that pays, from those who matter least."""
        before = None
        while self.worst is not None and self.worst is not before:
            before = self.worst
            helps = self._help(before.predictions - self._arena.honest.predictions)
            helps = np.where(before.strategic, helps, -helps) / (np.abs(helps).max() or 1)
            for agent in np.argsort(helps.round(6), kind="stable")[:MOST_NAMED]:
                self._try(self.worst.strategic ^ (np.arange(len(helps)) == agent))

    def cells(self, names: np.ndarray, alone: Alone) -> Row:
        """What the table of games says of the worst trial, with its agents called by `names`."""
        assert self.worst is not None
        group, count = self.worst.strategic, int(self.worst.strategic.sum())
        under = self._arena.match.by_row.by_agent(self._misses)
        sides = {"low": under, "high": -under}
        furthest = (
            name
            for name, off in sides.items()
            if off[group].min() > off[~group].max(initial=self._arena.tolerance)
        )
        return self._arena.cells(self.worst) | {
            "who": "all" if group.all() else "one" if count == 1 else "some",
            "agents": tuple(names[group][:MOST_NAMED].tolist()),
            "leader": names.item(
                int(np.where(group, np.nan_to_num(alone.harms), -np.inf).argmax())
            ),
            "predicted_too": next(furthest, None),
            "groups_tried": len(self._errors),
            "groups_failed": self._failed,
        }


def _size(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))

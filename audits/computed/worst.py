"""The search for the strategic agents who would raise the error most."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

import numpy as np

from ...games import NoFit, SolverError
from ...support.arrays import Indices, Mask
from .budgets import Allowance
from .trial import Arena, Trial

#: The most agents that a result names, and among whom the search adds or drops one at a time.
MOST_NAMED = 100
#: The shares of the agents on one side of the honest fit that are tried together.
_SHARES = (1.0, 0.5, 0.75, 0.25)


@dataclass(frozen=True, kw_only=True)
class Worst:
    """The largest error that a search found, and who caused it. A larger one may exist.

    Attributes:
        rmse, mae: The root mean squared and the mean absolute error, in the label's units.
        who: Whether "one", "some" or "all" of the agents were strategic.
        count: How many were.
        agents: The names of the first 100 of them, or with no agent column their rows.
        predicted_too: "low" or "high", if they are just the agents whose honest predictions are
            furthest that way. Otherwise None.
        mean_lie, largest_lie: The mean and the largest size of the lies on their rows.
        status: How their game ended. Unless it is "equilibrium", the errors are long-run averages.
        sampled_rows: If the game was played on a sample, its size.
        groups_tried: How many groups of agents the search tried.
        groups_failed: How many of those led to no fit, or to a solver's failure.
    """

    rmse: float
    mae: float
    who: str
    count: int
    agents: tuple[Hashable, ...]
    predicted_too: str | None
    status: str
    mean_lie: float
    largest_lie: float
    sampled_rows: int | None
    groups_tried: int
    groups_failed: int


class GroupSearch:
    """Keeps the worst of the trials that `attempt` gives for groups of agents."""

    def __init__(self, arena: Arena, attempt: Callable[[Mask], Trial]) -> None:
        self._arena, self._attempt = arena, attempt
        self._seen: set[bytes] = set()
        self._failed, self._work = 0, arena.candidate.fit_work
        self.worst: Trial | None = None
        people = arena.candidate.people
        #: How far each agent's true values are above its honest predictions, on average.
        self._shortfall = np.bincount(people.owner, people.y - arena.predictions) / people.sizes

    def note(self, trial: Trial) -> None:
        """Keep `trial` if it is worse, or as bad with some of the same agents."""
        self._seen.add(np.packbits(trial.strategic).tobytes())
        self._work = trial.work if trial.result else self._work
        if (known := self.worst) is not None:
            rise = self._arena.error(trial) - self._arena.error(known)
            fewer = not known.strategic.all() and (trial.strategic <= known.strategic).all()
            if rise <= (-1 if fewer else 1) * self._arena.tolerance:
                return
        self.worst = trial

    def explore(self, order: Indices, budget: Allowance, at_least: int = 0) -> None:
        """Try those who pull the same way, then add or drop agents in `order` while that pays."""
        for count, group in enumerate(self._groups(order)):
            if count >= at_least and not budget.allows(self._work):
                return
            budget.left -= self.attempt(group)

    def attempt(self, group: Mask) -> float:
        """Try `group` unless it is known, and give the work that it took."""
        if not group.any() or (key := np.packbits(group).tobytes()) in self._seen:
            return 0.0
        try:
            self.note(trial := self._attempt(group))
        except (NoFit, SolverError):
            self._seen.add(key)
            self._failed += 1
            return self._work
        return trial.work

    def _side(self, sign: int) -> Indices:
        """The agents whose predictions are too low (1) or too high (−1), the furthest first."""
        off = sign * self._shortfall
        return np.argsort(-off, kind="stable")[: np.count_nonzero(off > self._arena.tolerance)]

    def _groups(self, order: Indices) -> Iterator[Mask]:
        sides = self._side(1), self._side(-1)
        for share in _SHARES:
            for side in sides:
                yield self.group(side[: round(share * len(side))])
        before = None
        while len(order) <= MOST_NAMED and self.worst is not before:
            before = self.worst
            for agent in order.tolist():
                assert self.worst is not None
                yield self.worst.strategic ^ self.group([agent])

    def group(self, agents: Indices | list[int]) -> Mask:
        """The mask of these agents."""
        mask = ~self._arena.everyone
        mask[agents] = True
        return mask

    def result(self, names: np.ndarray) -> Worst | None:
        """The worst trial, with its agents called by `names`. None if no group led to a fit."""
        if (trial := self.worst) is None:
            return None
        people, group = self._arena.candidate.people, trial.strategic
        rows, count = slice(None) if trial.sample is None else trial.sample, int(group.sum())
        lies = np.abs(trial.reports - people.y[rows])[group[people.owner[rows]]]
        sides = {"low": self._side(1), "high": self._side(-1)}
        return Worst(
            rmse=trial.errors.overall(2),
            mae=trial.errors.overall(1),
            who="all" if group.all() else "one" if count == 1 else "some",
            count=count,
            agents=tuple(names[group][:MOST_NAMED].tolist()),
            predicted_too=next(
                (k for k, s in sides.items() if group[s[:count]].sum() == count), None
            ),
            status=trial.status,
            mean_lie=float(lies.sum() / max(len(lies), 1)),
            largest_lie=float(lies.max(initial=0.0)),
            sampled_rows=None if trial.sample is None else len(trial.sample),
            groups_tried=len(self._seen),
            groups_failed=self._failed,
        )

"""What many agents can do to their own predictions under a linear rule, each acting alone."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .arrays import Array, Indices, Mask
from .linear_responses import unsettled
from .setting import Group, Setting

if TYPE_CHECKING:
    from .linear_kernel import Blocks


class LinearAgents:
    """The part of a `LinearBoard` that does not depend on the reports, on arrays.

    `slopes` is H's diagonal. `factorise` is `LinearBoard.own_block` for a stack of agents of one
    size, padded with rows of zeros. Arrays that come with a `Group` have an entry for each of its
    rows, and all its agents must be `solved`.
    """

    def __init__(
        self, setting: Setting, slopes: Array, factorise: Callable[[Indices], tuple[Array, Array]]
    ) -> None:
        self._setting, self._slopes, self._factorise = setting, slopes, factorise

    @cached_property
    def solved(self) -> Mask:
        """Who has one row and a known cost of lying, or several rows and a sum of squares."""
        setting, costs = self._setting, self._setting.cost_table
        known = np.where(setting.sizes == 1, costs.known_lie_cost, costs.quadratic)
        return np.asarray(known & (setting.choices is None))

    @cached_property
    def blocks(self) -> "Blocks":
        """The factors of every solved agent with several rows, made a size at a time."""
        from .linear_kernel import Blocks

        sizes = self._setting.sizes
        everyone = self._setting.group(np.arange(len(sizes)))
        starts, lengths, pieces = np.append(0, sizes.cumsum()), np.zeros_like(sizes), []
        for size in np.unique(sizes[self.solved & (sizes > 1)]).tolist():
            agents = np.flatnonzero(self.solved & (sizes == size))
            rows = everyone.rows[starts[agents, None] + np.arange(size)]
            both = np.concatenate(self._factorise(rows), axis=1)
            kept = np.tile(both[:, : both.shape[1] // 2].any(axis=2), 2)
            lengths[agents] = kept.sum(axis=1) * size
            pieces.append((agents, both[kept].ravel()))
        places, factors = np.append(0, lengths.cumsum()), np.empty(lengths.sum())
        for agents, flat in pieces:
            for agent, end in zip(agents.tolist(), lengths[agents].cumsum().tolist(), strict=True):
                factors[places[agent] : places[agent + 1]] = flat[end - lengths[agent] : end]
        return Blocks(everyone.rows, starts, places, factors)

    def replies(
        self, group: Group, reports: Array, predictions: Array, tol: float
    ) -> tuple[Array, Array]:
        """The best responses, or the `reports` where a gap is within `tol`, and the gaps."""
        from .linear_kernel import replies

        setting, best, gaps = self._setting, reports.copy(), np.empty(len(group.agents))
        replies(
            setting.cost_table, None if group.row_each else self.blocks, self._slopes,
            setting.y, setting.lo, setting.hi, group.agents, group.rows,
            setting.peaks.take(group.rows) - predictions, best, tol, gaps,
        )  # fmt: skip
        if not group.row_each and np.isnan(gaps).any():
            raise unsettled()
        return best, gaps

    def shifts(self, group: Group, steps: Array) -> Array:
        """How far each agent's predictions move if it alone adds `steps` to its reports."""
        if group.row_each:
            return self._slopes.take(group.rows) * steps
        return self._projected(group, steps, True)

    def visible(self, group: Group, reports: Array) -> Array:
        """`Board.visible`, for each agent."""
        return reports if group.row_each else self._projected(group, reports, False)

    def _projected(self, group: Group, values: Array, shift: bool) -> Array:
        from .linear_kernel import project

        project(self.blocks, self._slopes, group.agents, projected := values.copy(), shift)
        return projected

"""What many agents can do to their own predictions under a linear rule, each acting alone."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...support.arrays import Array, Indices, Mask
from ..setting import Group, Setting
from .basis import root_weights
from .responses import unsettled

if TYPE_CHECKING:
    from .replies import Blocks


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
        """The factors of every solved agent with several rows."""
        from .replies import Blocks

        sizes = self._setting.sizes
        everyone, starts = self._setting.group(np.arange(len(sizes))), np.append(0, sizes.cumsum())
        places, ranks, pieces, end = np.zeros_like(sizes), np.zeros_like(sizes), [np.empty(0)], 0
        for agents in self._stacks():
            size = sizes[agents[0]]
            span, image = self._factorise(everyone.rows[starts[agents, None] + np.arange(size)])
            kept = span.any(axis=2)
            pieces.append(np.concatenate([span, image], axis=1)[np.tile(kept, 2)].ravel())
            ranks[agents] = kept.sum(axis=1)
            places[agents] = end + 2 * size * (ranks[agents].cumsum() - ranks[agents])
            end += len(pieces[-1])
        factors, roots = np.concatenate(pieces), root_weights(self._setting)
        return Blocks(everyone.rows, starts, places, ranks, factors, roots)

    def _stacks(self) -> Iterator[Indices]:
        """The solved agents with several rows, in stacks of one size that take little memory."""
        sizes = self._setting.sizes
        for size in np.unique(sizes[self.solved & (sizes > 1)]).tolist():
            agents, most = np.flatnonzero(self.solved & (sizes == size)), 1 + 20_000 // size
            yield from (agents[start : start + most] for start in range(0, len(agents), most))

    def replies(
        self, group: Group, reports: Array, predictions: Array, tol: float
    ) -> tuple[Array, Array]:
        """The best responses, or the `reports` where a gap is within `tol`, and the gaps."""
        from .replies import replies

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
        from .replies import project

        project(self.blocks, self._slopes, group.agents, projected := values.copy(), shift)
        return projected

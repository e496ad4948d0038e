"""The mean of ballots. A best response is a projection, and every one lowers a potential."""

from dataclasses import dataclass

import numpy as np

from ...support.arrays import ALL, Array, Indices, Mask, Rows, Values
from ...support.interrupts import check_time
from ..board import NATIVE_TOL, Board, Fitting, Moves, Prospect, Reply
from ..mechanism import Guarantee
from ..setting import Setting
from ..simplex import nearest_divisions
from .rule import BallotRule

#: The name of the guarantee that all equilibria have the same outcome.
UNIQUE_OUTCOME = "unique outcome"
_MOST_PASSES = 100_000


@dataclass(frozen=True, repr=False)
class MeanBallot(BallotRule):
    """What `MeanPoint()` is on a `Simplex`. It has `many_equilibria` if agents mind L1 distance."""

    many_equilibria: bool = False
    words = "the mean ballot"

    def _divide(self, ballots: Array, weight: Array | None, total: float) -> Array:
        return np.asarray(np.average(ballots, axis=0, weights=weight))

    def board(self, setting: Setting, reports: Array) -> Board:
        return MeanBoard(self, setting, reports)

    def equilibrium(self, setting: Setting, strategic: Mask) -> Array:
        """The equilibrium of Euclidean costs, which is one of every other built-in cost too."""
        board = MeanBoard(self, setting, setting.y)
        board.settle(np.flatnonzero(strategic[:: setting.dimensions]))
        return board.reports

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        conditions = "each agent acts alone, minimises its Euclidean distance, and lies for free"
        squares = setting.single_peaked and setting.cost_table.quadratic.all()
        return (
            Guarantee(UNIQUE_OUTCOME, conditions, setting.default_preferences or bool(squares)),
        )

    def __repr__(self) -> str:
        return "MeanPoint()"


class MeanBoard(Board):
    """The ballot that brings the mean nearest a peak is best under every built-in cost."""

    tol = NATIVE_TOL

    def __init__(self, mechanism: Fitting, setting: Setting, reports: Array) -> None:
        weight, self._width = setting.sample_weight, setting.dimensions or 1
        weight = np.ones(len(reports) // self._width) if weight is None else weight
        self._shares, self._total = weight / weight.sum(), setting.total or 1.0
        self._peaks, costs = setting.shaped(setting.peaks), setting.cost_table
        self._by_l1: Mask = (costs.terms[:, 0] == 1)[costs.kinds]
        self.move_work = 100.0 * self._width
        super().__init__(mechanism, setting, reports)

    def reset(self, reports: Array) -> None:
        super().reset(reports)
        self._ballots = self.setting.shaped(self.reports)
        self._mean: Array = self._shares @ self._ballots

    def _places(self, rows: Rows) -> tuple[Values, Values]:
        """The agent and the project of each row."""
        every = isinstance(rows, slice)
        return np.divmod(np.arange(len(self.reports))[rows] if every else rows, self._width)

    def _mean_after(self, rows: Rows, report: Values) -> Array:
        agents, projects = map(np.atleast_1d, self._places(rows))
        change = self._shares[agents] * (report - self.reports[rows])
        return self._mean + np.bincount(projects, change, self._width)

    def move(self, rows: Rows, report: Values) -> None:
        self._mean = self._mean_after(rows, report)
        self.reports[rows] = report

    def prospect(self, rows: Rows = ALL, report: Values | None = None) -> Prospect:
        mean = self._mean if report is None else self._mean_after(rows, report)
        return [(1.0, mean[self._places(rows)[1]])]

    def potential(self, strategic: Mask) -> float:
        pulls = self._shares * strategic[:: self._width]
        return float(
            self._mean @ self._mean / 2 - pulls @ (self._ballots * self._peaks).sum(axis=1)
        )

    def _reply(self, agents: Indices, tol: float, play: bool) -> tuple[Array, Array, Array]:
        """Each agent's gap and, only where that exceeds `tol`, its best ballot and its step."""
        from .turns import reply

        gaps, (best, steps) = np.empty(len(agents)), np.empty((2, len(agents), self._width))
        game = self._ballots, self._mean, self._peaks, self._shares, self._by_l1, self._total
        reply(*game, np.array(agents, np.intp), float(tol), play, gaps, best, steps)
        return gaps, best, steps

    def nearest_replies(self, agents: Indices) -> tuple[Array, Array]:
        """As in `ReachesNearest`."""
        gaps, best, _ = self._reply(agents, 0.0, play=False)
        return np.where(gaps[:, None] > 0, best, self._ballots[agents]), gaps

    def nearest_reply(self, agent: int) -> Reply:
        """As in `ReachesNearest`."""
        best, gaps = self.nearest_replies(np.array([agent]))
        return Reply(best[0], gap=gaps.item())

    def take_turns(self, order: Indices, first: int, last: int, tol: float) -> Moves:
        """The rest of this pass."""
        agents = order[first % len(order) :][: last - first] // self._width
        gaps, best, steps = self._reply(agents, tol, play=True)
        self._mean = self._shares @ self._ballots  # so that it does not drift
        moved = np.flatnonzero(gaps > tol)
        places, projects = steps[moved].nonzero()
        turns = moved[places]
        rows, stride = agents[turns] * self._width + projects, np.abs(steps[moved]).max(initial=0)
        return Moves(first + len(agents), first + turns, best[turns, projects], rows, float(stride))

    def settle(self, agents: Indices) -> None:
        """Play until none of `agents` would move under Euclidean costs.

        Those who have just moved are asked again before the rest, for as long as that is cheaper.
        """
        setting, asked, turns = self.setting, agents, 0
        tol = max(1e-13 * setting.ordinary_range, setting.rounding / 2)
        self._by_l1 = np.zeros_like(self._by_l1)
        for _ in range(_MOST_PASSES):
            check_time()
            gaps, _, steps = self._reply(asked, tol, play=True)
            if (moved := gaps > tol).any():
                self._go_on(asked[moved], steps[moved])
            elif asked is agents:
                return
            turns += len(asked) + 500  # a pass costs as much as that many turns besides
            if not moved.any() or turns > 3 * len(agents) + 5000:
                asked, turns = agents, 0
            elif asked is agents:
                asked = agents[moved]

    def _go_on(self, agents: Indices, steps: Array) -> None:
        """Repeat the last steps as often as that lowers the potential, and is allowed.

        Agents whose peaks are close would otherwise pull against each other in countless steps.
        """
        ballots, shares = self._ballots[agents], self._shares[agents]
        if (
            not (falling := steps < 0).any()
            or (room := ballots[falling] / -steps[falling]).min() < 2
        ):
            return
        fall = shares @ (steps * (self._peaks[agents] - self._mean)).sum(axis=1)
        shift = shares @ steps
        times = room.min() if fall >= room.min() * (shift @ shift) else fall / (shift @ shift or 1)
        if times > 1:
            self._ballots[agents] = nearest_divisions(ballots + times * steps, self._total)
            self._mean = self._mean + shares @ (self._ballots[agents] - ballots)

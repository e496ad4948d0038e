"""The mean of ballots. A best response is a projection, and every one lowers a potential."""

from dataclasses import dataclass

import numpy as np

from ...support.arrays import ALL, Array, Indices, Mask, Rows, Values
from ...support.interrupts import check_time
from ..board import NATIVE_TOL, Board, Fitting, Moves, Prospect, Reply
from ..mechanism import Guarantee
from ..setting import Setting
from .rule import BallotRule

#: The name of the guarantee that all equilibria have the same outcome.
UNIQUE_OUTCOME = "unique outcome"
#: A direct solve makes at most so many passes of play, with swaps after every `_PATIENCE` of them.
_MOST_PASSES, _PATIENCE = 100_000, 100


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
        numbers = np.arange(len(self.reports))[rows] if isinstance(rows, slice) else rows
        return divmod(numbers, self._width)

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

        Most are soon content, so those who have just moved are asked more often than the rest.
        """
        setting, asked = self.setting, agents
        tol = max(1e-13 * setting.ordinary_range, setting.rounding / 2)
        self._by_l1 = np.zeros_like(self._by_l1)
        for number in range(1, _MOST_PASSES):
            check_time()
            gaps = self._reply(asked, tol, play=True)[0]
            if (gap := gaps.max(initial=0)) <= tol and asked is agents:
                return
            if gap > tol and number % _PATIENCE == 0:
                self._exchange(agents, gap)
            if gap <= tol or number % 10 == 0:
                asked = agents
            elif asked is agents:
                asked = agents[gaps > tol]

    def _exchange(self, agents: Indices, gap: float) -> None:
        """Make at once the best swaps that leave the mean as it is, by a linear program.

        Agents whose peaks are about `gap` apart would make them in steps of that size.
        """
        from scipy.optimize import Bounds, LinearConstraint, milp
        from scipy.sparse import coo_array

        wants = self._peaks[agents] - self._mean
        regrets = (wants.max(axis=1, keepdims=True) - wants) / gap
        close = regrets < 10
        places, projects = np.nonzero(close & (close.sum(axis=1, keepdims=True) > 1))
        if not len(places):
            return
        voters, pairs = agents[places], np.arange(len(places))
        shares = self._shares[voters] / self._shares[voters].max()
        held = self._ballots[voters, projects] / self._total
        by_voter = coo_array((np.ones(len(pairs)), (places, pairs)))
        by_project = coo_array((shares, (projects, pairs)))
        kept = [LinearConstraint(sums, 0, 0) for sums in (by_voter, by_project)]
        swaps = milp(shares * regrets[places, projects], bounds=Bounds(-held, 1), constraints=kept)
        if swaps.x is not None:
            self._ballots[voters, projects] = self._total * (held + swaps.x)
            self.reset(self.setting.nearest_allowed(ALL, self.reports))

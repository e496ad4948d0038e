"""A mechanism in play: the current reports, and what follows from changing some of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from ..support.arrays import ALL, Array, Indices, Mask, Rows, Values
from .costs import CostTerms
from .models import Model, possible_models, weighing
from .setting import Setting
from .simplex import NoDivision, divides

#: Predictions with their probabilities: a single pair unless the mechanism is a lottery.
Prospect: TypeAlias = Sequence[tuple[float, Values]]

NATIVE_TOL = 1e-8
SOLVER_TOL = 1e-6
#: The multiplications in one `take_turns`, so that Ctrl-C and progress bars stay responsive.
WORK_PER_CALL = 200_000_000


class SolverError(RuntimeError):
    """A fit or an equilibrium could not be computed to the accuracy that it needs."""


class NoFit(ValueError):
    """The data decide no fit: none exists, or rounding error would choose it.

    It is a `ValueError`, and keeps `rows` and `columns` as attributes.

    Args:
        message: What is wrong with the data.
        rows: The positions of the rows that are the cause, if any are.
        columns: The same for the columns of x.
    """

    def __init__(self, message: str, rows: Sequence[int] = (), columns: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.rows, self.columns = rows, columns


class NoDirectMethod(ValueError):
    """`equilibrium` cannot solve this game, so play it with a `Simulator`. It is a ValueError.

    Attributes:
        reason: Why not, in words.
    """

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"no direct method: {self.reason}. Play it: Simulator(game, people).run()"


class NoDerivative(ArithmeticError):
    """The predictions have no derivative at these reports. The message says why."""


class Derivative(NamedTuple):
    """∂z/∂r on some rows, as `left` @ `right`. The factors stay thin however many the rows."""

    left: Array
    right: Array


class Reply(NamedTuple):
    """An exact best response, from `Board.best_response`.

    Args:
        report: The best report on the agent's rows.
        unique: Whether no other predictions are as good for the agent. It then moves whenever
            they differ from the present ones, even if its gain is lost in rounding.
        gap: The agent's gap, if the board knows it. By default it is worked out from the move.
    """

    report: Values
    unique: bool = False
    gap: float | None = None


class Hint(NamedTuple):
    """A good report that is not proved best, from `Board.hint`. It counts as found by search.

    Args:
        report: Where the search starts.
        local_optimum: Whether no report nearby is better. If it gains, it is then taken at once.
        elsewhere: Whether better reports are likely to lie far from it. If not, the search makes
            only a few guesses around a local optimum.
    """

    report: Values
    local_optimum: bool = False
    elsewhere: bool = True


class Moves(NamedTuple):
    """What `take_turns` played: the first turn not taken, and each changed report with its turn.

    `rows` is None if every agent has one row. `stride` is the largest move, where that is known.
    """

    stop: int
    turns: Indices
    reports: Array
    rows: Indices | None = None
    stride: float = 0.0


class Fitting(Protocol):
    """What a board needs of its `Mechanism`."""

    def fit(self, x: ArrayLike | None, y: ArrayLike | None, owner: ArrayLike | None) -> Model: ...

    def row_risks(self, labels: Array, predictions: Array) -> Array: ...


@runtime_checkable
class TakesTurns(Protocol):
    """A board that plays best responders' turns itself. Lone moves must not be able to cycle.

    Each has a single peak, lies for free, and holds one row or one ballot.
    """

    def take_turns(self, order: Indices, first: int, last: int, tol: float) -> Moves:
        """Play turns `first` to `last` − 1. Turn k is that of row order[k % len(order)]'s agent.

        An agent whose gap exceeds `tol` makes its best response. Play stops at the end of the
        first pass through `order` in which this call moved nobody. It may stop earlier, after at
        least one turn, and should after a fraction of a second.
        """


@runtime_checkable
class SolvesCosts(TakesTurns, Protocol):
    """A linear board that goes beyond the basic game, by the costs in its setting.

    It takes the turns of all its `agents.solved`, although those with several rows may cycle. Its
    `potential` allows for the costs of lying of those with one row.
    """

    def costly_equilibrium(self, strategic: Mask, tol: float) -> Array | None:
        """Reports at which the gaps of `strategic` one-row agents are within `tol`, if any exist.

        The other rows report the truth. The caller certifies the answer.
        """


@runtime_checkable
class ReachesNearest(Protocol):
    """A board on which an agent with one point can bring the outcome nearest its peak.

    One report does that under every built-in cost, and is its best response if it lies for free.
    """

    def nearest_reply(self, agent: int) -> Reply:
        """That report, with the agent's gap."""

    def nearest_replies(self, agents: Indices) -> tuple[Array, Array]:
        """The same for many agents, each moving alone: their points, and their gaps."""


@runtime_checkable
class SolvesCoalitions(Protocol):
    """A board that knows the best response of several agents who pool their costs."""

    def joint_response(
        self, rows: Indices, terms: CostTerms, members: Indices | None = None
    ) -> Reply | None:
        """`best_response` for a coalition. It hurts none of `members`, if given for each row."""


def offers(board: "Board", protocol: type) -> bool:
    """Whether `board` has the methods of one of the protocols above. `isinstance` is far slower."""
    return issubclass(type(board), protocol)


def expected(prospect: Prospect) -> Values:
    """The mean predictions of a prospect."""
    if len(prospect) == 1:
        return prospect[0][1]
    return sum(chance * predictions for chance, predictions in prospect)


def report_gap(pull: Values, report: Values, lo: Values, hi: Values) -> Values:
    """|r − clip(r + pull, lo, hi)|, where pull = direction · (peak − prediction).

    It is zero exactly when a one-row agent is at its peak or pressed against a bound (Hossain and
    Shah, Lemma 5). Written so that Numba can compile it for scalars.
    """
    return np.abs(np.minimum(np.maximum(pull, lo - report), hi - report))


class Board:
    """A mechanism in play. It holds the reports, and answers "what if these rows changed?".

    This base class refits after every change, which is right for any mechanism. To be quicker or
    exact, subclass it, override what you can do better, and return it from `Mechanism.board`.
    A new board, like one just `reset`, must owe nothing to earlier play: certificates rely on it.

    In its methods, `rows` is an int, a slice or an array of positions. Values on an int are
    floats, and otherwise arrays.

    Args:
        mechanism: The rule that it fits.
        setting: The game's fixed facts.
        reports: The report on each row. The board keeps a copy, as its attribute `reports`.

    Example:
        The largest report wins, so an agent who lies for free does best to report its peak.

        >>> from bestreply import Game, Population, Simulator
        >>> from bestreply.games import Board, LinearModel, Mechanism, Reply
        >>> class LargestBoard(Board):
        ...     def best_response(self, rows, terms):
        ...         if isinstance(rows, int) and not terms.lie_cost:
        ...             return Reply(self.setting.peaks[rows])
        >>> class Largest(Mechanism):
        ...     def fit(self, x=None, y=None, owner=None):
        ...         return LinearModel([], max(y))
        ...     def board(self, setting, reports):
        ...         return LargestBoard(self, setting, reports)
        >>> Simulator(Game(Largest()), Population([1, 2, 6])).run().certificate.exact
        True
    """

    #: The default `tol`, as a share of the labels' range.
    tol = SOLVER_TOL
    #: The share of the labels' range below which its solver cannot resolve a gap. The default
    #: tolerance goes no lower, and a ratio that would need it to is withheld.
    noise = 0.0
    #: For each row, +1 if its prediction rises with its report, −1 if it falls, and 0 if it stays.
    #: Set it only if that is continuous and monotone, and then implement `aim`.
    direction: Array | None = None
    #: About how many nanoseconds a best response and its move take, for the default budget. None
    #: for a guess from the table's size.
    move_work: float | None = None

    def __init__(self, mechanism: Fitting, setting: Setting, reports: Array) -> None:
        self.mechanism = mechanism
        self.setting = setting
        self.reset(reports)

    def reset(self, reports: Array) -> None:
        """Start afresh, and forget all earlier play.

        Args:
            reports: The report on each row, which is copied.
        """
        self.reports = np.array(reports, dtype=float)
        self._fitted: Prospect | None = None

    def move(self, rows: Rows, report: Values) -> None:
        """Change some reports. It must be cheap, so put off any refit until it is asked for.

        Args:
            rows: The rows that change.
            report: Their new reports.
        """
        self.reports[rows] = report
        self._fitted = None

    def refit(self, reports: Array) -> Prospect:
        """A fresh fit's predictions on every row, in the form that `prospect` gives.

        Args:
            reports: The report on each row. The board's own do not change.
        """
        setting, every = self.setting, slice(None, None, self.setting.dimensions)
        x = setting.x[every]
        y, owner = setting.shaped(reports.copy()), setting.owner[every]
        fitted = self.mechanism.fit(x=x, y=y, owner=owner, **weighing(setting.sample_weight))
        return [(p, self._checked(model.predict(x))) for p, model in possible_models(fitted) if p]

    def _checked(self, predictions: Array) -> Array:
        checked = np.array(predictions, dtype=float).reshape(-1)
        if len(checked) != len(self.reports):
            raise ValueError(
                f"{self.mechanism!r} made {len(checked)} predictions for {len(self.reports)} rows"
            )
        if not np.isfinite(checked).all():
            raise SolverError(f"{self.mechanism!r} made a prediction that is NaN or infinite")
        if total := self.setting.total:
            points = self.setting.shaped(checked)
            fine = divides(points, total, SOLVER_TOL) & (points.min(axis=1) >= -SOLVER_TOL * total)
            if not fine.all():
                point = points[fine.argmin()]
                raise NoDivision(
                    f"{self.mechanism!r} leaves the simplex: its outcome must divide {total:g}, but"
                    f" its shares add up to {point.sum():g}, and the least is {point.min():g}"
                )
        return checked

    def prospect(self, rows: Rows = ALL, report: Values | None = None) -> Prospect:
        """The predictions on some rows, as a list of pairs (probability, predictions).

        The list has one pair, unless the mechanism is a lottery.

        Args:
            rows: By default, all.
            report: What those rows would report instead, if they alone changed. By default,
                nothing changes.
        """
        if report is None:
            if self._fitted is None:
                self._fitted = self.refit(self.reports)
            fitted = self._fitted
        else:
            reports = self.reports.copy()
            reports[rows] = report
            fitted = self.refit(reports)
        return [(chance, predictions[rows]) for chance, predictions in fitted]

    def predictions(self, rows: Rows = ALL) -> Values:
        """The expected predictions now. Callers do not write to them.

        Args:
            rows: By default, all.
        """
        return expected(self.prospect(rows))

    def gaps(self, rows: Rows = ALL) -> Values:
        """Each row's gap, which is 0 just when it can get no nearer its peak. Needs `direction`.

        Args:
            rows: By default, all.
        """
        setting = self.setting
        pull = self.direction[rows] * (setting.peaks[rows] - self.predictions(rows))  # type: ignore[index]
        return report_gap(pull, self.reports[rows], setting.lo[rows], setting.hi[rows])

    @property
    def linear(self) -> Any:
        """Itself, as a `LinearBoard`, if its predictions are linear in the reports. Else None."""
        return None

    @property
    def needs_bounds(self) -> bool:
        """Whether an agent who lies for free may exaggerate until a bound stops it."""
        return self.direction is not None

    @property
    def tied(self) -> bool:
        """Whether other fits are as good, so that a tie rule chose this one. It may cost fits."""
        return False

    def aim(self, row: int) -> float | None:
        """The report within bounds that takes a row's prediction closest to its peak.

        It is None if the row cannot move its prediction that way at all.

        Args:
            row: The only row of an agent who lies for free.
        """
        raise NotImplementedError

    def best_response(self, rows: Rows, terms: CostTerms) -> Reply | None:
        """A `Reply` that minimises an agent's cost, or None if no exact rule applies.

        It may be the optimum over more reports than the game allows: the caller uses it only if it
        is allowed. The caller also keeps an indifferent agent where it is.

        Args:
            rows: The agent's rows.
            terms: Its cost, as `CostTerms`.
        """
        return None

    def shift(self, rows: Rows, step: Values) -> Values | None:
        """How far some rows' predictions would move, if they alone changed their reports.

        It is None unless that is known more precisely than by subtracting two fits.

        Args:
            rows: The rows that would change.
            step: What they would add to their reports.
        """
        return None

    def derivative(self, rows: Indices) -> Derivative | None:
        """How some rows' predictions follow their reports, or None if the board cannot say.

        It is a pair of matrices whose product is ∂z/∂r. At a kink it raises `NoDerivative`.

        Args:
            rows: An array of positions.
        """
        return None

    def hint(self, rows: Rows, terms: CostTerms) -> Hint | None:
        """A `Hint` of where to search for a continuous report, if `best_response` gives none.

        Args:
            rows: The agent's rows.
            terms: Its cost, as `CostTerms`.
        """
        return None

    def visible(self, rows: Rows, report: Values) -> Values:
        """The part of a report that can affect any fit. By default that is all of it.

        Args:
            rows: The agent's rows.
            report: Its reports on them.
        """
        return report

    def potential(self, strategic: Mask) -> float | None:
        """A number that every lone move towards a peak lowers, or None if there is none.

        Args:
            strategic: For each row, whether it may move.
        """
        return None

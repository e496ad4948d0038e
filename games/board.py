"""A mechanism in play: the current reports, and what follows from changing some of them."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from .arrays import ALL, Array, Indices, Mask, Rows, Values
from .costs import CostTerms
from .models import Model, possible_models
from .setting import Setting

#: Predictions with their probabilities: a single pair unless the mechanism is a lottery.
Prospect: TypeAlias = Sequence[tuple[float, Values]]

NATIVE_TOL = 1e-8
SOLVER_TOL = 1e-6
#: The multiplications in one `take_turns`, so that Ctrl-C and progress bars stay responsive.
WORK_PER_CALL = 200_000_000


class SolverError(RuntimeError):
    """A fit or an equilibrium could not be computed to the accuracy that it needs."""


class NoFit(ValueError):
    """The data decide no fit: none exists, or rounding error would choose it."""

    def __init__(self, message: str, rows: Sequence[int] = (), columns: Sequence[int] = ()) -> None:
        super().__init__(message)
        #: The positions of the rows, and of the columns of x, that are the cause.
        self.rows, self.columns = rows, columns


class NoDerivative(ArithmeticError):
    """The predictions have no derivative at these reports. The message says why."""


class Derivative(NamedTuple):
    """∂z/∂r on some rows, as `left` @ `right`. The factors stay thin however many the rows."""

    left: Array
    right: Array


class Reply(NamedTuple):
    """An exact best response.

    `unique` says that no other predictions are as good for the agent. It then moves whenever they
    differ from the present ones, even if its gain is lost in rounding. A board that knows
    the player's `gap` may give it.
    """

    report: Values
    unique: bool = False
    gap: float | None = None


class Hint(NamedTuple):
    """A good report that is not proved best. It counts as found by search.

    A `local_optimum` that gains is taken at once. Otherwise the search starts there, and makes only
    a few guesses unless better reports are likely to lie `elsewhere`.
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
    """A board that plays best responders' turns itself. Lone moves must not be able to cycle."""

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
    """A board on which an agent with one point can bring every coordinate nearest its peak at once.

    That is its best response under every built-in cost, if it lies for free.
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
    """The general board, which refits after every change. Subclasses add what they can do exactly.

    A new board, like one just `reset`, owes nothing to earlier play: certificates rely on that.
    """

    #: The default `tol`, as a share of the labels' range.
    tol = SOLVER_TOL
    #: The share of the labels' range below which its solver cannot resolve a gap. The default
    #: tolerance goes no lower, and a ratio that would need it to is withheld.
    noise = 0.0
    #: If each prediction is continuous and monotone in its own row's report: +1, −1, or 0 for a
    #: row with no influence. A board that sets this implements `aim`, and `gaps` applies to it.
    direction: Array | None = None
    #: About how many nanoseconds a best response and its move take, for the default budget. None
    #: for a guess from the table's size.
    move_work: float | None = None

    def __init__(self, mechanism: Fitting, setting: Setting, reports: Array) -> None:
        self.mechanism = mechanism
        self.setting = setting
        self.reset(reports)

    def reset(self, reports: Array) -> None:
        """Start afresh from a copy of `reports`."""
        self.reports = np.array(reports, dtype=float)
        self._fitted: Prospect | None = None

    def move(self, rows: Rows, report: Values) -> None:
        """Change the reports on `rows`. Must be cheap: put off any refit until it is asked for."""
        self.reports[rows] = report
        self._fitted = None

    def refit(self, reports: Array) -> Prospect:
        """The predictions on every row under `reports`."""
        setting, every = self.setting, slice(None, None, self.setting.dimensions)
        x = setting.x[every]
        fitted = self.mechanism.fit(
            x=x, y=setting.shaped(reports.copy()), owner=setting.owner[every]
        )
        return [(p, self._checked(model.predict(x))) for p, model in possible_models(fitted) if p]

    def _checked(self, predictions: Array) -> Array:
        checked = np.array(predictions, dtype=float).reshape(-1)
        if len(checked) != len(self.reports):
            raise ValueError(
                f"{self.mechanism!r} made {len(checked)} predictions for {len(self.reports)} rows"
            )
        if not np.isfinite(checked).all():
            raise SolverError(f"{self.mechanism!r} made a prediction that is NaN or infinite")
        return checked

    def prospect(self, rows: Rows = ALL, report: Values | None = None) -> Prospect:
        """The predictions on `rows`: now, or if they alone changed to `report`."""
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
        """The expected predictions on `rows` now. Callers do not write to them."""
        return expected(self.prospect(rows))

    def gaps(self, rows: Rows = ALL) -> Values:
        """The basic game's gap on `rows`: 0 just when a row can get no nearer its peak."""
        setting = self.setting
        pull = self.direction[rows] * (setting.peaks[rows] - self.predictions(rows))  # type: ignore[index]
        return report_gap(pull, self.reports[rows], setting.lo[rows], setting.hi[rows])

    @property
    def needs_bounds(self) -> bool:
        """Whether an agent who lies for free may exaggerate until a bound stops it."""
        return self.direction is not None

    @property
    def tied(self) -> bool:
        """Whether other fits are as good, so that a tie rule chose this one. It may cost fits."""
        return False

    def aim(self, row: int) -> float | None:
        """The report in bounds that takes `row`'s prediction closest to its peak.

        None if the row cannot move its prediction that way at all.
        """
        raise NotImplementedError

    def best_response(self, rows: Rows, terms: CostTerms) -> Reply | None:
        """A report that minimises the cost on an agent's `rows`, or None if no exact rule applies.

        It may be the optimum over more reports than the game allows: the caller uses it only if it
        is allowed. The caller also keeps an indifferent agent where it is.
        """
        return None

    def shift(self, rows: Rows, step: Values) -> Values | None:
        """How far the predictions on `rows` move if `step` is added to their reports.

        None unless that is known more precisely than by subtracting two fits.
        """
        return None

    def derivative(self, rows: Indices) -> Derivative | None:
        """How the predictions on `rows` follow their reports, or None if the board cannot say.

        Raises NoDerivative at a kink.
        """
        return None

    def hint(self, rows: Rows, terms: CostTerms) -> Hint | None:
        """Where to search for a player's best continuous report, if `best_response` gives none."""
        return None

    def visible(self, rows: Rows, report: Values) -> Values:
        """The part of a report on `rows` that can affect any fit."""
        return report

    def potential(self, strategic: Mask) -> float | None:
        """What every lone move of a `strategic` row towards its peak lowers, if there is one."""
        return None

"""The social cost of a report profile, always measured against the true labels."""

from __future__ import annotations  # so that help shows `ArrayLike` by its name

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...agents.population import People
from ...games import Board, Game, Guarantee, NoFit, Setting
from ...games.board import Fitting, Prospect, expected
from ...games.game import AnyGame, checked_exponent
from ...games.items import is_panel
from ...games.mechanism import GROUP_STRATEGYPROOF, STRATEGYPROOF, LeastRisk, linear_models
from ...games.ranked.item_values import least_constant_risk
from ...games.regression.risk import least_risk
from ...support.arrays import Array, MaybeNone, Values, frozen
from ...support.figures import figure, listed
from ...support.interrupts import PRINT_SECONDS, at_most
from ...support.printout import Facts, Printable, Printout
from .match import Match
from .precision import own_least_risk

#: A ratio is given only if rounding cannot change it by more than this share.
RATIO_ACCURACY = 1e-4
_TINY = float(np.finfo(float).tiny)


@dataclass(frozen=True, eq=False)
class Outcome(Printable):
    """How good the predictions are, measured against the true labels.

    Attributes:
        predictions: The prediction for each row, or a point for each agent. Under a lottery, the
            expected one.
        risk: The mean, by weight, of the errors' sizes to the power `q`. A point's is a distance.
            If `q` is infinite, the largest error. Under a lottery, the expected risk.
        optimal_risk: The least risk that the `benchmark` can have, or None.
        ratio: `risk` over `optimal_risk`, so 1 is the best. It is None if there is no benchmark, or
            if it is `withheld`.
        q: The exponent of the risk. None means that the risk is the mechanism's mean deviance.
        bound: The least proved bound on the ratio that applies to these reports, or None.
        guarantees: Each `Guarantee` that the mechanism states, and whether it applies here.
        risk_name: What the risk is the mean of, such as "squared error".
        benchmark: The models behind `optimal_risk`, such as "linear fit", or None.
        withheld: Why there is no ratio although there is a benchmark. Otherwise empty.
        tied: Whether a tie rule chose among equally good fits.
    """

    predictions: Array
    risk: float
    optimal_risk: float | None
    ratio: float | MaybeNone
    q: float | None
    bound: float | MaybeNone
    guarantees: tuple[Guarantee, ...]
    risk_name: str
    benchmark: str | None
    withheld: str = ""
    tied: bool = False
    _find_costs: Callable[[], Array] = field(kw_only=True, repr=False)
    _about: Sequence[tuple[str, str]] = field(default=(), kw_only=True, repr=False)

    @cached_property
    def costs(self) -> Array:
        """Each agent's cost by its own preference, any cost of lying included.

        They are in the order of `people.names`. Under a preference of your own, and in the long run
        of unsettled play, they are worked out when first asked for. So do not change such a
        preference before then.
        """
        return frozen(self._find_costs())

    @property
    def risk_words(self) -> str:
        """What `risk` is, such as "mean squared error" or "largest distance"."""
        return risk_words(self.risk_name)

    def _printout(self) -> Printout:
        facts = [("predictions", listed(self.predictions))]
        costs = "not worked out yet, since that is slow here: ask for .costs"
        with at_most(PRINT_SECONDS):
            costs = listed(self.costs)
        facts.append(("costs", costs))
        if self.optimal_risk is not None:
            facts.append(("least risk", f"{self.optimal_risk:.6g}"))
        title = f"risk {self.risk:.6g} ({self.risk_words})"
        finding = f"These reports give a {self.risk_words} of {figure(self.risk)}."
        parts = [Facts([*facts, *ratio_facts(self)])]
        return Printout(title, parts, finding=finding, about=self._about)

    def __getstate__(self) -> dict[str, Any]:
        """It travels with its costs, and so without the population."""
        return vars(self) | {"costs": self.costs, "_find_costs": self.costs.copy}


def ratio_text(outcome: Outcome) -> str:
    """The ratio of an outcome that has a benchmark, or why it is withheld."""
    if outcome.ratio is None:
        return f"withheld ({outcome.withheld})"
    return "infinite" if outcome.ratio == np.inf else f"{outcome.ratio:.5f}"


def ratio_facts(outcome: Outcome, honest: Outcome | None = None) -> list[tuple[str, str]]:
    """A printout's lines on the ratio, beside that of `honest` play, on ties and on lying."""
    facts = []
    if outcome.benchmark is not None:
        ratio = ratio_text(outcome)
        if outcome.ratio == np.inf:
            ratio += f", since the best {outcome.benchmark} has no error"
        elif outcome.ratio is not None:
            ratio += f" × the risk of the best {outcome.benchmark}"
        ratio += f"; {ratio_text(honest)} if all honest" if honest else ""
        ratio += "" if outcome.bound is None else f"; proved bound {outcome.bound:.5g}"
        facts.append(("ratio", ratio))
    if outcome.tied:
        chosen = "the one whose predictions vary least, then the highest"
        facts.append(("fit", f"tied: of several equally good fits, {chosen}"))
    incentives = [g for g in outcome.guarantees if g.name in (STRATEGYPROOF, GROUP_STRATEGYPROOF)]
    if proof := next((g for g in incentives if g.applies), None):
        facts.append(("lying", f"cannot pay: the rule is {proof.name} when {proof.conditions}"))
    elif incentives:
        needs = incentives[0].conditions
        facts.append(("lying", f"may pay here: the rule is proved strategyproof only when {needs}"))
    return facts


def evaluate(
    game: AnyGame, people: People, reports: ArrayLike | None = None, q: float | None = None
) -> Outcome:
    """Score one set of reports, without play.

    Args:
        game: A `Game`, or a mechanism, for its default game.
        people: The agents. Their true labels are what the predictions are scored against.
        reports: One for each row, or a point for each agent. By default the truth.
        q: The exponent of the risk, at least 1: 2 is the mean squared error, and `math.inf` the
            largest error. By default the game's.

    Returns:
        The `Outcome`, with its risk, its ratio and each agent's cost.

    Example:
        >>> from bestreply import Game, LpRegression, Population, evaluate
        >>> game, people = Game(LpRegression(), bounds=(0, 1)), Population([0.4, 0.5])
        >>> outcome = evaluate(game, people, reports=[0, 1])
        >>> round(outcome.ratio, 6), outcome.costs.round(6)
        (2.0, array([0.01, 0.  ]))
    """
    match = Match(game, people)
    outcome = outcome_of(match, match.board(match.setting.checked(reports, "reports")), q)
    return replace(outcome, _about=match.about())


def exponent(game: Game, q: float | None = None) -> float | None:
    """The exponent of the risk: `q` or the game's default, which is None for the deviance."""
    for given in q, game.q, 1.0 if game.total else game.mechanism.q:
        if given is not None:
            return checked_exponent(given)
    return 2.0 if game.benchmark else None


def risk_name(q: float, points: bool = False, norm: int = 2) -> str:
    """What `risk_of` averages at the exponent `q`, in words."""
    if points:
        names = {1.0: "distance", 2.0: "squared distance", math.inf: "largest distance"}
        name = names.get(q) or f"distance^{q:g}"
        return name.replace("distance", "L1 distance") if norm == 1 else name
    names = {1.0: "absolute error", 2.0: "squared error", math.inf: "largest error"}
    return names.get(q) or f"|error|^{q:g}"


def risk_words(name: str) -> str:
    """The risk that goes with a `risk_name`: the mean of that, unless it is a largest."""
    name = name.replace("Logistic deviance", "logistic deviance")  # stored rows have the capital
    return name if name.startswith("largest ") else f"mean {name}"


class Yardstick(NamedTuple):
    """What a game's ratios are measured by. It does not depend on the mechanism's fit."""

    risk_name: str
    benchmark: str | None
    least_risk: float | None
    #: Why a benchmark has no least risk.
    withheld: str = ""
    #: False if the benchmark's models all pass through the origin.
    intercept: bool = True


def yardstick(game: Game, setting: Setting, q: float | None) -> Yardstick:
    """The yardstick at `exponent(game, q)`."""
    q = exponent(game, q)
    points, norm = bool(setting.dimensions), 1 if setting.total else 2
    name = game.mechanism.deviance_name if q is None else risk_name(q, points, norm)
    if setting.total and q != 1:
        return Yardstick(name, "division", None, "the best division is known only at q = 1")
    try:
        least = _benchmark(game, setting, q)
    except NoFit as error:
        intercept = bool(game.benchmark or getattr(game.mechanism, "fit_intercept", True))
        models = linear_models(setting.x.shape[1], intercept, by_deviance=q is None)
        return Yardstick(name, models, None, str(error), intercept)
    if least is None:
        return Yardstick(name, None, None)
    return Yardstick(name, least.over, float(least), intercept=least.intercept)


def risk_of(board: Board, q: float | None, prospect: Prospect | None = None) -> float:
    """The expected mean of |y − z|^q, or of the deviance if `q` is None. At inf, the largest."""
    return risk_on(board.setting, board.mechanism, q, prospect or board.prospect())


def risk_on(setting: Setting, rule: Fitting, q: float | None, prospect: Prospect) -> float:
    """`risk_of` any prospect on the rows of `setting`."""

    def risk(z: Values) -> Values:
        if q is None:
            return setting.mean(rule.row_risks(setting.shaped(setting.y), setting.shaped(z)))
        distances = setting.distances(z)
        return distances.max() if q == math.inf else setting.mean(distances**q)

    with np.errstate(over="ignore"):
        return float(sum(chance * risk(z) for chance, z in prospect))


def outcome_of(match: Match, board: Board, q: float | None = None, ties: bool = True) -> Outcome:
    """`evaluate`, for a board. Without `ties` it saves the fits that `Outcome.tied` may cost."""
    game, q = match.game, exponent(match.game, q)
    prospect = board.prospect()
    costs: Callable[[], Array]
    if match.costs.built_in:  # found now, so that a kept outcome does not keep its population
        with np.errstate(over="ignore"):
            costs = match.costs.under(prospect, board.reports).view
    else:
        copies = [(chance, np.array(z)) for chance, z in prospect]  # the board may move on
        costs = partial(match.costs.under, copies, board.reports.copy())
    outcome = _scored(match, board, risk_of(board, q, prospect), expected(prospect), q, costs)
    bounds = [g.bound for g in outcome.guarantees if g.applies and g.bound is not None]
    covered = bounds and q == game.mechanism.q and np.array_equal(board.reports, match.setting.y)
    if covered and outcome.benchmark == yardstick(game.against(None), match.setting, q).benchmark:
        outcome = replace(outcome, bound=min(bounds))
    return replace(outcome, tied=True) if ties and board.tied else outcome


def mean_outcome(
    match: Match, risk: float, predictions: Array, q: float | None, costs: Callable[[], Array]
) -> Outcome:
    """The outcome of means over rounds: of `risk_of` at `q`, of predictions and of costs."""
    return _scored(match, match.board(match.setting.y), risk, predictions, q, costs)


def _scored(
    match: Match, board: Board, risk: float, z: Array, q: float | None, costs: Callable[[], Array]
) -> Outcome:
    setting, guarantees = match.setting, match.guarantees
    power = 1.0 if q == math.inf else q or 2.0  # a deviance is about a squared error
    if q is not None and not (
        math.isfinite(risk) and abs(power * math.log10(setting.scale)) <= 250
    ):
        raise _overflow(q)
    name, benchmark, least, withheld, _ = yardstick(match.game, setting, q)
    ratio = None
    zero = _largest_zero(match, board)
    underflows = q and (risk if least is None else least) < _TINY and _TINY ** (1 / power) > zero
    if q and underflows and np.abs(setting.y - z).max() > zero:
        raise _overflow(q)
    if least is not None:
        deviance = q is None and 0 < risk < math.inf
        variance = setting.mean(setting.shaped(setting.y - z) ** 2) / risk if deviance else 1.0
        errors = ((variance * each) ** (1 / power) for each in (risk, least))
        ratio, withheld = _ratio(match, board, risk / least if least else math.inf, power, *errors)
    own = frozen(setting.shaped(np.array(z, dtype=float)))
    return Outcome(
        own, risk, least, ratio, q, None, guarantees, name, benchmark, withheld, _find_costs=costs
    )


def _overflow(q: float) -> ValueError:
    return ValueError(
        f"errors to the power q = {q:g} do not fit a float: lower q or rescale the labels"
    )


def resolved_risk(match: Match, board: Board, outcome: Outcome) -> float:
    """The risk of a board's outcome, or 0 if play cannot tell its fit from an exact one."""
    errors = (np.abs(match.setting.y - z).max() for _, z in board.prospect())
    return outcome.risk if max(errors) > _largest_zero(match, board) else 0.0


def _largest_zero(match: Match, board: Board) -> float:
    """The largest error that play may leave on its way to an exact fit."""
    return 2 * match.precision.fit_error(board) + board.tol * match.precision.size


def _ratio(
    match: Match, board: Board, quotient: float, q: float, error: float, least_error: float
) -> tuple[float | None, str]:
    """The ratio, with 0/0 = 1 and c/0 infinite, or why there is none.

    The errors are the two risks in the labels' units.
    """
    precision, y = match.precision, match.setting.y
    unsure = precision.fit_error(board)
    if least_error > precision.nil:
        doubt = max(unsure / max(error, least_error), match.setting.rounding / 2 / least_error)
        if q * doubt <= RATIO_ACCURACY:
            return quotient, ""
    elif precision.nil <= RATIO_ACCURACY * match.setting.spread or y.min() == y.max():
        if error <= _largest_zero(match, board):
            return 1.0, ""
        if error > 1000 * max(precision.default(board), unsure):
            return math.inf, ""
        return None, (
            f"the best fit is exact, and errors of {error:.2g} are too near the accuracy of play"
            " to tell a ratio of 1 from an infinite one"
        )
    return None, (
        f"the best fit's errors of {least_error:.2g} are too small beside labels of up to"
        f" {np.abs(y).max():.2g}, whose predictions may be off by {unsure:.1g}"
    )


def _benchmark(game: Game, setting: Setting, q: float | None) -> LeastRisk | None:
    """The least risk, and what it ranges over."""
    if game.benchmark is None or q is None or setting.dimensions:
        least = own_least_risk(game.mechanism, setting, q)
        if q == math.inf and least is not None:
            _check_least_largest(game, setting, least)
    elif game.benchmark == "linear" and not is_panel(setting.x):
        least = least_risk(setting, q, intercept=True)
    else:
        least = least_constant_risk(setting, q)
    if least is None or isinstance(least, LeastRisk):
        return least
    return LeastRisk(least, f"model of {game.mechanism!r}")


def _check_least_largest(game: Game, setting: Setting, least: float) -> None:
    """A user's `least_risk` that raises errors to an infinite power gives 0 or inf."""
    if isinstance(least, LeastRisk):
        return
    mean = own_least_risk(game.mechanism, setting, 1.0) or 0.0
    if not mean * (1 - 1e-9) - setting.rounding <= least < math.inf:
        raise ValueError(
            f"{game.mechanism!r} gave a least_risk of {least:g} for q = inf, which cannot be a"
            " largest error: handle that q, or give the Game a benchmark"
        )

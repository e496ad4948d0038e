"""How fast play converges near an equilibrium, from the derivative of the fit and with no play."""

from __future__ import annotations  # so that help shows `ArrayLike` by its name

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...agents import Damped
from ...agents.population import People
from ...agents.strategy import is_best_responder, is_honest
from ...games import SolverError
from ...games.board import Derivative, NoDerivative, NoDirectMethod
from ...games.game import AnyGame
from ...games.linear.adequacy import SINGULAR, has_one_outcome
from ...games.linear.path import linear_equilibrium
from ...support.arrays import Array, Indices, MaybeNone, frozen
from ...support.checks import require_number
from ...support.figures import counted, first_few
from ...support.printout import Facts, Printable, Printout
from ..core.certificate import certificate_of
from ..core.match import Match
from ..direct import solve
from ..results.run import Phase
from .linear_equilibria import MOST_LISTED, listed_equilibria, matrix_of

_SCOPE = (
    "stability needs a LinearMap, the mean of all rows, or a regression under a smooth loss with no"
    " penalty, Ridge, Lasso or ElasticNet"
)


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Printable):
    """How play behaves near an equilibrium. Far from it, play may be slower, or may cycle.

    Attributes:
        rate: The factor by which best responses in round robin shrink the gap each round, whatever
            the strategic agents' own strategies. At 1 or more they do not.
        largest_step: Simultaneous play by `Damped(step)` converges for every smaller step, and for
            no larger one. It is 0 if no step will do.
        undefined: Why both figures are None, if they are.
        reports: The certified equilibrium. None if there are several and none was chosen.
        free: The rows that decide the figures: at their peaks, and strictly inside their bounds.
    """

    rate: float | MaybeNone
    largest_step: float | MaybeNone
    undefined: str
    reports: Array | MaybeNone
    free: Indices
    _about: list[tuple[str, str]]
    #: The eigenvalues of D⁻¹J, and whether any row presses against a bound.
    _eigenvalues: NDArray[np.complex128] = field(default_factory=lambda: np.empty(0, complex))
    _pressed: bool = False
    _may_have_others: bool = False

    def simultaneous_rate(self, step: float = 1.0) -> float | None:
        """The factor by which simultaneous play shrinks the gap each round.

        Args:
            step: The step of `Damped`, above 0 and at most 2. A best responder's is 1.

        Returns:
            The factor, or None where `rate` is. An agent who heads for a bound nears it by the
            factor 1 − `step`, which counts too.
        """
        require_number(step, "step", 0, 2, open_=True)
        if self.undefined:
            return None
        creeping = max(1 - step, 0.0) if self._pressed else 0.0
        return float(np.abs(1 - step * self._eigenvalues).max(initial=creeping))

    def _printout(self) -> Printout:
        if self.rate is None or self.largest_step is None:
            title = f"stability is undefined: {self.undefined}"
            finding = f"No single rate describes play here: {self.undefined}."
            return Printout(title, wrap=True, finding=finding, about=self._about)
        rate = rate_text(self.rate)
        turns = f"shrinks the gap by the factor {rate} a round"
        if self.rate < 1e-12:
            turns = "ends after a finite number of rounds (rate 0)"
        elif self.rate > 1 - 1e-12:
            turns = f"does not converge (rate {rate})"
        steps = f"steps below {self.largest_step:.5g}" if self.largest_step else "no step"
        facts = [
            ("round robin", turns),
            ("simultaneous", f"converges for {steps}"),
            ("decided by", f"{counted(len(self.free), 'agent')} at a peak and inside the bounds"),
        ]
        if self._may_have_others:
            facts.append(("others", "this map may have other equilibria, with other figures"))
        title = "stability of best responses near the equilibrium; play from far away may differ"
        finding = (
            "If the strategic agents best-respond, then near"
            f" {'this' if self._may_have_others else 'the'} equilibrium round robin {turns},"
            f" and simultaneous play converges for {steps}."
        )
        return Printout(title, [Facts(facts)], finding=finding, about=self._about)

    def __repr__(self) -> str:
        if self.undefined:
            return f"<Stability: undefined: {self.undefined}>"
        return f"<Stability: local rate {self.rate:.6g}, largest step {self.largest_step:.6g}>"


def rate_text(rate: float) -> str:
    """A rate, with enough digits to tell it from 1."""
    return f"{rate:.{4 + int(-np.log10(np.clip(abs(1 - rate), 1e-9, 1)))}g}"


def stability(game: AnyGame, people: People, reports: ArrayLike | None = None) -> Stability:
    """The rate of round robin and the largest simultaneous step, near an equilibrium.

    Args:
        game: A `LinearMap`, `TrimmedMean(0)` without items, or a regression under a smooth loss
            with no penalty, `Ridge`, `Lasso` or `ElasticNet`. Reports must be continuous.
        people: Each strategic agent holds one row, lies for free and acts alone. Others may be
            honest.
        reports: The equilibrium to examine. By default it is solved for, with no play.

    Returns:
        A `Stability`, with the two figures, or why they are undefined at this equilibrium.

    Raises:
        ValueError: The game is of another kind, or `reports` are no equilibrium.
        SolverError: No equilibrium of a linear map was found.

    Example:
        >>> from bestreply import Game, Population
        >>> from bestreply.games import LinearMap
        >>> from bestreply.sim import stability
        >>> game = Game(LinearMap([[1, 0.5], [0.5, 1]]), bounds=(0, 1))
        >>> stability(game, Population([0.6, 0.7]))
        <Stability: local rate 0.25, largest step 1.33333>
    """
    match = Match(game, people)
    if match.setting.total:
        raise ValueError("stability cannot take ballots. Measure their rate by play: run.rate")
    if match.setting.dimensions or not match.all_basic:
        raise ValueError(
            "stability needs strategic agents who each hold one row, report any number within"
            " bounds, lie for free and act alone. Measure another game's rate by play: run.rate"
        )
    if reports is not None:
        given = match.setting.checked(reports, "reports")
        if not (certificate := certificate_of(match, given)):
            raise ValueError(f"reports must be an equilibrium, but their certificate {certificate}")
        return _near(match, given)
    if not match.players.honest_or_strategic:
        raise ValueError(
            "some agents are neither honest nor strategic, so stability cannot solve for the"
            " equilibrium: pass it as reports=run.reports"
        )
    if (matrix := matrix_of(match)) is not None:
        return _of_linear_map(match, matrix)
    try:
        solved = solve(match)
    except NoDirectMethod:
        raise ValueError(f"{_SCOPE}, not {match.game.mechanism!r}") from None
    return _near(match, _certified(match, solved))


def predicted_rate(phase: Phase) -> float | None:
    """What `stability` gives for this play, if all move together or in round robin.

    None unless every strategic agent best-responds or, if together, takes the same damped step, and
    play ends with the same rows at their bounds as the equilibrium that it is near.
    """
    match, start, end, together = phase._match, phase.start, phase.reports, phase._together
    game, people, setting = match.game, match.population, match.setting
    steps = {
        1.0 if is_best_responder(way) else way.step if type(way) is Damped else None
        for way in people.strategies.kinds
        if not is_honest(way)
    }
    if (
        together is None
        or people.dimensions
        or len(steps) != 1
        or (step := steps.pop()) is None
        or not (together or step == 1)
    ):
        return None
    try:
        arrived = matrix_of(match) is not None and certificate_of(Match(game, people), end).holds
        found = stability(game, people, end if arrived else None)
    except (ValueError, SolverError):  # the game is not one that it covers
        return None
    if found.rate is None or found.reports is None:
        return None
    held = (
        np.minimum(found.reports - setting.lo, setting.hi - found.reports) <= 1e-6 * setting.scale
    )
    room = np.minimum(end - setting.lo, setting.hi - end)
    stray = np.abs(end - found.reports)[held].max(initial=0.0)
    if stray > 1e-3 * setting.scale or (room[found.free] <= 0).any():
        return None
    if not together:
        return found.rate
    creeps = found._pressed and bool((start[held] != found.reports[held]).any())
    return replace(found, _pressed=creeps).simultaneous_rate(step)


def _certified(match: Match, reports: Array) -> Array:
    if not (certificate := certificate_of(match, reports)):
        raise SolverError(
            f"no equilibrium was found: the best attempt {certificate}. Pass one as reports="
        )
    return frozen(reports)


def _of_linear_map(match: Match, matrix: Array) -> Stability:
    setting, moving = match.setting, match.players.strategic_rows & (matrix.diagonal() != 0)
    if moving.sum() <= MOST_LISTED:
        found, continuum = listed_equilibria(match, matrix, moving)
        if len(found) == 1:
            return _near(match, _certified(match, found[0]))
        many = "a continuum of" if continuum else len(found)
        why = (
            f"the map has {many} equilibrium outcomes; pass one of linear_equilibria's as reports="
        )
        return Stability(None, None, why, None, np.arange(0), match.about())
    lo, hi = (np.where(moving, end, setting.y)[:, None] for end in (setting.lo, setting.hi))
    reports = linear_equilibrium(matrix, setting.peaks[:, None], np.ones_like(lo), lo, hi)[:, 0]
    unique = has_one_outcome(matrix, np.flatnonzero(moving))
    return _near(match, _certified(match, reports), not unique)


def _near(match: Match, reports: Array, may_have_others: bool = False) -> Stability:
    """The figures at a certified equilibrium."""
    from scipy.linalg import solve_triangular

    setting, board = match.setting, match.board(reports)
    refusal = ValueError(f"{_SCOPE}, not {match.game.mechanism!r}. Measure its rate: run.rate")
    if board.direction is None:
        raise refusal
    tolerance, miss = match.tolerance(board), setting.peaks - board.predictions()
    moving = match.players.strategic_rows & (board.direction != 0) & (setting.lo < setting.hi)
    room = np.minimum(reports - setting.lo, setting.hi - reports)
    free = np.flatnonzero(moving & (room > tolerance) & (np.abs(miss) <= tolerance))
    pressed = moving & (room <= tolerance)
    # In a crowd some row is within the tolerance of its peak by chance, so look more closely.
    gap = board.gaps(np.flatnonzero(moving)).max(initial=0.0)
    near = max(10 * gap, 1e-3 * tolerance, setting.rounding)
    try:
        if (derivative := board.derivative(free)) is None:
            raise refusal
        _refuse_corners(np.flatnonzero(pressed & (np.abs(miss) <= near)))
        slopes = _regular(derivative, free)
        correction = np.linalg.solve(slopes, miss[free])
        _refuse_corners(free[room[free] <= tolerance + 10 * np.abs(correction)])
    except NoDerivative as reason:
        return Stability(None, None, str(reason), reports, free, match.about())
    scaled = slopes / slopes.diagonal()[:, None]
    a_round = solve_triangular(scaled, np.triu(scaled, 1), lower=True)
    rate = float(np.abs(np.linalg.eigvals(a_round)).max(initial=0.0))
    values = np.linalg.eigvals(scaled).astype(complex)
    # |1 − sλ| < 1 just when s < 2 Re(1/λ).
    step = float((2 / values).real.min(initial=2.0))
    step = step if step > SINGULAR else 0.0
    hidden = match.about(), values, bool(pressed.any()), may_have_others
    return Stability(rate, step, "", reports, free, *hidden)


def _refuse_corners(rows: Indices) -> None:
    if len(rows):
        raise NoDerivative(
            f"row {rows[0]} is both at its peak and at a bound, so it answers a push one way and"
            " not the other"
        )


def _regular(derivative: Derivative, rows: Indices) -> Array:
    """J, unless it is singular. More rows than the fit has coordinates make it so."""
    from scipy.linalg import matrix_balance

    left, right = derivative
    if not len(rows):
        return np.empty((0, 0))
    if len(rows) <= len(right) and (slopes := left @ right).diagonal().all():
        balanced = matrix_balance(slopes / slopes.diagonal()[:, None])[0]
        if np.linalg.matrix_rank(balanced, rtol=SINGULAR) == len(rows):
            return slopes
    listed = first_few(rows, 6)
    raise NoDerivative(
        f"the reports of the rows at their peaks ({listed}) can change without moving their"
        " predictions, as with duplicate rows: the derivative J is singular"
    )

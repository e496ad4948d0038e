"""Bayes–Nash under a linear rule, where only the others' mean reports matter to an agent."""

from collections.abc import Callable

import numpy as np

from ....games import LinearMap, Regression
from ....games.board import report_gap
from ....games.linear import LinearBoard
from ....games.linear.basis import shared_basis
from ....games.linear.path import TypeResponses, linear_equilibrium
from ....support.arrays import EPS, Array
from ....support.claims import keeps
from ...core.certificate import Certificate
from ...core.outcome import yardstick
from .private_game import PrivateGame, Risks, certificate_by_type


class LinearBayes:
    """The exact equilibrium, certificate and risks under the rule of `board`."""

    def __init__(self, private: PrivateGame, board: LinearBoard) -> None:
        private.require_bounds()
        self._private, self._board, self._own = private, board, board.slopes[:, None]
        self._types, self._chances = private.prior.types, private.prior.probabilities
        self._tolerance = private.tolerance(board.tol)
        derivative = board.derivative(np.arange(len(self._types)))
        assert derivative is not None
        self._left, self._right = derivative

    def _predictions(self, means: Array) -> Array:
        """The expected predictions, from a fresh fit to the mean reports."""
        self._board.reset(means)
        return np.asarray(self._board.predictions())

    def solve(self) -> Array:
        """Reports by agent and type, not yet certified. An agent with no influence is honest."""
        private, types, idle = self._private, self._types, self._own == 0
        lo, hi = private.lo, private.hi
        if idle.any():
            lo, hi = np.where(idle, types, lo), np.where(idle, types, hi)
        if isinstance(mechanism := private.game.mechanism, LinearMap):
            return linear_equilibrium(mechanism.matrix, types, self._chances, lo, hi)
        if self._own.min() < 1e-3 / len(types):
            # A faint row's prediction cannot stray far from 0, so most of its types go to a bound.
            # Settle those here, since their wishes would drown the bounds in rounding.
            reach = np.sqrt(self._own) * np.linalg.norm(np.maximum(-lo, hi).max(axis=1))
            lo, hi = np.where(types > reach, hi, lo), np.where(types < -reach, lo, hi)
        # Measured from each agent's first type, the wishes keep their digits far from zero.
        origin, own = types[:, 0], np.where(idle, 1.0, self._own)
        responses = TypeResponses((types - origin[:, None]) / own, self._chances, lo, hi)
        return _least_squares_reports(
            responses,
            self._left,
            own[:, 0],
            lambda m: self._predictions(m) - origin,
            self._tolerance,
        )

    def certificate(self, reports: Array) -> Certificate:
        """The basic game's test, on the prediction that each type expects."""
        private, own = self._private, self._own
        means = private.mean(reports)
        miss = self._types - self._predictions(means)[:, None] - own * (reports - means[:, None])
        gaps = report_gap(np.sign(own) * miss, reports, private.lo, private.hi)
        best = np.clip(reports + miss / np.where(own == 0, np.inf, own), private.lo, private.hi)
        shift = own * (best - reports)
        return certificate_by_type(gaps, best, shift * (2 * miss - shift), self._tolerance, True)

    def risks(self, reports: Array) -> Risks:
        """The squared error of the means, plus what the variances add."""
        private, left, right = self._private, self._left, self._right
        labels = private.mean(self._types)
        spread = self._types - labels[:, None]
        variances = private.mean(spread**2)
        on_others = np.einsum("ki,ki->i", left.T @ left @ right, right) - self._own[:, 0] ** 2

        def risk(made: Array) -> float:
            means = private.mean(made)
            varying = made - means[:, None]
            own = private.mean((spread - self._own * varying) ** 2)
            others = np.maximum(on_others, 0.0) * private.mean(varying**2)
            return float(np.mean((labels - self._predictions(means)) ** 2 + own + others))

        least = self._least(labels, variances)
        noise = 64 * EPS * variances.mean() + private.by_type.rounding**2
        found = [risk(reports), risk(self._types), least]
        return Risks(*(0.0 if each is not None and each <= noise else each for each in found))  # type: ignore[arg-type]

    def _least(self, labels: Array, variances: Array) -> float | None:
        """The expected risk of the benchmark's fit to the true labels."""
        game, setting = self._private.game, self._private.setting
        measure = yardstick(game, setting, 2.0)
        constant = measure.benchmark == "constant"
        known = constant or game.benchmark or keeps(game.mechanism, Regression, "least_risk")
        if measure.least_risk is None or not known:
            return None
        if constant:
            q = np.full((len(labels), 1), len(labels) ** -0.5)
        else:
            q = shared_basis(setting, measure.intercept).q
        errors = labels - labels[0] * measure.intercept
        errors -= q @ (errors @ q)
        return float(np.mean(errors**2 + (1 - np.einsum("ij,ij->i", q, q)) * variances))


def _least_squares_reports(
    responses: TypeResponses, q: Array, own: Array, predict: Callable[[Array], Array], tol: float
) -> Array:
    """The equilibrium for H = qqᵀ, whose diagonal is `own`.

    An agent's expected prediction is z = own · (s + m(s)), so its mean report m falls along a chain
    of ramps as z rises. That is the convex program of costs of lying, with a row for each ramp.
    """
    from ....games.linear.ramps import Ramps, equilibrium_lies

    knots, slopes = responses.pieces()
    drops = np.zeros(knots.shape)
    np.multiply(np.diff(knots), slopes[:, :-1], out=drops[:, :-1])
    places = np.flatnonzero(drops)
    agents, lowest = places // knots.shape[1], responses.means(np.full(len(q), np.inf))
    if not len(places):
        return responses.lo.copy()
    drop, slope, leverage = drops.take(places), slopes.take(places), own.take(agents)
    fallen = drops.cumsum(axis=1)
    means_at_feet = (lowest + fallen[:, -1]).take(agents) - fallen.take(places)
    feet = leverage * (knots.take(places + 1) + means_at_feet)
    ramps = Ramps(*np.zeros((3, 2, len(places))))
    ramps.cap[0], ramps.run[0] = drop, leverage * np.where(slope > 1 - 1e-14, 0.0, 1 / slope - 1)

    def means(rises: Array) -> Array:
        return np.asarray(lowest + np.bincount(agents, rises, len(q)))

    def misses(rises: Array) -> Array:
        return np.asarray(feet - predict(means(rises)).take(agents))

    rises = equilibrium_lies(q.take(agents, axis=0), leverage, ramps, misses, 1e-3 * tol)
    assert rises is not None  # every ramp has a cap
    wanted = means(rises)
    s = predict(wanted) / own - wanted
    # An error in z is magnified in s. So move s towards where the reports have just the means
    # wanted, but by no more than a gap may be: a rare type's report hardly shows in a mean.
    rows, most = np.flatnonzero(slope := responses.slopes(s)), 0.1 * tol / own
    excess = TypeResponses(*(part[rows] for part in responses)).means(s[rows]) - wanted[rows]
    s[rows] += np.clip(excess / slope[rows], -most[rows], most[rows])
    return responses.reports(s)

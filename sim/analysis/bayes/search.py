"""Bayes–Nash under any mechanism: best responses to a list, or a sample, of profiles of types."""

import math
from collections.abc import Callable, Iterable
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from ....games import NoFit, SolverError
from ....games.costs import default_power
from ....support.arrays import Array, Indices
from ....support.progress import Progress
from ...core.certificate import Certificate
from ...core.outcome import exponent, risk_of, yardstick
from .private_game import PrivateGame, Risks, certificate_by_type

#: The default tolerances, as shares of the types' range. A search finds a minimum to half the
#: digits, and a sample's own error is far above the second.
LISTED_TOL, SAMPLED_TOL = 1e-5, 1e-3
#: The most pairs of a type and a profile of the others. Each costs some twenty fits a round.
MOST_PAIRS = 30_000
_GRID = 9
#: Two rounds' moves count as the same if they differ by less than this share.
_STEADY = 0.1


class TypeProfiles(NamedTuple):
    """Profiles × agents of positions among the types, and each profile's weight."""

    kinds: Indices
    weights: Array

    @classmethod
    def listed(cls, chances: Array) -> "TypeProfiles":
        """Every possible profile, with its probability."""
        kinds = np.array([*product(*map(np.flatnonzero, chances))])
        return cls(kinds, chances[np.arange(len(chances)), kinds].prod(axis=1))

    @classmethod
    def sampled(cls, chances: Array, size: int, rng: np.random.Generator) -> "TypeProfiles":
        """A Latin hypercube sample: each agent's types come nearly in their true shares."""
        kinds = np.empty((size, len(chances)), dtype=np.intp)
        for agent, ends in enumerate(chances.cumsum(axis=1)):
            draws = (rng.permutation(size) + rng.random(size)) / size
            kinds[:, agent] = np.searchsorted(ends / ends[-1], draws, side="right")
        return cls(kinds, np.full(size, 1 / size))

    @classmethod
    def pooled(cls, parts: "list[TypeProfiles]") -> "TypeProfiles":
        """Samples of equal size, as one."""
        kinds, weights = map(np.concatenate, zip(*parts, strict=True))
        return cls(kinds, weights / len(parts))

    def of(self, values: Array) -> Array:
        """Profiles × agents, from `values` that are agents × types."""
        return values[np.arange(len(values)), self.kinds]


def settle(
    private: PrivateGame, profiles: TypeProfiles, start: Array, tolerance: float, rounds: int
) -> tuple[Array, Certificate]:
    """Round robin from `start`, until a whole round moves nobody. That round is the certificate.

    Close types outbid one another in tiny steps. So if a round moves everyone as the last did,
    the reports leap ahead by many such moves: more each time, and far fewer after going too far.
    """
    reports, leap = start.copy(), 1.0
    gaps, best, gains, last_move, heading = np.zeros((5, *start.shape))
    seen: set[bytes] = set()
    with Progress("rounds") as progress:
        while len(seen) < rounds and reports.tobytes() not in seen:
            seen.add(reports.tobytes())
            before = reports.copy()
            for agent in range(len(reports)):
                best[agent], gains[agent] = _best_reports(
                    private, profiles, reports, agent, tolerance
                )
                gaps[agent] = np.abs(best[agent] - reports[agent])
                reports[agent] = np.where(gaps[agent] > tolerance, best[agent], reports[agent])
                progress.show(len(seen))
            move = reports - before
            steady = np.abs(move - last_move).max() < _STEADY * np.abs(move).max()
            last_move = move
            if steady and private.choices is None:
                leap, heading = leap * (4 if np.vdot(move, heading) >= 0 else 1 / 16), move
                reports = np.clip(reports + leap * move, private.lo, private.hi)
                last_move = np.zeros(start.shape)  # the next move also mends the leap's error
    return reports, certificate_by_type(gaps, best, gains, tolerance, private.choices is not None)


def _best_reports(
    private: PrivateGame, profiles: TypeProfiles, reports: Array, agent: int, tolerance: float
) -> tuple[Array, Array]:
    """For each of an agent's types: its best report, and the gain in expected cost from it."""
    mechanism, made = private.game.mechanism, profiles.of(reports)
    made[:, agent] = reports[agent, 0]
    distinct, place = np.unique(made, axis=0, return_inverse=True)
    weights = np.bincount(place.ravel(), profiles.weights)
    boards = [mechanism.board(private.setting, profile) for profile in distinct]
    power = default_power(mechanism.q)
    error = max(private.by_type.rounding, boards[0].noise * private.by_type.scale)

    @cache
    def outcomes(report: float) -> Array:
        """The chances and the values of the agent's prediction, whatever its type."""
        pairs = []
        for weight, board in zip(weights, boards, strict=True):
            pairs += [(weight * p, z) for p, z in board.prospect(agent, np.float64(report))]
        return np.array(pairs).T

    best, gains = reports[agent].copy(), np.zeros(reports.shape[1])
    for kind, label in enumerate(private.prior.types[agent]):

        def cost(report: float, label: float = label) -> float:
            try:
                chances, predictions = outcomes(float(report))
            except NoFit:  # a lie that may leave no fit is no improvement
                return math.inf
            return float(chances @ np.abs(predictions - label) ** power)

        if private.choices is not None:
            found = min(private.choices[agent, kind], key=cost)
        else:
            ends = private.lo[agent, kind], private.hi[agent, kind]
            found = _least(cost, *ends, best[kind], tolerance / 2)
        now, then = cost(best[kind]), cost(found)
        if now - then > power * error * then ** (1 - 1 / power):
            best[kind], gains[kind] = found, now - then
    return best, gains


def _least(cost: Callable[[float], float], lo: float, hi: float, now: float, tol: float) -> float:
    """The best of a grid and of the report `now`, followed to the bottom of its valley."""
    from scipy.optimize import minimize_scalar

    behind = float(min([now, *np.linspace(lo, hi, _GRID)], key=cost))
    best = float(min([behind, *np.clip([behind - tol, behind + tol], lo, hi)], key=cost))
    if best == behind:
        return best
    while cost(ahead := min(max(best + 8 * (best - behind), lo), hi)) < cost(best):
        behind, best = best, ahead
    span, options = sorted([behind - best, ahead - best]), {"xatol": tol / 4}
    with np.errstate(invalid="ignore"):
        step = minimize_scalar(lambda s: cost(best + s), bounds=span, options=options)  # type: ignore[call-overload]
    return min(best, float(np.clip(best + step.x, lo, hi)), key=cost)


def profile_risks(private: PrivateGame, profiles: TypeProfiles, *plans: Array) -> Array:
    """The mean least risk over `profiles`, or NaN, and then the risk under each plan of reports."""
    game, totals = private.game, np.zeros(1 + len(plans))
    q, agents = exponent(game), np.arange(len(private.prior))
    kinds, place = np.unique(profiles.kinds, axis=0, return_inverse=True)
    for kind, weight in zip(kinds, np.bincount(place.ravel(), profiles.weights), strict=True):
        setting = private.setting_of(private.prior.types[agents, kind])
        least = yardstick(game, setting, q).least_risk
        risks = [risk_of(game.mechanism.board(setting, plan[agents, kind]), q) for plan in plans]
        totals += weight * np.array([np.nan if least is None else least, *risks])
    return np.where(totals <= risk_of_error(16 * private.by_type.rounding, q), 0.0, totals)


def risk_of_error(error: float, q: float | None) -> float:
    """The risk of predictions that all miss by `error`. A deviance is about a squared error."""
    return float(error if q == math.inf else error ** (q or 2))


def listed_risks(private: PrivateGame, profiles: TypeProfiles, reports: Array) -> Risks:
    """The exact risks, from every profile."""
    least, risk, honest = profile_risks(private, profiles, reports, private.prior.types).tolist()
    return Risks(risk, honest, None if math.isnan(least) else least)


def sampled_risks(
    private: PrivateGame, fresh: Iterable[TypeProfiles], reports: Array, rivals: list[Array]
) -> Risks:
    """The risks on `fresh` samples, which played no part in finding the reports.

    Their errors have two sources: those samples, and the one on which `reports` were solved for.
    `rivals` are the reports that each of its independent parts would have given.
    """
    plans = reports, private.prior.types, *rivals
    table = np.array([profile_risks(private, part, *plans) for part in fresh])
    least, risk, honest, *others = table.mean(axis=0).tolist()
    solving = standard_error(np.array(others)) if rivals else 0.0
    risk_error = math.hypot(standard_error(table[:, 1]), solving)
    if not least > 0:
        return Risks(risk, honest, None if math.isnan(least) else least, risk_error)
    scoring = standard_error(table[:, 1] - risk / least * table[:, 0])
    return Risks(risk, honest, least, risk_error, math.hypot(scoring, solving) / least)


def standard_error(estimates: Array) -> Array:
    """That of the mean of independent `estimates`, which lie along the first axis."""
    return np.asarray(estimates.std(axis=0, ddof=1) / len(estimates) ** 0.5)


def require_found(certificate: Certificate, how: str) -> None:
    """Raise SolverError unless the certificate holds."""
    if not certificate:
        raise SolverError(
            f"no Bayes–Nash equilibrium was found {how}: the last attempt {certificate}"
        )

"""Solve many awkward random games directly, and certify each answer from a fresh fit.

python benchmarks/random_games.py [GAMES]
"""

import sys
import time
from collections import Counter

import numpy as np

from bestreply.agents import BestResponse, Honest, Population
from bestreply.games import (
    ElasticNet,
    Game,
    Huber,
    Lasso,
    Logistic,
    LpRegression,
    NoFit,
    Poisson,
    Power,
    Quantile,
    Regression,
    Ridge,
    SolverError,
)
from bestreply.sim import equilibrium


def power_game(seed, most_rows=2000):
    """An ℓp game with its features, labels and strategic rows.

    p runs from 1.05 to 20 and n from 2 up. Each awkward trait is drawn on its own, so they combine.
    """
    rng = np.random.default_rng(seed)
    p = float(np.clip(1 + np.exp(rng.uniform(np.log(0.03), np.log(30))), 1.05, 20))
    n = round(np.exp(rng.uniform(np.log(2), np.log(most_rows))))
    d = int(rng.integers(0, 9))
    heavy_tails, ties, duplicates, collinear, indicator, millions, ridge = rng.random(7) < 0.25
    draw = (lambda size: rng.standard_t(1.5, size)) if heavy_tails else rng.standard_normal
    x = draw((n, d))
    y = x @ rng.uniform(-1, 1, d) + draw(n)
    if ties:
        x, y = x.round(), y.round()
    if indicator:
        x = np.column_stack([x, rng.permutation(n) < rng.integers(1, 6)])
    if collinear and d:
        x = np.column_stack([x, x[:, 0], x @ rng.integers(-2, 3, x.shape[1])])
    if duplicates:
        rows = rng.integers(0, max(n // 2, 1), n)
        x, y = x[rows], np.where(rng.random(n) < 0.7, y[rows], y)
    if millions:
        y = 1e6 * (y + 5)
    spread = np.ptp(y) or 1.0
    room = 0.2 * spread * rng.random((2, n)) * (rng.random((2, n)) < 0.9)
    wide, own = (y.min() - spread, y.max() + 2 * spread), (y - room[0], y + room[1])
    bounds = [None, None, wide, own][rng.integers(4)]
    strategic = rng.random(n) < rng.choice([1.0, 1.0, 0.5, 0.1])
    penalty = Ridge(10 ** rng.uniform(-3, 1)) if ridge else None
    return Game(LpRegression(p, penalty, bool(rng.random() < 0.85)), bounds), x, y, strategic


def any_game(seed, most_rows=2000):
    """The same for every loss and penalty, half of them on a table like one of house prices.

    Bounds are up to a million times as wide as the labels' range.
    """
    game, x, y, strategic = power_game(seed, most_rows)
    rng, n = np.random.default_rng([seed, 1]), len(y)
    if rng.random() < 0.5:
        area, beds = rng.lognormal(7.3, 0.35, n).round(), rng.integers(1, 6, n)
        year, districts = rng.integers(1920, 2020, n), rng.integers(2, 13)
        x = np.c_[area, beds, year, np.eye(districts)[rng.integers(0, districts, n)]]
        x = x[:, : None if rng.random() < 0.5 else -1]  # every indicator, or all but one
        y = (150 * area + 8000 * beds + 500 * (year - 1900) + rng.normal(0, 4e4, n)).round(-2)
    spread, whole = np.ptp(y) or 1.0, rng.random() < 0.3
    loss = [
        Power(game.mechanism.p),
        Power(rng.choice([1, 2, 2])),
        Huber(spread * 10 ** rng.uniform(-3, 0)),
        Quantile(rng.choice([0.5, 0.25, rng.uniform(0.02, 0.98)])),
        Logistic(),
        Poisson(),
    ][rng.integers(6)]
    if loss == Logistic():
        y = loss.mean((y - np.median(y)) / (y.std() or 1.0) * rng.uniform(0.3, 3))
        y = np.where(rng.random(n) < rng.choice([1, 0.5]) * whole, rng.random(n) < y, y)
    if loss == Poisson():
        y = (y - y.min()) / spread * 10 ** rng.uniform(-1, 6) + rng.choice([0, 0.5])
        y = rng.poisson(y).astype(float) if whole else y
    spread = np.ptp(y) or 1.0
    room = 0.2 * spread * rng.random((2, n)) * (rng.random((2, n)) < 0.9)
    wide = spread * 10 ** rng.uniform(0, 6) * rng.uniform(0.1, 0.5, 2)
    bounds = [None, (y.min() - wide[0], y.max() + wide[1]), (y - room[0], y + room[1])]
    bounds = bounds[rng.integers(3)]
    bounds = bounds and [np.clip(end, *loss.domain) for end in bounds]
    # A weight is either a round number, whatever the units, or about as strong as a row's pull.
    pull = np.abs(loss.force(np.array([0.3 * spread]), np.zeros(1)))[0] if rng.random() < 0.6 else 1
    l1, l2 = pull * 10 ** rng.uniform(-3, 1, 2) / [1, 1 if pull == 1 else spread]
    penalty = [None, Ridge(l2), Lasso(l1), ElasticNet(l1, l2)][rng.integers(4)]
    rule = Regression(loss, penalty, game.mechanism.fit_intercept)
    return Game(rule, bounds), x, y, strategic


def main(draw, games):
    failed, gaps, no_fit, start = [], [], Counter(), time.perf_counter()
    for seed in range(games):
        game, x, y, strategic = draw(seed)
        strategies = [BestResponse() if flag else Honest() for flag in strategic]
        try:
            certificate = equilibrium(game, Population(y=y, x=x, strategy=strategies)).certificate
            gaps.append(certificate.gap / (np.ptp(y) or np.inf))
        except NoFit:
            no_fit[repr(game.mechanism.loss)] += 1
        except SolverError as error:
            failed.append((seed, game.mechanism, x.shape, error))
    for failure in failed:
        print("FAILED:", *failure)
    print(
        f"{draw.__name__}: {len(gaps)} of {games} certified in {time.perf_counter() - start:.0f} s"
    )
    print(f"  refused, as no fit exists: {dict(no_fit) or 'none'}")
    print(f"  gap over the labels' range: median {np.median(gaps):.1e}, largest {max(gaps):.1e}")
    return bool(failed)


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    sys.exit(main(power_game, count) | main(any_game, 3 * count))

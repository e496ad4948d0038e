"""Solve many awkward random games directly, and certify each answer from a fresh fit.

python benchmarks/random_games.py [GAMES]
"""

import sys
import time

import numpy as np

from bestreply.agents import BestResponse, Honest, Population
from bestreply.games import Game, LpRegression, Ridge, SolverError
from bestreply.sim import equilibrium


def random_game(seed, most_rows=2000):
    """A game with its features, labels and strategic rows.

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


def main(games):
    failed, gaps, start = [], [], time.perf_counter()
    for seed in range(games):
        game, x, y, strategic = random_game(seed)
        strategies = [BestResponse() if flag else Honest() for flag in strategic]
        try:
            certificate = equilibrium(game, Population(y=y, x=x, strategy=strategies)).certificate
        except SolverError as error:
            failed.append((seed, game.mechanism, x.shape, error))
            continue
        if not certificate.holds:
            failed.append((seed, game.mechanism, x.shape, certificate))
        gaps.append(certificate.gap / (np.ptp(y) or np.inf))
    for failure in failed:
        print("FAILED:", *failure)
    print(f"{games - len(failed)} of {games} certified in {time.perf_counter() - start:.0f} s")
    print(f"gap over the labels' range: median {np.median(gaps):.1e}, largest {max(gaps):.1e}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000))

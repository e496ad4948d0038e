"""ℓp games beyond least squares: play, the direct solver and LAD."""

import statistics
from functools import partial

import cvxpy as cp
import numpy as np
from timing import peak_gigabytes, seconds, show

from bestreply.agents import Population
from bestreply.games import Game, LpRegression
from bestreply.scenarios import synthetic
from bestreply.sim import Simulator, equilibrium

POWERS = (1.5, 3)


def play(p, x, y, tol=None):
    """A whole run: the population, play and the certificate."""
    run = Simulator(Game(LpRegression(p), (0, 1)), Population(y, x), tol=tol).run()
    assert run.status == "equilibrium"
    return run.outcome.predictions


def solve(p, x, y):
    """A whole direct solve: the population, the program and the certificate."""
    solved = equilibrium(Game(LpRegression(p), (0, 1)), Population(y, x))
    assert solved.certificate.holds
    return solved.outcome.predictions


def cvxpy_fit(p, x, y):
    """One fit as a script would write it, with the solver's default tolerances."""
    z = x @ cp.Variable(x.shape[1]) + cp.Variable()
    cp.Problem(cp.Minimize(cp.sum(cp.power(cp.abs(y - z), p)))).solve(cp.CLARABEL)
    return z.value


def cvxpy_program(p, x, y):
    """The equilibrium program for bounds [0, 1], written and solved likewise."""
    z = x @ cp.Variable(x.shape[1]) + cp.Variable()
    u, v = cp.Variable(len(y), nonneg=True), cp.Variable(len(y), nonneg=True)
    cost = cp.sum(cp.power(y + u, p)) + cp.sum(cp.power(1 - y + v, p))
    cp.Problem(cp.Minimize(cost), [z - y == u - v]).solve(cp.CLARABEL)
    return z.value


def refit_and_bisect(p, x, y, tol=0.005):
    """The baseline, our rendering of Hossain and Shah's method, with their loose tolerance.

    Every turn refits in CVXPY. An agent tries the bound, and bisects if that overshoots its peak.
    """
    reports, moved = y.copy(), True
    while moved:
        moved = False
        for row in range(len(y)):
            miss = y[row] - cvxpy_fit(p, x, reports)[row]
            side, short, long = np.sign(miss), reports[row], float(miss > 0)
            if abs(miss) <= tol or short == long:
                continue
            moved, reports[row] = True, long
            while abs(miss := y[row] - cvxpy_fit(p, x, reports)[row]) > tol:
                if side * miss < 0:
                    long = reports[row]
                elif reports[row] == long:
                    break
                else:
                    short = reports[row]
                reports[row] = (short + long) / 2
    return cvxpy_fit(p, x, reports)


def lstsq(_, x, y):
    return np.linalg.lstsq(x, y)


def times(job, p, n, d, instances, repeats=1):
    """The time of `job` on each of some synthetic populations."""
    taken = []
    for seed in range(instances):
        people = synthetic(n, d, seed)
        x = np.column_stack([np.ones(n), people.x]) if job is lstsq else people.x
        taken.append(seconds(partial(job, p, x, people.y), repeats))
    return np.array(taken)


def lad(_, x, y):
    return LpRegression(1).fit(x, y)


def against_cvxpy(p):
    ratio = np.median(times(play, p, 100, 5, 51, 3) / times(cvxpy_fit, p, 100, 5, 51, 3))
    show(f"p = {p}: whole run, n = 100, d = 5", ratio, "CVXPY fits", at_most=3)
    ratio = np.median(times(cvxpy_program, p, 10**4, 10, 3) / times(solve, p, 10**4, 10, 3, 5))
    show(f"p = {p}: direct solve, n = 10,000, against CVXPY", ratio, "×", at_least=100)


def at_a_million_rows(p):
    ratio = np.median(times(solve, p, 10**6, 10, 3) / times(lstsq, p, 10**6, 10, 3, 3))
    show(f"p = {p}: direct solve, n = 1,000,000, d = 10", ratio, "lstsq times", at_most=8)
    peak = peak_gigabytes(
        "from bestreply.games import *; from bestreply.sim import *\n"
        "from bestreply.scenarios import synthetic\n"
        f"equilibrium(Game(LpRegression({p}), (0, 1)), synthetic(10**6, 10, 0)).outcome.ratio"
    )
    show(f"p = {p}: its peak memory", peak, "GB", at_most=1)


def against_the_baseline(p):
    baseline = times(refit_and_bisect, p, 100, 5, 3)
    show(f"p = {p}: refit and bisect, n = 100, tol = 0.005", np.median(baseline), "s")
    for tol in (0.005, 1e-8):
        ours = times(partial(play, tol=tol), p, 100, 5, 3, 5)
        show(f"p = {p}: play to tol = {tol:g}, against that", np.median(baseline / ours), "×")


def growth(name, job, p, sizes, d):
    """Median times at each size, and how much each tenfold step in n costs."""
    before = None
    for n in sizes:
        now = statistics.median(times(job, p, n, d, 11 if n <= 2000 else 3))
        step = f" ({now / before:.1f} × the last)" if before else ""
        show(f"p = {p}: {name}, n = {n:,}, d = {d}{step}", 1e3 * now, "ms")
        before = now


if __name__ == "__main__":
    for power in POWERS:
        small = synthetic(100, 5, 0)
        answers = [job(power, small.x, small.y) for job in (play, solve, cvxpy_program)]
        assert np.ptp(answers, axis=0).max() < 1e-3
        against_cvxpy(power)
        at_a_million_rows(power)
        against_the_baseline(power)
        growth("play", play, power, (200, 2000, 20_000), 8)
        growth("direct solve", solve, power, (100, 1000, 10**4, 10**5, 10**6), 10)
    growth("LAD fit", lad, 1, (100, 1000, 10**4, 10**5, 10**6), 10)

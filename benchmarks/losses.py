"""Regression under other losses and penalties, with weights, and agents with several rows.

Grunfeld's table is read from the folder that BESTREPLY_DATA names.
"""

import os
from functools import partial
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import skglm
from sklearn import linear_model
from timing import peak_gigabytes, seconds, show

from bestreply.agents import Population
from bestreply.games import Game, Huber, Lasso, Logistic, LpRegression, Poisson, Regression
from bestreply.scenarios import synthetic
from bestreply.sim import Simulator, equilibrium


def rules(n):
    """The lasso's weight grows with n, so that it holds some weights at zero at every size."""
    return {
        "lasso": LpRegression(2, Lasso(0.01 * n)),
        "Huber": Regression(Huber(0.1)),
        "logistic": Regression(Logistic()),
        "Poisson": Regression(Poisson()),
    }


def play(rule, x, y, owner=None, weight=None):
    """A whole run: the population, play and the certificate."""
    assert (
        Simulator(Game(rule), Population(y, x, owner, weight=weight)).run().status == "equilibrium"
    )


def solve(rule, x, y, weight=None):
    """A whole direct solve: the population, the program and the certificate."""
    assert equilibrium(Game(rule), Population(y, x, weight=weight)).certificate.holds


def fit(rule, x, y, weight=None):
    rule.fit(x, y, sample_weight=weight)


def cvxpy_fit(x, y):
    """One fit at p = 1.5 as a script would write it, with the solver's default tolerances."""
    z = x @ cp.Variable(x.shape[1]) + cp.Variable()
    cp.Problem(cp.Minimize(cp.sum(cp.power(cp.abs(y - z), 1.5)))).solve(cp.CLARABEL)


def lstsq(x, y):
    np.linalg.lstsq(np.c_[np.ones(len(y)), x], y)


def ratio(job, units, n, d, instances, repeats=3):
    """The median, over some populations, of the time of `job` over that of the fastest unit."""
    ratios = []
    for seed in range(instances):
        people = synthetic(n, d, seed)
        ours, *theirs = (seconds(partial(f, people.x, people.y), repeats) for f in (job, *units))
        ratios.append(ours / min(theirs))
    return np.median(ratios)


def lasso_fit(n=10**4, d=10):
    """The peers minimise half the mean squared error. Each runs at its default tolerance."""
    rule = rules(n)["lasso"]
    alpha = rule.regularizer.l1 / (2 * n)
    peers = [
        lambda x, y, kind=kind: kind(alpha).fit(x, y) for kind in (linear_model.Lasso, skglm.Lasso)
    ]
    people = synthetic(n, d, 0)
    weights = rule.fit(people.x, people.y).weights
    assert 0 < np.count_nonzero(weights) < d
    assert all(np.allclose(peer(people.x, people.y).coef_, weights, atol=1e-3) for peer in peers)
    found = ratio(rule.fit, peers, n, d, 11, 9)
    show("lasso fit, n = 10,000, against scikit-learn or skglm", found, "×", at_most=1.5)


def weights():
    """Weights change the game, and so the rounds that play takes. Hence the many populations."""
    for job, n, d, instances in (fit, 10**5, 10, 3), (solve, 10**5, 10, 3), (play, 100, 5, 41):
        weight = np.random.default_rng(0).lognormal(size=n)
        powers = {f"p = {p}": LpRegression(p) for p in (2, 1.5, 1)}
        for name, rule in (powers | rules(n)).items():
            plain = partial(job, rule)
            found = ratio(partial(plain, weight=weight / weight.mean()), [plain], n, d, instances)
            show(f"{name}: weighted {job.__name__}, n = {n:,}", found, "× unweighted", at_most=1.3)


def grunfeld():
    firms = pd.read_csv(Path(os.environ["BESTREPLY_DATA"], "grunfeld.csv"))
    x, y = firms[["value", "capital"]].to_numpy(), firms.invest.to_numpy()
    found = seconds(partial(play, LpRegression(1.5), x, y, firms.firm.to_numpy()), 5)
    found /= seconds(partial(cvxpy_fit, x, y), 11)
    show("Grunfeld by firm, p = 1.5: whole run", found, "CVXPY fits", at_most=25)


if __name__ == "__main__":
    for name, rule in rules(100).items():
        found = ratio(partial(play, rule), [cvxpy_fit], 100, 5, 51)
        show(f"{name}: whole run, n = 100, d = 5", found, "CVXPY fits", at_most=1.5)
    for name, rule in rules(10**4).items():
        found = ratio(partial(solve, rule), [partial(solve, LpRegression(1.5))], 10**4, 10, 11, 5)
        show(f"{name}: direct solve, n = 10,000, against p = 1.5", found, "×", at_most=3)
    lasso_fit()
    weights()
    grunfeld()
    found = ratio(partial(solve, LpRegression()), [lstsq], 3000, 1000, 3, 1)
    show("least squares: direct solve, n = 3,000, d = 1,000", found, "lstsq times", at_most=5)
    for name, rule in rules(10**6).items():
        peak = peak_gigabytes(
            "from bestreply.games import *; from bestreply.sim import *\n"
            "from bestreply.scenarios import synthetic\n"
            f"equilibrium(Game({rule!r}), synthetic(10**6, 10, 0)).outcome.ratio"
        )
        show(f"{name}: peak memory of a direct solve, n = 1,000,000", peak, "GB", at_most=1)

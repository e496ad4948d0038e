"""Least-squares play: whole runs, own strategies, crowds, costs of lying, and several rows."""

import statistics

import numpy as np
from scipy.optimize import lsq_linear
from timing import peak_gigabytes, seconds, show

from bestreply.agents import Damped, Population, Squared
from bestreply.games import Game, LpRegression
from bestreply.scenarios import synthetic
from bestreply.sim import RoundRobin, Simulator, Simultaneous, equilibrium


def whole_run(x, y):
    run = Simulator(Game(LpRegression()), Population(y, x)).run()
    assert run.status == "equilibrium"
    assert run.certificate.holds


def lstsq_seconds(people, repeats):
    design = np.column_stack([np.ones(len(people.y)), people.x])
    return seconds(lambda: np.linalg.lstsq(design, people.y), repeats)


def in_lstsq_times(n, d, seed):
    people, repeats = synthetic(n, d, seed), 7 if n <= 1000 else 1
    unit = lstsq_seconds(people, 3 * repeats)
    return seconds(lambda: whole_run(people.x, people.y), repeats) / unit


def a_round(people, scheduler, rounds=20):
    """The mean of the first rounds from the truth, with the set-up and the trace of every move."""

    def play():
        run = Simulator(Game(LpRegression()), people, scheduler).run(rounds)
        return run.rounds

    played = play()
    ratios = [seconds(play) / played / lstsq_seconds(people, 9) for _ in range(7)]
    return statistics.median(ratios)


def fined(n, lie_power):
    """A cost of lying at which many agents lie and many stop short of a bound."""
    lie_cost = {1: 0.5, 2: 3}[lie_power] / n
    return synthetic(n, 5).replace(preference=Squared(lie_cost=lie_cost, lie_power=lie_power))


def direct_solve(people):
    def solve():
        assert equilibrium(Game(LpRegression()), people).certificate.exact

    solve()
    return statistics.median(seconds(solve) / lstsq_seconds(people, 3) for _ in range(5))


def microseconds_a_turn(n):
    """A strategy that reads its prediction and moves on every turn, and is never called settled."""

    def restless(view):
        return 0.25 if view.prediction < 2 and view.report != 0.25 else 0.75

    people, rounds = synthetic(n, 5).replace(strategy=restless), max(1, 200_000 // n)
    simulator = Simulator(Game(LpRegression(), (0, 1)), people)
    return seconds(lambda: simulator.run(rounds), 3) / (n * rounds) * 1e6


def speed_up_over_lsq_linear(method, agents=45, rows=143, rounds=3):
    """The first rounds, in which every agent moves, against SciPy on the reduced problem."""
    data = synthetic(agents * rows, 5)
    people = Population(data.y, data.x, np.repeat(np.arange(agents), rows))
    y = people.y

    def ours():
        return Simulator(Game(LpRegression()), people).run(rounds).reports

    def scipys():
        q = np.linalg.qr(np.column_stack([np.ones(len(y)), people.x]))[0]
        reports = y.copy()
        for own in np.tile(np.arange(len(y)).reshape(agents, rows), (rounds, 1)):
            span, factor = np.linalg.qr(q[own])
            others = q.T @ reports - q[own].T @ reports[own]
            target = span.T @ y[own] - factor @ others
            reports[own] = lsq_linear(factor @ q[own].T, target, (y.min(), y.max()), method).x

    ours()
    return seconds(scipys, 3) / seconds(ours, 5)


if __name__ == "__main__":
    in_lstsq_times(100, 5, 0)
    for n, d, instances, target in ((100, 5, 101, 40), (1000, 5, 101, 20), (10**6, 10, 5, 30)):
        ratio = statistics.median(in_lstsq_times(n, d, seed) for seed in range(instances))
        show(f"whole run, n = {n:,}, d = {d}", ratio, "lstsq times", at_most=target)
    peak = peak_gigabytes(
        "from bestreply.games import *; from bestreply.sim import *\n"
        "from bestreply.scenarios import synthetic\n"
        "assert Simulator(Game(LpRegression()), synthetic(10**6, 10)).run().certificate.holds"
    )
    show("peak memory, n = 1,000,000, d = 10", peak, "GB", at_most=1)
    ratio = a_round(synthetic(10**5, 5).replace(strategy=Damped()), Simultaneous())
    show("a round of damped simultaneous play, n = 100,000", ratio, "lstsq times", at_most=2)
    for name, power in (("squared", 2), ("absolute", 1)):
        ratio = a_round(fined(20_000, power), RoundRobin())
        show(f"a round with a cost of lying ({name}), n = 20,000", ratio, "lstsq times", at_most=3)
        ratio = direct_solve(fined(10**6, power))
        show("its direct solve and certificate, n = 1,000,000", ratio, "lstsq times", at_most=8)
    peak = peak_gigabytes(
        "from bestreply.games import *; from bestreply.sim import *\n"
        "from bestreply.agents import *; from bestreply.scenarios import synthetic\n"
        "people = synthetic(10**6, 10).replace(preference=Squared(lie_cost=3e-6))\n"
        "equilibrium(Game(LpRegression()), people)\n"
        "Simulator(Game(LpRegression()), people.replace(strategy=Damped()), Simultaneous()).run(20)"
    )
    show("peak memory of those two, n = 1,000,000, d = 10", peak, "GB", at_most=1)
    data = synthetic(50_000, 5)
    ratio = a_round(Population(data.y, data.x, np.arange(50_000) // 100), RoundRobin())
    show("a round of 500 agents × 100 rows, d = 5", ratio, "lstsq times", at_most=4)
    for n in (10, 1000, 200_000):
        show(f"a user's strategy, n = {n:,}", microseconds_a_turn(n), "µs a turn", at_most=10)
    for method, target in (("trf", 5), ("bvls", None)):
        ratio = speed_up_over_lsq_linear(method)
        show(f"45 agents × 143 rows, against lsq_linear ({method})", ratio, "×", at_least=target)

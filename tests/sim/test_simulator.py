import itertools
import signal
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bestreply.agents import BestResponse, Damped, Honest, Noisy, Population, Strategy
from bestreply.games import Game, LpRegression, Ridge, SolverError
from bestreply.scenarios import synthetic
from bestreply.sim import (
    Delayed,
    GivenOrder,
    Move,
    PoissonClocks,
    RandomOrder,
    RoundEnd,
    RoundRobin,
    Simulator,
    Simultaneous,
)

OLS = Game(LpRegression(), (0, 1))


@dataclass(frozen=True)
class ByHand(Strategy):
    deterministic = True

    def __call__(self, view):
        return view.best_response()


@given(
    st.integers(2, 80),
    st.integers(0, 10**6),
    st.sampled_from([RoundRobin(), RandomOrder(), PoissonClocks(), GivenOrder([1, 0, 1])]),
    st.sampled_from([None, Ridge(0.5)]),
    st.sampled_from([0, 0.05]),
)
def test_the_kernel_makes_the_plain_loops_moves(n, seed, scheduler, regularizer, damped):
    game, start = Game(LpRegression(2, regularizer), (0, 1)), np.random.default_rng(seed).random(n)
    fast, plain = (
        Simulator(
            game,
            synthetic(n, 2, seed).mix({Honest(): 0.3 - damped, best: 0.7, Damped(): damped}),
            scheduler,
            start,
        ).run(60)
        for best in (BestResponse(), ByHand())
    )
    pd.testing.assert_frame_equal(fast.trace, plain.trace, check_exact=True)
    if scheduler == RoundRobin():
        assert (fast.status, fast.rounds) == (plain.status, plain.rounds)


def mixed(scheduler, **options):
    people = synthetic(30, 2).mix({BestResponse(): 0.8, Noisy(0.01): 0.1, Honest(): 0.1})
    return Simulator(OLS, people, scheduler, **options)


def test_equal_seeds_give_equal_traces():
    one, same, other = (mixed(RandomOrder(), seed=seed).run(20).trace for seed in (1, 1, 2))
    assert one.equals(same)
    assert not one.equals(other)


@pytest.mark.parametrize("scheduler", [RoundRobin(), RandomOrder(), Simultaneous(), Delayed(2)])
def test_stopping_and_stepping_change_nothing(scheduler):
    whole, broken = mixed(scheduler).run(12), mixed(scheduler)
    first = broken.run(3)
    assert (first.status, first.rounds) == ("budget", 3)
    list(itertools.islice(broken.steps(), 2))
    assert broken.run(max_seconds=0).rounds <= 4
    assert broken.run(12 - broken.result().rounds).trace.equals(whole.trace)
    assert first.trace.equals(whole.trace[whole.trace["round"] <= 3])


def test_a_compiled_run_goes_on_after_its_budget():
    whole, simulator = Simulator(OLS, synthetic()).run(), Simulator(OLS, synthetic())
    assert simulator.run(5).rounds == 5
    for run in (simulator.run(), simulator.run()):
        assert (run.status, run.rounds) == ("equilibrium", whole.rounds)
        assert run.trace.equals(whole.trace)


def test_steps_and_observers_see_every_move():
    seen = []
    run = Simulator(OLS, Population([0.4, 0.5]), observers=[seen.append]).run()
    simulator = Simulator(OLS, Population([0.4, 0.5]))
    for step, observed in zip(simulator.steps(), seen, strict=True):
        assert (type(step), step.round) == (type(observed), observed.round)
        if isinstance(step, Move):
            assert simulator.reports[step.rows] == step.report == observed.report
    assert [s.report for s in seen if isinstance(s, Move)] == run.trace["report"].tolist()
    assert sum(isinstance(step, RoundEnd) for step in seen) == run.rounds
    assert simulator.result().status == "equilibrium"


def raise_it():
    raise KeyboardInterrupt


@pytest.mark.parametrize("interrupt", [raise_it, lambda: signal.raise_signal(signal.SIGINT)])
def test_play_goes_on_after_ctrl_c(interrupt):
    turns = itertools.count()

    def interrupted(view):
        if next(turns) == 33:
            interrupt()
        return view.best_response()

    people, handler = synthetic(20, 2), signal.signal(signal.SIGINT, signal.default_int_handler)
    simulator = Simulator(OLS, people.replace(strategy=interrupted), RandomOrder())
    with pytest.raises(KeyboardInterrupt):
        simulator.run()
    assert signal.signal(signal.SIGINT, handler) is signal.default_int_handler
    assert simulator.result().status == "budget"
    whole, run = Simulator(OLS, people, RandomOrder()).run(), simulator.run()
    assert run.status == "equilibrium"
    pd.testing.assert_frame_equal(run.trace, whole.trace, rtol=1e-9)


@pytest.mark.parametrize(
    ("report", "message"),
    [
        (np.nan, "gave NaN"),
        (np.inf, "infinite"),
        (1.5, r"1.5 in row 0, outside its bounds \[0, 1\]"),
        (None, "None, not a number"),
        ([0.1, 0.2, 0.3], "not a number for each of its rows"),
    ],
)
@pytest.mark.parametrize("owner", [["a", "b"], ["a", "a"]])
def test_a_bad_report_names_its_strategy_and_agent(report, message, owner):
    def wild(view):
        return report

    with pytest.raises(ValueError, match=f"strategy wild of agent 'a' .*{message}"):
        Simulator(OLS, Population([0.4, 0.5], None, owner, wild)).run()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": [0.5]}, "one report for each of the 2 rows"),
        ({"start": [0.5, 2]}, "start has 2.0 in row 1, outside its bounds"),
        ({"start": [0.5, np.nan]}, "start must be finite"),
        ({"tol": 0}, "tol"),
        ({"seed": -1}, "seed"),
        ({"scheduler": RoundRobin}, "scheduler"),
        ({"scheduler": lambda round: [2]}, "positions from 0 to 1"),
        ({"scheduler": GivenOrder(["x"])}, "no agent is called 'x'"),
        ({"scheduler": PoissonClocks([1, 2, 3])}, "3 entries but there are 2 agents"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        Simulator(OLS, Population([0.4, 0.5]), **options).run()


def test_a_failed_fit_raises():
    def fragile(x, y):
        return y.mean() if y.max() < 0.9 else np.nan

    with pytest.raises(SolverError, match="fragile"):
        Simulator(Game(fragile, (0, 1)), Population([0.4, 0.5])).run()


@pytest.mark.parametrize(("owner", "mean"), [([0, 1, 2], 0.6), ([0, 0, 1], 0.8)])
def test_what_if_predicts_without_moving(owner, mean):
    answers = []

    def curious(view):
        answers.append(view.what_if(0.9))
        return view.report

    ways = [curious] + [Honest()] * max(owner)
    run = Simulator(OLS, Population([0.1, 0.3, 0.6], None, owner, ways)).run(1)
    assert answers[0] == pytest.approx(mean)
    assert run.moves == 0


def test_a_random_start_is_uniform_and_leaves_the_honest_alone():
    people = Population(np.full(2000, 0.5)).mix({Honest(): 0.5, BestResponse(): 0.5})
    honest = np.array([strategy == Honest() for strategy in people.strategies])
    game = Game(LpRegression(), (np.where(honest, -np.inf, -1), 3))
    first, same, other = (
        Simulator(game, people, start="random", seed=k).reports for k in (0, 0, 1)
    )
    assert (first[honest] == 0.5).all()
    assert stats.kstest(first[~honest], "uniform", (-1, 4)).pvalue > 0.01
    assert first.tolist() == same.tolist() != other.tolist()


def test_a_random_start_needs_its_name_and_bounds():
    with pytest.raises(ValueError, match="start must be reports"):
        Simulator(LpRegression(), Population([0, 1]), start="anywhere")
    with pytest.raises(ValueError, match="finite bounds, but those of row 0"):
        Simulator(Game(LpRegression(1), (0, np.inf)), Population([0, 1]), start="random")

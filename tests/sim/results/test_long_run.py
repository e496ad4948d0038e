"""Random play, the long-run average, the default budget, and printouts of unsettled runs."""

import itertools
import pickle

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestreply.agents import (
    BestResponse,
    Damped,
    Honest,
    Imitator,
    Learner,
    Noisy,
    Population,
    Squared,
)
from bestreply.games import Game, LinearMap, LpRegression
from bestreply.scenarios import synthetic
from bestreply.sim import (
    Delayed,
    RandomOrder,
    RandomSubsets,
    RoundRobin,
    Simulator,
    Simultaneous,
    Switch,
    equilibrium,
)
from bestreply.sim.play import budget, records

MEAN = Game(LpRegression(), (0, 1))
PAIR = Population([0.4, 0.5])
DRIFT = Population([0.5, 0.50001])


def later_means(run):
    """The published mean at the end of each round in the later half, from the trace."""
    return np.array([r.mean() for r in run.replay(range(run.rounds // 2 + 1, run.rounds + 1))])


def test_noisy_play_goes_on_past_its_lucky_rounds():
    runs = [
        Simulator(MEAN, PAIR.replace(strategy=Noisy(0.2)), seed=seed).run(2000) for seed in range(4)
    ]
    assert {(run.status, run.rounds) for run in runs} == {("budget", 2000)}
    assert np.mean([run.average.ratio for run in runs]) == pytest.approx(3.67, abs=0.2)


def test_a_lucky_last_round_is_no_equilibrium():
    simulator = Simulator(MEAN, PAIR.replace(strategy=Noisy(0.2)))
    lucky = [run for run in (simulator.run(1) for _ in range(200)) if run.certificate.holds]
    assert len(lucky) > 10
    assert {run.status for run in lucky} == {"budget"}


def test_chance_from_a_generator_of_ones_own_shows_when_play_goes_on():
    rng = np.random.default_rng(0)
    people = PAIR.replace(strategy=lambda v: v.allowed(v.best_response() + rng.normal(0, 0.05)))
    simulator = Simulator(MEAN, people)
    simulator.run(200, until_settled=False)
    assert {simulator.run(1, until_settled=False).status for _ in range(100)} == {"budget"}


@pytest.mark.parametrize("strategy", [Noisy(0), Noisy(0, Noisy(0, Damped()))])
def test_noise_of_no_size_is_none(strategy):
    run = Simulator(MEAN, PAIR.replace(strategy=strategy)).run()
    assert (run.status, run.rounds < 100) == ("equilibrium", True)
    assert Simulator(MEAN, PAIR.replace(strategy=Noisy(0, Honest()))).run().rounds == 1


def test_a_strategy_that_draws_only_now_and_then_is_waited_for():
    def seldom(view):
        turn = view.memory["turn"] = view.memory.get("turn", -1) + 1
        return view.rng.random() if turn % 30 == 0 else view.best_response()

    assert Simulator(MEAN, PAIR.replace(strategy=seldom)).run(200).rounds == 200


def imitators(graph, starts, wrap=lambda strategy: strategy):
    return synthetic(len(starts), 1).replace(strategy=[wrap(Imitator(graph, s)) for s in starts])


@pytest.mark.parametrize("scheduler", [RoundRobin(), RandomOrder(), RandomSubsets(0.3, False)])
@pytest.mark.parametrize("wrap", [lambda strategy: strategy, lambda strategy: Noisy(0, strategy)])
@pytest.mark.parametrize(
    ("start", "status"),
    [
        (Honest(), "rest"),
        (BestResponse(), "equilibrium"),
        (lambda view: view.best_response(), "equilibrium"),
        (Noisy(0.1), "budget"),
    ],
)
def test_imitators_who_all_hold_one_strategy_end_as_it_does(scheduler, wrap, start, status):
    people = imitators(nx.complete_graph(5), [start] * 5, wrap)
    run = Simulator(MEAN, people, scheduler).run(400)
    assert (run.status, run.rounds == 400) == (status, status == "budget")


def test_imitators_who_cannot_see_another_strategy_are_done():
    graph = nx.Graph([(0, 1), (2, 3)])
    graph.add_node(4)
    run = Simulator(MEAN, imitators(graph, [Honest()] * 2 + [BestResponse()] * 3)).run()
    assert (run.status, run.rounds < 500) == ("rest", True)


@pytest.mark.parametrize("seed", range(6))
def test_imitation_ends_only_when_nobody_ever_moves_again(seed):
    graph = nx.complete_graph(10)
    shares = {Imitator(graph): 0.5, Imitator(graph, BestResponse()): 0.4}
    people = synthetic(10, 1, seed).replace(preference=Squared(lie_cost=0.05))
    people = people.mix(shares | {Imitator(graph, Noisy(0.3)): 0.1}, seed)
    simulator = Simulator(MEAN, people, RandomOrder(), seed=seed)
    run = simulator.run(300)
    assert run.status in ("rest", "equilibrium")
    more = simulator.run(50, until_settled=False)
    assert (more.moves, more.memory, more.rounds) == (run.moves, run.memory, run.rounds + 50)


def test_an_imitator_inside_another_strategy_copies_what_its_neighbour_took_up():
    graph, people = nx.DiGraph([(1, 0), (2, 1)]), Population([0.45, 0.3, 1.0])
    chain = [BestResponse(), Noisy(1e-3, Imitator(graph)), Imitator(graph)]
    memory = Simulator(MEAN, people.replace(strategy=chain)).run(5).memory
    assert memory[1]["strategy"] == memory[2]["strategy"] == BestResponse()
    graph, pair = nx.path_graph(2), Population([0.5, 0.0])
    wrapped = pair.replace(strategy=lambda view: Imitator(graph, BestResponse())(view))
    assert Simulator(MEAN, wrapped).run(50).reports == pytest.approx([1, 0])


@pytest.mark.parametrize(
    ("people", "scheduler", "status"),
    [(PAIR, RoundRobin(), "equilibrium"), (Population([0.5, 0.5]), Simultaneous(), "cycle")],
)
def test_play_can_be_made_to_last_exactly(people, scheduler, status):
    run = Simulator(MEAN, people, scheduler, [0.4, 0.4]).run(101, until_settled=False)
    assert (run.status, run.rounds) == (status, 101)
    events = [Switch(Honest(), at=50)]
    run = Simulator(MEAN, people, scheduler, events=events).run(70, until_settled=False)
    assert [phase.rounds for phase in run.phases] == [50, 20]


def test_the_average_of_a_settled_run_or_a_solution_is_its_outcome():
    for result in Simulator(MEAN, PAIR).run(), equilibrium(MEAN, PAIR):
        assert result.average.ratio == result.outcome.ratio == pytest.approx(2)
        assert result.average_at(1).risk == pytest.approx(0.05)
        assert result.average_costs == pytest.approx([0.01, 0])
        assert np.array(result.average_errors(1)) == pytest.approx(np.array([[0.05] * 2, [0.1, 0]]))
        assert not result.timed_out


def test_the_average_of_a_cycle_is_the_mean_risk_not_the_risk_of_the_mean():
    run = Simulator(MEAN, Population([0.5, 0.5]), Simultaneous(), [0.4, 0.4]).run()
    assert run.average.predictions == pytest.approx([0.5, 0.5])
    assert (run.average.risk, run.average_at(1).risk) == pytest.approx((0.01, 0.1))
    assert "mean risk 0.01, ratio infinite, over the 2 rounds of the cycle" in str(run)


@given(
    st.lists(st.integers(1, 60), min_size=1, max_size=4),
    st.sampled_from([0, 7, 10**6]),
    st.sampled_from([BestResponse(), Noisy(0.1)]),
    st.sampled_from([RoundRobin(), RandomOrder()]),
    st.integers(0, 5),
)
def test_the_average_is_over_the_later_half_however_play_was_split(parts, limit, way, order, steps):
    people = Population([0.5, 0.5001], strategy=way)
    simulator = Simulator(MEAN, people, order, trace_limit=limit)
    for part in parts:
        assert simulator.run(part).average.risk > 0
        list(itertools.islice(simulator.steps(), steps))
    run = simulator.run(1)
    errors = later_means(Simulator(MEAN, people, order).run(run.rounds))[:, None] - people.y
    assert run.average.risk == pytest.approx(np.mean(errors**2), rel=1e-9)
    assert run.average_at(3).risk == pytest.approx(np.mean(abs(errors) ** 3), rel=1e-9)
    assert run.average_costs == pytest.approx(np.mean(errors**2, axis=0), rel=1e-9)
    assert run.average_errors(1)[1] == pytest.approx(np.mean(abs(errors), axis=0), rel=1e-9)
    assert run.average.predictions == pytest.approx(people.y + errors.mean(axis=0), rel=1e-12)


def test_the_average_is_of_the_last_phase():
    run = Simulator(MEAN, PAIR, events=[Switch(Noisy(0.1), at=100)]).run(24)
    assert run.average_over == f"rounds 111 to {124 - run.phases[0].rounds}"
    assert run.phases[0].average.ratio == pytest.approx(2)


@pytest.mark.parametrize("period", [2, 3, 4, 16])
def test_thinning_does_not_fall_in_step_with_an_oscillation(period, monkeypatch):
    monkeypatch.setattr(records, "MOST_STATES", 512)
    turns = itertools.count()

    def pulse(view):
        return (next(turns) % period == 0) * (1 - 1e-9 * view.rng.random())

    alone = Population([0.0], strategy=pulse)
    run = Simulator(MEAN, alone, trace_limit=0).run(8192)
    assert run.average.risk == pytest.approx(1 / period, abs=0.015)
    assert "evenly spread among rounds 4,097 to 8,192" in run.average_over
    assert len(pickle.dumps(run.phases[0]._later_half)) < 50_000


def test_a_kernel_and_the_plain_loop_keep_the_same_rounds_of_a_long_run(monkeypatch):
    monkeypatch.setattr(records, "MOST_STATES", 50)
    monkeypatch.setattr(records, "_LONGEST_LOG", 500)
    people = synthetic(8, 1).joined(Population([0.5, 0.50001], [9, 9]))
    fast = Simulator(MEAN, people, trace_limit=0)
    plain = Simulator(MEAN, people, observers=[id]).run(3000)
    for part in (1100, 1, 1899):
        run = fast.run(part)
    assert (run.status, run.average_over) == ("budget", plain.average_over)
    states, expected = (np.array(each._long_run.states) for each in (run, plain))
    assert np.array_equal(states, expected)


@pytest.mark.parametrize(
    ("game", "people", "ratio"),
    [(MEAN, DRIFT, 2), (Game(LpRegression()), synthetic(100, 5, 45, noise=0.01), 1.39226)],
)
def test_slow_but_sure_play_runs_on_to_its_equilibrium(game, people, ratio):
    run = Simulator(game, people).run()
    assert (run.status, run.outcome.ratio) == ("equilibrium", pytest.approx(ratio, abs=1e-5))
    assert Simulator(game, people).run(20_000).rounds == 20_000
    assert Simulator(game, people).run(until_settled=False).rounds == 20_000


@pytest.mark.parametrize(
    ("game", "strategy", "scheduler", "runs_on"),
    [
        (MEAN, BestResponse(), RoundRobin(), True),
        (MEAN, BestResponse(), RandomOrder(), True),
        (MEAN, Damped(), RoundRobin(), True),
        (MEAN, Noisy(0.1), RoundRobin(), False),
        (MEAN, Learner(), RoundRobin(), False),
        (MEAN, Damped(), Simultaneous(), False),
        (MEAN, Damped(), Delayed(), False),
        (Game(LinearMap(np.full((2, 2), 0.5)), (0, 1)), BestResponse(), RoundRobin(), False),
    ],
)
def test_the_default_budget_runs_on_only_with_a_potential_and_to_a_repeatable_end(
    game, strategy, scheduler, runs_on, monkeypatch
):
    monkeypatch.setattr(budget, "MAX_ROUNDS", 30)
    monkeypatch.setattr(budget, "MAX_WORK", 1e7)
    people = Population([0.5, 0.5000001], strategy=strategy)
    first, again = (Simulator(game, people, scheduler).run() for _ in range(2))
    assert (first.status, first.rounds > 30, first.rounds) == ("budget", runs_on, again.rounds)
    assert first.rounds >= 30


@pytest.mark.parametrize("limit", [0, 101, 10**6])
def test_the_history_of_a_very_long_run_is_thinned_and_loses_no_move(limit, monkeypatch):
    monkeypatch.setattr(records, "HISTORY_ROWS", 50)
    simulator = Simulator(MEAN, DRIFT, trace_limit=limit)
    simulator.run(70)
    run = simulator.run(931)
    assert run.history["round"].tolist() == [*range(0, 1001, 32), 1001]
    assert run.history["moves"].tolist() == [0, *[64] * 31, 18]
    assert len(run.phases[0]._trace.dropped) <= 50


def test_the_rate_does_not_need_the_trace():
    game, people = Game(LinearMap([[1, -0.999], [1, 1]]), (0, 1)), Population([0.0005, 1])
    for limit in 0, 10**6:
        run = Simulator(game, people, start=[0.3, 0.3], trace_limit=limit).run(2500)
        assert run.rate == pytest.approx(0.999, abs=1e-6)


def test_a_run_says_whether_the_clock_stopped_it():
    simulator = Simulator(MEAN, PAIR)
    assert simulator.run(max_seconds=0).timed_out
    assert not simulator.run(1, max_seconds=100).timed_out
    assert not simulator.run().timed_out
    assert not simulator.run(max_seconds=0).timed_out

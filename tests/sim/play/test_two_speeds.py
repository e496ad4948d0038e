"""Kernels and arrays make the moves that agents make when they are asked one by one."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestreply.agents import (
    Absolute,
    Asymmetric,
    BestResponse,
    Cautious,
    Coalition,
    Damped,
    Exaggerate,
    Honest,
    Learner,
    Noisy,
    Population,
    Preference,
    Squared,
    Strategy,
    TruthBiased,
)
from bestreply.games import Game, LinearMap, LpRegression, Ridge
from bestreply.sim import (
    Delayed,
    PoissonClocks,
    RandomOrder,
    RandomSubsets,
    RoundRobin,
    Simulator,
    Simultaneous,
    Turns,
    certify,
)
from bestreply.sim.core import responses
from bestreply.sim.play import loop
from bestreply.sim.play import turns as planning
from bestreply.sim.play.referee import CycleFinder

GAME = Game(LpRegression(), (0, 1))


@dataclass(frozen=True)
class Probe(Strategy):
    """Uses every member of the view that an elementwise strategy may."""

    deterministic = elementwise = True

    def __call__(self, view):
        report, (lo, hi) = view.report, view.bounds
        report += 0.3 * (view.peak - view.what_if(hi)) + view.cost() - view.cost(lo)
        return view.allowed(
            report + 0.1 * view.x.T[0] * (view.prediction - view.label) / view.scale
        )


class Quartic(Preference):
    single_peaked = True

    def cost(self, predictions, reports, labels):
        return (predictions - labels) ** 4


def one_by_one(play):
    with pytest.MonkeyPatch.context() as patch:
        for module in planning, responses, loop:
            patch.setattr(module, "MANY", 10**9)
        patch.setattr(planning, "offers", lambda board, protocol: False)
        return play()


def assert_same(play, within=0.0):
    quick, slow = play(), one_by_one(play)
    people = quick.people
    if Probe() in people.strategies.kinds and len(people) < len(people.y):
        within = within or 1e-12  # what_if and cost add up several rows in another order
    assert quick.reports == pytest.approx(slow.reports, abs=within, rel=0)
    assert (quick.status, quick.rounds) == (slow.status, slow.rounds)
    assert quick.certificate.gap == pytest.approx(slow.certificate.gap, abs=within, rel=0)
    if not within:
        assert quick.trace.equals(slow.trace)
        assert quick.history.moves.equals(slow.history.moves)


def population(seed, strategies, preferences=(None,), sizes=(1,), agents=80):
    rng = np.random.default_rng(seed)
    owner = rng.permutation(np.repeat(np.arange(agents), rng.choice(sizes, agents)))
    dealt = [
        [kinds[k] for k in rng.integers(len(kinds), size=agents)]
        for kinds in (strategies, preferences)
    ]
    return Population(rng.random(len(owner)), rng.normal(size=(len(owner), 2)), owner, *dealt)


def twice_at_once(round):
    yield Turns(np.arange(2 * len(round.people)) // 2, together=True)


STRATEGIES = [
    BestResponse(), Damped(0.3), Cautious(0.2), TruthBiased(), Exaggerate(1.5, 0.1), Honest(),
    Noisy(0.01), Noisy(0.1, Honest()), Noisy(0.1, Noisy(0.1)), Probe(), Learner(),
    lambda view: view.label if np.all(view.prediction < 0.5) else view.best_response(),
]  # fmt: skip
SQUARES = [None, Squared(lie_cost=0.01, shift=0.1), Asymmetric(2, 2, power=2, lie_cost=0.003)]
OTHERS = [Absolute(lie_cost=0.1), Asymmetric(1, 3, 2, lie_cost=0.01, lie_power=1), Quartic()]
seeds = st.integers(0, 10**6)


def some(options):
    return st.lists(st.sampled_from(options), min_size=1, max_size=2)


@st.composite
def populations(draw, strategies):
    sizes = draw(st.sampled_from([(1,), (1,), (1, 2, 5), (4,)]))
    preferences = draw(some(SQUARES + OTHERS * (sizes == (1,))))
    return population(draw(seeds), draw(strategies), preferences, sizes)


@given(
    populations(some(STRATEGIES)),
    st.sampled_from([Simultaneous(), RandomSubsets(0.8), twice_at_once]),
    st.sampled_from([10**6, 101]),
)
def test_a_round_on_arrays_is_the_round_one_by_one(people, scheduler, limit):
    start = people.y[::-1]
    assert_same(lambda: Simulator(GAME, people, scheduler, start, trace_limit=limit).run(3))


@pytest.mark.parametrize("strategy", STRATEGIES[:10], ids=str)
@pytest.mark.parametrize("sizes", [(1,), (1, 3)])
def test_each_strategy_is_called_once_a_round(strategy, sizes, monkeypatch):
    calls, call = [], type(strategy).__call__
    people = population(0, [strategy], SQUARES, sizes)
    assert_same(lambda: Simulator(GAME, people, Simultaneous(), people.y[::-1]).run(3))
    if strategy not in (Honest(), Noisy(0.1, Noisy(0.1))):
        simulator = Simulator(GAME, people, Simultaneous())
        simulator.run(1)
        monkeypatch.setattr(type(strategy), "__call__", lambda *a: calls.append(1) or call(*a))
        simulator.run(2, until_settled=False)
        assert len(calls) == 2


@given(
    populations(st.sampled_from([[BestResponse()], [BestResponse()] * 9 + [Honest(), Damped()]])),
    st.sampled_from([RoundRobin(), RandomOrder(), PoissonClocks()]),
    st.sampled_from([10**6, 101]),
)
def test_the_kernel_makes_the_same_moves(people, scheduler, limit):
    game = Game(LpRegression(2, Ridge(0.5)), (0, 1))
    assert_same(lambda: Simulator(game, people, scheduler, trace_limit=limit).run(4))


def test_the_kernel_wakes_agents_at_a_bound_in_time():
    assert_same(lambda: Simulator(GAME, population(0, [BestResponse()])).run(60))
    # The second agent takes the mean just past the peak of the first, who then leaves its bound.
    assert_same(lambda: Simulator(GAME, Population([0.6, 0.601]), start=[1, 0]).run())


def test_no_round_of_several_rows_is_hidden_from_the_search_for_cycles(monkeypatch):
    seen, see = [], CycleFinder.see
    monkeypatch.setattr(CycleFinder, "see", lambda *given: seen.append(1) or see(*given))
    run = Simulator(GAME, population(0, [BestResponse()], sizes=(4,))).run(8)
    assert (run.status, len(seen)) == ("budget", 8)


@pytest.mark.parametrize("sizes", [(1,), (1, 3)])
@pytest.mark.parametrize("scheduler", [Delayed(0), Delayed(2, RandomSubsets(0.7))])
def test_delayed_agents_on_arrays_know_their_own_reports(scheduler, sizes):
    people = population(1, [Damped(0.2), Probe()], SQUARES[1:], sizes)
    assert_same(lambda: Simulator(GAME, people, scheduler).run(6), within=1e-9)


@pytest.mark.parametrize(
    "rule", [LpRegression(1.5), LpRegression(1), LinearMap(np.eye(40) - np.tri(40).T / 9)], ids=str
)
def test_other_rules_play_on_arrays_too(rule):
    people = population(2, [Cautious(0.2), Probe()], agents=40)
    assert_same(lambda: Simulator(Game(rule, (0, 1)), people, Simultaneous()).run(2), within=1e-7)


def test_a_coalition_moves_beside_a_crowd():
    people = population(3, [Damped()] * 9 + [Coalition(transfers=True)], sizes=(1, 2))
    assert_same(lambda: Simulator(GAME, people, Simultaneous()).run(3))


@pytest.mark.parametrize("scheduler", [Simultaneous(), RoundRobin()])
def test_stepping_changes_nothing_and_tells_of_every_move(scheduler):
    people = population(4, [BestResponse()], SQUARES, (1, 3))
    whole, stepped = Simulator(GAME, people, scheduler).run(3), Simulator(GAME, people, scheduler)
    reports, moves = people.y.copy(), [s for s in stepped.steps(3) if hasattr(s, "agent")]
    for move in moves:
        reports[move.rows] = move.report
    assert stepped.result().trace.equals(whole.trace)
    assert (len(moves), reports.tolist()) == (whole.moves, whole.reports.tolist())


@pytest.mark.parametrize("rows", [1, 2])
def test_a_crowds_cycle_is_found(rows):
    people = Population(np.full(40 * rows, 0.5), owner=np.arange(40 * rows) // rows)
    run = Simulator(GAME, people, Simultaneous(), np.full(40 * rows, 0.4)).run()
    assert (run.status, run.cycle.period) == ("cycle", 2)


@given(populations(st.just([BestResponse()])))
def test_a_certificate_on_arrays_is_the_same(people):
    quick = certify(GAME, people, people.y[::-1])
    slow = one_by_one(lambda: certify(GAME, people, people.y[::-1]))
    assert (quick.gap, str(quick)) == (slow.gap, str(slow))


def elementwise(rule):
    rule.elementwise = rule.deterministic = True
    return rule


def test_a_strategy_that_is_not_elementwise_after_all_is_asked_one_by_one():
    people = population(5, [elementwise(lambda view: view.allowed(np.mean(view.label)))])
    assert Simulator(GAME, people, Simultaneous()).run(2).moves == 0


def test_a_subclass_with_its_own_rule_is_not_elementwise():
    class Timid(Damped):
        def __call__(self, view):
            return view.report if view.label > 0.5 else super().__call__(view)

    assert_same(lambda: Simulator(GAME, population(6, [Timid()]), Simultaneous()).run(2))


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda view: np.where(view.label == 1, 7.0, 0.5), "agent 39 gave 7.0 in row 39, outside"),
        (lambda view: np.where(view.label == 1, np.nan, 0.5), "agent 39 gave NaN"),
        (lambda view: view.memory.get("last", 0.5), "uses view.memory"),
        (lambda view: [0.5], None),
        (lambda view: np.full(min(np.size(view.label), 2), 0.5), "a number for each of 40 rows"),
    ],
)
def test_a_crowds_bad_report_is_refused_by_name(rule, message):
    people = Population(np.linspace(0, 1, 40), strategy=elementwise(rule))
    simulator = Simulator(GAME, people, Simultaneous())
    if message is None:
        assert (simulator.run(1).reports == 0.5).all()
    else:
        with pytest.raises(ValueError, match=message):
            simulator.run(1)

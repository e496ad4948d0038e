"""Each status needs its evidence."""

from dataclasses import dataclass

import numpy as np
import pytest

from bestreply.agents import BestResponse, Cautious, Damped, Honest, Population, Strategy
from bestreply.games import Game, LinearMap, LpRegression
from bestreply.scenarios import synthetic
from bestreply.sim import (
    Delayed,
    GivenOrder,
    LargestGapFirst,
    PoissonClocks,
    RandomOrder,
    RandomSubsets,
    RoundRobin,
    Scheduler,
    Simulator,
    Simultaneous,
    Turns,
    equilibrium,
)

MEAN = Game(LpRegression(), (0, 1))


def play(strategy, scheduler=None, rounds=300, start=None):
    people = Population([0.4, 0.5], strategy=strategy)
    return Simulator(MEAN, people, scheduler or RoundRobin(), start).run(rounds)


@dataclass(frozen=True)
class Scripted(Strategy):
    """Makes the reports in `script`, and then starts again or keeps the last."""

    script: tuple
    loops: bool = True
    strategic: bool = True
    deterministic = True

    def __call__(self, view):
        turn, last = view.memory.get("turn", 0), len(self.script) - 1
        view.memory["turn"] = (turn + 1) % (last + 1) if self.loops else min(turn + 1, last)
        return self.script[turn]


@pytest.mark.parametrize("scheduler", [RoundRobin(), RandomOrder(), RandomSubsets(0.1), Delayed(3)])
def test_cautious_agents_come_to_rest(scheduler):
    run = play(Cautious(0.2), scheduler)
    assert (run.status, run.moves, run.certificate.holds) == ("rest", 0, False)
    assert "no equilibrium" in str(run)


def test_an_agent_left_out_of_the_order_leaves_a_rest():
    run = play(BestResponse(), GivenOrder([0]))
    assert (run.status, run.certificate.witness.agent) == ("rest", 1)


def test_an_undeclared_strategy_never_rests_or_cycles():
    assert play(lambda view: view.report).status == "budget"
    assert play(lambda view: 1 - round(view.report)).status == "budget"
    assert play(lambda view: view.best_response()).status == "equilibrium"


def test_a_strategy_that_draws_is_random_whatever_it_declares():
    class Rare(Strategy):
        deterministic = True

        def __call__(self, view):
            return view.best_response() if view.rng.random() < 0.02 else view.report

    assert play(Rare(), rounds=5000).status == "equilibrium"


def test_a_subclass_does_not_inherit_the_kernel_or_the_claims():
    class Stubborn(BestResponse):
        def __call__(self, view):
            return view.report

    class Sly(Honest):
        def __call__(self, view):
            return 0.0

    assert (play(Stubborn()).status, play(Stubborn()).moves) == ("budget", 0)
    assert (play(Sly()).status, play(Sly()).moves) == ("budget", 2)


def test_memory_is_part_of_the_state():
    run = play([Scripted((0.1, 0.1, 0.1, 0.1, 0.9)), Honest()])
    assert (run.status, run.cycle.period) == ("cycle", 5)
    run = play([Scripted((0.1, 0.9) * 20 + (0.7,), loops=False), Honest()])
    assert (run.status, run.reports[0]) == ("rest", 0.7)


def test_a_habit_that_bides_its_time_is_waited_for():
    run = play([Scripted((0.4,) * 9 + (0.8,), loops=False, strategic=False), BestResponse()])
    assert run.status == "equilibrium"
    assert run.reports == pytest.approx([0.8, 0.2])


def test_a_rule_that_only_chases_rounding_has_settled():
    def gradient(view):
        return view.allowed(view.report + 3 * (view.peak - view.prediction))

    run = Simulator(MEAN, synthetic(10, 1, 3).replace(strategy=gradient)).run()
    assert run.status == "equilibrium"


def test_a_chance_revisit_is_no_cycle():
    game = Game(LinearMap([[1, -1], [1, 1]]), (0, 1))
    assert Simulator(game, Population([0, 1]), RandomOrder(), [0, 0]).run(500).status == "budget"


def test_a_crowd_in_a_cycle_does_not_hide_a_drifting_agent():
    class Creep(Strategy):
        deterministic = True

        def __call__(self, view):
            return view.report + 1e-8

    people = Population([0.5] * 201, strategy=[BestResponse()] * 200 + [Creep()])
    assert Simulator(MEAN, people, Simultaneous(), [0.4] * 201).run(40).status == "budget"


def test_the_schedules_position_is_part_of_the_state():
    class Rarely(Scheduler):
        period = 4

        def __call__(self, round):
            yield Turns([0, 1] if round.number % 4 == 0 else [], together=True)

    run = Simulator(MEAN, Population([0.5, 0.5]), Rarely(), [0.4, 0.4]).run()
    assert (run.status, run.cycle.period) == ("cycle", 8)


@pytest.mark.parametrize("delay", [0, 1, 3])
def test_delay_stretches_a_cycle(delay):
    run = Simulator(MEAN, Population([0.5, 0.5]), Delayed(delay), [0.4, 0.4]).run()
    assert (run.status, run.cycle.period) == ("cycle", 2 * (delay + 1))


@pytest.mark.parametrize(
    ("scheduler", "strategy"),
    [
        (LargestGapFirst(), BestResponse()),
        (RandomSubsets(0.05), BestResponse()),
        (RandomSubsets(0.5, together=False), Damped()),
        (PoissonClocks(np.linspace(0.05, 3, 12)), BestResponse()),
        (GivenOrder(range(11, -1, -1)), BestResponse()),
        (Simultaneous(), Damped(0.2)),
        (Delayed(2), Damped(0.1)),
    ],
)
def test_every_schedule_finds_the_one_equilibrium(scheduler, strategy):
    people = synthetic(12, 1, 4)
    run = Simulator(MEAN, people.replace(strategy=strategy), scheduler).run()
    assert run.status == "equilibrium"
    exact = equilibrium(MEAN, people).outcome.predictions
    assert run.outcome.predictions == pytest.approx(exact, abs=1e-6)


def test_the_largest_gap_goes_first():
    run = Simulator(MEAN, Population([0.4, 0.45, 0.9, 0.3]), LargestGapFirst()).run(1)
    assert run.trace["agent"][0] == 3


def test_poisson_clocks_ring_at_their_rates():
    people = Population([0.4, 0.5], strategy=lambda view: view.rng.random())
    trace = Simulator(MEAN, people, PoissonClocks([0.5, 4])).run(1000).trace
    assert np.bincount(trace["agent"]) / 1000 == pytest.approx([0.5, 4], rel=0.12)


def test_agents_with_several_rows_can_cycle():
    people = Population([0.4, 0.6, 0.3, 0.7], owner=[0, 0, 1, 1])
    run = Simulator(MEAN, people, Simultaneous(), [0.1, 0.7, 0.4, 0.4]).run()
    assert (run.status, run.cycle.period) == ("cycle", 2)


@pytest.mark.parametrize(("offset", "tol"), [(1e6, None), (1e9, None), (0, 1e-12)])
@pytest.mark.parametrize("scheduler", [RoundRobin(), RandomSubsets()])
def test_tiny_steps_towards_an_equilibrium_are_no_rest(offset, tol, scheduler):
    people = Population(np.array([0.4, 0.5]) + offset, strategy=Damped(0.1))
    run = Simulator(Game(LpRegression(), (offset, offset + 1)), people, scheduler, tol=tol).run()
    assert run.status == "equilibrium"


def test_a_rule_that_only_chases_rounding_can_rest():
    class Jitter(Strategy):
        deterministic = True

        def __call__(self, view):
            return np.nextafter(view.report, 0 if view.report > view.label else 1)

    assert play([Jitter(), Cautious(0.2)]).status == "rest"


def test_a_strategic_agent_that_is_about_to_leave_an_equilibrium_is_waited_for():
    run = play([Scripted((0.0,) * 5 + (0.9,)), BestResponse()], start=[0, 1])
    assert (run.status, run.cycle and run.cycle.period) == ("cycle", 6)


def test_a_memory_that_never_settles_does_not_hold_up_an_equilibrium_for_ever():
    class Counting(Strategy):
        deterministic = True

        def __call__(self, view):
            view.memory["turns"] = view.memory.get("turns", 0) + 1
            return view.best_response()

    assert play(Counting()).status == "equilibrium"


def test_an_oscillation_that_only_rounding_keeps_alive_is_no_cycle():
    far = 1e9
    game = Game(LpRegression(), (far, far + 1))
    people = Population([far + 0.5] * 4, strategy=Damped(0.498))  # dies by 0.992 a round
    assert Simulator(game, people, Simultaneous(), [far + 0.499] * 4).run(900).status != "cycle"
    people = people.replace(strategy=Damped(0.5))
    assert Simulator(game, people, Simultaneous(), [far + 0.4] * 4).run(900).status == "cycle"


def test_huge_reports_are_judged_to_their_own_rounding():
    game, people = Game(LpRegression(), (-1e9, 1e9)), Population([0.1, 0.4, 0.5])
    run = Simulator(game, people, start=[-1e9, 0, 1e9]).run(300)
    assert run.status == "equilibrium"
    assert run.outcome.predictions == pytest.approx(0.4, abs=1e-6)
    assert equilibrium(game, synthetic(20, 2)).certificate.tolerance <= 1e-6
    absurd = Game(LpRegression(), (-1e18, 1e18))
    assert Simulator(absurd, people, start=[-1e18, 0, 1e18]).run(50).status != "equilibrium"


@pytest.mark.parametrize("share", [0.1, 0.8])
def test_a_random_subset_wakes_its_share(share):
    people = Population([0.5] * 100, strategy=lambda view: view.rng.random())
    run = Simulator(MEAN, people, RandomSubsets(share)).run(20)
    assert run.moves / 2000 == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize("strategy", [BestResponse(), lambda view: view.best_response()])
@pytest.mark.parametrize(("gap", "moves"), [(0.995e-4, 1), (0.98e-4, 0)])
def test_agents_move_on_a_gap_a_little_under_the_tolerance(strategy, gap, moves):
    """Else rounding could leave one content in play, and yet failing a fresh certificate."""
    alone = Population([0.5], strategy=strategy)
    run = Simulator(MEAN, alone, start=[0.5 + gap], tol=1e-4).run()
    assert (run.status, run.certificate.tolerance, run.moves) == ("equilibrium", 1e-4, moves)


def test_the_margin_under_the_tolerance_allows_for_the_labels_rounding():
    """Here the tolerance is 30 steps of a float, so a hundredth of it is no margin at all."""
    far, step = 1e9, np.spacing(1e9)
    game, alone = Game(LpRegression(), (far - 1, far + 1)), Population([far])
    run = Simulator(game, alone, start=[far + 25 * step]).run()
    assert 25 * step < 0.99 * run.certificate.tolerance
    assert (run.status, run.moves) == ("equilibrium", 1)

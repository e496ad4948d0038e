import dataclasses
import pickle

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import minimize

from bestreply.agents import (
    Absolute,
    BestResponse,
    Coalition,
    FictitiousPlay,
    GradientPlay,
    Hedge,
    Honest,
    Imitator,
    Learner,
    Noisy,
    Population,
    Squared,
)
from bestreply.games import Game, GeneralizedMedian, LinearMap, LpRegression
from bestreply.scenarios import Scenario, evolve, sweep, synthetic
from bestreply.sim import (
    Delayed,
    Join,
    Leave,
    Simulator,
    Simultaneous,
    Switch,
    equilibrium,
)

GAME, TOGETHER = Game(LpRegression(), (0, 1)), Simultaneous()
LEARNERS = [Hedge(5), FictitiousPlay(), GradientPlay(0.8)]


def play(people, rounds, game=GAME, scheduler=TOGETHER, **more):
    return Simulator(game, people, scheduler, **more).run(rounds, until_settled=False)


def states(run):
    return np.array(list(run.replay(range(run.rounds + 1))))


def hat(people):
    design = np.column_stack([np.ones(len(people.y)), people.x])
    return design @ np.linalg.pinv(design)


def one_at_a_time(strategy):
    return lambda view: strategy(view)


@pytest.mark.parametrize("strategy", LEARNERS, ids=repr)
@pytest.mark.parametrize("case", ["rows", "fines", "several", "delay", "p = 3"])
def test_a_crowd_learns_what_its_agents_learn_alone(strategy, case):
    people = synthetic(40 if case == "several" else 17, 1, seed=2)
    if case == "several":
        people = Population(people.y, people.x, np.arange(40) % 17)
    if case == "fines":
        people = people.replace(preference=[Squared(lie_cost=0.01), Absolute()] * 8 + [None])
    game = Game(LpRegression(3), (0, 1)) if case == "p = 3" else GAME
    scheduler, shapes = Delayed(2) if case == "delay" else TOGETHER, set()

    class Watched(type(strategy)):
        elementwise = True

        def __call__(self, view):
            shapes.add(np.shape(view.report))
            return super().__call__(view)

    crowd, alone = (
        states(play(people.replace(strategy=s), 4, game, scheduler))
        for s in (Watched(*dataclasses.astuple(strategy)), one_at_a_time(strategy))
    )
    assert people.y.shape in shapes
    assert crowd == pytest.approx(alone, abs=1e-6)
    assert np.abs(crowd[-1] - people.y).max() > 0.01


def test_hedge_draws_by_its_stated_weights():
    # Each agent alone decides its prediction, so the options cost 1/16, 1/16 and 9/16 every round.
    n, people = 1500, Population(np.full(1500, 0.25), strategy=Hedge(3))
    reports = states(play(people, 5, Game(LinearMap(np.eye(n)), (0, 1))))
    for turn in (1, 2, 5):
        weight = np.exp(-2 * np.sqrt(np.log(3) * (turn - 1)))
        chance = weight / (2 + weight)
        assert abs((reports[turn] == 1).mean() - chance) < 4 * np.sqrt(chance * (1 - chance) / n)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_hedge_needs_no_tuning_to_the_labels_units(unit):
    people = synthetic(20, 1).replace(strategy=Hedge())
    scaled = play(people.replace(y=people.y * unit), 30, Game(LpRegression(), (0, unit)))
    assert scaled.reports / unit == pytest.approx(play(people, 30).reports)


def test_hedges_regret_stays_under_its_bound_among_other_hedgers():
    people, levels = synthetic(40, 2).replace(strategy=Hedge(10)), np.linspace(0, 1, 10)
    run, matrix = play(people, 2000), hat(people)
    table = run.regret_by_round(levels=10)
    rounds = table.index.to_numpy()[:, None]
    # The widest that an agent's costs can be spread in a round, whatever the others report.
    others = matrix - np.diag(own := matrix.diagonal())
    ends = np.array([np.minimum(others, 0).sum(axis=1), np.maximum(others, 0).sum(axis=1)])
    spread = np.ptp((ends - people.y + own * levels[:, None, None]) ** 2, axis=0).max(axis=0)
    luck = np.sqrt(np.log(1e6) / 2 / rounds)
    assert (table <= spread * (1.2 * np.sqrt(np.log(10) / rounds) + 5 / rounds + luck)).all().all()
    late = table[table.index >= 50].mean(axis=1)
    assert np.polyfit(np.log(late.index), np.log(late), 1)[0] < -0.45


def test_against_a_report_that_alternates_regret_falls_like_one_over_root_t():
    def alternate(view):
        turn = view.memory["turn"] = view.memory.get("turn", 0) + 1
        return 0.75 if turn == 1 else 1.0 - turn % 2

    # Each of the others wants to match the first, so its two options differ in cost by at most 1.
    matrix = np.eye(401)
    matrix[1:, 0] = -1
    people = Population(np.zeros(401), strategy=[alternate, *[Hedge(2)] * 400])
    table = play(people, 300, Game(LinearMap(matrix), (0, 1))).regret_by_round(levels=2)
    rounds, hedge = table.index.to_numpy(), table.iloc[:, 1:].mean(axis=1).to_numpy()
    assert (hedge <= 1.2 * np.sqrt(np.log(2) / rounds) + 5 / rounds).all()
    late = rounds >= 20
    slope = np.polyfit(np.log(rounds[late]), np.log(hedge[late]), 1)[0]
    assert slope == pytest.approx(-0.5, abs=0.1)


def test_fictitious_play_answers_the_mean_of_the_past_under_least_squares():
    people = synthetic(20, 2).replace(strategy=FictitiousPlay())
    reports, matrix = states(play(people, 30)), hat(people)
    for t in range(1, 31):
        mean = reports[:t].mean(axis=0)
        best = np.clip(mean + (people.y - matrix @ mean) / matrix.diagonal(), 0, 1)
        assert reports[t] == pytest.approx(best, abs=1e-7)


def test_fictitious_play_stays_honest_under_the_median():
    people = Population([0.11, 0.33, 0.52, 0.74, 0.97], strategy=FictitiousPlay())
    run = Simulator(Game(GeneralizedMedian([]), (0, 1)), people).run()
    assert (run.status, run.moves) == ("equilibrium", 0)


def test_a_pause_in_fictitious_play_is_neither_rest_nor_a_cycle():
    game = Game(LinearMap([[1, -1], [1, 1]]), choices=[-1, 1])
    people = Population([1, 1], strategy=FictitiousPlay(), preference=Squared(factor=0))
    run = Simulator(game, people, TOGETHER).run(600)
    assert run.status == "budget"
    assert np.abs(states(run).mean(axis=0)).max() < 0.1  # matching pennies


def test_gradient_play_follows_the_exact_slope_at_the_bounds_too():
    people = synthetic(20, 2).replace(strategy=GradientPlay(3))
    reports, matrix = states(play(people, 20)), hat(people)
    slopes = 2 * matrix.diagonal() * (reports[:-1] @ matrix - people.y)
    assert reports[1:] == pytest.approx(np.clip(reports[:-1] - 3 * slopes, 0, 1), abs=1e-9)


@pytest.mark.parametrize("p", [2, 3])
def test_gradient_play_settles_at_the_equilibrium(p):
    game, people = Game(LpRegression(p), (0, 1)), Population([0.2, 0.45, 0.9])
    run = Simulator(game, people.replace(strategy=GradientPlay(2)), TOGETHER).run(3000)
    assert run.status == "equilibrium"
    assert run.reports == pytest.approx(equilibrium(game, people).reports, abs=1e-5)


def test_what_is_learnt_follows_an_agent_through_events_until_it_switches():
    people = Population([0.9, 0.4, 0.5], owner=["gone", "a", "b"], strategy=FictitiousPlay())
    game = Game(LpRegression(), (-9, 9))
    run = play(people, 2, game, events=[Leave(["gone"], at=1)])
    # "a" saw 0.9 and 0.5 among three, and then b's 0.2 among two.
    slopes, misses = np.array([1 / 3, 1 / 2]), 0.4 - np.array([1.4 / 3, 0.2 / 2])
    assert run.reports[0] == pytest.approx(slopes @ misses / (slopes @ slopes))
    again = [Leave(["gone"], at=1), Switch(Honest(), at=1), Switch(FictitiousPlay(9), at=1)]
    assert play(people, 2, game, events=again).reports[0] == pytest.approx(0.6)
    joined = play(people, 2, game, events=[Join(Population([0.3], owner=["new"]), at=1)])
    assert len(joined.regret) == 4


@pytest.mark.parametrize("owner", [None, [0, 1, 0, 2, 3, 3, 3, 4]])
def test_regret_under_least_squares_is_against_the_best_of_all_reports(owner):
    base = synthetic(8, 1, seed=4)
    strategies = [Noisy(0.2), Honest(), Coalition(), Coalition(), Hedge(), *LEARNERS]
    people = Population(base.y, base.x, owner, preference=Squared(lie_cost=0.02))
    run = play(people := people.replace(strategy=strategies[: len(people)]), 25)
    reports, matrix = states(run)[1:], hat(people)
    for agent in range(len(people)):
        rows = people.rows(agent)

        def cost(report, rows=rows):
            made = reports.copy()
            made[:, rows] = report
            return ((made @ matrix - people.y) ** 2 + 0.02 * (made - people.y) ** 2)[:, rows].mean()

        best = minimize(cost, people.y[rows], bounds=[(0, 1)] * len(rows), tol=1e-15).fun
        assert run.regret[agent] == pytest.approx(cost(reports[:, rows]) - best, abs=1e-10)
    assert run.regret_against() == "every allowed report"
    assert run.regret_by_round().loc[7].to_numpy() == pytest.approx(play(people, 7).regret)
    assert pickle.loads(pickle.dumps(run)).regret == pytest.approx(run.regret)


def test_regret_under_another_rule_says_what_was_tried():
    people = Population([0.13, 0.52, 0.87], strategy=Noisy(0.3, Honest()))
    run = play(people, 20, Game(GeneralizedMedian([]), (0, 1)))
    reports = states(run)[1:]

    def cost(agent, report):
        made = reports.copy()
        made[:, agent] = report
        return ((np.median(made, axis=1) - people.y[agent]) ** 2).mean()

    for k in range(3):  # the truth is best, since the median is strategyproof
        assert run.regret[k] == pytest.approx(cost(k, reports[:, k]) - cost(k, people.y[k]))
        on_levels = cost(k, reports[:, k]) - min(cost(k, r) for r in (0, 0.5, 1))
        assert run.regret_by_round(3).iloc[-1, k] == pytest.approx(on_levels)
    assert "may be larger" in run.regret_against()
    assert run.regret_against(3) == "3 evenly spaced reports"


def test_points_are_learnt_coordinate_by_coordinate():
    people = Population([[0.1, 0.9], [0.9, 0.1]], strategy=Hedge(3))
    run = play(people, 150)
    assert run.reports.tolist() == [[0, 1], [1, 0]]
    assert (np.abs(run.regret) < 0.03).all()


def test_a_bandit_tries_every_corner_around_its_point():
    people = Population([[0.5, 0.5], [0.2, 0.8]], strategy=[Learner(2), Honest()])
    tried = {tuple(state[0]) for state in states(play(people, 9))[1:]}
    steps = [(x * k, y * k) for x in (-1, 1) for y in (-1, 1) for k in (0, 0.25, 0.5)]
    assert tried == {(0.5 + x, 0.5 + y) for x, y in steps}


def test_mutants_arise_at_their_rate_and_history_counts_them():
    loners = Imitator(nx.empty_graph(200), mutation=0.2, mutants=[BestResponse()])
    run = play(synthetic(200, 1).replace(strategy=loners), 5)
    history = run.history
    assert history["share_Honest"].to_numpy() == pytest.approx(0.8 ** np.arange(6), abs=0.1)
    assert (history["share_Honest"] + history["share_BestResponse"]).tolist() == [1] * 6
    lying = [memory["strategy"] == BestResponse() for memory in run.memory.values()]
    assert run.shares["BestResponse"].iloc[-1] == np.mean(lying)


def test_mutation_keeps_play_going_and_shares_span_phases():
    people = Population([0.2, 0.8], strategy=Imitator(nx.path_graph(2), mutation=1e-9))
    assert Simulator(GAME, people).run(150).rounds == 150
    run = play(people, 3, events=[Switch(Hedge(), [0], at=2)])
    assert run.history["share_Hedge(levels=11)"].tolist() == [0, 0, 0, 0.5, 0.5]
    assert run.shares["Honest"].tolist() == [1, 1, 1, 0.5, 0.5]


def test_learners_reach_scenarios_and_evolve():
    kinds = [
        {"kind": "hedge", "levels": 4},
        "fictitious-play",
        {"kind": "gradient-play", "rate": 2},
    ]
    kinds.append({"kind": "imitator", "graph": "ring", "mutation": 1, "mutants": ["hedge"]})
    population = {"n": 4, "d": 1, "strategy": kinds}
    run = Scenario(population=population, play={"max_rounds": 3}).run()
    expected = [FictitiousPlay(), GradientPlay(2.0), Hedge(), Hedge(4)]
    assert run.shares.iloc[-1][[repr(s).removesuffix("()") for s in expected]].sum() == 1

    swept = {"population.strategy.levels": [2, 3]}
    population = {"n": 4, "d": 1, "strategy": "hedge"}
    found = sweep(Scenario(population, play={"max_rounds": 3}, sweep=swept))
    assert found.runs["status"].tolist() == ["budget"] * 2

    strategies = {"honest": Honest(), "learner": GradientPlay(2)}
    found = evolve(GAME, Population([0.2, 0.7]), strategies)
    assert found.stable["learner"].tolist() == [2]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Hedge(1), "levels must be a whole number, at least 2"),
        (lambda: FictitiousPlay(10**5), "levels may be at most"),
        (lambda: GradientPlay(0), "rate must be above 0"),
        (lambda: Imitator(nx.Graph(), mutation=2), "mutation must be"),
        (lambda: Imitator(nx.Graph(), mutants=[]), "mutants is empty"),
        (lambda: Imitator(nx.Graph(), mutants=Honest()), "mutants must be a list"),
        (lambda: Imitator(nx.Graph(), mutants=[Honest]), "each of mutants"),
        (lambda: play(Population([0.4, 0.5]), 3, trace_limit=1).regret, "trace_limit of 6"),
        (lambda: play(Population([0.4, 0.5]), 3).regret_by_round(1), "levels must be"),
        (lambda: play(synthetic(20000, 1).replace(strategy=Hedge(10**4)), 1), "too many"),
        (
            lambda: play(
                Population([0, 1], strategy=GradientPlay()), 1, Game(LpRegression(), choices=[0, 1])
            ),
            "needs continuous reports",
        ),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(ValueError, match=message):
        make()

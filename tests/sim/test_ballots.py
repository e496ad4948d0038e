"""Play, searches and certificates on a simplex."""

import itertools
import json

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

from bestreply import (
    Game,
    Population,
    Simulator,
    certify,
    equilibrium,
    evaluate,
    examine,
    save_results,
)
from bestreply.agents import (
    Absolute,
    Asymmetric,
    Coalition,
    Damped,
    Distance,
    Exaggerate,
    FictitiousPlay,
    GradientPlay,
    Hedge,
    Honest,
    Learner,
    Noisy,
    Prior,
    Squared,
)
from bestreply.games import (
    CFA,
    CoordinateMedian,
    LpRegression,
    MeanPoint,
    MovingPhantoms,
    NormalizedMedian,
    ResistantLine,
    Simplex,
    TrimmedMean,
)
from bestreply.sim import (
    ChangeGame,
    Join,
    Leave,
    Move,
    RandomOrder,
    Simultaneous,
    bayes_nash,
    find_manipulation,
    worst_case,
)
from bestreply.sim.core.match import Match
from bestreply.sim.environment import ReportingEnv

MEAN = Game(MeanPoint(), Simplex())
L1 = Distance(norm=1)


def ballots(voters, projects, seed=0):
    return np.random.default_rng(seed).dirichlet(np.ones(projects), voters)


def on_simplex(points, total=1):
    return np.min(points) >= 0 and np.abs(np.sum(points, axis=-1) - total).max() < 1e-12 * total


def alone(y, preference=None, **more):
    """A population in which only the first is strategic."""
    people = Population(y, strategy=Honest(), preference=preference, **more)
    return people.replace(strategy={0: Damped(1)})


def test_the_nearest_ballot_is_the_projection_and_draws_are_uniform():
    rng, setting = np.random.default_rng(0), Match(MEAN, Population(ballots(2000, 4))).setting
    points = rng.normal(size=(50, 4)) * 10 ** rng.uniform(-2, 12, (50, 1))
    nearest = setting.nearest_allowed(np.arange(200), points.ravel()).reshape(50, 4)
    assert on_simplex(nearest)
    away = points - nearest  # only the projects that are furthest short may be funded
    assert (np.where(nearest > 0, away.max(axis=1, keepdims=True) - away, 0) < 1e-12).all()
    assert not setting.allows(np.arange(4), np.array([0.5, 0.5, 0.5, 0]))
    drawn = setting.shaped(setting.draw(rng))
    assert on_simplex(drawn)
    assert (drawn > 0.5).mean() == pytest.approx(0.5**3, abs=0.01)

    people = Population(np.ones(3000))
    drawn = Match(Game(LpRegression(), choices=[0, 1, "truth"]), people).setting.draw(rng)
    assert drawn.mean() == pytest.approx(0.5, abs=0.03)
    with pytest.raises(ValueError, match="finite bounds, but those of row 0"):
        Match(CFA(1, 0), people).setting.draw(rng)


@pytest.mark.parametrize(
    "preference",
    [Distance(shift=(0.3, 0, 0, -0.1)), Squared(), L1, Absolute(), Asymmetric(3, 1, 2)],
)
def test_a_best_response_under_the_mean_is_that_of_a_convex_program(preference):
    y, weight = ballots(4, 4, 1), np.array([5, 1, 2, 1]) / 9
    people, report = alone(y, preference, weight=weight), cp.Variable(4, nonneg=True)
    error = weight[0] * report + weight[1:] @ y[1:] - preference.peak(y[0])
    cost = {
        Distance: cp.norm(error, getattr(preference, "norm", 2)),
        Squared: cp.sum_squares(error) / 4,
        Absolute: cp.norm1(error) / 4,
        Asymmetric: (3 * cp.sum_squares(cp.pos(error)) + cp.sum_squares(cp.neg(error))) / 4,
    }[type(preference)]
    least = cp.Problem(cp.Minimize(cost), [cp.sum(report) == 1]).solve(cp.CLARABEL)
    run = Simulator(MEAN, people).run()
    assert (run.moves, run.certificate.exact) == (1, True)
    assert run.outcome.costs[0] == pytest.approx(least, abs=1e-7)


def test_an_agent_with_l1_costs_is_content_if_it_funds_no_project_beyond_its_wish():
    y = np.array([(0.5, 0.5, 0), (0, 0.2, 0.8), (0, 0.2, 0.8)])
    assert certify(MEAN, alone(y, L1), y).holds
    assert not certify(MEAN, alone(y), y).holds
    assert "one of Euclidean costs" in str(equilibrium(MEAN, alone(y, L1)))
    assert "other equilibria" not in str(equilibrium(MEAN, alone(y)))


def test_compiled_play_makes_the_moves_of_play_by_single_turns_and_lowers_the_potential():
    people = Population(ballots(12, 5), weight=np.arange(1, 13), preference=[None, L1] * 6)
    compiled = Simulator(MEAN, people, RandomOrder()).run()
    single = Simulator(MEAN, people, RandomOrder(), observers=[lambda step: None]).run()
    assert (compiled.rounds, compiled.moves) == (single.rounds, single.moves)
    assert compiled.reports == pytest.approx(single.reports, abs=1e-12)
    potential = compiled.history["potential"]
    assert potential.diff().max() <= 1e-15 < potential.iloc[0] - potential.iloc[-1]


@pytest.mark.parametrize(
    "rule", [MeanPoint(), lambda x, y, sample_weight: sample_weight @ y / sample_weight.sum()]
)
def test_no_light_voter_is_frozen(rule):
    y, weight = ballots(7, 3, 2), 10.0 ** np.arange(7)
    people, game = Population(y, weight=weight, preference=Distance()), Game(rule, Simplex())
    reports = equilibrium(MEAN, people).reports.copy()
    assert (reports[:4].max(axis=1) == 1).all()
    reports[0] = y[0]
    witness = certify(game, people, reports).witness
    assert (witness.agent, witness.report.max()) == (0, 1)
    assert Simulator(game, people, start=reports).run().reports[0].max() == 1


@pytest.mark.parametrize(("voters", "apart"), [(2, 1e-9), (60, 1e-4), (200, 1e-7), (10_000, 1)])
def test_the_direct_equilibrium_is_found_however_close_the_ballots(voters, apart):
    y = (1 - apart) * ballots(2, 6)[np.arange(voters) // 40 % 2] + apart * ballots(voters, 6, 1)
    end = equilibrium(MEAN, Population(y, weight=10 ** np.linspace(0, 3, voters)))
    short = y - np.average(end.reports, axis=0, weights=end.people.weight)
    assert on_simplex(end.reports)
    assert (end.reports * (short.max(axis=1, keepdims=True) - short)).max() < 1e-12


def test_a_search_among_230_projects_finds_what_going_all_in_gains():
    y, weight = ballots(3, 230), np.array([1, 2000, 3000])

    def roots(x, y, sample_weight):
        return (shares := np.sqrt(sample_weight @ y)) / shares.sum()

    def cost(report):
        return np.linalg.norm(roots(None, np.vstack([report, y[1:]]), weight) - y[0], 1)

    corner = cost(y[0]) - min(map(cost, np.eye(230)))
    witness = certify(Game(roots, Simplex()), alone(y, weight=weight), y, search_budget=16).witness
    assert on_simplex(witness.report)
    assert witness.gain == pytest.approx(cost(y[0]) - cost(witness.report))
    assert witness.gain >= corner - 1e-15 > 0

    people = alone(y, Distance())
    searched = certify(Game(lambda x, y: y.mean(axis=0), Simplex()), people, y).witness
    assert searched.gain == pytest.approx(certify(MEAN, people, y).witness.gain, rel=1e-6)


def test_a_search_under_the_normalised_median_does_as_well_as_a_grid():
    grid = np.array([(a, b, 60 - a - b) for a in range(61) for b in range(61 - a)]) / 60
    for seed in range(8):
        y = ballots(5, 3, seed)
        low, high = np.sort(y[1:], axis=0)[1:3]
        medians = grid.clip(low, high)
        least = np.abs(medians / medians.sum(axis=1, keepdims=True) - y[0]).sum(axis=1).min()
        witness = certify(NormalizedMedian(), alone(y), y).witness
        found = evaluate(NormalizedMedian(), alone(y)).costs[0] - (witness.gain if witness else 0)
        assert found <= least + 1e-7


@pytest.mark.parametrize(
    "strategy",
    [
        Noisy(30),
        Damped(1.9),
        Exaggerate(5, centre=25),
        Hedge(3),
        FictitiousPlay(4),
        GradientPlay(500),
        Learner(2),
        Coalition(transfers=True),
    ],
    ids=repr,
)
def test_every_strategy_stays_on_the_simplex(strategy):
    people, game = (
        Population(100 * ballots(3, 4), strategy=strategy),
        Game(MeanPoint(), Simplex(100)),
    )
    steps = Simulator(game, people, Simultaneous()).steps(12)
    reports = np.vstack([step.report for step in steps if isinstance(step, Move)])
    assert on_simplex(reports, 100)


@pytest.mark.parametrize("strategy", [Hedge(3), FictitiousPlay(4), GradientPlay(5), Learner(2, 0)])
def test_a_learner_finds_the_best_corner(strategy):
    y = np.array([(0.1, 0.8, 0.1), *[(0.6, 0, 0.4)] * 3])
    run = Simulator(MEAN, alone(y).replace(strategy={0: strategy})).run(60)
    assert run.reports[0] == pytest.approx([0, 1, 0], abs=1e-9)


def test_the_regret_of_an_honest_voter_is_what_its_best_ballot_gains():
    y = ballots(5, 3)
    run = Simulator(MEAN, Population(y, strategy=Honest())).run()
    assert run.regret[0] == pytest.approx(certify(MEAN, alone(y), y).witness.gain)


def test_a_coalition_and_a_costly_liar_do_as_well_as_a_convex_program():
    y, reports = ballots(5, 3, 3), cp.Variable((2, 3), nonneg=True)
    z, whole = (cp.sum(reports, axis=0) + y[2:].sum(axis=0)) / 5, [cp.sum(reports, axis=1) == 1]
    pair = Population(
        y, strategy=[Coalition(transfers=True)] * 2 + [Honest()] * 3, preference=Squared()
    )
    least = cp.Problem(cp.Minimize(sum(cp.sum_squares(z - t) for t in y[:2]) / 3), whole).solve(
        cp.CLARABEL
    )
    assert Simulator(MEAN, pair).run().outcome.costs[:2].sum() == pytest.approx(least, abs=1e-7)
    cost = cp.norm(z - y[0]) + cp.sum_squares(reports[0] - y[0])
    least = cp.Problem(cp.Minimize(cost), [*whole, reports[1] == y[1]]).solve(cp.CLARABEL)
    run = Simulator(MEAN, alone(y, Distance(lie_cost=1))).run()
    assert run.outcome.costs[0] == pytest.approx(least, abs=1e-7)


def test_a_strategy_that_leaves_the_simplex_is_refused():
    people = Population(ballots(3, 3), strategy=lambda view: [0.5, 0.5, 0.5])
    with pytest.raises(ValueError, match=r"agent 0 gave .* add up to 1"):
        Simulator(MEAN, people).run()


def test_events_and_the_environment_stay_on_the_simplex():
    y = ballots(4, 3)
    events = [Join(Population([(0.502, 0.502, 0)], weight=[3])), Leave([0])]
    run = Simulator(MEAN, Population(y), events=[*events, ChangeGame(MovingPhantoms())]).run()
    assert run.phases[1].start[-1].tolist() == [0.5, 0.5, 0]
    left = Population([*y[1:], (0.5, 0.5, 0)], weight=[1, 1, 1, 3])
    assert run.phases[2].model.point == pytest.approx(equilibrium(MEAN, left).model.point, abs=1e-7)
    assert run.status == "equilibrium"
    assert all(on_simplex(phase.reports) for phase in run.phases)

    env = ReportingEnv(MEAN, Population(y), agents=[0])
    env.reset(seed=0)
    assert env.step({0: [0.9, 0.7, 0.1]})[0][0][3:6] == pytest.approx([0.6, 0.4, 0])


def test_newcomers_must_name_the_projects_in_the_same_order():
    table = pd.DataFrame(ballots(2, 3), columns=["park", "road", "school"])
    assert Population(table).joined(Population(table)).take([3]).coordinates == tuple(table)
    with pytest.raises(ValueError, match="newcomers have columns"):
        Population(table).joined(Population(table[["road", "park", "school"]]))


@pytest.mark.parametrize("game", [Game(MeanPoint(), Simplex(100)), NormalizedMedian()])
def test_the_finder_breaks_the_mean_and_the_normalised_median(game):
    witness = find_manipulation(game, max_weight=5).witness
    assert on_simplex(witness.reports, witness.game.total)
    people, liar = witness.people, witness.people.position(*witness.agents)
    assert evaluate(game, people, witness.reports).costs[liar] < evaluate(game, people).costs[liar]


@pytest.mark.parametrize("name", ["markets", "ladder", "utilitarian"])
def test_the_finder_breaks_moving_phantoms_only_under_euclidean_costs(name):
    rule = MovingPhantoms(name)
    for max_weight in 1, 20:
        found = find_manipulation(rule, max_weight=max_weight, max_fits=800)
        assert (bool(found), found.failed) == (False, 0)
    drawn = (Population(ballots(3, 3, seed), preference=Distance()) for seed in itertools.count())
    witness = find_manipulation(rule, drawn, max_fits=20_000).witness
    ((honest, lying),) = witness.replay().values()
    assert lying < honest - 1e-6
    assert not evaluate(rule, witness.people).guarantees[0].applies
    assert not certify(rule, witness.people, None).holds


def test_the_finder_heeds_the_weights_of_a_given_population():
    y = [(0.5, 0.5, 0), (0, 0.2, 0.8), (0.3, 0.1, 0.6)]
    assert find_manipulation(NormalizedMedian(), Population(y))
    assert not find_manipulation(NormalizedMedian(), Population(y, weight=[3, 1, 1]))


def test_weights_make_the_worst_case_of_the_mean_worse():
    # One of weight 1 against one of weight w: the mean's absolute error is 2w/(1 + w) of the least.
    for game, more in (MEAN, {}), (TrimmedMean(0), {"q": 1}):
        found = worst_case(game, 2, max_weight=9, budget=150, **more)
        assert found.ratio == pytest.approx(1.8) == found.replay().ratio
        assert "weights" in str(found)


def test_a_card_compares_the_rules_for_ballots():
    card = examine(MEAN, 3, max_weight=4, budget=12, populations=2)
    assert card.verdict == "One agent can gain by lying."
    assert "a ballot on 3 projects, with weights from 1 to 4" in card.setup
    assert card.means["MovingPhantoms('utilitarian')"]["after play"].ratio == pytest.approx(1)
    assert len(card.means) == 5
    assert len(card.to_dict()["worst"]["truthful"]["weight"]) == 3


def test_a_card_with_weights_leaves_out_the_rules_that_refuse_them():
    card = examine(CFA(1, 0), 3, max_weight=4, budget=8, populations=2)
    assert "TrimmedMean(0.2)" in card.means
    case = card.worst["consistency"]
    assert case.replay().guarantees[2].applies  # its advice is optimal, by weight
    card = examine(LpRegression(), 4, max_weight=4, budget=2, populations=2)
    assert "ResistantLine()" not in card.means
    assert not any(row["truthful"].failed for row in card.means.values())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: examine(Game(CoordinateMedian(), Simplex())), "leaves the simplex"),
        (lambda: examine(ResistantLine(), max_weight=2), "cannot take weights"),
        (lambda: find_manipulation(lambda x, y: y.mean(), max_weight=2), "cannot take weights"),
        (lambda: bayes_nash(MEAN, Prior([[0, 1], [0, 1]])), "bayes_nash cannot take ballots"),
        (lambda: worst_case(MEAN, 3, q=2), "only at q = 1"),
        (lambda: worst_case(MEAN, 3, dimensions=1), "dimensions must be .* at least 2"),
        (lambda: worst_case(MEAN, 3, max_weight=0.5), "max_weight must be a whole number"),
    ],
)
def test_a_search_refuses_what_it_cannot_take(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_certificate_is_saved_like_any_result(tmp_path):
    save_results(certify(MEAN, alone(y := ballots(3, 3)), y), tmp_path)
    record = json.loads((tmp_path / "certificate.json").read_text(encoding="utf-8"))
    assert (record["holds"], record["witness"]["agent"]) == (False, 0)
    assert record["about"]["bounds"] == "a ballot may be any division of 1 among 3 projects"

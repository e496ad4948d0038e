import pickle

import numpy as np
import pytest

from bestreply.agents import (
    Absolute,
    Asymmetric,
    BestResponse,
    Exaggerate,
    Honest,
    Population,
    Squared,
)
from bestreply.games import Game, LinearMap, LpRegression, Poisson, Regression
from bestreply.scenarios import synthetic
from bestreply.sim import Simulator, Switch, certify, equilibrium, evaluate

OLS = Game(LpRegression(), (0, 1))
PEOPLE = synthetic(40, 2).mix({Honest(): 0.5, BestResponse(): 0.5})


def fit(reports):
    design = np.c_[PEOPLE.x, np.ones(40)]
    return design @ np.linalg.lstsq(design, reports)[0]


@pytest.fixture(scope="module")
def run():
    return Simulator(OLS, PEOPLE).run()


def test_gains_are_measured_against_all_honest_play(run):
    gains = (fit(PEOPLE.y) - PEOPLE.y) ** 2 - (fit(run.reports) - PEOPLE.y) ** 2
    honest = np.array([agent.strategy == Honest() for agent in PEOPLE])
    assert run.agents["gain"].to_numpy() == pytest.approx(gains)
    assert run.groups.loc["Honest", "gain"] == pytest.approx(gains[honest].mean())
    assert run.groups.loc["BestResponse", "lost"] == (gains[~honest] < 0).sum()
    assert run.model.predict(PEOPLE.x) == pytest.approx(fit(run.reports))


def test_the_ratio_at_any_q():
    outcome = evaluate(OLS, Population([0, 0, 0.9]), [0, 0.6, 0.9], q=1)
    assert (outcome.risk, outcome.optimal_risk) == pytest.approx((1.4 / 3, 0.3))
    with pytest.raises(ValueError, match="q must be"):
        evaluate(OLS, PEOPLE, q=0.5)


def test_the_trace_replays_to_the_end(run):
    reports = PEOPLE.y.copy()
    for move in run.trace.itertuples():
        assert reports[move.row] == move.previous
        reports[move.row] = move.report
    assert np.array_equal(reports, run.reports)
    assert len(run.trace) == run.moves


def test_the_history_shows_convergence(run):
    history = run.history
    assert history["round"].tolist() == list(range(run.rounds + 1))
    assert history["moves"].sum() == run.moves
    assert history["potential"].diff().max() <= 1e-12
    assert history["distance"].iloc[0] == pytest.approx(
        np.abs(fit(PEOPLE.y - run.reports)).max(), abs=1e-7
    )
    last = history.iloc[-1]
    assert (last["gap"], last["distance"] < 1e-7) == (run.certificate.gap, True)
    assert last["at_bound"] + last["at_peak"] == 20


def test_the_rate_of_a_known_contraction():
    game = Game(LinearMap([[1, -0.8], [1, 1]]), (0, 1))
    assert Simulator(game, Population([0.1, 1]), start=[0.4, 0.4]).run().rate == pytest.approx(0.8)


@pytest.mark.parametrize("strategy", [BestResponse(), lambda view: view.best_response()])
@pytest.mark.parametrize("limit", [0, 50])
def test_a_full_trace_keeps_counting(strategy, limit):
    people = synthetic(40, 2).replace(strategy=strategy)
    whole, short = (Simulator(OLS, people, trace_limit=room).run() for room in (10**6, limit))
    assert (whole.trace_complete, short.trace_complete) == (True, False)
    assert (len(short.trace), short.moves) == (limit, whole.moves)
    assert short.history["moves"].equals(whole.history["moves"])
    known = short.history["gap"].dropna()
    assert 2 <= len(known) < whole.rounds
    assert known.equals(whole.history["gap"][known.index])


def test_results_are_immutable_and_can_be_pickled(run):
    for array in (run.reports, run.outcome.predictions, run.start, *run.bounds):
        assert not array.flags.writeable
    with pytest.raises(AttributeError):
        run.status = "cycle"
    assert str(pickle.loads(pickle.dumps(run))) == str(run)


def test_a_failed_certificate_names_the_agent_and_its_better_report():
    people = Population([0.4, 0.5], owner=["a", "b"], strategy=[Honest(), BestResponse()])
    certificate = certify(OLS, people, people.y)
    assert (certificate.holds, certificate.gap) == (False, pytest.approx(0.05))
    assert (certificate.witness.agent, certificate.witness.report) == ("b", pytest.approx([0.6]))
    assert certificate.witness.gain == pytest.approx(0.05**2)


@pytest.mark.parametrize(
    ("game", "people", "reason"),
    [
        (Game(lambda x, y: y.mean()), Population([0, 1]), "has none"),
        (OLS, Population([0, 1, 1], owner=[0, 0, 1]), "several rows"),
        (Game(LpRegression(3)), Population([0, 1], preference=Squared(lie_cost=1)), "a cost"),
        (OLS, Population([0, 1], strategy=[Exaggerate(), BestResponse()]), "neither"),
    ],
)
def test_a_game_with_no_direct_method_points_to_play(game, people, reason):
    with pytest.raises(ValueError, match=f"{reason}.*Simulator"):
        equilibrium(game, people)


def test_a_replay_spans_the_phases():
    run = Simulator(OLS, Population([0.4, 0.5]), events=[Switch(Honest(), at=2)]).run()
    states = [[0.4, 0.5], [0.3, 0.7], [0.1, 0.9], [0.4, 0.5]]
    assert np.array(list(run.replay(range(4)))) == pytest.approx(np.array(states))


def test_errors_that_underflow_are_not_taken_for_a_perfect_fit():
    people = Population([0, 0.5001, 1], x=[0, 1, 2])
    with pytest.raises(ValueError, match="q = 100 do not fit a float"):
        evaluate(OLS, people, [0, 0.5002, 1], q=100)
    assert evaluate(OLS, people.replace(y=[0, 0.5, 1]), q=100).ratio == 1


def test_the_tolerance_of_play_makes_no_winners_or_losers():
    run = Simulator(Game(LpRegression()), Population([1, 2, 3], x=[1, 2, 3]), start=[2, 2, 2]).run()
    assert run.outcome.ratio == 1
    assert run.groups[["gained", "lost"]].to_numpy().tolist() == [[0, 0]]


def test_a_solution_unpacks(run):
    reports, outcome, certificate = equilibrium(OLS, PEOPLE)
    assert outcome.predictions == pytest.approx(fit(reports))
    assert outcome.predictions == pytest.approx(run.outcome.predictions, abs=1e-7)
    assert certificate.holds


@pytest.mark.parametrize(
    ("preference", "applies"),
    [(Absolute(), True), (Asymmetric(1, 2), True), (Squared(shift=1), False)],
)
def test_lad_is_strategyproof_for_any_single_peak_at_the_label(preference, applies):
    outcome = evaluate(Game(LpRegression(1)), PEOPLE.replace(preference=preference))
    assert [guarantee.applies for guarantee in outcome.guarantees] == [applies]


@pytest.mark.parametrize("benchmark", [None, "constant"])
def test_the_history_has_the_outcomes_risk(benchmark):
    run = Simulator(Game(Regression(Poisson()), benchmark=benchmark), synthetic(10, 1)).run()
    assert run.history["risk"].iloc[[0, -1]].tolist() == pytest.approx(
        [run.honest.risk, run.outcome.risk]
    )

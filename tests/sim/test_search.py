import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bestreply.agents import Absolute, BestResponse, Honest, Population
from bestreply.games import Game, LinearModel, Lottery, LpRegression
from bestreply.scenarios import synthetic
from bestreply.sim import Simulator, certify, evaluate

ONE_LIAR = Population([0.9, 0.1], strategy=[BestResponse(), Honest()])


def least_squares(x, y):
    design = np.c_[x, np.ones(len(y))]
    return design @ np.linalg.lstsq(design, y)[0]


@pytest.mark.parametrize(
    ("rule", "people"),
    [
        (LinearRegression(), synthetic(8, 1, 2)),
        (make_pipeline(StandardScaler(), LinearRegression()), synthetic(4, 1, 2)),
        (least_squares, synthetic(25, 2)),
        (least_squares, Population(synthetic(9, 1).y, synthetic(9, 1).x, [0, 1, 2] * 3)),
    ],
    ids=["regressor", "pipeline", "function", "several rows"],
)
def test_a_black_box_reaches_the_native_equilibrium(rule, people):
    run, native = (Simulator(Game(each), people).run() for each in (rule, LpRegression()))
    assert (run.status, run.certificate.exact) == ("equilibrium", False)
    assert run.outcome.predictions == pytest.approx(native.outcome.predictions, abs=1e-5)
    assert "no improvement found" in str(run)
    assert "no improvement found" in repr(run)


def test_a_response_that_is_not_monotone():
    def wavy(x, y):
        return 0.8 * (1 - y[0]) * np.sin(20 * y[0]) ** 2

    run = Simulator(Game(wavy, (0, 1)), ONE_LIAR).run()
    grid = np.linspace(0, 1, 200_001)
    assert run.outcome.predictions[0] == pytest.approx(wavy(None, [grid]).max(), abs=1e-8)


def test_a_search_keeps_to_its_budget():
    calls = []

    def rough(x, y):
        calls.append(y[0])
        return np.sin(1e4 * y[0]) / 2

    certify(Game(rough, (0, 1)), ONE_LIAR, ONE_LIAR.y, search_budget=20)
    assert 20 < len(calls) <= 2 * 20 + 8  # the gap, the witness, and the fits around them


def test_many_finite_reports_are_searched_and_few_are_listed():
    game = Game(LpRegression(), choices=[0, "truth", 1])
    for rows, exact in ((5, True), (12, False)):
        labels = [0.4] * rows + [0.55] * 2
        people = Population(labels, None, [0] * rows + [1, 1], [BestResponse(), Honest()])
        run = Simulator(game, people).run()
        assert (run.status, run.certificate.exact) == ("equilibrium", exact)
        assert abs(run.outcome.predictions - 0.4) == pytest.approx(0.1 / (rows + 2))


def test_an_agent_may_lie_only_to_narrow_a_lottery():
    def spread(x, y):
        return Lottery([LinearModel([], 0.9 + sign * y[0]) for sign in (-1, 1)], [0.5, 0.5])

    assert Simulator(Game(spread, (0, 1)), ONE_LIAR).run().reports[0] == 0


def test_an_object_with_fit_is_told_the_owners():
    class MeanOfAgents:
        def fit(self, x, y, owner):
            return LinearModel([], np.mean(np.bincount(owner, y) / np.bincount(owner)))

    outcome = evaluate(Game(MeanOfAgents()), Population([0, 0, 1], owner=["a", "a", "b"]))
    assert (outcome.predictions[0], outcome.ratio) == (0.5, None)


def test_a_random_rule_is_seeded_or_refused():
    rng, people = np.random.default_rng(0), synthetic(12, 2)
    with pytest.raises(ValueError, match="two fits for the same reports"):
        evaluate(Game(lambda x, y: rng.random()), people)
    game = Game(ExtraTreesRegressor(3, max_depth=1))
    assert evaluate(game, people).risk == evaluate(game, people).risk


@pytest.mark.parametrize("bound", [10, 1e6, 1e9, 1e15])
def test_wide_bounds_do_not_blind_the_search(bound):
    def best(rule, labels, peak):
        ways = [BestResponse()] + [Honest()] * (len(labels) - 1)
        people = Population(labels, strategy=ways, preference=Absolute(shift=peak - labels[0]))
        return certify(Game(rule, (-bound, bound)), people, None).witness.report[0]

    assert best(lambda x, y: y.mean(), [0.4, 0.1, 0.5], 0.4) == pytest.approx(0.6, abs=1e-6)
    trimmed = best(lambda x, y: np.sort(y)[1:-1].mean(), [0.35, 0, 0.3, 0.9, 1], 0.55)
    assert trimmed == pytest.approx(0.45, abs=1e-6)


@pytest.mark.parametrize(
    "rule", [lambda y, x: y.max(), lambda *, x, y, owner: y.max(), lambda X, labels: labels.max()]
)
def test_a_rule_gets_its_arguments_by_name_if_it_uses_the_names(rule):
    assert evaluate(Game(rule), Population([1, 2], [7, 8])).predictions.tolist() == [2, 2]

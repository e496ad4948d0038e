import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bestreply.agents import Absolute, BestResponse, Honest, Population
from bestreply.games import Board, Game, Hint, LinearModel, Lottery, LpRegression, Mechanism, NoFit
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

    game = Game(rough, (0, 1))
    Simulator(game, Population([0.2, 0.8]))  # a rule's first use tests that its fits repeat
    calls.clear()
    certify(game, ONE_LIAR, ONE_LIAR.y, search_budget=20)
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


def test_a_lie_beside_a_flat_stretch():
    game = Game(lambda x, y: np.sort(y)[2:-2].mean(), (0, 1))
    peaks = [0.0508, 0.3312, 0.2278, 0.2482, 0.164, 0.2473, 0.4862]
    judges = Population(peaks, strategy=[Honest()] * 3 + [BestResponse()] + [Honest()] * 3)
    witness = certify(game, judges, [0, 1, 0, 0.48, 0, 0.262, 0.4862]).witness
    assert witness.report == pytest.approx([3 * 0.2482 - 0.262])


def test_a_trimmed_means_best_marks_are_found():
    rng, grid = np.random.default_rng(0), np.linspace(0, 1, 100_001)
    for trial in range(150):
        marks, fine = rng.random(7).round(2), trial % 2 * 1e-3
        rule = Game(lambda x, y: np.sort(y)[2:-2].mean(), (0, 1))
        others = np.sort(marks[1:])
        fits = (others[2:4].sum() + grid.clip(others[1], others[4])) / 3
        peak = np.clip(rng.choice(fits[[0, -1]]) + rng.normal(0, 0.002), 0, 1)
        ways = [BestResponse()] + [Honest()] * 6
        people = Population([peak, *marks[1:]], None, None, ways, Absolute(lie_cost=fine))
        run = Simulator(rule, people, start=marks).run(1)
        least = (np.abs(fits - peak) + fine * (grid - peak) ** 2).min()
        assert run.costs[1][0] <= least + 1e-6, trial


def test_a_steep_crossing_of_the_peak_is_found_among_shallower_dips():
    def rule(x, y):
        return 0.9 + np.tanh(1e4 * (y[0] - 0.613)) * (0.2 + 0.1 * np.sin(40 * y[0]))

    run = Simulator(Game(rule, (0, 1)), ONE_LIAR).run()
    assert run.outcome.predictions[0] == pytest.approx(0.9, abs=1e-6)


@pytest.mark.parametrize("rule", [LpRegression(), least_squares])
def test_a_cheaper_lie_with_the_same_fit(rule):
    people = Population(
        [0.5, 0.75, 0.5, 0, 1], owner=[0, 0, 0, 1, 2], preference=Absolute(lie_cost=0.001)
    )
    witness = certify(Game(rule, (0, 1)), people, [0.5, 0.5, 0.5, 0, 1]).witness
    assert witness.agent == 0
    assert witness.report == pytest.approx([5 / 12, 2 / 3, 5 / 12], abs=1e-6)


class Needle(Mechanism):
    """Pleases the first agent only at a report that no grid would meet."""

    def __init__(self, local_optimum):
        self.local_optimum, self.fits = local_optimum, 0

    def fit(self, x=None, y=None, owner=None):
        self.fits += 1
        return LinearModel([], 0.9 * (abs(y[0] - 0.31234) < 1e-5))

    def board(self, setting, reports):
        board = Board(self, setting, reports)
        board.hint = lambda rows, terms: Hint(0.31234, self.local_optimum)
        return board


def test_a_boards_hint_starts_a_search_or_spares_one():
    fits = []
    for rule in (Needle(True), Needle(False)):
        run = Simulator(Game(rule, (0, 1)), ONE_LIAR).run(1)
        fits.append(rule.fits)
        assert run.reports[0] == 0.31234
    assert fits[0] <= 3 < 25 < fits[1]


def test_a_lie_that_leaves_no_fit_is_no_improvement():
    def rule(x, y):
        if y[0] > 0.95:
            raise NoFit("none")
        return y.mean()

    run = Simulator(Game(rule, (0, 1)), ONE_LIAR).run()
    assert (run.status, run.reports[0]) == ("equilibrium", pytest.approx(0.95, abs=1e-5))

"""A rule's card, for each kind of rule."""

import json
import math

import numpy as np
import pytest
import scipy.stats

from bestreply.games import (
    CFA,
    ERM,
    LFA,
    RCA,
    BoundingBox,
    CoordinateMedian,
    Game,
    LpRegression,
    ResistantLine,
    TrimmedMean,
)
from bestreply.reports import new_axes, plot_witness, write_rule_page
from bestreply.sim import Simulator, equilibrium, examine
from bestreply.sim.analysis.examining import comparison
from bestreply.sim.analysis.examining.instances import Shape
from bestreply.sim.analysis.examining.scoring import scored_instances

QUICK = {"budget": 60, "populations": 3}


def mean(x, y):
    return y.mean(axis=0)


def median(x, y):
    return np.sort(y, axis=0)[len(y) // 2]


def item_means(x, y):
    item = x[:, 0].astype(int)
    return (np.bincount(item, y) / np.bincount(item))[item]


def line(x, y):
    design = np.column_stack([x, np.ones(len(y))])
    return design @ np.linalg.lstsq(design, y)[0]


@pytest.mark.parametrize(
    ("rule", "options", "twin"),
    [
        (mean, {}, "TrimmedMean(0)"),
        (mean, {"dimensions": 2}, "MeanPoint()"),
        (item_means, {"items": 2}, "TrimmedMean(0)"),
        (line, {"features": 1, "agents": 4}, "LpRegression(p=2)"),
    ],
)
def test_an_own_copy_of_a_built_in_rule_is_broken_and_scores_the_same(
    rule, options, twin, tmp_path
):
    card = examine(rule, **QUICK | {"agents": 3, "populations": 2} | options)
    for finding, liars in (card.lie, 1), (card.pair_lie, 2):
        witness, people = finding.witness, finding.witness.people
        before, after = (
            (np.broadcast_to(rule(people.x, r), people.y.shape) - people.y) ** 2
            for r in (people.y, witness.reports)
        )
        gains = np.bincount(people.owner, (before - after).reshape(len(before), -1).sum(axis=1))
        assert len(witness.agents) == liars
        assert gains[list(witness.agents)].min() >= -1e-12
        assert gains[list(witness.agents)].max() > 1e-6
    for column, own in card.means[rule.__name__].items():
        assert own.ratio == pytest.approx(card.means[twin][column].ratio, rel=1e-3)
    assert card.worst["equilibrium"].ratio > 1
    page = write_rule_page(card, tmp_path / "rule.html").read_text()
    distinct = {(case.people.y.tobytes(), case.reports.tobytes()) for case in card.worst.values()}
    assert page.count("<img") == 2 + len(distinct)
    assert json.loads(json.dumps(card.to_dict()))["lie"]["witness"]["agents"]


def test_finding_nothing_is_not_called_a_proof():
    card = examine(median, budget=200, populations=3)
    assert not card.lie
    assert not card.pair_lie
    assert card.verdict == "No profitable lie was found, which is not a proof."
    assert card.worst["truthful"].ratio == card.worst["equilibrium"].ratio == 2
    assert card.means["median"] == card.means["GeneralizedMedian()"]


def test_only_a_pair_breaks_the_coordinate_median():
    card = examine(CoordinateMedian(), 3, budget=600, populations=2)
    assert not card.lie
    assert card.pair_lie


def test_all_rules_are_scored_by_the_examined_rules_risk():
    by_median = examine(median, 3, q=1, **QUICK).means
    by_mean = examine(median, 3, **QUICK).means
    assert by_median["median"]["truthful"].ratio == pytest.approx(1)
    assert by_median["TrimmedMean(0)"]["truthful"].ratio > 1.01
    assert by_mean["TrimmedMean(0)"]["truthful"].ratio == pytest.approx(1)


def test_a_function_with_advice_gets_consistency_and_robustness(tmp_path):
    def box(x, y, advice):
        return np.clip(advice, y.min(), y.max())

    box.q = math.inf
    card = examine(box, 3, **QUICK)
    assert card.worst["consistency"].ratio == pytest.approx(1)
    assert card.worst["robustness"].ratio == 2
    assert card.trade_off["box"] == card.trade_off["BoundingBox()"] == (1, 2)
    assert card.means["box"] == card.means["BoundingBox()"]
    assert card.means["box"]["random advice"].ratio > 1
    assert "Consistency against" in write_rule_page(card, tmp_path / "box.html").read_text()


@pytest.mark.parametrize(
    ("rule", "options"),
    [(CFA(1, 0), {"rows": 2}), (RCA(0.5, 0), {"rows": 3}), (ResistantLine(), {})],
    ids=str,
)
def test_a_strategyproof_rule_is_not_accused(rule, options, tmp_path):
    card = examine(rule, 4, **QUICK, **options)
    assert not card.lie
    assert not any(mean.failed for row in card.means.values() for mean in row.values())
    assert "not a proof" in write_rule_page(card, tmp_path / "rule.html").read_text()


def test_a_mean_never_leaves_out_a_failure():
    def fragile(x, y):
        return median(x, y) if y[0] < 0.5 else math.nan

    card = examine(fragile, 3, budget=60, populations=8)
    own = card.means["fragile"]["truthful"]
    assert own.ratio is None
    assert 0 < own.failed < 8
    assert f"failed on {own.failed}" in str(card)


def test_a_witness_is_drawn_where_it_is():
    witness = examine(mean, 3, dimensions=2, budget=20, populations=2).lie.witness
    drawn = {
        line.get_marker(): line.get_xydata() for line in plot_witness(witness, new_axes()).lines
    }
    assert np.array_equal(drawn["o"], witness.people.y)
    assert np.array_equal(drawn["x"], witness.reports[list(witness.agents)])
    assert np.allclose(drawn["D"], witness.reports.mean(axis=0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agents": 1}, "agents must be"),
        ({"populations": 1}, "populations must be"),
        ({"features": -1}, "features must be"),
        ({"dimensions": 2, "items": 2}, "one point"),
        ({"agents": 2, "features": 1}, "give more agents"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        examine(mean, **QUICK | options)


@pytest.mark.parametrize("seed", range(3))
def test_a_rule_that_nobody_lies_to_is_no_worse_at_equilibrium(seed):
    worst = examine(CoordinateMedian(), seed=seed, budget=60, populations=2).worst
    truthful = worst["truthful"]
    assert truthful.ratio >= worst["equilibrium"].ratio
    assert truthful.replay().ratio == pytest.approx(truthful.ratio)
    assert truthful.conditions == "truthful reports"


def test_a_lone_lie_that_the_search_for_pairs_meets_is_in_the_verdict():
    def nearly_a_dictator(x, y):
        return y[0] + 0.05 * (0.05 < y[0] < 0.15)

    card = examine(nearly_a_dictator, 2, budget=1, populations=2)
    assert card.pair_lie.witness.people.y[0] == 0.1
    assert card.verdict == "One agent can gain by lying."


def test_a_rule_that_draws_lots_unseen_gets_no_card():
    rng = np.random.default_rng(0)

    def breaks_ties_by_lot(x, y):
        return median(x, y) + 0.01 * rng.random() * (len(set(y)) < len(y))

    with pytest.raises(ValueError, match="two fits for the same reports"):
        examine(breaks_ties_by_lot, 3, **QUICK)


def test_a_rival_gets_the_figures_of_its_own_card():
    box = examine(CoordinateMedian((0, 0), 0.5), 3, q=math.inf, **QUICK).trade_off["BoundingBox()"]
    assert box == examine(BoundingBox((0, 0)), 3, **QUICK).trade_off["BoundingBox()"]


def test_a_copy_of_the_trimmed_mean_ends_at_the_same_equilibria_as_its_rival():
    def trimmed(x, y):
        return np.sort(y)[1:-1].mean()

    means = examine(trimmed, 3, rows=2, budget=2, populations=2).means
    own, rival = (means[name]["after play"].ratio for name in ("trimmed", "TrimmedMean(1)"))
    assert own == pytest.approx(rival, rel=1e-4)


@pytest.mark.parametrize(
    ("rule", "benchmark", "intercept"),
    [
        (LpRegression(), None, True),
        (LpRegression(fit_intercept=False), None, False),
        (LpRegression(fit_intercept=False), "linear", True),
        (LFA(1, 0), None, False),
        (ERM("slopes"), None, False),
        (lambda x, y: y.mean(), None, True),
    ],
)
def test_rivals_are_told_whether_the_benchmark_has_an_intercept(rule, benchmark, intercept):
    space = scored_instances(Game(rule), Shape(4, features=1), benchmark=benchmark)
    assert space.yardstick.intercept is intercept


def test_the_mean_ratios_and_their_errors_are_those_of_the_populations_drawn(monkeypatch):
    drawn, draw = [], comparison._cases
    monkeypatch.setattr(comparison, "_cases", lambda *args: drawn.extend(draw(*args)) or drawn)
    game = Game(TrimmedMean(1), (4.5, 10))
    means = examine(game, 5, budget=2, populations=9).means["TrimmedMean(1)"]
    ratios = {"truthful": [], "after play": []}
    for _, people, _ in drawn[0]:
        y, ends = people.y, (Simulator(game, people).run(), equilibrium(game, people))
        ratios["truthful"].append(np.mean((y - np.sort(y)[1:-1].mean()) ** 2) / y.var())
        ratios["after play"].append(max(end.outcome.ratio for end in ends))
    for column, each in ratios.items():
        assert means[column].ratio == pytest.approx(np.mean(each))
        assert means[column].error == pytest.approx(scipy.stats.sem(each))


def test_a_game_in_other_units_gets_the_same_ratios():
    plain = examine(mean, 3, q=1, **QUICK)
    moved = examine(Game(mean, (10, 20), q=1), 3, **QUICK)
    assert "Labels and reports lie in [10, 20]. A ratio is the mean absolute" in moved.setup
    assert moved.lie.witness.people.y == pytest.approx(10 + 10 * plain.lie.witness.people.y)
    for name, row in plain.means.items():
        for column, figure in row.items():
            assert moved.means[name][column].ratio == pytest.approx(figure.ratio, rel=1e-4)

import numpy as np
import pytest

from bestreply import Population, Scenario, sweep, synthetic
from bestreply.games import LinearModel
from bestreply.scenarios import synthetic_ballots, synthetic_panel
from bestreply.scenarios.files.held_out import split


def others(people, run):
    """The rows of agents, one row each, who did not play."""
    return ~np.isin(people.names, run.people.names)


def line(people, reports, x):
    root = np.sqrt(people.weight)
    design = np.c_[people.x, np.ones(len(reports))]
    fit = np.linalg.lstsq(design * root[:, None], reports * root)[0]
    return x @ fit[:-1] + fit[-1]


def own_rule(x, y, sample_weight):
    return LinearModel([], np.average(y, weights=sample_weight))


def test_the_risk_is_that_of_a_fit_to_the_other_rows():
    people = synthetic(40, 2)
    results = sweep(Scenario({"source": people, "held_out": 0.25, "strategic": 0.3}), None, 2)
    splits = set()
    for k, row in results.runs.iterrows():
        held = others(people, run := results.replay(k))
        assert (held.sum(), run.people.words) == (10, "9 of 30 agents best-respond")
        splits.add(tuple(held))
        for name, reports in ("held_out_risk", run.reports), ("honest_held_out_risk", run.people.y):
            errors = line(run.people, reports, people.x[held]) - people.y[held]
            assert row[name] == pytest.approx(np.mean(errors**2))
    assert len(splits) == 2
    assert "held_out_risk" in str(results)


def test_weights_count_on_both_sides():
    people = synthetic(12, 0).replace(weight=np.arange(1, 13) ** 2)
    results = sweep(Scenario({"source": people, "held_out": 0.5, "strategic": 0}, own_rule))
    held = others(people, results.replay(0))
    mean = np.average(people.y[~held], weights=people.weight[~held])
    risk = np.average((people.y[held] - mean) ** 2, weights=people.weight[held])
    assert results.runs["held_out_risk"].item() == pytest.approx(risk)


def test_ballots_are_scored_by_their_l1_distance():
    people = synthetic_ballots(10)
    results = sweep(Scenario({"source": people, "held_out": 0.3}, {"mechanism": "moving-phantoms"}))
    run = results.replay(0)
    distances = np.abs(people.y[others(people, run)] - run.model.point).sum(axis=1)
    assert results.runs["held_out_risk"].item() == pytest.approx(distances.mean())


def test_unsettled_play_counts_by_its_long_run():
    slow = {"kind": "damped", "step": 0.05}
    population = {"source": "rows", "y": [0.3] * 3, "held_out": 0.3, "strategy": slow}
    scenario = Scenario(population, {"bounds": [0, 1]}, {"start": [0.5, 0.5], "max_rounds": 6})
    results = sweep(scenario)
    row, last = results.runs.iloc[0], results.replay(0).outcome.risk
    assert (row["status"], scenario.is_sweep) == ("budget", True)
    assert row["held_out_risk"] == pytest.approx(row["risk"])  # since all labels are alike
    assert row["held_out_risk"] > 1.1 * last


def test_every_item_of_a_panel_keeps_its_marks():
    for share, kept in (0.4, 3), (0.99, 1):
        played, held = split(synthetic_panel(items=20, marks=5), share, 0)
        assert np.bincount(played.x[:, 0].astype(int)).tolist() == [kept] * 20
        assert len(held.y) == 20 * (5 - kept)
    scenario = Scenario({"source": "panel", "held_out": 0.4}, {"mechanism": "generalized-median"})
    row = sweep(scenario).runs.iloc[0]
    assert row["held_out_risk"] > row["risk"]


@pytest.mark.parametrize(
    ("rule", "name"), [(lambda x, y: y / 2, "<lambda>"), ({"mechanism": "impartial"}, "Impartial")]
)
def test_a_rule_that_cannot_predict_new_rows_is_refused(rule, name):
    population = {"n": 12, "d": 1, "held_out": 0.5, "strategic": 0}  # as many rows on each side
    with pytest.raises(ValueError, match=f"{name}.* cannot predict held_out rows"):
        sweep(Scenario(population, rule))


@pytest.mark.parametrize(
    ("population", "more", "message"),
    [
        ({"held_out": 1}, {}, "held_out must be below 1"),
        ({"held_out": 0.01}, {}, "population.held_out = 0.01 holds out none of 3 rows"),
        ({"strategy": ["honest"] * 2}, {}, "strategy cannot list the agents"),
        ({}, {"events": [{"kind": "shift-labels", "by": 1}]}, "labels that an event shifts"),
        ({}, {"evolution": {"strategies": {"a": "honest", "b": "damped"}}}, "would be ignored"),
    ],
)
def test_bad_input(population, more, message):
    with pytest.raises(ValueError, match=message):
        Scenario({"source": Population([1, 2, 3]), "held_out": 0.3} | population, **more)

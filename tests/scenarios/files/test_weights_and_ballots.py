from itertools import combinations

import numpy as np
import pytest

from bestreply import BestResponse, Game, Honest, Population, Scenario, compare, evolve, sweep
from bestreply.games import MeanPoint, MovingPhantoms, Simplex, TrimmedMean
from bestreply.scenarios import evolve_scenario, synthetic_ballots
from bestreply.sim import equilibrium

Y, WEIGHT = [0.1, 0.3, 0.6, 0.7, 0.95], [3, 1, 2, 1, 4]
STRATEGIES = {"honest": Honest(), "liar": BestResponse()}


@pytest.mark.parametrize(
    "game",
    [
        {"mechanism": "lp"},
        {"mechanism": "trimmed-mean", "trim": 0.2},
        {"mechanism": "cfa", "gamma": 1, "advice": {"error": 0.3}},
    ],
)
def test_a_row_of_a_sweep_is_that_of_repeated_rows(game):
    rows = {"source": "rows", "strategy": ["honest"] * 4 + ["best-response"]}
    copies = {"y": np.repeat(Y, WEIGHT), "owner": np.repeat(range(5), WEIGHT)}
    game = game | {"bounds": [0, 1]}
    weighted, repeated = (
        sweep(Scenario(rows | data, game)).runs.iloc[0]
        for data in ({"y": Y, "weight": WEIGHT}, copies)
    )
    names = {"ratio", "honest_ratio", "risk", "honest_loss", "advice_error"} & {*repeated.index}
    assert weighted[[*names]].tolist() == pytest.approx(repeated[[*names]].tolist(), abs=1e-5)
    assert weighted["strategic_weight"] == pytest.approx(4 / 11)


def test_weights_as_an_axis_and_in_a_store(tmp_path):
    people = Population(Y, weight=WEIGHT, strategy=Honest())
    axes = {"population.weight": [1, WEIGHT, {"kind": "lognormal", "inequality": 0}, "lognormal"]}
    risks = sweep(Scenario(people), axes).runs["risk"].tolist()
    assert risks[:3] == pytest.approx([np.var(Y), np.var(np.repeat(Y, WEIGHT)), np.var(Y)])
    assert risks[3] != pytest.approx(np.var(Y))
    for weight in WEIGHT, WEIGHT[::-1]:
        assert sweep(Scenario(people.replace(weight=weight)), out=tmp_path).computed == 1


def test_a_users_source_keeps_its_own_parameter_called_weight():
    run = Scenario({"source": lambda weight: Population([0, weight]), "weight": 3}).run()
    assert (run.people.y.tolist(), run.people.sample_weight) == ([0, 3], None)


def test_tables_of_ballots_and_wide_panels(tmp_path):
    (tmp_path / "t.csv").write_text("who,stake,a,b,c\nx,3,60,30,10\ny,1,20,40,40\n")
    table = {"source": "table", "path": "t.csv", "agent": "who", "weight": "stake"}
    for bounds in "default", "simplex", {"kind": "simplex", "total": 100}:
        game = {"mechanism": "mean-point", "bounds": bounds}
        run = Scenario(table | {"ballot_columns": "*"}, game, folder=tmp_path).run()
        assert run.game.bounds == Simplex(100)
        assert run.honest.predictions[0] == pytest.approx([50, 32.5, 17.5])
    panel = {"source": "table", "path": "t.csv", "agent_columns": ["a", "b"], "item": ["who"]}
    run = Scenario(panel, {"mechanism": "trimmed-mean", "trim": 0}, folder=tmp_path).run()
    assert sorted({*run.honest.predictions}) == [30, 45]


def test_ballots_come_in_blocs():
    people = synthetic_ballots(10_000, 4, blocs=1, cohesion=9, inequality=1.5)
    mean = people.y.mean(axis=0)
    assert people.y.sum(axis=1) == pytest.approx(1)
    assert people.y.var(axis=0) == pytest.approx(mean * (1 - mean) / 10, rel=0.15)
    assert np.log(people.weight).std() == pytest.approx(1.5, rel=0.03)
    assert len(np.unique(synthetic_ballots(cohesion=1e12).y.round(3), axis=0)) == 3
    extreme = synthetic_ballots(projects=230, cohesion=1e-6)
    assert (extreme.y.max(axis=1) == pytest.approx(1), extreme.sample_weight) == (True, None)


def test_compare_puts_every_rule_on_the_simplex_and_on_one_scale():
    people = synthetic_ballots(6, inequality=1)
    results = compare(people, {"mean": MeanPoint(), "markets": MovingPhantoms()}, [0.5], 1)
    scales = results.summary[["risk_name", "benchmark", "cost_name"]].drop_duplicates()
    assert scales.to_numpy().tolist() == [["L1 distance", "division", "L1 distance"]]
    run, row = results.replay(0), results.runs.iloc[0]
    assert run.reports.sum(axis=1) == pytest.approx(1)
    before, after = (
        np.abs(people.y - z.predictions).sum(axis=1) for z in (run.honest, run.outcome)
    )
    honest = [agent.strategy == Honest() for agent in run.people]
    assert row["honest_loss"] == pytest.approx((after - before)[honest].mean())
    assert row["risk"] == pytest.approx(np.average(after, weights=people.weight))
    assert results.runs["moves"][1] == 0


def test_evolve_on_weighted_ballots_agrees_with_every_deal():
    game, people = Game(MeanPoint(), Simplex()), synthetic_ballots(4, inequality=1)
    found = evolve(game, people, STRATEGIES, play={"method": "direct"})
    costs = []
    for liars in combinations(range(4), 2):
        dealt = people.replace(strategy=[[Honest(), BestResponse()][k in liars] for k in range(4)])
        z = equilibrium(game, dealt).outcome.predictions
        costs += np.linalg.norm(people.y - z, axis=1)[[*liars]].tolist()
    assert found.payoffs.set_index("liar")["cost_liar"][2] == pytest.approx(np.mean(costs))
    assert found.cost_name == "distance"


def test_drawn_weights_make_a_contest_sampled():
    population = {"source": "rows", "y": Y[:2], "weight": "lognormal"}
    scenario = Scenario(population, replications=2, evolution={"strategies": STRATEGIES})
    assert not evolve_scenario(scenario).listed


def test_a_trim_may_be_a_count_a_share_or_a_function():
    for trim in 1, 0.2, a_fifth:
        game = Scenario(Population(Y), {"mechanism": "trimmed-mean", "trim": trim}).plan().game
        assert game.build().mechanism == TrimmedMean(trim)


def a_fifth(marks):
    return marks // 5


@pytest.mark.parametrize(
    ("population", "game", "message"),
    [
        ({"weight": [1, 2, 0, 1, 1]}, {}, "population.weight .*row 2"),
        ({"weight": "stake"}, {}, "no weight is called 'stake'"),
        ({}, {"bounds": {"kind": "simplex", "total": -1}}, "game.bounds: total"),
        ({}, {"mechanism": "generalized-median", "phantoms": "markets"}, "phantoms"),
        ({}, {"mechanism": "moving-phantoms", "phantoms": "market"}, "phantoms must be one of"),
    ],
)
def test_bad_input(population, game, message):
    with pytest.raises(ValueError, match=message):
        Scenario({"source": "rows", "y": Y} | population, game)

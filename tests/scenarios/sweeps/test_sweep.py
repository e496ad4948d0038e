import numpy as np
import pandas as pd
import pytest

from bestreply.agents import BestResponse, Exaggerate, Honest, Population
from bestreply.games import Game, Logistic, LpRegression, Regression
from bestreply.scenarios import Scenario, compare, sweep, synthetic
from bestreply.scenarios.files.seeds import short_seed
from bestreply.sim import Simulator, Simultaneous, equilibrium

SMALL = {"n": 10, "d": 1}


def test_more_points_and_replications_change_no_earlier_row():
    scenario = Scenario(SMALL, play={"scheduler": "random-order"})
    few = sweep(scenario, {"population.strategic": [0.5]}, 3).runs
    many = sweep(scenario, {"population.strategic": [0.2, 0.5, 1]}, 5).runs
    same = many[(many["population.strategic"] == 0.5) & (many["replication"] < 3)]
    pd.testing.assert_frame_equal(same.reset_index(drop=True), few, check_exact=True)
    assert few["ratio"].nunique() == 3


def test_neighbouring_seeds_share_no_runs():
    first, second = (sweep(lambda seed: {}, replications=50, seed=s).runs["seed"] for s in (0, 1))
    assert len({*first, *second}) == 100


def test_seeds_for_other_libraries():
    column = pd.Series(np.arange(20.0))
    found = sweep(lambda seed: {"v": column.sample(5, random_state=seed).mean()}, replications=5)
    assert found.counts["done"] == 5
    assert found.replay(3) == {"v": found.runs["v"][3]}
    people = {"source": lambda seed: Population(column.sample(5, random_state=seed))}
    found = sweep(Scenario(people, seed=2**40), replications=5)
    assert found.counts["equilibrium"] == found.runs["seed"].nunique() == 5


@pytest.mark.parametrize("seed", [0, 7, 2**32 - 1, 2**60])
def test_a_functions_seeds_fit_32_bits_and_never_collide(seed):
    seeds = short_seed(seed, np.arange(400_000, dtype=object))  # as many hashes collide 19 times
    assert len({*seeds}) == 400_000
    assert 0 <= min(seeds) <= max(seeds) < 2**32
    assert (seeds[0] == seed) == (seed < 2**32)


def test_a_scenario_keeps_the_seeds_of_the_first_release():
    seeds = sweep(Scenario(SMALL), replications=3).runs["seed"]
    assert seeds.tolist() == [0, 74491904010272, 251048086389044]


def test_a_row_replays_with_its_trace():
    scenario = Scenario(SMALL, play={"scheduler": "random-order"})
    results = sweep(scenario, {"game.bounds": ["default", [-1, 2]], "population.n": [5, 9]}, 2)
    row, run = results.runs.iloc[5], results.replay(5)
    assert (row["game.bounds"], row["bounds"], row["agents"]) == ("[-1, 2]", "[-1, 2]", 5)
    assert (run.outcome.ratio, len(run.trace)) == (row["ratio"], row["moves"])
    people = synthetic(5, 1, seed=int(row["seed"]))
    alone = equilibrium(Game(LpRegression(), (-1, 2)), people)
    assert alone.outcome.ratio == pytest.approx(row["ratio"], rel=1e-6)


def test_play_and_direct_solve_agree_at_any_q():
    axes = {"play.method": ["simulate", "direct"], "play.q": [2, 3]}
    runs = sweep(Scenario(SMALL), axes, 2).runs
    played, solved = runs[:4], runs[4:]
    assert played["ratio"].to_numpy() == pytest.approx(solved["ratio"].to_numpy(), rel=1e-6)
    assert solved["moves"].isna().all()
    assert played["ratio"][2] == Scenario(SMALL).run().ratio_at(3) != played["ratio"][0]


def test_an_equilibrium_found_by_search_is_marked():
    def play(seed, rule):
        return Simulator(Game(rule, (0, 1)), Population([0.4, 0.5]))

    results = sweep(play, {"rule": [LpRegression(), lambda x, y: y.mean()]})
    assert results.runs["exact"].tolist() == [True, False]
    assert results.summary["searched"].tolist() == [0, 1]
    assert "no improvement found" in str(results)
    assert results.replay(1).reports == pytest.approx([0, 1], abs=1e-5)


def test_the_comparison_is_paired_and_nested():
    results = compare(SMALL, ["lp", "lad"], [0, 0.3, 0.6], replications=2)
    fewer, more, lad = (results.replay(row) for row in (3, 5, 11))
    assert np.array_equal(fewer.people.y, more.people.y)
    assert np.array_equal(more.people.y, lad.people.y)
    liars = [run.agents["strategy"] == "BestResponse" for run in (fewer, more)]
    assert [liars[0].sum(), liars[1].sum(), (liars[0] & liars[1]).sum()] == [3, 6, 3]

    x, y = np.c_[np.ones(10), more.people.x], more.people.y
    honest, here = (x @ np.linalg.lstsq(x, r)[0] for r in (y, more.reports))
    loss, row = (y - here) ** 2 - (y - honest) ** 2, results.runs.iloc[5]
    assert row["honest_loss"] == pytest.approx(loss[~liars[1]].mean())
    assert row["strategic_gain"] == pytest.approx(-loss[liars[1]].mean())
    assert results.summary["honest_loss"][3:].tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sweep("tug-of-war"), "Scenario.load"),
        (lambda: sweep(lambda seed: {}, {"n": [1]}), "must take the keywords seed, n"),
        (lambda: sweep(lambda seed, runs: {}, {"runs": [1]}), "cannot be called 'runs'"),
        (lambda: sweep(lambda seed, n: {}, {"n": []}), "empty"),
        (lambda: sweep(lambda seed: {}, jobs=0), "`jobs` must be"),
        (lambda: sweep(lambda seed: {}, jobs=2, cluster="unused"), "not both"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (3.0, "must return a Run"),
        ({"seed": 1}, "cannot be called 'seed'"),
        ({"status": "fine"}, "status must be"),
        ({"v": [1]}, "must be a number or text"),
    ],
)
def test_a_bad_return_value_is_an_error_row(returned, message):
    assert message in sweep(lambda seed: returned).runs["error"][0]


def test_the_users_code_gets_its_arrays_as_arrays():
    def measure(seed, w, k):
        return {"v": sum(k * w)}

    runs = sweep(measure, {"w": [np.array([1, 2])], "k": np.array([0.5, 3])}).runs
    assert runs[["w", "k", "v"]].to_numpy().tolist() == [["[1, 2]", 0.5, 1.5], ["[1, 2]", 3, 9]]
    people = {"source": lambda y: Population(2 * y), "y": np.array([1, 2])}
    scenario = Scenario(people, {"bounds": (np.zeros(2), np.int64(5))})
    assert scenario.run().people.y.tolist() == [2, 4]


def test_play_that_leaves_no_fit_says_so():
    def play(seed, lo):
        game = Game(Regression(Logistic()), (lo, 1 - lo))
        return Simulator(game, Population([0.3] * 4), Simultaneous(), start=[0.9] * 4)

    runs = sweep(play, {"lo": [0, 0.01]}).runs
    assert runs["status"].tolist() == ["error", "cycle"]
    assert "every report is 0. Play led to such reports." in runs["error"][0]
    game, zeros = Game(Regression(Logistic())), Population([0, 0])
    error = sweep(lambda seed: Simulator(game, zeros, tol=1e-6)).runs["error"][0]
    assert error.endswith("every report is 0")


def test_the_strategic_share_plays_the_populations_own_strategy():
    people = Population([0.0, 1.0], strategy=[Honest(), Exaggerate(shift=0.5)])
    found = compare(people, ["lp"], shares=[0, 1], replications=1, game={"bounds": [0, 2]})
    assert found.summary["ratio"].tolist() == pytest.approx([1, (0.25 + 0.5**2) / 0.25])
    assert "The strategic share plays Exaggerate(" in str(found)
    several = people.replace(strategy=[BestResponse(), Exaggerate(shift=0.5)])
    with pytest.raises(ValueError, match="has 2 besides Honest"):
        compare(several, replications=1)
    chosen = {"source": several, "strategy": "honest"}
    assert compare(chosen, ["lp"], [1], 1).summary["ratio"].tolist() == pytest.approx([1])


def test_compare_draws_populations_from_a_function():
    runs = compare(lambda seed: synthetic(6, 1, seed), ["lp"], shares=[1], replications=2).runs
    assert runs["ratio"].nunique() == 2

import numpy as np
import pandas as pd
import pytest

from bestreply.agents import (
    Agent,
    BestResponse,
    Cautious,
    Exaggerate,
    Honest,
    Noisy,
    Population,
    Prior,
)
from bestreply.games import Game, Logistic, LpRegression, NoFit, Regression, TrimmedMean
from bestreply.scenarios import Results, Scenario, audit, compare, evolve, sweep, synthetic
from bestreply.scenarios.sweeps.grid import short_seed
from bestreply.sim import (
    ChangeGame,
    Simulator,
    Simultaneous,
    bayes_nash,
    equilibrium,
    evaluate,
    stability,
    worst_case,
)

SMALL = {"n": 10, "d": 1}
MEAN = Game(LpRegression(), (0, 1))
PAIR = [Agent(0.4), Agent(0.5)]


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
        (lambda: sweep(MEAN), r"Scenario\(people, game\)"),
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
def test_a_bad_return_value_is_refused(returned, message):
    with pytest.raises(ValueError, match=message):
        sweep(lambda seed: returned)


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
    with pytest.raises(NoFit) as raised:
        sweep(lambda seed: Simulator(game, zeros, tol=1e-6))
    assert str(raised.value).endswith("every report is 0")
    assert "Play led" not in str(raised.value.__notes__)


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


@pytest.mark.parametrize("axes", [{"k": [0]}, {"k": range(30)}])
def test_a_sweep_in_which_all_fail_soon_raises_their_error(axes):
    calls = []
    with pytest.raises(ZeroDivisionError):
        sweep(lambda seed, k: calls.append(k) or 1 / 0, axes, 1000)
    assert len(calls) <= 50
    assert {*calls} == {*axes["k"]}


def test_a_first_point_that_always_fails_does_not_stop_the_others():
    found = sweep(lambda seed, k: {"v": 1 / k / (seed % 2)}, {"k": [0, 1]}, 30)
    odd = (found.runs["seed"][30:] % 2).sum()
    assert found.summary["done"].tolist() == [0, odd]
    assert f"of 60 runs, {60 - odd} failed" in found._printout().finding


def test_runs_that_fail_only_in_the_sweep_are_not_passed_over():
    fates = iter([0, 1])
    with pytest.raises(ValueError, match=r"every run .* ZeroDivisionError"):
        sweep(lambda seed: {"v": 1 / next(fates)})


def test_an_axis_named_like_a_measure_keeps_both():
    def play(seed, ratio, benchmark):
        return Simulator(Game(LpRegression(), (ratio, 0.5)), PAIR)

    found = sweep(play, {"ratio": [0.4, 0], "benchmark": ["mine"]}, 2)
    assert found.summary["ratio"].tolist() == [0.4, 0]
    assert found.summary["result_ratio"].tolist() == pytest.approx([1, 2], abs=1e-6)
    assert found.differences("ratio", 0.4)["result_ratio_low"][0] == pytest.approx(1, abs=1e-6)
    assert found.runs.iloc[0][["benchmark", "result_benchmark"]].tolist() == ["mine", "constant"]
    assert "over that of the best constant" in str(found)


def test_a_users_columns_are_never_taken_for_a_games():
    names = ("bounds_lo", "bounds", "honest_ratio", "exact", "rows", "q")
    summary = sweep(lambda seed: dict.fromkeys(names, 2.0), replications=2).summary
    assert summary[[*names]].iloc[0].tolist() == [2] * 6


TWO = {"honest": Honest(), "liar": BestResponse()}


@pytest.mark.parametrize(
    ("result", "measure", "value"),
    [
        (lambda: evaluate(MEAN, PAIR, [0, 1]), "ratio", 2),
        (lambda: equilibrium(MEAN, PAIR), "ratio", 2),
        (lambda: evolve(MEAN, PAIR, TWO), "least_fee", 0.0025),
        (lambda: stability(MEAN, [Agent(0.4), Agent(0.5, strategy=Honest())]), "largest_step", 2),
        (lambda: bayes_nash(MEAN, Prior([[0.4], [0.5]])), "ratio", 2),
        (lambda: worst_case(LpRegression(), 2, budget=5), "ratio", 1),
        (lambda: sweep(Scenario(PAIR, MEAN)), "ratio", 2),
        (
            lambda: audit(pd.DataFrame({"y": [0.4, 0.5]}), "y", bounds=(0, 1)),
            "mechanisms.ols.ratio",
            2,
        ),
    ],
)
def test_a_function_may_return_any_result(result, measure, value):
    found = sweep(lambda seed: result())
    assert found.summary[measure][0] == pytest.approx(value, rel=1e-5)
    assert {"rule", "population", "bounds"} <= dict(found._printout().about.pairs).keys()


def test_outcomes_on_two_scales_are_kept_apart():
    found = sweep(lambda seed, power: evaluate(MEAN, PAIR, q=power), {"power": [1, 2]})
    assert found.differences("power", 1)["risk"].isna().all()
    assert found._printout().finding == found.headline


def test_a_loaded_sweep_says_what_it_found_and_of_what(tmp_path):
    compare(PAIR, {"mean": LpRegression()}, [0, 1], 1, game=MEAN, out=tmp_path)
    printout = Results.load(tmp_path)._printout()
    assert printout.finding == (
        "After play, the mean squared error averages 1 to 2 times that of the best constant, and is"
        " highest at game.mechanism = mean, population.strategic = 1."
    )
    about = dict(printout.about.pairs)
    assert (about["rule"], about["bounds"]) == (LpRegression().words, "[0, 1]")
    assert about["population"] == "2 agents, all honest; 2 of 2 agents best-respond"


def test_a_rule_with_many_equilibria_is_said_to_have_them():
    people = Population([0.1, 0.2, 0.5, 0.6, 0.9])
    for trim in 0, 1:
        for found in (
            compare(people, [TrimmedMean(trim)], [1], 1),
            evolve(TrimmedMean(trim), people, TWO),
        ):
            assert ("Other equilibria exist" in str(found)) == bool(trim)


@pytest.mark.parametrize("strategy", [Cautious(10.0), Noisy(0.1), Exaggerate(2.0)])
def test_a_direct_solve_never_stands_in_for_other_strategies(strategy):
    people, direct = synthetic(6, 1).replace(strategy=strategy), {"method": "direct"}
    with pytest.raises(ValueError, match=type(strategy).__name__):
        compare(people, ["lp"], [0, 1], 1, play=direct)
    with pytest.raises(ValueError, match=type(strategy).__name__):
        evolve(MEAN, people, {"honest": Honest(), "other": strategy}, play=direct)


def test_a_scenarios_q_scores_its_run_as_it_does_its_row():
    people = Population([0.1, 0.2, 0.9])
    changes = [ChangeGame(MEAN)], [{"kind": "change-game", "game": {"bounds": [0, 1]}}]
    for scenario in (
        Scenario(people, {"bounds": [0, 1]}, {"q": 1}),
        Scenario(people, MEAN.at(1)),
        Scenario(people, {"mechanism": MEAN.at(1)}),
        *(Scenario(people, play={"q": 1}, events=events) for events in changes),
    ):
        # The mean ends at 1/3, and the best constant is the median.
        ratios = scenario.run().outcome.ratio, sweep(scenario).summary["ratio"][0]
        assert ratios == pytest.approx([(2 / 3 - 0.3 + 0.9 - 1 / 3) / 0.8] * 2, rel=1e-6)


def test_a_games_choices_and_bounds_outlast_its_mechanism():
    game = Game(LpRegression(1), (0, 1), choices=[0, "truth", 1])
    found = sweep(
        Scenario(lambda: PAIR, game), {"game.mechanism": ["lp", MEAN.under(LpRegression(3))]}
    )
    assert found.runs["bounds"].tolist() == ["finite choices"] * 2
    for row in 0, 1:
        np.testing.assert_array_equal(found.replay(row).game.choices, game.choices)

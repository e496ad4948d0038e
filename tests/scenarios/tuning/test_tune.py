import math

import numpy as np
import pytest

from bestreply import Game, LpRegression, Population, Scenario, Simulator, sweep, synthetic
from bestreply.agents import Damped
from bestreply.reports import new_axes
from bestreply.reports.plots.tuning import plot_tuning
from bestreply.scenarios import Results, tune
from bestreply.sim import Simultaneous, equilibrium

SMALL = {"n": 20, "d": 1, "strategic": 0.3}
DIRECT = {"method": "direct"}


def least(cost, space, budget=20, **options):
    def run(seed, **setting):
        return {"cost": cost(**setting)}

    return tune(run, space, "cost", budget, replications=2, **options)


def bowl(seed, x=0.0):
    return {"cost": (x - 0.3) ** 2 + np.random.default_rng(seed).normal()}


def test_on_pure_noise_the_gain_covers_zero_where_the_search_would_not():
    def noise(seed, x=-1):
        return {"cost": np.random.default_rng([seed, x + 1]).normal()}

    found = [tune(noise, {"x": [*range(8)]}, "cost", 8, 5, seed) for seed in range(40)]
    assert sum(each.gain.low <= 0 <= each.gain.high for each in found) >= 35
    assert abs(np.mean([each.estimate.value for each in found])) < 0.2  # its error is 0.07
    assert np.mean([each.trials["cost"].min() for each in found]) < -0.5


def test_settings_share_their_seeds_and_the_winner_gets_others():
    calls = []

    def recorded(seed, x=0.0):
        calls.append((x, seed))
        return bowl(seed, x)

    found = tune(recorded, {"x": (-1, 2)}, "cost", budget=15, replications=4)
    search, fresh = calls[:-8], calls[-8:]
    assert len({x for x, _ in search}) == len(found.trials) == 15
    assert len({seed for _, seed in search}) == len({seed for _, seed in fresh}) == 4
    assert {seed for _, seed in search}.isdisjoint(seed for _, seed in fresh)
    assert (x := found.best["x"]) == pytest.approx(0.3, abs=0.03)
    assert found.estimate.value == pytest.approx(np.mean([bowl(s, x)["cost"] for _, s in fresh]))
    assert found.gain == pytest.approx([0.09 - (x - 0.3) ** 2] * 3)  # the noise cancels in pairs


def test_the_winner_is_scored_as_in_the_search_although_it_then_runs_alone():
    rules = [{"kind": "cfa", "gamma": 1, "advice": "optimum"}, {"kind": "lp", "p": 8}]
    scenario = Scenario({"n": 9, "d": 0}, sweep={"game.mechanism": rules})
    found = tune(scenario, {"game.mechanism": rules}, replications=2)
    assert found.best == {"game.mechanism": rules[0]}  # whose own risk is absolute error
    assert {*found.fresh.runs["risk_name"]} == {"squared error"}
    assert found.trials["ratio"].tolist() == sweep(scenario, None, 2).summary["ratio"].tolist()


def test_the_baseline_is_the_scenario_as_given():
    found = tune(Scenario(SMALL, play=DIRECT), {"game.p": (2, 4)}, budget=4, replications=2)
    assert not all(p.is_integer() for p in found.trials["game.p"])
    seeds = found.fresh.runs["seed"].unique().tolist()
    given = [Scenario(SMALL, play=DIRECT, seed=seed).run().outcome.ratio for seed in seeds]
    assert found.baseline.value == pytest.approx(np.mean(given))
    assert found.gain.value == pytest.approx(found.baseline.value - found.estimate.value)


def test_the_search_goes_round_values_that_the_scenario_refuses():
    found = tune(Scenario({"n": 9, "d": 0}, play=DIRECT), {"game.p": (1, 1.2)}, "gap", 8, 2)
    tried = found.trials["game.p"]
    assert (len(tried), tried.min()) == (8, 1)
    assert not tried.between(1, 1.05, "neither").any()


def test_different_scales_are_refused():
    def own(seed, p):
        return equilibrium(Game(LpRegression(p), q=p), synthetic(10, 1, seed))

    with pytest.raises(ValueError, match="ratio is on different scales"):
        tune(own, {"p": (2, 4)}, replications=2)
    with pytest.raises(ValueError, match="risk is on different scales"):
        tune(Scenario(SMALL, play=DIRECT), {"play.q": [2, 4]}, "risk", replications=2)


@pytest.mark.parametrize("target", [0, 3, 41, 98, 99])
def test_whole_numbers(target):
    assert least(lambda k: (k - target) ** 2, {"k": range(100)}).best == {"k": target}


def test_a_range_is_whole_where_nothing_else_will_do():
    def annotated(seed, k: int):
        return {"cost": [5, 4, 1, 2, 3, 6][k]}

    found = tune(annotated, {"k": (0, 5)}, "cost", replications=2)
    assert (found.best, found.trials["k"].tolist()) == ({"k": 2}, [*range(6)])
    assert (found.gain, found.baseline) == (None, None)
    assert "search" not in " ".join(found.notes)  # all were tried
    found = tune(Scenario(SMALL, play=DIRECT), {"population.n": (5, 40)}, "ratio", 4, 2)
    assert found.trials["population.n"].dtype.kind == "i"
    trimmed = Scenario({"n": 5, "d": 0}, {"mechanism": "trimmed-mean", "trim": 0}, DIRECT)
    for span, trims in ((0, 2), [0, 1, 2]), ((0, 0.4), [0.2, 0.4, 0]):
        assert (
            tune(trimmed, {"game.trim": span}, "ratio", 3, 2).trials["game.trim"].tolist() == trims
        )


def test_orders_of_magnitude_choices_and_several_ranges():
    found = least(lambda l2: math.log(l2 / 3e-5) ** 2, {"l2": (1e-8, 1e4)})
    assert found.best["l2"] == pytest.approx(3e-5, rel=0.1)

    def cost(x, kind, y):
        return (x - {"a": 0.2, "b": 0.8}[kind]) ** 2 + (y - 7) ** 2 / 100 + (kind == "a")

    found = least(cost, {"x": (0, 1), "kind": ["a", "b"], "y": (0, 10)}, budget=60)
    assert found.best == {
        "x": pytest.approx(0.8, abs=0.03),
        "kind": "b",
        "y": pytest.approx(7, 0.05),
    }
    assert len(least(lambda k: k, {"k": [*range(50)]}, budget=7).trials["k"].unique()) == 7


def test_an_end_can_win():
    found = least(lambda x: -x, {"x": (0.1, 0.7)}, budget=3)
    assert found.best == {"x": 0.7}
    assert "at an end of the range of x" in str(found)


@pytest.mark.parametrize("blank", [False, True])
def test_a_setting_that_loses_its_bad_runs_cannot_win(blank):
    def risky(seed, x):
        luck = seed % 2
        if x > 0.5 and luck:
            return {"cost": None if blank else 1 / 0}
        return {"cost": 10 * luck - x}

    found = tune(risky, {"x": (0, 1)}, "cost", 10, 8)
    assert found.best == {"x": 0.5}
    assert found.trials["cost"].isna().tolist() == (found.trials["x"] > 0.5).tolist()
    assert "could not win" in str(found)
    assert ("ZeroDivisionError" in str(found)) != blank
    with pytest.raises(ValueError, match="no setting has a finite cost in all its runs"):
        tune(risky, {"x": (0.6, 1)}, "cost", 4, 8)


def test_a_batch_may_fail_whole_and_a_fresh_failure_leaves_no_estimate():
    assert least(lambda x: {0: 1, 0.5: 0, 1: 2}[x], {"x": (0, 1)}, 7).best == {"x": 0.5}
    seen = []

    def tiring(seed, x=0):
        seen.append(seed)
        return {"cost": x / (len(seen) != 7)}

    found = tune(tiring, {"x": [1, 2]}, "cost", replications=3)
    assert np.isnan([found.estimate, found.gain]).all()
    assert "on fresh seeds, some of its runs gave none" in found._printout().finding


def test_a_cycle_is_not_quick_convergence():
    def play(seed, step):
        people = Population([0.5, 0.5], strategy=Damped(step))
        return Simulator(Game(LpRegression(), (0, 1)), people, Simultaneous(), [0.4, 0.4])

    runs = sweep(play, {"step": [0.1, 1]}).runs
    assert (runs["status"].tolist(), runs["rounds"].argmin()) == (["equilibrium", "cycle"], 1)
    assert tune(play, {"step": [0.1, 1]}, "rounds", replications=2).best == {"step": 0.1}


def test_it_resumes_and_extends(tmp_path):
    def search(budget, **options):
        return tune(bowl, {"x": (-1, 2)}, "cost", budget, 3, **options)

    first, again, more = (search(budget, out=tmp_path) for budget in (6, 6, 10))
    assert (first.computed, again.computed) == (6 * 3 + 2 * 3, 0)
    assert again.trials.equals(first.trials)
    assert more.computed == 4 * 3 + 3 * (more.best != first.best)
    assert more.trials.equals((direct := search(10)).trials)
    assert more.gain == direct.gain
    assert Results.load(tmp_path / "fresh").runs.equals(more.fresh.runs)
    with pytest.raises(ValueError, match="holds other work"):
        search(6, seed=1, out=tmp_path)


def test_new_splits_of_the_same_rows_are_no_new_data():
    for source, same in (synthetic(8, 0), True), ("synthetic", False):
        scenario = Scenario({"source": source, "held_out": 0.25}, play=DIRECT)
        found = tune(scenario, {"population.strategic": [0]}, "held_out_risk", replications=2)
        assert ("no new data" in str(found)) == same


def test_a_scenarios_own_sweep_gives_no_baseline():
    scenario = Scenario(SMALL, {"mechanism": "huber"}, DIRECT, sweep={"game.threshold": [1]})
    assert tune(scenario, {"game": {"threshold": (0.01, 1)}}, "ratio", 3, 2).gain is None
    with pytest.raises(ValueError, match=r"sweeps game\.threshold, which space lacks"):
        tune(scenario, {"population.n": [5, 6]})


@pytest.mark.parametrize(
    ("space", "options", "message"),
    [
        ({}, {}, "space must be a dict"),
        ({"game.p": (3, 2)}, {}, "range of game.p is empty"),
        ({"game.p": range(3, 3)}, {}, "range of game.p is empty"),
        ({"game.p": []}, {}, "game.p is empty"),
        ({"game.p": (2, math.inf)}, {}, "each end of the range of game.p"),
        ({"game.p": (1, 2, 3)}, {}, "choices as a list"),
        ({"game.pp": (2, 3)}, {}, "Did you mean p"),
        ({"game.p": (0.5, 3)}, {}, "game.p = 0.5"),
        ({"game.p": [2]}, {"measure": "raito"}, "Did you mean ratio"),
        ({"game.p": [2]}, {"budget": 0}, "budget"),
        ({"game.p": [2]}, {"replications": 1}, "replications"),
    ],
)
def test_bad_input(space, options, message):
    with pytest.raises(ValueError, match=message):
        tune(Scenario(SMALL, play=DIRECT), space, **{"replications": 2} | options)


def test_the_plot_shows_the_trials_and_the_fresh_estimates():
    found = tune(bowl, {"x": (-1, 2)}, "cost", 5, 3)
    drawn = {line.get_gid(): line.get_xydata() for line in plot_tuning(found, ax=new_axes()).lines}
    assert drawn["trials"].tolist() == found.trials[["x", "cost"]].to_numpy().tolist()
    assert drawn["winner"].tolist() == [[found.best["x"], found.estimate.value]]
    assert drawn["baseline"][0, 1] == found.baseline.value
    with pytest.raises(ValueError, match="'y' was not tuned"):
        plot_tuning(found, "y")


def test_the_gain_in_a_share_has_an_interval_even_if_every_pair_agrees():
    def failing(seed, x=1):
        return {"failed": bool(x)}

    found = tune(failing, {"x": [0]}, "failed", replications=3)
    sure = 0.025 ** (1 / 3)  # the least chance at which three in three is not a surprise
    assert found.gain == pytest.approx((1, sure - (1 - sure), 1))
    assert "no clear gain" in found._finding()


def test_a_winner_that_always_scores_alike_does_not_mean_that_seeds_are_idle():
    found = tune(lambda seed, x: {"cost": x * seed}, {"x": [0, 1]}, "cost", replications=3)
    assert "no new data" not in str(found)
    assert "no new data" in str(least(lambda x: x, {"x": [0, 1]}))


def test_any_value_of_a_range_can_win():
    assert least(lambda x: abs(x - 33_333), {"x": range(100_000)}).best == {"x": 33_333}
    assert repr(least(lambda x: abs(x), {"x": (-1, 2)}).best["x"]) == "0.0"


def test_a_tie_for_the_win_is_told():
    assert "2 other settings did just as well" in str(least(lambda x: max(x, 2), {"x": range(5)}))
    assert "just as well" not in str(least(lambda x: x, {"x": range(5)}))

"""A summary leaves out no run for how it ended, and mixes no scales."""

import io
import re
from contextlib import redirect_stdout

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from bestreply.agents import BestResponse, Honest, Imitator, Noisy, Population, Squared
from bestreply.games import CFA, Game, Logistic, LpRegression, Poisson, Regression
from bestreply.scenarios import Results, Scenario, compare, sweep, synthetic, synthetic_shares
from bestreply.sim import RandomOrder, Simulator
from bestreply.sim.results.statistics import statistics

MEAN = Game(LpRegression(), (0, 1))
SMALL = {"n": 10, "d": 1}


def test_a_summary_averages_every_run_that_did_not_raise():
    def measure(seed, scale):
        if seed % 5 == 0:
            raise ArithmeticError("no luck")
        status = {1: "cycle", 2: "budget"}.get(seed % 5, "equilibrium")
        return {"status": status, "value": scale * (seed % 7 + seed % 5)}

    results = sweep(measure, {"scale": [1, 10]}, 40)
    seeds, row = results.runs["seed"][:40], results.summary.iloc[1]
    values = 10 * (seeds % 7 + seeds % 5)[seeds % 5 > 0]
    counts = row[["runs", "error", "cycle", "budget", "rest"]].tolist()
    assert counts == [40, *((seeds % 5 == k).sum() for k in range(3)), 0]
    interval = stats.ttest_1samp(values, 0).confidence_interval()
    assert row[["value", "value_low", "value_high"]].tolist() == pytest.approx(
        [values.mean(), *interval]
    )
    assert "failed with ArithmeticError: no luck" in str(results)
    assert f"{2 * counts[3]:g} runs cut short" in str(results)


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=12))
def test_quartiles_are_numpys(values):
    found = statistics("v", np.array([*values, np.nan]))
    quartiles = [found["v_q1"], found["v_median"], found["v_q3"]]
    assert quartiles == pytest.approx(np.quantile(values, [0.25, 0.5, 0.75]), abs=1e-9)


def test_an_infinite_ratio_makes_the_mean_infinite_but_not_the_median():
    row = sweep(lambda seed: {"ratio": 1.0 if seed else np.inf}, replications=3).summary.iloc[0]
    assert row[["ratio", "ratio_median", "ratio_q3", "done"]].tolist() == [np.inf, 1, np.inf, 3]


def test_no_interval_leaves_what_a_count_or_a_share_can_be():
    def measure(seed, k):
        return {"count": 0 if seed else 90 * k, "share": bool(seed), "change": 0.5 if seed else 9.5}

    results = sweep(measure, {"k": [1, 2]}, 3)
    row = results.summary.iloc[0]
    assert row["count_low"] == 0
    assert (row["share_low"], row["share_high"]) == pytest.approx(binomtest(2, 3).proportion_ci())
    assert row["change_low"] < 0
    assert "30 (0 to 159)" in str(results)
    assert results.differences("k", 1)["count_low"][0] < 0


def test_differences_are_paired_over_all_runs_that_did_not_raise():
    def measure(seed, shift):
        if seed == 0 and shift == 3:
            raise ArithmeticError
        return {"status": "cycle" if seed == shift == 0 else "equilibrium", "v": seed % 999 + shift}

    table = sweep(measure, {"shift": [0, 2, 3]}, 9).differences("shift", 0)
    columns = ["shift", "equilibrium", "cycle", "error", "v", "v_low"]
    assert table[columns].to_numpy().tolist() == [[2, 8, 1, 0, 2, 2], [3, 8, 0, 1, 3, 3]]


def test_a_cycle_counts_by_its_mean():
    # The mean goes round 0.3 and 0.9 about the labels 0.4 and 0.5.
    def flip(view):
        return 0.3 if view.report > 0.6 else 0.9

    flip.deterministic = True
    results = sweep(lambda seed: Simulator(MEAN, Population([0.4, 0.5], strategy=flip)))
    risks = [np.mean((np.array([0.4, 0.5]) - z) ** 2) for z in (0.3, 0.9)]
    row = results.summary.iloc[0]
    assert row["cycle"] == 1
    assert row["ratio"] == pytest.approx(np.mean(risks) / 0.0025)
    assert row["strategic_gain"] == pytest.approx(0.0025 - np.mean(risks))
    assert row["last_ratio"] in [pytest.approx(risk / 0.0025) for risk in risks]


def test_noisy_play():
    people = Population([0.4, 0.5], strategy=Noisy(0.2))
    found = sweep(lambda seed: Simulator(MEAN, people, seed=seed).run(2000), replications=10)
    assert found.summary.ratio[0] == pytest.approx(3.67, abs=0.15)
    assert found.counts["budget"] == 10


def test_imitation_that_honesty_wins():
    graph = nx.complete_graph(10)

    def play(seed):
        people = synthetic(10, 1, seed).replace(preference=Squared(lie_cost=0.05))
        shares = {Imitator(graph, Honest()): 0.5, Imitator(graph, BestResponse()): 0.5}
        return Simulator(MEAN, people.mix(shares, seed=seed), RandomOrder(), seed=seed).run(300)

    found = sweep(play, replications=30)
    assert found.counts["budget"] == 0 < found.counts["rest"]
    assert found.summary.ratio[0] == pytest.approx(found.runs.ratio.mean())


def test_compare_on_one_yardstick():
    rules = [LpRegression(), LpRegression(1), CFA(1, 0.5)]
    found = compare({"n": 50, "d": 3}, mechanisms=rules, shares=[1], replications=5)
    assert found.summary.ratio[2] > 1.5 * found.summary.ratio[:2].max()
    assert str(found).count("mean squared error over that of the best linear fit") == 1
    for position in (0, 5, 10):
        run, row = found.replay(position), found.runs.iloc[position]
        x, y = np.c_[np.ones(50), run.people.x], run.people.y
        risk = np.mean((y - run.outcome.predictions) ** 2)
        assert row["ratio"] == pytest.approx(risk / (np.linalg.lstsq(x, y)[1][0] / 50))
        gain = np.mean((y - run.honest.predictions) ** 2) - risk
        assert row["strategic_gain"] == pytest.approx(gain, abs=1e-12)


def test_agents_who_play_by_different_losses_are_scored_by_one():
    # Agent 0 moves the median from 3 to 0. It gains 3 by squared loss, and agent 1 loses 9.
    people = Population([0, 0, 3, 3], owner=[0, 0, 0, 1])
    assert compare(people, ["lp", "erm"], [1], 1).runs["strategic_gain"][1] == pytest.approx(-3)
    assert compare(people, ["erm"], [1], 1).runs["strategic_gain"][0] == pytest.approx(-1)


CFA_KIND = {"kind": "cfa", "gamma": 1, "advice": 0.5}
RIDGE = {"kind": "logistic", "regularizer": {"kind": "ridge", "l2": 1}}
NO_INTERCEPT = {"kind": "logistic", "fit_intercept": False}


@pytest.mark.parametrize(
    ("mechanisms", "keys", "scale"),
    [
        ([CFA_KIND | {"kind": "lfa"}, CFA_KIND], {}, ("absolute error", "linear fit")),
        (["logistic", "poisson"], {}, ("squared error", "linear fit")),
        (["logistic", "lp"], {}, ("squared error", "linear fit")),
        (["logistic", NO_INTERCEPT], {}, ("squared error", "linear fit")),
        (
            ["poisson", RIDGE | {"kind": "poisson"}],
            {},
            ("Poisson deviance", "generalised linear fit"),
        ),
        (["erm", CFA_KIND], {}, ("absolute error", "constant")),
        (["generalized-median", CFA_KIND], {"play": {"q": 3}}, ("|error|^3", "constant")),
        (["lp", "lad"], {"game": {"benchmark": "constant"}}, ("squared error", "constant")),
        ([lambda x, y: y.mean()], {}, ("squared error", "linear fit")),
        (["lp", {"kind": "lp", "fit_intercept": False}], {}, ("squared error", "linear fit")),
    ],
)
def test_the_yardstick(mechanisms, keys, scale):
    summary = compare(SMALL, mechanisms, [0], 1, **keys).summary
    assert {*zip(summary["risk_name"], summary["benchmark"], strict=True)} == {scale}
    assert summary["ratio"].notna().all()


def test_two_deviances_are_two_scales():
    flat = {"source": "shares", "n": 10, "d": 0}
    assert {*compare(flat, ["logistic", "poisson"], [1], 1).runs["risk_name"]} == {"squared error"}

    def play(seed, loss):
        return Simulator(Game(Regression(loss)), synthetic_shares(10, 0, seed))

    found = sweep(play, {"loss": [Logistic(), Poisson()]}, 2)
    assert found.summary["risk_name"].tolist() == ["Logistic deviance", "Poisson deviance"]
    assert found.differences("loss", "Logistic")[["ratio", "risk"]].isna().all(axis=None)


def test_a_logistic_ratio_is_that_of_the_log_losses():
    classes = {"source": "shares", "n": 40, "d": 2, "trials": 1}
    found = compare(classes, ["logistic", RIDGE], [0], 1)
    people = found.replay(0).people
    fits = [LogisticRegression(C=c, tol=1e-12).fit(people.x, people.y) for c in (1e12, 0.5)]
    best, ridge = (log_loss(people.y, fit.predict_proba(people.x)) for fit in fits)
    assert found.runs["risk"].tolist() == pytest.approx([2 * best, 2 * ridge])
    assert found.runs["ratio"].tolist() == pytest.approx([1, ridge / best])


def test_a_run_with_no_fit_fails_alone_and_leaves_the_yardstick():
    classes = {"source": "shares", "n": 6, "d": 2, "trials": 1}
    found = compare(classes, ["logistic", "lp"], [1], 12)
    runs, failed = found.runs, found.runs["status"] == "error"
    assert failed[0]
    assert 3 < failed.sum() < 12
    assert runs["error"][failed].str.startswith("NoFit: no fit exists").all()
    assert {*runs["risk_name"][~failed]} == {"squared error"}

    # With a penalty the fit exists, but the least deviance is still not reached.
    ridge = compare(classes, [RIDGE], [1], 12)
    row = ridge.summary.iloc[0]
    assert row["withheld"] + row["error"] == failed.sum()
    assert row["ratio"] == pytest.approx(ridge.runs["ratio"].mean())
    assert f"lacks {row['withheld']} runs" in str(ridge)


def test_a_printout_accounts_for_every_failure():
    def play(seed):
        return Simulator(Game(Regression(Logistic())), Population([0, 2 + seed if seed else 1]))

    text = str(sweep(play, replications=6))
    assert text.count("1 failed with ValueError: Regression(Logistic()) needs every label") == 3
    assert "2 more failed" in text


def test_tied_fits_are_counted():
    found = sweep(Scenario({"d": 0}, {"mechanism": "lad"}), {"population.n": [4, 5]}, 3)
    assert found.summary["tied"].tolist() == [3, 0]
    assert "In 3 runs, the tie rule chose" in str(found)
    assert "tied" in str(found.replay(0))
    assert "tied" not in str(found.replay(3))


def test_the_yardstick_is_that_of_the_last_phase_and_of_a_replayed_row():
    events = [{"kind": "change-game", "game": {"mechanism": "lp"}}]
    axes = {"events.0.game.mechanism": ["lp", CFA_KIND]}
    scenario = Scenario(SMALL, {"mechanism": "lp"}, events=events, sweep=axes)
    runs = sweep(scenario).runs
    assert runs["benchmark"].tolist() == ["linear fit"] * 2
    run = scenario.run({"events.0.game.mechanism": runs.iloc[1, 0]})
    assert run.ratio_at(2) == runs["ratio"][1]


def test_a_new_mechanism_rescores_the_stored_ones(tmp_path):
    def run(*mechanisms, out=tmp_path):
        return compare(SMALL, mechanisms, [1], 2, out=out)

    run("erm")
    both = run("erm", "lp")
    pd.testing.assert_frame_equal(both.runs, run("erm", "lp", out=None).runs)
    assert (both.computed, run("erm").computed, run("lp").computed) == (4, 0, 0)


def test_no_features_is_no_other_scale():
    summary = sweep(Scenario(SMALL), {"population.d": [0, 1]}).summary
    assert summary["benchmark"].tolist() == ["linear fit"] * 2
    counts = Scenario({"source": "counts", "n": 6}, {"mechanism": "poisson"})
    summary = sweep(counts, {"population.d": [0, 1]}).summary
    assert summary["benchmark"].tolist() == ["generalised linear fit"] * 2


def test_a_functions_scales_are_kept_apart():
    def play(seed, p):
        rule = CFA(1, 0.5) if p == 1 or p == seed == 0 else LpRegression(p or 2)
        return Simulator(Game(rule), synthetic(10, 1, seed))

    results = sweep(play, {"p": [2, 3, 1, 0]}, 2)
    assert results.summary["ratio"].notna().tolist() == [True, True, True, False]
    assert results.summary["risk_name"][3] == "differs by run"
    differences = results.differences("p", 2)
    for measure in ("ratio", "risk", "strategic_gain"):
        assert differences[measure].notna().tolist() == [True, False, False]
    assert differences["moves"].notna().all()
    assert str(results).count("Ratio: mean") == 2


def test_results_print_on_a_windows_console():
    results = sweep(lambda seed, name: {"v": seed}, {"name": ["γ"]}, 2)
    with redirect_stdout(io.TextIOWrapper(raw := io.BytesIO(), "cp1252", write_through=True)):
        print(results, sweep(Scenario(SMALL, {"max_lie": "5%"}), replications=2))
        assert b"\\u03b3" in raw.getvalue()


def test_a_scenario_can_play_on_after_it_has_settled():
    run = Scenario(SMALL, play={"max_rounds": 300, "until_settled": False}).run()
    assert run.rounds == 300 > Scenario(SMALL).run().rounds
    with pytest.raises(ValueError, match=r"needs play\.max_rounds"):
        Scenario(SMALL, play={"until_settled": False})


def test_mechanisms_go_by_their_names_and_a_new_name_costs_no_run(tmp_path):
    rules = {"=1+1": LpRegression(), "_$lad$": "lad", "<b>": CFA_KIND}
    found = compare(SMALL, rules, [1], 2, out=tmp_path)
    assert found.summary["game.mechanism"].tolist() == [*rules]
    assert all(name in str(found) for name in rules)
    assert pd.read_csv(tmp_path / "summary.csv")["game.mechanism"][0] == "'=1+1"
    assert found.replay(2).game.mechanism == LpRegression(1)
    for name, rule in rules.items():
        by_rule = found.differences("game.mechanism", rule)
        assert {*by_rule["game.mechanism"]} == {*rules} - {name}
        pd.testing.assert_frame_equal(by_rule, found.differences("game.mechanism", name))

    unnamed = compare(SMALL, [*rules.values()], [1], 2, out=tmp_path)
    assert (unnamed.computed, [*unnamed.runs["ratio"]]) == (0, [*found.runs["ratio"]])
    for rule in LpRegression(), CFA_KIND:
        assert len(Results.load(tmp_path).differences("game.mechanism", rule)) == 2
    with pytest.raises(ValueError, match="a name must be text"):
        compare(SMALL, {1: "lp"})


def test_a_baseline_is_the_object_itself_among_those_that_look_alike():
    rules = [lambda: 1, lambda: 10]
    results = sweep(lambda seed, rule: {"v": rule()}, {"rule": rules})
    assert [results.differences("rule", rule)["v"][0] for rule in rules] == [9, -9]
    with pytest.raises(ValueError, match="takes the values"):
        results.differences("rule", lambda: 1)
    with pytest.raises(ValueError, match="more than once"):
        compare(SMALL, {"a": "lp", "b": "lp"}, [0], 1).differences("game.mechanism", "lp")


def test_weighted_costs_are_scales_of_their_own():
    people = SMALL | {"preference": {"kind": "asymmetric", "over": 1, "under": 1}}
    key = "population.preference.over"
    results = sweep(Scenario(people), {key: [1, 10]})
    names = ["absolute error", "absolute error (× 10 over, × 1 under)"]
    assert results.summary["cost_name"].tolist() == names
    assert results.differences(key, 1)["strategic_gain"].isna().all()


def test_a_largest_error_is_no_mean():
    assert "Ratio: largest error over" in str(sweep(Scenario(SMALL, play={"q": np.inf})))


def test_a_notebook_shows_a_scenario_and_its_results_as_tables():
    def cells(result):
        return re.findall(r"<t[dh] [^>]*>(.*?)</t[dh]>", result._repr_html_())

    scenario = Scenario(SMALL, sweep={"game.p": [2, 3]}, events=[{"kind": "leave", "agents": [0]}])
    facts = dict(zip(*[iter(cells(scenario))] * 2, strict=True))
    assert facts.items() >= {("population.n", "10"), ("game.p", "each of [2, 3]")}
    assert facts["events.0.kind"] == "leave"
    results = sweep(lambda seed, name: {"v": 2.5}, {"name": ["<b>"]})
    assert cells(results) == ["name", "runs", "done", "v", "&lt;b&gt;", "1", "1", "2.5"]


def test_a_difference_of_flags_keeps_its_width_when_all_pairs_agree():
    row = sweep(lambda seed, k: {"won": k == 1}, {"k": [0, 1]}, 3).differences("k", 0).iloc[0]
    least = 0.025 ** (1 / 3)  # of a share, after 3 of 3
    assert [row.won, row.won_low, row.won_high] == pytest.approx([1, least - (1 - least), 1])

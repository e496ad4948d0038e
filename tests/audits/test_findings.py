"""The model check, the motives, the worst case and the advice, against independent answers."""

import base64
import itertools
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog, lsq_linear
from scipy.special import expit

from bestreply.agents import BestResponse, Honest
from bestreply.games import Game, Huber, Impartial, LpRegression, Power, Regression, TrimmedMean
from bestreply.reports import new_axes, write_audit_page
from bestreply.reports.plots.audit import audit_figures
from bestreply.scenarios import audit
from bestreply.sim import Simulator, equilibrium

CASES = Path(__file__).parents[1] / "cases" / "tables"
REMEDY, MODEL = "Which rule would stop it?", "How good is the honest fit?"


def quick(source, label, *arguments, **options):
    source = CASES / source if isinstance(source, str) else source
    return audit(source, label, *arguments, **{"effort": 0.01} | options)


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def shops(rows=24, agents=6, seed=4):
    rng = np.random.default_rng(seed)
    x, who = rng.standard_t(2, rows), np.arange(rows) % agents
    y = 50 + 2 * x + rng.normal(0, 3, agents)[who] + rng.normal(0, 2, rows)
    return pd.DataFrame({"who": [f"s{k}" for k in who], "x": x, "y": y})


def design(frame):
    return np.column_stack([np.ones(len(frame)), frame["x"]])


def hat(frame):
    return design(frame) @ np.linalg.pinv(design(frame))


@pytest.fixture(scope="module")
def found():
    return audit(shops(), "y", agent="who", effort=0.1)


def test_parts_that_add_up_to_the_label_stop_the_audit(only):
    only("ols")
    with pytest.raises(ValueError, match=r"^'members', 'guests' add up to the label.*`exclude`"):
        quick("parts_sum_to_label.csv", "visits", agent="shop")
    ols = quick("parts_sum_to_label.csv", "visits", ["temp"], "shop", effort=0.05).mechanisms["ols"]
    assert (round(ols.honest_rmse, 3), round(ols.rmse, 3)) == (7.061, 8.297)


def test_more_features_than_rows_stop_the_audit():
    with pytest.raises(ValueError, match=r"7 features for 6 rows.*'wk7'"):
        quick("wide.csv", "wk8", agent="shop")


@pytest.mark.parametrize("unit", [1e-9, 1, 1e12])
@pytest.mark.parametrize(("weight", "words"), [(1, "is a copy of"), (-2.5, "exactly determines")])
def test_any_exact_fit_is_named(unit, weight, words):
    frame = shops().assign(y=lambda t: unit * t["y"], leak=lambda t: weight * t["y"])
    with pytest.raises(ValueError, match=f"^'leak' {words} the label"):
        quick(frame, "y")


def test_a_nearly_exact_fit_is_questioned():
    frame = shops().assign(leak=lambda t: t["y"].round(2))
    assert "nearly exact" in quick(frame, "y").findings()[MODEL]


def test_items_that_nobody_shares_stop_the_audit():
    with pytest.raises(ValueError, match="no value of 'x' is on more than one row"):
        quick(shops(), "y", agent="who", item="x")


def test_a_weak_fit_is_shown_beside_one_with_a_level_for_each_agent(only):
    only("ols", "impartial")
    weak = quick("panel.csv", "sales", agent="shop", effort=0.05)
    named = quick("panel.csv", "sales", ["shop", "temp"], "shop", effort=0.05)
    ols, levels = named.mechanisms["ols"], weak.with_levels
    assert (round(weak.r_squared, 4), named.with_levels) == (0.0002, None)
    assert (levels.honest_rmse, levels.rmse) == pytest.approx((ols.honest_rmse, ols.rmse))
    for text in f"explains {100 * weak.r_squared:.2g}%", "hardly better", "33.72":
        assert text in weak.findings()[MODEL]

    limited = quick("panel.csv", "sales", ["shop", "temp"], "shop", max_lie="10%", effort=0.05)
    assert (round(ols.honest_rmse, 2), round(limited.by_motive["lower"].rmse, 1)) == (33.72, 163.6)
    assert "could take the error to 163.6" in limited.headline()
    assert "385% if they want lower" in " ".join(limited.findings().values())
    impartial = named.mechanisms["impartial"]
    assert (impartial.status, impartial.error) == ("not_played", None)
    assert "'shop=elm'" in impartial.reason


def test_the_worst_case_is_that_of_all_groups(found):
    people, errors = found.table.people, {}
    for liars in itertools.product((False, True), repeat=6):
        mixed = people.replace(strategy=[BestResponse() if lies else Honest() for lies in liars])
        run = Simulator(Game(LpRegression()), mixed).run()
        lies = np.abs(run.reports - people.y)[np.array(liars)[people.owner]]
        errors[tuple(people.names[list(liars)])] = run.outcome.risk**0.5, lies
    worst = max(errors, key=lambda group: errors[group][0])
    assert (found.worst.agents, found.worst.who) == (worst, "some")
    assert found.worst.rmse == pytest.approx(errors[worst][0])
    assert found.worst.mean_lie == pytest.approx(errors[worst][1].mean())
    assert all(name in found.headline() for name in worst[:3])


@pytest.mark.parametrize("agent", ["who", None])
def test_the_harm_of_each_agent_alone(agent, only):
    only("ols")
    frame = shops()
    found, matrix, y = quick(frame, "y", agent=agent), hat(frame), frame["y"].to_numpy()
    miss, owner, expected = y - matrix @ y, found.table.people.owner, []
    for own in owner == np.unique(owner)[:, None]:
        room = y.min() - y[own], y.max() - y[own]
        lie = lsq_linear(matrix[np.ix_(own, own)], miss[own], room, "bvls", 1e-14).x
        expected.append(rms(miss - matrix[:, own] @ lie) - rms(miss))
    np.testing.assert_allclose(found.agents["harm_alone"], expected, atol=1e-6)
    assert found.worst.rmse >= rms(miss) + max(expected) - 1e-6


def test_among_many_agents_the_worst_case_is_no_milder_than_either_sides(only):
    only("ols")
    frame = shops(2000, 50)
    found = quick(frame, "y", effort=0.1)
    miss = frame["y"] - design(frame) @ np.linalg.lstsq(design(frame), frame["y"])[0]
    for liars in miss > 0, miss < 0:
        cast = [BestResponse() if lies else Honest() for lies in liars]
        solved = equilibrium(Game(LpRegression()), found.table.people.replace(strategy=cast))
        assert found.worst.rmse >= solved.outcome.risk**0.5
    assert found.worst.rmse == pytest.approx(rms(hat(frame) @ found.worst_result.reports - frame.y))
    assert found.worst.rmse > found.mechanisms["ols"].rmse


@pytest.mark.parametrize(("motive", "sign"), [("lower", -1), ("higher", 1)])
def test_a_push_is_each_agents_best_report(motive, sign, only):
    only("ols")
    # The first shop's rows lie so far out that one of them pulls its predictions the other way.
    x, y = [10, 10, -10, *np.linspace(-1, 1, 12)], [7, 9, 4, 3, 5, 2, 6, 1, 8, 4, 4, 7, 2, 6, 3]
    frame = pd.DataFrame({"who": list("aaabbbcccdddeee"), "x": x, "y": y})
    y, matrix = frame["y"].to_numpy(float), hat(frame)
    room = np.column_stack([np.maximum(0.8 * y, 1), np.minimum(1.2 * y, 9)])
    reports = y.copy()
    for own in np.arange(15).reshape(5, 3):
        reports[own] = linprog(-sign * matrix[np.ix_(own, own)].sum(axis=0), bounds=room[own]).x
    assert (sign * (reports - y) < 0).any()
    found = quick(frame, "y", agent="who", motive=motive, max_lie="20%", bounds=(1, 9))
    assert found.by_motive[motive].rmse == pytest.approx(rms(matrix @ reports - y))
    assert found.worst.rmse >= found.by_motive[motive].rmse
    assert "within 20% of its true value, and from 1 to 9" in " ".join(found.assumptions())
    assert found.by_motive[motive].rmse == found.mechanisms["ols"].rmse


def test_a_median_is_not_offered_against_a_push():
    found = quick(shops(), "y", motive="lower")
    assert "mpartial least squares" in found.findings()[REMEDY]
    assert [key for key, rule in found.mechanisms.items() if rule.strategyproof] == ["impartial"]


def test_the_impartial_rule_and_its_held_out_rows():
    frame, held = shops(), np.random.default_rng(0).choice(24, 6, replace=False)
    impartial = quick(frame, "y", agent="who", holdout="25%").mechanisms["impartial"]

    def misses(known, asked):
        for name, own in asked.groupby("who"):
            others = known[known["who"] != name]
            yield from design(own) @ np.linalg.lstsq(design(others), others["y"])[0] - own["y"]

    assert impartial.rmse == pytest.approx(rms([*misses(frame, frame)]))
    unseen = rms([*misses(frame.drop(index=held), frame.iloc[held])])
    assert impartial.held_out.rmse == pytest.approx(unseen)


def test_huber_uses_the_threshold_that_it_states():
    found = quick(shops(), "y")
    game = Game(Regression(Huber(threshold := found.menu.huber_threshold)))
    misses = hat(shops()) @ shops()["y"] - shops()["y"]
    assert threshold == pytest.approx(1.345 * 1.4826 * misses.abs().median())
    ratio = equilibrium(game, found.table.people).outcome.ratio
    assert found.mechanisms["huber"].ratio == pytest.approx(ratio)


def test_yes_and_no_get_a_logistic_fit_and_no_flat_advice():
    found, frame = quick("binary.csv", "left"), pd.read_csv(CASES / "binary.csv")
    x, weights = np.column_stack([np.ones(24), frame["age"]]), np.zeros(2)
    for _ in range(30):
        z = expit(x @ weights)
        weights += np.linalg.solve((x.T * z * (1 - z)) @ x, x.T @ (frame["left"] - z))
    assert found.baseline == "logistic"
    assert found.mechanisms["logistic"].honest_rmse == pytest.approx(rms(z - frame["left"]))
    assert found.mechanisms["lad"].flat
    assert re.search("Least absolute deviations .* one value for all", str(found))
    assert [found.as_dict()["by_motive"][k]["rmse"] for k in ("lower", "higher")] == [None] * 2
    assert "no fit at all" in found.headline()


def test_a_flat_fit_is_not_advised_though_it_is_the_best_safe_one():
    frame = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6, 7, 30], "y": [5, 5, 5, 9, 5, 5, 5, 5]})
    found = quick(frame, "y", bounds=(0, 10))
    assert found.mechanisms["lad"].rmse < found.mechanisms["impartial"].rmse
    assert "take impartial least squares" in found.findings()[REMEDY]


def test_separable_classes_are_no_error_and_their_scaled_axis_says_so(tmp_path, only):
    only("logistic", "logistic_ridge")
    found = quick(pd.DataFrame({"x": [1, 2, 3, 7, 8, 9], "y": ["No"] * 3 + ["Yes"] * 3}), "y")
    logistic = found.mechanisms["logistic"]
    assert (logistic.status, logistic.error, found.baseline) == (
        "not_played",
        None,
        "logistic_ridge",
    )
    assert "separate Yes from No" in logistic.reason
    page = write_audit_page(found, tmp_path / "a.html").read_text(encoding="utf-8")
    plots = map(base64.b64decode, re.findall(r"svg\+xml;base64,([\w+/=]+)", page))
    assert {name for plot in plots for name in re.findall(rb">(x|x, scaled)<", plot)} == {
        b"x, scaled"
    }


def test_ridge_is_drawn_so_that_least_squares_shows_through(only):
    only("ols", "ridge")
    found = audit(pd.DataFrame({"x": [1, 2, 3, 7, 8, 9], "y": [2, 1, 5, 6, 9, 7]}), "y")
    ax = audit_figures(found)["shares"].draw(ax=new_axes())
    for lines in ax.lines, ax.get_legend().get_lines():
        under, over = lines[:2]
        assert (under.is_dashed(), over.is_dashed(), over.get_fillstyle()) == (False, True, "none")


def test_a_panel_of_marks():
    marks = np.array([[2, 3, 7], [5, 9, 4.0]])
    frame = pd.DataFrame({"judge": list("abc") * 2, "dive": list("xxxyyy"), "y": marks.ravel()})
    found = quick(frame, "y", agent="judge", item="dive", bounds=(0, 10), effort=0.1)
    rules, medians = found.mechanisms, np.median(marks, axis=1)[:, None]
    assert rules["mean"].honest_rmse == pytest.approx(rms(marks - marks.mean(axis=1)[:, None]))
    # The equilibrium is the median of the marks and the phantoms 0, 10/3, 20/3 and 10.
    assert rules["mean"].rmse == pytest.approx(rms(marks - [[10 / 3], [5]]))
    assert rules["median"].rmse == rules["trim1"].rmse == pytest.approx(rms(marks - medians))
    assert (rules["trim2"].status, "item 'x'" in rules["trim2"].reason) == ("not_played", True)
    assert found.by_motive["higher"].shift == pytest.approx(np.ptp(marks) / 10)
    pushed = quick(frame, "y", agent="judge", item="dive", motive="lower")
    assert "None is proved to stop agents who want lower" in pushed.findings()[REMEDY]


def test_a_trimmed_mean_shows_the_worse_of_play_and_the_firm_equilibrium(only):
    only("trim1")
    shown = set()
    for marks in ([9, 8, 7, 6, 6], [5, 5, 5, 9, 8], [8, 10, 2, 2, 8], [1, 9, 7, 3, 0]):
        frame = pd.DataFrame({"judge": list("abcde"), "dive": "x", "y": marks})
        found = quick(frame, "y", agent="judge", item="dive", bounds=(0, 10), effort=0.02)
        # The firm score is the median of the marks and these phantoms (Renault and Trannoy).
        firm = rms(frame["y"] - np.median([*marks, 0, 0, 10 / 3, 20 / 3, 10, 10]))
        run = Simulator(Game(TrimmedMean(1), (0, 10)), found.table.people).run()
        played, trim = run.outcome.risk**0.5, found.mechanisms["trim1"]
        assert trim.worst_rmse >= trim.rmse == pytest.approx(max(firm, played))
        words = "one of many equilibria" if played > firm + 1e-6 else "firm equilibrium"
        assert words in str(found)
        shown.add(trim.which_equilibrium)
    assert shown == {"firm", "play"}


def test_a_trimmed_mean_that_can_only_be_played_says_so(only):
    only("mean", "trim1")
    frame = pd.DataFrame({"judge": list("aabcd"), "dive": "x", "y": [5, 6, 6, 7, 9]})
    found = quick(frame, "y", agent="judge", item="dive", bounds=(0, 10))
    assert [v.which_equilibrium for v in found.mechanisms.values()] == [None, "only_play"]
    assert "others may be far worse" in " ".join(found.assumptions())
    assert "trimmed" not in found.findings()[REMEDY] + found.headline()


def test_repeated_marks_void_the_medians_proof_and_have_a_limit():
    frame = pd.DataFrame({"judge": list("aabc"), "dive": "x", "y": [1, 2, 4, 8]})
    assert not quick(frame, "y", agent="judge", item="dive").mechanisms["median"].strategyproof
    with pytest.raises(ValueError, match="hold 24,000 rows, and the limit is 20,000"):
        quick(pd.concat([frame] * 6000), "y", agent="judge", item="dive")


@pytest.mark.parametrize("agent", ["who", None])
def test_an_own_rule_is_the_baseline(agent, only):
    only("ols")

    def line(x, y):
        return np.polyval(np.polyfit(x[:, 0], y, 1), x[:, 0])

    frame = shops(6, 3)
    found = quick(frame, "y", agent=agent, mechanism=line, effort=0.3)
    own, ols = found.mechanisms["own"], found.mechanisms["ols"]
    assert (found.baseline, own.exact, own.ratio) == ("own", False, None)
    assert own.honest_rmse == pytest.approx(ols.honest_rmse)
    assert own.best_gain == pytest.approx(ols.best_gain, rel=1e-3)
    assert "under your rule (line)" in found.headline()
    json.dumps(found.as_dict())


def test_an_own_built_in_rule_is_exact_and_one_that_copies_the_labels_is_refused(only):
    only("ols")
    found = quick(shops(), "y", agent="who", mechanism=LpRegression(), effort=0.05)
    assert found.mechanisms["own"].exact
    assert found.mechanisms["own"].rmse == pytest.approx(found.mechanisms["ols"].rmse)
    with pytest.raises(ValueError, match="fits every row exactly"):
        quick(shops(), "y", mechanism=lambda x, y: y)


def test_least_squares_is_audited_alike_however_it_is_written(only):
    only("ols")
    frame = shops(6, 3)
    rules = LpRegression(), Regression(Power(2)), LpRegression(solver="cvxpy")
    usual, same, slow = (quick(frame, "y", agent="who", mechanism=r, effort=1e-3) for r in rules)
    assert same.mechanisms["own"].rounds == usual.mechanisms["own"].rounds
    pd.testing.assert_frame_equal(same.agents, usual.agents)
    assert slow.agents["harm_alone"].iloc[0] == pytest.approx(
        usual.agents["harm_alone"].iloc[0], rel=0.05
    )


def test_an_own_classifier_is_sent_only_yes_and_no():
    def vote(x, y):
        assert set(y) <= {0, 1}
        return float(y.mean() >= 0.5)

    frame = pd.DataFrame({"who": list("aaabb"), "x": [1, 4, 2, 3, 5], "y": [0, 0, 1, 1, 1]})
    found = quick(frame, "y", agent="who", mechanism=vote)
    assert found.agents["gain_alone"]["a"] == pytest.approx((2 / 3) ** 0.5 - (1 / 3) ** 0.5)


def test_nobody_pushes_an_own_impartial_rule(only):
    only("ols")
    found = quick(shops(), "y", agent="who", mechanism=Impartial(LpRegression()))
    assert [each.shift for each in found.by_motive.values()] == [0, 0, 0]
    assert found.findings()[REMEDY].startswith("None is needed")


def test_play_beyond_the_budget_is_estimated_from_a_sample_and_says_so(only):
    only("ols", "p3")
    found = quick(shops(3000, 10), "y", agent="who", effort=0.02)
    ols, p3 = found.mechanisms["ols"], found.mechanisms["p3"]
    assert ols.sampled_rows is None
    assert 100 < p3.sampled_rows < 3000
    assert "~ A rough estimate" in " ".join(str(found).split())
    whole = Simulator(Game(LpRegression(3)), found.table.people, search_budget=16).run(p3.rounds)
    assert p3.rmse == pytest.approx(whole.average.risk**0.5, rel=0.1)


def test_play_that_wanders_is_given_by_its_long_run(only):
    only("ols")
    found = quick(shops(), "y", agent="who", effort=2e-4)
    ols = found.mechanisms["ols"]
    run = Simulator(Game(LpRegression()), found.table.people).run(ols.rounds)
    assert (ols.status, ols.rounds > 2) == ("budget", True)
    assert ols.rmse == pytest.approx(run.average.risk**0.5)
    assert ols.rmse != pytest.approx(run.outcome.risk**0.5)


def leavers(rows=24, agents=6):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    y = (x + 1.5 * rng.normal(size=rows) > 0).astype(int)
    return pd.DataFrame({"who": np.arange(rows) % agents, "x": x, "y": y})


@pytest.mark.parametrize(("features", "max_lie"), [([], "10%"), ([], 0.5), (["x"], "10%")])
def test_a_limit_that_forbids_lying_about_yes_and_no_gives_no_all_clear(features, max_lie):
    with pytest.raises(ValueError, match=r"`max_lie` cannot.*Yes"):
        quick(leavers(), "y", features, "who", max_lie=max_lie)


def test_a_push_that_leaves_no_fit_is_searched_among_fewer_agents(only):
    only("logistic")
    frame = leavers()
    found = quick(frame, "y", ["x"], "who", motive="lower", effort=0.05)
    x, weights = design(frame), np.zeros(2)
    reports = np.where(frame["who"].isin(map(int, found.worst.agents)), 0, frame["y"])
    for _ in range(50):
        z = expit(x @ weights)
        weights += np.linalg.solve((x.T * z * (1 - z)) @ x, x.T @ (reports - z))
    assert found.worst.rmse == pytest.approx(rms(z - frame["y"]))
    assert found.worst.rmse > 1.2 * found.mechanisms["logistic"].honest_rmse
    assert all(text in found.headline() for text in (f"{found.worst.rmse:.3f}"[:4], "no fit"))


def test_each_finding_from_a_sample_or_unsettled_play_says_so(only):
    only("logistic")
    found = quick(leavers(600, 150), "y", ["x"], "who")
    base, said = found.mechanisms["logistic"], found.findings()
    asks = "How far", "Who would pay", "What if"
    marked = [f"from {base.sampled_rows} rows" in said[k] for k in said if k.startswith(asks)]
    assert marked == [True] * 3
    assert found.worst.status == "budget"
    assert re.search(r"Logistic regression +\S+ +~\S+ +~?\S+\*", str(found))


def test_a_rule_with_a_proof_is_listed_with_it():
    frame = pd.DataFrame({"judge": list("abc"), "dive": "x", "y": [1, 2, 7]})
    found = quick(frame, "y", agent="judge", item="dive")
    assert re.search("Mean trimmed by 1 .* strategyproof", str(found))


def test_a_push_that_moves_nothing_is_not_called_a_fall():
    found = quick(pd.DataFrame({"y": [0, 0, 1]}), "y")
    assert re.findall("If all want.*", " ".join(found.findings().values()).strip()) == [
        "If all want higher, predictions would rise by 1 on average."
    ]


def test_no_agent_can_join_or_leave_the_worst_group_and_make_it_worse(only):
    only("ols")
    found = quick(shops(20), "y", ["x"], effort=0.3)
    people, group = found.table.people, np.isin(found.table.rows, found.worst.agents)
    for liars in group ^ np.eye(20, dtype=bool):
        mixed = people.replace(strategy=[BestResponse() if lies else Honest() for lies in liars])
        risk = equilibrium(Game(LpRegression()), mixed).outcome.risk
        assert risk**0.5 <= found.worst.rmse + 1e-6

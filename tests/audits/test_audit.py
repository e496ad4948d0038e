import inspect
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import lsq_linear

from bestreply.agents import BestResponse, Honest
from bestreply.games import CFA, Game, LpRegression, SolverError, Within
from bestreply.scenarios import audit
from bestreply.sim import Simulator, certify
from bestreply.tables import read_table

QUICK = 0.02  # an effort that buys few random draws
REMEDY = "Which rule would stop it?"


def stores(rows=30, agents=5):
    rng = np.random.default_rng(1)
    area, store = rng.uniform(1, 9, rows), np.arange(rows) % agents
    sales = 10 + 3 * area + 4 * store + rng.normal(0, 2, rows)
    return pd.DataFrame({"store": [f"s{k}" for k in store], "area": area, "sales": sales})


def hat(frame):
    design = np.column_stack([np.ones(len(frame)), frame["area"]])
    return design @ np.linalg.pinv(design)


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


@pytest.fixture(scope="module")
def grouped():
    return audit(stores(), "sales", agent="store", effort=0.2)


@pytest.fixture(scope="module")
def single():
    return audit(stores(), "sales", effort=0.2)


def test_the_tug_of_war_in_closed_form():
    found = audit(pd.DataFrame({"y": [0.4, 0.5]}), "y", bounds=(0, 1))
    ols = found.mechanisms["ols"]
    assert (ols.honest_rmse, ols.rmse, ols.ratio) == pytest.approx((0.05, 0.005**0.5, 2))
    np.testing.assert_allclose(found.agents["gain_alone"], [0.05, 0.05])
    np.testing.assert_allclose(found.agents["gain"], [-0.05, 0.05])
    assert "rise from 0.05 to 0.07071 (by 41%)" in found.headline()
    half = found.by_share.query("mechanism == 'ols' and share == 0.5").iloc[0]
    assert (half["honest_harm"], half["strategic_gain"]) == pytest.approx((0.05, 0.05))


@pytest.mark.parametrize("fixture", ["single", "grouped"])
def test_lone_gains_match_an_independent_solver(fixture, request):
    found, frame = request.getfixturevalue(fixture), stores()
    y, matrix, owner = frame["sales"].to_numpy(), hat(frame), found.table.people.owner
    miss, expected = y - matrix @ y, []
    for agent in range(owner.max() + 1):
        own = owner == agent
        room = y.min() - y[own], y.max() - y[own]
        best = lsq_linear(matrix[np.ix_(own, own)], miss[own], room, "bvls", 1e-14)
        expected.append(rms(miss[own]) - rms(best.fun))
    np.testing.assert_allclose(found.agents["gain_alone"], expected, atol=1e-6)
    assert not found.mechanisms["ols"].gain_is_lower_bound


def test_errors_are_those_of_a_certified_equilibrium(grouped):
    frame, ols, reports = stores(), grouped.mechanisms["ols"], grouped.result.reports
    assert certify(Game(LpRegression()), grouped.table.people, reports).holds
    assert ols.rmse == pytest.approx(rms(hat(frame) @ reports - frame["sales"]))
    assert ols.ratio == pytest.approx((ols.rmse / ols.honest_rmse) ** 2)


def test_lad_is_recommended_only_with_one_row_each(single, grouped):
    assert single.mechanisms["lad"].strategyproof
    assert single.findings()[REMEDY].startswith("Least absolute deviations has the least worst")
    assert "It is proved" in single.findings()[REMEDY]
    assert "take impartial least squares" in grouped.findings()[REMEDY]
    lad = grouped.mechanisms["lad"]
    assert (lad.exact, lad.strategyproof) == (False, False)
    assert lad.ratio == pytest.approx((lad.rmse / grouped.mechanisms["ols"].honest_rmse) ** 2)
    assert lad.gain_is_lower_bound


def test_a_simple_lie_is_found_and_is_really_available():
    # The first agent can move the median from 1 to its own mean of 1/3, or its own median of 0.
    frame = pd.DataFrame({"who": list("aaabb"), "y": [0, 0, 1, 1, 1.5]})
    found = audit(frame, "y", agent="who", effort=QUICK)
    assert found.agents["gain_alone_lad"]["a"] == pytest.approx((2 / 3) ** 0.5 - (2 / 9) ** 0.5)
    assert found.agents["gain_alone_erm"]["a"] == pytest.approx(1 / 3)
    assert found.mechanisms["cfa"].strategyproof
    assert not found.mechanisms["erm"].strategyproof


def test_each_point_of_the_lie_curve_is_an_audit_with_that_limit(grouped, only):
    only("ols")
    point = grouped.by_lie.query("mechanism == 'ols' and max_lie == 0.1").iloc[0]
    y = grouped.table.people.y
    limits = {"bounds": (y.min(), y.max()), "max_lie": 0.1 * np.ptp(y)}
    narrow = audit(stores(), "sales", agent="store", effort=0.05, **limits)
    assert point["ratio"] == narrow.mechanisms["ols"].ratio
    capped = audit(stores(), "sales", agent="store", max_lie="10%", effort=0.05)
    assert np.max(np.abs(capped.result.reports - y) / y) == pytest.approx(0.1)
    assert "within 10% of its true value" in " ".join(capped.assumptions())


def test_a_plain_max_lie_is_an_amount():
    found = audit(stores(), "sales", max_lie=0.5, effort=QUICK)
    assert np.abs(found.result.reports - found.table.people.y).max() == pytest.approx(0.5)
    assert "by at most 0.5," in found.headline()


@pytest.mark.parametrize(
    ("bounds", "words"),
    [
        ((0, np.inf), "value, and from 0 up."),
        ((-np.inf, np.inf), "value."),
        (([0, 1], 99), "value, and within its own bounds, from 0 to 99."),
    ],
)
def test_both_limits_are_stated(bounds, words, only):
    only("ols")
    found = audit(pd.DataFrame({"y": [40, 50]}), "y", bounds=bounds, max_lie=3, effort=QUICK)
    assert f"Bounds: each report is within 3 of its true {words}" in found.assumptions()


def test_every_option_of_the_reader_is_an_audits_own_keyword():
    ours, readers = (inspect.signature(f).parameters for f in (audit, read_table))
    assert {name: ours[name].default for name in readers} == {
        name: parameter.default for name, parameter in readers.items()
    } | {"label": None}  # which a Table does without
    with pytest.raises(TypeError, match=r"^audit\(\) .* 'agnet'"):
        audit(stores(), "sales", agnet="store")


def test_a_table_is_audited_as_its_source_is(only):
    only("ols")
    table = read_table(stores(), "sales", agent="store")
    found = audit(table, effort=QUICK)
    assert found.table is table
    assert found.as_dict() == audit(stores(), "sales", agent="store", effort=QUICK).as_dict()
    levelled = read_table(stores(), "sales", ["area", "store"], "store")
    assert audit(levelled, effort=QUICK).with_levels is None
    for option in ({"label": "sales"}, {"features": []}, {"missing": 0}):
        with pytest.raises(ValueError, match=f"read already, so give `{next(iter(option))}`"):
            audit(table, **option)
    with pytest.raises(ValueError, match="`label` must name"):
        audit(stores())


@pytest.mark.parametrize(
    ("bounds", "options"),
    [(None, {}), ((0, 100), {"bounds": (0, 100)}), (Within(0.05), {"max_lie": "5%"})],
)
def test_a_game_gives_its_rule_and_its_bounds(bounds, options, only):
    only("ols")
    frame, rule = pd.DataFrame({"y": [40, 50, 47]}), LpRegression()
    whole = audit(frame, "y", mechanism=Game(rule, bounds), effort=QUICK)
    assert whole.as_dict() == audit(frame, "y", mechanism=rule, effort=QUICK, **options).as_dict()


@pytest.mark.parametrize(
    ("motive", "bounds"), [("accurate", "anything from 0 to 100"), ("lower", "within 1 of")]
)
def test_a_page_opens_with_the_finding_and_the_bounds_that_it_obeys(motive, bounds, only):
    only("ols")
    found = audit(pd.DataFrame({"y": [40, 50]}), "y", bounds=(0, 100), motive=motive, effort=QUICK)
    printout = found._printout()
    assert found.headline().startswith(f"{printout.finding} ")
    assert "or more" not in found.headline()
    assert "Every group was tried." in str(found.findings())
    about = dict(printout.about.pairs)
    assert about["rule"] == "least squares"
    assert about["population"] == f"2 agents wanting {motive} predictions"
    assert bounds in about["bounds"]


def test_the_share_curve_averages_real_games(grouped):
    people, ratios = grouped.table.people, []
    for liar in range(5):
        mixed = people.replace(
            strategy=[BestResponse() if k == liar else Honest() for k in range(5)]
        )
        ratios.append(Simulator(Game(LpRegression()), mixed).run().outcome.ratio)
    curve = grouped.by_share.query("mechanism == 'ols'").set_index("share")
    assert list(curve.index) == [0, 0.2, 0.4, 0.8, 1]
    assert min(ratios) < curve["ratio"][0.2] < max(ratios)
    assert list(curve["ratio"][[0, 1]]) == pytest.approx([1, grouped.mechanisms["ols"].ratio])


def test_held_out_rows_take_no_part_in_the_fit(single):
    frame = stores()
    found = audit(frame, "sales", holdout="20%", seed=3, effort=QUICK)
    held = np.random.default_rng(3).choice(30, 6, replace=False)
    unseen, kept = frame.iloc[held], frame.drop(index=held)
    inner = audit(kept, "sales", effort=QUICK).result
    line = np.polyfit(kept["area"], kept["sales"], 1)
    scored = found.mechanisms["ols"].held_out
    assert scored.honest_rmse == pytest.approx(
        rms(np.polyval(line, unseen["area"]) - unseen["sales"])
    )
    assert scored.rmse == pytest.approx(
        rms(inner.model.predict(unseen[["area"]]) - unseen["sales"])
    )
    assert found.mechanisms["ols"].ratio == single.mechanisms["ols"].ratio


def test_play_that_runs_out_is_shown_as_that():
    found = audit(stores(), "sales", agent="store", effort=1e-6)
    assert found.mechanisms["ols"].status == "budget"
    assert "play had not settled" in found.headline()
    assert "play had not settled" in found.findings()["Who would pay?"]
    assert "* Play did not settle" in " ".join(str(found).split())
    assert found.agents["gain_alone"].isna().sum() == 4
    assert found.mechanisms["ols"].gain_is_lower_bound


@pytest.mark.parametrize(("p", "key"), [(3, "p3"), (2, "ols")])
def test_a_failed_solver_is_a_row_and_no_equilibrium(monkeypatch, p, key):
    solve = LpRegression.equilibrium

    def failing(self, *arguments):
        if self.p == p:
            raise SolverError("out of luck")
        return solve(self, *arguments)

    monkeypatch.setattr(LpRegression, "equilibrium", failing)
    found = audit(stores(), "sales", effort=QUICK)
    assert (found.mechanisms[key].status, found.mechanisms[key].ratio) == ("error", None)
    assert found.mechanisms["lad"].status == "equilibrium"
    assert "failed: out of luck" in str(found)


def test_advice_is_used_only_when_given(only):
    only("ols", "cfa")
    frame = stores()
    people = {"y": frame["sales"], "owner": frame["store"]}
    for advice, rule in ((None, CFA(2, 0)), (0.0, CFA(1, 0))):
        found = audit(frame, "sales", [], "store", advice=advice, effort=QUICK)
        expected = np.abs(frame["sales"] - rule.fit(**people).intercept).mean()
        assert found.mechanisms["cfa"].mae == pytest.approx(expected)
        assert found.mechanisms["cfa"].loss == "absolute"
        assert ("would void them" in " ".join(found.assumptions())) == (advice is not None)


def test_the_rules_suit_the_model(grouped):
    assert list(grouped.mechanisms) == ["ols", "ridge", "p1.5", "p3", "huber", "lad", "impartial"]
    slope = audit(stores(), "sales", agent="store", fit_intercept=False, effort=QUICK)
    assert list(slope.mechanisms)[-3:] == ["erm", "lfa", "impartial"]
    votes = pd.DataFrame({"who": list("aaab"), "y": [0, 0, 1, 1]})
    binary = audit(votes, "y", agent="who", effort=QUICK)
    assert list(binary.mechanisms) == ["erm", "cfa", "rca", "ols"]
    assert binary.agents["gain_alone"]["a"] == pytest.approx(1 / 3)
    assert binary.mechanisms["rca"].mae == pytest.approx(0.5)


def test_units_change_no_ratio(grouped):
    frame = stores()
    rescaled = frame.assign(area=frame["area"] * 1e6, sales=frame["sales"] * 1e-6)
    found = audit(rescaled, "sales", agent="store", effort=0.2)
    for column in ("ratio", "honest_ratio"):
        np.testing.assert_allclose(found.comparison[column], grouped.comparison[column], rtol=1e-6)


def test_an_audit_repeats_survives_pickling_and_accuses_nobody(grouped):
    again = pickle.loads(pickle.dumps(audit(stores(), "sales", agent="store", effort=0.2)))
    assert json.dumps(again.as_dict()) == json.dumps(grouped.as_dict())
    assert "could gain" in str(grouped)
    assert "lied" not in str(grouped)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"motive": "spite"}, "`motive` must be"),
        ({"mechanism": 3}, "must have fit"),
        ({"bounds": (0, 20), "max_lie": "5%"}, "exclude the true value"),
        ({"bounds": (0, 20)}, "exclude the true value .* in row 0"),
        ({"mechanism": Game(LpRegression(), (0, 99)), "bounds": (0, 99)}, "leave out `bounds`"),
        ({"mechanism": Game(LpRegression(), Within(0.1)), "max_lie": 1}, "leave out `max_lie`"),
        ({"mechanism": Game(LpRegression(), choices=[0, 1])}, "`choices` itself"),
        ({"bounds": (9, 0)}, "reversed"),
        ({"max_lie": "-5%"}, "max_lie"),
        ({"max_lie": "lots"}, "max_lie"),
        ({"holdout": 20}, "holdout"),
        ({"holdout": 0.001}, "holdout"),
        ({"advice": 3}, "`advice` is for"),
        ({"gamma": 1}, "needs `advice`"),
        ({"features": [], "advice": 3, "gamma": 5}, "gamma must be"),
        ({"features": [], "fit_intercept": False}, "at least one feature"),
        ({"item": "store"}, "needs `agent`"),
        ({"effort": 0}, "effort"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        audit(stores(), "sales", **options)


def test_lies_that_cancel_are_not_called_harmless():
    found = audit(pd.DataFrame({"y": [0.4, 0.6]}), "y", bounds=(0, 1), effort=QUICK)
    assert (found.worst.who, found.worst.rmse) == ("one", pytest.approx(0.02**0.5))
    assert "All lying does less harm, as opposite lies cancel" in found.headline()


def test_a_remedy_is_offered_only_if_needed_and_with_its_price():
    def remedy(y):
        found = audit(pd.DataFrame({"y": y}), "y", effort=QUICK)
        return found.findings()["Which rule would stop it?"]

    assert remedy([0, 2]).startswith("None is needed if agents want accurate predictions")
    assert remedy([0, 0, 1, 9, 9.5, 10]).startswith("No rule here has a worst case clearly below")


def test_a_fit_through_the_origin_is_stated_and_takes_no_categories():
    found = audit(stores(), "sales", fit_intercept=False, effort=QUICK)
    assert "through the origin: it has no intercept" in " ".join(found.assumptions())
    with pytest.raises(ValueError, match="categories of 'store'"):
        audit(stores(), "sales", ["area", "store"], fit_intercept=False)


@pytest.mark.parametrize(
    ("y", "options"),
    [([-1, -1, -1], {}), ([-3, -2, 9], {"advice": -1}), ([0, 1, 1], {"advice": 1})],
)
def test_the_printout_suits_a_windows_console(y, options):
    found = audit(pd.DataFrame({"y": y}), "y", effort=QUICK, **options)
    text = f"{found} {found!r} {found.table} {found.table.notes()}"
    assert text.encode("cp1252").decode("cp1252") == text


@pytest.mark.parametrize(("y", "tied"), [([1, 2, 7, 9], True), ([1, 2, 7], False)])
def test_a_tied_fit_is_owned_up_to(y, tied):
    found = audit(pd.DataFrame({"y": y}), "y", effort=QUICK)
    assert (found.mechanisms["lad"].tied, found.mechanisms["ols"].tied) == (tied, False)
    assert ("equally good under least absolute" in " ".join(str(found).split())) == tied


def test_nearly_dependent_features_are_named_as_in_the_table():
    year = np.arange(1995, 2025.0)
    frame = pd.DataFrame({"y": np.sin(year / 4)} | {f"p{k}": year**k for k in range(1, 7)})
    with pytest.raises(ValueError, match=r"those columns are 'p1', .*'p6'"):
        audit(frame, "y", effort=QUICK)

"""`evolve` against solved cases, brute force, closed forms and egttools."""

import json
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bestreply.agents import BestResponse, Damped, Exaggerate, Honest, Noisy, Population
from bestreply.games import Game, LpRegression, Ridge
from bestreply.scenarios import evolve, synthetic
from bestreply.sim import Simulator, equilibrium

GAME = Game(LpRegression(), (0, 1))
TWO = {"honest": Honest(), "liar": BestResponse()}
THREE = TWO | {"loud": Exaggerate(1.5, centre=0.5)}
CASES = json.loads((Path(__file__).parents[2] / "cases" / "populations.json").read_text())
(CASE,) = (case for case in CASES if case["kind"] == "mixes")
HONEST, LIAR = (np.array(CASE[key], float) for key in ("honest_cost", "best_responder_cost"))
SEVEN = Population(CASE["y"], CASE["x"])


@pytest.fixture(scope="module")
def solved():
    return evolve(GAME, SEVEN, TWO)


def test_the_solved_mixes(solved):
    table = solved.payoffs
    assert solved.exact
    assert solved.counts["equilibrium"] == 2**7
    assert table["liar"].tolist() == [*range(8)]
    for name, costs in (("honest", HONEST), ("liar", LIAR)):
        for end in ("", "_low", "_high"):
            np.testing.assert_allclose(table[f"cost_{name}{end}"], costs, atol=1e-9)
    assert solved.stable["liar"].tolist() == [7]
    assert solved.least_fee() == pytest.approx([HONEST[0] - LIAR[1]] * 3, abs=1e-9)


@pytest.mark.parametrize("fee", [0.00003, 0.001, 0.003, 0.0055, 0.00593, 0.006, 0.01, -0.01])
def test_stable_mixes_follow_the_definition(solved, fee):
    liar = LIAR + fee
    stays = [
        (k == 7 or liar[k + 1] >= HONEST[k]) and (k == 0 or HONEST[k - 1] >= liar[k])
        for k in range(8)
    ]
    charged = solved.with_fees({"liar": fee})
    assert charged.stable["liar"].tolist() == np.flatnonzero(stays).tolist()
    np.testing.assert_allclose(charged.payoffs["cost_liar"], liar, atol=1e-9)
    assert (len(charged.undecided), charged.brackets) == (0, [])


def test_the_least_fee_is_the_least(solved):
    fee = solved.least_fee().value
    assert 0 in solved.with_fees({"liar": fee}).stable["liar"].tolist()
    assert 0 not in solved.with_fees({"liar": 0.9999 * fee}).stable["liar"].tolist()
    assert solved.with_fees({"liar": 5, "honest": 1}).least_fee().value == pytest.approx(fee + 1)
    assert solved.least_fee("liar") == (0, 0, 0)


def test_switching_and_imitating_can_disagree(solved):
    row = solved.invasions.set_index("mutant").loc["honest"]
    assert (row["switching"], row["imitating"]) == ("costs", "pays")
    assert row["change"] == pytest.approx(HONEST[6] - LIAR[7], abs=1e-9)
    assert row["excess"] == pytest.approx(HONEST[6] - LIAR[6], abs=1e-9)


@pytest.mark.parametrize("strength", [0, 10, 300])
def test_fixation_agrees_with_egttools(solved, strength):
    peer = pytest.importorskip("egttools.analytical")
    # The group is the whole population, and a payoff is given its own strategy's count.
    honest, liar = (lambda k, _: -HONEST[7 - k]), (lambda k, _: -LIAR[k] - 0.002)
    dynamics = peer.StochDynamics(2, np.array([[honest] * 2, [liar] * 2]), 7, group_size=7)
    charged = solved.with_fees({"liar": 0.002})
    for mutant, resident in ((0, 1), (1, 0)):
        found = charged.fixation([*TWO][mutant], [*TWO][resident], strength)
        theirs = dynamics.fixation_probability(mutant, resident, strength)
        assert found == pytest.approx([theirs] * 3, rel=1e-6)


def test_fixation_under_overwhelming_imitation(solved):
    charged = solved.with_fees({"liar": 1})
    assert charged.fixation("liar", "honest", 1e9).value == 0
    assert charged.fixation("honest", "liar", 1e9).value == 1


def test_a_known_table_of_random_populations():
    """Its entries are means of each population's own percentage, with errors of up to 1.3."""
    found = evolve(GAME, partial(synthetic, 20, 2), TWO, replications=400, steps=4)
    runs = found.runs
    all_honest = runs[runs["liar"] == 0].set_index("seed")["cost_honest"]
    known = {
        "cost_liar": {1: -34, 5: -9, 10: 8, 15: 18, 20: 25},
        "cost_honest": {1: 6, 5: 23, 10: 32, 15: 37},
    }
    for column, entries in known.items():
        changes = (100 * (runs[column] / runs["seed"].map(all_honest) - 1)).groupby(runs["liar"])
        for liars, entry in entries.items():
            error = np.hypot(1.3, changes.sem()[liars])
            assert changes.mean()[liars] == pytest.approx(entry, abs=2 * error)
    assert found.stable["liar"].tolist() == [20]
    all_lie = [equilibrium(GAME, synthetic(20, 2, seed)).outcome.risk for seed in all_honest.index]
    assert found.stable["cost_liar"].item() == pytest.approx(np.mean(all_lie))


def test_three_strategies_against_brute_force():
    people, costs = synthetic(4, 1, seed=3), {}
    for deal in product(THREE, repeat=4):
        run = Simulator(GAME, people.replace(strategy=[THREE[name] for name in deal])).run()
        for name, cost in zip(deal, (run.outcome.predictions - people.y) ** 2, strict=True):
            costs.setdefault((*map(deal.count, THREE), name), []).append(cost)
    table = evolve(GAME, people, THREE).payoffs.set_index([*THREE])
    assert len(table) == 15
    for (*mix, name), each in costs.items():
        assert table.loc[tuple(mix), f"cost_{name}"] == pytest.approx(np.mean(each))


def test_sampled_intervals_cover_the_listed_answers():
    people = synthetic(4, 1, seed=3)
    listed = evolve(GAME, people, THREE)
    sampled = evolve(GAME, people, THREE, replications=150, deals="sampled")
    assert not sampled.listed
    for table, column in (("switches", "change"), ("payoffs", "cost_liar")):
        truth, found = getattr(listed, table)[column].dropna(), getattr(sampled, table)
        low, high = (found[column + end].dropna() for end in ("_low", "_high"))
        assert ((low - 1e-9 <= truth) & (truth <= high + 1e-9)).mean() > 0.85
        assert ((truth - (low + high) / 2).abs() <= high - low + 1e-9).all()
    decided = sampled.switches["verdict"] != "undecided"
    assert decided.mean() > 0.8
    assert sampled.switches["verdict"][decided].equals(listed.switches["verdict"][decided])


def test_a_difference_inside_its_interval_is_undecided():
    found = evolve(GAME, partial(synthetic, 10, 1), TWO, replications=60)
    fee = found.least_fee()
    fees = 0.99 * fee.low, 1.01 * fee.low, 0.99 * fee.high, 1.01 * fee.high
    verdicts = [found.with_fees({"liar": each}).payoffs["verdict"][0] for each in fees]
    assert verdicts == ["unstable", "undecided", "undecided", "stable"]
    chance = found.fixation("liar", "honest")
    assert chance.low < chance.value < chance.high
    assert "Undecided: all 10 honest" in str(found.with_fees({"liar": fee.value}))


def test_one_deal_decides_nothing():
    found = evolve(GAME, partial(synthetic, 6, 1), TWO, replications=1)
    assert len(found.undecided) == 7
    assert "nan" not in str(found)


def test_a_stable_mix_between_those_of_a_grid_is_bracketed(solved):
    fees = {"liar": 0.003}
    assert solved.with_fees(fees).stable["liar"].tolist() == [5]
    coarse = evolve(GAME, SEVEN, TWO, fees, 300, steps=2)
    assert coarse.payoffs["liar"].tolist() == [0, 1, 3, 6, 7]
    assert (len(coarse.stable), coarse.brackets) == (0, [(4, 5)])
    assert "from 4 to 5 hold liar" in str(coarse)


def test_ten_thousand_agents_still_show_that_lying_pays():
    found = evolve(GAME, synthetic(10_000, 1), TWO, None, 30, steps=1, play={"method": "direct"})
    assert found.payoffs["liar"].tolist() == [0, 1, 9999, 10_000]
    assert found.payoffs["verdict"].tolist() == ["unstable"] * 3 + ["stable"]


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_labels_units_change_no_verdict(solved, scale):
    found = evolve(Game(LpRegression(), (0, scale)), SEVEN.replace(y=SEVEN.y * scale), TWO)
    assert found.switches["verdict"].equals(solved.switches["verdict"])
    assert found.fixation("liar", "honest") == pytest.approx(solved.fixation("liar", "honest"))


@pytest.mark.parametrize("deals", ["listed", "sampled"])
@pytest.mark.parametrize(
    ("game", "people", "strategies"),
    [
        (Game(LpRegression(1), (0, 1)), synthetic(5, 1), TWO),
        (GAME, Population([0.1, 0.3, 0.5, 0.7], [0, 1, 2, 3]), TWO),
        (GAME, synthetic(5, 1), {"quick": BestResponse(), "slow": Damped(0.5)}),
    ],
    ids=["strategyproof", "exact fit", "same equilibrium"],
)
def test_rounding_is_no_gain(game, people, strategies, deals):
    found = evolve(game, people, strategies, replications=10, deals=deals)
    # Nothing proves that two ways to best-respond end alike in the deals that were not drawn.
    proved = deals == "listed" or strategies is TWO
    assert set(found.switches["verdict"]) == {"tie" if proved else "undecided"}
    assert len(found.stable) == (len(people) + 1) * proved
    _, low, high = found.fixation(*strategies)
    assert low - 1e-12 <= 1 / len(people) <= high + 1e-12


def test_a_gain_that_no_sampled_deal_shows_is_undecided():
    # Only the last agent can gain: it reports 1, and so moves the mean by 0.0003.
    y = np.r_[np.zeros(500), np.ones(499), 0.7]
    gain = ((0.7 - y.mean()) ** 2 - (0.7 - y.mean() - 0.0003) ** 2) / 1000
    found = evolve(LpRegression(), Population(y), TWO, replications=20, steps=1)
    value, low, high = found.least_fee()
    assert (found.payoffs["verdict"][0], value, low) == ("undecided", 0, 0)
    assert gain < high < 0.05
    assert found.with_fees({"liar": 0.05}).payoffs["verdict"][0] == "stable"


def test_a_certificate_settles_what_a_sample_cannot():
    ends = Population(np.arange(100) % 2)
    found = evolve(LpRegression(), ends, THREE, replications=5, steps=1)
    assert (found.payoffs["verdict"][0], found.least_fee()) == ("stable", (0, 0, 0))
    drawn = evolve(LpRegression(), lambda seed: ends, TWO, replications=5, steps=1)
    assert drawn.payoffs["verdict"][0] == "undecided"
    median = evolve(LpRegression(1), partial(synthetic, 5, 0), TWO, replications=5)
    assert len(median.stable) == 6


@pytest.mark.parametrize("count", [2, 3, 4, 8])
def test_constant_differences_have_closed_forms(count):
    fees = {f"s{k}": 0.3 * k for k in range(count)}
    same = dict.fromkeys(fees, Honest())
    found = evolve(GAME, synthetic(40, 1), same, fees, replications=2, steps=2)
    path = found.replicator(time=10)
    weights = np.exp(-np.outer(path["time"], [*fees.values()]))
    np.testing.assert_allclose(path[[*fees]], weights / weights.sum(1, keepdims=True), atol=1e-6)
    assert found.fixation("s0", "s1", 2).value == pytest.approx(np.expm1(-0.6) / np.expm1(-24))
    assert found.stable["s0"].tolist() == [40]


def test_a_path_ends_where_the_costs_cross(solved):
    crossing = np.interp(0, (LIAR + 0.005 - HONEST)[2:7], np.arange(2, 7)) / 7
    for liars in (0.01, 0.99):
        start = {"liar": liars, "honest": 1 - liars}
        path = solved.with_fees({"liar": 0.005}).replicator(start, time=2e4)
        assert path["liar"].iloc[[0, -1]].tolist() == pytest.approx([liars, crossing], abs=1e-5)
    assert (solved.replicator({"honest": 1})["liar"] == 0).all()


def test_listed_deals_of_random_play_are_not_exact():
    noisy = {"honest": Honest(), "noisy": Noisy(0.1, Honest())}
    found = evolve(GAME, synthetic(3, 1), noisy, replications=10, play={"max_rounds": 6})
    assert (found.listed, found.exact) == (True, False)
    assert found.payoffs["cost_noisy_low"][3] < found.payoffs["cost_noisy_high"][3]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([1.5, 2, 3]), st.sampled_from([None, Ridge(0.5)]))
def test_switching_to_best_response_never_hurts(seed, p, penalty):
    game = Game(LpRegression(p, penalty), (0, 1))
    people = synthetic(8, 2, seed).mix({Honest(): 0.5, BestResponse(): 0.5}, seed)
    before = equilibrium(game, people).costs[1]
    for agent in np.flatnonzero(people.strategies.each(lambda kind: kind == Honest())):
        switched = [*people.strategies]
        switched[agent] = BestResponse()
        after = equilibrium(game, people.replace(strategy=switched)).costs[1]
        assert after[agent] <= before[agent] + 1e-7

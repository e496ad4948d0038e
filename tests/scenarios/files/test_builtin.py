import math

import pytest

from bestreply.scenarios import Scenario, sweep, worst_cases
from bestreply.scenarios.files import builtin_scenarios
from bestreply.scenarios.files.population import WORST_CASES

REPORTS = {
    "mean-extremes": [0, 1],
    "mean-finite": [0.4, 0.5],
    "mean-one-move": [0.6, 0.4],
    "mean-drift": [0, 1],
    "linear-spiral": [0.5, 0.5],
    "linear-two-equilibria": [1, 1],
    "cfa-bad-equilibrium": [1, 1],
}
RATIOS = {
    "facility-location": 10,
    "unbounded-anarchy": 1 + 1 / 0.1**2,
    "regularized-anarchy": math.inf,
    "cfa-consistency": 2 - 3 / 22,
    "cfa-robustness": 5 - 3 / 11,
    "lfa-consistency": 2 - 3 / 22,
    "lfa-robustness": 5 - 3 / 11,
    "rca-consistency": 1.5 * 21 / 22,
    "rca-robustness": 3 * 21 / 22,
    "three-labelings-dictator": 17,
    "three-labelings-random-dictator": 3 - 2 / 10 - 20 / 110,
}
CYCLES = ["mean-cycle", "linear-cycle"]
LYING = ["tug-of-war", "timed-events", "imitators", "three-labelings-erm", "logistic-shares"]
LYING += ["meeting-point", "stake-weighted-vote", "divide-a-fund"]
SWEEPS = ["honest-vs-strategic", "advice-error", "huber-threshold"]
EVOLUTIONS = ["does-lying-win", "three-behaviours"]  # run by tests/cli/test_evolution.py


def test_each_is_tested_and_each_worst_case_is_among_them():
    assert {*REPORTS, *RATIOS, *CYCLES, *LYING, *SWEEPS, *EVOLUTIONS} == set(builtin_scenarios())
    public = [f for name, f in vars(worst_cases).items() if not name.startswith("_")]
    families = {f for f in public if getattr(f, "__module__", "") == worst_cases.__name__}
    assert families == set(WORST_CASES.values())
    assert WORST_CASES.keys() <= builtin_scenarios().keys()


@pytest.mark.parametrize("name", REPORTS)
def test_small_games(name):
    run = Scenario.load(name).run()
    assert run.status == "equilibrium"
    assert run.reports == pytest.approx(REPORTS[name], abs=1e-6)


@pytest.mark.parametrize("name", RATIOS)
def test_worst_cases(name):
    run = Scenario.load(name).run()
    assert run.status == "equilibrium"
    assert run.outcome.ratio == pytest.approx(RATIOS[name], rel=1e-6)


@pytest.mark.parametrize("name", CYCLES)
def test_cycles(name):
    assert Scenario.load(name).run().cycle.period == 2


@pytest.mark.parametrize("name", LYING)
def test_someone_lies_in_every_phase(name):
    assert all(phase.moves for phase in Scenario.load(name).run().phases)


@pytest.mark.parametrize("name", SWEEPS)
def test_sweeps(name):
    runs = sweep(Scenario.load(name), replications=1).runs
    assert set(runs["status"]) == {"equilibrium"}
    assert runs["ratio"].max() > 1.1
    if name == "advice-error":
        assert (runs["ratio"] <= runs["bound"]).all()
    else:
        assert runs["bound"].isna().all()  # nothing caps the ratio of a regression


def test_a_worst_case_can_be_played_under_another_mechanism():
    family = {"source": "facility-location", "n": 4}
    run = Scenario(family, {"mechanism": "lad"}).run()
    assert (run.moves, run.bounds[0].min()) == (0, 0)
    with pytest.raises(ValueError, match=r"game\.p would be ignored: the source brings"):
        Scenario(family, {"p": 3})


@pytest.mark.parametrize(("source", "size"), [("grouped", "rows"), ("classification", "items")])
def test_agents_with_many_rows(source, size):
    run = Scenario({"source": source, "n": 3, size: 4}, {"mechanism": "erm"}).run()
    assert run.people.sizes.tolist() == [4, 4, 4]

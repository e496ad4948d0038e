"""`evolve` as a sweep: resuming, workers, runs that go wrong, and bad input."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from bestreply.agents import BestResponse, Honest, Population
from bestreply.games import Game, LpRegression
from bestreply.scenarios import Scenario, evolve, evolve_scenario, sweep, synthetic
from bestreply.sim import Simulator

GAME = Game(LpRegression(), (0, 1))
TWO = {"honest": Honest(), "liar": BestResponse()}
DRAW = partial(synthetic, 6, 1)


@pytest.fixture
def played(monkeypatch):
    """A list that grows with each run."""
    runs, run = [], Simulator.run
    monkeypatch.setattr(Simulator, "run", lambda *given: runs.append(1) or run(*given))
    return runs


def test_other_fees_reuse_every_run(tmp_path, played):
    first = evolve(GAME, DRAW, TWO, replications=8, out=tmp_path)
    assert first.computed == len(played) == 7 * 8  # a switch needs no run of its own
    expected = first.with_fees({"liar": 0.01}).payoffs
    assert len(played) == 7 * 8
    again = evolve(GAME, DRAW, TWO, {"liar": 0.01}, 8, out=tmp_path)
    assert (again.computed, len(played)) == (0, 7 * 8 + 1)  # one is the store's check
    pd.testing.assert_frame_equal(again.payoffs, expected)
    assert pd.read_csv(tmp_path / "payoffs.csv")["cost_liar"][6] > first.payoffs["cost_liar"][6]


def test_it_resumes_extends_and_scales_out(tmp_path, monkeypatch):
    runs, run = [], Simulator.run

    def interrupted(*given):
        runs.append(1)
        if len(runs) > 10:
            raise KeyboardInterrupt
        return run(*given)

    with monkeypatch.context() as patch:
        patch.setattr(Simulator, "run", interrupted)
        with pytest.raises(KeyboardInterrupt):
            evolve(GAME, DRAW, TWO, replications=3, out=tmp_path)
    resumed = evolve(GAME, DRAW, TWO, replications=5, out=tmp_path, jobs=2)
    assert resumed.computed == 35 - 10
    pd.testing.assert_frame_equal(resumed.payoffs, evolve(GAME, DRAW, TWO, None, 5).payoffs)


GIVEN = {"game": GAME, "people": DRAW, "strategies": TWO, "replications": 2}


@pytest.mark.parametrize(
    "change",
    [
        {"game": Game(LpRegression(3), (0, 1))},
        {"game": Game(LpRegression(), (0, 2))},
        {"people": partial(synthetic, 6, 2)},
        {"strategies": dict(reversed(TWO.items()))},
    ],
)
def test_other_objects_are_played_afresh(tmp_path, change):
    evolve(**GIVEN, out=tmp_path)
    again = evolve(**GIVEN | change, out=tmp_path)
    assert again.computed == 14
    pd.testing.assert_frame_equal(again.payoffs, evolve(**GIVEN | change).payoffs)


@pytest.mark.parametrize("change", [{"play": {"max_rounds": 1}}, {"steps": 2}, {"seed": 1}])
def test_other_settings_are_refused(tmp_path, change):
    evolve(**GIVEN, out=tmp_path)
    with pytest.raises(ValueError, match=f"other work, which differs in {min(change)}"):
        evolve(**GIVEN | change, out=tmp_path)


def test_a_replayed_run_is_the_recorded_one():
    found = evolve(GAME, lambda s: synthetic(6, 1, s), TWO, replications=3)
    row = found.runs.iloc[-1]
    run = found.replay(len(found.runs) - 1)
    assert run.people.y.tolist() == synthetic(6, 1, row["seed"]).y.tolist()
    assert run.groups.loc["BestResponse", "agents"] == row["liar"] == 3
    assert run.groups.loc["BestResponse", "cost"] == pytest.approx(row["cost_liar"])


def test_a_failed_run_makes_its_figures_unknown():
    def brittle(view):
        if view.name == 0:
            raise RuntimeError("no idea")
        return view.best_response()

    found = evolve(GAME, synthetic(3, 1), {"honest": Honest(), "liar": brittle}, replications=2)
    table = found.payoffs
    assert (table["error"] / table["runs"]).tolist() == pytest.approx([0, 1 / 3, 2 / 3, 1])
    assert table["cost_honest"].notna().tolist() == [True, False, False, False]
    assert len(found.undecided) == 4
    assert np.isnan([*found.least_fee(), *found.fixation("liar", "honest")]).all()
    assert "16 failed with RuntimeError: no idea" in str(found)
    assert found.runs["error"].notna().sum() == 16
    with pytest.raises(ValueError, match="runs failed"):
        found.replicator()


def test_if_every_run_fails_their_error_is_raised():
    with pytest.raises(ZeroDivisionError):
        evolve(GAME, DRAW, dict.fromkeys("ab", lambda view: 1 / 0), replications=2)


def test_populations_of_another_size_are_failures():
    found = evolve(GAME, lambda seed: synthetic(4 if seed else 3, 1), TWO, replications=2)
    assert "needs the 3 agents of the first, not 4" in str(found)


def test_runs_that_do_not_settle_are_counted_and_shown():
    short = evolve(GAME, synthetic(5, 1), TWO, play={"max_rounds": 1})
    assert short.payoffs["budget"].sum() == short.counts["budget"] > 0
    assert short.payoffs["cost_liar"][1:].notna().all()
    assert "runs were cut short" in str(short)
    assert "(1 cut short)" in str(short)

    scenario = Scenario.load("mean-cycle")
    run = scenario.run()
    cycling = evolve(run.game, run.people, TWO, play=scenario.as_dict()["play"])
    assert cycling.payoffs["cycle"].iloc[-1] == 1
    assert cycling.payoffs["cost_liar"].iloc[-1] == pytest.approx(run.average_costs.mean())
    assert "cycled" in str(cycling)


def test_one_agent():
    found = evolve(GAME, Population([0.5]), TWO)
    assert found.fixation("liar", "honest") == (1, 1, 1)
    assert len(found.stable) == 2
    assert str(found).startswith("1 agent, 2 runs")
    assert found.replicator()["liar"].iloc[-1] == 0.5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fees": {"lair": 1}}, "fees: no strategy is called 'lair'. Did you mean liar"),
        ({"fees": {"liar": float("nan")}}, "fees.liar must be a finite number"),
        ({"fees": [1, 2]}, "fees must give a number under a strategy's name"),
        ({"strategies": [Honest(), BestResponse()]}, "strategies must give each strategy under"),
        ({"strategies": {"honest": Honest()}}, "from 2 to 8 strategies, not 1"),
        ({"strategies": {"a": Honest(), "b": object()}}, "the strategy b must be a function"),
        ({"strategies": {"a": Honest(), "cost_a": Honest()}}, "cannot be called 'cost_a'"),
        ({"people": synthetic(5000, 1), "steps": 5000}, "too many mixes: .* make 5,001"),
        ({"people": synthetic(5000, 1), "deals": "listed"}, "too many deals to list"),
        ({"replications": 10**9}, "too many runs"),
        ({"replications": 0}, "replications must be"),
        ({"deals": "listed"}, "needs one population"),
        ({"deals": "all"}, "deals must be"),
        ({"steps": 0}, "steps must be"),
        ({"strength": -1}, "strength must be at least 0"),
        ({"people": [0.4, 0.5]}, "people must be a Population, a list of Agent or a"),
        ({"people": lambda: None}, "people must be a function of the seed"),
        ({"people": lambda seed: [1]}, "what `people` returns must be a Population"),
        ({"game": 3}, "must be a Game or a mechanism"),
        ({"game": Game(LpRegression(), (5, 6))}, "bounds"),
        ({"play": {"max_round": 3}}, "Did you mean max_rounds"),
        ({"play": {"q": 1}}, "play.q would be ignored"),
    ],
)
def test_bad_input_is_refused_before_any_run(change, message, played):
    with pytest.raises(ValueError, match=message):
        evolve(**{"game": GAME, "people": DRAW, "strategies": TWO} | change)
    assert not played


def test_bad_questions_are_refused():
    found = evolve(GAME, synthetic(3, 1), {"a": BestResponse(), "b": BestResponse()})
    for ask, message in (
        (found.least_fee, "name the resident"),
        (partial(found.fixation, "a", "c"), "resident: no strategy is called 'c'"),
        (partial(found.fixation, "a", "a"), "must differ"),
        (partial(found.replicator, {"a": 0.7}), "sum to 1"),
        (partial(found.with_fees, {"c": 1}), "no strategy is called 'c'"),
        (partial(found.replay, 8), "row may be at most 7"),
    ):
        with pytest.raises(ValueError, match=message):
            ask()


def test_a_scenario_gives_what_python_gives():
    people, table = synthetic(5, 1), {"strategies": {"honest": "honest", "liar": "best-response"}}
    scenario = Scenario(people, {"bounds": [0, 1]}, evolution=table | {"fees": {"liar": 0.01}})
    expected = evolve(GAME, people, TWO, {"liar": 0.01}).payoffs
    pd.testing.assert_frame_equal(evolve_scenario(scenario).payoffs, expected)
    drawn = Scenario({"n": 5, "d": 1}, evolution=table).replace(replications=3)
    assert evolve_scenario(drawn).runs["seed"].nunique() == 3
    for misuse in (scenario.run, partial(sweep, scenario)):
        with pytest.raises(ValueError, match="evolve_scenario"):
            misuse()
    for extra, message in (
        ({"population": {"strategic": 0.5}}, "population.strategic would be ignored"),
        ({"sweep": {"game.p": [2, 3]}}, "sweep or evolution, not both"),
    ):
        with pytest.raises(ValueError, match=message):
            Scenario(evolution=table, **extra)

import numpy as np
import pytest
from scipy.stats import binomtest

from bestreply import BestResponse, Honest, Population, Scenario, evolve, sweep
from bestreply.games import TrimmedMean
from bestreply.reports import new_axes, plot_sweep
from bestreply.reports.plots.sweeps import plot_rounds

ENDINGS = [("equilibrium", 2), ("cycle", 3), ("equilibrium", 5), ("budget", 9), None]


@pytest.fixture(scope="module")
def results():
    turns = iter(ENDINGS)

    def play(seed, easy):
        status, rounds = ("equilibrium", 1) if easy else next(turns)
        return {"status": status, "rounds": rounds, "slow": rounds > 4}

    return sweep(play, {"easy": [0, 1]}, len(ENDINGS))


def test_a_share_is_of_all_runs_and_has_an_exact_interval(results):
    for statuses, counts in (["cycle"], [1, 0]), (["cycle", "budget", "cycle"], [2, 0]):
        table = results.share(*statuses)
        assert table["share"].tolist() == [count / 5 for count in counts]
        exact = [binomtest(count, 5).proportion_ci() for count in counts]
        assert table[["share_low", "share_high"]].to_numpy() == pytest.approx(np.array(exact))
    ax = plot_sweep(table, "easy", "share", ax=new_axes())
    assert [line.get_ydata().tolist() for line in ax.lines] == [[0.4, 0]]
    with pytest.raises(ValueError, match=r"statuses must be among .*not \('cycles',\)"):
        results.share("cycles")


def test_a_flag_that_was_never_seen_is_not_certain(results):
    assert results.summary["slow_high"][1] == pytest.approx(1 - 0.025 ** (1 / 5))


def test_runs_that_never_settled_keep_the_curve_below_one(results):
    ax = plot_rounds(results, new_axes())
    drawn = [(line.get_gid(), line.get_xydata().tolist()) for line in ax.lines]
    assert drawn[:3] == [
        ("curve", [[1, 0], [2, 0.2], [5, 0.4], [9, 0.4]]),
        ("budget", [[9, 0.4]]),
        ("cycle", [[3, 0.2]]),
    ]
    assert drawn[3][1][-1] == [9, 1]
    with pytest.raises(ValueError, match="no rounds"):
        plot_rounds(sweep(Scenario({"n": 5, "d": 0}, play={"method": "direct"})))


def test_each_replication_has_a_random_start_of_its_own():
    people = Population([0.2, 0.5, 0.9])
    play = {"start": "random", "max_rounds": 0}
    results = sweep(Scenario(people, {"bounds": [0, 1]}, play), replications=40)
    starts = np.array([results.replay(k).reports for k in range(40)])
    assert len(np.unique(starts)) == starts.size
    assert starts.mean() == pytest.approx(0.5, abs=0.08)
    strategies = {"honest": Honest(), "liar": BestResponse()}
    assert not evolve(TrimmedMean(0), people, strategies, replications=1, play=play).exact

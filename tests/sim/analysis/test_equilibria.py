"""`equilibria` against plain loops of play, and against the listing of a linear map's outcomes."""

from collections import Counter

import numpy as np
import pytest

from bestreply import (
    BestResponse,
    Game,
    Honest,
    LpRegression,
    Population,
    Regression,
    Simulator,
    certify,
    equilibria,
    synthetic,
)
from bestreply.agents import Absolute, Distance, Squared
from bestreply.games import (
    CFA,
    GeneralizedMedian,
    Huber,
    Impartial,
    Lasso,
    LinearMap,
    MeanPoint,
    MovingPhantoms,
    NoFit,
    Simplex,
    TrimmedMean,
)
from bestreply.sim import Simultaneous, Solution, linear_equilibria
from bestreply.sim.analysis.equilibria import worse_end
from bestreply.sim.core.match import Match

UNIT = (0, 1)
RIVALS = Game(LinearMap([[0.8, -1], [-1.2, 1]]), UNIT)
MARKS = Population([0.1, 0.3, 0.35, 0.6, 0.9])
BALLOTS = np.random.default_rng(0).dirichlet(np.ones(4), 5)


def plain_loop(game, people, starts, **given):
    return [Simulator(game, people, start="random", seed=k, **given).run() for k in range(starts)]


@pytest.mark.parametrize("seed", range(5))
def test_it_finds_what_a_loop_finds_and_only_what_is_listed(seed):
    rng = np.random.default_rng(seed)
    matrix = np.eye(3) - rng.uniform(0.5, 2, (3, 3)) * (1 - np.eye(3)) * rng.choice([-1, 1])
    game, people = Game(LinearMap(matrix), (-1, 1)), Population(rng.uniform(-0.2, 0.2, 3))
    listed, found = linear_equilibria(game, people).outcomes, equilibria(game, people, 40)

    def place(end):
        (k,) = np.flatnonzero(np.abs(listed - end.outcome.predictions).max(axis=1) < 1e-6)
        return k

    runs = plain_loop(game, people, 40)
    loop = Counter(place(run) for run in runs if run.status == "equilibrium")
    shares = dict(zip(map(place, found.found), found.table.share, strict=True))
    assert len(shares) == len(found.found) > 1
    assert {k: share for k, share in shares.items() if share} == {k: loop[k] / 40 for k in loop}
    assert +Counter(found.counts) == Counter(run.status for run in runs)
    assert not found.unique


def test_shares_match_the_basins_and_have_exact_intervals():
    """Agent 0 aims at 1.25 times the other's report, who answers with 1.2 times that. So play from
    any start climbs to (1, 1), and only the truth stays at (0, 0).
    """
    found = equilibria(RIVALS, Population([0, 0]), 30, seed=4)
    table = found.table
    assert table.share.tolist() == [0, 1]
    assert table.from_truth.tolist() == [True, False]
    assert table.risk.tolist() == pytest.approx([0, 0.04])
    assert table.share_low.tolist() == pytest.approx([0, 0.025 ** (1 / 30)])
    assert table.share_high.tolist() == pytest.approx([1 - 0.025 ** (1 / 30), 1])
    assert found.worst.seed == 4_000_000
    assert "This is a search" in str(found)


def test_the_firm_outcome_is_marked():
    """The median of the peaks and the phantoms 0, 0, 0, 3⅓, 6⅔, 10, 10, 10 is 7."""
    game, people = Game(TrimmedMean(2), (0, 10)), Population([6, 7, 7, 8, 8, 9, 9])
    found = equilibria(game, people, 10)
    assert found.table.firm.tolist() == [False, True]
    assert found.table.from_truth.tolist() == [True, False]
    assert found.firm.outcome.predictions[0] == pytest.approx(7)
    assert "known to have many" in str(found)


def test_a_continuum_has_the_distribution_of_a_plain_loop():
    game, people = Game(MeanPoint(), Simplex()), Population(BALLOTS, preference=Distance(norm=1))
    found, runs = equilibria(game, people, 40), plain_loop(game, people, 40)
    assert len(found.table) > 20
    assert np.repeat(found.table.risk, found.reached).tolist() == pytest.approx(
        sorted(run.outcome.risk for run in runs)
    )
    assert not found.table.firm.any()
    assert certify(game, people, found.worst.reports)


def test_many_outcomes_make_a_short_printout():
    found = equilibria(Game(Impartial(TrimmedMean(0)), UNIT), MARKS, 60)
    assert len(found.table) == 61
    assert len(str(found).splitlines()) < 12
    assert "60 outcomes were each reached once, which suggests a continuum" in str(found)


PANEL = Population([0.1, 0.5, 0.6, 0.3, 0.2, 0.9], owner=list("abcabc"), item=list("pppqqq"))
ROWS = synthetic(8, 1)
UNIQUE = {
    "least squares": (Game(LpRegression(), UNIT), ROWS),
    "weights": (Game(LpRegression(), UNIT), ROWS.replace(weight=np.arange(1, 9))),
    "p = 3": (Game(LpRegression(3), UNIT), ROWS.mix({Honest(): 0.5, BestResponse(): 0.5})),
    "lasso": (Game(LpRegression(2, Lasso(0.1)), UNIT), ROWS),
    "fines": (Game(LpRegression(), UNIT), ROWS.replace(preference=Squared(lie_cost=0.1))),
    "panel": (Game(TrimmedMean(0), UNIT), PANEL),
    "points": (Game(MeanPoint(), UNIT), Population(BALLOTS)),
    "ballots": (Game(MeanPoint(), Simplex()), Population(BALLOTS, weight=[1, 2, 3, 4, 5])),
    "map": (Game(LinearMap([[2, 1], [1, 2]]), UNIT), Population([0.9, 0.5])),
    "all honest": (Game(GeneralizedMedian(), UNIT), MARKS.replace(strategy=Honest())),
}


@pytest.mark.parametrize("name", UNIQUE)
def test_a_unique_outcome_needs_no_play_and_all_play_ends_there(name):
    game, people = UNIQUE[name]
    found = equilibria(game, people, 1_000_000)
    assert found.unique
    assert isinstance(found.from_truth, Solution)
    assert found.table.share.tolist() == [1]
    assert "search" not in str(found)
    for run in plain_loop(game, people, 3):
        assert run.outcome.predictions == pytest.approx(found.best.outcome.predictions, abs=1e-6)


SEVERAL = {
    "median": (Game(GeneralizedMedian(), UNIT), MARKS),
    "LAD": (Game(LpRegression(1), UNIT), MARKS),
    "advice": (Game(CFA(2, 1), UNIT), Population([0, 0])),
    "lasso with no intercept": (
        Game(LpRegression(2, Lasso(3), fit_intercept=False), UNIT),
        Population([0.9] * 4, np.ones(4)),
    ),
    "Huber": (Game(Regression(Huber(0.05)), UNIT), Population([0.2, 0.2, 0.2, 0.8, 0.8])),
    "several rows": (Game(LpRegression(), UNIT), Population(ROWS.y, ROWS.x, list("aabbccdd"))),
    "choices": (Game(TrimmedMean(0), choices=[0, "truth", 1]), Population([0.4, 0.5])),
    "ballots by L1": (
        Game(MeanPoint(), Simplex()),
        Population(BALLOTS, preference=Distance(norm=1)),
    ),
    "phantoms": (Game(MovingPhantoms("markets"), Simplex()), Population(BALLOTS)),
}


@pytest.mark.parametrize("name", SEVERAL)
def test_what_is_not_proved_unique_is_played(name):
    found = equilibria(*SEVERAL[name], 4, max_rounds=200)
    assert not found.unique
    assert sum(found.counts.values()) == 4
    assert "This is a search" in str(found)
    assert all(end.certificate for end in found.found)


def test_a_fine_that_matches_the_gain_leaves_many_outcomes():
    people = Population([0.3, 0.6], preference=Absolute(lie_cost=0.5, lie_power=1))
    found = equilibria(Game(LpRegression(), UNIT), people, 10)
    assert not found.unique
    assert len(found.found) > 1


def test_a_unique_outcome_that_play_never_reaches():
    found = equilibria(Game(LinearMap([[1, -1], [1, 1]]), UNIT), Population([0, 1]), 10)
    assert found.unique
    assert found.best.reports == pytest.approx([0.5, 0.5])
    assert (found.table.share.tolist(), found.counts["cycle"]) == ([0], 10)
    assert "10 of 10 starts cycled" in str(found)
    assert "Play from the truth cycled" in str(found)


def test_another_scheduler_is_played_even_if_the_outcome_is_unique():
    game, people = Game(LpRegression(), UNIT), Population([0.5, 0.5])
    found = equilibria(game, people, 10, scheduler=Simultaneous())
    assert (found.unique, found.counts["cycle"]) == (True, 10)


def test_starts_that_do_not_settle_or_have_no_fit_are_counted():
    def fussy(x, y):
        if y[0] > 0.95:
            raise NoFit("too high")
        return y.mean()

    people = Population([0.1, 0.2, 0.3], strategy=[lambda view: view.report, Honest(), Honest()])
    counts = equilibria(Game(fussy, UNIT), people, 40, max_rounds=1).counts
    draws = [
        Simulator(Game(TrimmedMean(0), UNIT), people, start="random", seed=k) for k in range(40)
    ]
    failed = sum(simulator.reports[0] > 0.95 for simulator in draws)
    assert failed
    assert +Counter(counts) == {"error": failed, "budget": 40 - failed}


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="finite bounds"):
        equilibria(CFA(1, 0.5), MARKS)
    with pytest.raises(ValueError, match="starts must be"):
        equilibria(RIVALS, Population([0, 0]), 0)


def test_a_rule_is_judged_by_its_worse_equilibrium_and_never_by_play_cut_short():
    """The firm outcome is 7. Two marks are trimmed, so no one moves it if all report 2."""
    game, people = Game(TrimmedMean(2), (0, 10)), Population([6, 7, 7, 8, 8, 9, 9])

    def judged(start, rounds):
        end = worse_end(
            Match(game, people), lambda: Simulator(game, people, start=start).run(rounds), 2
        )
        return end.outcome.predictions[0]

    assert judged(None, 50) == pytest.approx(7)
    assert judged([2] * 7, 50) == pytest.approx(2)
    assert judged([0, 0, 1, 2, 3, 4, 4], 0) == pytest.approx(7)

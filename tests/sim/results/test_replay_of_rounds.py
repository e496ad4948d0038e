"""`run.replay`, as a list and as an array."""

import pickle
import tracemalloc

import numpy as np
import pytest

from bestreply.agents import Noisy, Population
from bestreply.games import CoordinateMedian, Game, LpRegression
from bestreply.sim import Join, Leave, RoundEnd, ShiftLabels, Simulator, Simultaneous

GAME = Game(LpRegression(), (0, 1))
NOISY = Population([0.4, 0.5, 0.6], strategy=Noisy(0.1))


@pytest.mark.parametrize(
    ("game", "people"),
    [(GAME, NOISY), (Game(CoordinateMedian()), Population(np.eye(3)[:, :2], strategy=Noisy(0.1)))],
)
def test_numpy_gets_the_reports_that_an_observer_saw(game, people):
    steps = []
    run = Simulator(game, people, observers=[steps.append]).run(6)
    seen = np.array([people.y, *(step.reports for step in steps if isinstance(step, RoundEnd))])
    replay = run.replay()
    assert np.array_equal(replay, seen)
    assert np.mean(replay[2:], axis=0) == pytest.approx(seen[2:].mean(axis=0))
    assert np.mean(replay, axis=1) == pytest.approx(seen.mean(axis=1))
    assert np.mean(replay) == pytest.approx(seen.mean())
    assert np.std(replay, axis=0) == pytest.approx(seen.std(axis=0))
    assert np.array_equal(replay[-2], seen[-2])
    assert np.array_equal([next(replay), next(replay), *replay], seen)
    assert next(run.replay([]), "over") == "over"


def test_the_mean_over_rounds_holds_few_of_them_at_once():
    people = Population(np.linspace(0, 1, 20_000), strategy=Noisy(0.1))
    run = Simulator(GAME, people, Simultaneous()).run(60)
    tracemalloc.start()
    np.mean(run.replay(), axis=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * people.y.nbytes


@pytest.mark.parametrize(
    "events",
    [[Leave([0], at=2)], [Leave([0], at=2), Join(Population([0.1], strategy=Noisy(0.1)), at=2)]],
)
def test_the_reports_of_different_agents_are_not_averaged(events):
    run = Simulator(GAME, NOISY, events=events).run(4)
    with pytest.raises(ValueError, match="change of agents"):
        np.mean(run.replay(), axis=0)
    assert len([*run.replay()]) == 5
    assert np.array_equal(run.phases[1].replay(), run.replay([2, 3, 4]))


def test_phases_of_the_same_agents_form_one_array():
    run = Simulator(GAME, NOISY, events=[ShiftLabels(0.1, at=2)]).run(4)
    assert np.shape(run.replay()) == (5, 3)


def test_rounds_that_are_unknown_are_refused():
    run = Simulator(GAME, NOISY, trace_limit=4).run(4)
    assert run.replay()[2] is None
    with pytest.raises(ValueError, match="cut short before round 2"):
        np.mean(run.replay(), axis=0)
    with pytest.raises(ValueError, match="stopped unsettled after 4"):
        np.array(run.replay([4, 5]))
    for rounds in 3, [-1], [2, 1]:
        with pytest.raises(ValueError, match="rounds"):
            run.replay(rounds)
    settled = Simulator(GAME, Population([0.4, 0.5])).run()
    assert np.mean(settled.replay([99, 100]), axis=0).tolist() == [0, 1]


def test_a_column_is_the_path_of_one_row():
    path = Simulator(GAME, Population([0.4, 0.5])).run().replay(range(4))[:, 1]
    assert path == pytest.approx([0.5, 0.7, 0.9, 1])


def test_a_replay_can_be_reversed_and_pickled_midway():
    replay = Simulator(GAME, Population([0.4, 0.5])).run().replay([0, 1, 2])
    assert np.allclose(replay[::-1], [[0.1, 0.9], [0.3, 0.7], [0.4, 0.5]])
    next(replay)
    assert np.allclose(pickle.loads(pickle.dumps(replay)), [[0.3, 0.7], [0.1, 0.9]])

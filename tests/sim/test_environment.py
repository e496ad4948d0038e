import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from bestreply.agents import Agent, BestResponse, Hedge, Noisy, Population
from bestreply.games import Game, LpRegression
from bestreply.sim import RandomOrder, Simulator, Simultaneous
from bestreply.sim.environment import parallel_env

GAME = Game(LpRegression(), (0, 1))
PEOPLE = Population([0.2, 0.4, 0.5, 0.9], owner=["a", "b", "b", "c"], strategy=Noisy(0.1))
FINITE = Game(LpRegression(), choices=[0.9, 0.2, 0.4, 0.5])
MAKERS = {
    "some": lambda: parallel_env(GAME, PEOPLE, ["a", "b"], 20, RandomOrder()),
    "all": lambda: parallel_env(GAME, Population([0.4, 0.5]), max_rounds=20),
    "choices": lambda: parallel_env(FINITE, PEOPLE.replace(strategy=Hedge()), ["a", "b"], 20),
    "points": lambda: parallel_env(GAME, Population([[0.1, 0.9], [0.6, 0.3]]), [1], 20),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_pettingzoos_own_tests(make):
    parallel_api_test(make(), num_cycles=30)
    parallel_seed_test(make, num_cycles=30)
    env = make()
    for name, seen in env.reset()[0].items():
        assert env.observation_space(name).contains(seen)
    assert env.state_space.contains(env.state())


def test_an_episode_is_the_run_of_the_same_reports():
    env = parallel_env(GAME, PEOPLE, ["a"], max_rounds=5)
    env.reset(seed=3)
    for _ in range(5):
        seen, rewards, ended, cut, _ = env.step({"a": np.float32([-2])})
    people = PEOPLE.replace(strategy=[lambda view: 0.0, Noisy(0.1), Noisy(0.1)])
    run = Simulator(GAME, people, Simultaneous(), seed=3).run(5)
    assert env.state().tolist() == run.reports.tolist()
    assert seen["a"] == pytest.approx([0.2, 0, mean := run.reports.mean()])
    assert rewards == {"a": pytest.approx(-((mean - 0.2) ** 2))}
    assert (ended, cut, env.agents) == ({"a": False}, {"a": True}, [])
    assert env.result().regret == pytest.approx(run.regret)


def test_the_others_answer_a_change_after_a_long_quiet():
    env = parallel_env(GAME, Population([0.4, 0.5], strategy=BestResponse()), [0], 500)
    env.reset()
    for report in [0.0] * 250 + [0.7] * 2:
        env.step({0: report})
    assert env.state() == pytest.approx([0.7, 0.3])
    assert env.result().status == "budget"


def test_episodes_differ_unless_they_share_a_seed():
    env = MAKERS["some"]()

    def episode(seed):
        env.reset(seed)
        env.step({"a": 0.1, "b": [0.3, 0.3]})
        return env.state()[-1]

    first = [episode(1), episode(None), episode(None)]
    assert len(set(first)) > 1
    assert [episode(1), episode(None), episode(None)] == first


def test_environments_that_were_never_seeded_differ():
    def episode():
        env = parallel_env(GAME, PEOPLE, ["c"])
        env.reset()
        for _ in range(20):
            env.step({"c": 0.5})
            yield from env.state()

    assert [*episode()] != [*episode()]


def test_nothing_is_rendered():
    assert parallel_env(GAME, PEOPLE, render_mode=None).render_mode is None
    with pytest.raises(ValueError, match="render_mode must be None, not 'human'"):
        parallel_env(GAME, PEOPLE, render_mode="human")


def test_a_bare_mechanism_and_a_list_of_agents():
    env = parallel_env(LpRegression(), [Agent(0.2, name="a"), Agent(0.8, name="b")])
    env.reset()
    assert env.step({"a": 0.0, "b": 0.4})[1] == pytest.approx({"a": -(0.1**2), "b": -(0.5**2)})


@pytest.mark.parametrize(
    ("kind", "actions", "message"),
    [
        ("some", {"a": 0.1}, "agent 'b' has no action"),
        ("some", {"a": 0.1, "b": [0, 0], "c": 0}, "agent 'c' is not driven"),
        ("some", {"a": np.nan, "b": [0, 0]}, "the action of agent 'a'"),
        ("some", {"a": 0.1, "b": 0.2}, "has 1 numbers, but needs 2"),
        ("some", [0.1], "must be a dict"),
        ("choices", {"a": 4, "b": [0, 0]}, r"must be in Discrete\(4\)"),
    ],
)
def test_a_bad_action_is_named_and_changes_nothing(kind, actions, message):
    env = MAKERS[kind]()
    with pytest.raises(ValueError, match="call reset"):
        env.step(actions)
    env.reset()
    with pytest.raises(ValueError, match=message):
        env.step(actions)
    assert env.state().tolist() == PEOPLE.y.tolist()


@pytest.mark.parametrize("agents", [[], ["a", "a"], ["nobody"], "a"])
def test_bad_agents(agents):
    with pytest.raises(ValueError, match="agent"):
        parallel_env(GAME, PEOPLE, agents)

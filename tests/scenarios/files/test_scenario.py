import inspect
import re
from dataclasses import dataclass
from math import inf

import numpy as np
import pytest
from scipy.optimize import lsq_linear

from bestreply import agents, games, sim
from bestreply.agents import BestResponse, Honest, Population
from bestreply.games import Game, LpRegression, Regression, Within, advice
from bestreply.scenarios import Scenario, read_table, synthetic
from bestreply.scenarios.files.behaviour import GRAPHS, PREFERENCES, STRATEGIES
from bestreply.scenarios.files.timing import EVENTS, SCHEDULERS
from bestreply.sim import Simulator

SMALL = {"n": 8, "d": 2}
FILE = """seed = 4

[population]
source = "synthetic"
n = 12
d = 2
strategic = 0.5

[game]
mechanism = "lp"
p = 2
bounds = [0, 1]

[play]
scheduler = "random-order"
max_rounds = 500
"""


def load(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "scenario.toml").write_bytes(text.encode(encoding))
    return Scenario.load(path)


def test_a_file_means_what_the_python_calls_mean(tmp_path):
    people = synthetic(12, 2, seed=4).mix({Honest(): 0.5, BestResponse(): 0.5}, seed=4)
    direct = Simulator(Game(LpRegression(), (0, 1)), people, sim.RandomOrder(), seed=4).run()
    scenario = load(tmp_path, FILE)
    assert direct.moves > 5
    assert scenario.run().trace.equals(direct.trace)
    assert Scenario(**scenario.as_dict()).run().trace.equals(direct.trace)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + FILE,
        FILE.replace("\n", "\r\n"),
        FILE.upper(),
        FILE.replace("max_rounds", "Max-Rounds").replace("random-order", "Random Order"),
    ],
    ids=["byte-order mark", "crlf", "capitals", "hyphens"],
)
def test_an_untidy_file_gives_the_clean_result(tmp_path, text):
    assert load(tmp_path, text).run().trace.equals(load(tmp_path, FILE).run().trace)


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        (FILE, "utf-16", "not UTF-8"),
        ("seed = ", "utf-8", "not valid TOML"),
        ("# nothing", "utf-8", "empty"),
        ("replication = 3", "utf-8", "Did you mean replications"),
        ("seed = 1\nSeed = 2", "utf-8", "seed is given twice"),
        (FILE + "replications = 5", "utf-8", "play.replications is not a known key"),
        ("[events]\nkind = 'leave'", "utf-8", "events must be a list"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, encoding, message):
    with pytest.raises(ValueError, match=message):
        load(tmp_path, text, encoding)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"population": {"stratgic": 1}}, "Did you mean strategic?"),
        ({"population": {"n": "ten"}}, "population.n must be a whole number, not 'ten'"),
        ({"population": {"n": 10.5}}, "population.n must be a whole number"),
        ({"population": {"n": True}}, "population.n must be a whole number"),
        ({"population": {"n": 0}}, "population: n must be"),
        ({"population": {"seed": 1}}, "population.seed is not a known key"),
        ({"population": {"label": "y"}}, "population.label would be ignored: it is for table"),
        ({"population": {"source": "table"}}, "population.path is missing"),
        (
            {"population": {"strategic": 30}},
            "population.strategic must be at least 0 and at most 1",
        ),
        ({"population": {"mix": [{"kind": "honest", "share": 0.5}]}}, "must sum to 1"),
        ({"population": {"mix": [{"kind": "honest"}]}}, "population.mix.0.share is missing"),
        (
            {"population": {"mix": [{"kind": "honest", "share": 1}], "strategic": 0}},
            "population.strategic would be ignored",
        ),
        ({"population": {"strategy": {"kind": "damped", "step": 3}}}, "population.strategy: step"),
        ({"population": 5}, "population must be a table"),
        ({"game": {"mechanism": "lpp"}}, "Did you mean lp?"),
        ({"game": {"mechanism": 2}}, "must name a mechanism"),
        ({"game": {"mechanism": "lad", "p": 2}}, "game.p would be ignored"),
        ({"game": {"mechanism": {"kind": "lp", "p": 3}, "p": 2}}, "game.p is given twice"),
        ({"game": {"mechanism": LpRegression(), "p": 3}}, "game.p would be ignored"),
        ({"game": {"p": 0.5}}, "game: p must be"),
        ({"game": {"p": float("nan")}}, "game.p must be a finite number"),
        ({"game": {"regularizer": {"l2": 1}}}, "game.regularizer needs a kind"),
        ({"game": {"regularizer": {"kind": "ridge", "l1": 1}}}, "l1 would be ignored"),
        ({"game": {"bounds": [1, 0]}}, "reversed"),
        ({"game": {"bounds": [0, 1, 2]}}, "game.bounds must be [lo, hi]"),
        ({"game": {"bounds": [0.4, 0.5]}}, "exclude the true label"),
        ({"game": {"bounds": [0, 1], "max_lie": "5%"}}, "not both"),
        ({"game": {"max_lie": "lots"}}, "game.max_lie must be"),
        ({"play": {"method": "direct", "scheduler": "simultaneous"}}, "scheduler would be ignored"),
        ({"play": {"method": "direct"}, "events": [{"kind": "leave", "agents": [0]}]}, "ignored"),
        ({"play": {"method": "fast"}}, 'must be "simulate" or "direct"'),
        ({"play": {"tol": 2}}, "tol is a share"),
        ({"play": {"q": 0.5}}, "play.q must be at least 1"),
        ({"play": {"start": [0.5]}}, "play.start must hold one report"),
        ({"events": [{"kind": "leave", "agents": ["nobody"]}]}, "no agent is called 'nobody'"),
        ({"sweep": {"game.p": []}}, "the axis game.p is empty"),
        ({"sweep": {"game.p": 2}}, "must be a list"),
        ({"sweep": {"game.p": [2, 2.0]}}, "twice"),
        ({"sweep": {"game.p": [2, 0]}}, "At the grid point game.p = 0"),
        ({"sweep": {"gam.p": [2]}}, "Did you mean game?"),
        ({"sweep": {"game.bound": [[0, 1]]}}, "Did you mean bounds?"),
        ({"sweep": {"seed": [1, 2]}}, "raise replications"),
        ({"sweep": {"population.n": range(200), "population.d": range(200)}}, "10,000 grid points"),
        ({"sweep": {"population.n": range(10**12)}}, "at most 10,000 values"),
        ({"replications": 10**8}, "at most 10,000,000 runs"),
        ({"replications": 0}, "replications must be"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_input_is_refused_when_the_scenario_is_made(given, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        Scenario(**given)


@pytest.mark.parametrize(
    ("game", "expected"),
    [
        ({"p": 3, "fit_intercept": False}, Game(LpRegression(3, None, False))),
        ({"mechanism": "lad"}, Game(LpRegression(1))),
        ({"regularizer": {"kind": "ridge", "l2": 2}}, Game(LpRegression(2, games.Ridge(2)))),
        ({"max_lie": "10%"}, Game(LpRegression(), Within(share=0.1))),
        ({"max_lie": 0.1}, Game(LpRegression(), Within(amount=0.1))),
        ({"bounds": [-1, [1, 2] * 4]}, Game(LpRegression(), (-1, [1, 2] * 4))),
        ({"choices": [0, "truth", 1]}, Game(LpRegression(), choices=[0, "truth", 1])),
        (
            {"mechanism": "equilibrium-rule", "inner_bounds": [0, 1]},
            Game(games.EquilibriumRule(LpRegression(), (0, 1))),
        ),
        ({"mechanism": "generalized-median", "phantoms": [0]}, Game(games.GeneralizedMedian([0]))),
        ({"mechanism": "huber", "threshold": 0.1}, Game(Regression(games.Huber(0.1)))),
        (
            {"mechanism": "quantile", "tau": 0.3, "fit_intercept": False},
            Game(Regression(games.Quantile(0.3), None, False)),
        ),
        (
            {"mechanism": "logistic", "regularizer": {"kind": "lasso", "l1": 0.1}},
            Game(Regression(games.Logistic(), games.Lasso(0.1))),
        ),
        (
            {"mechanism": "poisson", "solver": "cvxpy"},
            Game(Regression(games.Poisson(), solver="cvxpy")),
        ),
        (
            {"mechanism": "equilibrium-rule", "loss": "logistic", "inner_bounds": [0, 1]},
            Game(games.EquilibriumRule(Regression(games.Logistic()), (0, 1))),
        ),
    ],
)
def test_games(game, expected):
    found = Scenario(SMALL, game, {"max_rounds": 50}).run()
    wanted = Simulator(expected, synthetic(8, 2)).run(50)
    assert np.array_equal(found.reports, wanted.reports)
    assert np.array_equal(found.outcome.predictions, wanted.outcome.predictions)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("none", None),
        ({"kind": "lasso", "l1": 1}, games.Lasso(1)),
        ({"kind": "elastic-net", "l1": 1, "l2": 2}, games.ElasticNet(1, 2)),
        ({"kind": "group-lasso", "weight": 1, "groups": [[0, 1]]}, games.GroupLasso(1, [[0, 1]])),
    ],
)
def test_regularizers(written, meant):
    game = Scenario(SMALL, {"regularizer": written}).plan().game.build()
    assert game.mechanism == LpRegression(2, meant)


@pytest.mark.parametrize("ends", [{"lo": 0}, {"hi": -0.5}, {"lo": -0.1, "hi": 0.05}])
def test_a_box_keeps_the_weights_in(ends):
    game = {"regularizer": {"kind": "box"} | ends, "fit_intercept": False}
    run = Scenario(SMALL | {"strategic": 0}, game).run()
    best = lsq_linear(
        run.people.x, run.people.y, (ends.get("lo", -inf), ends.get("hi", inf)), "bvls"
    )
    assert best.active_mask.any()
    assert run.model.weights == pytest.approx(best.x, abs=1e-6)


def test_a_cost_of_lying_is_solved_directly():
    people = {"source": "rows", "y": [0.4, 0.5], "preference": {"kind": "squared", "lie_cost": 1}}
    solved = Scenario(people, {"bounds": [0, 1]}, {"method": "direct"}).run()
    assert solved.reports == pytest.approx([0.375, 0.525])


def test_a_sweep_over_tau_follows_the_quantiles():
    people = {"source": "rows", "y": [1, 2, 4, 8, 16]}
    scenario = Scenario(people, {"mechanism": "quantile"}, sweep={"game.tau": [0.1, 0.5, 0.7]})
    fits = [scenario.run({"game.tau": tau}).model.intercept for tau in (0.1, 0.5, 0.7)]
    assert fits == pytest.approx([1, 4, 8])


@pytest.mark.parametrize(
    ("game", "message"),
    [
        ({"mechanism": "quantile"}, "game.tau is missing"),
        ({"mechanism": "quantile", "tau": 1}, "game: tau must be above 0 and below 1"),
        ({"mechanism": "huber", "threshold": 0}, "game: threshold must be above 0"),
        ({"mechanism": "logistic", "tau": 0.5}, "game.tau would be ignored: it is for quantile"),
        ({"mechanism": "logistic", "bounds": [0, 2]}, "takes only reports from 0 to 1"),
        ({"regularizer": "box"}, "a box needs lo, hi or both"),
        ({"regularizer": {"kind": "box", "lo": 1, "hi": 0}}, "lo must be at most hi"),
        (
            {"mechanism": "equilibrium-rule", "inner_bounds": [0, 1], "p": 3, "loss": "poisson"},
            "both",
        ),
        ({"bounds": [0, float("nan")]}, "game.bounds.1 must be a finite number"),
        ({"bounds": [inf, inf]}, "bounds must be finite"),
    ],
)
def test_a_bad_game_is_named(game, message):
    with pytest.raises(ValueError, match=message):
        Scenario(SMALL, game)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("bounds", "words", "clause"),
    [
        ([0, inf], "[0, inf]", "from 0 up"),
        ([-inf, 9], "[-inf, 9]", "up to 9"),
        ([-inf, inf], "none", "anything"),
        ([[0, -inf, 0], inf], "per row", "own bounds"),
    ],
)
def test_an_end_may_be_open(bounds, words, clause):
    game = {"mechanism": "cfa", "gamma": 1, "advice": 2, "interval": [-inf, 2], "bounds": bounds}
    run = Scenario({"source": "rows", "y": [1, 3, 5]}, game).run()
    assert (run.status, run.model.intercept, run.bounds_words.rule) == ("equilibrium", 2, words)
    assert clause in run.bounds_words.clause


def test_huber_with_a_wide_threshold_is_least_squares():
    run = Scenario(SMALL | {"strategic": 0}, {"mechanism": "huber", "threshold": 5}).run()
    least_squares = sim.evaluate(Game(LpRegression()), synthetic(8, 2))
    assert run.outcome.predictions == pytest.approx(least_squares.predictions, abs=1e-5)


@pytest.mark.parametrize(
    ("family", "module", "base"),
    [
        (STRATEGIES, agents, agents.Strategy),
        (PREFERENCES, agents, agents.Preference),
        (SCHEDULERS, sim, sim.Scheduler),
    ],
)
def test_every_public_class_has_a_name(family, module, base):
    public = [getattr(module, name) for name in module.__all__]
    classes = {c for c in public if isinstance(c, type) and issubclass(c, base) and c is not base}
    assert classes == set(family.kinds.values())


NEEDED = {
    "noisy": {"sd": 0.1, "base": {"kind": "damped", "step": 0.3}},
    "cautious": {"radius": 0.01},
    "imitator": {"graph": "ring", "start": "best-response"},
    "given-order": {"names": [3, 1]},
    "delayed": {"rounds": 2, "schedule": "random-order"},
    "asymmetric": {"over": 1, "under": 2},
    "erdos-renyi": {"p": 0.5},
    "edges": {"edges": [[0, 1], [1, 2]]},
}


def named(kind):
    return {"kind": kind} | NEEDED.get(kind, {})


@pytest.mark.parametrize("kind", STRATEGIES.kinds)
def test_every_strategy_plays(kind):
    mix = [named(kind) | {"share": 0.25}, {"kind": "honest", "share": 0.75}]
    run = Scenario(SMALL | {"mix": mix}, play={"max_rounds": 3}).run()
    held = [type(strategy) is STRATEGIES.kinds[kind] for strategy in run.people.strategies]
    assert sum(held) == (8 if kind == "honest" else 2)


@pytest.mark.parametrize("kind", SCHEDULERS.kinds)
def test_every_scheduler_plays(kind):
    assert Scenario(SMALL, play={"scheduler": named(kind), "max_rounds": 3}).run().moves


@pytest.mark.parametrize("kind", PREFERENCES.kinds)
def test_every_preference_moves_the_peak(kind):
    people = {"source": "rows", "y": [0.2], "preference": named(kind) | {"shift": 0.5}}
    assert Scenario(people, {"bounds": [0, 1]}).run().reports == pytest.approx([0.7])


@pytest.mark.parametrize("kind", GRAPHS.kinds)
def test_imitators_in_a_mix_share_one_network(kind):
    imitator = {"kind": "imitator", "graph": named(kind), "share": 0.5}
    mix = [imitator, imitator | {"start": "best-response"}]
    run = Scenario(SMALL | {"mix": mix}, play={"max_rounds": 2}).run()
    first, second = (strategy.graph for strategy in run.people.strategies.kinds)
    assert sorted(first) == list(range(8))
    assert list(first.edges) == list(second.edges) != []


def test_events_happen_in_order():
    events = [
        {"kind": "join", "population": {"n": 3, "d": 2}},
        {"kind": "leave", "agents": [0, 9]},
        {"kind": "switch", "strategy": "honest", "agents": [1]},
        {"kind": "shift-labels", "by": 1},
        {"kind": "change-game", "game": {"p": 3}},
    ]
    assert {event["kind"] for event in events} | {"change-advice"} == set(EVENTS.kinds)
    phases = Scenario(SMALL, {"bounds": [0, 2]}, events=events).run().phases
    assert [len(phase.people) for phase in phases] == [8, 11, 9, 9, 9, 9]
    assert not np.isin(phases[1].people.x[8:], phases[0].people.x).any()
    assert phases[3].people.strategies[0] == Honest()
    assert phases[4].people.y == pytest.approx(phases[3].people.y + 1)
    assert phases[5].game.mechanism.p == 3
    assert phases[5].bounds[1].max() == 2


def test_a_table_is_found_from_the_file(tmp_path):
    (tmp_path / "sales.csv").write_text("store,area,sales\na,1,3\nb,2,4\na,3,\nb,4,9\na,5,7\n")
    text = '[population]\nsource = "table"\npath = "sales.csv"\nlabel = "sales"\nagent = "store"'
    scenario = load(tmp_path, text)
    assert scenario.tables[0].left_out == 1
    assert scenario.run().people.names.tolist() == ["a", "b"]


@dataclass(frozen=True)
class Shrunk:
    factor: float

    def fit(self, x, y):
        return self.factor * y.mean()


def test_python_objects_stand_where_a_file_names_a_kind():
    people = Population([0.25, 0.75], strategy=Honest())
    for game in ({"mechanism": Shrunk(0.5)}, {"mechanism": Shrunk, "factor": 0.5}):
        assert Scenario(people, game).run().outcome.predictions.tolist() == [0.25, 0.25]
    made = Scenario({"source": lambda seed, top: Population([seed, top]), "top": 9}, seed=7)
    assert made.run().people.y.tolist() == [7, 9]


def test_a_swept_key_reaches_into_tables_and_lists(tmp_path):
    text = """[population]
mix = [{ kind = "damped", share = 1 }]
[game]
regularizer = "ridge"
[sweep]
game.regularizer.l2 = [1, 2]
"population.mix.0.step" = [0.25, 1.5]
"""
    run = load(tmp_path, text).run({"game.regularizer.l2": 2, "population.mix.0.step": "1.5"})
    assert run.game.mechanism.regularizer == games.Ridge(2)
    assert run.people.strategies[0] == agents.Damped(1.5)


def test_a_scenario_does_not_follow_later_changes_to_its_arguments():
    scenario = Scenario(people := {"source": "rows", "y": [0.0, 1.0]})
    people["y"][0] = 5.0
    scenario.as_dict()["population"]["y"][0] = 5.0
    assert scenario.replace(seed=1).run().people.y.tolist() == [0, 1]


GROUPED = {"source": "rows", "y": [0, 1, 3, 8, 9], "x": [1, 2, 1, 2, 1], "owner": [0, 0, 1, 2, 2]}
VOTES = {"source": "rows", "y": [0, 1, 1, 1, 0, 1], "owner": [0, 0, 1, 1, 2, 2], "item": [0, 1] * 3}
TWO = [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("people", "game", "meant"),
    [
        (GROUPED, {"mechanism": "cfa", "gamma": "2/3", "advice": "1/2"}, advice.CFA("2/3", 0.5)),
        (GROUPED, {"mechanism": "cfa", "gamma": 1, "advice": "Optimum"}, advice.CFA(1, 3)),
        # The least risk is 3.2, so an error of 1/2 is 1.6 from the median.
        (GROUPED, {"mechanism": "cfa", "gamma": 1, "advice": {"error": 0.5}}, advice.CFA(1, 4.6)),
        (
            GROUPED,
            {"mechanism": "cfa", "gamma": 1, "advice": {"error": 0.5, "below": True}},
            advice.CFA(1, 1.4),
        ),
        (
            GROUPED,
            {"mechanism": "cfa", "gamma": 1, "advice": "optimum", "values": [20, 4]},
            advice.CFA(1, 4, [4, 20]),
        ),
        (
            GROUPED,
            {"mechanism": "cfa", "gamma": 1, "advice": "optimum", "interval": [5, 7]},
            advice.CFA(1, 5, advice.Interval(5.0, 7.0)),
        ),
        (GROUPED, {"mechanism": "lfa", "gamma": 1, "advice": 2}, advice.LFA(1, 2)),
        (VOTES, {"mechanism": "rca", "gamma": 0.5, "advice": "optimum"}, advice.RCA(0.5, 1)),
        (
            VOTES,
            {"mechanism": "rca", "gamma": 1, "advice": "optimum", "labelings": TWO},
            advice.TwoLabelings(advice.RCA(1, 1), TWO),
        ),
        (GROUPED, {"mechanism": "erm", "over": "Slopes"}, advice.ERM("slopes")),
        (GROUPED, {"mechanism": "project-and-fit"}, advice.ProjectAndFit()),
        (VOTES, {"mechanism": "dictator", "over": TWO, "agent": 1}, advice.Dictator(TWO, 1)),
        (
            VOTES,
            {"mechanism": "random-dictator", "over": "labelings"},
            advice.RandomDictator("labelings"),
        ),
    ],
)
def test_advice_and_its_baselines(people, game, meant):
    assert repr(Scenario(people, game).run().game.mechanism) == repr(meant)


def test_new_advice_is_worked_out_from_the_labels_of_its_time():
    events = [{"kind": "shift-labels", "by": 10}, {"kind": "change-advice", "advice": "optimum"}]
    run = Scenario(GROUPED, {"mechanism": "cfa", "gamma": 1, "advice": 3}, events=events).run()
    assert [phase.game.mechanism.advice for phase in run.phases] == [3, 3, 13]
    assert run.cause == "the advice became 13.0"


def test_a_game_with_no_direct_method_points_to_play():
    with pytest.raises(ValueError, match=r'no direct method.*play\.method = "simulate"'):
        Scenario(GROUPED, play={"method": "direct"}).run()


def test_categories_need_an_intercept(tmp_path):
    (tmp_path / "t.csv").write_text("y,kind\n1,a\n2,b\n4,a\n3,b\n")
    table = {"source": "table", "path": str(tmp_path / "t.csv"), "label": "y", "features": ["kind"]}
    with pytest.raises(ValueError, match="categories of 'kind'"):
        Scenario(population=table, game={"fit_intercept": False}).run()


def test_a_table_source_has_every_option_of_the_reader():
    options = [*inspect.signature(read_table).parameters][1:]
    with pytest.raises(ValueError, match=f"the keys are: path, {', '.join(options)}, source"):
        Scenario({"source": "table", "unknown": 1})

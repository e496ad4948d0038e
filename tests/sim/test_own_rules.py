"""Users' own mechanisms in play, and what play prints and writes on their machines."""

import contextlib
import io
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline

from bestreply.agents import Learner, Noisy, Population
from bestreply.games import (
    CFA,
    RCA,
    Dictator,
    Game,
    LinearModel,
    LpRegression,
    Mechanism,
    RandomDictator,
)
from bestreply.scenarios import audit, sweep, synthetic
from bestreply.sim import (
    ChangeAdvice,
    Delayed,
    Leave,
    Simulator,
    Stage,
    certify,
    equilibrium,
    evaluate,
    find_manipulation,
    improvement_graph,
)
from bestreply.sim.play.events import stages

MEAN, PAIR = Game(LpRegression(), (0, 1)), Population([0.4, 0.5])


@pytest.mark.parametrize("splitter", [KFold(3, shuffle=True), ShuffleSplit(2, test_size=0.5)])
def test_a_shuffled_splitter_is_seeded_in_a_copy(splitter):
    estimator = make_pipeline(RidgeCV(np.geomspace(0.01, 3, 8), cv=splitter))
    fits = {evaluate(Game(estimator), synthetic(12, 4, noise=1)).risk for _ in range(4)}
    assert (len(fits), splitter.random_state) == (1, None)


def test_a_lie_that_leaves_a_classifier_one_class_makes_it_predict_that():
    people = Population([0, 0, 1], [0, 1, 2])
    game = Game(LogisticRegression(), choices=[0, 1])
    assert Simulator(game, people).run().status == "equilibrium"
    assert evaluate(game, people, [1, 1, 1]).predictions.tolist() == [1, 1, 1]


class Derives:
    def __init__(self, advice, share=0.5):
        self.advice, self.share, self._level = advice, share, advice * share

    def fit(self, x=None, y=None, owner=None):
        return LinearModel([], self._level)


class Scales(Mechanism):
    def __init__(self, advice, share=50):
        self.advice, self.share = advice, share / 100

    def fit(self, x=None, y=None, owner=None):
        return LinearModel([], self.advice * self.share)


@dataclass(frozen=True)
class Frozen:
    advice: float

    def __call__(self, x, y):
        return self.advice / 2


class Estimator(BaseEstimator):
    def __init__(self, advice):
        self.advice = advice

    def fit(self, x, y):
        return LinearModel([], self.advice / 2)


@pytest.mark.parametrize(
    "kind", [Derives, type("Both", (Derives, Mechanism), {}), Scales, Frozen, Estimator]
)
def test_advice_can_be_changed_on_ones_own_class(kind):
    rule = kind(0.2)
    run = Simulator(Game(rule), PAIR, events=[ChangeAdvice(0.8)]).run()
    assert [phase.outcome.predictions[0] for phase in run.phases] == [0.1, 0.4]
    assert rule.advice == 0.2


def test_stages_follow_the_order_of_play():
    people = Population([0.1, 0.2, 0.3, 0.4, 0.5])
    events = [Leave([0]), Leave([1], at=900), Leave([2], at=900), Leave([3], at=500)]
    foreseen = [stage.people for stage in stages(events, Stage(MEAN, people, people.y))]
    played = [phase.people for phase in Simulator(MEAN, people, events=events).run().phases[1:]]
    assert [p.names.tolist() for p in foreseen] == [[1, 2, 3, 4], [1, 2, 4], [4]]
    assert [p.names.tolist() for p in played] == [p.names.tolist() for p in foreseen]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Delayed(10**12), "rounds may be at most 100,000"),
        (lambda: Learner(10**12), "levels may be at most 10,000"),
        (lambda: Simulator(MEAN, synthetic(1000, 1), Delayed(10**5)), "delay of 100,000 rounds"),
        (lambda: Simulator(MEAN, PAIR).run(5, None, "no"), "until_settled"),
    ],
)
def test_huge_or_senseless_settings_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


@pytest.mark.parametrize(
    "rule", [LpRegression(), LpRegression(1), CFA(1, 0), RCA(1, 0), Dictator(), RandomDictator()]
)
def test_printouts_fit_a_windows_console(rule):
    game, people = Game(rule), Population([0, 1, 1])
    noisy = people.replace(strategy=Noisy(1))
    for result in (
        equilibrium(game, people),
        Simulator(game, noisy, events=[Leave([1], at=2)]).run(4),
    ):
        text = f"{result} {result!r} {result.outcome} {result.people}"
        assert text.encode("cp1252").decode("cp1252") == text


NAMED = Population([0.4, 0.5], owner=["東", "西"])


@pytest.mark.parametrize(
    "result",
    [
        lambda: Simulator(MEAN, NAMED).run(0),
        lambda: certify(MEAN, NAMED, NAMED.y),
        lambda: find_manipulation(MEAN, NAMED),
        lambda: sweep(lambda seed: {"東": 1}),
        lambda: audit(pd.DataFrame({"東": [1, 2, 9]}), "東", effort=0.02),
    ],
)
def test_a_name_that_the_console_lacks_is_escaped(result):
    console = io.TextIOWrapper(io.BytesIO(), "cp1252")
    with contextlib.redirect_stdout(console):
        print(result(), flush=True)
    assert b"\\u6771" in console.buffer.getvalue()


def test_names_are_written_as_gambit_reads_them(tmp_path, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path))
    people = Population([0, 1, 1, 0], owner=["a\\b", 'c\\"d', "e\\", " f\n g"])
    improvement_graph(Game(LpRegression(), choices=[0, 1]), people).write_nfg("~/game.nfg")
    first = (tmp_path / "game.nfg").read_text().splitlines()[0]
    assert first == r'NFG 1 R "bestreply" { "a\b" "c/\"d" "e/" "f g" }'


def test_a_rule_that_draws_lots_is_refused_even_if_it_repeats_a_fit_by_luck():
    draws = iter([0, 0, 0, 1] * 10)
    with pytest.raises(ValueError, match="two fits for the same reports"):
        Simulator(Game(lambda x, y: y[next(draws)]), Population([0.2, 0.8]))

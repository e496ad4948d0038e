"""A claim holds only while the method that it describes is the one in use."""

import functools
from dataclasses import dataclass

import numpy as np
import pytest

from bestreply.agents import BestResponse, Honest, Population, Preference, Squared, Strategy
from bestreply.agents.strategy import declared
from bestreply.games import CFA, Game, LinearModel, LpRegression, Mechanism
from bestreply.sim import (
    Delayed,
    RoundRobin,
    Scheduler,
    Simulator,
    Turns,
    certify,
    equilibrium,
    evaluate,
)
from bestreply.support.claims import Guarded, claimed

MEAN = Game(LpRegression(), (0, 1))
PEOPLE = Population([0.2, 0.3, 0.9])


class Median:
    def fit(self, x=None, y=None, owner=None):
        return LinearModel([], float(np.median(y)))


class Truthful:
    def __call__(self, view):
        return view.label


class Relative(Preference):
    single_peaked = True

    def cost(self, predictions, reports, labels):
        return abs(predictions - labels) / labels


def mixed(*bases):
    return type("Mixed", bases, {})()


def test_a_mixin_that_replaces_the_fit_is_the_rule_that_is_played():
    game = Game(mixed(Median, LpRegression), (0, 1))
    assert Simulator(game, PEOPLE).run().outcome.predictions[0] == 0.3
    with pytest.raises(ValueError, match="no direct method"):
        equilibrium(game, PEOPLE)


def test_a_mixin_that_comes_second_replaces_nothing():
    solved = equilibrium(Game(mixed(LpRegression, Median), (0, 1)), PEOPLE)
    assert solved.certificate.exact
    assert solved.outcome.predictions[0] == pytest.approx(1 / 3)


def test_one_parents_shortcut_does_not_serve_the_others_fit():
    class Fast(LpRegression):
        def board(self, setting, reports):
            return LpRegression().board(setting, reports)

    class Other(LpRegression):
        fit = Median.fit

    for bases in (Fast, Other), (Other, Fast):
        assert evaluate(Game(mixed(*bases)), PEOPLE).predictions[0] == 0.3


def test_a_fit_replaced_on_the_object_is_the_rule_that_is_played():
    rule = mixed(LpRegression)
    rule.fit = Median().fit
    assert evaluate(Game(rule), PEOPLE).predictions[0] == 0.3


@pytest.mark.parametrize(
    "replaced",
    [
        {"_tally": lambda self, space, reports: CFA._tally(self, space, -reports)},
        {"_most": 1},
        {"q": 2.0},
    ],
)
def test_theorems_do_not_outlive_what_they_rest_on(replaced):
    assert evaluate(Game(type("Same", (CFA,), {"note": 1})(1, 0.5)), PEOPLE).bound is not None
    assert evaluate(Game(type("Other", (CFA,), replaced)(1, 0.5)), PEOPLE).guarantees == ()


def test_a_mixin_that_replaces_a_strategy_is_asked():
    people = PEOPLE.replace(strategy=mixed(Truthful, BestResponse))
    assert Simulator(MEAN, people).run(50).reports.tolist() == [0.2, 0.3, 0.9]


def test_a_preference_that_adds_a_fine_is_not_single_peaked():
    class Fined(Relative):
        def cost(self, predictions, reports, labels):
            return super().cost(predictions, reports, labels) + 100 * abs(reports - labels)

    assert certify(MEAN, PEOPLE.replace(preference=Relative()), [0, 0, 1]).holds
    assert not certify(MEAN, PEOPLE.replace(preference=Fined()), [0, 0, 1]).holds


def test_a_new_peak_ends_the_claim_unless_the_cost_is_known_to_follow_it():
    class Higher:
        def peak(self, labels):
            return labels + 0.1

    alone = Population([0.5])
    unmoved = Simulator(MEAN, alone.replace(preference=mixed(Higher, Relative))).run()
    assert unmoved.reports == pytest.approx([0.5])
    moved = Simulator(MEAN, alone.replace(preference=mixed(Higher, Squared))).run()
    assert moved.reports == pytest.approx([0.6])
    assert moved.certificate.exact


def test_wrappers_do_not_inherit_claims():
    class Forwarding:
        def __getattr__(self, name):
            return getattr(Honest(), name)

        def __call__(self, view):
            return 1.0

    def steady(view):
        return view.label

    steady.deterministic = True
    wrapper = functools.wraps(steady)(lambda view: 1.0)
    assert declared(steady, "deterministic")
    for strategy in Forwarding(), wrapper:
        assert (declared(strategy, "deterministic"), declared(strategy, "strategic")) == (
            False,
            True,
        )
        assert Simulator(MEAN, PEOPLE.replace(strategy=strategy)).run(3).reports.min() == 1


def test_filling_in_a_blank_helper_keeps_a_claim_and_replacing_one_does_not():
    class Template(Strategy):
        deterministic = True

        def target(self, view):
            raise NotImplementedError

        def __call__(self, view):
            return self.target(view)

    class Filled(Template):
        def target(self, view):
            return 0.0

    class Replaced(Filled):
        def target(self, view):
            return 1.0

    assert (Filled.deterministic, Replaced.deterministic) == (True, False)


class Late:
    """Gives the second agent its first turn in round 5."""

    def __call__(self, round):
        yield Turns(range(1 if round.number < 5 else 2))


class SetsPeriod(Scheduler):
    def __init__(self):
        self.period, self.fixed = 1, True

    __call__ = RoundRobin.__call__


@dataclass
class HasPeriod:
    period: int = 1
    __call__ = RoundRobin.__call__


@pytest.mark.parametrize("parent", [RoundRobin, Delayed, SetsPeriod, HasPeriod])
def test_a_schedule_that_replaces_its_parents_does_not_repeat_as_that_did(parent):
    assert claimed(parent(), "period", Scheduler) == 1
    for scheduler in mixed(Late, parent), Delayed(0, mixed(Late, parent)):
        run = Simulator(MEAN, Population([0.4, 0.5]), scheduler).run()
        assert run.status == "equilibrium"
        assert run.reports == pytest.approx([0, 1])


def test_delays_within_delays_add_up():
    nested, flat = (
        Simulator(MEAN, PEOPLE, scheduler).run(9).trace
        for scheduler in (Delayed(1, Delayed(2)), Delayed(3))
    )
    assert nested.equals(flat)


def test_subclasses_with_settings_of_their_own_are_not_taken_for_equal():
    class Fixed(Honest):
        def __init__(self, report):
            self.report = report

        def __call__(self, view):
            return self.report

    people = PEOPLE.replace(strategy=[Fixed(0.0), Fixed(1.0), Fixed(0.0)])
    assert len(people.strategies.kinds) == 2
    assert Simulator(MEAN, people).run(2).reports.tolist() == [0, 1, 0]


@pytest.mark.parametrize("method", ["value", "slope"])
def test_replacing_any_one_of_several_methods_ends_a_claim_until_it_is_restated(method):
    class Base(Guarded, claims={"code": ("value", "slope")}):
        code = None

    known = type("Known", (Base,), {"code": 1, "value": abs, "slope": np.sign})
    assert type("Same", (known,), {}).code == 1
    assert type("Other", (known,), {method: np.exp}).code is None
    assert type("Restated", (known,), {method: np.exp, "code": 2}).code == 2


def test_every_built_in_mechanism_keeps_the_claims_that_it_inherits():
    def descendants(kind):
        return [kind, *(d for sub in kind.__subclasses__() for d in descendants(sub))]

    for kind in descendants(Mechanism)[1:]:
        if kind.__module__.startswith("bestreply."):
            lost = [c for c in Mechanism._claims if vars(kind).get(c) is vars(Mechanism)[c]]
            assert not lost, kind

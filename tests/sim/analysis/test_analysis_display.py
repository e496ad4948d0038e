"""What a notebook shows of the answers that need no play."""

from functools import partial
from xml.etree import ElementTree

import pytest

from bestreply.agents import Agent, BestResponse, Honest, Population, Prior
from bestreply.games import RCA, Game, LinearMap, LpRegression
from bestreply.scenarios import evolve
from bestreply.sim import (
    bayes_nash,
    examine,
    find_manipulation,
    improvement_graph,
    linear_equilibria,
    stability,
    worst_case,
)

MEAN, PAIR = Game(LpRegression(), (0, 1)), Population([0.4, 0.5])
NAME = "<b>&"


def top(x, y):
    return y.max()


def evolution():
    return evolve(MEAN, PAIR, {"honest": Honest(), NAME: BestResponse()})


def finding():
    return find_manipulation(
        Game(LpRegression()), Population([0, 0.4, 0.5], owner=["a", NAME, "c"])
    )


def linear(analysis, matrix, peaks):
    return analysis(Game(LinearMap(matrix), (0, 1)), Population(peaks))


@pytest.mark.parametrize(
    ("make", "row"),
    [
        (evolution, ["honest", NAME, "cost of honest", f"cost of {NAME}", "verdict"]),
        (lambda: evolution().least_fee(), ["value", "0.0025"]),
        (finding, [NAME, "0.4", "0.5", "0.01", "0.00444444"]),
        (lambda: finding().witness, [NAME, "0.4", "0.5", "0.01", "0.00444444"]),
        (lambda: worst_case(top, 2, budget=50), ["labels", "0, 1"]),
        (lambda: examine(top, 2, budget=5, populations=2), ["Rule", "Truthful", "After play"]),
        (lambda: bayes_nash(MEAN, Prior([[0.4, 0.6]] * 2)), ["1", "0.6", "0.5", "0.7"]),
        (
            lambda: improvement_graph(Game(LpRegression(), choices=[0, "truth", 1]), PAIR),
            ["0, 1", "0.005", "2"],
        ),
        (
            lambda: linear(stability, [[1, 0.5], [0.5, 1]], [0.6, 0.7]),
            ["simultaneous", "converges for steps below 1.3333"],
        ),
        (
            lambda: linear(linear_equilibria, [[0.8, -1], [-1.2, 1]], [0, 0]),
            ["[-0.2, -0.2]", "[1, 1]"],
        ),
    ],
)
def test_a_result_is_shown_in_tables(make, row):
    result = make()
    page = ElementTree.fromstring(result._repr_html_())
    assert row in [[cell.text for cell in shown] for shown in page.iter("tr")]
    assert "\n" not in repr(result)


SLOPES, AGENTS = LinearMap([[1, 0.5], [0.5, 1]]), [Agent(0.6), Agent(0.7)]


@pytest.mark.parametrize(
    ("analysis", "rule", "arguments", "finding"),
    [
        (stability, SLOPES, [AGENTS], "If the strategic agents best-respond, then"),
        (linear_equilibria, SLOPES, [AGENTS], "This game has 1 equilibrium outcome."),
        (improvement_graph, RCA(1, 0), [[Agent(0), Agent(1)]], "Of 4 profiles of reports, one"),
        (find_manipulation, top, [AGENTS], "No profitable lie was found"),
        (find_manipulation, LpRegression(), [], "One agent can gain by lying"),
        (bayes_nash, LpRegression(), [Prior([[0.4, 0.6]] * 2)], "At the Bayes–Nash equilibrium"),
        (
            partial(worst_case, budget=20),
            top,
            [2],
            "The worst ratio (truthful reports) is at least 2",
        ),
        (partial(examine, budget=2, populations=2), top, [2], "No profitable lie was found"),
    ],
)
def test_a_bare_rule_does_for_a_game_and_a_page_gets_its_words(analysis, rule, arguments, finding):
    bare, given = (analysis(each, *arguments)._printout() for each in (rule, Game(rule)))
    assert bare.text() == given.text()
    assert bare.finding.startswith(finding)
    assert [label for label, _ in bare.about.pairs] == ["rule", "population", "bounds"]

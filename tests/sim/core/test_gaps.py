"""No player's gap shrinks in a crowd, and none is made of rounding."""

import numpy as np
import pytest

from bestreply.agents import (
    Absolute,
    Asymmetric,
    BestResponse,
    Coalition,
    Damped,
    Honest,
    Population,
    Preference,
    Squared,
)
from bestreply.games import (
    CFA,
    Game,
    LinearModel,
    LpRegression,
    Mechanism,
    RandomDictator,
    SolverError,
    Within,
)
from bestreply.sim import Simulator, certify, equilibrium, find_manipulation

ROOM = 1e-5


def mean(x, y):
    return y.mean()


class Quartic(Preference):
    single_peaked = True

    def cost(self, predictions, reports, labels):
        return (predictions - labels) ** 4


def crowd(n, strategies, preference=None, rows=2, offset=0.0):
    """Two rows with labels near 0.2, among honest ones whose mean is 0.5."""
    y = np.r_[0.2, 0.25, np.linspace(0, 1, n - 2)] + offset
    owner = np.r_[0, 2 - rows, np.arange(2, n)]
    strategies = strategies + [Honest()] * (n - rows + 1 - len(strategies))
    return Population(y, None, owner, strategies, preference)


PLAYERS = {
    "several rows": ([BestResponse()], None, 2),
    "absolute": ([BestResponse()], Absolute(), 2),
    "asymmetric squares": ([BestResponse()], Asymmetric(1, 3, power=2), 2),
    "own preference": ([BestResponse()], Quartic(), 2),
    "transfers": ([Coalition(transfers=True)] * 2, None, 1),
    "no transfers": ([Coalition()] * 2, None, 1),
    "squared fine": ([BestResponse()], Squared(lie_cost=0.01), 1),
    "absolute fine": ([BestResponse()], Squared(lie_cost=1e-6, lie_power=1), 1),
    "both absolute": ([BestResponse()], Absolute(lie_cost=1e-6, lie_power=1), 2),
    "mixed powers": ([BestResponse()], Absolute(lie_cost=0.01), 2),
}


@pytest.mark.parametrize("rule", [LpRegression(), mean], ids=["solved", "searched"])
@pytest.mark.parametrize("n", [10, 10_000])
@pytest.mark.parametrize("player", PLAYERS)
def test_a_player_who_would_use_all_its_room_has_that_gap(player, n, rule):
    people, game = crowd(n, *PLAYERS[player]), Game(rule, Within(amount=ROOM))
    certificate = certify(game, people, None)
    assert certificate.gap == pytest.approx(ROOM, rel=1e-6)
    assert certificate.exact == (rule is not mean and player != "own preference")
    reports, rows = people.y.copy(), list(certificate.witness.rows)
    reports[rows] -= ROOM
    assert certificate.witness.report == pytest.approx(reports[rows], abs=1e-3 * ROOM)
    assert certify(game, people, reports).holds


@pytest.mark.parametrize(
    "player", ["several rows", "absolute", "asymmetric squares", "transfers", "both absolute"]
)
def test_a_gain_far_below_the_labels_rounding_counts(player):
    people = crowd(10_000, *PLAYERS[player], offset=1e8)
    certificate = certify(Game(LpRegression(), Within(amount=1e-4)), people, None)
    assert certificate.gap == pytest.approx(1e-4, rel=1e-3)


@pytest.mark.parametrize(("offset", "step"), [(0, 1e-5), (1e8, 1e-4)])
@pytest.mark.parametrize("rows", [1, 2])
def test_finite_reports_in_a_crowd(rows, offset, step):
    people = crowd(10_000, [BestResponse()], None, rows, offset)
    game = Game(LpRegression(), choices=people.y[:, None] + [-step, 0, step])
    certificate = certify(game, people, None)
    assert (certificate.gap, certificate.exact) == (pytest.approx(step, rel=1e-3), True)


@pytest.mark.parametrize("rule", [CFA(2, 0), RandomDictator(), LpRegression(1)])
def test_a_liar_among_many_close_votes_returns_to_the_truth(rule):
    y = np.r_[0, 1, 0.5 + 1e-6 * np.linspace(-1, 1, 1001)]
    people = Population(y, strategy=[BestResponse()] + [Honest()] * 1002)
    if isinstance(rule, RandomDictator):
        reports, least = np.r_[1e-6, y[1:]], 1e-7
    else:
        reports, least = np.r_[1, y[1:]], 0.4
    assert certify(Game(rule, (0, 1)), people, reports).gap > least


def test_a_crowd_with_two_rows_each():
    rng, n = np.random.default_rng(0), 10_000
    y = 1000 * np.repeat(rng.lognormal(0, 1.5, n), 2) * rng.lognormal(0, 0.2, 2 * n)
    people = Population(y, owner=np.arange(2 * n) // 2)
    run = Simulator(Game(LpRegression(), Within(0.01)), people).run()
    assert (run.status, int((run.agents.mean_lie > 0).sum())) == ("equilibrium", n)
    side = np.sign(y.reshape(n, 2).mean(axis=1) - run.reports.mean()).repeat(2)
    assert np.count_nonzero(np.abs(run.reports / y - 1 - 0.01 * side) > 1e-12) <= 2


def test_an_agent_with_its_own_intercept_still_tilts_the_slope():
    n = 10_000
    x = np.c_[np.r_[-0.1, 0.1, np.linspace(-1, 1, n - 2)], np.arange(n) < 2]
    y = np.r_[0.6, 0.4, x[2:, 0]]
    people = Population(y, x, np.maximum(np.arange(n), 1), [BestResponse()] + [Honest()] * (n - 2))
    certificate = certify(Game(LpRegression(), Within(amount=ROOM)), people, None)
    assert certificate.gap == pytest.approx(ROOM)


@pytest.mark.parametrize("rule", [LpRegression(), mean])
@pytest.mark.parametrize("preference", [None, Absolute(), Asymmetric(1, 1.5, power=2)])
def test_reports_that_give_the_same_fit_are_as_good(rule, preference):
    people = Population([0.5, 0.5, 0.4, 0.6], owner=[0, 0, 1, 1], preference=preference)
    people = people.replace(strategy=[BestResponse(), Honest()])
    assert certify(Game(rule, (0, 1)), people, [0.1, 0.9, 0.4, 0.6]).gap <= 1e-15


def test_a_small_cost_of_lying():
    y = [1.0000014541907263, 1.0000057731410161, 0.999997466534978, 0.9999999960331507]
    x = [[1.6875], [0.1875], [-0.078125], [0.15625], [-0.375]]
    people = Population(
        [*y, 0.9999992842404737], x, [0, 1, 2, 2, 2], Damped(0.5), Squared(lie_cost=0.001)
    )
    assert Simulator(Game(LpRegression(), Within(0.01, 5e-8)), people).run().status == "equilibrium"


def test_a_coalition_weighs_its_members_by_their_rows():
    strategies = [Coalition(transfers=True)] * 2 + [Honest()]
    people = Population([0.2, 0.2, 0.2, 0.6, 0.5], owner=[0, 0, 0, 1, 2], strategy=strategies)
    for rule in (LpRegression(), mean):
        run = Simulator(Game(rule, (0, 1)), people).run()
        assert run.outcome.predictions == pytest.approx(0.3, abs=1e-6)
        assert certify(run.game, people, None).witness.gain == pytest.approx(0.04**2, rel=1e-4)


MEMBERS = [Squared(), Absolute(lie_cost=0.1), Asymmetric(3, 1, power=2, lie_cost=0.02, lie_power=1)]


@pytest.mark.parametrize("transfers", [True, False])
@pytest.mark.parametrize("kinds", [[0, 0, 0], [0, 1, 2], [1, 1, 1]])
@pytest.mark.parametrize("seed", range(4))
def test_a_coalitions_best_response_is_solved(seed, kinds, transfers, coalition_by_cvxpy):
    rng, owner = np.random.default_rng(seed), np.array([0, 1, 1, 2, 2, 2, 3, 3, 3])
    x, y = rng.normal(size=(9, 1)), rng.random(9)
    design = np.c_[x, np.ones(9)]
    hat, members = design @ np.linalg.pinv(design), [MEMBERS[kind] for kind in kinds]
    least, costs = coalition_by_cvxpy(hat, y, owner, members, (0, 1), transfers)

    strategies = [Coalition(transfers=transfers)] * 3 + [Honest()]
    people = Population(y, x, owner, strategies, [MEMBERS[kind] for kind in [*kinds, 0]])
    run = Simulator(Game(LpRegression(), (0, 1)), people).run(10)
    assert (run.status, run.certificate.exact) == ("equilibrium", True)
    before, after = costs(y), costs(run.reports)
    assert after.sum() <= least + 1e-6
    assert transfers or (after <= before + 1e-9).all()


def test_a_direct_solution_that_fails_its_certificate_is_refused():
    class Hopeful(Mechanism):
        def fit(self, x=None, y=None, owner=None):
            return LinearModel([], np.mean(y))

        def equilibrium(self, setting, strategic):
            return setting.y

    with pytest.raises(SolverError, match="fails with gap"):
        equilibrium(Game(Hopeful(), (0, 1)), Population([0.4, 0.5]))


def test_verdicts_print_on_a_windows_console():
    game, people = Game(LpRegression(), (0, 1)), crowd(20, [BestResponse()])
    many = Population(np.linspace(0, 1, 20), owner=np.arange(20) // 10)
    verdicts = [certify(game, many, None), Simulator(game, people).run().certificate]
    verdicts += [find_manipulation(game, many), find_manipulation(Game(CFA(1, 0)), max_fits=9)]
    verdicts += [*CFA(1, 0).guarantees(Game(CFA(1, 0)).setting(many.x, many.y, many.owner, many.y))]
    for verdict in verdicts:
        assert str(verdict).encode("cp1252").decode("cp1252") == str(verdict)

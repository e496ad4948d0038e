"""A user's own loss, against the built-in ones and CVXPY."""

import cvxpy as cp
import numpy as np
import pytest

from bestreply.agents import BestResponse, Honest, Population
from bestreply.games import (
    Game,
    Huber,
    Lasso,
    Loss,
    Poisson,
    Power,
    Quantile,
    Regression,
    Ridge,
)
from bestreply.sim import Simulator, equilibrium


class Expectile(Loss):
    def value(self, reports, scores):
        return self.force(reports, scores) * (reports - scores) / 2

    def force(self, reports, scores):
        return 2 * np.where(reports > scores, 0.8, 0.2) * (reports - scores)


class DeadZone(Loss):
    def value(self, reports, scores):
        return np.maximum(np.abs(reports - scores) - 0.1, 0)

    def force(self, reports, scores):
        return np.sign(reports - scores) * (np.abs(reports - scores) > 0.1)

    def cvxpy(self, reports, scores):
        return cp.sum(cp.pos(cp.abs(reports - scores) - 0.1))


def disguised(loss, **changes):
    """The formulas of a built-in loss, as a user would give them."""
    members = {name: staticmethod(getattr(loss, name)) for name in ("value", "force")}
    if isinstance(loss, Poisson):
        members |= {"mean": staticmethod(np.exp), "link": staticmethod(np.log)}
        members["domain"] = loss.domain
    return type("Own", (Loss,), members | changes)()


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_the_expectiles_equilibrium_is_that_of_the_convex_program(scale, table):
    x, y = table(25, 2)
    z, (u, v) = x @ cp.Variable(2) + cp.Variable(), cp.Variable((2, 25), nonneg=True)
    cost = 0.8 * cp.sum_squares(1 - y + u) + 0.2 * cp.sum_squares(y + v)
    cp.Problem(cp.Minimize(cost), [y - z == u - v]).solve(cp.CLARABEL)
    game, people = Game(Regression(Expectile())), Population(scale * y, x)
    for result in (Simulator(game, people).run(), equilibrium(game, people)):
        assert (result.certificate.holds, result.certificate.exact) == (True, True)
        assert result.outcome.predictions / scale == pytest.approx(z.value, abs=1e-6)


@pytest.mark.parametrize("penalty", [None, Ridge(0.3), Lasso(0.2)])
@pytest.mark.parametrize("loss", [Power(1.5), Power(4), Huber(0.1), Quantile(0.3), Poisson()])
def test_a_built_in_loss_written_by_a_user_gives_the_same_game(loss, penalty, table):
    x, y = table(15, 2)
    people, own = Population(y, x), Game(Regression(disguised(loss), penalty))
    expected = equilibrium(Game(Regression(loss, penalty)), people).outcome.predictions
    for result in (Simulator(own, people).run(), equilibrium(own, people)):
        assert (result.certificate.holds, result.certificate.exact) == (True, True)
        assert result.outcome.predictions == pytest.approx(expected, abs=1e-6)


def test_several_rows_respond_under_an_own_loss(table):
    x, y = table(15, 2)
    people = Population(y, x, np.arange(15) // 3, [BestResponse()] + [Honest()] * 4)
    own, known = (
        Simulator(Game(Regression(loss)), people).run().outcome.predictions
        for loss in (disguised(Power(1.5)), Power(1.5))
    )
    assert own == pytest.approx(known, abs=1e-6)


def test_a_subclass_of_a_built_in_loss_is_played_by_its_own_formulas(table):
    x, y = table(15, 2)
    tilted = type("Tilted", (Power,), {"value": Expectile.value, "force": Expectile.force})(2)
    expected = Regression(Expectile()).fit(x, y).predict(x)
    assert Regression(tilted).fit(x, y).predict(x) == pytest.approx(expected, abs=1e-9)


def test_a_loss_with_a_jump_in_its_force_is_fitted_by_cvxpy_and_searched():
    game, people = Game(Regression(DeadZone()), (0, 1)), Population([0.1, 0.9, 0.9])
    assert game.mechanism.fit(y=people.y).intercept == pytest.approx(0.8, abs=1e-6)
    assert not Simulator(game, people).run(1).certificate.exact


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (Loss(), "needs the method"),
        (disguised(Power(2), force=lambda _, r, s: r - s), "minus the derivative of value"),
        (disguised(Power(2), force=lambda _, r, s: 2 * (s - r)), "Check its sign"),
        (disguised(Power(2), value=lambda _, r, s: np.sum((r - s) ** 2)), "for each row"),
        (disguised(Power(2), curvature=lambda _, r, s: 0 * r + 1), "derivative of force"),
        (disguised(Power(2), mean=lambda _, s: np.exp(s)), "inverse of mean"),
        (
            disguised(
                Power(2),
                value=lambda _, r, s: np.log1p(50 * (r - s) ** 2),
                force=lambda _, r, s: 100 * (r - s) / (1 + 50 * (r - s) ** 2),
            ),
            "convex",
        ),
        (disguised(DeadZone()), "cvxpy"),
    ],
)
def test_a_faulty_loss_is_refused_by_name(loss, message):
    with pytest.raises(ValueError, match=message):
        Regression(loss).fit(y=[0.1, 0.5, 0.9])


def own(value, force, **members):
    """A loss from two functions of (reports, scores)."""
    members |= {"value": staticmethod(value), "force": staticmethod(force)}
    return type("Own", (Loss,), members)()


CAUCHY = own(lambda r, s: np.log1p((r - s) ** 2 / 2), lambda r, s: (r - s) / (1 + (r - s) ** 2 / 2))
TUKEY = own(
    lambda r, s: 4 / 6 * (1 - np.maximum(1 - (r - s) ** 2 / 4, 0) ** 3),
    lambda r, s: (r - s) * np.maximum(1 - (r - s) ** 2 / 4, 0) ** 2,
)
RELATIVE = own(lambda r, s: (1 - s / r) ** 2, lambda r, s: 2 * (r - s) / r**2, domain=(0.1, np.inf))
CAPPED = own(lambda r, s: (np.minimum(r, 3) - s) ** 2, lambda r, s: 2 * (np.minimum(r, 3) - s))
OFF_CENTRE = own(lambda r, s: np.abs(r - s - 0.1), lambda r, s: np.sign(r - s - 0.1))
STEPPED = own(
    lambda r, s: (r - s) ** 2 + np.maximum(np.abs(r - s) - 0.2, 0),
    lambda r, s: 2 * (r - s) + np.sign(r - s) * (np.abs(r - s) > 0.2),
)
STEPPED_POISSON = own(
    lambda r, s: np.exp(s) - r * s + np.abs(s - np.log(r)),
    lambda r, s: r - np.exp(s) + np.sign(np.log(r) - s),
    mean=staticmethod(np.exp),
    link=staticmethod(np.log),
    domain=(0.1, np.inf),
)


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (CAUCHY, "convex"),
        (TUKEY, "convex"),
        (RELATIVE, "a higher report must pull the fit upwards"),
        (CAPPED, "a jump or a flat stretch"),
        (OFF_CENTRE, "a jump or a flat stretch"),
        (STEPPED, "a jump or a flat stretch"),
        (STEPPED_POISSON, "a jump or a flat stretch"),
    ],
)
def test_a_loss_is_judged_on_all_that_agents_may_report(loss, message):
    """Under the first three, a report at the bound pulls less than a nearer one."""
    people = Population([2.0, 2.1, 2.2, 2.3, 2.6], strategy=[Honest()] * 4 + [BestResponse()])
    with pytest.raises(ValueError, match=message):
        equilibrium(Game(Regression(loss), (0.5, 50)), people)


def test_a_loss_that_is_sound_within_the_bounds_is_kept():
    people = Population([2.0, 2.1, 2.2, 2.3, 2.6], strategy=[Honest()] * 4 + [BestResponse()])
    reports, outcome, certificate = equilibrium(Game(Regression(RELATIVE), (1.8, 3)), people)
    assert (reports[-1], certificate.exact) == (3, True)
    assert outcome.predictions == pytest.approx(np.sum(1 / reports) / np.sum(1 / reports**2))


@pytest.mark.parametrize("p", [1.05, 20])
def test_a_steep_force_is_not_taken_for_a_jump(p):
    fit = Regression(disguised(Power(p))).fit(y=[0.1, 0.5, 0.9, 0.95])
    assert fit.intercept == pytest.approx(
        Regression(Power(p)).fit(y=[0.1, 0.5, 0.9, 0.95]).intercept
    )


def test_a_force_that_levels_off_in_rounding_is_still_smooth():
    log_cosh = own(lambda r, s: np.logaddexp(r - s, s - r), lambda r, s: np.tanh(r - s))
    people = Population([0, 1, 3], strategy=[Honest(), Honest(), BestResponse()])
    _, outcome, certificate = equilibrium(Game(Regression(log_cosh), (-1e3, 1e3)), people)
    assert certificate.exact
    assert np.tanh(outcome.predictions - [0, 1, 1e3]).sum() == pytest.approx(0, abs=1e-8)

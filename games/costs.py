"""The built-in costs as plain data, and the size of a move under them."""

from typing import NamedTuple

import numpy as np

from .arrays import EPS, Values


class CostTerms(NamedTuple):
    """An agent's cost: the mean over its rows of

        (`over` if z > t else `under`) · |z − t|^`power`  +  `lie_cost` · |r − y|^`lie_power`

    for prediction z, peak t, report r and label y. Both powers are 1 or 2. For a coalition whose
    members differ, each field is an array with an entry for each row.
    """

    power: Values = 2
    over: Values = 1.0
    under: Values = 1.0
    lie_cost: Values = 0.0
    lie_power: Values = 2

    @property
    def shared(self) -> bool:
        """Whether every row has the same terms."""
        return not isinstance(self.power, np.ndarray)

    @property
    def quadratic(self) -> bool:
        """Whether the cost is one sum of squares."""
        squares = self.shared and self.power == 2 and self.over == self.under
        return bool(squares and (self.lie_power == 2 or not self.lie_cost))

    def cost(self, errors: Values, lies: Values = 0.0) -> Values:
        """The cost on each row, for errors z − t and lies r − y."""
        cost = self.weights(errors) * abs(errors) ** self.power
        free = self.shared and not self.lie_cost
        return cost if free else cost + self.lie_cost * abs(lies) ** self.lie_power

    def weights(self, errors: Values) -> Values:
        """`over` or `under`, for each error."""
        even = self.shared and self.over == self.under
        return self.over if even else np.where(errors > 0, self.over, self.under)

    def slopes(self, errors: Values, lies: Values) -> tuple[Values, Values]:
        """The derivatives of `cost` in the errors and in the lies."""
        by_error = self.power * np.sign(errors) * abs(errors) ** (self.power - 1)
        by_lie = self.lie_power * np.sign(lies) * abs(lies) ** (self.lie_power - 1)
        return self.weights(errors) * by_error, self.lie_cost * by_lie


class Deviation(NamedTuple):
    """One player's move: it adds `step` to its `lies`, which adds `shift` to its `errors`.

    The errors may be wrong by `rounding`.
    """

    terms: CostTerms
    errors: Values
    shift: Values
    lies: Values
    step: Values
    rounding: float

    def sure_gains(self) -> Values:
        """How much the cost falls on each row, at the least."""
        errors = self.errors + np.copysign(self.rounding, self.shift)
        before = self.terms.cost(errors, self.lies)
        return (1 - 16 * EPS) * before - self.terms.cost(errors + self.shift, self.lies + self.step)

    def share_wanted(self, influence: float) -> float:
        """How much of the move the player would make if it had full influence, not `influence`.

        Its predictions would then shift 1/`influence` times as far, and lying would cost that
        many times as much. Its first small step would be worth just what it is now.
        """
        terms, errors, shift, lies, step, rounding = self
        if terms.quadratic:
            vectors = map(np.atleast_1d, (errors, shift, lies, step))
            return quadratic_share(*vectors, terms.lie_cost / terms.over, influence)  # type: ignore[call-arg,arg-type]
        errors = errors + np.copysign(rounding, shift)

        def rise(log_share: float) -> float:
            share = np.exp(log_share)
            by_error, by_lie = terms.slopes(errors + share / influence * shift, lies + share * step)
            parts = np.append(by_error * shift, by_lie * step)
            return 1.0 if parts.sum() >= -1e-12 * np.abs(parts).sum() else -1.0

        if rise(-1e-9) < 0:
            return 1.0
        if rise(least := np.log(influence) - 1) > 0:
            return 0.0
        from scipy.optimize import bisect

        return float(np.exp(bisect(rise, least, -1e-9, xtol=1e-3)))


def quadratic_share(
    errors: Values, shift: Values, lies: Values, step: Values, lie_cost: float, influence: float
) -> float:
    """`Deviation.share_wanted` for a sum of squares. Written so that Numba can compile it."""
    fall = -(errors @ shift) - lie_cost * (lies @ step)
    curvature = (shift @ shift) / influence + lie_cost * (step @ step)
    return float(min(max(fall / curvature, 0.0), 1.0)) if curvature else 0.0


def best_report(
    report: float, label: float, miss: float, slope: float, lo: float, hi: float,
    power: float, over: float, under: float, lie_cost: float, lie_power: float,
) -> float:  # fmt: skip
    """The best report on one row whose prediction is `miss` below its peak, and moves by `slope`.

    It lies between the truth and the report that meets the peak. Numba can compile it.
    """
    if not slope:
        return label if lie_cost else report
    miss += slope * (report - label)  # at the truth
    side = 1.0 if (miss > 0) == (slope > 0) else -1.0
    lie, reward = abs(miss / slope), abs(slope) * (under if miss > 0 else over)
    if power == 2 and lie_power == 2:
        lie *= reward / (reward + lie_cost / abs(slope))
    elif power == 2:
        lie = max(lie - lie_cost / (2 * reward) / abs(slope), 0.0)
    elif lie_power == 2:
        lie = min(lie, reward / (2 * lie_cost)) if lie_cost else lie
    elif abs(reward - lie_cost) <= 1e-12 * reward:  # indifferent along the way
        lie = min(max(side * (report - label), 0.0), lie)
    elif reward < lie_cost:
        lie = 0.0
    return min(max(label + side * lie, lo), hi)

"""The built-in costs as plain data, and the size of a move under them."""

from typing import NamedTuple

import numpy as np

from ..support.arrays import EPS, Array, Indices, Mask, Values

#: An agent whose reward and cost for a lie differ by this share or less is indifferent.
INDIFFERENCE = 1e-12


def default_power(q: float | None) -> int:
    """The exponent of the error that agents minimise by default, under a mechanism's `q`."""
    return 2 if q in (2, None) else 1


class CostTerms(NamedTuple):
    """A built-in preference as plain numbers, for `Board.best_response`.

    For prediction z, peak t, report r and label y, the cost is the mean over the agent's rows of::

        (over if z > t else under) * abs(z - t) ** power + lie_cost * abs(r - y) ** lie_power

    For a coalition whose members differ, each field is an array with an entry for each row.

    Args:
        power: The exponent of an error, 1 or 2.
        over: The weight of a prediction above the peak.
        under: The weight of one below it.
        lie_cost: The weight of a lie. 0 makes lying free.
        lie_power: The exponent of a lie, 1 or 2.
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
        """The cost on each row.

        Args:
            errors: Each prediction less its peak.
            lies: Each report less its label.
        """
        cost = self.weights(errors) * abs(errors) ** self.power
        free = self.shared and not self.lie_cost
        return cost if free else cost + self.lie_cost * abs(lies) ** self.lie_power

    def weights(self, errors: Values) -> Values:
        """`over` or `under`, for each error.

        Args:
            errors: Each prediction less its peak.
        """
        even = self.shared and self.over == self.under
        return self.over if even else np.where(errors > 0, self.over, self.under)

    def slopes(self, errors: Values, lies: Values) -> tuple[Values, Values]:
        """The derivatives of `cost` in the errors and in the lies.

        Args:
            errors: Each prediction less its peak.
            lies: Each report less its label.
        """
        by_error = self.power * np.sign(errors) * abs(errors) ** (self.power - 1)
        by_lie = self.lie_power * np.sign(lies) * abs(lies) ** (self.lie_power - 1)
        return self.weights(errors) * by_error, self.lie_cost * by_lie


class CostTable(NamedTuple):
    """Every agent's cost: the `terms` of each kind, as a row, and each agent's kind.

    What is not known is NaN. Of a user's own single-peaked cost, only a `lie_cost` of 0 is known.
    """

    terms: Array
    kinds: Indices

    def of(self, agents: Indices) -> CostTerms:
        """The terms of `agents`: numbers if there is only one kind, and otherwise arrays."""
        if len(self.terms) == 1:
            return CostTerms(*self.terms[0].tolist())
        return CostTerms(*self.terms.T[:, self.kinds[agents]])

    @property
    def built_in(self) -> Mask:
        """The agents whose whole cost is known."""
        return np.asarray(np.isfinite(self.terms).all(axis=1))[self.kinds]

    @property
    def known_lie_cost(self) -> Mask:
        """The agents for whom one row's best response follows from the table."""
        return np.asarray(np.isfinite(CostTerms(*self.terms.T).lie_cost)[self.kinds])

    @property
    def quadratic(self) -> Mask:
        """The agents whose cost is one sum of squares."""
        return np.array([CostTerms(*row).quadratic for row in self.terms.tolist()])[self.kinds]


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
            ridge = terms.lie_cost / terms.over
            fall = -np.dot(errors, shift) - ridge * np.dot(lies, step)
            shifts, steps = np.dot(shift, shift), ridge * np.dot(step, step)
            return float(quadratic_share(fall, shifts, steps, influence))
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


def quadratic_share(fall: float, shifts: float, steps: float, influence: float) -> float:
    """`Deviation.share_wanted` for a sum of squares. Numba can compile it.

    A share s of the move lowers the cost by 2s · `fall` − s² · (`shifts` + `steps`).
    """
    curvature = shifts / influence + steps
    return min(max(fall / curvature, 0.0), 1.0) if curvature else 0.0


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
    elif abs(reward - lie_cost) <= INDIFFERENCE * reward:  # indifferent along the way
        lie = min(max(side * (report - label), 0.0), lie)
    elif reward < lie_cost:
        lie = 0.0
    return min(max(label + side * lie, lo), hi)

"""The instances that make the papers' bounds tight. Each function returns a game and its people.

Ratios of the mechanisms with advice and the dictators are under truthful reports; those of Hossain
and Shah's games are at equilibrium.
"""

from fractions import Fraction
from typing import TypeAlias

import numpy as np

from ..agents import Population
from ..games import (
    CFA,
    ERM,
    LFA,
    RCA,
    Dictator,
    ElasticNet,
    Game,
    LpRegression,
    RandomDictator,
    Ridge,
    facility_phantoms,
)
from ..games.advice.mechanisms import quantile_shares
from ..support.checks import require_number, whole_number
from .populations.generators import require_cells
from .populations.grouped import labelled

Instance: TypeAlias = tuple[Game, Population]

# Balkanski and Zhu's Table 2: three labelings, and an agent for each ranking of them.
_LABELINGS = ("111111111", "000000111", "000000000")
_RANKINGS = ("111111111", "111111000", "000011111", "000000111", "001111000", "000000000")


def cfa_consistency(gamma: float | str = 1, t: int = 10, exact: bool = False) -> Instance:
    """A worst case of `CFA` with optimal advice. Its ratio is 1 + γ − (2 + γ)/(2t + 2).

    Args:
        gamma: The mechanism's γ, above 0.
        t: Each agent holds 2t + 1 rows. The ratio nears the bound as t grows.
        exact: Whether to meet the bound 1 + γ exactly, by agents whose own best fit is a tie.

    Example:
        >>> from bestreply import evaluate
        >>> from bestreply.scenarios import worst_cases
        >>> round(evaluate(*worst_cases.cfa_consistency(gamma=1, t=9)).ratio, 9)
        1.85
    """
    return _split(CFA(gamma, 0), t, exact)


def cfa_robustness(gamma: float | str = 1, t: int = 10, exact: bool = False) -> Instance:
    """A worst case of `CFA` with wrong advice. Its ratio is 1 + 4/γ − (2 + γ)/(γ(t + 1)).

    Args:
        gamma, t, exact: As for `cfa_consistency`.
    """
    return _split(CFA(gamma, 1), t, exact)


def lfa_consistency(gamma: float | str = 1, t: int = 10, exact: bool = False) -> Instance:
    """`cfa_consistency` for `LFA`, with the same ratio and two rows an agent.

    Args:
        gamma, t, exact: As for `cfa_consistency`.
    """
    return _split(LFA(gamma, 0), t, exact)


def lfa_robustness(gamma: float | str = 1, t: int = 10, exact: bool = False) -> Instance:
    """`cfa_robustness` for `LFA`, with the same ratio and two rows an agent.

    Args:
        gamma, t, exact: As for `cfa_consistency`.
    """
    return _split(LFA(gamma, 1), t, exact)


def rca_consistency(gamma: float | str = 0.5, t: int = 10, exact: bool = False) -> Instance:
    """A worst case of `RCA` with optimal advice. Its ratio is (1 + γ)(2t + 1)/(2t + 2).

    Args:
        gamma, t, exact: As for `cfa_consistency`.
    """
    return _split(RCA(gamma, 0), t, exact)


def rca_robustness(gamma: float | str = 0.5, t: int = 10, exact: bool = False) -> Instance:
    """A worst case of `RCA` with wrong advice. Its ratio is (1 + 1/γ)(2t + 1)/(2t + 2).

    Args:
        gamma, t, exact: As for `cfa_consistency`.
    """
    return _split(RCA(gamma, 1), t, exact)


def _split(mechanism: CFA | LFA | RCA, t: int, exact: bool) -> Instance:
    """Some agents hold t zeros and t + 1 ones (if `exact`, one of each), and the rest only zeros.

    The optimum is 0, but the first kind all vote for 1. They are as few as the bound needs.
    """
    whole_number(t, "t", 1)
    gamma, wrong = mechanism.gamma, int(mechanism.advice)
    if not gamma:
        raise ValueError("gamma must be above 0 for a worst case")
    # RCA is at its worst with even odds, which is at CFA's thresholds for twice the γ.
    share = quantile_shares(2 * gamma if isinstance(mechanism, RCA) else gamma)[wrong]
    zeros, ones = (1, 1) if exact else (t, t + 1)
    if share * ones > Fraction(zeros + ones, 2):
        least = -(-(2 * share - 1) // (2 - 2 * share))
        raise ValueError(f"t must be at least {least} at gamma = {gamma}, or 0 is not the optimum")
    n, slopes = share.denominator, isinstance(mechanism, LFA)
    rows = 2 if slopes else zeros + ones
    require_cells(10 * n * rows, f"10 × the rows needed at gamma = {gamma} and t = {t}")
    y = np.zeros((n, rows))
    y[: share.numerator, 1 if slopes else zeros :] = ones if slopes else 1
    x = np.tile([zeros, ones], n) if slopes else None
    return Game(mechanism), Population(y.ravel(), x, np.repeat(np.arange(n), rows))


def _bits(*words: str) -> list[list[int]]:
    return [[int(letter) for letter in word] for word in words]


def three_labelings_erm() -> Instance:
    """A case in which `ERM` over three labelings can be manipulated (their Table 2).

    The truthful ratio is 1, but the third agent gains by reporting its second choice.
    """
    return Game(ERM(_bits(*_LABELINGS))), labelled(_bits(*_RANKINGS))


def three_labelings_dictator(n: int = 12) -> Instance:
    """A `Dictator` who barely prefers all ones, among agents who want all zeros.

    The ratio is 3n/2 − 1.

    Args:
        n: The number of agents, at least 2.
    """
    whole_number(n, "n", 2)
    require_cells(90 * n, "90 × n")
    labels = np.repeat(_bits(_RANKINGS[1], _RANKINGS[5]), [1, n - 1], axis=0)
    return Game(Dictator(_bits(*_LABELINGS))), labelled(labels)


def three_labelings_random_dictator(n: int = 10, k: int = 100) -> Instance:
    """A worst case of `RandomDictator` over three labelings, one for each block of items.

    The ratio is 3 − 2/n − 2n/(k + n).

    Args:
        n: The number of agents, at least 3.
        k: The number of items in a block, at least 2.
    """
    whole_number(n, "n", 3)
    whole_number(k, "k", 2)
    require_cells(30 * n * k, "30 × n × k")
    blocks = np.repeat(np.eye(3), k, axis=1)
    labels = np.tile(blocks[0], (n, 1))
    labels[1:, k] = 1
    labels[0, 0], labels[0, k : 2 * k] = 0, 1
    return Game(RandomDictator(blocks.tolist())), labelled(labels)


def facility_location(n: int = 10, p: float = 2) -> Instance:
    """A game with no features whose ratio is n (Theorem 2).

    One agent's peak is at phantom n − 1 of `facility_phantoms`, and the others' are at 1. Those
    must be 10⁻¹⁰ apart or more, and near that limit the ratio is withheld.

    Args:
        n: The number of agents, at least 2.
        p: The exponent of the regression's loss, above 1.
    """
    whole_number(n, "n", 2)
    require_cells(10 * n, "10 × n")
    y = np.ones(n)
    y[0] = facility_phantoms(n, p)[n - 1]
    if 1 - y[0] < 1e-10:
        raise ValueError(
            f"at n = {n} and p = {p:g} the peaks are too close for a float: lower n or raise p"
        )
    return Game(LpRegression(p), (0, 1)), Population(y)


def unbounded_anarchy(epsilon: float = 0.1, p: float = 2) -> Instance:
    """Four nearly collinear agents, whose ratio is 1 + 1/ε² (Theorem 6).

    The middle two lie on the line that fits the reports (0, 1, 0, 1).

    Args:
        epsilon: ε, the distance between the middle two in x. It is from 10⁻⁴ up to but not 1.
        p: The exponent of the regression's loss, above 1. A p near 1 needs a larger ε.
    """
    require_number(epsilon, "epsilon", 1e-4, 1 - 1e-6)
    require_number(p, "p", 1, open_=True)
    x = np.array([0, 1 - epsilon, 1 + epsilon, 2]) / 2
    mechanism = LpRegression(p)
    y = mechanism.fit(x, [0, 1, 0, 1]).predict(x)
    if abs(y[0]) < 1e-5:
        raise ValueError(
            f"at epsilon = {epsilon:g} and p = {p:g} the labels are too close to a line for the"
            " ratio to be computed: raise either"
        )
    return Game(mechanism, (0, 1)), Population([0, y[1], y[2], 1], x)


def regularized_anarchy(l2: float = 1.0, l1: float = 0.0, p: float = 2) -> Instance:
    """Two agents on a line that a penalised fit misses, so that the ratio is ∞ (Theorem 6).

    Both labels are at their bounds, so no lie can undo the shrinkage. The penalty must be large
    enough that the fit misses them by 10⁻⁵.

    Args:
        l2: The weight of the ridge penalty.
        l1: The weight of the lasso penalty.
        p: The exponent of the regression's loss, above 1.
    """
    regularizer = ElasticNet(l1, l2) if l1 else Ridge(l2)
    if not (l1 or l2):
        raise ValueError("l1 or l2 must be above 0")
    require_number(p, "p", 1, open_=True)
    mechanism = LpRegression(p, regularizer)
    if mechanism.fit([0, 1], [0, 1]).intercept < 1e-5:
        raise ValueError(
            f"at l2 = {l2:g}, l1 = {l1:g} and p = {p:g} the fit is too close to the line for the"
            " ratio to be computed: raise any of them"
        )
    return Game(mechanism, (0, 1)), Population([0, 1], [0, 1])

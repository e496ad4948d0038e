"""Penalties R(w) on a linear model's weights, in the data's own units. The intercept goes free."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

from ...support.checks import require_number
from ...support.claims import Guarded

#: A function from a CVXPY vector to a convex scalar CVXPY expression.
ConvexFunction: TypeAlias = Callable[[Any], Any]


class Penalty(Guarded, claims={"elastic": ("norm",)}):
    """A built-in regulariser: `l2` · ‖w‖₂² plus a norm of w, which may be absent."""

    l2: float

    def norm(self, w: Any) -> Any:
        """The part that grows in proportion to the weights.

        Args:
            w: The weights, as a CVXPY vector.
        """
        return 0.0

    def elastic(self) -> tuple[float, float] | None:
        """(l1, l2) if it is an elastic net, which the native solvers can take."""
        return None

    def check(self, features: int) -> None:
        """Refuse a number of features that the penalty was not written for.

        Args:
            features: How many columns `x` has.
        """


@dataclass(frozen=True)
class Ridge(Penalty):
    """The penalty l2 · ‖w‖₂², which shrinks every weight towards zero.

    It is added to the sum of the losses, not to their mean, and in the data's own units.

    Args:
        l2: Its strength, at least 0. Under least squares it is scikit-learn's `alpha`.
    """

    l2: float

    def __post_init__(self) -> None:
        require_number(self.l2, "l2", 0)

    def elastic(self) -> tuple[float, float]:
        return 0.0, float(self.l2)


class _Sparse(Penalty):
    l1: float

    def __post_init__(self) -> None:
        require_number(self.l1, "l1", 0)
        require_number(self.l2, "l2", 0)

    def norm(self, w: Any) -> Any:
        import cvxpy as cp

        return cp.norm1(self.l1 * w)

    def elastic(self) -> tuple[float, float]:
        return float(self.l1), float(self.l2)


@dataclass(frozen=True)
class Lasso(_Sparse):
    """The penalty l1 · ‖w‖₁, which sets the weights of weak features to zero.

    It is added to the sum of the losses, not to their mean, and in the data's own units.

    Args:
        l1: Its strength, at least 0. Under least squares on n rows it is 2n times scikit-learn's
            `alpha`.

    Example:
        >>> from bestreply.games import Lasso, LpRegression
        >>> x = [[0, 0], [1, 1], [2, 1], [3, 0]]
        >>> LpRegression(2, Lasso(1)).fit(x, [0, 1.1, 2.1, 3])
        LinearModel(weights=[0.9, 0], intercept=0.2)
    """

    l1: float
    l2 = 0.0


@dataclass(frozen=True)
class ElasticNet(_Sparse):
    """The penalty l1 · ‖w‖₁ + l2 · ‖w‖₂²: a lasso and a ridge together.

    Args:
        l1: The strength of the lasso, at least 0.
        l2: The strength of the ridge, at least 0.
    """

    l1: float
    l2: float


@dataclass(frozen=True, init=False)
class GroupLasso(Penalty):
    """The penalty weight · Σ ‖w_g‖₂ over groups g, which keeps or drops each group as a whole.

    It is fitted through CVXPY, which is far slower than the other penalties' solvers.

    Args:
        weight: Its strength, at least 0.
        groups: Lists of column numbers from 0, such as `[[0, 1], [2]]`. Groups may overlap. A
            column in no group is not penalised.
    """

    weight: float
    groups: tuple[tuple[int, ...], ...]
    l2 = 0.0

    def __init__(self, weight: float, groups: Iterable[Iterable[int]]) -> None:
        require_number(weight, "weight", 0)
        try:
            listed = [list(group) for group in groups]
        except TypeError:
            listed = []
        columns = [column for group in listed for column in group]
        whole = all(isinstance(j, Integral) and not isinstance(j, bool) and j >= 0 for j in columns)
        if not (listed and all(listed) and whole):
            raise ValueError(
                f"groups must be lists of column numbers, such as [[0, 1], [2]], not {groups!r}"
            )
        object.__setattr__(self, "weight", weight)
        object.__setattr__(self, "groups", tuple(tuple(sorted(set(map(int, g)))) for g in listed))

    def norm(self, w: Any) -> Any:
        import cvxpy as cp

        return sum(cp.norm2(self.weight * w[list(group)]) for group in self.groups)

    def elastic(self) -> tuple[float, float] | None:
        return None if self.weight else (0.0, 0.0)

    def check(self, features: int) -> None:
        if (last := max(map(max, self.groups))) >= features:
            raise ValueError(
                f"groups name column {last}, but x has {features} columns, numbered from 0"
            )


Regularizer: TypeAlias = Penalty | ConvexFunction | None


def check_regularizer(regularizer: Any) -> None:
    """Refuse what can be no regulariser. A function's convexity is checked once it meets data."""
    # `Lasso` without its weight is a slip, but CVXPY's `norm1` is a class too.
    slip = isinstance(regularizer, type) and issubclass(regularizer, Penalty)
    if slip or not (
        regularizer is None or isinstance(regularizer, Penalty) or callable(regularizer)
    ):
        raise ValueError(
            "regularizer must be None, Ridge(l2), Lasso(l1), ElasticNet(l1, l2),"
            f" GroupLasso(weight, groups) or a convex CVXPY function of w, not {regularizer!r}"
        )


def elastic_weights(regularizer: Regularizer) -> tuple[float, float] | None:
    """(l1, l2) if the regulariser amounts to an elastic net or to nothing, and otherwise None."""
    if regularizer is None:
        return 0.0, 0.0
    return regularizer.elastic() if isinstance(regularizer, Penalty) else None


def penalty_words(regularizer: Regularizer) -> str:
    """What a page calls a regulariser, such as "a lasso of 0.5"."""
    if isinstance(regularizer, GroupLasso):
        return f"a group lasso of {regularizer.weight:g}"
    if (elastic := elastic_weights(regularizer)) is None:
        return f"the penalty {named(regularizer)}"
    parts = zip(("lasso", "ridge"), elastic, strict=True)
    return " and ".join(f"a {name} of {weight:g}" for name, weight in parts if weight)


def named(part: Any) -> str:
    """A function's name, or anything else's repr."""
    return str(getattr(part, "__name__", repr(part)))

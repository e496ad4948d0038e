"""The least risk that a ratio is measured against, with the name of what it ranges over."""

from typing import Self


class LeastRisk(float):
    """A number that `Mechanism.least_risk` may return, with its class of models in words.

    Equal words must mean an equal least risk on the same rows and by the same risk.
    """

    over: str

    def __new__(cls, value: float, over: str = "") -> Self:
        least = super().__new__(cls, value)
        least.over = over
        return least


def linear_models(features: int, intercept: bool) -> str:
    """The words for all linear fits on that many features."""
    if intercept:
        return "linear fit" if features else "constant"
    return f"{'line' if features == 1 else 'linear fit'} through the origin"

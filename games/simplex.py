"""Ballots: points whose shares are at least 0, and add up to a total."""

from dataclasses import dataclass

import numpy as np

from ..support.arrays import Array, Mask
from ..support.checks import require_number

#: The share of its total by which a ballot may miss it through rounding error.
ROUNDING = 1e-13
#: A user's ballot that misses its total by less than this share is rescaled.
SLACK = 0.005


@dataclass(frozen=True)
class Simplex:
    """Bounds under which each agent's point is a ballot: a division of a total among projects.

    The risk of every rule is then the mean L1 distance from a true ballot to the outcome, against
    that of the best division. Agents minimise their Euclidean distance under the mean, and their L1
    distance under any other rule, unless they have a preference such as `Distance(norm=1)`.

    A ballot that misses the total by under 0.5% is rescaled. A rule whose outcome is no division of
    the total is refused.

    Args:
        total: What every ballot adds up to, such as 100 for percentages.

    Example:
        >>> from bestreply import Game, Population, equilibrium
        >>> from bestreply.games import MeanPoint, Simplex
        >>> people = Population([(60, 30, 10), (20, 40, 40)])
        >>> equilibrium(Game(MeanPoint(), Simplex(100)), people).reports.round(6)
        array([[100.,   0.,   0.],
               [  0.,  50.,  50.]])
    """

    total: float = 1

    def __post_init__(self) -> None:
        require_number(self.total, "total", 0, open_=True)

    def __call__(self, y: Array) -> tuple[float, float]:
        """The bounds of each share."""
        return 0.0, self.total


class NoDivision(ValueError):
    """A rule's outcome has left the simplex."""


def divides(points: Array, total: float, slack: float = ROUNDING) -> Mask:
    """Whether each point's coordinates add up to `total`, but for that share of it."""
    return np.asarray(np.abs(points.sum(axis=1) - total) <= slack * total)


def nearest_divisions(points: Array, total: float) -> Array:
    """The Euclidean projection of each point on the simplex. Those on it stay as they are."""
    stays = divides(points, total) & ((points >= 0) & (points <= total)).all(axis=1)
    if stays.all():
        return points.copy()
    below = points - points.max(axis=1, keepdims=True)  # so that huge numbers lose no digits
    sums = np.sort(below, axis=1)[:, ::-1].cumsum(axis=1)
    level = ((sums - total) / np.arange(1, points.shape[1] + 1)).max(axis=1, keepdims=True)
    return np.where(stays[:, None], points, (below - level).clip(0.0, total))


def checked_ballots(ballots: Array, total: float | None, name: str) -> tuple[Array, float]:
    """A user's ballots, rescaled where need be, and their total: by default, their median sum."""
    if ballots.ndim != 2 or ballots.shape[1] < 2 or not len(ballots):
        raise ValueError(
            f"{name} must hold a ballot in each row, with a share for each of at least 2 projects,"
            f" not shape {ballots.shape}"
        )
    sums, least = ballots.sum(axis=1), ballots.min()
    if least < 0 and (negative := ballots < -ROUNDING * np.abs(sums)[:, None]).any():
        row, column = np.argwhere(negative)[0]
        raise ValueError(
            f"{name} has the negative share {ballots[row, column]:g} in row {row}, column {column}"
        )
    if not sums.all():
        raise ValueError(f"{name} has an empty ballot in row {sums.argmin()}: all its shares are 0")
    total = total or float(np.partition(sums, len(sums) // 2)[len(sums) // 2])
    misses = np.abs(sums - total) / total
    if misses.max() <= ROUNDING and least >= 0 and ballots.max() <= total:
        return ballots, total
    if (wrong := misses >= SLACK).any():
        first = sums[wrong.argmax()]
        alike = name == "y" and wrong.all() and divides(ballots, first, SLACK).all()
        raise ValueError(
            f"{name} has a ballot in row {wrong.argmax()} that adds up to {first:g}, not {total:g}"
            + f". If that is the total, write Simplex({first:.4g})" * bool(alike)
        )
    rescaled = np.where((misses > ROUNDING)[:, None], ballots / sums[:, None] * total, ballots)
    return rescaled.clip(0.0, total), total

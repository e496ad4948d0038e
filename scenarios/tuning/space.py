"""The settings that may be tried, and the order in which SciPy's DIRECT asks for them.

DIRECT cuts a box into thirds, again and again, wherever the least value may lie. It needs no
gradient or start, and wastes little of a small budget.
"""

import math
import reprlib
from collections.abc import Callable, Container, Iterator, Mapping
from itertools import product, zip_longest
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import Array
from ...support.checks import require_number
from ...support.figures import first_few
from ..sweeps.grid import GridPoint, checked_axes, points

#: A positive range whose ends differ by this factor is searched by ratios.
_WIDE = 30
#: With this margin, DIRECT's first three places are the middle of a range and its two ends.
_BOX = (-0.25, 1.25)
_MOST_ROUNDS = 200


class Range(NamedTuple):
    """The numbers, or the `whole` numbers, from `lo` to `hi`."""

    lo: float
    hi: float
    whole: bool = False

    @property
    def by_ratios(self) -> bool:
        """Whether its scale is logarithmic."""
        return 0 < self.lo <= self.hi / _WIDE

    @property
    def size(self) -> float:
        """How many values it has."""
        return self.hi - self.lo + 1 if self.whole else math.inf

    def at(self, share: float) -> float:
        """The value that far along it: a whole number, or else to about three digits."""
        lo, hi = self.lo, self.hi
        value = lo ** (1 - share) * hi**share if self.by_ratios else lo + share * (hi - lo)
        if self.whole:
            return round(value)
        if share in (0, 1):
            return float(hi if share else lo)
        digits = -math.floor(math.log10(10 * value if self.by_ratios else hi - lo)) + 3
        return min(max(round(value, digits), lo), hi) + 0.0  # never -0.0

    def __str__(self) -> str:
        kind = "whole numbers " * self.whole
        return f"{kind}from {self.lo:g} to {self.hi:g}" + ", on a log scale" * self.by_ratios


class Trial(NamedTuple):
    """A setting: the position of its combination of choices, and its value in each range."""

    choice: int
    values: tuple[float, ...]


class Space:
    """The checked `space`.

    `refuses` says if a setting is known not to run. The keys in `whole` take no fractions.
    """

    def __init__(
        self,
        given: Mapping[str, Any],
        refuses: Callable[[GridPoint], bool] = lambda _: False,
        whole: Container[str] = (),
    ) -> None:
        self._refuses = refuses
        self.keys = [*given]
        self._choices = checked_axes({k: v for k, v in given.items() if isinstance(v, list)}, 1)
        self._combinations = [*points(self._choices)]
        self.ranges = {k: _range(k, v) for k, v in given.items() if k not in self._choices}
        tops = self._combinations[0].values | {key: span.hi for key, span in self.ranges.items()}
        for key, span in self.ranges.items():
            if not span.whole and all(isinstance(end, Integral) for end in (span.lo, span.hi)):
                fraction = GridPoint(tops | {key: span.hi - 0.5}, {})
                self.ranges[key] = span._replace(whole=key in whole or refuses(fraction))
        self._each = math.prod(span.size for span in self.ranges.values())
        #: How many settings there are.
        self.size = len(self._combinations) * self._each

    def point(self, trial: Trial) -> GridPoint:
        """A trial as a sweep has it."""
        numbers = dict(zip(self.ranges, trial.values, strict=True))
        values, labels = (part | numbers for part in self._combinations[trial.choice])
        return GridPoint(*({key: part[key] for key in self.keys} for part in (values, labels)))

    def about(self) -> list[tuple[str, str]]:
        """What each key may be, in words."""
        words = {key: str(span) for key, span in self.ranges.items()}
        for key in self._choices:
            words[key] = first_few([*dict.fromkeys(c.labels[key] for c in self._combinations)], 8)
        return [(key, words[key]) for key in self.keys]

    def batches(
        self, scores: Mapping[Trial, float], budget: int, seed: int
    ) -> Iterator[list[Trial]]:
        """Trials that can run together. Each batch must be in `scores` before the next is taken.

        Each combination of choices has a search of its own. In a batch they take turns, the best
        so far first, since the budget may end within it.
        """
        choices = [*range(len(self._combinations))]
        if self.size <= budget:
            spans = [range(int(span.lo), int(span.hi) + 1) for span in self.ranges.values()]
            yield [Trial(choice, values) for choice in choices for values in product(*spans)]
            return
        if len(choices) > budget:
            choices = np.random.default_rng(seed).permutation(choices)[:budget].tolist()
        searches = {choice: self._search(choice, scores) for choice in choices}
        while len(scores) < budget:
            leaders = [trial.choice for trial in sorted(scores, key=scores.__getitem__)]
            asked = [next(searches[choice], []) for choice in dict.fromkeys(leaders or choices)]
            if not any(asked):
                return
            yield [trial for turn in zip_longest(*asked) for trial in turn if trial]

    def _search(self, choice: int, scores: Mapping[Trial, float]) -> Iterator[list[Trial]]:
        """DIRECT asks for one place at a time, but chooses all of a round's before it starts.

        So it is run again on the known scores, one round further, to learn that round's places.
        A value inside a range may be refused, as p = 1.01 is. The search then goes round it.
        """
        from scipy.optimize import Bounds, direct

        if not self.ranges:
            yield [Trial(choice, ())]
            return
        asked: dict[Trial, None] = {}

        def score(place: Array) -> float:
            shares = place.round(9).tolist()
            if not all(0 <= share <= 1 for share in shares):
                return math.inf
            values = map(Range.at, self.ranges.values(), shares)
            asked[trial := Trial(choice, tuple(values))] = None
            return scores.get(trial, math.inf)

        box, met = Bounds(*np.outer(_BOX, np.ones(len(self.ranges)))), 0
        for rounds in range(1, _MOST_ROUNDS):
            direct(score, box, eps=0, maxiter=rounds, maxfun=20_000, vol_tol=0, len_tol=0)
            new, met = [*asked][met:], len(asked)
            if new := [t for t in new if rounds == 1 or not self._refuses(self.point(t))]:
                yield new
            if met == self._each:
                return


def _range(key: str, given: Any) -> Range:
    if isinstance(given, range) and given.step == 1:
        if not given:
            raise ValueError(f"the range of {key} is empty: {given!r}")
        return Range(given[0], given[-1], whole=True)
    if not (isinstance(given, tuple) and len(given) == 2):
        raise ValueError(
            f"space must give {key} a range as (low, high) or range(start, stop), or choices as a"
            f" list; not {reprlib.repr(given)}"
        )
    for end in given:
        require_number(end, f"each end of the range of {key}")
    if not given[0] < given[1]:
        raise ValueError(
            f"the range of {key} is empty: {given[0]:g} is not below {given[1]:g}. For one value,"
            " give a list"
        )
    return Range(*given)

"""The reports that a game allows, in words."""

import math
from typing import NamedTuple

import numpy as np

from .game import Game, Within
from .setting import Setting


class BoundsWords(NamedTuple):
    """The same bounds, for three kinds of reader."""

    #: A table's cell. It is alike for all populations on which the bounds follow one rule.
    rule: str
    #: A printout's line, with the least and the greatest report.
    line: str
    #: A clause for a sentence.
    clause: str


def bounds_words(game: Game, setting: Setting) -> BoundsWords:
    """Describe what `game` allows on the rows of `setting`."""
    if setting.total:
        rule = f"division of {_figure(setting.total)}"
        line = f"any {rule} among {setting.dimensions:,} projects"
        return BoundsWords(rule, line, f"a ballot may be {line}")
    lo, hi = float(setting.lo.min()), float(setting.hi.max())
    span, between = _span(lo, hi), range_words(lo, hi)
    anything = f"a report may be anything {between}"
    if setting.choices is not None:
        most = f"at most {setting.choices.shape[1]} choices"
        binary = setting.choices.shape[1] == 2 and np.isin(setting.choices, (0, 1)).all()
        clause = "each report may be 0 or 1" if binary else f"each report has {most}, {between}"
        return BoundsWords("finite choices", f"{span}, {most} a row", clause)
    lows, highs = setting.shaped(setting.lo), setting.shaped(setting.hi)
    by_row = (lows != lows[0]).any() or (highs != highs[0]).any()
    if (setting.dimensions or 1) > 1:
        sides = zip(lows.min(axis=0), highs.max(axis=0), strict=True)
        spans = [_span(low, high) for low, high in sides]
        span = " × ".join(spans if len(spans) <= 4 else [*spans[:3], "…"])
        anything = f"a report may be any point of {span}"
    if np.isinf(lows).all() and np.isinf(highs).all():
        return BoundsWords("none", "none", "a report may be anything")
    if game.bounds is None and game.mechanism.bounded:
        clause = f"{anything}, the range of the true values"
        return BoundsWords("labels' range", f"{span}, the labels' range", clause)
    if isinstance(within := game.bounds, Within):
        sizes = [f"{100 * within.share:g}%"] * bool(within.share)
        sizes += [_figure(within.amount)] * bool(within.amount or not within.share)
        rule = f"label ± {' ± '.join(sizes)}"
        clause = f"each report is within {' plus '.join(sizes)} of its true value"
        return BoundsWords(rule, f"{rule}, within {span}", clause)
    if by_row:
        clause = f"each row has its own bounds, {between}"
        return BoundsWords("per row", f"per row, within {span}", clause)
    return BoundsWords(span, span, anything)


def range_words(lo: float, hi: float) -> str:
    """An interval in a sentence, as in "from 0 to 100"."""
    if math.isinf(lo) != math.isinf(hi):
        return f"up to {_figure(hi)}" if math.isinf(lo) else f"from {_figure(lo)} up"
    return f"from {_figure(lo)} to {_figure(hi)}"


def _span(lo: float, hi: float) -> str:
    """An interval, with enough digits to show its width however far from 0 it lies."""
    far = max(abs(lo), abs(hi)) / (hi - lo) if 0 < hi - lo < math.inf else 1.0
    digits = min(max(6, 3 + math.ceil(math.log10(far))), 17)
    return f"[{lo:.{digits}g}, {hi:.{digits}g}]"


def _figure(value: float) -> str:
    return f"{value:,.8g}" if abs(value) < 1e8 else f"{value:,.0f}"

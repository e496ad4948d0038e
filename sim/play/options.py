"""The fixed reports among which learners choose, and against which regret is measured."""

import numpy as np

from ...games.setting import Setting
from ...support.arrays import Array, Indices
from ...support.checks import whole_number
from .row_notes import require_room


def options(setting: Setting, rows: int | Indices, levels: int) -> Array:
    """Options × `rows`: the game's choices, or else `levels` even steps from bound to bound.

    An open end is taken to lie one range of the labels from the row's own.
    """
    require_room(whole_number(levels, "levels", 2), len(setting.y))
    if setting.choices is not None:
        return np.array(setting.choices[rows].T, order="C")

    def table() -> Array:
        lo = np.where(np.isfinite(setting.lo), setting.lo, setting.y - setting.scale)
        hi = np.where(np.isfinite(setting.hi), setting.hi, setting.y + setting.scale)
        return np.ascontiguousarray(np.linspace(lo, hi, levels))

    return setting.remember(("options", levels), table).take(rows, axis=1)

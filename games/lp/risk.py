"""The least risk of any linear model: the denominator of the price of anarchy."""

from dataclasses import replace

import numpy as np

from ..benchmark import LeastRisk, linear_models
from ..setting import Setting
from . import lad
from .frame import shared_frame
from .regularizers import number


def least_risk(setting: Setting, q: float, intercept: bool) -> float:
    """min mean |y − z|^q over linear fits z to the true labels, with no regulariser."""
    q = number(q, "q", 1)
    least = setting.remember(("least risk", q, intercept), lambda: _least(setting, q, intercept))
    return LeastRisk(least, linear_models(setting.x.shape[1], intercept))


def _least(setting: Setting, q: float, intercept: bool) -> float:
    frame = shared_frame(setting, q, intercept)
    design, errors = frame.basis.q, frame.inward(setting.y)
    errors -= design @ (errors @ design)
    if q == 1:
        errors -= design @ lad.fit(replace(frame, origin=0.0), errors)
    # High powers are approached by doubling, with the largest error scaled to 1 each time.
    power = 2.0
    while q not in (1, power) and (size := np.abs(errors).max()):
        power = min(q, max(2 * power, 16.0))
        stage = frame if power == q else replace(frame, p=power)
        errors -= size * (design @ stage.fit(errors / size, np.zeros(design.shape[1])))
    errors *= frame.unit
    return float(errors @ errors / len(errors) if q == 2 else np.mean(np.abs(errors) ** q))

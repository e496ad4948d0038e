"""The choice among equally good reports, under a rule that counts a report only within a window."""

import numpy as np

from .arrays import Values, clip


def best_in_window(
    wanted: Values, low: Values, high: Values, peak: Values, lo: Values, hi: Values
) -> Values:
    """The report within the bounds `lo` and `hi` that counts as nearly as it can as `wanted`.

    All reports beyond an end of the window count alike. Of those this is the one that a search
    would find first: the peak, or else the bound, or with no bound the end itself. Which it is
    decides where play ends, so a rule and a user's copy of it must agree.
    """
    up = np.where(peak >= high, peak, np.where(hi < np.inf, hi, high))
    down = np.where(peak <= low, peak, np.where(lo > -np.inf, lo, low))
    return clip(np.where(wanted >= high, up, np.where(wanted <= low, down, wanted)), lo, hi)

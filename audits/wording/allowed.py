"""The reports that an audit allows, in words."""

from dataclasses import replace

import numpy as np

from ...games.bounds_words import bounds_words, range_words
from ..computed.allowed_reports import AllowedReports
from ..computed.candidates import Candidate


def allowed(candidate: Candidate, limits: AllowedReports) -> str:
    """The reports that `limits` allow under `candidate`, as a clause."""
    people, choices = candidate.people, None if candidate.game.choices is None else (0, 1)

    def clause(part: AllowedReports) -> str:
        game = part.game(candidate.game.mechanism, people.y, choices)
        return bounds_words(game, game.setting(people.x, people.y, people.owner, people.y)).clause

    if limits.lie is None or limits.bounds is None or choices:
        return clause(limits)
    lie = clause(replace(limits, bounds=None))
    lo, hi = (np.clip(end, *candidate.game.mechanism.domain) for end in limits.bounds)
    if np.isinf(lo).all() and np.isinf(hi).all():
        return lie
    by_row = (lo != lo[0]).any() or (hi != hi[0]).any()
    return f"{lie}, and {'within its own bounds, ' * int(by_row)}{range_words(lo.min(), hi.max())}"

"""The reports that an audit allows, in words."""

from dataclasses import replace

from ...games.bounds_words import bounds_words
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
    bounds = clause(replace(limits, lie=None)).removeprefix("a report may be anything")
    return f"{clause(replace(limits, bounds=None))}, and {bounds.strip() or 'of any size'}"

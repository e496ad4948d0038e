"""The reports that an audit allows, in words."""

from dataclasses import replace

from ...games.bounds_words import bounds_words
from ..computed.candidates import Candidate
from ..computed.limits import Limits


def allowed(rule: Candidate, limits: Limits) -> str:
    """The reports that `limits` allow under `rule`, as a clause."""
    people, choices = rule.people, None if rule.game.choices is None else (0, 1)

    def clause(part: Limits) -> str:
        game = part.game(rule.game.mechanism, people.y, choices)
        return bounds_words(game, game.setting(people.x, people.y, people.owner, people.y)).clause

    if limits.lie is None or limits.bounds is None or choices:
        return clause(limits)
    bounds = clause(replace(limits, lie=None)).removeprefix("a report may be anything")
    return f"{clause(replace(limits, bounds=None))}, and {bounds.strip() or 'of any size'}"

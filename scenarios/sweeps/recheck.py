"""Before stored runs are reused, some are run again to see that they still agree."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...sim.results.statistics import ERROR, Row
from .rows import holds_games
from .store import Launch, Store

#: Computes the given replications of each point, and yields rows by point and replication.
Runner = Callable[[Mapping[str, Sequence[int]]], Iterator[tuple[str, int, Row]]]

#: Numbers that differ by less than this share of themselves are taken to differ by rounding.
ROUNDING = 1e-6
#: So are those that differ by less than this share of the row's largest measure, or of 1.
NOISE = 1e-12
#: The columns of a game's row that do not depend on how far play got.
_BEFORE_PLAY = {"honest_ratio", "features", "agents", "rows", "bounds", "bounds_lo", "bounds_hi"}


@dataclass(frozen=True)
class Disagreement:
    """A stored run that comes out otherwise now."""

    point: str
    replication: int
    text: str
    raised: bool


def recheck(store: Store, launch: Launch, run: Runner) -> Disagreement | set[str]:
    """The first disagreement; or, if there is none, the measures that no run can repeat.

    One run of each grid point and status is tried. Where the context of the user's code has changed
    since a point was last launched, all its runs are, since an edit may touch only a few.
    """
    trusted: dict[str, int] = {}  # how many replications were made or tried in this context
    for earlier in store.launches():
        for key in earlier.keys:
            most = max(trusted.get(key, 0), earlier.replications)
            trusted[key] = most if earlier.context == launch.context else 0
    chosen: dict[str, list[int]] = {}
    edited: set[str] = set()
    for position, key in enumerate(launch.keys):
        groups = store.finished(key, launch.replications).values()
        if any(alike[-1] >= trusted.get(key, 0) for alike in groups):
            edited.add(key)
        for alike in groups:
            # Points share their seeds, so each tries another.
            sample = alike if key in edited else [alike[-1 - position % len(alike)]]
            chosen.setdefault(key, []).extend(sample)

    unrepeatable: set[str] = set()
    for key, replication, now in run(chosen):
        (stored,) = store.rows(key, replication, replication + 1)
        if now["status"] == ERROR:
            return Disagreement(key, replication, f"now raises {now[ERROR]}", True)
        differing = _differing(stored, now)
        timed_out = holds_games(now) and (stored.get("timed_out") or now.get("timed_out"))
        if key not in edited and timed_out:
            differing &= _BEFORE_PLAY
        elif key not in edited and differing - unrepeatable:
            ((_, _, again),) = run({key: [replication]})
            unrepeatable |= {name for name in differing if again.get(name) != now.get(name)}
        if differing := differing - (set() if key in edited else unrepeatable):
            name = min(differing, key=lambda name: (name not in ("status", "ratio"), name))
            text = f"had {name} = {stored.get(name)!r}, and now has {now.get(name)!r}"
            return Disagreement(key, replication, text, False)
    return unrepeatable


def _differing(stored: Row, now: Row) -> set[str]:
    names = (stored.keys() | now.keys()) - {"replication"}
    if holds_games(now):
        names.discard("gap")  # at an equilibrium, it is all rounding
    sizes = [abs(value) for value in now.values() if isinstance(value, float) and value == value]
    noise = NOISE * min(max(sizes, default=0.0), 1.0)
    return {name for name in names if not _agree(stored.get(name), now.get(name), noise)}


def _agree(old: Any, new: Any, noise: float) -> bool:
    if isinstance(old, float) and isinstance(new, float):
        both_nan = math.isnan(old) and math.isnan(new)
        return both_nan or math.isclose(old, new, rel_tol=ROUNDING, abs_tol=noise)
    return bool(old == new)

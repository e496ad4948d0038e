"""Stored rows are reused only if their job is shown unchanged, and a few of them still agree."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from ...sim.results.statistics import ERROR, Row
from ..keys import dotted
from .identity import Digester
from .inputs import PROCESS, Inputs, fingerprint, own_source
from .rows import ABOUT, GAME, kind_of
from .store import FORMAT_VERSION, Launch, Store, plain
from .work import Work
from .workers import Finished

#: Computes the given replications of each of a launch's points.
Runner = Callable[[Launch, Mapping[str, Sequence[int]]], Iterable[Finished]]

#: Numbers that differ by less than this share of themselves are taken to differ by rounding.
ROUNDING = 1e-6
#: So are those that differ by less than this share of the row's largest measure, or of 1.
NOISE = 1e-12
#: In a point's key, what comes between its identity and the yardstick that it was scored by.
_SCORED = "@"
#: The columns of a game's row that do not depend on how far play got.
_BEFORE_PLAY = {"honest_ratio", "features", "agents", "rows", "bounds", "bounds_lo", "bounds_hi"}


def identified(work: Work, store: Path) -> tuple[Launch, Inputs]:
    """The launch that files each point under its job's digest, and the files that the jobs name."""
    digester, seen, keys = Digester(), dict[str, int](), []
    for point in work.points:
        key = digester.digest(point.identity)
        seen[key] = seen.get(key, 0) + 1  # points that are alike are told apart by their order
        keys.append(f"{key}#{seen[key]}{_SCORED}{point.scoring}")
    launch = replace(work.launch(keys), variables=digester.variables, opaque=digester.opaque)
    return replace(launch, source=own_source()), digester.inputs(store)


def resumed(launch: Launch, store: Store, run: Runner) -> tuple[Launch, list[str]]:
    """The launch, in an edition whose stored rows can be trusted; and notes on those rows."""
    if not (earlier := store.launches(with_rows=True)):
        return launch, []
    _refuse_other_work(earlier, launch, store)
    editions: dict[int, list[Launch]] = {}
    for old in reversed(earlier):
        editions.setdefault(old.edition, []).append(old)
    now, latest = cache(fingerprint), earlier[-1].edition
    causes = {n: _change(olds, launch, store.inputs(n), now) for n, olds in editions.items()}
    # An edit that is undone leads back to an earlier edition.
    undone = (n for n, olds in editions.items() if not causes[n] and _shares_a_point(olds, launch))
    edition = next(undone, latest)
    cause, launch = causes[edition], replace(launch, edition=edition)
    if not cause:
        cause, unchecked = _recheck(launch, store, run)
    if not cause:
        note = f"Not checked in stored runs, as one seed does not repeat it: {sorted(unchecked)}."
        return launch, [note] * bool(unchecked)
    kept = f"Results.load(folder, edition={edition}) reads the old ones."
    return replace(launch, edition=max(editions) + 1), [f"All were run again: {cause}. {kept}"]


def _identities(launch: Launch) -> dict[frozenset[Any], str]:
    """By a point's labels, the digest of its job."""
    return {
        frozenset(zip(launch.axes, labels, strict=True)): key.partition(_SCORED)[0]
        for key, labels in launch.points
    }


def _shares_a_point(earlier: Sequence[Launch], launch: Launch) -> bool:
    now = {*_identities(launch).values()}
    return any(not now.isdisjoint(_identities(old).values()) for old in earlier)


def _refuse_other_work(earlier: Sequence[Launch], launch: Launch, store: Store) -> None:
    """Refuse other axes, or other written settings. Edits to code and data make a new edition."""
    last = earlier[-1]
    differing = {f"sweep.{axis}" for axis in {*last.axes} ^ {*launch.axes}}
    if differing or not _shares_a_point(earlier, launch):
        before, now = dict(dotted(last.settings)), dict(dotted(launch.settings))
        # Earlier formats kept digests among the settings.
        keys = before.keys() | now if last.format == FORMAT_VERSION else before.keys() & now
        differing |= {
            key
            for key in keys - {"description", "replications", "function"}
            if not key.startswith("sweep.")
            and _is_written(now.get(key))
            and plain(now.get(key)) != before.get(key)
        }
    if differing:
        raise ValueError(
            f"{store.folder} holds other work, which differs in {', '.join(sorted(differing)[:5])}."
            " Its results are untouched. Give `out` a new folder, or move the old one away."
        )


def _is_written(value: Any) -> bool:
    """Whether a setting is numbers and text alone, so that the store holds all of it."""
    if isinstance(value, list | tuple | Mapping):
        return all(map(_is_written, value.values() if isinstance(value, Mapping) else value))
    return plain(value) is value


def _change(
    edition: Sequence[Launch],
    launch: Launch,
    inputs: Iterable[tuple[str, str]],
    fingerprint: Callable[[str], str],
) -> str:
    """Why the rows of an edition, whose latest launch is first, may be stale. Empty if none may."""
    last, now = edition[0], _identities(launch)
    if last.source != launch.source:
        return "the stored runs came from another version of bestreply"
    if launch.opaque:
        return "the job cannot be shown to be unchanged"
    stored = [_identities(old) for old in edition]
    kept = {*now.values()}
    new = kept - {key for old in stored for key in old.values()}
    # Some point's labels stand for a new job, and the job that they stood for is gone.
    gone = {labels for old in stored for labels, key in old.items() if key not in kept}
    if any(now.get(labels) in new for labels in gone):
        edited = (n for n, mark in launch.variables.items() if last.variables.get(n, mark) != mark)
        name = next(edited, "")
        return f"`{name}` has changed" if name else "the code or data has changed"
    path = next((path for path, mark in inputs if fingerprint(os.path.abspath(path)) != mark), "")
    if path == PROCESS:
        return "the job starts a process, so it cannot be shown to be unchanged"
    return path and f"{path} has changed"


def _recheck(launch: Launch, store: Store, run: Runner) -> tuple[str, set[str]]:
    """Run one stored run of each grid point and status again, for what no digest can see.

    Returns the first disagreement, if any, and the measures that no run can repeat.
    """
    # Points share their seeds, so each tries another.
    chosen = {
        key: [alike[-1 - k % len(alike)] for alike in store.finished(key, launch.replications)]
        for k, key in enumerate(launch.keys)
    }
    unrepeatable: set[str] = set()
    for key, replication, now, _ in run(launch, chosen):
        (stored,) = store.rows(key, replication, replication + 1)
        labels = zip(launch.axes, launch.points[launch.keys.index(key)][1], strict=True)
        at = "".join(f", {axis} = {label}" for axis, label in labels)
        which = f"the stored run at replication {replication}{at}"
        if now["status"] == ERROR:
            return f"{which} now raises {now[ERROR]}", unrepeatable
        differing = _differing(stored, now)
        if kind_of(now) == GAME and (stored.get("timed_out") or now["timed_out"]):
            differing &= _BEFORE_PLAY
        elif differing - unrepeatable:
            (again,) = run(launch, {key: [replication]})
            unrepeatable |= {name for name in differing if again.row.get(name) != now.get(name)}
        if differing := differing - unrepeatable:
            name = min(differing, key=lambda name: (name not in ("status", "ratio"), name))
            text = f"had {name} = {stored.get(name)!r}, and now has {now.get(name)!r}"
            return f"{which} {text}", unrepeatable
    return "", unrepeatable


def _differing(stored: Row, now: Row) -> set[str]:
    names = (stored.keys() | now.keys()) - {"replication", ABOUT}
    if kind_of(now):  # at an equilibrium, a gap is all rounding
        names -= {"gap", "certificate.gap"}
    sizes = [abs(value) for value in now.values() if isinstance(value, float) and value == value]
    noise = NOISE * min(max(sizes, default=0.0), 1.0)
    return {name for name in names if not _agree(stored.get(name), now.get(name), noise)}


def _agree(old: Any, new: Any, noise: float) -> bool:
    if isinstance(old, float) and isinstance(new, float):
        both_nan = math.isnan(old) and math.isnan(new)
        return both_nan or math.isclose(old, new, rel_tol=ROUNDING, abs_tol=noise)
    return bool(old == new)

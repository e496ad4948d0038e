"""The results store: one SQLite file, written only in transactions."""

import json
import platform
import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from ...sim.results.statistics import ERROR, Row
from ..files.values import dotted

FORMAT_VERSION = 2
COMMIT_SECONDS = 0.5
#: In a point's key, what comes between its identity and the yardstick that it was scored by.
SCORED = "@"
#: In the record of a swept function, the hash of its source.
SOURCE = "the function's code or data"
_APPLICATION = int.from_bytes(b"BRPL")
_LIBRARIES = ("bestreply", "numpy", "scipy", "numba", "cvxpy", "clarabel", "networkx", "pandas")
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    "CREATE TABLE launches (id INTEGER PRIMARY KEY, started TEXT, study TEXT, versions TEXT)",
    "CREATE TABLE runs (point TEXT, replication INTEGER, launch INTEGER, status TEXT,"
    " measures TEXT, PRIMARY KEY (point, replication)) WITHOUT ROWID",
    "CREATE TABLE files (name TEXT, sha256 TEXT, PRIMARY KEY (name, sha256))",
)


@dataclass(frozen=True)
class Launch:
    """What was asked for. A point is its identity and its label on each axis.

    `context` is a hash of the code and values that the user's code names; format 1 has None. Rows
    that can no longer be reused stay in their `edition`, and the sweep goes on in the next.
    """

    scenario: dict[str, Any]
    axes: list[str]
    points: list[tuple[str, list[Any]]]
    replications: int
    context: str | None = ""
    edition: int = 1

    @property
    def keys(self) -> list[str]:
        """What each point's rows are stored under."""
        return [key if self.edition == 1 else f"{key}/{self.edition}" for key, _ in self.points]


#: What holds a folder of results that were computed elsewhere, and only saved there.
SAVED = Launch({}, [], [("saved", [])], 0)


class Store:
    """The store at `path`, or a temporary one. Any number of processes may write to it."""

    def __init__(self, path: Path | None) -> None:
        self._path, self._lock = path, threading.RLock()
        with self._explained():
            self._db = sqlite3.connect(
                path or "", timeout=60, isolation_level=None, check_same_thread=False
            )
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    def _open(self) -> None:
        if self._blank():
            with self._writing():
                for statement in _SCHEMA if self._blank() else ():
                    self._db.execute(statement)
        if self._ask("PRAGMA application_id") != [(_APPLICATION,)]:
            raise ValueError(f"{self._path} is another program's database. Choose another folder.")
        if (found := self._ask("PRAGMA user_version")[0][0]) > FORMAT_VERSION:
            raise ValueError(
                f"{self._path} has format version {found}, and this bestreply reads up to"
                f" {FORMAT_VERSION}. Upgrade it, or choose another folder."
            )

    def _blank(self) -> bool:
        return not self._ask("SELECT 1 FROM sqlite_master")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            raise ValueError(f"cannot use {self._path or 'a temporary store'}: {error}.") from None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def _ask(self, query: str, *values: Any) -> list[Any]:
        with self._explained():
            return self._db.execute(query, values).fetchall()

    def launches(self) -> list[Launch]:
        """What each launch asked for, the latest last."""
        found = self._ask("SELECT study FROM launches ORDER BY id")
        return [_parsed(text) for (text,) in found]

    def ends_with(self, launch: Launch) -> bool:
        """Whether the latest launch asked for just this."""
        return [*map(_as_json, self.launches()[-1:])] == [_as_json(launch)]

    def file_names(self) -> set[str]:
        """The name of every file that was ever written to this folder."""
        return {name for (name,) in self._ask("SELECT name FROM files")}

    def begin(self, launch: Launch) -> int:
        """Record `launch` and return its id, unless the store belongs to other work."""
        with self._writing():
            self.check(launch)
            if self._only_failures():
                self._db.execute("DELETE FROM runs")
                self._db.execute("DELETE FROM launches")
            self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            started = datetime.now(UTC).isoformat(timespec="seconds")
            entry = (started, _as_json(launch), json.dumps(versions()))
            query = "INSERT INTO launches (started, study, versions) VALUES (?, ?, ?)"
            return int(self._db.execute(query, entry).lastrowid or 0)

    def _only_failures(self) -> bool:
        """Whether a sweep has ended with every run in error, which leaves nothing to keep."""
        statuses = self._ask("SELECT DISTINCT status FROM runs LIMIT 2")
        return statuses == [(ERROR,)] and bool(self._ask("SELECT 1 FROM files"))

    def check(self, launch: Launch) -> None:
        """Refuse other work. It is the same if it has the same axes and keeps a grid point."""
        if not (earlier := self.launches()) or self._only_failures():
            return
        known = {key.partition(SCORED)[0] for old in earlier for key, _ in old.points}
        last = earlier[-1]
        if {*launch.axes} == {*last.axes}:
            if any(key.partition(SCORED)[0] in known for key, _ in launch.points):
                return
            if last.context is None and not _changed(last, launch, _comparable_with_format_1):
                return
        if SAVED.keys in (last.keys, launch.keys):
            raise self.refusal("the results of other work")
        what = ", ".join(_changed(last, launch)[:5]) or "its code or data"
        raise self.refusal(f"other work, which differs in {what}")

    def refusal(self, holding: str) -> ValueError:
        """The error for a sweep that may not go on in this folder."""
        return ValueError(
            f"{self._path and self._path.parent} holds {holding}. Its results are untouched."
            " Give `out` a new folder, or move the old one away."
        )

    def finished(self, point: str, stop: int) -> dict[str, list[int]]:
        """By status, a point's replications below `stop`, except for those that raised."""
        query = "SELECT status, replication FROM runs WHERE point = ? AND replication < ?"
        found: dict[str, list[int]] = {}
        for status, replication in self._ask(f"{query} ORDER BY replication", point, stop):
            if status != ERROR:
                found.setdefault(status, []).append(replication)
        return found

    @contextmanager
    def recording(
        self, launch_id: int
    ) -> Iterator[Callable[[Iterable[tuple[str, int, Row]]], None]]:
        """Gives a function that takes rows, by point and replication.

        A thread commits them every `COMMIT_SECONDS`, so that none waits for a long run to end.
        """
        waiting: deque[tuple[str, int, Row]] = deque()
        over = threading.Event()

        def commit_until_over() -> None:
            while not over.wait(COMMIT_SECONDS) or waiting:
                if waiting:
                    self._add(launch_id, [waiting.popleft() for _ in range(len(waiting))])

        def take(runs: Iterable[tuple[str, int, Row]]) -> None:
            waiting.extend(runs)
            if committing.done():
                committing.result()

        with ThreadPoolExecutor(1) as thread:
            committing = thread.submit(commit_until_over)
            try:
                yield take
            finally:
                over.set()
                committing.result()

    def _add(self, launch_id: int, runs: Iterable[tuple[str, int, Row]]) -> None:
        """Only an error is ever replaced."""
        entries = [(point, k, launch_id, row["status"], json.dumps(row)) for point, k, row in runs]
        with self._writing():
            self._db.executemany(
                "INSERT INTO runs VALUES (?, ?, ?, ?, ?) ON CONFLICT (point, replication) DO UPDATE"
                " SET launch = excluded.launch, status = excluded.status,"
                f" measures = excluded.measures WHERE status = '{ERROR}'",
                entries,
            )

    def rows(self, point: str, first: int, stop: int) -> list[Row]:
        """The stored rows of a point, for the replications from `first` up to `stop`."""
        found = self._ask(
            "SELECT replication, measures FROM runs WHERE point = ? AND replication >= ?"
            " AND replication < ? ORDER BY replication",
            *(point, first, stop),
        )
        return [{"replication": k, **json.loads(text)} for k, text in found]

    def versions(self, edition: int) -> list[dict[str, str]]:
        """The different sets of library versions that have computed an edition's rows."""
        query = "SELECT versions, study FROM launches WHERE id IN (SELECT launch FROM runs)"
        launches = self._ask(f"{query} ORDER BY id")
        texts = [text for text, launch in launches if _parsed(launch).edition == edition]
        return [*map(json.loads, dict.fromkeys(texts))]

    def upgraded_since(self, point: str, replication: int) -> bool:
        """Whether a row was computed with other versions than those in use."""
        query = (
            "SELECT versions FROM launches JOIN runs ON id = launch"
            " WHERE point = ? AND replication = ?"
        )
        return bool(json.loads(self._ask(query, point, replication)[0][0]) != versions())

    def wrote(self, name: str, sha256: str) -> bool:
        """Whether a file of that name and content was ever written to this folder."""
        return bool(self._ask("SELECT 1 FROM files WHERE name = ? AND sha256 = ?", name, sha256))

    def will_write(self, files: Iterable[tuple[str, str]]) -> None:
        """Record files, by name and hash, before they are put in place."""
        with self._writing():
            self._db.executemany("INSERT OR IGNORE INTO files VALUES (?, ?)", files)

    def close(self) -> None:
        """Close the file."""
        self._db.close()


def _parsed(text: str) -> Launch:
    return Launch(**{"context": None} | json.loads(text))


def _as_json(launch: Launch) -> str:
    return json.dumps(_plain(vars(launch)))


def _plain(value: Any) -> Any:
    """`value` in JSON's terms. What JSON cannot hold is written as its `repr`."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    return value if value is None or isinstance(value, int | float | str) else repr(value)


def _changed(
    old: Launch, new: Launch, counts: Callable[[str, Any], bool] = lambda key, value: True
) -> list[str]:
    """The dotted keys in which two launches differ, among those that `counts` accepts."""
    before, now = dict(dotted(old.scenario)), dict(dotted(new.scenario))
    keys = [
        key
        for key in (before | now).keys() - {"description", "replications"}
        if counts(key, now.get(key))
    ]
    return sorted(key for key in keys if before.get(key) != _plain(now.get(key)))


def _comparable_with_format_1(key: str, value: Any) -> bool:
    """Format 1 filed rows under hashes that cannot be made again, so plain keys must decide."""
    if isinstance(value, list | tuple):
        return all(_comparable_with_format_1(key, item) for item in value)
    if isinstance(value, Mapping):
        return _comparable_with_format_1(key, [*value.values()])
    return key != SOURCE and not key.startswith("sweep.") and _plain(value) is value


@cache
def versions() -> dict[str, str]:
    """The versions of Python and of the libraries that results depend on."""
    found = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found

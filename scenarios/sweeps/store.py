"""The results store: one SQLite file, written only in transactions."""

import json
import platform
import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from .rows import ERROR, Row

FORMAT_VERSION = 1
COMMIT_SECONDS = 0.5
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
class Study:
    """What was asked for. A point is its fingerprint and its label on each axis."""

    scenario: dict[str, Any]
    axes: list[str]
    points: list[tuple[str, list[Any]]]
    replications: int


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

    def studies(self) -> list[Study]:
        """What each launch asked for, the latest last."""
        found = self._ask("SELECT study FROM launches ORDER BY id")
        return [Study(**json.loads(text)) for (text,) in found]

    def launch(self, study: Study) -> int:
        """Record a launch of `study`, unless the store belongs to another one."""
        with self._writing():
            self.check(study)
            if self._only_failures():
                self._db.execute("DELETE FROM runs")
                self._db.execute("DELETE FROM launches")
            started = datetime.now(UTC).isoformat(timespec="seconds")
            entry = (started, _as_json(study), json.dumps(versions()))
            query = "INSERT INTO launches (started, study, versions) VALUES (?, ?, ?)"
            return int(self._db.execute(query, entry).lastrowid or 0)

    def _only_failures(self) -> bool:
        """Whether a sweep has ended with every run in error, which leaves nothing to keep."""
        statuses = self._ask("SELECT DISTINCT status FROM runs LIMIT 2")
        return statuses == [(ERROR,)] and bool(self._ask("SELECT 1 FROM files"))

    def check(self, study: Study) -> None:
        """Refuse another study. It is the same if it has the same axes and keeps a grid point."""
        if not (earlier := self.studies()) or self._only_failures():
            return
        known = {key for launch in earlier for key, _ in launch.points}
        if {*study.axes} == {*earlier[-1].axes} and any(key in known for key, _ in study.points):
            return
        new = dict(_flat(json.loads(_as_json(study))["scenario"]))
        old = dict(_flat(earlier[-1].scenario))
        changed = sorted(key for key in new | old if new.get(key) != old.get(key))
        what = ", ".join(changed[:5]) or "its code or data"
        raise ValueError(
            f"{self._path and self._path.parent} holds another study, which differs in {what}."
            " Its results are untouched. Give `out` a new folder, or move the old one away."
        )

    def finished(self, point: str) -> set[int]:
        """The replications of a point that need not be run again: all but those that raised."""
        query = "SELECT replication FROM runs WHERE point = ? AND status != ?"
        return {replication for (replication,) in self._ask(query, point, ERROR)}

    @contextmanager
    def recording(self, launch: int) -> Iterator[Callable[[Iterable[tuple[str, int, Row]]], None]]:
        """Gives a function that takes rows, by point and replication.

        A thread commits them every `COMMIT_SECONDS`, so that none waits for a long run to end.
        """
        waiting: deque[tuple[str, int, Row]] = deque()
        over = threading.Event()

        def commit_until_over() -> None:
            while not over.wait(COMMIT_SECONDS) or waiting:
                if waiting:
                    self._add(launch, [waiting.popleft() for _ in range(len(waiting))])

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

    def _add(self, launch: int, runs: Iterable[tuple[str, int, Row]]) -> None:
        """Only an error is ever replaced."""
        entries = [(point, k, launch, row["status"], json.dumps(row)) for point, k, row in runs]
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

    def versions(self) -> list[dict[str, str]]:
        """The different sets of library versions that have computed rows."""
        query = "SELECT DISTINCT versions FROM launches WHERE id IN (SELECT launch FROM runs)"
        return [json.loads(text) for (text,) in self._ask(query)]

    def wrote(self, name: str, sha256: str) -> bool:
        """Whether this study ever wrote a file of that name and content."""
        return bool(self._ask("SELECT 1 FROM files WHERE name = ? AND sha256 = ?", name, sha256))

    def will_write(self, files: Iterable[tuple[str, str]]) -> None:
        """Record files, by name and hash, before they are put in place."""
        with self._writing():
            self._db.executemany("INSERT OR IGNORE INTO files VALUES (?, ?)", files)

    def close(self) -> None:
        """Close the file."""
        self._db.close()


def _as_json(study: Study) -> str:
    return json.dumps(asdict(study), default=repr)


def versions() -> dict[str, str]:
    """The versions of Python and of the libraries that results depend on."""
    found = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        elif f"{prefix}{key}" not in ("description", "replications"):
            yield f"{prefix}{key}", value

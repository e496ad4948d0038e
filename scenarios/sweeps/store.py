"""The results store: one SQLite file, written only in transactions."""

import json
import os
import platform
import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

from ...sim.results.statistics import ERROR, Row
from .inputs import NO_INPUT, READ, WRITTEN, Inputs
from .workers import Finished

STORE = "results.sqlite"
FORMAT_VERSION = 3
COMMIT_SECONDS = 0.5
_APPLICATION = int.from_bytes(b"BRPL")
_LIBRARIES = ("bestreply", "numpy", "scipy", "numba", "cvxpy", "clarabel", "networkx", "pandas")
#: These make a new store, and bring one of an earlier format up to date.
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    "CREATE TABLE IF NOT EXISTS launches"
    " (id INTEGER PRIMARY KEY, started TEXT, study TEXT, versions TEXT)",
    "CREATE TABLE IF NOT EXISTS runs (point TEXT, replication INTEGER, launch INTEGER, status TEXT,"
    " measures TEXT, PRIMARY KEY (point, replication)) WITHOUT ROWID",
    "CREATE TABLE IF NOT EXISTS inputs"
    " (launch INTEGER, path TEXT, fingerprint TEXT, PRIMARY KEY (launch, path, fingerprint))",
)


@dataclass(frozen=True)
class Launch:
    """What was asked for. A point is its key and its label on each axis.

    Rows that can no longer be reused stay in their `edition`, and the sweep goes on in the next.
    `variables` and `opaque` are what the `Digester` met, and `source` is bestreply's own digest.
    """

    settings: dict[str, Any]
    axes: list[str]
    points: list[tuple[str, list[Any]]]
    replications: int
    edition: int = 1
    format: int = FORMAT_VERSION
    variables: dict[str, str] = field(default_factory=dict)
    opaque: str = ""
    source: str = ""

    @cached_property
    def keys(self) -> list[str]:
        """What each point's rows are stored under."""
        return [key if self.edition == 1 else f"{key}/{self.edition}" for key, _ in self.points]


class Store:
    """The store in `folder`, or a temporary one. Any number of processes may write to it."""

    def __init__(self, folder: Path | None) -> None:
        self.folder, self._path, self._lock = folder, folder and folder / STORE, threading.RLock()
        with self._explained():
            self._db = sqlite3.connect(
                self._path or "", timeout=60, isolation_level=None, check_same_thread=False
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

    def launches(self, with_rows: bool = False) -> list[Launch]:
        """What each launch asked for, the latest last. `with_rows` needs a run that succeeded."""
        return [*self._launches(with_rows).values()]

    def _launches(self, with_rows: bool) -> dict[int, Launch]:
        only = f"WHERE id IN (SELECT launch FROM runs WHERE status != '{ERROR}')" * with_rows
        found = self._ask(f"SELECT id, study FROM launches {only} ORDER BY id")
        return {number: _parsed(text) for number, text in found}

    def begin(self, launch: Launch, inputs: Inputs) -> int:
        """Record `launch`, with the files that it is known to depend on, and return its id."""
        with self._writing():
            for statement in _SCHEMA:
                self._db.execute(statement)
            started = datetime.now(UTC).isoformat(timespec="seconds")
            entry = (started, _as_json(launch), json.dumps(versions()))
            query = "INSERT INTO launches (started, study, versions) VALUES (?, ?, ?)"
            launch_id = int(self._db.execute(query, entry).lastrowid or 0)
            self._add_inputs(launch_id, inputs.items())
        return launch_id

    def inputs(self, edition: int) -> Iterator[tuple[str, str]]:
        """Each file behind an edition's rows, with each fingerprint that it had meanwhile.

        Nothing is read until the first is asked for. Earlier formats have no such table.
        """
        numbers = {k for k, launch in self._launches(True).items() if launch.edition == edition}
        entries = self._ask("SELECT launch, path, fingerprint FROM inputs")
        found = sorted({(json.loads(path), mark) for k, path, mark in entries if k in numbers})
        idle, written = ({path for path, mark in found if mark == m} for m in (NO_INPUT, WRITTEN))
        for path, mark in found:
            if path not in idle and (path not in written or mark.startswith(READ)):
                yield path, mark.removeprefix(READ)

    def _add_inputs(self, launch_id: int, inputs: Iterable[tuple[str, str]]) -> None:
        # As JSON, since a file's name need not be valid text.
        entries = [(launch_id, json.dumps(_relative(path)), mark) for path, mark in inputs]
        self._db.executemany("INSERT OR IGNORE INTO inputs VALUES (?, ?, ?)", entries)

    def finished(self, point: str, stop: int) -> list[list[int]]:
        """For each status, a point's replications below `stop`, except for those that raised."""
        query = "SELECT status, replication FROM runs WHERE point = ? AND replication < ?"
        found: dict[str, list[int]] = {}
        for status, replication in self._ask(f"{query} ORDER BY replication", point, stop):
            if status != ERROR:
                found.setdefault(status, []).append(replication)
        return [*found.values()]

    @contextmanager
    def recording(self, launch_id: int) -> Iterator[Callable[[Iterable[Finished]], None]]:
        """Gives a function that takes finished runs.

        A thread commits them every `COMMIT_SECONDS`, so that none waits for a long run to end.
        """
        waiting: deque[Finished] = deque()
        over = threading.Event()

        def commit_until_over() -> None:
            while not over.wait(COMMIT_SECONDS) or waiting:
                if waiting:
                    self._add(launch_id, [waiting.popleft() for _ in range(len(waiting))])

        def take(runs: Iterable[Finished]) -> None:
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

    def _add(self, launch_id: int, runs: list[Finished]) -> None:
        """Only an error is ever replaced."""
        entries = [(key, k, launch_id, row["status"], json.dumps(row)) for key, k, row, _ in runs]
        with self._writing():
            self._add_inputs(launch_id, {pair for run in runs for pair in run.inputs.items()})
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

    def close(self) -> None:
        """Close the file."""
        self._db.close()


def _relative(path: str) -> str:
    """From the working folder, so that a copy of a project is held to its own files."""
    try:
        return os.path.relpath(path)
    except ValueError:  # it is on another drive
        return path


def _parsed(text: str) -> Launch:
    entry = json.loads(text)
    if "format" not in entry:
        entry["settings"] = entry.pop("scenario")
        entry["format"] = 1 if entry.pop("context", None) is None else 2
    return Launch(**entry)


def _as_json(launch: Launch) -> str:
    return json.dumps({part.name: plain(getattr(launch, part.name)) for part in fields(launch)})


def plain(value: Any) -> Any:
    """`value` in JSON's terms. What JSON cannot hold is written as its `repr`."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(plain, value)]
    return value if value is None or isinstance(value, int | float | str) else repr(value)


@cache
def versions() -> dict[str, str]:
    """The versions of Python and of the libraries that results depend on."""
    found = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found

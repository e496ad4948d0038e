"""The user's files that runs read, as against those of Python, of libraries and of bestreply."""

import ast
import hashlib
import importlib.util
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from stat import S_ISDIR
from typing import Any, TypeAlias

#: By absolute path, a file's `fingerprint` or one of the marks below.
Inputs: TypeAlias = dict[str, str]
#: Marks a file whose changes never count, such as the script that holds the grid.
NO_INPUT = "no input"
#: Marks a file that a run wrote, such as a log. It counts only if another run only read it.
WRITTEN = "written"
#: Comes before the fingerprint of a file that a run only read.
READ = "read "
#: Stands for both a path and its mark, if the user's own code started a process. That may read any.
PROCESS = "a process"

_PRODUCT = __name__.partition(".")[0]
#: The parts of bestreply that a row can depend on.
_PARTS = ("support", "games", "agents", "sim", "tables", "audits", "scenarios")
#: A larger file is known by its size and time, and is not read.
_MOST_BYTES = 200_000_000
_EVENTS = frozenset(
    ("open", "os.listdir", "os.scandir", "os.mkdir", "os.rename", "sqlite3.connect")
)
_STARTS = frozenset(("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.fork"))
_STAT = os.stat
#: For each run under way in this process: each path that it has touched, whether to write it, and
#: the `_version` that it found there.
_touched: dict[object, list[tuple[str, bool, object]]] = {}


@contextmanager
def watching(inputs: Inputs) -> Iterator[None]:
    """If the block does not raise, put the user's files that it touched into `inputs`."""
    _listen()
    _touched[run := object()] = []
    os.stat = _noted_stat
    try:
        yield
    finally:
        touched = _touched.pop(run)
        if not _touched:
            os.stat = _STAT
    for path, written, version in touched:
        if path == PROCESS:
            inputs[PROCESS] = PROCESS
        elif inputs.get(path) == WRITTEN or not is_users_file(path):
            continue
        elif written:
            inputs[path] = WRITTEN
        elif version != _version(path):
            inputs[path] = "edited during a run"
        else:
            inputs[path] = READ + _fingerprint_at(path, version)


@cache
def _listen() -> None:
    sys.addaudithook(_note)  # Python has no way to take it off again
    for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
        if _STAT in able:
            able.add(_noted_stat)


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if _touched and event in _STARTS and _asked_by_user():
        for touched in [*_touched.values()]:
            touched.append((PROCESS, False, None))
    if not _touched or event not in _EVENTS:
        return
    if event in ("os.listdir", "os.scandir") and "importlib" in sys._getframe(1).f_code.co_filename:
        return  # it only looks for modules
    if event == "os.rename":
        _touch(arguments[1], True)
    elif event == "open":
        _touch(arguments[0], bool(arguments[2] & (os.O_WRONLY | os.O_CREAT)))
    elif event != "os.mkdir":
        _touch(arguments[0] or ".", False)
    elif _version(arguments[0]) is None:  # a folder that was there may hold data
        _touch(arguments[0], True)


def _noted_stat(path: Any, **options: Any) -> os.stat_result:
    """`os.stat`, which is behind every test for a file, and has no audit event."""
    is_folder = False
    try:
        is_folder = S_ISDIR((status := _STAT(path, **options)).st_mode)
        return status
    finally:
        if not is_folder and _asked_by_user():  # a folder's fingerprint would be all its names
            _touch(path, False)


def _asked_by_user() -> bool:
    """Whether the nearest caller outside this module and the standard library is the user's."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        name = str(frame.f_globals.get("__name__"))
        if name != __name__ and name.partition(".")[0] not in sys.stdlib_module_names:
            file = frame.f_globals.get("__file__")
            return not file or is_users_file(os.path.abspath(file))
    return True


def _touch(name: object, written: bool) -> None:
    if isinstance(name, str | bytes | os.PathLike):
        path = os.path.abspath(os.fsdecode(name))
        with suppress(ValueError):  # unless it is bytecode, which stands for its source
            path, written = importlib.util.source_from_cache(path), False
        for touched in [*_touched.values()]:
            touched.append((path, written, _version(path)))


def fingerprint(path: str) -> str:
    """A digest of a file, or of the names in a folder. Comments in Python's source do not count."""
    file = Path(path)
    try:
        if file.is_dir():
            return hashed(sorted(os.listdir(file)))
        if not file.is_file():
            return "no file"
        if (status := file.stat()).st_size > _MOST_BYTES:
            return hashed([status.st_size, status.st_mtime_ns])
        content = file.read_bytes()
    except OSError:
        return "no file"
    if file.suffix == ".py":
        with suppress(SyntaxError, ValueError):
            return hashed(ast.dump(ast.parse(content)))
    return hashed(content)


def _version(path: str) -> object:
    """What any edit of a file changes, and can be had without reading it."""
    try:
        status = _STAT(path)
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=1024)
def _fingerprint_at(path: str, version: object) -> str:
    """So that a file which every run opens is read once."""
    return fingerprint(path)


def hashed(value: object) -> str:
    """SHA-256 of some bytes, or of the `repr` of anything else."""
    return hashlib.sha256(value if isinstance(value, bytes) else ascii(value).encode()).hexdigest()


def is_users_module(name: str) -> bool:
    """Whether a module, which need not be loaded, is the user's. One with no file is."""
    package = name.partition(".")[0]
    if package in (_PRODUCT, *sys.builtin_module_names):
        return False
    if package == "__main__":
        return True
    if module := sys.modules.get(package):
        places = [getattr(module, "__file__", None), *getattr(module, "__path__", ())]
    elif spec := importlib.util.find_spec(package):
        places = [spec.has_location and spec.origin, *(spec.submodule_search_locations or ())]
    else:
        places = []
    return all(is_users_file(os.path.abspath(place)) for place in places if place)


@lru_cache(maxsize=4096)
def is_users_file(path: str) -> bool:
    """Whether it is no part of the system, Python, bestreply, an installed library or a cache."""
    file = Path(path)
    if {"site-packages", "dist-packages", "__pycache__"} & {*file.parts}:
        return False
    if file.suffix in (".nbi", ".nbc"):  # Numba's cache, wherever it is kept
        return False
    system = sysconfig.get_path("stdlib"), "/proc", "/sys"
    if any(map(file.is_relative_to, (*system, *_own_folders()))):
        return False
    homes = [home for home in map(os.path.abspath, sys.path) if Path(home) in file.parents]
    return not any(file.relative_to(home).parts[0] in _installed_in(home) for home in homes)


@cache
def _installed_in(folder: str) -> set[str]:
    """What pip has put in a folder on the path. An editable install's source is not among that."""
    records = [file.read_text("utf-8") for file in Path(folder).glob("*.dist-info/RECORD")]
    return {*re.findall(r"^[^/,\n]+", "\n".join(records), re.MULTILINE)}


@cache
def _own_folders() -> list[str]:
    """In an editable install, they lie apart and outside any site folder."""
    return [importlib.import_module(f"{_PRODUCT}.{part}").__path__[0] for part in _PARTS]


@cache
def own_source() -> str:
    """A digest of bestreply's source, which in a checkout changes without a new version."""
    files = (file for folder in _own_folders() for file in sorted(Path(folder).rglob("*.py")))
    return hashed([hashed(file.read_bytes()) for file in files])

"""Numba, for the kernel modules. Import it on first use: it is slow to load.

Numba builds a kernel's callees and constants into its machine code, but checks only the kernel's
own file before it reuses that code. So each kernel is cached under a name that holds a digest of
its file and of all that the file imports.
"""

import ast
import hashlib
import multiprocessing
import os
import pickle
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event, serialize

from .progress import CELL, kernel_shell

F = TypeVar("F", bound=Callable[..., Any])

_NOTICE = "bestreply: compiling its numerical code, which takes some seconds"
_VERSION_MARK = "__source_"


def compiled(function: F) -> F:
    """Compile `function` on its first call, and keep the machine code on disk if possible."""
    return _kernel(function)


def inlined(function: F) -> F:
    """Like `compiled`, for a small function that is called in a kernel's inner loop."""
    return _kernel(function, inline="always")


def vectorised(function: F) -> F:
    """Like `compiled`, but free to reorder sums so that they use vector instructions."""
    return _kernel(function, fastmath={"reassoc", "contract"})


def _kernel(function: F, **options: Any) -> F:
    # No kernel is passed as a value, so the wrapper for that would only lengthen compiling.
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    code = function.__code__
    named = FunctionType(
        code, function.__globals__, None, function.__defaults__, function.__closure__
    )
    kernel = numba.njit(**options)(named)
    with suppress(OSError, RuntimeError):  # there is no source to read, or no folder to write to
        named.__qualname__ += _VERSION_MARK + _digest(Path(code.co_filename))
        kernel._cache = _ForgivingCache(named)  # as `cache=True` does with Numba's own
    return cast(F, kernel)


class _CheckedCode(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Keeps machine code with a digest, since to run a damaged copy would crash Python."""

    def reduce(self, compiled: Any) -> tuple[bytes, bytes]:
        stored = serialize.dumps(super().reduce(compiled))
        return stored, hashlib.sha256(stored).digest()

    def rebuild(self, context: Any, payload: tuple[bytes, bytes]) -> Any:
        stored, digest = payload
        if hashlib.sha256(stored).digest() != digest:
            raise ValueError("the cached machine code is damaged")
        return super().rebuild(context, pickle.loads(stored))


class _ForgivingCache(caching.FunctionCache):  # type: ignore[misc]
    """What cannot be read is compiled again, and what cannot be written is not kept."""

    _impl_class = _CheckedCode

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle may raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # it reads the index too, which may be damaged still
            super().save_overload(signature, compiled)


def _digest(file: Path) -> str:
    """A digest of `file`, of the files that it imports, of theirs, and so on."""
    sources: dict[Path, bytes] = {}
    waiting = [file, Path(__file__)]
    while waiting:
        if (path := waiting.pop()) not in sources:
            sources[path] = path.read_bytes()
            waiting += _imported_files(path, sources[path])
    return hashlib.sha256(b"\0".join(sources.values())).hexdigest()[:12]


@cache
def _imported_files(file: Path, source: bytes) -> tuple[Path, ...]:
    """The files that the relative imports at the top level of `source` take their names from."""

    def files(node: ast.ImportFrom) -> Iterator[Path]:
        module = file.parents[node.level - 1].joinpath(*(node.module or "").split("."))
        for name in node.names:
            inner = module / name.name
            places = inner.with_suffix(".py"), inner / "__init__.py", module / "__init__.py"
            yield next(filter(Path.is_file, places), module.with_suffix(".py"))

    imports = [n for n in ast.parse(source).body if isinstance(n, ast.ImportFrom) and n.level]
    return tuple(dict.fromkeys(path for node in imports for path in files(node)))


class _OnCompile(event.Listener):  # type: ignore[misc]
    """Hears of each real compilation. Loading from the cache is none."""

    announced = False
    #: The kernel for which a notebook shows the notice. Its callees are compiled meanwhile.
    outermost: Any = None

    def on_start(self, happened: Any) -> None:
        kernel = happened.data["dispatcher"]
        if _VERSION_MARK not in kernel.py_func.__qualname__ or not hasattr(kernel, "stats"):
            return
        if kernel_shell():
            if self.outermost is None:
                self.outermost = kernel
                CELL.draw(self, time.monotonic(), _NOTICE)
        elif not self.announced:
            self.announced = True
            if _first_to_compile():
                print(_NOTICE, file=sys.stderr, flush=True)
        _delete_older_code(kernel)

    def on_end(self, happened: Any) -> None:
        if happened.data["dispatcher"] is self.outermost:
            self.outermost = None
            CELL.erase(self)


def _first_to_compile() -> bool:
    """Whether this process speaks for itself and its workers, who agree through a marker file."""
    parent = multiprocessing.parent_process()
    if folder := cast(Any, compiled(_digest)).stats.cache_path:  # one folder for all kernels
        marker = Path(folder, f"compiling-{parent.pid if parent else os.getpid()}")
        with suppress(OSError):
            marker.touch(exist_ok=False)
            for old in set(marker.parent.glob("compiling-*")) - {marker}:
                old.unlink()
            return True
    return parent is None


def _delete_older_code(kernel: Any) -> None:
    name, digest = kernel.py_func.__qualname__.split(_VERSION_MARK)
    module = Path(kernel.py_func.__code__.co_filename).stem
    if folder := kernel.stats.cache_path:
        with suppress(OSError):
            for file in Path(folder).glob(f"{module}.{name}{_VERSION_MARK}*"):
                if digest not in file.name:
                    file.unlink()


event.register("numba:compile", _OnCompile())

"""A digest of a job, as it would be pickled by value.

The user's functions, classes and modules count by their contents, and a library's by their names.
No pickle is written, since its bytes differ between two processes that hold the same values.
"""

import copyreg
import dis
import io
import os
import pickle
import random
import re
import sys
import threading
import traceback
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial, reduce
from pathlib import Path
from types import (
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import Any, ForwardRef

import numpy as np

from .inputs import NO_INPUT, Inputs, fingerprint, hashed, is_users_file, is_users_module

_PLAIN = frozenset((type(None), bool, int, float, complex, str))
_LOCKS = type(threading.Lock()), type(threading.RLock())
#: What a class or a module holds that no run depends on, or that Python fills in when asked.
_IDLE = re.compile(
    r"_abc_impl|__(dict|weakref|doc|module|firstlineno|slotnames|annotat\w+|builtins|cached|file"
    r"|classdictcell|loader|spec|path|warningregistry)__"
)
_HEAP_TYPE = 1 << 9


class Digester:
    """Gives digests, and keeps what it meets on the way."""

    def __init__(self) -> None:
        #: A digest of each of the user's variables, to say later which of them has changed.
        self.variables: dict[str, str] = {}
        #: The type of something that had no value to take. Its digest is never the same twice.
        self.opaque = ""
        self._paths: set[str] = set()
        self._reads_environment = False
        # By id. Each value is held, so that its id is not reused. The global generators start
        # anew in each process, and a run that draws from one must seed it.
        generators = np.random.random.__self__, random.random.__self__  # type: ignore[attr-defined]
        self._known: dict[int, tuple[Any, str]] = {id(g): (g, "generator") for g in generators}
        # The digest of a value that leads into a loop depends on where the loop was entered.
        self._in_loops: dict[int, tuple[Any, str]] = {}
        self._loops = self._depth = 0

    def digest(self, value: Any) -> str:
        """A hash that is the same in any process, while all that `value` leads to is."""
        self._in_loops.clear()
        found = self._of(value)
        # Code that reads the environment may be handed a variable's name from anywhere in the job.
        names = self._paths & {*os.environ} if self._reads_environment else ()
        return hashed([found, self._named({f"${name}": os.environ[name] for name in names})])

    def inputs(self, store: Path) -> Inputs:
        """The user's modules that were met, and the files that any text or path named.

        A folder stands for the files in it, unless we work in it or it holds the `store`. The
        files that call the sweep hold its grid, so only their values count.
        """
        files, around = [], {*store.absolute().parents, Path.cwd(), *Path.cwd().parents}
        for path in {os.path.abspath(os.path.expanduser(p)) for p in self._paths if "\0" not in p}:
            if os.path.isdir(path) and Path(path) not in around:
                with suppress(OSError):
                    files += [os.path.join(path, name) for name in os.listdir(path)]
            files.append(path)
        frames = traceback.walk_stack(sys._getframe())
        callers = {frame.f_globals.get("__file__") for frame, _ in frames} - {None}
        found = {
            file: fingerprint(file)
            for file in files
            if os.path.isfile(file) and is_users_file(file)
        }
        idle = (os.path.abspath(str(file)) for file in (*callers, store))
        return found | dict.fromkeys(filter(is_users_file, idle), NO_INPUT)

    def _of(self, value: Any) -> str:
        if type(value) in _PLAIN:
            if type(value) is str:
                self._paths.add(value)
            return repr(value)
        if (key := id(value)) in self._known:
            return self._known[key][1]
        if key in self._in_loops:
            self._loops += 1
            return self._in_loops[key][1]
        loops, self._depth = self._loops, self._depth + 1
        self._in_loops[key] = value, f"loop {self._depth}"
        try:
            found = "#" + hashed([type(value).__name__, *self._parts(value)])
        except Exception:  # whatever pickling it would raise
            self.opaque, found = self.opaque or type(value).__name__, uuid.uuid4().hex
        self._depth -= 1
        del self._in_loops[key]
        (self._known if loops == self._loops else self._in_loops)[key] = value, found
        return found

    def _parts(self, value: Any) -> list[Any]:
        of = self._of
        if type(value) in (list, tuple):
            return [*map(of, value)]
        if type(value) in (dict, MappingProxyType):
            return [(of(key), of(item)) for key, item in [*value.items()]]
        if type(value) in (set, frozenset):
            return sorted(map(of, value))
        if type(value) in (bytes, bytearray):
            return [hashed(bytes(value))]
        if name := _library_name(value):
            return [name]
        match value:
            case np.ndarray():
                array = np.asarray(value)
                cells = array.ravel().tolist() if array.dtype.hasobject else [array.tobytes()]
                content = hashed(cells) if {*map(type, cells)} <= _PLAIN else of(cells)
                return [str(array.dtype), array.shape, content, of(getattr(value, "__dict__", 0))]
            case FunctionType():
                return self._function(value)
            case CodeType():
                return self._code(value)
            case type():
                self._paths.add(getattr(sys.modules.get(value.__module__), "__file__", None) or "")
                members = {k: of(v) for k, v in [*vars(value).items()] if not _IDLE.fullmatch(k)}
                return [value.__name__, of(type(value)), of(value.__bases__), members]
            case ModuleType():
                self._paths.add(getattr(value, "__file__", None) or "")
                return [
                    self._named({k: v for k, v in vars(value).items() if not _IDLE.fullmatch(k)})
                ]
            case MethodType():
                return [of(value.__func__), of(value.__self__)]
            case staticmethod() | classmethod():
                return [of(value.__func__)]
            case property():
                return [of(value.fget), of(value.fset)]
            case GetSetDescriptorType():
                return [value.__name__]
            case ForwardRef():  # an annotation that names something undefined
                return [value.__forward_arg__]
            case _:
                return self._object(value)

    def _object(self, value: Any) -> list[Any]:
        kind = type(value)
        if isinstance(value, os.PathLike) and _library_name(kind):
            return [self._of(os.fspath(value))]
        if kind in _LOCKS or (isinstance(value, io.IOBase) and not value.readable()):
            return []
        wraps = callable(value) and hasattr(value, "__wrapped__") and not isinstance(value, partial)
        if wraps and _library_name(kind):
            if hasattr(value, "cache_clear"):  # what it remembers may come from an older file
                value.cache_clear()
            return [self._of(value.__wrapped__)]  # a cached or compiled function
        reducer = copyreg.dispatch_table.get(kind)
        if isinstance(reduced := reducer(value) if reducer else value.__reduce_ex__(4), str):
            return [pickle.dumps(value)]
        make, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
        if type(state) is dict:
            state = {name: held for name, held in state.items() if not _is_cache(kind, name)}
        return [*map(self._of, (kind, make, arguments, state, [*(items or ())], [*(pairs or ())]))]

    def _code(self, code: CodeType, doc: str | None = None) -> list[Any]:
        self._reads_environment |= not {"environ", "getenv"}.isdisjoint(code.co_names)
        constants = [None if constant is doc else constant for constant in code.co_consts]
        arguments = code.co_argcount, code.co_kwonlyargcount, code.co_varnames, code.co_flags
        return [code.co_code, code.co_exceptiontable, code.co_names, arguments, self._of(constants)]

    def _function(self, function: FunctionType) -> list[Any]:
        code, held = function.__code__, {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # it is not yet assigned
                held[name] = cell.cell_contents
        if is_users_module(function.__globals__.get("__name__") or "__main__"):
            held = _reached_by(function, self._paths) | held
        own = self._of([function.__defaults__, function.__kwdefaults__, vars(function)])
        return [function.__name__, self._code(code, function.__doc__), own, self._named(held)]

    def _named(self, variables: Mapping[str, Any]) -> dict[str, str]:
        found = {}
        for name in sorted(variables):
            found[name] = self._of(variables[name])
            self.variables.setdefault(name, hashed(found[name])[:16])
        return found


def _reached_by(function: FunctionType, paths: set[str]) -> dict[str, Any]:
    """What a function can read without being given it: globals and imports.

    The files that its code comes from are added to `paths`.
    """
    steps, space = [*_steps(function.__code__)], function.__globals__
    paths.add(space.get("__file__") or "")
    words = {step.argval for step in steps if isinstance(step.argval, str)}
    names = {step.argval for step in steps if re.search("GLOBAL|LOAD_NAME", step.opname)}
    if names & {"globals", "eval", "exec"} or {"sys", "modules"} <= words:
        names |= {name for name in space if not _IDLE.fullmatch(name)}
    names.update(re.findall(r"@(\w+)", " ".join(words)))  # as in a DataFrame's query
    reached = {name: space[name] for name in names & space.keys()}
    if "argv" in words:
        reached["sys.argv"] = sys.argv
    if words & {"import_module", "__import__", "modules"}:  # it may ask for any module
        files = (getattr(module, "__file__", None) for module in [*sys.modules.values()])
        paths.update(file for file in files if isinstance(file, str))
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME" and (level.argval or is_users_module(step.argval)):
            with suppress(Exception):  # the runs will raise it, if they get that far
                module = __import__(step.argval, space, None, members.argval, level.argval)
                reached[f"import {module.__name__}"] = module
    return reached


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    """The instructions of some code, and of the code inside it."""
    yield from (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _steps(constant)


def _library_name(value: Any) -> str:
    """The name under which a library holds this module, class or function, if one does."""
    if isinstance(value, ModuleType):
        return "" if is_users_module(value.__name__) else value.__name__
    if not callable(value):
        return ""
    home, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
    if not (isinstance(home, str) and isinstance(name, str)):
        return ""
    written_in_c = isinstance(value, type) and not value.__flags__ & _HEAP_TYPE
    found = reduce(lambda at, part: getattr(at, part, None), name.split("."), sys.modules.get(home))
    return (
        f"{home}.{name}" if written_in_c or (found is value and not is_users_module(home)) else ""
    )


def _is_cache(kind: type, name: object) -> bool:
    """Whether it is an attribute that a library's class works out when it is first asked for."""
    member = getattr(kind, str(name), None)
    return isinstance(member, cached_property) and not is_users_module(member.func.__module__)

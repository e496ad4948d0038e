"""A hash of what a value means, the user's own code included, that is equal in every process."""

import dis
import functools
import hashlib
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_PRODUCT = __name__.partition(".")[0]
#: Entries of a class that Python fills in, and that say nothing more about what it does.
_BOOKKEEPING = {"__dataclass_fields__", "__dataclass_params__", "__slotnames__", "_abc_impl"}
_BOOKKEEPING |= {"__annotations__", "__dict__", "__doc__", "__firstlineno__", "__weakref__"}


def fingerprint(value: Any, known: dict[int, tuple[Any, bytes]] | None = None) -> str:
    """SHA-256 of `value`. `known` carries work over between values that share large parts.

    Installed code counts by name. The user's counts by its instructions, and by the defaults,
    closures, globals and modules that they reach. An object counts by `__identity__()` if it has
    that, and otherwise by what pickle would store.
    """
    return _Walk({} if known is None else known).digest(value).hex()


class _Walk:
    def __init__(self, known: dict[int, tuple[Any, bytes]]) -> None:
        self._known = known
        self._open: set[int] = set()

    def digest(self, value: Any) -> bytes:
        if value is None or type(value) in (bool, int, float, complex, str, bytes):
            return hashlib.sha256(repr(value).encode(errors="backslashreplace")).digest()
        if id(value) in self._known:
            return self._known[id(value)][1]
        if id(value) in self._open:
            return b"again"
        self._open.add(id(value))
        digest = hashlib.sha256(type(value).__qualname__.encode())
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            digest.update(f"{value.dtype}{value.shape}".encode() + value.tobytes())
        else:
            for part in self._parts(value):
                digest.update(self.digest(part))
        self._open.remove(id(value))
        self._known[id(value)] = value, digest.digest()  # held, so that its id is not reused
        return digest.digest()

    def _parts(self, value: Any) -> Iterator[Any]:
        if type(value) in (list, tuple):
            yield from value
        elif type(value) is dict:
            yield from value.items()
        elif isinstance(value, set | frozenset):
            yield from sorted(map(self.digest, value))
        elif isinstance(value, ModuleType):
            yield value.__name__
        elif isinstance(value, CodeType):
            yield from (value.co_code, value.co_consts, value.co_names, value.co_varnames)
        elif isinstance(value, FunctionType):
            yield from _function_parts(value)
        elif isinstance(value, type):
            yield value.__qualname__
            if _users(value.__module__):
                yield value.__bases__
                yield sorted(item for item in vars(value).items() if item[0] not in _BOOKKEEPING)
        elif isinstance(value, property):
            yield value.fget
        elif isinstance(value, functools.cached_property):
            yield value.func
        elif hasattr(type(value), "__identity__"):
            yield value.__identity__()
        elif "__wrapped__" in dir(value) and not _users(type(value).__module__):
            yield value.__wrapped__  # a static method, or a cached or compiled function
        elif isinstance(value, BuiltinFunctionType) and isinstance(value.__self__, ModuleType):
            yield from (value.__module__, value.__name__)
        else:
            yield from _pickled_parts(value)


def _pickled_parts(value: Any) -> Iterator[Any]:
    try:
        reduced = value.__reduce_ex__(4)
    except (TypeError, RuntimeError):  # an open file or a lock, which holds no data of its own
        yield getattr(value, "__name__", None)
        return
    for part in [reduced] if isinstance(reduced, str) else reduced:
        if type(part) is dict:  # what an object has cached since it was made does not change it
            part = {key: item for key, item in part.items() if not _cached(value, key)}
        yield list(part) if isinstance(part, Iterator) else part


def _cached(value: Any, name: object) -> bool:
    return isinstance(getattr(type(value), str(name), None), functools.cached_property)


def _function_parts(function: FunctionType) -> Iterator[Any]:
    yield function.__qualname__
    reached = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it is not yet assigned
            reached.append(cell.cell_contents)
    if not _users(function.__globals__.get("__name__", "")):
        yield from reached  # a library's decorator may hold a function of the user's
        return
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__, vars(function))
    steps = list(_instructions(function.__code__))
    names = sorted({s.argval for s in steps if s.opcode in dis.hasname})
    loaded = {s.argval for s in steps if s.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    reached += [function.__globals__[n] for n in sorted(loaded & function.__globals__.keys())]
    for value in reached:  # it grows by what the function may take from the user's modules
        yield value
        if isinstance(value, ModuleType) and _users(value.__name__):
            members = [vars(value)[name] for name in names if name in vars(value)]
            reached += [m for m in members if not any(m is seen for seen in reached)]
    for step in steps:
        if step.opname == "IMPORT_NAME" and step.argval:
            yield _source_of(step.argval.partition(".")[0])


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _source_of(package: str) -> list[bytes]:
    """The text of a package of the user's that is imported inside a function."""
    spec = None if package in (_PRODUCT, "__main__") else importlib.util.find_spec(package)
    if spec is None or not spec.has_location or _installed(str(spec.origin)):
        return []
    origin = Path(str(spec.origin))
    files = sorted(origin.parent.rglob("*.py")) if spec.submodule_search_locations else [origin]
    return [file.read_bytes() for file in files]


def _users(module: str) -> bool:
    """Whether a module is the user's own, rather than this product, a library or Python."""
    top = module.partition(".")[0]
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None:
        return top == "__main__" or top not in (_PRODUCT, *sys.stdlib_module_names)
    return top == "__main__" or (top != _PRODUCT and not _installed(file))


@functools.cache
def _installed(file: str) -> bool:
    homes = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return any(Path(file).is_relative_to(home) for home in homes)

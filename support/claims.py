"""One guard for shortcuts and theorems: a claim holds only for the methods that it describes.

A base class names its claims, each with the methods that it describes, and gives each a safe
default:

    class Preference(Guarded, claims={"single_peaked": ("cost", "peak")}):
        single_peaked = False

A class that states a claim vouches for the methods that it has itself. Whatever then replaces one
of them, or a helper method that they may call, gets the default back, unless it states the claim
anew.
"""

import inspect
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, ClassVar

_PACKAGE = __name__.partition(".")[0] + "."
_ABSENT = object()


class Guarded:
    """A base for classes with claims. Subclasses lose, as they are defined, those that fail.

    A subclass may give `claims` too: new ones, or fewer methods for one that it states itself.
    """

    _claims: ClassVar[Mapping[str, Sequence[str]]] = {}

    def __init_subclass__(
        cls, claims: Mapping[str, Sequence[str]] | None = None, **keywords: Any
    ) -> None:
        super().__init_subclass__(**keywords)
        cls._claims = claims or {}
        kind: type = cls
        bases = {claim: base for base in cls.__mro__ for claim in vars(base).get("_claims", ())}
        for claim, base in bases.items():
            if not _holds(kind, _definer(cls, claim) or base, base, claim):
                setattr(cls, claim, vars(base)[claim])


def claimed(thing: object, claim: str, base: type[Guarded]) -> Any:
    """`thing`'s value for one of `base`'s claims if it holds, and otherwise the default.

    Use it on what need not derive from `base`, such as a function, a wrapper or a user's own class.
    """
    kind: type = type(thing)
    seam: type = base
    own = getattr(thing, "__dict__", {})
    if claim in own:
        copied = claim in getattr(own.get("__wrapped__"), "__dict__", ())  # by functools.wraps
        claimant = None if copied else _setter(kind, claim, seam)
    else:
        claimant = _definer(kind, claim)  # so not what `__getattr__` passes on
    patched = any(name in own for name in base._claims[claim])
    if claimant and not patched and _holds(kind, claimant, seam, claim):
        return getattr(thing, claim)
    default = vars(base)[claim]
    return default.__get__(thing) if inspect.isfunction(default) else default


def keeps(thing: object, original: type, *methods: str) -> bool:
    """Whether `thing`'s `methods` are `original`'s very own."""
    own = getattr(thing, "__dict__", {})
    return all(
        own.get(name, _member(type(thing), name)) is _member(original, name) for name in methods
    )


def is_built_in(thing: object, method: str) -> bool:
    """Whether `thing`'s `method` is one of this package's."""
    return _built_in(_definer(type(thing), method) or object)


@lru_cache(maxsize=1024)
def _holds(kind: type, claimant: type, base: type, claim: str) -> bool:
    if claimant is base:
        return True
    nearer = kind.__mro__[: kind.__mro__.index(claimant)]
    for name in vars(claimant).get("_claims", {}).get(claim, vars(base)["_claims"][claim]):
        vouched = _member(claimant, name)
        if vouched is _ABSENT:  # a mixin of claims speaks for the classes after it
            if _definer(kind, name) in nearer:
                return False
        elif vouched is not _member(kind, name):
            return False
    # Built-in classes fill in each other's helpers, and their tests vouch for the result.
    others = [c for c in kind.__mro__ if c not in claimant.__mro__ and not _built_in(c)]
    return not any(
        _replaces_helper(kind, other, name, base) for other in others for name in vars(other)
    )


def _replaces_helper(kind: type, other: type, name: str, base: type) -> bool:
    """Whether `other` puts `name` in place of a working method, or a built-in's private value."""
    if name.startswith(("__", "_abc_")) or hasattr(base, name) or _definer(kind, name) is not other:
        return False
    for parent in kind.__mro__:
        if parent is not other and (old := vars(parent).get(name, _ABSENT)) is not _ABSENT:
            code = getattr(getattr(old, "fget", old), "__code__", None)
            blank = code is not None and code.co_names == ("NotImplementedError",)
            if blank or getattr(old, "__isabstractmethod__", False):
                continue
            if inspect.isroutine(old) or isinstance(old, property):
                return True
            if name.startswith("_") and _built_in(parent):
                return True
    return False


@lru_cache(maxsize=1024)
def _setter(kind: type, claim: str, base: type) -> type:
    """The class that gives its instances `claim`, as a field or in a constructor; else `kind`."""
    for parent in kind.__mro__:
        constructors = (vars(parent).get(name) for name in ("__init__", "__post_init__"))
        sets = any(inspect.isfunction(f) and claim in f.__code__.co_names for f in constructors)
        if parent is not base and (sets or claim in inspect.get_annotations(parent)):
            return parent
    return kind


def _definer(kind: type, name: str) -> type | None:
    for parent in kind.__mro__:
        if name in parent.__dict__:
            return parent
    return None


def _member(kind: type, name: str) -> object:
    definer = _definer(kind, name)
    return _ABSENT if definer is None else vars(definer)[name]


def _built_in(kind: type) -> bool:
    return kind.__module__.startswith(_PACKAGE)

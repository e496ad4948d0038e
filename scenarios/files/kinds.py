"""From `{kind = "ridge", l2 = 1}` to `Ridge(l2=1)`: a constructor's signature is its schema.

pydantic checks each value. Its discriminated unions are not used to choose the kind: their errors
put the tags in the key (`lp.regularizer.ridge.l1`), and cannot say which kind a stray key is for.
"""

import inspect
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeAlias, get_type_hints

from ...support.checks import signature_of
from ..keys import as_in_a_file, nearest, spelling
from ..sweeps.grid import SHORT
from .values import Place, keyed, typed

#: Parameters that the run fills in, and that a scenario therefore cannot set.
SUPPLIED = ("seed", "people", "stage")


@dataclass(frozen=True)
class Check:
    """A type that needs more than an annotation: `apply(value, where)` gives the checked value."""

    apply: Callable[[Any, Place], Any]


#: By parameter name, what replaces a constructor's own annotation: another, a `Check` or `Family`.
Types: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Recipe:
    """A constructor with checked arguments, which may be recipes themselves."""

    make: Callable[..., Any]
    given: Mapping[str, Any]
    where: str
    needs: tuple[str, ...]
    #: A built-in constructor's name, or a user's constructor itself.
    kind: object

    @property
    def is_users(self) -> bool:
        """Whether the constructor was given itself, rather than by a built-in name."""
        return not isinstance(self.kind, str)

    def build(self, **supplied: Any) -> Any:
        """Call the constructor, with those of `supplied` that it asks for."""
        given = {key: built(value, **supplied) for key, value in self.given.items()}
        if self.is_users and "seed" in self.needs:
            supplied["seed"] %= SHORT
        try:
            return self.make(**given, **{key: supplied[key] for key in self.needs})
        except ValueError as error:
            raise ValueError(f"{self.where}: {error}") from error


class Several(tuple[Any, ...]):
    """Checked values that may hold recipes."""


def built(value: Any, **supplied: Any) -> Any:
    """`value`, with the recipes in it built."""
    if isinstance(value, Recipe):
        return value.build(**supplied)
    if isinstance(value, Several):
        return [built(part, **supplied) for part in value]
    return value


def is_drawn(value: Any) -> bool:
    """Whether building `value` takes a seed."""
    if isinstance(value, Recipe):
        return "seed" in value.needs or any(map(is_drawn, value.given.values()))
    return isinstance(value, Several) and any(map(is_drawn, value))


def is_fixed(value: Any) -> bool:
    """Whether one build of `value` can serve every run. A user's class may keep state."""
    if isinstance(value, Recipe):
        return not (value.needs or value.is_users) and all(map(is_fixed, value.given.values()))
    return not isinstance(value, Several) or all(map(is_fixed, value))


@dataclass(frozen=True)
class Family:
    """The kinds of one thing. Each is written `"name"`, or `{kind = "name", parameter = …}`.

    In Python a ready object may stand in the place of either, and a class in the place of a name.
    """

    noun: str
    kinds: Mapping[str, Callable[..., Any]]
    types: Types = field(default_factory=dict)
    #: Whether a bare function makes the thing, rather than being it.
    factories: bool = False

    def apply(self, value: Any, where: Place) -> Any:
        """A recipe for `value`, or the ready object."""
        given = keyed(value, where) if isinstance(value, Mapping) else {"kind": value}
        if "kind" not in given:
            raise ValueError(f"{where} needs a kind: one of {', '.join(self.kinds)}")
        return self.chosen(given.pop("kind"), given, where)

    def chosen(
        self, kind: Any, given: Mapping[str, Any], where: Place, beside: tuple[str, ...] = ()
    ) -> Any:
        """A recipe for `kind` with the parameters `given`, in a table that also takes `beside`."""
        if isinstance(kind, str):
            name = next((name for name in self.kinds if spelling(name) == spelling(kind)), None)
            if name is None:
                raise ValueError(
                    f"{where}: no {self.noun} is called {reprlib.repr(kind)}."
                    f"{nearest(kind, self.kinds)} There are: {', '.join(self.kinds)}."
                )
            owner = f"the {self.noun} {name}"
            return recipe(self.kinds[name], given, where, self.types, owner, beside, self)
        if isinstance(kind, int | float | list) or kind is None:
            raise ValueError(
                f"{where} must name a {self.noun}, not {reprlib.repr(kind)}."
                f" There are: {', '.join(self.kinds)}."
            )
        if callable(kind) and (given or self.factories or isinstance(kind, type)):
            return recipe(kind, given, where, None, getattr(kind, "__name__", self.noun), beside)
        if given:
            raise ValueError(f"{where / next(iter(given))} would be ignored by a ready {self.noun}")
        return kind

    def inline(
        self, key: str, default: str, section: dict[str, Any], own: Any, where: Place
    ) -> Any:
        """The kind that `section[key]` names. Its parameters are the keys that are not `own`."""
        kind = section.get(key, default)
        given = {name: value for name, value in section.items() if name not in (key, *own)}
        if not isinstance(kind, Mapping):
            return self.chosen(kind, given, where, (key, *own))
        inner = keyed(kind, where / key)
        if twice := inner.keys() & given.keys():
            raise ValueError(f"{where / min(twice)} is given twice: also in {where / key}")
        if "kind" not in inner:
            raise ValueError(f"{where / key} needs a kind: one of {', '.join(self.kinds)}")
        return self.chosen(inner.pop("kind"), given | inner, where, (key, *own))


def recipe(
    make: Callable[..., Any],
    given: Mapping[str, Any],
    where: Place,
    types: Types | None,
    owner: str,
    beside: tuple[str, ...] = (),
    family: Family | None = None,
) -> Recipe:
    """Check `given` against the signature of `make`. Without `types`, only names are checked."""
    signature = signature_of(make).parameters if types is None else _parameters(make)
    named = {n: p for n, p in signature.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    takes = {spelling(name): name for name in named if name not in SUPPLIED}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in signature.values())
    checked = {}
    for key, value in given.items():
        if key not in takes and not takes_any:
            options = [*takes, *beside]
            users = [n for n, k in family.kinds.items() if key in _parameters(k)] if family else []
            if key in ("seed", "replications"):
                fault = f"{where / key} is not a known key. Put {key} at the top, above all tables."
            elif key in SUPPLIED or not users:
                fault = f"{where / key} is not a known key.{nearest(key, options)}"
            else:
                fault = f"{where / key} would be ignored: it is for {', '.join(users)}."
            raise ValueError(f"{fault} With {owner}, the keys are: {', '.join(options) or 'none'}.")
        name = takes.get(key, key)
        if types is not None and value is not None:
            value = checked_as(value, types.get(name) or _hints(make)[name], where / key)
        checked[name] = value
    for name in takes.values():
        default = named[name].default
        if default is inspect.Parameter.empty and checked.get(name) is None:
            raise ValueError(f"{where / name} is missing: {owner} needs it")
        if types is not None and checked.get(name) is None:
            # A default is checked too, so that it is the same recipe as the value spelt out.
            simple = isinstance(default, int | float | str)
            kind = simple and (types.get(name) or _hints(make)[name])
            checked[name] = checked_as(default, kind, where / name) if simple else default
    needs = tuple(key for key in SUPPLIED if key in named)
    if types is not None:  # so that the order of the keys makes no other recipe
        checked = dict(sorted(checked.items()))
    return Recipe(make, checked, str(where), needs, make if types is None else owner)


def checked_as(value: Any, kind: Any, where: Place) -> Any:
    """`value`, checked against an annotation, a `Check` or a `Family`."""
    value = as_in_a_file(value)
    return (
        kind.apply(value, where) if isinstance(kind, Check | Family) else typed(value, kind, where)
    )


def list_of(kind: Any) -> Check:
    """A list, not empty, of `kind`."""

    def apply(value: Any, where: Place) -> Several:
        if not isinstance(value, list) or not value:
            raise ValueError(
                f"{where} must be a list with at least one entry, not {reprlib.repr(value)}"
            )
        return Several(checked_as(part, kind, where / k) for k, part in enumerate(value))

    return Check(apply)


def one_or_each(family: Family) -> Check:
    """One of `family` for all agents, or a list with one for each."""
    return Check(
        lambda v, where: (list_of(family) if isinstance(v, list) else family).apply(v, where)
    )


@cache
def _parameters(make: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(make).parameters


@cache
def _hints(make: Callable[..., Any]) -> dict[str, Any]:
    if isinstance(make, type):
        return get_type_hints(make.__init__)  # type: ignore[misc]
    return get_type_hints(make)

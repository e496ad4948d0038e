"""Columns of a population that hold names or shared objects, stored as small integers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..support.arrays import Indices, refuse_masked

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Shared(Generic[T]):
    """One object per agent: the distinct `kinds`, and each agent's index into them."""

    kinds: tuple[T, ...]
    codes: Indices

    def __post_init__(self) -> None:
        self.codes.flags.writeable = False

    @classmethod
    def of(cls, given: Any, agents: int, name: str) -> "Shared[Any]":
        """From one object for all, or one per agent."""
        if isinstance(given, Shared) and len(given) == agents:
            return given
        if callable(given) or isinstance(given, str) or not hasattr(given, "__len__"):
            kinds, codes = [given], np.zeros(agents, dtype=np.intp)
        elif isinstance(given, dict):
            raise ValueError(
                f"{name} must be one, or a list with one per agent; for shares use mix"
            )
        elif len(given) != agents:
            raise ValueError(f"{name} has {len(given)} entries but there are {agents} agents")
        else:
            given = list(given)
            seen: dict[Any, tuple[int, Any]] = {}
            distinct = {id(one): one for one in given}
            number = {
                key: seen.setdefault(_identity(one), (len(seen), one))[0]
                for key, one in distinct.items()
            }
            numbers = [number[id(one)] for one in given]
            kinds, codes = [one for _, one in seen.values()], np.array(numbers, dtype=np.intp)
        for kind in kinds:
            if isinstance(kind, type):
                raise ValueError(f"{name} must be an instance: write {kind.__name__}()")
        return cls(tuple(kinds), codes)

    def select(self, agents: Indices | slice) -> "Shared[T]":
        """The column for some agents, without the kinds that none of them has."""
        codes = self.codes[agents]
        used = np.bincount(codes, minlength=len(self.kinds)) > 0
        kinds = tuple(kind for kind, kept in zip(self.kinds, used, strict=True) if kept)
        return Shared(kinds, (np.cumsum(used) - 1)[codes])

    def each(self, read: Callable[[T], Any]) -> NDArray[Any]:
        """`read` of every agent's object, called once a kind."""
        return np.array([read(kind) for kind in self.kinds])[self.codes]

    def __getitem__(self, agent: int) -> T:
        return self.kinds[self.codes.item(agent)]

    def __iter__(self) -> Iterator[T]:
        return map(self.kinds.__getitem__, self.codes.tolist())

    def __len__(self) -> int:
        return len(self.codes)


def same_kind(one: object, other: object) -> bool:
    """Whether a column would store the two as one."""
    return one is other or (type(one) is type(other) and _identity(one) == _identity(other))


def _identity(one: object) -> object:
    """What two objects share just when they are one kind: they are equal, and can be hashed.

    A dataclass compares its fields only, so what a subclass stores besides them is added.
    """
    stored = getattr(one, "__dict__", {})
    extra = stored.keys() - getattr(one, "__dataclass_fields__", stored)
    key = (one, *((name, stored[name]) for name in sorted(extra))) if extra else one
    try:
        hash(key)
    except TypeError:
        return id(one)
    return key


def number_names(
    given: ArrayLike | None, name: str, rows: int, sort: bool = False
) -> tuple[Indices, NDArray[Any]]:
    """Number the distinct names, by first appearance unless `sort`. Returns codes and names."""
    codes: Indices
    if given is None:
        codes = names = np.arange(rows)
    else:
        refuse_masked(given, name)
        # NumPy would turn the list [1, "1"] into equal strings.
        array = np.fromiter(given, "O") if isinstance(given, list | tuple) else np.asarray(given)
        if array.shape != (rows,):
            raise ValueError(f"{name} has {array.size} entries but y has {rows}")
        if array.dtype.kind in "iub":
            names, first, codes = np.unique(array, return_index=True, return_inverse=True)
            order = np.argsort(first)
            codes, names = np.argsort(order)[codes], names[order]
        else:
            codes, names = _number_objects(array, name)
    if sort:
        try:
            order = np.argsort(names)
        except TypeError:
            raise ValueError(f"{name} mixes kinds of names, such as text and numbers") from None
        codes, names = np.argsort(order)[codes], names[order]
    codes.flags.writeable = names.flags.writeable = False
    return codes, names


def _number_objects(array: NDArray[Any], name: str) -> tuple[Indices, NDArray[Any]]:
    seen: dict[Any, int] = {}
    try:
        codes = np.array([seen.setdefault(one, len(seen)) for one in array.tolist()], dtype=np.intp)
    except TypeError as error:
        raise ValueError(f"{name} must hold names, such as numbers or text: {error}") from None
    for one, code in seen.items():
        if one is None or str(one == one) != "True":  # NaN, NaT and pandas' NA
            raise ValueError(f"{name} is missing in row {(codes == code).argmax()}")
    plain = [one.item() if isinstance(one, np.generic) else one for one in seen]
    return codes, np.fromiter(plain, dtype=object)

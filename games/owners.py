"""Which rows each agent holds."""

from functools import cached_property
from typing import Any

import numpy as np

from ..support.arrays import Indices, refuse_masked


class Owners:
    """Rows by agent. `owner` numbers the agents from 0 in order of first appearance."""

    def __init__(self, owner: Indices) -> None:
        self.owner = owner
        self.sizes = np.bincount(owner)

    @classmethod
    def named(cls, names: Any, rows: int) -> "Owners":
        """The rows of any hashable `names`, one for each row. None gives each row an agent."""
        if names is None:
            return cls(np.arange(rows))
        refuse_masked(names, "owner")
        if isinstance(names, str) or not hasattr(names, "__len__") or len(names) != rows:
            raise ValueError(f"owner must name one agent for each of the {rows} rows")
        array = np.asarray(names) if hasattr(names, "dtype") else np.fromiter(names, object)
        if array.ndim != 1:
            raise ValueError(f"owner must hold one name for each row, not shape {array.shape}")
        if array.dtype.kind == "i" and int(array.max()) - (least := int(array.min())) < 4 * rows:
            whole = array.astype(np.intp, copy=False)
            return cls(_by_first_appearance(whole - least if least else whole))
        import pandas as pd

        try:
            owner = pd.factorize(array)[0]
        except TypeError as error:
            raise ValueError(f"owner must hold hashable names: {error}") from None
        if owner.min() < 0:
            raise ValueError(f"owner is missing in row {owner.argmin()}")
        return cls(owner)

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def order(self) -> Indices:
        """The rows, agent by agent."""
        small = self.owner.astype(np.min_scalar_type(len(self)))  # for a radix sort
        return np.argsort(small, kind="stable")

    @cached_property
    def starts(self) -> Indices:
        """Where each agent's rows start in `order`."""
        return np.cumsum(self.sizes) - self.sizes

    def rows(self, agent: int) -> Indices:
        """The rows of `agent`, in order."""
        start = self.starts[agent]
        return self.order[start : start + self.sizes[agent]]


def _by_first_appearance(names: Indices) -> Indices:
    """Small whole numbers, numbered anew. It is quicker than pandas, which is also slow to load."""
    first = np.full(names.max() + 1, len(names))
    np.minimum.at(first, names, np.arange(len(names)))
    seen = names[np.sort(first[first < len(names)])]
    numbers = np.empty_like(first)
    numbers[seen] = np.arange(len(seen))
    return numbers.take(names)

"""Refusals: a table that is too large or cannot be opened, and all its faults in one message."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest

from ..support.figures import first_few

LIMITS = {
    "bytes": 10**9,
    "rows": 5 * 10**6,
    "columns": 1000,
    "cells": 5 * 10**7,
    "categories": 200,
}
_MOST_SHOWN = 20


class LimitError(ValueError):
    """The table is sound, but too large."""


def check_limit(count: int, unit: str, subject: str = "the table", fix: str = "") -> None:
    """Refuse a `count` of `unit` that is past its limit."""
    if count > LIMITS[unit]:
        raise LimitError(
            f"{subject} has at least {count:,} {unit}, and the limit is {LIMITS[unit]:,}. "
            + (fix or "Keep only the columns needed, or a sample of the rows.")
        )


def check_size(rows: int, columns: int) -> None:
    """Refuse a table with too many rows, columns or cells."""
    check_limit(rows, "rows")
    check_limit(columns, "columns")
    check_limit(rows * columns, "cells")


class Problems(list[str]):
    """Sentences that each name a fault and its fix."""

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Add a ValueError to the list, and go on."""
        try:
            yield
        except ValueError as error:
            self.append(str(error))

    def refuse(self) -> None:
        """Raise one ValueError for all the problems, if there are any."""
        if len(self) == 1:
            raise ValueError(self[0])
        if self:
            rest = [f"and {len(self) - _MOST_SHOWN:,} more."] * (len(self) > _MOST_SHOWN)
            lines = [f"the table has {len(self):,} problems:", *self[:_MOST_SHOWN], *rest]
            raise ValueError("\n- ".join(lines))


def likewise(rows: Sequence[int], cells: Sequence[str] = ()) -> str:
    """A sentence on the `rows` after the first, with any of their `cells` that differ from it."""
    others = [
        f"{row} ({cell[:30]!r})" if cell and cell != cells[0] else str(row)
        for row, cell in zip_longest(rows[1:], cells[1:])
    ]
    return f" Likewise row{'s' * (len(others) > 1)} {first_few(others, 5)}." if others else ""


def is_failure(error: BaseException) -> bool:
    """Whether it is no interrupt. A library in Rust fails by a panic, which is no `Exception`."""
    return isinstance(error, Exception) or type(error).__name__ == "PanicException"


@contextmanager
def readable(path: str, kind: str) -> Iterator[None]:
    """Turn a library's failure to read a file into a ValueError that names the file."""
    try:
        yield
    except (LimitError, MemoryError):
        raise
    except BaseException as error:  # the libraries have no one exception for a damaged file
        if not is_failure(error):
            raise
        raise ValueError(
            f"{path} cannot be read as {kind} ({str(error).strip()[:300]}). It may be damaged, "
            "locked by a password or of another kind. Save it again, or as CSV."
        ) from None

"""The largest table that is read."""

LIMITS = {
    "bytes": 10**9,
    "rows": 5 * 10**6,
    "columns": 1000,
    "cells": 5 * 10**7,
    "categories": 200,
}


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

"""Numba, for the kernel modules. Import it on first use: it is slow to load."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from . import board

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile `function` on its first call, and keep the machine code on disk."""
    return cast(F, numba.njit(cache=True, error_model="numpy")(function))


def inlined(function: F) -> F:
    """Like `compiled`, for a small function that is called in a kernel's inner loop."""
    return cast(F, numba.njit(cache=True, error_model="numpy", inline="always")(function))


def vectorised(function: F) -> F:
    """Like `compiled`, but free to reorder sums so that they use vector instructions."""
    options = {"cache": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    return cast(F, numba.njit(**options)(function))


report_gap = inlined(board.report_gap)

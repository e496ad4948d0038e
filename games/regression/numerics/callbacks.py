"""The one way from compiled code back to Python: to a user's loss, to BLAS, or to a kernel that is
too seldom needed to be compiled with its caller.
"""

import weakref
from collections.abc import Callable
from typing import TypeAlias

from numba import objmode

from ....support.arrays import Array
from ....support.compiled import compiled

#: It takes two matrices and two vectors, any of which it may ignore or write to.
Callback: TypeAlias = Callable[[Array, Array, Array, Array], None]

callbacks: "weakref.WeakValueDictionary[int, Callback]" = weakref.WeakValueDictionary()


def _call(key: float, matrix: Array, other: Array, first: Array, second: Array) -> None:
    callbacks[int(key)](matrix, other, first, second)


@compiled
def call_back(key: float, matrix: Array, other: Array, first: Array, second: Array) -> None:
    """Call `callbacks[key]`."""
    with objmode():
        _call(key, matrix, other, first, second)

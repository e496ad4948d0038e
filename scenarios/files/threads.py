"""The same arithmetic on every machine of a sweep."""

from contextlib import AbstractContextManager
from typing import Any


def one_thread() -> AbstractContextManager[Any]:
    """Limit BLAS to one thread, from now until the context, if it is entered, is left.

    A threaded sum is rounded differently for each number of threads.
    """
    import scipy.linalg  # noqa: F401  # it has a BLAS of its own, which must be loaded to be limited
    from threadpoolctl import threadpool_limits

    limit: AbstractContextManager[Any] = threadpool_limits(1, user_api="blas")
    return limit

"""What a rule may do on an odd population, such as one whose features are all equal."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from ....games import SolverError
from ....games.adapters import Unrepeatable


class Failures:
    """Ends a `with` block in which the rule gives no fit. It keeps the `count`, and the `first`."""

    def __init__(self) -> None:
        self.count = 0
        self.first: Exception | None = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        no_fit = ValueError, ArithmeticError, SolverError
        if not isinstance(error, no_fit) or isinstance(error, Unrepeatable):
            return False
        self.count, self.first = self.count + 1, self.first or error
        return True

    @property
    def message(self) -> str:
        """That of the first failure, if there was one."""
        return str(self.first or "")


@contextmanager
def quietly() -> Iterator[None]:
    """Hide NumPy's warnings on odd populations. A fit that is no number is still an error."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        yield

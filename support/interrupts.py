"""Time limits, and Ctrl-C that waits for a safe place."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import FrameType

#: A printout gives each of its slow figures about this long.
PRINT_SECONDS = 1.0
_DEADLINE = ContextVar("deadline", default=math.inf)


class _OutOfTime(BaseException):
    """Not an `Exception`, so that nothing on the way takes it for a failure."""


@contextmanager
def at_most(seconds: float) -> Iterator[None]:
    """Abandon the block at its first `check_time` after `seconds`."""
    token = _DEADLINE.set(time.monotonic() + seconds)
    try:
        with suppress(_OutOfTime):
            yield
    finally:
        _DEADLINE.reset(token)


def check_time() -> None:
    """Marks a place where long work may be abandoned. It does nothing outside `at_most`."""
    if time.monotonic() > _DEADLINE.get():
        raise _OutOfTime


class Interruption:
    """Notes a first Ctrl-C in `requested`, and raises it on leaving. A second is raised at once."""

    requested = False

    def __enter__(self) -> "Interruption":
        self._installed = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if self._installed:
            signal.signal(signal.SIGINT, self._note)
        return self

    def _note(self, number: int, frame: FrameType | None) -> None:
        if self.requested:
            raise KeyboardInterrupt
        self.requested = True

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._installed:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if self.requested and kind is None:
            raise KeyboardInterrupt

"""Progress bars, time limits, and Ctrl-C that waits for a safe place."""

import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import FrameType
from typing import Any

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


class Progress:
    """A bar that appears once work has lasted a second, on a terminal or in a notebook only."""

    def __init__(self, unit: str, total: int | None = None) -> None:
        self._unit, self._total = unit, total
        self._due = time.monotonic() + 1.0
        self._bar: Any = None

    def show(self, done: int, note: str = "") -> None:
        """Say how much is done in all."""
        if (now := time.monotonic()) < self._due:
            return
        self._due = now + 0.1
        if self._bar is None:
            if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
                self._due = float("inf")
                return
            from tqdm import tqdm

            self._bar = tqdm(total=self._total, initial=done, unit=f" {self._unit}", leave=False)
        self._bar.n = done
        self._bar.set_postfix_str(note)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()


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

"""Progress bars, for a terminal and for a notebook."""

import multiprocessing
import os
import sys
import time
from typing import Any

from .cell import CELL, kernel_shell
from .checks import require_flag

_SWITCH, _OFF = "BESTREPLY_PROGRESS", ("0", "false", "no", "off")
#: The seconds for which work goes on before a bar appears.
_DELAY = 1.0


def show_progress(show: bool) -> None:
    """Turn progress bars off, or on again.

    A bar appears once work has lasted a second, in a terminal or a notebook only, and goes when the
    work is done. This sets the environment variable `BESTREPLY_PROGRESS`, so it holds for the
    processes that this one starts too. To do the same from a shell, set that variable to 0.

    Args:
        show: False for no bars, True for the default.
    """
    require_flag(show, "show")
    os.environ[_SWITCH] = str(int(show))


class Progress:
    """A bar that appears once work has lasted a second, on a terminal or in a notebook only."""

    def __init__(self, unit: str, total: int | None = None) -> None:
        self._unit, self._total = f" {unit}", total
        self._began = time.monotonic()
        self._due = self._began + _DELAY
        self._bar: Any = None

    def show(self, done: int, note: str = "") -> None:
        """Say how much is done in all."""
        if (now := time.monotonic()) < self._due:
            return
        self._due = now + 0.1
        if os.environ.get(_SWITCH, "").lower() in _OFF or multiprocessing.parent_process():
            return
        if kernel_shell():
            from tqdm import tqdm

            seconds, total = now - self._began, self._total or 0
            line = tqdm.format_meter(done, total, seconds, unit=self._unit, postfix=note)
            CELL.draw(self, self._began, line)
        elif sys.stderr and sys.stderr.isatty():
            from tqdm import tqdm

            if self._bar is None:
                self._bar = tqdm(total=self._total, initial=done, unit=self._unit, leave=False)
            self._bar.n = done
            self._bar.set_postfix_str(note)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
        CELL.erase(self)

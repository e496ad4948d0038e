"""Progress bars, for a terminal and for a notebook, whose cell keeps none of them."""

import multiprocessing
import os
import sys
import time
from typing import Any

from .checks import require_flag

_SWITCH, _OFF = "BESTREPLY_PROGRESS", ("0", "false", "no", "off")
#: The seconds for which work goes on before a bar appears.
_DELAY = 1.0


def kernel_shell() -> Any:
    """IPython's shell, if it runs a notebook and not a terminal."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


class _Cell:
    """A line for each piece of work under way, oldest first, in one output that ends up empty."""

    def __init__(self) -> None:
        self._lines: dict[object, tuple[float, str]] = {}
        #: The request that runs the cell, and the name of the output that it was given.
        self._request: object = None
        self._output = ""

    def draw(self, work: object, began: float, line: str) -> None:
        self._lines[work] = began, line
        self._publish()

    def erase(self, work: object) -> None:
        if self._lines.pop(work, None):
            self._publish()

    def _publish(self) -> None:
        shell = kernel_shell()
        if (request := getattr(shell, "parent_header", {})) != self._request:
            self._request, self._output = request, os.urandom(8).hex()
            # It starts empty, since a console that cannot update an output would keep it.
            shell.display_pub.publish({}, transient={"display_id": self._output})
        lines = [line for _, line in sorted(self._lines.values(), key=lambda pair: pair[0])]
        data = {"text/plain": "\n".join(lines)} if lines else {}
        shell.display_pub.publish(data, transient={"display_id": self._output}, update=True)


CELL = _Cell()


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

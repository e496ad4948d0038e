"""Lines that a notebook's cell shows while it works, and does not keep."""

import os
import sys
from typing import Any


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

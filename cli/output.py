"""What the commands print."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from ..scenarios.sweeps import WorkerLost

RESUME = "The finished runs are stored. Run the same command again to go on."


@contextmanager
def working(how_to_go_on: str) -> Iterator[None]:
    """Keep libraries off standard output, and say how to go on if the work is broken off."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (KeyboardInterrupt, WorkerLost) as stop:
        stop.add_note(how_to_go_on)
        raise


def how_to_resume(stored: bool) -> str:
    """What to say when a sweep is broken off."""
    return RESUME if stored else "Nothing was stored. With --out DIR, a sweep can resume."

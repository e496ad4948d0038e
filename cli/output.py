"""What the commands print."""

import json
import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import Any

from ..scenarios.sweeps import WorkerLost

RESUME = "The finished runs are stored. Run the same command again to go on."


def as_json(value: Mapping[str, Any]) -> str:
    """Strict JSON, in which NaN is null and an infinite number is the text "inf" or "-inf"."""
    return json.dumps(_strict(value), allow_nan=False)


def _strict(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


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

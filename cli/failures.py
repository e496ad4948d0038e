"""The exit code of a command that made many runs."""

import sys

from ..support.printout import counted
from .main import FAILED, OK


def exit_code(errors: int) -> int:
    """Failure, with a word on it, if any run raised."""
    if errors:
        print(
            f"bestreply: {counted(errors, 'run')} failed. The column `error` says why.",
            file=sys.stderr,
        )
    return FAILED if errors else OK

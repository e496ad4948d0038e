"""How every command ends: with its result printed, its files written, and an exit code."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..reports.save import Report

OK, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


@contextmanager
def working(how_to_go_on: str) -> Iterator[None]:
    """Keep libraries off standard output, and say how to go on if the work is broken off."""
    from ..scenarios.sweeps import WorkerLost

    try:
        with redirect_stdout(sys.stderr):
            yield
    except (KeyboardInterrupt, WorkerLost) as stop:
        stop.add_note(how_to_go_on)
        raise


def present(report: "Report", args: Namespace, written: Sequence[Path], **more: object) -> None:
    """Print a result with its notes and the files `written`, or else its JSON with `more` keys."""
    from ..reports.record import as_json

    with redirect_stdout(sys.stderr):  # a result's last figures may still call a solver
        lines = (
            [as_json(report.record() | more)] if args.json else [str(report.result), *report.notes]
        )
    print(*lines, sep="\n")
    for folder in () if args.json else dict.fromkeys(path.parent for path in written):
        names = [path.name for path in written if path.parent == folder]
        names.sort(key=lambda name: not name.endswith(".html"))
        beside = f", and beside it {', '.join(names[1:])}" * (len(names) > 1)
        print(f"\nWrote {folder / names[0]}{beside}.")


def check_writable(given: str) -> None:
    """Refuse, before any work, a file that has no place to go."""
    real = Path(os.path.realpath(os.path.expanduser(given)))
    folder = next(parent for parent in real.parents if os.path.exists(parent))
    if os.path.isdir(real):
        raise ValueError(f"cannot write {given}: it is a folder. Name a file.")
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise ValueError(f"cannot write {given}: {folder} is not a folder that can be written to.")

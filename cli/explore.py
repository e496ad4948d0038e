"""The command `explore`."""

import time
import webbrowser
from argparse import Namespace
from contextlib import suppress

from ..reports.explorer.server import explore
from ..scenarios import Scenario
from ..sim import show_progress
from .output import OK


def run(args: Namespace) -> int:
    """Serve the explorer until Ctrl-C."""
    try:
        explorer = explore(Scenario.load(args.scenario), port=args.port)
    except ImportError as error:
        raise ValueError(str(error)) from error
    show_progress(False)
    with suppress(KeyboardInterrupt):
        print(f"The explorer is at {explorer.url} (Ctrl-C stops it)", flush=True)
        if not args.no_browser:
            webbrowser.open(explorer.url)
        while True:
            time.sleep(60)
    return OK

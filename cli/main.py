"""Arguments, and the exit code of each way of ending. Commands import what they need when run."""

import argparse
import io
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module

from . import audit, examine
from .output import BAD_INPUT, FAILED, INTERRUPTED, OK


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        print(f"bestreply {version('bestreply')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bestreply",
        description="Simulate learning from self-interested data sources.",
        epilog="Start with: bestreply run tug-of-war",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, module: str, function: str, text: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.")
        sub.set_defaults(handler=(module, function))
        return sub

    listing = command("list", "scenarios", "list_all", "list the built-in scenarios and studies")
    show = command("show", "scenarios", "show", "print a built-in scenario as TOML, to start from")
    show.add_argument("name", metavar="NAME")

    run = command("run", "scenarios", "run", "run a built-in scenario or a scenario file")
    replay = command(
        "replay", "scenarios", "replay", "run one row of a sweep again, with its trace"
    )
    for sub in (run, replay):
        sub.add_argument("scenario", metavar="NAME|FILE")
        sub.add_argument(
            "--out", metavar="DIR", help="write a page, tables and plots to this folder"
        )
    text = "a key to change, such as game.p=1.5 or replications=20"
    run.add_argument("at", nargs="*", metavar="KEY=VALUE", help=text)
    text = "the row's swept values, and any keys that its run changed"
    replay.add_argument("at", nargs="*", metavar="KEY=VALUE", help=text)
    replay.add_argument("--replication", type=int, default=0, metavar="K", help="by default 0")

    explore = command("explore", "explore", "run", "drag agents about on a live page")
    text = "the scenario to start from; by default, tug-of-war"
    explore.add_argument(
        "scenario", nargs="?", default="tug-of-war", metavar="NAME|FILE", help=text
    )
    text = "the port to listen on; by default, any that is free"
    explore.add_argument("--port", type=int, default=0, metavar="N", help=text)
    explore.add_argument("--no-browser", action="store_true", help="only print the address")

    study = command("study", "scenarios", "study", "run a built-in set of experiments")
    study.add_argument("name", metavar="NAME", help="hossain-shah, balkanski-zhu or open-questions")
    study.add_argument("--out", metavar="DIR", help="the folder for results; by default, NAME")
    study.add_argument("--quick", action="store_true", help="a small version, in about a minute")
    for table in ("california", "taipei"):
        text = f"for hossain-shah: the {table.title()} housing table"
        study.add_argument(f"--{table}", metavar="FILE", help=text)

    auditing = command("audit", "audit", "run", "find how far agents could bend a fit")
    audit.add_arguments(auditing)
    examining = command("examine", "examine", "run", "search your rule for lies and worst cases")
    examine.add_arguments(examining)

    for sub in (run, replay, study, auditing, examining):
        sub.add_argument("--no-progress", action="store_true", help="draw no progress bars")
    for sub in (run, study):
        text = "processes for a sweep; -1 is one for each core"
        sub.add_argument("--jobs", type=int, default=1, metavar="N", help=text)
        sub.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler to sweep on")
    for sub in (listing, run, replay, study):
        sub.add_argument("--json", action="store_true", help="print one JSON object, and no more")
    for sub in (run, replay, study):
        text = "also write each plot as a PDF for a paper, with its caption in LaTeX"
        sub.add_argument("--paper", action="store_true", help=text)
    return parser


def _as_options(message: str, args: argparse.Namespace) -> str:
    """Write the keywords in a message, such as `max_lie`, as this command's options."""

    def option(word: re.Match[str]) -> str:
        return "--" + word[1].replace("_", "-") if word[1] in args else word[0]

    return re.sub(r"`(\w+)`", option, message)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = _parser()
    args, rest = parser.parse_known_args(argv)
    if args.command in ("run", "replay") and not any(word.startswith("-") for word in rest):
        args.at = [*args.at, *rest]  # argparse takes no KEY=VALUE that comes after an option
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if args.command is None:
        parser.print_help()
        return OK
    try:
        if getattr(args, "no_progress", False):
            from ..sim import show_progress

            show_progress(False)
        module, function = args.handler
        code: int = getattr(import_module(f".{module}", __package__), function)(args)
        sys.stdout.flush()
        return code
    except KeyboardInterrupt as interrupt:
        print("\nbestreply: interrupted.", *getattr(interrupt, "__notes__", ()), file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except (ValueError, RuntimeError, MemoryError) as error:
        from numpy.linalg import LinAlgError

        bad_input = isinstance(error, ValueError) and not isinstance(error, LinAlgError)
        cause = _as_options(str(error), args) if bad_input else f"{type(error).__name__}: {error}"
        print(f"bestreply: {cause}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        return BAD_INPUT if bad_input else FAILED

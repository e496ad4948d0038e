"""`bestreply audit`."""

import argparse
import os
import re
from pathlib import Path

from .output import FAILED, OK, check_writable, present


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The options of `bestreply audit`."""
    parser.add_argument(
        "table", metavar="TABLE", help="a CSV, workbook, Parquet, Stata or JSON file"
    )
    add = parser.add_argument_group("columns").add_argument
    add("--label", metavar="COL", help="the column that agents report")
    add("--agent", metavar="COL", help="whose row it is (default: each row is an agent)")
    add(
        "--features",
        type=_names,
        action="extend",
        metavar="A,B",
        help='columns to predict from (default: the numeric ones; "" for none)',
    )
    add("--exclude", type=_names, action="extend", metavar="A,B", help="columns not to use")
    add("--item", metavar="A,B", help="the shared items that agents mark, in one column or more")
    add("--weight", metavar="COL", help="how much each row counts, such as a voter's stake")
    for kind, meaning in (("agent", "agent's marks"), ("item", "item"), ("ballot", "project")):
        text = f"in place of --label, a column for each {meaning}: names, or a pattern with *"
        add(f"--{kind}-columns", metavar="A,B", help=text)
    add("--sheet", metavar="NAME", help="the workbook's sheet")
    add("--decimal", metavar="MARK", help='"." or "," (default: what the numbers show)')
    add("--drop-incomplete", action="store_true", help="leave out rows with blanks, however many")
    for option, meaning in (
        ("--missing", "numbers or words that stand for no value, as in --missing=-200,age=99"),
        ("--keep", "values that are real, though they look like such codes"),
    ):
        add(option, type=_names, action="extend", metavar="A,B", help=meaning)
    add("--encoding", metavar="NAME", help="a text file's encoding, such as cp1251")

    add = parser.add_argument_group("the game").add_argument
    add(
        "--bounds",
        nargs=2,
        type=float,
        metavar=("LO", "HI"),
        help="the least and greatest report (default: those of the true values)",
    )
    add(
        "--max-lie", metavar="SIZE", help="the largest lie: 10%%, or an amount in the label's units"
    )
    add(
        "--motive",
        choices=("accurate", "lower", "higher"),
        default="accurate",
        help="the predictions that agents want (default: accurate)",
    )
    add("--no-intercept", action="store_true", help="fit through the origin")
    add("--advice", type=float, metavar="VALUE", help="a guess at the constant, slope or choice")
    add("--gamma", type=float, metavar="G", help="how little the advice is trusted")
    add("--holdout", metavar="SHARE", help="also score on held-out rows, such as 20%%")
    add("--seed", type=int, default=0, metavar="N", help="for all random draws (default: 0)")
    add("--effort", type=float, default=1.0, metavar="X", help="multiply every budget by X")

    add = parser.add_argument_group("output").add_argument
    add("--out", metavar="FILE.html", help="write a page that works offline")
    add("--anonymous", action="store_true", help="print and write no names and no rows")
    add("--agents-out", metavar="FILE.csv", help="write every agent's errors and gains")
    add("--json", action="store_true", help="print one JSON object and nothing else")


def _names(text: str) -> list[str]:
    """Names between commas. As in a CSV file, one that holds a comma goes in double quotes."""
    import csv

    return [name for name in next(csv.reader([text], skipinitialspace=True)) if name.strip()]


def run(args: argparse.Namespace) -> int:
    """Audit the table. The exit status is 1 if a rule's solver failed."""
    import inspect

    from ..audits import audit
    from ..reports.save import Report, check_page
    from ..tables import write_table

    if args.out is not None:
        _check_target(args.out, "--out", (".html", ".htm"), args.table)
        check_page(args.out, "audit")
    if args.agents_out is not None:
        if args.anonymous:
            raise ValueError("--agents-out lists the agents, so it cannot go with --anonymous")
        _check_target(args.agents_out, "--agents-out", (".csv",), args.table)
        _check_agents_file(args.agents_out)
    keywords = inspect.signature(audit).parameters
    options = {name: value for name, value in vars(args).items() if name in keywords}
    found = audit(args.table, fit_intercept=not args.no_intercept, **options)
    title = "Audit" if args.anonymous else f"Audit of {Path(args.table).name}"
    report = Report(found.anonymous() if args.anonymous else found, title)
    written = [report.write_page(args.out)] if args.out else []
    if args.agents_out:
        write_table(found.agents, args.agents_out)
        written.append(Path(args.agents_out).expanduser())
    present(report, args, written)
    return FAILED if any(verdict.error for verdict in found.mechanisms.values()) else OK


def _check_target(given: str, option: str, suffixes: tuple[str, ...], table: str) -> None:
    """Refuse, before any work, a file that cannot be written or must not be."""
    real, source = os.path.realpath(os.path.expanduser(given)), os.path.expanduser(table)
    if os.path.exists(real) and os.path.exists(source) and os.path.samefile(real, source):
        raise ValueError(f"{option} {given} would overwrite the table. Name another file.")
    if Path(given).suffix.lower() not in suffixes:
        raise ValueError(f"{option} must name a file that ends in {suffixes[0]}, not {given!r}")
    check_writable(given)


def _check_agents_file(given: str) -> None:
    """Refuse to replace what is no audit's table of agents, or has gained a column or a note."""
    from ..support.folder import refuse_other_file

    refuse_other_file(given, "table of an audit's agents", "harm_alone")
    if (file := Path(given).expanduser()).is_file() and (held := file.read_bytes()):
        columns = rb"rows,honest_error,error,gain,gain_alone,harm_alone(,gain_alone_[\w.%]+)*"
        line = rb'("([^"]|"")*"|[^,"\r\n]*),\d+(,(-?[\d.]+(e[-+]\d+)?)?)+'
        if not re.fullmatch(rb"(agent|row),%b\r\n(%b\r\n)*+" % (columns, line), held):
            raise ValueError(f"{given} has been edited. Move it, or name another file.")

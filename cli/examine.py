"""`bestreply examine`: the card of a rule in the user's own file."""

import inspect
import sys
import traceback
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from .output import OK, check_writable, present

_MODULE = "_examined_rule"
_NUMBERS = {
    "agents": "the number of agents; by default 4 and 5 in searches, and 7 for means",
    "rows": "the rows that each agent holds; by default 1",
    "features": "for a regression: the features in a row",
    "dimensions": "for a rule for points: their coordinates",
    "items": "for a panel: the items that each agent marks",
    "max_weight": "give agents whole weights from 1 to N; by default 1",
    "seed": "by default 0",
    "budget": "the work for each search; by default 3000",
    "populations": "how many the mean ratios are over; by default 20",
}


def add_arguments(parser: ArgumentParser) -> None:
    """Give `parser` the command's arguments."""
    text = "a Python file, which is run, and the rule's name in it if it holds several"
    parser.add_argument("rule", metavar="FILE[:NAME]", help=text)
    for name, text in _NUMBERS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=int, metavar="N", help=text)
    parser.add_argument("--ballots", action="store_true", help="the rule divides a total of 1")
    text = "the exponent of the risk: 1, 2, or inf for the largest error"
    parser.add_argument("--q", type=float, metavar="Q", help=text)
    text = "the best fit that ratios are measured against"
    parser.add_argument("--benchmark", choices=("constant", "linear"), help=text)
    parser.add_argument("--out", metavar="PAGE", help="write a page, with every witness drawn")
    parser.add_argument("--json", action="store_true", help="print one JSON object, and no more")


def run(args: Namespace) -> int:
    """Examine the rule and print its card. Write its page if one is asked for."""
    from ..games import Game, Simplex
    from ..reports.save import Report, check_page
    from ..sim import examine

    file, colon, name = args.rule.rpartition(":")
    file, name = (file, name) if colon and name.isidentifier() else (args.rule, "")
    path = Path(file).expanduser()
    if args.out is not None:
        check_page(args.out, "rule")
        check_writable(args.out)
    given = {key: getattr(args, key) for key in (*_NUMBERS, "q", "benchmark")}
    with redirect_stdout(sys.stderr), _blaming(path):
        rule = _chosen(_loaded(path), name, file)
        rule = Game(rule, Simplex()) if args.ballots else rule
        card = examine(rule, **{key: value for key, value in given.items() if value is not None})
        report = Report(card, f"The rule {card.name}")
        written = [report.write_page(args.out)] if args.out else []
    present(report, args, written, page=str(written[0]) if written else None)
    return OK


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Turn an error in the user's own code into a message with its line."""
    try:
        yield
    except Exception as error:
        own = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        if not (own or isinstance(error, SyntaxError)):
            raise
        line = own[-1].lineno if own else getattr(error, "lineno", None)
        plain = ValueError(f"{path}, line {line}: {type(error).__name__}: {error}")
        for note in getattr(error, "__notes__", ()):
            plain.add_note(note)
        raise plain from error


def _loaded(path: Path) -> ModuleType:
    """Run the file as an import would, so that it can import its neighbours."""
    try:
        source = path.read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    if path.suffix != ".py":
        raise ValueError(f"the rule must be in a Python file, whose name ends in .py, not {path}")
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = str(path)
    sys.path.append(str(path.resolve().parent))
    exec(compile(source, str(path), "exec"), vars(module))
    return module


def _chosen(module: ModuleType, name: str, file: str) -> Any:
    """The rule called `name`, or else the file's only one."""
    rules = {key: value for key, value in vars(module).items() if _is_rule(key, value)}
    if name in vars(module):
        return vars(module)[name]
    if not name and len(rules) == 1:
        return next(iter(rules.values()))
    if not rules:
        raise ValueError(f"{file} defines no function of (x, y), and no instance of a mechanism")
    cause = f"has nothing called {name}" if name else "holds several rules"
    raise ValueError(f"{file} {cause}: write {file}:NAME, with one of {', '.join(rules)}")


def _is_rule(name: str, value: Any) -> bool:
    from ..support.checks import signature_of

    if name.startswith("_") or inspect.isclass(value) or inspect.ismodule(value):
        return False
    if inspect.isfunction(value):
        return value.__module__ == _MODULE and len(signature_of(value).parameters) > 1
    return hasattr(value, "fit")

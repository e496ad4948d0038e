"""`bestreply examine`: a card and a page for a rule in the user's own file."""

import inspect
import sys
import traceback
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

_MODULE = "_examined_rule"
_NUMBERS = {
    "agents": "the number of agents; by default 4 and 5 in searches, and 7 for means",
    "rows": "the rows that each agent holds; by default 1",
    "features": "for a regression: the features in a row",
    "dimensions": "for a rule for points: their coordinates",
    "items": "for a panel: the items that each agent marks",
    "seed": "by default 0",
    "budget": "the work for each search; by default 3000",
    "populations": "how many the mean ratios are over; by default 20",
}


def add_arguments(parser: ArgumentParser) -> None:
    """Give `parser` the command's arguments."""
    text = "a Python file, which is run, and the rule's name in it if it holds several"
    parser.add_argument("rule", metavar="FILE[:NAME]", help=text)
    for name, text in _NUMBERS.items():
        parser.add_argument(f"--{name}", type=int, metavar="N", help=text)
    text = "the exponent of the risk: 1, 2, or inf for the largest error"
    parser.add_argument("--q", type=float, metavar="Q", help=text)
    text = "the best fit that ratios are measured against"
    parser.add_argument("--benchmark", choices=("constant", "linear"), help=text)
    parser.add_argument("--out", metavar="PAGE", help="the page to write; by default NAME.html")
    parser.add_argument("--json", action="store_true", help="print one JSON object, and no more")


def run(args: Namespace) -> int:
    """Examine the rule, print its card and write its page."""
    from ..reports.page import check_page_name
    from ..reports.record import as_json
    from ..reports.rule_page import write_rule_page
    from ..sim import examine

    file, colon, name = args.rule.rpartition(":")
    file, name = (file, name) if colon and name.isidentifier() else (args.rule, "")
    path = Path(file).expanduser()
    if args.out is not None:
        check_page_name(args.out)
        if not (folder := Path(args.out).expanduser().parent).is_dir():
            raise ValueError(f"cannot write {args.out}: there is no folder {folder}")
    given = {key: getattr(args, key) for key in (*_NUMBERS, "q", "benchmark")}
    with redirect_stdout(sys.stderr), _blaming(path):
        name, rule = _chosen(_loaded(path), name, file)
        card = examine(rule, **{key: value for key, value in given.items() if value is not None})
        page = write_rule_page(card, args.out or f"{name}.html")
    print(
        as_json(card.to_dict() | {"page": str(page)}) if args.json else f"{card}\n\nWrote {page}."
    )
    return 0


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


def _chosen(module: ModuleType, name: str, file: str) -> tuple[str, Any]:
    """The rule called `name`, or else the file's only one."""
    rules = {key: value for key, value in vars(module).items() if _is_rule(key, value)}
    if name in vars(module):
        return name, vars(module)[name]
    if not name and len(rules) == 1:
        return next(iter(rules.items()))
    if not rules:
        raise ValueError(f"{file} defines no function of (x, y), and no instance of a mechanism")
    cause = f"has nothing called {name}" if name else "holds several rules"
    raise ValueError(f"{file} {cause}: write {file}:NAME, with one of {', '.join(rules)}")


def _is_rule(name: str, value: Any) -> bool:
    if name.startswith("_") or inspect.isclass(value) or inspect.ismodule(value):
        return False
    if inspect.isfunction(value):
        return value.__module__ == _MODULE and len(inspect.signature(value).parameters) > 1
    return hasattr(value, "fit")

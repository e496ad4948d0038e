"""The user's code as text, in a form that comments, layout and Python's version leave alone."""

import ast
import inspect
import sys
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

_PRODUCT = __name__.partition(".")[0]


def is_users(thing: FunctionType | type | ModuleType) -> bool:
    """Whether code is the user's, rather than part of this product, a library or Python."""
    name = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__ or "__main__"
    if name.partition(".")[0] in (_PRODUCT, *sys.stdlib_module_names):
        return False
    file = getattr(sys.modules.get(name), "__file__", None)
    return name == "__main__" or not file or not _installed(Path(file), name.partition(".")[0])


@cache
def _installed(file: Path, package: str) -> bool:
    """Whether pip put it there: in a site folder, or in one on `PYTHONPATH`."""
    homes = [part.parent for part in (file, *file.parents) if part.stem == package]
    in_site = bool({"site-packages", "dist-packages"} & {*file.parts})
    return in_site or any(any(home.glob("*.dist-info")) for home in homes)


def source_of(thing: FunctionType | ModuleType) -> str | None:
    """The source of a function or a module. None if Python kept none, as after `exec`."""
    try:
        tree = _parsed("".join(inspect.findsource(thing)[0]))
    except (OSError, TypeError, SyntaxError):
        return None
    if isinstance(thing, ModuleType):
        return _written(tree)
    wanted = thing.__code__.co_name, thing.__code__.co_firstlineno
    return _written([node for node in ast.walk(tree) if _beginning(node) == wanted]) or None


def names_in(code: CodeType) -> Iterator[str]:
    """The global and attribute names that some code uses."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


def instructions(code: CodeType) -> list[Any]:
    """What stands in for a source that was not kept. It changes with Python's version."""
    constants = [instructions(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    return [code.co_code, code.co_names, constants]


_parsed = lru_cache(maxsize=16)(ast.parse)


def _beginning(node: ast.AST) -> tuple[str, int] | None:
    if isinstance(node, ast.FunctionDef):
        return node.name, min([node.lineno, *(part.lineno for part in node.decorator_list)])
    return ("<lambda>", node.lineno) if isinstance(node, ast.Lambda) else None


def _written(node: Any) -> str:
    """A syntax tree without its docstrings, or the empty fields that each new Python adds."""
    if isinstance(node, list):
        return ",".join(filter(None, map(_written, node)))
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return ""
    if not isinstance(node, ast.AST):
        return "" if node is None else ascii(node)
    fields = [f"{key}={text}" for key, part in ast.iter_fields(node) if (text := _written(part))]
    return f"{type(node).__name__}({';'.join(fields)})"

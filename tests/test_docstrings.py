"""Every public name is in the reference, with its parameters, and docstrings' examples run."""

import doctest
import functools
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import bestreply

REFERENCE = Path(__file__).parent.parent / "docs" / "reference"
HOMES = ["games", "agents", "sim", "sim.environment", "scenarios", "scenarios.worst_cases"]
HOMES += ["reports"]


def public():
    for home in HOMES:
        module = importlib.import_module(f"bestreply.{home}")
        own = [n for n, v in vars(module).items() if getattr(v, "__module__", 0) == module.__name__]
        for name in getattr(module, "__all__", [n for n in own if n[0] != "_"]):
            if not inspect.ismodule(thing := getattr(module, name)):
                yield f"{home}.{name}", thing


PUBLIC = dict(public())


def listed(thing):
    """The names that begin the entries under `Args:` and `Attributes:`."""
    sections = re.findall(r"^(?:Args|Attributes):\n((?: +.*\n?)+)", inspect.getdoc(thing), re.M)
    heads = re.findall(r"^    ([\w*, ]+):", "\n".join(sections), re.M)
    return set(re.findall(r"\w+", " ".join(heads)))


def parameters(thing):
    if inspect.isclass(thing) and not inspect.isfunction(thing.__init__):
        return set()
    return {name for name in inspect.signature(thing).parameters if name[0] != "_"} - {"self"}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_one_entry_in_the_reference(name):
    text = "".join(page.read_text(encoding="utf-8") for page in REFERENCE.glob("*.md"))
    assert len(re.findall(rf"^\.\. auto\w+:: bestreply\.{name}\b(?!\.)", text, re.M)) == 1


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_lists_its_parameters(name):
    thing = PUBLIC[name]
    assert thing.__doc__
    # The reference shows a result without a signature, since users never build one.
    text = "".join(page.read_text(encoding="utf-8") for page in REFERENCE.glob("*.md"))
    if f"bestreply.{name}()\n" not in text:
        assert parameters(thing) - listed(thing) == set()
    for member, method in vars(thing).items() if inspect.isclass(thing) else ():
        if member[0] == "_":
            continue
        if isinstance(method, property | functools.cached_property):
            assert inspect.getdoc(getattr(thing, member)), member
        elif inspect.isroutine(method := getattr(thing, member, None)):
            assert inspect.getdoc(method), member
            assert parameters(method) - listed(method) == set(), member


def modules_with_examples():
    found = pkgutil.walk_packages(bestreply.__path__, "bestreply.")
    for name in ["bestreply", *(module.name for module in found)]:
        if ">>>" in Path(importlib.util.find_spec(name).origin).read_text(encoding="utf-8"):
            yield name


@pytest.mark.parametrize("name", [*modules_with_examples()])
def test_the_examples_in_a_module_run_with_only_their_own_imports(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, tried = doctest.testmod(importlib.import_module(name), globs={}, optionflags=flags)
    assert tried
    assert not failed

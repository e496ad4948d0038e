"""Each folder imports only those above it, and no two files or sub-folders import each other."""

import ast
import tomllib
from functools import cache
from importlib.util import resolve_name
from itertools import permutations
from pathlib import Path

import networkx as nx

ROOT = Path(__file__).parent.parent
FOLDERS = ["support", "games", "agents", "sim", "tables", "audits", "scenarios", "reports", "cli"]


def module(path):
    return ".".join(["bestreply", *path.with_suffix("").parts]).removesuffix(".__init__")


@cache
def imports():
    """The graph of every import in the source, those in functions and for type checkers too."""
    paths = [path.relative_to(ROOT) for name in FOLDERS for path in (ROOT / name).rglob("*.py")]
    graph = nx.DiGraph()
    graph.add_nodes_from(map(module, paths))
    for path in paths:
        for node in ast.walk(ast.parse((ROOT / path).read_text(encoding="utf-8"))):
            options = []
            if isinstance(node, ast.ImportFrom):
                home = resolve_name("." * node.level + (node.module or ""), module(path.parent))
                options = [(f"{home}.{alias.name}", home) for alias in node.names]
            elif isinstance(node, ast.Import):
                options = [(alias.name,) for alias in node.names]
            for names in options:
                if target := next((name for name in names if name in graph), None):
                    graph.add_edge(module(path), target)
    assert graph.has_edge("bestreply.cli.audit", "bestreply.reports.save")  # inside a function
    return graph


def test_every_installed_folder_has_its_place():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    assert sorted(settings["tool"]["setuptools"]["package-dir"].values()) == sorted(
        [*FOLDERS, "package"]
    )


def test_a_folder_imports_only_those_above_it():
    def place(name):
        return FOLDERS.index(name.split(".")[1])

    assert [(user, used) for user, used in imports().edges if place(used) > place(user)] == []


def test_no_two_files_import_each_other():
    assert [*nx.simple_cycles(imports())] == []


def test_no_two_sub_folders_import_each_other():
    paths = [path.parent for name in FOLDERS for path in (ROOT / name).glob("*/**/__init__.py")]
    folders = [module(path.relative_to(ROOT)) for path in paths]
    graph = imports()
    files = {folder: {n for n in graph if f"{n}.".startswith(f"{folder}.")} for folder in folders}
    uses = nx.DiGraph(
        (user, used)
        for user, used in permutations(folders, 2)
        if files[user].isdisjoint(files[used])
        and any(nx.edge_boundary(graph, files[user], files[used]))
    )
    assert uses.has_edge("bestreply.games.ranked", "bestreply.games.points")
    assert [*nx.simple_cycles(uses)] == []


def test_what_an_audit_computes_knows_nothing_of_its_wording():
    graph = imports()
    computed = "bestreply.audits.inquiry", "bestreply.audits.evidence"
    used = {name for user in computed for name in nx.descendants(graph, user)}
    assert "bestreply.audits.games" in used
    assert "bestreply.audits.words" not in used


def test_play_loads_no_analysis():
    used = nx.descendants(imports(), "bestreply.sim.simulator")
    assert "bestreply.sim.results.history" in used
    assert [name for name in used if name.startswith("bestreply.sim.analysis")] == []

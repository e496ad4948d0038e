"""The built package, away from the checkout, and what editors see of it."""

import inspect
import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import jedi
import pytest

import bestreply

ROOT = Path(__file__).parent.parent
FOLDERS = ["agents", "audits", "cli", "games", "reports", "scenarios", "sim", "support", "tables"]
KEPT = [*FOLDERS, "package", "tests", "examples", "docs", "benchmarks"]


def files(root, folders):
    found = (path for folder in folders for path in (root / folder).rglob("*.*"))
    return {path.relative_to(root) for path in found if "__pycache__" not in path.parts}


def python(*arguments, site=None, folder=None):
    env = os.environ | ({"PYTHONPATH": str(site)} if site else {})
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def completions(code, project):
    return {found.name for found in jedi.Script(code, project=project).complete()}


@pytest.fixture
def source(tmp_path):
    source = tmp_path / "source"
    for folder in KEPT:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for path in filter(Path.is_file, ROOT.iterdir()):
        shutil.copy(path, source)
    return source


def test_a_file_that_an_earlier_install_left_is_not_installed(source, tmp_path):
    (left := source / "build" / "lib" / "bestreply").mkdir(parents=True)
    (left / "gone.py").touch()
    python("-m", "build", "--no-isolation", "--wheel", "--outdir", tmp_path, source)
    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel:
        assert "bestreply/__init__.py" in wheel.namelist()
        assert "bestreply/gone.py" not in wheel.namelist()


def test_a_wheel_built_from_the_sdist_is_whole_and_runs_the_demo(source, tmp_path):
    dist, site = tmp_path / "dist", tmp_path / "site"
    python("-m", "build", "--no-isolation", "--outdir", dist, source)

    with tarfile.open(*dist.glob("*.tar.gz")) as sdist:
        held = {Path(*Path(name).parts[1:]) for name in sdist.getnames()}
    assert (files(source, KEPT) | {Path("CHANGELOG.md"), Path("Makefile")}) - held == set()

    with zipfile.ZipFile(*dist.glob("*.whl")) as wheel:
        wheel.extractall(site)
    assert {path.name for path in site.iterdir() if "." not in path.name} == {"bestreply"}
    top = files(source / "package", ["."])
    assert files(site / "bestreply", ["."]) == files(source, FOLDERS) | top
    assert Path("py.typed") in top

    where = python("-c", "import bestreply as b; print(b.sim.__file__)", site=site, folder=tmp_path)
    assert Path(where).is_relative_to(site)
    demo = python("-m", "bestreply", "run", "tug-of-war", "--json", site=site, folder=tmp_path)
    assert json.loads(demo)["status"] == "equilibrium"

    project = jedi.Project(tmp_path, sys_path=[str(site)])
    assert "Simulator" in completions("from bestreply import Sim", project)


def test_an_editor_completes_in_the_checkout():
    code = "from bestreply import *\nSimulator(Game(LpRegression()), synthetic()).run()."
    assert {"certificate", "status"} <= completions(code, jedi.Project(ROOT))


def test_help_does_not_spell_out_numpys_types():
    for name in bestreply.__all__:
        if callable(thing := getattr(bestreply, name)) and name != "SolverError":
            assert "numpy._typing" not in str(inspect.signature(thing)), name


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, bestreply; print(*sys.modules); bestreply.Simulator; print(*sys.modules)"
    at_first, later = (set(line.split()) for line in python("-c", code).splitlines())
    assert not at_first & {"numpy", "bestreply.games"}
    assert "bestreply.sim" in later
    assert not later & {"bestreply.scenarios", "cvxpy", "matplotlib", "numba", "pandas"}


def test_the_everyday_names_are_those_of_the_subpackages():
    everything = {name: getattr(bestreply, name) for name in dir(bestreply)}
    assert everything["Game"] is bestreply.games.Game
    assert everything["synthetic"] is bestreply.scenarios.synthetic
    assert python("-m", "bestreply", "--version").split() == ["bestreply", bestreply.__version__]
    with pytest.raises(AttributeError, match="Simulater"):
        bestreply.Simulater  # noqa: B018

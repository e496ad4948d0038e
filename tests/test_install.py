"""The built package, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
FOLDERS = ["agents", "audits", "cli", "games", "reports", "scenarios", "sim", "tables"]


def test_an_install_adds_only_bestreply_and_runs_the_demo(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in [*FOLDERS, "package", "tests", "examples"]:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site]
    subprocess.run([*install, source], check=True, capture_output=True)

    assert {path.name for path in site.iterdir() if "." not in path.name} == {"bestreply", "bin"}

    def files(root):
        found = (path for folder in FOLDERS for path in (root / folder).rglob("*.*"))
        return {path.relative_to(root) for path in found if "__pycache__" not in path.parts}

    assert files(site / "bestreply") == files(source)

    code = "import bestreply.cli as c; print(c.__file__); c.main(['run', 'tug-of-war', '--json'])"
    where, result = subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
        check=True,
    ).stdout.split("\n", 1)
    assert Path(where).is_relative_to(site)
    assert json.loads(result)["status"] == "equilibrium"

"""Redraws the scenarios' figures and the gallery, and reruns the notebooks: `make figures`."""

import contextlib
import runpy
import shutil
import tempfile
from pathlib import Path

import nbclient
import nbformat

from bestreply.cli import main

DOCS = Path(__file__).resolve().parent

for scenario, figure in {"tug-of-war": "fit.png", "three-behaviours": "evolution.png"}.items():
    with tempfile.TemporaryDirectory() as folder:
        main(["run", scenario, "--out", folder])
        shutil.copy(Path(folder, figure), DOCS / "images" / f"{scenario}.png")

with contextlib.chdir(DOCS / "images" / "gallery"):
    for script in DOCS.parent.glob("examples/*.py"):
        runpy.run_path(str(script), run_name="__main__")

for path in DOCS.glob("notebooks/*.ipynb"):
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        nbclient.execute(notebook, cwd=folder, record_timing=False)
    for cell in notebook.cells:
        if cell.cell_type == "code":  # a progress bar leaves an empty output
            cell.outputs = [output for output in cell.outputs if output.get("data") != {}]
    nbformat.write(notebook, path)

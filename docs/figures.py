"""Redraws the gallery, and stores fresh outputs in the notebooks. `make figures` runs it."""

import contextlib
import runpy
import tempfile
from pathlib import Path

import nbclient
import nbformat

DOCS = Path(__file__).resolve().parent

with contextlib.chdir(DOCS / "images" / "gallery"):
    for script in DOCS.parent.glob("examples/*.py"):
        runpy.run_path(str(script), run_name="__main__")

for path in DOCS.glob("notebooks/*.ipynb"):
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        nbclient.execute(notebook, cwd=folder, record_timing=False)
    for cell in notebook.cells:
        if cell.cell_type == "code":  # progress bars and the notice of compiling are no results
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    nbformat.write(notebook, path)

"""The cache of machine code, seen from fresh processes."""

import os
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

FILES = {
    "__init__.py": "",
    "constants.py": "STEP = 1\n",
    "callee.py": """
from bestreply.support.compiled import compiled
from .constants import STEP

@compiled
def inner(v):
    return v + STEP
""",
    "caller.py": """
from bestreply.support.compiled import compiled
from . import callee

@compiled
def outer(v):
    return 10 * callee.inner(v)

def call(v):
    return outer(v)
""",
}
CALL = "from kernels.caller import call; print(call(1))"


@pytest.fixture
def package(tmp_path):
    (tmp_path / "kernels").mkdir()
    for name, text in FILES.items():
        (tmp_path / "kernels" / name).write_text(text)
    return tmp_path / "kernels"


def python(package, code=CALL, **environment):
    """What the code prints, and how often it says that it is compiling."""
    environment = {"NUMBA_CACHE_DIR": str(package.parent / "cache"), **environment}
    done = subprocess.run(
        [sys.executable, "-B", "-c", code],
        cwd=package.parent,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr.count("compiling")


def test_code_is_reused_until_a_source_that_it_depends_on_changes(package):
    assert python(package) == ("20", 1)
    (package / "unrelated.py").write_text("STEP = 7\n")
    assert python(package) == ("20", 0)
    (package / "callee.py").write_text(FILES["callee.py"].replace("v + STEP", "v - STEP"))
    assert python(package) == ("0", 1)
    (package / "constants.py").write_text("STEP = 5\n")
    assert python(package) == ("-40", 1)
    assert len(list(package.parent.rglob("caller.outer*.nbi"))) == 1


def test_kernels_run_with_no_folder_to_write_to(package):
    # A file in a folder's place stops even the superuser.
    (blocked := package / "__pycache__").write_text("")
    homes = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(blocked))
    assert python(package, **homes) == ("20", 1)
    assert not list(package.parent.rglob("*.nbi"))


def test_a_notebook_says_that_it_is_compiling_only_while_it_is(package, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(package.parent / "cache"))
    frames = []

    class Watcher(NotebookClient):
        def process_message(self, msg, cell, cell_index):
            if msg["msg_type"] == "update_display_data":
                frames.append("compiling" in msg["content"]["data"].get("text/plain", ""))
            return super().process_message(msg, cell, cell_index)

    cell = nbformat.v4.new_code_cell(CALL)
    Watcher(nbformat.v4.new_notebook(cells=[cell])).execute(cwd=package.parent)
    assert frames == [True, False]
    assert [output.get("text") or output.data for output in cell.outputs] == [{}, "20\n"]


def test_workers_say_once_between_them_that_they_are_compiling(package):
    code = """
from joblib import Parallel, delayed
from kernels.caller import call
print(Parallel(2)(delayed(call)(v) for v in (1, 2.0, 3j, True)))
"""
    assert python(package, code) == ("[20, 30.0, (10+30j), 20]", 1)


def zeroed(content):
    """A hole in the middle leaves a sound pickle of unsound machine code."""
    middle = content.index(b"\x7fELF") + 64 if b"\x7fELF" in content else len(content) // 2
    return content[:middle] + bytes(200) + content[middle + 200 :]


def test_damaged_files_are_replaced(package):
    python(package)
    for pattern, damage in [
        ("*.nbi", lambda b: b[:40]),
        ("*.nbc", lambda b: b""),
        ("*.nbc", zeroed),
    ]:
        for file in package.parent.rglob(pattern):
            file.write_bytes(damage(file.read_bytes()))
        assert python(package) == ("20", 1)
    assert python(package) == ("20", 0)


def test_kernels_run_on_a_full_disk(package):
    """Files can be made, but nothing can be written to them."""
    pytest.importorskip("resource")
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)); "
    assert python(package, full + CALL) == ("20", 1)
    assert not list(package.parent.rglob("*.nb?"))

"""Progress bars, in a real kernel and on a real terminal."""

import os
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from bestreply.sim import show_progress

NESTED = """
from bestreply.sim import show_progress
from bestreply.support import progress
progress._DELAY = 0

def work():
    with progress.Progress("rules", 2) as outer:
        outer.show(1)
        for _ in range(2):
            with progress.Progress("rounds") as inner:
                inner.show(7, "3 moves")
"""


def test_a_notebook_shows_nested_bars_and_keeps_none(monkeypatch):
    monkeypatch.delenv("BESTREPLY_PROGRESS", raising=False)
    frames = []

    class Watcher(NotebookClient):
        def process_message(self, msg, cell, cell_index):
            if msg["msg_type"] == "update_display_data":
                frames.append((cell_index, msg["content"]["data"].get("text/plain", "")))
            return super().process_message(msg, cell, cell_index)

    failing = "with progress.Progress('fits') as bar:\n    bar.show(1)\n    1 / 0"
    cells = [NESTED, "print('kept'); work(); work()", failing, "show_progress(False); work()"]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    Watcher(notebook, allow_errors=True).execute()

    outer, inner = frames[1][1].splitlines()
    assert "1/2" in outer
    assert inner.startswith("7 rounds")
    assert not any("\x1b" in text or "\r" in text for _, text in frames)
    assert {cell for cell, _ in frames} == {1, 2}
    _, worked, failed, silent = (cell.outputs for cell in notebook.cells)
    assert sorted(output.get("text") or str(output.data) for output in worked) == ["kept\n", "{}"]
    assert [output.get("ename") or output.data for output in failed] == [{}, "ZeroDivisionError"]
    assert not silent


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("switch", ["", "0"])
def test_a_terminal_shows_bars_unless_the_variable_is_0(switch):
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    environment = os.environ | {"BESTREPLY_PROGRESS": switch}
    subprocess.run(
        [sys.executable, "-c", NESTED + "work()"], stderr=terminal, env=environment, check=True
    )
    os.write(terminal, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(screen, 10_000)
    os.close(screen)
    os.close(terminal)
    assert b"7 rounds" in shown if switch == "" else shown == b"end"


def test_the_switch_reaches_new_processes(monkeypatch):
    monkeypatch.setenv("BESTREPLY_PROGRESS", "1")
    show_progress(False)
    code = "import os; print(os.environ['BESTREPLY_PROGRESS'])"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"0"
    with pytest.raises(ValueError, match="show must be True or False"):
        show_progress("off")

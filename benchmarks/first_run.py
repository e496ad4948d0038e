"""What a first use costs, in processor seconds of a fresh process with no compiled code on disk.

python benchmarks/first_run.py [PATH]

PATH is a folder that holds another release, as `pip install --no-deps --target PATH` makes it.
Its times are then shown beside ours.
"""

import doctest
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import show

ROOT = Path(__file__).parent.parent
START = "from bestreply import *; from bestreply.games import *; people = synthetic(100, 5, 0)\n"
EQUILIBRIUM = START + "print(equilibrium(Game(LpRegression()), people))"
HUBER = START + "print(Simulator(Game(Regression(Huber(0.1), Lasso(0.01))), people).run())"


def code_of(*pages):
    """The Python blocks of some pages, as one script."""
    text = "\n".join((ROOT / page).read_text(encoding="utf-8") for page in pages)
    lines = []
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        lines += [example.source for example in doctest.DocTestParser().get_examples(block)]
        lines += [] if ">>>" in block else [block]
    return "".join(lines)


def runs(code, count=1, release=None):
    """The seconds of `count` runs that share a new cache, and how many kernels they compiled."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}
        environment |= {"PYTHONPATH": release} if release else {}
        command, times = [sys.executable, "-c", code], []
        for _ in range(count):
            before = sum(os.times()[2:4])
            subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
            times.append(sum(os.times()[2:4]) - before)
        return times, len([*Path(folder).rglob("*.nbc")])


if __name__ == "__main__":
    other = os.path.abspath(sys.argv[1]) if len(sys.argv) > 1 else None
    for name, pages in {
        "the README": ["README.md"],
        "the README and the tutorial": ["README.md", "docs/tutorial.md"],
    }.items():
        (cold, warm), _ = runs(code_of(*pages), 2)
        show(f"{name}: {cold:.1f} s, against {warm:.1f} warm", cold / warm, "×", at_most=3)

    (ours,), kernels = runs(EQUILIBRIUM)
    show(f"a first least-squares equilibrium: {ours:.1f} s", kernels, "kernels", at_most=0)
    if other:
        (theirs,), kernels = runs(EQUILIBRIUM, release=other)
        show(f"  the other release: {theirs:.1f} s", kernels, "kernels")

    (ours,), kernels = runs(HUBER)
    show(f"a first Huber and lasso run: {ours:.1f} s", kernels, "kernels")
    if other:
        (theirs,), _ = runs(HUBER, release=other)
        show(f"  against the other release's {theirs:.1f} s", ours / theirs, "×", at_most=0.5)

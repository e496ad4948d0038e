"""The manual's examples, its notebooks and the scripts in examples/ run, and print what they show.

A page shows output only after `>>>` in a `python` block, or after `$` in a `console` block. A block
whose first line is `# NAME.py` or `# NAME.toml` is also saved as that file, for later commands.
With REFRESH=1, an example that fails has its new output written into its page.
"""

import doctest
import os
import re
import runpy
import shlex
from pathlib import Path

import nbclient
import nbformat
import pytest

from bestreply.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
NOTEBOOKS = sorted(ROOT.glob("docs/notebooks/*.ipynb"))
#: The kinds of block that a page may hold. Only the first two may show output.
KINDS = ("python", "console", "sh", "toml", "{eval-rst}", "{toctree}", "{literalinclude}")
COMMAND = re.compile(r"(bestreply|pip|jupyter|make|python) ")
NUMBER = re.compile(r"-?\d+\.?\d*(?:e[-+]?\d+)?")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")


def name(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page):
    """The kind and the text of each block of code, and the number of lines above that text."""
    text = page.read_text(encoding="utf-8")
    for block in re.finditer(r"^ *```(\S*).*?\n(.*?)^ *```", text, re.S | re.M):
        yield block[1], block[2], text.count("\n", 0, block.start(2))


def examples(kind, text):
    """Each statement or command of a block, with the output that is shown for it."""
    if kind == "python":
        pieces = doctest.DocTestParser().parse(text)
        assert not "".join(p for p in pieces if isinstance(p, str)).strip(), "unchecked output"
        assert "+SKIP" not in text, "unchecked output"
        return [piece for piece in pieces if not isinstance(piece, str)]
    assert text.startswith("$ "), "unchecked output"
    found = []
    for command in re.finditer(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
        program, *arguments = shlex.split(command[1], comments=True)
        assert program == "bestreply"
        line = text.count("\n", 0, command.start())
        found.append(doctest.Example(f"_ = _command({arguments})", command[2], lineno=line))
    return found


class Runner(doctest.DocTestRunner):
    """Keeps each output that differs from the one shown, with its place in the page."""

    def __init__(self):
        super().__init__(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
        self.stale = []

    def report_failure(self, out, test, example, got):
        super().report_failure(out, test, example, got)
        start = test.lineno + example.lineno + example.source.count("\n")
        shown = re.sub(r"^\n", "<BLANKLINE>\n", got, flags=re.M) if test.name == "python" else got
        self.stale.append((slice(start, start + example.want.count("\n")), shown))


def check(page, refresh=False):
    """Run a page's blocks in order, and compare all the output that they show."""
    names, runner = {"__name__": "__main__", "_command": main}, Runner()
    for kind, text, line in blocks(page):
        assert kind in KINDS, f"unchecked output in line {line}: use a python or a console block"
        if file := re.match(r"# (\w+\.(py|toml))\n", text):
            Path(file[1]).write_text(text, encoding="utf-8")
        if kind == "console" or (kind == "python" and ">>>" in text):
            test = doctest.DocTest(examples(kind, text), names, kind, page.name, line, None)
            runner.run(test, clear_globs=False)
            names.update(test.globs)
        elif kind == "python":
            exec(compile(text, page.name, "exec"), names)
        elif kind == "sh":
            assert all(map(COMMAND.match, text.splitlines())), f"unchecked output in line {line}"
    if refresh and runner.stale:
        lines = page.read_text(encoding="utf-8").splitlines(keepends=True)
        for place, output in reversed(runner.stale):
            lines[place] = [output]
        page.write_text("".join(lines), encoding="utf-8")
    assert not runner.failures, "an output differs: REFRESH=1 writes the new one into the page"


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_the_blocks_of_a_page(page):
    check(page, refresh=bool(os.environ.get("REFRESH")))


@pytest.mark.parametrize(
    "block",
    [
        "text\n1.013",
        "\n1.013",
        "sh\nbestreply list\n1.013",
        "console\n1.013",
        "python\n>>> print(1)\n1\n\n1.013",
        "python\n>>> print(1)  # doctest: +SKIP\n1.013",
    ],
)
def test_output_that_is_not_checked_fails(block):
    (page := Path("page.md")).write_text(f"```{block}\n```\n")
    with pytest.raises(AssertionError, match="unchecked output"):
        check(page)


def test_stale_output_fails_until_it_is_refreshed():
    code = "```python\n>>> print(1,\n...       '\\n\\n2', sep='')\n1.013\n>>> 3\n3\n\n```\n"
    (page := Path("page.md")).write_text(f"{code}\n```console\n$ bestreply list\n1.013\n```\n")
    with pytest.raises(AssertionError, match="an output differs"):
        check(page, refresh=True)
    check(page)
    assert page.read_text("utf-8").startswith(code.replace("1.013", "1\n<BLANKLINE>\n2"))
    assert "tug-of-war" in page.read_text("utf-8")


def prose(page):
    """The Markdown of a page or a notebook, without its blocks of code."""
    text = page.read_text(encoding="utf-8")
    if page.suffix == ".ipynb":
        cells = nbformat.reads(text, as_version=4).cells
        text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    return re.sub(r"^```.*?^```", "", text, flags=re.S | re.M)


def anchors(page):
    """The anchors that GitHub and the site both give a page's headings."""
    headings = re.findall(r"^#{1,3} (.+)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*PAGES, *NOTEBOOKS, ROOT / "CHANGELOG.md"], ids=name)
def test_links_lead_to_a_file_and_a_heading(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchors(target).count(anchor) == 1, link


def test_the_index_lists_every_page():
    index = (ROOT / "docs" / "index.md").read_text(encoding="utf-8")
    for page in {*PAGES[1:], *NOTEBOOKS} - {ROOT / "docs" / "index.md"}:
        place = page.relative_to(ROOT / "docs")
        assert f"\n{place.with_suffix('').as_posix()}\n" in index
        assert place.parts[0] == "reference" or f"({place.as_posix()})" in index


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_gives_the_answer_and_a_figure_as_in_the_gallery(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    answer = capsys.readouterr().out.splitlines()[-1]
    gallery = (ROOT / "docs" / "gallery.md").read_text(encoding="utf-8")
    assert answer.startswith("Answer:")
    assert f"> {answer}\n" in gallery
    assert Path(f"{script.stem}.png").exists()
    assert f"(images/gallery/{script.stem}.png)" in gallery
    assert f"{{literalinclude}} ../examples/{script.name}\n" in gallery


def results(notebook):
    """The words, and the numbers, of all that a notebook shows. A figure counts by its caption."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    texts = [
        output.get("text") or output["data"]["text/plain"] + "\n"
        for output in outputs
        if output.get("name") != "stderr" and output.get("data") != {}  # as a progress bar leaves
    ]
    text = "".join(texts)
    return NUMBER.sub(" ", text).split(), [*map(float, NUMBER.findall(text))]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=name)
def test_a_notebook_runs_and_gives_its_stored_outputs(path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(path, as_version=4)
    words, numbers = results(notebook)
    nbclient.execute(notebook)
    assert results(notebook) == (words, pytest.approx(numbers, rel=1e-3, abs=1e-7)), "make figures"
    assert "\\u001b" not in nbformat.writes(notebook)  # no escape codes

"""The manual's examples, its notebooks and the scripts in examples/ run as written."""

import doctest
import re
import runpy
from pathlib import Path

import nbclient
import nbformat
import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
NOTEBOOKS = sorted(ROOT.glob("docs/notebooks/*.ipynb"))
NUMBER = re.compile(r"-?\d+\.?\d*(?:e[-+]?\d+)?")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")


def name(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=name)
def test_the_python_blocks_of_a_page(page):
    names = {"__name__": "__main__"}
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for block in blocks(page):
        if ">>>" not in block:
            exec(compile(block, page.name, "exec"), names)
            continue
        test = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
        assert not runner.run(test, clear_globs=False).failed
        names.update(test.globs)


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


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_gives_the_answer_and_a_figure_as_in_the_gallery(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    answer = capsys.readouterr().out.splitlines()[-1]
    gallery = (ROOT / "docs" / "gallery.md").read_text(encoding="utf-8")
    assert answer.startswith("Answer:")
    assert f"> {answer}\n" in gallery
    assert Path(f"{script.stem}.png").exists()
    assert f"(images/gallery/{script.stem}.png)" in gallery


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

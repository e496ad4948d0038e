"""Figures and tables for a paper."""

import math
import re
import shutil
import string
import subprocess

import matplotlib as mpl
import pytest

from bestreply import Scenario, sweep
from bestreply.reports import latex_table, new_axes, plot_fit, plot_sweep, save_for_paper
from bestreply.reports.latex import _cell, escaped

NAMES = ["[a]", "*b", r"\input{c}", "d--e ``f'' !`", "γ ≤ λ", string.punctuation]


@pytest.fixture(scope="module")
def short():
    scenario = Scenario({"n": 10, "d": 1}, {"bounds": [0, 1]}, {"max_rounds": 1})
    return sweep(scenario, {"population.strategic": [0.5, 1], "population.n": [8, 9]}, 2)


def test_a_figure_is_a_column_wide_with_truetype_fonts_and_words(short, tmp_path):
    before, ax = dict(mpl.rcParams), plot_sweep(short, "population.strategic", ax=new_axes())
    pdf, tex = save_for_paper(ax, tmp_path / "a.pdf")
    content = pdf.read_bytes()
    assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", content)[1]) == pytest.approx(3.3 * 72)
    assert b"/Type3" not in content
    assert b"/FontFile2" in content
    assert dict(mpl.rcParams) == before
    shown = {text.get_text() for text in ax.findobj(mpl.text.Text) if text.get_visible()}
    assert {"strategic share", "agents, n = 8"} <= shown
    assert not any(word in text for text in shown for word in ("against", "cut", "population."))
    box, page = ax.get_tightbbox(), ax.figure.bbox
    assert min(box.x0, box.y0, page.x1 - box.x1, page.y1 - box.y1) >= 0
    caption = tex.read_text("utf-8")
    assert "8 of 8 runs were cut short" in caption
    assert "squared error over that of the best linear fit" in caption
    assert save_for_paper(ax, pdf)[1].read_text("utf-8") == caption


def test_what_a_title_said_is_in_the_caption_and_no_file_of_the_user_is_lost(tmp_path):
    ax = plot_fit(Scenario.load("mean-cycle").run(), new_axes())
    _, tex = save_for_paper(ax, tmp_path / "a.pdf", notes="50% sure.")
    assert r"in the last state of a cycle. 50\% sure." in tex.read_text("utf-8")
    (paper := tmp_path / "paper.tex").write_text("mine")
    with pytest.raises(ValueError, match="not written there by bestreply"):
        save_for_paper(ax, tmp_path / "paper.pdf")
    assert paper.read_text() == "mine"
    with pytest.raises(ValueError, match=r"must end in \.pdf"):
        save_for_paper(ax, tmp_path / "a.png")


def test_a_cell_has_students_interval_and_failed_runs_are_counted():
    values = iter([1.1, 1.2, 1.3, 1.5, 1.5, None])
    found = sweep(lambda seed, k: {"my_value": next(values) + 0}, {"k": ["a", "b"]}, 3)
    table = latex_table(found)
    assert r"k & runs & failed & my value \\" in table
    assert r"a & 3 & 0 & $1.20 \pm 0.25$ \\" in table  # 4.303 × 0.1 / √3
    assert r"b & 3 & 1 & $1.500 \pm 0$ \\" in table
    assert "1 of 6 runs failed" in table
    with pytest.raises(ValueError, match="no measure 'ratio'"):
        latex_table(found, "ratio")
    with pytest.raises(ValueError, match="give a sweep's Results"):
        latex_table(found.share("error"))


def test_differences_say_that_they_are_in_a_table_and_a_plot():
    found = sweep(lambda seed, k, n: {"v": n * len(k)}, {"k": ["a", "b&b"], "n": [1, 2]}, 2)
    less = found.differences("k", "b&b").query("n == 2")
    table = latex_table(less.set_index("n"))
    assert r"n & k & runs & difference in v \\" in table
    assert r"2 & a & 2 & $-4.000 \pm 0$ \\" in table
    assert r"less its pair with k = b\&b." in table
    assert plot_sweep(less, "n", "v", ax=new_axes()).get_ylabel() == "difference in v"
    assert "difference" not in latex_table(found)


def test_a_table_tells_scales_and_bounds_apart(short):
    assert "runs & cut short & ratio" in latex_table(short)
    scenario = Scenario({"n": 6, "d": 1}, play={"method": "direct"})
    table = latex_table(sweep(scenario, {"play.q": [1, 2], "game.bounds": [[0, 1], [-1, 2]]}, 2))
    assert re.findall(r"\((\d)\) & \((\d)\)", table) == [(a, b) for a in "12" for b in "12"]
    assert "Scale (1): Ratio: mean absolute error" in table
    assert "Reports (2): Bounds: {[}-1, 2{]}" in table


@pytest.mark.parametrize(
    ("figures", "cell"),
    [
        ((2.34, 0, 5.81), r"$2.3\ [0.0, 5.8]$"),
        ((12345, 11111, 13579), r"$12300 \pm 1200$"),
        ((-1e-4, -0.5001, 0.4999), r"$0.00 \pm 0.50$"),
        ((2.5e-9, 2.25e-9, 2.75e-9), r"$(2.50 \pm 0.25) \times 10^{-9}$"),
        ((0, 0, 0), r"$0 \pm 0$"),
        ((1.23456, math.nan, math.nan), "$1.235$"),
        ((math.inf, math.nan, math.nan), r"$\infty$"),
        ((math.nan,) * 3, "--"),
    ],
)
def test_a_cell_has_the_digits_that_its_interval_allows(figures, cell):
    assert _cell(*figures) == cell


def test_every_special_character_is_escaped():
    assert escaped("#$%&_{}") == r"\#\$\%\&\_\{\}"
    assert escaped("\\^~") == r"\textbackslash{}\textasciicircum{}\textasciitilde{}"
    assert escaped("<|>`") == r"\textless{}\textbar{}\textgreater{}\textasciigrave{}"
    assert escaped('[*]"\n\n---é') == r"{[}{*}{]}\texttt{\char34}  -{}-{}-é"


@pytest.mark.skipif(not all(map(shutil.which, ("pdflatex", "pdftotext"))), reason="needs TeX")
def test_latex_prints_names_as_they_were_written(tmp_path):
    table = latex_table(sweep(lambda seed, name: {"a&b": 1.0}, {"name": NAMES}, 2))
    start = r"\documentclass{article}\usepackage[T1]{fontenc}\begin{document}"
    (tmp_path / "a.tex").write_text(start + table + r"\end{document}", "utf-8")
    for command in ["pdflatex", "-halt-on-error", "a.tex"], ["pdftotext", "-raw", "a.pdf"]:
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    printed = "".join((tmp_path / "a.txt").read_text("utf-8").split())
    for name in [*NAMES, "a&b"]:
        assert "".join(name.split()) in printed.replace("’", "'")

"""A printout, as text and as a notebook shows it."""

from xml.etree import ElementTree

from IPython.core.formatters import DisplayFormatter

from bestreply.support.printout import Bullets, Facts, Heading, Printable, Printout, Table


def everywhere(text):
    parts = [text, Facts([(text, text)]), Heading(text), Table([text], [[text]]), Bullets([text])]
    return Printout(text, parts)


def test_text_is_aligned():
    facts = Facts([("risk", "1"), ("guarantees", "a"), ("", "b")])
    table = Table(["n", "cost of\nlying", "end"], [["10", "0.5", "rest"], ["2", "1", ""]], [0])
    parts = [facts, Heading("Mixes"), table, Heading(), "A note.", Bullets(["one"])]
    assert Printout("Title", parts).text().splitlines() == [
        "Title",
        "  risk        1",
        "  guarantees  a",
        "              b",
        "",
        "Mixes",
        "      cost of",
        "   n  lying    end",
        "  10  0.5      rest",
        "   2  1",
        "",
        "A note.",
        "  - one",
    ]


def test_lines_are_wrapped_only_on_request():
    parts = [Facts([("key", "word " * 30)])]
    assert len(Printout("", parts).text().splitlines()) == 2
    _, first, second = Printout("", parts, wrap=True).text().splitlines()
    assert len(first) <= 100
    assert first.index("word") == second.index("word")


def test_names_stay_text_in_every_part():
    name = "<b>R&D</b> $1 to $2"
    page = ElementTree.fromstring(everywhere(name).html())
    assert "".join(page.itertext()).count(name) == 8
    assert page.find(".//b") is None
    assert all(piece == "$" for piece in page.itertext() if "$" in piece)
    assert "mathjax_ignore" in page.get("class")


def test_a_notebook_breaks_words_but_no_figure():
    table = Table(["the rule", "mean ratio"], [["least squares", "1.02 ± 0.01"]], right=[1])
    cells = ElementTree.fromstring(table.html()).iter()
    assert [cell.text for cell in cells if "nowrap" in cell.get("style", "")] == ["1.02 ± 0.01"]


def test_a_notebook_cuts_a_long_table_and_says_so():
    printout = Printout("Title", [Table(["k"], [[str(k)] for k in range(1000)])])
    cells = ["".join(td.itertext()) for td in ElementTree.fromstring(printout.html()).iter("td")]
    assert cells[19:22] == ["19", "… 960 more rows, which print() shows", "980"]
    assert len(printout.text().splitlines()) == 1002


def test_ipython_words_a_result_once_for_both_forms():
    class Result(Printable):
        worded = 0

        def _printout(self):
            self.worded += 1
            return everywhere("text")

    result = Result()
    forms, _ = DisplayFormatter().format(result)
    DisplayFormatter().format([result])
    assert result.worded == 1
    assert forms == {"text/plain": str(result), "text/html": result._repr_html_()}

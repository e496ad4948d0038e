"""How a result shows itself: worded once, and laid out as text or as a notebook's tables."""

import html
import sys
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TypeAlias

_WIDTH = 100
#: A notebook shows this many of a long table's first rows, and as many of its last.
_END_ROWS = 20


@dataclass(frozen=True)
class Facts:
    """Pairs of a label and its text. An empty label goes on with the one above."""

    pairs: Sequence[tuple[str, str]]

    def lines(self, wrap: bool) -> list[str]:
        """As text."""
        width = max((len(label) for label, _ in self.pairs), default=0)
        return [
            _filled(text, wrap, f"  {label:<{width}}  ", " " * (width + 4))
            for label, text in self.pairs
        ]

    def html(self) -> str:
        """As a table."""
        rows = [_cell("th", label) + _cell("td", text) for label, text in self.pairs]
        return f"<table>{_body(rows, 2)}</table>" if rows else ""


@dataclass(frozen=True)
class Table:
    """Cells under `headings`, in which a newline breaks the line of text.

    The columns at the positions `right` are set flush right.
    """

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    right: Sequence[int] = ()

    def lines(self, wrap: bool) -> list[str]:
        """As aligned columns, which are never wrapped."""
        upward = zip_longest(*(text.split("\n")[::-1] for text in self.headings), fillvalue="")
        rows = [*reversed([*upward]), *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        forms = [f"{'>' if k in self.right else '<'}{width}" for k, width in enumerate(widths)]
        return [("  " + "  ".join(map(format, row, forms))).rstrip() for row in rows]

    def html(self) -> str:
        """As a table."""

        def cells(tag: str, row: Sequence[str]) -> str:
            return "".join(_cell(tag, text, k in self.right) for k, text in enumerate(row))

        body = _body([cells("td", row) for row in self.rows], len(self.headings))
        return f"<table><thead><tr>{cells('th', self.headings)}</tr></thead>{body}</table>"


@dataclass(frozen=True)
class Bullets:
    """A list of sentences."""

    items: Sequence[str]

    def lines(self, wrap: bool) -> list[str]:
        """As text."""
        return [_filled(item, wrap, "  - ", "    ") for item in self.items]

    def html(self) -> str:
        """As a list."""
        return f"<ul>{''.join(f'<li>{_escaped(item)}</li>' for item in self.items)}</ul>"


@dataclass(frozen=True)
class Heading:
    """The start of a section: a blank line, and then the `text` if there is any."""

    text: str = ""

    def lines(self, wrap: bool) -> list[str]:
        """As text."""
        return ["", _filled(self.text, wrap)] if self.text else [""]

    def html(self) -> str:
        """As a bold line."""
        return _paragraph(f"<strong>{_escaped(self.text)}</strong>") if self.text else ""


#: A string is a paragraph.
Part: TypeAlias = str | Facts | Table | Bullets | Heading


class Printout:
    """All that a result says of itself, in plain text.

    Args:
        title: The first line.
        parts: What follows it.
        wrap: Whether long lines of text are broken.
        finding: The sentence that opens its page. By default, the title.
        about: What the page says next: the rule, the population and the bounds, each in words.
    """

    def __init__(
        self,
        title: str,
        parts: Iterable[Part] = (),
        wrap: bool = False,
        *,
        finding: str = "",
        about: Sequence[tuple[str, str]] = (),
    ) -> None:
        self.title, self.parts, self._wrap = title, tuple(parts), wrap
        self.finding, self.about = finding or title, Facts(about)

    def text(self) -> str:
        """For a console."""
        wrap = self._wrap
        lines = [_filled(self.title, wrap)]
        for part in self.parts:
            lines += [_filled(part, wrap, "", "  ")] if isinstance(part, str) else part.lines(wrap)
        return printable("\n".join(lines))

    def html(self) -> str:
        """For a notebook. It sets no colours, so it follows the theme."""
        parts = "\n".join(
            _paragraph(_escaped(part)) if isinstance(part, str) else part.html()
            for part in (Heading(self.title), *self.parts)
        )
        return f'<div class="bestreply tex2jax_ignore mathjax_ignore">\n{parts}\n</div>'


class Displayable:
    """What a notebook shows by its `_printout`, which must start no long work."""

    def _printout(self) -> Printout:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return self._printout().html()

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        """IPython takes both forms from here, so they are worded once and agree."""
        printout = self._printout()
        return {"text/plain": printout.text(), "text/html": printout.html()}


class Printable(Displayable):
    """A result of which `print` shows the same."""

    def __str__(self) -> str:
        return self._printout().text()


def printable(text: str) -> str:
    """`text`, with escapes for the letters that the console lacks, as in a user's own names."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _filled(text: str, wrap: bool, first: str = "", later: str = "") -> str:
    if not wrap:
        return first + text
    return textwrap.fill(
        text, _WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False
    )


def _escaped(text: str) -> str:
    """Some viewers heed no class that turns MathJax off, but none pairs dollars across elements."""
    return html.escape(text, quote=False).replace("$", "<span>$</span>")


def _paragraph(markup: str) -> str:
    return f'<p style="margin:0.5em 0">{markup}</p>'


def _cell(tag: str, text: str, right: bool = False) -> str:
    style = f"text-align:{'right' if right else 'left'};vertical-align:top"
    style += ";white-space:nowrap" * (right and tag == "td")  # a figure stays with its interval
    return f'<{tag} style="{style}">{_escaped(text)}</{tag}>'


def _body(rows: list[str], columns: int) -> str:
    if (hidden := len(rows) - 2 * _END_ROWS) > 1:
        gap = f"… {hidden:,} more rows, which print() shows"
        cut = f'<td colspan="{columns}" style="text-align:left"><em>{gap}</em></td>'
        rows = [*rows[:_END_ROWS], cut, *rows[-_END_ROWS:]]
    return "<tbody>\n" + "".join(f"<tr>{row}</tr>\n" for row in rows) + "</tbody>"

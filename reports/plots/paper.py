"""Any plot as a figure for a paper: a PDF one column wide, and its words as a LaTeX caption."""

import os
import re
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ...support.checks import require_number
from ...support.figures import capitalised
from ...support.folder import Folder
from ..latex import escaped
from .legend import add_legend, legend_depth
from .style import save_with

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMN_INCHES = 3.3
#: The sizes of an axis's name and of all other text.
_LARGE, _SMALL = 8, 7
#: The least height of a row of plots, legends aside, as a share of one plot's width.
_FLATTEST = 0.75
_FIGURE = """\\begin{{figure}}
\\centering
\\includegraphics{{{file}}}
\\caption{{{caption}}}
\\end{{figure}}
"""


def save_for_paper(
    ax: "Axes",
    path: str | os.PathLike[str],
    width: float = COLUMN_INCHES,
    notes: Iterable[str] = (),
) -> list[Path]:
    """Restyle a plot for a paper, and write it as a PDF with TrueType fonts embedded.

    The title and the small print leave the plot. They become the caption of a LaTeX figure, in a
    `.tex` file beside the PDF. A file that is yours, or that you have edited, is never replaced.

    Args:
        ax: What a plotting function returned. Its whole figure is restyled, and stays so.
        path: Where to write. The name must end in .pdf.
        width: In inches.
        notes: More sentences for the caption.

    Returns:
        The paths of the two files.
    """
    if (path := Path(path)).suffix != ".pdf" or re.search(r"[\\{}%#]", path.name):
        raise ValueError(f"the name must end in .pdf, with none of \\{{}}%#; not {path.name!r}")
    require_number(width, "width", 1, 50)
    notes = [notes] if isinstance(notes, str) else notes
    folder = Folder(path.parent, "paper figure", [path.name, f"{path.stem}.tex"])
    with folder.drafts() as drafts:
        write_figure(ax, drafts / path.name, width, notes)
    return folder.written


def write_figure(
    ax: "Axes", path: Path, width: float = COLUMN_INCHES, notes: Iterable[str] = ()
) -> None:
    """Write the two files, with no check on what they replace."""
    plots = ax.figure.figure.axes
    words = [_take_words(plot) for plot in plots]
    if len(plots) > 1:
        words = [f"Panel {k}: {text}" for k, text in enumerate(words, 1) if text]
    _shrink(ax, width)
    save_with(ax, {"pdf.fonttype": 42}, path, dpi=300, metadata={"CreationDate": None})
    caption = escaped(" ".join(filter(None, [*words, *notes])))
    path.with_suffix(".tex").write_text(_FIGURE.format(file=path.name, caption=caption), "utf-8")


def _take_words(ax: "Axes") -> str:
    """Hide a plot's titles and small print, and return them. A second call finds them again."""
    from matplotlib.text import Text

    titles = {ax.get_title(side) for side in ("left", "center", "right")} - {""}
    texts = [text for text in ax.get_children() if isinstance(text, Text)]
    texts = [text for text in texts if text not in ax.texts and text.get_text() in titles]
    texts += [text for text in ax.texts if text.get_gid() == "notes"]
    for text in texts:
        text.set_visible(False)
    sentences = [" ".join(text.get_text().split()).removesuffix(".") for text in texts]
    return " ".join(f"{capitalised(sentence)}." for sentence in sentences if sentence)


def _shrink(ax: "Axes", width: float) -> None:
    """Fit the figure and its text to a width, and add the height that its legends then need."""
    from matplotlib.text import Text

    figure = ax.figure.figure
    rows, columns = grid.get_geometry() if (grid := ax.get_gridspec()) else (1, 1)
    below = rows * max(map(legend_depth, figure.axes)) / 72
    shape = max(
        (figure.get_figheight() - below) / figure.get_figwidth(), _FLATTEST * rows / columns
    )
    height = shape * width
    figure.set_size_inches(width, height)
    for text in figure.findobj(Text):
        text.set_fontsize(min(float(text.get_fontsize()), _SMALL))
    legends = [plot.get_legend() for plot in figure.axes]
    ours = [legend for legend in legends if legend and legend.get_gid() == "below"]
    for legend in ours:
        legend.set_in_layout(False)  # at its old size, it would leave the plot no room
    for plot in figure.axes:
        plot.tick_params(which="both", labelsize=_SMALL)
        for name, inches in (plot.xaxis.label, width / columns), (plot.yaxis.label, height / rows):
            letters = max(int(15 * (inches - 0.4)), 12)
            name.set(text=textwrap.fill(name.get_text(), letters), fontsize=_LARGE)
    figure.draw_without_rendering()
    for legend in ours:
        add_legend(legend.axes, [], _SMALL)
    figure.set_figheight(height + rows * max(map(legend_depth, figure.axes)) / 72)

"""One HTML file that needs nothing else: what the audit's page and a run's page share."""

import base64
import io
import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..audits.wording.figures import figure
from ..tables.write import replacing
from .style import new_axes, shown

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

MOST_AGENTS = 200


class Picture(NamedTuple):
    """A plot as a data address, with the words that go round it."""

    source: str
    title: str
    caption: str


def page_axes(height: float = 4.1) -> "Axes":
    """Axes small enough for their text to be read on a phone."""
    return new_axes((4.7, height))


def picture(ax: "Axes", title: str, caption: str) -> Picture:
    """The plot as an SVG image, in which no script can run and the browser draws the text."""
    from matplotlib import rc_context

    ax.set_title("", loc="left")
    buffer, root = io.BytesIO(), ax.figure.figure
    settings = {"svg.fonttype": "none", "svg.hashsalt": "bestreply"}
    with rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        root.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    encoded = base64.b64encode(buffer.getvalue()).decode()
    return Picture(f"data:image/svg+xml;base64,{encoded}", title, caption)


def agent_table(agents: "pd.DataFrame", headings: dict[str, str], by: list[str]) -> dict[str, Any]:
    """The columns `headings`, sorted by `by[0]`.

    A long table keeps the highest in each of `by`, and the lowest in the last.
    """
    kept, note = np.arange(len(agents)), ""
    if len(agents) > MOST_AGENTS:
        ends = [*(-agents[column].to_numpy() for column in by), agents[by[-1]].to_numpy()]
        kept = np.unique(
            [np.argsort(end, kind="stable")[: MOST_AGENTS // len(ends)] for end in ends]
        )
        note = f"Only the {len(kept)} most affected of the {len(agents):,} agents are listed."
    part = agents.iloc[kept].sort_values(by[0], ascending=False, kind="stable")
    rows = [
        [_cell(name, figured=False), *(_cell(value) for value in values)]
        for name, *values in part[list(headings)].itertuples(name=None)
    ]
    return {
        "headings": [str(agents.index.name).title(), *headings.values()],
        "rows": rows,
        "note": note,
    }


def _cell(value: Any, figured: bool = True) -> dict[str, Any]:
    if isinstance(value, str) or not figured:
        return {"text": shown(value, 120), "number": None}
    return {"text": figure(value), "number": float(value)}


def write_page(template: str, path: str | os.PathLike[str], **content: Any) -> Path:
    """Fill in a template, with every value escaped, and write it to `path`."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with replacing(path) as file:
        file.write(environment.get_template(template).render(content))
    return Path(path).expanduser()


def check_page_name(path: str | os.PathLike[str]) -> None:
    """Refuse a name that is not a page's, such as that of the table it was made from."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"a page's name must end in .html, not {os.fspath(path)!r}")

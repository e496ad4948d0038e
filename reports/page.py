"""One HTML file that needs nothing else: what all pages share."""

import base64
import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..sim.results.profile import Profile
from ..support.arrays import Indices
from ..tables.write import replacing
from .columns import packed
from .hover import readings
from .legend import fonts_unchecked
from .numbers import number, typeset
from .scene import scene_of
from .style import new_axes
from .table import long_table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

#: A page holds at most this many agents and as many rows, and this many rows of one agent.
MOST_AGENTS, MOST_OWN_ROWS = 200_000, 1000


class Picture(NamedTuple):
    """A plot as a data address, with the words round it and the values under the pointer."""

    source: str
    title: str
    caption: str
    readings: Sequence[dict[str, Any]] = ()


def page_axes(height: float = 4.1) -> "Axes":
    """Axes small enough for their text to be read on a phone."""
    return new_axes((4.7, height))


def picture(ax: "Axes", title: str, caption: str) -> Picture:
    """The plot as an SVG image, in which no script can run and the browser draws the text."""
    from matplotlib import rc_context

    ax.set_title("", loc="left")
    buffer, root = io.BytesIO(), ax.figure.figure
    settings = {"svg.fonttype": "none", "svg.hashsalt": "bestreply"}
    with rc_context(settings), fonts_unchecked():  # type: ignore[arg-type]
        root.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    encoded = base64.b64encode(buffer.getvalue()).decode()
    return Picture(f"data:image/svg+xml;base64,{encoded}", title, caption, readings(ax))


class Harm(NamedTuple):
    """The table's `column` of harms: rises from the `honest` value of an `error`, `if_` so."""

    column: str
    error: str
    honest: float
    if_: str


class Subject(NamedTuple):
    """The `result` in which a picked agent is drawn, its `harm`, and the names of the axes.

    `names` are those by which the result knows the table's agents, if not the table's own.
    """

    result: Profile
    harm: Harm
    label: str = "label"
    features: Sequence[str] = ()
    names: np.ndarray | None = None


def agent_table(
    agents: "pd.DataFrame", headings: dict[str, str], by: list[str], subject: Subject | None = None
) -> dict[str, Any]:
    """The columns `headings`, sorted by `by[0]`. With a `subject`, an agent's rows can be shown.

    Past `MOST_AGENTS` it keeps the highest in each of `by`, and the lowest in the last.
    """
    kept, note = np.arange(len(agents)), ""
    if len(agents) > MOST_AGENTS:
        ends = [*(-agents[column].to_numpy() for column in by), agents[by[-1]].to_numpy()]
        kept = np.unique(
            [np.argsort(end, kind="stable")[: MOST_AGENTS // len(ends)] for end in ends]
        )
        note = f"Only the {len(kept):,} most affected of the {len(agents):,} agents are here."
    order = kept[np.argsort(-agents[by[0]].to_numpy()[kept], kind="stable")]
    columns = {str(agents.index.name).title(): agents.index.to_series()}
    table = long_table(columns | {text: agents[key] for key, text in headings.items()}, order)
    drawn = None
    if subject:
        harm = subject.harm._asdict() | {"column": 1 + list(headings).index(subject.harm.column)}
        drawn = _rows_by_agent(subject, agents.index.to_numpy(), order) | {"harm": harm}
    return table | {"note": note, "drawn": drawn}


def _rows_by_agent(subject: Subject, called: np.ndarray, order: Indices) -> dict[str, Any]:
    """The result's scene, and the rows of each agent in `order`, one agent after another."""
    import pandas as pd

    result, people = subject.result, subject.result.people
    known = called if subject.names is None else subject.names
    own, listed = (pd.Index(names, tupleize_cols=False) for names in (people.names, known))
    position = listed.get_indexer(own)
    scene = scene_of(result, subject.label, subject.features, called[position])
    rank = np.full(len(called), len(order))
    rank[order] = np.arange(len(order))
    ranks = rank[position[people.owner]]
    sizes = np.bincount(ranks, minlength=len(order) + 1)[:-1]
    rows = np.argsort(ranks, kind="stable")[: sizes.sum()]
    limits = np.arange(1, MOST_OWN_ROWS + 1)
    totals = np.cumsum(len(sizes) - np.searchsorted(np.sort(sizes), limits))
    most = max(int(np.count_nonzero(totals <= MOST_AGENTS)), 1)
    rows = rows[np.arange(len(rows)) - np.repeat(sizes.cumsum() - sizes, sizes) < most]
    return {
        "scene": scene.still,
        "frame": scene.frame(result.reports, result.outcome.predictions),
        "notes": scene.notes,
        "sizes": packed(sizes),
        "most": most,
        "rows": {name: packed(column[rows]) for name, column in scene.every_row().items()},
    }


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
    environment.filters |= {"number": number, "typeset": typeset}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    content = {"agents": None, "replay": None, "notes": (), "pictures": ()} | content
    with replacing(path) as file:
        file.write(environment.get_template(template).render(content))
    return Path(path).expanduser()


def check_page_name(path: str | os.PathLike[str]) -> None:
    """Refuse a name that is not a page's, such as that of the table it was made from."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"a page's name must end in .html, not {os.fspath(path)!r}")

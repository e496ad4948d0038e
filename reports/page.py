"""A result's page: one HTML file that needs nothing else."""

import base64
import hashlib
import io
import os
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..support.figures import capitalised
from ..support.printout import Bullets, Facts, Heading, Part, Printout
from .panels.columns import number, packed, typeset
from .plots.legend import measure_in_silence

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

#: Of a longer line, evenly spaced points can be read. All lines together have ten times this.
_MOST_POINTS = 1500
#: Text stays text, and one plot always gives the same file. Matplotlib takes these only globally.
_SVG: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "bestreply"}
_SVG_LOCK = threading.Lock()
_SEAL = "<!-- SHA-256 of the above: "


class Panels(NamedTuple):
    """What a page has besides a printout and plots.

    Attributes:
        introduction: A paragraph under the finding.
        folded: By heading, parts that open on a click.
        points: The `long_table` of a grid's points.
        agents: An `agent_table`.
        replay: What `replay` gives.
    """

    introduction: str = ""
    folded: Mapping[str, Sequence[Part]] = {}
    points: dict[str, Any] | None = None
    agents: dict[str, Any] | None = None
    replay: dict[str, Any] | None = None


class Picture(NamedTuple):
    """A plot as a data address, with the words round it and the values under the pointer."""

    source: str
    title: str
    caption: str
    readings: Sequence[dict[str, Any]]


def footer(kind: str = "") -> str:
    """The line by which a kind of page is known again. Up to release 0.2.0 it named no kind."""
    named = f' data-kind="{kind}"' if kind else ""
    return f'<footer class="small"{named}>Made with bestreply.</footer>'


def page_text(printout: Printout, panels: Panels, **content: Any) -> str:
    """Fill in the template, with every value escaped.

    The `content` is the page's `title`, `pictures`, `notes` and `footer`.
    """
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
    sections = _sections(printout)
    # Headings with one paragraph are questions with their answers, and come before the plots.
    answers = [(text, parts) for text, parts in sections if text and [*map(type, parts)] == [str]]
    sections = [section for section in sections if section not in answers]
    # A list that closes a printout is its small print, and comes last.
    closing = [sections.pop()] if sections and isinstance(sections[-1][1][0], Bullets) else []
    text = environment.get_template("page.html").render(
        content | panels._asdict(),
        finding=printout.finding,
        rest=printout.title.partition(printout.finding)[2].strip(),
        about=printout.about,
        answers=answers,
        sections=sections,
        closing=closing,
    )
    return (
        f"{text}{_SEAL}{hashlib.sha256(text.encode(errors='backslashreplace')).hexdigest()} -->\n"
    )


def refuse_edited(path: str | os.PathLike[str]) -> None:
    """Refuse to replace a page that no longer ends in its own digest. 0.2.0's have none."""
    if (file := Path(path).expanduser()).is_file():
        text, sealed, digest = file.read_bytes().rpartition(_SEAL.encode())
        if sealed and digest != f"{hashlib.sha256(text).hexdigest()} -->\n".encode():
            raise ValueError(f"{path} has been edited. Move it, or name another file.")


def _sections(printout: Printout) -> list[tuple[str, list[Part]]]:
    """A printout's parts by heading, without what the top of the page has said."""
    title, finding = printout.title, printout.finding
    said = finding in title or title.lower() in finding.lower()
    opening: list[Part] = [] if said else [f"{capitalised(title).removesuffix('.')}."]
    sections = [("", opening)]
    for part in printout.parts:
        if isinstance(part, Facts):
            part = Facts([pair for pair in part.pairs if pair not in printout.about.pairs])
        if not isinstance(part, Heading):
            sections[-1][1].append(part)
        elif part.text:
            sections.append((part.text.removesuffix(":"), []))
    return [(heading, parts) for heading, parts in sections if parts]


def picture(ax: "Axes", caption: str) -> Picture:
    """The plot as an SVG image, in which no script can run and the browser draws the text.

    Its title is taken off it, to become a heading.
    """
    from matplotlib import rcParams

    title, buffer = " ".join(ax.get_title("left").split()), io.BytesIO()
    ax.set_title("", loc="left")
    measure_in_silence(__name__)
    with _SVG_LOCK:  # `rc_context` would use `catch_warnings`, which is not safe in threads
        before = {key: rcParams[key] for key in _SVG}
        rcParams.update(_SVG)
        try:
            ax.figure.figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
        finally:
            rcParams.update(before)
    encoded = base64.b64encode(buffer.getvalue()).decode()
    return Picture(f"data:image/svg+xml;base64,{encoded}", title, caption, _readings(ax))


def _readings(ax: "Axes") -> list[dict[str, Any]]:
    """For each line of a figure that has been drawn: its name, its axes, and its points.

    `left` and `top` are shares of the image's width and height.
    """
    figure, found = ax.figure.figure, []
    for axes in figure.axes:
        lines = [line for line in axes.lines if line.get_transform() == axes.transData]
        most = min(_MOST_POINTS, 1 + 10 * _MOST_POINTS // max(len(lines), 1))
        for line in lines if axes.axison else ():
            points = np.asarray(line.get_xydata())
            points = points[np.isfinite(points).all(axis=1)]
            if not len(points := points[:: 1 + (len(points) - 1) // most or 1]):
                continue
            places = (axes.transData - figure.transFigure).transform(points)
            name = str(line.get_label())
            found.append(
                {
                    "name": "" if name.startswith("_child") else name,
                    "left": places[:, 0].round(4).tolist(),
                    "top": (1 - places[:, 1]).round(4).tolist(),
                    "axes": [*_axis(axes.xaxis, points[:, 0]), *_axis(axes.yaxis, points[:, 1])],
                }
            )
    return sorted(found, key=lambda line: bool(line["name"]))  # of two on one spot, the last shows


def _axis(axis: "Axis", values: np.ndarray) -> list[dict[str, Any]]:
    """An axis's name and values: texts if its ticks are named, and nothing if it has none."""
    from matplotlib.ticker import FixedLocator

    name, ticks = axis.get_label_text(), np.asarray(axis.get_majorticklocs())
    if not len(ticks):
        return []
    if isinstance(axis.get_major_locator(), FixedLocator) and axis.get_scale() == "linear":
        texts = [label.get_text() for label in axis.get_majorticklabels()]
        if np.array_equal(ticks, np.arange(len(texts))):
            nearest = values.round().clip(0, len(texts) - 1).astype(int)
            return [{"name": name, "values": {"texts": [texts[k] for k in nearest]}}]
    return [{"name": name, "values": packed(values)}]

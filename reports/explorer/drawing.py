"""The explorer's two plots: the agents with their fits, and the gap by round."""

from typing import Any

import numpy as np
from bokeh import models
from bokeh.plotting import figure

from ...agents.strategy import is_honest
from ..plots.ballots import CORNERS
from ..plots.style import BLUE, GREEN, GREY, INK, ORANGE, PALE, PINK, RED, shown
from .frame import Frame
from .state import SHAPE, State

_FITS = ("cycle", RED, 22, 0.3), ("honest", BLUE, 30, 0.9), ("fit", RED, 22, 0.9)


class Drawing:
    """`plot` and `gaps`, which show one frame at a time."""

    def __init__(self, state: State) -> None:
        self._sources: dict[str, Any] = {}
        # Bounded ranges cannot pan, but the tool keeps a phone from scrolling under a drag.
        self.plot = plot = _figure("plot", state.window.T.tolist(), "pan", "scale_width")
        plot.update(width=1000, height=round(1000 * SHAPE), outline_line_color=None)
        plot.x_range.bounds = plot.y_range.bounds = "auto"
        plot.grid.visible, plot.xaxis.visible = False, state.drawing != "number"
        plot.patch(source=self._source("allowed"), fill_color="#f3f7fa", line_color=PALE)
        if state.drawing == "ballots":
            plot.axis.visible, corners = False, state.game["bounds"]["total"] * CORNERS
            names = [
                shown(n, 20)
                for n in state.people.coordinates or ("project 0", "project 1", "project 2")
            ]
            plot.text(
                *corners.T, names, anchor="center", y_offset=[16, 16, -16], text_font_size="14px"
            )
            plot.patch(*corners.T, fill_color="#f3f7fa", line_color=PALE)
        plot.line(source=self._source("lies"), color=PINK, alpha=0.5)
        for name, alpha in ("cycle reports", 0.4), ("reports", 1):
            plot.scatter(
                source=self._source(name),
                marker="x",
                size=11,
                line_width=2.5,
                color=PINK,
                alpha=alpha,
            )
        agents = self._source("agents", "size", "edge", "fill")
        plot.scatter(source=agents, size="size", line_color="edge", fill_color="fill", line_width=2)
        for name, colour, size, alpha in _FITS:
            look = {"source": self._source(name), "color": colour, "alpha": alpha}
            if state.people.dimensions:
                plot.scatter(marker="diamond", size=size, line_color="white", **look)
            else:
                plot.line(line_width=3, line_dash="dashed" if name == "honest" else "solid", **look)
        for name, marker, size in ("selected", "circle", 30), ("best", "square", 17):
            plot.scatter(
                source=self._source(name), marker=marker, size=size, color=None, line_color=INK
            )
        self.gaps = _figure("gap plot", [(0, 1), (0, 1)], "", "stretch_width")
        self.gaps.update(height=150, visible=False)
        self.gaps.xaxis.axis_label, self.gaps.yaxis.axis_label = "round", "largest gap"
        self.gaps.xaxis[0].ticker.min_interval = 1
        self.gaps.line(source=self._source("gaps"), color=RED, line_width=2)
        self.gaps.scatter(source=self._sources["gaps"], color=RED, size=5)

    def _source(self, name: str, *columns: str) -> Any:
        empty: Any = {key: [] for key in ("x", "y", *columns)}
        return self._sources.setdefault(name, models.ColumnDataSource(empty, name=name))

    def _put(self, name: str, places: Any, **columns: Any) -> None:
        x, y = np.array(places, dtype=float).reshape(-1, 2).T.copy()
        if len(x) or len(self._sources[name].data["x"]):
            self._sources[name].data = {"x": x, "y": y, **columns}

    def select(self, state: State) -> None:
        """Ring what is being dragged. That needs no frame, so it keeps up under a slow rule."""
        self._put("selected", state.places(state.people.y + state.lie)[state.row])

    def show(self, frame: Frame) -> None:
        """Draw a frame. With no result, only the truths are drawn."""
        people = frame.state.people
        edge = np.array([ORANGE, GREY, GREEN])[frame.gains[people.owner] + 1]
        fill = np.where(np.array([*map(is_honest, people.strategies)])[people.owner], "white", edge)
        size = np.sqrt(people.weight / people.weight.mean()) * (13 if len(edge) <= 50 else 8)
        columns = {"size": size.clip(6, 36), "edge": edge.tolist(), "fill": fill.tolist()}
        self._put("agents", frame.state.places(people.y), **columns)
        for name in self._sources.keys() - {"agents", "selected"}:
            self._put(name, frame.marks.get(name, []))
        self.gaps.visible = bool(gaps := frame.marks.get("gaps"))
        if gaps:
            self.gaps.x_range.end = 1.02 * max(gaps[-1][0], 5)
            self.gaps.y_range.end = 1.1 * max(gap for _, gap in gaps) or 1


def _figure(name: str, ranges: Any, tools: str, sizing: Any) -> Any:
    plot: Any = figure(name=name, x_range=ranges[0], y_range=ranges[1], tools=tools)
    plot.update(toolbar_location=None, sizing_mode=sizing)
    plot.axis.minor_tick_line_color = None
    return plot

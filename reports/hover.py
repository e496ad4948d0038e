"""The values behind a plot's points, and where on the image each lies."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .columns import packed

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

#: Of a longer line, evenly spaced points are kept. All lines together keep about ten times this.
_MOST_POINTS = 1500


def readings(ax: "Axes") -> list[dict[str, Any]]:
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

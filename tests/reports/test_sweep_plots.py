import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from bestreply.reports import new_axes, plot_advice_error, plot_sweep
from bestreply.scenarios import sweep


@pytest.fixture
def summary():
    ratio = np.array([1.3, 1.1, 1.2, 1.6, 1.4, np.nan])
    return pd.DataFrame(
        {
            "share": [1, 0.1, 0.5, 0.5, 0.1, 1],
            "rule": ["_ols"] * 3 + ["$a_$"] * 3,
            "runs": 10,
            "budget": [0, 0, 3, 0, 0, 0],
            "error": [0, 0, 0, 0, 0, 10],
            "ratio": ratio,
            "ratio_low": ratio - 0.1,
            "ratio_high": ratio + 0.1,
            "bound": [3, 2, 2.5, 4, 4, 4],
        }
    )


def points(ax, kind):
    return [line.get_xydata().tolist() for line in ax.lines if line.get_gid() == kind]


@pytest.mark.parametrize("by", ["rule", ["rule"], None])
def test_a_curve_for_each_group_with_its_band(summary, by):
    ax = plot_sweep(summary, "share", by=by, ax=new_axes())
    assert points(ax, "curve")[0] == [[0.1, 1.1], [0.5, 1.2], [1, 1.3]]
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == pytest.approx((1.0, 1.4))
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == ["_ols", "$a_$"]
    ax.figure.savefig(io.BytesIO())


def test_runs_that_did_not_settle_are_marked_and_counted(summary):
    ax = plot_sweep(summary, "share", ax=new_axes())
    assert points(ax, "partial") == [[[0.5, 1.2]]]
    assert points(ax, "none") == [[[1, 0]]]
    notes = ax.texts[0].get_text().replace("\n", " ")
    assert "3 of 60 runs were cut short" in notes
    assert "10 of 60 runs failed" in notes


def test_a_plot_names_its_scale_and_mixes_none(summary):
    one = summary.assign(risk_name="squared error", benchmark="linear fit")
    notes = plot_sweep(one, "share", ax=new_axes()).texts[0].get_text()
    assert notes.startswith("Mean squared error over that of the best linear fit.")
    for key in ("risk_name", "benchmark"):
        two = one.assign(**{key: ["a"] * 3 + ["b"] * 3})
        with pytest.raises(ValueError, match="ratio is on different scales"):
            plot_sweep(two, "share", ax=new_axes())
        plot_sweep(two[3:], "share", ax=new_axes())


def test_text_keys_are_categories(summary):
    ax = plot_sweep(summary.set_index(["rule", "share"]), "rule", by="share", ax=new_axes())
    assert [label.get_text() for label in ax.get_xticklabels()] == ["_ols", "$a_$"]
    ax.figure.savefig(io.BytesIO())


def test_a_second_call_adds_a_distinct_curve(summary):
    ax, part = new_axes(), summary[:3]
    plot_sweep(part, "share", "bound", ax=plot_sweep(part, "share", ax=ax))
    assert len({line.get_color() for line in ax.lines if line.get_gid() == "curve"}) == 2
    assert {"ratio", "bound"} <= {text.get_text() for text in ax.get_legend().get_texts()}


def test_the_bound_is_drawn_over_the_ratio(summary):
    ax = plot_advice_error(summary, "share", "rule", new_axes())
    dashed = [list(line.get_ydata()) for line in ax.lines if line.get_linestyle() == "--"]
    assert dashed == [[2, 2.5, 3], [4, 4, 4]]


def test_what_cannot_be_drawn_is_named(summary):
    with pytest.raises(ValueError, match="no column 'shares'"):
        plot_sweep(summary, "shares", ax=new_axes())
    with pytest.raises(ValueError, match="no column 'bound'"):
        plot_advice_error(summary.drop(columns="bound"), "share", ax=new_axes())
    with pytest.raises(ValueError, match="other swept keys"):
        plot_sweep(summary, "share", by="runs", ax=new_axes())
    with pytest.raises(ValueError, match="must hold numbers"):
        plot_sweep(summary, "share", "rule", ax=new_axes())


def test_a_measure_that_does_not_apply_is_not_marked_as_a_failure(summary):
    ax = plot_sweep(summary.assign(error=0), "share", ax=new_axes())
    assert points(ax, "curve")[1] == [[0.1, 1.4], [0.5, 1.6]]
    assert not points(ax, "none")


@pytest.mark.parametrize("keys", [{"y": "v", "statistic": "median"}, {"y": "v_median"}])
def test_medians_come_with_their_quartiles_and_say_so(keys):
    results = sweep(lambda seed, k: {"v": k * (seed % 100) ** 3}, {"k": [1, 2]}, 9)
    ax = plot_sweep(results, "k", ax=new_axes(), **keys)
    low, middle, high = np.percentile(results.runs["v"][:9], [25, 50, 75])
    assert points(ax, "curve") == [[[1, middle], [2, 2 * middle]]]
    assert {*ax.collections[0].get_paths()[0].vertices[:, 1]} == {low, high, 2 * low, 2 * high}
    assert ax.get_ylabel() == "median v"
    assert "middle half of the runs" in ax.texts[0].get_text()
    with pytest.raises(ValueError, match='must be "mean" or "median"'):
        plot_sweep(results, "k", "v", statistic="mode")


FIGURES = {
    "plain": lambda: Figure().add_subplot(),
    "constrained": lambda: Figure(layout="constrained").add_subplot(),
    "by hand": lambda: Figure().add_axes((0.1, 0.11, 0.8, 0.75)),
    "upper of two": lambda: Figure((6, 8)).subplots(2)[0],
}


@pytest.mark.parametrize(
    ("figure", "count", "x"),
    [("upper of two", 2, "share"), *((name, 12, "place") for name in [*FIGURES][:3])],
)
def test_a_legend_is_whole_and_covers_nothing(figure, count, x):
    names = [f"{'_a rule with $ a long name ' * (k % 5)}{k}" for k in range(count)]
    rows = [(name, k, f"a place with a long name {k}", k) for name in names for k in range(4)]
    summary = pd.DataFrame(rows, columns=["rule", "share", "place", "ratio"])
    ax = FIGURES[figure]()
    for part in summary[:4], summary[4:]:
        plot_sweep(part, x, by="rule", ax=ax)
    if figure == "plain":
        ax.figure.tight_layout()
    ax.figure.draw_without_rendering()
    legend, page = ax.get_legend().get_window_extent(), ax.figure.bbox
    assert [text.get_text().replace("\n", " ") for text in ax.get_legend().get_texts()] == names
    assert legend.y1 < ax.xaxis.get_tightbbox().y0
    assert not any(legend.overlaps(other.bbox) for other in ax.figure.axes)
    assert page.contains(*legend.p0)
    assert page.contains(*legend.p1)
    assert ax.bbox.height > 2 * ax.figure.dpi

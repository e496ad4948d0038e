import io

import numpy as np
import pandas as pd
import pytest

from bestreply.reports import new_axes, plot_advice_error, plot_sweep


@pytest.fixture
def summary():
    ratio = np.array([1.3, 1.1, 1.2, 1.6, 1.4, np.nan])
    return pd.DataFrame(
        {
            "share": [1, 0.1, 0.5, 0.5, 0.1, 1],
            "rule": ["_ols"] * 3 + ["$a_$"] * 3,
            "runs": 10,
            "equilibrium": [10, 10, 7, 10, 10, 0],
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
    assert "13 of 60" in ax.texts[0].get_text().replace("\n", " ")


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
    ax = plot_sweep(summary.assign(equilibrium=10), "share", ax=new_axes())
    assert points(ax, "curve")[1] == [[0.1, 1.4], [0.5, 1.6]]
    assert not points(ax, "none")

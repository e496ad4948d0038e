import io
import subprocess
import sys

import numpy as np
import pytest

from bestreply.agents import BestResponse, Damped, Honest, Population
from bestreply.games import (
    ERM,
    Game,
    Impartial,
    LinearMap,
    LpRegression,
    Poisson,
    Regression,
    TrimmedMean,
)
from bestreply.reports import (
    new_axes,
    plot_fit,
    plot_gap,
    plot_improvement_graph,
    plot_orbit,
    plot_reports,
    save_run_plots,
    write_run_page,
)
from bestreply.reports.panels.replay import replay
from bestreply.scenarios import sweep, synthetic, write_table
from bestreply.sim import (
    Join,
    Leave,
    RandomOrder,
    Simulator,
    Simultaneous,
    equilibrium,
    improvement_graph,
)

GAME = Game(LpRegression(), (0, 1))


def play(people, game=GAME, **options):
    return Simulator(game, people, **options).run()


def cycling():
    return play(Population([0, 1]), Game(LinearMap([[1, -1], [1, 1]]), (0, 1)), start=[0, 0])


def words(ax):
    return " ".join(" ".join(text.get_text().split()) for text in ax.texts)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_the_fit_plot_draws_truth_reports_and_both_fits():
    ax = plot_fit(play(Population([0.5, 0.4])), new_axes())
    drawn = [line.get_ydata() for line in ax.lines]
    np.testing.assert_allclose(drawn, [[0.4, 0.5], [0, 1], [0.45, 0.45], [0.5, 0.5]], atol=1e-12)
    assert legend(ax) == ["truth", "report", "fit to the truth", "fit to the reports"]


def test_one_feature_is_the_horizontal_axis():
    run = play(synthetic(20, 1))
    x, z = plot_fit(run, new_axes()).lines[3].get_data()
    np.testing.assert_array_equal(x, np.sort(run.people.x[:, 0]))
    np.testing.assert_allclose(z, np.polyval(np.polyfit(run.people.x[:, 0], run.reports, 1), x))


def test_a_linked_fit_is_drawn_as_its_curve():
    # Two places, so each fit passes through the mean report at both.
    people = Population([1, 3, 16, 48], [0, 0, 4, 4], strategy=[Honest()] * 3 + [BestResponse()])
    run = play(people, Game(Regression(Poisson()), (0, 200)))
    scene, *_, last = (frames := replay(run))["scenes"] + frames["frames"]
    honest, bent = (line.get_data() for line in plot_fit(run, new_axes()).lines[2:])
    for (x, z), growth in (
        (honest, 16),
        (bent, 24),
        ((scene["along"], scene["honest"]), 16),
        ((scene["along"], last["fit"]), 24),
    ):
        assert (x[0], x[-1], len(x) > 100) == (0, 4, True)
        np.testing.assert_allclose(z, 2 * growth ** (np.array(x) / 4), rtol=1e-4)
    assert "mean Poisson deviance" in last["error"]


def test_the_rows_of_a_shared_item_make_one_point():
    people = Population([1, 0, 1, 0, 1, 1], owner=list("aabbcc"), item=list("xyxyxy"))
    ax = plot_fit(equilibrium(Game(ERM("labelings")), people), new_axes())
    drawn = [line.get_ydata() for line in ax.lines]
    np.testing.assert_allclose(drawn, [[1 / 3, 1], [1 / 3, 1], [0, 1], [0, 1]])


def test_no_line_joins_the_items_of_a_panel_or_the_fits_of_an_impartial_rule():
    panel = Population([1, 2, 6, 4, 5], item=list("aaabb"))
    for rule, people in (TrimmedMean(0), panel), (Impartial(TrimmedMean(0)), synthetic(5, 1)):
        run = Simulator(Game(rule), people).run()
        assert {line.get_linestyle() for line in plot_fit(run, new_axes()).lines} == {"None"}


def test_many_rows_are_sampled_and_the_plot_says_so():
    run = play(synthetic(3000, 4))
    ax = plot_fit(run, new_axes())
    assert len(ax.lines[0].get_xdata()) == 1500
    assert "1,500 of the 3,000 rows" in words(ax)
    np.testing.assert_array_equal(*ax.lines[2].get_data())  # the honest fit is the diagonal
    assert f"30 of the {run.trace['row'].nunique():,} rows" in words(plot_reports(run, new_axes()))


def test_an_unsettled_state_is_not_called_an_equilibrium():
    stopped = Simulator(GAME, Population([0.5, 0.5001])).run(max_rounds=3)
    assert "unsettled" in plot_fit(stopped, new_axes()).get_title("left")
    assert "cycle" in plot_fit(cycling(), new_axes()).get_title("left")


def test_reports_follow_the_trace():
    ax = plot_reports(play(Population([0.4, 0.5])), new_axes())
    np.testing.assert_allclose(ax.lines[0].get_xydata().T, [range(5), [0.4, 0.3, 0.1, 0, 0]])


def test_agents_are_followed_through_events_that_renumber_rows():
    people = Population([0.2, 0.4, 0.9], owner=["a", "b", "c"])
    run = play(people, events=[Leave(["a"]), Join(Population([0.7], owner=["d"]))])
    ax = plot_reports(run, new_axes())
    assert legend(ax) == ["a", "b", "c", "d"]
    colour = ax.get_legend().legend_handles[2].get_color()
    ends = [line.get_ydata()[0] for line in ax.lines[1::2] if line.get_color() == colour]
    assert ends == [phase.reports[phase.people.position("c")] for phase in run.phases]
    marks = [line.get_xdata()[0] for line in ax.lines if line.get_linestyle() == ":"]
    assert marks == [phase.began for phase in run.phases[1:]]


def test_a_cut_trace_is_not_drawn_past_its_end():
    run = play(Population([0.5, 0.51]), trace_limit=10)
    ax = plot_reports(run, new_axes())
    assert ax.lines[0].get_xdata().max() <= 5 < run.rounds
    assert "cut short" in words(ax)
    assert np.isnan(plot_gap(run, new_axes()).lines[0].get_ydata()[6:-1]).all()


def test_the_gap_is_the_historys_and_a_zero_stays_on_the_log_scale():
    run = play(Population([0.4, 0.5]))
    ax = plot_gap(run, new_axes())
    assert ax.get_yscale() == "log"
    np.testing.assert_allclose(ax.lines[0].get_ydata(), run.history["gap"], atol=1e-9)
    assert ax.lines[0].get_ydata().min() > 0


def test_the_gap_falls_along_the_predicted_rate_where_that_applies():
    game, people = Game(LinearMap([[1, 0.9], [0.9, 1]]), (0, 1)), Population([0.9, 0.92])

    def predicted(people, *how, rounds=None):
        ax = plot_gap(Simulator(game, people, *how).run(rounds), new_axes())
        return ax.lines[0], [line for line in ax.lines if line.get_linestyle() == ":"]

    damped = people.replace(strategy=Damped(0.5))
    for rate, (gap, (line,)) in [
        (0.81, predicted(people)),
        (0.81, predicted(people, rounds=20)),
        (0.95, predicted(damped, Simultaneous())),
    ]:
        (first, last), heights = line.get_xdata(), np.log(line.get_ydata())
        assert np.exp(np.diff(heights) / (last - first)) == pytest.approx(rate)
        measured = np.interp(middle := (first + last) / 2, gap.get_xdata(), np.log(gap.get_ydata()))
        assert np.interp(middle, (first, last), heights) == pytest.approx(measured, abs=0.05)
    assert not predicted(people, RandomOrder())[1]
    assert not predicted(damped)[1]


def test_a_long_run_is_measured_at_a_sample_of_rounds():
    run = play(Population([0.5, 0.5001]))
    ax = plot_gap(run, new_axes())
    rounds = ax.lines[0].get_xdata()
    assert len(rounds) <= 120
    assert (rounds[0], rounds[-1]) == (0, run.rounds)
    assert "sample of the rounds" in words(ax)


def test_the_orbit_visits_the_cycles_states():
    run = play(Population([0.5, 0.5]), scheduler=Simultaneous(), start=[0.4, 0.4])
    points = plot_orbit(run, new_axes()).lines[-1].get_xydata()
    np.testing.assert_allclose(np.unique(points, axis=0), [[0.4, 0.4], [0.6, 0.6]])
    with pytest.raises(ValueError, match="status is equilibrium"):
        plot_orbit(play(Population([0.4, 0.5])), new_axes())


def test_names_stay_text():
    names = ["_first", r"$\nonsense_$", "<script>\x00"]
    run = play(Population([0.1, 0.5, 0.6], [1, 2, 4], owner=names))
    ax = plot_reports(run, new_axes(), label="$a_$")
    assert legend(ax) == [*names[:2], "<script> "]
    ax.figure.savefig(io.BytesIO())  # mathtext would raise here
    plot_fit(run, new_axes(), label="$a_$", features=["$b_$"]).figure.savefig(io.BytesIO())


def test_the_fitting_plots_are_saved(tmp_path):
    saved = save_run_plots(cycling(), tmp_path / "new")
    assert [path.stem for path in saved] == ["fit", "reports", "gap", "orbit"]
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in saved)
    solved = equilibrium(GAME, Population([0.4, 0.5]).mix({Honest(): 1}))
    assert [path.stem for path in save_run_plots(solved, tmp_path)] == ["fit"]
    with pytest.raises(ValueError, match="needs a Run"):
        plot_gap(solved, new_axes())
    with pytest.raises(ValueError, match="cannot write"):
        save_run_plots(solved, saved[0])


def test_matplotlib_loads_late_and_pyplot_only_without_axes():
    script = """
import sys
from bestreply import games, reports, scenarios, sim
assert "matplotlib" not in sys.modules
run = sim.Simulator(games.Game(games.LinearMap([[1]])), scenarios.synthetic(1, 0)).run()
reports.plot_fit(run, reports.new_axes())
assert "matplotlib.pyplot" not in sys.modules
ax = reports.plot_fit(run)
assert sys.modules["matplotlib.pyplot"].gca() is ax
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("mechanism", "peaks", "kind", "count"),
    [
        (LpRegression(), [0.1, 0.9], "equilibrium", 1),
        (LinearMap([[1, -1], [1, 1]]), [0, 1], "in a cycle with no exit", 4),
    ],
)
def test_the_improvement_graph_marks_where_play_ends(mechanism, peaks, kind, count):
    game = Game(mechanism, choices=[0, "truth", 1])
    found = improvement_graph(game, Population(peaks, owner=["$a_$", "_b"]))
    ax = plot_improvement_graph(found, new_axes())
    assert (legend(ax)[0], len(ax.lines[0].get_xdata())) == (kind, count)
    assert len(ax.patches) == found.graph.number_of_edges()
    ax.figure.savefig(io.BytesIO())


def test_a_large_improvement_graph_is_cut_down_and_says_so():
    found = improvement_graph(Game(LpRegression(), choices=[0, "truth", 1]), synthetic(5, 0))
    ax = plot_improvement_graph(found, new_axes())
    assert sum(len(line.get_xdata()) for line in ax.lines) == 64 < len(found.graph)
    assert "Only the 64 profiles" in words(ax)


def test_in_a_crowd_the_rows_that_moved_are_drawn():
    people = synthetic(n=100, d=1).mix({Honest(): 0.95, BestResponse(): 0.05}, seed=0)
    run = play(people)
    ax = plot_reports(run, new_axes())
    assert [line.get_ydata()[0] for line in ax.lines[1::2]] == [
        *run.reports[run.reports != people.y]
    ]
    assert "never moved (95) are not drawn" in words(ax)


def test_a_tilde_in_a_path_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    solved = equilibrium(GAME, synthetic(5, 1))
    assert save_run_plots(solved, "~/plots") == [tmp_path / "home" / "plots" / "fit.png"]
    write_run_page(solved, "~/run.html")
    write_table(solved.agents, "~/agents.csv")
    sweep(lambda seed: {}, out="~/sweep")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert len([*(tmp_path / "home").iterdir()]) == 4

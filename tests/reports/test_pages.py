"""The pages, as a reader uses them: each test runs in Chromium and in Firefox."""

import base64
import csv
import io
import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from bestreply.agents import Population
from bestreply.games import Game, LinearMap, LpRegression, SolverError
from bestreply.reports import write_audit_page, write_rule_page, write_run_page, write_sweep_page
from bestreply.reports.panels.columns import number
from bestreply.scenarios import Scenario, audit, sweep, synthetic, write_table
from bestreply.sim import Leave, Simulator, equilibrium, examine

NAMES = ["</script><script>window.ran=1</script>", "=1+1", "$a_$", "_" + "W" * 100, '東京,"{{7*7}}']
LABEL = "<img src=x onerror=window.ran=1>"
PANEL = {"agent": "who", "item": "i"}
GAME = Game(LpRegression(), (0, 1))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pages")


@pytest.fixture(scope="module")
def hostile(folder):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, 20)
    frame = pd.DataFrame({"who": NAMES * 4, "$b_$": x, LABEL: x + rng.normal(0, 0.3, 20)})
    found = audit(frame, LABEL, agent="who", effort=0.1)
    return write_audit_page(found, folder / "hostile.html", NAMES[0]), found


@pytest.fixture
def once(request, folder):
    """Writes a test's page for the first browser, and keeps it for the second."""
    path = folder / (re.sub(r"\W|chromium|firefox", "", request.node.name) + ".html")
    return lambda write: path if path.exists() else write(path)


@pytest.fixture
def builtin(folder):
    def page(name):
        path = folder / f"{name}.html"
        return path if path.exists() else write_run_page(Scenario.load(name).run(), path)

    return page


def test_the_finding_comes_first_and_names_stay_text(visit, hostile):
    path, found = hostile
    page = visit(path)
    assert page.driver.title == NAMES[0]
    assert page.text("h1").split() == found.headline().split()
    assert page.texts("header dt") == ["rule", "population", "bounds"]
    assert [ask for ask, answer in found.findings().items() if answer] == page.texts("#answers h2")
    assert sorted(page.texts("#agents .long td:first-child")) == sorted(NAMES)
    sections = [section.get_attribute("id") for section in page.all("section")]
    assert sections == ["answers", "plots", "details", "agents", "replay", "closing"]
    assert LABEL in page.texts("#stage text")
    page.type(".long input", "</script>", "ENTER")
    assert page.text("#picked h3") == f"Agent: {NAMES[0]}"
    page.hover(*page.places("#picked .own")[0])
    assert NAMES[0] in page.text(".tip")
    page.js("for (const part of document.querySelectorAll('details')) part.open = true")


def test_names_stay_text_in_the_pictures(hostile):
    images = re.findall(r"base64,([^\"]+)", hostile[0].read_text(encoding="utf-8"))
    texts = {
        text for i in images for text in ElementTree.fromstring(base64.b64decode(i)).itertext()
    }
    assert len(images) == 4
    assert {LABEL, "$b_$"} <= texts


def test_a_download_holds_every_figure_and_no_formula(visit, hostile):
    text = visit(hostile[0]).download(".download")
    table = pd.DataFrame(csv.DictReader(io.StringIO(text))).set_index("Agent")
    agents = hostile[1].agents.rename(index={"=1+1": "'=1+1"})
    assert table["Gain if all are strategic"].map(float).to_dict() == agents["gain"].to_dict()
    assert agents["gain"].min() < 0  # a minus sign is no formula


def test_a_download_is_as_inert_as_a_written_table(visit, once, tmp_path):
    names = ["a;=1+1", "a; @b", 'c;"-1', "\tx", "a-b"]
    solved = equilibrium(GAME, Population(np.linspace(0.1, 0.9, 5), owner=names))
    text = visit(once(lambda path: write_run_page(solved, path))).download(".download")
    write_table(solved.agents, tmp_path / "agents.csv")
    downloaded = {*pd.read_csv(io.StringIO(text))["Agent"]}
    assert downloaded == {*pd.read_csv(tmp_path / "agents.csv")["agent"]}
    assert {"a;'=1+1", "a-b"} <= downloaded


def test_the_slider_and_the_button_replay_the_moves(visit, hostile):
    page = visit(hostile[0])
    before = page.places("#stage .fit")
    assert "everyone tells the truth" in page.text("#caption")
    page.type("#slider", "ARROW_RIGHT")
    assert f"by “{NAMES[0]}”" in page.text("#caption")
    assert len(page.places("#stage .moved")) == 4
    page.type("#slider", "END")
    assert "at equilibrium" in page.text("#caption")
    assert page.places("#stage .fit") != before
    page.click("#play")
    page.wait("return slider.value > 0 && slider.value !== slider.max")


def test_after_back_the_slider_and_the_picture_agree(visit, builtin):
    page = visit(builtin("mean-cycle"))
    page.js("addEventListener('unload', () => {})")  # so that Back loads the page afresh
    page.type("#slider", "ARROW_RIGHT", "ARROW_RIGHT")
    page.driver.get(builtin("cfa-bad-equilibrium").as_uri())
    page.driver.back()
    assert page.text("#caption").startswith(
        json.loads(page.texts("#frames")[0])["frames"][int(page.js("return slider.value"))][
            "caption"
        ]
    )


def test_the_agents_can_be_sorted(visit, hostile):
    page = visit(hostile[0])
    page.click("#agents th:nth-child(3) button")
    ranked = hostile[1].agents["gain"].sort_values(ascending=False).index
    assert page.texts("#agents .long td:first-child") == list(ranked)


def test_the_names_stay_in_view_on_a_phone(visit, hostile):
    page = visit(hostile[0])
    box = "return document.querySelector('.long td:nth-child(%d)').getBoundingClientRect().left"
    name, figure = page.js(box % 1), page.js(box % 2)
    page.js("document.querySelector('.long .scroll').scrollLeft = 150")
    assert (page.js(box % 1), page.js(box % 2)) == pytest.approx((name, figure - 150), abs=1)


def test_a_picked_agent_shows_its_rows_its_lies_and_its_harm(visit, once):
    # The mean of the truth is 0.45. A ends at 0, which alone would make it 0.25.
    run = Simulator(GAME, Population([0.4, 0.5], owner=["A", "B"])).run()
    page = visit(once(lambda path: write_run_page(run, path)))
    page.type(".long input", "a")
    page.click(".long td button")
    assert page.text("#lies") == (
        "In the simulation it reports 0, where the truth is 0.4."
        " If it kept these reports and all the others told"
        f" the truth, the typical error would rise from 0.05 to {np.hypot(0.05, 0.2):.4} (312%)."
    )
    assert page.texts("#picked td") == ["0.4", "0", "0.45", "0.5"]
    assert page.places("#stage .own")[0] == page.places("#stage .truth")[0]
    page.hover(*page.places("#stage .truth")[1], click=True)
    assert page.text("#picked h3") == "Agent: B"
    assert page.text(".tip").splitlines() == ["Agent: B", "truth: 0.5", "report: 0.5"]


def test_a_pick_keeps_the_replay_in_place_says_its_rows_and_can_be_undone(visit, hostile):
    page = visit(hostile[0])
    assert "scrolls sideways" in page.text("#agents .hint")
    page.click(".long input")
    page.hover(*page.places("#stage .truth")[0])
    top = "return stage.getBoundingClientRect().top"
    before, (_, across, down) = page.js(top), page.places("#stage .truth")[0]
    click = "const box = stage.getBoundingClientRect(); stage.dispatchEvent(new MouseEvent('click',"
    click += f" {{clientX: box.left + {across}, clientY: box.top + {down}}}))"
    page.js(click)
    assert page.all("#picked")[0].is_displayed()
    assert page.js(top) == pytest.approx(before, abs=1)
    assert page.texts("#picked th")[:3] == ["Row", "$b_$", "Truth"]
    small = page.all("#picked .stage")[0].rect["height"]
    page.click("#picked .enlarge")
    assert page.all("#large .stage")[0].rect["height"] > small
    page.click("#large .enlarge")
    page.click("#unpick")
    assert not page.all("#picked")[0].is_displayed()
    assert not page.all("[aria-current]")


def test_a_plot_gives_its_values_and_fills_the_window(visit, builtin):
    page, figure = visit(builtin("mean-cycle")), "#plots figure:nth-child(3)"
    assert "from its prediction to the one it wants" in page.text(f"{figure} figcaption")
    # Find the first marker in the drawing itself, not from the data that the pointer uses.
    source = page.all(f"{figure} img")[0].get_attribute("src").split(",")[1]
    drawing = ElementTree.fromstring(base64.b64decode(source))
    width, height = map(float, drawing.get("viewBox").split()[2:])
    marker = next(use for use in drawing.iterfind(".//{*}use") if "#0072b2" in use.get("style"))
    across, down = float(marker.get("x")) - width / 2, float(marker.get("y")) - height / 2

    def reading(selector):
        box = page.all(selector)[0].rect
        unit = min(box["width"] / width, box["height"] / height)
        page.hover(selector, box["width"] / 2 + unit * across, box["height"] / 2 + unit * down)
        return page.text(".tip").splitlines(), unit

    small, unit = reading(f"{figure} img")
    assert small == ["gap", "round: 0", "gap (labels' units): 0.1"]
    with page.sized(1280, 900):
        page.click(f"{figure} .enlarge")
        large, larger_unit = reading("#large img")
        assert (large, larger_unit > 2 * unit) == (small, True)
        page.type("#large .enlarge", "ESCAPE")
        page.wait(f"return document.querySelector('{figure} .enlarge')?.textContent == 'Enlarge'")


def test_any_of_100_000_agents_can_be_found_and_downloaded(visit, once):
    solved = equilibrium(GAME, synthetic(100_000, 2))
    path = once(lambda path: write_run_page(solved, path))
    assert path.stat().st_size < 8_000_000
    page = visit(path)
    assert "solved directly" in page.text("#details")
    lines = page.download(".download").splitlines()
    table = pd.read_csv(io.StringIO("\n".join(lines)), index_col="Agent").sort_index()
    np.testing.assert_allclose(table["Cost here"], solved.agents["cost"], rtol=1e-6, atol=1e-14)
    page.type(".long input", "777", "ENTER")
    assert page.text("#picked h3") == "Agent: 777"
    truth, report = (float(text) for text in page.texts("#picked td")[1:3])
    assert (truth, report) == pytest.approx((solved.people.y[777], solved.reports[777]), rel=1e-4)


def test_the_script_writes_numbers_as_python_does(visit, builtin):
    values = [0, -0.02, 1234.56, 0.99996, 1e-5, 6.397e-17, -2e20, 123456789.1, 1e-300, 1e14]
    page = visit(builtin("cfa-bad-equilibrium"))
    found = page.js(f"return window.eval('[...{values}, NaN, -Infinity].map((v) => written(v))')")
    assert found == [number(value) for value in (*values, np.nan, -np.inf)]
    assert found[:3] + found[5:7] == ["0", "−0.02", "1,235", "6.397 × 10⁻¹⁷", "−2 × 10²⁰"]


def test_a_run_of_several_phases_describes_them_all(visit, builtin):
    page = visit(builtin("timed-events"))
    assert "last of 4 phases" in page.text("h1")
    assert "round 50, counting 17 idle" in page.text("#details")
    assert page.texts("#details dt")[-4:] == [f"phase {k}" for k in range(4)]
    assert "last phase" in page.text("#plots figcaption")


def test_a_run_that_began_from_lies_says_so(visit, builtin):
    page = visit(builtin("cfa-bad-equilibrium"))
    assert "began from lies" in page.text("h1")
    assert "2 of 2 agents began with a lie" in page.text("#details")


def test_a_rules_page(visit, once):
    quick = {"budget": 60, "populations": 3}
    page = visit(once(lambda path: write_rule_page(examine(LpRegression(), 3, **quick), path)))
    assert page.text("h1") == "One agent can gain by lying."
    assert len(page.all(".enlarge")) == len(page.all(".readings")) == len(page.all("img")) > 1


def test_a_sweeps_page(visit, once):
    results = sweep(
        lambda seed, p, who: {"size": p * (1 + seed % 2) / (who != "none")},
        {"p": [1, 2, 3], "who": ["=1+1", "none"]},
        replications=4,
    )
    page = visit(once(lambda path: write_sweep_page(results, path, notes=LABEL)))
    assert "of 24 runs, 12 failed" in page.text("h1")
    assert "12 failed with ZeroDivisionError" in page.text("#details")
    assert len(page.all("#plots img")) == 1
    table = pd.read_csv(io.StringIO(page.download(".download")))
    assert table["who"].tolist() == ["'=1+1", "none"] * 3
    np.testing.assert_allclose(table["size"], results.summary["size"], rtol=1e-14)


@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        ({"y": [5.0] * 4, "x": [1, 2, 4, 9]}, {}, "stays at 0"),
        ({"y": [3.5]}, {}, "stays at 0"),
        ({"y": [0, 1, 0, 1, 1], "x": [1, 2, 3, 4, 9]}, {"motive": "lower"}, "no fit at all"),
        ({"y": [1, 5, 2, 3], "who": list("abab"), "i": list("ccdd")}, PANEL, "under the mean"),
        ({"y": [0, 0, 1, 1], "who": list("aaab")}, {"agent": "who"}, "majority"),
        (
            {"y": [1, 2, 9, 4, 3, 8], "x": [1, 5, 2, 7, 3, 9], "who": list("aabbcc")},
            {"agent": "who", "effort": 1e-6},
            "had not settled",
        ),
    ],
)
def test_odd_tables(visit, once, columns, options, words):
    def write(path):
        return write_audit_page(
            audit(pd.DataFrame(columns), "y", **{"effort": 0.02} | options), path
        )

    page = visit(once(write))
    assert words in page.text("h1")
    page.click(".long td button")
    assert "no fit" in words or page.places("#picked .own")


def test_a_failed_baseline_still_has_a_page(visit, once, monkeypatch):
    def failing(*_):
        raise SolverError("out of luck")

    monkeypatch.setattr(LpRegression, "equilibrium", failing)
    frame = pd.DataFrame({"y": [1, 2, 9], "x": [1, 5, 2]})
    page = visit(once(lambda path: write_audit_page(audit(frame, "y"), path)))
    assert "out of luck" in page.text("h1")
    page.click(".long td button")


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Simulator(GAME, synthetic(6, 1), events=[Leave([0])]).run(), "At equilibrium"),
        (lambda: Simulator(GAME, Population([0.5, 0.501])).run(3), "stopped before it was over"),
        (
            lambda: Simulator(Game(LinearMap([[1, -1], [1, 1]])), Population([0, 1])).run(),
            "Play cycles",
        ),
    ],
)
def test_a_runs_page(visit, once, make, words):
    page = visit(once(lambda path: write_run_page(make(), path, "A title", [LABEL])))
    assert words in page.text("h1")
    assert page.text("#notes li") == LABEL
    page.type("#slider", "END")
    assert "The end" in page.text("#caption")


def test_a_page_is_not_written_over_a_table(hostile, tmp_path):
    with pytest.raises(ValueError, match=r"must end in \.html"):
        write_audit_page(hostile[1], tmp_path / "table.csv")


def test_a_logistic_run_names_its_deviance_and_replays_its_curve(visit, builtin):
    page = visit(builtin("logistic-shares"))
    assert "the mean logistic deviance rise" in page.text("main")
    for curve in "honest", "fit":
        path = page.all(f"#stage path.{curve}")[0].get_attribute("d")
        assert (path.count("L"), "NaN" in path) == (120, False)


def test_the_replay_of_points_keeps_distances(visit, builtin):
    run, page = Scenario.load("meeting-point").run(), visit(builtin("meeting-point"))
    page.type("#slider", "END")
    truth, reports = (
        np.array([place[1:] for place in page.places(f"#stage .{name}")])
        for name in ("truth", "report")
    )
    lies = (run.reports - run.people.y) * (1, -1)
    unit = np.abs(reports - truth).max() / np.abs(lies).max()
    assert reports - truth == pytest.approx(unit * lies, abs=0.01)

import base64
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from bestreply.agents import Population
from bestreply.games import Game, LinearMap, LpRegression, SolverError
from bestreply.reports import write_audit_page, write_run_page
from bestreply.reports.replay import replay
from bestreply.scenarios import Scenario, audit, synthetic
from bestreply.sim import Leave, Simulator, equilibrium

NAMES = ["</script><script>window.ran=1</script>", "=1+1", "$a_$", "_" + "W" * 100, "東京{{7*7}}"]
LABEL = "<img src=x onerror=window.ran=1>"
PANEL = {"agent": "who", "item": "i"}
GAME = Game(LpRegression(), (0, 1))


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens pages, and afterwards fails on any error, request, or sideways scrolling on a phone."""
    page, faults = browser.new_page(viewport={"width": 360, "height": 700}, offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))

    def open_(path):
        own = path.as_uri(), "data:"
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield open_
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("window.ran") is None
    assert not faults
    page.close()


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, 20)
    frame = pd.DataFrame({"who": NAMES * 4, "$b_$": x, LABEL: x + rng.normal(0, 0.3, 20)})
    found = audit(frame, LABEL, agent="who", effort=0.1)
    return write_audit_page(found, tmp_path_factory.mktemp("page") / "a.html", NAMES[0]), found


def test_the_finding_comes_first_and_names_stay_text(visit, hostile):
    path, found = hostile
    page = visit(path)
    assert page.title() == NAMES[0]
    assert page.inner_text("h1") == found.headline()
    assert sorted(page.locator("#agents td:first-child").all_inner_texts()) == sorted(NAMES)
    sections = page.eval_on_selector_all("section", "all => all.map(section => section.id)")
    assert sections == ["findings", "comparison", "plots", "agents", "replay", "assumptions"]
    assert LABEL in page.locator("#stage text").all_text_contents()
    for summary in page.locator("summary").all():
        summary.click()


def test_names_stay_text_in_the_pictures(hostile):
    images = re.findall(r"base64,([^\"]+)", hostile[0].read_text(encoding="utf-8"))
    texts = {
        text for i in images for text in ElementTree.fromstring(base64.b64decode(i)).itertext()
    }
    assert len(images) == 6
    assert {LABEL, "$b_$"} <= texts


def test_the_slider_and_the_button_replay_the_moves(visit, hostile):
    page = visit(hostile[0])
    before = page.get_attribute("#stage .fit", "d")
    assert "everyone tells the truth" in page.inner_text("#caption")
    page.focus("#slider")
    page.keyboard.press("ArrowRight")
    assert f"by “{NAMES[0]}”" in page.inner_text("#caption")
    page.keyboard.press("End")
    assert "at equilibrium" in page.inner_text("#caption")
    assert page.get_attribute("#stage .fit", "d") != before
    page.click("#play")
    page.wait_for_function("['2', '3', '4', '5'].includes(slider.value)")


def test_the_agents_can_be_sorted(visit, hostile):
    page = visit(hostile[0])
    page.click("#agents th:nth-child(3)")
    ranked = hostile[1].agents["gain"].sort_values(ascending=False).index
    assert page.locator("#agents td:first-child").all_inner_texts() == list(ranked)


@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        ({"y": [5.0] * 4, "x": [1, 2, 4, 9]}, {}, "would not move"),
        ({"y": [3.5]}, {}, "would not move"),
        ({"y": [0, 1, 0, 1, 1], "x": [1, 2, 3, 4, 9]}, {"motive": "lower"}, "would be No"),
        ({"y": [1, 5, 2, 3], "who": list("abab"), "i": list("ccdd")}, PANEL, "mean of each item"),
        ({"y": [0, 0, 1, 1], "who": list("aaab")}, {"agent": "who"}, "majority"),
        (
            {"y": [1, 2, 9, 4, 3, 8], "x": [1, 5, 2, 7, 3, 9], "who": list("aabbcc")},
            {"agent": "who", "effort": 1e-6},
            "had not settled",
        ),
    ],
)
def test_odd_tables(visit, tmp_path, columns, options, words):
    found = audit(pd.DataFrame(columns), "y", **{"effort": 0.02} | options)
    page = visit(write_audit_page(found, tmp_path / "a.html"))
    assert words in page.inner_text("h1")
    assert not re.search(r"\b(nan|None\.|inf)\b", page.inner_text("main"))


def test_a_failed_baseline_still_has_a_page(visit, tmp_path, monkeypatch):
    def failing(*_):
        raise SolverError("out of luck")

    monkeypatch.setattr(LpRegression, "equilibrium", failing)
    found = audit(pd.DataFrame({"y": [1, 2, 9], "x": [1, 5, 2]}), "y")
    assert "out of luck" in visit(write_audit_page(found, tmp_path / "a.html")).inner_text("h1")


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: equilibrium(GAME, synthetic(300, 2)), "solved directly"),
        (lambda: Simulator(GAME, synthetic(6, 1), events=[Leave([0])]).run(), "an equilibrium"),
        (lambda: Simulator(GAME, Population([0.5, 0.501])).run(3), "had not settled"),
        (
            lambda: Simulator(Game(LinearMap([[1, -1], [1, 1]])), Population([0, 1])).run(),
            "cycle of 2 rounds",
        ),
    ],
)
def test_a_runs_page(visit, tmp_path, make, words):
    page = visit(write_run_page(make(), tmp_path / "run.html", "A title", [LABEL]))
    assert words in page.inner_text("h1")
    assert page.inner_text("#assumptions li") == LABEL
    for slider in page.locator("#slider").all():
        slider.press("End")
        assert "The end" in page.inner_text("#caption")


def test_the_replay_holds_the_real_moves():
    frames = replay(Simulator(GAME, Population([0.4, 0.5])).run())["frames"]
    reports = [frame["reports"] for frame in frames]
    np.testing.assert_allclose(reports[:4], [[0.4, 0.5], [0.3, 0.5], [0.3, 0.7], [0.1, 0.7]])
    fits = [frame["fit"][0] for frame in frames]
    np.testing.assert_allclose(fits, np.mean(reports, axis=1), atol=1e-6)


def test_a_page_does_not_grow_with_the_table(tmp_path):
    run = Simulator(GAME, synthetic(20_000, 2)).run(5)
    assert write_run_page(run, tmp_path / "run.html").stat().st_size < 1_500_000


def test_a_page_is_not_written_over_a_table(hostile, tmp_path):
    with pytest.raises(ValueError, match=r"must end in \.html"):
        write_audit_page(hostile[1], tmp_path / "table.csv")


def test_a_logistic_run_names_its_deviance_and_replays_its_curve(visit, tmp_path):
    page = visit(write_run_page(Scenario.load("logistic-shares").run(), tmp_path / "run.html"))
    assert "the mean Logistic deviance rise" in page.inner_text("main")
    for curve in "honest", "fit":
        path = page.get_attribute(f"#stage path.{curve}", "d")
        assert (path.count("L"), "NaN" in path) == (120, False)


def test_the_replay_of_points_keeps_distances(visit, tmp_path):
    run = Scenario.load("meeting-point").run()
    page = visit(write_run_page(run, tmp_path / "run.html"))
    page.locator("#slider").fill(page.locator("#slider").get_attribute("max"))
    truth, reports = (
        np.array(re.findall(r"M([\d.]+),([\d.]+)", path.get_attribute("d")), float)
        for path in (page.locator(f"#stage .{name}") for name in ("truth", "report"))
    )
    lies = (run.reports - run.people.y) * (1, -1)
    unit = np.abs(reports - truth).max() / np.abs(lies).max()
    assert reports - truth == pytest.approx(unit * lies, abs=0.01)

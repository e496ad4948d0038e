"""The explorer's server, its command, and its page in Chromium and Firefox."""

import signal
import subprocess
import sys
import tomllib
from urllib.request import urlopen

import pytest

from bestreply import Game, LpRegression, Population, Scenario, equilibrium, explore

pytest.importorskip("bokeh")

NAME = "<img src=x onerror='window.ran=1'>$$x$$"
GAME = Game(LpRegression(), (0, 1))
PEOPLE = Population([0.4, 0.5, 0.7, 0.3], [0, 1, 2, 3], [NAME, "b", "c", "d"])


def test_a_drag_gives_the_equilibrium_which_is_saved_and_no_other_tab_sees(open_tab, browser):
    tab, driver = open_tab(GAME, PEOPLE), browser.driver
    before, first = tab.text(), driver.current_window_handle
    tab.drag((2, 0.7), (1.8, 0.5), (1.5, 0.1), release=False)  # so it follows before the release
    tab.wait_until(lambda: tab.drawn("agents")[2] < 0.15)
    x, y = tab.drawn("agents", "x"), tab.drawn("agents")
    assert (x[2], y[2]) == pytest.approx((1.5, 0.1), abs=0.02)
    expected = equilibrium(GAME, Population(y, x))
    tab.wait_for(f"<b>{expected.outcome.ratio:.3f}</b> ratio")
    assert tab.text() != before
    assert tab.drawn("fit")[:4] == pytest.approx(expected.outcome.predictions)
    tab.release()

    text = tab.save()
    run = Scenario(**tomllib.loads(text)).run()
    assert run.outcome.ratio == pytest.approx(expected.outcome.ratio)
    assert run.people.names[0] == NAME

    url = driver.current_url
    driver.switch_to.new_window("tab")
    other = type(tab)(browser, url)
    assert other.text() == before
    other.press("Remove this one")
    other.wait_for("of 3 agents")
    driver.close()
    driver.switch_to.window(first)
    tab.press("Add an agent")
    tab.wait_for("of 5 agents")
    assert tab.drawn("agents")[:4] == y


def test_mean_cycle_shows_its_cycle_and_steps_through_it(open_tab):
    tab = open_tab(Scenario.load("mean-cycle"))
    assert "Cycle of period 2" in tab.text()
    assert sorted(tab.drawn("cycle reports")) == pytest.approx([0.4, 0.4, 0.6, 0.6])
    tab.press("Restart")
    tab.wait_for("after 0 rounds")
    tab.press("Step")
    tab.wait_for("after 1 round")
    assert tab.drawn("reports") == pytest.approx([0.6, 0.6])
    assert tab.drawn("gaps") == pytest.approx([0.1, 0.1])
    tab.choose("scheduler", "In turn")
    tab.wait_until(lambda: tab.drawn("fit")[0] == pytest.approx(0.5))


def test_the_page_outlives_a_rule_that_fails(open_tab):
    def broken(x, y):
        raise RuntimeError(NAME)

    tab = open_tab(Game(broken, (0, 1)), PEOPLE)
    tab.wait_for("no result. RuntimeError: &lt;img", "message")
    tab.choose("rule", "Least absolute deviations")
    tab.wait_for("strategyproof")
    assert tab.text("message") == ""


def test_it_listens_on_the_loopback_address_only_and_a_notebook_frames_it(serve):
    explorer = serve(GAME, PEOPLE)
    ((address, port),) = [s.getsockname() for s in explorer._server._http._sockets.values()]
    assert address == "127.0.0.1"
    assert f'<iframe src="http://localhost:{port}/"' in explorer._repr_html_()
    with pytest.raises(ValueError, match=f"cannot listen on port {port}"):
        explore(GAME, PEOPLE, port)


def test_the_command_serves_until_ctrl_c():
    command = [sys.executable, "-m", "bestreply", "explore", "mean-cycle", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            with urlopen(process.stdout.readline().split()[4]) as page:
                assert "overshoot for ever" in page.read().decode()
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 0
        finally:
            process.kill()


def test_without_bokeh_reports_import_and_the_command_says_what_to_install():
    code = (
        "import sys; sys.modules['bokeh'] = None; import bestreply.reports, bestreply.cli;"
        "sys.exit(bestreply.cli.main(['explore', '--no-browser']))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert "pip install bokeh" in done.stderr

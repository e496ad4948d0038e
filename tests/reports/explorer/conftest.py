"""The explorer in a browser. Its parts go by the names of their Bokeh models."""

import time

import pytest

from bestreply import explore

MODEL = "const model = (name) => Bokeh.documents[0].get_model_by_name(name);"
VIEW = MODEL + "const view = (name) => Bokeh.index.find_one(model(name));"
PIXEL = """
const plot = view("plot");
plot.el.scrollIntoView({block: "center"});
const box = plot.canvas_view.el.getBoundingClientRect();
return arguments[0].map(([x, y]) =>
    [box.left + plot.frame.x_scale.compute(x), box.top + plot.frame.y_scale.compute(y)]);
"""


class Tab:
    def __init__(self, page, url):
        self.page = page
        page.driver.get(url)
        page.wait("return window.Bokeh?.documents[0]?.is_idle")
        self.wait_for("<header>")

    def wait_until(self, done):
        deadline = time.monotonic() + 30
        while not done():
            assert time.monotonic() < deadline
            time.sleep(0.03)

    def save(self):
        self.press("Save this scenario")
        file = self.page._downloads / "explored.toml"
        self.wait_until(lambda: [*file.parent.iterdir()] == [file] and file.stat().st_size)
        text = file.read_text(encoding="utf-8")
        file.unlink()
        return text

    def text(self, name="words"):
        return self.page.js(MODEL + "return model(arguments[0]).text", name)

    def wait_for(self, text, name="words"):
        self.wait_until(lambda: text in self.text(name))

    def drawn(self, name, column="y"):
        return self.page.js(MODEL + f"return [...model({name!r}).data[{column!r}]]")

    def element(self, name, selector):
        found = f"view({name!r}).shadow_el.querySelector({selector!r})"
        return self.page.js(VIEW + f"const e = {found}; e.scrollIntoView(); return e")

    def press(self, name, selector="button"):
        self.element(name, selector).click()

    def choose(self, name, text):
        self.element(name, f'option[value="{text}"]').click()

    def drag(self, *places, release=True, pointer="mouse"):
        from selenium.webdriver.common.actions.action_builder import ActionBuilder
        from selenium.webdriver.common.actions.pointer_input import PointerInput

        first, *rest = self.page.js(VIEW + PIXEL, [[*map(float, place)] for place in places])
        actions = ActionBuilder(self.page.driver, PointerInput(pointer, pointer), duration=0)
        actions.pointer_action.move_to_location(*map(round, first)).pointer_down()
        for pixel in rest:
            actions.pointer_action.move_to_location(*map(round, pixel))
        if release:
            actions.pointer_action.pointer_up()
        actions.perform()

    def release(self):
        from selenium.webdriver import ActionChains

        ActionChains(self.page.driver, duration=0).release().perform()


@pytest.fixture
def serve():
    started = []
    yield lambda *arguments: started.append(explore(*arguments)) or started[-1]
    for explorer in started:
        explorer.stop()


@pytest.fixture
def open_tab(browser, serve):
    """Opens an explorer at a phone's width. Then fails on an error, or a request elsewhere."""
    driver, said, urls = browser.driver, [], []
    listener = driver.script.add_console_message_handler(said.append)

    def open_(*arguments):
        urls.append(serve(*arguments).url)
        return Tab(browser, urls[-1])

    yield open_
    faults, width = browser.js("return [faults, document.documentElement.scrollWidth]")
    asked = browser.js("return performance.getEntriesByType('resource')")
    ran = browser.js("return window.ran")
    driver.script.remove_console_message_handler(listener)
    errors = [line.text for line in said if line.level == "error"]
    driver.get("about:blank")
    assert (faults, errors, ran) == ([], [], None)
    assert width <= 360
    assert asked
    assert [r["name"] for r in asked if not r["name"].startswith(urls[-1])] == []
    assert [r["name"] for r in asked if r["responseStatus"] >= 400] == []

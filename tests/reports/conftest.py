"""Chromium and Firefox, showing pages at the width of a phone."""

import os
import re
import shutil
import time
from contextlib import contextmanager

import pytest

PHONE = 360, 700
#: Runs before a page's own scripts, and notes whatever it throws.
WATCH = "() => { window.faults = []; addEventListener('error', (e) => faults.push(e.message)) }"


class Page:
    """What a reader can do in a browser. Elements go by CSS selector."""

    def __init__(self, driver, downloads):
        self.driver, self._downloads = driver, downloads
        self.js = driver.execute_script
        self._resize(*PHONE)

    def _resize(self, width, height):
        self.driver.browsing_context.set_viewport(
            context=self.driver.current_window_handle, viewport={"width": width, "height": height}
        )

    @contextmanager
    def sized(self, width, height):
        self._resize(width, height)
        try:
            yield
        finally:
            self._resize(*PHONE)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def _centred(self, selector):
        element = self.all(selector)[0]
        self.js("arguments[0].scrollIntoView({block: 'center', inline: 'end'})", element)
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )
        return element

    def text(self, selector):
        return self.js("return document.querySelector(arguments[0]).innerText", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.js(script, selector)

    def places(self, selector):
        """For each mark of the first such path: its drawing, and its pixels across and down."""
        marks = re.findall(r"M([\d.]+),([\d.]+)", self.all(selector)[0].get_attribute("d"))
        stage = "#stage" if selector.startswith("#stage") else "#picked .stage"
        return [(stage, *map(float, mark)) for mark in marks]

    def click(self, selector):
        self._centred(selector).click()

    def type(self, selector, *keys):
        from selenium.webdriver import Keys

        self.all(selector)[0].send_keys(*(getattr(Keys, key, key) for key in keys))

    def hover(self, selector, across, down, click=False):
        from selenium.webdriver import ActionChains

        box = (element := self._centred(selector)).rect
        offset = round(across - box["width"] / 2), round(down - box["height"] / 2)
        for pressing in [True] * click + [False]:
            actions = ActionChains(self.driver, duration=0)
            actions.move_to_element_with_offset(element, offset[0] + pressing, offset[1])
            (actions.click() if pressing else actions).perform()
            self._centred(selector)

    def wait(self, script):
        _until(lambda: self.js(script))

    def download(self, selector):
        self.click(selector)
        files = self._downloads.iterdir
        _until(
            lambda: (
                [(f.suffix, f.exists() and f.stat().st_size > 0) for f in files()]
                == [(".csv", True)]
            )
        )
        text = (file := next(files())).read_text(encoding="utf-8-sig")
        file.unlink()
        return text


def _until(done):
    deadline = time.monotonic() + 30
    while not done():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def _program(name):
    if not (path := shutil.which(name)):
        missing = pytest.fail if os.environ.get("BESTREPLY_NEED_BROWSERS") else pytest.skip
        missing(f"there is no {name} on the PATH")
    return path


def start(name, downloads):
    webdriver = pytest.importorskip("selenium.webdriver")
    if name == "chromium":
        kind, options = webdriver.Chrome, webdriver.ChromeOptions()
        service = webdriver.ChromeService(_program("chromedriver"))
        options.binary_location = _program("chromium")
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
        flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    else:
        kind, options, flags = webdriver.Firefox, webdriver.FirefoxOptions(), []
        service = webdriver.FirefoxService(_program("geckodriver"))
        options.binary_location = _program("firefox")
        options.set_preference("browser.download.folderList", 2)
        options.set_preference("browser.download.dir", str(downloads))
        options.set_preference("browser.download.alwaysOpenPanel", False)
    for flag in "--headless", *flags:
        options.add_argument(flag)
    options.enable_bidi = True
    return kind(options, service)


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with start(request.param, downloads) as driver:
        driver.script.pin(WATCH)
        yield Page(driver, downloads)


@pytest.fixture
def visit(browser):
    """Opens a page, and afterwards fails on an error, a raw number, or sideways scrolling."""

    def open_(path):
        browser.driver.get(path.as_uri())
        return browser

    yield open_
    assert browser.js("return faults") == []
    assert browser.js("return document.documentElement.scrollWidth") <= PHONE[0]
    assert browser.js("return [...document.images].every((image) => image.naturalWidth > 0)")
    assert browser.js("return window.ran") is None
    assert not re.search(r"\b(nan|NaN|None\.|inf|undefined)\b|\de[-−+]\d", browser.text("main"))
    links = "[src]:not([src^='data:']), [href]:not([href^='data:'])"
    assert not browser.all(links)

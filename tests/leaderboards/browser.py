"""A real Chromium, found on PATH, for the tests of pages."""

import shutil
from contextlib import contextmanager

import pytest


@pytest.fixture(scope="module")
def tab():
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with playwright.sync_playwright() as driver:
        # Opening a tab costs more than any test here, so they share one.
        yield driver.chromium.launch(executable_path=path, args=quiet).new_page(has_touch=True)


@contextmanager
def visit(page, path, query="", *, width=1280, media="screen", scheme="light", scripts=True):
    """Open a page. Fail on a console message, a script error, or a request but for a page."""
    problems, requests = [], []
    if not scripts:
        page = page.context.browser.new_page(java_script_enabled=False)
    listeners = {
        "console": lambda message: problems.append(message.text),
        "pageerror": lambda error: problems.append(error.message),
        "request": lambda request: requests.append((request.resource_type, request.url[:5])),
    }
    page.goto("about:blank")
    for event, listener in listeners.items():
        page.on(event, listener)
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media, color_scheme=scheme)
    page.goto(path.as_uri() + query)
    try:
        yield page
    finally:
        for event, listener in listeners.items():
            page.remove_listener(event, listener)
    assert (problems, set(requests)) == ([], {("document", "file:")})


def download(page, selector):
    """Click, and return the name and the text of the file that the browser saves."""
    with page.expect_download() as started:
        page.locator(selector).first.click()
    return started.value.suggested_filename, started.value.path().read_text("utf-8-sig")


def violations(page):
    """Return each rule of axe-core that the page breaks, with the first element that does."""
    axe = pytest.importorskip(
        "axe_playwright_python.sync_playwright", reason="axe is not installed"
    )
    found = axe.Axe().run(page).response["violations"]
    return [(each["id"], each["nodes"][0]["html"][:200]) for each in found]

"""The page of mistakes in a real Chromium, found on PATH."""

import shutil
from contextlib import contextmanager

import pytest

from tests.analysis import boards
from tests.analysis.boards import erring
from tests.leaderboards.command import bench

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH")

ROW = "a:zero-frozen"
MARKUP = ' </script><script>alert(1)</script><img src="x.png"> &amp; {{ 1 }} ' + "😀" * 700 + " end"
RECORDS = [note | {"text": note["text"] + MARKUP} for note in boards.notes({"north": 30})]
SHOWN = "#mistakes > li:visible"


@pytest.fixture(scope="module")
def browser():
    quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=quiet)


def written(folder, model):
    board, data = boards.board(folder, RECORDS, {ROW: model, "b:zero-frozen": model}, seeds=(0, 1))
    assert bench("errors", board, ROW, "--data", data, "--out", folder / "e.html").returncode == 0
    return folder / "e.html", boards.wrong_lines(board, ROW)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    model = erring(lambda note: 1 if note.id == RECORDS[0]["id"] else 0.08)
    return written(tmp_path_factory.mktemp("errors"), model)


@contextmanager
def visit(browser, path, **options):
    """Opens the page at a phone's width, and fails on any message, error or further request."""
    page = browser.new_page(viewport={"width": 375, "height": 800}, **options)
    problems, requests = [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda problem: problems.append(problem))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert page.inner_text("body").startswith("Private: this file holds note text.")
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert (problems, requests) == ([], [path.as_uri()])
    page.close()


def test_filters_reach_every_mistake_and_a_note_stays_text(browser, report):
    path, wrong = report
    with visit(browser, path) as page:
        assert page.locator(SHOWN).count() == 50 < len(wrong)
        while page.is_visible("#more"):
            page.click("#more")
        assert page.locator(SHOWN).count() == len(wrong)

        page.select_option("[name=task]", "side")
        side = wrong[wrong.task == "side"]
        assert page.inner_text("output") == f"{len(side)} of {len(wrong)}"
        assert page.locator("[name=confusion] option").count() == 3
        page.select_option("[name=confusion]", "left → right")
        assert page.locator(SHOWN).count() == (side.gold == "left").sum()

        page.select_option("[name=confusion]", "")
        page.select_option("[name=task]", "entities")
        page.check("[name=doubted]")
        assert page.locator(SHOWN).count() == page.locator(f"{SHOWN} .doubted").count() >= 4
        first = page.locator(SHOWN, has_text=RECORDS[0]["id"]).first
        assert first.locator("mark.gold.predicted").inner_text() == RECORDS[0]["labels"][0]
        assert not first.locator(".text").text_content().endswith("end")
        first.get_by_text("Whole note").click()
        assert first.locator(".text").text_content() == RECORDS[0]["text"]


def test_every_mistake_shows_without_scripts(browser, report):
    path, wrong = report
    with visit(browser, path, java_script_enabled=False) as page:
        assert page.locator(SHOWN).count() == len(wrong)
        assert "how many other rows share" in page.inner_text("#order")
        assert "A row is good on a task if" in page.inner_text("#label-errors")


def test_a_row_without_mistakes_says_so_and_holds_no_note(browser, tmp_path):
    path, _ = written(tmp_path, erring(0))
    with visit(browser, path) as page:
        assert page.inner_text("h1") == f"No mistakes by {ROW}"
    assert boards.SECRET not in path.read_text("utf-8")

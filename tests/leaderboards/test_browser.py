"""The page in a real Chromium, found on PATH."""

import shutil
from contextlib import contextmanager

import pytest

from bench.leaderboards.storage import store
from tests.leaderboards import fake

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH")

BEST_FIRST = [
    "bert large-unfrozen",
    "clinical zero-unfrozen",
    "bert zero-unfrozen",
    "bert zero-frozen",
    "majority baseline",
]
FAILED = "clinical zero-frozen"


@pytest.fixture(scope="module")
def tab():
    quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=CHROMIUM, args=quiet)
        # Opening a tab costs more than any test here, so they share one.
        yield chromium.new_page()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rows = {name.replace(" ", ":"): 0.95 - 0.1 * place for place, name in enumerate(BEST_FIRST)}
    tasks = fake.TASKS | {f"a-task-with-a-long-name-{n}": {"x": 60, "y": 60} for n in range(12)}
    results = fake.results(rows | {"clinical:zero-frozen": "failed"}, tasks=tasks, synthetic=True)
    labels = {f"A finding with a long name {n}": 40 for n in range(13)}
    skills = {name: 4 * accuracy for name, accuracy in rows.items()}
    results = fake.joined(results, fake.documents(skills, labels=labels, reports=120))
    lines = results.predictions
    lines.loc[(lines.encoder == "majority") & (lines.task == "negation"), "predicted"] = "no"
    folder = tmp_path_factory.mktemp("board")
    store.add_results(folder, results, figures=False)
    return folder


@contextmanager
def visit(page, folder, *, width=1280, media="screen", scripts=True):
    """Opens the page, and fails on any console message, script error or further request."""
    url, problems, requests = (folder / "index.html").as_uri(), [], []
    if not scripts:
        page = page.context.browser.new_page(java_script_enabled=False)
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.message))
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)
    page.goto(url)
    yield page
    assert (problems, requests) == ([], [url])


def ranking(page):
    return page.locator(".ranking tbody tr:visible th a:first-child").all_text_contents()


def test_headings_sort_both_ways_and_rows_without_a_score_stay_last(tab, folder):
    with visit(tab, folder) as page:
        assert ranking(page) == [*BEST_FIRST, FAILED]
        page.click(".ranking button:text-is('Time')")
        assert ranking(page)[-2:] == ["bert large-unfrozen", FAILED]
        page.click(".ranking button:text-is('Row')")
        assert ranking(page) == sorted([*BEST_FIRST, FAILED])
        page.press(".ranking button:text-is('Score')", "Enter")
        assert ranking(page) == [*BEST_FIRST, FAILED]
        page.click(".ranking button:text-is('Score')")
        assert ranking(page) == [*reversed(BEST_FIRST), FAILED]


def test_the_filter_reaches_every_table_and_frozen_does_not_find_unfrozen(tab, folder):
    with visit(tab, folder) as page:
        page.fill("#filter input", "Frozen")
        assert ranking(page) == ["bert zero-frozen", FAILED]
        page.fill("#filter input", "general zero")
        assert ranking(page) == ["bert zero-unfrozen", "bert zero-frozen"]
        assert page.inner_text("#filter output") == "2 of 6 rows"
        assert page.locator("#labels [data-row]:visible").count() == 3 * 2
        for section in ("#tasks", "#pairs", "#rows"):
            assert page.locator(f"{section} [data-row]:visible").count() == 2
        page.fill("#filter input", "")
        assert len(ranking(page)) == 6


def test_a_row_leads_to_its_command_and_confusion_matrices(tab, folder):
    with visit(tab, folder) as page:
        page.click(".ranking a:has-text('majority')")
        assert "bench run --suite made-up" in page.inner_text("#rows details[open] pre")
        negation = page.locator("#rows details[open] table").first
        assert negation.locator(".hit, .miss").all_inner_texts() == ["500", "0", "300", "0"]


def test_tables_and_marks_show_without_scripts(tab, folder):
    with visit(tab, folder, scripts=False) as page:
        assert ranking(page) == [*BEST_FIRST, FAILED]
        assert not page.is_visible("#filter")
        assert page.locator(".ranking .mark").all_inner_texts() == ["collapsed on 1 task", "failed"]
        assert page.locator("#tasks .sparse").all_inner_texts() == ["362†"]
        assert "Synthetic" in page.inner_text("header .notice")
        matrix = page.locator(".matrix tbody tr")
        assert matrix.first.locator("td").last.inner_text() == "+"
        assert matrix.last.locator("td").first.get_attribute("class") == "worse"


@pytest.mark.parametrize(("media", "width"), [("screen", 375), ("print", 688)])
def test_nothing_spills_over_a_phone_or_a_sheet_of_paper(tab, folder, media, width):
    with visit(tab, folder, width=width, media=media) as page:
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator(".ranking").bounding_box()["width"] <= width


def test_names_stay_text(tab, tmp_path):
    store.add_results(tmp_path, fake.awkward_results(), figures=False)
    with visit(tab, tmp_path) as page:
        assert page.locator("script").count() == 1
        for names in (".ranking th b", "#labels .heading", "figcaption"):
            assert set(page.locator(names).all_text_contents()) == set(fake.AWKWARD)
        for names in ("#tasks .heading", "caption b"):
            assert set(page.locator(names).all_text_contents()) == {*fake.AWKWARD, "findings"}
        classes = set(page.locator(".classes th").all_text_contents())
        assert {f"1. {name}" for name in fake.AWKWARD} | {*fake.AWKWARD} <= classes
        page.fill("#filter input", "a|b")
        assert sorted(ranking(page)) == ["a|b large-frozen", "a|b zero-frozen"]

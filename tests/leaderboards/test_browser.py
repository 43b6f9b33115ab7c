"""A board's page in a browser. Each is a lone copy, without the rest of its folder."""

import csv
import io
import shutil
from xml.etree import ElementTree

import pytest

from bench.leaderboards.render.page.links import pair_address
from bench.leaderboards.render.wording import number
from bench.leaderboards.storage import store
from tests.leaderboards import fake
from tests.leaderboards.browser import download, violations, visit
from tests.leaderboards.command import bench, saved

BEST_FIRST = [
    "bert large-unfrozen",
    "clinical zero-unfrozen",
    "bert zero-unfrozen",
    "bert zero-frozen",
    "bert zero-frozen@30",
    "majority baseline",
    "bert zero-frozen@10",
]
NAMES = [name.replace(" ", ":") for name in BEST_FIRST]
FAILED = "clinical zero-frozen"
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rows = {name: 0.95 - 0.09 * place for place, name in enumerate(NAMES)}
    tasks = fake.TASKS | {f"a-task-with-a-long-name-{n}": {"x": 60, "y": 60} for n in range(12)}
    failed = {"clinical:zero-frozen": "failed"}
    results = fake.results(rows | failed, tasks=tasks, synthetic=True, train_patients=72)
    labels = {f"A finding with a long name {n}": 40 for n in range(13)}
    skills = {name: 4 * accuracy for name, accuracy in rows.items()}
    results = fake.joined(results, fake.documents(skills, labels=labels, reports=120))
    lines = results.predictions
    lines.loc[(lines.encoder == "majority") & (lines.task == "negation"), "predicted"] = "no"
    results = fake.with_provenance(results, machine="Abacus, 1 thread", precision="float32")
    return saved(tmp_path_factory.mktemp("board"), results)


@pytest.fixture(scope="module")
def lone(folder, tmp_path_factory):
    return shutil.copy(folder / "index.html", tmp_path_factory.mktemp("lone") / "index.html")


def ranking(page):
    return page.locator(".ranking tbody tr:visible th a:first-child").all_text_contents()


def picked(page):
    return [page.input_value(f"#picker [name={key}]") for key in "ab"]


def test_the_result_and_its_limits_are_on_the_first_screen(tab, lone):
    with visit(tab, lone) as page:
        assert page.inner_text("#result .lead").startswith(f"{NAMES[0]} (fine-tuned, after more")
        assert "cut off at the protocol's 512 steps" in page.inner_text("#limits")
        for part in ("#result", "#limits"):
            box = page.locator(part).bounding_box()
            assert box["y"] + box["height"] < 800


def test_headings_sort_both_ways_and_rows_without_a_score_stay_last(tab, lone):
    with visit(tab, lone) as page:
        assert ranking(page) == [*BEST_FIRST, FAILED]
        page.click(".ranking button:text-is('Time')")
        assert ranking(page)[-2:] == ["bert large-unfrozen", FAILED]
        page.click(".ranking button:text-is('Row')")
        assert ranking(page) == sorted([*BEST_FIRST, FAILED])
        page.press(".ranking button:text-is('Score')", "Enter")
        assert ranking(page) == [*BEST_FIRST, FAILED]
        page.click(".ranking button:text-is('Score')")
        assert ranking(page) == [*reversed(BEST_FIRST), FAILED]


def test_the_filter_reaches_only_its_table_and_agrees_with_it_after_back(tab, lone):
    with visit(tab, lone) as page:
        box = page.locator("#ranking input")
        box.fill("Frozen clinical")
        assert ranking(page) == [FAILED]
        assert page.inner_text("#ranking output") == "1 of 8 rows"
        assert page.locator("tr[hidden], details[hidden]").count() == 7
        page.click("nav >> text=Tasks")
        box.fill("majority")
        page.goto("about:blank")
        for words, rows in (("majority", ["majority baseline"]), ("Frozen clinical", [FAILED])):
            page.go_back()
            assert (box.input_value(), ranking(page)) == (words, rows)


def test_the_picker_gives_the_figures_of_bench_compare_in_both_orders(tab, folder, lone):
    for a, b in ((NAMES[2], NAMES[3]), (NAMES[2], NAMES[1])):
        printed = bench("compare", folder, a, b).stdout
        with visit(tab, lone, pair_address(a, b)) as page:
            shown = page.evaluate(
                "Object.fromEntries(all('[data-show]').map(e => [e.dataset.show, e.textContent]))"
            )
            tasks = [line.split() for line in page.locator("#picker tbody tr").all_inner_texts()]
        overall = f"{shown['claim'][:-1]}: {shown['gap']} (95% interval {shown['interval']}"
        assert f"\n{overall}, corrected p {shown['p']})" in printed
        assert printed.partition("contrasts: ")[2].split("\n")[0].endswith(f"{shown['plannedP']}).")
        assert shown["plannedVerdict"] == shown["verdict"]
        lines = [line.split()[:4] for line in printed.splitlines()]
        assert len(tasks) == 15
        assert [line for line in tasks if [line[0], *line[-3:]] not in lines] == []


def test_the_script_rounds_as_python_does(tab, lone):
    values = [0.0625, -0.1875, 0.0005, 0.0015, -0.0001, 0.0, 1.0, -0.9996, 0.4125]
    with visit(tab, lone) as page:
        found = page.evaluate("values => values.map((each) => number(each, true))", values)
    assert found == [number(each, signed=True) for each in values]


def test_a_pair_is_picked_by_keyboard_or_touch_and_the_address_keeps_it(tab, lone):
    with visit(tab, lone, width=375) as page:
        page.focus("#picker [name=a]")
        page.keyboard.press("ArrowDown")
        assert page.inner_text("#picker .lead") == "Pick two different rows."
        for key in ("Tab", "End", "Tab", "Enter"):
            page.keyboard.press(key)
        assert page.inner_text("#picker .lead") == f"{NAMES[-1]} is worse than {NAMES[1]}."
        assert not page.is_visible("#picker dd.planned")
        page.locator(".matrix tbody tr").first.locator("td").nth(3).tap()
        assert page.url.endswith(pair_address(NAMES[0], NAMES[3]))
        page.reload()
        assert picked(page) == [NAMES[0], NAMES[3]]
        page.go_back()
        assert picked(page) == [NAMES[-1], NAMES[1]]
    with visit(tab, lone, pair_address(NAMES[0], "gone:zero-top")) as page:
        assert "has no score" in page.inner_text("#picker .card")
        assert not page.is_visible("#picker table")


@pytest.mark.parametrize("name", ["roc", "bins"])
def test_the_reader_picks_a_charts_rows_and_saves_what_is_drawn(tab, lone, name):
    chart = f"[data-chart={name}]"

    def drawn():
        lines = page.locator(f"{chart} figure").first.locator("[data-line]:visible polyline")
        return lines.evaluate_all("lines => lines.map((line) => line.getAttribute('points'))")

    with visit(tab, lone, scheme="dark") as page:
        before, menus = drawn(), page.locator(f"{chart} select")
        (left_out,) = set(NAMES) - {menus.nth(place).input_value() for place in range(6)}
        menus.nth(0).select_option(left_out)
        menus.nth(1).select_option("")
        page.reload()
        after = drawn()
        assert (len(before), len(after), len(set(after) - set(before))) == (6, 5, 1)
        _, text = download(page, f"{chart} button")
    figure = ElementTree.fromstring(text)
    points = {line.get("points") for line in figure.iter(f"{SVG}polyline")}
    assert points & {*before, *after} == set(after)
    assert {left_out} < set(figure.itertext())
    assert "Synthetic data" in text


def test_a_learning_curve_has_a_point_and_an_interval_for_each_size(tab, lone):
    with visit(tab, lone) as page:
        points = page.get_attribute("#curves figure polyline", "points").split()
        assert page.get_attribute("#curves figure g path", "d").count("V") == 3
    across, down = zip(*(map(float, point.split(",")) for point in points), strict=True)
    assert (list(across), list(down)) == (sorted(across), sorted(down, reverse=True))


def test_every_table_and_chart_has_a_download_that_works_without_the_folder(tab, folder, lone):
    with visit(tab, lone) as page:
        assert page.evaluate(
            "all('table, figure').every(e => e.closest('.block')?.querySelector('[data-save]'))"
        )
        for name in ("leaderboard.csv", "tables.tex", "methods.bib"):
            assert download(page, f"a[download='{name}']") == (name, (folder / name).read_text())
        name, text = download(page, "#tasks .downloads button")
    header, *lines = csv.reader(io.StringIO(text))
    assert (name, header[:3]) == ("made-up-tasks.csv", ["Row", "negation 800", "side 362†"])
    best = store.load_board(folder).rows[0]
    assert lines[0] == [BEST_FIRST[0], *(number(of.score, 2) for of in best.tasks.values())]


def test_a_row_leads_to_its_command_and_a_task_cell_to_its_classes(tab, lone):
    with visit(tab, lone) as page:
        page.click(".ranking a:has-text('majority')")
        assert "bench run --suite made-up --seed" in page.inner_text("#rows details[open] pre")
        page.click("#tasks tr:has-text('majority') td a")
        assert page.locator(":target td[class]").all_inner_texts() == ["500", "0", "300", "0"]
        page.locator("#tasks tbody tr").first.locator("a").nth(1).click()
        assert page.locator(":target th").all_inner_texts()[-3:] == ["1. OD", "2. OS", "3. OU"]
        assert NAMES[0] in page.inner_text(":target caption")
        assert 0 <= page.locator(":target").bounding_box()["y"] < 700


def test_tables_marks_and_charts_show_without_scripts(tab, lone):
    with visit(tab, lone, scripts=False) as page:
        assert ranking(page) == [*BEST_FIRST, FAILED]
        assert page.locator("input:visible, select:visible, button:visible").count() == 0
        assert page.locator(".ranking .mark").all_inner_texts() == ["collapsed on 1 task", "failed"]
        assert page.locator("#tasks .sparse").all_inner_texts() == ["362†"]
        assert "Synthetic" in page.inner_text(".notice")
        assert page.locator("[data-chart=roc] .legend span:visible").count() == 6
        assert page.is_visible("a[download='leaderboard.csv']")
        matrix = page.locator(".matrix tbody tr")
        assert matrix.first.locator("td").last.inner_text() == "+"
        assert matrix.last.locator("td").first.get_attribute("class") == "worse"


@pytest.mark.parametrize(("media", "width"), [("screen", 375), ("print", 688)])
def test_nothing_spills_over_a_phone_or_a_sheet_of_paper(tab, lone, media, width):
    with visit(tab, lone, width=width, media=media) as page:
        page.evaluate("all('details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator(".ranking").bounding_box()["width"] <= width


def test_paper_is_light_and_has_the_closed_sections(tab, lone):
    background = "getComputedStyle(document.body).backgroundColor"
    with visit(tab, lone, scheme="dark") as page:
        assert page.evaluate(background) != "rgb(255, 255, 255)"
        assert not page.is_visible("#rows pre >> nth=0")
        page.emulate_media(media="print")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.evaluate(background) == "rgb(255, 255, 255)"
        assert page.locator("#rows pre:visible").count() == 8


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 375)])
def test_axe_finds_nothing(tab, tmp_path, scheme, width):
    rows = {
        "a:zero-frozen": 0.7,
        "a:zero-unfrozen": 0.99,
        "a:zero-frozen@9": 0.6,
        "b:zero-top": 0.7,
    }
    results = fake.results(rows | {"c:zero-top": "failed"}, synthetic=True, train_patients=72)
    saved(tmp_path, fake.joined(results, fake.documents(dict.fromkeys(rows, 3), reports=120)))
    with visit(
        tab, tmp_path / "index.html", "#row_a_zero-frozen", scheme=scheme, width=width
    ) as page:
        assert violations(page) == []


def test_names_stay_text(tab, tmp_path):
    with visit(tab, saved(tmp_path, fake.awkward_results()) / "index.html") as page:
        assert page.locator("script").count() == 2
        for names in (".ranking th b", "#labels .heading", "#labels figcaption b"):
            assert set(page.locator(names).all_text_contents()) == set(fake.AWKWARD)
        for names in ("#tasks .heading", "caption b"):
            assert set(page.locator(names).all_text_contents()) == {*fake.AWKWARD, "findings"}
        classes = set(page.locator(".classes th").all_text_contents())
        assert {f"1. {name}" for name in fake.AWKWARD} | {*fake.AWKWARD} <= classes
        _, *lines = csv.reader(io.StringIO(download(page, "#tasks .downloads button")[1]))
        names = {line[0].rpartition(" ")[0] for line in lines}
        assert names == {*fake.AWKWARD, "'=1+1"} - {"=1+1"}
        page.fill("#ranking input", "a|b")
        assert sorted(ranking(page)) == ["a|b large-frozen", "a|b zero-frozen"]
        for pair in zip(fake.AWKWARD[2:4], fake.AWKWARD[4:], strict=True):
            a, b = (f"{name}:zero-frozen" for name in pair)
            page.select_option("#picker [name=a]", a)
            page.select_option("#picker [name=b]", b)
            page.reload()
            assert picked(page) == [a, b]
            assert page.text_content("#picker .lead").startswith(a)

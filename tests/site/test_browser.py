"""A site in a browser, opened from its folder."""

import csv
import io
from unittest.mock import patch
from xml.etree import ElementTree

import pytest

from bench.leaderboards.site.build import build_site
from tests.leaderboards.browser import download, violations, visit
from tests.leaderboards.command import saved
from tests.site import boards

PAGES = ["index.html", "encoders/tiny.html", "add.html"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("site")
    sources = [saved(root / name, boards.results(name)) for name in boards.RAGGED]
    with patch("bench.leaderboards.render.figures.write_missing"):
        return build_site(sources, root / "site").parent


def test_the_front_page_opens_with_the_result_and_keeps_synthetic_notes_apart(tab, site):
    with visit(tab, site / "index.html", width=375) as page:
        assert page.inner_text("#real .lead").startswith("base has the best mean rank")
        assert page.locator("#real .card li").first.bounding_box()["y"] < 800
        assert page.inner_text("#synthetic .lead").startswith("tiny has the highest score")
        assert "generated" not in page.inner_text("#real")
        assert "512 steps" in page.inner_text("#synthetic .findings")


def test_the_table_has_ranks_missing_cells_and_marks_and_can_be_saved(tab, site):
    with visit(tab, site / "index.html") as page:
        name, text = download(page, "#real .downloads button")
    header, base, _, _, stray, baseline = csv.reader(io.StringIO(text))
    assert name == "encoders-real-zero-frozen.csv"
    assert header[4:] == ["alpha", "beta", "gamma not counted"]
    assert base[:5] == ["base general, 108M", "1.2 1.0 to 1.5", "2", "0", "1.000 rank 1-2"]
    assert base[5].endswith("rank 1 pretrained on pubmed")
    assert (stray[1], stray[5:]) == ("not ranked", ["missing", "missing"])
    assert baseline[5:] == ["1.000 crf", "missing"]


def test_the_plot_puts_larger_encoders_further_right_and_higher_scores_higher(tab, site):
    with visit(tab, site / "index.html") as page:
        points = page.get_attribute("#real figure:has-text('beta') polyline", "points").split()
        _, text = download(page, "#real [data-save=svg]")
    base, tiny, twin = ([*map(float, point.split(","))] for point in points)
    assert tiny[0] + 150 < base[0] + 10 < twin[0]
    assert base[1] < tiny[1] < twin[1]
    assert "1: tiny. 2: base. 3: twin." in "".join(ElementTree.fromstring(text).itertext())


def test_links_lead_from_the_front_to_an_encoder_a_pair_a_row_and_back(tab, site):
    with visit(tab, site / "index.html") as page:
        page.click("#real .standings >> text=tiny")
        assert "Fine-tuned against frozen. Better" in page.inner_text("#real")
        assert page.locator("main tbody tr").count() == 6
        page.click("#real .contrasts a")
        claim = "tiny:zero-unfrozen is better than tiny:zero-frozen."
        assert (page.inner_text("h1"), page.inner_text("#picker .lead")) == ("alpha", claim)
        page.click("footer >> text=beta")
        page.go_back()
        assert page.inner_text("#picker .lead") == claim
        page.click("nav >> text=Results")
        page.click("#real .standings td a")
        page.click("#rows details[open] dd a")
        assert page.inner_text("h1") == "base"


@pytest.mark.parametrize("path", PAGES)
def test_a_page_fits_a_phone_and_paper_and_axe_finds_nothing(tab, site, path):
    for media, scheme, width in (("screen", "dark", 375), ("print", "light", 688)):
        with visit(tab, site / path, media=media, scheme=scheme, width=width) as page:
            assert page.evaluate("document.documentElement.scrollWidth") == width
            page.emulate_media(media="screen")
            assert violations(page) == []

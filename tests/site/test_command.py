import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bench import load_board
from bench.leaderboards.site import folder
from bench.leaderboards.storage import store
from scripts.publish_boards import PUBLISHED
from tests.leaderboards import fake
from tests.leaderboards.command import bench, saved
from tests.site import boards
from tests.site.boards import Page, link_problems

A, B = "a:zero-frozen", "b:zero-frozen"


@pytest.fixture(autouse=True)
def no_figures(tmp_path, monkeypatch):
    """Figures are slow, so all but one test here do without them."""
    monkeypatch.chdir(tmp_path)
    for name in ("write_missing", "files"):
        monkeypatch.setattr(f"bench.leaderboards.render.figures.{name}", lambda *_: [])


def board(path, rows=None, name="s", **suite):
    return saved(Path(path), boards.results(name, rows or {A: 0.9, B: 0.6}, **suite))


def site(*sources, out="site"):
    done = bench("site", *sources, "--out", out)
    assert done.returncode == 0, done.stderr
    assert list(link_problems(Path(out))) == []
    return done


def refusal(*sources, out="site"):
    before = contents(".")
    done = bench("site", *sources, "--out", out)
    assert (done.returncode, contents(".")) == (2, before)
    return done.stderr


def contents(root):
    return {path: path.read_bytes() for path in Path(root).rglob("*") if path.is_file()}


def text(path):
    return Page(Path("site", path)).text


def test_the_published_boards_make_a_site_without_a_dead_link_or_another_host():
    published = sorted(PUBLISHED.glob("*/"))
    site(*published)
    assert len(list(Path("site/suites").iterdir())) == len(published) > 0


def test_the_link_checker_sees_each_kind_of_fault():
    site(board("one"))
    faults = [
        "gone.html",
        "add.html#gone",
        "https://example.org/",
        "suites/s/",
        "../one/index.html",
    ]
    with Path("site/index.html").open("a") as page:
        page.writelines(f'<a href="{each}"></a>' for each in faults)
    assert [fault for _, fault in link_problems(Path("site"))] == faults


def test_a_board_is_rebuilt_with_its_own_statistics_without_torch_and_nothing_else_is_copied():
    source = board("private-name")
    store.report([source], source, "paper", 0.07)
    for name in ("notes.jsonl", "methods.md", "leaderboard.md"):
        (source / name).write_text("private")
    before = contents(source)
    command = [sys.executable, "-X", "importtime", "-m", "bench", "site", source, "--out", "site"]
    imported = subprocess.run(command, check=True, capture_output=True, text=True).stderr.split()
    assert {"pyarrow", "torch", "transformers"} & set(imported) == {"pyarrow"}
    assert contents(source) == before
    assert load_board("site/suites/s") == load_board(source)
    assert not [path for path, held in contents("site").items() if b"private" in held]
    assert Path("site/suites/s/figures/reliability.png").is_file()
    assert list(link_problems(Path("site"))) == []


def test_a_released_board_makes_a_site():
    site(Path(__file__).parents[1] / "formats" / "1" / "board")


def test_a_site_replaces_its_own_files_and_keeps_others():
    Path("site/.git").mkdir(parents=True)
    site(board("one"), board("two", {"c:zero-top": 0.8}, "t"))
    Path("site/CNAME").write_text("mine")
    site("one")
    site("one", out="fresh")
    kept, fresh = ({p.relative_to(out) for p in Path(out).rglob("*")} for out in ("site", "fresh"))
    assert kept == fresh | {Path("CNAME"), Path(".git")}


def test_a_site_that_a_kill_left_half_replaced_is_replaced(monkeypatch):
    site(board("one"))
    board("two", {"c:zero-top": 0.8}, "t")
    copy = shutil.copyfile

    def die(source, target):
        if source.name == "predictions.parquet":
            raise KeyboardInterrupt
        copy(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(folder.shutil, "copyfile", die)
        assert bench("site", "two", "--out", "site").returncode != 0
    site("one")
    assert [path.name for path in Path("site/suites").iterdir()] == ["s"]


def test_no_file_of_someone_else_is_overwritten():
    board("one")
    for name in ("index.html", "site.json"):
        Path(name, name).parent.mkdir()
        Path(name, name).write_text("{}")
        assert "--out" in refusal("one", out=name)
    assert "not a folder" in refusal("one", out="index.html/index.html")
    for out in (".", "one", "one/site"):
        assert "one in the other" in refusal("one", out=out)

    site("one")
    assert "one in the other" in refusal("site/suites/s")
    Path("site/encoders/c.html").write_text("mine")
    assert "c.html is no part" in refusal(board("two", {"c:zero-top": 0.8}, "t"))
    board("site/suites/s", {"d:zero-frozen": 0.7})
    assert "has changed since" in refusal("one")


def test_a_manifest_cannot_reach_outside_its_site():
    site(board("one"))
    shutil.copy("site/add.html", "mine.html")
    manifest = json.loads(Path("site/site.json").read_text())
    manifest["site_files"]["../mine.html"] = manifest["site_files"]["add.html"]
    Path("site/site.json").write_text(json.dumps(manifest))
    site("one")
    assert Path("mine.html").exists()


def test_bad_boards_are_refused_before_anything_is_written():
    board("one")
    assert "typo: not a board" in refusal("one", "typo")
    other = fake.with_provenance(boards.results("t", {A: 0.8}), fingerprint="retrained")
    assert "one and two have different weights" in refusal("one", saved(Path("two"), other))


def test_a_suite_counts_once_and_a_board_without_scores_never():
    empty = board("w/board", {A: "incomplete"})
    second = board("y/board", {A: 0.6, B: 0.9}, digest="other split")
    done = site(empty, board("x/board"), second, "x/../x/board")
    assert "s (3) gets its page, but only s (2) counts" in done.stderr
    assert len(list(Path("site/suites").iterdir())) == 3
    assert "a has the highest score of 2 frozen encoders on s (2)." in text("index.html")
    assert "s (3)" in text("encoders/a.html")
    site(empty)
    assert "No row has a score yet." in text("index.html")


@pytest.mark.parametrize("rows", [{"crf:baseline": 0.8}, {f"{A}@9": 0.8}, {"a:later-mode": 0.8}])
def test_a_board_with_nothing_to_rank_still_gets_a_site(rows):
    site(board("one", rows))
    assert "No encoder can be ranked" in text("index.html")


def test_names_stay_text_and_never_share_a_file():
    names = [*fake.AWKWARD, "..", "Bert", "bert", "nul", "x" * 300]
    rows = {f"{name}:zero-frozen": 0.8 for name in names}
    suites = ["..", "<b>&\"'_%/", "S", "s"]
    site(*(board(f"b{n}", rows, suite) for n, suite in enumerate(suites)))
    paths = [path.relative_to("site").as_posix() for path in contents("site")]
    assert all(re.fullmatch(r"([a-z0-9-]{1,80}/)*[a-z0-9-]{1,80}\.[a-z]+", each) for each in paths)
    headings = {text(p).strip().split(" on clinical")[0] for p in paths if "encoders/" in p}
    assert headings == set(names)
    assert "encoders/nul.html" not in paths
    assert [name for name in (*names, *suites) if name not in text("index.html")] == []


def test_the_way_to_add_a_clinical_encoder_shows_until_there_is_one():
    site(board("one"))
    assert "No clinical or biomedical encoder has been scored" in text("index.html")
    assert "bench run --encoder bio-clinicalbert --suite made-up" in text("index.html")
    site("one", board("same-suite", {"clinical:zero-frozen@9": 0.75}))
    assert not re.search("No clinical|bio-clinicalbert", text("index.html"))
    site(board("one", {"clinical:zero-frozen": 0.75}))
    assert not re.search("No clinical|bio-clinicalbert", text("index.html"))
    assert "against general. Better in 1 of 2 comparisons" in text("index.html")


def test_the_steps_for_adding_an_encoder_work(run, study):
    run(arms="zero-frozen")
    site("board")
    steps = text("add.html")
    Path("encoders").mkdir()
    entry = re.search(r"domain = .*?\]", steps, re.S)[0]
    Path("encoders/ours.toml").write_text(f"folder = '{study['encoders']}'\n{entry}")
    (published,) = Path("site/suites").glob("*/predictions.parquet")
    Path("BOARD").mkdir()
    shutil.copy(published, "BOARD")
    mine = {"DATA": study["data"], "CORPUS": study["corpus"]}
    mine["ours/SUITE"] = f"ours/{published.parent.name}"
    for start, more in (("run", ["--workers", 1, "--device", "cpu"]), ("report", [])):
        words = shlex.split(re.search(f"^bench ({start} .*)", steps, re.M)[1])
        done = bench(*(mine.get(word, word) for word in words), *more)
        assert done.returncode == 0, done.stderr
    rows = {row.name: row.domain for row in load_board("merged").ranked}
    assert (len(rows), rows["ours:zero-frozen"]) == (3, "clinical")

"""A board is joined to its own notes only, and what holds their text stays private."""

import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from bench.analysis.joining import join, open_board
from tests.analysis import boards
from tests.analysis.boards import SECRET
from tests.leaderboards.command import bench

ROOT = Path(__file__).resolve().parents[2]
ROW = "a:zero-frozen"
RECORDS = boards.notes({"north": 12, "south": 12})


@pytest.fixture
def board(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return boards.board(tmp_path, RECORDS, {ROW: boards.erring(0.3)}, tasks=["side"])[0]


def errors(board, *words, data="notes.jsonl", out="errors.csv"):
    done = bench("errors", board, ROW, "--out", out, *["--data", data] * bool(data), *words)
    assert SECRET not in done.stdout + done.stderr
    return done


def test_a_renamed_and_reordered_copy_gives_the_same_mistakes(board):
    boards.write(Path("copy.jsonl"), RECORDS[::-1])
    assert errors(board).returncode == errors(board, data="copy.jsonl", out="b.csv").returncode == 0
    first, second = (pd.read_csv(name).drop(columns="origin") for name in ("errors.csv", "b.csv"))
    assert len(first) > 5
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize(
    "change", [{"text": RECORDS[0]["text"] + "."}, {"labels": ["bleed"]}, {"patient": "another"}]
)
def test_notes_that_differ_in_one_place_are_refused(board, change):
    boards.write(Path("edited.jsonl"), [RECORDS[0] | change, *RECORDS[1:]])
    done = errors(board, data="edited.jsonl")
    assert done.returncode == 2
    assert "not the board's notes" in done.stderr
    assert "edited since the run" in done.stderr
    assert not Path("errors.csv").exists()


def test_an_option_that_the_run_had_is_asked_for(board):
    assert "made with --data" in errors(board, data=None).stderr
    Path("study.toml").rename("moved.toml")
    assert "made with --suite" in errors(board).stderr
    assert errors(board, "--suite", "moved.toml").returncode == 0


def test_own_columns_are_given_again(board):
    renamed = [{"BODY" if k == "text" else k: v for k, v in note.items()} for note in RECORDS]
    boards.write(Path("export.jsonl"), [note | {"text": "other words " * 9} for note in renamed])
    assert errors(board, data="export.jsonl").returncode == 2
    assert errors(board, "--columns", "text=BODY", data="export.jsonl").returncode == 0


def test_an_unknown_row_gets_a_suggestion(board):
    done = bench("errors", board, "a:zero-frozn", "--out", "errors.csv")
    assert (done.returncode, f"Did you mean {ROW}?" in done.stderr) == (2, True)


def test_the_file_is_its_owners_alone_even_over_an_open_one(board):
    Path("errors.csv").touch(0o644)
    errors(board)
    assert stat.S_IMODE(Path("errors.csv").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "out", ["board/e.csv", "board/new/e.csv", "other/e.csv", "in/e.csv", "e.csv", "board/out/e.csv"]
)
def test_nothing_is_written_in_a_board_or_through_a_link(board, tmp_path, out):
    shutil.copytree(board, "other")
    Path("elsewhere").mkdir()
    Path("in").symlink_to(board)
    Path("e.csv").symlink_to(board / "leaderboard.csv")
    (board / "out").symlink_to(tmp_path / "elsewhere")
    before = sorted(tmp_path.rglob("*"))
    groups = bench("subgroups", board, "--data", "notes.jsonl", "--by", "site", "--out", out)
    for done in (errors(board, out=out), groups):
        assert (done.returncode, "inside the board" in done.stderr) == (2, True)
    assert sorted(tmp_path.rglob("*")) == before


def test_nothing_is_written_in_a_site(board):
    Path("site").mkdir()
    Path("site/site.json").write_text('{"name": "north"}')
    assert errors(board, out="site/e.csv").returncode == 0
    Path("site/site.json").write_text('{"format": 1, "site_files": {}}')
    assert "inside the site" in errors(board, out="site/new/e.csv").stderr


def test_the_notes_are_not_written_over_nor_a_file_of_another_type(board):
    Path("same.csv").hardlink_to("notes.jsonl")
    assert "which is an input" in errors(board, out="same.csv").stderr
    assert "ends in .html or .csv" in errors(board, out="errors.xlsx").stderr


@pytest.mark.parametrize("name", ["folds", "single"])
def test_a_board_of_the_first_release_is_joined(tmp_path, name):
    study = ROOT / "tests" / "formats" / "1" / "study"
    board, row, out = study / "boards" / name, "tiny:zero-frozen", tmp_path / "errors.csv"
    assert (
        bench("errors", board, row, "--data", study / "notes.jsonl", "--out", out).returncode == 0
    )
    assert len(pd.read_csv(out)) == len(boards.wrong_lines(board, row)) > 0


def test_a_synthetic_suite_needs_no_data_and_takes_none(tmp_path):
    board = ROOT / "leaderboards" / "published" / "head-ct"
    archive = open_board(board)
    assert len(join(archive).notes) == archive.suite.patients
    words = ("majority:baseline", "--data", "notes.csv", "--out", tmp_path / "e.csv")
    assert "Leave out --data" in bench("errors", board, *words).stderr


def test_a_real_run_is_joined_by_its_notes_alone(run, study, tmp_path):
    """With the protocol's first patients only, a rare class, two seeds and a learning curve."""
    records = boards.notes({"north": 20, "south": 20})
    records[0]["spans"][0]["attributes"]["side"] = f"{SECRET} Smith"
    boards.write(study["data"], records)
    protocol = study["protocol"].read_text().replace("patients = 1000", "patients = 30")
    study["protocol"].write_text(protocol)
    made = run(tasks="side", arms="zero-frozen", seeds=2, corpus=None, train_patients="8")
    (row,) = (each.name for each in made.rows if each.arm == "zero-frozen@8")
    data = study["data"].rename(tmp_path / "renamed.jsonl")

    assert bench("errors", study["out"], row, "--data", data, "--out", "e.csv").returncode == 0
    found = pd.read_csv("e.csv")
    assert len(found) == len(boards.wrong_lines(study["out"], row))
    rare = found[found.gold == "(rare class 1)"]
    assert rare.rare_classes.tolist() == [f"(rare class 1) is {SECRET} Smith"] * 2

    done = bench("subgroups", study["out"], "--data", data, "--by", "site")
    assert (done.returncode, row in done.stdout) == (0, True)
    assert "Left out: (rare class 1)" in done.stdout
    assert SECRET not in done.stdout + done.stderr


def test_the_commands_need_no_torch(board):
    code = """if True:
        import sys
        from bench.cli.main import app
        for words in ("errors board a:zero-frozen --out e.html", "subgroups board --by site"):
            app([*words.split(), "--data", "notes.jsonl"], standalone_mode=False)
        sys.exit("torch" in sys.modules)"""
    code = f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{code}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

import subprocess
import sys

import pandas as pd
import pytest

from bench.leaderboards.storage.store import add_results, load_board
from tests.leaderboards import fake
from tests.leaderboards.command import bench, saved

A, B = "a:zero-frozen", "b:zero-frozen"


def test_every_file_is_rebuilt_from_the_predictions_alone_without_torch(tmp_path):
    add_results(tmp_path, fake.results({A: 0.7, "a:zero-unfrozen": 0.9}))
    before = {path: path.read_bytes() for path in tmp_path.rglob("[!.]*.*")}
    for path in before:
        if path.suffix != ".parquet":
            path.unlink()
    command = [sys.executable, "-X", "importtime", "-m", "bench", "report", tmp_path]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    assert "zero-unfrozen" in done.stdout
    assert "pyarrow" in done.stderr.split()
    assert not {"torch", "transformers", "evaluate"} & set(done.stderr.split())
    assert {path: path.read_bytes() for path in before} == before
    assert tmp_path / "figures" / "contrasts.svg" in before


def test_predictions_rewritten_by_another_tool_are_scored_afresh(tmp_path):
    path = saved(tmp_path, fake.results({A: 0.7})) / "predictions.parquet"
    lines = pd.read_parquet(path)
    lines.assign(predicted=lines.gold).to_parquet(path)
    for _ in range(2):
        assert bench("report", tmp_path).returncode == 0
        assert load_board(tmp_path).rows[0].score == 1


def test_merging_gives_the_board_of_one_run_and_leaves_its_sources_alone(tmp_path):
    a = saved(tmp_path / "a", fake.results({A: 0.9, B: "failed"}))
    b = saved(tmp_path / "b", fake.results({B: 0.7}))
    both = saved(tmp_path / "both", fake.results({A: 0.9, B: 0.7}))
    assert bench("report", a, b, "--out", tmp_path / "out").returncode == 0
    assert load_board(tmp_path / "out") == load_board(both)
    shown = bench("report", a, b)
    assert shown.stdout == bench("report", both).stdout
    assert "--out" in shown.stderr
    assert len(load_board(a).ranked) == len(load_board(b).ranked) == 1


def test_rows_already_in_the_output_folder_are_kept(tmp_path):
    a, b = (saved(tmp_path / name[0], fake.results({name: 0.8})) for name in (A, B))
    assert bench("report", a, "--out", b).returncode == 0
    assert {row.name for row in load_board(b).ranked} == {A, B}


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (fake.results({B: 0.8}, digest="s2"), "other data"),
        (fake.results({A: 0.6}), f"other predictions for row {A}"),
    ],
)
def test_boards_that_disagree_are_not_merged(tmp_path, other, cause):
    a, b = saved(tmp_path / "a", fake.results({A: 0.8})), saved(tmp_path / "b", other)
    for words in ([a, b, "--out", tmp_path / "out"], [a, "--out", b]):
        done = bench("report", *words)
        assert done.returncode == 2
        assert cause in done.stderr
    assert not (tmp_path / "out").exists()


def test_the_papers_statistics_can_be_switched_on_and_off(tmp_path):
    default = load_board(saved(tmp_path, fake.results({A: 0.9, B: 0.7})))
    assert "paper's statistics" in bench("report", tmp_path, "--statistics", "paper").stdout
    assert (
        load_board(tmp_path).rows[0].score == default.rows[0].paper_score != default.rows[0].score
    )
    bench("report", tmp_path)
    assert load_board(tmp_path) == default


def test_a_folder_that_is_no_board_is_bad_input(tmp_path):
    done = bench("report", tmp_path / "typo")
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "typo: not a board" in done.stderr

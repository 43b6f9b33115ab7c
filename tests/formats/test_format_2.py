"""A stored model of format 2, with a task of each kind, must keep opening. Never remake it."""

from pathlib import Path

from tests.formats.test_format_1 import assert_holds, lines
from tests.leaderboards.command import bench

STORED = Path(__file__).with_name("2")


def test_a_fitted_model_gives_the_answers_that_it_gave(tmp_path):
    then, now = STORED / "predicted.jsonl", tmp_path / "now.jsonl"
    done = bench("predict", STORED / "model", then, "--out", now, "--device", "cpu", "--threads", 1)
    assert done.returncode == 0, done.stderr
    assert_holds(lines(now), lines(then), tolerance=1e-3)

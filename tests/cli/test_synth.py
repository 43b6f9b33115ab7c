import os
import subprocess
import sys

import pytest

from bench.notes.reading import read_notes
from bench.synthetic.generators import load_generator
from tests.leaderboards.command import bench


@pytest.mark.parametrize("generator", ["ophthalmology", "head-ct"])
def test_two_processes_write_the_same_bytes_which_read_back_as_the_notes(tmp_path, generator):
    here, there = tmp_path / "here.jsonl", tmp_path / "there.jsonl"
    arguments = ["synth", generator, "--patients=30", "--seed=4", "--out"]
    done = bench(*arguments, here)
    assert (done.returncode, done.stdout) == (0, "")
    # Only another process can have another order of sets.
    environment = os.environ | {"PYTHONHASHSEED": "random"}
    subprocess.run([sys.executable, "-m", "bench", *arguments, there], env=environment, check=True)
    assert here.read_bytes() == there.read_bytes()
    assert list(read_notes(here)) == list(load_generator(generator).notes(30, 4, "labelled"))


def test_the_unlabelled_cohort_is_written_without_labels(tmp_path):
    out = tmp_path / "corpus.jsonl"
    assert (
        bench("synth", "head-ct", "--patients=5", "--cohort=clinic", "--out", out).returncode == 0
    )
    assert [note.labels for note in read_notes(out)] == [None] * 5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["eyes", "--out", "{folder}/notes.jsonl"], "Known: head-ct, ophthalmology"),
        (["head-ct", "--patients=1", "--out", "{folder}"], "ends in .jsonl"),
        (["ophthalmology", "--content={folder}", "--out", "{folder}/n.jsonl"], "patients.toml"),
        (["head-ct", "--content={folder}", "--out", "{folder}/n.jsonl"], "patients.toml"),
    ],
)
def test_bad_usage_exits_with_2_and_leaves_no_file(tmp_path, arguments, cause):
    done = bench("synth", *(argument.format(folder=tmp_path) for argument in arguments))
    assert done.returncode == 2
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_file_of_another_kind_is_not_written_over(tmp_path):
    (tmp_path / "notes.csv").write_text("mine")
    assert bench("synth", "head-ct", "--out", tmp_path / "notes.csv").returncode == 2
    assert (tmp_path / "notes.csv").read_text() == "mine"

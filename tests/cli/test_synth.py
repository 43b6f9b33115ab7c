import os
import subprocess
import sys

import pytest

from bench.notes.jsonl import read_notes
from bench.synthetic.generators import load_generator


def synth(*arguments, hash_seed="0"):
    command = [sys.executable, "-m", "bench", "synth", *map(str, arguments)]
    environment = os.environ | {"PYTHONHASHSEED": hash_seed}
    return subprocess.run(command, capture_output=True, text=True, env=environment, check=False)


def test_two_processes_write_the_same_bytes_which_read_back_as_the_notes(tmp_path):
    paths = [tmp_path / "first.jsonl", tmp_path / "second.jsonl"]
    for hash_seed, path in zip("12", paths, strict=True):
        done = synth(
            "ophthalmology", "--patients=30", "--seed=4", "--out", path, hash_seed=hash_seed
        )
        assert (done.returncode, done.stdout) == (0, "")
    expected = load_generator("ophthalmology").notes(30, 4, "labelled")
    assert paths[0].read_bytes() == paths[1].read_bytes()
    assert [(n.id, n.text, n.spans) for n in read_notes(paths[0])] == [
        (n.id, n.text, n.spans) for n in expected
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["eyes", "--out", "{folder}/notes.jsonl"], "Known: ophthalmology"),
        (["ophthalmology", "--patients=1", "--out", "{folder}"], "cannot be written"),
        (["ophthalmology", "--content={folder}", "--out", "{folder}/n.jsonl"], "patients.toml"),
    ],
)
def test_bad_usage_exits_with_2_and_leaves_no_file(tmp_path, arguments, cause):
    done = synth(*(argument.format(folder=tmp_path) for argument in arguments))
    assert done.returncode == 2
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    assert list(tmp_path.iterdir()) == []

"""Whole runs on a real card."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from bench.models.phenotyper import Phenotyper
from bench.runs.execution.data_parallel import in_processes
from bench.runs.jobs.cache import Cache
from bench.runs.jobs.job import Workspace
from bench.tasks.suite import load_suite
from bench.training.runtime import Runtime, choose_device
from tests import tiny
from tests.leaderboards.command import bench
from tests.runs import test_documents, test_entities
from tests.runs.test_run import LEARNING, predictions

pytestmark = tiny.needs_cuda
EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "encoders"
TASKS = {"span": "negated", "entities": ()}
SPANS = """
[unfrozen]
rates = [1e-2]
min_steps = 100
max_steps = 100
[top]
rates = [1e-2]
min_steps = 100
max_steps = 100
[lora]
rates = [2e-2]
min_steps = 100
max_steps = 100
"""


def test_every_arm_repeats_exactly_in_one_process_or_in_two(run):
    rows = {"arms": "frozen,unfrozen,random", "baselines": "majority,bag-of-words"}
    for workers in (1, 2):
        places = {"out": f"board-{workers}", "cache": f"cache-{workers}"}
        board = run(device="cuda", **rows, workers=workers, **places)
        assert [row.status for row in board.rows] == ["complete"] * 16
    pd.testing.assert_frame_equal(predictions("board-1"), predictions("board-2"), check_exact=True)
    for row in board.rows:
        expected = "cpu" if row.arm == "baseline" else torch.cuda.get_device_name()
        assert row.provenance.device == expected


def test_documents_are_learned_and_repeat_exactly(run, tmp_path):
    (tmp_path / "documents.toml").write_text(test_documents.LEARNING)
    data = tiny.write_lines(tmp_path / "reports.jsonl", test_documents.reports())
    study = {"data": data, "protocol": "documents.toml", "tasks": (), "device": "cuda"}
    for name in "ab":
        board = run(**study, arms="zero", baselines="lstm", out=name, cache=f"cache-{name}")
        assert [row.score > 0.9 for row in board.rows] == [True] * 3
    pd.testing.assert_frame_equal(predictions("a"), predictions("b"), check_exact=True)


@pytest.mark.parametrize("kind", ["span", "entities"])
def test_every_mode_learns_and_graphs_change_no_prediction(run, study, monkeypatch, kind):
    Path("learns.toml").write_text(test_entities.LEARNS + SPANS)
    if kind == "entities":
        tiny.write_lines(study["data"], tiny.entity_notes(sentences=12))
    options = {"protocol": "learns.toml", "device": "cuda", "split": "single", "baselines": "none"}
    options |= {"arms": "zero-unfrozen,zero-top,zero-lora,small-unfrozen", "tasks": TASKS[kind]}
    board = run(**options, out="a", cache="cache-a")
    assert [row.score > 0.8 for row in board.rows] == [True] * 4, board.rows
    monkeypatch.setattr("bench.training.fast.graphs._MOST_GRAPHS", 0)
    run(**options, out="b", cache="cache-b")
    pd.testing.assert_frame_equal(predictions("a"), predictions("b"), check_exact=True)


@pytest.mark.filterwarnings("ignore:.*deterministic")
@pytest.mark.parametrize("repeatable", [True, False])
def test_an_adapter_learns_and_its_row_says_if_it_may_not_repeat(run, tmp_path, repeatable):
    code = Path(shutil.copytree(EXAMPLES, tmp_path / "encoders"), "trigram_gru.py")
    if not repeatable:
        unordered = (
            "return vectors + torch.zeros(1).to(vectors).put(ids[0, :1] * 0, vectors[0, 0, :1] * 0)"
        )
        code.write_text(code.read_text().replace("return vectors", unordered))
    (tmp_path / "learning.toml").write_text(LEARNING)
    study = {"encoders": "trigram-gru", "protocol": "learning.toml", "baselines": "none"}
    (row,) = run(**study, device="cuda", arms="zero-unfrozen", keep_weights="kept").rows
    assert row.score > 0.9
    assert any("does not repeat" in notice for notice in row.notices) != repeatable
    assert len(list((tmp_path / "kept").iterdir())) == 5


@pytest.mark.parametrize("arm", ["zero-frozen", "small-unfrozen"])
def test_a_phenotyper_fitted_on_a_card_answers_alike_on_a_cpu(study, arm):
    done = bench(
        *("fit", "--encoder", study["encoders"], "--data", "notes.jsonl", "--arm", arm),
        *("--corpus", "corpus.jsonl", "--protocol", "tiny.toml", "--device", "cuda"),
        *("--out", "model"),
    )
    assert done.returncode == 0, done.stderr
    mentions, found = load_suite(data=study["data"]).mentions, []
    for device in ("cuda", "cpu"):
        answers = Phenotyper(Path("model"), Runtime(*choose_device(device))).predict(mentions)
        found.append([answer["side"]["left"] for answer in answers])
    np.testing.assert_allclose(*found, atol=0.01)


def add_ones(space):
    ones = torch.ones(1, device=space.runtime.device)
    torch.distributed.all_reduce(ones)
    return {"members": int(ones), "device": space.runtime.device}


def test_each_gpu_joins_a_process_group(tmp_path):
    cards = torch.cuda.device_count()
    space = Workspace(Cache(tmp_path), Runtime(*choose_device("cuda")), tmp_path, tmp_path)
    assert in_processes(add_ones, cards, space) == {"members": cards, "device": "cuda:0"}

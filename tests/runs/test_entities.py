"""Entity tasks, from notes to a board."""

from pathlib import Path

import pandas as pd
import pytest

from bench import BenchError
from bench.runs.planning.protocol import load_protocol
from tests import tiny
from tests.leaderboards.command import bench

LEARNS = """
extends = "tiny.toml"
[entities]
length = 12
context = 2
frozen = { rates = [3e-2], hidden = [32], min_steps = 60, max_steps = 60 }
unfrozen = { rates = [1e-2], min_steps = 60, max_steps = 60 }
top = { layers = 1, rates = [1e-2], min_steps = 60, max_steps = 60 }
lora = { rates = [2e-2], min_steps = 60, max_steps = 60 }
"""


@pytest.fixture
def study(study):
    tiny.write_lines(study["data"], tiny.entity_notes())
    return study | {"tasks": (), "baselines": "none", "arms": "zero-frozen", "split": "single"}


def predictions(folder="board"):
    return pd.read_parquet(Path(folder, "predictions.parquet"))


def test_data_alone_gives_both_baselines_and_a_line_for_each_entity_without_text(run, study):
    board = run(baselines=None, split="folds")
    scores = {row.name.partition(":")[0]: row.score for row in board.rows}
    assert scores.keys() == {"dictionary", "crf", "bert"}
    assert min(scores["dictionary"], scores["crf"]) > 0.95
    spans = [span for note in tiny.entity_notes() for span in note["spans"]]
    for _, lines in predictions().groupby("encoder"):
        gold = lines.dropna(subset="gold")[["start", "end", "gold"]].to_numpy().tolist()
        assert sorted(gold) == sorted([*span.values()] for span in spans)
    files = [path.read_text("latin-1") for path in study["out"].glob("*.*")]
    assert not any(
        tiny.SECRET in text or "edema" in text for text in [*files, predictions().to_csv()]
    )
    assert not list(study["cache"].rglob("*.crfsuite"))
    assert "The checkpoint against the CRF" in (study["out"] / "leaderboard.md").read_text()

    before = {path: path.stat().st_mtime_ns for path in study["cache"].rglob("probabilities.npy")}
    assert run(baselines=None, split="folds", out="again").rows == board.rows
    assert before == {path: path.stat().st_mtime_ns for path in before}


def test_every_mode_learns_notes_of_many_windows(run, study):
    Path("learns.toml").write_text(LEARNS)
    tiny.write_lines(study["data"], tiny.entity_notes(sentences=12))
    board = run(protocol="learns.toml", arms="zero,zero-top,zero-lora")
    assert [row.score > 0.8 for row in board.rows] == [True] * 4, board.rows
    assert all(row.documents_cut is None for row in board.rows)


def test_every_stage_and_any_tokenizer_is_scored_on_the_same_gold(run, checkpoint):
    run(arms="small-top,large-lora,scratch-unfrozen,learned-frozen,random-frozen")
    others = [checkpoint(name) for name in ("roberta", "gpt2", "t5", "longformer", "deberta-v2")]
    board = run(encoders=others, arms="zero,zero-top")
    assert [row.status for row in board.rows] == ["complete"] * 20
    gold = predictions().dropna(subset="gold").groupby(["example", "start", "end", "gold"]).size()
    assert set(gold) == {20}


def test_an_entity_task_beside_a_span_task_changes_neither(run, study):
    Path("learns.toml").write_text(LEARNS)
    tiny.write_lines(study["data"], tiny.notes())
    options = {"protocol": "learns.toml", "arms": "screen", "baselines": None}
    board = run(tasks="negated,entities", **options)
    assert {row.encoder for row in board.rows if row.is_baseline} == {"majority", "bag-of-words"}
    both = predictions()
    for task in ("negated", "entities"):
        alone = run(tasks=task, out=task, **options)
        assert (
            ("entities" in alone.protocol.settings)
            == ("start" in predictions(task))
            == (task == "entities")
        )
        for arm in ("zero-frozen", "zero-top"):
            a, b = (x[(x.task == task) & (x.arm == arm)] for x in (both, predictions(task)))
            assert a.predicted.fillna("").tolist() == b.predicted.fillna("").tolist()
    board = run(tasks="negated,entities", **options | {"baselines": "crf,bag-of-words"})
    rows = {row.encoder: row for row in board.rows}
    assert (rows["crf"].status, rows["bag-of-words"].status) == ("unsupported", "complete")
    assert rows["bag-of-words"].notices == ("On the task entities, it is the baseline crf.",)
    (crf,) = (r for r in run(tasks="entities", baselines="crf", out="crf").rows if r.is_baseline)
    assert rows["bag-of-words"].tasks["entities"] == crf.tasks["entities"]


def test_a_fold_without_any_entity_is_no_failure(run, study):
    notes = tiny.entity_notes(5)
    tiny.write_lines(
        study["data"],
        [*notes[:8], *({"id": n["id"], "patient": n["patient"], "text": "So."} for n in notes[8:])],
    )
    board = run(split="folds", baselines="dictionary")
    assert [row.status for row in board.rows] == ["complete"] * 2
    assert predictions().query("arm == 'baseline'").fold.nunique() == 4
    assert bench("gate", "board", "board").returncode == 0


def test_the_section_binds_only_boards_of_entities(run):
    run()
    Path("other.toml").write_text('extends = "tiny.toml"\nentities.length = 20')
    assert load_protocol("other.toml").record.digest == load_protocol("tiny.toml").record.digest
    with pytest.raises(BenchError, match=r"\[entities\]"):
        run(protocol="other.toml")


def test_workers_give_the_same_lines(run):
    run(baselines=None)
    run(baselines=None, workers=2, out="shared", cache="other")
    pd.testing.assert_frame_equal(predictions("shared"), predictions())


def bare(notes, **more):
    return [{key: note[key] for key in ("id", "patient", "text")} | more for note in notes]


@pytest.mark.parametrize("split", ["folds", "given"])
def test_smoke_takes_patients_with_entities_though_those_without_are_rarer(run, study, split):
    notes = [
        {
            "id": str(n),
            "patient": str(n),
            "text": f"Has gout {n}.",
            "split": ("train", "test")[n > 90],
        }
        | {"spans": [{"start": 4, "end": 8, "concept": "D"}] * (n % 3 > 0)}
        for n in range(100)
    ]
    tiny.write_lines(study["data"], notes)
    assert run(protocol="smoke", split=split).tasks[0].n >= 6


def test_a_set_without_entities_is_refused_for_training_and_warned_of_for_validation(run, study):
    notes, notices = tiny.entity_notes(12), []
    a, b, c = notes[:8], notes[8:16], [note | {"split": "test"} for note in notes[16:]]
    tiny.write_lines(study["data"], [*bare(a + b, split="train"), *c])
    with pytest.raises(BenchError, match="has no label to train on"):
        run(split="given")
    train = [note | {"split": "train"} for note in a]
    tiny.write_lines(study["data"], [*train, *bare(b, split="validation"), *c])
    run(split="given", notify=notices.append)
    assert any("no label to validate on" in notice for notice in notices)

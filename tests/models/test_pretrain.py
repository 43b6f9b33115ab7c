"""`bench pretrain`."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForMaskedLM, AutoTokenizer, DataCollatorForLanguageModeling

from bench.digests import file_digest
from bench.encoders.conformance import SENTENCE
from bench.encoders.opening import open_adapter
from bench.encoders.registry import Entry
from bench.errors import BenchError
from bench.models.folder import check_replaceable
from bench.models.pretraining.checkpoint import RECORD
from bench.training.pretraining import loop
from bench.training.runtime import TimeLimitError
from tests import tiny
from tests.leaderboards.command import bench


@pytest.fixture
def pretrain(study, quick_runs):
    words = ["--encoder", study["encoders"], "--corpus", "corpus.jsonl", "--protocol", "tiny.toml"]
    words += ["--device", "cpu", "--cache", "cache", "--out", "ours"]
    return lambda *more: bench("pretrain", *words, *more)


def stock_loss(folder, texts):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model, report = AutoModelForMaskedLM.from_pretrained(folder, output_loading_info=True)
    assert not report["missing_keys"]
    torch.manual_seed(0)
    batch = DataCollatorForLanguageModeling(tokenizer)([tokenizer(text) for text in texts])
    with torch.no_grad():
        return float(model(**batch).loss)


def test_stock_transformers_finds_a_lower_loss_on_held_out_notes(pretrain, study):
    longer = (
        'extends = "tiny.toml"\n[pretraining]\nmax_steps = 40\nevaluate_every = 40\nrate = 1e-2'
    )
    Path("longer.toml").write_text(longer)
    done = pretrain("--protocol", "longer.toml")
    assert done.returncode == 0, done.stderr
    texts = [note["text"] for note in tiny.notes(30, seed=2)]
    assert stock_loss("ours", texts) < stock_loss(study["encoders"], texts) - 1.5
    card = Path("ours/README.md").read_text()
    for words in ("can memorise notes", "inflates its scores", "`max_steps`: 40", "Stage: large"):
        assert words in card
    assert "inflates its scores" in done.stderr
    assert Path("ours").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("architecture", "stage"),
    [
        *(("bert", "large"), ("roberta", "large"), ("roberta", "learned")),
        *(("electra", "small"), ("modernbert", "learned"), ("albert", "scratch")),
    ],
)
def test_the_checkpoint_is_the_model_that_was_trained(
    pretrain, checkpoint, monkeypatch, architecture, stage
):
    trained = []

    def watched(model, material, *more):
        trained.extend([model, material.masker.tokenizer])
        return loop.pretrain(model, material, *more)

    monkeypatch.setattr("bench.runs.jobs.stages.pretrain", watched)
    done = pretrain("--encoder", checkpoint(architecture), "--stage", stage)
    assert done.returncode == 0, done.stderr
    (model, tokenizer), text = trained, "Has EDEMA, left eye"
    inputs = AutoTokenizer.from_pretrained("ours")(text, return_tensors="pt")
    (tokens,) = tokenizer.tokenize([text])
    assert inputs["input_ids"].tolist() == [[*tokenizer.prefix, *tokens.ids, *tokenizer.suffix]]
    with torch.no_grad():
        logits = AutoModelForMaskedLM.from_pretrained("ours")(**inputs).logits
        torch.testing.assert_close(logits, model.eval()(**inputs).logits)
    ours = open_adapter(Entry(folder=Path("ours"))).tokenizer
    assert ours.tokenize([SENTENCE]) == tokenizer.tokenize([SENTENCE])
    for name in ("prefix", "suffix", "pad", "unknown", "mask", "special", "size"):
        assert getattr(ours, name) == getattr(tokenizer, name)
    assert (ours.notices, ours.corrected) == ((), False)


def test_a_casing_that_only_the_registry_entry_states_is_kept(pretrain):
    tiny.save_cased_checkpoint(Path("cased"))
    Path("lower.toml").write_text('folder = "cased"\ncased = false')
    for encoder, tokens in {"cased": ["Edema"], "lower.toml": ["edema"]}.items():
        assert pretrain("--encoder", encoder).returncode == 0
        assert AutoTokenizer.from_pretrained("ours").tokenize("Edema") == tokens


def test_a_run_shares_its_job_and_scores_the_checkpoint_as_it_scores_the_stage(pretrain, run):
    corpus = [*tiny.notes(30, seed=1, first=100), *tiny.notes(2, seed=5)]
    tiny.write_lines(Path("corpus.jsonl"), corpus)
    done = pretrain("--stage", "learned", "--data", "notes.jsonl")
    assert "left out 6 notes" in done.stderr
    options = {"baselines": "none", "split": "single"}
    run(arms="learned-unfrozen", **options)
    assert len(list(Path("cache/jobs").glob("weights-*"))) == 1
    run(encoders="ours", arms="zero-unfrozen", **options)
    lines = pd.read_parquet("board/predictions.parquet")
    stage, saved = (own.probabilities.str[0].tolist() for _, own in lines.groupby("arm"))
    assert saved == pytest.approx(stage, abs=1e-6)


def test_a_runs_job_is_reused_unless_it_lacks_the_head_and_then_it_is_left_alone(pretrain, run):
    run(arms="large-frozen", baselines="none", split="single")
    done = pretrain("--data", "notes.jsonl")
    assert (done.returncode, ": pretraining" in done.stderr) == (0, False)
    whole = load_file("ours/model.safetensors")

    (head,) = Path("cache/jobs").glob("weights-*/masked-lm-head.safetensors")
    listed = json.loads(head.with_name("manifest.json").read_text())
    del listed[head.name]
    head.unlink()
    head.with_name("manifest.json").write_text(json.dumps(listed))
    done = pretrain("--data", "notes.jsonl")
    assert "without its masked-LM head" in done.stderr
    torch.testing.assert_close(load_file("ours/model.safetensors"), whole, rtol=0, atol=0)
    assert {p.name: file_digest(p) for p in head.parent.iterdir()}.items() > listed.items()
    assert not head.exists()
    assert "pretraining" not in pretrain("--data", "notes.jsonl").stderr


def test_a_stopped_pretraining_goes_on_to_the_same_weights(pretrain, monkeypatch):
    pretrain("--cache", "other", "--out", "whole")
    steps, positions = [], loop.batch_positions

    def stop_once_at_step_3(*arguments):
        steps.append(arguments[-1])
        if steps == [1, 2, 3]:
            raise TimeLimitError
        return positions(*arguments)

    monkeypatch.setattr(loop, "batch_positions", stop_once_at_step_3)
    assert (pretrain().returncode, Path("ours").exists()) == (1, False)
    assert pretrain().returncode == 0
    assert steps == [1, 2, 3, 3, 4]
    assert file_digest(Path("ours/model.safetensors")) == file_digest(
        Path("whole/model.safetensors")
    )


def test_a_users_scores_beside_a_checkpoint_are_not_replaced(tmp_path):
    (tmp_path / RECORD).write_text('{"format": 1, "sha256": {}}')
    check_replaceable(tmp_path, RECORD)
    (tmp_path / "scores.json").write_text("Mine")
    with pytest.raises(BenchError, match="did not write"):
        check_replaceable(tmp_path, RECORD)


def test_the_time_limit_stops_it_with_no_checkpoint(pretrain):
    done = pretrain("--time-limit", "0.001s")
    assert (done.returncode, "time limit passed" in done.stderr) == (1, True)
    assert not list(Path().glob("*ours*"))


def test_bad_usage_is_refused(pretrain, study, checkpoint):
    shutil.copytree(study["encoders"], "theirs")
    pretrain()
    for options, cause in {
        ("--stage", "zero"): "not a stage that pretrains",
        ("--out", "theirs"): "did not write",
        ("--encoder", "ours"): "is the encoder to pretrain",
        ("--encoder", checkpoint("gpt2")): "no masked-LM objective",
        ("--data", "corpus.jsonl"): "belongs to an annotated patient",
    }.items():
        done = pretrain(*options)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    done = bench("pretrain", "--encoder", "theirs", "--out", "ours")
    assert (done.returncode, "--corpus" in done.stderr) == (2, True)

"""`bench fit` and `bench phenotype`, on notes simple enough for a tiny model to get right."""

import csv
import json
import random
import re
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from sklearn.metrics import f1_score

from bench.models.joint import UNLABELLED, JointCrossEntropy
from bench.models.manifest import Manifest
from bench.models.phenotyper import Phenotyper
from bench.phenotyping.phenotype import notices
from bench.tasks.suite import load_suite
from bench.training.objective import WeightedCrossEntropy
from bench.training.runtime import Runtime
from tests import tiny
from tests.leaderboards.command import bench

TASKS = "temporality-retina,laterality,validity-edema"
LEARNING = """
extends = "smoke"
window = 16
patients = 1000
[unfrozen]
rates = [3e-3]
batches = [32]
hidden = [0]
dropout = 0.0
min_steps = 60
max_steps = 60
"""


def eye_note(number, rng):
    """Like "has edema left eye". "Edema pressure" is a false match."""
    valid, negated, side = rng.random() < 0.7, rng.random() < 0.5, rng.choice(["left", "right"])
    before = f"{tiny.SECRET} {'no' if negated else 'has'} "
    attributes = {"valid": valid}
    if valid:
        eye = {"left": "OS", "right": "OD"}[side]
        attributes |= {"temporality": "Active", "negated": negated, "laterality": eye}
    span = {"start": len(before), "end": len(before) + 5, "concept": "B1", "attributes": attributes}
    text = f"{before}edema {side} eye" if valid else f"{before}edema pressure"
    return {"id": f"{tiny.SECRET}{number}", "patient": str(number), "text": text, "spans": [span]}


@pytest.fixture(scope="module")
def eyes(tmp_path_factory, checkpoint):
    """A folder of labelled notes, and of a model whose checkpoint and cache are gone."""
    root, rng = tmp_path_factory.mktemp("eyes"), random.Random(0)
    tiny.write_lines(root / "notes.jsonl", [eye_note(number, rng) for number in range(150)])
    (root / "learning.toml").write_text(LEARNING)
    shutil.copytree(checkpoint(), root / "checkpoint")
    done = bench(
        *("fit", "--encoder", root / "checkpoint", "--suite", "ophthalmology", "--tasks", TASKS),
        *("--data", root / "notes.jsonl", "--protocol", root / "learning.toml", "--device", "cpu"),
        *("--cache", root / "cache", "--out", root / "fitted"),
    )
    assert done.returncode == 0, done.stderr
    for used in ("checkpoint", "cache"):
        shutil.rmtree(root / used)
    (root / "fitted").rename(root / "model")
    return root


@pytest.fixture
def fit(study):
    words = ["--encoder", study["encoders"], "--data", "notes.jsonl", "--protocol", "tiny.toml"]
    return lambda *more: bench("fit", *words, "--device", "cpu", "--out", "model", *more)


@pytest.fixture
def phenotype(eyes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*rows, model=eyes / "model", out="found.jsonl"):
        Path("raw.csv").write_text("\n".join(["id,patient,date,text", *rows]))
        return bench("phenotype", model, "raw.csv", "--out", out, "--device", "cpu", "--threads", 1)

    return call


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def timeline():
    with Path("found.timeline.csv").open() as file:
        return list(csv.DictReader(file))


def test_raw_notes_become_mentions_and_a_timeline_without_the_false_matches(phenotype):
    done = phenotype(
        "b,007,2021-06-01,Zebulon no edema left eye",
        "a,007,2021-03-04,Zebulon has edema left eye",
        "c,007,2021-03-04,Zebulon has edema pressure",
        "d,007,,Zebulon has edema right eye",
        "e,007,2021-07-01,nothing to find",
    )
    assert "3 mentions in 5 notes, after dropping 1 judged invalid" in done.stdout
    assert "1 note lacks a patient or a date, so it has" in done.stderr
    assert tiny.SECRET not in done.stdout + done.stderr
    mention = lines("found.jsonl")[1]
    assert mention.pop("probabilities")["laterality"] == pytest.approx({"OD": 0, "OS": 1}, abs=0.2)
    assert mention == {
        "note": "a",
        "patient": "007",
        "date": "2021-03-04",
        "start": 12,
        "end": 17,
        "text": "edema",
        "concept": "B1",
        "attributes": {"temporality": "Present", "laterality": "OS", "valid": True},
    }
    columns = ("patient", "date", "eye", "macular_edema", "macular_edema_evidence")
    assert [tuple(row[column] for column in columns) for row in timeline()] == [
        ("007", "2021-03-04", "OS", "present", "a[12:17]"),
        ("007", "2021-06-01", "OS", "not affirmed", "b[11:16]"),
        ("007", "", "OD", "present", "d[12:17]"),
    ]


def test_a_side_that_the_note_never_names_is_not_made_up(phenotype):
    done = phenotype("a,p,2021-03-04,Zebulon has edema stable eye")
    (mention,) = lines("found.jsonl")
    assert "laterality" in mention["probabilities"].keys() - mention["attributes"].keys()
    assert [row["eye"] for row in timeline()] == ["unknown"]
    assert "1 mention has no side" in done.stderr


def test_batches_change_no_mention(phenotype, monkeypatch):
    rows = [f"{n},p,,Zebulon has edema {side} eye" for n, side in enumerate(["left", "right"] * 3)]
    phenotype(*rows)
    whole = timeline()
    monkeypatch.setattr("bench.phenotyping.findings._MENTIONS_AT_ONCE", 4)
    phenotype(*rows)
    assert timeline() == whole
    assert [row["eye"] for row in whole] == ["OS", "OD"] * 3


def test_a_bad_note_leaves_earlier_results_alone(phenotype):
    phenotype(good := "a,p,2021-03-04,Zebulon has edema left eye")
    before = {path: path.read_bytes() for path in Path().glob("*found*")}
    done = phenotype(good, "b,p,2021-13-45,Zebulon no edema left eye")
    assert done.returncode == 2
    assert {path: path.read_bytes() for path in Path().glob("*found*")} == before


def test_results_are_never_written_over_the_notes_or_into_the_model(eyes):
    for out in (eyes / "notes.jsonl", eyes / "model" / "found.jsonl"):
        done = bench("phenotype", eyes / "model", eyes / "notes.jsonl", "--out", out)
        assert (done.returncode, "which is an input" in done.stderr) == (2, True)


@pytest.mark.parametrize("name", ["heads-0.safetensors", "tokenizer.json", "phenotyper.json"])
def test_a_damaged_model_is_refused(phenotype, eyes, name):
    damaged = shutil.copytree(eyes / "model", Path("damaged"))
    (damaged / name).write_bytes((damaged / name).read_bytes()[:-9])
    done = phenotype("a,p,,edema", model=damaged)
    assert (done.returncode, name in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("old", "new"),
    [('"reads_negation": true', '"reads_negation": false'), ("Macular edema", "Ankle edema")],
)
def test_a_model_that_means_something_else_gives_no_timeline(eyes, tmp_path, monkeypatch, old, new):
    monkeypatch.chdir(tmp_path)
    manifest = shutil.copytree(eyes / "model", Path("other")) / "phenotyper.json"
    manifest.write_text(manifest.read_text().replace(old, new))
    done = bench("phenotype", "other", eyes / "notes.jsonl", "--given-spans", "--out=found.jsonl")
    assert "The timeline is empty" in done.stderr
    assert lines("found.jsonl")
    assert timeline() == []


def test_only_a_model_of_eye_concepts_gets_advice_about_eyes(eyes):
    text = (eyes / "model" / "phenotyper.json").read_text()
    text = text.replace('"reads_negation": true', '"reads_negation": false')
    others = re.sub(r'"(O[DSU])"', r'"not \1"', text).replace('"name": "', '"name": "Not ')
    said = [" ".join(notices(Manifest.model_validate_json(t), Counter())) for t in (text, others)]
    assert "--suite ophthalmology" in said[0]
    assert said[1].endswith("The timeline is empty: none is defined for this model's concepts.")


def test_the_folder_is_private_and_holds_a_warning_but_no_note_or_path(eyes):
    files = {path.name: path.read_bytes() for path in (eyes / "model").iterdir()}
    assert files.keys() == {
        *("README.md", "config.json", "phenotyper.json", "scores.json", "tokenizer.json"),
        *("encoder-0.safetensors", "heads-0.safetensors"),
    }
    assert (eyes / "model").stat().st_mode & 0o077 == 0
    for content in files.values():
        assert tiny.SECRET.encode() not in content
        assert str(eyes).encode() not in content
    for words in (b"can memorise notes", b"not a medical device", b"validity-edema"):
        assert words in files["README.md"]


@pytest.mark.parametrize(
    ("options", "encoders"),
    [
        (["--separate"], 2),
        (["--separate", "--arm", "zero-frozen"], 1),
        (["--arm", "learned-unfrozen", "--corpus", "corpus.jsonl"], 1),
    ],
)
def test_scores_are_scikit_learns_on_the_test_fold(fit, options, encoders):
    assert fit(*options).returncode == 0
    assert len(list(Path("model").glob("encoder-*"))) == encoders
    suite, model = load_suite(data=Path("notes.jsonl")), Phenotyper(Path("model"), Runtime())
    for task in suite.tasks:
        test = suite.splits[0].parts_of(task.examples).test
        found = [
            p[task.name] for p in model.predict([suite.mentions[e] for e in task.examples[test]])
        ]
        gold = [task.classes[label] for label in task.labels[test]]
        expected = f1_score(gold, [max(p, key=p.get) for p in found], average="macro")
        stated = json.loads(Path("model/scores.json").read_text())["tasks"][task.name]
        assert (stated["score"], stated["n"]) == (pytest.approx(expected), len(test))


def test_the_test_fold_has_no_say_in_the_weights(fit):
    fit()
    suite, notes = load_suite(data=Path("notes.jsonl")), lines("notes.jsonl")
    task = suite.tasks[0]
    tested = {
        suite.mentions[example].origin
        for example in task.examples[suite.splits[0].parts_of(task.examples).test]
    }
    for line, note in enumerate(notes, 1):
        if f"notes.jsonl:{line}" in tested:
            note["text"] = note["text"].replace("eye", "was")
    assert notes != lines("notes.jsonl")
    tiny.write_lines(Path("notes.jsonl"), notes)
    fit("--out", "again")
    for name in ("encoder-0.safetensors", "heads-0.safetensors"):
        torch.testing.assert_close(load_file(f"model/{name}"), load_file(f"again/{name}"))


def test_fitting_reuses_a_runs_pretraining(fit, run):
    run(arms="small-frozen", baselines="none")
    words = ["--arm", "small-frozen", "--corpus", "corpus.jsonl"]
    reused = fit(*words, "--cache", "cache")
    assert (reused.returncode, "pretraining" in reused.stderr) == (0, False)
    assert "pretraining" in fit(*words, "--cache", "empty").stderr


def test_a_failed_training_keeps_the_earlier_model(fit):
    fit()
    before = {path: path.read_bytes() for path in Path("model").iterdir()}
    Path("wild.toml").write_text('extends = "tiny.toml"\nunfrozen.rates = [1e30]')
    assert fit("--protocol", "wild.toml").returncode == 1
    assert {path: path.read_bytes() for path in Path("model").iterdir()} == before
    assert not list(Path().glob(".model*"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "."], "holds the working folder"),
        (["--out", "notes.jsonl"], "is a file"),
        (["--out", "work"], "holds 'thesis.txt'"),
        (["--arm", "zero"], "Name one arm"),
        (["--arm", "small-frozen"], "there is no corpus"),
    ],
)
def test_bad_usage_is_refused(fit, options, cause):
    Path("work").mkdir()
    Path("work/thesis.txt").touch()
    done = fit(*options)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_with_one_task_the_joint_loss_is_the_benchmarks():
    labels, rows = np.array([0, 0, 0, 1, 2, 2]), np.arange(6)
    logits = torch.randn(6, 3, generator=torch.Generator().manual_seed(0))
    joint = JointCrossEntropy(labels[:, None], [3], rows, "cpu")
    plain = WeightedCrossEntropy(labels, 3, rows, "cpu")
    torch.testing.assert_close(joint.loss(logits, rows, rows), plain.loss(logits, rows, rows))


def test_an_unlabelled_attribute_teaches_nothing():
    labels, rows = np.array([[0, 1], [1, UNLABELLED], [UNLABELLED, 0]]), np.arange(3)
    logits = torch.zeros(3, 4, requires_grad=True)
    JointCrossEntropy(labels, [2, 2], rows, "cpu").loss(logits, rows, rows).backward()
    assert (logits.grad != 0).tolist() == (labels != UNLABELLED).repeat(2, axis=1).tolist()

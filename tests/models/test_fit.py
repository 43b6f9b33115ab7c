"""A fitted model is the one that the board tested, for every kind of task."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import f1_score

import bench as package
from bench.tasks.suite import load_suite
from tests import tiny
from tests.leaderboards.command import bench
from tests.models import cohort

MODES = ["zero-frozen", "zero-unfrozen", "zero-top", "zero-lora"]
RELEASED = Path(__file__).parents[1] / "formats" / "1"


@pytest.fixture(scope="module")
def board(root, tmp_path_factory):
    """The folder of a board of the study. Its runs and the fits share no cache."""

    @cache
    def run(split, *arms):
        out = tmp_path_factory.mktemp("boards") / "board"
        options = ["--arms", ",".join(arms), "--split", split, "--baselines", "none"]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("bench.leaderboards.render.figures.write_missing", lambda *_: None)
            patch.setattr("bench.training.timing._LONG_ENOUGH", 0)
            cohort.on_study("run", root, *options, "--workers", 1, "--out", out)
        return out

    return run


def predicted(root, model, folder):
    """Return each note's answers by its text: for the given spans, and with entities found."""
    for name, options in {"given": ["--given-spans"], "found": []}.items():
        out = folder / f"{name}.jsonl"
        done = bench("predict", model, root / "notes.jsonl", "--out", out, "--threads", 1, *options)
        assert done.returncode == 0, done.stderr
    return answers_in(folder)


def answers_in(folder):
    given, found = (cohort.lines(folder / f"{name}.jsonl") for name in ("given", "found"))
    return {
        a["text"]: a["answers"] + [each for each in b["answers"] if each["task"] == "terms"]
        for a, b in zip(given, found, strict=True)
    }


def assert_same_as_board(answers, root, board, arm, tasks):
    suite = load_suite(str(root / "suite.toml"))
    lines = pd.read_parquet(board / "predictions.parquet")
    lines = lines[(lines.arm == arm) & (lines.fold == 0) & lines.task.isin(tasks)]
    assert set(lines.task) == set(tasks)
    assert lines[lines.task == "terms"].predicted.notna().any()
    for (task, example), stored in lines.groupby(["task", "example"]):
        own = [each for each in answers[suite.mentions[example].text] if each["task"] == task]
        if task == "terms":
            stored = stored[stored.predicted.notna()]
            expected = list(zip(stored.start, stored.end, stored.predicted, strict=True))
            assert [(a["start"], a["end"], a["concept"]) for a in own] == sorted(expected)
            continue
        (answer,) = own
        if task == "cues":
            classes, chances = stored.label[stored.predicted == "true"], stored.probabilities.str[1]
        else:
            classes, (chances,) = stored.predicted, stored.probabilities
        assert answer["classes"] == list(classes)
        assert list(answer["probabilities"].values()) == pytest.approx(list(chances), abs=2e-5)


TASKS = ["side", "negated", "finding", "cues", "terms"]


@pytest.mark.parametrize("arm", MODES)
def test_each_kind_in_each_mode_predicts_what_the_board_did(root, fitted, board, tmp_path, arm):
    answers = predicted(root, fitted(arm), tmp_path)
    assert_same_as_board(answers, root, board("single", *MODES), arm, TASKS)


def test_only_span_tasks_train_together_unless_told_not_to(root, fitted, board, tmp_path):
    model = fitted("zero-top", separate=False)
    networks = json.loads((model / "phenotyper.json").read_text())["networks"]
    assert [[head["task"] for head in network["heads"]] for network in networks] == [
        ["side", "negated"],
        *([task] for task in TASKS[2:]),
    ]
    answers = predicted(root, model, tmp_path)
    assert_same_as_board(answers, root, board("single", *MODES), "zero-top", TASKS[2:])


OFFLINE = """
import socket, sys
def refuse(*_, **__):
    raise SystemExit("the network was used")
socket.socket.connect = socket.getaddrinfo = refuse
from bench.cli.main import app
for name, options in {"given": ["--given-spans"], "found": []}.items():
    words = ["predict", "moved", "notes.jsonl", "--out", f"{name}.jsonl", "--threads=1", *options]
    app(words, standalone_mode=False)
"""


def test_a_moved_model_gives_fold_0_in_a_fresh_offline_process(root, board, tmp_path):
    own = shutil.copytree(root, tmp_path / "study", ignore=shutil.ignore_patterns("run", "fit"))
    options = ["--arm", "learned-frozen", "--split", "folds", "--separate"]
    cohort.on_study("fit", own, *options, "--out", own / "model")
    (own / "model").rename(tmp_path / "moved")
    (own / "notes.jsonl").rename(tmp_path / "notes.jsonl")
    shutil.rmtree(own)
    places = {"PYTHONPATH": str(Path(package.__file__).parents[1]), "HF_HOME": str(own)}
    command = [sys.executable, "-c", OFFLINE]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | places, capture_output=True)
    assert done.returncode == 0, done.stderr
    folds = board("folds", "learned-frozen")
    assert_same_as_board(answers_in(tmp_path), root, folds, "learned-frozen", TASKS)


def test_scores_are_the_boards_and_each_names_its_measure(fitted, board):
    stored = package.load_board(board("single", *MODES))
    for row in stored.rows:
        scores = json.loads((fitted(row.arm) / "scores.json").read_text())
        assert scores["mean"]["score"] == pytest.approx(row.score)
        for task in stored.suite.tasks:
            own, theirs = scores["tasks"][task.name], row.tasks[task.name]
            assert (own["score"], own["n"]) == (pytest.approx(theirs.score), theirs.n)
    card = (fitted("zero-frozen") / "README.md").read_text().partition("## Held-out")[2]
    measures = {line.split()[1]: line.split("|")[-2].strip() for line in card.splitlines()[4:9]}
    assert measures == dict.fromkeys(TASKS, "macro-F1") | {"terms": "exact-match micro-F1"}


def test_under_a_split_by_site_scores_are_of_the_first_site_alone(root, fitted):
    model = fitted(split="by=site", tasks="cues,terms")
    notes = [note for note in cohort.notes() if note["metadata"]["site"].endswith("0")]
    found = package.load_model(model, threads=1).predict(note["text"] for note in notes)
    gold, marked = (
        [[cue in own for cue in ("left", "negated")] for own in labels]
        for labels in ((note["labels"] for note in notes), (each.labels for each in found))
    )
    hits = sum(
        (span.start, span.end, span.concept) == tuple(note["spans"][0].values())[:3]
        for note, each in zip(notes, found, strict=True)
        for span in each.spans
    )
    scores = json.loads((model / "scores.json").read_text())["tasks"]
    assert scores["cues"]["score"] == pytest.approx(f1_score(gold, marked, average="macro"))
    spans = sum(len(each.spans) for each in found)
    assert 0 < scores["terms"]["score"] == pytest.approx(2 * hits / (len(notes) + spans))
    assert [(each["n"], each["patients"]) for each in scores.values()] == [(26, 13)] * 2


def test_a_model_of_span_tasks_has_only_the_keys_that_the_first_release_reads(fitted):
    def keys(folder):
        stated = json.loads((folder / "phenotyper.json").read_text())
        network = stated["networks"][0]
        return stated["format"], [*stated], [*network], [*network["heads"][0]]

    assert keys(fitted(tasks="side,negated")) == keys(RELEASED / "phenotyper")
    assert keys(fitted())[0] == keys(fitted(tasks="finding"))[0] == 2


def test_the_folder_holds_no_pickle_code_path_or_note(root, fitted):
    for path in fitted("zero-lora").iterdir():
        assert path.suffix in (".json", ".md", ".safetensors")
        assert str(root.parent).encode() not in path.read_bytes()
        # The tiny vocabulary has the word itself.
        assert path.name == "tokenizer.json" or tiny.SECRET.encode() not in path.read_bytes()
    assert json.loads((fitted(tasks="finding") / "phenotyper.json").read_text())["concepts"] == {}


def test_phenotype_uses_the_span_tasks_of_a_mixed_model_and_refuses_one_without(
    root, fitted, tmp_path
):
    words = [
        root / "notes.jsonl",
        "--given-spans",
        "--threads",
        1,
        "--out",
        tmp_path / "mentions.jsonl",
    ]
    assert bench("phenotype", fitted(), *words).returncode == 0
    asked = {(m["concept"], *m["probabilities"]) for m in cohort.lines(words[-1])}
    assert asked == {("edema", "side", "negated"), ("bleed", "negated")}
    done = bench("phenotype", fitted(tasks="finding"), *words)
    assert (done.returncode, "bench predict" in done.stderr) == (2, True)


def test_a_test_set_without_any_entity_is_refused_before_training(study):
    notes = [n | {"split": "train" if n["spans"] else "test"} for n in tiny.entity_notes()]
    for number, note in enumerate(notes):
        note["metadata"] = {"site": "north" if note["split"] == "test" else f"s{number % 7}"}
    tiny.write_lines(Path("notes.jsonl"), notes)
    words = ["--encoder", study["encoders"], "--data", "notes.jsonl", "--protocol", "tiny.toml"]
    done = bench("fit", *words, "--split", "by=site", "--out", "model")
    assert (done.returncode, "has no label in fold 0" in done.stderr) == (2, True), done.stderr
    assert "Training" not in done.stderr

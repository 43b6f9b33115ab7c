"""`bench predict` and `bench.load_model`."""

import csv
import json
import shutil
import tracemalloc
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import bench as package
from bench import BenchError, Note, Span
from bench.notes.formats.jsonl import to_record
from bench.notes.parsing import first_seen
from bench.notes.reading import read_notes
from tests import tiny
from tests.leaderboards.command import bench
from tests.models import cohort

RELEASED = Path(__file__).parents[1] / "formats" / "1"
TEXT = "vision is stable has edema left eye"
load_model = partial(package.load_model, threads=1)


@pytest.fixture
def predict(tmp_path, monkeypatch):
    """`bench predict` on some records, in an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def call(model, records, *more):
        notes = tiny.write_lines(Path("new.jsonl"), records)
        return bench("predict", model, notes, "--out", "out.jsonl", "--threads", 1, *more)

    return call


def written():
    return cohort.lines("out.jsonl")


@pytest.mark.parametrize("options", [[], ["--given-spans"]])
def test_the_output_is_private_and_is_read_back_as_notes(predict, fitted, options):
    done = predict(fitted(), cohort.notes(), *options)
    assert (done.returncode, "50 notes" in done.stdout) == (0, True), done.stderr
    assert Path("out.jsonl").stat().st_mode & 0o777 == 0o600
    notices = []
    again = [to_record(note) for note in read_notes(Path("out.jsonl"), notify=notices.append)]
    assert [{"spans": []} | line for line in json.loads(json.dumps(again))] == [
        {key: value for key, value in line.items() if key != "answers"} for line in written()
    ]
    assert notices == []
    assert "50 " in bench("check", "out.jsonl", "--tasks", "labels").stdout
    for note, line in zip(cohort.notes(), written(), strict=True):
        assert all(line[key] == note[key] for key in ("id", "patient", "text", "metadata"))
        answers = {answer["task"]: answer["classes"] for answer in line["answers"]}
        assert line["labels"] == answers["finding"] + answers["cues"]


def test_span_tasks_classify_the_entities_found_or_else_the_given_spans(predict, fitted):
    notes = [
        note | {"spans": [{"start": 0, "end": 7, "concept": "edema"}]} for note in cohort.notes()
    ]
    done = predict(fitted(), notes)
    assert "--given-spans" in done.stderr
    spans = [span for line in written() for span in line.get("spans", ())]
    assert all(span["start"] > 0 for span in spans)
    assert {(span["concept"], *span["attributes"]) for span in spans} == {
        ("edema", "side", "negated"),
        ("bleed", "negated"),
    }
    assert {type(span["attributes"]["negated"]) for span in spans} == {bool}
    predict(fitted(), notes, "--given-spans")
    assert [[span["start"] for span in line["spans"]] for line in written()] == [[0]] * len(notes)


@pytest.mark.parametrize("tasks", ["", "finding", "terms", "side,negated"])
def test_the_notes_own_labels_never_reach_the_output(predict, fitted, tasks):
    notes = cohort.notes()[:6]
    predict(fitted(tasks=tasks), notes)
    before = written()
    for note in notes:
        note["labels"] = ["gold"]
        note["spans"][0]["attributes"] = {"side": "gold", "other": "gold"}
        note["spans"].append({"start": 0, "end": 7, "concept": "gold"})
    assert predict(fitted(tasks=tasks), notes).returncode == 0
    assert written() == before


def test_a_table_is_read_by_its_columns_and_python_agrees_with_the_command(fitted, tmp_path):
    texts = [note["text"] for note in cohort.notes()]
    with (tmp_path / "new.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["KEY", "PROSE"], *enumerate(texts)])
    words = ["--threads", 1, "--columns", "id=KEY,text=PROSE", "--out", tmp_path / "out.jsonl"]
    assert bench("predict", fitted(), tmp_path / "new.csv", *words).returncode == 0
    found = load_model(str(fitted())).predict(pd.Series(texts, index=range(50, 0, -1)))
    for line, each in zip(cohort.lines(words[-1]), found, strict=True):
        assert line["labels"] == list(each.labels)
        spans = [(s.start, s.end, s.concept, s.attributes) for s in each.spans]
        assert [tuple(span.values()) for span in line.get("spans", ())] == spans


def test_batches_change_nothing_beyond_rounding(fitted, monkeypatch):
    model, texts = load_model(fitted("zero-unfrozen")), [n["text"] for n in cohort.notes()[:12]]
    together = model.predict(texts)
    monkeypatch.setattr("bench.models.predicting.model._EXAMPLES_AT_ONCE", 1)
    for one, other in zip(together, model.predict(texts), strict=True):
        assert (one.labels, one.spans) == (other.labels, other.spans)
        for a, b in zip(one.answers, other.answers, strict=True):
            assert a.probabilities == pytest.approx(b.probabilities, abs=1e-5)


def test_notes_with_nothing_to_read_get_no_prediction_and_stop_no_other(predict, fitted):
    texts = ["", TEXT, " \n", "\u200b", "\ufffd"]
    done = predict(fitted(), [{"id": n, "text": text} for n, text in enumerate(texts)])
    assert "No prediction for 4 notes" in done.stderr
    assert [("labels" in line, bool(line["answers"])) for line in written()] == [
        (text == TEXT,) * 2 for text in texts
    ]
    (alone,) = load_model(fitted()).predict([""])
    assert (alone.labels, alone.spans, alone.answers) == (None, (), ())


def test_entities_are_found_to_the_end_of_a_long_note_whose_labels_come_from_its_start(fitted):
    notices, text = [], f"{TEXT} today " * 500
    (found,) = load_model(fitted("zero-unfrozen")).predict(text, notify=notices.append)
    assert found.spans[-1].start > len(text) - 2 * len(TEXT)
    assert any("Only the start of 1 long note" in notice for notice in notices)


def test_a_span_model_says_that_it_needs_spans(predict, fitted):
    model, bare = fitted(tasks="side,negated"), {"id": "a", "text": TEXT}
    done = predict(model, [bare])
    assert (done.returncode, "bench extract" in done.stderr) == (2, True)
    spans = [{"start": 21, "end": 26, "concept": concept} for concept in ("bleed", "other")]
    done = predict(model, [bare, {"id": "b", "text": TEXT, "spans": spans}])
    assert "Left out 1 span " in done.stderr
    assert "these tasks classify: side." in done.stderr
    assert [len(line.get("spans", ())) for line in written()] == [0, 1]
    with pytest.raises(BenchError, match=r"texts\[0\]: .*bench.Note"):
        load_model(model).predict([TEXT])
    done = predict(fitted(tasks="finding"), [bare], "--given-spans")
    assert (done.returncode, "no task that classifies spans" in done.stderr) == (2, True)


def test_the_released_model_gives_its_probabilities_for_notes():
    model, then = load_model(RELEASED / "phenotyper"), cohort.lines(RELEASED / "mentions.jsonl")
    assert model.tasks == {"side": "span", "present": "span"}
    notes = list(read_notes(RELEASED / "notes.jsonl"))
    found = {
        (note.id, answer.span.start, answer.task): answer.probabilities
        for note, prediction in zip(notes, model.predict(notes), strict=True)
        for answer in prediction.answers
    }
    assert len(found) == 2 * len(then)
    for mention in then:
        for task, chances in mention["probabilities"].items():
            assert found[mention["note"], mention["start"], task] == pytest.approx(
                chances, abs=1e-3
            )


def test_one_text_is_one_note_and_none_is_none(fitted):
    model = load_model(fitted(tasks="finding"))
    assert model.predict(TEXT) == model.predict([TEXT]) == model.predict(Note("a", TEXT))
    assert model.predict([]) == []


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ([TEXT, float("nan")], r"texts\[1\]: is a float"),
        (pd.DataFrame({"text": [TEXT]}), "not a DataFrame"),
        ({"text": TEXT}, "not a dict"),
        (Path("notes.csv"), "takes strings"),
        ([f"{tiny.SECRET} \ud83d"], "half of a Unicode character"),
        ([Note(tiny.SECRET, tiny.SECRET, spans=(Span(3, 99, "edema"),))], "3 to 99 is no span"),
    ],
)
def test_what_is_no_text_is_refused(fitted, texts, cause):
    with pytest.raises(BenchError, match=cause) as refusal:
        load_model(fitted(tasks="finding")).predict(texts)
    assert tiny.SECRET not in str(refusal.value)


def test_a_bad_note_or_an_interruption_leaves_the_earlier_output(predict, fitted, monkeypatch):
    model, notes = fitted(tasks="finding"), cohort.notes()
    predict(model, notes[:2])
    before = written()
    done = predict(model, [*notes, notes[0]])
    assert (done.returncode, "new.jsonl:51: duplicate id" in done.stderr) == (2, True)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("bench.models.predicting.to_file._answer", interrupt)
    assert predict(model, notes).returncode == 130
    assert written() == before
    assert sorted(path.name for path in Path().iterdir()) == ["new.jsonl", "out.jsonl"]


def test_the_output_is_never_the_input_or_inside_the_model(predict, fitted):
    for out in ("new.jsonl", fitted() / "out.jsonl"):
        done = predict(fitted(), cohort.notes(), "--out", out)
        assert (done.returncode, "which is an input" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 2', '"format": 3', "Upgrade"),
        ('"kind": "single-label"', '"kind": "multi-label"', "damaged"),
        ('"pooling": "mean"', '"pooling": "most"', "cannot be loaded"),
    ],
)
def test_a_manifest_that_is_not_understood_is_refused(fitted, tmp_path, old, new, cause):
    manifest = shutil.copytree(fitted(tasks="finding"), tmp_path / "model") / "phenotyper.json"
    manifest.write_text(manifest.read_text().replace(old, new))
    with pytest.raises(BenchError, match=cause):
        load_model(manifest.parent)


def test_progress_is_shown_in_a_log(predict, fitted, monkeypatch):
    monkeypatch.setattr("bench.cli.progress._SECONDS_BETWEEN_LINES", -1)
    done = predict(fitted(tasks="finding"), [{"id": n, "text": TEXT} for n in range(128)])
    assert "50% 64 of 128 notes" in done.stderr


def test_memory_does_not_grow_with_the_notes(predict, fitted, monkeypatch):
    monkeypatch.setattr(first_seen, "_IN_MEMORY", 10)
    monkeypatch.setattr("bench.models.predicting.model._EXAMPLES_AT_ONCE", 100)
    model, held = load_model(fitted(tasks="finding")), []
    monkeypatch.setattr("bench.models.predicting.model.load_model", lambda *_, **__: model)
    monkeypatch.setattr("bench.cli.progress._SECONDS_BETWEEN_LINES", -1)

    def measure(line):
        if not tracemalloc.is_tracing():
            tracemalloc.start()
        held.append(tracemalloc.get_traced_memory()[0])

    monkeypatch.setattr("bench.cli.progress.notify", measure)
    long = "x" * 1000
    notes = [{"id": f"{long}{n}", "patient": f"{long}{n}", "text": "edema"} for n in range(1500)]
    try:
        assert predict("model", notes).returncode == 0
    finally:
        tracemalloc.stop()
    # Keeping just the id, or the patient, of the last thousand notes would take a megabyte.
    assert max(held[-4:]) - max(held[3:7]) < 500_000


def test_ids_that_no_longer_fit_in_memory_are_still_checked(tmp_path, monkeypatch):
    monkeypatch.setattr(first_seen, "_IN_MEMORY", 2)

    def read(*more):
        notes = [{"id": n, "patient": f"p{n}", "text": "a", "split": "train"} for n in range(5)]
        path, notices = tiny.write_lines(tmp_path / "notes.jsonl", [*notes, *more]), []
        return [note.id for note in read_notes(path, notify=notices.append)], " ".join(notices)

    assert read({"id": 5, "patient": "p4", "text": "a"}) == (list("012345"), "")
    assert read({"id": 4, "text": "a", "split": "test"})[0][-1] == "test/4"
    assert "differ only in letter case" in read({"id": 5, "patient": "P-4", "text": "a"})[1]
    with pytest.raises(BenchError, match="6: duplicate id, first on line 4"):
        read({"id": 3, "text": "a"})

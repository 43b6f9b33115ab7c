"""`bench errors`, read from its CSV."""

import csv
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from bench.analysis.kinds import AnalysisKind, analysis_kind
from bench.analysis.outputs import spreadsheet
from tests.analysis import boards
from tests.analysis.boards import erring
from tests.leaderboards.command import bench

ROW = "a:zero-frozen"
RECORDS = boards.notes({"north": 20, "south": 20})


def mistakes(board, data, row=ROW):
    out = data.with_name("errors.csv")
    done = bench("errors", board, row, "--data", data, "--out", out)
    assert done.returncode == 0, done.stderr
    return pd.read_csv(out, dtype={"gold": str, "predicted": str})


@pytest.mark.parametrize("split", ["folds", "single", "given", "by=site", "after=2021-01-01"])
def test_there_is_a_line_for_each_wrong_prediction_of_every_kind(tmp_path, split):
    board, data = boards.board(tmp_path, RECORDS, {ROW: erring(0.4)}, split=split, seeds=(3, 7))
    found, stored = mistakes(board, data), boards.wrong_lines(board, ROW)
    keys = ["task", "seed", "example", "label", "gold", "predicted"]
    ours, theirs = (Counter(map(tuple, each[keys].fillna("").values)) for each in (found, stored))
    assert ours == theirs
    assert set(found.task) == {"side", "finding", "cues", "entities"}

    texts = {note["id"]: note["text"] for note in RECORDS}
    assert found.text.tolist() == [texts[note] for note in found.note]
    for line in found[found.task.isin(["side", "finding"])].itertuples():
        assert line.gold in line.text
        assert line.predicted not in line.text
    assert set(found[found.task == "side"].mention) == {"bleed", "edema"}
    left = found[found.label == "left"]
    assert (left.category == "missed").tolist() == left.text.str.contains("left").tolist()


def test_the_most_confident_come_first_and_entities_by_how_many_rows_share_them(tmp_path):
    models = {name: erring(0.4) for name in (ROW, "b:zero-frozen", "c:zero-frozen")}
    board, data = boards.board(tmp_path, RECORDS, models)
    found, stored = mistakes(board, data), boards.wrong_lines(board, ROW)
    sure = sorted(stored.probabilities.dropna().map(max), reverse=True)
    assert found.confidence[: len(sure)].tolist() == pytest.approx(sure, abs=1e-6)

    entities = found[len(sure) :]
    others = [boards.wrong_lines(board, row).query("task == 'entities'") for row in models][1:]
    shared = [sum(example in set(each.example) for each in others) for example in entities.example]
    assert entities.shared_by.tolist() == shared == sorted(shared, reverse=True)
    assert set(shared) == {0, 1, 2}


def tagged(tmp_path, gold, predicted):
    """A board on which two rows tag the first note as told, and the other notes rightly."""
    text = "timolol drops twice daily and latanoprost at night for now"

    def place(words):
        return text.index(words), text.index(words) + len(words)

    def note(number, spans):
        listed = [dict(zip(("start", "end"), place(w), strict=True), concept=c) for w, c in spans]
        return {"id": str(number), "patient": str(number), "text": text, "spans": listed}

    def predict(task, rows, notes, rng):
        own = (predicted if each.id == "0" else usual for each in notes)
        found = ((n, *place(w), task.classes.index(c)) for n, of in enumerate(own) for w, c in of)
        return np.array(list(found))

    usual = [("timolol", "DRUG"), ("at night", "WHEN")]
    records = [note(0, gold), *(note(number, usual) for number in range(1, 30))]
    models = dict.fromkeys([ROW, "b:zero-frozen"], predict)
    found = mistakes(*boards.board(tmp_path, records, models, suite=""))
    return found.astype(object).fillna("").set_index("mention")


def test_entities_are_missed_spurious_or_of_the_wrong_boundary_or_type(tmp_path):
    gold = [("timolol", "DRUG"), ("twice daily", "WHEN"), ("latanoprost", "DRUG"), ("now", "WHEN")]
    predicted = [("timolol drops", "DRUG"), ("twice daily", "DRUG"), (" at night", "WHEN")]
    found = tagged(tmp_path, gold, [*predicted, ("now", "WHEN")])
    assert dict(
        zip(found.index, found[["category", "counterpart"]].values.tolist(), strict=True)
    ) == {
        "timolol": ["wrong boundary", "DRUG: timolol drops"],
        "timolol drops": ["wrong boundary", "DRUG: timolol"],
        "twice daily": ["wrong type", ""],
        "latanoprost": ["missed", ""],
        " at night": ["spurious", ""],
    }
    assert found.likely_label_error.all()


def test_a_nested_entity_that_no_tagger_can_find_is_no_label_error(tmp_path):
    outer = ("timolol drops", "DRUG")
    found = tagged(tmp_path, [outer, ("drops", "WHEN"), ("now", "WHEN")], [outer])
    assert found.likely_label_error.to_dict() == {"drops": False, "now": True}


PLANTED = {note["id"] for note in RECORDS[:4]}


def reading(rate):
    """A model that disagrees with the planted labels, and with some others."""
    return erring(lambda note: 1 if note.id in PLANTED else rate)


def test_planted_labels_are_the_likely_label_errors_whatever_poor_rows_say(tmp_path):
    agreeing = erring(lambda note: 0 if note.id in PLANTED else 0.4)
    models = {ROW: reading(0.04), "b:zero-frozen": reading(0.02), "poor:zero-frozen": agreeing}
    found = mistakes(*boards.board(tmp_path, RECORDS, models, tasks=["side"], seeds=(0, 1)))
    assert set(found[found.likely_label_error].note) == PLANTED < set(found.note)


@pytest.mark.parametrize(("first", "second"), [(0.02, 0.3), (0.45, 0.45)])
def test_one_good_row_or_two_that_guess_doubt_no_label(tmp_path, first, second):
    models = {ROW: reading(first), "b:zero-frozen": reading(second)}
    found = mistakes(*boards.board(tmp_path, RECORDS, models, tasks=["side"]))
    assert found.shared_by.sum() >= len(PLANTED)
    assert not found.likely_label_error.any()


@pytest.mark.parametrize("rate", [0, 1])
def test_a_plain_reader_gets_the_columns_and_the_first_words_are_a_warning(tmp_path, rate):
    text = '=HYPERLINK("x"),\r\n"é" 😀'
    records = [note | {"text": text + note["text"], "spans": []} for note in RECORDS]
    suite = '[tasks.finding]\nkind = "single-label"\nlabels = ["bleed", "edema"]'
    mistakes(*boards.board(tmp_path, records, {ROW: erring(rate)}, suite=suite))
    assert (tmp_path / "errors.csv").read_bytes().startswith(b"\xef\xbb\xbfPRIVATE")
    with (tmp_path / "errors.csv").open(encoding="utf-8", newline="") as file:
        lines = list(reader := csv.DictReader(file))
    assert {"task", "gold", "predicted", "text"} <= set(reader.fieldnames)
    assert len(lines) == rate * len(records)
    assert all(line["text"].startswith('\'=HYPERLINK("x"),  "é" 😀') for line in lines)


def test_no_cell_is_a_formula_whichever_sign_parts_the_cells():
    text = spreadsheet([["+1", "\t@A1", "a;=B2", -0.5]]).decode("utf-8-sig")
    assert text == "'+1,' @A1,a; =B2,-0.5\n"


def test_a_new_kind_needs_no_module_here():
    assert type(analysis_kind("wordy")) is AnalysisKind

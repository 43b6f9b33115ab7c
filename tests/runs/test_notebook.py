"""Tables in, and a table out."""

import datetime

import datasets
import numpy as np
import pandas as pd
import pytest

from bench import BenchError
from bench.notes.in_memory import as_notes
from bench.notes.reading import notes_of
from bench.notes.source import Source
from bench.tasks.suite import load_suite
from tests import tiny


def read(table, **columns):
    return list(notes_of(Source.of(as_notes(table), None, columns, print)))


@pytest.mark.parametrize("records", [tiny.notes(), tiny.entity_notes()], ids=["spans", "entities"])
@pytest.mark.parametrize("table", [pd.DataFrame, datasets.Dataset.from_list])
def test_a_table_makes_the_suite_that_its_file_makes(tmp_path, records, table):
    file = tiny.write_lines(tmp_path / "notes.jsonl", records)
    assert load_suite(data=as_notes(table(records))).digest == load_suite(data=file).digest


def test_a_run_takes_frames_and_gives_one(run, study, tmp_path):
    frames = {name: pd.read_json(study[name], lines=True) for name in ("data", "corpus")}
    board = run(arms="small-frozen", **frames)
    from_files = run(arms="small-frozen", out=tmp_path / "files")
    assert [row.score for row in board.rows] == [row.score for row in from_files.rows]
    stored = pd.read_csv(study["out"] / "leaderboard.csv")
    assert list(board.to_frame().columns) == list(stored.columns)
    assert board.to_frame().score.tolist() == pytest.approx(stored.score.tolist())
    assert f"{board.rows[0].score:.3f}".lstrip("0") in board._repr_html_()


def test_a_board_counts_the_notes_that_have_no_patient(run):
    frame = pd.DataFrame(tiny.notes())
    frame.loc[:6, "patient"] = None
    assert run(encoders=(), data=frame, corpus=None).suite.anonymous_notes == 7


def test_bands_periods_and_mixed_dates_are_read_as_pandas_prints_them():
    frame = pd.DataFrame(
        {
            "text": ["one", "two"],
            "age": pd.cut([20, np.nan], [0, 40, 100]),
            "month": pd.period_range("2020-01", periods=2, freq="M"),
            "date": [datetime.date(2020, 1, 2), 20200103],
        }
    )
    assert [(str(note.date), dict(note.metadata)) for note in read(frame)] == [
        ("2020-01-02", {"age": "(0.0, 40.0]", "month": "2020-01"}),
        ("2020-01-03", {"month": "2020-02"}),
    ]


def test_a_frame_as_pandas_leaves_it():
    frame = pd.DataFrame(
        {
            "note_id": ["a", "b", "c", "d"],
            "BODY": ["one", "two", "three", "four"],
            "patient": [7.0, np.nan, 12.0, 7.0],
            "label": pd.Categorical(["x", "y", None, "x"]),
            "date": pd.to_datetime(["2020-01-02", None, "2021-03-04", "2021-03-05"]),
            "site": [1, "north", None, 2.5],
            0: range(4),
        }
    )
    notes = read(frame.set_index("note_id").iloc[[2, 0, 1]], text="BODY")
    assert [(n.id, n.patient, n.labels) for n in notes] == [
        ("c", "12", None),
        ("a", "7", ("x",)),
        ("b", None, ("y",)),
    ]
    assert [str(note.date) for note in notes] == ["2021-03-04", "2020-01-02", "None"]
    assert [note.metadata.get("site") for note in notes] == [None, "1", "north"]


def test_a_dataset_dict_gives_its_splits_and_the_names_of_its_classes():
    features = datasets.Features(
        {"text": datasets.Value("string"), "label": datasets.ClassLabel(names=["no", "yes"])}
    )
    whole = datasets.Dataset.from_dict({"text": ["a", "b", "c"], "label": [0, 1, 0]}, features)
    notes = read(datasets.DatasetDict(train=whole.select([1]), dev=whole.select([2, 0])))
    assert [(note.text, note.split, *note.labels) for note in notes] == [
        ("b", "train", "yes"),
        ("c", "validation", "no"),
        ("a", "validation", "no"),
    ]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (["SECRET"], "not of the type builtins.list"),
        (pd.DataFrame({"text": []}), "DataFrame: holds no notes"),
        (pd.DataFrame({"x": ["SECRET"]}), "DataFrame: "),
        (pd.DataFrame({"text": ["a", "SECRET"], "date": ["2020-01-01", "SECRET"]}), "DataFrame:2"),
        (pd.DataFrame({"text": ["SECRET\ud800"]}, dtype=object), "lone surrogate"),
    ],
)
def test_a_bad_table_is_refused_without_quoting_it(table, cause):
    with pytest.raises(BenchError, match=cause) as raised:
        read(table)
    assert "SECRET" not in str(raised.value)


def test_rows_pretrained_on_notes_without_patient_ids_are_marked(run, study, tmp_path):
    def marked(corpus, out):
        board = run(arms="zero-frozen,small-frozen", corpus=corpus, split="single", out=out)
        return [row.arm for row in board.rows if "corpus may overlap" in str(row.marks)]

    corpus = pd.read_json(study["corpus"], lines=True)
    assert marked(corpus, tmp_path / "ids") == []
    assert marked(corpus[["text"]], tmp_path / "none") == ["small-frozen"]
    assert "corpus may overlap" in (tmp_path / "none" / "methods.md").read_text()

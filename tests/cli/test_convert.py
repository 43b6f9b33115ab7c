import json

import pytest

from tests.leaderboards.command import bench


def converted(path, out, *words):
    done = bench("convert", path, "--out", out, *words)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in out.read_bytes().splitlines()]


def test_named_columns_are_converted(tmp_path):
    (tmp_path / "n.csv").write_text('"Who, exactly",WORDS\n007,No PDR\n')
    notes = converted(
        tmp_path / "n.csv", tmp_path / "n.jsonl", "--columns", "text=WORDS,patient=Who, exactly"
    )
    assert notes == [{"id": "1", "patient": "007", "text": "No PDR"}]


@pytest.mark.parametrize(
    ("source", "out", "words", "cause"),
    [
        ("bad.csv", "old.jsonl", [], "bad.csv:3: duplicate id"),
        ("old.jsonl", "old.jsonl", [], "which is an input"),
        (".", "new.jsonl", [], "which is an input"),
        ("old.jsonl", "bad.csv", [], "ends in .jsonl"),
        ("absent.csv", "new.jsonl", [], "No such file"),
        ("old.jsonl", "new.jsonl", ["--columns", "text"], "FIELD=COLUMN"),
        ("old.jsonl", "new.jsonl", ["--columns", "text=a,text=b"], "twice"),
    ],
)
def test_a_refusal_changes_no_file(tmp_path, source, out, words, cause):
    files = {"bad.csv": "id,text\n1,a\n1,b", "old.jsonl": '{"id": 1, "text": "a"}'}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = bench("convert", tmp_path / source, "--out", tmp_path / out, *words)
    assert (done.returncode, cause in done.stderr) == (2, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


@pytest.mark.parametrize(
    ("sample", "notes", "spans"),
    [
        ("authors-formats/synthetic.csv", 2, 0),
        ("authors-formats/synthetic.source-annotations.json", 2, 42),
        ("brat", 20, 226),
        ("doccano/sequence-labeling.jsonl", 3, 4),
        ("doccano/text-classification.jsonl", 3, 0),
        ("fhir/DocumentReference.ndjson", 100, 0),
        ("label-studio/named-entity.json", 1, 1),
        ("negex", 2365, 2365),
        ("ohsu-glaucoma", 235, 0),
    ],
)
def test_real_samples_convert(shared_data, tmp_path, sample, notes, spans):
    records = converted(shared_data / sample, tmp_path / "n.jsonl")
    assert (len(records), sum(len(r.get("spans", ())) for r in records)) == (notes, spans)


@pytest.mark.parametrize(
    ("sample", "cause"),
    [
        ("label-studio/choices.json", "the task's data has no text"),
        ("label-studio/region-choices.json", "region has no start and end"),
        ("authors-formats/metadata.csv", "no header row names a column of text"),
        ("asah/asah.csv", "no header row names a column of text"),
    ],
)
def test_real_samples_without_usable_notes_are_refused(shared_data, tmp_path, sample, cause):
    done = bench("convert", shared_data / sample, "--out", tmp_path / "n.jsonl")
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_the_authors_workbook_gives_the_41_spans_of_their_json(shared_data, tmp_path):
    folder = shared_data / "authors-formats"
    notes = converted(folder / "synthetic.batch-0.xlsx", tmp_path / "a.jsonl")
    assert notes == converted(folder / "annotations.formatted.json", tmp_path / "b.jsonl")
    assert sum(len(note["spans"]) for note in notes) == 41


@pytest.mark.parametrize(
    ("words", "name"),
    [(["convert"], "n.jsonl"), (["extract"], "n.jsonl"), (["annotate", "export"], "n.xlsx")],
)
def test_notes_written_inside_a_board_come_with_a_warning(tmp_path, words, name):
    span = {"start": 3, "end": 6, "concept": "A3"}
    notes = tmp_path / "notes.jsonl"
    notes.write_text(json.dumps({"id": "1", "patient": "1", "text": "No PDR", "spans": [span]}))
    for folder in ("board", "plain"):
        (tmp_path / folder).mkdir()
    (tmp_path / "board" / "leaderboard.json").write_text("{}")
    for folder in ("board", "plain"):
        done = bench(*words, notes, "--out", tmp_path / folder / name)
        assert (done.returncode, (tmp_path / folder / name).exists()) == (0, True), done.stderr
        assert ("inside the board" in done.stderr) == (folder == "board")

"""What the first release stored must open whole in every later one. Never remake the files."""

import json
import runpy
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bench import load_board
from bench.encoders.registry import resolve_encoder
from bench.notes.formats.jsonl import to_record
from bench.notes.reading import read_notes
from bench.phenotyping.annotation.batch import new_batch
from bench.phenotyping.annotation.export import write_workbook
from bench.phenotyping.extraction.extractor import load_extractor
from bench.runs.planning.protocol import load_protocol
from bench.synthetic.generators import load_generator
from bench.tasks.definition import read_suite_definition, suite_ontology
from bench.tasks.suite import load_suite
from tests.leaderboards.command import bench


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("1"), tmp_path / "stored"))


def lines(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]


def assert_holds(now, then, tolerance=1e-9):
    """A later release may add keys, and must keep every old one."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value, tolerance)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair, tolerance)
    else:
        assert now == (pytest.approx(then, abs=tolerance) if isinstance(then, float) else then)


def test_a_board_loads_with_every_field():
    then = json.loads(Path("board/leaderboard.json").read_bytes())
    assert_holds(load_board("board").model_dump(mode="json"), then)


def test_a_boards_predictions_give_its_scores_again_and_stay_as_they_are():
    then = json.loads(Path("board/leaderboard.json").read_bytes())
    predictions = pd.read_parquet("board/predictions.parquet")
    Path("board/leaderboard.json").unlink()
    assert_holds(
        load_board("board").model_dump(mode="json"),
        {key: then[key] for key in ("suite", "protocol", "rows", "comparisons")},
    )
    assert bench("gate", "board", "copy", "--update").returncode == 0
    pd.testing.assert_frame_equal(pd.read_parquet("copy/predictions.parquet"), predictions)
    assert bench("gate", "copy", "board").returncode == 0


def test_the_same_notes_suite_and_protocol_can_still_add_rows_to_the_board():
    board, suite = load_board("board"), load_suite("suite.toml")
    assert (suite.digest, suite.corpus.digest) == (board.suite.digest, board.suite.corpus_digest)
    assert load_protocol("protocol.toml").record.digest == board.protocol.digest


def test_a_fitted_phenotyper_gives_the_answers_that_it_gave():
    done = bench(
        "phenotype",
        "phenotyper",
        "notes.jsonl",
        "--given-spans",
        "--out",
        "now.jsonl",
        "--device",
        "cpu",
    )
    assert done.returncode == 0, done.stderr
    assert_holds(lines("now.jsonl"), lines("mentions.jsonl"), tolerance=1e-3)


def test_notes_are_read_whole():
    assert_holds(
        [to_record(note) for note in read_notes(Path("notes.jsonl"))], lines("notes.jsonl")
    )


def test_a_filled_workbook_gives_its_notes_and_labels():
    assert bench("annotate", "import", "workbook.xlsx", "--out", "now.jsonl").returncode == 0
    notes, texts = lines("now.jsonl"), {note["id"]: note["text"] for note in lines("notes.jsonl")}
    assert [note["text"] for note in notes] == [texts[note["id"]] for note in notes]
    assert [span["attributes"] for note in notes for span in note["spans"]] == [
        {"laterality": "OS", "negated": True, "valid": True},
        {"valid": False},
    ]


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("encoders/hub.toml", lambda name: resolve_encoder(name)[1]),
        ("encoders/folder.toml", lambda name: resolve_encoder(name)[1]),
        ("encoders/adapter.toml", lambda name: resolve_encoder(name)[1]),
        ("suite.toml", lambda name: read_suite_definition(name)[1]),
        ("extending-suite.toml", lambda name: read_suite_definition(name)[1]),
        ("protocol.toml", lambda name: load_protocol(name).settings),
        ("extending-protocol.toml", lambda name: load_protocol(name).settings),
    ],
)
def test_a_definition_keeps_every_value(name, read):
    then = tomllib.loads(Path(name).read_text("utf-8"))
    for key in then.keys() & {"folder", "adapter", "data", "corpus"}:
        if isinstance(then[key], str):
            then[key] = str(Path(name).absolute().parent / then[key])
    values = {key: then[key] for key in then.keys() - {"format", "extends"}}
    assert_holds(read(name).model_dump(mode="json"), values)


def test_patterns_find_what_they_found():
    text = "Z99.2, had SAH; stroke clinic, had sah"
    spans = load_extractor([Path("patterns.toml")]).spans(text)
    assert [(text[s.start : s.end], s.concept) for s in spans] == [("Z99.2", "G1"), ("SAH", "G4")]


def test_edited_content_of_each_generator_writes_what_it_says():
    def first(name):
        return next(load_generator(name, Path("content", name)).notes(1, 0, "labelled"))

    report, note = first("head-ct"), first("ophthalmology")
    assert (report.text, report.labels) == ("age 71. new blood, 3 mm.", ("Hemorrhage",))
    assert "gout on allopurinol. DME OU." in note.text
    assert [span.attributes for span in note.spans] == [
        {"laterality": "OU", "temporality": "Active"}
    ]


def assert_too_new(*words, stated=2):
    done = bench(*words)
    assert done.returncode == 2
    assert f"has format {stated}" in done.stderr
    assert "Upgrade" in done.stderr


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("encoders/hub.toml", ["check"]),
        ("suite.toml", ["check"]),
        ("protocol.toml", ["check"]),
        ("patterns.toml", ["extract", "notes.jsonl", "--out", "now.jsonl", "--patterns"]),
    ],
)
def test_a_definition_of_a_newer_format_asks_for_an_upgrade(name, words):
    Path(name).write_text("format = 2\nunheard_of = true")
    assert_too_new(*words, name)


def test_a_board_of_a_newer_format_asks_for_an_upgrade_even_if_its_columns_changed():
    pq.write_table(
        pa.table({"unheard_of": [1]}).replace_schema_metadata({"bench": '{"format": 2}'}),
        "board/predictions.parquet",
    )
    assert_too_new("report", "board")


def test_a_phenotyper_of_a_newer_format_asks_for_an_upgrade():
    Path("phenotyper/phenotyper.json").write_text('{"format": 3, "sha256": {}}')
    assert_too_new("phenotype", "phenotyper", "notes.jsonl", "--out", "now.jsonl", stated=3)


def test_a_workbook_of_a_newer_format_asks_for_an_upgrade():
    batch = new_batch(read_notes(Path("notes.jsonl")), suite_ontology("suite.toml"), False)
    write_workbook(Path("newer.xlsx"), batch.model_copy(update={"format": 2}))
    assert_too_new("annotate", "import", "newer.xlsx", "--out", "now.jsonl")


def test_the_releases_example_runs_unchanged_and_labels_as_ours_does(monkeypatch):
    def run(script, *words):
        monkeypatch.setattr("sys.argv", [script, *words, "--patients", "2"])
        runpy.run_path(script, run_name="__main__")

    ours = str(Path(__file__).parents[2] / "examples" / "practice_clinic.py")
    run("practice_clinic.py", "export", "clinic.csv")
    assert bench("extract", "clinic.csv", "--out", "found.jsonl").returncode == 0
    for name, script in {"then": "practice_clinic.py", "now": ours}.items():
        assert bench("annotate", "export", "found.jsonl", "--out", f"{name}.xlsx").returncode == 0
        run(script, "label", f"{name}.xlsx")
        assert bench("annotate", "import", f"{name}.xlsx", "--out", f"{name}.jsonl").returncode == 0
    assert lines("now.jsonl") == lines("then.jsonl")
    assert any("laterality" in s["attributes"] for n in lines("now.jsonl") for s in n["spans"])

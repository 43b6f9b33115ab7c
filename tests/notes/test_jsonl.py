import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.errors import BenchError
from bench.notes.jsonl import read_notes, write_notes
from bench.notes.note import Note, Span
from bench.tasks.definition import read_suite_definition

GOOD = {"id": "Zebulon-1", "patient": "007", "text": "Zebulon: no PDR é."}


def with_span(**changes):
    return {**GOOD, "id": "2", "spans": [{"start": 12, "end": 15, "concept": "A3", **changes}]}


@given(before=st.text(), inside=st.text(min_size=1).filter(str.strip), after=st.text())
def test_any_text_and_its_offsets_survive_a_round_trip(tmp_path_factory, before, inside, after):
    span = Span(len(before), len(before + inside), "c", {"flag": False, "kind": "None"})
    note = Note("007", before + inside + after, "p", spans=(span,), labels=())
    path = tmp_path_factory.getbasetemp() / "round-trip.jsonl"
    write_notes(path, [note])
    assert list(read_notes(path)) == [note]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path, encoding):
    line = json.dumps(GOOD, ensure_ascii=False)
    (tmp_path / "n.jsonl").write_bytes(f"\r\n{line}\r\n\r\n".encode(encoding))
    assert list(read_notes(tmp_path / "n.jsonl")) == [Note("Zebulon-1", GOOD["text"], "007")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (with_span(end=99), "span 1: offsets 12 to 99 are outside the text"),
        (with_span(start=-1), "outside the text"),
        (with_span(start=8, end=9), "is blank"),
        (with_span(start=12.0), "whole numbers"),
        (with_span(concept="Zebulon"), "the concept is not one of A1"),
        (with_span(attributes={"laterality": "Zebulon"}), "must be one of OD, OS, OU"),
        (with_span(attributes={"Zebulon": "OD"}), "takes only these attributes"),
        (with_span(attributes={"negated": "yes"}), "'negated' must be true or false"),
        ({**with_span(), "spans": with_span()["spans"] * 2}, "same offsets and concept"),
        (GOOD, "duplicate id, first on line 1"),
        ({"id": "2"}, "missing key 'text'"),
        ({"id": "2", "text": "", "Patient_ID": "1"}, "Did you mean patient"),
        ({**GOOD, "id": "2", "date": "Zebulon"}, "YYYY-MM-DD"),
        ({"id": "2", "text": "\ud83d"}, "whole Unicode characters"),
        (["Zebulon"], "expected a JSON object"),
        (b'{"id": "2", "text": "Zebulon', "not one JSON object on one line"),
        (b'{"id": "2", "text": "Zebulon \xe9"}', "not valid UTF-8"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="nesting"),
    ],
)
def test_a_bad_line_is_named_with_its_cause_and_without_its_text(tmp_path, line, cause):
    bad = line if isinstance(line, bytes) else json.dumps(line).encode()
    (tmp_path / "n.jsonl").write_bytes(json.dumps(GOOD).encode() + b"\n" + bad)
    ontology = read_suite_definition("ophthalmology")[1].concepts
    with pytest.raises(BenchError, match=f"n.jsonl:2: .*{cause}") as caught:
        list(read_notes(tmp_path / "n.jsonl", ontology))
    assert "Zebulon" not in str(caught.value)


def test_all_bad_lines_are_reported_at_once(tmp_path):
    (tmp_path / "n.jsonl").write_text("{}\n" * 25)
    with pytest.raises(BenchError, match=r"(?s):1: .*:20: .*and 5 more"):
        list(read_notes(tmp_path / "n.jsonl"))


def test_a_null_or_empty_attribute_is_unlabelled(tmp_path):
    record = with_span(attributes={"laterality": None, "type": "", "negated": False})
    (tmp_path / "n.jsonl").write_text(json.dumps(record))
    (note,) = read_notes(tmp_path / "n.jsonl")
    assert note.spans[0].attributes == {"negated": False}

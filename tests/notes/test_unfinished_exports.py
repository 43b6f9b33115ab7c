"""Exports that hold links in place of notes, or documents that nobody annotated."""

import json

import pytest

from bench.errors import BenchError
from bench.notes.formats.jsonl import write_notes
from tests import tiny
from tests.notes.samples import SECRET, read, save_lines, save_table

LINKS = [
    f"/data/upload/3/1a2b3c4d-{SECRET}.txt",
    f"/data/local-files/?d=notes/{SECRET}",
    f"s3://bucket/{SECRET} visit.txt",
    f"gs://bucket/{SECRET}",
    f"azure-blob://container/{SECRET}.txt",
    f"https://files.example/{SECRET}.txt?signature=1",
    f"https://files.example/notes/{SECRET}",
    f"C:\\Clinic notes\\{SECRET}.docx",
    f"notes/{SECRET}.txt\n",
]
SAVERS = {
    "label-studio": lambda path, text: save_lines(path / "n.json", [{"data": {"text": text}}]),
    "doccano": lambda path, text: save_lines(path / "n.jsonl", [{"text": text, "label": ["X"]}]),
    "table": lambda path, text: save_table(path / "n.csv", [["id", "text"], [1, text]]),
}


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("tool", SAVERS)
def test_a_link_to_a_note_is_refused_without_being_quoted(tmp_path, tool, link):
    with pytest.raises(BenchError, match=r":\d: the text is a link") as caught:
        read(SAVERS[tool](tmp_path, link))
    assert SECRET not in str(caught.value)


def notes_of(tmp_path, texts, notices):
    items = [{"id": number, "text": text} for number, text in enumerate(texts)]
    return read(save_lines(tmp_path / "n.jsonl", items), notices=notices)


def test_a_note_that_mentions_a_link_or_a_file_is_a_note(tmp_path):
    texts = [
        "See s3://bucket/a.txt",
        "https://x.example has the leaflet",
        "Scanned as a.pdf",
        "n/a",
    ]
    notes = notes_of(tmp_path, texts, notices := [])
    assert [note.text for note in notes] == texts
    assert notices == []


def test_a_rare_message_that_is_only_a_web_address_gets_a_warning(tmp_path):
    assert len(notes_of(tmp_path, ["a", "b", "https://x.example/leaflet"], notices := [])) == 3
    assert "1 of 3 texts is only a web address" in notices[0]


def test_one_stored_file_among_notes_is_refused(tmp_path):
    with pytest.raises(BenchError, match="jsonl:3: the text is a link"):
        notes_of(tmp_path, ["a", "b", LINKS[0]], [])


@pytest.mark.parametrize(
    ("key", "mark", "lacking"),
    [
        ("label", "Normal", "finding"),
        ("label", [0, 1, "A3"], "entity"),
        ("entities", {"start_offset": 0, "end_offset": 1, "label": "A3"}, "entity"),
    ],
)
def test_bare_doccano_documents_get_a_warning_that_converting_ends(tmp_path, key, mark, lacking):
    items = [{"text": "a", key: [mark]}, {"text": "b", key: []}, {"text": "c", key: []}]
    notes = read(save_lines(tmp_path / "n.jsonl", items), notices=(notices := []))
    (warning,) = notices
    assert f"2 of 3 have no annotation, and count as having no {lacking}" in warning
    assert "Export only approved documents" in warning
    write_notes(tmp_path / "out.jsonl", notes)
    assert read(tmp_path / "out.jsonl", notices=notices) == notes
    assert notices == [warning]


@pytest.mark.parametrize("marks", [["Normal"], []])
def test_a_doccano_export_with_all_or_none_annotated_gets_no_warning(tmp_path, marks):
    read(save_lines(tmp_path / "n.jsonl", [{"text": "a", "label": marks}]), notices=(notices := []))
    assert notices == []


def test_unannotated_label_studio_tasks_among_regions_get_a_warning(tmp_path):
    region = {"type": "labels", "value": {"start": 0, "end": 1, "labels": ["A3"]}}
    done = [[{"result": [region]}], [{"result": []}], [{"was_cancelled": True}], []]
    tasks = [{"data": {"text": "a"}, "annotations": annotations} for annotations in done]
    read(tmp_path / "n.json", json.dumps(tasks), notices := [])
    assert "warning: Unannotated documents: 2 of 4 tasks" in notices[0]


def test_the_warning_reaches_the_board(run, study, tmp_path):
    items = [
        {"text": f"{tiny.SECRET} {n}", "label": [] if n % 2 else ["Mass"], "Comments": []}
        for n in range(40)
    ]
    data = save_lines(tmp_path / "doccano.jsonl", items)
    board = run(data=data, corpus=None, tasks="labels", arms="zero-frozen")
    assert board.notices[0].startswith("Documents may be unannotated: 20 of 40")
    pages = [path for path in study["out"].iterdir() if path.suffix in (".md", ".html")]
    assert len(pages) >= 2
    assert all("Export only approved documents" in page.read_text("utf-8") for page in pages)

import datetime
import random
import shutil
import subprocess
import zipfile
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook
from sklearn.metrics import cohen_kappa_score

from bench.errors import BenchError
from bench.notes.formats.jsonl import write_notes
from bench.notes.note import Note, Span
from bench.notes.ontology import Concept
from bench.notes.reading import read_notes
from bench.phenotyping.annotation.answers import read_workbook
from bench.phenotyping.annotation.batch import keyed_spans, new_batch
from bench.phenotyping.annotation.export import write_workbook
from bench.phenotyping.annotation.layout import shown
from bench.phenotyping.annotation.merge import labelled_notes
from bench.tasks.definition import suite_ontology
from tests.leaderboards.command import bench

ONTOLOGY = suite_ontology(None)
NOTES = [
    Note(
        "007",
        "=No PDR OS.\r\nDM2 _x000D_ \x07😀 corneal edema _x005F_ x005F_",
        patient="p1",
        date=datetime.date(2021, 3, 4),
        spans=(Span(4, 7, "A3"), Span(13, 16, "F1"), Span(36, 41, "B1")),
    ),
    Note("n2", "Mild NPDR OU, CVA", patient="p2", spans=(Span(5, 9, "A2"), Span(14, 17, "G4"))),
]
ENTRIES = {
    2: {"Laterality": "OS", "Temporality": "Active", "Negated": "Negated"},
    3: {"Reviewed": "Yes"},
    4: {"Incorrect": "Incorrect"},
    5: {"Laterality": "OU", "Type": "Mild-Moderate"},
}
LABELS = [
    {"laterality": "OS", "temporality": "Active", "negated": True, "valid": True},
    {"negated": False, "valid": True},
    {"valid": False},
    {"laterality": "OU", "type": "Mild-Moderate", "negated": False, "valid": True},
    {},
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_notes(tmp_path / "notes.jsonl", NOTES)
    return tmp_path


@pytest.fixture
def blank(folder):
    write_workbook(folder / "blank.xlsx", new_batch(NOTES, ONTOLOGY, keep_labels=False))
    return folder / "blank.xlsx"


def fill(source, entries, name="a.xlsx", then=lambda sheet: None):
    book = load_workbook(source)
    sheet = book["Spans"]
    columns = {cell.value: cell.column for cell in sheet[1]}
    for row, cells in entries.items():
        for heading, value in cells.items():
            sheet.cell(row, columns[heading]).value = value
    then(sheet)
    book.save(source.with_name(name))
    return source.with_name(name)


def imported(*paths):
    return labelled_notes([read_workbook(path) for path in paths])


def labels(notes):
    return [span.attributes for note in notes for span in note.spans]


def reverse(sheet, first, last):
    rows = [list(row) for row in sheet[f"{first}2:{last}6"]]
    values = [[cell.value for cell in row] for row in rows]
    for row, moved in zip(rows, reversed(values), strict=True):
        for cell, value in zip(row, moved, strict=True):
            cell.value = value


def test_export_and_import_give_the_notes_back_with_the_reviewed_rows_labelled(folder):
    assert bench("annotate", "export", "notes.jsonl", "--out", "w.xlsx").returncode == 0
    fill(folder / "w.xlsx", ENTRIES | {6: {"Comment": "ask Jo"}})
    done = bench("annotate", "import", "a.xlsx", "--out", "out.jsonl")
    notes = list(read_notes(folder / "out.jsonl", ONTOLOGY))
    assert "4 of 5 rows reviewed" in done.stderr
    assert labels(notes) == LABELS
    assert [replace(n, spans=()) for n in notes] == [replace(n, spans=()) for n in NOTES]


def test_drop_downs_follow_the_concept_and_other_cells_are_locked(blank):
    book = load_workbook(blank)
    sheet = book["Spans"]

    def offered(cell):
        rules = [r for r in sheet.data_validations.dataValidation if cell in r.sqref]
        return [c.value for r in rules for (c,) in book["Lists"][r.formula1.split("!")[1]]]

    assert book.properties.identifier == "clinical-encoder-bench annotation"
    assert [cell.value for cell in sheet[1][6:9]] == ["Laterality", "Temporality", "Type"]
    assert offered("I2") == ["NHR-PDR", "HR-PDR"]
    assert offered("H6") == ["History of", "No History of"]
    assert (offered("G3"), sheet["G3"].value) == ([], "\N{EN DASH}")
    assert sheet.protection.sheet
    assert [c.column_letter for c in sheet[3] if not c.protection.locked] == list("HIJKLM")
    assert sheet["F5"].value == "Mild «NPDR» OU, CVA"


def test_no_cell_is_a_formula_or_an_error_or_too_long(folder):
    text = "=1+1 " + "😀x" * 30_000
    notes = [
        Note("a", text, spans=(Span(0, 4, "A1"), Span(0, len(text), "A2"))),
        Note("b", "#N/A", spans=(Span(0, 4, "A1"),)),
    ]
    write_workbook(folder / "w.xlsx", new_batch(notes, ONTOLOGY, keep_labels=False))
    book = load_workbook(folder / "w.xlsx")
    cells = [c for sheet in book for row in sheet for c in row if isinstance(c.value, str)]
    assert {cell.data_type for cell in cells} == {"s"}
    assert max(len(cell.value.encode("utf-16-le")) // 2 for cell in cells) <= 32_767
    assert "".join(cell.value for cell in book["Notes"]["B"][1:-1]) == text.replace(" ", "")
    assert imported(folder / "w.xlsx") == notes


def test_case_and_spacing_are_forgiven(blank):
    sloppy = {
        2: {"Laterality": " os", "Temporality": "ACTIVE\xa0", "Negated": True},
        3: {"Reviewed": "x", "Laterality": "-"},
        4: {"Incorrect": "yes", "Text Span": "EDEMA"},
        5: {"Laterality": "Ou", "Type": "mild moderate", "Negated": 0},
        6: {"Temporality": "  "},
    }
    assert labels(imported(fill(blank, sloppy))) == LABELS


def test_every_typo_is_named_by_its_cell_and_not_quoted(blank, folder):
    fill(blank, {2: {"Laterality": "Smith"}, 3: {"Laterality": "OD"}, 5: {"Negated": "=J2"}})
    done = bench("annotate", "import", "a.xlsx", "--out", "out.jsonl")
    assert done.returncode == 2
    assert "a.xlsx: Spans!G2: Laterality of Proliferative" in done.stderr
    assert "one of OD, OS, OU" in done.stderr
    assert "Spans!G3" in done.stderr
    assert "Spans!J5" in done.stderr
    assert "Smith" not in done.stderr
    assert not (folder / "out.jsonl").exists()


@pytest.mark.parametrize(
    "change",
    [
        lambda sheet: reverse(sheet, "A", "N"),
        lambda sheet: sheet.row_dimensions.group(2, 4, hidden=True),
        lambda sheet: (sheet.insert_rows(3), sheet.insert_rows(1), sheet.cell(1, 1, "Batch 1")),
        lambda sheet: (sheet.insert_cols(7), sheet.cell(1, 7, "Mine")),
        lambda sheet: sheet.delete_rows(6),
        lambda sheet: setattr(sheet, "title", "Jo's"),
    ],
    ids=["sorted", "filtered", "title", "column", "deleted", "renamed"],
)
def test_labels_stay_with_their_spans(blank, change):
    assert labels(imported(fill(blank, ENTRIES, then=change))) == LABELS


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda sheet: reverse(sheet, "A", "M"), "B2: not what this row's Key stands for"),
        (lambda sheet: reverse(sheet, "F", "M"), "F2: not what"),
        (lambda sheet: sheet.cell(2, 5, "NPDR"), "E2: not what .* edited"),
        (lambda sheet: reverse(sheet, "G", "L"), "G2: .*sorted or pasted"),
        (lambda sheet: sheet.append([c.value for c in sheet[2]]), "N7: the same span as row 2"),
        (lambda sheet: sheet.cell(9, 7, "OD"), "N9: not the key"),
        (lambda sheet: sheet.delete_cols(8), "one column 'Temporality'"),
        (lambda sheet: sheet.merge_cells("G4:G5"), "G4:G5 is merged"),
        (lambda sheet: sheet.parent.copy_worksheet(sheet), "exactly one sheet"),
        (lambda sheet: sheet.parent.remove(sheet.parent["Source"]), "no hidden sheet"),
        (lambda sheet: sheet.parent["Source"].cell(1, 1, "beJw="), "damaged"),
    ],
)
def test_what_could_lose_or_misplace_a_label_is_refused(blank, change, cause):
    with pytest.raises(BenchError, match=cause):
        imported(fill(blank, ENTRIES, then=change))


def test_other_files_are_refused_with_the_reason(blank, folder):
    Workbook().save(folder / "other.xlsx")
    (folder / "cut.xlsx").write_bytes(blank.read_bytes()[:3000])
    zipfile.ZipFile(folder / "empty.xlsx", "w").close()
    causes = {"other": "bench convert", "cut": "damaged", "empty": "not an", "no": "No such file"}
    for name, cause in causes.items():
        with pytest.raises(BenchError, match=cause):
            read_workbook(folder / f"{name}.xlsx")


@pytest.mark.parametrize(
    "words", [("export", "notes.jsonl"), ("import", "blank.xlsx"), ("agree", "b.xlsx", "c.xlsx")]
)
def test_no_command_writes_over_a_workbook(blank, words):
    path = fill(blank, ENTRIES)
    before = path.read_bytes()
    done = bench("annotate", *words, "--out", "a.xlsx")
    assert (done.returncode, path.read_bytes()) == (2, before)
    assert "--out" in done.stderr


def test_workbooks_that_share_out_the_rows_merge_and_conflicts_are_refused(blank):
    first = fill(blank, {row: ENTRIES[row] for row in (2, 3)})
    second = fill(blank, {row: ENTRIES[row] for row in (3, 4, 5)}, "b.xlsx")
    assert labels(imported(first, second)) == LABELS
    with pytest.raises(BenchError, match=r"a.xlsx: Spans, row 2 and .*c.xlsx: Spans, row 2 label"):
        imported(first, fill(blank, {2: {"Laterality": "OD"}}, "c.xlsx"))


def test_one_id_for_two_notes_is_refused(blank, folder):
    other = new_batch([replace(NOTES[1], id="007")], ONTOLOGY, keep_labels=False)
    write_workbook(folder / "other.xlsx", other)
    with pytest.raises(BenchError, match="id of a different note"):
        imported(blank, folder / "other.xlsx")


def test_a_second_round_asks_only_about_what_is_left(blank, folder):
    write_notes(folder / "round.jsonl", imported(fill(blank, ENTRIES)))
    bench("annotate", "export", "round.jsonl", "--out", "all.xlsx")
    assert labels(imported(folder / "all.xlsx")) == [{}] * 5
    bench("annotate", "export", "round.jsonl", "--out", "rest.xlsx", "--unlabelled")
    rest = fill(folder / "rest.xlsx", {2: {"Incorrect": "y"}})
    assert labels(imported(rest)) == [*LABELS[:4], {"valid": False}]


def test_a_sample_takes_whole_patients(folder):
    notes = [replace(NOTES[1], id=str(n), patient=str(n % 5)) for n in range(10)]
    write_notes(folder / "notes.jsonl", notes)
    bench("annotate", "export", "notes.jsonl", "--out", "w.xlsx", "--patients", 2)
    patients = [note.patient for note in imported(folder / "w.xlsx")]
    assert (len(patients), len(set(patients))) == (4, 2)


def test_another_suites_values_are_kept_apart(folder):
    (folder / "s.toml").write_text(
        '[concepts.K]\nname = "=Knee"\nattributes.note = ["1", "-1", "a, b", "+", "-"]'
    )
    spans = tuple(Span(n, n + 1, "K") for n in range(4))
    write_notes(folder / "notes.jsonl", [Note("a", "knee", spans=spans)])
    bench("annotate", "export", "notes.jsonl", "--out", "w.xlsx", "--suite", "s.toml")
    entries = {row: {"Note (label)": v} for row, v in enumerate([1.0, -1, "A,B", "-"], 2)}
    found = labels(imported(fill(folder / "w.xlsx", entries)))
    assert [own["note"] for own in found] == ["1", "-1", "a, b", "-"]


def test_kappa_is_scikit_learns_on_the_rows_that_both_reviewed(folder):
    draws = random.Random(0)
    first = draws.choices(["OD", "OS", "OU", ""], k=30)
    second = [side if draws.random() < 0.6 else draws.choice(["OD", "OS"]) for side in first]
    note = Note("a", "x" * 32, spans=tuple(Span(n, n + 1, "A3") for n in range(32)))
    write_workbook(folder / "w.xlsx", new_batch([note], ONTOLOGY, keep_labels=False))
    for name, sides, more in (
        ("a.xlsx", first, {32: {"Incorrect": "x"}}),
        ("b.xlsx", second, {32: {"Laterality": "OD"}, 33: {"Laterality": "OS"}}),
    ):
        entries = {row: {"Laterality": s, "Reviewed": "Yes"} for row, s in enumerate(sides, 2)}
        fill(folder / "w.xlsx", entries | more, name)
    done = bench("annotate", "agree", "a.xlsx", "b.xlsx")
    table = {line.split()[0]: line.split()[1:] for line in done.stdout.splitlines()}
    agreed = sum(x == y for x, y in zip(first, second, strict=True))
    assert table["laterality"] == ["30", str(agreed), f"{cohen_kappa_score(first, second):.3f}"]
    assert table["negated"] == ["30", "30", "undefined"]
    assert table["valid"] == ["31", "30", "0.000"]
    assert "1 span was reviewed by one annotator only" in done.stderr


def test_resolved_disagreements_import_to_the_final_labels(blank, folder):
    a = fill(blank, ENTRIES)
    theirs = {
        2: {"Laterality": "OD", "Temporality": "Active", "Negated": "x", "Comment": "=typo?"},
        3: {"Type": "Type II"},
        4: {"Laterality": "OD"},
        5: ENTRIES[5],
    }
    b = fill(blank, theirs, "b.xlsx")
    assert bench("annotate", "agree", a, b, "--out", "d.xlsx").returncode == 0
    rows = list(load_workbook("d.xlsx")["Spans"].iter_rows(min_row=2, values_only=True))
    assert len(rows) == 3
    assert rows[0][6:9] == ("Laterality: A OS, B OD\nB wrote: =typo?", "(resolve)", "Active")
    assert labels(imported(folder / "d.xlsx")) == [{}, {}, {}, LABELS[3], {}]

    decisions = {2: {"Laterality": "OU"}, 3: {"Type": None}, 4: {"Incorrect": None}}
    resolved = fill(folder / "d.xlsx", decisions, "r.xlsx")
    final = [
        LABELS[0] | {"laterality": "OU"},
        LABELS[1],
        {"laterality": "OD", "negated": False, "valid": True},
        *LABELS[3:],
    ]
    assert labels(imported(resolved)) == labels(imported(a, b, resolved)) == final
    with pytest.raises(BenchError, match="differently"):
        imported(fill(blank, {2: {"Incorrect": "x"}}, "changed.xlsx"), resolved)


def test_rows_read_as_in_the_workbooks_that_people_already_hold():
    """Import checks each row against these, so changing them needs a new `Batch.format`."""
    note = Note("a", "word " * 40 + "\n PDR\t" + "more " * 40, spans=(Span(202, 205, "A3"),))
    ((key, span),) = keyed_spans(note)
    assert key == "k765392c5a3fddc4"
    context = "… " + "word " * 29 + "¶ «PDR» " + "more " * 29 + "…"
    assert shown(note, span, ONTOLOGY)["Context"] == context


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_a_workbook_imports_after_libreoffice_has_saved_it(blank, folder):
    path = fill(blank, ENTRIES)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "saved"]
    subprocess.run([*command, path], check=True, capture_output=True, timeout=300)
    assert labels(imported(folder / "saved" / "a.xlsx")) == LABELS


AWKWARD = ["=", "\r\n", "\0", "_x0041_", "x005F_", "«", "\ufffe", "\x85", "<&", " " * 200, "😀"]


@st.composite
def notes(draw):
    text = "".join(draw(st.lists(st.sampled_from(AWKWARD) | st.text(), max_size=8))) + "."
    offsets = st.integers(0, len(text))
    places = draw(st.sets(st.tuples(offsets, offsets).map(sorted).map(tuple), max_size=3))
    places = sorted({(0, len(text)), *(p for p in places if text[p[0] : p[1]].strip())})
    sides = st.sampled_from([{}, *({"side": s, "negated": False, "valid": True} for s in "LR")])
    spans = tuple(Span(start, end, "K", draw(sides)) for start, end in places)
    return Note(draw(st.text(min_size=1)), text, date=draw(st.none() | st.dates()), spans=spans)


@settings(max_examples=6)
@given(written=st.lists(notes(), min_size=1, max_size=2, unique_by=lambda note: note.id))
def test_any_text_its_offsets_and_its_labels_survive_a_round_trip(tmp_path_factory, written):
    path = tmp_path_factory.mktemp("trip") / "w.xlsx"
    ontology = {"K": Concept(name="Knee", attributes={"side": ("L", "R")})}
    write_workbook(path, new_batch(written, ontology, keep_labels=False))
    entries = {row: {"Side": own.get("side")} for row, own in enumerate(labels(written), 2)}
    assert imported(fill(path, entries)) == written

import datetime
import zipfile
from decimal import Decimal

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from bench.errors import BenchError
from bench.notes import limits
from bench.notes.note import Note, Span
from tests.notes.samples import SECRET, covered, read, save_sheet

CLEAN = 'id,patient,date,text,labels\n007,01,2021-03-24,"Zebulon€s PDR,\né",None\n'
NOTE = Note("007", "Zebulon€s PDR,\né", "01", datetime.date(2021, 3, 24), labels=("None",))
SPANS = "id,text,start,end,concept"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r"),
        "Notes\nMarch, 2021\n,,,,\n" + CLEAN + ",,,,\n\n",
        "sep=;\n" + CLEAN.replace(",", ";").replace("PDR;", "PDR,"),
        CLEAN.replace(",", ", ").replace("PDR, ", "PDR,"),
        CLEAN.replace("id,patient,date,text", "NOTE_ID,Pat MRN ID,ContactDate,Note Text"),
        CLEAN + CLEAN.partition("\n")[0],
        CLEAN + "\ufeff" + CLEAN.partition("\n")[0],
        CLEAN.replace("labels\n", "labels\n--,-------,----,----,------\n"),
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    assert read(tmp_path / "n.csv", content) == [NOTE]


def test_windows_1252_is_read_with_one_notice(tmp_path):
    notices = []
    assert read(tmp_path / "n.csv", CLEAN.encode("cp1252"), notices) == [NOTE]
    (notice,) = notices
    assert "n.csv: not UTF-8, so it is read as Windows-1252" in notice


@pytest.mark.parametrize(("text", "encoding"), [("a\x81b é", "latin-1"), ("obrzęk", "cp1250")])
def test_a_named_encoding_overrides_the_detected_one(tmp_path, text, encoding):
    content = f"text\n{text}\n".encode(encoding)
    assert read(tmp_path / "n.csv", content, notices := [], encoding=encoding)[0].text == text
    assert notices == []


@pytest.mark.parametrize("encoding", ["utf-8", "klingon", "base64"])
def test_a_wrong_or_unknown_encoding_is_refused(tmp_path, encoding):
    with pytest.raises(BenchError, match="encoding"):
        read(tmp_path / "n.csv", CLEAN.encode("cp1252"), encoding=encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_into_a_file_is_read(tmp_path, encoding):
    content = "text\n" + ("no edema today " * 200 + "\n") * 100 + "Sjögren syndrome\n"
    assert read(tmp_path / "n.csv", content.encode(encoding))[-1].text == "Sjögren syndrome"


def test_another_script_is_recognised(tmp_path):
    text = "Пациент жалуется на снижение зрения правого глаза в течение последних трёх недель"
    assert read(tmp_path / "n.csv", f"text\n{text}\n".encode("cp1251"))[0].text == text


@pytest.mark.parametrize(
    "written",
    [
        "20210324",
        "20210324.0",
        "2021/3/24",
        "2021-03-24T23:59:00Z",
        "24.03.2021",
        "3/24/21 2:15 PM",
        "24-MAR-21",
        "24MAR2021:00:00:00",
        "Wednesday, March 24th, 2021",
    ],
)
def test_other_spellings_of_a_date(tmp_path, written):
    assert read(tmp_path / "n.csv", f'text,date\na,"{written}"')[0].date == NOTE.date


def test_the_file_or_the_user_settles_whether_the_day_comes_first(tmp_path):
    path, table = tmp_path / "n.csv", "text,date\na,03/04/2021\n"
    assert read(path, table + "b,24/04/2021")[0].date == datetime.date(2021, 4, 3)
    assert read(path, table + "b,04/24/2021")[0].date == datetime.date(2021, 3, 4)
    assert read(path, table, date_order="dmy")[0].date == datetime.date(2021, 4, 3)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1,Zebulon,No PDR.\n2,Zebulon,PDR.", "no header row"),
        ("Zebulon,Note,No PDR\nZebulon,Note,PDR", "no header row"),
        ("Zebulon,Text,No PDR.", "no header row"),
        ("text,mrn,patient_id\nZebulon,1,2", "could each be the patient"),
        ("text,Patient,MRN\nZebulon,1,2", "could each be the patient"),
        ("text,PAT_DEID\nZebulon,1", "'PAT_DEID' may identify the patient"),
        ("text,StudyID\nZebulon,1", "'StudyID' may identify the patient"),
        ("text,text\nZebulon,a", "could each be the text"),
        ("text,mrn\nZebulon,1.23457E+11", ":2: the patient is a long number"),
        ("id,text\nZebulon,a\nZebulon,b", ":3: duplicate id, first on line 2"),
        ("id,text\n1,Zebulon, PDR\n2\n", "(?s):2: 3 cells under 2 .*:3: 1 cell under"),
        ('id,text\n,a\n2,"Zebulon\n3,b', "(?s):2: 'id' must be.*:3: a quote is not closed"),
        ("text,date\nZebulon,03/04/2021", ":2: .*date-order=dmy"),
        ("text,date\na,24/03/2021\nb,03/24/2021", "date-order=dmy"),
        ("text,date\nZebulon,44279", "a count of days"),
        ('text,date\na,03/04/2021\n"Zebulon', r"^\S+:2: .*mdy\n\S+:3: a quote is not closed"),
        ("id,text,label\n1,Zebulon\nhas PDR,Mass", ":2: 2 cells under 3"),
        ("text,label\nZebulon\nhas PDR,Mass", ":2: 1 cell under 2"),
        (f"{SPANS}\n1,Zebulon,0,8,A\n1,,0,7,A\n1,,0,7,A", "(?s):2: offsets.*:4: an earlier span"),
        ("text,date\nZebulon,21-03-04", "YYYY-MM-DD"),
        ("text,date\nZebulon,2021-02-30", "YYYY-MM-DD"),
        (f"{SPANS}\n1,Zebulon,0,7,A\n1,Zebulon,0,9,B", ":3: offsets 0 to 9"),
        (f"{SPANS}\n1,Zebulon,0,7,A\n1,other,0,2,B", ":3: the same id as line 2, but another text"),
        (f"{SPANS},mention\n1,a Zebulon,1,8,A,Zebulon", "not the span's own text"),
        (f"{SPANS},negated\n1,a,0,1,A,Zebulon", "'negated' must be true or false"),
        (f'{SPANS}\r\n1,"a\r\nZebulon",4,6,A', "as its 'mention'"),
        ("text,start,end\nZebulon,0,1", "offsets but no concept"),
        ("text\néé\n".encode() + b"Zebulon \xe9 x", "UTF-8 but for some bytes"),
        (b"\0" * 99, "not a text file"),
        (b"\xd0\xcf\x11\xe0Zebulon", "Save it as .xlsx"),
        (b"PK\x03\x04Zebulon", "damaged"),
        (b"PAR1Zebulon", "damaged"),
        ("", "holds no notes"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause_and_none_of_its_cells(tmp_path, content, cause):
    with pytest.raises(BenchError, match=cause) as caught:
        read(tmp_path / "n.csv", content, notices := [])
    assert SECRET not in f"{caught.value} {notices}"


def test_columns_can_be_named_joined_and_switched_off(tmp_path):
    table = "key,WHO,patient_name,A,B,Mass,Edema\n1,7,x,first,second,1,0"
    (note,) = read(tmp_path / "n.csv", table, text="a+b", patient="who", labels="Mass+Edema")
    others = {"key": "1", "patient_name": "x"}
    assert note == Note("1", "first\nsecond", "7", labels=("Mass",), metadata=others)
    assert read(tmp_path / "n.csv", text="A", patient="")[0].patient is None
    with pytest.raises(BenchError, match="no column 'MRN', which --columns gives for patient"):
        read(tmp_path / "n.csv", text="A", patient="MRN")
    with pytest.raises(BenchError, match="Did you mean patient"):
        read(tmp_path / "n.csv", patiant="WHO")


def test_doubts_about_patients_are_voiced(tmp_path):
    read(tmp_path / "n.csv", "id,text,who,patient_age\n1,a,7,50", notices := [])
    assert "no patient column is recognised. If it is among 'who'" in notices[0]
    read(tmp_path / "n.csv", "text,mrn\na,007\nb,7", notices := [])
    assert "differ only in letter case, punctuation or leading zeros" in notices[0]


@pytest.mark.parametrize("cell", ["a; b", "a|b", "a,b", "['a', 'b']", "['a' 'b']", '[""a"",""b""]'])
def test_spellings_of_a_list_of_labels(tmp_path, cell):
    notes = read(tmp_path / "n.csv", f'text,labels\nx,"{cell}"\ny,')
    assert [note.labels for note in notes] == [("a", "b"), ()]


def test_a_note_gathers_its_rows_and_only_attributes_become_attributes(tmp_path):
    table = (
        "id,note_id,text,start,end,label,Negated,grade,annotator,comment\n"
        "1,a,no PDR or DME,3.0,6,A3,yes,None,Zebulon,hm\n2,b,well,,,,,,,\n3,a,,10,13,B1,0,,,"
    )
    a, b = read(tmp_path / "n.csv", table)
    assert a.spans == (
        Span(3, 6, "A3", {"negated": True, "grade": "None"}),
        Span(10, 13, "B1", {"negated": False}),
    )
    assert (a.labels, b.id, b.spans) == (None, "b", ())


@pytest.mark.parametrize("start", [8, 9])
def test_the_edges_of_words_show_how_line_ends_were_counted(tmp_path, start):
    table = f'{SPANS}\r\n1,"Seen\r\nno PDR now",{start},{start + 3},A3\r\n'
    assert covered(read(tmp_path / "n.csv", table)[0]) == ["PDR"]


def test_tab_separated_text_from_a_database_keeps_its_quotes(tmp_path):
    notes = read(tmp_path / "n.txt", 'id\ttext\n1\t"blurry" OD\n2\t"a\n')
    assert [note.text for note in notes] == ['"blurry" OD', '"a']


def test_a_workbook_gives_what_its_cells_show(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    sheet.append(["id", "mrn", "date", "text"])
    sheet.append([7, 12.0, datetime.datetime(2021, 3, 24, 9), "=stable_x000D_\nOU"])
    sheet["A2"].number_format = "000"
    book.save(tmp_path / "n.xlsx")
    assert read(tmp_path / "n.xlsx") == [Note("007", "=stable\nOU", "12", NOTE.date)]


@pytest.mark.parametrize("cell", ["=A1", "#N/A"])
def test_a_patient_that_excel_did_not_compute_is_refused(tmp_path, cell):
    with pytest.raises(BenchError, match=":2: 'mrn' holds an error, or a formula"):
        read(save_sheet(tmp_path / "n.xlsx", [["text", "mrn"], ["a", cell]]))


def test_our_annotation_workbook_is_sent_to_its_own_command(tmp_path):
    book = openpyxl.Workbook()
    book.properties.identifier = "clinical-encoder-bench annotation"
    book.save(tmp_path / "n.xlsx")
    with pytest.raises(BenchError, match="bench annotate import"):
        read(tmp_path / "n.xlsx")


@pytest.mark.parametrize(
    ("limit", "name", "content"),
    [
        ("NOTE_CHARACTERS", "n.csv", "text\n" + "a" * 51),
        ("LINE_CHARACTERS", "n.jsonl", "{" + " " * 51 + "}"),
        ("WHOLE_FILE_BYTES", "n.json", "[" + " " * 51 + "]"),
        ("PROBLEMS", "n.jsonl", "{}\n" * 51),
    ],
)
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, limit, name, content):
    monkeypatch.setattr(limits, limit, 50)
    with pytest.raises(BenchError, match=r"(limit of|stopped at) 50"):
        read(tmp_path / name, content)


def test_a_workbook_that_unpacks_past_the_limit_is_not_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "WHOLE_FILE_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "n.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 1001)
    with pytest.raises(BenchError, match="unpacks to over the limit of 1,000"):
        read(tmp_path / "n.xlsx")


def test_empty_cells_may_be_missing_from_the_end_of_a_row(tmp_path):
    notes = read(tmp_path / "n.csv", "id,text,label\n1,a\n2,b,Mass\n3,c")
    assert [note.labels for note in notes] == [(), ("Mass",), ()]


@pytest.mark.parametrize(
    ("content", "doubt"),
    [
        ("text,label\na,Mass\nb,", "read as having no finding (not as unlabelled): 1"),
        ('text,label\na,"Diabetes, type 2"', "commas separate labels"),
        ("text,label\na,Zebulon\nb,zebulon.", "differ only in letter case"),
        (f"{SPANS},grade\n1,a,0,1,A,NULL", "'NULL' is read as a class"),
        (f"{SPANS},grade,phrase\n1,a,0,1,A,2,a", "read as attributes of spans: 'grade'."),
        (f"{SPANS}\n1,no Zebulon now,4,10,A", "1 of 1 span starts or ends inside a word"),
    ],
)
def test_a_reading_that_may_not_be_the_one_meant_is_voiced(tmp_path, content, doubt):
    read(tmp_path / "n.csv", content, notices := [])
    assert doubt in " ".join(notices)
    assert SECRET not in " ".join(notices)


def test_a_clean_table_gets_no_notice(tmp_path):
    read(tmp_path / "n.csv", CLEAN, notices := [])
    assert notices == []


def test_labels_that_look_the_same_are_the_same(tmp_path):
    notes = read(tmp_path / "n.csv", "text,label\na,Café spot\nb,Cafe\u0301\xa0spot")
    assert [note.labels for note in notes] == [("Café spot",)] * 2


def test_dates_that_excel_took_in_part_are_doubted(tmp_path):
    rows = [["text", "date"], ["a", datetime.date(2021, 3, 4)], ["b", "24/03/2021"]]
    read(save_sheet(tmp_path / "n.xlsx", rows), notices=(notices := []))
    assert "swaps days and months" in notices[0]


def test_parquet_from_a_database_with_labels_on_a_later_row(tmp_path):
    shared = {"id": 1, "mrn": Decimal("70"), "text": "a b", "concept": "A"}
    rows = [
        shared | {"start": 0, "end": 1, "labels": None},
        shared | {"start": 2, "end": 3, "labels": ["Mass"]},
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "n.parquet")
    (note,) = read(tmp_path / "n.parquet")
    assert (note.patient, note.labels, covered(note)) == ("70", ("Mass",), ["a", "b"])

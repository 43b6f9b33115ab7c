import csv
import datetime
import io

import pytest

from bench.notes.note import Note, Span
from bench.phenotyping.cues import guessed
from bench.phenotyping.timeline import open_timeline

DAY = datetime.date(2021, 3, 4)
VISIT = Note("n", "", "p", DAY)


def said(concept, temporality, side="OD", grade=None, note=VISIT):
    stated = {"temporality": temporality, "laterality": side, "type": grade}
    return note, concept, {name: value for name, value in stated.items() if value}


def table(*mentions):
    """The n-th mention is at [n:n+1]. Empty cells are left out."""
    with open_timeline() as timeline:
        for at, (note, concept, attributes) in enumerate(mentions):
            timeline.add(note, Span(at, at + 1, concept, attributes))
        timeline.write(file := io.StringIO())
    rows = csv.DictReader(io.StringIO(file.getvalue()))
    return [{column: value for column, value in row.items() if value} for row in rows]


def test_a_row_holds_an_eyes_stage_findings_and_treatments_with_their_evidence():
    assert table(
        said("A2", "Present", grade="Severe"),
        said("B1", "Present", grade="DME"),
        said("D1", "Performed Today"),
        said("D2", "History of"),
        said("D1", "History of"),
    ) == [
        {
            "patient": "p",
            "date": "2021-03-04",
            "eye": "OD",
            "stage": "severe NPDR",
            "stage_evidence": "n[0:1]",
            "macular_edema": "present",
            "macular_edema_evidence": "n[1:2]",
            "treated_today": "anti-VEGF",
            "treated_today_evidence": "n[2:3]",
            "treated_before": "anti-VEGF; PRP",
            "treated_before_evidence": "n[3:4], n[4:5]",
        }
    ]


def test_both_eyes_get_a_row_each_and_one_eye_never_reaches_the_other():
    rows = table(said("A2", "Present", "OU"), said("C1", "Present", "OS"))
    assert [(row["eye"], row["stage"], row.get("vitreous_hemorrhage")) for row in rows] == [
        ("OD", "NPDR", None),
        ("OS", "NPDR", "present"),
    ]


def test_a_mention_without_a_side_is_given_to_neither_eye():
    right, unknown = table(said("A2", "Present"), said("A3", "Present", side=None))
    assert (right["eye"], right["stage"]) == ("OD", "NPDR")
    assert (unknown["eye"], unknown["stage"]) == ("unknown", "PDR")


def test_a_treatment_that_is_planned_or_denied_is_not_listed():
    assert table(said("D1", "No Action"), said("E2", "No Action")) == []


def test_what_may_be_the_past_a_risk_or_a_relative_is_neither_a_finding_nor_ruled_out():
    (row,) = table(said("A3", "Not Present", grade="HR-PDR"), said("C2", "Not Present"))
    assert (row["stage"], row["retinal_detachment"]) == ("PDR not affirmed", "not affirmed")


@pytest.mark.parametrize(
    ("other", "stage", "conflicts"),
    [
        (said("A3", "Not Present"), "moderate NPDR", None),
        (said("A1", "Present"), "moderate NPDR", None),
        (said("A2", "Present"), "moderate NPDR", None),
        (said("A1", "Not Present"), "moderate NPDR", "stage: n[1:2]"),
        (said("A2", "Not Present"), "moderate NPDR", "stage: n[1:2]"),
        (said("A2", "Present", grade="Mild"), "moderate NPDR", "stage: n[1:2]"),
        (said("A2", "Present", grade="Severe"), "severe NPDR", "stage: n[0:1]"),
        (said("A3", "Present", grade="HR-PDR"), "HR-PDR", "stage: n[0:1]"),
    ],
)
def test_the_worst_affirmed_stage_stands_and_what_contradicts_it_is_cited(other, stage, conflicts):
    (row,) = table(said("A2", "Present", grade="Moderate"), other)
    assert (row["stage"], row.get("conflicts")) == (stage, conflicts)


def test_a_finding_that_is_affirmed_and_denied_is_a_conflict():
    (row,) = table(said("B1", "Not Present"), said("B1", "Present"))
    assert (row["macular_edema"], row["conflicts"]) == ("present", "macular_edema: n[0:1]")


def test_visits_are_sorted_and_a_note_without_a_date_or_a_patient_joins_no_other():
    notes = [
        Note("nobody-1", "", None, DAY),
        Note("undated-1", "", "p"),
        Note("later", "", "p", datetime.date(2022, 1, 1)),
        Note("nobody-2", "", None, DAY),
        Note("undated-2", "", "p"),
        VISIT,
        Note("same-day", "", "p", DAY),
    ]
    rows = table(*(said("A3", "Present", note=note) for note in notes))
    assert [(row.get("patient"), row.get("date"), row["stage_evidence"]) for row in rows] == [
        ("p", "2021-03-04", "n[5:6], same-day[6:7]"),
        ("p", "2022-01-01", "later[2:3]"),
        ("p", None, "undated-1[1:2]"),
        ("p", None, "undated-2[4:5]"),
        (None, "2021-03-04", "nobody-1[0:1]"),
        (None, "2021-03-04", "nobody-2[3:4]"),
    ]


def test_an_id_never_becomes_a_formula():
    (row,) = table(said("A3", "Present", note=Note("=1+1", "", "@p", DAY)))
    assert (row["patient"], row["stage_evidence"]) == ("'@p", "'=1+1[0:1]")


@pytest.mark.parametrize(
    ("text", "attribute", "value", "is_guess"),
    [
        ("NPDR, stable", "laterality", "OD", True),
        ("NPDR, stable", "laterality", "OU", True),
        ("NPDR OS, they're told", "laterality", "OD", True),
        ("NPDR OS", "laterality", "OU", True),
        ("NPDR, good dose", "laterality", "OS", True),
        ("NPDR" + " " * 40 + "OD", "laterality", "OD", True),
        ("NPDR" + " " * 30 + "odd", "laterality", "OD", True),
        ("NPDR o.d.", "laterality", "OD", False),
        ("Left eye: NPDR", "laterality", "OS", False),
        ("NPDR in the fellow eye", "laterality", "OS", True),
        ("OD clear. NPDR in the fellow eye", "laterality", "OS", False),
        ("NPDR OD>OS", "laterality", "OU", False),
        ("NPDR bilaterally", "laterality", "OU", False),
        ("NPDR for several years", "type", "Severe", True),
        ("mild NPDR", "type", "Severe", True),
        ("mild-mod NPDR", "type", "Moderate", False),
        ("active PDR", "type", "HR-PDR", True),
        ("PDR with HRC", "type", "HR-PDR", False),
        ("NPDR", "temporality", "Present", False),
    ],
)
def test_a_side_or_a_grade_needs_a_word_within_the_models_reach(text, attribute, value, is_guess):
    at = text.index("PDR")
    assert guessed({attribute: value}, text, at, at + 3, 16) == ([attribute] if is_guess else [])


@pytest.mark.parametrize(("side", "guesses"), [("OU", []), ("OD", ["laterality"])])
def test_a_denial_without_a_side_may_be_of_both_eyes_but_not_of_one(side, guesses):
    attributes = {"laterality": side, "temporality": "Not Present"}
    assert guessed(attributes, "No retinopathy.", 3, 14, 16) == guesses

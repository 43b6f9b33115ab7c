"""What the workbook tells annotators, and that it follows the suite in use."""

import re

import pytest
from openpyxl import load_workbook

from bench.notes.formats.jsonl import write_notes
from bench.notes.note import Note, Span
from bench.tasks.definition import suite_ontology
from tests.leaderboards.command import bench
from tests.phenotyping.test_annotation import fill

KNEES = '[concepts.K]\nname = "Knee effusion"\nattributes.size = ["Small", "Large"]\n'
GUIDE = """
[[guide]]
concepts = ["K"]
definition = "=Fluid within the joint."
[[guide]]
attribute = "size"
classes.Small = "Trace or mild."
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def export(folder, concept, suite=None, out="w.xlsx"):
    write_notes(folder / "n.jsonl", [Note("1", "abc", spans=(Span(0, 3, concept),))])
    if suite:
        (folder / "suite.toml").write_text(suite)
    options = ["--suite", "suite.toml"] if suite else []
    return bench("annotate", "export", "n.jsonl", "--out", out, *options)


def guide(path):
    return list(load_workbook(path)["Guide"].iter_rows(values_only=True))


def test_each_eye_concept_and_class_is_defined(folder):
    assert "does not define" not in export(folder, "E2").stderr
    rows = guide("w.xlsx")
    for concept in suite_ontology().values():
        assert any(name == concept.name and meaning for name, meaning, _ in rows)
        for value in (value for values in concept.attributes.values() for value in values):
            assert any(
                name == value
                and meaning
                and (of == "Any concept" or concept.name in of.split("; "))
                for name, meaning, of in rows
            )


def test_glaucoma_surgery_is_said_to_be_of_any_glaucoma_also_where_one_would_reject_it(folder):
    export(folder, "E2")
    (meaning,) = (row[1] for row in guide("w.xlsx") if row[0] == "Neovascular glaucoma surgery")
    sheet = load_workbook("w.xlsx")["Spans"]
    (rule,) = (rule for rule in sheet.data_validations.dataValidation if "K2" in rule.sqref)
    assert meaning.startswith("Any glaucoma surgery")
    assert (sheet["K1"].value, rule.prompt, rule.showInputMessage) == ("Incorrect", meaning, True)


def test_another_suites_guide_has_its_own_definitions_and_nothing_about_eyes(folder):
    export(folder, "K", KNEES + GUIDE)
    rows = guide("w.xlsx")
    assert ("Knee effusion", "=Fluid within the joint.", None) in rows
    assert ("Small", "Trace or mild.", "Knee effusion") in rows
    assert {c.data_type for row in load_workbook("w.xlsx")["Guide"] for c in row if c.value} == {
        "s"
    }
    assert not re.search(r"PDR|[Ee]ye|retin|glaucoma", str(rows))


def test_a_suite_can_replace_a_built_in_definition(folder):
    suite = 'extends = "ophthalmology"\n[[guide]]\nconcepts = ["E2"]\ndefinition = "Only for NVG."'
    export(folder, "E2", suite)
    assert ("Neovascular glaucoma surgery", "Only for NVG.", None) in guide("w.xlsx")


def test_workbooks_with_and_without_definitions_go_together(folder):
    assert "does not define 1 of the 1 concept." in export(folder, "K", KNEES, "bare.xlsx").stderr
    export(folder, "K", KNEES + GUIDE)
    fill(folder / "bare.xlsx", {2: {"Size": "Small"}}, "a.xlsx")
    fill(folder / "w.xlsx", {2: {"Size": "Large"}}, "b.xlsx")
    assert bench("annotate", "agree", "a.xlsx", "b.xlsx", "--out", "d.xlsx").returncode == 0
    assert guide("d.xlsx") == guide("w.xlsx")


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ('concepts = ["H"]', "the concept is not one of K"),
        ('attribute = "side"', "none of its concepts has"),
        ('classes.Small = "a"', "'classes' needs"),
        ('attribute = "size"\nclasses.Huge = "a"', "its classes must be among Large, Small"),
    ],
)
def test_a_definition_of_something_that_the_suite_lacks_is_refused(folder, entry, cause):
    done = export(folder, "K", f"{KNEES}[[guide]]\n{entry}")
    assert done.returncode == 2
    assert f"suite.toml:4: guide.0: {cause}" in done.stderr


def test_other_concepts_than_the_eyes_get_a_pointer_to_suite_unless_one_was_given(folder):
    done = export(folder, "Zebulon")
    assert (done.returncode, "--suite FILE" in done.stderr) == (2, True)
    assert "Zebulon" not in done.stderr
    assert "--suite" not in export(folder, "Zebulon", KNEES).stderr

"""Editing the clinical content: what works, and what a mistake is told."""

import re
from pathlib import Path

import pytest

from bench.errors import BenchError
from bench.synthetic.generators import load_generator

MANUAL = Path(__file__).parents[2] / "docs" / "synthetic-data.md"


def edit(path, old, new):
    """Replace the first `old`, and return the number of its line."""
    before, found, after = path.read_text(encoding="utf-8").partition(old)
    assert found
    path.write_text(before + new + after, encoding="utf-8")
    return before.count("\n") + 1


def append(path, text):
    path.write_text(path.read_text(encoding="utf-8") + text, encoding="utf-8")


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("phrases/retina.toml", "{laser_risks}", "{laser_risk}", "Did you mean laser_risks"),
        ("phrases/retina.toml", "<drug eye today>", "<drug eye tody>", "unknown tag 'tody'"),
        ("phrases/retina.toml", "<drug eye today>", "<drugs eye today>", "unknown mention"),
        ("phrases/retina.toml", "{$shots}", "{$shot}", "unknown fact 'shot'"),
        ("phrases/retina.toml", "@eyes}", "@eye}", "unknown view 'eye'"),
        ("phrases/retina.toml", "[perfused|nonischemic]", "[perfused", "']' is missing"),
        ("phrases/exam.toml", '"lens:ripe"', '"lens:ripen"', "no rule makes 'lens' 'ripen'"),
        ("phrases/exam.toml", '"lens:ripe"', '"lens=ripe"', "'lens=ripe' is not a test"),
        ("phrases/note.toml", '"Imp:"', '"{assessment}"', "goes round in a circle"),
        ("eyes.toml", '"vh:clearing", chance', '"vh:clering", chance', "no rule makes 'vh'"),
        ("patients.toml", 'if = "dm"', 'when = "dm"', "unknown key"),
        ("mentions.toml", '"$grade"', '"$grades"', "unknown fact 'grades'"),
        ("illnesses.toml", '"sex:male !young"', '"sex:man"', "no rule makes 'sex' 'man'"),
        ("problems/general.toml", "chance = 0.24", "chance = 24", "less than or equal to 1"),
        ("problems/general.toml", "exam.cornea", "exam.kornea", "Did you mean cornea"),
    ],
)
def test_a_mistake_is_reported_with_file_line_and_cause(content_copy, file, old, new, cause):
    line = edit(content_copy / file, old, new)
    with pytest.raises(BenchError) as error:
        load_generator("ophthalmology", content_copy)
    assert str(error.value).startswith(f"{content_copy / file}:{line}: ")
    assert cause in str(error.value)


def test_a_phrase_defined_twice_names_both_files(content_copy):
    (content_copy / "phrases" / "mine.toml").write_text('lens = "clear"')
    with pytest.raises(BenchError, match=r"mine\.toml:1: lens: .*exam\.toml"):
        load_generator("ophthalmology", content_copy)


def test_a_code_without_a_title_is_named(content_copy):
    edit(content_copy / "icd10.toml", '"H04.123"', '"H04.129"')
    with pytest.raises(BenchError, match=r"icd10\.toml: no title for the code 'H04\.123'"):
        list(load_generator("ophthalmology", content_copy).notes(50, 0, "clinic"))


def test_the_manuals_new_problem_appears_in_notes(content_copy):
    problem, titles = re.findall(r"```toml\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[:2]
    append(content_copy / "problems" / "general.toml", problem)
    append(content_copy / "icd10.toml", titles)
    generator = load_generator("ophthalmology", content_copy)
    text = " ".join(note.text for note in generator.notes(200, 0, "clinic")).lower()
    for part in ("[[h18.613: keratoconus, stable, bilateral]]", "fleischer ring", "topography"):
        assert part in text


def test_the_digest_follows_wording_but_not_comments(content_copy):
    builtin = load_generator("ophthalmology").digest
    append(content_copy / "sites.toml", "# A comment\n")
    assert load_generator("ophthalmology", content_copy).digest == builtin
    edit(content_copy / "phrases" / "note.toml", "Imp:", "IMP:")
    assert load_generator("ophthalmology", content_copy).digest != builtin

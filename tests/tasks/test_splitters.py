"""What each way to split makes of a file of notes, and what it refuses."""

import pytest

from bench import BenchError
from bench.runs.planning.request import checked_split
from bench.tasks.splitters import parse_split
from bench.tasks.suite import load_suite, narrow, resplit
from tests import tiny


@pytest.fixture
def split(tmp_path):
    def of_notes(way, fields, corpus=None):
        notes = [note | fields(n) for n, note in enumerate(tiny.notes(30, each=2))]
        suite = load_suite(data=tiny.write_lines(tmp_path / "n.jsonl", notes), corpus=corpus)
        return resplit(narrow(suite), parse_split(checked_split(way)))

    return of_notes


def site(name):
    return {"metadata": {"site": name}}


@pytest.mark.parametrize(
    ("way", "fields", "cause"),
    [
        ("random", lambda n: {}, "a split is folds, single, given, by=FIELD or after=DATE"),
        ("by", lambda n: {}, "a split is"),
        ("single=3", lambda n: {}, "a split is"),
        ("after=03/04/2021", lambda n: {}, "write the date as YYYY-MM-DD"),
        ("after=NA", lambda n: {}, "write the date as YYYY-MM-DD"),
        ("given", lambda n: {}, "the labelled notes have no split"),
        ("given", lambda n: {"split": "test"} if n > 2 else {}, r"3 of 60 .* such as .*jsonl:1\."),
        ("given", lambda n: {"split": "train"}, "no labelled note has the split 'test'"),
        ("given", lambda n: {"split": "test"}, "no labelled note has the split 'train'"),
        ("by=ward", lambda n: site("a"), "no metadata field 'ward'. Theirs are .?site"),
        ("by=site", lambda n: site("a"), "same value"),
        ("by=site", lambda n: site("ab"[n % 2]) if n else {}, "1 of 60 .* has no 'site'"),
        ("by=site", lambda n: site(f"{tiny.SECRET}{n}"), "has 60 values"),
        ("by=site", lambda n: site("ab"[n % 2]), "nothing to train on in fold 0, with 0 of its 30"),
        ("after=2020-01-01", lambda n: {}, "the labelled notes have no date"),
        ("after=2020-01-01", lambda n: {"date": "2019-12-31"}, "none is left to test"),
        ("after=2020-01-01", lambda n: {"date": "2020-01-01"}, "none is left to train on"),
        ("after=2020-01-01", lambda n: {"date": f"20{19 + n % 2}-06-01"}, "nothing to train on"),
    ],
)
def test_a_split_that_cannot_be_made_names_the_cause(split, way, fields, cause):
    with pytest.raises(BenchError, match=cause) as error:
        split(way, fields)
    assert tiny.SECRET not in str(error.value)


def test_a_suites_bad_split_is_reported_at_its_line(tmp_path):
    (tmp_path / "s.toml").write_text('seed = 1\nsplit = "after=soon"')
    with pytest.raises(BenchError, match=r"s\.toml:2.*YYYY-MM-DD"):
        load_suite(str(tmp_path / "s.toml"))


def test_sites_are_one_in_any_letter_case_and_their_names_do_not_order_the_folds(split):
    def tests(*names):
        suite = split(" By = SITE", lambda n: site(names[n // 10]))
        return [each.test.tolist() for each in suite.splits]

    assert tests(*"aabbcc") == tests("z z", "Z  z", "y", "Y ", "x", "x")


@pytest.mark.parametrize("way", ["single", "given", "by=site", "after=2020-01-01"])
def test_the_corpus_has_no_note_of_a_test_patient(split, tmp_path, way):
    def fields(n):
        late = n >= 40
        return site("ab"[late]) | {"date": f"20{19 + late}-06-01", "split": ("train", "test")[late]}

    corpus = tiny.write_lines(tmp_path / "c.jsonl", tiny.notes(40, seed=1))
    suite = split(way, fields, corpus)
    tested = {n.patient for each in suite.splits for n in suite.cohort.take(each.test).notes}
    pretrained = {note.patient for note in suite.corpus.notes()}
    assert tested
    assert len(pretrained) == len(pretrained - tested) == 10

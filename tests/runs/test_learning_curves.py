"""`--train-patients`, and baselines run by themselves."""

import shlex

import numpy as np
import pandas as pd
import pytest

from bench import BenchError
from bench.runs.planning.request import parse_sizes
from bench.tasks.learning_curves import training_patients, with_training_patients
from bench.tasks.splitters import parse_split
from bench.tasks.suite import load_suite, resplit
from tests import tiny
from tests.leaderboards.command import bench


@pytest.mark.parametrize("way", ["folds", "single"])
def test_subsets_are_nested_and_leave_the_other_sets_alone(tmp_path, way):
    notes = tiny.write_lines(tmp_path / "notes.jsonl", tiny.notes(40))
    suite = resplit(load_suite(data=notes), parse_split(way))
    patient = dict(zip(suite.cohort.examples, suite.cohort.patients, strict=True))
    small, large = (with_training_patients(suite, count) for count in (5, 12))
    for few, more, whole in zip(small, large, suite.splits, strict=True):
        assert set(few.train) < set(more.train) < set(whole.train)
        chosen = {patient[example] for example in few.train}
        assert (len(chosen), len({patient[example] for example in more.train})) == (5, 12)
        assert set(few.train) == {e for e in whole.train if patient[e] in chosen}
        assert np.array_equal(few.test, whole.test)
        assert np.array_equal(few.validation, whole.validation)
    with pytest.raises(BenchError, match=f"only {min(training_patients(suite))} training patients"):
        with_training_patients(suite, 39)


def test_a_curve_shares_its_features_and_ends_in_the_ordinary_row(run, study, tmp_path):
    board = run(arms="screen", train_patients=[3, 8, "all"], split="single")
    jobs = [path.name.rpartition("-")[0] for path in (study["cache"] / "jobs").iterdir()]
    assert jobs.count("activations") == 1
    assert len(jobs) - jobs.count("predictions") == 4  # Examples, windows, and a mode's features.
    rows = {(row.arm, row.train_patients) for row in board.ranked}
    arms = ("zero-frozen", "zero-top", "baseline")
    assert rows == {(f"{a}@{n}" if n else a, n) for a in arms for n in (3, 8, None)}
    assert {tuple(curve.points) for curve in board.curves} == {(3, 8, board.suite.train_patients)}
    lines = pd.read_parquet(study["out"] / "predictions.parquet")
    assert lines.groupby(["encoder", "arm"]).example.apply(tuple).nunique() == 1
    first = lines.groupby("arm").probabilities.first()
    assert not np.allclose(first["zero-frozen@3"], first["zero-frozen"])

    plain = run(arms="zero-frozen", split="single", out=tmp_path / "plain")
    assert {(r.name, r.score) for r in plain.ranked} < {(r.name, r.score) for r in board.ranked}


def test_entities_have_curves_and_a_baselines_command_makes_its_row_alone(run, study, tmp_path):
    notes = tiny.write_lines(tmp_path / "entities.jsonl", tiny.entity_notes())
    options = {"data": notes, "tasks": (), "corpus": None, "split": "single"}
    board = run(arms="zero-frozen", baselines="dictionary", train_patients=2, **options)
    (row,) = (row for row in board.ranked if row.is_baseline)
    assert {each.arm for each in board.ranked} == {"zero-frozen@2", "baseline@2"}
    words = [notes if word == "DATA" else word for word in shlex.split(row.provenance.command)]
    assert bench(*words[1:], "--out", "again").returncode == 0
    again = pd.read_csv(tmp_path / "again" / "leaderboard.csv")
    assert again[["encoder", "arm"]].to_numpy().tolist() == [["dictionary", "baseline@2"]]
    assert again.score[0] == pytest.approx(row.score)


def test_a_task_that_the_subset_lacks_is_refused(tmp_path):
    records = tiny.entity_notes(40)
    for record in records:
        record["spans"] = record["spans"] if int(record["patient"].split("-")[1]) < 6 else []
    suite = load_suite(data=tiny.write_lines(tmp_path / "notes.jsonl", records))
    with pytest.raises(BenchError, match="no label to train on among so few"):
        with_training_patients(suite, 1)


def test_sizes_are_read_as_people_type_them():
    assert parse_sizes(" 100, 25,ALL,25") == (25, 100, None)
    assert parse_sizes(np.array([50, 5])) == (5, 50)
    assert parse_sizes("") == (None,)
    for wrong in ("0", "-5", "2.5", "10%", "1,000", "25 50", True, range(1, 99)):
        with pytest.raises(BenchError, match="--train-patients takes"):
            parse_sizes(wrong)

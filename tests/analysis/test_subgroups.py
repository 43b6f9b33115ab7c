"""`bench subgroups`, read from its CSV."""

import pandas as pd
import pytest
from sklearn.metrics import f1_score

from bench.stats.verdicts import holm
from tests.analysis import boards
from tests.analysis.boards import SECRET, erring
from tests.leaderboards.command import bench

ROW = "a:zero-frozen"


@pytest.fixture
def subgroups(tmp_path, monkeypatch):
    """Makes a board and runs the command. Returns what it printed, and the CSV if there is one."""
    monkeypatch.setattr("bench.analysis.subgroups.plot.image", lambda *arguments: b"")

    def run(records, *words, model=None, tasks=("side",), by="site", **options):
        models = {ROW: model or erring(0.2)}
        board, data = boards.board(tmp_path, records, models, tasks=tasks, **options)
        out = tmp_path / "groups.csv"
        done = bench("subgroups", board, "--data", data, "--by", by, "--out", out, *words)
        printed = done.stdout + done.stderr
        assert SECRET not in printed
        assert done.returncode == (0 if out.exists() else 2), printed
        return printed, pd.read_csv(out, index_col="group") if out.exists() else None

    return run


def wrong_in(site, rate):
    return erring(lambda note: rate if note.metadata.get("site") == site else 0.1)


@pytest.mark.parametrize("split", ["folds", "given", "by=site"])
def test_a_group_with_wrong_labels_is_found_on_a_suite_of_every_kind(subgroups, split):
    records = boards.notes({"east": 40, "north": 40, "south": 40})
    _, found = subgroups(
        records, model=wrong_in("east", 0.6), tasks=(), split=split, seeds=(0, 1, 2)
    )
    assert found.index[found.verdict == "worse"].tolist() == ["east"]
    assert found.high["east"] < found.low.drop("east").min()
    assert found.patients.tolist() == [20 if split == "given" else 40] * 3
    assert found.p_holm.tolist() == pytest.approx(holm(found.p.tolist()))


def test_scores_are_scikit_learns_on_the_classes_that_every_group_has(subgroups):
    records = boards.notes({"east": 15, "north": 15, "south": 15})
    for note in records[:6]:
        note["spans"][0]["attributes"]["side"] = "both"
    wrong = {note["id"] for note in records[::4]}
    printed, found = subgroups(records, model=erring(lambda note: note.id in wrong))
    following = {"both": "left", "left": "right", "right": "both"}

    def score(notes):
        gold = [(note["spans"][0]["attributes"]["side"], note["id"] in wrong) for note in notes]
        predicted = [following[side] if errs else side for side, errs in gold]
        return f1_score([g for g, _ in gold], predicted, labels=["left", "right"], average="macro")

    for site, line in found.iterrows():
        own, rest = (
            score([note for note in records if (note["metadata"]["site"] == site) == inside])
            for inside in (True, False)
        )
        assert [line.score, line.rest, line.gap] == pytest.approx([own, rest, own - rest])
    assert "Left out: both." in printed


def test_a_small_group_is_in_no_score_and_its_size_cannot_be_subtracted(subgroups):
    records = boards.notes({"east": 30, "north": 30, "south": 11, SECRET: 3})
    printed, found = subgroups(records, model=erring(lambda note: SECRET in note.metadata["site"]))
    assert found.patients.fillna(0).to_dict() == {"east": 30, "north": 0, "south": 0}
    assert set(found.score) == set(found.rest) == {1}
    assert "withheld" in printed
    assert SECRET not in found.to_csv()


def test_small_groups_are_pooled_and_notes_with_no_value_are_a_group(subgroups):
    sites = {"North  side": 6, "north side": 5, "": 12, f"{SECRET} 1": 10, f"{SECRET} 2": 4}
    _, found = subgroups(boards.notes(sites), by="SITE")
    assert found.patients.to_dict() == {"North side": 11, "(no value)": 12, "(small groups)": 14}


def test_a_patient_counts_in_each_of_their_groups_with_its_notes_only(subgroups):
    records = boards.notes({"north": 20})
    for note in records[1::2]:
        note["metadata"] = {"site": "=south"}
    printed, found = subgroups(records, model=erring(lambda note: note.metadata["site"] == "north"))
    assert found[["patients", "score"]].T.to_dict("list") == {"'=south": [20, 1], "north": [20, 0]}
    assert "counts in each" in printed


def test_patients_of_a_task_that_is_left_out_do_not_make_a_group_large_enough(subgroups):
    records = boards.notes({"east": 15, "north": 15, SECRET: 15})
    for note in records:
        note["labels"] = ["bleed" if note["metadata"]["site"] == "east" else "edema"]
    for note in records[-20:]:
        note["spans"] = []
    printed, found = subgroups(records, tasks=["side", "finding"])
    assert found.index.tolist() == ["east", "north"]
    assert "The task finding is left out" in printed


@pytest.mark.parametrize(
    ("sites", "words", "cause"),
    [
        ({"north": 30, SECRET: 10}, (), "Fewer than two groups have 11"),
        ({"north": 30, "south": 15}, ("--min-patients", 20), "Fewer than two groups have 20"),
        ({"north": 30, SECRET: 10}, ("--min-patients", 10), "at least 11"),
        ({f"{SECRET} {n}": 1 for n in range(51)}, (), "has 51 values"),
        ({"north": 11, f"{SECRET} was seen today. " * 4: 11}, (), "looks like note text"),
        ({"north": 11, "south": 11}, ("--by", "sex"), "Theirs are 'site'"),
        ({"north": 11, "south": 11}, ("--row", "b:zero-top"), "has no row b:zero-top"),
    ],
)
def test_what_cannot_be_shown_is_refused_with_the_cause(subgroups, sites, words, cause):
    printed, found = subgroups(boards.notes(sites), *words)
    assert found is None
    assert cause in printed


def test_a_field_that_follows_the_label_is_refused(subgroups):
    records = boards.notes({"north": 30})
    for note in records:
        note["metadata"] = note["spans"][0]["attributes"]
    assert "No class occurs in every group" in subgroups(records, by="side")[0]


def test_the_plot_names_the_shown_groups_and_rows_and_stays_out_of_the_board(tmp_path):
    records = boards.notes({"north $x$": 12, "south": 12, SECRET: 2})
    models = dict.fromkeys([ROW, "b:zero-frozen@25"], erring(0.2))
    board, data = boards.board(tmp_path, records, models, tasks=["side"])
    words = ("subgroups", board, "--data", data, "--by", "site", "--row", "b:zero-frozen@25")
    assert "inside the board" in bench(*words, "--plot", board / "plot.svg").stderr
    assert bench(*words, "--plot", tmp_path / "plot.svg").returncode == 0
    drawn = (tmp_path / "plot.svg").read_text("utf-8")
    names = ("north $x$", "b:zero-frozen@25", ROW, SECRET)
    assert [name in drawn for name in names] == [True, True, False, False]

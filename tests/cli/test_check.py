import json

import pytest

from tests import tiny
from tests.leaderboards.command import bench
from tests.notes.samples import SECRET, save_table


def test_check_shows_columns_patients_labels_sparse_classes_and_duplicates(tmp_path):
    rows = [
        [f"{SECRET} {n % 9}", f"{SECRET}-{n}", "Mass" if n < 6 else "Edema", ""] for n in range(10)
    ]
    save_table(tmp_path / "n.csv", [["WORDS", "MRN", "label", "site"], *rows])
    done = bench("check", tmp_path / "n.csv", "--columns", "text=WORDS")
    shown = " ".join(done.stdout.split())
    assert done.returncode == 0
    for fact in (
        "format a table with commas columns text = 'WORDS'; patient = 'MRN'; labels = 'label'",
        "ignored 'site'",
        "patients 10 duplicates 1 note repeats an earlier text, and 1 text belongs to several",
        "labels Mass 6, Edema 4 sparse in fewer patients than the 5 folds: Edema 4",
        "10 documents, 10 labelled patients",
        "10 whole notes (0 with no finding)",
    ):
        assert fact in shown
    assert SECRET not in done.stdout + done.stderr


def test_check_takes_a_folder_of_unlabelled_notes(tmp_path):
    (tmp_path / "a.txt").write_text(SECRET)
    done = bench("check", tmp_path)
    assert done.returncode == 0
    assert "text files" in done.stdout
    assert "1 note has no patient id" in done.stdout


def test_check_does_not_show_labels_that_may_be_free_text(tmp_path):
    rows = [
        ["text", "label"],
        ["a", f"{SECRET} was seen today for a second opinion on his left eye"],
    ]
    done = bench("check", save_table(tmp_path / "n.csv", rows))
    assert (done.returncode, "may be free text" in done.stdout) == (0, True)
    assert SECRET not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("notes", "counts"), [(30, "Edema 10, Mass 20"), (4, "(rare class 1) 2, Mass 3")]
)
def test_a_multi_label_task_shows_its_label_counts_even_if_too_small(tmp_path, notes, counts):
    rows = [[f"note {n}", n, ["Mass;Edema", "Mass", ""][n % 3]] for n in range(notes)]
    done = bench("check", save_table(tmp_path / "n.csv", [["text", "mrn", "labels"], *rows]))
    assert " ".join(done.stdout.split()).endswith(f"labels {notes} {notes} {counts}")
    assert done.stderr.count("nothing under labels") == 1


def test_check_holds_notes_to_a_suites_concepts(tmp_path):
    rows = [["text", "start", "end", "concept", "laterality"], ["PDR", 0, 3, "A3", "left"]]
    done = bench("check", save_table(tmp_path / "n.csv", rows), "--suite", "ophthalmology")
    assert done.returncode == 2
    assert "n.csv:2: 'laterality' of A3 must be one of OD, OS, OU" in done.stderr


def test_a_folders_file_names_are_shown_only_when_asked(tmp_path):
    for name in ("1.txt", "2.txt"):
        (tmp_path / f"{SECRET}_{name}").write_text("Copied forward.")
    plain, asked = bench("check", tmp_path), bench("check", tmp_path, "--locate")
    assert "1 note repeats an earlier text" in plain.stdout
    assert "--corpus, but not --data" in plain.stdout
    assert SECRET not in plain.stdout + plain.stderr
    assert f"{SECRET}_2.txt repeats" in asked.stdout


def test_a_rare_value_is_given_by_its_line(tmp_path):
    rows = [[f"note {n}", n, SECRET if n == 4 else ["Mass", "Edema"][n % 2]] for n in range(12)]
    done = bench("check", save_table(tmp_path / "n.csv", [["text", "mrn", "label"], *rows]))
    assert f"(rare class 1) is first at {tmp_path / 'n.csv'}:6" in done.stdout
    assert (done.returncode, SECRET in done.stdout + done.stderr) == (0, False)


@pytest.mark.parametrize(
    ("label", "cause"),
    [
        (lambda n: "Mass", "has only one class"),
        (lambda n: f"{SECRET} {n}", "looks like free text"),
        (lambda n: ["Mass", "mass", "Edema"][n % 3], "differ only in letter case"),
    ],
)
def test_check_refuses_what_run_refuses_in_the_same_words(tmp_path, monkeypatch, label, cause):
    monkeypatch.chdir(tmp_path)
    rows = [[f"note {n}", n, label(n)] for n in range(40)]
    save_table(tmp_path / "n.csv", [["text", "mrn", "label"], *rows])
    done = bench("check", "n.csv"), bench("run", "--encoder", "bert-tiny", "--data", "n.csv")
    assert [each.returncode for each in done] == [2, 2]
    (last,) = {each.stderr.splitlines()[-1] for each in done}
    assert cause in last


def test_check_takes_the_tasks_that_the_run_would(tmp_path):
    notes = tiny.notes()
    for note in notes:
        note["spans"][0]["attributes"]["side"] = "left"
    path = tiny.write_lines(tmp_path / "n.jsonl", notes)
    assert bench("check", path).returncode == 2
    assert bench("check", path, "--tasks", "negated").returncode == 0


def test_a_sample_too_small_to_run_is_read_and_says_so(tmp_path):
    done = bench("check", tiny.write_lines(tmp_path / "n.jsonl", tiny.notes(3)))
    assert (done.returncode, "`bench run --data` would refuse" in done.stderr) == (0, True)


def test_a_definitions_suffix_may_be_in_capitals(tmp_path):
    (tmp_path / "proto.TOML").write_text('extends = "smoke"\nwindow = 24')
    assert json.loads(bench("check", tmp_path / "proto.TOML").stdout)["window"] == 24

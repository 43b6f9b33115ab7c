import pytest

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
        "patients 10 duplicates 1 notes repeat an earlier text, and 1 texts belong to several",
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
    assert "1 notes have no patient id" in done.stdout


def test_check_does_not_show_labels_that_may_be_free_text(tmp_path):
    rows = [
        ["text", "label"],
        ["a", f"{SECRET} was seen today for a second opinion on his left eye"],
    ]
    done = bench("check", save_table(tmp_path / "n.csv", rows))
    assert (done.returncode, "may be free text" in done.stdout) == (0, True)
    assert SECRET not in done.stdout + done.stderr


@pytest.mark.parametrize(("notes", "counts"), [(30, "Edema 10, Mass 20"), (3, "Edema 1, Mass 2")])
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

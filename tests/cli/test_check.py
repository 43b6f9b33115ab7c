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

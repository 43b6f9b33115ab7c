import re
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from bench.leaderboards.storage.store import load_board
from tests.leaderboards import fake
from tests.leaderboards.command import bench, saved

A, B = "a:zero-frozen", "b:zero-frozen"
TASKS = {f"t{number}": {"x": 500, "y": 500} for number in range(12)}


@pytest.fixture(autouse=True)
def step_summary(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "step.md"))
    return tmp_path / "step.md"


@pytest.fixture
def gate(tmp_path):
    def run(candidate, baseline, *options):
        folders = saved(tmp_path / "new", candidate), saved(tmp_path / "old", baseline)
        return bench("gate", *folders, *options)

    return run


def perfect_but(wrong="example < 0", tasks=TASKS):
    results = fake.results({A: 1.0}, tasks=tasks)
    lines = results.predictions
    flip = lines.eval(wrong)
    lines.loc[flip, "predicted"] = lines.gold[flip].map({"x": "y", "y": "x"})
    return results


def test_an_unchanged_board_passes_even_with_other_weights_and_task_order(gate):
    reordered = fake.results({A: 0.8}, tasks=dict(reversed(fake.TASKS.items())))
    done = gate(fake.with_provenance(reordered, fingerprint="new"), fake.results({A: 0.8}))
    assert (done.returncode, done.stdout) == (0, "Gate passed. Rows: 1 passing.\n")


def test_a_better_candidate_passes(gate):
    done = gate(perfect_but(), perfect_but("example % 5 == 0"))
    assert done.returncode == 0
    assert "+.200" in done.stdout


# Each plants a fault that one rule alone catches, and names the option that relaxes that rule.
@pytest.mark.parametrize(
    ("wrong", "count", "reason", "option"),
    [
        ("example % 40 == 0", 12, "significantly more than .010", "--margin"),
        ("task == 't3' and example % 10 == 0", 12, "t3 fell by .100", "--task-margin"),
        ("fold == 0 and example % 2 == 0", 2, "fell by more than .050", "--max-drop"),
    ],
)
def test_each_margin_fails_what_it_is_for(gate, wrong, count, reason, option):
    tasks = dict(list(TASKS.items())[:count])
    boards = perfect_but(wrong, tasks), perfect_but(tasks=tasks)
    done = gate(*boards)
    assert done.returncode == 1
    assert reason in done.stdout
    assert gate(*boards, option, "0.2").returncode == 0


def test_a_drop_that_may_be_noise_only_warns(gate):
    done = gate(perfect_but("fold == 0 and example % 8 == 0"), perfect_but())
    assert done.returncode == 0
    assert "may be noise" in done.stdout


@pytest.mark.parametrize(
    ("rare", "before", "status"),
    [(30, "example < 0", 1), (29, "example < 0", 0), (30, "gold == 'y'", 0)],
)
def test_a_new_collapse_fails_if_each_class_has_thirty_examples(gate, rare, before, status):
    tasks = {"t": {"x": 300, "y": rare}}
    lenient = ("--margin", "1", "--task-margin", "1", "--max-drop", "1")
    done = gate(perfect_but("gold == 'y'", tasks), perfect_but(before, tasks), *lenient)
    assert (done.returncode, "collapsed" in done.stdout) == (status, bool(status))


@pytest.mark.parametrize("status", ["missing", "failed", "incomplete", "unsupported"])
def test_a_baseline_row_without_a_score_in_the_candidate_fails(gate, status):
    rows = {A: 0.8} if status == "missing" else {A: 0.8, B: status}
    done = gate(fake.results(rows), fake.results({A: 0.8, B: 0.8}))
    assert done.returncode == 1
    assert f"{B}: {status} in the candidate" in done.stdout


def test_new_rows_and_rows_that_never_were_supported_do_not_fail(gate):
    rows = {A: 0.8, B: "unsupported"}
    done = gate(fake.results(rows | {"c:zero-frozen": 0.5}), fake.results(rows))
    assert done.returncode == 0
    assert "2 not compared" in done.stdout


def other_folds(results):
    lines = results.predictions
    return replace(results, predictions=lines.assign(fold=(lines.fold + 1) % 5))


@pytest.mark.parametrize(
    ("baseline", "cause"),
    [
        (fake.results({A: 0.8}, digest="s2"), "other data"),
        (fake.results({A: 0.8}, tasks=TASKS), "another task list"),
        (other_folds(fake.results({A: 0.8})), "folds or gold labels differ"),
        (fake.results({A: "failed"}), "no complete row"),
    ],
)
def test_boards_that_cannot_be_compared_are_refused(gate, baseline, cause):
    done = gate(fake.results({A: 0.8}), baseline)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_a_refusal_replaces_the_reports_of_an_earlier_pass(gate, tmp_path, step_summary):
    options = ("--junit", tmp_path / "gate.xml", "--summary", tmp_path / "gate.md")
    assert gate(fake.results({A: 0.8}), fake.results({A: 0.8}), *options).returncode == 0
    assert bench("gate", tmp_path / "<gone>", tmp_path / "old", *options).returncode == 2
    (error,) = ElementTree.parse(tmp_path / "gate.xml").findall("testsuite/testcase/error")
    assert "<gone>: not a board" in error.get("message")
    summary = (tmp_path / "gate.md").read_text()
    assert summary.startswith("## Gate failed")
    assert "&lt;gone>: not a board" in summary
    assert step_summary.read_text().endswith(summary)


def test_a_margin_of_nan_cannot_open_the_gate(gate):
    assert gate(fake.results({A: 0.5}), fake.results({A: 0.9}), "--margin", "nan").returncode == 2


def test_reports_for_ci_keep_names_as_text(gate, tmp_path, step_summary):
    step_summary.write_text("An earlier step\n")
    options = ("--junit", tmp_path / "out" / "gate.xml", "--summary", tmp_path / "gate.md")
    assert gate(fake.awkward_results(0.5), fake.awkward_results(0.95), *options).returncode == 1
    names = {row.name for row in fake.awkward_results().rows}

    suite = ElementTree.parse(tmp_path / "out" / "gate.xml").find("testsuite")
    assert suite.get("tests") == suite.get("failures") == str(len(names))
    assert {case.get("name") for case in suite.findall("testcase[failure]")} == names

    summary = (tmp_path / "gate.md").read_text()
    assert step_summary.read_text() == f"An earlier step\n{summary}"
    tokens = MarkdownIt("commonmark").enable("table").parse(summary)
    inline = [child for token in tokens for child in token.children or ()]
    assert {token.type for token in inline} == {"text"}
    assert names <= {token.content for token in inline}


@pytest.mark.parametrize("option", ["--summary", "--junit"])
def test_a_report_cannot_replace_a_file_of_a_board(gate, tmp_path, option):
    results = fake.results({A: 0.8})
    assert gate(results, results, option, tmp_path / "old" / "predictions.parquet").returncode == 2
    assert load_board(tmp_path / "old").ranked


def test_only_update_changes_the_baseline(gate, tmp_path):
    assert gate(fake.results({A: 0.5}), fake.results({A: 0.9, B: 0.9})).returncode == 1
    folders = tmp_path / "new", tmp_path / "old"
    assert len(load_board(folders[1]).rows) == 2
    assert bench("gate", *folders, "--update").returncode == 0
    assert load_board(folders[1]) == load_board(folders[0])
    assert bench("gate", *folders).returncode == 0


def test_an_unfinished_board_cannot_become_the_baseline(gate, tmp_path):
    done = gate(fake.results({A: 0.5, B: "failed"}), fake.results({A: 0.9}), "--update")
    assert done.returncode == 2
    assert load_board(tmp_path / "old").rows[0].score > 0.7


@pytest.mark.parametrize(
    ("score", "options", "status"),
    [
        (0.8, [], 1),
        (0.8, ["--row", A], 0),
        (0.5, ["--row", A], 1),
        (0.8, ["--row", A, "--row", B], 1),
        (0.8, ["--row", "a:zero-frozn"], 2),
        (0.8, ["--row", A, "--update"], 2),
    ],
)
def test_only_the_named_rows_are_gated(gate, score, options, status):
    done = gate(fake.results({A: score}), fake.results({A: 0.8, B: 0.8}), *options)
    assert done.returncode == status


def test_no_lock_is_left_in_a_board_or_its_baseline(tmp_path):
    board = saved(tmp_path / "board", fake.results({"a:zero-frozen": 0.8}))
    assert not list(board.glob(".*"))
    (board / ".lock").touch()  # As release 0.1.0 left it.
    assert bench("gate", board, tmp_path / "baseline", "--update").returncode == 0
    assert bench("report", board).returncode == 0
    assert not list(tmp_path.rglob(".*"))


def test_the_manuals_way_to_gate_a_checkpoint_keeps_its_domain(run, checkpoint, tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "gating.md").read_text("utf-8")
    name, entry = re.search(r"```toml\n# (\S+)\n(.*?)```", manual, re.S).groups()
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_text(entry)
    shutil.copytree(checkpoint(), tmp_path / "checkpoint")
    encoder = re.search(r"write `(\S+)` for the encoder", manual)[1]
    (row,) = run(encoders=encoder, arms="zero-frozen", baselines="none").rows
    assert (row.name, row.domain) == ("ours:zero-frozen", "clinical")

"""`--like BOARD` makes that board's rows again, or says why it cannot."""

import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import bench
from bench.encoders.registry import resolve_encoder
from bench.errors import ignore
from bench.leaderboards.storage.archive import read_archive, write_archive
from bench.runs.planning.like.encoders import entries_like
from bench.runs.planning.like.record import read_recorded
from bench.runs.planning.plan import make_plan
from bench.runs.planning.request import Request
from tests import tiny
from tests.encoders import released_study
from tests.leaderboards import command

FORMAT_1 = Path(__file__).parents[1] / "formats" / "1"
HERE = {"device": "cpu", "threads": 1, "workers": 1}
GIVEN = {"encoders": ("ours=a", "other=b"), "data": "notes.jsonl", "corpus": "corpus.jsonl"}


@pytest.fixture(scope="module")
def ragged(tmp_path_factory):
    """A working folder with a board of several runs, whose protocol's file is gone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("ragged"))
        patch.setattr("bench.leaderboards.render.figures.write_missing", lambda *_: None)
        patch.setattr("bench.training.timing._LONG_ENOUGH", 0)
        tiny.save_checkpoint(folder / "a"), tiny.save_checkpoint(folder / "b", seed=1)
        tiny.write_lines(folder / "notes.jsonl", tiny.notes(30))
        tiny.write_lines(folder / "corpus.jsonl", tiny.notes(30, seed=1, first=100))
        Path("ours.toml").write_text('folder = "a"\ndomain = "clinical"')
        Path("own.toml").write_text(
            tiny.PROTOCOL + "[top]\nlayers = 1\nmin_steps = 2\nmax_steps = 2"
        )
        common = {"data": "notes.jsonl", "protocol": "own.toml", "tasks": "side", "split": "single"}
        common |= HERE | {"out": "baseline", "baselines": "none"}
        first = {"seed": 3, "seeds": 2, "corpus": "corpus.jsonl", "baselines": "majority"}
        bench.run("ours.toml", arms="zero-top,small-frozen", **common | first)
        bench.run("ours.toml", arms="zero-frozen", train_patients=8, **common)
        for seed in (0, 5):
            bench.run("other=b", arms="zero-frozen", seed=seed, **common)
        Path("own.toml").unlink()
    return folder


@pytest.fixture
def folder(ragged, tmp_path, monkeypatch, quick_runs):
    monkeypatch.chdir(shutil.copytree(ragged, tmp_path / "work"))


def plan(**changes):
    options = GIVEN | HERE | {"like": "baseline", "out": "candidate"} | changes
    return make_plan(Request.from_options(options), ignore)


def rewrite(name, provenance=None, **changes):
    """Change the record of one of the baseline's rows."""
    board = read_archive(Path("baseline"))
    changes["provenance"] = board.rows[name].provenance.model_copy(update=provenance)
    row = board.rows[name].model_copy(update=changes)
    lines = {key: of for key, of in board.lines.items() if key != name or row.status == "complete"}
    write_archive(Path("baseline"), replace(board, rows={**board.rows, name: row}, lines=lines))


def same_predictions(*boards):
    lines = [pd.read_parquet(Path(board, "predictions.parquet")) for board in boards]
    pd.testing.assert_frame_equal(*lines)


def test_a_ragged_board_is_made_again_from_an_empty_cache_and_can_be_the_next_baseline(folder):
    notices = []
    options = GIVEN | HERE | {"like": "baseline", "cache": "empty", "notify": notices.append}
    board = bench.run(out="candidate", **options)
    assert {row.name: (row.provenance.seeds, row.domain) for row in board.rows} == {
        "ours:zero-top": ((3, 4), "clinical"),
        "ours:small-frozen": ((3, 4), "clinical"),
        "ours:zero-frozen@8": ((0,), "clinical"),
        "other:zero-frozen": ((0, 5), "unknown"),
        "majority:baseline": ((3,), "none"),
    }
    same_predictions("candidate", "baseline")
    assert board.protocol.settings == bench.load_board("baseline").protocol.settings
    assert sum("same weights" in notice for notice in notices) == 2
    commands = {row.name: row.provenance.command for row in board.rows}
    assert (
        "--protocol own.toml --tasks side --split single --seed 3 --seeds 2"
        in commands["ours:zero-top"]
    )
    assert [line[-8:] for line in commands["other:zero-frozen"].splitlines()] == [
        "--seed 0",
        "--seed 5",
    ]
    assert not any(item.jobs for item in plan(like="candidate", out="next").pending)


@pytest.mark.parametrize("name", ["folds", "single"])
def test_a_board_of_the_first_release_is_run_again_and_passes(
    name, tmp_path, monkeypatch, quick_runs
):
    monkeypatch.chdir(shutil.copytree(FORMAT_1 / "study", tmp_path / "study"))
    like = Path("boards", name)
    options = {"encoders": ("./checkpoint",), "like": like, "out": "again"} | HERE
    planned = make_plan(Request.from_options(options), ignore)
    before = bench.load_board(like)
    assert {row.name for row in planned.blank.rows} == {row.name for row in before.rows}
    assert planned.blank.protocol.digest == before.protocol.digest
    if name == "single":  # The other has 5 folds of every arm.
        bench.run(**options)
        done = command.bench("gate", "again", like)
        assert (done.returncode, "other protocol" in done.stdout) == (0, False)


def test_the_first_releases_letter_case_and_tokenizer_are_kept(tmp_path, monkeypatch, quick_runs):
    monkeypatch.chdir(tmp_path)
    names = tuple(str(released_study.encoder(name)) for name in ("cased", "uncased", "folding"))
    data, like = released_study.arguments()["data"], released_study.RELEASED / "board"
    rows = plan(encoders=names, like=like, data=data).blank.rows
    marks = {row.encoder: [mark.text for mark in row.marks] for row in rows}
    assert marks == {"cased": ["lower-cased"], "uncased": [], "folding": ["rebuilt tokenizer"]}


def test_a_built_in_suite_needs_only_the_weights(tmp_path, monkeypatch, checkpoint, quick_runs):
    monkeypatch.chdir(tmp_path)
    options = {"suite": "head-ct", "protocol": "smoke", "arms": "zero-frozen", "baselines": "none"}
    bench.run(f"ours={checkpoint()}", out="baseline", **options | HERE)
    shutil.copytree(checkpoint(), "lr=0.1")
    (item,) = plan(encoders=("lr=0.1",), data=None, corpus=None).pending
    assert (item.row.record.name, item.jobs) == ("ours:zero-frozen", {})


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"encoders": ()}, "needs --encoder"),
        ({"encoders": ("a",)}, "'a' is none of the board's encoders"),
        ({"encoders": ("ours=a",)}, "Add --encoder other=SOURCE"),
        ({"encoders": ("ours=a", "ours=b")}, "two values of --encoder stand for 'ours'"),
        ({"data": None}, "Give the same ones with --data"),
        ({"data": "corpus.jsonl", "corpus": None}, "made from other data|holds suite notes"),
        ({"corpus": None}, "Give it with --corpus"),
        ({"out": "baseline"}, "would write into baseline itself"),
        ({"like": "a"}, "not a board"),
        ({"protocol": "quick", "seed": 0}, "Leave out --protocol, --seed"),
        ({"arms": "zero", "baselines": "none"}, "Leave out --arms, --baselines"),
    ],
)
def test_what_cannot_be_like_the_board_is_refused(folder, changes, cause):
    with pytest.raises(bench.BenchError, match=cause):
        plan(**changes)


def test_the_command_refuses_a_default_that_is_spelled_out():
    done = command.bench("run", "--like", "baseline", "--encoder", "a", "--seeds", "1")
    assert (done.returncode, "Leave out --seeds." in done.stderr) == (2, True)


def test_an_earlier_score_in_the_candidates_folder_is_refused_unless_it_is_this_runs(folder):
    shutil.copytree("baseline", "candidate")
    assert not any(item.jobs for item in plan().pending)
    with pytest.raises(bench.BenchError, match="of an earlier run"):
        plan(cache="empty")


def test_an_unfinished_row_is_planned_since_the_gate_asks_for_it(folder):
    rewrite("ours:zero-top", status="failed")
    assert "ours:zero-top" in {item.row.record.name for item in plan().pending}


def test_seeds_from_two_pretrainings_are_refused(folder):
    rewrite("ours:small-frozen", {"command": "bench run --seed 3\nbench run --seed 4"})
    with pytest.raises(bench.BenchError, match="one run cannot repeat"):
        plan()


def test_the_precision_is_the_boards_and_must_be_named_if_it_has_two(folder):
    rewrite("ours:zero-top", {"precision": "bfloat16"})
    with pytest.raises(bench.BenchError, match="several precisions"):
        plan()
    for name in ("ours:small-frozen", "ours:zero-frozen@8", "other:zero-frozen"):
        rewrite(name, {"precision": "bfloat16"})
    assert plan().resources.runtime.precision == "bfloat16"
    assert plan(precision="float32").resources.runtime.precision == "float32"


def test_an_encoder_that_is_not_named_comes_from_the_registry_or_the_boards_commit(folder):
    def other():
        return entries_like(read_recorded(Path("baseline")), ["ours=a"], ignore)["other"]

    Path("encoders").mkdir()
    Path("encoders/other.toml").write_text('folder = "../b"')
    assert other() == resolve_encoder("other")[1]
    rewrite("other:zero-frozen", {"source": "org/model", "revision": "c0ffee"})
    assert (other().hub, other().revision) == ("org/model", "c0ffee")

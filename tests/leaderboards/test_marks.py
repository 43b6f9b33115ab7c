"""The marks beside a row's score."""

import csv
import io
from dataclasses import replace

import pytest

from bench.leaderboards.render import markdown, marks, page, spreadsheet
from bench.leaderboards.render.figures import plots
from bench.leaderboards.results import Mark
from bench.leaderboards.scoring.build import build_board
from bench.leaderboards.storage import store
from bench.leaderboards.storage.archive import from_results
from tests.leaderboards import fake

A = "a:zero-frozen"
ONE_TASK = {"t": {"x": 100, "y": 100}}
OWN = Mark(text="odd tokens", meaning="its run found them odd")


def changed(results, **changes):
    return replace(results, rows=tuple(row.model_copy(update=changes) for row in results.rows))


def under(results, name, **settings):
    protocol = results.protocol.model_copy(update={"name": name, "settings": settings})
    return replace(results, protocol=protocol)


def constant(folds, **options):
    results = fake.results({A: 0.9}, **{"tasks": ONE_TASK} | options)
    lines = results.predictions
    lines.loc[(lines.fold < folds) & (lines.task == "t") & (lines.seed == 0), "predicted"] = "x"
    return results


def cut(count, **options):
    return changed(fake.documents({A: 3}, labels={"edema": 80}, **options), documents_cut=count)


def texts(board):
    return [mark.text for mark in marks.of_row(board, board.rows[0])]


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        (constant(0), []),
        (constant(1), ["constant in 1 of 5 folds"]),
        (constant(4), ["constant in 4 of 5 folds"]),
        (constant(5), ["collapsed on 1 task"]),
        (constant(4, seeds=(0, 1)), ["constant in 4 of 5 folds", "mean of 2 seeds"]),
        (constant(2, tasks=ONE_TASK | fake.TASKS), ["constant in 2 of 5 folds on 1 task"]),
        (constant(2, tasks={"t": {"x": 100, "y": 29}}), []),
        (constant(3, tasks={"t": {"x": 100, "y": 29}}), ["constant in 3 of 5 folds"]),
        # Most folds have only one class, and are right to predict it throughout.
        (fake.results({A: 1.0}, tasks={"t": {"x": 200, "y": 1}}), []),
        (cut(132, reports=200), ["132 of 200 documents cut"]),
        (cut(20, reports=200), ["20 of 200 documents cut"]),
        (cut(19, reports=200), []),
        # 603 train, 201 validate and 200 are tested.
        (cut(500, reports=200, folds=1), ["500 of 1,004 documents cut", "one seed"]),
        (under(constant(0), "smoke", patients=25), ["protocol smoke"]),
        (under(constant(0), "smoke+long"), ["protocol smoke"]),
        (under(constant(0), "mine", patients=120), ["first 120 patients"]),
        (under(constant(0), "mine", patients=121), []),
        (changed(constant(0), marks=(OWN,)), ["odd tokens"]),
    ],
)
def test_a_row_has_the_marks_that_it_earned_and_no_others(results, expected):
    assert texts(build_board(from_results(results))) == expected


def test_every_format_has_the_marks_beside_the_score_and_explains_them():
    results = under(changed(cut(132, reports=200), marks=(OWN,)), "smoke")
    results.predictions.loc[results.predictions.fold < 4, "predicted"] = "false"
    board = build_board(from_results(results))
    shown = ["protocol smoke", "odd tokens", "132 of 200 documents cut", "constant in 4 of 5 folds"]
    meanings = ["means little", "found them odd", "never read their ends", "the same prediction"]
    for text in (markdown.summary(board), markdown.document(board)):
        line = next(
            line for line in text.splitlines() if "zero-frozen " in line and "(" not in line
        )
        assert ", ".join(shown) in line
        assert all(meaning in text.partition("Scores by task")[0] for meaning in meanings)
    ranking = page.document(board).partition('id="ranking"')[2].partition("</section>")[0]
    table, _, key = ranking.partition("</table>")
    assert all(f">{text}</span>" in table for text in shown)
    assert all(meaning in key for meaning in meanings)
    (line,) = csv.DictReader(io.StringIO(spreadsheet.document(board)))
    assert line["marks"] == "; ".join(shown)
    assert all(meaning in line["marks_explained"] for meaning in meanings)


def test_a_notice_on_the_notes_joins_a_board_that_lacked_it_and_stays(tmp_path):
    notice = "Most documents have no label."
    for name, notices in (("a", ()), ("b", (notice,)), ("c", ())):
        results = fake.results({f"{name}:zero-frozen": 0.8}, notices=notices)
        board = store.add_results(tmp_path, results, figures=False)
    assert board.notices == (notice,)
    for name in ("leaderboard.md", "leaderboard.csv", "index.html"):
        assert notice in (tmp_path / name).read_text("utf-8")


def test_a_mark_of_one_seed_stays_until_that_seed_is_replaced(tmp_path):
    def add(seeds, *own):
        results = changed(fake.results({A: 0.8}, seeds=seeds), marks=own)
        return store.add_results(tmp_path, results, figures=False)

    add((0,), OWN)
    assert texts(add((1,))) == ["odd tokens", "mean of 2 seeds"]
    assert texts(add((0, 1))) == ["mean of 2 seeds"]


def test_two_runs_into_one_board_keep_both_pretrainings_and_say_so(run):
    same = {"arms": "small-frozen", "baselines": "none"}
    apart = [run(seed=seed, out=f"seed-{seed}", **same).rows[0].pretraining for seed in (0, 1)]
    assert apart[0].curve != apart[1].curve
    run(seed=0, **same)
    board = run(seed=1, **same)
    assert "mean of 2 pretrainings" in texts(board)
    kept = [(each.seeds, each.curve) for each in store.load_board("board").rows[0].pretrainings]
    assert kept == [((0,), apart[0].curve), ((1,), apart[1].curve)]
    drawn = [list(line.get_ydata()) for line in plots.loss_curves(board).axes[0].lines]
    assert all([point.held_out_loss for point in each.curve] in drawn for each in apart)
    assert run(seed=0, **same) == board

    # One run pretrains once, however many seeds it has.
    assert run(seed=0, seeds=2, **same).rows[0].all_pretrainings == (apart[0],)

"""Two rows of a board, task by task."""

from dataclasses import dataclass
from pathlib import Path

from bench.counts import counted
from bench.errors import BenchError, suggestion
from bench.leaderboards.board import Board, Comparison, Row, Statistics, TaskSummary
from bench.leaderboards.kinds import board_kind
from bench.leaderboards.papers import labels
from bench.leaderboards.render import wording
from bench.leaderboards.render.escaping import one_line
from bench.leaderboards.render.markdown import plain_table
from bench.leaderboards.render.wording import number
from bench.leaderboards.results import TaskRecord
from bench.leaderboards.scoring.build import build_board
from bench.leaderboards.scoring.by_label import areas
from bench.leaderboards.scoring.outcomes import Outcomes, decode
from bench.leaderboards.scoring.scores import correct, gap, score_rows
from bench.leaderboards.storage.archive import read_archive

_COLUMNS = ("A", "B", "A - B", "95% interval", "p", "Holm p", "Verdict on A")


@dataclass(frozen=True)
class Pair:
    """Two rows of a board, and the tests between them."""

    board: Board
    a: Row
    b: Row
    overall: Comparison
    """Corrected over all pairs of the board, so that choosing the pair afterwards gains nothing."""
    planned: Comparison | None
    """The same pair among the planned contrasts, if it is one."""
    tasks: dict[str, Comparison]
    """Corrected over the tasks."""
    aucs: dict[str, list[Comparison | None]]
    """By document task, one family: each label, micro, macro. None where there is no test."""


def compare(folder: Path, a: str, b: str, statistics: Statistics, margin: float) -> Pair:
    """Test row `a` against row `b` of the board in `folder`, overall and on each task."""
    archive = read_archive(folder)
    for name in (a, b):
        if name not in archive.rows:
            raise BenchError(f"{folder} has no row {name}. {suggestion(name, archive.rows)}")
        if name not in archive.lines:
            raise BenchError(f"Row {name} has no score: it is {archive.rows[name].status}.")
    if a == b:
        raise BenchError(f"Both rows are {a}. Name two different ones.")
    board, outcomes = build_board(archive, statistics, margin), decode(archive)
    scored = score_rows(outcomes)
    rows, tasks = {row.name: row for row in board.rows}, [task.name for task in board.tasks]
    (among_all,) = (each for each in board.comparisons if {each.a, each.b} == {a, b})
    by_task = [(a, b, gap(scored[a], scored[b], statistics, task)) for task in range(len(tasks))]
    return Pair(
        board=board,
        a=rows[a],
        b=rows[b],
        overall=among_all if among_all.a == a else among_all.reversed(),
        planned=next((each for each in board.contrasts if {each.a, each.b} == {a, b}), None),
        tasks=dict(zip(tasks, correct(by_task, margin), strict=True)),
        aucs={
            task.name: _auc_tests(outcomes, task, a, b, margin)
            for task in archive.suite.tasks
            if board_kind(task.kind).by_label
        },
    )


def _auc_tests(
    outcomes: Outcomes, task: TaskRecord, a: str, b: str, margin: float
) -> list[Comparison | None]:
    found = areas(outcomes, task, a, minus=b)
    gaps = [each.estimate if each else None for each in (*found.labels, found.micro, found.macro)]
    # Two rows that separate a few positives perfectly show no error, and are not thereby equal.
    gaps = [each if each and each.error else None for each in gaps]
    tests = iter(correct([(a, b, each) for each in gaps if each], margin))
    return [next(tests) if each else None for each in gaps]


def _line(name: str, a: float | None, b: float | None, of: Comparison | None) -> list[str]:
    if of is None:
        return [name, number(a), number(b), "", "", "", "", "no test"]
    gap = [number(of.difference, signed=True), wording.limits(of)]
    test = [wording.p_value(of.p), wording.p_value(of.p_holm), of.verdict]
    return [name, number(a), number(b), *gap, *test]


def _auc_table(pair: Pair, task: TaskSummary) -> list[str]:
    values = {
        row.name: [*(label.auc for label in of.classes), of.auc_micro, of.auc_macro]
        for row, of in pair.board.document_scores(task)
    }
    names = [*task.classes, "Micro average", "Macro average"]
    body = map(_line, names, values[pair.a.name], values[pair.b.name], pair.aucs[task.name])
    notes = ["These tests are corrected among themselves.", *labels.auc_notes(pair.board, task)]
    return ["", plain_table([f"AUC on {task.name}", *_COLUMNS], body), "", *map(one_line, notes)]


def text(pair: Pair) -> str:
    """Return the comparison as tables for a terminal."""
    body = []
    for task in pair.board.tasks:
        a, b = pair.a.tasks[task.name], pair.b.tasks[task.name]
        flags = {"sparse": task.sparse, "A collapsed": a.collapsed, "B collapsed": b.collapsed}
        notes = ", ".join(flag for flag, raised in flags.items() if raised)
        body.append([*_line(task.name, a.score, b.score, pair.tasks[task.name]), notes])
    body.append([*_line("All tasks", pair.a.score, pair.b.score, pair.overall), ""])
    top = [*pair.board.notices, f"A: {pair.a.name}", f"B: {pair.b.name}"]
    pairs = counted(len(pair.board.comparisons), "pair")
    bottom = [
        f"Tasks are corrected among themselves, and their mean over the board's {pairs}.",
        *wording.lone_classes(pair.board),
        wording.sentence(pair.overall),
    ]
    if pair.planned:
        bottom.append(f"Corrected among the planned contrasts: {wording.sentence(pair.planned)}")
    table = plain_table(["Task", *_COLUMNS, "Notes"], body)
    aucs = [line for task in pair.board.document_tasks for line in _auc_table(pair, task)]
    return "\n".join([*map(one_line, top), "", table, "", *map(one_line, bottom), *aucs])

"""Two rows of a board, task by task."""

from dataclasses import dataclass
from pathlib import Path

from bench.errors import BenchError, suggestion
from bench.leaderboards import wording
from bench.leaderboards.archive import read_archive
from bench.leaderboards.board import Board, Comparison, Row, Statistics
from bench.leaderboards.build import build_board
from bench.leaderboards.escaping import one_line
from bench.leaderboards.markdown import plain_table
from bench.leaderboards.outcomes import decode
from bench.leaderboards.scoring import correct, gap, score_rows
from bench.leaderboards.wording import number


@dataclass(frozen=True)
class Pair:
    board: Board
    a: Row
    b: Row
    overall: Comparison
    """Corrected over all pairs of the board, so that choosing the pair afterwards gains nothing."""
    planned: Comparison | None
    """The same pair among the planned contrasts, if it is one."""
    tasks: dict[str, Comparison]
    """Corrected over the tasks."""


def compare(folder: Path, a: str, b: str, statistics: Statistics, margin: float) -> Pair:
    archive = read_archive(folder)
    for name in (a, b):
        if name not in archive.rows:
            raise BenchError(f"{folder} has no row {name}. {suggestion(name, archive.rows)}")
        if name not in archive.lines:
            raise BenchError(f"Row {name} has no score: it is {archive.rows[name].status}.")
    if a == b:
        raise BenchError(f"Both rows are {a}. Name two different ones.")
    board, scored = build_board(archive, statistics, margin), score_rows(decode(archive))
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
    )


def text(pair: Pair) -> str:
    def line(name: str, a: float | None, b: float | None, of: Comparison, notes: str) -> list[str]:
        gap = [number(of.difference, signed=True), wording.limits(of)]
        test = [wording.p_value(of.p), wording.p_value(of.p_holm), of.verdict]
        return [name, number(a), number(b), *gap, *test, notes]

    body = []
    for task in pair.board.tasks:
        a, b = pair.a.tasks[task.name], pair.b.tasks[task.name]
        flags = {"sparse": task.sparse, "A collapsed": a.collapsed, "B collapsed": b.collapsed}
        notes = ", ".join(flag for flag, raised in flags.items() if raised)
        body.append(line(task.name, a.score, b.score, pair.tasks[task.name], notes))
    body.append(line("All tasks", pair.a.score, pair.b.score, pair.overall, ""))
    header = ["Task", "A", "B", "A - B", "95% interval", "p", "Holm p", "Verdict on A", "Notes"]
    top = [*pair.board.notices, f"A: {pair.a.name}", f"B: {pair.b.name}"]
    pairs = wording.counted(len(pair.board.comparisons), "pair")
    bottom = [
        f"Tasks are corrected among themselves, and their mean over the board's {pairs}.",
        wording.sentence(pair.overall),
    ]
    if pair.planned:
        bottom.append(f"Corrected among the planned contrasts: {wording.sentence(pair.planned)}")
    table = plain_table(header, body)
    return "\n".join([*map(one_line, top), "", table, "", *map(one_line, bottom)])

"""The tables of each row's score on subsets of the test set."""

from collections.abc import Iterator
from typing import NamedTuple

from bench.counts import counted
from bench.leaderboards.board import Board, Row, SubsetScore
from bench.leaderboards.render.wording import number


class Table(NamedTuple):
    """A table with a line for each complete row. `name` is its anchor on the page."""

    name: str
    title: str
    key: str
    header: list[str]
    body: list[list[str]]


def tables(board: Board) -> list[Table]:
    """Return those that the board has scores for."""
    return [*_groups(board), *_wordings(board)]


def _groups(board: Board) -> Iterator[Table]:
    if rows := [row for row in board.ranked if row.groups]:
        yield Table(
            "groups",
            "Scores by group",
            "Each fold tests one group, whose name only the run's terminal showed. Its score is "
            "over the tasks and classes that it has, with a 95% interval. A group with no "
            "label is left out.",
            ["Row", *(_heading(f"Fold {g.fold}", g, board) for g in rows[0].groups)],
            [[row.name, *map(with_interval, row.groups)] for row in rows],
        )


def _wordings(board: Board) -> Iterator[Table]:
    if rows := [(row, row.wordings) for row in board.ranked if row.wordings]:
        seen, unseen = rows[0][1].seen, rows[0][1].unseen
        yield Table(
            "wordings",
            "Seen and unseen wordings",
            "A test example is seen if the wording that decides its label also decided one in the "
            f"task's training set; an entity, if its own words did. {unseen.n:,} of "
            f"{seen.n + unseen.n:,} are unseen. Each score has its 95% interval.",
            ["Row", "All", _heading("Seen", seen, board), _heading("Unseen", unseen, board)],
            [
                [row.name, with_interval(row), with_interval(of.seen), with_interval(of.unseen)]
                for row, of in rows
            ],
        )


def _heading(name: str, subset: SubsetScore, board: Board) -> str:
    return name + f", {counted(len(subset.tasks), 'task')}" * (len(subset.tasks) < len(board.tasks))


def with_interval(of: Row | SubsetScore) -> str:
    """Format a score with its 95% interval in brackets."""
    return f"{number(of.score)} ({number(of.low)}, {number(of.high)})"

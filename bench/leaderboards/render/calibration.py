"""What every format says of a board's calibration."""

from collections.abc import Iterator
from statistics import fmean

from bench.counts import counted
from bench.leaderboards.board import Board, ReliabilityBin, Row, TaskSummary
from bench.leaderboards.render.subsets import Table
from bench.leaderboards.render.wording import number
from bench.stats.calibration import BINS

COLUMNS = {"brier": "brier", "calibration_error": "error"}
"""The field of `Calibration` that each of a task's columns in the CSV holds."""
FEWEST_DRAWN = 5
"""The share that came true says nothing in a bin of fewer predictions."""


def calibrated_tasks(board: Board) -> list[TaskSummary]:
    """Return the tasks for which every complete row stored probabilities."""
    return [t for t in board.tasks if all(row.tasks[t.name].calibration for row in board.ranked)]


def drawn_bins(row: Row, task: TaskSummary) -> list[ReliabilityBin]:
    """Return the points of a row's reliability diagram on a task."""
    found = row.tasks[task.name].calibration
    return [each for each in found.bins if each.n >= FEWEST_DRAWN] if found else []


def tables(board: Board) -> Iterator[Table]:
    """Yield the table of Brier scores and calibration errors, if any task has probabilities."""
    if not (tasks := calibrated_tasks(board)):
        return
    body = []
    for row in board.ranked:
        own = [found for task in tasks if (found := row.tasks[task.name].calibration)]
        means = (fmean(getattr(each, field) for each in own) for field in COLUMNS.values())
        body.append([row.name, *map(number, means)])
    over = f" Each is a mean over {counted(len(tasks), 'task')}." * (len(board.tasks) > 1)
    yield Table(
        "calibration",
        "Calibration",
        "Lower is better. The Brier score is the mean squared error of the probabilities. The "
        "calibration error is the mean gap between a stated probability and how often it came "
        f"true, in {BINS} bins; few examples make it too high.{over} Training that weighs rare "
        "classes up also overstates their probability.",
        ["Row", "Brier score", "Calibration error"],
        body,
    )

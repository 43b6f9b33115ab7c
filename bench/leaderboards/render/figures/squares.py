"""The points of the ROC and reliability plots, which both Matplotlib and the page draw."""

from collections.abc import Sequence
from typing import NamedTuple

from bench.leaderboards.board import Board, Row, TaskSummary
from bench.leaderboards.render import calibration
from bench.leaderboards.render.escaping import one_line
from bench.stats.auc import FALSE_POSITIVE_RATES


class Square(NamedTuple):
    """A unit square with a heading, a remark, and each row's x and y."""

    heading: str
    remark: str
    lines: list[tuple[list[float], list[float]]]


class Squares(NamedTuple):
    """A figure's title, the names of its axes, and its panels."""

    title: str
    across: str
    upwards: str
    panels: list[Square]


def roc(board: Board, rows: Sequence[Row]) -> Squares:
    """Return a panel of ROC curves for each label that has any."""
    panels, rates = [], [0.0, *FALSE_POSITIVE_RATES.tolist()]
    for task in board.document_tasks:
        scores = {row.name: of for row, of in board.document_scores(task)}
        for index, label in enumerate(task.classes):
            curves = [scores[row.name].classes[index].roc for row in rows]
            if curves[0]:
                lines = [(rates, [0, *curve]) for curve in curves]
                positives = f"{task.examples[index]:,} positive"
                panels.append(Square(label_name(board, task, label), positives, lines))
    return Squares("ROC curves", "False positive rate", "True positive rate", panels)


def reliability(board: Board, rows: Sequence[Row]) -> Squares:
    """Return a reliability diagram for each task. Bins of a handful of predictions are left out."""
    panels = []
    for task in calibration.calibrated_tasks(board):
        bins = [calibration.drawn_bins(row, task) for row in rows]
        lines = [([b.stated for b in own], [b.observed for b in own]) for own in bins]
        panels.append(Square(one_line(task.name), f"{task.n:,} tested", lines))
    return Squares("Reliability", "Stated probability", "Share that came true", panels)


def label_name(board: Board, task: TaskSummary, label: str) -> str:
    """Name a label, with its task if the board has several document tasks."""
    return one_line(f"{task.name}: {label}" if len(board.document_tasks) > 1 else label)

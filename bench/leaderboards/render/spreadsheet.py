"""leaderboard.csv: one line a row, at full precision."""

import csv
import io

import pandas as pd

from bench.leaderboards.board import Board, Row
from bench.leaderboards.kinds import board_kind
from bench.leaderboards.papers.labels import AVERAGES
from bench.leaderboards.render import calibration, marks
from bench.leaderboards.render.entities import MEASURES
from bench.leaderboards.render.escaping import cell

_COLUMNS = (
    *("encoder", "arm", "domain", "status", "score", "low", "high", "paper_score"),
    *("rank_best", "rank_worst", "seeds", "seconds", "suite", "protocol", "synthetic"),
    *("statistics", "documents_cut"),
)
_PER_TASK = ("score", "low", "high")
_WORDINGS = ("seen", "unseen")
_LAST = ("train_patients", "marks", "marks_explained", "notices")


def document(board: Board) -> str:
    """Return the text of leaderboard.csv."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [cell(value) if isinstance(value, str) else value for value in line]
        for line in _lines(board)
    )
    return text.getvalue()


def frame(board: Board) -> pd.DataFrame:
    """Return the same lines as a DataFrame, with names as they are."""
    header, *lines = _lines(board)
    return pd.DataFrame(lines, columns=[str(name) for name in header])


def _lines(board: Board) -> list[list[object]]:
    """Return the header, and then a line for each row."""
    further = dict.fromkeys(
        (task, name) for row in board.rows for task, of in row.tasks.items() for name in of.metrics
    )
    columns = [(task.name, name) for task in board.suite.tasks for name in _PER_TASK]
    by_label = [task for task in board.suite.tasks if board_kind(task.kind).by_label]
    columns += [(task.name, name) for task in by_label for name in AVERAGES]
    columns += [(task.name, name) for task in board.entity_tasks for name in MEASURES]
    columns += further
    calibrated = calibration.calibrated_tasks(board)
    columns += [(task.name, name) for task in calibrated for name in calibration.COLUMNS]
    wordings = _WORDINGS * board.suite.knows_wordings
    by_task = (f"{task}:{name}" for task, name in columns)
    lines: list[list[object]] = [[*_COLUMNS, *wordings, *by_task, *_LAST]]
    for row in board.rows:
        found = marks.of_row(board, row)
        lines.append(
            [
                *(row.encoder, row.arm, row.domain, row.status),
                *(row.score, row.low, row.high, row.paper_score, *(row.rank or (None, None))),
                *(len(row.seed_scores), row.provenance.seconds),
                *(board.suite.name, board.protocol.name, board.suite.synthetic, board.statistics),
                row.documents_cut,
                *(row.wordings and getattr(row.wordings, name).score for name in wordings),
                *(_value(row, task, name) for task, name in columns),
                row.train_patients,
                "; ".join(mark.text for mark in found),
                " ".join(f"{mark.text}: {mark.meaning}." for mark in found),
                " ".join((*board.notices, *row.notices)),
            ]
        )
    return lines


def _value(row: Row, task: str, name: str) -> float | None:
    if (of := row.tasks.get(task)) is None:
        return None
    own = {field: value for field, value in of if field in (*_PER_TASK, *AVERAGES, *MEASURES)}
    if of.calibration:
        own |= {key: getattr(of.calibration, field) for key, field in calibration.COLUMNS.items()}
    return (of.metrics | own).get(name)

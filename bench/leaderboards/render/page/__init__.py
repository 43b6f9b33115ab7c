"""index.html: one file that asks the network for nothing and can be read without scripts."""

import json
from collections.abc import Mapping

from bench.leaderboards.board import SPARSE_BELOW, Board
from bench.leaderboards.kinds import board_kind
from bench.leaderboards.papers import labels, unanswered
from bench.leaderboards.render import (
    calibration,
    curves,
    entities,
    figures,
    marks,
    opening,
    subsets,
    times,
)
from bench.leaderboards.render.page import board_charts, downloads, pair_picker
from bench.leaderboards.render.page.charts import gap_scale, rounded_scale
from bench.leaderboards.render.page.links import Site
from bench.leaderboards.render.page.templating import render
from bench.leaderboards.scoring.pairs import Pairs
from bench.leaderboards.storage.archive import BOARD, PREDICTIONS

MOST_IN_MATRIX = 40
"""A larger matrix of verdicts cannot be read, and is slow to lay out. The picker has every pair."""


def document(board: Board, files: Mapping[str, str] | None = None, site: Site | None = None) -> str:
    """Return the text of index.html.

    Args:
        board: What it shows.
        files: The text of each file to offer as a download, by its name.
        site: The site that the page is a part of, if it is.
    """
    return render(
        __name__,
        "board.html",
        site=site,
        board=board,
        ranked=board.ranked,
        result=opening.result(board),
        limits=opening.limits(board),
        files={name: downloads.link(name, text.encode()) for name, text in (files or {}).items()},
        beside=[PREDICTIONS, BOARD, *(f for f in figures.files(board) if f.endswith(".png"))],
        curves=list(curves.tables(board)),
        savings=curves.savings(board),
        subsets=subsets.tables(board),
        calibration=list(calibration.tables(board)),
        charts=board_charts.of_board(board),
        marks={row.name: marks.of_row(board, row) for row in board.rows},
        marks_key=marks.key(board),
        times=times.of_board(board),
        machine=times.machine,
        longest=max([1.0, *(row.provenance.seconds for row in board.ranked)]),
        kinds={task.name: board_kind(task.kind) for task in board.tasks},
        scores=rounded_scale((x for row in board.rows for x in (row.low, row.high)), 0.05),
        gaps=gap_scale(board.contrasts, board.margin),
        pairs=Pairs(board.comparisons),
        picker=pair_picker.data(board),
        in_matrix=board.ranked[:MOST_IN_MATRIX],
        settings=json.dumps(board.protocol.settings, indent=2, ensure_ascii=False),
        fewest_drawn=calibration.FEWEST_DRAWN,
        sparse_below=SPARSE_BELOW,
        unanswered=unanswered,
        labels=labels,
        entities=entities,
    )

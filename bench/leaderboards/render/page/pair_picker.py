"""What the page's script needs to show any two rows as `bench compare` does.

A board of 200 rows has 39,800 ordered pairs. Their figures are formatted here, and each distinct
text is stored once. A task's gap is one score minus the other, so the script works those out.
"""

import shlex
from collections.abc import Iterable

from bench.leaderboards.board import Board, Comparison
from bench.leaderboards.render import wording
from bench.leaderboards.render.wording import number, p_value
from bench.leaderboards.scoring.pairs import Pairs
from bench.stats.verdicts import MARGIN


def data(board: Board) -> dict[str, object]:
    """Return the rows, and for each ordered pair the places of its cells in `texts`."""
    places: dict[str, int] = {}

    def stored(cells: Iterable[str]) -> list[int]:
        return [places.setdefault(cell, len(places)) for cell in cells]

    among_all, planned = Pairs(board.comparisons), Pairs(board.contrasts)

    def of_pair(names: tuple[str, str]) -> list[int]:
        if names not in among_all:
            return []
        second = _verdict(planned[names]) if names in planned else []
        return stored([*_cells(among_all[names]), *second])

    names = [row.name for row in board.ranked]
    pairs = [[of_pair((a, b)) for b in names] for a in names]
    options = ["--statistics", board.statistics] * (board.statistics != "jackknife")
    options += ["--margin", str(board.margin)] * (board.margin != MARGIN)
    return {
        "rows": [
            {
                "name": row.name,
                "quoted": shlex.quote(row.name),
                "tasks": [row.tasks[task.name].score for task in board.tasks],
            }
            for row in board.ranked
        ],
        "pairs": pairs,
        "texts": list(places),
        "claims": wording.CLAIMS,
        "options": options,
    }


def _cells(of: Comparison) -> list[str]:
    gap = [number(value, signed=True) for value in (of.difference, of.low, of.high)]
    return [*gap, wording.remark(of), *_verdict(of)]


def _verdict(of: Comparison) -> list[str]:
    return [of.verdict, p_value(of.p_holm)]

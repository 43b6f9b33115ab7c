"""index.html: one file that asks the network for nothing and shows everything without scripts."""

import base64
import hashlib
import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import jinja2

from bench.leaderboards.board import SPARSE_BELOW, Board
from bench.leaderboards.kinds import board_kind
from bench.leaderboards.papers import labels, unanswered
from bench.leaderboards.render import calibration, curves, entities, marks, subsets, wording
from bench.stats.auc import FALSE_POSITIVE_RATES


@dataclass(frozen=True)
class Scale:
    """Maps a value to its position along a bar, as a CSS percentage."""

    low: float
    high: float

    def __call__(self, value: float) -> str:
        return f"{100 * (value - self.low) / (self.high - self.low):.1f}%"


def _scale(values: Iterable[float | None], step: float) -> Scale:
    known = [value for value in values if value is not None] or [0.0]
    low, high = math.floor(min(known) / step), math.ceil(max(known) / step)
    return Scale(low * step, max(high, low + 1) * step)


def _points(roc: Iterable[float]) -> str:
    """Return a ROC curve as SVG points, in a square of 100 whose y runs downwards."""
    corners = [(0.0, 0.0), *zip(FALSE_POSITIVE_RATES, roc, strict=True)]
    return " ".join(f"{100 * x:.1f},{100 * (1 - y):.1f}" for x, y in corners)


def _asset(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": wording.number, "chosen": wording.chosen, "points": _points}
    environment.globals |= {"wording": wording, "labels": labels, "entities": entities}
    environment.globals["sparse_below"] = SPARSE_BELOW
    return environment.get_template("page.html")


def document(board: Board) -> str:
    """Return the text of index.html."""
    both_ways = [*board.comparisons, *(each.reversed() for each in board.comparisons)]
    gaps = [-board.margin, board.margin, *(x for c in board.contrasts for x in (c.low, c.high))]
    script = _asset("page.js")
    return _template().render(
        board=board,
        ranked=board.ranked,
        tables=[*curves.tables(board), *subsets.tables(board), *calibration.tables(board)],
        savings=curves.savings(board),
        unanswered=unanswered,
        marks={row.name: marks.of_row(board, row) for row in board.rows},
        marks_key=marks.key(board),
        kinds={task.name: board_kind(task.kind) for task in board.tasks},
        scores=_scale((x for row in board.rows for x in (row.low, row.high)), 0.05),
        gaps=_scale(gaps, 0.01),
        longest=max([1.0, *(row.provenance.seconds for row in board.ranked)]),
        matrix={(each.a, each.b): each for each in both_ways},
        settings=json.dumps(board.protocol.settings, indent=2, ensure_ascii=False),
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )

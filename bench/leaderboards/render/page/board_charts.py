"""The charts of a board's page: ROC curves, reliability and learning curves."""

from collections.abc import Sequence

from bench.leaderboards.board import Board, Row
from bench.leaderboards.papers import labels
from bench.leaderboards.render import wording
from bench.leaderboards.render.figures import squares
from bench.leaderboards.render.page import charts
from bench.leaderboards.render.page.charts import SQUARE, UNIT, WIDE, Chart, Panel, Point


def of_board(board: Board) -> dict[str, Chart]:
    """Return the charts that the board has anything to draw in, by name."""
    rows = labels.paper_first(board)
    roc = _squares(squares.roc(board, rows), rows, "roc", "picked square joined")
    reliability = _squares(
        squares.reliability(board, rows), rows, "bins", "picked square joined marked"
    )
    return {each.name: each for each in (roc, reliability, _learning(board)) if each.panels}


def scored_point(x: float, row: Row) -> Point:
    """Return the score and the interval of a complete row, at `x`."""
    return Point(x, row.score or 0.0, (row.low or 0.0, row.high or 0.0))


def _squares(of: squares.Squares, rows: Sequence[Row], name: str, kind: str) -> Chart:
    panels = [
        Panel(heading, SQUARE, UNIT, UNIT, [list(map(Point, *line)) for line in lines], remark)
        for heading, remark, lines in of.panels
    ]
    return Chart(name, of.title, of.across, of.upwards, [row.name for row in rows], panels, kind)


def _learning(board: Board) -> Chart:
    rows, panels = {row.name: row for row in board.ranked}, []
    lines = [
        [scored_point(size, rows[name]) for size, name in curve.points.items()]
        for curve in board.curves
    ]
    if points := [point for line in lines for point in line]:
        across = charts.log_axis({point.x: f"{point.x:,}" for point in points})
        upwards = charts.score_axis([x for point in points for x in point.limits or ()])
        panels.append(Panel("", WIDE, across, upwards, lines, spread=2))
    names = [curve.name for curve in board.curves]
    axes = "Training patients (log scale)", wording.capitalised(wording.measure(board))
    return Chart("curve", "Learning curves", *axes, names, panels, "picked joined marked")

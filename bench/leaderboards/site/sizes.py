"""The chart of score against the number of parameters, with a panel for each suite."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from scipy.optimize import isotonic_regression

from bench.arms import MODES
from bench.leaderboards.board import Board, Row
from bench.leaderboards.render import arm_names, opening, wording
from bench.leaderboards.render.page import charts
from bench.leaderboards.render.page.board_charts import scored_point
from bench.leaderboards.render.page.charts import WIDE, Axis, Chart, Panel

_MOST_NUMBERED = 12
_APART = 0.045
"""The least share of the axis between two encoders, so that each can have its number."""


@dataclass(frozen=True)
class Sizes:
    """The chart, and the parameters of each encoder that it numbers, from 1."""

    chart: Chart
    numbered: Mapping[str, int]


def parameters(count: float) -> str:
    """Format a number of parameters, such as `4.4M`."""
    units = ((1e9, "B"), (1e6, "M"), (1e3, "k"), (1, ""))
    size, unit = next(each for each in units if count >= each[0])
    return f"{round(count / size, 1 if count < 10 * size else 0):g}{unit}"


def of_boards(boards: Mapping[str, Board], name: str) -> Sizes | None:
    """Plot each checkpoint as it is. Return None unless some suite has two of known size."""
    rows = {suite: _checkpoints(board) for suite, board in boards.items()}
    rows = {suite: own for suite, own in rows.items() if len({row.encoder for row in own}) > 1}
    if not (every := [row for own in rows.values() for row in own]):
        return None
    by_size = sorted({(row.provenance.parameters or 0, row.encoder) for row in every})
    sizes = {encoder: size for size, encoder in by_size}
    numbered = sizes if len(sizes) <= _MOST_NUMBERED else {}
    across, at = _across(sizes, _APART * bool(numbered))
    modes = [mode for mode in MODES if any(row.parsed_arm.mode is mode for row in every)]
    panels = []
    for suite, own in rows.items():
        _, baseline = opening.best_rows(opening.whole_rows(boards[suite]))
        lines = [
            [scored_point(at[r.encoder], r) for r in own if r.parsed_arm.mode is m] for m in modes
        ]
        values = [x for line in lines for point in line for x in point.limits or ()]
        # A baseline far below would squeeze the encoders' points together.
        level = baseline.score if baseline else None
        if level is not None and level < 2 * min(values) - max(values):
            level = None
        remark = wording.measure(boards[suite])
        remark += f"; dashed: {baseline.encoder}" if baseline and level is not None else ""
        upwards = charts.score_axis(values if level is None else [*values, level])
        present = {row.encoder for row in own}
        guides = [(at[e], str(n)) for n, e in enumerate(numbered, 1) if e in present]
        panels.append(Panel(suite, WIDE, across, upwards, lines, remark, guides, level, spread=3))
    choices = [wording.capitalised(arm_names.mode_words(mode)) for mode in modes]
    axes = "Parameters (log scale)", "Score"
    return Sizes(Chart(name, "Score against size", *axes, choices, panels, "marked"), numbered)


def _checkpoints(board: Board) -> list[Row]:
    rows = opening.whole_rows(board)
    return [row for row in rows if row.parsed_arm.stage.unchanged and row.provenance.parameters]


def _across(sizes: Mapping[str, int], apart: float) -> tuple[Axis, dict[str, float]]:
    """Return an axis from 0 to 1, and each encoder's place on it, `apart` from the next."""
    least, most = min(sizes.values()), max(sizes.values())
    steps = [lead * 10**power for power in range(13) for lead in (1, 3)]
    first, last = max(s for s in steps if s <= least), min(s for s in steps if s >= most)
    true = charts.log_axis({s: parameters(s) for s in steps if first <= s <= last})
    places = _spread([true.share(size) for size in sizes.values()], apart)
    ticks = {true.share(size): label for size, label in true.ticks.items()}
    return Axis(float, ticks), dict(zip(sizes, places, strict=True))


def _spread(places: Sequence[float], apart: float) -> list[float]:
    """Move ascending `places` as little as keeps them `apart`, and from 0 to 1."""
    closed_up = [place - index * apart for index, place in enumerate(places)]
    fitted = isotonic_regression(closed_up).x.clip(0, 1 - (len(places) - 1) * apart)
    return [float(place + index * apart) for index, place in enumerate(fitted)]

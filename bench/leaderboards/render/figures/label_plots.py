"""ROC curves and the label histogram, after Ranti et al.'s Figures 5 and 2, and reliability."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from bench.leaderboards.board import Board, Row
from bench.leaderboards.papers import labels
from bench.leaderboards.render import calibration, figure_style
from bench.leaderboards.render.escaping import one_line
from bench.leaderboards.render.figure_style import WIDTH, first_of, sheet
from bench.leaderboards.render.figures import squares

# Beyond these a figure no longer fits a page. It then says how much it leaves out.
_MOST_PANELS, _MOST_BARS = 20, 40
_LINES: list[dict[str, Any]] = [
    {"color": figure_style.GREY, "linestyle": "--"},
    {"color": figure_style.GREEN, "linestyle": "-."},
    {"color": figure_style.BLUE, "linestyle": "-"},
    {"color": figure_style.VERMILION, "linestyle": (0, (6, 1))},
    {"color": figure_style.PURPLE, "linestyle": ":"},
    {"color": figure_style.SKY, "linestyle": (0, (3, 1, 1, 1, 1, 1))},
]


def roc_curves(board: Board) -> Figure:
    """Draw a panel of ROC curves for each label."""
    rows = labels.paper_first(board)[: labels.MOST_CURVES]
    return _squares(board, rows, squares.roc(board, rows))


def reliability(board: Board) -> Figure:
    """Draw a reliability diagram for each task."""
    rows = labels.paper_first(board)[: labels.MOST_CURVES]
    found = squares.reliability(board, rows)
    across = f"{found.across} (bins of {calibration.FEWEST_DRAWN} predictions or more)"
    return _squares(board, rows, found._replace(across=across), marker=".")


def _squares(board: Board, rows: Sequence[Row], of: squares.Squares, marker: str = "") -> Figure:
    title, across, upwards, panels = of
    title += f" of {len(rows)} of the {len(board.ranked)} rows" * (len(rows) < len(board.ranked))
    title += first_of(_MOST_PANELS, len(panels))
    panels = panels[:_MOST_PANELS]
    columns = min(max(2, len(panels)), 3 if len(panels) <= 9 else 4)
    lines, step = math.ceil(len(panels) / columns), (WIDTH - 0.65) / columns
    side, tall = step - 0.2, step + 0.35

    keys = [Line2D([], [], label=one_line(r.name), **s) for r, s in zip(rows, _LINES, strict=False)]
    abreast = 2 if max(len(row.name) for row in rows) <= 34 else 1
    figure = sheet(board, title, keys, lines * tall + 0.45, abreast)
    total = figure.get_figheight()
    for index, (name, remark, curves) in enumerate(panels):
        line, column = divmod(index, columns)
        left, bottom = 0.7 + column * step, (lines - 1 - line) * tall + 0.55
        panel = figure.add_axes((left / WIDTH, bottom / total, side / WIDTH, side / total))
        panel.plot([0, 1], [0, 1], color=figure_style.WASH, linewidth=1)
        for curve, style in zip(curves, _LINES, strict=False):
            panel.plot(*curve, linewidth=1.3, marker=marker, **style)
        heading = textwrap.fill(name, int(side * 17), max_lines=2, placeholder="…")
        panel.set_title(heading, loc="left", y=1, size=8.5, pad=3)
        panel.text(1, 0.03, remark, ha="right", size=8, color=figure_style.GREY)
        panel.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
        panel.set_xticks([0, 0.5, 1], ["0", ".5", "1"], size=8)
        panel.set_yticks([0, 0.5, 1], ["0", ".5", "1"] if column == 0 else [], size=8)
    figure.text(0.54, 0.08 / total, across, ha="center")
    middle = (lines * tall / 2 + 0.3) / total
    figure.text(0.1 / WIDTH, middle, upwards, va="center", rotation=90)
    return figure


def histogram(board: Board) -> Figure:
    """Draw how many documents have each label."""
    bars = []
    for task in board.document_tasks:
        *sizes, documents = np.sum(list(labels.totals(board, task).values()), axis=0).tolist()
        ranked = sorted(zip(task.classes, sizes, strict=True), key=lambda each: -each[1])
        bars += [
            (squares.label_name(board, task, label), size, documents) for label, size in ranked
        ]
    title = "Documents with each label" + first_of(_MOST_BARS, len(bars))
    names, sizes, documents = zip(*bars[:_MOST_BARS], strict=True)
    keys = [
        Patch(color=figure_style.BLUE, label="with it"),
        Patch(color=figure_style.WASH, label="without"),
    ]
    height, positions = 0.26 * len(names), range(len(names))
    figure = sheet(board, title, keys, height + 0.65)
    total = figure.get_figheight()
    axes = figure.add_axes((0.42, 0.55 / total, 0.47, height / total))
    axes.barh(positions, documents, 0.75, color=figure_style.WASH)
    axes.barh(positions, sizes, 0.75, color=figure_style.BLUE)
    beside = axes.get_yaxis_transform()
    for y, name, size in zip(positions, names, sizes, strict=True):
        font = min(9, 9 * 36 / max(1, len(name)))
        axes.text(-0.02, y, name, transform=beside, ha="right", va="center", size=font)
        axes.text(1.19, y, f"{size:,}", transform=beside, ha="right", va="center", size=9)
    axes.set(xlim=(0, max(documents)), ylim=(len(names) - 0.5, -0.5), yticks=[], xlabel="Documents")
    axes.locator_params(axis="x", nbins=4, integer=True)
    return figure

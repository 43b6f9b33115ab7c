"""Score against pretraining size, loss curves, and the forest plot of planned contrasts."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import get_args

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bench.arms import CONTINUED, DEFAULT_MODES, STAGES, ZERO, Stage, row_name
from bench.leaderboards.board import Board, Comparison, Row
from bench.leaderboards.kinds import board_kind
from bench.leaderboards.render import figure_style, wording
from bench.leaderboards.render.escaping import one_line
from bench.leaderboards.render.figure_style import GREY, WASH, WIDTH, first_of, sheet
from bench.leaderboards.results import BASELINE_ARM, CurvePoint
from bench.stats.verdicts import Verdict

# Beyond these a figure no longer fits a page. It then says how much it leaves out.
_MOST_PANELS, _MOST_CONTRASTS = 6, 16

_MODES = dict(zip(DEFAULT_MODES, figure_style.MODE_STYLES, strict=True))
_STAGES = dict(zip((s for s in STAGES if s.pretrains), cycle(figure_style.STAGE_STYLES)))
_VERDICTS = dict(zip(get_args(Verdict), figure_style.VERDICT_STYLES, strict=True))


def pretraining_size(board: Board) -> Figure:
    """Draw each encoder's score against the amount of pretraining text."""
    stages = (ZERO, *CONTINUED)
    whole = [row for row in board.ranked if not row.train_patients]
    encoders = sorted({row.encoder for row in whole if row.parsed_arm.stage.continues})
    keys = [_key(mode.name, *style) for mode, style in _MODES.items()]
    figure, panels = _panels(board, "Score by the amount of pretraining text", encoders, keys)
    rows = {row.name: row for row in whole if row.parsed_arm.stage in stages}
    limits = [x or 0.0 for r in rows.values() if r.encoder in encoders for x in (r.low, r.high)]
    for encoder, panel in zip(encoders, panels, strict=False):
        ticks: dict[int, str] = {}
        for shift, (mode, (colour, marker)) in zip((-0.05, 0.05), _MODES.items(), strict=True):
            names = enumerate(row_name(encoder, stage, mode) for stage in stages)
            at = {place: rows[name] for place, name in names if name in rows}
            x, found = [place + shift for place in at], at.values()
            panel.plot(x, [row.score or 0.0 for row in found], color=colour, marker=marker)
            panel.vlines(x, [r.low or 0.0 for r in found], [r.high or 0.0 for r in found], colour)
            ticks |= {place: f"{r.stage}\n{r.pretraining.sequences:,}" for place, r in at.items()}
        panel.set_xticks(list(ticks), list(ticks.values()), size=8.5)
        panel.set(xlim=(-0.4, len(stages) - 0.6), ylim=(min(limits) - 0.01, max(limits) + 0.01))
    _label(panels, "Sequences", _score_axis(board))
    return figure


def learning_curves(board: Board) -> Figure:
    """Draw score against training patients: a panel for each arm, and a line for each encoder."""
    encoders = list(dict.fromkeys(curve.encoder for curve in board.curves))
    colours, markers = zip(*figure_style.STAGE_STYLES, strict=True)
    # Six colours and five markers give thirty pairs.
    styles = dict(zip(encoders, zip(cycle((*colours, GREY)), cycle(markers)), strict=False))
    baselines = [curve for curve in board.curves if curve.arm == BASELINE_ARM]
    arms = sorted({curve.arm for curve in board.curves} - {BASELINE_ARM}) or [BASELINE_ARM]
    keys = [_key(one_line(name), *style) for name, style in styles.items()]
    abreast = max(1, 64 // (max(map(len, encoders)) + 6))
    figure, panels = _panels(board, "Score by training patients", arms, keys, abreast)
    rows = {row.name: row for row in board.ranked}
    sizes = sorted({size for curve in board.curves for size in curve.points})
    for arm, panel in zip(arms, panels, strict=False):
        own = [curve for curve in board.curves if curve.arm == arm or curve in baselines]
        for place, curve in enumerate(own):
            (colour, marker), found = (
                styles[curve.encoder],
                [rows[n] for n in curve.points.values()],
            )
            x = [size * 1.02 ** (place - len(own) / 2) for size in curve.points]
            line = ":" if curve in baselines else "-"
            panel.plot(x, [r.score or 0.0 for r in found], line, color=colour, marker=marker, ms=4)
            panel.vlines(x, [r.low or 0.0 for r in found], [r.high or 0.0 for r in found], colour)
        panel.set_xscale("log")
        panel.set_xticks(sizes, [f"{size:,}" for size in sizes], size=8.5)
        panel.minorticks_off()
        if panel is not panels[0]:
            panel.sharey(panels[0])
    panels[0].autoscale(axis="y")
    _label(panels, "Training patients", _score_axis(board))
    return figure


def _score_axis(board: Board) -> str:
    # The names of several measures would be longer than a panel is high.
    is_mixed = len({board_kind(task.kind).measure for task in board.suite.tasks}) > 1
    measure = "mean F1 of tasks" if is_mixed else wording.measure(board)
    return f"{measure[0].upper()}{measure[1:]}, 95% interval"


def loss_curves(board: Board) -> Figure:
    """Draw each pretraining's held-out and training loss."""
    # A stage's modes share their pretrainings, and each is drawn once.
    runs: dict[str, dict[Stage, list[tuple[CurvePoint, ...]]]] = {}
    for row in sorted(board.ranked, key=lambda row: row.name):
        if row.pretraining.curve and row.parsed_arm.stage.pretrains:
            curves = runs.setdefault(row.encoder, {}).setdefault(row.parsed_arm.stage, [])
            curves += [each.curve for each in row.all_pretrainings if each.curve not in curves]
    present = [stage for stage in _STAGES if any(stage in stages for stages in runs.values())]
    # A loss is per piece, so one over other pieces cannot be held against the rest.
    keys = [_key(s.name + " (other pieces)" * s.learns_vocabulary, *_STAGES[s]) for s in present]
    title = "Masked-LM loss: held out, and training dotted"
    figure, panels = _panels(board, title, list(runs), keys)
    for stages, panel in zip(runs.values(), panels, strict=False):
        for stage, curve in ((stage, curve) for stage, of in stages.items() for curve in of):
            colour, marker = _STAGES[stage]
            steps = [point.step for point in curve]
            held_out = [point.held_out_loss for point in curve]
            training = [math.nan if p.train_loss is None else p.train_loss for p in curve]
            panel.plot(steps, held_out, color=colour, marker=marker, markevery=[-1])
            panel.plot(steps, training, color=colour, linestyle=":")
        panel.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    _label(panels, "Step (a marker shows the stop)", "Loss per masked piece")
    return figure


def forest(board: Board) -> Figure:
    """Draw the difference and interval of each planned contrast."""
    lines: list[str | Comparison] = []
    for finding in (f for question in board.questions for f in question.findings if f.comparisons):
        shown = finding.comparisons[:_MOST_CONTRASTS]
        lines += [finding.topic + first_of(len(shown), len(finding.comparisons)), *shown]
    keys = [_key(verdict, *style) for verdict, style in _VERDICTS.items()]
    height = 0.21 * len(lines)
    figure = sheet(board, "Planned contrasts, with Holm-corrected verdicts", keys, height + 0.8)
    axes = figure.add_axes(
        (0.6, 0.7 / figure.get_figheight(), 0.37, height / figure.get_figheight())
    )
    axes.axvspan(-board.margin, board.margin, color=WASH, linewidth=0)
    axes.axvline(0, color=GREY, linewidth=0.8)
    beside, rows = axes.get_yaxis_transform(), {row.name: row for row in board.rows}
    for y, line in enumerate(lines):
        if isinstance(line, str):
            box = {"facecolor": "white", "linewidth": 0, "pad": 1}
            axes.text(
                -1.58, y, line, transform=beside, va="center", weight="bold", size=9, bbox=box
            )
        else:
            label = _contrast_label(rows[line.a], rows[line.b])
            size = min(9, 9 * 52 / len(label))
            axes.text(-1.54, y, label, transform=beside, va="center", size=size)
    for verdict, (colour, marker) in _VERDICTS.items():
        found = {
            y: c for y, c in enumerate(lines) if isinstance(c, Comparison) and c.verdict == verdict
        }
        lows, highs = [c.low for c in found.values()], [c.high for c in found.values()]
        axes.hlines(list(found), lows, highs, colour)
        axes.plot([c.difference for c in found.values()], list(found), marker, color=colour, ms=5)
    axes.set(ylim=(len(lines) - 0.3, -0.5), yticks=[])
    axes.set_xlabel(
        f"Difference, with uncorrected\n95% interval (band: ±{wording.number(board.margin)})"
    )
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.grid(axis="x", color=WASH)
    axes.set_axisbelow(True)
    axes.spines["left"].set_visible(False)
    return figure


def _contrast_label(a: Row, b: Row) -> str:
    """Say what the two rows share, then what differs."""
    if b.is_baseline:
        return one_line(f"{a.encoder}, {a.arm} vs {b.encoder}")
    if a.encoder != b.encoder:
        return one_line(f"{a.encoder} vs {b.encoder}, {a.arm}")
    if a.parsed_arm.stage is b.parsed_arm.stage:
        return one_line(f"{a.encoder}: {a.mode} vs {b.mode}")
    return one_line(f"{a.encoder}, {a.mode}: {a.stage} vs {b.stage}")


def _key(label: str, colour: str, marker: str) -> Artist:
    return Line2D([], [], color=colour, marker=marker, label=label)


def _panels(
    board: Board,
    title: str,
    encoders: Sequence[str],
    keys: Sequence[Artist],
    abreast: int | None = None,
) -> tuple[Figure, list[Axes]]:
    """Return a figure with a panel for each encoder, two to a line."""
    title += first_of(_MOST_PANELS, len(encoders))
    encoders = encoders[:_MOST_PANELS]
    columns = min(2, len(encoders))
    lines = math.ceil(len(encoders) / columns)
    width, height = (WIDTH - 0.3) / columns, 3.6 if columns == 1 else 2.8
    figure = sheet(board, title, keys, lines * height, abreast)
    total, panels = figure.get_figheight(), []
    for index, encoder in enumerate(encoders):
        line, column = divmod(index, columns)
        left, bottom = 0.75 + column * width, (lines - 1 - line) * height + 0.7
        box = (left / WIDTH, bottom / total, (width - 0.65) / WIDTH, (height - 1.05) / total)
        panel = figure.add_axes(box)
        size = min(10, 140 * (width - 0.65) / len(encoder))
        panel.set_title(one_line(encoder), loc="left", y=1, size=size)
        panel.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        panel.grid(axis="y", color=WASH)
        panel.set_axisbelow(True)
        panels.append(panel)
    return figure, panels


def _label(panels: Sequence[Axes], x: str, y: str) -> None:
    for panel in panels[::2]:
        panel.set_ylabel(y)
    for panel in panels:
        panel.set_xlabel(x)

"""The groups' scores as a figure: a line for each row and group."""

import io
import textwrap
import warnings

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bench.analysis.joining import Joined
from bench.analysis.subgroups import tables
from bench.analysis.subgroups.scores import Breakdown, GroupScore
from bench.leaderboards.render.escaping import one_line
from bench.leaderboards.render.figure_style import BLUE, GREY, STYLE, VERMILION, WASH, WIDTH
from bench.leaderboards.render.wording import number, p_value

_VERDICTS = {"worse": (VERMILION, "<"), "better": (BLUE, ">"), "inconclusive": (GREY, "o")}
_MOST_LINES = 42
"""Beyond these a figure no longer fits a page, and leaves out the lower rows."""
_LINE = 0.21
"""In inches."""
_LONGEST_LABEL = 24


def image(joined: Joined, found: Breakdown, by: str, suffix: str) -> bytes:
    """Return the figure as a file of the format that `suffix` names."""
    content = io.BytesIO()
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # A name in a script that the font lacks is still right in the SVG, which keeps it as text.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        _figure(joined, found, by).savefig(content, format=suffix[1:], metadata={"Date": None})
    return content.getvalue()


def _figure(joined: Joined, found: Breakdown, by: str) -> Figure:
    each = len(found.groups) + 1
    rows = list(found.rows)[: max(1, _MOST_LINES // each)]
    about = textwrap.wrap(one_line(_caption(joined, found, len(rows))), 92)
    lines = len(rows) * each
    height = _LINE * lines + 0.16 * len(about) + 1.25
    figure = Figure(figsize=(WIDTH, height))
    inches = {"transform": figure.dpi_scale_trans, "va": "top"}
    figure.text(0.1, height - 0.1, one_line(f"Scores by {by}"), inches, weight="bold", size=11)
    figure.text(0.1, height - 0.33, "\n".join(about), inches, color=GREY, size=9)
    axes = figure.add_axes((0.39, 0.5 / height, 0.41, _LINE * lines / height))
    axes.set(ylim=(lines - 0.4, -0.6), yticks=[], xlabel="F1, with its 95% interval")
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x", color=WASH)
    axes.set_axisbelow(True)
    for place, row in enumerate(rows):
        _write(axes, -0.91, place * each, one_line(row), bold=True)
        for line, score in enumerate(found.rows[row], place * each + 1):
            _draw(axes, line, score)
    _write(axes, 1.04, 0, "Gap, Holm p", bold=True)
    keys = [Line2D([], [], color=c, marker=m, label=name) for name, (c, m) in _VERDICTS.items()]
    keys.append(Line2D([], [], color="black", marker="|", linestyle="", label="the rest"))
    figure.legend(
        handles=keys, ncols=len(keys), loc=(0.01, (0.55 + _LINE * lines) / height), fontsize=9
    )
    return figure


def _caption(joined: Joined, found: Breakdown, rows: int) -> str:
    """Say what the numbers are, since a figure travels alone."""
    titles = (notice.partition(":")[0].rstrip(".") for notice in joined.notices)
    sentences = [f"{title}." for title in (joined.title, *titles)]
    if rows < len(found.rows):
        sentences.append(f"The best {rows} of {len(found.rows)} rows.")
    if any(tables.unscored(joined, found)):
        sentences.append("Only the classes that every group has are scored.")
    sentences.append(f"Patients are in brackets; groups of under {found.fewest} are suppressed.")
    return " ".join([*sentences, tables.family(found)])


def _draw(axes: Axes, line: int, of: GroupScore) -> None:
    colour, marker = _VERDICTS[of.verdict]
    axes.hlines(line, of.low, of.high, colour)
    axes.plot(of.score, line, color=colour, marker=marker, markersize=5)
    axes.plot(of.rest, line, color="black", marker="|", markersize=9)
    name, half = one_line(of.group.name), _LONGEST_LABEL // 2
    # Long names often begin alike, so the end is kept too.
    name = f"{name[:half]}…{name[1 - half :]}" if len(name) > _LONGEST_LABEL else name
    _write(axes, -0.87, line, f"{name} ({tables.size(of.group)})")
    _write(axes, 1.04, line, f"{number(of.gap.estimate.value, signed=True)}, {p_value(of.p_holm)}")


def _write(axes: Axes, x: float, line: int, text: str, *, bold: bool = False) -> None:
    """Write `text` on a line, from `x` in widths of the axes."""
    weight = "bold" if bold else "normal"
    axes.text(
        x, line, text, transform=axes.get_yaxis_transform(), va="center", size=9, weight=weight
    )

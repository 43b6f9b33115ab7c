"""Values as positions: along a bar in a table, and in the panels of a chart drawn as SVG."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bench.leaderboards.board import Comparison
from bench.leaderboards.render.wording import number

MOST_LINES = 6
"""A chart has a colour, a dash and a marker for so many lines at once."""


@dataclass(frozen=True)
class Scale:
    """A range of values, from `low` to `high`."""

    low: float
    high: float

    def share(self, value: float) -> float:
        """Return how far along the range `value` lies, from 0 to 1."""
        return (value - self.low) / (self.high - self.low)

    def __call__(self, value: float) -> str:
        """Return the same as a CSS percentage."""
        return f"{100 * self.share(value):.1f}%"


def rounded_scale(values: Iterable[float | None], step: float) -> Scale:
    """Return the least range that holds `values` and has multiples of `step` as its ends."""
    known = [value for value in values if value is not None] or [0.0]
    low, high = math.floor(min(known) / step), math.ceil(max(known) / step)
    return Scale(low * step, max(high, low + 1) * step)


def gap_scale(comparisons: Iterable[Comparison], margin: float) -> Scale:
    """Return the range of some gaps' intervals, and of the margin either side of zero."""
    return rounded_scale(
        [-margin, margin, *(x for c in comparisons for x in (c.low, c.high))], 0.01
    )


class Axis(NamedTuple):
    """Where a value lies from 0 to 1, and the label of each value that has a tick."""

    share: Callable[[float], float]
    ticks: Mapping[float, str]


UNIT = Axis(Scale(0, 1).share, {0: "0", 0.5: ".5", 1: "1"})


def score_axis(values: Sequence[float]) -> Axis:
    """Return an axis that holds `values`, with about five ticks."""
    spread = max(values) - min(values)
    step = next(step for step in (0.01, 0.02, 0.05, 0.1, 0.2, 1) if spread <= 5 * step)
    scale = rounded_scale(values, step)
    ticks = (scale.low + n * step for n in range(round((scale.high - scale.low) / step) + 1))
    return Axis(scale.share, {tick: number(tick, 2) for tick in ticks})


def log_axis(ticks: Mapping[float, str]) -> Axis:
    """Return a logarithmic axis a little wider than `ticks`, less those too close to be read."""
    low, high = math.log(min(ticks)), math.log(max(ticks))
    room = 0.06 * (high - low) or 1
    scale, kept = Scale(low - room, high + room), [max(ticks)]
    for tick in sorted(ticks, reverse=True):
        if scale.share(math.log(kept[-1])) - scale.share(math.log(tick)) > 0.1:
            kept.append(tick)
    return Axis(lambda value: scale.share(math.log(value)), {tick: ticks[tick] for tick in kept})


class Point(NamedTuple):
    """A value, perhaps with the limits of its interval."""

    x: float
    y: float
    limits: tuple[float, float] | None = None


@dataclass(frozen=True)
class Frame:
    """A panel's size in the units of its SVG, and the box within it that points are drawn in."""

    width: int
    height: int
    left: int = 46
    top: int = 8

    @property
    def right(self) -> int:
        return self.width - 8

    @property
    def bottom(self) -> int:
        return self.height - 36


SQUARE, WIDE = Frame(200, 190, left=36), Frame(360, 260, top=20)


@dataclass(frozen=True)
class Panel:
    """One plot, with the points of each of its chart's choices."""

    heading: str
    frame: Frame
    across: Axis
    upwards: Axis
    lines: Sequence[Sequence[Point]]
    remark: str = ""
    guides: Sequence[tuple[float, str]] = ()
    """Upright lines, each at a value of x and with a short label."""
    level: float | None = None
    """A value of y to draw a dashed line at."""
    spread: float = 0
    """How far apart to draw the lines, so that their intervals do not hide each other."""

    def x(self, value: float) -> float:
        frame = self.frame
        return round(frame.left + self.across.share(value) * (frame.right - frame.left), 1)

    def y(self, value: float) -> float:
        frame = self.frame
        return round(frame.bottom - self.upwards.share(value) * (frame.bottom - frame.top), 1)

    def _shifted(self, line: int, value: float) -> float:
        count = min(len(self.lines), MOST_LINES)
        return self.x(value) + self.spread * (line % count - (count - 1) / 2)

    def points(self, line: int) -> str:
        """Return a line as SVG points. A lone point is doubled, or it would get no marker."""
        found = [f"{self._shifted(line, p.x):g},{self.y(p.y):g}" for p in self.lines[line]]
        return " ".join(found * 2 if len(found) == 1 else found)

    def intervals(self, line: int) -> str:
        """Return a line's intervals as an SVG path."""
        return "".join(
            f"M{self._shifted(line, x):g} {self.y(limits[0]):g}V{self.y(limits[1]):g}"
            for x, _, limits in self.lines[line]
            if limits
        )


@dataclass(frozen=True)
class Chart:
    """Panels that share their axes' names and their legend."""

    name: str
    """Its key in the page's address, and in the name of its download."""
    title: str
    across: str
    upwards: str
    choices: Sequence[str]
    """The name of each line. The first `MOST_LINES` are shown until the reader picks others."""
    panels: Sequence[Panel]
    kind: str
    """Some of: `picked` by the reader, points `joined` or `marked`, and `square` panels."""

    @property
    def shown(self) -> Sequence[str]:
        return self.choices[:MOST_LINES]

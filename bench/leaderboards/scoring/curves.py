"""Learning curves: score against training patients, and the patients that one row saves."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations

import numpy as np

from bench.leaderboards.board import Comparison, LearningCurve, Row, Saving
from bench.leaderboards.results import SuiteRecord


def learning_curves(rows: Sequence[Row], suite: SuiteRecord) -> list[LearningCurve]:
    """Group complete `rows` by encoder and arm. A row of all patients ends its curve."""
    points: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for row in rows:
        if row.train_patients:
            points[row.encoder, row.plain_arm][row.train_patients] = row.name
    for row in rows:
        if (row.encoder, row.arm) in points and suite.train_patients:
            points[row.encoder, row.arm].setdefault(suite.train_patients, row.name)
    return [
        LearningCurve(encoder=encoder, arm=arm, points=dict(sorted(own.items())))
        for (encoder, arm), own in sorted(points.items())
    ]


def savings(curves: Sequence[LearningCurve], comparisons: Sequence[Comparison]) -> Iterator[Saving]:
    """Yield each saving that a board shows, between curves of one arm or of one encoder."""
    both_ways = [*comparisons, *(each.reversed() for each in comparisons)] if curves else []
    gaps = {(each.a, each.b): each for each in both_ways}
    for a, b in permutations(curves, 2):
        if (a.arm == b.arm or a.encoder == b.encoder) and (found := _saving(a, b, gaps)):
            yield found


def _saving(
    a: LearningCurve, b: LearningCurve, gaps: Mapping[tuple[str, str], Comparison]
) -> Saving | None:
    """Find where `a` reaches the end of `b`, if it was shown to pass it with no more patients."""
    patients = _end(b, gaps)
    ahead = {n: gaps[row, b.points[patients]] for n, row in a.points.items() if n <= patients}
    passes = max((n for n, gap in ahead.items() if gap.verdict == "better"), default=0)
    sizes = [n for n in ahead if n <= passes]
    if not sizes or sizes[0] == patients:
        return None
    fewest, needed, most = (
        _crossing(sizes, [getattr(ahead[n], field) for n in sizes])
        for field in ("high", "difference", "low")
    )
    return Saving(
        a=a.name, b=b.name, patients=patients, needed=needed, low=fewest, high=most, first=sizes[0]
    )


def _end(curve: LearningCurve, gaps: Mapping[tuple[str, str], Comparison]) -> int:
    """Return the fewest patients with which `curve` scores as high as at its last point.

    Patients beyond those bought it nothing, so no other curve saves them.
    """
    last = curve.points[max(curve.points)]
    return min(
        n for n, row in curve.points.items() if row == last or gaps[row, last].difference >= 0
    )


def _crossing(sizes: Sequence[int], gaps: Sequence[float]) -> float:
    """Return the size from which `gaps` stay positive, on straight lines over the log of size."""
    behind = max((at for at, gap in enumerate(gaps) if gap < 0), default=None)
    if behind is None:
        return sizes[0]
    between = slice(behind, behind + 2)
    return float(np.exp(np.interp(0, gaps[between], np.log(sizes[between]))))

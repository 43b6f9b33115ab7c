"""Numbers and verdicts in words, the same in every format."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import median

from bench.arms import MODES, STAGES, Mode, Stage
from bench.leaderboards.board import SPARSE_BELOW, Board, Comparison, Row, TaskScore
from bench.leaderboards.kinds import board_kind
from bench.leaderboards.results import RowRecord
from bench.stats.estimate import ALPHA

SPARSE = f"a class has fewer than {SPARSE_BELOW} examples, so the score is unstable"
COLLAPSED = "each model gave all its examples the same prediction"


def number(value: float | None, places: int = 3, *, signed: bool = False) -> str:
    """Format a score without its leading zero, as the papers do."""
    if value is None:
        return ""
    text = f"{value:{'+' if signed else ''}.{places}f}"
    return text.replace("0.", ".", 1) if text.lstrip("+-").startswith("0.") else text


def limits(of: Row | TaskScore | Comparison) -> str:
    """Format an interval, such as `.701 to .745`."""
    if of.low is None:
        return ""
    signed = isinstance(of, Comparison)
    return f"{number(of.low, signed=signed)} to {number(of.high, signed=signed)}"


def p_value(p: float) -> str:
    # Rounding must not put a significant p at .050.
    return "<.001" if p < 0.001 else number(min(p, 0.049) if p < 0.05 else p)


def rank(row: Row) -> str:
    if row.rank is None:
        return ""
    best, worst = row.rank
    return str(best) if best == worst else f"{best}-{worst}"


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f} s"
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def counted(count: int, noun: str) -> str:
    """Format a count with its noun, such as `1 task` or `2 tasks`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Iterable[str]) -> str:
    """Join `words` as a sentence lists them: `a, b and c`."""
    *others, last = list(words) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def command(row: RowRecord) -> str:
    """Return the commands that make a row again, one a line."""
    if not row.is_baseline:
        return row.provenance.command
    # Release 0.1.0 could not run a baseline alone, so its boards name an encoder beside it.
    return re.sub(r" --(encoder|arms) (?:[^\s'\"]|'[^']*'|\"'\")+", "", row.provenance.command)


def effort(row: RowRecord) -> str:
    """Say how many sequences and steps a row's pretraining took, or each of several."""
    steps = dict.fromkeys(counted(each.stopped_at, "step") for each in row.all_pretrainings)
    return f"{counted(row.pretraining.sequences, 'sequence')}, {' or '.join(steps)}"


def chosen(row: RowRecord) -> str:
    """List the hyperparameters that validation chose: each value, or the range of many."""
    values = defaultdict(list)
    for choice in row.provenance.chosen:
        for name, value in choice.settings.items():
            values[name].append(value)
    parts = []
    for name, of in sorted(values.items()):
        times = Counter(of).most_common()
        if len(times) > 4:
            parts.append(f"{name} {min(of):g} to {max(of):g} (median {median(of):g})")
        else:
            parts.append(f"{name} " + ", ".join(f"{x:g} ({counted(n, 'fit')})" for x, n in times))
    return "; ".join(parts)


def bound(comparison: Comparison) -> str:
    """Say how large the difference could be, from its interval rounded outwards."""
    sides = ((comparison.high, "better"), (-comparison.low, "worse"))
    parts = [f"at most {number(math.ceil(x * 100) / 100, 2)} {side}" for x, side in sides if x > 0]
    return " and ".join(parts) or "no different on any patient"


def sentence(comparison: Comparison) -> str:
    """State a comparison's verdict and figures in a sentence."""
    a, b = comparison.a, comparison.b
    p = p_value(comparison.p_holm)
    figures = (
        f"{number(comparison.difference, signed=True)} (95% interval {limits(comparison)}, "
        f"corrected p {p.replace('<', '< ') if '<' in p else f'= {p}'})"
    )
    if comparison.verdict in ("better", "worse"):
        return f"{a} is {comparison.verdict} than {b}: {figures}."
    if comparison.verdict == "equivalent":
        return f"{a} is equivalent to {b}: {figures}. It is {bound(comparison)}."
    # Otherwise an interval that excludes zero seems to contradict the verdict.
    nearly = ", and significant only before correction" if comparison.p < ALPHA else ""
    return f"{a} against {b} is inconclusive: {figures}. It is {bound(comparison)}{nearly}."


def arm_words(board: Board) -> dict[str, str]:
    """Return the meaning of each stage and mode on this board, by name."""
    used = {each for row in board.rows for each in (row.parsed_arm.stage, row.parsed_arm.mode)}
    known: tuple[Stage | Mode, ...] = (*STAGES, *MODES)
    return {each.name: each.meaning for each in known if each in used}


def title(board: Board) -> str:
    return f"Suite {board.suite.name}, protocol {board.protocol.name}"


def measure(board: Board) -> str:
    """Name what the board's tasks are scored by, such as `macro-F1`."""
    return " or ".join(dict.fromkeys(board_kind(task.kind).measure for task in board.suite.tasks))


def method(board: Board) -> str:
    """Say how many tasks, patients and folds a board has, and how it is scored."""
    tasks = counted(len(board.suite.tasks), "task")
    folds = "one split" if board.suite.folds == 1 else f"{board.suite.folds} folds"
    if board.suite.split_name not in ("folds", "single"):
        folds += f" ({board.suite.split_name})"
    data = f"{tasks}, {counted(board.suite.patients, 'patient')}, {folds}."
    if board.statistics == "paper":
        return (
            f"{data} A score is the mean {measure(board)} over tasks and folds, with a 95% "
            "bootstrap interval. Rows are compared by a paired t-test."
        )
    averaged = " averaged over tasks," if len(board.suite.tasks) > 1 else ""
    return (
        f"{data} A score is the {measure(board)} of pooled test predictions,{averaged} with a "
        "95% interval from a patient jackknife."
    )


def reading_ranks(board: Board) -> str:
    """Explain how to read the ranks."""
    return (
        "A rank is the range that paired tests leave open, after Holm's correction over "
        f"{counted(len(board.comparisons), 'pair')}. Overlapping ranks do not show that rows are "
        "equally good."
    )


def lone_classes(board: Board) -> list[str]:
    """Warn of classes that only one patient has, since the jackknife cannot leave them out."""
    lone = [
        f"{name} ({task.name})"
        for task in board.tasks
        for name, patients in zip(task.classes, task.class_patients, strict=True)
        if patients == 1 and not board_kind(task.kind).pools_classes
    ]
    if not lone or board.statistics == "paper":
        return []
    return [
        f"Only one tested patient has: {', '.join(lone)}. Paired tests cannot see luck with that "
        "patient, so check that a verdict does not rest on it."
    ]


def detectable(board: Board) -> str:
    """Say how small a difference these data could have detected."""
    gap = board.detectable
    if gap is None:
        return "It takes two complete rows that differ to say how small a gap these data can show."
    alone = (
        f"The smallest gap that these data could have detected is about {number(gap.alone)} "
        "(80% power at the .05 level"
    )
    if gap.tests == 1:
        return f"{alone})."
    return (
        f"{alone}, for the median of the {gap.tests:,} {gap.among}), and up to "
        f"{number(gap.corrected)} once they are corrected as a family."
    )


def metric_names(board: Board) -> list[str]:
    """Return the names of the further metrics that any row has."""
    return sorted({name for row in board.rows for of in row.tasks.values() for name in of.metrics})

"""Numbers and verdicts in words, the same in every format."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import median

from bench.arms import MODES, STAGES, Mode, Stage
from bench.counts import counted
from bench.leaderboards.board import SPARSE_BELOW, Board, Comparison, Row, TaskScore
from bench.leaderboards.kinds import board_kind
from bench.leaderboards.results import RowRecord
from bench.leaderboards.scoring.pairs import Pairs
from bench.stats.estimate import ALPHA
from bench.stats.verdicts import Verdict

SPARSE = f"a class has fewer than {SPARSE_BELOW} examples, so the score is unstable"
COLLAPSED = "each model gave all its examples the same prediction"
SYNTHETIC = (
    "Synthetic data: these notes were generated, so the scores are no evidence of how an encoder "
    "does on real patients."
)
PAPER_SCORE = (
    "The paper score is the mean of each fold's own score, where an absent class counts as 1. "
    "Use it only to compare with the tables of Harrigian et al."
)
CLAIMS: dict[Verdict, str] = {
    "better": "{a} is better than {b}",
    "worse": "{a} is worse than {b}",
    "equivalent": "{a} is equivalent to {b}",
    "inconclusive": "{a} against {b} is inconclusive",
}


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


def listed(words: Iterable[str], joint: str = "and", most: int | None = None) -> str:
    """Join `words` as a sentence lists them: `a, b and c`. Beyond `most`, count the rest."""
    found = list(words) or [""]
    if most and len(found) > most:
        found[most - 1 :] = [f"{len(found) - most + 1:,} others"]
    *others, last = found
    return f"{', '.join(others)} {joint} {last}" if others else last


def capitalised(text: str) -> str:
    """Raise the first letter of `text`, and leave the rest as it is."""
    return text[:1].upper() + text[1:]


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


def nearly(comparison: Comparison) -> str:
    """Say why a gap is inconclusive though its interval excludes zero. Otherwise nothing."""
    seems_shown = comparison.verdict == "inconclusive" and comparison.p < ALPHA
    return "significant only before correction" * seems_shown


def remark(comparison: Comparison) -> str:
    """Bound a difference that is not significant, in a sentence. Empty for one that is."""
    if comparison.verdict in ("better", "worse"):
        return ""
    why = nearly(comparison)
    return f"It is {bound(comparison)}{why and f', and {why}'}."


def sentence(comparison: Comparison) -> str:
    """State a comparison's verdict and figures in a sentence."""
    claim = CLAIMS[comparison.verdict].format(a=comparison.a, b=comparison.b)
    p = p_value(comparison.p_holm)
    figures = (
        f"{number(comparison.difference, signed=True)} (95% interval {limits(comparison)}, "
        f"corrected p {p.replace('<', '< ') if '<' in p else f'= {p}'})"
    )
    return f"{claim}: {figures}. {remark(comparison)}".rstrip()


def all_pairs(board: Board) -> str:
    """Name the family of tests that ranks come from."""
    count = len(board.comparisons)
    return "the one pair of rows" if count == 1 else f"all {count:,} pairs of rows"


def planned_family(board: Board) -> str:
    """Name the family of tests that answer the papers' questions."""
    count = len(Pairs(board.contrasts))
    return "the one planned contrast" if count == 1 else f"the {count:,} planned contrasts"


def reading_contrasts(board: Board) -> str:
    """Explain why a planned contrast may have another verdict than the ranking gives its pair."""
    return (
        f"These verdicts are corrected over {planned_family(board)}, chosen by which rows exist "
        f"and not by their scores. Ranks are corrected over {all_pairs(board)}, and the more "
        "tests, the stricter the correction. Inconclusive does not mean equal."
    )


def planned_sentence(contrast: Comparison, among_all: Pairs) -> str:
    """State a planned contrast, and its verdict among all pairs if that is another."""
    other = among_all[contrast.a, contrast.b].verdict
    instead = f" Corrected over all {len(among_all):,} pairs instead, the verdict is {other}."
    return sentence(contrast) + instead * (other != contrast.verdict)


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


def extent(board: Board) -> str:
    """Say how many tasks, patients and folds a board has."""
    tasks = counted(len(board.suite.tasks), "task")
    folds = "one split" if board.suite.folds == 1 else f"{board.suite.folds} folds"
    if board.suite.split_name not in ("folds", "single"):
        folds += f" ({board.suite.split_name})"
    return f"{tasks}, {counted(board.suite.patients, 'patient')}, {folds}"


def method(board: Board) -> str:
    """Say how many tasks, patients and folds a board has, and how it is scored."""
    if board.statistics == "paper":
        return (
            f"{extent(board)}. A score is the mean {measure(board)} over tasks and folds, with a "
            "95% bootstrap interval. Rows are compared by a paired t-test."
        )
    averaged = " averaged over tasks," if len(board.suite.tasks) > 1 else ""
    return (
        f"{extent(board)}. A score is the {measure(board)} of pooled test predictions,{averaged} "
        "with a 95% interval from a patient jackknife."
    )


def reading_ranks(board: Board) -> str:
    """Explain how to read the ranks."""
    return (
        "A rank is the range that paired tests leave open, after Holm's correction over "
        f"{all_pairs(board)}. Overlapping ranks do not show that rows are equally good."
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

"""Score every group on the same classes, and test its gap to the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from bench.analysis.joining import Joined
from bench.analysis.subgroups.groups import FEWEST_PATIENTS, Cells, Group, by_cell, shown_groups
from bench.errors import BenchError
from bench.leaderboards.scoring.outcomes import Outcomes, decode
from bench.leaderboards.scoring.scores import Scored, score_rows
from bench.stats import group_gap
from bench.stats.f1 import Booleans, Counts, Floats, Integers
from bench.stats.verdicts import Verdict, holm, verdict


@dataclass(frozen=True)
class GroupScore:
    """One row's score on one group, with its 95% limits, and the test against the `rest`."""

    group: Group
    score: float
    low: float
    high: float
    rest: float
    gap: group_gap.Gap
    p_holm: float
    verdict: Verdict


@dataclass(frozen=True)
class Breakdown:
    """Every row's scores by group.

    Attributes:
        classes: By the number of a scored task: whether each of its classes is scored. A task
            that is scored by a micro-average has one.
        rows: The best on the board first.
    """

    cells: Cells
    fewest: int
    groups: Sequence[Group]
    classes: Mapping[int, Booleans]
    rows: Mapping[str, Sequence[GroupScore]]


def subgroups(
    joined: Joined, by: str, rows: Sequence[str] = (), fewest: int = FEWEST_PATIENTS
) -> Breakdown:
    """Score `rows`, or else all complete rows, on the groups that the field `by` makes."""
    if fewest < FEWEST_PATIENTS:
        raise BenchError(f"--min-patients must be at least {FEWEST_PATIENTS}.")
    cells, archive = by_cell(joined, by)
    chosen = {row: archive.lines[row] for row in rows or archive.lines}
    return break_down(decode(replace(archive, lines=chosen)), cells, fewest)


def break_down(outcomes: Outcomes, cells: Cells, fewest: int = FEWEST_PATIENTS) -> Breakdown:
    """Score the groups of `cells`. The patients of `outcomes` are those cells."""
    scored = score_rows(outcomes)
    examples = [
        np.bincount(outcomes.examples[task.name].patient, minlength=len(cells.patient))
        for task in outcomes.suite.tasks
    ]
    counts = next(iter(next(iter(scored.values())).counts.values()))
    groups, classes = _common_ground(cells, fewest, counts, examples)
    shown = np.any([group.cells for group in groups], axis=0)
    members = np.sign(np.asarray(_by_patient(cells, shown) @ outcomes.members.T)).T

    def side(row: Scored, own: Booleans) -> group_gap.Side:
        adding = _by_patient(cells, own)
        seeds = [
            [_added(tasks[task], adding, kept) for task, kept in classes.items()]
            for tasks in row.counts.values()
        ]
        return group_gap.Side(seeds, [int(examples[task][own].sum()) for task in classes])

    rows = {}
    for name in sorted(scored, key=lambda name: (-scored[name].influence.scores.mean(), name)):
        row = scored[name]
        sides = [(side(row, group.cells), side(row, shown & ~group.cells)) for group in groups]
        rows[name] = _tested(groups, sides, members)
    return Breakdown(cells, fewest, groups, classes, rows)


def _common_ground(
    cells: Cells, fewest: int, counts: Sequence[Counts], examples: Sequence[Integers]
) -> tuple[list[Group], dict[int, Booleans]]:
    """Return the groups to show, and by task the classes that all of them have.

    A task with no such class is left out. Its patients then no longer count towards a group's
    size, so the groups are chosen again.
    """
    tasks = list(range(len(counts)))
    while tasks:
        groups = shown_groups(cells, np.any([examples[task] for task in tasks], axis=0), fewest)
        has = {t: np.all([counts[t].gold[g.cells].any(0) for g in groups], axis=0) for t in tasks}
        if (kept := [task for task in tasks if has[task].any()]) == tasks:
            return groups, has
        tasks = kept
    raise BenchError(
        "No class occurs in every group, so the groups cannot be scored alike. The field may "
        "follow the labels; if not, --min-patients pools the smaller groups."
    )


def _by_patient(cells: Cells, own: Booleans) -> "csr_array[np.int64]":
    """Return the (patients, cells) matrix that adds up each patient's `own` cells."""
    return csr_array((own.astype(np.int64), (cells.patient, np.arange(len(own)))))


def _added(counts: Counts, adding: "csr_array[np.int64]", classes: Booleans) -> Counts:
    return Counts(*(adding @ each[:, classes] for each in vars(counts).values()))


def _tested(
    groups: Sequence[Group], sides: Sequence[tuple[group_gap.Side, group_gap.Side]], members: Floats
) -> list[GroupScore]:
    """Score and test one row's groups, each of whose `sides` are itself and the rest."""
    gaps = [group_gap.gap(own, rest, members) for own, rest in sides]
    p_values = [gap.p for gap in gaps]
    # Two groups are each other's rest, which makes one test.
    corrected = holm(p_values) if len(groups) > 2 else p_values
    found = []
    for group, (own, rest), gap, p in zip(groups, sides, gaps, corrected, strict=True):
        score = group_gap.score(own, members)
        low, high = np.clip(score.interval, 0, 1).tolist()
        others = float(rest.influence.scores.mean())
        # With no margin, no gap is called equivalent.
        judged = verdict(gap.estimate, p, margin=0)
        found.append(GroupScore(group, score.value, low, high, others, gap, p, judged))
    return found

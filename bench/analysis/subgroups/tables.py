"""The groups' scores as a table for the terminal and as CSV, and the notes that go with them."""

from collections.abc import Iterator
from itertools import compress

from bench.analysis.joining import Joined
from bench.analysis.outputs import spreadsheet
from bench.analysis.subgroups.groups import SMALL_GROUPS, Group
from bench.analysis.subgroups.scores import Breakdown, GroupScore
from bench.leaderboards.kinds import board_kind
from bench.leaderboards.render.escaping import one_line
from bench.leaderboards.render.markdown import plain_table
from bench.leaderboards.render.wording import number, p_value

_HEADINGS = ("Group", "Patients", "Score", "95% interval", "Gap", "Expected", "Holm p", "Verdict")
_COLUMNS = (
    *("field", "encoder", "arm", "group", "patients", "score", "low", "high", "rest", "gap"),
    *("gap_low", "gap_high", "expected_gap", "p", "p_holm", "verdict", "notes"),
)


def text(joined: Joined, found: Breakdown, by: str) -> str:
    """Return a table for each row, with the notes."""
    blocks = ["\n".join(map(one_line, [*joined.notices, f"{joined.title}, by {by}"]))]
    blocks += [
        f"{one_line(row)}\n{plain_table(_HEADINGS, map(_line, scores))}"
        for row, scores in found.rows.items()
    ]
    return "\n\n".join([*blocks, "\n".join(map(one_line, _notes(joined, found)))])


def _line(of: GroupScore) -> list[str]:
    return [
        *(of.group.name, size(of.group), number(of.score)),
        f"{number(of.low)} to {number(of.high)}",
        *(number(gap, signed=True) for gap in (of.gap.estimate.value, of.gap.expected)),
        *(p_value(of.p_holm), of.verdict),
    ]


def size(group: Group) -> str:
    """Format a group's number of patients."""
    return "withheld" if group.patients is None else f"{group.patients:,}"


def document(joined: Joined, found: Breakdown, by: str) -> bytes:
    """Return the CSV file, at full precision."""
    rows, notes = joined.archive.rows, " ".join([*joined.notices, *_notes(joined, found)])
    lines = [
        [
            *(by, rows[row].encoder, rows[row].arm, of.group.name, of.group.patients),
            *(of.score, of.low, of.high, of.rest, of.gap.estimate.value, *of.gap.estimate.interval),
            *(of.gap.expected, of.gap.p, of.p_holm, of.verdict, notes),
        ]
        for row, scores in found.rows.items()
        for of in scores
    ]
    return spreadsheet([_COLUMNS, *lines])


def family(found: Breakdown) -> str:
    """Say which tests are corrected together."""
    if len(found.groups) == 2:
        return "Two groups make one test for each row, and p is not corrected over the rows."
    return f"Holm's correction is over each row's {len(found.groups)} groups, not over the rows."


def _notes(joined: Joined, found: Breakdown) -> Iterator[str]:
    yield (
        "Gap is a group's score minus that of the other groups together. Expected is the gap that "
        "its size and mix of classes would give at equal error rates; only a gap beyond both that "
        "and zero is flagged. Inconclusive does not mean equal."
    )
    yield family(found)
    yield from unscored(joined, found)
    small = f"Groups of fewer than {found.fewest} tested patients are suppressed"
    if any(group.patients is None for group in found.groups):
        yield (
            f"{small}, and are in no score here. A size is withheld so that theirs cannot be "
            "found by subtraction."
        )
    elif found.groups[-1].name == SMALL_GROUPS:
        yield f"{small}, and scored together as {SMALL_GROUPS}."
    if found.cells.patients(found.cells.value >= 0) < len(found.cells.patient):
        yield "A patient whose notes are in several groups counts in each, with those notes."
    if joined.archive.suite.by_group:
        yield (
            f"Under the split {joined.archive.suite.split}, each of its groups was tested by "
            "another model, so a gap may be the luck of training. --seeds 3 covers that."
        )


def unscored(joined: Joined, found: Breakdown) -> Iterator[str]:
    """Name the tasks and classes that are left out, since some group has no example of them."""
    for index, task in enumerate(joined.archive.suite.tasks):
        if index not in found.classes:
            yield f"The task {task.name} is left out: none of its classes occurs in every group."
        elif not board_kind(task.kind).pools_classes and not (kept := found.classes[index]).all():
            yield (
                f"The task {task.name} is scored on {kept.sum()} of its {len(kept)} classes, those "
                "that every group has, so not as on the board. Left out: "
                f"{', '.join(compress(task.classes, ~kept))}."
            )

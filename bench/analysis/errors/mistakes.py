"""Find a row's wrong predictions, and which other rows share them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from bench.analysis.errors.good_rows import FEWEST, good_rows
from bench.analysis.joining import Joined
from bench.analysis.kinds import Detail, Line, analysis_kind
from bench.leaderboards.kinds import board_kind
from bench.leaderboards.results import TaskRecord
from bench.leaderboards.scoring.outcomes import decode
from bench.leaderboards.storage.archive import seeds_of
from bench.notes.note import Note

CONTEXT = 200
"""The characters that are shown on either side of a mistake's words."""


@dataclass(frozen=True)
class Mistake:
    """One stored line whose prediction is not its gold label.

    Attributes:
        confidence: The probability of the prediction. None if the kind stores none.
        shared_by: How many other rows make the same prediction, with each of their seeds.
        likely_label_error: Whether all good rows do.
        aliases: The notes' spelling of each rare class that the line has, by the board's.
    """

    line: Line
    seed: int
    detail: Detail
    note: Note = field(repr=False)
    confidence: float | None
    shared_by: int
    likely_label_error: bool
    aliases: Mapping[str, str] = field(repr=False)

    def window(self, longest: int) -> tuple[int, int]:
        """Return the offsets of the context. That of a whole note is its `longest` beginning."""
        places, size = self.detail.places, len(self.note.text)
        if not places:
            return 0, min(size, longest)
        start, end = min(place.start for place in places), max(place.end for place in places)
        return max(0, start - CONTEXT), min(size, end + CONTEXT)


@dataclass(frozen=True)
class Review:
    """A row's mistakes, the most confident first, and the good rows of each task."""

    joined: Joined
    row: str
    mistakes: tuple[Mistake, ...]
    good: Mapping[str, tuple[str, ...]]

    @property
    def seeds(self) -> list[int]:
        return seeds_of(self.joined.archive.lines[self.row])

    @property
    def label_errors(self) -> int:
        """How many of the mistakes are likely label errors."""
        return sum(mistake.likely_label_error for mistake in self.mistakes)


def review(joined: Joined, row: str) -> Review:
    """Return a mistake for each wrong line of `row`."""
    archive = joined.archive
    good, makers = good_rows(decode(archive)), defaultdict(set)
    for name, lines in archive.lines.items():
        seeds = len(seeds_of(lines))
        for line, times in Counter(_lines(_wrong(lines))).items():
            if times == seeds:
                makers[line].add(name)
    found = (
        mistake
        for task in archive.suite.tasks
        for mistake in _of_task(joined, row, task, makers, set(good[task.name]))
    )
    ordered = sorted(found, key=lambda each: (-(each.confidence or 0), -each.shared_by))
    return Review(joined, row, tuple(ordered), good)


def _of_task(
    joined: Joined, row: str, record: TaskRecord, makers: Mapping[Line, set[str]], good: set[str]
) -> Iterator[Mistake]:
    """Yield the row's mistakes on one task. `makers` has the rows that always make each."""
    task, wrong = joined.task(record), _wrong(joined.archive.lines[row])
    wrong = wrong.filter(pc.equal(wrong["task"], record.name))
    answers = list(board_kind(record.kind).line_classes(record))
    # By position, since a board may spell out a class that the suite would hide, or the reverse.
    real = {a: b for a, b in zip(record.classes, task.classes, strict=True) if a != b}
    for seed in seeds_of(wrong):
        own = wrong.filter(pc.equal(wrong["seed"], seed))
        lines = _lines(own)
        details = analysis_kind(record.kind).describe(lines, task, joined.suite.mentions)
        stored = own["probabilities"].to_pylist()
        for line, detail, chances in zip(lines, details, stored, strict=True):
            rows = makers.get(line, set())
            names = (line.label, line.gold, line.predicted, *(p.name for p in detail.places))
            yield Mistake(
                line=line,
                seed=seed,
                detail=detail,
                note=joined.notes[line.example],
                confidence=chances[answers.index(line.predicted or "")] if chances else None,
                shared_by=len(rows - {row}),
                likely_label_error=len(good) >= FEWEST and good <= rows and not detail.unavoidable,
                aliases={name: real[name] for name in names if name and name in real},
            )


def _wrong(lines: pa.Table) -> pa.Table:
    # A null, where an entity is not gold or not predicted, equals nothing.
    return lines.filter(pc.not_equal(lines["gold"], lines["predicted"]).fill_null(True))


def _lines(table: pa.Table) -> list[Line]:
    columns = [name for name in Line._fields if name in table.column_names]
    return [Line(**values) for values in table.select(columns).to_pylist()]

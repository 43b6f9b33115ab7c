"""Joins notes that a database stores as numbered lines, as Epic's Clarity does."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from bench.counts import counted
from bench.errors import BenchError
from bench.notes.formats.table.rows import Matched, Row, Table, filled, merge
from bench.notes.parsing import cells, fields
from bench.notes.source import Source

_NUMBER = re.compile(r"(\d{1,9})(?:[.,]0+)?")
_ID_WORD = re.compile(r"\b(?:id|csn|key|accession)\b")
_NOTE_WORD = re.compile(r"\b(?:note|hno|doc|document|report|order|accession)\b")
_WAYS_OUT = (
    "Name what identifies a note with --columns id=NAME or id=A+B, or read each row as a note "
    "with --columns line="
)
# Lines of one length may agree by chance if they are shorter than this.
_FIXED_WIDTH = 60


def line_column(source: Source, table: Table) -> Matched:
    """Match the column of line numbers, if there is one and it holds numbers."""
    found = fields.match(table.names, source.columns, ["line"])
    if found and "line" not in source.columns:
        values = [cell for cell in filled(table.column(*found["line"])) if cell != found["line"][0]]
        if not any(_NUMBER.fullmatch(str(cell).strip()) for cell in values):
            return {}
    return found


def joined_notes(
    source: Source, table: Table, matched: Matched, rows: Sequence[Row]
) -> tuple[Iterable[Row], Matched]:
    """Join each note's lines in order, and return the notes and the columns that were used.

    A column called `line` may be something else, such as a line of therapy. So the rows stay notes
    if no two of them belong together, and `line` is then left out of the columns.
    """
    (line,) = matched["line"]
    key, groups = _grouped(source, table, matched, rows)
    if len(groups) == len(rows) or _are_notes(matched, key, groups, rows):
        if 1 < len({_number(row.cells[line]) for row in rows}) < len(rows):
            source.tell(
                f"each row is read as a note. If {fields.shown([line])} numbers the lines of "
                "longer notes, name what identifies those with --columns id=NAME."
            )
        return rows, {field: found for field, found in matched.items() if field != "line"}
    if not key:
        raise BenchError(
            f"{table.where}: {fields.shown([line])} seems to number the lines of notes, but no "
            f"column says which note each belongs to. {_WAYS_OUT}"
        )
    ordered = [_in_order(source, group, line) for group in groups]
    joint = _joint(ordered)
    named = not {*matched.get("patient", ()), *matched.get("date", ())} & set(key)
    notes = []
    for group in ordered:
        note = merge(source, group, ("patient", "date", "labels"), f". {_WAYS_OUT}")
        pieces = [row.record["text"] for row in group]
        if all(isinstance(piece, str) for piece in pieces):
            note.record["text"] = joint.join(filter(None, pieces))
        else:
            note.record["text"] = None  # Validation reports it.
        if named and key != matched.get("id"):
            with source.at(note.origin):
                note.record["id"] = cells.identifier(group[0].cells[key[0]], "id")
        notes.append(note)
    source.tell(
        f"{counted(len(rows), 'row is a line', 'rows are lines')} of "
        f"{counted(len(notes), 'note')}, joined in the order of "
        f"{fields.shown([line])}{' with a space between' if joint else ''}."
    )
    return notes, matched | {"id": key} if named else matched


def _grouped(
    source: Source, table: Table, matched: Matched, rows: Sequence[Row]
) -> tuple[list[str], list[list[Row]]]:
    """Return the columns that identify a note, or none if that is in doubt, and the notes' rows."""
    used = {name for field, found in matched.items() if field != "id" for name in found}
    others = [n for n in table.names if n not in used and _ID_WORD.search(fields.words(n))]
    if "id" in source.columns:
        keys = [matched.get("id", [])]
    else:
        # A plain `id` may number the rows, so the first that several rows share is taken.
        usual = fields.candidates("id", table.names, source.columns)
        keys = [[n] for n in (*usual, *others) if n in usual or _NOTE_WORD.search(fields.words(n))]
    for key in keys:
        if key and len(groups := _groups(rows, key)) < len(rows):
            return key, groups
    if keys:
        return keys[0], [[row] for row in rows]
    visit = [*matched.get("patient", ()), *matched.get("date", ())]
    shared = [name for name in others if len(_groups(rows, [name])) < len(rows)]
    return [*visit, *shared] if shared or len(visit) == 2 else [], _groups(rows, visit + shared)


def _groups(rows: Sequence[Row], key: Sequence[str]) -> list[list[Row]]:
    groups: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in rows:
        groups[tuple(fields.tidy(str(row.cells.get(name))) for name in key)].append(row)
    return list(groups.values())


def _are_notes(
    matched: Matched, key: Sequence[str], groups: Sequence[Sequence[Row]], rows: Sequence[Row]
) -> bool:
    """Return whether rows that share a key are notes even so."""
    if "id" in matched:
        # As sentences are, that have their own ids and labels.
        labelled = (len({str(row.record.get("labels")) for row in group}) > 1 for group in groups)
        if len(_groups(rows, matched["id"])) == len(rows) and any(labelled):
            return True
    # A running number never starts again.
    numbers = [_number(row.cells[matched["line"][0]]) for row in rows]
    running = len(set(numbers) - {None}) == len(rows) and (len(groups) > 1 or not key)
    return running and key != matched.get("id")


def _number(cell: Any) -> int | None:
    """Parse a line's number. An outer join gives a note without text no number."""
    if cells.is_null(cell):
        return 1
    return int(found[1]) if (found := _NUMBER.fullmatch(str(cell).strip())) else None


def _in_order(source: Source, rows: Sequence[Row], line: str) -> list[Row]:
    """Sort a note's rows by their numbers, and report any number that is repeated or skipped."""
    numbered: dict[int, Row] = {}
    for row in rows:
        if (number := _number(row.cells[line])) is None:
            source.problem(row.origin, f"{fields.shown([line])} must be a whole number")
        elif numbered.setdefault(number, row) is not row:
            earlier = numbered[number].origin.rpartition(":")[2]
            source.problem(
                row.origin, f"the same note and line number as line {earlier}. {_WAYS_OUT}"
            )
    for before, number in pairwise([0, *sorted(numbered)]):
        if number > before + 1:
            source.problem(
                numbered[number].origin,
                f"the line before this one in its note is missing. Export it too. {_WAYS_OUT}",
            )
    return [numbered[number] for number in sorted(numbered)] or list(rows)


def _joint(notes: Sequence[Sequence[Row]]) -> str:
    """Return what goes between lines: a space if the export has trimmed them all, else nothing."""
    texts = ([str(row.record["text"]) for row in note if row.record["text"]] for note in notes)
    pairs = [pair for pieces in texts for pair in pairwise(pieces)]
    spaced = any(before[-1].isspace() or after[0].isspace() for before, after in pairs)
    lengths = {len(before) for before, _ in pairs}
    cut_to_width = (
        len(lengths) == 1
        and min(lengths) >= _FIXED_WIDTH
        and (len(pairs) > 1 or min(lengths) % 50 == 0)
    )
    return "" if spaced or cut_to_width else " "

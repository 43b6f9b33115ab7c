"""Checks that a table's rows fit its header, and parses each into a record."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bench.counts import counted
from bench.errors import BenchError
from bench.notes.parsing import cells, fields
from bench.notes.parsing.header import NumberedRow, headings
from bench.notes.parsing.labels import label_list
from bench.notes.source import NUMBERED, ORIGIN, Record, Source

Matched = dict[str, list[str]]
"""The columns of each of our fields."""

NO_LABEL = "notes with nothing under labels, read as having no finding (not as unlabelled)"
_NO_TEXT = "cells of text that hold only NA, NULL or the like, read as blank"
_QUOTE_IT = "text with a separator or a line break in it needs quotes"
_RUNS_ON = f"the text seems to run on into the next cell; {_QUOTE_IT}"
_CUT_SHORT = (
    "the file ends within this row, after {} of its {} cells, so it may have been cut short. "
    "Export it again or, if the row is whole, add the separators of its empty cells"
)
_RULE = re.compile(r"-{2,}")
_PANDAS_INDEX = re.compile(r"Unnamed: \d+|__index_level_\d+__")
_EMPTY: tuple[Any, ...] = (None, "", [])


@dataclass(frozen=True)
class Table:
    """A header and its rows, from a delimited file, a sheet or Arrow."""

    where: str
    """The file, and the sheet if there are several."""
    names: Sequence[str]
    rows: Iterable[NumberedRow]
    typed: bool = False
    """Whether the cells have types, as in Arrow: line ends are kept, and a null is unlabelled."""
    sample: Sequence[Sequence[Any]] = ()
    """The first rows that are not empty. Readers leave it out."""

    def column(self, name: str) -> list[Any]:
        """Return the sample's cells under a heading."""
        at = self.names.index(name)
        return [row[at] for row in self.sample if at < len(row)]


class Unterminated(list[str]):
    """The last row of a file that has no final line end."""


@dataclass(frozen=True)
class Row:
    """A row, or the rows of one note once they are merged."""

    origin: str
    record: Record
    cells: Mapping[str, Any]
    """The cells under each heading, except the text."""


def parsed_rows(source: Source, table: Table, matched: Matched) -> Iterator[Row]:
    """Yield each data row, with a record from the `matched` columns."""
    at = {name: table.names.index(name) for name in table.names if name}
    for number, row in _fitting(source, table, matched):
        origin, record = f"{table.where}:{number}", None
        values = {name: row[index] if index < len(row) else None for name, index in at.items()}
        sections = {name: values[name] for name in matched.get("text", ())}
        with source.at(origin):
            record = _record(source, values, matched, origin, table.typed)
        if record:
            record["text"] = _text(source, sections, table.typed)
            yield Row(origin, record, {k: v for k, v in values.items() if k not in sections})


def with_metadata(note: Row, used: Collection[str]) -> Record:
    """Return a note's record, with the cells of the columns that are not `used` as its metadata."""
    metadata: dict[str, Any] = {}
    for name, cell in note.cells.items():
        if name in used or cells.is_null(cell) or isinstance(cell, cells.Uncomputed):
            continue
        if fields.plain(name) == "metadata" and (held := cells.json_object(cell)) is not None:
            metadata |= held
        elif not _PANDAS_INDEX.fullmatch(name):
            metadata[name.removeprefix("metadata.")] = cell
    return note.record | {"metadata": metadata} if metadata else note.record


def merge(source: Source, rows: Sequence[Row], shared: Sequence[str], advice: str = "") -> Row:
    """Merge the rows of one note. What belongs to the note may be written on just one of them.

    Their `shared` fields must agree. Any other cell is kept only if they agree on it.
    """
    record = dict(rows[0].record)
    for row, field in ((row, field) for row in rows[1:] for field in shared):
        if (value := row.record.get(field)) in _EMPTY:
            continue
        if record.get(field) in _EMPTY:
            record[field] = value
        elif value != record[field]:
            line = rows[0].origin.rpartition(":")[2]
            source.problem(row.origin, f"the same id as line {line}, but another {field}{advice}")
    record["split"] = next(iter(splits := filled(row.record["split"] for row in rows)), None)
    if len(splits) > 1:
        source.count("warning: notes whose rows are in different splits, read as having none")
        record["split"] = None
    held = {name: filled(row.cells[name] for row in rows) for name in rows[0].cells}
    return Row(rows[0].origin, record, {k: v[0] for k, v in held.items() if len(v) == 1})


def filled(column: Iterable[Any]) -> list[Any]:
    """Return the distinct values of the cells that are not null."""
    return list({str(cell).strip(): cell for cell in column if not cells.is_null(cell)}.values())


def _fitting(source: Source, table: Table, matched: Matched) -> Iterator[NumberedRow]:
    """Yield the data rows that fit the header, and report the others.

    A row may lack empty cells at its end. It may have spare ones only if all rows do: otherwise an
    unquoted separator has moved the end of its text into the next column.
    """
    names = list(table.names)
    needed = max(names.index(n) for f in ("id", "text", "patient") for n in matched.get(f, ()))
    texts = {names.index(name) for name in matched.get("text", ())}
    width = max(index for index, name in enumerate(names, 1) if name)
    lengths = {len(row) for row in table.sample if not _is_heading(row, names, 0)} or {width}
    widest = max(len(names), min(lengths))
    # Where rows differ in length from the header, a count of cells cannot show a stray separator.
    irregular = min(lengths) < width or widest > len(names)
    open_line = open_cells = short = 0
    for index, (number, row) in enumerate(table.rows):
        if all(map(cells.is_blank, row)) or (not table.typed and _is_heading(row, names, index)):
            continue
        if open_cells and open_cells + len(row) - 1 <= width:
            # The row above stops at its text, and this one could be the rest of it.
            source.problem(f"{table.where}:{open_line}", _misshapen(open_cells, width))
        open_line, open_cells, cause = number, 0, ""
        if isinstance(row, Unterminated) and len(row) < width and not short:
            cause = _CUT_SHORT.format(len(row), width)
        elif not needed < len(row) <= widest or not all(map(cells.is_blank, row[width:])):
            cause = _misshapen(len(row), width)
        elif irregular and any(_runs_on(row[at : at + 2]) for at in texts):
            cause = _RUNS_ON
        short += len(row) < width
        if cause:
            source.problem(f"{table.where}:{number}", cause)
            continue
        if len(row) < width and len(row) - 1 in texts:
            open_cells = len(row)
        yield number, row
    if open_cells and short == 1:
        source.tell(f"warning: line {open_line} stops at its text. Was the file cut short?")


def _misshapen(found: int, width: int) -> str:
    shape = f"{counted(found, 'cell')} under {counted(width, 'heading')}"
    return f"{shape}. Each column needs a heading, and {_QUOTE_IT}"


def _runs_on(pair: Sequence[Any]) -> bool:
    """Return whether the cell after a text starts with a space, as the rest of a sentence does."""
    return [str(cell).startswith(" ") and not cells.is_blank(cell) for cell in pair] == [0, 1]


def _is_heading(row: Sequence[Any], names: list[str], index: int) -> bool:
    """Return whether a row repeats the header, or is the rule that SQL tools put under it."""
    if index == 0 and all(_RULE.fullmatch(cell) for cell in headings(row)):
        return True
    return headings(row[:1]) == names[:1] and headings(row) == names


def _text(source: Source, sections: Mapping[str, Any], typed: bool) -> Any:
    missing = [name for name, cell in sections.items() if not typed and cells.is_no_text(cell)]
    for _ in missing:
        source.count(_NO_TEXT)
    text = fields.joined("text", {**sections, **dict.fromkeys(missing)})
    return "" if text is None else text if typed else str(text)


def _record(
    source: Source, row: Mapping[str, Any], matched: Matched, origin: str, typed: bool
) -> Record:
    def cell(field: str) -> Any:
        return fields.joined(field, {name: row[name] for name in matched.get(field, ())})

    for field in matched.keys() - {"text", "split", "line"}:
        for name in matched[field]:
            check_computed(name, row[name])
    patient = cell("patient")
    record = {
        "id": cells.identifier(cell("id"), "id") if "id" in matched else NUMBERED,
        "patient": None if cells.is_null(patient) else cells.identifier(patient, "patient"),
        "date": cell("date"),
        "spans": cells.span_list(cell("spans")),
        "split": None if cells.is_null(cell("split")) else cell("split"),
    }
    labels = [row[name] for name in matched.get("labels", ())]
    if labels and not (typed and all(label is None for label in labels)):
        record["labels"] = label_list(cell("labels"), source.tell)
    if "start" in matched and not all(cells.is_null(cell(f)) for f in ("start", "end", "concept")):
        span = {
            "start": cells.offset(cell("start")),
            "end": cells.offset(cell("end")),
            "concept": cell("concept"),
            "mention": None if cells.is_blank(cell("mention")) else str(cell("mention")),
            "attributes": {},
            ORIGIN: origin,
        }
        record["spans"] = [span]
    return record


def check_computed(name: str, cell: Any) -> None:
    """Raise `BenchError` if a spreadsheet has no value for a cell."""
    if isinstance(cell, cells.Uncomputed):
        raise BenchError(f"{fields.shown([name])} holds an error, or a formula with no value")

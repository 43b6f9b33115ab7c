"""Records from the rows of any table: a row for each note, or a row for each span."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bench.errors import BenchError
from bench.notes import cells, fields, offsets
from bench.notes.header import NO_HEADER, Row, headings
from bench.notes.ontology import FLAGS
from bench.notes.source import NUMBERED, Record, Records, Source

# What a table of spans says about its notes or its annotators must not become a task.
_NO_ATTRIBUTE = re.compile(
    r"\b(?:id|index|unnamed|name|dob|birth|date|time|at|by|annotator|author|provider|user|comments?"
    r"|notes?|text|context|snippet|split|fold|score|confidence|mrn)\b"
)
_EMPTY: tuple[Any, ...] = (None, "", [])


@dataclass(frozen=True)
class Table:
    where: str
    """The file, and the sheet if there are several."""
    names: Sequence[str]
    rows: Iterable[Row]
    typed: bool = False
    """Its cells were stored by a program, so line ends are as meant and a null is no value."""


def table_records(source: Source, table: Table) -> Records:
    try:
        matched = _match(source, table.names)
    except BenchError as error:
        raise BenchError(f"{table.where}: {error}") from None
    fields.describe(source, matched, table.names)
    source.understood["rows"] = "one for each " + ("span" if "start" in matched else "note")
    records = row_records(source, table, matched)
    if "start" in matched:
        records = _by_note(source, table, records)
    for origin, record in records:
        yield origin, record if table.typed else _with_newlines(record)


def _match(source: Source, names: Sequence[str]) -> dict[str, list[str]]:
    columns = source.columns
    matched = fields.match(names, columns)
    if "text" not in matched:
        raise BenchError(NO_HEADER)
    of_spans = fields.match(names, columns, fields.SPAN_FIELDS)
    if not {"start", "end"} <= of_spans.keys():
        if of_spans.keys() - {"start", "end"}:
            source.tell("no spans are read: they need both a 'start' and an 'end' column.")
        return matched
    if "concept" not in of_spans and "labels" not in columns and "labels" in matched:
        of_spans["concept"] = matched.pop("labels")
    if "concept" not in of_spans:
        raise BenchError(
            "there are offsets but no concept. Name its column with --columns concept=NAME, "
            "or read no spans with --columns start="
        )
    if spans := matched.pop("spans", None):
        of_spans.setdefault("mention", spans)
    matched |= of_spans
    if "id" in matched and "id" not in columns:
        # Beside `note_id`, a plain `id` numbers the spans.
        matched["id"] = fields.candidates("id", names, columns)[:1]
    if "attributes" in columns:
        return matched | fields.match(names, columns, ["attributes"])
    used = {name for found in matched.values() for name in found}
    if others := [name for name in names if name not in used and _is_attribute(source, name)]:
        if len({name.casefold() for name in others}) < len(others):
            raise BenchError("two columns of attributes have the same name")
        matched["attributes"] = others
    return matched


def _is_attribute(source: Source, name: str) -> bool:
    if source.ontology:
        known = [
            *FLAGS,
            *(key for concept in source.ontology.values() for key in concept.attributes),
        ]
        return fields.plain(name) in map(fields.plain, known)
    spaced = fields.words(name)
    return bool(spaced) and not (_NO_ATTRIBUTE.search(spaced) or fields.may_be_patient(name))


def row_records(source: Source, table: Table, matched: Mapping[str, Sequence[str]]) -> Records:
    names = list(table.names)
    at = {name: names.index(name) for found in matched.values() for name in found}
    needed = max(at[name] for field in ("id", "text", "patient") for name in matched.get(field, ()))
    width = max(index for index, name in enumerate(names, 1) if name)
    for number, row in table.rows:
        if all(map(cells.is_blank, row)) or (row[0] == names[0] and headings(row) == names):
            continue
        origin, record = f"{table.where}:{number}", None
        with source.at(origin):
            if len(row) <= needed or not all(map(cells.is_blank, row[width:])):
                raise BenchError(
                    f"{len(row)} cells under {width} headings. Each column needs a heading, and "
                    "text with a separator or a line break in it needs quotes"
                )
            values = {name: row[index] if index < len(row) else None for name, index in at.items()}
            record = _record(values, matched, number, table.typed)
        if record:
            yield origin, record


def _record(
    row: Mapping[str, Any], matched: Mapping[str, Sequence[str]], number: int, typed: bool
) -> Record:
    def cell(field: str) -> Any:
        return fields.joined(field, [row[name] for name in matched.get(field, ())] or [None])

    for name, value in row.items():
        if isinstance(value, cells.Uncomputed) and name not in matched.get("text", ()):
            raise BenchError(f"{fields.shown([name])} holds an error, or a formula with no value")
    text = "" if cell("text") is None else cell("text")
    record = {
        "id": cells.identifier(cell("id"), "id") if "id" in matched else NUMBERED,
        "text": text if typed else str(text),
        "patient": None
        if cells.is_null(cell("patient"))
        else cells.identifier(cell("patient"), "patient"),
        "date": cell("date"),
        "spans": cells.span_list(cell("spans")),
    }
    if len(ticked := matched.get("labels", ())) > 1:
        record["labels"] = [name for name in ticked if _is_ticked(name, row[name])]
    elif ticked and not (typed and cell("labels") is None):
        record["labels"] = cells.label_list(cell("labels"))
    if "start" in matched and not all(cells.is_null(cell(f)) for f in ("start", "end", "concept")):
        span = {
            "start": cells.offset(cell("start")),
            "end": cells.offset(cell("end")),
            "concept": cell("concept"),
            "mention": None if cells.is_blank(cell("mention")) else str(cell("mention")),
            "attributes": {
                name.lower(): cells.attribute_value(name, row[name])
                for name in matched.get("attributes", ())
            },
            "place": number,
        }
        record["spans"] = [span]
    return record


def _is_ticked(name: str, cell: Any) -> bool:
    ticked = False if cells.is_blank(cell) else cells.yes_or_no(cell)
    if ticked is None:
        raise BenchError(f"{fields.shown([name])} must be 1 or 0, true or false, or yes or no")
    return ticked


def _by_note(source: Source, table: Table, rows: Records) -> Records:
    """A note's rows need not be adjacent, so a table of spans is held in memory."""
    notes: dict[Any, tuple[str, Record]] = {}
    for origin, row in rows:
        key = (
            tuple(str(row[f]) for f in ("patient", "date", "text"))
            if row["id"] is NUMBERED
            else str(row["id"]).strip()
        )
        first, note = notes.setdefault(key, (origin, row | {"spans": []}))
        note["spans"] += row["spans"] or []
        for field in ("text", "patient", "date", "labels"):
            # What belongs to the note may be written on just one of its rows.
            if row.get(field) in _EMPTY:
                continue
            if note[field] in _EMPTY:
                note[field] = row[field]
            elif row[field] != note[field]:
                line = first.rpartition(":")[2]
                source.problem(origin, f"the same id as line {line}, but another {field}")
    countings = _countings(table, [note for _, note in notes.values()])
    for origin, note in notes.values():
        with source.at(origin):
            if isinstance(note["text"], str):
                note["spans"] = offsets.align(note["text"], note["spans"], countings(note))
            yield origin, note


def _countings(
    table: Table, notes: Sequence[Record]
) -> Callable[[Record], Sequence[offsets.Counting]]:
    """How each note's offsets may have been counted. Saving a file can add CRs to its cells."""
    ways = [offsets.CODE_POINTS, offsets.ONE_PER_LINE_END]
    moved = [
        (note["text"], note["spans"])
        for note in notes
        if not table.typed
        and not _has_mentions(note)
        and offsets.recount(note["text"], note["spans"], ways[1]) != note["spans"]
    ]
    saved, plain = (
        sum(offsets.fit(t, offsets.recount(t, s, way)) for t, s in moved) for way in ways
    )
    if moved and saved == plain:
        raise BenchError(
            f"{table.where}: the texts have Windows line ends, and nothing shows whether offsets "
            "count each as one character or two. Add a 'mention' column with each span's text."
        )
    return lambda note: offsets.ANY if _has_mentions(note) else [ways[plain > saved]]


def _has_mentions(note: Record) -> bool:
    return any(span["mention"] for span in note["spans"])


def _with_newlines(record: Record) -> Record:
    """Spans that came as JSON in a cell are not checked yet, so their text is left alone."""
    spans = record["spans"]
    checked = isinstance(spans, list) and all(isinstance(s, dict) and "place" in s for s in spans)
    return offsets.with_newlines(record) if spans is None or checked else record

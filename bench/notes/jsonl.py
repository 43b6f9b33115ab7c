"""Notes as JSON Lines: one note a line."""

import codecs
import datetime
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from bench.errors import BenchError, raise_problems, suggestion
from bench.files import atomic
from bench.notes.note import Note, Span, Value
from bench.notes.ontology import Ontology, span_problems

_NOTE_KEYS = ("id", "text", "patient", "date", "spans", "labels")
_SPAN_KEYS = ("start", "end", "concept", "attributes")
# Ignoring one of these would split a patient over folds, or drop labels, without a word.
_MISTAKEN_KEYS = {
    "patientid": "patient",
    "patients": "patient",
    "subjectid": "patient",
    "mrn": "patient",
    "span": "spans",
    "label": "labels",
    "attribute": "attributes",
    "attrs": "attributes",
}
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_notes(path: Path, ontology: Ontology | None = None) -> Iterator[Note]:
    """Stream a file's notes. Bad lines are reported together, once the file has been read."""
    problems: list[str] = []
    first_line: dict[str, int] = {}
    for number, line in _lines(path):
        try:
            note = _note(_json(line), ontology, f"{path}:{number}")
        except BenchError as error:
            problems.append(f"{path}:{number}: {error}")
            continue
        if first_line.setdefault(note.id, number) != number:
            problems.append(f"{path}:{number}: duplicate id, first on line {first_line[note.id]}")
        elif not problems:
            yield note
    raise_problems(problems)
    if not first_line:
        raise BenchError(f"{path}: the file holds no notes")


def write_notes(path: Path, notes: Iterable[Note]) -> int:
    """Stream notes to a file, and return how many there were."""
    count = 0
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        for note in notes:
            file.write(json.dumps(to_record(note), ensure_ascii=False) + "\n")
            count += 1
    return count


def to_record(note: Note) -> dict[str, Any]:
    spans = [
        {"start": s.start, "end": s.end, "concept": s.concept, "attributes": dict(s.attributes)}
        for s in note.spans
    ]
    record = {
        "id": note.id,
        "patient": note.patient,
        "date": note.date.isoformat() if note.date else None,
        "text": note.text,
        "spans": spans or None,
        "labels": note.labels,
    }
    return {key: value for key, value in record.items() if value is not None}


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        with path.open("rb") as raw:
            head = raw.read(4)
        encoding = next((e for mark, e in _BYTE_ORDER_MARKS if head.startswith(mark)), "utf-8-sig")
        # Bytes that are not UTF-8 become lone surrogates, which `_json` reports with their line.
        with path.open(encoding=encoding, errors="surrogateescape") as file:
            yield from ((n, line) for n, line in enumerate(file, 1) if line.strip())
    except OSError as error:
        raise BenchError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise BenchError(f"{path}: not valid {encoding}. Save the file as UTF-8.") from None


def _json(line: str) -> Any:
    if not _is_unicode(line):
        raise BenchError("not valid UTF-8. Save the file as UTF-8.")
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise BenchError(
            f"not one JSON object on one line ({error.msg}: column {error.colno})"
        ) from None
    except (RecursionError, ValueError):
        raise BenchError("the JSON is nested too deeply, or holds an enormous number") from None


def _note(record: Any, ontology: Ontology | None, origin: str) -> Note:
    _check_keys(record, _NOTE_KEYS, required=("id", "text"))
    text, spans, labels = record["text"], record.get("spans"), record.get("labels")
    if not isinstance(text, str) or not _is_unicode(text):
        raise BenchError("'text' must be a string of whole Unicode characters")
    for key, value in (("spans", spans), ("labels", labels)):
        if value is not None and not isinstance(value, list):
            raise BenchError(f"'{key}' must be a list")
    parsed = []
    for number, span in enumerate(spans or (), 1):
        try:
            parsed.append(_span(span, text, ontology))
        except BenchError as error:
            raise BenchError(f"span {number}: {error}") from None
    if len({(span.start, span.end, span.concept) for span in parsed}) < len(parsed):
        raise BenchError("two spans have the same offsets and concept")
    patient = record.get("patient")
    return Note(
        id=_name(record["id"], "'id'"),
        text=text,
        patient=None if patient is None else _name(patient, "'patient'"),
        date=_date(record.get("date")),
        spans=tuple(parsed),
        labels=None if labels is None else tuple(_name(label, "a label") for label in labels),
        origin=origin,
    )


def _span(record: Any, text: str, ontology: Ontology | None) -> Span:
    _check_keys(record, _SPAN_KEYS, required=("start", "end", "concept"))
    start, end = record["start"], record["end"]
    if type(start) is not int or type(end) is not int:
        raise BenchError("'start' and 'end' must be whole numbers")
    if not 0 <= start <= end <= len(text):
        raise BenchError(f"offsets {start} to {end} are outside the text ({len(text)} characters)")
    if not text[start:end].strip():
        raise BenchError(f"the span at {start} to {end} is blank")
    attributes = record.get("attributes") or {}
    if not isinstance(attributes, dict):
        raise BenchError("'attributes' must be an object")
    values: dict[str, Value] = {
        name: value if isinstance(value, bool) else _name(value, "an attribute's value")
        for name, value in attributes.items()
        if value is not None and value != ""
    }
    span = Span(start, end, _name(record["concept"], "'concept'"), values)
    if ontology and (problems := span_problems(span, ontology)):
        raise BenchError("; ".join(problems))
    return span


def _check_keys(record: Any, known: tuple[str, ...], required: tuple[str, ...]) -> None:
    """Other keys are the user's own and are ignored, unless they look like a slip for ours."""
    if not isinstance(record, dict):
        raise BenchError("expected a JSON object")
    for key in record.keys() - known:
        plain = "".join(filter(str.isalpha, key.lower()))
        meant = _MISTAKEN_KEYS.get(plain, plain)
        if meant in known and meant not in record:
            raise BenchError(f"unknown key '{key}'. {suggestion(meant, [meant])}")
    if missing := [key for key in required if key not in record]:
        raise BenchError(f"missing key '{missing[0]}'")


def _name(value: Any, what: str) -> str:
    if type(value) not in (str, int) or not str(value).strip() or not _is_unicode(str(value)):
        raise BenchError(f"{what} must be a whole number or a string that is not blank")
    return str(value).strip()


def _date(value: Any) -> datetime.date | None:
    if value is None or value == "":
        return None
    try:
        return datetime.datetime.fromisoformat(value).date()
    except (TypeError, ValueError):
        raise BenchError("'date' must be written as YYYY-MM-DD") from None


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True

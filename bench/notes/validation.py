"""The one gate between every reader's records and typed notes."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from bench.errors import BenchError
from bench.notes import limits
from bench.notes.dates import date_order, parse_date
from bench.notes.fields import plain
from bench.notes.note import Note, Span, Value
from bench.notes.ontology import FLAGS, Ontology, respell, span_problems
from bench.notes.source import NUMBERED, Record, Records, Source

_SPAN_KEYS = {
    **{key: key for key in ("start", "end", "concept", "attributes")},
    "label": "concept",
    "attribute": "attributes",
    "attrs": "attributes",
}


def validated(source: Source, read: Callable[[Source], Records]) -> Iterator[Note]:
    """Stream a reader's notes. Bad records are reported together, once all have been read."""

    @cache
    def order() -> str | None:
        stated = source.columns.get("date-order", "").lower()
        return stated or date_order(record.get("date") for _, record in read(source.aside()))

    first: dict[str, str] = {}
    patients: dict[str, str] = {}
    try:
        for number, (origin, record) in enumerate(read(source), 1):
            note = None
            with source.at(origin):
                note = _note(record, number, origin, source.ontology, order)
            if note is None:
                continue
            if note.id in first:
                source.problem(origin, f"duplicate id, first {_beside(first[note.id], origin)}")
            first.setdefault(note.id, origin)
            if (
                note.patient
                and patients.setdefault(_core(note.patient), note.patient) != note.patient
            ):
                source.tell(
                    "warning: some patient ids differ only in letter case, punctuation or leading "
                    "zeros. They count as different patients; if they are not, spell each one way."
                )
            if not source.failed:
                yield note
    except BenchError as error:
        earlier = source.report()
        raise (error if earlier in str(error) else BenchError(f"{earlier}\n{error}")) from None
    source.finish()
    if not first:
        raise BenchError(f"{source.path}: holds no notes")


def _beside(earlier: str, origin: str) -> str:
    file, _, line = earlier.rpartition(":")
    return f"on line {line}" if file and origin.startswith(f"{file}:") else f"at {earlier}"


def _core(patient: str) -> str:
    return plain(patient.removesuffix(".0")).lstrip("0")


def _note(
    record: Record,
    number: int,
    origin: str,
    ontology: Ontology | None,
    order: Callable[[], str | None],
) -> Note:
    _require(record, "text", "id")
    text, spans, labels = record["text"], record.get("spans"), record.get("labels")
    if not isinstance(text, str) or not _is_unicode(text):
        raise BenchError("'text' must be a string of whole Unicode characters")
    if len(text) > limits.NOTE_CHARACTERS:
        raise BenchError(f"the text is over the limit of {limits.NOTE_CHARACTERS:,} characters")
    for key, value in (("spans", spans), ("labels", labels)):
        if value is not None and not isinstance(value, list):
            raise BenchError(f"'{key}' must be a list")
    parsed = []
    for position, span in enumerate(spans or (), 1):
        try:
            parsed.append(_span(span, text, ontology))
        except BenchError as error:
            place = span.get("place") if isinstance(span, dict) else None
            where = f"the span on line {place}" if type(place) is int else f"span {position}"
            raise BenchError(f"{where}: {error}") from None
    if len({(span.start, span.end, span.concept) for span in parsed}) < len(parsed):
        raise BenchError("two spans have the same offsets and concept")
    patient = record.get("patient")
    return Note(
        id=str(number) if record["id"] is NUMBERED else _name(record["id"], "'id'"),
        text=text,
        patient=None if patient is None else _name(patient, "'patient'"),
        date=parse_date(record.get("date"), order),
        spans=tuple(parsed),
        labels=None if labels is None else tuple({_name(x, "a label"): None for x in labels}),
        origin=origin,
    )


def _span(record: Any, text: str, ontology: Ontology | None) -> Span:
    if not isinstance(record, dict):
        raise BenchError("expected a JSON object")
    if others := record.keys() - {"start", "end", "concept", "attributes", "mention", "place"}:
        record = {_SPAN_KEYS.get(plain(key), key): record[key] for key in others} | record
    _require(record, "start", "end", "concept")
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
        _attribute(name): value if isinstance(value, bool) else _name(value, "an attribute's value")
        for name, value in attributes.items()
        if value is not None and value != ""
    }
    span = Span(start, end, _name(record["concept"], "'concept'"), values)
    if ontology and span_problems(span, ontology):
        span = respell(span, ontology)
        if problems := span_problems(span, ontology):
            raise BenchError("; ".join(problems))
    return span


def _attribute(name: Any) -> str:
    name = _name(name, "an attribute's name")
    return name.lower() if name.lower() in FLAGS else name


def _require(record: Mapping[str, Any], *keys: str) -> None:
    for key in keys:
        if key not in record:
            advice = f"; name yours with --columns {key}=NAME" if key in ("id", "text") else ""
            raise BenchError(f"missing key '{key}'{advice}")


def _name(value: Any, what: str) -> str:
    if type(value) is float and value.is_integer() and abs(value) < 2**53:
        value = int(value)  # pandas makes floats of whole numbers in a column that has a gap
    if type(value) not in (str, int) or not (name := str(value).strip()) or not _is_unicode(name):
        raise BenchError(f"{what} must be a whole number or a string that is not blank")
    return name


def _is_unicode(text: str) -> bool:
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False

"""Validates every reader's records, and turns them into typed notes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache
from typing import Any

from bench.errors import BenchError
from bench.notes import limits
from bench.notes.consistency import ConsistencyChecks
from bench.notes.note import Note, Span, Value, value_name
from bench.notes.ontology import FLAGS, Ontology, respell, span_problems
from bench.notes.parsing.cells import is_blank
from bench.notes.parsing.dates import date_order, parse_date
from bench.notes.parsing.fields import tidy
from bench.notes.parsing.first_seen import FirstSeen, temporary_database
from bench.notes.parsing.ids import UniqueIds
from bench.notes.parsing.links import NOT_THE_TEXT, AddressCheck, is_stored_file
from bench.notes.parsing.offsets import is_mention
from bench.notes.parsing.spans import with_our_keys
from bench.notes.parsing.splits import split_named
from bench.notes.source import NUMBERED, ORIGIN, Record, Records, Source


def validated(source: Source, read: Callable[[Source], Records]) -> Iterator[Note]:
    """Stream a reader's notes. Bad records are reported together, once all have been read."""
    with temporary_database(source.path) as database:
        ids = UniqueIds(source, FirstSeen(database, "ids"))
        checks = ConsistencyChecks(FirstSeen(database, "patients"))
        yield from _validated(source, read, ids, checks)


def _validated(
    source: Source, read: Callable[[Source], Records], ids: UniqueIds, checks: ConsistencyChecks
) -> Iterator[Note]:
    def dates() -> Iterator[object]:
        with suppress(BenchError):  # The reading itself comes to the same fault, and reports it.
            yield from (record.get("date") for _, record in read(source.aside()))

    @cache
    def order() -> str | None:
        return source.columns.get("date-order", "").lower() or date_order(dates())

    addresses = AddressCheck()
    try:
        for number, (origin, record) in enumerate(read(source), 1):
            note = None
            with source.at(origin):
                note = _note(source, record, number, origin, order)
            if note is None:
                continue
            note = ids.admit(note)
            checks.see(note, record.get("date"))
            addresses.see(note)
            if not source.failed:
                yield note
    except BenchError as error:
        earlier = source.report()
        raise (error if earlier in str(error) else BenchError(f"{earlier}\n{error}")) from None
    addresses.finish(source)
    source.finish()
    if not ids:
        raise BenchError(f"{source.path}: holds no notes")
    checks.warn(source)


def _note(
    source: Source, record: Record, number: int, origin: str, order: Callable[[], str | None]
) -> Note:
    _require(record, "text", "id")
    text, spans, labels = record["text"], record.get("spans"), record.get("labels")
    if not isinstance(text, str) or not _is_unicode(text):
        raise BenchError("'text' must be a string of whole Unicode characters")
    if len(text) > limits.NOTE_CHARACTERS:
        raise BenchError(f"the text is over the limit of {limits.NOTE_CHARACTERS:,} characters")
    if is_stored_file(text):
        raise BenchError(NOT_THE_TEXT)
    for key, value in (("spans", spans), ("labels", labels)):
        if value is not None and not isinstance(value, list):
            raise BenchError(f"'{key}' must be a list")
    parsed = _spans(source, spans or (), text, origin) if source.columns.get("spans") != "" else ()
    patient, split = record.get("patient"), record.get("split")
    metadata = _metadata(record.get("metadata"))
    if not is_blank(split) and split_named(split) is None:
        # Such a column may number folds, which is no reason to refuse the notes.
        source.count("notes whose split is not train, validation or test, and is kept as metadata")
        metadata = _metadata({"split": split}) | metadata
    return Note(
        id=str(number) if record["id"] is NUMBERED else _name(record["id"], "'id'"),
        text=text,
        patient=None if is_blank(patient) else _name(patient, "'patient'"),
        date=parse_date(record.get("date"), order),
        spans=parsed,
        labels=None if labels is None else _labels(labels),
        origin=origin,
        split=split_named(split),
        metadata=metadata,
    )


def _metadata(written: Any) -> dict[str, str]:
    """Return an object's values as text, without those that are blank, lists or objects."""
    metadata = {}
    for name, value in written.items() if isinstance(written, dict) else ():
        if not is_blank(value) and not isinstance(value, dict | list | bytes):
            value = _whole(value)
            text = tidy(value_name(value) if isinstance(value, bool) else str(value))
            if _is_unicode(f"{name}{text}"):
                metadata[tidy(str(name))] = text
    return metadata


def _labels(written: Sequence[Any]) -> tuple[str, ...]:
    labels = tuple({_name(label, "a label"): None for label in written})
    if len(labels) < len(written) and set(labels) <= {"0", "1"}:
        raise BenchError(
            "the labels are a row of 0s and 1s. List the names of those that apply, or give each "
            "a column and add --columns labels=A+B"
        )
    return labels


def _spans(source: Source, records: Sequence[Any], text: str, origin: str) -> tuple[Span, ...]:
    """Return the valid spans, and report each invalid one at its own line if it has one."""
    spans: dict[tuple[int, int, str], Span] = {}
    for position, record in enumerate(records, 1):
        try:
            span = _span(with_our_keys(source, record), text, source.ontology)
            if spans.setdefault((span.start, span.end, span.concept), span) is not span:
                raise BenchError("an earlier span has the same offsets and concept")
        except BenchError as error:
            if isinstance(record, dict) and ORIGIN in record:
                source.problem(str(record[ORIGIN]), str(error))
            else:
                source.problem(origin, f"span {position}: {error}")
    return tuple(spans.values())


def _span(record: Any, text: str, ontology: Ontology | None) -> Span:
    if not isinstance(record, dict):
        raise BenchError("expected a JSON object")
    _require(record, "start", "end", "concept")
    start, end = record["start"], record["end"]
    if type(start) is not int or type(end) is not int:
        raise BenchError("'start' and 'end' must be whole numbers")
    if not 0 <= start <= end <= len(text):
        raise BenchError(f"offsets {start} to {end} are outside the text ({len(text)} characters)")
    if not text[start:end].strip():
        raise BenchError(f"the span at {start} to {end} is blank")
    mention = record.get("mention")
    if mention and isinstance(mention, str) and not is_mention(text[start:end], mention):
        raise BenchError(
            f"the text at {start} to {end} is not the span's own text; "
            "offsets count from 0, and the end is exclusive"
        )
    attributes = record.get("attributes") or {}
    if not isinstance(attributes, dict):
        raise BenchError("'attributes' must be an object")
    values: dict[str, Value] = {
        _attribute(name): value if isinstance(value, bool) else _name(value, "an attribute's value")
        for name, value in attributes.items()
        if not is_blank(value)
    }
    concept = _name(record["concept"], "'concept'")
    span = Span(start, end, concept, values, record.get("discontinuous") is True)
    if ontology and span_problems(span, ontology):
        span = respell(span, ontology)
        if problems := span_problems(span, ontology):
            raise BenchError("; ".join(problems))
    return span


def _attribute(written: Any) -> str:
    name = _name(written, "an attribute's name")
    return name.lower() if name.lower() in FLAGS else name


def _require(record: Mapping[str, Any], *keys: str) -> None:
    for key in keys:
        if key not in record:
            advice = f"; name yours with --columns {key}=NAME" if key in ("id", "text") else ""
            raise BenchError(f"missing key '{key}'{advice}")


def _whole(value: Any) -> Any:
    if type(value) is float and value.is_integer() and abs(value) < 2**53:
        return int(value)  # pandas makes floats of whole numbers in a column that has a gap
    if type(value) is Decimal and value.is_finite() and value == value.to_integral_value():
        return int(value)  # how databases' NUMBER columns reach Parquet
    return value


def _name(value: Any, what: str) -> str:
    value = _whole(value)
    name = tidy(str(value)) if type(value) in (str, int) else ""
    if not name or not _is_unicode(name):
        raise BenchError(f"{what} must be a whole number or a string that is not blank")
    return name


def _is_unicode(text: str) -> bool:
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False

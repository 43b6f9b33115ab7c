"""FHIR DocumentReference resources with their text inline: alone, in bulk or in a Bundle."""

import base64
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from email.message import Message
from pathlib import Path

from pydantic import Field

from bench.counts import counted
from bench.errors import BenchError
from bench.notes.formats.fhir_patients import Patient, Patients, Reference
from bench.notes.formats.jsonl import Shape, objects, shaped
from bench.notes.parsing.decoding import decode
from bench.notes.source import NUMBERED, Record, Records, Source

TITLE = "FHIR DocumentReference"
_BOOKKEEPING = {"exportId", "eventId", "transactionTime"}
"""Keys of a bulk export's log and manifest."""


class _Attachment(Shape):
    content_type: str = Field(default="text/plain", alias="contentType")
    data: str | None = None


class _Content(Shape):
    attachment: _Attachment


class _Period(Shape):
    start: str = ""


class _Context(Shape):
    period: _Period = _Period()
    encounter: list[Reference] | Reference = []


class _Relation(Shape):
    code: str | Record = ""
    target: Reference = Reference()


class _Document(Shape):
    id: str | int | None = None
    status: str = ""
    doc_status: str = Field(default="", alias="docStatus")
    subject: Reference = Reference()
    date: str | None = None
    context: _Context | list[Reference] = _Context()
    """From FHIR R5 on this is a list of encounters, and `period` stands beside it."""
    period: _Period = _Period()
    relates_to: list[_Relation] = Field(default=[], alias="relatesTo")
    content: list[_Content]

    @property
    def in_error(self) -> bool:
        return "entered-in-error" in (self.status, self.doc_status)

    @property
    def encounters(self) -> set[str]:
        held = self.context.encounter if isinstance(self.context, _Context) else self.context
        listed = held if isinstance(held, list) else [held]
        return {_id_in(each.reference) for each in listed if each.reference}


class _Entry(Shape):
    full_url: str | None = Field(default=None, alias="fullUrl")
    resource: Record = {}


class _Bundle(Shape):
    entry: list[_Entry] = []


@dataclass
class _Export:
    """What one document's meaning depends on in the rest of its export."""

    patients: Patients = field(default_factory=Patients)
    replaced: set[str] = field(default_factory=set)
    documents_of: Counter[str] = field(default_factory=Counter)
    """By encounter."""


def matches(item: Record) -> bool:
    """Return whether a JSON object is a FHIR resource."""
    return "resourceType" in item


def resource_files(source: Source, files: Sequence[Path]) -> list[Path]:
    """Return a bulk export's JSON files without its log and manifest; none if it is no export."""
    found = []
    for file in files:
        first = next((item for _, item in objects(source.aside(), file)), None)
        if first is None or matches(first):
            found.append((file, first))
        elif not first.keys() & _BOOKKEEPING:
            return []
    return [file for file, _ in found] if any(first for _, first in found) else []


def records(source: Source, *paths: Path) -> Records:
    """Yield a record for each DocumentReference of one export that has plain text inline."""
    source.understood["format"] = TITLE
    export = _survey(source.aside(), paths)
    for origin, entry in _entries(source, paths):
        with source.at(origin):
            if entry.resource["resourceType"] != "DocumentReference":
                source.count("resources left out, not being a DocumentReference")
            elif record := _record(source, entry, export):
                yield origin, record
    if unmatched := export.patients.unmatched:
        source.warn(
            f"Patients may be counted twice: {counted(unmatched, 'is', 'are')} known only by an "
            "identifier, and others by an id. Include the Patient resources in the FHIR export."
        )


def _survey(source: Source, paths: Sequence[Path]) -> _Export:
    export = _Export()
    for origin, entry in _entries(source, paths):
        with source.at(origin):
            if entry.resource["resourceType"] == "Patient":
                export.patients.add_patient(shaped(Patient, entry.resource), entry.full_url)
            elif entry.resource["resourceType"] == "DocumentReference":
                document = shaped(_Document, entry.resource)
                if not document.in_error:
                    export.patients.add_subject(document.subject)
                    export.documents_of.update(document.encounters)
                    export.replaced |= _replaced_by(document) - _ids(document, entry)
    return export


def _entries(source: Source, paths: Sequence[Path]) -> Iterator[tuple[str, _Entry]]:
    for path in paths:
        for origin, item in objects(source, path):
            yield from _unbundled(source, origin, _Entry.model_construct(resource=item))


def _unbundled(source: Source, origin: str, entry: _Entry) -> Iterator[tuple[str, _Entry]]:
    entries: list[_Entry] = []
    if "resourceType" not in entry.resource:
        source.problem(origin, "missing key 'resourceType'")
    elif entry.resource["resourceType"] != "Bundle":
        yield origin, entry
    else:
        with source.at(origin):
            entries = shaped(_Bundle, entry.resource).entry
    for number, inner in enumerate(entries, 1):
        if inner.resource:
            yield from _unbundled(source, f"{origin}, entry {number}", inner)


def _id_in(reference: str) -> str:
    """Return `7` from `Encounter/7/_history/2`, from a full address, or from `urn:uuid:7`."""
    return reference.partition("/_history/")[0].rpartition("/")[2].removeprefix("urn:uuid:")


def _ids(document: _Document, entry: _Entry) -> set[str]:
    return {_id_in(str(name)) for name in (document.id, entry.full_url) if name is not None}


def _replaced_by(document: _Document) -> set[str]:
    return {
        _id_in(relation.target.reference)
        for relation in document.relates_to
        # The code is a string up to R4, and a CodeableConcept from R5 on.
        if relation.target.reference and "'replaces'" in repr(relation.code)
    }


def _record(source: Source, entry: _Entry, export: _Export) -> Record | None:
    document = shaped(_Document, entry.resource)
    if document.in_error:
        source.count("documents left out as entered in error")
        return None
    superseded = document.status == "superseded"
    # Synthea marks all but a patient's latest note as superseded, though each is of its own visit.
    alone = {export.documents_of[encounter] for encounter in document.encounters} == {1}
    if _ids(document, entry) & export.replaced or (superseded and not alone):
        source.count("documents left out as superseded")
        return None
    texts = (_text(source, content.attachment) for content in document.content)
    if (text := next((text for text in texts if text is not None), None)) is None:
        source.count("documents left out, having no plain text inline (links are not followed)")
        return None
    if superseded:
        source.count("documents marked superseded but kept, as the only one of their encounter")
    period = document.context.period if isinstance(document.context, _Context) else document.period
    return {
        "id": NUMBERED if document.id is None else document.id,
        "patient": export.patients.name(document.subject),
        # `date` is when the reference was made, which may be long after the visit.
        "date": period.start if len(period.start) >= len("YYYY-MM-DD") else document.date,
        "text": text,
    }


def _text(source: Source, attachment: _Attachment) -> str | None:
    header = Message()
    header["Content-Type"] = attachment.content_type
    if attachment.data is None or header.get_content_type() != "text/plain":
        return None
    try:
        data = base64.b64decode("".join(attachment.data.split()), validate=True)
    except ValueError:
        raise BenchError("the attachment's data is not base64") from None
    if not (charset := header.get_content_charset()):
        return decode(data, source)
    try:
        return data.decode(charset).removeprefix("\ufeff")
    except (LookupError, ValueError):
        raise BenchError("the attachment is not in the charset that it states") from None

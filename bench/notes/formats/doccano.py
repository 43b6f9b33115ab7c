"""doccano's JSON Lines: spans as triples or objects, or labels for the whole text."""

from functools import cache
from pathlib import Path
from typing import Any

from bench.counts import agreeing
from bench.errors import BenchError
from bench.notes.formats.jsonl import objects
from bench.notes.parsing import fields, offsets
from bench.notes.source import NUMBERED, Record, Records, Source

_LISTS = ("label", "labels", "entities", "cats", "annotations")
_ITS_OWN = (*_LISTS, "relations")
# Its editor counts UTF-16 units, but spans that a script imported come back as they went in.
_COUNTINGS = (offsets.UTF16, offsets.CODE_POINTS)


def matches(item: Record) -> bool:
    """Return whether a JSON object has the shape of doccano's export."""
    return "spans" not in item and (
        any(key in item for key in ("label", "entities", "cats")) or bool(_marks(item, spans=True))
    )


def records(source: Source, path: Path) -> Records:
    """Yield a record for each document of the export."""

    @cache
    def has_labels() -> bool:
        """Return whether any text has a label. Only then does an empty list mean no finding."""
        return any(_marks(item, spans=False) for _, item in objects(source.aside(), path))

    documents = bare = 0
    negative = has_spans = False
    named = (
        fields.candidates("labels", _LISTS, source.columns) if "labels" in source.columns else []
    )
    for origin, item in objects(source, path):
        rest = {key: value for key, value in item.items() if key not in _ITS_OWN or key in named}
        if isinstance(rest.get("Comments"), list):
            del rest["Comments"]
        if isinstance(rest.get("data"), str):
            rest.setdefault("text", rest.pop("data"))
        if item.get("relations"):
            source.tell("relations are not read.")
        labels = _marks(item, spans=False)
        listed = any(item.get(key) == [] for key in _LISTS) and has_labels()
        with source.at(origin):
            record: Record = {"id": NUMBERED} | fields.pick(source, rest, keep_others=True)
            spans = [span for mark in _marks(item, spans=True) for span in _spans(mark)]
            if spans and source.columns.get("spans") != "" and isinstance(record.get("text"), str):
                record["spans"] = offsets.align(record["text"], spans, _COUNTINGS)
                has_spans = True
            if (labels or listed) and "labels" not in source.columns:
                record["labels"] = labels
            elif isinstance(record.get("labels"), str | int):
                record["labels"] = [record["labels"]]
            documents += 1
            if not (spans or labels):
                bare += 1
                negative |= record.get("labels") == []
            yield origin, record
    if bare and (negative or has_spans):
        lack = agreeing(bare, "has no annotation, and counts", "have no annotation, and count")
        source.warn(
            f"Documents may be unannotated: {bare:,} of {documents:,} {lack} "
            f"as having no {'finding' if negative else 'entity'}. doccano also exports "
            "documents that nobody has read. Mark the finished ones as done there, and tick "
            "'Export only approved documents'. If all were read, use the file that `bench "
            "convert` makes of this one."
        )


def _marks(item: Record, *, spans: bool) -> list[Any]:
    held = (item[key] for key in _LISTS if item.get(key) not in (None, ""))
    marks = (mark for value in held for mark in (value if isinstance(value, list) else [value]))
    return [mark for mark in marks if isinstance(mark, list | dict) == spans]


def _spans(mark: Any) -> list[Record]:
    mention = attributes = None
    if isinstance(mark, dict):
        start, end = (mark.get(f"{key}_offset", mark.get(key)) for key in ("start", "end"))
        concept = mark.get("label", mark.get("concept"))
        # Label Studio's short export is of this kind, with a list of labels and the span's text.
        concepts = mark["labels"] if isinstance(mark.get("labels"), list) else [concept]
        attributes = mark.get("attributes")
        mention = mark["text"] if isinstance(mark.get("text"), str) else None
    elif len(mark) == 3:
        start, end, *concepts = mark
    else:
        raise BenchError("a span must be [start, end, label]")
    if type(start) is not int or type(end) is not int:
        raise BenchError("a span's start and end must be whole numbers")
    span = {"start": start, "end": end, "mention": mention, "attributes": attributes}
    return [span | {"concept": concept} for concept in concepts]

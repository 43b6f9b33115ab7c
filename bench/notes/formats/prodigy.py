"""Prodigy's JSON Lines, from `db-out`: a line for each answer, so that a text may have several."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.counts import agreeing, counted
from bench.errors import BenchError
from bench.notes.formats.jsonl import Shape, objects, shaped
from bench.notes.parsing import fields
from bench.notes.source import NUMBERED, Record, Records, Source

_ANSWERS = ("accept", "reject", "ignore")
_ITS_OWN_KEYS = ("answer", "label", "accept", "options", "spans", "tokens", "relations", "config")
_ONE_SPAN_VIEWS = ("ner", "spans", "pos")
"""The interfaces that ask yes or no about a suggested span."""


class _Option(Shape):
    id: str | int
    text: str = ""


class _Span(Shape):
    start: int
    end: int
    label: str | int
    text: str | None = None
    answer: str = "accept"
    attributes: dict[str, Any] = {}


class _Task(Shape):
    label: str | int | None = None
    accept: list[str | int] | None = None
    options: list[_Option] = []
    spans: list[_Span] = []


@dataclass
class _Text:
    """A text, and all that was answered about it."""

    origin: str
    record: Record
    answers: dict[str, object] = field(default_factory=dict)
    """By question, to find annotators who disagree."""
    accepted: bool = False
    binary: dict[str, bool] = field(default_factory=dict)
    chosen: list[str] | None = None
    spans: dict[tuple[int, int, str | int], Record] = field(default_factory=dict)
    suggested_spans: bool = False


def matches(item: Record) -> bool:
    """Return whether a JSON object is a task that was answered in Prodigy."""
    return _answer(item) in _ANSWERS


def records(source: Source, path: Path) -> Records:
    """Yield a record for each text that has an accepted answer."""
    if fields.plain(source.columns.get("labels", "")) == "answer":
        yield from _answers_as_labels(source, path)
        return
    texts = _texts(source, path)
    asked = {label for text in texts for label in text.binary}
    # One accepted label rules out the others only if labels exclude each other.
    overlap = any(sum(text.binary.values()) > 1 for text in texts)
    unasked = suggested = 0
    for text in texts:
        partial = text.chosen is None and text.binary.keys() < asked
        if not text.accepted:
            source.count("texts left out, having no accepted answer")
            if len(asked) == 1 and text.binary:
                source.tell(
                    "to read accept and reject as two classes, add --columns labels=answer."
                )
        elif partial and overlap:
            source.count("texts left out, not having an answer about every label")
        else:
            unasked += partial and any(text.binary.values())
            suggested += text.suggested_spans
            labels = [*(text.chosen or ()), *(name for name, yes in text.binary.items() if yes)]
            record = dict(text.record)
            if source.columns.get("spans") != "":
                record.setdefault("spans", list(text.spans.values()))
            if "labels" not in source.columns and (labels or text.chosen is not None):
                record["labels"] = list(dict.fromkeys(labels))
            yield text.origin, record
    if unasked:
        source.warn(
            f"Labels never asked about: {counted(unasked, 'text')} of the Prodigy export "
            f"{agreeing(unasked, 'has', 'have')} one accepted label, and "
            f"{agreeing(unasked, 'counts', 'count')} as lacking those that nobody was asked about. "
            "If a text can have several, answer every label for each text."
        )
    if suggested:
        source.warn(
            f"Entities may be missing: in {counted(suggested, 'text')} of the Prodigy export, only "
            "suggested spans were judged. Complete them with Prodigy's ner.silver-to-gold."
        )


def _answer(item: Record) -> str:
    answer = item.get("answer")
    return answer.strip().lower() if isinstance(answer, str) else ""


def _answered(source: Source, path: Path) -> Records:
    """Yield the tasks that were accepted or rejected."""
    for origin, item in objects(source, path):
        if _answer(item) in ("accept", "reject"):
            yield origin, item
        elif _answer(item) == "ignore" or item.get("answer") in (None, ""):
            source.count("tasks left out, being ignored or unanswered")
        else:
            source.problem(origin, "'answer' must be accept, reject or ignore")


def _note(source: Source, item: Record) -> Record:
    """Return a task's id, text, patient and the like, without its answer."""
    named = {fields.plain(name) for name in source.columns.values()}
    rest = {
        key: value
        for key, value in item.items()
        if fields.plain(key) in named or not (key in _ITS_OWN_KEYS or key.startswith("_"))
    }
    return {"id": NUMBERED, "metadata": item.get("meta")} | fields.pick(source, rest)


def _answers_as_labels(source: Source, path: Path) -> Records:
    for origin, item in _answered(source, path):
        with source.at(origin):
            yield origin, _note(source, item) | {"labels": [_answer(item)]}


def _texts(source: Source, path: Path) -> list[_Text]:
    texts: dict[str, _Text] = {}
    for origin, item in _answered(source, path):
        if item.get("relations"):
            source.tell("relations are not read.")
        with source.at(origin):
            record, task = _note(source, item), shaped(_Task, item)
            if isinstance(record.get("labels"), str | int):
                record["labels"] = [record["labels"]]
            # Prodigy's own `_input_hash` would join two patients' notes that read alike.
            key = repr([record.get(name) for name in ("id", "patient", "date", "text")])
            _add(texts.setdefault(key, _Text(origin, record)), task, item)
    return list(texts.values())


def _add(text: _Text, task: _Task, item: Record) -> None:
    """Add one answer to what is known of a text."""
    accepted = _answer(item) == "accept"
    spans = {(s.start, s.end, s.label): s for s in task.spans if s.answer == "accept"}
    suggested = item.get("_view_id") in _ONE_SPAN_VIEWS
    chosen = None
    if task.accept is not None:
        names = {o.id: o.text for o in task.options if o.text}
        chosen = sorted(c if isinstance(c, str) else names.get(c, str(c)) for c in task.accept)

    answer: object = accepted
    # Beside choices, or spans to mark, `label` is only a heading.
    manual = str(item.get("_view_id")).endswith("_manual")
    label = None if task.label is None or chosen is not None or manual else str(task.label)
    if label is not None:
        question = f"label {label}"
    elif suggested:
        question = f"spans {list(spans)}"
    elif accepted:
        question, answer = f"task {item.get('_task_hash')}", (chosen, set(spans))
    else:
        return
    if text.answers.setdefault(question, answer) != answer:
        raise BenchError(
            f"the answer disagrees with an earlier one about the text of {text.origin}; "
            "settle them with `prodigy review`, or keep one"
        )
    if label is not None:
        text.binary[label] = accepted
    if accepted:
        text.accepted = True
        text.suggested_spans |= suggested
        if chosen is not None:
            text.chosen = [*(text.chosen or ()), *chosen]
        for place, span in spans.items():
            record = {"start": span.start, "end": span.end, "concept": span.label}
            text.spans[place] = record | {"mention": span.text, "attributes": span.attributes}

"""Label Studio's JSON export: labelled regions, choices about them, and choices about the text."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, Field

from bench.counts import agreeing
from bench.errors import BenchError
from bench.notes.formats.jsonl import Shape, objects, shaped
from bench.notes.parsing import cells, fields, offsets
from bench.notes.source import NUMBERED, Record, Records, Source


class _Value(Shape):
    start: int | None = None
    end: int | None = None
    text: str | list[str] | None = None
    labels: list[str] = []
    choices: list[str] = []


class _Result(Shape):
    id: str | int | None = None
    type: str = ""
    from_name: str = ""
    value: _Value = _Value()


class _Annotation(Shape):
    result: list[_Result] = []
    was_cancelled: bool = False
    ground_truth: bool = False


class _Task(Shape):
    id: int | str | None = None
    data: dict[str, Any]
    annotations: list[_Annotation] = Field(
        default=[], validation_alias=AliasChoices("annotations", "completions")
    )


def matches(item: Record) -> bool:
    """Return whether a JSON object is a Label Studio task."""
    return isinstance(item.get("data"), dict) and not fields.candidates("text", list(item), {})


def records(source: Source, path: Path) -> Records:
    """Yield a record for each task of the export."""
    questions = _questions(source.aside(), path)
    tasks = unannotated = 0
    has_spans = False
    for origin, item in objects(source, path):
        with source.at(origin):
            task = shaped(_Task, item)
            record = _record(source, task, questions)
            tasks += 1
            unannotated += not _counted(task)
            has_spans |= bool(record.get("spans"))
            yield origin, record
    if unannotated and has_spans:
        source.warn(
            f"Unannotated documents: {unannotated:,} of {tasks:,} tasks "
            f"{agreeing(unannotated, 'was', 'were')} skipped or never annotated in Label Studio, "
            f"and {agreeing(unannotated, 'counts', 'count')} as having no entity. Export only the "
            "annotated tasks."
        )


def _questions(source: Source, path: Path) -> set[str]:
    """Return the names of the file's choice controls that apply to whole texts."""
    names: set[str] = set()
    for origin, item in objects(source, path):
        with source.at(origin):
            for annotation in _counted(shaped(_Task, item)):
                names.update(result.from_name for result in _about_text(annotation))
    return names


def _record(source: Source, task: _Task, questions: set[str]) -> Record:
    record = fields.pick(source, task.data, ("id", "text", "patient", "date"), keep_others=True)
    record.setdefault("id", NUMBERED if task.id is None else task.id)
    if "text" not in record and len(task.data) == 1:
        (record["text"],) = task.data.values()
        del record["metadata"]
    if not isinstance(text := record.get("text"), str):
        raise BenchError("the task's data has no text; name its key with --columns text=NAME")
    verdicts = []
    for annotation in _counted(task):
        labels = {
            f"{result.from_name}: {choice}" if len(questions) > 1 else choice
            for result in _about_text(annotation)
            for choice in result.value.choices
        }
        spans = offsets.align(text, _spans(source, annotation))
        ordered = sorted(spans, key=lambda span: (span["start"], span["end"], span["concept"]))
        verdicts.append({"spans": ordered, "labels": sorted(labels) if questions else None})
    if any(verdict != verdicts[0] for verdict in verdicts):
        raise BenchError("the task's annotations disagree; mark one as ground truth, or keep one")
    return record | (verdicts[0] if verdicts else {})


def _counted(task: _Task) -> list[_Annotation]:
    done = [annotation for annotation in task.annotations if not annotation.was_cancelled]
    return [annotation for annotation in done if annotation.ground_truth] or done


def _about_text(annotation: _Annotation) -> list[_Result]:
    regions = {result.id for result in annotation.result if result.type == "labels"} - {None}
    return [
        result
        for result in annotation.result
        if result.type == "choices" and result.id not in regions and result.value.start is None
    ]


def _spans(source: Source, annotation: _Annotation) -> list[Record]:
    attributes: dict[Any, dict[str, Any]] = defaultdict(dict)
    regions = [result for result in annotation.result if result.type == "labels"]
    ids = {region.id for region in regions} - {None}
    for result in annotation.result:
        if result.type not in ("labels", "choices"):
            source.count("results left out, being neither labels nor choices")
        elif result.id in ids and (choices := result.value.choices):
            if len(choices) > 1:
                raise BenchError("a region has several choices for one question")
            name = result.from_name
            attributes[result.id][name] = cells.attribute_value(name, choices[0])
        elif result.value.choices and result.value.start is not None:
            source.count("choices left out, being about a region that has no label")
    if any(region.value.start is None or region.value.end is None for region in regions):
        raise BenchError(
            "a labelled region has no start and end, so it cannot be placed in the text"
        )
    return [
        {
            "start": region.value.start,
            "end": region.value.end,
            "concept": concept,
            "mention": region.value.text if isinstance(region.value.text, str) else None,
            "attributes": attributes[region.id],
        }
        for region in regions
        for concept in region.value.labels
    ]

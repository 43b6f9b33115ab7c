"""A suite as its TOML file states it, or as a file of notes implies it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationInfo,
    model_validator,
)

from bench.definitions import (
    Definition,
    RelativePath,
    find_definition,
    find_definitions,
    locate,
    read_extending,
)
from bench.errors import BenchError, raise_problems
from bench.notes.note import Note, Span, value_name
from bench.notes.ontology import FLAGS, Concept, Ontology

DEFAULT_SUITE = "ophthalmology"

Baseline = Literal["majority", "bag-of-words", "lstm"]
Kind = Literal["span", "single-label", "multi-label"]
Classes = dict[str, tuple[str, ...]]
"""A class, and the attribute values that count as it."""

# Class names go on the board. Past these limits an attribute is likelier to be free text.
_MOST_CLASSES = 30
_LONGEST_CLASS = 48


class TaskDefinition(Definition):
    kind: Kind = "span"
    labels: tuple[str, ...] = ()
    """Of a task on whole documents: the note labels that it predicts. Empty for all."""
    attribute: str = ""
    concepts: tuple[str, ...] = ()
    """Empty for all concepts."""
    classes: Classes = {}
    """Empty when each value is its own class."""
    negated: Classes = {}
    """Takes the place of `classes` for these values of a negated span."""

    @model_validator(mode="after")
    def _keys_of_its_kind(self) -> Self:
        if self.kind != "span":
            if self.attribute or self.concepts or self.classes or self.negated:
                raise ValueError(f"a {self.kind} task takes 'labels' and no other key")
        elif self.labels:
            raise ValueError("'labels' needs a 'kind': single-label or multi-label")
        elif not self.attribute:
            raise ValueError("missing key 'attribute'")
        return self

    @model_validator(mode="after")
    def _one_class_for_each_value(self) -> Self:
        for table in (self.classes, self.negated):
            values = [value for listed in table.values() for value in listed]
            if twice := [value for value in values if values.count(value) > 1]:
                raise ValueError(f"the value '{twice[0]}' is listed twice")
        if self.classes and (stray := sorted(self.negated.keys() - self.classes.keys())):
            raise ValueError(f"'{stray[0]}' is under 'negated' but is not one of 'classes'")
        return self

    def label(self, span: Span) -> str | None:
        """The span's class, or None if it is no example of this task."""
        attributes = span.attributes
        if self.attribute not in attributes or span.concept not in (
            self.concepts or [span.concept]
        ):
            return None
        if attributes.get("valid") is False and self.attribute != "valid":
            return None
        value = value_name(attributes[self.attribute])
        for table in (self.negated if attributes.get("negated") is True else {}, self.classes):
            for name, values in table.items():
                if value in values:
                    return name
        if self.classes:
            known = ", ".join(value for values in self.classes.values() for value in values)
            raise BenchError(f"'{self.attribute}' must be one of {known}")
        return value

    def document_labels(self, note: Note) -> tuple[str, ...] | None:
        """The note's classes, or None if it is no example of this task."""
        own = set(note.labels or ())
        if self.labels:
            folded = {label.casefold() for label in own}
            own = {label for label in self.labels if label.casefold() in folded}
        found = sorted(own)
        if self.kind == "multi-label":
            return tuple(found)
        if len(found) > 1:
            raise BenchError(f"has {len(found)} labels of a single-label task")
        return tuple(found) or None


class Synthetic(Definition):
    generator: str
    patients: PositiveInt
    corpus_patients: PositiveInt


class Download(Definition):
    url: Annotated[str, Field(pattern=r"^https?://.+/[\w][\w.-]*$")]
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


def _folder_beside_suite(metric: str, info: ValidationInfo) -> str:
    """A metric that is no path from the suite's file stays a name on the Hub."""
    path = info.context and (info.context.parent / metric).absolute()
    return str(path) if path and path.exists() else metric


class SuiteDefinition(Definition):
    description: str = ""
    credit: str = ""
    seed: NonNegativeInt = 0
    cap: PositiveInt | None = None
    """At most this many examples per patient, concept, task and label."""
    data: RelativePath | None = None
    corpus: RelativePath | None = None
    reader: Literal["notes", "negex", "openi"] = "notes"
    downloads: tuple[Download, ...] = ()
    synthetic: Synthetic | None = None
    baselines: tuple[Baseline, ...] = ("majority",)
    metrics: tuple[Annotated[str, AfterValidator(_folder_beside_suite)], ...] = ()
    tasks: dict[str, TaskDefinition] = {}
    """Empty for a task per span attribute, and one for the notes' labels."""
    concepts: dict[str, Concept] = {}


def read_suite_definition(name: str) -> tuple[Path, SuiteDefinition]:
    known = find_definitions("tasks")
    path = find_definition(name, known, "suite")
    definition = read_extending(path, SuiteDefinition, known)
    if definition.concepts:
        raise_problems(
            [
                f"{locate(path, ['tasks', task_name, key])}: {cause}"
                for task_name, task in definition.tasks.items()
                if task.kind == "span"
                for key, cause in _against_ontology(task, definition.concepts)
            ]
        )
    return path, definition


def suite_ontology(name: str | None) -> Ontology:
    path, definition = read_suite_definition(name or DEFAULT_SUITE)
    if not definition.concepts:
        raise BenchError(f"{path}: the suite has no [concepts], so there is nothing to mark")
    return definition.concepts


def _against_ontology(task: TaskDefinition, concepts: dict[str, Concept]) -> list[tuple[str, str]]:
    if unknown := [concept for concept in task.concepts if concept not in concepts]:
        return [("concepts", f"'{concept}' is not a concept of this suite") for concept in unknown]
    allowed = {"false", "true"} if task.attribute in FLAGS else set()
    for concept in task.concepts or concepts:
        allowed.update(concepts[concept].attributes.get(task.attribute, ()))
    if not allowed:
        return [("attribute", f"none of the task's concepts has '{task.attribute}'")]
    return [
        (key, f"'{value}' is not one of {', '.join(sorted(allowed))}")
        for key, table in (("classes", task.classes), ("negated", task.negated))
        for values in table.values()
        for value in values
        if value not in allowed
    ]


def implied_tasks(notes: Sequence[Note]) -> dict[str, TaskDefinition]:
    """A task per span attribute, named after it, and the task `labels` if notes have some."""
    names = {name for note in notes for span in note.spans for name in span.attributes}
    tasks = {name: TaskDefinition(attribute=name) for name in sorted(names)}
    if any(note.labels for note in notes):
        if "labels" in tasks:
            raise BenchError("A span attribute is named 'labels'. Name the tasks in a suite file.")
        tasks["labels"] = TaskDefinition(kind="multi-label")
    return tasks


def may_be_free_text(names: Collection[str]) -> bool:
    return len(names) > _MOST_CLASSES or any(len(name) > _LONGEST_CLASS for name in names)


def undeclared_class_problem(classes: Sequence[str]) -> str | None:
    """Why values that no definition lists should not be taken as classes, if there is a reason."""
    if may_be_free_text(classes):
        return (
            f"has over {_MOST_CLASSES} classes, or one of over {_LONGEST_CLASS} characters. That "
            "looks like free text, which must not reach a board; if it is not, list them in a "
            "suite file"
        )
    spellings = defaultdict(list)
    for name in classes:
        spellings[name.casefold()].append(name)
    if any(len(names) > 1 for names in spellings.values()):
        return "has classes that differ only in letter case; spell each one way"
    return None

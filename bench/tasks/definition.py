"""A suite as its TOML file states it, or as a file of notes implies it."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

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
from bench.notes.ontology import FLAGS, Concept

Baseline = Literal["majority", "bag-of-words"]
Classes = dict[str, tuple[str, ...]]
"""A class, and the attribute values that count as it."""

# Class names go on the board. Past these limits an attribute is likelier to be free text.
_MOST_CLASSES = 30
_LONGEST_CLASS = 48


class TaskDefinition(Definition):
    attribute: str
    concepts: tuple[str, ...] = ()
    """Empty for all concepts."""
    classes: Classes = {}
    """Empty when each value is its own class."""
    negated: Classes = {}
    """Takes the place of `classes` for these values of a negated span."""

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


class Synthetic(Definition):
    generator: str
    patients: PositiveInt
    corpus_patients: PositiveInt


class Download(Definition):
    url: Annotated[str, Field(pattern=r"^https?://.+/[\w][\w.-]*$")]
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class SuiteDefinition(Definition):
    description: str = ""
    credit: str = ""
    seed: NonNegativeInt = 0
    cap: PositiveInt | None = None
    """At most this many examples per patient, concept, task and label."""
    data: RelativePath | None = None
    corpus: RelativePath | None = None
    reader: Literal["notes", "negex"] = "notes"
    downloads: tuple[Download, ...] = ()
    synthetic: Synthetic | None = None
    baselines: tuple[Baseline, ...] = ("majority",)
    metrics: tuple[str, ...] = ()
    tasks: dict[str, TaskDefinition] = {}
    """Empty for a task per span attribute."""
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
                for key, cause in _against_ontology(task, definition.concepts)
            ]
        )
    return path, definition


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
    """A task per span attribute, named after it."""
    names = {name for note in notes for span in note.spans for name in span.attributes}
    return {name: TaskDefinition(attribute=name) for name in sorted(names)}


def undeclared_class_problem(classes: Sequence[str]) -> str | None:
    """Why values that no definition lists should not be taken as classes, if there is a reason."""
    if len(classes) > _MOST_CLASSES or any(len(name) > _LONGEST_CLASS for name in classes):
        return (
            f"has over {_MOST_CLASSES} classes, or one of over {_LONGEST_CLASS} characters. That "
            "looks like free text, which must not reach a board; if it is not, list the classes "
            "in a suite file"
        )
    spellings = defaultdict(list)
    for name in classes:
        spellings[name.casefold()].append(name)
    if any(len(names) > 1 for names in spellings.values()):
        return "has classes that differ only in letter case; spell each one way"
    return None

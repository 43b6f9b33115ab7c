"""Span tasks: give a marked mention one class, taken from one of its attributes."""

from collections.abc import Sequence

from bench.digests import derive_seed
from bench.errors import BenchError
from bench.notes.note import Note, Span, value_name
from bench.notes.ontology import FLAGS, Ontology
from bench.tasks.definition import TaskDefinition
from bench.tasks.kinds import TaskKind, Unit


def _spans(notes: Sequence[Note], seed: int) -> list[tuple[Note, Span]]:
    return sorted(
        ((note, span) for note in notes for span in note.spans),
        key=lambda pair: derive_seed(seed, pair[0].id, pair[1].start, pair[1].end, pair[1].concept),
    )


class Kind(TaskKind):
    """An example is a span of one of the task's concepts that has the task's attribute."""

    unit = Unit("span", (), _spans, notices=lambda notes, tasks: ())
    needs_spans = True
    one_window_a_row = True

    def check(self, task: TaskDefinition) -> None:
        if task.labels:
            raise ValueError("'labels' needs a 'kind': single-label or multi-label")
        if not task.attribute:
            raise ValueError("missing key 'attribute'")
        for table in (task.classes, task.negated):
            values = [value for listed in table.values() for value in listed]
            if twice := [value for value in values if values.count(value) > 1]:
                raise ValueError(f"the value '{twice[0]}' is listed twice")
        if task.classes and (stray := sorted(task.negated.keys() - task.classes.keys())):
            raise ValueError(f"'{stray[0]}' is under 'negated' but is not one of 'classes'")

    def label(self, task: TaskDefinition, note: Note, span: Span) -> tuple[str] | None:
        attributes, concepts = span.attributes, task.concepts or [span.concept]
        invalid = attributes.get("valid") is False and task.attribute != "valid"
        if invalid or task.attribute not in attributes or span.concept not in concepts:
            return None
        value = value_name(attributes[task.attribute])
        for table in (task.negated if attributes.get("negated") is True else {}, task.classes):
            for name, values in table.items():
                if value in values:
                    return (name,)
        if task.classes:
            known = ", ".join(value for values in task.classes.values() for value in values)
            raise BenchError(f"the span at {span.start}: '{task.attribute}' must be one of {known}")
        return (value,)

    def lists_classes(self, task: TaskDefinition, ontology: Ontology) -> bool:
        return bool(ontology or task.classes)

    def ontology_problems(self, task: TaskDefinition, ontology: Ontology) -> list[tuple[str, str]]:
        if unknown := [concept for concept in task.concepts if concept not in ontology]:
            return [("concepts", f"'{name}' is not a concept of this suite") for name in unknown]
        allowed = {"false", "true"} if task.attribute in FLAGS else set()
        for concept in task.concepts or ontology:
            allowed.update(ontology[concept].attributes.get(task.attribute, ()))
        if not allowed:
            return [("attribute", f"none of the task's concepts has '{task.attribute}'")]
        return [
            (key, f"'{value}' is not one of {', '.join(sorted(allowed))}")
            for key, table in (("classes", task.classes), ("negated", task.negated))
            for values in table.values()
            for value in values
            if value not in allowed
        ]

    def implied(self, notes: Sequence[Note]) -> dict[str, TaskDefinition]:
        """Return a task for each span attribute, named after it."""
        names = {name for note in notes for span in note.spans for name in span.attributes}
        return {name: TaskDefinition(attribute=name) for name in sorted(names)}

    def questions(self, note: Note) -> list[Span]:
        """Return the note's spans, without any labels that they came with."""
        return [Span(s.start, s.end, s.concept, discontinuous=s.discontinuous) for s in note.spans]

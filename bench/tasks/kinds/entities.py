"""Entity tasks: find the spans of a note, and give each its type."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bench.counts import agreeing, counted
from bench.digests import derive_seed
from bench.notes.note import Mention, Note, Span
from bench.notes.ontology import Ontology
from bench.notes.words import has_words
from bench.tasks import entities
from bench.tasks.answer import Answer
from bench.tasks.definition import TaskDefinition
from bench.tasks.examples import Task
from bench.tasks.kinds import Unit, multi_label


def _notes(notes: Sequence[Note], seed: int) -> list[tuple[Note, Span]]:
    readable = (note for note in notes if has_words(note.text))
    shuffled = sorted(readable, key=lambda note: derive_seed(seed, note.id))
    return [(note, Span(0, len(note.text), concept="")) for note in shuffled]


def _gold(task: TaskDefinition, note: Note) -> list[Span]:
    """Return the note's entities of the task's concepts, each with its type as its concept."""
    types = {concept: name for name, listed in task.classes.items() for concept in listed}
    types |= {concept: concept for concept in task.concepts}
    found = entities.entities_of(note)
    if not types:
        return found
    return [replace(span, concept=types[span.concept]) for span in found if span.concept in types]


def _notices(notes: Sequence[Note], tasks: Sequence[TaskDefinition]) -> Iterator[str]:
    """Yield what the tasks leave out or cannot score. Only listed concepts are named."""
    readable = [note for note in notes if has_words(note.text)]
    if empty := len(notes) - len(readable):
        yield f"empty notes left out: {empty:,}."
    if bare := sum(not note.spans for note in readable):
        lack = agreeing(bare, "has no span, and counts", "have no span, and count")
        yield f"{bare:,} of {counted(len(readable), 'note')} {lack} as having no entity."
    seen = {span.concept for note in readable for span in note.spans}
    for task in tasks:
        if absent := [concept for concept in _listed(task) if concept not in seen]:
            yield f"no span has the concept {' or '.join(absent)}."
        counts = Counter[str]()
        for note in readable:
            counts.update(entities.span_obstacles(_gold(task, note), note.text))
        if counts["taggable"] < counts["all"]:
            found = counted(counts["all"], "entity", "entities")
            yield f"of {found}: {entities.describe_obstacles(counts)}."


def _listed(task: TaskDefinition) -> list[str]:
    return [*task.concepts, *(concept for listed in task.classes.values() for concept in listed)]


class Kind(multi_label.Kind):
    """An example is a whole note. Its `labels` say which types it has, and `spans` where."""

    unit = Unit("note", ("entities",), _notes, _notices)
    baselines = ("dictionary", "crf")
    finds_spans = True
    one_window_a_row = True

    def check(self, task: TaskDefinition) -> None:
        if task.attribute or task.labels or task.negated or (task.concepts and task.classes):
            raise ValueError("an entities task takes 'concepts' or 'classes', and no other key")
        if twice := [concept for concept, n in Counter(_listed(task)).items() if n > 1]:
            raise ValueError(f"the concept '{twice[0]}' is listed twice")

    def label(self, task: TaskDefinition, note: Note, span: Span) -> tuple[str, ...]:
        return tuple(sorted({entity.concept for entity in _gold(task, note)}))

    def spans(self, task: TaskDefinition, note: Note) -> list[Span]:
        return _gold(task, note)

    def lists_classes(self, task: TaskDefinition, ontology: Ontology) -> bool:
        return bool(ontology or _listed(task))

    def ontology_problems(self, task: TaskDefinition, ontology: Ontology) -> list[tuple[str, str]]:
        key = "classes" if task.classes else "concepts"
        unknown = (concept for concept in _listed(task) if concept not in ontology)
        return [(key, f"'{name}' is not a concept of this suite") for name in unknown]

    def implied(self, notes: Sequence[Note]) -> dict[str, TaskDefinition]:
        return {}

    def offered(self, notes: Sequence[Note]) -> dict[str, TaskDefinition]:
        marked = any(note.spans for note in notes)
        return {"entities": TaskDefinition(kind="entities")} if marked else {}

    def problem(self, task: Task) -> str | None:
        return None if task.classes else "has no entity"

    def gold(self, task: Task, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return the entities of the notes at `rows`, which must be in order, numbered as those."""
        own = task.spans[np.isin(task.spans[:, entities.NOTE], rows)]
        own[:, entities.NOTE] = rows.searchsorted(own[:, entities.NOTE])
        return own

    def answers(self, task: Task, rows: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.equal.outer(self.gold(task, rows)[:, entities.TYPE], np.arange(len(task.classes)))

    def attainable(self, task: Task, mentions: Sequence[Mention], rows: NDArray[np.int64]) -> int:
        tables = entities.by_note(task.spans, len(task.examples))
        texts = [mentions[example].text for example in task.examples]
        return sum(entities.obstacles(tables[row], texts[row])["taggable"] for row in rows)

    def seen(
        self,
        task: TaskDefinition,
        trained: Iterable[tuple[Mention, NDArray[np.int64]]],
        tested: Iterable[Mention],
        places: Mapping[str, NDArray[np.int64]],
    ) -> list[bool]:
        """Return whether each entity, gold or predicted, has the words of a training entity."""
        known = {
            note.text[start:end].casefold()
            for note, spans in trained
            for start, end in spans[:, [entities.START, entities.END]]
        }
        found = zip(tested, places["start"], places["end"], strict=True)
        return [note.text[start:end].casefold() in known for note, start, end in found]

    def questions(self, note: Note) -> list[Span]:
        return super().questions(note) if has_words(note.text) else []

    def replies(
        self,
        task: str,
        classes: Sequence[str],
        asked: Sequence[Span],
        predictions: NDArray[np.int64],
    ) -> Iterator[tuple[int, Answer]]:
        """Yield an answer for each entity that was found. A tagger gives no probabilities."""
        for row, start, end, type_ in predictions.tolist():
            yield row, Answer(task, (classes[type_],), {}, Span(start, end, classes[type_]))

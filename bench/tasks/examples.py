"""From notes and task definitions to labelled examples in patient folds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bench.digests import derive_seed, digest
from bench.errors import BenchError, raise_problems
from bench.notes.note import Note, Span
from bench.tasks.definition import TaskDefinition
from bench.tasks.folds import Stratum, deal_patients


@dataclass(frozen=True, slots=True)
class Mention:
    """A span in its note. Several tasks may share one."""

    text: str = field(repr=False)
    """The whole note."""
    start: int
    end: int
    concept: str
    origin: str = "a note"


@dataclass(frozen=True)
class Task:
    """A task's examples, as parallel arrays."""

    name: str
    classes: tuple[str, ...]
    examples: NDArray[np.int64]
    """Positions in the suite's mentions."""
    labels: NDArray[np.int64]
    patients: NDArray[np.int64]
    folds: NDArray[np.int64]

    def take(self, kept: NDArray[np.bool_]) -> Self:
        """Some of the examples, with the classes that occur among them."""
        present, labels = np.unique(self.labels[kept], return_inverse=True)
        return replace(
            self,
            classes=tuple(self.classes[label] for label in present),
            examples=self.examples[kept],
            labels=labels,
            patients=self.patients[kept],
            folds=self.folds[kept],
        )


@dataclass(frozen=True)
class Examples:
    mentions: tuple[Mention, ...]
    tasks: tuple[Task, ...]
    patients: tuple[str, ...] = field(repr=False)
    """Who each patient number is. Numbers follow the deal, so the first n are spread evenly."""


def patient_of(note: Note) -> str:
    """Without a patient id, each distinct text stands for a patient."""
    return f"text {digest(note.text)}" if note.patient is None else f"id {note.patient}"


def build_examples(
    notes: Sequence[Note], tasks: Mapping[str, TaskDefinition], cap: int | None, seed: int
) -> Examples:
    """Label, cap and split. The result does not depend on the order of notes or of spans."""
    spans = sorted(
        ((note, span) for note in notes for span in note.spans),
        key=lambda pair: derive_seed(seed, pair[0].id, pair[1].start, pair[1].end, pair[1].concept),
    )
    owners = [patient_of(note) for note, _ in spans]
    labelled = {name: _label(spans, owners, task, cap) for name, task in tasks.items()}

    shuffled = sorted(set(owners), key=lambda owner: derive_seed(seed, owner))
    rank = {owner: number for number, owner in enumerate(shuffled)}
    strata: dict[Stratum, set[int]] = defaultdict(set)
    for name, labels in labelled.items():
        for index, label in labels.items():
            strata[name, spans[index][1].concept, label].add(rank[owners[index]])
    fold_of = {shuffled[number]: fold for number, fold in deal_patients(strata).items()}
    number_of = {owner: number for number, owner in enumerate(fold_of)}

    def task(name: str, labels: dict[int, str]) -> Task:
        classes = tuple(sorted(set(labels.values())))
        code = {label: position for position, label in enumerate(classes)}
        columns = (
            list(labels),
            [code[label] for label in labels.values()],
            [number_of[owners[index]] for index in labels],
            [fold_of[owners[index]] for index in labels],
        )
        return Task(name, classes, *(np.array(column, dtype=np.int64) for column in columns))

    return Examples(
        mentions=tuple(Mention(n.text, s.start, s.end, s.concept, n.origin) for n, s in spans),
        tasks=tuple(task(name, labels) for name, labels in labelled.items()),
        patients=tuple(fold_of),
    )


def _label(
    spans: Sequence[tuple[Note, Span]], owners: Sequence[str], task: TaskDefinition, cap: int | None
) -> dict[int, str]:
    """The class of each example. Spans come shuffled, so the first `cap` are a random draw."""
    labels, problems = {}, []
    taken: dict[tuple[str, str, str], int] = defaultdict(int)
    for index, (note, span) in enumerate(spans):
        try:
            label = task.label(span)
        except BenchError as error:
            problems.append(f"{note.origin}: the span at {span.start}: {error}")
            continue
        if label is not None:
            group = (owners[index], span.concept, label)
            taken[group] += 1
            if cap is None or taken[group] <= cap:
                labels[index] = label
    raise_problems(sorted(problems))
    return labels

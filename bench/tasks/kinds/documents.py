"""What single-label and multi-label tasks share: an example is a whole note."""

from collections.abc import Iterator, Sequence

from bench.counts import counted
from bench.digests import derive_seed
from bench.notes.note import Note, Span
from bench.notes.ontology import Ontology
from bench.tasks.definition import TaskDefinition
from bench.tasks.kinds import TaskKind, Unit


def _documents(notes: Sequence[Note], seed: int) -> list[tuple[Note, Span]]:
    labelled = (note for note in notes if note.labels is not None and note.text.strip())
    shuffled = sorted(labelled, key=lambda note: derive_seed(seed, note.id))
    return [(note, Span(0, len(note.text), concept="")) for note in shuffled]


def _notices(notes: Sequence[Note], tasks: Sequence[TaskDefinition]) -> Iterator[str]:
    """Yield what the tasks leave out. Only labels that a definition lists are named."""
    stated = [task.labels for task in tasks]
    labelled = [note for note in notes if note.labels is not None]
    if unlabelled := len(notes) - len(labelled):
        yield f"{_notes_are(unlabelled)} unlabelled and left out. An empty list means no finding."
    if empty := sum(not note.text.strip() for note in labelled):
        yield f"{_notes_are(empty)} empty and left out."
    listed = {label.casefold(): label for labels in stated for label in labels}
    found = [(note, {label.casefold() for label in note.labels or ()}) for note in labelled]
    if all(stated) and (stray := [note for note, own in found if own - listed.keys()]):
        # In a folder, the names of the files are the notes' ids.
        one_file = len({note.origin.rpartition(":")[0] or note.origin for note in notes}) == 1
        first = f"the first is at {stray[0].origin}" if one_file else "`bench check` counts them"
        yield (
            f"warning: {_notes_are(len(stray))} given a label that no task lists; it is ignored. "
            f"Check its spelling; {first}."
        )
    seen = {label for note, own in found if note.text.strip() for label in own}
    if absent := [label for folded, label in listed.items() if folded not in seen]:
        yield f"no note has the label {' or '.join(absent)}, so it is left out."


def _notes_are(count: int) -> str:
    return counted(count, "note is", "notes are")


class DocumentKind(TaskKind):
    """Labels a note with those of its labels that the task lists, in any letter case."""

    unit = Unit("document", ("documents",), _documents, _notices)

    def check(self, task: TaskDefinition) -> None:
        if task.attribute or task.concepts or task.classes or task.negated:
            raise ValueError(f"a {task.kind} task takes 'labels' and no other key")

    def label(self, task: TaskDefinition, note: Note, span: Span) -> tuple[str, ...] | None:
        own = set(note.labels or ())
        if task.labels:
            folded = {label.casefold() for label in own}
            own = {label for label in task.labels if label.casefold() in folded}
        return tuple(sorted(own))

    def lists_classes(self, task: TaskDefinition, ontology: Ontology) -> bool:
        return bool(task.labels)

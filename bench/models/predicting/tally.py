"""What one pass of a fitted model over notes read and left out, and the notices that follow."""

from collections import Counter
from collections.abc import Iterator, Sequence

from bench.counts import counted
from bench.errors import BenchError
from bench.models.manifest import Manifest
from bench.notes.note import Note
from bench.tasks.answer import Answer
from bench.tasks.kinds import task_kind


class Tally:
    """Counts one pass over notes.

    Attributes:
        given_spans: Whether span tasks take the notes' own spans, and no entities are found.
        needs_spans: Whether notes without spans are of no use to this pass.
        read: By kind of task, the examples that had text for the tokenizer.
        too_long: By kind of task, the examples whose end was not read.
    """

    def __init__(self, manifest: Manifest, given_spans: bool) -> None:
        self.manifest, kinds = manifest, {name: task_kind(name) for name in manifest.ways}
        self._on_spans = [head for head in manifest.heads if head.concepts]
        if given_spans and not self._on_spans:
            raise BenchError("The model has no task that classifies spans, so it takes none.")
        self.given_spans = given_spans or not any(kind.finds_spans for kind in kinds.values())
        self._on_notes = [
            name
            for name, kind in kinds.items()
            if not (kind.needs_spans or (kind.finds_spans and given_spans))
        ]
        self.needs_spans = given_spans or not self._on_notes
        self.notes = self.spans = self._own_spans = 0
        self.read, self.too_long, self._answers = Counter[str](), Counter[str](), Counter[str]()

    def classifies_any(self, note: Note) -> bool:
        """Say whether some span task applies to one of the note's own spans."""
        return any(head.applies_to(s.concept) for s in note.spans for head in self._on_spans)

    def see(self, note: Note, answers: Sequence[Answer], spans: int) -> None:
        """Count a note, its `answers`, and the `spans` that those are about."""
        self.notes, self.spans = self.notes + 1, self.spans + spans
        self._own_spans += len(note.spans)
        self._answers.update(answer.task for answer in answers)

    def notices(self) -> Iterator[str]:
        """Yield what the user should know of the predictions. None names a note or a class."""
        if self.manifest.synthetic:
            yield "This model was fitted on synthetic notes. Expect many errors on real ones."
        if blank := max((self.notes - self.read[kind] for kind in self._on_notes), default=0):
            yield f"No prediction for {counted(blank, 'note')} with no text that the model reads."
        if too_long := max(self.too_long.values(), default=0):
            yield (
                f"Only the start of {counted(too_long, 'long note')} decided the labels, as in "
                "training. The protocol's `documents.length` and `documents.chunks` set how much."
            )
        if not self._on_spans:
            return
        if not self.given_spans and self._own_spans:
            yield (
                "Span tasks classified the entities that were found, and the notes' own spans are "
                "left out. --given-spans classifies those instead."
            )
        if self.given_spans and (left := self._own_spans - self.spans):
            yield f"Left out {counted(left, 'span')} that no task of the model can classify."
        if idle := [head.task for head in self._on_spans if not self._answers[head.task]]:
            yield f"No span was of a concept that these tasks classify: {', '.join(idle)}."

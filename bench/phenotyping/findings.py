"""Stream notes through a fitted model: each mention, with the attributes that it is given."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from bench.models.manifest import attributes_of
from bench.models.phenotyper import Phenotyper, Probabilities
from bench.notes.note import Mention, Note, Span
from bench.phenotyping.cues import guessed

_MENTIONS_AT_ONCE = 512
_CHARACTERS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Finding:
    """A mention that the model took to be valid, with its predictions."""

    note: Note
    span: Span
    """With the model's attributes, less those that it can only have guessed."""
    probabilities: Probabilities

    def json_line(self) -> str:
        note, span = self.note, self.span
        record = {
            "note": note.id,
            "patient": note.patient,
            "date": note.date and note.date.isoformat(),
            "start": span.start,
            "end": span.end,
            "text": note.text[span.start : span.end],
            "concept": span.concept,
            "attributes": span.attributes,
            "probabilities": {
                task: {name: round(p, 4) for name, p in classes.items()}
                for task, classes in self.probabilities.items()
            },
        }
        return json.dumps(record) + "\n"


def findings(model: Phenotyper, notes: Iterable[Note], tally: Counter[str]) -> Iterator[Finding]:
    """Yield the notes' valid spans in order, counting in `tally` what was read and left out."""
    heads = model.manifest.heads
    for batch in _batches(notes, model.manifest.concepts, tally):
        mentions = [Mention(n.text, s.start, s.end, s.concept, n.origin) for n, s in batch]
        for (note, span), found in zip(batch, model.predict(mentions), strict=True):
            best = {task: max(p, key=p.__getitem__) for task, p in found.items()}
            if any(head.invalid and best.get(head.task) == head.invalid for head in heads):
                tally["invalid"] += 1
                continue
            tally["mentions"] += 1
            attributes = attributes_of(heads, best)
            for name in guessed(attributes, note.text, span.start, span.end, model.manifest.window):
                tally[f"guessed {name}"] += 1
                del attributes[name]
            yield Finding(note, replace(span, attributes=attributes), found)


def _batches(
    notes: Iterable[Note], concepts: Mapping[str, object], tally: Counter[str]
) -> Iterator[list[tuple[Note, Span]]]:
    batch: list[tuple[Note, Span]] = []
    characters = 0
    for note in notes:
        known = [(note, span) for span in note.spans if span.concept in concepts]
        tally.update(
            notes=1,
            unknown=len(note.spans) - len(known),
            unplaced=note.patient is None or note.date is None,
        )
        batch += known
        characters += len(note.text) if known else 0
        if len(batch) >= _MENTIONS_AT_ONCE or characters >= _CHARACTERS_AT_ONCE:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch

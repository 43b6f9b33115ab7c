"""The unlabelled notes that pretraining reads. No annotated patient is among them."""

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from bench.counts import agreeing, counted
from bench.digests import digest
from bench.errors import BenchError, Notify
from bench.notes.consistency import patient_core
from bench.notes.in_memory import Notes
from bench.notes.note import Note
from bench.notes.reading import read_corpus
from bench.synthetic.generators import Generator
from bench.tasks.examples import patient_of, wording

_READ = ("id", "text", "patient", "date", "line", "date-order", "encoding")
_UNREAD = ("labels", "spans", "start", "concept", "mention")


@dataclass(frozen=True)
class Corpus:
    """The notes to pretrain on, with a name for messages and a digest of their content."""

    name: str
    digest: str
    notes: Callable[[], Iterator[Note]]
    """Streams the same notes on each call."""
    may_overlap: bool = False
    """Whether missing or differing ids may have left notes of labelled patients in it."""

    def texts(self, held_out_share: float) -> Iterator[tuple[str, bool]]:
        """Yield each text, and whether its patient is held out: one in 20 for a share of .05."""
        held_out: dict[str, bool] = {}
        for note in self.notes():
            seen = len(held_out)
            due = math.ceil((seen + 1) * held_out_share) > math.ceil(seen * held_out_share)
            yield note.text, held_out.setdefault(patient_of(note), due)


def generated_corpus(generator: Generator, patients: int, seed: int) -> Corpus:
    """Return a corpus of the synthetic notes of `patients` patients."""
    return Corpus(
        name=f"The generated corpus of {patients:,} patients",
        digest=digest(generator.digest, patients, seed),
        notes=lambda: generator.notes(patients, seed, "clinic"),
    )


def file_corpus(
    path: Notes,
    annotated: Sequence[Note],
    notify: Notify,
    columns: Mapping[str, str] | None = None,
    reader: str = "",
) -> Corpus:
    """Return a corpus of the notes in `path`, without the patients and texts of `annotated`."""
    # `columns` also describes the labelled notes, whose further columns a corpus lacks.
    own = {ours: theirs for ours, theirs in (columns or {}).items() if ours in _READ}
    notes = partial(read_corpus, path, reader=reader, columns=own | dict.fromkeys(_UNREAD, ""))
    texts = {wording(note.text) for note in annotated}
    patients = {patient_core(note.patient) for note in annotated if note.patient is not None}
    if anonymous := {wording(note.text) for note in annotated if note.patient is None}:
        notify(
            "warning: some labelled notes have no patient id, so the corpus may hold other notes "
            "of their patients. Corpus patients who have one of those very texts are left out."
        )
        patients.update(
            patient_core(note.patient)
            for note in notes()
            if note.patient is not None and wording(note.text) in anonymous
        )

    def labelled(note: Note) -> bool:
        # Two exports may spell one patient 007 and 7, and leaving out too many is the safe error.
        return note.patient is not None and patient_core(note.patient) in patients

    def admitted(note: Note) -> bool:
        return bool(note.text.strip()) and not labelled(note) and wording(note.text) not in texts

    content = hashlib.sha256()
    kept = dropped = unidentified = strangers = 0
    for note in notes(notify=notify):
        if admitted(note):
            content.update(_identity(note))
            kept += 1
            unidentified += note.patient is None
        else:
            dropped += 1
            strangers += bool(note.patient and note.text.strip() and not labelled(note))
    if not kept:
        raise BenchError(f"{path}: every note is blank or belongs to an annotated patient")
    if dropped:
        left_out = counted(dropped, "note that is", "notes that are")
        notify(f"{path}: left out {left_out} blank or of annotated patients.")
    if unidentified:
        notify(
            f"warning: {counted(unidentified, 'note')} of {path} "
            f"{agreeing(unidentified, 'has', 'have')} no patient id. Annotated texts are "
            "left out, but other notes of the same patients cannot be told and are pretrained on."
        )
    if strangers:
        notify(
            f"warning: {counted(strangers, 'note')} of {path} "
            f"{agreeing(strangers, 'has', 'have')} a labelled note's text under another "
            "patient id. If the two files number patients differently, the labelled patients' "
            "other notes are pretrained on, and scores come out too high."
        )

    def unchanged() -> Iterator[Note]:
        """Yield the notes; raise if the file changed since its digest, perhaps hours ago."""
        again = hashlib.sha256()
        for note in filter(admitted, notes()):
            again.update(_identity(note))
            yield note
        if again.digest() != content.digest():
            raise BenchError(f"{path}: changed during the run. Start the run again.")

    return Corpus(
        str(path), content.hexdigest(), unchanged, bool(anonymous or unidentified or strangers)
    )


def _identity(note: Note) -> bytes:
    return digest(patient_of(note), note.text).encode()

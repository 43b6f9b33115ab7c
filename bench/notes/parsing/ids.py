"""Keeps the ids of notes unique."""

from collections import Counter
from dataclasses import replace

from bench.notes.note import Note
from bench.notes.parsing.first_seen import FirstSeen
from bench.notes.source import NUMBERED, Records, Source


class UniqueIds:
    """Reports an id that comes twice in a split, and renames one that restarts in another."""

    def __init__(self, source: Source, first: FirstSeen) -> None:
        """`first` gets the origin and the split in which each id first came."""
        self._source, self._first = source, first

    def __len__(self) -> int:
        return len(self._first)

    def admit(self, note: Note) -> Note:
        """Return the note, with an id such as `test/7` if another split has a `7` already."""
        split = note.split or note.metadata.get("split")
        if split and note.id in self._first and self._first[note.id][1] not in (split, None):
            self._source.count("notes whose id another split has too, so their split is put first")
            note = replace(note, id=f"{split}/{note.id}")
        if note.id in self._first:
            earlier = _beside(self._first[note.id][0], note.origin)
            self._source.problem(note.origin, f"duplicate id, first {earlier}")
        self._first.setdefault(note.id, (note.origin, split))
        return note


def with_repeats(source: Source, records: Records) -> Records:
    """Yield the records, numbering the id of one that repeats an earlier id and text: `7/2`.

    Published corpora hold such repeats, and their published counts and scores include them.
    """
    seen: Counter[tuple[str, int]] = Counter()
    for origin, record in records:
        if record["id"] is not NUMBERED:
            seen[key := (record["id"], hash(record["text"]))] += 1
            if seen[key] > 1:
                source.count("documents that repeat an earlier id and text, and are kept")
                record["id"] = f"{record['id']}/{seen[key]}"
        yield origin, record


def _beside(earlier: str, origin: str) -> str:
    file, _, line = earlier.rpartition(":")
    return f"on line {line}" if file and origin.startswith(f"{file}:") else f"at {earlier}"

"""Warnings about valid notes that may not be what their owner meant. None quotes a cell."""

import datetime
import re
import unicodedata
from collections import defaultdict

from bench.counts import agreeing, counted
from bench.notes.note import Note
from bench.notes.parsing.cells import NULLS
from bench.notes.parsing.dates import has_year_last
from bench.notes.parsing.fields import plain
from bench.notes.parsing.first_seen import FirstSeen
from bench.notes.source import Source

_INSIDE_WORD = re.compile(r"(?<=[A-Za-z])[A-Za-z]")


def patient_core(patient: str) -> str:
    """Return a patient id without case, punctuation, leading zeros or a trailing `.0`."""
    return plain(patient.removesuffix(".0")).lstrip("0")


def _class_core(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


class ConsistencyChecks:
    """Collects statistics of notes as they are read, and warns of likely mistakes at the end."""

    def __init__(self, spellings: FirstSeen) -> None:
        """`spellings` gets a hash of how each patient's id was first written."""
        self._spellings, self._respelled = spellings, False
        self._classes: dict[str, set[str]] = defaultdict(set)
        self._spans = self._cut = 0
        self._stored_date = self._written_date = False

    def see(self, note: Note, date: object) -> None:
        """Record one note. `date` is its date as the file holds it, before parsing."""
        if patient := note.patient:
            first = self._spellings.setdefault(patient_core(patient), hash(patient))
            self._respelled |= first != hash(patient)
        self._classes["labels"].update(note.labels or ())
        for span in note.spans:
            self._spans += 1
            self._cut += any(_INSIDE_WORD.match(note.text, at) for at in (span.start, span.end))
            self._classes["concepts"].add(span.concept)
            for name, value in span.attributes.items():
                self._classes["attribute names"].add(name)
                if isinstance(value, str):
                    self._classes[f"attribute {name}"].add(value)
        self._stored_date |= isinstance(date, datetime.date)
        self._written_date |= isinstance(date, str) and has_year_last(date)

    def warn(self, source: Source) -> None:
        """Send `source` a warning for each inconsistency in the notes seen."""
        if self._respelled:
            source.tell(
                "warning: some patient ids differ only in letter case, punctuation or leading "
                "zeros. They count as different patients; if they are not, spell each one way."
            )
        for values in self._classes.values():
            if len(set(map(_class_core, values))) < len(values):
                source.tell(
                    "warning: some labels, concepts or attributes differ only in letter case, "
                    "spacing or a full stop. Spell each one way, or they may count as two."
                )
            for null in sorted(values.intersection(NULLS)):
                source.tell(
                    f"warning: '{null}' is read as a class. If it means no value, leave it empty."
                )
        if self._cut * 2 > self._spans:
            source.tell(
                f"warning: {self._cut:,} of {counted(self._spans, 'span')} "
                f"{agreeing(self._cut, 'starts or ends', 'start or end')} inside a word. "
                "Offsets count characters from 0, and the end is exclusive."
            )
        if self._stored_date and self._written_date:
            source.tell(
                "warning: some dates are stored as dates and some as text. A spreadsheet does "
                "that when it swaps days and months; check them against the original."
            )

"""Tells a link to a note, which annotation tools export in place of its text, from a note."""

import re

from bench.counts import agreeing, counted
from bench.notes.note import Note
from bench.notes.source import Source

NOT_THE_TEXT = (
    "the text is a link to a file, and links are not followed. Put each note's own text in its "
    "place; in Label Studio, import the texts as JSON or CSV tasks"
)

_LONGEST = 5000
_SUFFIX = r"\.(?:txt|text|md|html?|xml|jsonl?|csv|tsv|pdf|rtf|docx?|png|jpe?g|tiff?)(?:\.gz)?"
_SCHEME = r"[a-z][a-z0-9+-]+://"
_LABEL_STUDIO = r"(?:https?://[^\s/]+)?/(?:data/upload|data/local-files|storage-data|tasks/\d+)/"
_STORED = re.compile(
    rf"(?:(?!https?:){_SCHEME}|{_LABEL_STUDIO})\S+"
    rf"|(?:{_SCHEME}|{_LABEL_STUDIO}).+{_SUFFIX}(?:[?#]\S*)?",
    re.IGNORECASE,
)
_ADDRESS = re.compile(
    rf"https?://\S+|Binary/[\w.-]+|(?:\S+|(?:[a-z]:|\.{{0,2}})[/\\].+){_SUFFIX}", re.IGNORECASE
)


def is_stored_file(text: str) -> bool:
    """Return whether a text is only a link into a tool's storage, or to a document on a server."""
    return len(text) <= _LONGEST and bool(_STORED.fullmatch(text.strip()))


class AddressCheck:
    """Counts texts that are only a web address or a file's name, as a real message may be."""

    def __init__(self) -> None:
        self._notes = self._addresses = 0
        self._first = ""

    def see(self, note: Note) -> None:
        self._notes += bool(note.text)
        if len(note.text) <= _LONGEST and _ADDRESS.fullmatch(note.text.strip()):
            self._addresses += 1
            self._first = self._first or note.origin

    def finish(self, source: Source) -> None:
        """Record a problem if half of the texts are addresses, and warn if fewer are."""
        are = agreeing(self._addresses, "is", "are")
        count = f"{self._addresses:,} of {counted(self._notes, 'text')} {are}"
        if self._addresses and self._addresses * 2 >= self._notes:
            links = agreeing(self._addresses, "such a link", "such links")
            source.problem(self._first, f"{NOT_THE_TEXT}. {count} {links}")
        elif self._addresses:
            source.warn(
                f"Links in place of notes: {count} only a web address or a file's name. "
                "Links are not followed, so put the notes' own text there or leave them out."
            )

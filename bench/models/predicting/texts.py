"""Check the texts that a caller hands to `Model.predict`, and make notes of them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from bench.errors import BenchError, located
from bench.notes.note import Note


def checked_notes(texts: str | Note | Iterable[str | Note], *, need_spans: bool) -> Iterator[Note]:
    """Yield a note for each text. Raise `BenchError`, with its position, for one that is none."""
    items = [texts] if isinstance(texts, str | Note) else texts
    # Iterating over a table or a mapping would give its columns' names, as if they were notes.
    if isinstance(items, Mapping) or hasattr(items, "columns") or not isinstance(items, Iterable):
        raise BenchError(
            f"predict takes strings or Notes, not a {type(items).__name__}. Of a table, pass the "
            "column of texts."
        )
    for number, item in enumerate(items):
        with located(origin := f"texts[{number}]"):
            note = _checked(item, need_spans)
        yield replace(note, origin=note.origin or origin)


def _checked(item: object, need_spans: bool) -> Note:
    if isinstance(item, str) and need_spans:
        raise BenchError("span tasks classify given spans, so pass a bench.Note that has `spans`")
    note = item if isinstance(item, Note) else None
    text: object = note.text if note else item
    if not isinstance(text, str):
        raise BenchError(f"is a {type(text).__name__}, not a text")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise BenchError("holds half of a Unicode character") from None
    for span in note.spans if note else ():
        if not 0 <= span.start < span.end <= len(text):
            raise BenchError(f"{span.start} to {span.end} is no span of its {len(text)} characters")
    return note or Note("", text)

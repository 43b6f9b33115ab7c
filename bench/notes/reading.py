"""Notes from a file or folder in any format that we know."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from bench.errors import Notify, ignore
from bench.notes import jsonl
from bench.notes.note import Note
from bench.notes.ontology import Ontology


def read_notes(
    path: Path,
    ontology: Ontology | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    notify: Notify = ignore,
) -> Iterator[Note]:
    """Stream notes. `columns` maps our fields to the user's names for them."""
    return jsonl.read_notes(path, ontology)

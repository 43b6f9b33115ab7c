"""`bench convert`: write notes of any format that we read as JSON Lines."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bench.cli import options
from bench.cli.console import notify
from bench.cli.text_output import check_text_output
from bench.counts import counted


def command(
    path: Annotated[Path, Argument(metavar="PATH", help="A file or a folder of notes.")],
    out: Annotated[Path, Option(metavar="FILE.jsonl", help="The JSON Lines file to write.")],
    columns: options.Columns = "",
) -> None:
    """Convert notes and their annotations to JSON Lines."""
    from bench.notes.formats.jsonl import write_notes
    from bench.notes.note import Note
    from bench.notes.reading import read_notes

    check_text_output(out, ".jsonl", [path])
    seen: Counter[str] = Counter()

    def notes() -> Iterator[Note]:
        for note in read_notes(path, columns=options.parse_columns(columns), notify=notify):
            seen.update(spans=len(note.spans), anonymous=int(note.patient is None))
            yield note

    count = write_notes(out, notes())
    if seen["anonymous"]:
        notify(
            f"{path}: {counted(seen['anonymous'], 'note has', 'notes have')} no patient id. "
            "Scores are too high if one patient's notes land in different folds."
        )
    notify(f"Wrote {counted(count, 'note')} with {counted(seen['spans'], 'span')} to {out}")

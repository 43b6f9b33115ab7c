"""A row's mistakes as CSV: one line for each."""

from bench.analysis.errors.mistakes import Mistake, Review
from bench.analysis.outputs import spreadsheet

WARNING = "PRIVATE: this file holds note text"
"""The first column's heading. A line above the headings would break a plain reader."""

_COLUMNS = (
    *("task", "label", "gold", "predicted", "category", "confidence", "shared_by"),
    *("likely_label_error", "mention", "counterpart", "text", "note", "origin", "start", "end"),
    *("seed", "example", "rare_classes"),
)
_LONGEST_CELL = 30_000
"""A cell of Excel holds 32,767 characters."""


def document(review: Review) -> bytes:
    """Return the CSV file."""
    return spreadsheet([(WARNING, *_COLUMNS), *map(_cells, review.mistakes)])


def _cells(mistake: Mistake) -> list[object]:
    line, text, places = mistake.line, mistake.note.text, mistake.detail.places
    start, end = places[0][:2] if places else (None, None)
    return [
        *("private", line.task, line.label, line.gold, line.predicted, mistake.detail.category),
        None if mistake.confidence is None else round(mistake.confidence, 6),
        *(mistake.shared_by, mistake.likely_label_error),
        text[start:end] if places else None,
        " | ".join(f"{other.name}: {text[other.start : other.end]}" for other in places[1:]),
        text[slice(*mistake.window(_LONGEST_CELL))],
        *(mistake.note.id, mistake.note.origin, start, end, mistake.seed, line.example),
        " | ".join(f"{alias} is {name}" for alias, name in mistake.aliases.items()),
    ]

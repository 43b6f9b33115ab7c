"""The NegEx test kit (Chapman et al.): one physician-labelled mention a row, without offsets."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from bench.errors import BenchError, Notify, raise_problems
from bench.notes.note import Note, Span, Value

NEGATION_FILE = "Annotations-1-120.txt"
TEMPORALITY_FILE = "rsAnnotations-1-120-random.txt"
CONCEPT = "condition"
_NEGATION = ("Affirmed", "Negated")
_TEMPORALITY = ("Historical", "Not particular", "Recent")


def read_negex(folder: Path, notify: Notify) -> list[Note]:
    """A note per row, with the report as its patient. Capitals mark the span, so they go."""
    times = defaultdict(set)
    for _, row in _rows(folder, TEMPORALITY_FILE, 4, _TEMPORALITY):
        times[_plain(row[1]), _plain(row[2])].add(row[4])
    notes: list[Note] = []
    lost = 0
    for origin, (report, concept, sentence, negation) in _rows(folder, NEGATION_FILE, 3, _NEGATION):
        match = _find(concept, sentence)
        if match is None:
            lost += 1
            continue
        attributes: dict[str, Value] = {"negation": negation}
        # The files share no row id. Where twin rows disagree, the mention stays unlabelled.
        if len(time := times[_plain(concept), _plain(sentence)]) == 1:
            (attributes["temporality"],) = time
        span = Span(match.start(), match.end(), CONCEPT, attributes)
        notes.append(Note(str(len(notes)), sentence.lower(), report, spans=(span,), origin=origin))
    if lost:
        notify(f"{lost} NegEx rows are left out: their concept is not in their sentence.")
    return notes


def _find(concept: str, sentence: str) -> re.Match[str] | None:
    marked = r"\s+".join(map(re.escape, concept.upper().split()))
    for pattern in (rf"(?<![A-Za-z]){marked}(?![A-Za-z])", marked, f"(?i){marked}"):
        if marked and (match := re.search(pattern, sentence)):
            return match
    return None


def _plain(text: str) -> str:
    return " ".join(text.lower().split())


def _rows(
    folder: Path, name: str, label: int, values: tuple[str, ...]
) -> Iterator[tuple[str, list[str]]]:
    """Each row's origin and its cells up to column `label`, which must hold one of `values`."""
    places = (folder / name, folder / "negex.python" / name)
    path = next((place for place in places if place.is_file()), None)
    if path is None:
        raise BenchError(f"{folder}: expected a folder that holds the NegEx kit's {name}")
    problems = []
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file, delimiter="\t")
            for index, row in enumerate(filter(any, reader)):
                origin = f"{path}:{reader.line_num}"
                if len(row) > label and row[label] in values:
                    yield origin, row[: label + 1]
                elif index > 0:
                    problems.append(f"{origin}: column {label + 1} must be {' or '.join(values)}")
    except (UnicodeError, csv.Error):
        raise BenchError(f"{path}: not the kit's tab-separated text; download it again") from None
    raise_problems(problems)

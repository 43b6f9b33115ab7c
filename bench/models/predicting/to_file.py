"""`bench predict`: a file of notes in, and our JSON Lines with predicted labels and spans out."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.errors import BenchError, Notify
from bench.files import unfinished
from bench.models.predicting.model import Model, Prediction
from bench.models.predicting.tally import Tally
from bench.notes.formats.jsonl import to_record
from bench.notes.note import Note
from bench.notes.reading import read_notes
from bench.tasks.answer import Answer

_DIGITS = 6
_NOTES_BETWEEN_REPORTS = 64


def count_notes(path: Path, columns: Mapping[str, str], tally: Tally, notify: Notify) -> int:
    """Check and count the notes, so that a bad last line does not cost hours of predicting."""
    count, useful = 0, not tally.needs_spans
    for note in read_notes(path, columns=columns, notify=notify):
        count, useful = count + 1, useful or tally.classifies_any(note)
    if not useful:
        raise BenchError(
            f"{path}: the model classifies given spans, and no note has a span of its concepts. "
            "`bench extract` marks spans by patterns, and `bench phenotype` does both steps."
        )
    return count


def write_predictions(
    model: Model,
    path: Path,
    columns: Mapping[str, str],
    out: Path,
    tally: Tally,
    on_progress: Callable[[int], None],
) -> None:
    """Write a line for each note to `out`, which appears whole and only its owner can read.

    `on_progress` receives how many notes are done.
    """
    with unfinished(out) as partial:
        partial.touch(0o600)
        with partial.open("w", encoding="utf-8", newline="\n") as file:
            for note, prediction in model.stream(read_notes(path, columns=columns), tally):
                file.write(json.dumps(_record(note, prediction), ensure_ascii=False) + "\n")
                if tally.notes % _NOTES_BETWEEN_REPORTS == 0:
                    on_progress(tally.notes)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(out)


def _record(note: Note, prediction: Prediction) -> dict[str, Any]:
    predicted = replace(note, labels=prediction.labels, spans=prediction.spans)
    record = to_record(predicted)
    record.setdefault("spans", [])  # So that a script need not ask whether any were found.
    # A list, which the reader passes over. It would search an object for a patient and a date.
    return record | {"answers": [_answer(each) for each in prediction.answers]}


def _answer(answer: Answer) -> dict[str, Any]:
    record: dict[str, Any] = {"task": answer.task, "classes": answer.classes}
    if span := answer.span:
        record |= {"start": span.start, "end": span.end, "concept": span.concept}
    if answer.probabilities:
        record["probabilities"] = {c: round(p, _DIGITS) for c, p in answer.probabilities.items()}
    return record

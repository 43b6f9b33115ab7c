"""What one task of a fitted model says about a note, or about a span of it."""

from collections.abc import Mapping
from dataclasses import dataclass

from bench.notes.note import Span


@dataclass(frozen=True, slots=True)
class Answer:
    """One task's answer for a whole note or for a span, or one entity that it found.

    Attributes:
        task: The task's name.
        classes: What it predicts: one class, or any number for a multi-label task.
        probabilities: Of each of the task's classes. Empty for an entity. They are not calibrated.
        span: The span that was classified or found, without attributes. None for a whole note.
    """

    task: str
    classes: tuple[str, ...]
    probabilities: Mapping[str, float]
    span: Span | None = None

"""From notes to labelled examples, for each kind of task.

A kind is a name in `KINDS`, and a module of that name in each of `bench.tasks.kinds`,
`bench.training.kinds` and `bench.leaderboards.kinds`. Each module has a class `Kind`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from itertools import compress
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator

from bench.errors import suggestion
from bench.notes.note import Mention, Note, Span
from bench.notes.ontology import Ontology
from bench.tasks.answer import Answer

if TYPE_CHECKING:
    from bench.tasks.definition import TaskDefinition
    from bench.tasks.examples import Task

KINDS = ("span", "single-label", "multi-label", "entities")
"""Register a new kind here."""
DEFAULT_KIND = "span"


@dataclass(frozen=True)
class Unit:
    """What one example is. Kinds that share a unit share its mentions and their windows.

    Attributes:
        name: For messages, in the singular.
        section: The path to the protocol's section for such tasks; empty for its top level.
        find: Takes the notes and the suite's seed. Returns every candidate example, shuffled.
        notices: Takes the notes and the unit's tasks. Yields what the tasks leave out.
    """

    name: str
    section: tuple[str, ...]
    find: Callable[[Sequence[Note], int], list[tuple[Note, Span]]]
    notices: Callable[[Sequence[Note], Sequence["TaskDefinition"]], Iterable[str]]


class TaskKind(ABC):
    """How a kind of task is defined and labelled. By default an example has exactly one class.

    Attributes:
        unit: What one example is, and how to find the candidates in the notes.
        baselines: Those that run on such a task when no suite file names any.
        finds_spans: Whether only the notes with `spans` have anything to score.
        needs_spans: Whether a fitted model is asked about a note's spans, and not the whole note.
        one_window_a_row: Whether a batch has as many windows as rows, which bounds its memory.
    """

    unit: Unit
    finds_spans = False
    needs_spans = False
    one_window_a_row = False
    baselines: tuple[str, ...] = ("majority", "bag-of-words")

    @abstractmethod
    def check(self, task: "TaskDefinition") -> None:
        """Raise `ValueError` if `task` lacks a key that this kind needs, or has another kind's."""

    @abstractmethod
    def label(self, task: "TaskDefinition", note: Note, span: Span) -> tuple[str, ...] | None:
        """Return the classes of `span` in `note`, or None if it is no example of `task`.

        Raise `BenchError` for a bad label. The caller adds the note's file and line.
        """

    def spans(self, task: "TaskDefinition", note: Note) -> list[Span]:
        """Return the spans that `task` is to find in `note`, each with its class as its concept."""
        return []

    @abstractmethod
    def lists_classes(self, task: "TaskDefinition", ontology: Ontology) -> bool:
        """Say whether `task` or the suite's `ontology` lists the classes, so none is free text."""

    def ontology_problems(
        self, task: "TaskDefinition", ontology: Ontology
    ) -> list[tuple[str, str]]:
        """Return each key of `task` that contradicts the suite's `ontology`, with the cause."""
        return []

    def implied(self, notes: Sequence[Note]) -> dict[str, "TaskDefinition"]:
        """Return the tasks of this kind that `notes` give when no suite names any, by name."""
        return {}

    def offered(self, notes: Sequence[Note]) -> dict[str, "TaskDefinition"]:
        """Return further tasks, which run if they are named or if `notes` imply no other."""
        return {}

    def problem(self, task: "Task") -> str | None:
        """Return why the labels of `task` leave nothing to learn, or None if they do not."""
        if not task.classes:
            return f"has no labelled {self.unit.name}"
        return "has only one class" if task.counts().min() == len(task.labels) else None

    def gold(self, task: "Task", rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return the right answers for the examples at `rows`, as the board's kind reads them."""
        return task.labels[rows]

    def answers(self, task: "Task", rows: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Return [answers, classes]: the classes of each thing that is scored at `rows`."""
        return task.indicators(rows)

    def attainable(
        self, task: "Task", mentions: Sequence[Mention], rows: NDArray[np.int64]
    ) -> int | None:
        """Return how many of the `answers` at `rows` a model could get right; None for all."""
        return None

    def seen(
        self,
        task: "TaskDefinition",
        trained: Iterable[tuple[Mention, NDArray[np.int64]]],
        tested: Iterable[Mention],
        places: Mapping[str, NDArray[np.int64]],
    ) -> list[bool]:
        """Return whether the deciding words of each stored prediction occurred in training.

        `trained` has each training example with its table of `spans`, and `tested` each
        prediction's example. `places` has the columns that say where in it a prediction is.
        """
        known = {mention.cues.get(task.attribute, "").casefold() for mention, _ in trained}
        return [mention.cues.get(task.attribute, "").casefold() in known for mention in tested]

    def encode(self, indicators: NDArray[np.bool_]) -> NDArray[np.int64]:
        """Return a task's `labels`, from `indicators` of shape [examples, classes]."""
        return indicators.nonzero()[1]

    def indicators(self, labels: NDArray[np.int64], classes: int) -> NDArray[np.bool_]:
        """Undo `encode`: return whether each example of `labels` has each of `classes` classes."""
        return np.equal.outer(labels, np.arange(classes))

    def questions(self, note: Note) -> list[Span]:
        """Return the parts of a new note that a fitted model is asked about."""
        return [Span(0, len(note.text), concept="")] if note.text.strip() else []

    def decide(self, probabilities: NDArray[np.float32]) -> NDArray[np.bool_]:
        """Return which classes are predicted, from `probabilities` of shape [examples, classes]."""
        return self.indicators(probabilities.argmax(1), probabilities.shape[1])

    def replies(
        self, task: str, classes: Sequence[str], asked: Sequence[Span], predictions: NDArray[Any]
    ) -> Iterator[tuple[int, Answer]]:
        """Yield the answers in a model's `predictions`, each with its position in `asked`."""
        rows = zip(asked, self.decide(predictions).tolist(), predictions.tolist(), strict=True)
        for row, (span, chosen, chances) in enumerate(rows):
            names, by_class = compress(classes, chosen), dict(zip(classes, chances, strict=True))
            yield row, Answer(task, tuple(names), by_class, span if self.needs_spans else None)


@cache
def load_kind(package: str, name: str) -> Any:
    """Return the `Kind` of the module in `package` that is named after a kind."""
    return import_module(f"{package}.{name.replace('-', '_')}").Kind()


def task_kind(name: str) -> TaskKind:
    """Return how the kind `name` is defined and labelled."""
    kind: TaskKind = load_kind(__name__, name)
    return kind


def _known(name: str) -> str:
    if name not in KINDS:
        raise ValueError(f"not a kind of task. {suggestion(name, KINDS)}")
    return name


KindName = Annotated[str, AfterValidator(_known)]

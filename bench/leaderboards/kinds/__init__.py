"""From probabilities to stored predictions, and from those to counts, for each kind of task."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.errors import BenchError
from bench.leaderboards.results import TaskRecord
from bench.stats import f1
from bench.stats.f1 import Booleans, Counts, Floats, Integers
from bench.tasks.kinds import load_kind

if TYPE_CHECKING:
    from bench.leaderboards.board import TaskScore
    from bench.leaderboards.scoring.outcomes import Outcomes


@dataclass(frozen=True)
class Examples:
    """One task's test examples, which every row must have predicted."""

    example: Integers
    patient: Integers
    fold: Integers
    gold: Integers
    """Numbers among the kind's `line_classes`, in the shape that its `arrange` gives."""
    offsets: Integers = field(default_factory=lambda: np.zeros((0, 2), dtype=np.int64))
    """The start and the end of each, where several share an `example`."""

    def same_as(self, other: "Examples") -> bool:
        return all(map(np.array_equal, vars(self).values(), vars(other).values()))


class BoardKind:
    """How a kind of task is stored and scored. By default an example has one line and one class."""

    measure = "macro-F1"
    pools_classes = False
    """Whether the score is a micro-average, for which all classes' counts are added up."""
    columns: tuple[pa.Field, ...] = ()
    """Those that its lines have beyond `SCHEMA`'s. They say where in its example a line belongs."""
    by_label = False
    """Whether boards give the second paper's question, its tables by label, and AUCs."""
    class_heading = "Class"
    confusion_key = ""
    """Explains the confusion table on the page, if it is not gold classes by predicted ones."""

    def lines(
        self, classes: Sequence[str], gold: Integers, probabilities: np.ndarray
    ) -> tuple[Integers, dict[str, Any]]:
        """Turn a model's `probabilities` for examples with the labels `gold` into stored lines.

        Return each line's example, and the columns label, gold, predicted and probabilities.
        """
        names = np.array(classes, dtype=object)
        columns = {"label": None, "gold": names[gold], "predicted": names[probabilities.argmax(1)]}
        return np.arange(len(gold)), columns | {"probabilities": list(probabilities)}

    def line_classes(self, task: TaskRecord) -> Sequence[str]:
        """Return what the `gold` and `predicted` of a stored line of `task` may be."""
        return task.classes

    def tested(self, lines: pa.Table) -> int:
        """Return how many examples one seed's `lines` cover. It is the same for every row."""
        return int(pc.count_distinct(lines["example"]).as_py())

    def has_each_line_once(self, lines: pa.Table) -> bool:
        """Say whether one seed's `lines` are as many as their examples and labels call for."""
        labels = pc.count_distinct(lines["label"]).as_py()
        return bool(len(lines) == self.tested(lines) * max(1, labels))

    def decode(self, lines: pa.Table, task: TaskRecord) -> tuple[Examples, Integers, list[Floats]]:
        """Return one seed's examples, its predictions and, if AUCs need them, its probabilities."""
        (lines, shape), classes = self.arrange(lines, task), pa.array(self.line_classes(task))
        columns = [lines["example"], lines["patient"], lines["fold"]]
        columns += [pc.index_in(lines[name], classes) for name in ("gold", "predicted")]
        if any(column.null_count for column in columns):
            raise BenchError("a value is missing, or is not one of the task's classes.")
        *keys, gold, predicted = (column.to_numpy().reshape(shape) for column in columns)
        keys = [key.reshape(len(gold), -1) for key in keys]
        if any((key != key[:, :1]).any() for key in keys):
            raise BenchError(
                "an example must have one line for each label, of one patient and fold."
            )
        if not self.indicators(gold, len(task.classes)).any():
            raise BenchError("no tested document has any label, so there is no F1.")
        example, patient, fold = (key[:, 0] for key in keys)
        if (example[1:] == example[:-1]).any():
            raise BenchError("an example has two predictions.")
        chances = []
        if self.by_label:
            lengths = pc.list_value_length(lines["probabilities"]).to_numpy()
            values = pc.list_flatten(lines["probabilities"]).to_numpy().astype(np.float64)
            if (lengths != len(classes)).any() or not np.isfinite(values).all():
                raise BenchError("a probability is missing or is not a number.")
            chances = [self.class_probabilities(values.reshape(*shape, -1))]
        return Examples(example, patient, fold, gold), predicted, chances

    def answers(self, examples: Examples, predicted: Integers) -> tuple[Integers, Integers]:
        """Return the gold and the predicted value of each answer that a row is scored on."""
        return examples.gold, predicted

    def owners(self, examples: Examples, predicted: Integers) -> tuple[Integers, Integers]:
        """Return the patient and the fold of each of the `answers`."""
        return examples.patient, examples.fold

    def constant(self, by_fold: Counts, sizes: Integers) -> Booleans:
        """Return whether each fold's model gave all its `sizes` examples the same prediction."""
        return np.asarray(((by_fold.predicted == 0) | (by_fold.predicted == sizes[:, None])).all(1))

    def arrange(self, lines: pa.Table, task: TaskRecord) -> tuple[pa.Table, tuple[int, ...]]:
        """Return one seed's `lines` in order, and the shape of an array with a value for each.

        Its first axis is the examples. Raise `BenchError` if an example lacks some lines.
        """
        return lines, (len(lines),)

    def class_probabilities(self, stored: Floats) -> Floats:
        """Return [examples, classes], from `stored`: the lines' shape, then their classes."""
        return stored

    def claims(self, probabilities: Floats, gold: Integers) -> tuple[Floats, Booleans]:
        """Return each line's probability whose calibration is judged, and whether it came true.

        By default it is that of the predicted class.
        """
        return probabilities.max(1), probabilities.argmax(1) == gold

    def indicators(self, values: Integers, classes: int) -> Booleans:
        """Return whether each example has each of `classes` classes, from gold or predictions."""
        return f1.indicators(values, classes)

    def rarest(self, gold: Booleans) -> int:
        """Return how many examples the rarest answer has, from the indicators `gold`."""
        return int(gold.sum(0).min())

    def confusion(self, gold: Integers, predicted: Integers, classes: int) -> Integers:
        """Return the confusion table, which has a line for each of `classes` classes."""
        return f1.confusion(gold, predicted, classes)

    def confusion_line(self, number: int, classes: int) -> tuple[str, list[tuple[str, bool]]]:
        """Return the prefix of its line `number`; and each cell's heading, and if it is a hit."""
        return f"{number + 1}. ", [(f"→{n + 1}", n == number) for n in range(classes)]

    def score(
        self, common: "TaskScore", outcomes: "Outcomes", task: TaskRecord, row: str
    ) -> "TaskScore":
        """Return the scores of `row` on `task`: those `common` to all kinds, and its own."""
        return common


def board_kind(name: str) -> BoardKind:
    """Return how the kind `name` is stored and scored."""
    kind: BoardKind = load_kind(__name__, name)
    return kind

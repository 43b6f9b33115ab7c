"""Scoring multi-label tasks, which store a line for each example and label."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.errors import BenchError
from bench.leaderboards.kinds import single_label
from bench.leaderboards.results import TaskRecord
from bench.stats import f1
from bench.stats.f1 import Booleans, Floats, Integers

_ANSWERS = ("false", "true")


class Kind(single_label.Kind):
    class_heading = "Label"
    confusion_key = " A label has true and false negatives and positives instead."

    def lines(
        self, classes: Sequence[str], gold: Integers, probabilities: np.ndarray
    ) -> tuple[Integers, dict[str, Any]]:
        true, answers = probabilities.ravel(), np.array(_ANSWERS, dtype=object)
        return np.arange(len(gold)).repeat(len(classes)), {
            "label": list(classes) * len(gold),
            "gold": answers[gold.ravel()],
            "predicted": answers[(true > f1.THRESHOLD).astype(int)],
            "probabilities": list(np.column_stack([1 - true, true])),
        }

    def line_classes(self, task: TaskRecord) -> Sequence[str]:
        return _ANSWERS

    def arrange(self, lines: pa.Table, task: TaskRecord) -> tuple[pa.Table, tuple[int, ...]]:
        """Stored lines are sorted by the label's name, and arrays follow the task's own order."""
        names, size = pa.array(task.classes, pa.string()), len(task.classes)
        label = pc.index_in(lines["label"], names).fill_null(-1).to_numpy()
        order = np.lexsort((label, lines["example"].to_numpy()))
        if not np.array_equal(label[order], np.tile(np.arange(size), len(lines) // size)):
            raise BenchError("an example must have one line for each label.")
        return lines.take(order), (len(lines) // size, size)

    def class_probabilities(self, stored: Floats) -> Floats:
        return stored[..., 1]

    def claims(self, probabilities: Floats, gold: Integers) -> tuple[Floats, Booleans]:
        """Judge the probability that the label applies, or its many sure noes would hide it."""
        return probabilities[:, 1], gold == 1

    def indicators(self, values: Integers, classes: int) -> Booleans:
        return values > 0

    def rarest(self, gold: Booleans) -> int:
        return int(min(gold.sum(0).min(), (~gold).sum(0).min()))

    def confusion(self, gold: Integers, predicted: Integers, classes: int) -> Integers:
        pairs = zip(gold.T, predicted.T, strict=True)
        return np.array([f1.confusion(*label, 2).ravel() for label in pairs])

    def confusion_line(self, number: int, classes: int) -> tuple[str, list[tuple[str, bool]]]:
        return "", [("TN", True), ("FP", False), ("FN", False), ("TP", True)]

"""F1 from counts: pooled over a task's examples, and by the first paper's rule for one fold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Counts:
    """All that F1 needs, for each patient or fold. Every array is (groups, classes)."""

    correct: Integers
    gold: Integers
    predicted: Integers


def count(
    gold: Integers, predicted: Integers, classes: int, group: Integers, groups: int
) -> Counts:
    """Count class numbers for each of `groups` patients or folds."""
    first_cell = group.astype(np.int64) * classes

    def tally(cells: Integers) -> Integers:
        return np.bincount(cells, minlength=groups * classes).reshape(groups, classes)

    gold_cells = first_cell + gold
    return Counts(
        tally(gold_cells[gold == predicted]), tally(gold_cells), tally(first_cell + predicted)
    )


def ratio(numerator: Integers, denominator: Integers, *, empty: float = 0.0) -> Floats:
    """`numerator / denominator`, and `empty` where there is nothing to divide by."""
    quotient = np.full(denominator.shape, empty)
    np.divide(numerator, denominator, out=quotient, where=denominator > 0)
    return quotient


def class_f1(counts: Counts) -> Floats:
    """Each class's F1, pooled over the groups."""
    return ratio(2 * counts.correct.sum(0), counts.gold.sum(0) + counts.predicted.sum(0))


def macro_f1(counts: Counts) -> float:
    """The pooled score. Only classes with examples count, so all systems face the same ones."""
    return float(class_f1(counts)[counts.gold.sum(0) > 0].mean())


def fold_scores(counts: Counts) -> Floats:
    """Each fold's macro-F1, where a class that is absent and never predicted counts as 1."""
    scores: Floats = ratio(2 * counts.correct, counts.gold + counts.predicted, empty=1.0).mean(1)
    return scores


def fold_macro_f1(gold: Integers, predicted: Integers, classes: int) -> float:
    """One fold's macro-F1 by the rule of `fold_scores`, from class numbers."""
    correct = np.bincount(gold[gold == predicted], minlength=classes)
    seen = np.bincount(gold, minlength=classes) + np.bincount(predicted, minlength=classes)
    return float(ratio(2 * correct, seen, empty=1.0).mean())


def confusion(gold: Integers, predicted: Integers, classes: int) -> Integers:
    """Counts of (gold class, predicted class)."""
    cells = gold.astype(np.int64) * classes + predicted
    return np.bincount(cells, minlength=classes * classes).reshape(classes, classes)

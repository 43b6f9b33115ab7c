"""Nested subsets of a split's training patients, for a learning curve."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bench.counts import counted
from bench.digests import derive_seed
from bench.errors import BenchError, raise_problems
from bench.tasks.examples import Task
from bench.tasks.splits import Split
from bench.tasks.suite import Suite


def training_patients(suite: Suite) -> list[int]:
    """Return how many patients train in each split."""
    return [len(np.unique(_owners(suite, split)[1])) for split in suite.splits]


def with_training_patients(suite: Suite, count: int) -> list[Split]:
    """Return the suite's splits, each training on `count` patients. The other sets stay whole.

    A smaller subset lies inside a larger one. Each split draws its own order, so that the spread
    between folds shows the luck of the draw.
    """
    if count > (most := min(training_patients(suite))):
        where = "one of the splits" if len(suite.splits) > 1 else "the split"
        raise BenchError(
            f"--train-patients {count}: {where} has only {counted(most, 'training patient')}. "
            "The word 'all' stands for every one, as in --train-patients 10,all."
        )
    splits = [_subset(suite, fold, count) for fold in range(len(suite.splits))]
    raise_problems(
        f"--train-patients {count}: the task '{task.name}' {problem}. Start the curve higher."
        for task in suite.tasks
        if (problem := _problem(task, splits))
    )
    return splits


def _problem(task: Task, splits: list[Split]) -> str | None:
    each = (split.parts_of(task.examples) for split in splits)
    if any(len(parts.test) and not task.size(parts.train) for parts in each):
        return "has no label to train on among so few patients"
    return None


def _subset(suite: Suite, fold: int, count: int) -> Split:
    split = suite.splits[fold]
    examples, draws = _owners(suite, split)
    order = sorted(set(draws.tolist()), key=lambda draw: derive_seed(draw, "subset", fold))
    return replace(split, train=examples[np.isin(draws, order[:count])])


def _owners(suite: Suite, split: Split) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return the training examples, and each one's patient as the patient's seeded draw."""
    training = np.isin(suite.cohort.examples, split.train)
    return suite.cohort.examples[training], suite.cohort.draws[training]

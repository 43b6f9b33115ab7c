"""Stored predictions as arrays of class numbers, checked so that rows can be compared."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.errors import BenchError
from bench.leaderboards.archive import Archive, seeds_of
from bench.leaderboards.results import SuiteRecord, TaskRecord
from bench.stats.f1 import Integers


@dataclass(frozen=True)
class Examples:
    """One task's test examples, which every row must have predicted."""

    example: Integers
    patient: Integers
    fold: Integers
    gold: Integers

    def same_as(self, other: "Examples") -> bool:
        return all(map(np.array_equal, vars(self).values(), vars(other).values()))


Predicted = Mapping[int, Mapping[str, Integers]]
"""One row's class numbers, by seed and task."""


@dataclass(frozen=True)
class Outcomes:
    suite: SuiteRecord
    examples: Mapping[str, Examples]
    """By task; empty if no row is complete."""
    predicted: Mapping[str, Predicted]
    """By row."""
    fold_of_patient: Integers
    """-1 for a patient with no example in these tasks."""


def decode(archive: Archive) -> Outcomes:
    examples: dict[str, Examples] = {}
    predicted: dict[str, dict[int, dict[str, Integers]]] = {}
    for name, lines in archive.lines.items():
        seeds = seeds_of(lines)
        if not seeds or not set(archive.rows[name].provenance.seeds) <= set(seeds):
            raise BenchError(f"Row {name} is marked complete, but predictions of it are missing.")
        predicted[name] = {seed: {} for seed in seeds}
        lines = lines.drop_columns(["encoder", "arm", "probabilities"])
        for task in archive.suite.tasks:
            of_task = lines.filter(pc.equal(lines["task"], task.name))
            for seed in seeds:
                where = f"Row {name}, task {task.name}, seed {seed}"
                of_seed = of_task.filter(pc.equal(of_task["seed"], seed))
                found, predicted[name][seed][task.name] = _decode_task(of_seed, task, where)
                if not examples.setdefault(task.name, found).same_as(found):
                    raise BenchError(
                        f"{where}: its examples, folds or gold labels differ from those of row "
                        f"{next(iter(predicted))}, so the two cannot be compared."
                    )
    return Outcomes(archive.suite, examples, predicted, _fold_of_patient(archive.suite, examples))


def _decode_task(lines: pa.Table, task: TaskRecord, where: str) -> tuple[Examples, Integers]:
    if not len(lines):
        raise BenchError(f"{where}: the row is marked complete, but there are no predictions.")
    classes = pa.array(task.classes, pa.string())
    columns = [lines["example"], lines["patient"], lines["fold"]]
    columns += [pc.index_in(lines[name], classes) for name in ("gold", "predicted")]
    if any(column.null_count for column in columns):
        raise BenchError(f"{where}: a value is missing, or is not one of the task's classes.")
    example, patient, fold, gold, predicted = (column.to_numpy() for column in columns)
    if (example[1:] == example[:-1]).any():
        raise BenchError(f"{where}: an example has two predictions.")
    return Examples(example, patient, fold, gold), predicted


def _fold_of_patient(suite: SuiteRecord, examples: Mapping[str, Examples]) -> Integers:
    folds = np.full(suite.patients, -1)
    for name, task in examples.items():
        for numbers, limit in ((task.patient, suite.patients), (task.fold, suite.folds)):
            if numbers.min() < 0 or numbers.max() >= limit:
                raise BenchError(f"Task {name}: a patient or a fold is not one of the suite's.")
        folds[task.patient] = task.fold
    for name, task in examples.items():
        if (folds[task.patient] != task.fold).any():
            raise BenchError(
                f"Task {name}: a patient is in two folds, so scores would be inflated."
            )
    return folds

"""Score a fitted model on the test set, which took no part in training or validation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel

from bench.leaderboards.kinds import board_kind
from bench.leaderboards.results import SCHEMA, TaskRecord
from bench.models.networks import Networks
from bench.stats import f1, jackknife
from bench.tasks.examples import Task
from bench.tasks.kinds import task_kind
from bench.tasks.suite import Suite

FOLD = 0
"""Which of a suite's splits a model is fitted on."""


class Score(BaseModel):
    """The score that a board would give, with its 95% interval."""

    score: float
    low: float
    high: float
    n: int
    """The tested examples. Those of an entity task are its gold entities."""
    patients: int
    measure: str
    """Such as macro-F1. Empty for a mean of different measures."""


class Scores(BaseModel):
    """A fitted model's test scores, as stored in `scores.json`."""

    mean: Score
    tasks: dict[str, Score]


@dataclass(frozen=True)
class Tested(f1.Counts):
    """A task's counts for each of the test set's patients, and how many `examples` each has."""

    examples: NDArray[np.int64]
    measure: str


HeldOut = dict[str, Tested]
"""By task."""


def summarise(counts: HeldOut) -> Scores:
    """Return each task's score, and their mean."""
    tasks = {name: _score([own]) for name, own in counts.items()}
    return Scores(mean=_score(list(counts.values())), tasks=tasks)


def hold_out(model: Networks, suite: Suite) -> HeldOut:
    """Predict the test set with `model`, and count its answers."""

    def predict(task: Task, examples: NDArray[np.int64]) -> NDArray[Any]:
        mentions = [suite.mentions[example] for example in examples]
        outputs = model.run(task.kind, mentions, model.cut(task.kind, mentions)[0], task.name)
        return next(each.predictions for each in outputs if each.head.task == task.name)

    return _count(suite, predict)


def count_answers(answers: Mapping[tuple[str, int], str], suite: Suite) -> HeldOut:
    """Count one predicted class for each task and example, such as a board's, on the test set."""

    def predict(task: Task, examples: NDArray[np.int64]) -> NDArray[Any]:
        chosen = [task.classes.index(answers[task.name, example]) for example in examples]
        return np.eye(len(task.classes), dtype=np.float32)[chosen]

    return _count(suite, predict)


def _count(suite: Suite, predict: Callable[[Task, NDArray[np.int64]], NDArray[Any]]) -> HeldOut:
    tested = [(task, suite.splits[FOLD].parts_of(task.examples).test) for task in suite.tasks]
    patients = np.unique(np.concatenate([task.patients[test] for task, test in tested]))
    return {
        task.name: _count_task(task, test, predict(task, task.examples[test]), patients)
        for task, test in tested
    }


def _count_task(
    task: Task, test: NDArray[np.int64], predictions: NDArray[Any], patients: NDArray[np.int64]
) -> Tested:
    """Count `predictions` by way of the lines that a board would store, so that the two agree."""
    kind = board_kind(task.kind)
    of, lines = kind.lines(task.classes, task_kind(task.kind).gold(task, test), predictions)
    owners = patients.searchsorted(task.patients[test])
    frame = pd.DataFrame(lines | {"example": of, "patient": owners[of], "fold": FOLD})
    schema = pa.schema([field for field in (*SCHEMA, *kind.columns) if field.name in frame])
    record = TaskRecord(name=task.name, classes=task.classes, kind=task.kind)
    examples, predicted, _ = kind.decode(pa.Table.from_pandas(frame, schema), record)
    gold, found = (kind.indicators(a, len(task.classes)) for a in kind.answers(examples, predicted))
    counts = f1.count(gold, found, kind.owners(examples, predicted)[0], len(patients))
    counts = f1.pooled(counts) if kind.pools_classes else counts
    sizes = np.bincount(examples.patient, minlength=len(patients))
    return Tested(counts.correct, counts.gold, counts.predicted, sizes, kind.measure)


def _score(tasks: list[Tested]) -> Score:
    rare = jackknife.rare_class_variance(tasks[0]) if len(tasks) == 1 else 0.0
    # With one split, the error covers the draw of test patients and not a retraining.
    one_split = np.ones((1, len(tasks[0].gold)))
    estimate = jackknife.estimate(jackknife.influence(tasks), one_split, extra_variance=rare)
    low, high = np.clip(estimate.interval, 0, 1)
    examples = np.sum([task.examples for task in tasks], axis=0)
    measure, *others = {task.measure for task in tasks}
    return Score(
        score=estimate.value,
        low=low,
        high=high,
        n=int(examples.sum()),
        patients=int(np.count_nonzero(examples)),
        measure="" if others else measure,
    )

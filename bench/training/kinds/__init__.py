"""The inputs, the loss and the baselines of each kind of task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from bench.encoders.windows import Windowing, Windows
from bench.notes.note import Mention
from bench.tasks.examples import Task
from bench.tasks.kinds import load_kind
from bench.tasks.splits import Parts
from bench.training.bodies import Body, StoredVectors, encode_once
from bench.training.objective import Objective, WeightedCrossEntropy
from bench.training.outcome import Outcome
from bench.training.runtime import Runtime
from bench.training.settings import Settings


class Lesson(NamedTuple):
    """What a model is to learn on one split, in the rows that its batches are made of.

    Attributes:
        objective: Takes the training rows and the device, and returns the loss.
        parts: The rows that train, validate and test.
    """

    objective: Callable[[NDArray[np.int64], str], Objective]
    parts: Parts


class TrainingKind(ABC):
    """How a kind of task is learned."""

    windowing_type: type[Windowing]
    """The dataclass that `windowing` returns. A fitted model stores its fields."""
    reads_concept = False
    """Whether the head gets the mention's concept, one-hot, beside its vector."""
    trains_jointly = False
    """Whether `bench fit` trains several such tasks on one encoder, unless asked not to."""
    unsupported_baselines: Mapping[str, str] = {}
    """The baselines that cannot do such a task, each with the reason."""
    stand_ins: Mapping[str, str] = {}
    """What runs in a baseline's place on such a task, so that a mixed suite has its row."""

    @abstractmethod
    def windowing(self, settings: Settings, left_to_right: bool) -> Windowing:
        """Return how `settings` cut examples for an encoder, which may read `left_to_right`."""

    @abstractmethod
    def lesson(
        self, task: Task, mentions: Sequence[Mention], parts: Parts, windows: Callable[[], Windows]
    ) -> Lesson:
        """Return what to learn on the split `parts` of `task`, given its examples' inputs."""

    @abstractmethod
    def majority(self, mentions: Sequence[Mention], task: Task, parts: Parts) -> Outcome:
        """Run the majority baseline on the split `parts` of `task`, whose `mentions` are given."""

    def outputs(self, classes: int) -> int:
        """Return how many logits the head of a task with this many `classes` gives."""
        return classes

    def trained_body(
        self, encoder: nn.Module, windows: Windows, runtime: Runtime
    ) -> tuple[Body, NDArray[np.int64]]:
        """Return the body under a fitted model's heads, and its rows that cover `windows`."""
        vectors = encode_once(encoder, windows, runtime)
        return StoredVectors(vectors, runtime.device), np.arange(len(windows))

    def predictions(
        self, logits: Tensor, mentions: Sequence[Mention], windows: Windows
    ) -> NDArray[Any]:
        """Return what the task's objective predicts from `logits`, for examples without labels."""
        return logits.softmax(1).cpu().numpy()


class ClassifyingKind(TrainingKind):
    """A kind that classifies given examples. By default each has exactly one class."""

    unsupported_baselines: Mapping[str, str] = dict.fromkeys(
        ("dictionary", "crf"), "It finds entities, and does not classify."
    )

    def lesson(
        self, task: Task, mentions: Sequence[Mention], parts: Parts, windows: Callable[[], Windows]
    ) -> Lesson:
        return Lesson(partial(self.objective, task), parts)

    def objective(self, task: Task, train: NDArray[np.int64], device: str) -> Objective:
        """Return the loss and score of `task`, on `device`. Only the rows `train` may shape it."""
        return WeightedCrossEntropy(task.labels, len(task.classes), train, device)

    @abstractmethod
    def words(self, mention: Mention, window: int) -> list[str]:
        """Return what bag-of-words sees of `mention`, where encoders see `window` tokens."""

    @abstractmethod
    def bag_of_words(self, words: Sequence[list[str]], task: Task, parts: Parts) -> Outcome:
        """Run the bag-of-words baseline on the split `parts` of `task`, given its `words`."""


def training_kind(name: str) -> TrainingKind:
    """Return how the kind `name` is learned."""
    kind: TrainingKind = load_kind(__name__, name)
    return kind


def classifying_kind(name: str) -> ClassifyingKind:
    """Return how the kind `name` is learned, where it is known to classify."""
    kind = training_kind(name)
    assert isinstance(kind, ClassifyingKind), "the plan marks the row unsupported"
    return kind

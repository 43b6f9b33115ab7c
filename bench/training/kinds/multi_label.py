"""Learning multi-label tasks: as single-label ones, but with a yes or a no for each label."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from torch import Tensor, nn

from bench.encoders.windows import Windows
from bench.notes.note import Mention
from bench.stats.f1 import multi_label_f1
from bench.tasks.examples import Task
from bench.tasks.splits import Parts
from bench.training.baselines.bag_of_words import Regression, best_by_loss
from bench.training.kinds import single_label
from bench.training.objective import Objective
from bench.training.outcome import Outcome
from bench.training.runtime import to_device


class Kind(single_label.Kind):
    """Binary cross-entropy, and a regression for each label."""

    def objective(self, task: Task, train: NDArray[np.int64], device: str) -> Objective:
        return BinaryCrossEntropy(task.labels, device)

    def bag_of_words(self, words: Sequence[list[str]], task: Task, parts: Parts) -> Outcome:
        return best_by_loss(Regression(words, task, parts, binary=False).each_label)

    def predictions(
        self, logits: Tensor, mentions: Sequence[Mention], windows: Windows
    ) -> NDArray[np.float32]:
        return logits.sigmoid().cpu().numpy()


class BinaryCrossEntropy(Objective):
    """A yes or a no for each label, unweighted as in the second paper."""

    def __init__(self, labels: NDArray[np.int64], device: str) -> None:
        self.labels, self.classes, self.device = labels, labels.shape[1], device

    def initial_bias(self, rows: NDArray[np.int64]) -> Tensor:
        """Return each label's log odds. Half an example on either side keeps them finite.

        From even odds, the first steps would saturate the model just to say that labels are rare.
        """
        positives = self.labels[rows].sum(0)
        return torch.from_numpy(np.log((positives + 0.5) / (len(rows) - positives + 0.5)))

    def loss(self, logits: Tensor, rows: NDArray[np.int64], batch: NDArray[np.int64]) -> Tensor:
        gold = to_device(self.labels[rows].astype(np.float32), self.device)
        total = nn.functional.binary_cross_entropy_with_logits(logits, gold, reduction="sum")
        return total / (len(batch) * int(self.classes))

    def gradient(self, logits: NDArray[np.float32], rows: NDArray[np.int64]) -> NDArray[np.float32]:
        return np.asarray((expit(logits) - self.labels[rows]) / logits.size, dtype=np.float32)

    def score(self, logits: Tensor, rows: NDArray[np.int64]) -> float:
        return multi_label_f1(self.labels[rows], self.probabilities(logits))

    def probabilities(self, logits: Tensor) -> NDArray[np.float32]:
        return logits.sigmoid().cpu().numpy()

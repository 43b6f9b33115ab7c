"""What a task model is trained to lower, and what the selection fold scores it by."""

from typing import Protocol, runtime_checkable

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from torch import Tensor, nn

from bench.stats.f1 import fold_macro_f1
from bench.training.outcome import multi_label_f1
from bench.training.runtime import to_device


class Objective(Protocol):
    @property
    def classes(self) -> int:
        """How many logits the head gives."""

    def loss(self, logits: Tensor, rows: NDArray[np.int64], batch: NDArray[np.int64]) -> Tensor:
        """The share of `batch`'s mean loss that falls on `rows`, a part of it."""

    def score(self, logits: Tensor, rows: NDArray[np.int64]) -> float: ...

    def probabilities(self, logits: Tensor) -> NDArray[np.float32]: ...


@runtime_checkable
class Sloped(Protocol):
    """An objective that knows its own gradient."""

    def slope(self, logits: NDArray[np.float32], batch: NDArray[np.int64]) -> NDArray[np.float32]:
        """The gradient of a whole batch's loss with respect to its logits."""


class WeightedCrossEntropy:
    """Classes are weighted by their inverse frequency in the training folds."""

    def __init__(
        self, labels: NDArray[np.int64], classes: int, train: NDArray[np.int64], device: str
    ) -> None:
        self.labels, self.classes, self.device = labels, classes, device
        counts = np.bincount(labels[train], minlength=classes)
        self.weights = np.divide(len(train), counts, out=np.zeros(classes), where=counts > 0)
        self.device_weights = torch.tensor(self.weights, dtype=torch.float32, device=device)

    def loss(self, logits: Tensor, rows: NDArray[np.int64], batch: NDArray[np.int64]) -> Tensor:
        gold = to_device(self.labels[rows], self.device)
        total = nn.functional.cross_entropy(logits, gold, self.device_weights, reduction="sum")
        return total / max(1.0, float(self.weights[self.labels[batch]].sum()))

    def slope(self, logits: NDArray[np.float32], batch: NDArray[np.int64]) -> NDArray[np.float32]:
        gold = self.labels[batch]
        weights = self.weights[gold, None]
        slope: NDArray[np.float32] = np.exp(logits - logits.max(1, keepdims=True))
        slope /= slope.sum(1, keepdims=True)
        slope[np.arange(len(batch)), gold] -= 1
        slope *= weights / max(1.0, weights.sum())
        return slope

    def score(self, logits: Tensor, rows: NDArray[np.int64]) -> float:
        return fold_macro_f1(self.labels[rows], logits.argmax(1).cpu().numpy(), self.classes)

    def probabilities(self, logits: Tensor) -> NDArray[np.float32]:
        return logits.softmax(1).cpu().numpy()


class BinaryCrossEntropy:
    """A yes or a no for each label, unweighted as in the second paper."""

    def __init__(self, labels: NDArray[np.int64], device: str) -> None:
        self.labels, self.classes, self.device = labels, labels.shape[1], device

    def log_odds(self, rows: NDArray[np.int64]) -> Tensor:
        """Of each label among `rows`. Half an example on either side keeps them finite."""
        positives = self.labels[rows].sum(0)
        return torch.from_numpy(np.log((positives + 0.5) / (len(rows) - positives + 0.5)))

    def loss(self, logits: Tensor, rows: NDArray[np.int64], batch: NDArray[np.int64]) -> Tensor:
        gold = to_device(self.labels[rows].astype(np.float32), self.device)
        total = nn.functional.binary_cross_entropy_with_logits(logits, gold, reduction="sum")
        return total / (len(batch) * int(self.classes))

    def slope(self, logits: NDArray[np.float32], batch: NDArray[np.int64]) -> NDArray[np.float32]:
        return np.asarray((expit(logits) - self.labels[batch]) / logits.size, dtype=np.float32)

    def score(self, logits: Tensor, rows: NDArray[np.int64]) -> float:
        return multi_label_f1(self.labels[rows], self.probabilities(logits))

    def probabilities(self, logits: Tensor) -> NDArray[np.float32]:
        return logits.sigmoid().cpu().numpy()

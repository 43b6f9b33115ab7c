"""What a task model is trained to lower, and what the selection fold scores it by."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bench.stats.f1 import fold_macro_f1
from bench.training.spans import to_device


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
        """The share of `batch`'s weighted mean loss that falls on `rows`, a part of it."""
        gold = to_device(self.labels[rows], self.device)
        total = nn.functional.cross_entropy(logits, gold, self.device_weights, reduction="sum")
        return total / max(1.0, float(self.weights[self.labels[batch]].sum()))

    def score(self, logits: Tensor, rows: NDArray[np.int64]) -> float:
        return fold_macro_f1(self.labels[rows], logits.argmax(1).cpu().numpy(), self.classes)

    def probabilities(self, logits: Tensor) -> NDArray[np.float32]:
        return logits.softmax(1).cpu().numpy()

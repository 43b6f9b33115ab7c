"""What training on one fold gives back."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bench.stats.f1 import ratio

THRESHOLD = 0.5
"""A multi-label task's label is predicted where its probability is above this."""


@dataclass(frozen=True)
class Outcome:
    probabilities: NDArray[np.float32]
    """[test examples, classes]"""
    settings: dict[str, float | int] = field(default_factory=dict)
    """What the selection fold chose."""
    selection_score: float | None = None


def multi_label_f1(gold: NDArray[np.int64], probabilities: NDArray[np.float32]) -> float:
    """One fold's macro-F1 over labels. One that is absent and never predicted counts as 1."""
    predicted = probabilities > THRESHOLD
    correct, seen = (gold * predicted).sum(0), gold.sum(0) + predicted.sum(0)
    return float(ratio(2 * correct, seen, empty=1.0).mean())

"""How well probabilities match what happens: the Brier score, and a reliability diagram's bins."""

import numpy as np

from bench.stats.f1 import Booleans, Floats, Integers

BINS = 10


def brier_score(probabilities: Floats, gold: Integers) -> float:
    """Return the mean squared distance from the truth, halved for two classes as is usual."""
    classes = probabilities.shape[1]
    squares = ((probabilities - np.eye(classes)[gold]) ** 2).sum(1).mean()
    return float(squares / 2 if classes == 2 else squares)


def binned(stated: Floats, came_true: Booleans) -> Floats:
    """Return [3, bins]: each bin's claims, their summed probability, and how many came true."""
    bins = np.minimum((stated * BINS).astype(np.int64), BINS - 1)
    return np.array([np.bincount(bins, each, BINS) for each in (None, stated, came_true)], float)


def calibration_error(bins: Floats) -> float:
    """Return the expected calibration error: the mean gap between a claim's bin and the truth."""
    claims, stated, came_true = bins
    return float(np.abs(stated - came_true).sum() / claims.sum())

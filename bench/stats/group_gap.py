"""A group's F1, and the test of its gap to the rest. docs/analysis.md has the method.

The plain jackknife test misleads twice in a small group. F1 depends on how many examples of each
class there are, so equal error rates give unequal scores. And a group that happens to have no
mistake shows no variance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bench.stats import jackknife
from bench.stats.estimate import Estimate
from bench.stats.f1 import Counts, Floats

_NODES, _WEIGHTS = np.polynomial.laguerre.laggauss(32)


@dataclass(frozen=True)
class Side:
    """One row's results on a group, or on the rest. Each class must have a gold example."""

    counts: Sequence[Sequence[Counts]]
    """By seed and task. Both sides have the same patients, with zeros for those they lack."""
    examples: Sequence[int]
    """By task."""

    @cached_property
    def influence(self) -> jackknife.Influence:
        return jackknife.average([jackknife.influence(tasks) for tasks in self.counts])

    @cached_property
    def means(self) -> list[Floats]:
        """By task: the correct, gold and predicted counts over seeds, as (3, patients, classes)."""
        return [
            np.mean([(each.correct, each.gold, each.predicted) for each in seeds], axis=0)
            for seeds in zip(*self.counts, strict=True)
        ]


@dataclass(frozen=True)
class Gap:
    """A group's score minus that of the rest."""

    estimate: Estimate
    expected: float
    """The gap that equal error rates would give, from the two sides' sizes and classes alone."""

    @property
    def p(self) -> float:
        """The p-value against the nearest true gap from zero to `expected`."""
        value, (low, high) = self.estimate.value, sorted((0.0, self.expected))
        nearest = min(max(value, low), high)
        return replace(self.estimate, value=value - nearest).p


def score(side: Side, members: Floats) -> Estimate:
    """Return the mean F1 over tasks, with its error. `members` is as the jackknife takes it."""
    tasks = side.counts[0]
    rare = sum(map(jackknife.rare_class_variance, tasks)) / len(tasks) ** 2
    return jackknife.estimate(side.influence, members, extra_variance=rare)


def gap(group: Side, rest: Side, members: Floats) -> Gap:
    """Return the gap between two sides. A patient on both is left out of both at once."""
    difference, tasks = group.influence - rest.influence, range(len(group.examples))
    own = (difference.u.mean(1) ** 2).sum()
    pooled = (np.mean([_pooled_influence(group, rest, task) for task in tasks], axis=0) ** 2).sum()
    estimate = jackknife.estimate(difference, members, extra_variance=max(0.0, pooled - own))
    return Gap(estimate, float(np.mean([_expected_gap(group, rest, task) for task in tasks])))


def _pooled_influence(group: Side, rest: Side, task: int) -> Floats:
    """Return a value for each patient, whose squares add up to the variance of a chance gap."""
    sides = group.means[task], rest.means[task]
    correct, gold, predicted = sides[0] + sides[1]
    seen = gold + predicted
    residuals = 2 * correct - 2 * correct.sum(0) / seen.sum(0) * seen
    inverse_sizes = sum(1 / side[1:].sum((0, 1)) for side in sides)
    values: Floats = (residuals * np.sqrt(inverse_sizes / seen.sum(0))).mean(1)
    return values


def _expected_gap(group: Side, rest: Side, task: int) -> float:
    """Return the mean gap if each class had its pooled recall and false-positive rate."""
    sides = np.array([group.means[task], rest.means[task]])
    correct, gold, predicted = sides.sum(2).swapaxes(0, 1)  # each (sides, classes)
    negatives = np.array([[group.examples[task]], [rest.examples[task]]]) - gold
    # An entity task has no negatives to count, so its false positives go by its gold entities.
    chances = np.where(negatives.sum(0) > 0, negatives, gold)
    false_positives = (predicted - correct).sum(0) * chances / chances.sum(0)
    # A patient's examples are often copies, so they count as one.
    patients = (sides[:, 1] > 0).sum(1)
    recall = correct.sum(0) / gold.sum(0)
    ours, theirs = expected_f1(patients, recall, false_positives * patients / gold).mean(1)
    return float(ours - theirs)


def expected_f1(gold: Floats, recall: Floats, false_positives: Floats) -> Floats:
    """Return a class's mean F1, with binomial hits among `gold` and Poisson false positives.

    F1 is 2 * hits / n, and 1 / n is the integral of exp(-n * x). The mean of that has a closed
    form, which leaves one integral for Gauss-Laguerre quadrature.
    """
    decay = gold + 1 + (gold - 1) * recall + false_positives
    x = np.divide.outer(_NODES, decay)  # (nodes, *the arguments' shape)
    hits = (gold - 1) * np.log(1 - recall + recall * np.exp(-x))
    logarithm = (decay - gold - 1) * x + hits + false_positives * np.expm1(-x)
    mean: Floats = 2 * gold * recall / decay * np.tensordot(_WEIGHTS, np.exp(logarithm), 1)
    return mean

"""Train a task model on one fold: the grid, early stopping, and one look at the test fold."""

import itertools
import math
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bench.tasks.folds import Split
from bench.training.classifier import Body, Classifier
from bench.training.objective import WeightedCrossEntropy
from bench.training.outcome import Outcome
from bench.training.runtime import Runtime
from bench.training.settings import TaskSettings, scale_rate
from bench.training.stepping import DivergedError, Patience, Stepper, batch_positions


@dataclass(frozen=True)
class Configuration:
    rate: float
    batch: int
    hidden: int


@dataclass(frozen=True)
class Problem:
    """One fold of one task."""

    body: Body
    width: int
    concepts: Tensor
    objective: WeightedCrossEntropy
    split: Split


@dataclass(frozen=True)
class Fitted:
    """The best step of one configuration."""

    configuration: Configuration
    model: Classifier
    state: dict[str, Tensor]
    step: int
    score: float


def grid(settings: TaskSettings, examples: int, width: int) -> list[Configuration]:
    """A batch larger than the training set is skipped, unless none would be left."""
    rates = [scale_rate(rate, settings.rate_width, width) for rate in settings.rates]
    batches = [batch for batch in settings.batches if batch <= examples] or [examples]
    return [Configuration(*c) for c in itertools.product(rates, batches, settings.hidden)]


def search(problem: Problem, settings: TaskSettings, seed: int, runtime: Runtime) -> Outcome:
    """Choose a configuration on the selection fold, and predict the test fold with it."""
    start = _copy_state(problem.body)
    best, diverged = None, 0
    for configuration in grid(settings, len(problem.split.train), problem.width):
        problem.body.load_state_dict(start)
        try:
            fitted = fit(problem, configuration, settings, seed, runtime)
        except DivergedError:
            diverged += 1
            continue
        if best is None or fitted.score > best.score:
            best = fitted
    if best is None:
        raise DivergedError("The loss became NaN or infinite in every configuration of the grid.")

    best.model.load_state_dict(best.state)
    logits = best.model.predict(problem.split.test, runtime)
    if not logits.isfinite().all():
        raise DivergedError("The chosen model gives NaN or infinity on the test fold.")
    chosen = {**asdict(best.configuration), "step": best.step}
    if diverged:
        chosen["diverged"] = diverged
    return Outcome(problem.objective.probabilities(logits), chosen, best.score)


def fit(
    problem: Problem,
    configuration: Configuration,
    settings: TaskSettings,
    seed: int,
    runtime: Runtime,
) -> Fitted:
    objective, train, selection = problem.objective, problem.split.train, problem.split.selection
    torch.manual_seed(seed)
    model = Classifier(
        problem.body,
        problem.width,
        problem.concepts,
        configuration.hidden,
        objective.classes,
        settings.dropout,
    )
    group = {"params": list(model.parameters()), "weight_decay": settings.weight_decay}
    stepper = Stepper([group], settings.clip, runtime)
    steps, every = settings.budget(len(train), configuration.batch)

    def share(batch: NDArray[np.int64], part: slice) -> Tensor:
        return objective.loss(model(batch[part]), batch[part], batch)

    best = Fitted(configuration, model, {}, 0, -math.inf)
    by_loss, by_score = Patience(), Patience()
    model.train()
    for step in range(1, steps + 1):
        batch = train[batch_positions(len(train), configuration.batch, seed, step)]
        rate = configuration.rate * settings.rate_factor(step)
        trained = stepper.step(partial(share, batch), len(batch), rate)
        if step % every and step < steps:
            continue

        logits = model.predict(selection, runtime)
        model.train()
        loss = float(objective.loss(logits, selection, selection))
        if not math.isfinite(loss + float(trained)):
            raise DivergedError
        score = objective.score(logits, selection)
        if score > best.score:
            best = Fitted(configuration, model, _copy_state(model), step, score)
        by_loss.observe(-loss, relative=settings.tolerance)
        by_score.observe(score, relative=settings.tolerance)
        if step >= settings.min_steps and max(by_loss.waited, by_score.waited) >= settings.patience:
            break
    return best


def _copy_state(module: nn.Module) -> dict[str, Tensor]:
    return {name: tensor.clone() for name, tensor in module.state_dict().items()}

"""Time a few real steps on this machine, and scale them to a whole training."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from statistics import mean, median

import numpy as np
import torch
from numpy.typing import NDArray

from bench.tasks.splits import Parts
from bench.training.bodies import Body, StoredVectors
from bench.training.classifier import Classifier
from bench.training.determinism import with_kernel_fallback
from bench.training.fast.forward import accelerate, vectors_at
from bench.training.fast.graphs import RECORDED_AT
from bench.training.grid import grid, learner
from bench.training.objective import WeightedCrossEntropy
from bench.training.runtime import Runtime
from bench.training.settings import TaskSettings
from bench.training.stepping import Stepper

_LONG_ENOUGH = 0.15
_USUAL_BATCH = 16
_SPARE = 1.5
"""For temporary tensors, and for freed memory that the allocator keeps."""


@dataclass(frozen=True)
class Pace:
    """What training costs on this machine, in seconds and in bytes."""

    per_step: float
    per_row: float
    per_scored_row: float
    trained_bytes: int = 0
    """Of the weights that train."""
    row_bytes: float = 0
    """What each row's forward pass keeps for the backward pass."""

    def memory(self, rows: int) -> int:
        """Return the bytes that training takes beside the model's own weights."""
        # The gradient, Adam's two moments, the start, and the best step so far with its successor.
        return round(6 * self.trained_bytes + _SPARE * self.row_bytes * rows)

    def step(self, rows: float, scored: float) -> float:
        return self.per_step + self.per_row * rows + self.per_scored_row * scored

    def training(self, settings: TaskSettings, parts: Parts) -> float:
        """Estimate the seconds that the whole grid takes on one split."""
        seconds = self.per_scored_row * len(parts.test)
        for configuration in grid(settings, len(parts.train), width=1):
            steps, every = settings.budget(len(parts.train), configuration.batch)
            if settings.patience:
                # Early stopping cannot be foreseen; this is about where it falls in real runs.
                steps = min(steps, settings.min_steps + settings.patience * every)
            seconds += steps * self.step(configuration.batch, len(parts.validation) / every)
        return seconds


def step_pace(
    model: torch.nn.Module,
    loss: Callable[[int], torch.Tensor],
    runtime: Runtime,
    sizes: tuple[int, int] | None = None,
) -> Pace:
    """Time `loss`, which takes a batch size, at two sizes: for a fixed cost and a cost per row."""
    few, more = sizes or _batch_sizes(runtime)
    stepper = Stepper([{"params": list(model.train().parameters())}], 1.0, runtime)

    def seconds(rows: int) -> float:
        warm_ups = RECORDED_AT if stepper.graphs.enabled else 1
        return _time(lambda: stepper.step(lambda _: loss(rows), 1, 0.0), runtime, warm_ups)

    short = seconds(few)
    if not sizes and short < _LONG_ENOUGH:
        more = max(more, _USUAL_BATCH)  # A row costs more in a batch that overflows the caches.
    try:
        long = seconds(more)
    except torch.OutOfMemoryError:  # Training would split such a batch.
        long = short * more / few
    # The bounds keep one noisy timing from giving a negative cost.
    per_row = min(max((long - short) / (more - few), long / more / 4), long / more)
    trained = sum(weight.nbytes for weight in model.parameters() if weight.requires_grad)
    kept = _kept_bytes(model, lambda: loss(few), runtime) / few
    return Pace(long - per_row * more, per_row, per_row / 3, trained, kept)


def _kept_bytes(model: torch.nn.Module, loss: Callable[[], object], runtime: Runtime) -> int:
    """Return the size of the tensors that `loss` saves for its gradient, weights aside."""
    sizes: dict[int, int] = {}

    def note(tensor: torch.Tensor) -> torch.Tensor:
        sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    def one_pass() -> None:
        sizes.clear()
        loss()

    with runtime.applied(), torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        with_kernel_fallback(one_pass)
    weights = {weight.untyped_storage().data_ptr() for weight in model.parameters()}
    return sum(size for address, size in sizes.items() if address not in weights)


def bfloat16_gain(encoder: torch.nn.Module, runtime: Runtime) -> float:
    """Return how many times faster `encoder` reads a batch in bfloat16 than in float32."""
    model = accelerate(encoder.float().eval())
    ids = torch.ones(16, 32, dtype=torch.int64)

    def seconds(own: Runtime) -> float:
        with torch.no_grad(), own.autocast():
            return _time(lambda: vectors_at(model, ids, ids > 0, ids[:, :1]), own)

    return seconds(replace(runtime, precision="float32")) / seconds(
        replace(runtime, precision="bfloat16")
    )


def body_pace(body: Body, runtime: Runtime) -> Pace:
    """Time training steps on `body`."""
    return step_pace(body, lambda rows: body(_batch(body, rows)).square().mean(), runtime)


def head_pace(width: int, settings: TaskSettings, runtime: Runtime) -> Pace:
    """Time a head on stored vectors of `width`. The result is the mean over the grid's heads."""
    rows, batch = np.arange(256), max(settings.batches)
    body = StoredVectors(np.ones((len(rows), width), np.float32), runtime.device)
    objective = WeightedCrossEntropy(rows % 2, 2, rows, runtime.device)
    steps, scorings = [], []
    for hidden in settings.hidden:
        model = Classifier(body, width, body.vectors[:, :0], hidden, 2, settings.dropout)
        learn = learner(model, objective, settings, runtime)
        steps.append(_time(partial(learn, np.resize(rows, batch), 0.0), runtime))
        scorings.append(_time(partial(model.predict, rows, runtime), runtime))
    return Pace(mean(steps), 0.0, mean(scorings) / len(rows))


def encoding_seconds(body: Body, runtime: Runtime) -> float:
    """Estimate the seconds that encoding all of the examples of `body` takes."""
    rows = _rows(body, _batch_sizes(runtime)[1], 0.6)
    return _time(lambda: body.encode(rows, runtime), runtime) / len(rows) * len(body.lengths)


def _batch_sizes(runtime: Runtime) -> tuple[int, int]:
    return (2, 32) if runtime.kind == "cuda" else (2, 8)


def _batch(body: Body, count: int) -> NDArray[np.int64]:
    """Return `count` rows that are as unlike in length as those of a shuffled batch."""
    order = np.argsort(body.lengths)
    return order[(2 * np.arange(count) + 1) * len(order) // (2 * count)]


def _rows(body: Body, count: int, quantile: float) -> NDArray[np.int64]:
    order = np.argsort(body.lengths)
    return order.take(int(quantile * len(order)) - np.arange(count), mode="clip")


def _time(work: Callable[[], object], runtime: Runtime, warm_ups: int = 1) -> float:
    """Return the median seconds of one or more calls, after some that pay for warming up."""
    times: list[float] = []
    with runtime.applied():
        while len(times) <= warm_ups or (sum(times[warm_ups:]) < _LONG_ENOUGH and len(times) < 10):
            started = time.perf_counter()
            work()
            runtime.synchronise()
            times.append(time.perf_counter() - started)
    return median(times[warm_ups:])

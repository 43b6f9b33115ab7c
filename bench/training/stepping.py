"""What task training and pretraining share: batch order, one optimiser step, and patience."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bench.errors import BenchError
from bench.training.determinism import with_kernel_fallback
from bench.training.fast.graphs import Graphs
from bench.training.runtime import Runtime


class DivergedError(BenchError):
    """A loss or a vector is NaN or infinite. That fails a configuration; it is never a score."""


def batch_positions(size: int, batch: int, seed: int, step: int) -> NDArray[np.int64]:
    """Return the positions in a step's batch, from shuffled epochs. Resuming needs no state."""
    start, end = (step - 1) * batch, step * batch
    return np.concatenate(
        [
            _epoch(size, seed, epoch)[max(0, start - epoch * size) : end - epoch * size]
            for epoch in range(start // size, (end - 1) // size + 1)
        ]
    )


@lru_cache(maxsize=2)
def _epoch(size: int, seed: int, epoch: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch]).permutation(size)


class Stepper:
    """AdamW with clipping, over a batch that is split as finely as memory demands."""

    def __init__(self, groups: Iterable[dict[str, Any]], clip: float, runtime: Runtime) -> None:
        self.optimizer = torch.optim.AdamW(list(groups), fused=runtime.kind != "mps" or None)
        self.parameters = [p for group in self.optimizer.param_groups for p in group["params"]]
        self.clip, self.runtime = clip, runtime
        self.rows_at_once, self.graphs = runtime.rows_at_once, Graphs(runtime.device)

    def step(self, loss: Callable[[slice], Tensor], rows: int, rate: float) -> Tensor:
        """Take one step at the learning rate `rate`, and return the loss, still on the device.

        `loss` takes a slice of the batch's `rows`, and returns that slice's share of the loss.
        """
        random_state = torch.cuda.get_rng_state() if self.graphs.enabled else None
        while True:
            try:
                total = with_kernel_fallback(lambda: self._accumulate(loss, rows))
                break
            except torch.OutOfMemoryError:
                if random_state is not None and self.graphs.give_up():
                    # The retry draws the dropout of a step that never had graphs.
                    torch.cuda.set_rng_state(random_state)
                    continue
                if self.rows_at_once == 1:
                    raise
                self.rows_at_once = max(1, min(self.rows_at_once, rows) // 2)
        self.runtime.group.all_reduce(
            [total, *(p.grad for p in self.parameters if p.grad is not None)]
        )
        torch.nn.utils.clip_grad_norm_(self.parameters, self.clip)
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        self.optimizer.step()
        return total

    def _accumulate(self, loss: Callable[[slice], Tensor], rows: int) -> Tensor:
        for parameter in self.parameters:
            parameter.grad = None
        shares, own = [], self.runtime.group.part(rows)
        for start in own[:: self.rows_at_once]:
            self.runtime.check_time()
            with self.runtime.autocast(), self.graphs.replaying():
                share = loss(slice(start, min(start + self.rows_at_once, own.stop)))
            share.backward()
            shares.append(share.detach())
        return sum(shares[1:], shares[0])


@dataclass
class Patience:
    """Counts the evaluations in a row that did not beat the best so far by a margin."""

    best: float | None = None
    waited: int = 0

    def observe(self, value: float, *, absolute: float = 0.0, relative: float = 0.0) -> None:
        """Record an evaluation's `value`, where higher is better."""
        gained = self.best is None or value > self.best + absolute + relative * abs(self.best)
        self.waited = 0 if gained else self.waited + 1
        self.best = value if self.best is None else max(self.best, value)

"""How a run spreads over this machine: its device, processes and threads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import joblib
import torch

from bench.runs.agenda import Agenda
from bench.runs.request import Request
from bench.training.runtime import Runtime, choose_device

# Up to about this size, a model's matrices are too small for threads to share well.
_SMALL_MODEL = 40_000_000
_MOST_WORKERS = 8
_WORTH_STARTING_WORKERS = 20.0


@dataclass(frozen=True)
class Resources:
    runtime: Runtime
    workers: int

    def runtimes(self) -> list[Runtime]:
        """One for each worker, dealt over the GPUs unless one was named."""
        if self.runtime.device != "cuda":
            return [self.runtime] * self.workers
        cards = torch.cuda.device_count()
        return [replace(self.runtime, device=f"cuda:{n % cards}") for n in range(self.workers)]

    def fitted(self, request: Request, agenda: Sequence[Agenda]) -> Self:
        """Without workers that nobody asked for, if starting them would cost more than it saves."""
        brief = sum(item.seconds for item in agenda) < _WORTH_STARTING_WORKERS
        return replace(self, workers=1) if brief and request.workers is None else self


def choose_resources(request: Request, parameters: int) -> Resources:
    """On a CPU, a small model gets a process per core, and a large one every thread."""
    device, precision = choose_device(request.device)
    cores = joblib.cpu_count()
    small = device == "cpu" and parameters < _SMALL_MODEL
    threads = request.threads or (1 if small else max(1, cores // (request.workers or 1)))
    workers = request.workers or (min(max(1, cores // threads), _MOST_WORKERS) if small else 1)
    return Resources(Runtime(device, precision, threads), workers)

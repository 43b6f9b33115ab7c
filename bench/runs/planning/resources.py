"""How a run spreads over this machine or a cluster: its device, processes and threads."""

from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Self

import joblib
import torch

from bench.errors import BenchError
from bench.runs.execution.cluster import Cluster
from bench.runs.planning.gpu_sharing import GAIN_OF_SHARING, workers_that_fit
from bench.runs.planning.request import Request
from bench.training.runtime import Runtime, choose_device

# Up to about this size, a model's matrices are too small for threads to share well.
_SMALL_MODEL = 40_000_000
_MOST_WORKERS = 8
_WORTH_STARTING_WORKERS = 20.0


@dataclass(frozen=True)
class Resources:
    """Where jobs run: the device and threads of each, how many at once, and any cluster."""

    runtime: Runtime
    workers: int
    cluster: Cluster | None = None

    @property
    def here(self) -> Runtime:
        """The runtime for work in this process, which may lack the device of a cluster."""
        if self.cluster is None:
            return self.runtime
        return replace(self.runtime, device="cpu", precision="float32")

    def runtimes(self) -> list[Runtime]:
        """Return a runtime for each worker, spread over the GPUs unless one was named."""
        if self.runtime.device != "cuda":
            return [self.runtime] * self.workers
        gpus = torch.cuda.device_count()
        return [replace(self.runtime, device=f"cuda:{n % gpus}") for n in range(self.workers)]

    @property
    def gpus(self) -> int:
        """How many of this machine's CUDA GPUs the workers use."""
        local = self.runtime.kind == "cuda" and not self.cluster
        return len({runtime.device for runtime in self.runtimes()}) if local else 0

    @property
    def speedup(self) -> int:
        """How many times sooner the workers finish than one of them would."""
        return min(self.workers, GAIN_OF_SHARING * self.gpus) if self.gpus else self.workers

    def fitted(self, request: Request, seconds: float, job_bytes: int | None = None) -> Self:
        """Fit the workers to `seconds` of work, unless a number or a cluster was asked for.

        A short run does not repay starting more than one. Jobs that may share a GPU give their
        peak as `job_bytes`, and get as many workers as it holds.
        """
        if request.workers or self.cluster:
            return self
        if seconds < _WORTH_STARTING_WORKERS:
            return replace(self, workers=1)
        if job_bytes is None or self.runtime.kind != "cuda" or request.pretraining_processes > 1:
            return self
        if (workers := min(workers_that_fit(self.runtime.device, job_bytes), _MOST_WORKERS)) == 1:
            return self
        # Named, so that the workers leave the machine's other GPUs alone.
        index = self.runtime.device.partition(":")[2] or torch.cuda.current_device()
        runtime = replace(self.runtime, device=f"cuda:{index}", threads=request.threads or 1)
        return replace(self, runtime=runtime, workers=workers)


def choose_resources(
    request: Request, parameters: int, cluster: Cluster | None = None
) -> Resources:
    """Choose the device, workers and threads for a model with this many `parameters`.

    On a CPU, a small model gets a process per core, and a large one every thread.
    """
    if cluster:
        runtime = Runtime(cluster.device, cluster.precision, request.threads or 1)
        return Resources(runtime, cluster.workers, cluster)
    device, precision = choose_device(request.device)
    cores = joblib.cpu_count()
    small = device == "cpu" and parameters < _SMALL_MODEL
    threads = request.threads or (1 if small else max(1, cores // (request.workers or 1)))
    workers = request.workers or (min(max(1, cores // threads), _MOST_WORKERS) if small else 1)
    return Resources(Runtime(device, precision, threads), workers)


def check_processes(processes: int, batch: int, resources: Resources) -> None:
    """Raise unless `processes` can share a pretraining with this `batch` and these `resources`."""
    device, option = resources.runtime.device, f"--pretraining-processes {processes}"
    if processes == 1:
        return
    if find_spec("accelerate") is None:
        raise BenchError(f"{option} needs the accelerate library: pip install accelerate")
    if processes > batch:
        raise BenchError(f"{option} is more than the {batch} sequences of the protocol's batch.")
    if device not in ("cpu", "cuda"):
        raise BenchError(f"{option} needs --device cuda or cpu, and the device is {device}.")
    if device == "cuda" and not resources.cluster and processes > torch.cuda.device_count():
        raise BenchError(f"{option} needs as many GPUs; torch finds {torch.cuda.device_count()}.")

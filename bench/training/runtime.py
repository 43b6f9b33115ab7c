"""Where and how a job computes: its device, precision, threads and deadline."""

import importlib
import platform
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Literal, Self, TypeVar

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor

from bench.counts import counted
from bench.errors import BenchError
from bench.training.determinism import deterministic_kernels
from bench.training.process_group import ProcessGroup

T = TypeVar("T")
Precision = Literal["float32", "bfloat16"]


class TimeLimitError(Exception):
    """The run's time limit passed while a job was in flight."""


@dataclass(frozen=True)
class Runtime:
    """The device, precision, threads and deadline of a job."""

    device: str = "cpu"
    precision: Precision = "float32"
    """Of the arithmetic. Weights are always float32."""
    threads: int = 1
    deadline: float | None = None
    """In seconds since the epoch, so that other processes can read it."""
    group: ProcessGroup = field(default_factory=ProcessGroup)

    @property
    def kind(self) -> str:
        return self.device.partition(":")[0]

    @property
    def arithmetic(self) -> tuple[str, str]:
        """Return the kind of device and the precision, which go into a job's key."""
        return self.kind, self.precision

    @property
    def hardware(self) -> str:
        return torch.cuda.get_device_name(self.device) if self.kind == "cuda" else self.kind

    @property
    def machine(self) -> str:
        """Name the processor and the threads, and never the host. Times compare if these agree."""
        # Older releases of torch lack this function.
        known: dict[str, str] = getattr(torch.cpu, "get_capabilities", dict)()
        cpu = known.get("cpu_name") or platform.processor() or platform.machine()
        gpu = "" if self.kind == "cpu" else f"{self.hardware} beside "
        return f"{gpu}{cpu}, {counted(self.threads, 'thread')}"

    @property
    def rows_at_once(self) -> int:
        """Return the most rows for one pass. On a CPU, more only overflow the caches."""
        return 256 if self.kind == "cuda" else 32

    @property
    def one_core(self) -> Self:
        """Return a runtime of one CPU thread, for steps too small to gain from a GPU or threads."""
        return replace(self, device="cpu", precision="float32", threads=1)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.kind, torch.bfloat16, enabled=self.precision == "bfloat16")

    def check_time(self) -> None:
        if self.deadline is not None and time.time() > self.deadline:
            raise TimeLimitError

    def timed(self, items: Iterable[T]) -> Iterator[T]:
        """Yield `items`; raise `TimeLimitError` once the deadline has passed."""
        for item in items:
            self.check_time()
            yield item

    def synchronise(self) -> None:
        if self.kind != "cpu":
            torch.accelerator.synchronize(self.device)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Set torch's global state for a job, and give the caller's back afterwards."""
        threads, matmul = torch.get_num_threads(), torch.get_float32_matmul_precision()
        torch.set_num_threads(self.threads)
        torch.set_float32_matmul_precision("high" if self.kind == "cuda" else "highest")
        # Adam's moments decay into denormal numbers, which a CPU multiplies many times slower.
        torch.set_flush_denormal(True)
        try:
            with ExitStack() as stack:
                gpus = [self.device] if self.kind == "cuda" else []
                stack.enter_context(torch.random.fork_rng(gpus))
                stack.enter_context(_pools().limit(limits=self.threads, user_api="blas"))
                if gpus:
                    stack.enter_context(torch.cuda.device(self.device))
                    stack.enter_context(deterministic_kernels())
                yield
        finally:
            torch.set_flush_denormal(False)
            torch.set_num_threads(threads)
            torch.set_float32_matmul_precision(matmul)


@cache
def _pools() -> ThreadpoolController:
    """Return the thread-pool controller. Cached, because creating one is slow.

    scipy loads a BLAS of its own, so it is imported first.
    """
    importlib.import_module("scipy.linalg")
    return ThreadpoolController()


def choose_device(wanted: str | None) -> tuple[str, Precision]:
    """Return the named device, or else the best that this machine has, and its precision."""
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    device = next(filter(present.get, present)) if wanted in (None, "auto") else str(wanted)
    kind, colon, index = device.partition(":")
    if kind not in present or (colon and not (kind == "cuda" and index.isdecimal())):
        raise BenchError(f"'{device}' is not a device. Choose auto, cpu, mps, cuda or cuda:N.")
    if not present[kind] or (colon and int(index) >= torch.cuda.device_count()):
        raise BenchError(f"torch finds no device '{device}' on this machine. Try --device cpu.")
    if kind == "cuda":
        _check_build(int(index or 0))
    halves = kind == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return device, "bfloat16" if halves else "float32"


def _check_build(index: int) -> None:
    """Raise if this build of torch has no kernels for a GPU, on which every job would fail."""
    built = re.findall(r"(sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    if torch.version.cuda is None or not built:  # ROCm names its targets otherwise.
        return
    major, minor = torch.cuda.get_device_capability(index)
    own, targets = 10 * major + minor, [(form, int(target)) for form, target in built]
    # Machine code serves later GPUs of its own generation, and PTX serves all later ones.
    if any(at <= own and (form == "compute" or at // 10 == major) for form, at in targets):
        return
    if own < 50:
        needed = "No build of torch 2.6 or later has them, so use"
    elif own < min(at for _, at in targets):
        needed = (
            "It needs the build for CUDA 12.6: `pip install --force-reinstall torch=="
            f"{torch.__version__.partition('+')[0]} --index-url "
            "https://download.pytorch.org/whl/cu126`. Or use"
        )
    else:
        needed = "It needs a build for a later CUDA, from pytorch.org. Or use"
    raise BenchError(
        f"This torch, built for CUDA {torch.version.cuda}, has no kernels for the "
        f"{torch.cuda.get_device_name(index)} (compute capability {major}.{minor}). "
        f"{needed} --device cpu."
    )


def to_device(array: np.ndarray, device: torch.device | str) -> Tensor:
    """Return `array` as a tensor on `device`."""
    tensor = torch.from_numpy(array)
    if torch.device(device).type == "cuda":
        # A copy from pinned memory does not wait for the work that is already queued.
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)

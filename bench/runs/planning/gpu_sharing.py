"""How many workers share one GPU when the user does not say.

A worker leaves the GPU idle while it loads a model, scores, or trains a frozen encoder's heads.
The allowances are generous: a job that runs short splits its batches, which changes its result.
"""

import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

import joblib
import psutil
import torch

from bench.encoders.conformance import Encoder
from bench.encoders.huggingface import HuggingFaceAdapter
from bench.tasks.examples import Task
from bench.tasks.kinds import task_kind

GAIN_OF_SHARING = 2
"""The most that several workers get from one GPU, over one worker. docs/speed.md has the times."""
_CORES_EACH = 2
_GPU_BESIDE_JOB = 8_000_000_000
"""Bytes of a worker's CUDA context, and of the large batches in which it encodes and scores."""
_HOST_BESIDE_JOB = 2_000_000_000
_SPARE = 1.5
"""For a job's CUDA graphs."""
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def may_share(encoders: Iterable[Encoder], tasks: Iterable[Task]) -> bool:
    """Return whether these jobs are known to load in other processes, and to keep to their share.

    Code from outside transformers may exist in this process alone. A batch of documents, each of
    several windows, can outgrow a worker's allowance.
    """
    return all(task_kind(task.kind).one_window_a_row for task in tasks) and all(
        not encoder.entry.adapter
        and isinstance(encoder.adapter, HuggingFaceAdapter)
        and type(encoder.adapter.checkpoint.config).__module__.startswith("transformers.")
        for encoder in encoders
    )


def workers_that_fit(device: str, job_bytes: int) -> int:
    """Return how many workers `device` and this machine hold, if a job's peak is `job_bytes`."""
    torch.cuda.empty_cache()  # The plan's timings ran in this process.
    own = psutil.Process().memory_info().rss
    host = min([psutil.virtual_memory().available, *(limit - own for limit in _memory_limits())])
    limits = (
        joblib.cpu_count() // _CORES_EACH,
        int(torch.cuda.mem_get_info(device)[0] / (_SPARE * job_bytes + _GPU_BESIDE_JOB)),
        host // (job_bytes + _HOST_BESIDE_JOB),
    )
    return min(limits) if min(limits) > 1 and _admits_several_processes() else 1


def _memory_limits() -> Iterator[int]:
    """Yield the bytes that a container or a Slurm job grants this process, by Linux's cgroups."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, group = line.split(":", 2)
        if name := {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller):
            own = Path(group.lstrip("/"))
            files = (_GROUPS / controller / folder / name for folder in (own, *own.parents))
            limits = (file.read_text().strip() for file in files if file.exists())
            yield from (int(limit) for limit in limits if limit != "max")


def _admits_several_processes() -> bool:
    """Return whether the GPUs are known to. Some clusters give each to one process alone."""
    query = ["nvidia-smi", "--query-gpu=compute_mode", "--format=csv,noheader"]
    try:
        modes = subprocess.run(query, capture_output=True, check=True, timeout=20).stdout
    except (OSError, subprocess.SubprocessError):
        return False
    return set(modes.split()) == {b"Default"}

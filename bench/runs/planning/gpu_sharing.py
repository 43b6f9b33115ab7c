"""How many workers share one GPU when the user does not say.

A worker leaves the GPU idle while it loads a model, scores, or trains a frozen encoder's heads.
"""

import subprocess

import joblib
import psutil
import torch

GAIN_OF_SHARING = 2
"""The most that several workers get from one GPU, over one worker. docs/speed.md has the times."""
_MOST_WORKERS = 8
_CORES_EACH = 2
"""A cluster grants memory by the core, and two cores' worth holds a worker."""
_GPU_BESIDE_JOB = 2_000_000_000
"""Bytes of a worker's CUDA context, and of the large batches in which it encodes and scores."""
_HOST_BESIDE_JOB = 2_000_000_000
_SPARE = 1.5
"""For a job's CUDA graphs. A job that runs short splits its batches, which changes its result."""


def workers_that_fit(device: str, job_bytes: int) -> int:
    """Return how many workers `device` and this machine hold, if a job's peak is `job_bytes`."""
    torch.cuda.empty_cache()  # The plan's timings ran in this process.
    limits = (
        _MOST_WORKERS,
        joblib.cpu_count() // _CORES_EACH,
        int(torch.cuda.mem_get_info(device)[0] / (_SPARE * job_bytes + _GPU_BESIDE_JOB)),
        psutil.virtual_memory().available // (job_bytes + _HOST_BESIDE_JOB),
    )
    return min(limits) if min(limits) > 1 and _admits_several_processes() else 1


def _admits_several_processes() -> bool:
    """Return whether the GPUs are known to. Some clusters give each to one process alone."""
    query = ["nvidia-smi", "--query-gpu=compute_mode", "--format=csv,noheader"]
    try:
        modes = subprocess.run(query, capture_output=True, check=True, timeout=20).stdout
    except (OSError, subprocess.SubprocessError):
        return False
    return set(modes.split()) == {b"Default"}

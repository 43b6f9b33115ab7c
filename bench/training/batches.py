"""Encode rows a batch at a time: in memory, or into a file that an interruption does not lose.

Such a file has a journal, with an entry for each batch. Its checksums decide how much of the
file is kept, so that a torn write or a power cut costs time, and never changes a vector.
"""

import os
import struct
import time
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bench.training.determinism import with_kernel_fallback
from bench.training.runtime import Runtime
from bench.training.stepping import DivergedError

PROGRESS = "progress"
"""The subfolder, beside the features, for files that only serve to go on after an interruption."""

_JOURNAL = ".journal"
_ENTRY = struct.Struct("<QQId")
_Run = Callable[[NDArray[np.int64]], Tensor]


class _Entry(NamedTuple):
    """A batch in the journal. Its `size` is in bytes."""

    rows: int
    size: int
    checksum: int
    seconds: float


def in_batches(
    run: _Run, rows: NDArray[np.int64], runtime: Runtime
) -> Iterator[tuple[NDArray[np.int64], Tensor]]:
    """Yield consecutive batches of `rows`, as large as memory allows, and what `run` gives."""
    at_once = runtime.rows_at_once
    while len(rows):
        runtime.check_time()
        try:
            with runtime.autocast():
                part = with_kernel_fallback(partial(run, rows[:at_once])).float()
        except torch.OutOfMemoryError:
            if not (at_once := min(at_once, len(rows)) // 2):
                raise
        else:
            yield rows[:at_once], part
            rows = rows[at_once:]


def finite(vectors: Tensor) -> NDArray[np.float32]:
    """Return an encoder's `vectors` on the host. Raise if any is NaN or infinite."""
    if not vectors.isfinite().all():
        raise DivergedError("The encoder's vectors hold NaN or infinity.")
    return vectors.contiguous().cpu().numpy()


@torch.no_grad()
def write_vectors(
    path: Path, progress: Path, run: _Run, rows: NDArray[np.int64], runtime: Runtime
) -> None:
    """Write what `run` gives for `rows` to `path`, as float32 with no header.

    The journal is in the folder `progress`. An earlier call's batches are kept if `run` still
    gives the first of them bit for bit, which other weights or another rounding would not.
    """
    progress.mkdir(exist_ok=True)
    with path.open("a+b") as file, (progress / f"{path.name}{_JOURNAL}").open("a+b") as journal:
        kept = list(runtime.timed(_intact(file, journal, rows)))
        # This also replays what the shortest rows do to an encoder: BigBird changes its attention.
        if kept and not _repeats(kept[0], run, rows, runtime):
            kept = []
        file.seek(file.truncate(sum(entry.size for entry in kept)))
        journal.seek(journal.truncate(len(kept) * _ENTRY.size))
        left, since = rows[sum(entry.rows for entry in kept) :], time.monotonic()
        for batch, vectors in in_batches(run, left, runtime):
            data, seconds = finite(vectors).tobytes(), time.monotonic() - since
            file.write(data)
            file.flush()
            journal.write(_ENTRY.pack(*_entry(batch, data, seconds)))
            journal.flush()
            since += seconds


def seconds_spent(progress: Path) -> float:
    """Return how long the batches in the journals of `progress` took, over every call."""
    journals = progress.glob(f"*{_JOURNAL}")
    return sum(entry.seconds for path in journals for entry in _entries(path.read_bytes()))


def _repeats(first: _Entry, run: _Run, rows: NDArray[np.int64], runtime: Runtime) -> bool:
    batch, vectors = next(in_batches(run, rows[: first.rows], runtime))
    return first == _entry(batch, finite(vectors).tobytes(), first.seconds)


def _intact(file: BinaryIO, journal: BinaryIO, rows: NDArray[np.int64]) -> Iterator[_Entry]:
    """Yield the journal's entries, up to the first that `file` or `rows` does not bear out."""
    left = file.seek(0, os.SEEK_END)
    file.seek(0)
    journal.seek(0)
    for entry in _entries(journal.read()):
        batch, rows, left = rows[: entry.rows], rows[entry.rows :], left - entry.size
        if left < 0 or entry != _entry(batch, file.read(entry.size), entry.seconds):
            return
        yield entry


def _entries(journal: bytes) -> Iterator[_Entry]:
    whole = len(journal) - len(journal) % _ENTRY.size
    return map(_Entry._make, _ENTRY.iter_unpack(journal[:whole]))


def _entry(batch: NDArray[np.int64], data: bytes, seconds: float) -> _Entry:
    checksum = zlib.crc32(data, zlib.crc32(batch.tobytes() + struct.pack("<d", seconds)))
    return _Entry(len(batch), len(data), checksum, seconds)

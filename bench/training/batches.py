"""Encode rows a batch at a time: in memory, or into a file that an interruption does not lose.

Beside such a file is a journal, with an entry for each batch. Its checksums decide how much of the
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

DRAFT = ".draft"
"""The suffix of the files that only serve to go on after an interruption."""

_JOURNAL = f"-journal{DRAFT}"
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
def write_vectors(path: Path, run: _Run, rows: NDArray[np.int64], runtime: Runtime) -> None:
    """Write what `run` gives for `rows` to `path`, as float32 with no header.

    It goes on after the batches that an earlier call left there, so give one path to one `run`.
    """
    with path.open("a+b") as file, path.with_name(path.stem + _JOURNAL).open("a+b") as journal:
        kept = list(_intact(file, journal, rows))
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


def seconds_spent(folder: Path) -> float:
    """Return how long the batches in `folder` took to encode, over every call."""
    journals = folder.glob(f"*{_JOURNAL}")
    return sum(entry.seconds for path in journals for entry in _entries(path.read_bytes()))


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

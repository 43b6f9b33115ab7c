"""The lower layers' activations on disk: a vector for each token of each distinct window.

They are written and read a batch at a time and never mapped, so memory does not grow with them.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from bench.encoders.windows import Windows
from bench.training.batches import PROGRESS, write_vectors
from bench.training.runtime import Runtime, to_device

_VECTORS = "activations.float32"
_STARTS = "starts.npy"
"""[examples, chunks]: each window's first vector in the other file, or -1 for no window."""


def activation_bytes(windows: Windows, width: int) -> int:
    """Return the size on disk of the activations of `windows`."""
    distinct, _ = _distinct(windows)
    return int(windows.lengths[distinct].sum()) * width * np.float32().itemsize


def write_activations(
    folder: Path, below: Callable[[Tensor, Tensor], Tensor], windows: Windows, runtime: Runtime
) -> None:
    """Store what `below` gives for the ids and mask of each distinct window.

    After an interruption, the same call goes on from the last batch in `folder`.
    """
    distinct, twin = _distinct(windows)

    def run(batch: NDArray[np.int64]) -> Tensor:
        lengths = windows.lengths[batch]
        ids = to_device(windows.ids[batch, : lengths.max()], runtime.device)
        mask = to_device(np.arange(lengths.max()) < lengths[:, None], runtime.device)
        return below(ids, mask)[mask]

    write_vectors(folder / _VECTORS, folder / PROGRESS, run, distinct, runtime)
    lengths = windows.lengths[distinct]
    starts = np.full((len(windows), windows.chunks.max()), -1)
    starts[np.arange(starts.shape[1]) < windows.chunks[:, None]] = (lengths.cumsum() - lengths)[
        twin
    ]
    np.save(folder / _STARTS, starts)


class Activations:
    """Reads the stored activations of the examples `rows`, whose windows have `lengths`."""

    def __init__(
        self, folder: Path, rows: NDArray[np.int64], lengths: NDArray[np.int64], width: int
    ) -> None:
        starts = np.load(folder / _STARTS)[rows]
        self.path, self.starts = folder / _VECTORS, starts[starts >= 0]
        self.lengths, self.width = lengths, width

    def __call__(self, windows: NDArray[np.int64]) -> NDArray[np.float32]:
        """Return the activations of `windows`, zero at the padding: [windows, tokens, width]."""
        batch = np.zeros((len(windows), self.lengths[windows].max(), self.width), np.float32)
        with self.path.open("rb") as file:
            for vectors, window in zip(batch, windows, strict=True):
                real = vectors[: self.lengths[window]]
                file.seek(int(self.starts[window]) * vectors[0].nbytes)
                if file.readinto(real.data) != real.nbytes:
                    raise EOFError
        return batch


def _distinct(windows: Windows) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the distinct windows from short to long, and each window's place among them.

    The spans of a short note share one window, and copied text repeats others.
    """
    seen: dict[bytes, int] = {}
    distinct, twin = list[np.int64](), np.empty_like(windows.lengths)
    for window in np.argsort(windows.lengths, kind="stable"):
        name = hashlib.sha256(windows.ids[window, : windows.lengths[window]].tobytes()).digest()
        if name not in seen:
            seen[name] = len(distinct)
            distinct.append(window)
        twin[window] = seen[name]
    return np.array(distinct), twin

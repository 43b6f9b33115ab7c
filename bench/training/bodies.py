"""Compute a span's vector: the mean of its tokens' last-layer vectors.

A document is a span too: of its first token or of all, in each of its chunks. A note whose entities
are to be found gives a vector for each word instead.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bench.encoders.windows import Windows
from bench.training.batches import finite, in_batches, write_vectors
from bench.training.fast.forward import accelerate, vectors_at
from bench.training.fast.padding import length_groups
from bench.training.readouts import readout, unsorted
from bench.training.runtime import Runtime, to_device

_VECTORS_AT_ONCE = 2**15


class Body(nn.Module):
    """The module under a task's head. It holds its examples, and is called with row numbers."""

    lengths: NDArray[np.int64]
    """Of each row, in tokens."""

    def sizes(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return how many vectors each of `rows` gives."""
        return np.ones_like(rows)

    def portions(self, rows: NDArray[np.int64]) -> list[NDArray[np.int64]]:
        """Split `rows` so that vectors beyond one a row never fill the memory."""
        part = (self.sizes(rows) - 1).cumsum() // _VECTORS_AT_ONCE
        return np.split(rows, np.flatnonzero(np.diff(part)) + 1)

    @torch.no_grad()
    def encode(self, rows: NDArray[np.int64], runtime: Runtime) -> Tensor:
        """Return the vectors of `rows` in evaluation mode, batched by length to spare padding."""
        self.eval()
        order = np.argsort(self.lengths[rows], kind="stable")
        vectors = torch.cat([part for _, part in in_batches(self, rows[order], runtime)])
        return unsorted(vectors, order, self.sizes(rows))


class SpanVectors(Body):
    """Runs an encoder on its windows, and gives the vectors that their `Readout` asks for."""

    def __init__(self, encoder: nn.Module, windows: Windows, device: str) -> None:
        super().__init__()
        self.encoder = accelerate(encoder.float().to(device))
        # Sizes stay on the host, so that trimming a batch never waits for the device.
        self.windows, self.readout = windows, readout(windows, device)
        self.lengths = self.readout.lengths
        self.ids, self.mask = (
            torch.from_numpy(a).to(device) for a in (windows.ids, windows.real())
        )

    def sizes(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        return self.readout.sizes[rows]

    def forward(self, rows: NDArray[np.int64]) -> Tensor:
        own = self.readout.windows_of(rows)
        # `encode` has sorted its rows already, and on a GPU padding costs less than a pass does.
        if self.training and self.ids.is_cpu:
            groups = length_groups(self.windows.lengths[own])
            vectors = torch.cat([self._read(own[group]) for group in groups])
            vectors = self.readout.in_order(vectors, own, np.concatenate(groups))
        else:
            vectors = self._read(own)
        return self.readout.join(vectors, rows)

    def _read(self, windows: NDArray[np.int64]) -> Tensor:
        tokens, wanted = self.windows.lengths[windows].max(), self.readout.wanted[windows].max()
        at = to_device(windows, self.ids.device)
        positions = self.readout.positions[at, :wanted]
        vectors = self.tokens_at(windows, self.ids[at, :tokens], self.mask[at, :tokens], positions)
        return self.readout.read(vectors, windows, at)

    def tokens_at(
        self, windows: NDArray[np.int64], ids: Tensor, mask: Tensor, at: Tensor
    ) -> Tensor:
        """Return the vectors of `windows` at the positions `at`: [windows, positions, width]."""
        return vectors_at(self.encoder, ids, mask, at)


class StoredVectors(Body):
    """A frozen encoder: its vectors were computed once, and are looked up."""

    def __init__(self, vectors: NDArray[np.float32], device: str) -> None:
        super().__init__()
        self.vectors = torch.from_numpy(vectors).to(device)

    def forward(self, rows: NDArray[np.int64]) -> Tensor:
        return self.vectors[to_device(rows, self.vectors.device)]

    def encode(self, rows: NDArray[np.int64], runtime: Runtime) -> Tensor:
        return self.forward(rows)


class StoredWords(Body):
    """A frozen encoder's vectors for the words of `windows`. `read` fetches a batch from disk."""

    def __init__(
        self, read: Callable[[NDArray[np.int64]], NDArray[np.float32]], windows: Windows
    ) -> None:
        super().__init__()
        assert windows.words is not None, "the windows are of tagged notes"
        self.read, self.words, self.lengths = read, windows.words, windows.lengths

    def sizes(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.asarray(self.words[rows].sum(1))

    def forward(self, rows: NDArray[np.int64]) -> Tensor:
        words = self.words[rows]
        return torch.from_numpy(self.read(rows)[words.nonzero()].repeat(words[words > 0], axis=0))


def encode_once(
    encoder: nn.Module, windows: Windows, runtime: Runtime, progress: Path | None = None
) -> NDArray[np.float32]:
    """Return every example's vector. Identical examples, as in copied text, are encoded once.

    With a folder for its `progress`, the same call goes on from where it was interrupted.
    """
    whole = np.column_stack([windows.ids, windows.lengths, windows.spans])
    first: dict[bytes, int] = {}
    examples = np.split(whole, np.cumsum(windows.chunks)[:-1])
    firsts = [first.setdefault(example.tobytes(), row) for row, example in enumerate(examples)]
    distinct, twin = np.unique(firsts, return_inverse=True)
    body = SpanVectors(encoder, windows, runtime.device)
    if progress is None:
        return finite(body.encode(distinct, runtime))[twin]
    order, draft = np.argsort(body.lengths[distinct], kind="stable"), progress / "pooled.float32"
    write_vectors(draft, progress, body.eval(), distinct[order], runtime)
    return np.fromfile(draft, np.float32).reshape(len(order), -1)[np.argsort(order)[twin]]

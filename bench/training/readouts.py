"""What a task's head reads of the encoder's tokens: a vector for each example, or for each word."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bench.encoders.windows import Windows, ranges
from bench.training.runtime import to_device


class Readout(ABC):
    """Says which tokens of each window are wanted, and turns their vectors into those of rows.

    Attributes:
        lengths: Of each row, in tokens.
        sizes: How many vectors each row gives.
        wanted: How many tokens of each window are read.
        positions: Where those are: [windows, most wanted], on the device.
    """

    lengths: NDArray[np.int64]
    sizes: NDArray[np.int64]
    wanted: NDArray[np.int64]
    positions: Tensor

    @abstractmethod
    def windows_of(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return the window numbers of `rows`, in their order."""

    @abstractmethod
    def read(self, tokens: Tensor, windows: NDArray[np.int64], at: Tensor) -> Tensor:
        """Return the vectors of `windows`, from those of their wanted `tokens`.

        `at` is `windows` on the device.
        """

    @abstractmethod
    def read_packed(self, tokens: Tensor, windows: NDArray[np.int64]) -> Tensor:
        """Do as `read` does on a CPU, from wanted `tokens` that lie end to end: [tokens, width]."""

    @abstractmethod
    def in_order(
        self, vectors: Tensor, windows: NDArray[np.int64], order: NDArray[np.int64]
    ) -> Tensor:
        """Return what `read` gives for `windows`, from the `vectors` of `windows[order]`."""

    def join(self, vectors: Tensor, rows: NDArray[np.int64]) -> Tensor:
        """Return the vectors of `rows`, from those of their windows."""
        return vectors


class MeanOfSpan(Readout):
    """A row is an example, and its vector is the mean of its span's tokens in all its windows."""

    def __init__(self, windows: Windows, device: str) -> None:
        self.windows, self.wanted = windows, np.diff(windows.spans)[:, 0]
        owner = np.repeat(np.arange(len(windows)), windows.chunks)
        self.lengths = np.bincount(owner, windows.lengths).astype(np.int64)
        self.sizes = np.ones_like(self.lengths)
        pooled = np.bincount(owner, self.wanted)[owner]
        offsets = np.arange(self.wanted.max())
        inside = offsets < self.wanted[:, None]
        self.positions = torch.from_numpy(windows.spans[:, :1] + offsets * inside).to(device)
        self.shares = torch.from_numpy((inside / pooled[:, None]).astype(np.float32)).to(device)

    def windows_of(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        return self.windows.of(rows)

    def read(self, tokens: Tensor, windows: NDArray[np.int64], at: Tensor) -> Tensor:
        return (tokens * self.shares[at, : tokens.shape[1], None]).sum(1)

    def read_packed(self, tokens: Tensor, windows: NDArray[np.int64]) -> Tensor:
        owner = torch.from_numpy(np.arange(len(windows)).repeat(self.wanted[windows]))
        sums = tokens.new_zeros(len(windows), tokens.shape[1])
        return sums.index_add(0, owner, tokens[: len(owner)]) * self.shares[windows, :1]

    def in_order(
        self, vectors: Tensor, windows: NDArray[np.int64], order: NDArray[np.int64]
    ) -> Tensor:
        return unsorted(vectors, order, np.ones_like(order))

    def join(self, vectors: Tensor, rows: NDArray[np.int64]) -> Tensor:
        if len(vectors) == len(rows):
            return vectors
        chunks = self.windows.chunks[rows].tolist()
        return torch.stack([part.sum(0) for part in vectors.split(chunks)])


class EachWord(Readout):
    """A row is a window, and gives a vector for each word of its core: that of the word's token."""

    def __init__(self, windows: Windows, device: str) -> None:
        assert windows.words is not None, "see `readout`"
        self.lengths, self.words = windows.lengths, windows.words
        self.sizes, self.wanted = self.words.sum(1), (self.words > 0).sum(1)
        positions = np.zeros((len(self.words), self.wanted.max()), dtype=np.int64)
        positions[np.arange(positions.shape[1]) < self.wanted[:, None]] = self.words.nonzero()[1]
        self.positions = torch.from_numpy(positions).to(device)

    def windows_of(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        return rows

    def read(self, tokens: Tensor, windows: NDArray[np.int64], at: Tensor) -> Tensor:
        words = self.words[windows]
        real = ranges(np.arange(len(windows)) * tokens.shape[1], self.wanted[windows])
        picked = to_device(real.repeat(words[words > 0]), tokens.device)
        return tokens.flatten(0, 1).index_select(0, picked)

    def read_packed(self, tokens: Tensor, windows: NDArray[np.int64]) -> Tensor:
        words = self.words[windows]
        counts = words[words > 0]
        return tokens.index_select(0, torch.from_numpy(np.arange(len(counts)).repeat(counts)))

    def in_order(
        self, vectors: Tensor, windows: NDArray[np.int64], order: NDArray[np.int64]
    ) -> Tensor:
        return unsorted(vectors, order, self.sizes[windows])


def readout(windows: Windows, device: str) -> Readout:
    """Return the readout that `windows` were cut for."""
    return (EachWord if windows.tagged().all() else MeanOfSpan)(windows, device)


def unsorted(vectors: Tensor, order: NDArray[np.int64], sizes: NDArray[np.int64]) -> Tensor:
    """Return the vectors of some rows, which give `sizes` each, from those of `rows[order]`."""
    starts = sizes[order].cumsum() - sizes[order]
    return vectors[to_device(ranges(starts[np.argsort(order)], sizes), vectors.device)]

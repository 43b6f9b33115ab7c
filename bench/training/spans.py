"""A span's vector: the mean of its tokens' last-layer vectors."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bench.encoders.windows import Windows
from bench.training.forward import accelerate, vectors_at
from bench.training.runtime import Runtime
from bench.training.stepping import DivergedError


class SpanVectors(nn.Module):
    """An encoder with its windows on the device. It is called with row numbers."""

    def __init__(self, encoder: nn.Module, windows: Windows, device: str) -> None:
        super().__init__()
        self.encoder = accelerate(encoder.float().to(device))
        # Sizes stay on the host, so that trimming a batch never waits for the device.
        self.lengths, self.span_lengths = windows.lengths, np.diff(windows.spans)[:, 0]
        offsets = np.arange(self.span_lengths.max())
        inside = offsets < self.span_lengths[:, None]
        self.ids, self.mask, self.positions, self.shares = (
            torch.from_numpy(array).to(device)
            for array in (
                windows.ids,
                np.arange(windows.ids.shape[1]) < windows.lengths[:, None],
                windows.spans[:, :1] + offsets * inside,
                (inside / self.span_lengths[:, None]).astype(np.float32),
            )
        )

    def forward(self, rows: NDArray[np.int64]) -> Tensor:
        tokens, span = self.lengths[rows].max(), self.span_lengths[rows].max()
        at = to_device(rows, self.ids.device)
        vectors = vectors_at(
            self.encoder, self.ids[at, :tokens], self.mask[at, :tokens], self.positions[at, :span]
        )
        return (vectors * self.shares[at, :span, None]).sum(1)

    @torch.no_grad()
    def encode(self, rows: NDArray[np.int64], runtime: Runtime) -> Tensor:
        """Vectors in evaluation mode. Rows of like length go together, to spare padding."""
        self.eval()
        order = np.argsort(self.lengths[rows], kind="stable")
        parts = []
        for start in range(0, len(rows), runtime.rows_at_once):
            runtime.check_time()
            with runtime.autocast():
                parts.append(self(rows[order[start : start + runtime.rows_at_once]]).float())
        return torch.cat(parts)[to_device(np.argsort(order), self.ids.device)]


class StoredVectors(nn.Module):
    """A frozen encoder: its vectors were computed once, and are looked up."""

    def __init__(self, vectors: NDArray[np.float32], device: str) -> None:
        super().__init__()
        self.vectors = torch.from_numpy(vectors).to(device)

    def forward(self, rows: NDArray[np.int64]) -> Tensor:
        return self.vectors[to_device(rows, self.vectors.device)]

    def encode(self, rows: NDArray[np.int64], runtime: Runtime) -> Tensor:
        return self.forward(rows)


def to_device(array: np.ndarray, device: torch.device | str) -> Tensor:
    tensor = torch.from_numpy(array)
    if torch.device(device).type == "cuda":
        # A copy from pinned memory does not wait for the work that is already queued.
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def encode_once(encoder: nn.Module, windows: Windows, runtime: Runtime) -> NDArray[np.float32]:
    """Every window's vector. Identical windows, as in copied-forward text, are encoded once."""
    whole = np.column_stack([windows.ids, windows.lengths, windows.spans])
    _, distinct, twin = np.unique(whole, axis=0, return_index=True, return_inverse=True)
    vectors = SpanVectors(encoder, windows, runtime.device).encode(distinct, runtime)
    if not vectors.isfinite().all():
        raise DivergedError("The encoder's vectors hold NaN or infinity.")
    return vectors.cpu().numpy()[twin.reshape(-1)]

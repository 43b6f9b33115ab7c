"""The mode `frozen`: the encoder reads each window once, and a head trains on its vectors.

Tagged notes have a vector for each token, and those stay on disk.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from bench.encoders.windows import Windows
from bench.training.activations import Activations, activation_bytes, write_activations
from bench.training.batches import PROGRESS
from bench.training.bodies import Body, SpanVectors, StoredVectors, StoredWords, encode_once
from bench.training.fast.dropout import FastDropout
from bench.training.fast.forward import accelerate, vectors_at
from bench.training.modes import Inputs, Precomputing
from bench.training.runtime import Runtime
from bench.training.timing import Pace, encoding_seconds, head_pace, step_pace

_VECTORS = "features.npy"
_TAGGED = "tagged.npy"
"""Whether each example is tagged. Absent if none is."""


class Step(Precomputing):
    """Trains on stored vectors, on one CPU core."""

    stores = "vectors"
    resumes = True

    @contextmanager
    def body(self, inputs: Inputs, runtime: Runtime) -> Iterator[tuple[Body, Runtime]]:
        with (core := runtime.one_core).applied():
            yield _stored(inputs, core.device), core

    def pace(self, inputs: Inputs, runtime: Runtime) -> Pace:
        words, core = inputs.windows().words, runtime.one_core
        if words is None or not words.any(1).all():
            return head_pace(inputs.width, inputs.settings, core)
        head = nn.Sequential(FastDropout(0.1), nn.Linear(inputs.width, 256), nn.Linear(256, 2))
        batch = torch.ones(16, round(words.sum(1).mean()), inputs.width)
        return step_pace(head, lambda rows: head(batch[:rows]).logsumexp(2).mean(), core, (2, 16))

    def precompute(self, inputs: Inputs, folder: Path, runtime: Runtime) -> None:
        encoder, windows = inputs.encoder(), inputs.windows()
        pooled, tagged = _apart(windows)
        if len(pooled):
            np.save(folder / _VECTORS, encode_once(encoder, pooled, runtime, folder / PROGRESS))
        if len(tagged):
            accelerate(encoder.float().to(runtime.device).eval())

            def every_token(ids: Tensor, mask: Tensor) -> Tensor:
                positions = torch.arange(ids.shape[1], device=ids.device).expand_as(ids)
                return vectors_at(encoder, ids, mask, positions)

            write_activations(folder, every_token, tagged, runtime)
            np.save(folder / _TAGGED, windows.tagged())

    def precompute_seconds(self, inputs: Inputs, runtime: Runtime) -> float:
        encoder, parts = inputs.encoder(), filter(len, _apart(inputs.windows()))
        return sum(
            encoding_seconds(SpanVectors(encoder, p, runtime.device), runtime) for p in parts
        )

    def feature_bytes(self, inputs: Inputs) -> int:
        pooled, tagged = _apart(inputs.windows())
        vectors = len(pooled) * inputs.width * np.float32().itemsize
        return vectors + (activation_bytes(tagged, inputs.width) if len(tagged) else 0)


def _apart(windows: Windows) -> tuple[Windows, Windows]:
    """Return the windows of the examples that give one vector, and those of the tagged ones."""
    tagged = windows.tagged()
    return windows.take(np.flatnonzero(~tagged)), windows.take(np.flatnonzero(tagged))


def _stored(inputs: Inputs, device: str) -> Body:
    assert inputs.features, "the vectors are precomputed"
    folder, rows = inputs.features
    if (folder / _TAGGED).exists():
        tagged = np.load(folder / _TAGGED)
        is_tagged = tagged[rows[0]]
        rows = np.flatnonzero(tagged == is_tagged).searchsorted(rows)
        if is_tagged:
            windows = inputs.windows()
            return StoredWords(Activations(folder, rows, windows.lengths, inputs.width), windows)
    return StoredVectors(np.array(np.load(folder / _VECTORS, "r")[rows]), device)

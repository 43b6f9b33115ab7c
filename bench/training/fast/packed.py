"""Run a BERT on a CPU, computing nothing at padding.

A batch's real tokens lie end to end, and each window attends to itself alone. The last layer then
runs at just the tokens that are read. This pays where words are tagged, and in bfloat16, where one
pass over a batch costs less than several. A GPU gains nothing, since it waits for each small call.
"""

from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bench.encoders.windows import Windows, ranges
from bench.training.bodies import SpanVectors
from bench.training.fast.attention import dropped_share
from bench.training.fast.dropout import dropout_scale
from bench.training.fast.shapes import ROWS, in_cpu_bfloat16
from bench.training.fast.stacks.registry import stack_of
from bench.training.fast.stacks.stack import LayerParts, Output
from bench.training.readouts import EachWord


def whole_encoder(encoder: nn.Module, windows: Windows, device: str) -> SpanVectors:
    """Return the fastest body that runs all of `encoder` on `windows`."""
    suits = (stack := stack_of(encoder)) and stack.parts() and device == "cpu"
    return (Packed if suits else SpanVectors)(encoder, windows, device)


class Packed(SpanVectors):
    """Gives the vectors that `SpanVectors` gives, without padding where that is faster."""

    def forward(self, rows: NDArray[np.int64]) -> Tensor:
        if not (in_cpu_bfloat16(self.ids) or isinstance(self.readout, EachWord)):
            return super().forward(rows)
        stack, own = stack_of(self.encoder), self.readout.windows_of(rows)
        assert stack, "see `whole_encoder`"
        tokens = self.windows.lengths[own].max()
        hidden = stack.embed(self.ids[own, :tokens], self.mask[own, :tokens])
        return packed_vectors(self, rows, stack.parts(), hidden)


def packed_vectors(
    body: SpanVectors, rows: NDArray[np.int64], layers: Sequence[LayerParts], hidden: Tensor
) -> Tensor:
    """Return the vectors of `rows`, from the input of `layers`: [windows, tokens, width]."""
    readout, own = body.readout, body.readout.windows_of(rows)
    sizes, wanted_sizes = body.windows.lengths[own], readout.wanted[own]
    real = ranges(np.arange(len(own)) * hidden.shape[1], sizes)
    positions = readout.positions.numpy()[own] + (sizes.cumsum() - sizes)[:, None]
    wanted = positions[np.arange(positions.shape[1]) < wanted_sizes[:, None]]
    if in_cpu_bfloat16(hidden):
        (real, sizes), (wanted, wanted_sizes) = _filled(real, sizes), _filled(wanted, wanted_sizes)
    hidden = _take(hidden.flatten(0, 1), real)
    *lower, last = layers
    for layer in lower:
        hidden = _layer(layer, hidden, sizes.tolist(), hidden, sizes.tolist())
    hidden = _layer(last, hidden, sizes.tolist(), _take(hidden, wanted), wanted_sizes.tolist())
    return readout.join(readout.read_packed(hidden, own), rows)


def _filled(
    tokens: NDArray[np.int64], sizes: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Add a window that nothing reads, so that the tokens are a multiple of `ROWS`."""
    filler = ROWS - len(tokens) % ROWS
    return np.pad(tokens, (0, filler)), np.append(sizes, filler)


def _take(vectors: Tensor, rows: NDArray[np.int64]) -> Tensor:
    return vectors.index_select(0, torch.from_numpy(rows))


def _layer(
    layer: LayerParts,
    hidden: Tensor,
    sizes: Sequence[int],
    wanted: Tensor,
    wanted_sizes: Sequence[int],
) -> Tensor:
    """Return a layer's output at the `wanted` vectors of `hidden`. Sizes are window by window."""
    # Autocast would round the same vectors once for each of their three products.
    every = hidden.bfloat16() if in_cpu_bfloat16(hidden) else hidden
    query, key, value = (
        vectors.to(hidden.dtype).unflatten(1, (layer.heads, -1))
        for vectors in (
            layer.query(every if wanted is hidden else wanted),
            layer.key(every),
            layer.value(every),
        )
    )
    share = dropped_share(layer.attention_dropout)
    # Each window has a shape of its own, so its products stay in float32.
    with torch.autocast("cpu", enabled=False):
        mixed = _Attention.apply(query, key, value, wanted_sizes, sizes, share)  # type: ignore[no-untyped-call]
    attended = _add_and_normalise(layer.attended, mixed.flatten(1), wanted)
    return _add_and_normalise(layer.output, layer.widen(attended), attended)


def _add_and_normalise(output: Output, vectors: Tensor, residual: Tensor) -> Tensor:
    """Do as BERT's `output` module does, with its dropout and its sum in one pass."""
    vectors = output.dense(vectors).to(residual.dtype)
    if output.dropout and (share := dropped_share(output.dropout)):
        kept = torch.from_numpy(dropout_scale(vectors.shape, share)).to(vectors.dtype)
        return cast(Tensor, output.norm(residual.addcmul(vectors, kept)))
    return cast(Tensor, output.norm(residual + vectors))


class _Attention(torch.autograd.Function):
    """Attention within each window, of vectors that are [tokens, heads, width of a head].

    The gradient is written out so that each window's share lands in place. Autograd would copy it.
    """

    @staticmethod
    def forward(
        ctx: Any,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        wanted_sizes: Sequence[int],
        sizes: Sequence[int],
        share: float,
    ) -> Tensor:
        query, mixed, saved = query * query.shape[2] ** -0.5, torch.empty_like(query), []
        counts = [query.shape[1] * a * b for a, b in zip(wanted_sizes, sizes, strict=True)]
        masks = (
            torch.from_numpy(dropout_scale((sum(counts),), share)).split(counts) if share else ()
        )
        windows = _by_window((query, mixed), wanted_sizes, (key, value), sizes)
        for window, (queries, out, keys, values) in enumerate(windows):
            weights = kept = torch.bmm(queries, keys.mT).softmax(-1)
            if masks:
                kept = masks[window].view_as(weights).to(weights.dtype).mul_(weights)
            torch.bmm(kept, values, out=out)
            saved += [weights, kept]
        ctx.save_for_backward(query, key, value, *saved)
        ctx.sizes = wanted_sizes, sizes
        return mixed

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (query, key, value, *saved), (wanted_sizes, sizes) = ctx.saved_tensors, ctx.sizes
        of_query, of_key, of_value = map(torch.empty_like, (query, key, value))
        windows = _by_window(
            (query, of_query, gradient), wanted_sizes, (key, of_key, value, of_value), sizes
        )
        for window, weights, kept in zip(windows, saved[::2], saved[1::2], strict=True):
            queries, of_queries, of_mixed, keys, of_keys, values, of_values = window
            torch.bmm(kept.mT, of_mixed, out=of_values)
            # The softmax's gradient. `kept` is `weights` times the dropout mask.
            scores = torch.bmm(of_mixed, values.mT).mul_(kept)
            scores.addcmul_(weights, scores.sum(-1, keepdim=True), value=-1)
            torch.bmm(scores, keys, out=of_queries)
            torch.bmm(scores.mT, queries, out=of_keys)
        return of_query.mul_(query.shape[2] ** -0.5), of_key, of_value, None, None, None


def _by_window(
    of_queries: Sequence[Tensor],
    wanted_sizes: Sequence[int],
    of_keys: Sequence[Tensor],
    sizes: Sequence[int],
) -> Iterator[tuple[Tensor, ...]]:
    """Yield each window's view of all the tensors: [heads, its tokens, width of a head]."""
    views = [each.transpose(0, 1).split(wanted_sizes, 1) for each in of_queries]
    return zip(*views, *(each.transpose(0, 1).split(sizes, 1) for each in of_keys), strict=True)

"""Tag words with a BERT on a CPU, computing nothing at padding.

A batch's real tokens lie end to end, and each window attends to itself alone. The last layer then
runs at just the tokens that are tagged. A GPU gains nothing, since it waits for each small call.
"""

from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bench.encoders.huggingface import LastLayer
from bench.encoders.windows import Windows
from bench.training.bodies import SpanVectors
from bench.training.fast.attention import dropped_share
from bench.training.fast.bert import is_bert
from bench.training.fast.dropout import dropout_scale


def whole_encoder(encoder: nn.Module, windows: Windows, device: str) -> SpanVectors:
    """Return the fastest body that runs all of `encoder` on `windows`."""
    suits = isinstance(encoder, LastLayer) and is_bert(encoder.model) and device == "cpu"
    return (PackedWords if suits and windows.tagged().all() else SpanVectors)(
        encoder, windows, device
    )


class PackedWords(SpanVectors):
    """Gives the vectors that `SpanVectors` gives for tagged windows."""

    def forward(self, rows: NDArray[np.int64]) -> Tensor:
        assert self.windows.words is not None, "see `whole_encoder`"
        model: Any = self.encoder.model
        lengths = self.windows.lengths[rows]
        real = np.flatnonzero(np.arange(longest := lengths.max()) < lengths[:, None])
        words = self.windows.words[rows, :longest].ravel()[real]
        hidden = _take(model.embeddings(input_ids=self.ids[rows, :longest]).flatten(0, 1), real)
        *lower, last = model.encoder.layer
        sizes, tagged = lengths.tolist(), np.flatnonzero(words)
        for layer in lower:
            hidden = _layer(layer, hidden, sizes, hidden, sizes)
        wanted = self.readout.wanted[rows].tolist()
        hidden = _layer(last, hidden, sizes, _take(hidden, tagged), wanted)
        return _take(hidden, np.arange(len(tagged)).repeat(words[tagged]))


def _take(vectors: Tensor, rows: NDArray[np.int64]) -> Tensor:
    return vectors.index_select(0, torch.from_numpy(rows))


def _layer(
    layer: Any, hidden: Tensor, sizes: Sequence[int], wanted: Tensor, wanted_sizes: Sequence[int]
) -> Tensor:
    """Return a layer's output at the `wanted` vectors of `hidden`. Sizes are window by window."""
    own = layer.attention.self
    query, key, value = (
        vectors.unflatten(1, (own.num_attention_heads, -1))
        for vectors in (own.query(wanted), own.key(hidden), own.value(hidden))
    )
    share = dropped_share(own.dropout)
    mixed = _Attention.apply(query, key, value, wanted_sizes, sizes, share)  # type: ignore[no-untyped-call]
    attended = _add_and_normalise(layer.attention.output, mixed.flatten(1), wanted)
    return _add_and_normalise(layer.output, layer.intermediate(attended), attended)


def _add_and_normalise(output: Any, vectors: Tensor, residual: Tensor) -> Tensor:
    """Do as BERT's `output` module does, with its dropout and its sum in one pass."""
    vectors = output.dense(vectors)
    if share := dropped_share(output.dropout):
        kept = torch.from_numpy(dropout_scale(vectors.shape, share)).to(vectors.dtype)
        return cast(Tensor, output.LayerNorm(residual.addcmul(vectors, kept)))
    return cast(Tensor, output.LayerNorm(residual + vectors))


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

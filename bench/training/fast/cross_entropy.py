"""Cross-entropy over a large vocabulary, in one buffer.

torch's passes over the logits five times and fills three further arrays of their size.
"""

from typing import Any

import torch
from torch import Tensor, nn


class _InPlace(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, labels: Tensor) -> Tensor:
        rows = torch.arange(len(labels))
        of_gold, of_top = logits[rows, labels], logits.amax(1)
        slope = logits.detach()
        torch.softmax(slope, 1, out=slope)
        # The normaliser is read off the likeliest class, whose probability cannot underflow.
        loss = (of_top - slope.amax(1).log() - of_gold).sum()
        slope[rows, labels] -= 1
        ctx.slope = slope
        return loss

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.slope.mul_(gradient), None


def summed_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """The loss summed over rows. On a CPU this overwrites `logits`."""
    if not logits.is_cpu or logits.dtype != torch.float32:
        return nn.functional.cross_entropy(logits.float(), labels, reduction="sum")
    loss: Tensor = _InPlace.apply(logits, labels)  # type: ignore[no-untyped-call]
    return loss

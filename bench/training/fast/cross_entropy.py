"""Cross-entropy over a large vocabulary, in one buffer.

torch's version passes over the logits five times and fills three further arrays of their size.
"""

from typing import Any

import torch
from torch import Tensor, nn


class _InPlace(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, labels: Tensor) -> Tensor:
        rows = torch.arange(len(labels))
        of_gold, of_top = logits[rows, labels], logits.amax(1)
        derivative = logits.detach()
        torch.softmax(derivative, 1, out=derivative)
        # The normaliser is read off the likeliest class, whose probability cannot underflow.
        loss = (of_top - derivative.amax(1).log() - of_gold).sum()
        derivative[rows, labels] -= 1
        ctx.derivative = derivative
        return loss

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.derivative.mul_(gradient), None


def summed_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the loss summed over rows. On a CPU this may overwrite `logits`."""
    if not logits.is_cpu:
        return nn.functional.cross_entropy(logits.float(), labels, reduction="sum")
    loss: Tensor = _InPlace.apply(logits.float(), labels)  # type: ignore[no-untyped-call]
    return loss

"""Linear layers through oneDNN, which picks its float32 kernels by instruction set.

torch's default on x86 is MKL, which picks them by vendor and leaves AMD's AVX-512 unused, at half
the speed. Without AVX-512, MKL is the faster one.
"""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from bench.training.fast.shapes import filled_linear, in_cpu_bfloat16

# Below this many multiplications, a call's overhead outweighs its speed.
_WORTHWHILE = 2**21


def product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `left @ right.T + bias`, without a gradient, by the faster library."""
    if not _suits(left, right):
        return nn.functional.linear(left, right, bias)
    result: Tensor = torch.ops.mkldnn._linear_pointwise(left, right, bias, "none", [], "")
    return result


@cache
def uses_onednn() -> bool:
    """Say whether this machine's linear layers go through oneDNN."""
    wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return wide and hasattr(torch.ops.mkldnn, "_linear_pointwise")


def _suits(inputs: Tensor, weight: Tensor) -> bool:
    return (
        inputs.is_cpu
        and inputs.dtype == weight.dtype == torch.float32
        and inputs.numel() * len(weight) >= _WORTHWHILE
        and not torch.is_autocast_enabled("cpu")
        and uses_onednn()
    )


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return product(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        of_inputs, of_weight, of_bias = ctx.needs_input_grad
        flat = gradient.reshape(-1, gradient.shape[-1]).contiguous()
        rows = inputs.reshape(-1, inputs.shape[-1]).contiguous()
        return (
            product(flat, weight.T).view(inputs.shape) if of_inputs else None,
            weight_gradient(flat, rows) if of_weight else None,
            flat.sum(0) if of_bias else None,
        )


def weight_gradient(gradient: Tensor, inputs: Tensor) -> Tensor:
    """Return `gradient.T @ inputs`. oneDNN copies the left operand, so the narrower goes left."""
    if gradient.shape[1] <= inputs.shape[1]:
        return product(gradient.T, inputs.T)
    return product(inputs.T, gradient.T).T.contiguous()


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Return `inputs @ weight.T + bias`, with a gradient, through oneDNN where that is faster."""
    if in_cpu_bfloat16(inputs):
        return filled_linear(inputs, weight, bias)
    if not _suits(inputs, weight):
        return nn.functional.linear(inputs, weight, bias)
    result: Tensor = _Linear.apply(inputs, weight, bias)  # type: ignore[no-untyped-call]
    return result


class FastLinear(nn.Linear):
    """`nn.Linear`, through oneDNN where that is faster."""

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)

"""Give a CPU's bfloat16 products few shapes.

oneDNN compiles a kernel for each new shape, which takes longer than most products do. Notes differ
in length, so nearly every batch would be new.
"""

import torch
from torch import Tensor, nn

ROWS = 32
"""A product's rows are filled up to a multiple of this."""


def in_cpu_bfloat16(tensor: Tensor) -> bool:
    """Say whether products with `tensor` now run in bfloat16 on a CPU."""
    return tensor.is_cpu and torch.is_autocast_enabled("cpu")


def filled_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Return `inputs @ weight.T + bias`, computed with rows of zeros that are then dropped."""
    rows = inputs.reshape(-1, inputs.shape[-1])
    if not (lacking := -len(rows) % ROWS):
        return nn.functional.linear(inputs, weight, bias)
    filled = nn.functional.pad(rows.bfloat16(), (0, 0, 0, lacking))
    return nn.functional.linear(filled, weight, bias)[: len(rows)].view(*inputs.shape[:-1], -1)

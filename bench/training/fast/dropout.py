"""Dropout with cheaper masks. On a CPU, torch draws one double for each element, serially."""

import numpy as np
import torch
from torch import Tensor, nn

_LEVELS = 2**16


def dropout(inputs: Tensor, share: float) -> Tensor:
    """Sixteen random bits an element, from a generator that torch's own seeds."""
    if share == 0:
        return inputs
    if not inputs.is_cpu or share > 0.99:
        return nn.functional.dropout(inputs, share)
    count, dropped = inputs.numel(), round(share * _LEVELS)
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(-(-count // 4))
    kept = bits.view(np.uint16)[:count] >= dropped
    scale = np.multiply(kept, np.float32(_LEVELS / (_LEVELS - dropped)), dtype=np.float32)
    return inputs * torch.from_numpy(scale).view(inputs.shape).to(inputs.dtype)


class FastDropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p) if self.training else input

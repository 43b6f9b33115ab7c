"""Store and restore what a masked-LM model has beyond its encoder."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from bench.errors import BenchError


def save_head(masked_lm: Any, path: Path) -> None:
    """Write the head's weights. A decoder that is tied to the word embeddings is the encoder's."""
    # Copies, because safetensors refuses tensors that share memory, as the decoder's bias does.
    copies = {
        name: tensor.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
        for name, tensor in _head(masked_lm).items()
    }
    save_file(copies, path)


def load_pretrained(masked_lm: Any, encoder: Path, head: Path) -> None:
    """Give `masked_lm` the weights in the files of its `encoder` and its `head`."""
    own, inner = load_file(head), load_file(encoder)
    expected = _head(masked_lm).keys(), masked_lm.base_model.state_dict().keys()
    if (own.keys(), inner.keys()) != expected:
        raise BenchError(
            "The cached weights do not fit the model that this release of transformers builds. "
            "Name another --cache."
        )
    masked_lm.base_model.load_state_dict(inner)
    masked_lm.load_state_dict(own, strict=False)


def _head(masked_lm: Any) -> dict[str, Tensor]:
    inner = set(map(id, masked_lm.base_model.state_dict(keep_vars=True).values()))
    named = masked_lm.state_dict(keep_vars=True).items()
    return {name: tensor for name, tensor in named if id(tensor) not in inner}

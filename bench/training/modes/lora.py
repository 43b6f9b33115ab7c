"""The mode `lora`: each linear layer of the encoder learns a change of low rank, by peft."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

from bench.training.bodies import Body
from bench.training.fast.packed import whole_encoder
from bench.training.modes import Inputs, ModeStep
from bench.training.runtime import Runtime
from bench.training.settings import LoraSettings


class Step(ModeStep):
    """Trains two thin matrices beside each linear layer, and then merges them into it."""

    libraries = ("peft",)

    @contextmanager
    def body(self, inputs: Inputs, runtime: Runtime) -> Iterator[tuple[Body, Runtime]]:
        from peft import LoraConfig, LoraModel

        encoder, settings = inputs.encoder().float(), inputs.settings
        assert isinstance(settings, LoraSettings), "the mode's section has this type"
        layers = _linear_layers(encoder)
        config = LoraConfig(
            r=settings.rank,
            lora_alpha=settings.alpha,
            # A pattern must match a whole name. A list would match by the ending.
            target_modules="|".join(map(re.escape, layers)),
            fan_in_fan_out=any(isinstance(layer, Conv1D) for layer in layers.values()),
        )
        torch.manual_seed(inputs.seed)
        tuner = LoraModel(encoder, config, "default")
        with _calling_linear_layers():
            yield whole_encoder(encoder, inputs.windows(), runtime.device), runtime
        tuner.merge_and_unload()

    def cannot_train(self, encoder: Callable[[], nn.Module]) -> str | None:
        return None if _linear_layers(encoder()) else "It has no linear layers for LoRA to adapt."


def _linear_layers(encoder: nn.Module) -> dict[str, nn.Module]:
    """Return the linear layers by name. Not subclasses, whose owners may never call them."""
    return {name: m for name, m in encoder.named_modules() if type(m) in (nn.Linear, Conv1D)}


@contextmanager
def _calling_linear_layers() -> Iterator[None]:
    """Turn off the fused evaluation of torch's own transformer layers, which would skip LoRA."""
    enabled = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(enabled)

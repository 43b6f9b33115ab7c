"""The mode `top`: only the encoder's last layers are fine-tuned.

Where the architecture has a `Stack`, the lower layers run once and their activations are read from
disk. Any other encoder runs whole at each step. Either way the lower layers have no dropout.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from bench.encoders.windows import Windows
from bench.training.activations import Activations, activation_bytes, write_activations
from bench.training.bodies import Body, SpanVectors
from bench.training.fast.attention import pick
from bench.training.fast.forward import accelerate
from bench.training.fast.packed import packed_vectors
from bench.training.fast.shapes import in_cpu_bfloat16
from bench.training.fast.stacks.registry import stack_of
from bench.training.fast.stacks.stack import Stack
from bench.training.modes import Inputs, Precomputing
from bench.training.runtime import Runtime, to_device
from bench.training.settings import TaskSettings, TopSettings
from bench.training.timing import Pace, body_pace, encoding_seconds

_Read = Callable[[NDArray[np.int64]], NDArray[np.float32]]


class Step(Precomputing):
    """Trains the top layers, on stored activations where it can."""

    stores = "activations"
    resumes = True

    @contextmanager
    def body(self, inputs: Inputs, runtime: Runtime) -> Iterator[tuple[Body, Runtime]]:
        assert inputs.features, "the activations are precomputed"
        read = partial(Activations, *inputs.features, width=inputs.width)
        yield _body(inputs, read, runtime), runtime

    def cannot_train(self, encoder: Callable[[], nn.Module]) -> str | None:
        return None if top_layers(encoder(), 1) else "It has no layers above its embeddings."

    def pace(self, inputs: Inputs, runtime: Runtime) -> Pace:
        def stand_in(lengths: NDArray[np.int64]) -> _Read:
            return lambda at: np.ones((len(at), lengths[at].max(), inputs.width), np.float32)

        return body_pace(_body(inputs, stand_in, runtime), runtime)

    def feature_settings(self, settings: TaskSettings) -> tuple[object, ...]:
        return (_count(settings),)

    def precompute(self, inputs: Inputs, folder: Path, runtime: Runtime) -> None:
        if stack := stack_of(encoder := inputs.encoder()):
            accelerate(encoder.to(runtime.device).eval())
            below = partial(stack.below, _count(inputs.settings))
            write_activations(folder, below, inputs.windows(), runtime)

    def precompute_seconds(self, inputs: Inputs, runtime: Runtime) -> float:
        if not (stack := stack_of(encoder := inputs.encoder())):
            return 0.0
        windows, top = inputs.windows(), _count(inputs.settings)
        distinct = activation_bytes(windows, 1) / np.float32().itemsize / windows.lengths.sum()
        lower = LowerLayers(encoder, windows, top, runtime.device, stack)
        return float(distinct * encoding_seconds(lower, runtime))

    def feature_bytes(self, inputs: Inputs) -> int:
        return activation_bytes(inputs.windows(), inputs.width) if stack_of(inputs.encoder()) else 0


def _count(settings: TaskSettings) -> int:
    assert isinstance(settings, TopSettings), "the mode's section has this type"
    return settings.layers


def _body(inputs: Inputs, reader: Callable[[NDArray[np.int64]], _Read], runtime: Runtime) -> Body:
    """Return the body for `inputs`. `reader` takes the windows' lengths, and reads activations."""
    encoder, windows, top = inputs.encoder(), inputs.windows(), _count(inputs.settings)
    if stack := stack_of(encoder):
        return FromActivations(
            encoder, windows, top, runtime.device, stack, reader(windows.lengths)
        )
    return TopLayers(encoder, windows, top, runtime.device)


class TopLayers(SpanVectors):
    """Runs the whole encoder, of which the `top` last layers alone train and have dropout."""

    def __init__(self, encoder: nn.Module, windows: Windows, top: int, device: str) -> None:
        super().__init__(encoder.requires_grad_(False), windows, device)
        self.top, self.trained = top, [layer.requires_grad_() for layer in top_layers(encoder, top)]

    def train(self, mode: bool = True) -> Self:
        self.training = mode
        self.encoder.eval()
        for layer in self.trained:
            layer.train(mode)
        return self


class FromActivations(TopLayers):
    """Gives the vectors of `TopLayers`, from the lower layers' activations that `read` returns."""

    def __init__(
        self, encoder: nn.Module, windows: Windows, top: int, device: str, stack: Stack, read: _Read
    ) -> None:
        super().__init__(encoder, windows, top, device)
        self.stack, self.read = stack, read

    def forward(self, rows: NDArray[np.int64]) -> Tensor:
        if not (in_cpu_bfloat16(self.ids) and (layers := self.stack.parts())):
            return super().forward(rows)
        hidden = to_device(self.read(self.readout.windows_of(rows)), "cpu")
        return packed_vectors(self, rows, layers[-self.top :], hidden)

    def tokens_at(
        self, windows: NDArray[np.int64], ids: Tensor, mask: Tensor, at: Tensor
    ) -> Tensor:
        return self.stack.above(self.top, to_device(self.read(windows), ids.device), mask, at)


class LowerLayers(SpanVectors):
    """Pools the activations under the `top` last layers. It serves to time them."""

    def __init__(
        self, encoder: nn.Module, windows: Windows, top: int, device: str, stack: Stack
    ) -> None:
        super().__init__(encoder, windows, device)
        self.below = partial(stack.below, top)

    def tokens_at(
        self, windows: NDArray[np.int64], ids: Tensor, mask: Tensor, at: Tensor
    ) -> Tensor:
        return pick(self.below(ids, mask), at)


def top_layers(encoder: nn.Module, count: int) -> list[nn.Module]:
    """Return the modules of an encoder's last `count` layers. Embeddings are no layer.

    Its layers are the list of modules with the most weights, or its own modules if it has no list.
    Some architectures keep a layer's parts in several lists, side by side and equally long.
    """
    lists = {
        name: module
        for name, module in encoder.named_modules()
        if isinstance(module, nn.ModuleList | nn.Sequential) and _weights(module)
    }
    if not lists:
        return _weighted(encoder)[-count:]
    largest = max(lists, key=lambda name: _weights(lists[name]))
    beside = encoder.get_submodule(largest.rpartition(".")[0]).children()
    parts = [lists[largest]]
    parts += [
        other
        for other in beside
        if isinstance(other, nn.ModuleList) and other not in parts and len(other) == len(parts[0])
    ]
    return [layer for part in parts for layer in _weighted(part)[-count:]]


def _weighted(module: nn.Module) -> list[nn.Module]:
    """Return the children of `module` that have weights other than embeddings."""
    return [child for child in module.children() if _weights(child)]


def _weights(module: nn.Module) -> int:
    """Count the weights of `module`, embeddings aside."""
    inner = (each for each in module.modules() if not isinstance(each, nn.Embedding))
    return sum(weight.numel() for each in inner for weight in each.parameters(recurse=False))

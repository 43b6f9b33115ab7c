"""Replay an encoder's layers as CUDA graphs, so that a GPU does not wait for Python to call each.

A graph records the kernels of one pass at one shape of batch. It draws the same dropout and gives
the same bits as the plain pass, so when it is used may depend on anything, even on free memory.
torch's `make_graphed_callables` does not serve: it warms up on the caller's random numbers, and
overwrites the gradients of a batch's first part with those of its second.
"""

import gc
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

RECORDED_AT = 3
"""The pass at which a shape is recorded. That costs several passes, which a rare one would lose."""
_MOST_GRAPHS = 16
_MOST_TOKENS = 8192
"""A larger batch keeps a GPU busy without help."""

Layer = Callable[[Any, Tensor, Tensor], Tensor]
"""Takes a layer's module, its input and the mask, and returns its output."""

_ACTIVE: ContextVar["Graphs | None"] = ContextVar("graphs", default=None)


def through_layers(run: Layer, layers: Sequence[nn.Module], hidden: Tensor, mask: Tensor) -> Tensor:
    """Return `hidden` after all of `layers`. Within `Graphs.replaying`, a graph may compute it.

    `run` must not wait for the device, nor depend on anything but its arguments' weights and mode.
    """
    graphs = _ACTIVE.get()
    if graphs and layers and (graph := graphs.find(run, layers, hidden, mask)):
        # The empty leaf brings the backward pass here even when `hidden` is frozen, as under LoRA.
        leaf = torch.empty(0, requires_grad=True)
        output: Tensor = _Replay.apply(graphs, graph, hidden, mask, leaf)  # type: ignore[no-untyped-call]
        return output
    return _one_by_one(run, layers, hidden, mask)


def _one_by_one(run: Layer, layers: Sequence[nn.Module], hidden: Tensor, mask: Tensor) -> Tensor:
    for layer in layers:
        hidden = run(layer, hidden, mask)
    return hidden


class _Layers(nn.Module):
    """The layers as one module, which `functional_call` can run on other tensors."""

    def __init__(self, run: Layer, layers: Sequence[nn.Module]) -> None:
        super().__init__()
        self.run, self.layers = run, nn.ModuleList(layers)

    def forward(self, hidden: Tensor, mask: Tensor) -> Tensor:
        return _one_by_one(self.run, list(self.layers), hidden, mask)


class _Graph(NamedTuple):
    """A forward and a backward pass, and the tensors that they read and write."""

    forward: torch.cuda.CUDAGraph
    backward: torch.cuda.CUDAGraph
    hidden: Tensor
    mask: Tensor
    output: Tensor
    of_output: Tensor
    of_hidden: Tensor | None
    of_weights: dict[Tensor, Tensor]


def _can_record() -> bool:
    """Return whether torch is as new as graphs were tried on, and no debugging aid forbids them."""
    debugs = torch.is_anomaly_enabled() or "PYTORCH_NO_CUDA_MEMORY_CACHING" in os.environ
    return torch.version.cuda is not None and torch.__version__ >= "2.11" and not debugs


class Graphs:
    """The graphs of one training, whose weights must stay where they are and as trainable.

    They share their memory, so each forward pass needs its backward pass before the next.
    """

    def __init__(self, device: str) -> None:
        self.enabled = torch.device(device).type == "cuda" and _can_record()
        self.recorded: dict[object, _Graph] = {}
        self.passes = 0
        self._seen, self._of_weights = Counter[object](), dict[Tensor, Tensor]()

    @contextmanager
    def replaying(self) -> Iterator[None]:
        """Let `through_layers` use these graphs."""
        token = _ACTIVE.set(self if self.enabled else None)
        try:
            yield
        finally:
            _ACTIVE.reset(token)

    def give_up(self) -> bool:
        """Free the graphs' memory and record no more. Return whether they held any."""
        held, self.enabled = bool(self._of_weights), False
        self.recorded.clear()
        self._of_weights.clear()
        return held

    def find(
        self, run: Layer, layers: Sequence[nn.Module], hidden: Tensor, mask: Tensor
    ) -> _Graph | None:
        """Return the graph of this pass, if it has one or has now earned one."""
        modes = tuple((layer, layer.training) for layer in layers)
        key = (run, modes, hidden.shape, hidden.requires_grad, torch.is_autocast_enabled("cuda"))
        self._seen[key] += 1
        if self._seen[key] == RECORDED_AT and self._has_room(mask.numel()):
            module = _Layers(run, layers)
            if any(weight.requires_grad for weight in module.parameters()):
                self.recorded[key] = self._record(module, hidden, mask)
        return self.recorded.get(key)

    def _has_room(self, tokens: int) -> bool:
        # A graph keeps one more pass's worth of memory, which is less than the process has needed.
        spare = torch.cuda.mem_get_info()[0] > torch.cuda.memory_reserved()
        return spare and tokens <= _MOST_TOKENS and len(self.recorded) < _MOST_GRAPHS

    def _record(self, module: _Layers, hidden: Tensor, mask: Tensor) -> _Graph:
        trained = {name: w for name, w in module.named_parameters() if w.requires_grad}
        for weight in trained.values():
            if weight not in self._of_weights:
                self._of_weights[weight] = torch.empty_like(weight)
        of_weights: dict[Tensor, Tensor] = {w: self._of_weights[w] for w in trained.values()}
        # Aliases, since autograd ties a weight that it has seen to the stream on which it saw it.
        aliases = {name: weight.detach().requires_grad_() for name, weight in trained.items()}
        hidden, mask = hidden.detach().clone().requires_grad_(hidden.requires_grad), mask.clone()
        inputs = [*aliases.values(), *([hidden] if hidden.requires_grad else [])]
        forward, backward = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        pool = next((graph.forward.pool() for graph in self.recorded.values()), None)
        halves, dtype = torch.is_autocast_enabled("cuda"), torch.get_autocast_dtype("cuda")
        with _recording(forward, pool), torch.autocast("cuda", dtype, halves, cache_enabled=False):
            output = torch.func.functional_call(module, aliases, (hidden, mask))
        of_output = torch.empty_like(output)
        with _recording(backward, forward.pool()), torch.autocast("cuda", enabled=False):
            gradients = torch.autograd.grad(output, inputs, of_output)
            torch._foreach_copy_(list(of_weights.values()), gradients[: len(of_weights)])
        of_hidden = gradients[-1] if hidden.requires_grad else None
        tensors = hidden.detach(), mask, output.detach(), of_output, of_hidden
        return _Graph(forward, backward, *tensors, of_weights)


@contextmanager
def _recording(graph: torch.cuda.CUDAGraph, pool: Any) -> Iterator[None]:
    """Record the kernels that are called, without running them or spending random numbers."""
    collects, stream = gc.isenabled(), _stream(torch.cuda.current_device())
    gc.disable()  # Freeing an old graph would spoil the recording.
    # cuBLAS must take its workspace from this graph's memory, and not keep it for other calls.
    torch._C._cuda_clearCublasWorkspaces()
    try:
        with (
            torch.random.fork_rng([torch.cuda.current_device()]),
            torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"),
        ):
            yield
    finally:
        torch._C._cuda_clearCublasWorkspaces()
        if collects:
            gc.enable()


@cache
def _stream(device: int) -> torch.cuda.Stream:
    """Return a GPU's stream for recording. Graphs share memory only if they share a stream."""
    return torch.cuda.Stream(device)


class _Replay(torch.autograd.Function):
    """Runs a `_Graph`. It hands the weights their gradients itself, where autograd would copy."""

    @staticmethod
    def forward(
        ctx: Any, graphs: Graphs, graph: _Graph, hidden: Tensor, mask: Tensor, leaf: Tensor
    ) -> Tensor:
        graph.hidden.copy_(hidden)
        graph.mask.copy_(mask)
        graph.forward.replay()
        graphs.passes += 1
        ctx.graphs, ctx.graph, ctx.number = graphs, graph, graphs.passes
        return graph.output.clone()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        graph: _Graph = ctx.graph
        if ctx.number != ctx.graphs.passes:
            raise RuntimeError("A second forward pass overwrote what this backward pass needs.")
        for weight, own in graph.of_weights.items():
            if weight.grad is own:  # An earlier part of the batch left it there.
                weight.grad = own.clone()
        graph.of_output.copy_(gradient)
        graph.backward.replay()
        for weight, own in graph.of_weights.items():
            weight.grad = own if weight.grad is None else weight.grad.add_(own)
        return None, None, graph.of_hidden, None, None

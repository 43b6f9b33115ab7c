"""An encoder as embeddings and a stack of layers, which can be cut in two."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from torch import Tensor, nn


class Output(NamedTuple):
    """The end of half a layer: a projection, dropout, and a norm of the sum with its input."""

    dense: nn.Module
    dropout: nn.Dropout | None
    norm: nn.Module


class LayerParts(NamedTuple):
    """The modules of a layer that computes what BERT's does, whatever its model calls them."""

    query: nn.Module
    key: nn.Module
    value: nn.Module
    heads: int
    attention_dropout: nn.Dropout
    attended: Output
    widen: Callable[[Tensor], Tensor]
    output: Output


class Stack(ABC):
    """Runs the modules of a transformers model. It holds no weights of its own."""

    def __init__(self, model: Any) -> None:
        self.model = model

    @staticmethod
    @abstractmethod
    def runs(model: Any) -> bool:
        """Return whether this class computes what `model` does."""

    @property
    def layers(self) -> nn.ModuleList:
        layers: nn.ModuleList = self.model.encoder.layer
        return layers

    def embed(self, ids: Tensor, mask: Tensor) -> Tensor:
        """Return the first layer's input."""
        hidden: Tensor = self.model.embeddings(input_ids=ids)
        return hidden

    @abstractmethod
    def layer(self, layer: Any, hidden: Tensor, mask: Tensor, positions: Tensor | None) -> Tensor:
        """Return the output of one of `layers` at `positions`, or at every token for None."""

    def parts(self) -> list[LayerParts]:
        """Return the parts of each layer, or nothing if they differ from BERT's."""
        return []

    def finish(self, hidden: Tensor) -> Tensor:
        """Return the encoder's vectors, given the last layer's."""
        return hidden

    def below(self, top: int, ids: Tensor, mask: Tensor) -> Tensor:
        """Return the input of the `top` last layers: [windows, tokens, width]."""
        hidden = self.embed(ids, mask)
        for layer in list(self.layers)[:-top]:
            hidden = self.layer(layer, hidden, mask, None)
        return hidden

    def above(self, top: int, hidden: Tensor, mask: Tensor, positions: Tensor) -> Tensor:
        """Go on from `below` to the encoder's vectors at `positions`: [windows, positions, width].

        `hidden` must be zero at the padding.
        """
        *inner, last = list(self.layers)[-top:]
        for layer in inner:
            hidden = self.layer(layer, hidden, mask, None)
        return self.finish(self.layer(last, hidden, mask, positions))

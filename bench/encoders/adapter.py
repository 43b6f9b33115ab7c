"""What the benchmark needs of a model: tokens with offsets, and a vector per token."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import torch


class Tokens(NamedTuple):
    """A text's tokens, in order and without special tokens."""

    ids: Sequence[int]
    offsets: Sequence[tuple[int, int]]
    """Each token's start and end in the text, in code points, with the end exclusive."""


class Adapter(ABC):
    """Subclass this to benchmark a model that is not a Hugging Face checkpoint.

    The constructor receives the `options` of the registry entry as keyword arguments.
    """

    prefix: Sequence[int] = ()
    """The special tokens that open every window."""
    suffix: Sequence[int] = ()
    """The special tokens that close every window."""
    pad: int = 0
    """The id that fills a batch's shorter windows."""
    unknown: int | None = None
    """The id of text that the vocabulary lacks, if there is one."""
    max_tokens: int | None = None
    """The longest input, special tokens included, if there is a limit."""

    @abstractmethod
    def tokenize(self, texts: Sequence[str]) -> list[Tokens]:
        """Tokenize whole notes, without truncating them."""

    @abstractmethod
    def model(self) -> "torch.nn.Module":
        """A new module with the pretrained weights, the same on every call.

        It is called with ids and a mask that is true at real tokens, both [windows, tokens], and
        returns [windows, tokens, width].
        """

"""An encoder that is not a Hugging Face model: hashed character trigrams under a GRU."""

import re
import zlib
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from bench import Adapter, Tokens

BUCKETS = 4096


class Network(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(BUCKETS, width, padding_idx=0)
        self.gru = nn.GRU(width, width // 2, batch_first=True, bidirectional=True)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        # Packing keeps padding out of the backward direction.
        packed = nn.utils.rnn.pack_padded_sequence(
            self.embedding(ids), mask.sum(1).cpu(), batch_first=True, enforce_sorted=False
        )
        vectors, _ = nn.utils.rnn.pad_packed_sequence(
            self.gru(packed)[0], batch_first=True, total_length=ids.shape[1]
        )
        return vectors


class TrigramGru(Adapter):
    def __init__(self, width: int) -> None:
        self.width = width

    def tokenize(self, texts: Sequence[str]) -> list[Tokens]:
        pieces = [list(re.finditer(r"\w{1,3}|\S", text)) for text in texts]
        return [
            Tokens(
                ids=[1 + zlib.crc32(m[0].lower().encode()) % (BUCKETS - 1) for m in matches],
                offsets=[m.span() for m in matches],
            )
            for matches in pieces
        ]

    def model(self) -> nn.Module:
        # A real adapter loads its pretrained weights here.
        torch.manual_seed(0)
        return Network(self.width)

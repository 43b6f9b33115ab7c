"""Windows over whole documents: the first so many tokens, or several chunks in a row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bench.encoders.adapter import Adapter
from bench.encoders.windows import NOTES_AT_ONCE, Located, Windows, text_room
from bench.errors import raise_problems


@dataclass(frozen=True)
class Cutting:
    length: int
    """Of a chunk, special tokens included."""
    chunks: int
    """The most for one document. What lies past them is cut."""
    lower_case: bool
    pooling: Literal["first", "last", "mean"]
    """The tokens that stand for a chunk."""


def cut_documents(
    adapter: Adapter, documents: Sequence[Located], cutting: Cutting
) -> tuple[Windows, int]:
    """The documents' windows, and how many documents did not fit theirs."""
    room = text_room(adapter, cutting.length)
    rows, chunks, cut, problems = [], [], 0, []
    for at in range(0, len(documents), NOTES_AT_ONCE):
        batch = documents[at : at + NOTES_AT_ONCE]
        texts = [each.text.lower() if cutting.lower_case else each.text for each in batch]
        for document, (tokens, _) in zip(batch, adapter.tokenize(texts), strict=True):
            if not len(tokens):
                problems.append(f"{document.origin}: the tokenizer drops all of the note's text")
            starts = range(0, len(tokens), room)[: cutting.chunks]
            rows += [[*adapter.prefix, *tokens[s : s + room], *adapter.suffix] for s in starts]
            chunks.append(len(starts))
            cut += len(tokens) > room * cutting.chunks
    raise_problems(problems)

    lengths = np.array([len(row) for row in rows])
    ids = np.full((len(rows), lengths.max()), adapter.pad, dtype=np.int64)
    ids[np.arange(lengths.max()) < lengths[:, None]] = np.concatenate(rows)
    first = lengths - 1 if cutting.pooling == "last" else np.zeros_like(lengths)
    last = lengths if cutting.pooling == "mean" else first + 1
    return Windows(ids, lengths, np.column_stack([first, last]), np.array(chunks)), cut

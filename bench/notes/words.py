"""The words that a tagger labels. They depend on no tokenizer, so all rows face the same ones."""

import numpy as np
import regex
from numpy.typing import NDArray

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"([\p{{L}}\p{{N}}--[{_UNSPACED}]][\p{{L}}\p{{N}}\p{{M}}--[{_UNSPACED}]]*"
    r"|[^\s\p{C}]\p{M}*)",
    regex.V1,
)


def word_offsets(text: str) -> NDArray[np.int64]:
    """Return the start and the end of each word of `text`: [words, 2].

    A word is a run of letters and digits, or any other visible character. In a script that is
    written without spaces, each character is a word.
    """
    # What lies between words and the words themselves, by turns.
    lengths = np.fromiter(map(len, _WORD.split(text)), np.int64)
    return lengths.cumsum()[:-1].reshape(-1, 2)


def has_words(text: str) -> bool:
    """Return whether `text` has any visible character."""
    return _WORD.search(text) is not None

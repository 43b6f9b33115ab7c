"""From entities to a tag for each word, and back.

Tag 0 is outside any entity. Type t begins with tag 2t + 1, and goes on with tag 2t + 2.
"""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from bench.notes.note import Mention
from bench.notes.words import word_offsets
from bench.stats.f1 import ratio
from bench.tasks.entities import DISCONTINUOUS, END, START, TYPE, by_note, on_word_edges
from bench.tasks.examples import Task

Integers = NDArray[np.int64]


class TaggedNotes:
    """An entity task's notes as words, with the tags to learn."""

    def __init__(self, task: Task, mentions: Sequence[Mention]) -> None:
        self.texts, self.types = [mention.text for mention in mentions], len(task.classes)
        self.words = [word_offsets(text) for text in self.texts]
        self.gold = by_note(task.spans, len(mentions))
        self.tags = [tags_of(*note) for note in zip(self.gold, self.words, strict=True)]

    def spelled(self, note: int) -> list[str]:
        """Return the words of a note as text."""
        return [self.texts[note][start:end] for start, end in self.words[note].tolist()]

    def found(self, notes: Iterable[int], tags: Iterable[Integers]) -> Integers:
        """Return the table of the entities that `tags` mark, with `notes` numbered from 0."""
        return entity_table((self.words[note] for note in notes), tags)

    def f1(self, notes: Sequence[int] | Integers, found: Integers) -> float:
        """Return the exact-match micro-F1 of the entities that were `found` in `notes`."""
        gold = [(n, *line[START:]) for n, at in enumerate(notes) for line in self.gold[at].tolist()]
        hits = set(gold).intersection((*line, False) for line in found.tolist())
        return float(ratio(np.array(2 * len(hits)), np.array(len(gold) + len(found))))


def entity_table(words: Iterable[Integers], tags: Iterable[Integers]) -> Integers:
    """Return the table of the entities that each note's `tags` mark among its `words`."""
    tables = []
    for number, (offsets, own) in enumerate(zip(words, tags, strict=True)):
        first, last, types = runs_of(own).T
        starts, ends = offsets[first, 0], offsets[last - 1, 1]
        tables.append(np.column_stack([np.full(len(types), number), starts, ends, types]))
    return np.concatenate(tables)


def tags_of(entities: Integers, words: Integers) -> Integers:
    """Return the tag of each of a note's `words`. Where entities overlap, the longest wins."""
    tags = np.zeros(len(words), dtype=np.int64)
    usable = entities[(entities[:, DISCONTINUOUS] == 0) & on_word_edges(entities, words)]
    for entity in usable[np.argsort(usable[:, START] - usable[:, END], kind="stable")]:
        first, last = words[:, 0].searchsorted(entity[[START, END]])
        if not tags[first:last].any():
            tags[first:last] = 2 * entity[TYPE] + 2
            tags[first] -= 1
    return tags


def runs_of(tags: Integers) -> Integers:
    """Return each entity's first word, one past its last, and its type: [entities, 3].

    A tag that goes on with nothing begins an entity, as in the CoNLL evaluation.
    """
    types = (tags - 1) // 2
    goes_on = (tags > 0) & (tags % 2 == 0) & (types == np.append(-1, types[:-1]))
    first = np.flatnonzero((tags > 0) & ~goes_on)
    last = np.flatnonzero((tags > 0) & ~np.append(goes_on[1:], False))
    return np.column_stack([first, last + 1, types[first]])


def best_tags(scores: NDArray[np.float32]) -> Integers:
    """Return the tags with the highest sum of `scores` [words, tags] that form whole entities."""
    penalty = _penalties(scores.shape[1])
    tags: Integers = scores.argmax(1)
    if not penalty[tags, np.append(0, tags[:-1])].any():
        return tags
    # Most words are surely outside any entity, and one such word can stand for a run of them.
    outside = _surely_outside(scores)
    searched = ~(outside & np.append(True, outside[:-1]))
    scores = scores[searched]
    scores[outside[searched], 1:] = -np.inf
    tags[searched] = _viterbi(scores, penalty)
    return tags


def _surely_outside(scores: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Return where tag 0 leads by more than the next word could lose by beginning an entity."""
    lead = scores[:, 0] - scores[:, 1:].max(1)
    loss = (scores[1:, 2::2] - scores[1:, 1::2]).max(1, initial=0)
    return np.asarray(lead > np.append(loss, 0))


def _viterbi(scores: NDArray[np.float32], penalty: NDArray[np.float64]) -> Integers:
    """Return the best tags by Viterbi's algorithm, from a word outside any entity."""
    tags = np.empty(len(scores), dtype=np.int64)
    totals = np.empty(scores.shape)
    totals[0] = scores[0] + penalty[:, 0]
    for word in range(1, len(scores)):
        totals[word] = scores[word] + (totals[word - 1] + penalty).max(1)
    tags[-1] = totals[-1].argmax()
    for word in range(len(scores) - 2, -1, -1):
        tags[word] = (totals[word] + penalty[tags[word + 1]]).argmax()
    return tags


@cache
def _penalties(tags: int) -> NDArray[np.float64]:
    """Return [tag, tag before it]: minus infinity where the tag would go on with nothing."""
    tag, before = np.ogrid[:tags, :tags]
    allowed = (tag == 0) | (tag % 2 == 1) | (before == tag) | (before == tag - 1)
    return np.where(allowed, 0.0, -np.inf)

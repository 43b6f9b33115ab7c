"""Learning single-label tasks: the head reads one vector for the whole document."""

from collections.abc import Sequence

import numpy as np

from bench.encoders.documents import Chunked
from bench.notes.note import Mention
from bench.tasks.examples import Task
from bench.tasks.splits import Parts
from bench.training.baselines.bag_of_words import Regression, best_by_loss, document_words
from bench.training.kinds import ClassifyingKind
from bench.training.outcome import Outcome
from bench.training.settings import Settings


class Kind(ClassifyingKind):
    """Documents cut into chunks, with one class each."""

    windowing_type = Chunked

    def windowing(self, settings: Settings, left_to_right: bool) -> Chunked:
        own = settings.documents
        # In a model that reads left to right, only the last token has seen the document.
        last = left_to_right and own.pooling == "first"
        lower_case = own.lower_case is True
        return Chunked(own.length, own.chunks, lower_case, "last" if last else own.pooling)

    def majority(self, mentions: Sequence[Mention], task: Task, parts: Parts) -> Outcome:
        """Give every document each class's share of the training set."""
        shares = task.counts(parts.train) / len(parts.train)
        return Outcome(np.tile(shares.astype(np.float32), (len(parts.test), 1)))

    def words(self, mention: Mention, window: int) -> list[str]:
        return document_words(mention.text)

    def bag_of_words(self, words: Sequence[list[str]], task: Task, parts: Parts) -> Outcome:
        return best_by_loss(Regression(words, task, parts, binary=False).one_class)

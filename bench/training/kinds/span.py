"""Learning span tasks: the head reads a span's vector and its concept."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bench.encoders.windows import Centred, centre
from bench.notes.note import Mention
from bench.tasks.examples import Task
from bench.tasks.splits import Parts
from bench.training.baselines.bag_of_words import Regression, best_by_f1, document_words
from bench.training.kinds import ClassifyingKind
from bench.training.outcome import Outcome
from bench.training.settings import Settings


class Kind(ClassifyingKind):
    """A window around each span, with one class each."""

    windowing_type = Centred
    reads_concept = True
    trains_jointly = True
    unsupported_baselines = {
        **ClassifyingKind.unsupported_baselines,
        "lstm": "It reads documents, not spans.",
    }

    def windowing(self, settings: Settings, left_to_right: bool) -> Centred:
        return Centred(settings.window)

    def majority(self, mentions: Sequence[Mention], task: Task, parts: Parts) -> Outcome:
        """Answer the commonest class for the concept and text, backing off as in appendix C.4."""

        def contexts(position: int) -> list[tuple[str | None, str | None]]:
            mention = mentions[position]
            words = " ".join(mention.text[mention.start : mention.end].lower().split())
            return [(mention.concept, words), (mention.concept, None), (None, words), (None, None)]

        counts: dict[object, np.ndarray] = defaultdict(lambda: np.zeros(len(task.classes)))
        for position in parts.train:
            for context in contexts(position):
                counts[context][task.labels[position]] += 1
        seen = np.array([next(counts[c] for c in contexts(p) if c in counts) for p in parts.test])
        # Less than one example's worth of the overall shares, so that those only decide ties.
        seen += counts[None, None] / (1000 * len(parts.train))
        return Outcome((seen / seen.sum(axis=1, keepdims=True)).astype(np.float32))

    def words(self, mention: Mention, window: int) -> list[str]:
        """Return the words around the span, then its own words and its concept as more features."""
        text, start, end = mention.text, mention.start, mention.end
        before, inside, after = map(document_words, (text[:start], text[start:end], text[end:]))
        words = before + inside + after
        around = words[slice(*centre(len(before), len(before) + len(inside), len(words), window))]
        return [*around, *(f"span {word}" for word in inside), f"concept {mention.concept}"]

    def bag_of_words(self, words: Sequence[list[str]], task: Task, parts: Parts) -> Outcome:
        return best_by_f1(Regression(words, task, parts, binary=True).one_class)

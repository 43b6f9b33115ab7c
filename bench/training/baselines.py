"""The rows that an encoder has to beat. They train on the same folds as the encoders do."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from bench.encoders.windows import centre
from bench.stats.f1 import fold_macro_f1
from bench.tasks.examples import Mention, Task
from bench.tasks.folds import split
from bench.training.outcome import Outcome

_WORD = re.compile(r"\w+|[^\w\s]")
_INVERSE_PENALTIES = (0.01, 0.1, 1.0, 10.0)


def majority(mentions: Sequence[Mention], task: Task, fold: int) -> Outcome:
    """The commonest class for the same concept and span text, backing off as in appendix C.4."""

    def contexts(position: int) -> list[tuple[str | None, str | None]]:
        mention = mentions[task.examples[position]]
        words = " ".join(mention.text[mention.start : mention.end].lower().split())
        return [(mention.concept, words), (mention.concept, None), (None, words), (None, None)]

    parts = split(task.folds, fold)
    counts: dict[object, np.ndarray] = defaultdict(lambda: np.zeros(len(task.classes)))
    for position in parts.train:
        for context in contexts(position):
            counts[context][task.labels[position]] += 1
    seen = np.array([next(counts[c] for c in contexts(p) if c in counts) for p in parts.test])
    # Less than one example's worth of the overall shares, so that those decide ties and no more.
    seen += counts[None, None] / (1000 * len(parts.train))
    return Outcome((seen / seen.sum(axis=1, keepdims=True)).astype(np.float32))


def window_words(mention: Mention, window: int) -> list[str]:
    """The words around a span, with the span's own words and its concept as further features."""
    before, inside, after = (
        _WORD.findall(part.lower())
        for part in (
            mention.text[: mention.start],
            mention.text[mention.start : mention.end],
            mention.text[mention.end :],
        )
    )
    words = before + inside + after
    start, end = centre(len(before), len(before) + len(inside), len(words), window)
    return [*words[start:end], *(f"span {word}" for word in inside), f"concept {mention.concept}"]


def bag_of_words(words: Sequence[list[str]], task: Task, fold: int) -> Outcome:
    """Class-weighted logistic regression on each example's `window_words`."""
    parts = split(task.folds, fold)
    vectorizer = CountVectorizer(analyzer=list, binary=True)
    train = vectorizer.fit_transform([words[i] for i in parts.train])
    selection, test = (
        vectorizer.transform([words[i] for i in part]) for part in (parts.selection, parts.test)
    )
    labels = task.labels[parts.train]
    probabilities = np.zeros((len(parts.test), len(task.classes)), dtype=np.float32)
    if len(np.unique(labels)) == 1:
        probabilities[:, labels[0]] = 1
        return Outcome(probabilities)

    models = [
        LogisticRegression(C=c, class_weight="balanced", max_iter=2000).fit(train, labels)
        for c in _INVERSE_PENALTIES
    ]
    gold = task.labels[parts.selection]
    scores = [fold_macro_f1(gold, model.predict(selection), len(task.classes)) for model in models]
    best = models[int(np.argmax(scores))]
    probabilities[:, best.classes_] = best.predict_proba(test)
    return Outcome(probabilities, {"C": best.C}, max(scores))

"""Measure the synthetic head CT reports against the paper's. Exits with 1 on a miss."""

import argparse
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from tabulate import tabulate

from bench.definitions import read_toml
from bench.notes.jsonl import write_notes
from bench.notes.note import Note
from bench.synthetic.generators import load_generator
from bench.tasks.folds import FOLDS, split

REPORTS = 1977
VARIETY_WORDS = 50_000
TABLE_1 = read_toml(Path(__file__).with_name("head_ct_counts.toml"))
PAPER = np.array(list(TABLE_1.values())).sum(axis=1) / REPORTS
Labels = NDArray[np.bool_]


def reports(seed: int) -> Iterator[Note]:
    return load_generator("head-ct").notes(REPORTS, seed, "labelled")


def label_matrix(notes: Iterable[Note]) -> Labels:
    return np.array([[label in (note.labels or ()) for label in TABLE_1] for note in notes])


def bag_of_words(texts: Sequence[str], gold: Labels) -> Labels:
    """Out-of-fold predictions. The selection fold chooses C and the class weight by micro-F1."""
    documents, predicted = np.array(texts, dtype=object), np.zeros_like(gold)
    for fold in range(FOLDS):
        part = split(np.arange(len(gold)) % FOLDS, fold)
        train, selection, test = part.train, part.selection, part.test
        words = CountVectorizer().fit(documents[train])
        counts = words.transform(documents)
        models = [
            OneVsRestClassifier(
                LogisticRegression(C=c, class_weight=weight, solver="liblinear", random_state=0)
            ).fit(counts[train], gold[train])
            for c, weight in product((0.01, 0.1, 1, 10, 100), (None, "balanced"))
        ]
        scores = [
            f1_score(gold[selection], model.predict(counts[selection]), average="micro")
            for model in models
        ]
        predicted[test] = models[int(np.argmax(scores))].predict(counts[test])
    return predicted


def variety(texts: Iterable[str]) -> tuple[int, float]:
    """Words used three times or more, and the share of distinct 4-grams, in the first words."""
    words: Counter[str] = Counter()
    grams: Counter[tuple[str, ...]] = Counter()
    for text in texts:
        report = re.findall("[a-z]+", text.lower())[: VARIETY_WORDS - words.total()]
        words.update(report)
        grams.update(tuple(report[i : i + 4]) for i in range(len(report) - 3))
    return sum(count >= 3 for count in words.values()), len(grams) / grams.total()


def reports_a_second() -> float:
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        return write_notes(Path(folder, "reports.jsonl"), reports(0)) / (
            time.process_time() - start
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the seed of the scored reports")
    parser.add_argument("--seeds", type=int, default=20, help="further seeds, for frequencies")
    options = parser.parse_args()

    notes = list(reports(options.seed))
    gold = label_matrix(notes)
    predicted = bag_of_words([note.text for note in notes], gold)
    columns = TABLE_1, PAPER, gold.mean(axis=0), f1_score(gold, predicted, average=None)
    headers = "Label", "Table 1", "Synthetic", "Bag of words F1"
    sys.stdout.write(tabulate(zip(*columns, strict=True), headers, floatfmt=".3f") + "\n\n")

    seeds = range(options.seed, options.seed + options.seeds + 1)
    gap = max(abs(label_matrix(reports(seed)).mean(axis=0) - PAPER).max() for seed in seeds)
    micro, speed = f1_score(gold, predicted, average="micro"), reports_a_second()
    thrice, distinct = variety(note.text for note in notes)
    figures = [
        (f"Largest gap from Table 1 over {len(seeds)} seeds", gap, "<= 0.05", gap <= 0.05),
        ("Bag of words, micro-F1", micro, "< 0.92", micro < 0.92),
        ("Bag of words, macro-F1", f1_score(gold, predicted, average="macro"), "", True),
        ("Words used three times or more", thrice, ">= 500", thrice >= 500),
        ("Distinct 4-grams", distinct, ">= 0.3", distinct >= 0.3),
        ("Words in the median report", np.median([len(n.text.split()) for n in notes]), "", True),
        ("Reports a second of CPU time", speed, ">= 500", speed >= 500),
    ]
    rows = [(*row, "" if met else "MISS") for *row, met in figures]
    sys.stdout.write(tabulate(rows, floatfmt=".3f") + "\n")
    return 0 if all(met for *_, met in figures) else 1


if __name__ == "__main__":
    sys.exit(main())

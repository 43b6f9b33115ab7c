"""Measure models from `bench fit`: one against another, or on labelled mentions of real notes."""

import argparse
import csv
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tabulate import tabulate

from bench.phenotyping.held_out import hold_out
from bench.phenotyping.phenotyper import Phenotyper
from bench.stats.estimate import from_variance
from bench.tasks.examples import Mention
from bench.tasks.suite import load_suite
from bench.training.runtime import Runtime

LABELS = Path(__file__).with_name("ohsu_attributes.csv")
"""Model-labelled. docs/phenotyping.md says how."""


class Answer(NamedTuple):
    note: str
    task: str
    gold: str
    predicted: str


def compare(first: Path, second: Path) -> str:
    """Both models must have been fitted on all tasks of the ophthalmology suite."""
    suite = load_suite("ophthalmology")
    a, b = (hold_out(Phenotyper(folder, Runtime()), suite) for folder in (first, second))
    ours, theirs, gap = a.scores(), b.scores(), a.minus(b)
    rows = [(task, s.score, theirs.tasks[task].score) for task, s in ours.tasks.items()]
    rows.append(("mean of tasks", ours.mean.score, theirs.mean.score))
    low, high = gap.interval
    return (
        tabulate(rows, ("task", first.name, second.name), floatfmt=".3f")
        + f"\n\nDifference {gap.value:+.3f}, 95% interval {low:+.3f} to {high:+.3f}, p {gap.p:.2g}"
    )


def real(folder: Path, notes: Path) -> str:
    with LABELS.open(encoding="utf-8") as file:
        labels = list(csv.DictReader(file))
    texts = {row["note"]: (notes / f"{row['note']}.txt").read_text("utf-8") for row in labels}
    model = Phenotyper(folder, Runtime())
    found = model.predict(
        [Mention(texts[r["note"]], int(r["start"]), int(r["end"]), r["concept"]) for r in labels]
    )
    answers = defaultdict(list)
    for row, tasks in zip(labels, found, strict=True):
        for head in model.manifest.heads:
            if head.task in tasks and (gold := row.get(head.attribute)):
                best = max(tasks[head.task], key=tasks[head.task].__getitem__)
                best = str(best != head.invalid).lower() if head.invalid else best
                answer = Answer(row["note"], head.task, gold, best)
                answers[row["sample"], head.attribute].append(answer)
    return tabulate(
        [(*key, *_accuracy(answers[key])) for key in sorted(answers)],
        ("sample", "attribute", "right", "accuracy", "95% interval", "commonest class"),
        disable_numparse=True,
    )


def _accuracy(answers: Sequence[Answer]) -> Iterator[str]:
    """The interval is a jackknife over notes. The commonest class is each task's, in this sample."""
    right = np.array([answer.gold == answer.predicted for answer in answers])
    owners = np.array([answer.note for answer in answers])
    without = np.array([right[owners != note].mean() for note in np.unique(owners)])
    df = len(without) - 1
    low, high = np.clip(from_variance(right.mean(), df * without.var(), df).interval, 0, 1)
    by_task: dict[str, Counter[str]] = defaultdict(Counter)
    for answer in answers:
        by_task[answer.task][answer.gold] += 1
    yield f"{right.sum()} of {len(right)}"
    yield f"{right.mean():.2f}"
    yield f"{low:.2f} to {high:.2f}"
    yield f"{sum(max(counts.values()) for counts in by_task.values()) / len(right):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    against = parser.add_mutually_exclusive_group(required=True)
    against.add_argument("--against", type=Path, help="another model of the ophthalmology suite")
    against.add_argument("--real-notes", type=Path, help="the OHSU glaucoma notes, as .txt files")
    arguments = parser.parse_args()
    if arguments.against:
        sys.stdout.write(compare(arguments.model, arguments.against) + "\n")
    else:
        sys.stdout.write(real(arguments.model, arguments.real_notes) + "\n")


if __name__ == "__main__":
    main()

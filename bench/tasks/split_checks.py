"""Whether a suite's splits can be trained and scored, and what their sets have in common."""

from collections.abc import Iterator, Sequence

import numpy as np

from bench.counts import counted
from bench.notes.note import Note
from bench.tasks.examples import Task, wording
from bench.tasks.splits import Cohort, Split


def split_problem(task: Task, splits: Sequence[Split]) -> str | None:
    """Return why `task` cannot be trained and scored on `splits`, or None if it can."""
    each = [split.parts_of(task.examples) for split in splits]
    tested = {fold: parts for fold, parts in enumerate(each) if len(parts.test)}
    patients = len(np.unique(task.patients))
    # A site may lack a task's examples, but dealing leaves a fold empty only if patients run out.
    if len(splits) > 1 and len(tested) < len(splits) and not splits[0].group:
        fill = counted(patients, "fills", "fill")
        return f"has too few patients: its {fill} {len(tested)} of the {len(splits)} folds"
    if not any(task.counts(parts.test).any() for parts in tested.values()):
        return f"has no label to test on, among its {counted(patients, 'patient')}"
    for fold, parts in tested.items():
        where = f" in fold {fold}" if len(splits) > 1 else ""
        if len(parts.train) and not task.size(parts.train):
            notes = counted(len(parts.train), "training note")
            return f"has no label to train on{where}, in {notes}"
        if not (len(parts.train) and len(parts.validation)):
            left = len(np.unique(task.patients[np.r_[parts.train, parts.validation]]))
            return (
                f"has nothing to {'validate' if len(parts.train) else 'train'} on{where}, with "
                f"{left:,} of its {counted(patients, 'patient')} left beside the test set"
            )
    return None


def leaks(cohort: Cohort, splits: Sequence[Split]) -> Iterator[tuple[str, str]]:
    """Yield what a test set shares with the other sets, in a few words and as a sentence.

    Only the splits that the user's own files decide are searched.
    """
    for split in (split for split in splits if split.may_share_patients):
        train, validation, test = (
            list({note.id: note for note in cohort.take(examples).notes}.values())
            for examples in (split.train, split.validation, split.test)
        )
        patients, texts = _patients(test), [wording(note.text) for note in test]
        if shared := len(patients & _patients(train + validation)):
            yield (
                f"{shared:,} of {len(patients):,} test patients seen",
                f"{shared:,} of the {len(patients):,} test patients also have training or "
                "validation notes, so scores may be too high.",
            )
        trained, validated = ({wording(note.text) for note in each} for each in (train, validation))
        twins = sum(text in trained for text in texts)
        others = sum(text in validated and text not in trained for text in texts)
        if twins or others:
            yield (
                f"{twins + others:,} of {len(test):,} test notes seen",
                f"{twins:,} of the {len(test):,} test notes can be found word for word in training"
                + (f", and {others:,} more in validation" if others else "")
                + ", so scores may be too high.",
            )


def _patients(notes: Sequence[Note]) -> set[str]:
    return {note.patient for note in notes if note.patient is not None}

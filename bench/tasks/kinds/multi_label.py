"""Multi-label tasks: say yes or no to each label for a whole note."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bench.notes.note import Note
from bench.stats.f1 import THRESHOLD
from bench.tasks.definition import TaskDefinition
from bench.tasks.kinds.documents import DocumentKind


class Kind(DocumentKind):
    """An example has any number of classes: `labels` are 0 or 1, in [examples, classes]."""

    def implied(self, notes: Sequence[Note]) -> dict[str, TaskDefinition]:
        labelled = any(note.labels for note in notes)
        return {"labels": TaskDefinition(kind="multi-label")} if labelled else {}

    def encode(self, indicators: NDArray[np.bool_]) -> NDArray[np.int64]:
        return indicators.astype(np.int64)

    def indicators(self, labels: NDArray[np.int64], classes: int) -> NDArray[np.bool_]:
        return labels > 0

    def decide(self, probabilities: NDArray[np.float32]) -> NDArray[np.bool_]:
        return probabilities > THRESHOLD

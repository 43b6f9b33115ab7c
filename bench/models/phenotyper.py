"""A fitted model's span tasks, which is all that `bench phenotype` uses of it."""

from collections.abc import Sequence
from pathlib import Path

from bench.errors import BenchError
from bench.models.networks import Networks
from bench.notes.note import Mention
from bench.tasks.kinds import task_kind
from bench.training.runtime import Runtime

Probabilities = dict[str, dict[str, float]]
"""By task and class, for the tasks that are asked about a mention's concept."""


class Phenotyper(Networks):
    """A model from `bench fit`, loaded from its folder and ready to classify mentions."""

    def __init__(self, folder: Path, runtime: Runtime) -> None:
        super().__init__(folder, runtime)
        self.kinds = [kind for kind in self.ways if task_kind(kind).needs_spans]
        if not self.kinds:
            raise BenchError(
                f"{folder}: has no task that gives attributes to mentions. Run it with "
                "`bench predict`."
            )

    def predict(self, mentions: Sequence[Mention]) -> list[Probabilities]:
        """Return each mention's class probabilities, encoding it at most once per encoder."""
        found: list[Probabilities] = [{} for _ in mentions]
        for kind in self.kinds:
            for head, rows, values in self.run(kind, mentions, self.cut(kind, mentions)[0]):
                for row, own in zip(rows, values.tolist(), strict=True):
                    if head.applies_to(mentions[row].concept):
                        found[row][head.task] = dict(zip(head.classes, own, strict=True))
        return found

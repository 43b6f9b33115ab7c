"""The mistakes of a multi-label task: one label of a note is missed, or is spurious."""

from collections.abc import Sequence

from bench.analysis.kinds import AnalysisKind, Detail, Line
from bench.notes.note import Mention, value_name
from bench.tasks.examples import Task


class Kind(AnalysisKind):
    def describe(
        self, wrong: Sequence[Line], task: Task, mentions: Sequence[Mention]
    ) -> list[Detail]:
        return [
            Detail(
                "missed" if line.gold == value_name(True) else "spurious",
                f"{line.label}: {line.gold} → {line.predicted}",
            )
            for line in wrong
        ]

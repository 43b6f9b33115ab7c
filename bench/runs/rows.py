"""A planned row, and the record and predictions that its finished jobs give."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bench.leaderboards.results import PREDICTION_COLUMNS, Choice, Pretraining, RowRecord, Status
from bench.runs.cache import Cache
from bench.runs.graph import Cell
from bench.runs.job import Job
from bench.runs.task_work import PROBABILITIES
from bench.tasks.folds import split


@dataclass(frozen=True, eq=False)
class Row:
    record: RowRecord
    """What is known before any job has run."""
    cells: tuple[Cell, ...] = ()
    weights: Job | None = None

    @property
    def goals(self) -> list[Job]:
        """The jobs whose results the board reads."""
        return [*filter(None, [self.weights]), *(cell.job for cell in self.cells)]

    def unfinished(self, status: Status, reason: str) -> RowRecord:
        notices = (*self.record.notices, reason)
        return self.record.model_copy(update={"status": status, "notices": notices})

    def finished(self, cache: Cache) -> tuple[RowRecord, pd.DataFrame]:
        keys = {job.key for goal in self.goals for job in goal.closure()}
        records = {key: cache.record(key) for key in sorted(keys)}
        trained = [records[cell.job.key] for cell in self.cells]
        chosen = tuple(
            Choice(
                task=cell.task.name,
                seed=cell.seed,
                fold=cell.fold,
                settings=record["settings"],
                selection_score=record["selection_score"],
            )
            for cell, record in zip(self.cells, trained, strict=True)
            if record["settings"]
        )
        notices = self.record.notices
        if diverged := sum(choice.settings.get("diverged", 0) for choice in chosen):
            notices += (f"{diverged} of the grid's trainings gave NaN and could not be chosen.",)

        def every(values: list[str]) -> str:
            return ", ".join(sorted(set(values)))

        provenance = {
            "seeds": tuple(sorted({cell.seed for cell in self.cells})),
            "chosen": chosen,
            "versions": {
                name: every([record["versions"][name] for record in trained])
                for name in trained[0]["versions"]
            },
            "device": every([record["device"] for record in trained]),
            "precision": every([record["precision"] for record in trained]),
            "seconds": round(sum(record.get("seconds", 0) for record in records.values()), 1),
        }
        stage = records[self.weights.key] if self.weights else {}
        update = {
            "status": "complete",
            "notices": notices,
            "pretraining": Pretraining.model_validate(stage.get("pretraining", {})),
            "provenance": self.record.provenance.model_copy(update=provenance),
        }
        frames = [self._predictions(cell, cache) for cell in self.cells]
        return self.record.model_copy(update=update), pd.concat(frames, ignore_index=True)

    def _predictions(self, cell: Cell, cache: Cache) -> pd.DataFrame:
        task, test = cell.task, split(cell.task.folds, cell.fold).test
        probabilities = np.load(cache.path(cell.job.key) / PROBABILITIES)
        classes = np.array(task.classes, dtype=object)
        columns = {
            "encoder": self.record.encoder,
            "arm": self.record.arm,
            "task": task.name,
            "seed": cell.seed,
            "fold": cell.fold,
            "patient": task.patients[test],
            "example": task.examples[test],
            "label": None,
            "gold": classes[task.labels[test]],
            "predicted": classes[probabilities.argmax(1)],
            "probabilities": list(probabilities),
        }
        return pd.DataFrame(columns)[list(PREDICTION_COLUMNS)]

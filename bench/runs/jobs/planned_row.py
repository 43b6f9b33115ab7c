"""A planned row, and the record and predictions that its finished jobs give."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd

from bench.encoders.windows import Windowing
from bench.files import atomic
from bench.leaderboards.kinds import board_kind
from bench.leaderboards.results import (
    SCHEMA,
    SEEN,
    Choice,
    Mark,
    Pretraining,
    Results,
    RowRecord,
    Status,
)
from bench.runs.jobs.cache import Cache
from bench.runs.jobs.graph import Cell
from bench.runs.jobs.inputs import VOCABULARY, Model
from bench.runs.jobs.job import Job
from bench.runs.jobs.task_training import FINE_TUNED, PROBABILITIES
from bench.tasks.kinds import task_kind

_IN_WARM_UP = Mark(
    text="stopped in warm-up",
    meaning="pretraining ended before its learning rate had risen to the protocol's",
)


@dataclass(frozen=True, eq=False)
class PlannedRow:
    """A row of the board, and the jobs that make it.

    Attributes:
        record: What is known before any job has run.
        training: The job of each task, seed and split. Empty for a row that is unsupported.
        model: The encoder after its stage. None for a baseline.
        stage: The jobs that make the vocabulary and the weights of `model`.
        windows: The job that tokenizes the examples, and counts the documents that it cut.
        warmup_steps: Of its pretraining, if it has one.
        ways: How each kind's examples are cut into windows for it.
    """

    record: RowRecord
    training: Sequence[tuple[Cell, Job]] = ()
    model: Model | None = None
    stage: tuple[Job, ...] = ()
    windows: Job | None = None
    warmup_steps: int = 0
    ways: Mapping[str, Windowing] = field(default_factory=dict)

    @property
    def goals(self) -> list[Job]:
        """The jobs whose results the board reads."""
        return [*self.stage, *filter(None, [self.windows]), *(job for _, job in self.training)]

    def unfinished(self, status: Status, reason: str) -> RowRecord:
        """Return the row's record with `status`, and with `reason` as a notice."""
        notices = (*self.record.notices, reason)
        return self.record.model_copy(update={"status": status, "notices": notices})

    def finished(self, cache: Cache) -> tuple[RowRecord, pd.DataFrame]:
        """Return the row's complete record and its predictions, from its cached jobs."""
        keys = {job.key for goal in self.goals for job in goal.closure()}
        records = {key: cache.record(key) for key in sorted(keys)}
        trained = [records[job.key] for _, job in self.training]
        chosen = tuple(
            Choice(
                task=cell.task.name,
                seed=cell.seed,
                fold=cell.fold,
                settings=record["settings"],
                selection_score=record["selection_score"],
            )
            for (cell, _), record in zip(self.training, trained, strict=True)
            if record["settings"]
        )
        notices = self.record.notices
        if diverged := sum(choice.settings.get("diverged", 0) for choice in chosen):
            notices += (f"{diverged} of the grid's trainings gave NaN and could not be chosen.",)
        if any(record.get("unrepeatable") for record in records.values()):
            notices += (
                "It used a GPU kernel that does not repeat, so a rerun may score otherwise.",
            )

        versions = [record["versions"] for record in trained]
        provenance = {
            "seeds": tuple(sorted({cell.seed for cell, _ in self.training})),
            "chosen": chosen,
            "versions": {
                name: _every(each[name] for each in versions if name in each)
                for name in dict.fromkeys(name for each in versions for name in each)
            },
            "device": _every(record["device"] for record in trained),
            "machine": _machine(record.get("machine", "") for record in trained),
            "precision": _every(record["precision"] for record in trained),
            "seconds": round(sum(record.get("seconds", 0) for record in records.values()), 1),
        }
        stage = records[self.stage[-1].key] if self.stage else {}
        cut = [record["documents_cut"] for record in records.values() if "documents_cut" in record]
        pretraining = Pretraining.model_validate(stage.get("pretraining", {}))
        marks = self.record.marks
        if 0 < pretraining.stopped_at <= self.warmup_steps:
            marks += (_IN_WARM_UP,)
            notices += (
                f"Pretraining stopped at step {pretraining.stopped_at:,}, during its "
                f"{self.warmup_steps:,} steps of warm-up.",
            )
        update = {
            "documents_cut": max(cut, default=None),
            "status": "complete",
            "notices": notices,
            "marks": marks,
            "pretraining": pretraining,
            "provenance": self.record.provenance.model_copy(update=provenance),
        }
        frames = [self._predictions(cell, cache.path(job.key)) for cell, job in self.training]
        return self.record.model_copy(update=update), pd.concat(frames, ignore_index=True)

    def copy_weights(self, cache: Cache, folder: Path, board: Results) -> None:
        """Copy out the fine-tuned models that the row's jobs kept, and a learned vocabulary."""
        row = (board.suite.name, board.protocol.name, self.record.encoder, self.record.arm)
        for cell, job in self.training:
            if (kept := cache.path(job.key) / FINE_TUNED).is_file():
                trial = (cell.task.name, f"seed-{cell.seed}", f"fold-{cell.fold}")
                _copy(kept, folder, *row, *trial, "safetensors")
        for job in self.stage:
            if (learned := cache.path(job.key) / VOCABULARY).is_file():
                _copy(learned, folder, *row, VOCABULARY)

    def _predictions(self, cell: Cell, folder: Path) -> pd.DataFrame:
        task, test, record = cell.task, cell.parts.test, self.record
        gold, kind = task_kind(task.kind).gold(task, test), board_kind(task.kind)
        of, lines = kind.lines(task.shown_classes, gold, np.load(folder / PROBABILITIES))
        lines |= {"patient": task.patients[test[of]], "example": task.examples[test[of]]}
        lines |= {"encoder": record.encoder, "arm": record.arm, "task": task.name}
        places = {column.name: lines[column.name] for column in kind.columns}
        seen = {SEEN.name: cell.seen(test[of], places)} if cell.seen else {}
        lines, names = lines | seen, [*SCHEMA.names, *places, *seen]
        return pd.DataFrame(lines | {"seed": cell.seed, "fold": cell.fold}, columns=names)


def _every(values: Iterable[str]) -> str:
    return ", ".join(sorted(set(values)))


def _machine(machines: Iterable[str]) -> str:
    """Return the one machine that ran all of a row's trainings, or nothing."""
    first, *others = set(machines)
    return "" if others else first


def _copy(source: Path, folder: Path, *name: str) -> None:
    with atomic(folder / quote(".".join(name), safe="")) as partial:
        shutil.copyfile(source, partial)

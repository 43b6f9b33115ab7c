"""Train a fitted model's networks on the inputs that `bench run` gives its first split."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.digests import derive_seed, digest
from bench.encoders.huggingface import HuggingFaceAdapter, LastLayer
from bench.models.held_out import FOLD
from bench.models.joint import joint_recipe
from bench.runs.jobs.inputs import Data
from bench.runs.jobs.planned_row import PlannedRow
from bench.runs.planning.study import Study
from bench.tasks.examples import Task
from bench.training.assembly import Recipe, train
from bench.training.grid import Fitted
from bench.training.kinds import training_kind
from bench.training.modes import Features, Inputs, Precomputing, mode_step
from bench.training.settings import TaskSettings


class Trainer:
    """Trains networks for the study's tasks. `scratch` takes any features that its mode stores."""

    def __init__(
        self, study: Study, row: PlannedRow, adapter: HuggingFaceAdapter, scratch: Path
    ) -> None:
        self.study, self.adapter, self.scratch = study, adapter, scratch
        self.mode, self.runtime = study.arms[0].mode, study.resources.runtime
        self.cells = {cell.task.name: cell for cell, _ in row.training if cell.fold == FOLD}
        self.settings, (self.examined,) = study.protocol.settings, study.encoders
        self.data, self.ways = study.shared.data, row.ways
        self.windows, _ = self.data.windows(adapter, self.ways)

    def train(self, tasks: Sequence[Task]) -> tuple[LastLayer, Fitted]:
        """Return the encoder, and the model whose head goes on it: one head for all `tasks`."""
        own = Data(self.data.mentions, self.data.concepts, {task.name: task for task in tasks})
        rows = self.data.used.searchsorted(own.used)
        settings = self.settings.training(tasks[0].kind, self.mode)
        with self.runtime.applied():
            features = self._features(settings, rows)
            encoder, windows = self.adapter.model(), self.windows.take(rows)
            inputs = Inputs(
                self.examined.width, lambda: encoder, lambda: windows, settings, features
            )
            return encoder, train(self.mode, inputs, self._recipe(own, inputs), self.runtime)[0]

    def _recipe(self, data: Data, inputs: Inputs) -> Recipe:
        task, *others = data.tasks.values()
        if others:
            seed = derive_seed(self.study.request.seed, *data.tasks, FOLD)
            return joint_recipe(data, self.study.suite.splits[FOLD], inputs.settings, seed)
        cell, mentions = self.cells[task.name], data.mentions_of(task)
        lesson = training_kind(task.kind).lesson(task, mentions, cell.parts, inputs.windows)
        return Recipe(data.one_hot(task), *lesson, inputs.settings, cell.trial.seed)

    def _features(self, settings: TaskSettings, rows: NDArray[np.int64]) -> Features | None:
        """Return the features of `rows`, if the mode has any.

        They are computed for all tasks at once, as a run's are, so that they round alike.
        """
        if not isinstance(step := mode_step(self.mode), Precomputing):
            return None
        folder = self.scratch / digest(step.feature_settings(settings))
        if not folder.exists():
            folder.mkdir()
            every = Inputs(self.examined.width, self.adapter.model, lambda: self.windows, settings)
            step.precompute(every, folder, self.runtime)
        return Features(folder, rows)

"""What the jobs of task training do. Arguments that are strings are cache keys."""

import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from bench.arms import Mode
from bench.encoders.huggingface import save_encoder
from bench.encoders.windows import Windowing, Windows
from bench.runs.jobs.cache import LASTING
from bench.runs.jobs.inputs import Data, Model, read_data, write_data
from bench.runs.jobs.job import Workspace, disk_is_full, library_versions
from bench.tasks.examples import Task
from bench.tasks.splits import Parts, Split
from bench.training.assembly import Recipe, train
from bench.training.batches import PROGRESS, seconds_spent
from bench.training.kinds import training_kind
from bench.training.modes import Features, Inputs, Precomputing, mode_step
from bench.training.outcome import Outcome
from bench.training.settings import TaskSettings

PROBABILITIES = "probabilities.npy"
FINE_TUNED = "fine-tuned.safetensors"
_WINDOWS = "windows.npz"


@dataclass(frozen=True)
class Trial:
    """One training: a task, on one split, under a seed. `data` is the key of the examples."""

    data: str
    task: str
    split: Split
    seed: int

    def load(self, space: Workspace) -> tuple[Data, Task, Parts]:
        """Return the suite's examples, the task, and where the split's sets are in it."""
        data = read_data(space.cache.path(self.data))
        task = data.tasks[self.task]
        return data, task, self.split.parts_of(task.examples)

    def recipe(
        self, settings: TaskSettings, windows: Callable[[], Windows], space: Workspace
    ) -> Recipe:
        """Return what the task's model is to learn, from its examples' `windows`."""
        data, task, parts = self.load(space)
        lesson = training_kind(task.kind).lesson(task, data.mentions_of(task), parts, windows)
        return Recipe(data.one_hot(task), *lesson, settings, self.seed)


@dataclass(frozen=True)
class Reader:
    """An encoder in a mode, with the keys of its windows and of any features that it computed."""

    model: Model
    width: int
    mode: Mode
    windows: str
    features: str = ""
    keep_weights: bool = False


def store_data(data: Data, space: Workspace) -> None:
    """Write the examples to the cache, where workers find them."""
    write_data(data, space.out)


def make_windows(
    model: Model, examples: str, ways: Mapping[str, Windowing], space: Workspace
) -> dict[str, Any]:
    """Tokenize the examples, and count the documents that were cut."""
    windows, cut = read_data(space.cache.path(examples)).windows(model.open(space.cache), ways)
    arrays = {each.name: getattr(windows, each.name) for each in fields(windows)}
    np.savez(space.out / _WINDOWS, **{name: a for name, a in arrays.items() if a is not None})
    return {"documents_cut": sum(cut)} if cut else {}


def precompute(
    step: Precomputing, reader: Reader, settings: TaskSettings, space: Workspace
) -> dict[str, Any]:
    """Compute the features that all of a mode's trainings share, going on from any earlier try."""
    started, folder = time.monotonic(), space.scratch / LASTING if step.resumes else space.out
    folder.mkdir(exist_ok=True)
    windows = partial(_read_windows, space.cache.path(reader.windows))
    inputs = Inputs(reader.width, reader.model.open(space.cache).model, windows, settings)
    try:
        step.precompute(inputs, folder, space.runtime)
    except OSError as error:
        if disk_is_full(error):  # Otherwise the board could not be written.
            shutil.rmtree(folder, ignore_errors=True)
        raise
    # The journals have the batches of every try, and the clock has all of this one.
    return {"seconds": max(seconds_spent(folder / PROGRESS), time.monotonic() - started)}


def train_task(
    reader: Reader, settings: TaskSettings, trial: Trial, space: Workspace
) -> dict[str, Any]:
    """Train one task model, and store its predictions for the test set."""
    (data, task, _), path = trial.load(space), space.cache.path
    inputs = Inputs(
        reader.width,
        lambda: reader.model.open(space.cache).model(),
        lambda: _read_windows(path(reader.windows)).take(data.rows(task)),
        settings,
        Features(path(reader.features), data.rows(task)) if reader.features else None,
        reader.keep_weights,
    )
    recipe = trial.recipe(settings, inputs.windows, space)
    best, outcome = train(reader.mode, inputs, recipe, space.runtime)
    if reader.keep_weights:
        save_encoder(best.model, space.out / FINE_TUNED)
    own = {name: version(name) for name in mode_step(reader.mode).libraries}
    return keep(outcome, space) | {"versions": library_versions() | own}


def keep(outcome: Outcome, space: Workspace) -> dict[str, Any]:
    """Store the predictions of `outcome`, and return the rest for the job's record."""
    np.save(space.out / PROBABILITIES, outcome.probabilities)
    return {"settings": outcome.settings, "selection_score": outcome.validation_score}


@lru_cache(maxsize=1)
def _read_windows(folder: Path) -> Windows:
    with np.load(folder / _WINDOWS) as arrays:
        return Windows(**arrays)

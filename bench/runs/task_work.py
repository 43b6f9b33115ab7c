"""What the jobs of task training do. Arguments that are strings are cache keys."""

from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bench.encoders.windows import Windows, cut_windows
from bench.runs.inputs import Data, Model, read_data, write_data
from bench.runs.job import Workspace
from bench.tasks.examples import Task
from bench.tasks.folds import split
from bench.training import baselines
from bench.training.classifier import Body
from bench.training.fast.embedding import keep_used_rows
from bench.training.grid import Problem, search
from bench.training.objective import WeightedCrossEntropy
from bench.training.outcome import Outcome
from bench.training.settings import TaskSettings
from bench.training.spans import SpanVectors, StoredVectors, encode_once

PROBABILITIES = "probabilities.npy"
_WINDOWS = "windows.npz"
_VECTORS = "vectors.npy"


@dataclass(frozen=True)
class Trial:
    """One training: a task's fold under a seed."""

    data: str
    task: str
    fold: int
    seed: int

    def load(self, space: Workspace) -> tuple[Data, Task]:
        data = read_data(space.cache.path(self.data))
        return data, data.tasks[self.task]


def store_data(data: Data, space: Workspace) -> None:
    write_data(data, space.out)


def make_windows(model: Model, examples: str, size: int, space: Workspace) -> None:
    data = read_data(space.cache.path(examples))
    windows = cut_windows(model.open(space.cache), [data.mentions[i] for i in data.used], size)
    np.savez(space.out / _WINDOWS, **asdict(windows))


def encode(model: Model, windows: str, space: Workspace) -> None:
    encoder = model.open(space.cache).model()
    vectors = encode_once(encoder, _read_windows(space.cache.path(windows)), space.runtime)
    np.save(space.out / _VECTORS, vectors)


def train_head(
    vectors: str, settings: TaskSettings, width: int, trial: Trial, space: Workspace
) -> dict[str, Any]:
    data, task = trial.load(space)
    stored = np.load(space.cache.path(vectors) / _VECTORS, mmap_mode="r")
    body = StoredVectors(np.array(stored[data.rows(task)]), space.runtime.device)
    return _search(body, settings, width, trial, space)


def fine_tune(
    model: Model, windows: str, settings: TaskSettings, width: int, trial: Trial, space: Workspace
) -> dict[str, Any]:
    data, task = trial.load(space)
    own = _read_windows(space.cache.path(windows)).take(data.rows(task))
    encoder = model.open(space.cache).model()
    keep_used_rows(encoder, torch.from_numpy(own.ids))
    body = SpanVectors(encoder.requires_grad_(), own, space.runtime.device)
    return _search(body, settings, width, trial, space)


def train_baseline(name: str, window: int, trial: Trial, space: Workspace) -> dict[str, Any]:
    data, task = trial.load(space)
    if name == "majority":
        return _keep(baselines.majority(data.mentions, task, trial.fold), space)
    words = _window_words(space.cache.path(trial.data), trial.task, window)
    return _keep(baselines.bag_of_words(words, task, trial.fold), space)


def _search(
    body: Body, settings: TaskSettings, width: int, trial: Trial, space: Workspace
) -> dict[str, Any]:
    data, task = trial.load(space)
    parts, device = split(task.folds, trial.fold), space.runtime.device
    objective = WeightedCrossEntropy(task.labels, len(task.classes), parts.train, device)
    concepts = torch.from_numpy(data.one_hot(task)).to(device)
    problem = Problem(body, width, concepts, objective, parts)
    return _keep(search(problem, settings, trial.seed, space.runtime), space)


def _keep(outcome: Outcome, space: Workspace) -> dict[str, Any]:
    np.save(space.out / PROBABILITIES, outcome.probabilities)
    return {"settings": outcome.settings, "selection_score": outcome.selection_score}


@lru_cache(maxsize=1)
def _read_windows(folder: Path) -> Windows:
    with np.load(folder / _WINDOWS) as arrays:
        return Windows(**arrays)


@lru_cache(maxsize=1)
def _window_words(folder: Path, task: str, window: int) -> list[list[str]]:
    data = read_data(folder)
    return [baselines.window_words(data.mentions[i], window) for i in data.tasks[task].examples]

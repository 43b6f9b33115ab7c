"""The training step of each mode: a module named after the mode, with a class `Step`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import nn

from bench.arms import Mode
from bench.encoders.windows import Windows
from bench.training.bodies import Body
from bench.training.runtime import Runtime
from bench.training.settings import TaskSettings
from bench.training.timing import Pace, body_pace


class Features(NamedTuple):
    """The folder that a `Precomputing` step wrote, and which of its examples are wanted."""

    folder: Path
    rows: NDArray[np.int64]


class Inputs(NamedTuple):
    """What a mode may build on. Each is loaded when it is called, so that a mode pays for no other.

    Attributes:
        width: Of the encoder's vectors.
        encoder: Returns the encoder, with its stage's weights.
        windows: Returns the windows of the examples.
        settings: The protocol's section for the mode.
        features: What was precomputed for the examples, if the mode precomputes and has done so.
        exact_weights: Whether weights that no example reads must decay as in plain training.
        seed: Of any weights that the mode adds to the encoder.
    """

    width: int
    encoder: Callable[[], nn.Module]
    windows: Callable[[], Windows]
    settings: TaskSettings
    features: Features | None = None
    exact_weights: bool = False
    seed: int = 0


class ModeStep(ABC):
    """Builds the part of a task model that lies under its head."""

    libraries: tuple[str, ...] = ()
    """Those that only this mode uses, whose versions its rows record."""

    @abstractmethod
    def body(
        self, inputs: Inputs, runtime: Runtime
    ) -> AbstractContextManager[tuple[Body, Runtime]]:
        """Yield the body for `inputs`, and the runtime to train it in: `runtime`, or a smaller one.

        Its parameters that require gradients are trained. Afterwards the encoder must be whole.
        """

    def cannot_train(self, encoder: Callable[[], nn.Module]) -> str | None:
        """Return why the mode cannot train the model that `encoder` returns, if it cannot."""
        return None

    def pace(self, inputs: Inputs, runtime: Runtime) -> Pace:
        """Time a few steps on `inputs`, for the plan's estimate. No features are cached yet."""
        with self.body(inputs, runtime) as (body, own):
            return body_pace(body, own)


class Precomputing(ModeStep):
    """A mode that computes features once, for all tasks, splits and seeds to share."""

    stores: str
    """What the cache calls the features."""
    resumes = False
    """Whether `precompute` goes on after an interruption, as `batches.write_vectors` lets it."""

    def feature_settings(self, settings: TaskSettings) -> tuple[object, ...]:
        """Return those of `settings` that change the features."""
        return ()

    @abstractmethod
    def precompute(self, inputs: Inputs, folder: Path, runtime: Runtime) -> None:
        """Write the features of every example to files in `folder`.

        The folder is empty, unless the step `resumes` and an interrupted call left files there.
        Such a step keeps whatever is not a feature in a subfolder, which is not cached.
        """

    @abstractmethod
    def precompute_seconds(self, inputs: Inputs, runtime: Runtime) -> float:
        """Estimate the seconds that `precompute` takes."""

    @abstractmethod
    def feature_bytes(self, inputs: Inputs) -> int:
        """Return the size on disk of what `precompute` writes, headers and indices aside."""


def mode_step(mode: Mode) -> ModeStep:
    """Return the training step of `mode`."""
    step: ModeStep = import_module(f"{__name__}.{mode.name}").Step()
    return step

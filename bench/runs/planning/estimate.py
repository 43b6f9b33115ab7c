"""How long an encoder's jobs will take here, from a few timed steps on real windows."""

import time
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch

from bench.arms import Mode
from bench.encoders.conformance import Encoder
from bench.encoders.huggingface import HuggingFaceAdapter
from bench.encoders.windows import Windows
from bench.errors import Notify, ignore
from bench.notes.note import Mention
from bench.tasks.examples import Task
from bench.tasks.splits import Parts
from bench.training.fast.forward import accelerate
from bench.training.modes import Inputs, Precomputing, mode_step
from bench.training.pretraining.loop import loss_share
from bench.training.pretraining.masking import Masker
from bench.training.runtime import Runtime
from bench.training.settings import PretrainingSettings, TaskSettings
from bench.training.timing import Pace, step_pace

_SLOW_TO_TIME = 20_000_000
"""Timing an encoder with more weights than this is a wait, so it is announced."""
_REGRESSION = 1.5e-4
"""Seconds of bag-of-words for each training example and class. Real tasks are within 3x of it."""
_CRF, _CRF_PER_PAIR = 9e-6, 6e-8
"""Seconds of the CRF for each training character, and as many more for each pair of tags."""


def baseline_seconds(name: str, mentions: Sequence[Mention], task: Task, parts: Parts) -> float:
    """Return the seconds that a baseline with no steps to time takes, on a typical core."""
    if name == "crf":
        characters = sum(len(mentions[example].text) for example in task.examples[parts.train])
        return characters * (_CRF + _CRF_PER_PAIR * (2 * len(task.classes) + 1) ** 2)
    return _REGRESSION * len(parts.train) * len(task.classes) if name == "bag-of-words" else 0.0


class Estimator:
    """Estimates an encoder's job times. Each kind of work is timed once, on first use."""

    def __init__(
        self,
        encoder: Encoder,
        windows: Windows,
        pretraining: PretrainingSettings,
        runtime: Runtime,
        notify: Notify = ignore,
    ) -> None:
        self.encoder, self.windows, self.settings = encoder, windows, pretraining
        self.runtime, self._paces = runtime, dict[tuple[Mode, TaskSettings], Pace]()
        self.notify = notify if encoder.parameters > _SLOW_TO_TIME else ignore

    def task_training(self, mode: Mode, settings: TaskSettings, parts: Parts) -> float:
        """Return the seconds that one task's grid search takes on one split."""
        # Only beside a GPU is a training so short that building its model counts.
        builds = mode.trains_encoder and self.runtime.kind == "cuda"
        seconds = self._pace(mode, settings).training(settings, parts)
        return seconds + self._building if builds else seconds

    def task_memory(self, mode: Mode, settings: TaskSettings) -> int:
        """Return the bytes that training on one task takes."""
        rows = min(max(settings.batches), self.runtime.rows_at_once)
        return self.weight_bytes() + self._pace(mode, settings).memory(rows)

    def pretraining_memory(self) -> int:
        """Return the bytes that a pretraining takes."""
        rows = min(self.settings.batch, self.runtime.rows_at_once)
        return self.weight_bytes() + self._masked_lm.memory(rows)

    def weight_bytes(self) -> int:
        """Return the size of the encoder's weights, in memory or on disk."""
        return self.encoder.parameters * np.float32().itemsize

    def _pace(self, mode: Mode, settings: TaskSettings) -> Pace:
        if (mode, settings) not in self._paces:
            self.notify(f"{self.encoder.name}: timing the mode {mode.name}.")
            self._paces[mode, settings] = mode_step(mode).pace(self._inputs(settings), self.runtime)
        return self._paces[mode, settings]

    def precomputing(self, step: Precomputing, settings: TaskSettings) -> float:
        """Return the seconds that computing a mode's features takes."""
        return step.precompute_seconds(self._inputs(settings), self.runtime)

    def feature_bytes(self, step: Precomputing, settings: TaskSettings) -> int:
        """Return the size on disk of a mode's features, with the checkpoint's own vocabulary."""
        return step.feature_bytes(self._inputs(settings))

    def pretraining(self) -> float:
        """Return the seconds that a pretraining takes, if early stopping never ends it."""
        settings = self.settings
        scored = (settings.held_out_sequences or 0) / settings.evaluate_every
        return self._masked_lm.step(settings.batch, scored) * settings.max_steps

    def _inputs(self, settings: TaskSettings) -> Inputs:
        return Inputs(
            self.encoder.width, self.encoder.adapter.model, lambda: self.windows, settings
        )

    @cached_property
    def _building(self) -> float:
        """The seconds until a job's model is on the device. Most stages start from a random one."""
        adapter, started = self.encoder.adapter, time.perf_counter()
        with self.runtime.applied():
            if isinstance(adapter, HuggingFaceAdapter):
                adapter.checkpoint.encoder(random=True).to(self.runtime.device)
            else:
                adapter.model().to(self.runtime.device)
        return time.perf_counter() - started

    @cached_property
    def _masked_lm(self) -> Pace:
        self.notify(f"{self.encoder.name}: timing pretraining.")
        adapter = self.encoder.adapter
        assert isinstance(adapter, HuggingFaceAdapter), "the plan marks other arms unsupported"
        model = accelerate(adapter.checkpoint.masked_lm()[0].to(self.runtime.device))
        masker, rng = Masker(adapter.tokenizer, self.settings), np.random.default_rng(0)
        length = min(self.settings.length, adapter.max_tokens or self.settings.length)

        def loss(rows: int) -> torch.Tensor:
            ids = rng.choice(masker.text_ids, (rows, length))
            return loss_share(model, masker(ids, ids >= 0, rng), self.runtime, slice(None))

        return step_pace(model, loss, self.runtime)

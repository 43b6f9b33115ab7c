"""Masked-LM pretraining (appendix C.5), which resumes exactly where it was stopped."""

import math
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bench.digests import derive_seed
from bench.leaderboards.results import CurvePoint
from bench.training.determinism import with_kernel_fallback
from bench.training.fast.cross_entropy import summed_cross_entropy
from bench.training.fast.forward import accelerate, masked_logits
from bench.training.pretraining.masking import UNSCORED, Masked, Masker
from bench.training.pretraining.resume import Progress, restore, save
from bench.training.pretraining.sequences import Sequences
from bench.training.runtime import Runtime, to_device
from bench.training.settings import PretrainingSettings
from bench.training.stepping import DivergedError, Patience, Stepper, batch_positions

_SECONDS_BETWEEN_SAVES = 120
_QUICK_SAVE, _SHARE_FOR_SAVING = 1.0, 0.1


@dataclass(frozen=True)
class Material:
    """The corpus's sequences, the rows that train and that are held out, and their masker."""

    sequences: Sequences
    train: NDArray[np.int64]
    held_out: NDArray[np.int64]
    masker: Masker

    def masked(self, rows: NDArray[np.int64], seed: int) -> Masked:
        ids, mask = self.sequences.take(rows, self.masker.tokenizer.pad)
        return self.masker(ids, mask, np.random.default_rng(seed))


def pretrain(
    model: Any,
    material: Material,
    settings: PretrainingSettings,
    seed: int,
    runtime: Runtime,
    checkpoint: Path,
) -> Progress:
    """Train `model` in place. Every random draw follows from the seed and the step alone."""
    accelerate(model.to(runtime.device))
    stepper = pretraining_stepper(model, settings, runtime)
    progress = restore(checkpoint, model, stepper.optimizer) or Progress(
        curve=[
            CurvePoint(step=0, train_loss=None, held_out_loss=_evaluate(model, material, runtime))
        ]
    )
    since_evaluation = torch.tensor(progress.loss_sum, device=runtime.device)
    saved, saving = time.monotonic(), 0.0
    while progress.step < settings.max_steps and not _exhausted(progress.curve, settings):
        step = progress.step = progress.step + 1
        rows = material.train[batch_positions(len(material.train), settings.batch, seed, step)]
        batch = material.masked(rows, derive_seed(seed, "masks", step))
        torch.manual_seed(derive_seed(seed, "dropout", step) + runtime.group.rank)
        since_evaluation += stepper.step(
            partial(loss_share, model.train(), batch, runtime),
            len(rows),
            settings.rate * settings.learning_rate_factor(step),
        )

        due = step % settings.evaluate_every == 0 or step == settings.max_steps
        if due:
            train_loss = float(since_evaluation) / (step - progress.curve[-1].step)
            held_out_loss = _evaluate(model, material, runtime)
            if not math.isfinite(train_loss + held_out_loss):
                raise DivergedError(f"The masked-LM loss became NaN or infinite by step {step}.")
            progress.curve.append(
                CurvePoint(step=step, train_loss=train_loss, held_out_loss=held_out_loss)
            )
            since_evaluation.zero_()
        if runtime.group.is_main and _should_save(time.monotonic() - saved, saving, due):
            progress.loss_sum, started = float(since_evaluation), time.monotonic()
            progress.seconds += started - saved
            save(checkpoint, model, stepper.optimizer, progress)
            saved = time.monotonic()
            saving = saved - started
    progress.seconds += time.monotonic() - saved
    return progress


def _should_save(unsaved: float, saving: float, evaluated: bool) -> bool:
    """Decide from the seconds since the last checkpoint, and those that writing it took.

    A GPU reaches the next evaluation sooner than a base-size checkpoint is written.
    """
    cheap = saving < max(_QUICK_SAVE, _SHARE_FOR_SAVING * unsaved)
    return (evaluated and cheap) or unsaved > _SECONDS_BETWEEN_SAVES


def pretraining_stepper(model: Any, settings: PretrainingSettings, runtime: Runtime) -> Stepper:
    """Return the optimiser. Biases and layer norms do not decay, as in the paper's Trainer."""
    parameters = list(model.parameters())
    groups = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
    ]
    return Stepper(groups, settings.clip, runtime)


def loss_share(model: Any, batch: Masked, runtime: Runtime, part: slice) -> Tensor:
    """Return the share of the batch's mean loss per masked token that falls on `part`."""
    some = batch.take(part)
    real = np.flatnonzero(some.labels != UNSCORED)
    *inputs, labels = (
        to_device(array, runtime.device)
        for array in (some.ids, some.mask, some.positions, real, some.labels.reshape(-1)[real])
    )
    return summed_cross_entropy(masked_logits(model, *inputs), labels) / batch.scored


@torch.no_grad()
def _evaluate(model: Any, material: Material, runtime: Runtime) -> float:
    """Return the held-out loss per masked token. The masks are the same each time, for any seed."""
    model.eval()
    total, scored = torch.zeros(2, device=runtime.device)
    for start in range(0, len(material.held_out), 32)[runtime.group.rank :: runtime.group.size]:
        runtime.check_time()
        batch = material.masked(material.held_out[start : start + 32], seed=start)
        with runtime.autocast():
            mean = with_kernel_fallback(partial(loss_share, model, batch, runtime, slice(None)))
        total += mean * batch.scored
        scored += batch.scored
    runtime.group.all_reduce([total, scored])
    return float(total / scored)


def _exhausted(curve: list[CurvePoint], settings: PretrainingSettings) -> bool:
    """Return whether the held-out loss has stopped improving."""
    patience = Patience()
    for point in curve[1:]:
        patience.observe(-point.held_out_loss, absolute=settings.tolerance)
    return patience.waited >= settings.patience

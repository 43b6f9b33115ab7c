"""How long jobs will take here, from a few timed steps of the real encoder on real windows."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch

from bench.encoders.conformance import Encoder
from bench.encoders.huggingface import HuggingFaceAdapter
from bench.encoders.windows import Windows
from bench.tasks.folds import Split
from bench.training.fast.embedding import keep_used_rows
from bench.training.forward import accelerate
from bench.training.grid import grid
from bench.training.masking import Masker
from bench.training.pretrain import loss_share
from bench.training.runtime import Runtime
from bench.training.settings import PretrainingSettings, TaskSettings
from bench.training.spans import SpanVectors
from bench.training.stepping import Stepper

_FEW, _MORE = 2, 8
"""Two batch sizes tell a step's fixed cost from its cost per row."""
_LONG_ENOUGH = 0.15


@dataclass(frozen=True)
class Pace:
    per_step: float
    per_row: float

    def step(self, rows: float) -> float:
        return self.per_step + self.per_row * rows


class Estimator:
    """Times each kind of work when it is first asked about it."""

    def __init__(
        self, encoder: Encoder, windows: Windows, pretraining: PretrainingSettings, runtime: Runtime
    ) -> None:
        self.encoder, self.windows, self.settings = encoder, windows, pretraining
        self.runtime = runtime
        scale = 8 if runtime.kind == "cuda" else 1
        self.few, self.more = _FEW * scale, _MORE * scale

    def encoding(self) -> float:
        return self._per_window * len(self.windows)

    def task_training(self, settings: TaskSettings, parts: Split, *, frozen: bool) -> float:
        seconds = 0.0
        for configuration in grid(settings, len(parts.train), self.encoder.width):
            most, every = settings.budget(len(parts.train), configuration.batch)
            # Early stopping cannot be foreseen; this is about where it has fallen in real runs.
            steps = min(most, settings.min_steps + 1.5 * settings.patience * every)
            scored = steps / every * len(parts.selection)
            if frozen:
                seconds += self._head.step(configuration.batch + scored / steps / 3) * steps
            else:
                seconds += (
                    self._tuning.step(configuration.batch) * steps + self._per_window * scored
                )
        return seconds

    def pretraining(self) -> float:
        """If early stopping never ends it."""
        settings = self.settings
        scored = (settings.held_out_sequences or 0) / settings.evaluate_every
        return self._masked_lm.step(settings.batch + scored / 3) * settings.max_steps

    @cached_property
    def _per_window(self) -> float:
        body = SpanVectors(self.encoder.adapter.model(), self.windows, self.runtime.device)
        return self._time(partial(body.encode, self._rows(self.more), self.runtime)) / self.more

    @cached_property
    def _tuning(self) -> Pace:
        model = self.encoder.adapter.model()
        keep_used_rows(model, torch.from_numpy(self.windows.ids))
        body = SpanVectors(model.requires_grad_(), self.windows, self.runtime.device).train()
        return self._pace(body, lambda rows: body(self._rows(rows)).square().mean())

    @cached_property
    def _head(self) -> Pace:
        width, device = self.encoder.width, self.runtime.device
        layers = torch.nn.Dropout(), torch.nn.Linear(width, 256), torch.nn.Linear(256, 2)
        head, inputs = torch.nn.Sequential(*layers).to(device), torch.ones(64, width, device=device)
        return self._pace(head, lambda rows: head(inputs[:rows]).logsumexp(1).mean(), (8, 64))

    @cached_property
    def _masked_lm(self) -> Pace:
        adapter = self.encoder.adapter
        assert isinstance(adapter, HuggingFaceAdapter), "the plan marks other arms unsupported"
        model = accelerate(adapter.checkpoint.masked_lm()[0].to(self.runtime.device)).train()
        masker, rng = Masker(adapter.tokenizer, self.settings), np.random.default_rng(0)
        length = min(self.settings.length, adapter.max_tokens or self.settings.length)

        def loss(rows: int) -> torch.Tensor:
            ids = rng.choice(masker.text_ids, (rows, length))
            return loss_share(model, masker(ids, ids >= 0, rng), self.runtime, slice(None))

        return self._pace(model, loss)

    def _rows(self, count: int) -> np.ndarray:
        return np.linspace(0, len(self.windows) - 1, count).astype(np.int64)

    def _pace(
        self,
        model: torch.nn.Module,
        loss: Callable[[int], torch.Tensor],
        sizes: tuple[int, int] | None = None,
    ) -> Pace:
        few, more = sizes or (self.few, self.more)
        stepper = Stepper([{"params": list(model.parameters())}], 1.0, self.runtime)
        short = self._time(lambda: stepper.step(lambda _: loss(few), 1, 0.0))
        long = self._time(lambda: stepper.step(lambda _: loss(more), 1, 0.0))
        # The bounds keep one noisy timing from giving a negative cost.
        per_row = min(max((long - short) / (more - few), long / more / 4), long / more)
        return Pace(long - per_row * more, per_row)

    def _time(self, work: Callable[[], object]) -> float:
        """The fastest of at least two calls, since the first pays for warming up."""
        times: list[float] = []
        with self.runtime.applied():
            while len(times) < 2 or (sum(times[1:]) < _LONG_ENOUGH and len(times) < 10):
                started = time.perf_counter()
                work()
                self.runtime.synchronise()
                times.append(time.perf_counter() - started)
        return min(times)

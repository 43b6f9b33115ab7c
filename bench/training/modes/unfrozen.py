"""The mode `unfrozen`: the whole encoder is fine-tuned with the head."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch

from bench.training.bodies import Body
from bench.training.fast.embedding import used_rows_only
from bench.training.fast.packed import whole_encoder
from bench.training.modes import Inputs, ModeStep
from bench.training.runtime import Runtime


class Step(ModeStep):
    """Trains every weight of the encoder."""

    @contextmanager
    def body(self, inputs: Inputs, runtime: Runtime) -> Iterator[tuple[Body, Runtime]]:
        encoder, windows = inputs.encoder(), inputs.windows()
        ids = torch.from_numpy(windows.ids)
        with nullcontext() if inputs.exact_weights else used_rows_only(encoder, ids):
            yield whole_encoder(encoder.requires_grad_(), windows, runtime.device), runtime

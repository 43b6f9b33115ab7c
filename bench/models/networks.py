"""A fitted model's encoders and heads, read from its folder alone and run on examples."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import TypeAdapter
from safetensors.torch import load_file

from bench.encoders.checkpoint import loading
from bench.encoders.windows import Windowing, Windows
from bench.models.architecture import read_architecture
from bench.models.joint import class_columns
from bench.models.manifest import Head, encoder_file, heads_file, read_manifest
from bench.notes.note import Mention
from bench.tasks.examples import one_hot
from bench.training.bodies import Body
from bench.training.classifier import Classifier
from bench.training.kinds import training_kind
from bench.training.runtime import Runtime
from bench.training.stepping import DivergedError


class Output(NamedTuple):
    """What one head gives for some mentions.

    Attributes:
        head: Whose it is.
        rows: The mentions that its encoder read. They include all that the head applies to.
        predictions: For those rows, as `Outcome` has them: probabilities, or a table of entities.
    """

    head: Head
    rows: list[int]
    predictions: NDArray[Any]


class Networks:
    """The networks in a folder from `bench fit`."""

    def __init__(self, folder: Path, runtime: Runtime) -> None:
        self.manifest, self.runtime = read_manifest(folder), runtime
        networks = self.manifest.networks
        with loading(folder), runtime.applied():
            self.adapter = read_architecture(folder, self.manifest.tokens)
            self.ways: dict[str, Windowing] = {
                kind: TypeAdapter(training_kind(kind).windowing_type).validate_python(stated)
                for kind, stated in self.manifest.ways.items()
            }
            self.weights = [load_file(folder / heads_file(n)) for n in range(len(networks))]
            self.encoders = {
                number: self.adapter.with_weights(folder / encoder_file(number)).model()
                for number in {network.encoder for network in networks}
            }

    def cut(self, kind: str, mentions: Sequence[Mention]) -> tuple[Windows, int | None]:
        """Return the windows that tasks of `kind` read, and how many examples did not fit."""
        return self.ways[kind].cut(self.adapter, mentions)

    def run(
        self, kind: str, mentions: Sequence[Mention], windows: Windows, task: str | None = None
    ) -> list[Output]:
        """Run the networks of `kind`, or only that of `task`. Each encoder reads a mention once."""
        networks, outputs = self.manifest.networks, []
        wanted = [
            number
            for number, network in enumerate(networks)
            if network.kind == kind and task in (None, *(head.task for head in network.heads))
        ]
        with self.runtime.applied():
            for _, sharing in groupby(wanted, lambda number: networks[number].encoder):
                outputs += self._run_encoder(list(sharing), mentions, windows)
        return outputs

    def _run_encoder(
        self, numbers: Sequence[int], mentions: Sequence[Mention], windows: Windows
    ) -> list[Output]:
        """Run the networks `numbers`, which have one kind and one encoder."""
        networks = [self.manifest.networks[number] for number in numbers]
        kind, encoder = training_kind(networks[0].kind), self.encoders[networks[0].encoder]
        heads = [head for network in networks for head in network.heads]
        rows = [n for n, m in enumerate(mentions) if any(h.applies_to(m.concept) for h in heads)]
        if not rows:
            return []
        mentions, windows = [mentions[row] for row in rows], windows.take(np.array(rows))
        concepts = one_hot(mentions, list(self.manifest.concepts) if kind.reads_concept else ())
        body, inputs = kind.trained_body(encoder, windows, self.runtime)
        outputs = []
        for number, network in zip(numbers, networks, strict=True):
            sizes = [kind.outputs(len(head.classes)) for head in network.heads]
            logits = self._classifier(number, body, concepts, sum(sizes)).predict(
                inputs, self.runtime
            )
            if not logits.isfinite().all():
                raise DivergedError("The model gives NaN or infinity.")
            outputs += [
                Output(head, rows, kind.predictions(logits[:, columns], mentions, windows))
                for head, columns in zip(network.heads, class_columns(sizes), strict=True)
            ]
        return outputs

    def _classifier(
        self, number: int, body: Body, concepts: NDArray[np.float32], outputs: int
    ) -> Classifier:
        hidden, width = self.manifest.networks[number].hidden, self.manifest.width
        on_device = torch.from_numpy(concepts).to(self.runtime.device)
        model = Classifier(body, width, on_device, hidden, outputs, dropout=0.0)
        model.head.load_state_dict(self.weights[number])
        return model

"""How jobs find their examples and their encoder from nothing but keys."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, reduce
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.encoders.adapter import Adapter
from bench.encoders.huggingface import HuggingFaceAdapter
from bench.encoders.opening import fingerprint, open_adapter, open_uncorrected
from bench.encoders.registry import Entry
from bench.encoders.windows import Windowing, Windows
from bench.errors import BenchError
from bench.notes.note import Mention
from bench.runs.jobs.cache import Cache
from bench.tasks.examples import Task, one_hot
from bench.training.kinds import training_kind

VOCABULARY = "vocabulary.json"
WEIGHTS = "encoder.safetensors"
MASKED_LM_HEAD = "masked-lm-head.safetensors"
"""Beside pretrained `WEIGHTS`. No row reads it, and the entries of release 0.1.0 lack it."""
_EXAMPLES = "examples.json"


@dataclass(frozen=True)
class Data:
    """The part of a suite that training needs."""

    mentions: Sequence[Mention]
    concepts: Sequence[str]
    tasks: dict[str, Task]

    @cached_property
    def used(self) -> NDArray[np.int64]:
        """The mentions that any task has. Windows and vectors are stored in this order."""
        return np.unique(np.concatenate([task.examples for task in self.tasks.values()]))

    def rows(self, task: Task) -> NDArray[np.int64]:
        """Return the positions of a task's examples in `used`."""
        return np.searchsorted(self.used, task.examples)

    def mentions_of(self, task: Task) -> list[Mention]:
        """Return the mention of each of a task's examples."""
        return [self.mentions[example] for example in task.examples]

    def windows(self, adapter: Adapter, ways: Mapping[str, Windowing]) -> tuple[Windows, list[int]]:
        """Tokenize `used` as `ways` says for each kind, and count the documents that were cut."""
        way_of = {example: ways[t.kind] for t in self.tasks.values() for example in t.examples}
        runs = groupby(self.used, way_of.__getitem__)
        parts = [way.cut(adapter, [self.mentions[index] for index in run]) for way, run in runs]
        joined = reduce(lambda a, b: a.followed_by(b, adapter.pad), (each for each, _ in parts))
        return joined, [count for _, count in parts if count is not None]

    def one_hot(self, task: Task) -> NDArray[np.float32]:
        """Return the concepts that a task's head reads: [examples, concepts]."""
        concepts = self.concepts if training_kind(task.kind).reads_concept else ()
        return one_hot(self.mentions_of(task), concepts)


def write_data(data: Data, folder: Path) -> None:
    """Store `data` in `folder`, with each distinct text once."""
    texts: dict[str, int] = {}
    mentions = [
        (texts.setdefault(m.text, len(texts)), m.start, m.end, m.concept) for m in data.mentions
    ]
    tasks = [
        [t.name, t.classes, t.kind, [c.tolist() for c in (t.examples, t.labels, t.patients)]]
        for t in data.tasks.values()
    ]
    stored = {"texts": list(texts), "mentions": mentions, "concepts": data.concepts, "tasks": tasks}
    stored["spans"] = {t.name: t.spans.tolist() for t in data.tasks.values() if len(t.spans)}
    (folder / _EXAMPLES).write_text(json.dumps(stored))


@lru_cache(maxsize=1)
def read_data(folder: Path) -> Data:
    """Read what `write_data` stored. Cached, because many jobs read the same examples."""
    stored = json.loads((folder / _EXAMPLES).read_bytes())
    tasks = {
        name: Task(name, tuple(classes), np.array(rows), np.array(labels), np.array(patients), kind)
        for name, classes, kind, (rows, labels, patients) in stored["tasks"]
    }
    for name, spans in stored.get("spans", {}).items():
        tasks[name] = replace(tasks[name], spans=np.array(spans))
    mentions = [Mention(stored["texts"][text], *rest) for text, *rest in stored["mentions"]]
    return Data(mentions, stored["concepts"], tasks)


@dataclass(frozen=True)
class Model:
    """An encoder, perhaps with the vocabulary and the weights that earlier jobs made for it."""

    entry: Entry = field(hash=False)
    fingerprint: str
    vocabulary: str | None = None
    weights: str | None = None

    def open(self, cache: Cache) -> Adapter:
        """Open the encoder, with its vocabulary and weights from `cache`."""
        if self.vocabulary is None and self.weights is None:
            return self._original()
        return self.open_checkpoint(cache)

    def open_checkpoint(self, cache: Cache) -> HuggingFaceAdapter:
        """Open the encoder as `open` does, where it is known to be a Hugging Face checkpoint."""
        adapter = self._original()
        assert isinstance(adapter, HuggingFaceAdapter), "the plan marks other arms unsupported"
        if self.vocabulary:
            pieces = json.loads((cache.path(self.vocabulary) / VOCABULARY).read_bytes())
            adapter = adapter.with_vocabulary(pieces)
        return adapter.with_weights(cache.path(self.weights) / WEIGHTS) if self.weights else adapter

    def _original(self) -> Adapter:
        adapter = _opened(Model(self.entry, self.fingerprint))
        if fingerprint(self.entry, adapter) != self.fingerprint:
            raise BenchError("The encoder's files changed during the run. Start the run again.")
        return adapter


@lru_cache(maxsize=2)
def _opened(model: Model) -> Adapter:
    adapter = open_adapter(model.entry)
    return open_uncorrected(model.entry, adapter, model.fingerprint) or adapter

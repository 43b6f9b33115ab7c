"""Learning entity tasks: the head reads a vector for each word, and gives the word a tag."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bench.encoders.tagging import Overlapping
from bench.encoders.windows import Windows, ranges
from bench.notes.note import Mention
from bench.notes.words import word_offsets
from bench.tasks.examples import Task
from bench.tasks.splits import Parts
from bench.training.baselines.dictionary import look_up
from bench.training.bodies import Body
from bench.training.fast.packed import whole_encoder
from bench.training.kinds import Lesson, TrainingKind
from bench.training.objective import Objective
from bench.training.outcome import Outcome
from bench.training.runtime import Runtime, to_device
from bench.training.settings import Settings
from bench.training.tags import TaggedNotes, best_tags, entity_table


class Kind(TrainingKind):
    """Notes in overlapping windows. A row of a batch is a window, so long notes cost no memory."""

    windowing_type = Overlapping
    unsupported_baselines = dict.fromkeys(["lstm"], "It cannot find entities.")
    stand_ins: Mapping[str, str] = {"majority": "dictionary", "bag-of-words": "crf"}

    def windowing(self, settings: Settings, left_to_right: bool) -> Overlapping:
        assert settings.entities, "`load_protocol` fills the section in"
        # In a model that reads left to right, only a word's last token has seen the word.
        return Overlapping(settings.entities.length, settings.entities.context, left_to_right)

    def lesson(
        self, task: Task, mentions: Sequence[Mention], parts: Parts, windows: Callable[[], Windows]
    ) -> Lesson:
        cut = windows()
        return Lesson(
            partial(Tagging, TaggedNotes(task, mentions), cut), Parts(*map(cut.of, parts))
        )

    def majority(self, mentions: Sequence[Mention], task: Task, parts: Parts) -> Outcome:
        """Give each phrase its commonest answer in the training set, as the dictionary does."""
        return look_up(TaggedNotes(task, mentions), parts)

    def outputs(self, classes: int) -> int:
        return _outputs(classes)

    def trained_body(
        self, encoder: nn.Module, windows: Windows, runtime: Runtime
    ) -> tuple[Body, NDArray[np.int64]]:
        return whole_encoder(encoder, windows, runtime.device), np.arange(len(windows.ids))

    def predictions(
        self, logits: Tensor, mentions: Sequence[Mention], windows: Windows
    ) -> NDArray[np.int64]:
        words = [word_offsets(mention.text) for mention in mentions]
        return _decode(_own_logits(logits, _later_words(windows)), words)


class Tagging(Objective):
    """Cross-entropy over the words of a batch of windows, and F1 over whole notes.

    A token such as `).` holds several words, which share its vector. So the head gives two sets of
    logits: one for a token's first word, and one for its others.
    """

    def __init__(
        self, notes: TaggedNotes, windows: Windows, train: NDArray[np.int64], device: str
    ) -> None:
        assert windows.words is not None, "`Overlapping` cut them"
        self.notes, self.device, self.classes = notes, device, _outputs(notes.types)
        self.note = np.repeat(np.arange(len(windows)), windows.chunks)
        self.sizes = windows.words.sum(1)
        self.starts = self.sizes.cumsum() - self.sizes
        self.tags = np.concatenate(notes.tags)
        self.later = _later_words(windows)

    def initial_bias(self, rows: NDArray[np.int64]) -> Tensor:
        """Return each tag's log share, so that no step is spent on learning that most are 0."""
        counts = np.bincount(self.tags[self._words(rows)], minlength=self.classes // 2) + 0.5
        return torch.from_numpy(np.tile(np.log(counts / counts.sum()), 2))

    def loss(self, logits: Tensor, rows: NDArray[np.int64], batch: NDArray[np.int64]) -> Tensor:
        gold = to_device(self.tags[self._words(rows)], self.device)
        total = nn.functional.cross_entropy(self._own(logits, rows), gold, reduction="sum")
        return total / int(self.sizes[batch].sum())

    def score(self, logits: Tensor, rows: NDArray[np.int64]) -> float:
        return self.notes.f1(np.unique(self.note[rows]), self.predictions(logits, rows))

    def probabilities(self, logits: Tensor) -> NDArray[np.float32]:
        return logits.softmax(1).cpu().numpy()

    def predictions(self, logits: Tensor, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return the entities in the notes whose windows are `rows`. A note is decoded whole."""
        words = [self.notes.words[note] for note in np.unique(self.note[rows])]
        return _decode(self._own(logits, rows), words)

    def _words(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        return ranges(self.starts[rows], self.sizes[rows])

    def _own(self, logits: Tensor, rows: NDArray[np.int64]) -> Tensor:
        return _own_logits(logits, self.later[self._words(rows)])


def _outputs(types: int) -> int:
    """Count the head's logits: two sets, each with a tag for outside and two for each type."""
    return 2 * (2 * types + 1)


def _later_words(windows: Windows) -> NDArray[np.bool_]:
    """Return whether each word of `windows` follows another one in its token."""
    assert windows.words is not None, "`Overlapping` cut them"
    in_token = windows.words[windows.words > 0].astype(np.int64)
    return ranges(np.zeros_like(in_token), in_token) > 0


def _own_logits(logits: Tensor, is_later: NDArray[np.bool_]) -> Tensor:
    """Return the set of logits that is each word's own: [words, tags]."""
    first, later = logits.chunk(2, dim=1)
    return later.where(to_device(is_later[:, None], logits.device), first)


def _decode(logits: Tensor, words: Sequence[NDArray[np.int64]]) -> NDArray[np.int64]:
    """Return the table of entities in some notes, given their `words` and those words' logits."""
    ends = np.cumsum([len(own) for own in words])
    return entity_table(words, map(best_tags, np.split(logits.cpu().numpy(), ends[:-1])))

"""What the jobs before task training do. Arguments that are strings are cache keys."""

import json
from collections.abc import Iterator
from typing import Any

import torch

from bench.encoders.huggingface import save_encoder
from bench.leaderboards.results import Pretraining
from bench.runs.jobs.inputs import MASKED_LM_HEAD, VOCABULARY, WEIGHTS, Model
from bench.runs.jobs.job import Workspace
from bench.tasks.corpus import Corpus
from bench.training.pretraining.head import save_head
from bench.training.pretraining.loop import Material, pretrain
from bench.training.pretraining.masking import Masker
from bench.training.pretraining.sequences import Sequences, read_texts, write_sequences, write_texts
from bench.training.pretraining.vocabulary import learn_vocabulary
from bench.training.settings import PretrainingSettings, VocabularySettings

_TEXTS = "texts.arrow"
_SEQUENCES = "sequences.arrow"


def store_corpus(corpus: Corpus, held_out: float, space: Workspace) -> None:
    """Write the corpus to the cache, marking the share of it that is held out."""
    write_texts(space.out / _TEXTS, space.runtime.timed(corpus.texts(held_out)))


def make_vocabulary(corpus: str, settings: VocabularySettings, space: Workspace) -> None:
    """Learn a vocabulary on the texts that are not held out."""

    def texts() -> Iterator[str]:
        stored = read_texts(space.cache.path(corpus) / _TEXTS)
        return (text for text, held_out in stored if not held_out)

    (space.out / VOCABULARY).write_text(json.dumps(learn_vocabulary(texts, settings)))


def tokenize_corpus(model: Model, corpus: str, length: int, space: Workspace) -> None:
    """Cut the corpus into sequences of at most `length` tokens."""
    texts = space.runtime.timed(read_texts(space.cache.path(corpus) / _TEXTS))
    write_sequences(space.out / _SEQUENCES, model.open(space.cache), texts, length)


def randomise(model: Model, seed: int, space: Workspace) -> None:
    """Store random weights for the model's architecture."""
    checkpoint = model.open_checkpoint(space.cache).checkpoint
    torch.manual_seed(seed)
    save_encoder(checkpoint.encoder(random=True), space.out / WEIGHTS)


def pretrain_encoder(
    model: Model,
    sequences: str,
    sizes: tuple[int, ...],
    random: bool,
    settings: PretrainingSettings,
    suite_seed: int,
    seed: int,
    space: Workspace,
    *,
    in_notes: bool = False,
) -> dict[str, Any]:
    """Pretrain by masked language modelling, store the weights, and return the loss curve.

    `sizes` count sequences, or whole notes if `in_notes`.
    """
    adapter = model.open_checkpoint(space.cache)
    stored = Sequences(space.cache.path(sequences) / _SEQUENCES)
    material = Material(
        stored,
        train=stored.whole_notes(sizes[-1], suite_seed)
        if in_notes
        else stored.subset(sizes, settings.length, suite_seed),
        held_out=stored.held_out_sample(settings.held_out_sequences, suite_seed),
        masker=Masker(adapter.tokenizer, settings),
    )
    torch.manual_seed(seed)
    masked_lm, _ = adapter.checkpoint.masked_lm(random=random)
    checkpoint = space.scratch / "checkpoint.safetensors"
    progress = pretrain(masked_lm, material, settings, seed, space.runtime, checkpoint)
    if space.runtime.group.is_main:
        save_encoder(masked_lm.base_model, space.out / WEIGHTS)
        save_head(masked_lm, space.out / MASKED_LM_HEAD)
    record = Pretraining(
        sequences=len(material.train),
        stopped_at=progress.step,
        curve=tuple(progress.curve),
        pieces_per_word=stored.pieces_per_word(len(adapter.prefix) + len(adapter.suffix)),
    )
    return {"pretraining": record.model_dump(), "seconds": progress.seconds}

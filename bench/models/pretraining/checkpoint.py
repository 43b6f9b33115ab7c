"""Pretrain, and write the result as a checkpoint that stock transformers loads."""

import json
from pathlib import Path
from typing import Any

from bench.encoders.checkpoint import loading
from bench.encoders.huggingface import HuggingFaceAdapter
from bench.errors import BenchError, Notify
from bench.leaderboards.results import Pretraining
from bench.models.architecture import write_config, write_tokenizer
from bench.models.folder import file_digests, replacing
from bench.models.manifest import CARD
from bench.models.pretraining.card import checkpoint_card
from bench.models.pretraining.plan import Plan
from bench.models.staging import perform_missing
from bench.runs.jobs.inputs import MASKED_LM_HEAD, WEIGHTS
from bench.training.pretraining.head import load_pretrained

RECORD = "pretraining.json"
"""Holds the loss curve, and lists the checkpoint's files so that a rerun may replace them."""


def write_checkpoint(plan: Plan, out: Path, notify: Notify) -> Pretraining:
    """Run the jobs of `plan` that the cache lacks, and save the checkpoint as the folder `out`."""
    study, key = plan.study, plan.jobs[-1].key
    (encoder,), (arm,), cache = study.encoders, study.arms, study.cache
    if encoder.entry.folder and out.exists() and out.samefile(encoder.entry.folder):
        raise BenchError(f"--out would write over {out}, which is the encoder to pretrain")
    with replacing(out, RECORD) as folder, cache.in_use():
        perform_missing(study, plan.jobs, notify)
        adapter, made = plan.model.open_checkpoint(cache), cache.record(key)
        with study.resources.runtime.applied():
            # Built as the job built it, so that the same weights are tied.
            masked_lm, _ = adapter.checkpoint.masked_lm(random=arm.stage.starts_random)
        load_pretrained(masked_lm, cache.path(key) / WEIGHTS, cache.path(key) / MASKED_LM_HEAD)
        with loading(out):
            masked_lm.save_pretrained(folder)
        write_config(folder, masked_lm.config)
        _write_tokenizer(folder, adapter)
        pretraining = Pretraining.model_validate(made["pretraining"])
        record = {"format": 1, **pretraining.model_dump(exclude_defaults=True)}
        record["sha256"] = file_digests(folder)
        (folder / RECORD).write_text(json.dumps(record, indent=2), encoding="utf-8")
        (folder / CARD).write_text(checkpoint_card(plan, pretraining, made), encoding="utf-8")
    return pretraining


def _write_tokenizer(folder: Path, adapter: HuggingFaceAdapter) -> None:
    """Write the tokenizer that pretraining used, so that transformers takes its file as it is.

    Under the name of the parent's class it would be rebuilt, and could lose its casing.
    """
    tokens, spell = (
        write_tokenizer(folder, adapter.tokenizer),
        adapter.tokenizer.backend.id_to_token,
    )
    roles = {"pad": tokens.pad, "unk": tokens.unknown, "mask": tokens.mask}
    roles |= dict(zip(["cls"], tokens.prefix, strict=False))
    roles |= dict(zip(["sep"], tokens.suffix, strict=False))
    segments = getattr(adapter.checkpoint.config, "type_vocab_size", 0) > 1
    stated: dict[str, Any] = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_input_names": ["input_ids", *["token_type_ids"] * segments, "attention_mask"],
        "additional_special_tokens": [spell(n) for n in tokens.special if n not in roles.values()],
        **{f"{role}_token": spell(n) for role, n in roles.items() if n in tokens.special},
        **({"model_max_length": adapter.max_tokens} if adapter.max_tokens else {}),
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(stated, indent=2), encoding="utf-8")

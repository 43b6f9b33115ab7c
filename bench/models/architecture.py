"""The configuration and the tokenizer in a model's folder."""

import json
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer
from transformers import AutoConfig

from bench.encoders.checkpoint import Checkpoint
from bench.encoders.huggingface import HuggingFaceAdapter
from bench.encoders.tokenizer import NoteTokenizer
from bench.models.manifest import CONFIG, TOKENIZER, SpecialTokens


def write_config(folder: Path, config: Any) -> None:
    """Write a transformers configuration, without any path and without the names of any code."""
    stated = json.loads(config.to_json_string(use_diff=False))
    # Checkpoints record where they were loaded from and saved to, under various keys.
    private = ("_path", "_dir", "_file", "auto_map")
    kept = {key: value for key, value in stated.items() if not key.endswith(private)}
    (folder / CONFIG).write_text(json.dumps(kept, indent=2), encoding="utf-8")


def write_tokenizer(folder: Path, tokenizer: NoteTokenizer) -> SpecialTokens:
    """Write the tokenizer, and return what its file leaves out."""
    tokenizer.backend.save(str(folder / TOKENIZER), pretty=False)
    stated = {name: getattr(tokenizer, name) for name in SpecialTokens.model_fields}
    return SpecialTokens(**stated | {"special": sorted(tokenizer.special)})


def read_architecture(folder: Path, tokens: SpecialTokens) -> HuggingFaceAdapter:
    """Return the adapter of a fitted model's encoders. It has no weights yet."""
    backend = Tokenizer.from_file(str(folder / TOKENIZER))
    backend.encode_special_tokens = True  # Which the file does not record.
    stated = tokens.model_dump()
    stated["special"] = frozenset(tokens.special)
    config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    return HuggingFaceAdapter(
        Checkpoint(folder, config, trust_remote_code=False, notices=()),
        NoteTokenizer(backend=backend, notices=(), **stated),
    )

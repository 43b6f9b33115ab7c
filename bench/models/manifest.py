"""The files of a fitted model's folder, and the manifest that describes them."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import NonNegativeInt, PositiveInt, ValidationError, model_validator

from bench.definitions import Definition
from bench.digests import file_digest
from bench.errors import BenchError, refuse_newer
from bench.notes.note import Value
from bench.notes.ontology import FLAGS, Concept
from bench.tasks.kinds import DEFAULT_KIND, KindName

FORMAT = 2
"""Format 2 adds `windowings`, and each network's `kind`. Format 1 holds span tasks alone."""
MANIFEST = "phenotyper.json"
CARD = "README.md"
SCORES = "scores.json"
CONFIG = "config.json"
TOKENIZER = "tokenizer.json"


class Head(Definition):
    """One task's classifier: the concepts that it applies to, and its classes."""

    task: str
    attribute: str = ""
    concepts: tuple[str, ...] = ()
    """Both are empty for a task that reads whole notes."""
    classes: tuple[str, ...]
    invalid: str | None = None
    """The class that says a mention is a false match."""
    reads_negation: bool = False
    """Whether its classes tell a negated mention from an affirmed one."""

    def applies_to(self, concept: str) -> bool:
        """Say whether it is asked about an example of `concept`."""
        return not self.concepts or concept in self.concepts

    def value(self, answer: str) -> Value:
        """Return the value of its attribute that the class `answer` stands for."""
        if self.invalid in self.classes:
            return answer != self.invalid
        is_flag = self.attribute in FLAGS and answer in ("true", "false")
        return answer == "true" if is_flag else answer


def attributes_of(heads: Iterable[Head], best: Mapping[str, str]) -> dict[str, Value]:
    """Turn each task's best class into an attribute. If two tasks share one, the first wins."""
    attributes: dict[str, Value] = {}
    for head in heads:
        if head.attribute and head.task in best:
            attributes.setdefault(head.attribute, head.value(best[head.task]))
    return attributes


class Network(Definition):
    """Heads that were trained together, on one of the folder's encoders."""

    kind: KindName = DEFAULT_KIND
    encoder: NonNegativeInt
    hidden: NonNegativeInt
    heads: tuple[Head, ...]
    chosen: dict[str, int | float]
    """The settings and the step that were chosen on the validation set."""


class SpecialTokens(Definition):
    """The tokenizer's special ids and limits, which `tokenizer.json` does not record."""

    prefix: tuple[int, ...]
    suffix: tuple[int, ...]
    pad: int
    unknown: int | None
    mask: int | None
    special: tuple[int, ...]
    size: PositiveInt
    max_tokens: PositiveInt | None


class Manifest(Definition):
    """The contents of `phenotyper.json`: a model's networks, concepts and file digests."""

    format: Literal[1, 2] = 2
    window: PositiveInt
    """Of span tasks, in tokens."""
    windowings: dict[str, dict[str, Any]] = {}
    """For each kind of task, the fields of the `Windowing` that it was trained with."""
    width: PositiveInt
    concepts: dict[str, Concept]
    """In the order of the heads' one-hot input."""
    tokens: SpecialTokens
    networks: tuple[Network, ...]
    synthetic: bool
    sha256: dict[str, str]

    @property
    def heads(self) -> list[Head]:
        return [head for network in self.networks for head in network.heads]

    @property
    def ways(self) -> dict[str, dict[str, Any]]:
        """The `windowings`, or those that format 1 implies."""
        return self.windowings or _implied_windowings(self.window)

    def as_json(self) -> str:
        """Return the file's text: in format 1 if that can hold it, so older releases open it."""
        if self.ways != _implied_windowings(self.window):
            return self.model_dump_json(indent=2)
        later: dict[str, Any] = {"windowings": True, "networks": {"__all__": {"kind"}}}
        return self.model_copy(update={"format": 1}).model_dump_json(indent=2, exclude=later)

    @model_validator(mode="after")
    def _covers_its_files(self) -> Self:
        needed = {CONFIG, TOKENIZER}
        for number, network in enumerate(self.networks):
            needed |= {encoder_file(network.encoder), heads_file(number)}
        if self.sha256.keys() != needed:
            raise ValueError("does not list the files of its networks")
        if self.ways.keys() != {network.kind for network in self.networks}:
            raise ValueError("does not list the windows of its networks")
        return self


def _implied_windowings(window: int) -> dict[str, dict[str, Any]]:
    return {DEFAULT_KIND: {"length": window}}


def encoder_file(number: int) -> str:
    return f"encoder-{number}.safetensors"


def heads_file(number: int) -> str:
    return f"heads-{number}.safetensors"


def read_manifest(folder: Path) -> Manifest:
    """Read a model's manifest; raise `BenchError` if any of its files is missing or changed."""
    stated = stated_manifest(folder)
    if stated is None:
        raise BenchError(
            f"{folder}: not a model from `bench fit`, since it has no readable {MANIFEST}"
        )
    refuse_newer(stated["format"], FORMAT, folder)
    try:
        manifest = Manifest.model_validate(stated)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "sha256"
        raise BenchError(f"{folder / MANIFEST}: damaged at '{where}'") from None
    for name, sha256 in manifest.sha256.items():
        if not (folder / name).is_file() or file_digest(folder / name) != sha256:
            raise BenchError(f"{folder / name}: missing or changed. Copy the whole model again.")
    return manifest


def stated_manifest(folder: Path, name: str = MANIFEST) -> dict[str, Any] | None:
    """Return the unvalidated manifest, of any format, or None if the folder has none.

    Every format has the keys `format` and `sha256`.
    """
    try:
        stated = json.loads((folder / name).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError, RecursionError):
        return None
    ours = isinstance(stated, dict) and "format" in stated
    return stated if ours and isinstance(stated.get("sha256"), dict) else None

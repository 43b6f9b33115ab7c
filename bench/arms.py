"""Arms: what happens to an encoder before task training (the stage), and during it (the mode).

Stages and modes are records, and the rest of the code reads their fields. A mode's training step
is the module of its name in `bench.training.modes`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bench.errors import BenchError, suggestion


@dataclass(frozen=True)
class Stage:
    """How an encoder gets the weights that task training starts from.

    Attributes:
        name: As `--arms` and boards spell it.
        meaning: What a board says of it.
        weights: The initial weights. None for a baseline, which has no encoder.
        pretrains: Whether masked-LM pretraining on the corpus follows.
        subsets: The keys of the protocol's `[corpus]` that size the nested subsets, up to this
            stage's own. Empty to read the whole corpus.
        learns_vocabulary: Whether a vocabulary learned on the corpus replaces the checkpoint's.
        default: Whether it runs unless other arms are asked for.
    """

    name: str
    meaning: str = ""
    weights: Literal["checkpoint", "random"] | None = "checkpoint"
    pretrains: bool = True
    subsets: tuple[str, ...] = ()
    learns_vocabulary: bool = False
    default: bool = True

    @property
    def starts_random(self) -> bool:
        """Whether the checkpoint gives only the architecture."""
        return self.weights == "random"

    @property
    def continues(self) -> bool:
        """Whether this is continued pretraining of the checkpoint's weights."""
        return self.weights == "checkpoint" and self.pretrains

    @property
    def unchanged(self) -> bool:
        """Whether task training starts from the checkpoint as it is."""
        return self.weights == "checkpoint" and not self.pretrains


@dataclass(frozen=True)
class Mode:
    """What is trained on a task.

    Attributes:
        name: As `--arms` and boards spell it, and the name of its module.
        meaning: What a board says of it.
        section: The protocol's section that holds its learning rates and budgets.
        trains_encoder: Whether any of the encoder's weights change.
        default: Whether a stage's name alone asks for it. The papers' tables have these modes.
        defaults: Its own settings, as a protocol has them if it does not state them. A board
            records only others.
    """

    name: str
    meaning: str = ""
    section: str = ""
    trains_encoder: bool = True
    default: bool = False
    defaults: tuple[tuple[str, int], ...] = ()


_FURTHER, _WHOLE = "pretrained further on", "pretrained on the whole corpus"
ZERO, SMALL, MEDIUM, LARGE, SCRATCH, LEARNED, RANDOM = STAGES = (
    Stage("zero", "the checkpoint as it is", pretrains=False),
    Stage("small", f"{_FURTHER} a little of the corpus", subsets=("small",)),
    Stage("medium", f"{_FURTHER} more of the corpus", subsets=("small", "medium")),
    Stage("large", f"{_FURTHER} the whole corpus"),
    Stage("scratch", f"random weights, {_WHOLE}", "random"),
    Stage("learned", f"random weights and a new vocabulary, {_WHOLE}", "random", True, (), True),
    Stage("random", "random weights, not pretrained", "random", pretrains=False, default=False),
)
CONTINUED = tuple(stage for stage in STAGES if stage.continues)
"""The stages of continued pretraining, from the least text to the most."""

FROZEN = Mode("frozen", "only the task's head is trained", "frozen", False, default=True)
UNFROZEN = Mode("unfrozen", "the whole model is fine-tuned", "unfrozen", default=True)
TOP = Mode("top", "only the encoder's top layers are fine-tuned", "top", defaults=(("layers", 2),))
LORA = Mode(
    "lora",
    "the encoder is fine-tuned by low-rank adaptation",
    "lora",
    defaults=(("rank", 8), ("alpha", 16)),
)
MODES = (FROZEN, UNFROZEN, TOP, LORA)
"""Register a new mode here."""
DEFAULT_MODES = tuple(mode for mode in MODES if mode.default)


@dataclass(frozen=True)
class Arm:
    """A stage and a mode."""

    stage: Stage
    mode: Mode

    @property
    def name(self) -> str:
        """The name that `--arms` and boards use, such as `zero-frozen`."""
        return f"{self.stage.name}-{self.mode.name}"


ARMS = {arm.name: arm for arm in (Arm(stage, mode) for stage in STAGES for mode in MODES)}
GROUPS = {"screen": {Arm(ZERO, FROZEN), Arm(ZERO, TOP)}}
"""Names for several arms. `screen` is the cheap way to choose which encoders to fine-tune."""
NO_ARM = Arm(Stage("", weights=None, pretrains=False), Mode("", trains_encoder=False))
"""Stands for a baseline's arm, or for one that only a later release knows."""


def row_name(encoder: str, stage: Stage, mode: Mode) -> str:
    """Return the name of an encoder's row on a board, such as `bert-tiny:zero-frozen`."""
    return f"{encoder}:{Arm(stage, mode).name}"


def choose_arms(words: Sequence[str]) -> list[Arm]:
    """Return the arms that `words` name, or the first paper's twelve if there are no words.

    A stage alone means its default modes, and a mode alone its default stages.
    """
    meanings = {name: {arm} for name, arm in ARMS.items()} | GROUPS
    meanings |= {mode.name: {Arm(s, mode) for s in STAGES if s.default} for mode in MODES}
    meanings |= {stage.name: {Arm(stage, mode) for mode in DEFAULT_MODES} for stage in STAGES}
    for word in words:
        if word not in meanings:
            close = suggestion(word, meanings)
            raise BenchError(f"'{word}' is not a stage, a mode or an arm. {close}")
    words = words or [mode.name for mode in DEFAULT_MODES]
    return [arm for arm in ARMS.values() if any(arm in meanings[word] for word in words)]

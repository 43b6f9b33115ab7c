"""Arms and baselines in plain words, for a reader who does not know their names."""

from bench.arms import FROZEN, LORA, TOP, UNFROZEN, Arm, Mode
from bench.counts import counted
from bench.leaderboards.results import RowRecord

_MODE_WORDS = {
    FROZEN: "frozen",
    UNFROZEN: "fine-tuned",
    TOP: "top layers fine-tuned",
    LORA: "fine-tuned by LoRA",
}
_BASELINE_WORDS = {
    "majority": "the commonest answer in training",
    "bag-of-words": "logistic regression on words",
    "lstm": "an LSTM trained from scratch",
    "dictionary": "a list of the training entities",
    "crf": "a conditional random field",
}


def mode_words(mode: Mode) -> str:
    """Say in a word or three what a mode trains, such as `fine-tuned`."""
    return _MODE_WORDS.get(mode, mode.name)


def in_words(arm: Arm) -> str:
    """Say what an arm does, such as `frozen`, with its stage if that changes the checkpoint."""
    return mode_words(arm.mode) + f", {arm.stage.meaning}" * (not arm.stage.unchanged)


def gloss(row: RowRecord) -> str:
    """Say in plain words what a row's arm did, such as `frozen, from random weights`."""
    stage, sequences = row.parsed_arm.stage, row.pretraining.sequences
    text = f" on {counted(sequences, 'sequence')}" * (sequences > 0)
    if row.is_baseline:
        parts = ["no encoder", _BASELINE_WORDS.get(row.encoder, "")]
    else:
        parts = [
            mode_words(row.parsed_arm.mode) or row.plain_arm,
            f"after more pretraining{text}" * stage.continues,
            "from random weights" * stage.starts_random,
            "with a new vocabulary" * stage.learns_vocabulary,
            f"pretrained{text}" * (stage.starts_random and stage.pretrains),
        ]
    if row.train_patients:
        parts.append(f"trained on {counted(row.train_patients, 'patient')}")
    return ", ".join(filter(None, parts))

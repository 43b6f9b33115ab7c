"""What a run hands to a board: predictions, and the record of how each row was made."""

from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
import pyarrow as pa
from pydantic import BaseModel, ConfigDict

from bench.arms import ARMS, NO_ARM, Arm
from bench.tasks.kinds import DEFAULT_KIND, KindName

BASELINE_ARM = "baseline"
BAG_OF_WORDS, LSTM = TRAINED_BASELINES = ("bag-of-words:baseline", "lstm:baseline")
CRF = "crf:baseline"

SCHEMA = pa.schema(
    {
        "encoder": pa.string(),
        "arm": pa.string(),
        "task": pa.string(),
        "seed": pa.int64(),
        "fold": pa.int32(),
        "patient": pa.int64(),
        "example": pa.int64(),
        "label": pa.string(),
        "gold": pa.string(),
        "predicted": pa.string(),
        "probabilities": pa.list_(pa.float32()),
    }
)
"""The columns of every predictions.parquet. A kind of task may add its own."""
SEEN = pa.field("seen", pa.bool_())
"""A further column where a suite `knows_wordings`: whether the deciding words were trained on."""

Status = Literal["complete", "incomplete", "failed", "unsupported"]


def sized_arm(arm: str, patients: int | None) -> str:
    """Return the arm of a row that trains on so many `patients`, or on all of them."""
    return f"{arm}@{patients}" if patients else arm


class Record(BaseModel):
    """An immutable value that is stored as JSON."""

    model_config = ConfigDict(frozen=True)


class Mark(Record):
    """A short warning that stands beside a row's score in every format."""

    text: str
    """A few words, such as `132 of 200 documents cut`."""
    meaning: str
    """For the key under the ranking: a clause with no capital and no full stop."""
    term: str = ""
    """What the key calls it, if `text` differs from row to row."""


class TaskRecord(Record):
    """What a board stores of a task."""

    name: str
    classes: tuple[str, ...]
    """The stored class order, which `probabilities` follows; of a multi-label task, its labels."""
    kind: KindName = DEFAULT_KIND
    """A multi-label task has a line per example and label, with the classes false and true."""
    split_counts: dict[str, tuple[int, ...]] = {}
    """With one split: each set's documents per class, then in all. `selection` is validation."""
    attainable: int | None = None
    """Of an entity task: how many of the tested entities the best possible tagging finds."""


class SuiteRecord(Record):
    """What a board stores of its suite."""

    name: str
    digest: str
    """Covers the notes, labels and folds."""
    corpus_digest: str | None = None
    """None until a row has been pretrained. Two different values never share a board."""
    synthetic: bool
    credit: str = ""
    patients: int
    """Patients are numbered from 0 to this, less one. A task may lack some of them."""
    folds: int
    """1 for a single split, whose predictions cover the test patients only."""
    tasks: tuple[TaskRecord, ...]
    metrics: tuple[str, ...] = ()
    """Further metrics that the suite names: Hub names or folders. A board keeps no path."""
    notices: tuple[str, ...] = ()
    """Warnings about the notes, in sentences. They stand above every ranking."""
    split: str = ""
    """As `--split` spells it. The first release stored none, and had only folds and single."""
    split_digest: str = ""
    """Covers which examples train, validate and test."""
    by_group: bool = False
    """Whether each fold tests one value of a field, so that two folds may test one patient."""
    marks: tuple[Mark, ...] = ()
    """Those that stand beside every row's score."""
    knows_wordings: bool = False
    """Whether its generator knows the words that decide each label."""
    train_patients: int | None = None
    """How many patients train in a split, on average. The first release stored none."""
    cap: int | None = None
    """The most examples kept of a patient, concept and class. 0 for no cap, None if unknown."""
    anonymous_notes: int | None = None
    """The labelled notes with no patient id, whose texts count as patients. None if unknown."""

    @property
    def split_name(self) -> str:
        """`split`, on a board of the first release too."""
        return self.split or ("folds" if self.folds > 1 else "single")

    @property
    def cross_validated(self) -> bool:
        """Whether the folds are like samples of patients, whose spread shows training noise."""
        return self.folds > 1 and not self.by_group


class ProtocolRecord(Record):
    """What a board stores of its protocol: the settings that differ from the defaults."""

    name: str
    digest: str
    settings: dict[str, Any]


class CurvePoint(Record):
    """The masked-LM losses at one evaluation during pretraining."""

    step: int
    train_loss: float | None
    """The mean since the previous point, so None at step 0."""
    held_out_loss: float


class Pretraining(Record):
    """How a row's encoder was pretrained. Empty if it was not."""

    sequences: int = 0
    stopped_at: int = 0
    curve: tuple[CurvePoint, ...] = ()
    pieces_per_word: float | None = None
    seeds: tuple[int, ...] = ()
    """The row's seeds that began from it. Only in `RowRecord.pretrainings`."""


class Choice(Record):
    """The hyperparameters that the validation set chose, for one task, seed and split."""

    task: str
    seed: int
    fold: int
    settings: dict[str, float | int]
    selection_score: float | None = None


class Provenance(Record):
    """What made a row: its encoder, seeds, libraries, hardware and command."""

    source: str | None = None
    """A Hub id, or a folder's or an adapter's last name; never a path."""
    revision: str | None = None
    fingerprint: str | None = None
    """A hash of the weights and the tokenizer. One row name never has two on a board."""
    cased: bool | None = None
    parameters: int | None = None
    seeds: tuple[int, ...] = ()
    chosen: tuple[Choice, ...] = ()
    versions: dict[str, str] = {}
    device: str = ""
    machine: str = ""
    """The processor and the threads that `seconds` were spent on. Empty if unknown, or several."""
    precision: str = ""
    seconds: float = 0.0
    """Summed over the jobs that the row needs, pretraining included, when each first ran."""
    command: str = ""


class MetricValue(Record):
    """A further metric on one seed's pooled predictions for one task."""

    task: str
    seed: int
    name: str
    value: float


class RowRecord(Record):
    """What a board stores of a row, apart from its predictions."""

    encoder: str
    arm: str
    """Such as `zero-frozen`, or `zero-frozen@25` if it trained on only 25 patients."""
    train_patients: int | None = None
    """None unless the row is a point of a learning curve, and trained on only so many."""
    domain: str
    """general, biomedical, clinical or unknown; none for a baseline."""
    status: Status
    notices: tuple[str, ...] = ()
    """What a reader should know about the row, and why it is not complete if it is not."""
    marks: tuple[Mark, ...] = ()
    """What only its run could know. `render.marks` adds those that follow from the board."""
    documents_cut: int | None = None
    """How many documents this row's tokenizer had to cut. None where there is no such limit."""
    pretraining: Pretraining = Pretraining()
    """That of the last run which added to the row."""
    pretrainings: tuple[Pretraining, ...] = ()
    """All of them, if the row's seeds began from more than one."""
    provenance: Provenance = Provenance()
    metric_values: tuple[MetricValue, ...] = ()
    """Filled in when the row is added to a board."""

    @property
    def name(self) -> str:
        """`ENCODER:ARM`, as commands take it."""
        return f"{self.encoder}:{self.arm}"

    @property
    def all_pretrainings(self) -> tuple[Pretraining, ...]:
        """Each pretraining that the score rests on; one empty record if there was none."""
        return self.pretrainings or (self.pretraining,)

    @property
    def plain_arm(self) -> str:
        """The arm without its number of training patients."""
        return self.arm.partition("@")[0]

    @property
    def is_baseline(self) -> bool:
        """Whether the row has no encoder."""
        return self.plain_arm == BASELINE_ARM

    @property
    def parsed_arm(self) -> Arm:
        """The records of the row's stage and mode. A baseline has `NO_ARM`."""
        return ARMS.get(self.plain_arm, NO_ARM)

    @property
    def stage(self) -> str:
        """The stage's name, or `baseline`."""
        return self.plain_arm.partition("-")[0]

    @property
    def mode(self) -> str:
        """The mode's name. Empty for a baseline."""
        return self.plain_arm.partition("-")[2]


@dataclass(frozen=True)
class Results:
    """The rows of one run, ready to be added to a board."""

    suite: SuiteRecord
    protocol: ProtocolRecord
    rows: tuple[RowRecord, ...]
    predictions: pd.DataFrame
    """The columns of `SCHEMA`, for complete rows. `gold` and `predicted` are class names."""

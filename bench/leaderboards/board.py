"""The contents of leaderboard.json."""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from bench.leaderboards.kinds import board_kind
from bench.leaderboards.results import ProtocolRecord, Record, RowRecord, SuiteRecord
from bench.stats.verdicts import Verdict
from bench.tasks.kinds import KindName

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
SPARSE_BELOW = 30
"""A task is sparse if a class, or either side of a label, has fewer examples than this."""

Statistics = Literal["jackknife", "paper"]
Limits = tuple[float, float]


class TaskSummary(Record):
    """A task's classes, and how many tested examples and patients have each."""

    name: str
    classes: tuple[str, ...]
    examples: tuple[int, ...]
    """Tested examples of each class, or with each label."""
    patients: int
    sparse: bool
    kind: KindName
    n: int
    """Tested examples in all. Those of an entity task are its gold entities."""
    unlabelled: int
    """How many of those have no label. Only a multi-label task has any."""
    class_patients: tuple[int, ...]
    """Tested patients of each class, or with each label."""


class ClassScore(Record):
    """A row's scores on one class."""

    precision: float
    recall: float
    f1: float


class ReliabilityBin(Record):
    """The `n` predictions whose stated probability lies in one tenth of the range."""

    n: int
    stated: float
    observed: float
    """The share of them that came true."""


class Calibration(Record):
    """How well a row's probabilities on one task match what happens. Lower is better."""

    brier: float
    error: float
    """The expected calibration error, as a mean over seeds."""
    bins: tuple[ReliabilityBin, ...]
    """Those that are not empty, over all seeds."""


class TaskScore(Record):
    """A row's F1 on one task, with its 95% interval and its scores by class."""

    score: float
    low: float
    high: float
    n: int
    paper_score: float
    collapsed: bool
    """With some seed, each fold's model gave all its examples one and the same prediction."""
    constant_folds: int | None = None
    """How many folds' models did so wrongly, with the worst seed. None in an older file."""
    classes: tuple[ClassScore, ...]
    """In the task's class order, averaged over seeds."""
    confusion: tuple[tuple[int, ...], ...]
    """Gold class by predicted class, summed over seeds.

    A multi-label task has a line a label: true negatives, false positives, false negatives, hits.
    An entity task has two more columns: each type's missed entities, and its spurious ones.
    """
    metrics: dict[str, float] = Field(default_factory=dict)
    calibration: Calibration | None = None
    """None for entities, which have no probabilities, and in an older file."""


class LabelScore(ClassScore):
    """A row's scores on one label of a document task."""

    auc: float | None
    """None if no tested example has the label, or all do."""
    auc_interval: Limits | None
    """None also if all positives, or all negatives, are one patient's."""
    roc: tuple[float, ...]
    """True positive rates at `bench.stats.auc.FALSE_POSITIVE_RATES`; empty if there is no AUC."""


class DocumentScore(TaskScore):
    """A row's scores on a single-label or multi-label task. Each is a mean over seeds."""

    classes: tuple[LabelScore, ...]
    f1_micro: float
    f1_macro: float
    f1_weighted: float
    f1_samples: float
    auc_micro: float | None
    auc_micro_interval: Limits | None
    auc_macro: float | None
    auc_macro_interval: Limits | None


class EntityScore(TaskScore):
    """A row's scores on an entity task, as means over seeds. `score` is exact-match micro-F1."""

    precision: float
    recall: float
    overlap_f1: float
    """Where a prediction need only have a gold entity's type, and one of its characters."""
    ceiling: float
    """The score of the best possible tagging of words. It is the same for every row."""


class SubsetScore(Record):
    """A row's score on a part of the test set, with its 95% interval."""

    score: float
    low: float
    high: float
    n: int
    """Its examples, summed over tasks."""
    tasks: dict[str, float]
    """The score on each task that the part has labels for. `score` is their mean."""


class GroupScore(SubsetScore):
    """A row's score on the fold that tests one group, such as a site."""

    fold: int


class Wordings(Record):
    """A row's scores where the deciding words occurred in training, and where they did not."""

    seen: SubsetScore
    unseen: SubsetScore


class Row(RowRecord):
    """One encoder in one arm, or a baseline. Only a complete row has scores and a rank.

    Attributes:
        score: Macro-F1, or micro-F1 for entities, averaged over tasks and seeds.
        low: The lower limit of its 95% interval.
        high: The upper limit.
        paper_score: The first paper's score: the mean over tasks and folds.
        rank: The best and the worst rank that the paired tests leave open.
        seed_scores: The score under each seed.
        tasks: The scores on each task, by its name.
        groups: Under `--split by=FIELD`, the score on each group.
        wordings: The scores on seen and unseen wordings, if the suite's generator knows them.
    """

    score: float | None = None
    low: float | None = None
    high: float | None = None
    paper_score: float | None = None
    rank: tuple[int, int] | None = None
    seed_scores: dict[int, float] = Field(default_factory=dict)
    tasks: dict[str, DocumentScore | EntityScore | TaskScore] = Field(default_factory=dict)
    groups: tuple[GroupScore, ...] = ()
    wordings: Wordings | None = None


class Comparison(Record):
    """A paired test of the rows named `a` and `b`."""

    a: str
    b: str
    difference: float
    """`a` minus `b`. The interval and `p` are not corrected for multiple tests."""
    low: float
    high: float
    p: float
    p_holm: float
    verdict: Verdict
    """Whether `a` is better than `b`, worse, equivalent, or not shown to be any of those."""

    def reversed(self) -> "Comparison":
        """Return the same comparison with `a` and `b` swapped."""
        opposite: dict[Verdict, Verdict] = {"better": "worse", "worse": "better"}
        # Subtracted from zero, since negating 0.0 would print as -.000.
        gap = {"difference": 0.0 - self.difference, "low": 0.0 - self.high, "high": 0.0 - self.low}
        verdict = opposite.get(self.verdict, self.verdict)
        return self.model_copy(update={"a": self.b, "b": self.a, "verdict": verdict, **gap})


class Finding(Record):
    """One part of a question. Its comparisons are corrected among the planned contrasts."""

    topic: str
    answer: str
    comparisons: tuple[Comparison, ...] = ()
    notes: tuple[str, ...] = ()
    command: str | None = None
    """Adds the rows that the board lacks."""


class Question(Record):
    """One of the papers' questions, and what the board answers."""

    title: str
    findings: tuple[Finding, ...]


class Detectable(Record):
    """The smallest difference that the median comparison detects with 80% power."""

    among: Literal["planned contrasts", "pairs of rows"]
    tests: int
    alone: float
    corrected: float
    """At the strictest level that Holm's correction uses."""


class LearningCurve(Record):
    """The rows of one encoder and arm that differ in how many patients they trained on."""

    encoder: str
    arm: str
    points: dict[int, str]
    """Each row's name, by its training patients, fewest first."""

    @property
    def name(self) -> str:
        return f"{self.encoder}:{self.arm}"


class Saving(Record):
    """The training patients with which the curve `a` reaches what `b` scores with `patients`."""

    a: str
    b: str
    patients: int
    needed: float
    low: float
    high: float
    first: int
    """The fewest that `a` was tried with. A value that equals this means so many or fewer."""


class Board(Record):
    """A leaderboard, as `bench.run` and `bench.load_board` return it. It is read-only.

    Attributes:
        format: The version of the stored format.
        suite: The suite's name, digest and tasks.
        protocol: The protocol's name, digest and settings.
        statistics: How intervals and tests were made: `jackknife` or `paper`.
        margin: Rows within this much F1 of each other count as equivalent.
        notices: Caveats that apply to every score.
        tasks: Each task's classes and counts. Empty until a row is complete.
        rows: Complete rows, best first, and then the others.
        comparisons: A paired test of each pair of complete rows.
        questions: The papers' questions, with this board's answers.
        detectable: The smallest difference that these data could show.
        curves: The learning curves, if any row trained on fewer patients.
        savings: The labelled patients that one of those was shown to save over another.
        predictions_digest: The SHA-256 of the predictions.parquet that it was computed from.
    """

    format: int = FORMAT
    suite: SuiteRecord
    protocol: ProtocolRecord
    statistics: Statistics
    margin: float
    notices: tuple[str, ...]
    tasks: tuple[TaskSummary, ...]
    rows: tuple[Row, ...]
    comparisons: tuple[Comparison, ...]
    questions: tuple[Question, ...]
    detectable: Detectable | None
    curves: tuple[LearningCurve, ...] = ()
    savings: tuple[Saving, ...] = ()
    predictions_digest: str = ""

    def to_frame(self) -> "pd.DataFrame":
        """Return a pandas DataFrame with a line for each row, and leaderboard.csv's columns."""
        from bench.leaderboards.render import spreadsheet

        return spreadsheet.frame(self)

    def _repr_html_(self) -> str:
        from bench.leaderboards.render import notebook

        return notebook.fragment(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        from bench.leaderboards.render import markdown

        printer.text(markdown.summary(self))

    @property
    def ranked(self) -> tuple[Row, ...]:
        """The complete rows, best first."""
        return tuple(row for row in self.rows if row.status == "complete")

    @property
    def document_tasks(self) -> tuple[TaskSummary, ...]:
        """The tasks that are scored label by label."""
        return tuple(task for task in self.tasks if board_kind(task.kind).by_label)

    def document_scores(self, task: TaskSummary) -> list[tuple[Row, DocumentScore]]:
        """Return each complete row with its scores on a document task, best row first."""
        scores = ((row, row.tasks[task.name]) for row in self.ranked)
        return [(row, of) for row, of in scores if isinstance(of, DocumentScore)]

    @property
    def entity_tasks(self) -> tuple[TaskSummary, ...]:
        """The tasks that are scored entity by entity."""
        return tuple(task for task in self.tasks if self.entity_scores(task))

    def entity_scores(self, task: TaskSummary) -> list[tuple[Row, EntityScore]]:
        """Return each complete row with its scores on an entity task, best row first."""
        scores = ((row, row.tasks[task.name]) for row in self.ranked)
        return [(row, of) for row, of in scores if isinstance(of, EntityScore)]

    @property
    def contrasts(self) -> tuple[Comparison, ...]:
        """The planned contrasts. One that bears on two questions is listed twice."""
        findings = (finding for question in self.questions for finding in question.findings)
        return tuple(each for finding in findings for each in finding.comparisons)

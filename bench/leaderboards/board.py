"""The contents of leaderboard.json."""

from typing import Literal

from pydantic import Field

from bench.leaderboards.results import ProtocolRecord, Record, RowRecord, SuiteRecord
from bench.stats.verdicts import Verdict

FORMAT = 1
SPARSE_BELOW = 30
"""A task is sparse if one of its classes has fewer examples than this."""

Statistics = Literal["jackknife", "paper"]


class TaskSummary(Record):
    name: str
    classes: tuple[str, ...]
    examples: tuple[int, ...]
    """Of each class."""
    patients: int
    sparse: bool


class ClassScore(Record):
    precision: float
    recall: float
    f1: float


class TaskScore(Record):
    score: float
    low: float
    high: float
    n: int
    paper_score: float
    collapsed: bool
    """Some seed gave every example the same class."""
    classes: tuple[ClassScore, ...]
    """In the task's class order, averaged over seeds."""
    confusion: tuple[tuple[int, ...], ...]
    """Gold class by predicted class, summed over seeds."""
    metrics: dict[str, float] = Field(default_factory=dict)


class Row(RowRecord):
    """Only a complete row has scores and a rank."""

    score: float | None = None
    low: float | None = None
    high: float | None = None
    paper_score: float | None = None
    rank: tuple[int, int] | None = None
    seed_scores: dict[int, float] = Field(default_factory=dict)
    tasks: dict[str, TaskScore] = Field(default_factory=dict)


class Comparison(Record):
    a: str
    b: str
    difference: float
    """`a` minus `b`. The interval and `p` are not corrected for multiple tests."""
    low: float
    high: float
    p: float
    p_holm: float
    verdict: Verdict
    """On `a`."""

    def reversed(self) -> "Comparison":
        opposite: dict[Verdict, Verdict] = {"better": "worse", "worse": "better"}
        return Comparison(
            a=self.b,
            b=self.a,
            # Subtracted from zero, since negating 0.0 would print as -.000.
            difference=0.0 - self.difference,
            low=0.0 - self.high,
            high=0.0 - self.low,
            p=self.p,
            p_holm=self.p_holm,
            verdict=opposite.get(self.verdict, self.verdict),
        )


class Finding(Record):
    """One part of a question. Its comparisons are corrected among the planned contrasts."""

    topic: str
    answer: str
    comparisons: tuple[Comparison, ...] = ()
    notes: tuple[str, ...] = ()
    command: str | None = None
    """Adds the rows that the board lacks."""


class Question(Record):
    title: str
    findings: tuple[Finding, ...]


class Detectable(Record):
    """The true gap that the median comparison finds four times in five."""

    among: Literal["planned contrasts", "pairs of rows"]
    tests: int
    alone: float
    corrected: float
    """At the strictest level that Holm's correction uses."""


class Board(Record):
    format: int = FORMAT
    suite: SuiteRecord
    protocol: ProtocolRecord
    statistics: Statistics
    margin: float
    notices: tuple[str, ...]
    tasks: tuple[TaskSummary, ...]
    """Empty until a row is complete."""
    rows: tuple[Row, ...]
    """Best first, then those that are not complete."""
    comparisons: tuple[Comparison, ...]
    questions: tuple[Question, ...]
    detectable: Detectable | None
    predictions_digest: str = ""
    """The SHA-256 of the predictions.parquet that all this was computed from."""

    @property
    def ranked(self) -> tuple[Row, ...]:
        return tuple(row for row in self.rows if row.status == "complete")

    @property
    def contrasts(self) -> tuple[Comparison, ...]:
        """The planned contrasts. One that bears on two questions is listed twice."""
        findings = (finding for question in self.questions for finding in question.findings)
        return tuple(each for finding in findings for each in finding.comparisons)

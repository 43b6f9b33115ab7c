"""What a wrong prediction means, for each kind of task.

A kind needs no module here. Without one, its mistakes are described as wrong classes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import NamedTuple

from bench.notes.note import Mention
from bench.stats.f1 import Counts
from bench.tasks.examples import Task
from bench.tasks.kinds import load_kind


class Line(NamedTuple):
    """The columns that make a stored prediction the same one in any row and seed."""

    task: str
    example: int
    label: str | None
    gold: str | None
    predicted: str | None
    start: int | None = None
    end: int | None = None


class Place(NamedTuple):
    """Some words of a note, and the class that the gold labels or a model gave them."""

    start: int
    end: int
    name: str
    predicted: bool = False


@dataclass(frozen=True)
class Detail:
    """A kind's description of one wrong line.

    Attributes:
        category: Such as `missed`.
        confusion: What was taken for what, such as `left → right`.
        places: The words that the line is about, then any counterparts. Empty for a whole note.
        unavoidable: Whether even a perfect model could make it, so that it casts no doubt on
            the label.
    """

    category: str
    confusion: str
    places: tuple[Place, ...] = ()
    unavoidable: bool = False


class AnalysisKind:
    """How a kind's mistakes are described. By default an example has one class."""

    def describe(
        self, wrong: Sequence[Line], task: Task, mentions: Sequence[Mention]
    ) -> list[Detail]:
        """Describe each of the `wrong` lines, which are all those of one row, task and seed."""
        details = []
        for line in wrong:
            mention = mentions[line.example]
            places = (Place(mention.start, mention.end, mention.concept),) * bool(mention.concept)
            details.append(Detail("wrong class", f"{line.gold} → {line.predicted}", places))
        return details

    def guessing(self, counts: Counts, examples: int) -> float:
        """Return the most that guessing can score: no class's F1 beats always predicting it."""
        gold = counts.gold.sum(0)
        return float((2 * gold / (gold + examples))[gold > 0].mean())


def analysis_kind(name: str) -> AnalysisKind:
    """Return how the mistakes of the kind `name` are described."""
    has_module = find_spec(f"{__name__}.{name.replace('-', '_')}")
    kind: AnalysisKind = load_kind(__name__, name) if has_module else AnalysisKind()
    return kind

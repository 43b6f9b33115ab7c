"""The mistakes of an entity task: missed, spurious, wrong boundary and wrong type."""

from collections import defaultdict
from collections.abc import Sequence

from bench.analysis.kinds import AnalysisKind, Detail, Line, Place
from bench.notes.note import Mention
from bench.stats.f1 import Counts, Integers
from bench.tasks.entities import DISCONTINUOUS, END, START, by_note
from bench.tasks.examples import Task


class Kind(AnalysisKind):
    """A board stores a wrong boundary as a miss and a spurious entity that overlap."""

    def describe(
        self, wrong: Sequence[Line], task: Task, mentions: Sequence[Mention]
    ) -> list[Detail]:
        tables = by_note(task.spans, len(task.examples))
        gold = dict(zip(task.examples.tolist(), tables, strict=True))
        unmatched = defaultdict(list)
        for line in wrong:
            if None in (line.gold, line.predicted):
                unmatched[line.example].append(_place(line))
        return [_detail(line, unmatched[line.example], gold[line.example]) for line in wrong]

    def guessing(self, counts: Counts, examples: int) -> float:
        """Return 0, since a guess all but never has an entity's offsets."""
        return 0.0


def _place(line: Line) -> Place:
    assert line.start is not None, "the board has been decoded"
    assert line.end is not None
    return Place(line.start, line.end, line.gold or line.predicted or "", line.gold is None)


def _detail(line: Line, unmatched: Sequence[Place], gold: Integers) -> Detail:
    """Describe a line, given its note's `unmatched` entities and its table of `gold` ones."""
    own = _place(line)
    others = [
        other
        for other in unmatched
        if other.predicted != own.predicted and other.start < own.end and own.start < other.end
    ]
    if line.gold is not None and line.predicted is not None:
        category, confusion, others = "wrong type", f"{line.gold} → {line.predicted}", []
    elif others:
        names = (others[0].name, own.name) if own.predicted else (own.name, others[0].name)
        category, confusion = "wrong boundary", f"{' → '.join(names)}, other boundary"
    elif own.predicted:
        category, confusion = "spurious", f"no entity → {own.name}"
    else:
        category, confusion = "missed", f"{own.name} → no entity"
    places = (own, *others)
    unavoidable = any(_untaggable(place, gold) for place in places if not place.predicted)
    return Detail(category, confusion, places, unavoidable)


def _untaggable(entity: Place, gold: Integers) -> bool:
    """Say whether a gold entity is in pieces or overlaps another, which tags cannot express."""
    there = gold[(gold[:, START] < entity.end) & (entity.start < gold[:, END])]
    return len(there) > 1 or bool(there[:, DISCONTINUOUS].any())

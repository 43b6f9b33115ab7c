"""Which notes are in which group, and which groups are large enough to show."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from bench.analysis.joining import Joined
from bench.errors import BenchError
from bench.leaderboards.storage.archive import Archive
from bench.stats.f1 import Booleans, Integers
from bench.tasks.splitters import MOST_GROUPS, metadata_field, metadata_value

FEWEST_PATIENTS = 11
NO_VALUE, SMALL_GROUPS = "(no value)", "(small groups)"

_LONGEST_NAME = 80


@dataclass(frozen=True)
class Cells:
    """A cell is one patient's tested notes with one value, so a patient may have several."""

    patient: Integers
    value: Integers
    """A position in `names`."""
    names: tuple[str, ...] = field(repr=False)

    def patients(self, cells: Booleans) -> int:
        """Return how many patients have one of these `cells`."""
        return len(np.unique(self.patient[cells]))


@dataclass(frozen=True)
class Group:
    """A group that may be shown."""

    name: str
    cells: Booleans = field(repr=False)
    patients: int | None
    """None if it is withheld, since the board's total would give away those left out."""


def by_cell(joined: Joined, by: str) -> tuple[Cells, Archive]:
    """Return the cells of the field `by`, and the board with cells in the place of patients."""
    archive, column = joined.archive, metadata_field(joined.suite.cohort, by)
    patient_of: dict[int, int] = {}
    for lines in archive.lines.values():
        pairs = lines.group_by(["example", "patient"]).aggregate([])
        patient_of.update(zip(*pairs.to_pydict().values(), strict=True))
    examples = sorted(patient_of)
    values = [metadata_value(joined.notes[example], column) or NO_VALUE for example in examples]
    spelling = {value.casefold(): value for value in sorted(values, reverse=True)}
    if len(spelling) > MOST_GROUPS:
        raise BenchError(
            f"The field '{by}' has {len(spelling):,} values in the tested notes. Add a column "
            f"that joins them into {MOST_GROUPS} groups at most, such as bands of age."
        )
    keys = sorted(spelling, key=lambda key: (key == NO_VALUE, key))
    owners = [
        (patient_of[example], keys.index(value.casefold()))
        for example, value in zip(examples, values, strict=True)
    ]
    cells, cell_of = np.unique(owners, axis=0, return_inverse=True)

    def renumbered(lines: pa.Table) -> pa.Table:
        own = cell_of.ravel()[np.searchsorted(examples, lines["example"].to_numpy())]
        return lines.drop_columns("patient").append_column("patient", pa.array(own))

    suite = archive.suite.model_copy(update={"patients": len(cells)})
    tables = {name: renumbered(lines) for name, lines in archive.lines.items()}
    names = tuple(spelling[key] for key in keys)
    return Cells(cells[:, 0], cells[:, 1], names), replace(archive, suite=suite, lines=tables)


def shown_groups(cells: Cells, scored: Booleans, fewest: int) -> list[Group]:
    """Return the groups in which `fewest` patients have a `scored` cell, then the others as one.

    If even together the others are too few, they are in no group.
    """
    groups, small = [], np.ones(len(cells.value), dtype=bool)
    for number, name in enumerate(cells.names):
        if (patients := cells.patients(scored & (own := cells.value == number))) >= fewest:
            groups.append(Group(name, own, patients))
            small &= ~own
    if any(len(group.name) > _LONGEST_NAME for group in groups):
        raise BenchError(
            f"The field has a value of over {_LONGEST_NAME} characters. That looks like note "
            "text, which must not be shown; if it is not, shorten it."
        )
    if (patients := cells.patients(scored & small)) >= fewest:
        groups.append(Group(SMALL_GROUPS, small, patients))
    if len(groups) < 2:
        raise BenchError(
            f"Fewer than two groups have {fewest} tested patients, so there is nothing to compare. "
            "Smaller groups are suppressed: join some of the field's values."
        )
    if 0 < patients < fewest:
        # Until the hidden sizes leave room for any number of patients to have been left out.
        while patients < 2 * fewest - 1:
            last = max(n for n, group in enumerate(groups) if group.patients)
            patients += groups[last].patients or 0
            groups[last] = replace(groups[last], patients=None)
    return groups

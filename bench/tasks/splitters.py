"""The ways to split, each a function in `SPLITTERS`, and how a user names one.

Jobs and statistics read the splits that a function returns, and never ask which one made them.
"""

import datetime
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator

from bench.counts import agreeing
from bench.digests import digest
from bench.errors import BenchError
from bench.notes.note import Note, SplitName
from bench.notes.parsing.dates import parse_date
from bench.notes.parsing.fields import plain, shown
from bench.tasks.splits import FOLDS, Cohort, Split

MOST_GROUPS = 50
"""Each group takes a training, and a field with more values is more likely an identifier."""


@dataclass(frozen=True)
class SplitChoice:
    """A way to split, such as `by=site`, and the shares that a single split holds out."""

    name: str
    argument: str = ""
    validation: float = 0.2
    test: float = 0.2

    def __str__(self) -> str:
        return f"{self.name}={self.argument}" if self.argument else self.name

    def apply(self, cohort: Cohort) -> list[Split]:
        """Return the splits of `cohort`. Raise `BenchError` if its notes cannot be split so."""
        return SPLITTERS[_spellings()[self.name]](cohort, self)


Splitter = Callable[[Cohort, SplitChoice], list[Split]]
"""No example may be tested by two of the splits that it returns."""


def five_folds(cohort: Cohort, choice: SplitChoice | None = None) -> list[Split]:
    """Cross-validate: fold k tests, fold k-1 validates, and the other three train."""
    pairs = [(cohort.folds == (k - 1) % FOLDS, cohort.folds == k) for k in range(FOLDS)]
    return [cohort.split(~validation & ~test, validation, test) for validation, test in pairs]


def single(cohort: Cohort, choice: SplitChoice) -> list[Split]:
    """Split once, by each patient's draw, so that adding patients moves none of the others."""
    tested, held_out = cohort.draws < choice.test, cohort.draws < choice.test + choice.validation
    return [cohort.split(~held_out, held_out & ~tested, tested)]


def given(cohort: Cohort, choice: SplitChoice) -> list[Split]:
    """Follow the notes' own `split`, even where it puts a patient in two sets."""
    stated = [note.split for note in cohort.notes]
    _require(cohort, stated, "split", "A split column, or a word in a file's name, gives one.")
    train, validation, test = (np.array(stated) == name for name in get_args(SplitName))
    for name, members in (("train", train), ("test", test)):
        if not members.any():
            raise BenchError(f"no labelled note has the split '{name}'")
    if not validation.any():
        train, validation = _set_validation_aside(cohort, train)
    return [cohort.split(train, validation, test, may_share_patients=True)]


def by_field(cohort: Cohort, choice: SplitChoice) -> list[Split]:
    """Test each value of a metadata field in turn, the one with the most notes first."""
    field = metadata_field(cohort, choice.argument)
    values = [metadata_value(note, field) for note in cohort.notes]
    _require(cohort, values, f"'{choice.argument}'", "Fill it in, or leave those notes out.")
    keys = [value.casefold() for value in values]
    # All notes count, so that a group has the same number whichever tasks run. Ties go by a hash
    # of the texts, so that the number says nothing of its name.
    notes = sorted(cohort.all_notes or cohort.notes, key=lambda note: digest(note.text))
    sizes = Counter(metadata_value(note, field).casefold() for note in notes)
    tested = set(keys)
    groups = [key for key, _ in sizes.most_common() if key in tested]
    if len(groups) == 1:
        raise BenchError("every labelled note has the same value, so none is left to train on")
    if len(groups) > MOST_GROUPS:
        raise BenchError(
            f"the field has {len(groups):,} values, and each takes a training of its own. "
            f"Join them into {MOST_GROUPS} groups at most."
        )
    tests = (np.array([key == group for key in keys]) for group in groups)
    return [_testing(cohort, test, values[test.argmax()]) for test in tests]


def after_date(cohort: Cohort, choice: SplitChoice) -> list[Split]:
    """Test the notes from a date on, and train on the earlier notes of other patients."""
    dates = [note.date for note in cohort.notes]
    _require(cohort, dates, "date", "--columns date=NAME names its column.")
    later = np.array(dates, dtype="datetime64[D]") >= np.datetime64(choice.argument)
    if not later.any():
        raise BenchError("every labelled note is from before that date, so none is left to test")
    if later.all():
        raise BenchError("no labelled note is from before that date, so none is left to train on")
    return [_testing(cohort, later)]


SPLITTERS: dict[str, Splitter] = {"folds": five_folds, "single": single, "given": given}
"""Register a new way to split here, as a user spells it."""
SPLITTERS |= {"by=FIELD": by_field, "after=DATE": after_date}


def parse_split(text: str) -> SplitChoice:
    """Read a way to split, such as `after=2021-01-01`. Raise `ValueError` with the cause."""
    name, _, argument = (part.strip() for part in text.partition("="))
    spelling = _spellings().get(name.lower())
    if spelling is None or ("=" in spelling) != bool(argument):
        *others, last = SPLITTERS
        raise ValueError(f"a split is {', '.join(others)} or {last}")
    return SplitChoice(name.lower(), _day(argument) if spelling.endswith("=DATE") else argument)


SplitText = Annotated[str, AfterValidator(lambda text: str(parse_split(text)))]
"""A way to split, in a suite's or a protocol's file."""


def _spellings() -> dict[str, str]:
    return {spelling.partition("=")[0]: spelling for spelling in SPLITTERS}


def _day(text: str) -> str:
    with suppress(BenchError):
        if isinstance(day := parse_date(text, order=lambda: None), datetime.date):
            return day.isoformat()
    raise ValueError("write the date as YYYY-MM-DD")


def metadata_field(cohort: Cohort, name: str) -> str:
    """Return the field that `name` means, in any letter case."""
    fields = sorted({field for note in cohort.notes for field in note.metadata})
    alike = [name] if name in fields else [field for field in fields if plain(field) == plain(name)]
    if len(alike) != 1:
        known = f"Theirs are {shown(fields)}." if fields else "A table's other columns give some."
        raise BenchError(f"the labelled notes have no metadata field '{name}'. {known}")
    return alike[0]


def metadata_value(note: Note, field: str) -> str:
    """Return a note's value of a metadata field with single spaces, or nothing."""
    return " ".join(note.metadata.get(field, "").split())


def _require(cohort: Cohort, values: Sequence[object], what: str, advice: str) -> None:
    """Raise unless each example's note has a value, since a guess could put it in either set."""
    pairs = zip(cohort.notes, values, strict=True)
    if lacking := {note.id: note.origin for note, value in pairs if not value}:
        total = len({note.id for note in cohort.notes})
        if len(lacking) == total:
            raise BenchError(f"the labelled notes have no {what}. {advice}")
        first = min(lacking.values(), key=lambda origin: (len(origin), origin))
        count = f"{len(lacking):,} of {total:,} labelled notes"
        have = agreeing(len(lacking), "has", "have")
        raise BenchError(f"{count} {have} no {what}, such as {first}. {advice}")


def _testing(cohort: Cohort, test: NDArray[np.bool_], group: str = "") -> Split:
    """Return the split that tests `test`, and trains and validates on other patients only."""
    others = ~np.isin(cohort.patients, cohort.patients[test])
    return cohort.split(*_set_validation_aside(cohort, others), test, group=group)


def _set_validation_aside(
    cohort: Cohort, train: NDArray[np.bool_]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Part `train` into training and validation, which gets the fifth of patients drawn first."""
    draws = np.unique(cohort.draws[train])
    validation = train & np.isin(cohort.draws, draws[: max(1, round(len(draws) / FOLDS))])
    return train & ~validation, validation

"""The marks in a table of encoders against suites, whose cells have no room to spell most out."""

from collections.abc import Mapping
from dataclasses import dataclass

from bench.leaderboards.board import Board
from bench.leaderboards.render import marks
from bench.leaderboards.site.standings import Standings


@dataclass(frozen=True)
class Footnotes:
    """Which notes each column and each cell has, by their letters."""

    of_suite: Mapping[str, str]
    """Those that every cell of a column has."""
    of_cell: Mapping[tuple[str, str], str]
    """The others, by suite and encoder."""
    key: Mapping[str, tuple[str, str]]
    """The term and the meaning of each letter."""
    spelled: list[tuple[str, str]]
    """The same of the marks that a run stored, such as `pretrained on pubmed`. Cells show those."""


def footnotes(boards: Mapping[str, Board], table: Standings) -> Footnotes:
    """Letter the warnings on the rows of `table`, in the order in which they occur."""
    letters: dict[tuple[str, str], str] = {}
    of_suite: dict[str, str] = {}
    of_cell: dict[tuple[str, str], str] = {}
    for suite, places in table.places.items():
        own = {}
        for encoder, place in places.items():
            found = (
                m for m in marks.warnings(boards[suite], place.row) if m not in place.row.marks
            )
            # A suite's own mark is the same for its whole column, so its count can be given.
            terms = marks.terms(
                m.model_copy(update={"term": ""}) if m in boards[suite].suite.marks else m
                for m in found
            )
            own[encoder] = {letters.setdefault(t, chr(ord("a") + len(letters))) for t in terms}
        shared = set.intersection(*own.values())
        of_suite[suite] = ",".join(sorted(shared))
        of_cell |= {(suite, name): ",".join(sorted(each - shared)) for name, each in own.items()}
    stored = (m for own in table.places.values() for each in own.values() for m in each.row.marks)
    key = {letter: term for term, letter in letters.items()}
    return Footnotes(of_suite, of_cell, key, marks.terms(stored))

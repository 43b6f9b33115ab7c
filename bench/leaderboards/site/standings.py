"""Encoders against suites, within one arm.

A mean of scores from unlike suites means little, so encoders are compared by their ranks. Every
verdict is the board's own, corrected over all its pairs of rows, and so equals `bench compare`'s.
Points of learning curves take no part.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from statistics import fmean

from bench.arms import ARMS
from bench.leaderboards.board import Board, Comparison, Row
from bench.stats.verdicts import rank_ranges


@dataclass(frozen=True)
class Place:
    """Where an encoder's row stands among those of its arm, on one board."""

    row: Row
    position: float
    """Its place by score, from 1. Equal scores share the mean of their places."""
    rank: tuple[int, int]
    """The best and the worst rank that the paired tests leave open."""
    beats: tuple[str, ...]
    """The encoders that it is shown to be better than."""
    loses_to: tuple[str, ...]
    """Those that it is shown to be worse than."""


@dataclass(frozen=True)
class Standing:
    """An encoder's record on the common suites, against the other encoders that have them all."""

    encoder: str
    places: Mapping[str, Place]
    """By suite."""

    @property
    def mean_rank(self) -> float:
        """The mean of its places by score."""
        return fmean(place.position for place in self.places.values())

    @property
    def mean_range(self) -> tuple[float, float]:
        """The means of the best and of the worst ranks that the tests leave open."""
        best, worst = zip(*(place.rank for place in self.places.values()), strict=True)
        return fmean(best), fmean(worst)

    @property
    def better(self) -> int:
        """On how many suites it is shown to be better than at least one other."""
        return sum(bool(place.beats) for place in self.places.values())

    @property
    def worse(self) -> int:
        """On how many suites it is shown to be worse than at least one other."""
        return sum(bool(place.loses_to) for place in self.places.values())


@dataclass(frozen=True)
class Standings:
    """All that some boards say of one arm."""

    arm: str
    places: Mapping[str, Mapping[str, Place]]
    """By suite and encoder, among all of the arm's encoders there. A missing cell has no entry."""
    common: tuple[str, ...]
    """The suites that the mean ranks are over. Empty if no two encoders share a suite."""
    ranked: tuple[Standing, ...]
    """The encoders that have all of those, by mean rank."""
    unranked: tuple[str, ...]
    """The others."""


def rows_in_arm(board: Board, arm: str, encoders: Collection[str] | None = None) -> list[Row]:
    """Return a board's complete rows in `arm`, best first: those of `encoders`, or all."""
    rows = (row for row in board.ranked if row.arm == arm)
    return [row for row in rows if encoders is None or row.encoder in encoders]


def pairs_in_arm(
    board: Board, arm: str, encoders: Collection[str] | None = None
) -> list[Comparison]:
    """Return the test of each pair of `rows_in_arm`, with the higher score first."""
    names = {row.name for row in rows_in_arm(board, arm, encoders)}
    return [each for each in board.comparisons if each.a in names and each.b in names]


def pairs_told_apart(
    board: Board, arm: str, encoders: Collection[str] | None = None
) -> list[Comparison]:
    """Return those of `pairs_in_arm` whose `a` is shown to be better than their `b`."""
    return [each for each in pairs_in_arm(board, arm, encoders) if each.verdict == "better"]


def ranks_in_arm(
    board: Board, arm: str, encoders: Collection[str] | None = None
) -> dict[str, Place]:
    """Return the place of each of `rows_in_arm` among them, by encoder, best first."""
    rows = {row.name: row for row in rows_in_arm(board, arm, encoders)}
    apart = pairs_told_apart(board, arm, encoders)
    ranks = rank_ranges(list(rows), ((each.a, each.b, each.verdict) for each in apart))
    scores = [row.score for row in rows.values()]
    return {
        row.encoder: Place(
            row,
            position=scores.index(row.score) + (scores.count(row.score) + 1) / 2,
            rank=ranks[name],
            beats=tuple(rows[each.b].encoder for each in apart if each.a == name),
            loses_to=tuple(rows[each.a].encoder for each in apart if each.b == name),
        )
        for name, row in rows.items()
    }


def common_suites(suites_of: Mapping[str, Collection[str]]) -> set[str]:
    """Choose the suites to rank on, given those that each encoder has.

    Only encoders that have all the chosen suites are ranked. The choice gives each of them the
    most scores to be held against: the suites, times the other encoders. So one stray encoder or
    suite does not shrink the table. Ties go to more encoders, and scores play no part.
    """
    owned = [frozenset(suites) for suites in suites_of.values()]
    candidates: set[frozenset[str]] = set()
    for suites in set(owned):
        candidates |= {suites, *(suites & other for other in candidates)}

    def merit(suites: frozenset[str]) -> tuple[int, int]:
        encoders = sum(suites <= own for own in owned)
        return len(suites) * (encoders - 1), encoders

    best = max(sorted(candidates, key=sorted), key=merit, default=frozenset())
    return set(best) if merit(best)[0] > 0 else set()


def standings(boards: Mapping[str, Board], arm: str) -> Standings:
    """Rank the encoders of `arm` over `boards`, by suite. Keep real and synthetic ones apart."""
    places = {
        suite: found for suite, board in boards.items() if (found := ranks_in_arm(board, arm))
    }
    suites_of = defaultdict(set)
    for suite, found in places.items():
        for encoder in found:
            suites_of[encoder].add(suite)
    chosen = common_suites(suites_of)
    common = tuple(suite for suite in places if suite in chosen)
    whole = sorted(name for name, suites in suites_of.items() if chosen and chosen <= suites)
    among = {suite: ranks_in_arm(boards[suite], arm, whole) for suite in common}
    ranked = [Standing(name, {suite: among[suite][name] for suite in common}) for name in whole]
    ranked.sort(key=lambda each: each.mean_rank)
    return Standings(arm, places, common, tuple(ranked), tuple(sorted(suites_of.keys() - whole)))


def all_standings(boards: Mapping[str, Board]) -> list[Standings]:
    """Return the standings in each arm that two encoders have, the best-supported first."""
    found = (standings(boards, arm) for arm in ARMS)
    several = [each for each in found if len(each.ranked) + len(each.unranked) > 1]
    return sorted(several, key=lambda each: -len(each.common) * len(each.ranked))

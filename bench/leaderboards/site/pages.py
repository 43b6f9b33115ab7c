"""The site's own pages: the front page, each encoder's, and how to add one."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bench.arms import ARMS
from bench.leaderboards.board import Board, Row
from bench.leaderboards.papers.contrasts import Topic
from bench.leaderboards.render import marks, opening
from bench.leaderboards.render.page import charts, links
from bench.leaderboards.render.page.templating import render
from bench.leaderboards.scoring.pairs import Pairs
from bench.leaderboards.site import commands, sentences, sizes
from bench.leaderboards.site.effects import effects
from bench.leaderboards.site.footnotes import footnotes
from bench.leaderboards.site.standings import Standings, all_standings

_OF_AN_ENCODER: tuple[Topic, ...] = ("tuning", "continued", "random", "scratch", "vocabulary")


@dataclass(frozen=True)
class Group:
    """The boards of real notes, or those of synthetic ones. The two are never pooled."""

    name: str
    boards: Mapping[str, Board]
    """Those that count across suites, by title."""
    rows: Sequence[Row]
    """Every complete row, of boards that do not count too. What they lack was not tried."""

    @cached_property
    def tables(self) -> list[Standings]:
        return all_standings(self.boards)


def documents(
    site: links.Site, boards: Mapping[str, Board], repeats: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    """Yield the path and the text of each page. `repeats` are the boards that do not count."""
    counted = {title: of for title, of in boards.items() if of.ranked and title not in repeats}
    groups = []
    for name, synthetic in (("real", False), ("synthetic", True)):
        alike = {title: of for title, of in boards.items() if of.suite.synthetic == synthetic}
        if chosen := {title: of for title, of in alike.items() if title in counted}:
            groups.append(Group(name, chosen, [row for of in alike.values() for row in of.ranked]))
    rows = {name: _rows_of(name, boards) for name in site.encoders}
    shared = {
        "boards": boards,
        "groups": groups,
        "repeats": repeats,
        "described": {name: _description(own) for name, own in rows.items()},
        "pairs": {title: Pairs(board.comparisons) for title, board in boards.items()},
        "arms": ARMS,
        "opening": opening,
        "sentences": sentences,
        "commands": commands,
        "sizes": sizes,
        "marks": marks,
    }
    scored = Counter(e for of in counted.values() for e in {r.encoder for r in of.ranked})
    front = {"footnotes": footnotes, "suites_scored": scored}
    yield links.PAGE, render(__package__, "front.html", site=site, **shared, **front)
    yield links.HOW_TO_ADD, render(__package__, "add.html", site=site, **shared)
    for name, own in rows.items():
        found = {group.name: effects(group.boards, _OF_AN_ENCODER, name) for group in groups}
        tested = [c for each in found.values() for effect in each for c in effect.contrasts]
        every = [(boards[title], row) for title, of in own.items() for row in of]
        page = render(
            __package__,
            "encoder.html",
            site=replace(site, root="../"),
            encoder=name,
            rows=own,
            effects=found,
            gaps=charts.gap_scale((c.comparison for c in tested), max(b.margin for b, _ in every)),
            scores=charts.rounded_scale((x for _, r in every for x in (r.low, r.high)), 0.1),
            marks_key=marks.terms(mark for each in every for mark in marks.of_row(*each)),
            **shared,
        )
        yield links.encoder_page(name), page


def _rows_of(encoder: str, boards: Mapping[str, Board]) -> dict[str, list[Row]]:
    """Return an encoder's rows on each board that has any, by title."""
    found = {
        title: [row for row in board.rows if row.encoder == encoder and not row.is_baseline]
        for title, board in boards.items()
    }
    return {title: rows for title, rows in found.items() if rows}


def _description(rows: Mapping[str, Sequence[Row]]) -> Row:
    """Return the complete row that says most of its encoder's checkpoint."""
    complete = (row for own in rows.values() for row in own if row.status == "complete")
    return min(complete, key=lambda r: (r.domain == "unknown", not r.parsed_arm.stage.unchanged))

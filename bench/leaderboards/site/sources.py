"""Reading the boards that a site is made of, and checking that they can stand side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from bench.errors import BenchError
from bench.leaderboards.board import Statistics
from bench.leaderboards.results import Record
from bench.leaderboards.storage.archive import BOARD, Archive, parse, read_archive
from bench.stats.verdicts import MARGIN


class Method(Record):
    """The part of leaderboard.json that the predictions do not give."""

    statistics: Statistics = "jackknife"
    margin: float = MARGIN


@dataclass(frozen=True)
class Source:
    """A board as it was read."""

    title: str
    """Its suite's name, numbered if that is taken. A folder's name never reaches a site."""
    archive: Archive
    method: Method
    repeats: str
    """The title of an earlier board of the same suite, which alone counts across suites."""


def read_sources(folders: Sequence[Path]) -> list[Source]:
    """Read the boards in `folders`. One that is named twice is read once."""
    archives = {each: read_archive(each) for each in {f.resolve(): f for f in folders}.values()}
    _check_weights(archives)
    sources: list[Source] = []
    for folder, archive in archives.items():
        name, taken = archive.suite.name, {each.title for each in sources}
        titles = chain([name], (f"{name} ({n})" for n in count(2)))
        earlier = (each.title for each in sources if _same_suite(each.archive, archive))
        path = folder / BOARD
        method = parse(Method, path.read_bytes(), path) if path.is_file() else Method()
        title = next(each for each in titles if each not in taken)
        sources.append(Source(title, archive, method, next(earlier, "")))
    return sources


def _same_suite(a: Archive, b: Archive) -> bool:
    """Return whether two boards with scores may be of the same notes."""
    same = a.suite.name == b.suite.name or a.suite.digest == b.suite.digest
    return bool(same and a.lines and b.lines)


def _check_weights(archives: dict[Path, Archive]) -> None:
    """Raise if one name stands for two encoders, whose ranks would be added up as one's."""
    first: dict[str, tuple[Path, str]] = {}
    for folder, archive in archives.items():
        for row in (archive.rows[name] for name in archive.lines):
            if not row.is_baseline and (own := row.provenance.fingerprint):
                other, theirs = first.setdefault(row.encoder, (folder, own))
                if theirs != own:
                    raise BenchError(
                        f"{other} and {folder} have different weights or tokenizers under the "
                        f"name {row.encoder}, so a site cannot show them as one encoder. Leave one "
                        "board out, or run it again with --encoder NAME=SOURCE."
                    )

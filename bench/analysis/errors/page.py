"""A row's mistakes as one page, which asks the network for nothing."""

import base64
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from itertools import pairwise

import jinja2

from bench.analysis.errors import good_rows
from bench.analysis.errors.mistakes import Mistake, Review
from bench.counts import counted
from bench.leaderboards.render import wording

_AT_ONCE = 50
"""Only this many mistakes are laid out until the reader asks for more, to keep the page quick."""
_OPENING = 600
"""The characters that are shown of a whole note, until the reader asks for the rest."""


@dataclass(frozen=True)
class Excerpt:
    """A mistake's context: its offsets, and its text in pieces, each with its CSS classes."""

    start: int
    end: int
    pieces: list[tuple[str, str]]


def document(review: Review) -> bytes:
    """Return the HTML file."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"number": wording.number, "counted": counted}
    script = _asset("errors.js")
    texts = dict.fromkeys(mistake.note.text for mistake in review.mistakes)
    page = environment.from_string(_asset("errors.html")).render(
        review=review,
        mistakes=review.mistakes,
        seeds=review.seeds,
        other_rows=len(review.joined.archive.lines) - 1,
        good_rows=good_rows,
        excerpt=_excerpt,
        note_numbers={text: number for number, text in enumerate(texts)},
        at_once=_AT_ONCE,
        style=_asset("errors.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return page.encode("utf-8", "replace")


def _asset(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _excerpt(mistake: Mistake) -> Excerpt:
    start, end = mistake.window(_OPENING)
    return Excerpt(start, end, list(_pieces(mistake, start, end)))


def _pieces(mistake: Mistake, start: int, end: int) -> Iterator[tuple[str, str]]:
    """Cut the context wherever gold or predicted words begin or end, since they may overlap."""
    places = mistake.detail.places
    cuts = {start, end, *(offset for place in places for offset in (place.start, place.end))}
    for left, right in pairwise(sorted(cuts)):
        over = (place for place in places if place.start <= left < place.end)
        roles = {"predicted" if place.predicted else "gold" for place in over}
        yield mistake.note.text[left:right], " ".join(sorted(roles))

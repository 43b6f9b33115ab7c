"""Where the pages of a site lie, and the addresses of a row and of a pair on a board's page.

Links are relative and name files, never folders, so that a site also works from a disk.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from bench.leaderboards.render.escaping import slug
from bench.leaderboards.results import RowRecord

PAGE = "index.html"
HOW_TO_ADD = "add.html"


@dataclass(frozen=True)
class Site:
    """What a page knows of its site."""

    root: str
    """From the page's folder to the site's, such as `../`."""
    boards: Sequence[str]
    """The title of each board."""
    encoders: Sequence[str]
    """The name of each encoder that has a page."""
    title: str = ""
    """That of the page's own board, if it has one."""


def board_folder(title: str) -> str:
    """Return the path of a board's folder within a site."""
    return f"suites/{slug(title)}"


def board_page(title: str) -> str:
    """Return the path of a board's page within a site."""
    return f"{board_folder(title)}/{PAGE}"


def encoder_page(name: str) -> str:
    """Return the path of an encoder's page within a site."""
    return f"encoders/{slug(name)}.html"


def row_anchor(row: RowRecord) -> str:
    """Return the anchor of a row's details. It stays the same as other rows are added."""
    return f"row_{slug(row.encoder)}_{slug(row.arm)}"


def pair_address(a: str, b: str) -> str:
    """Return what follows a board's page in a link that picks the rows named `a` and `b`."""
    return f"?{urlencode({'a': a, 'b': b})}#pairs"

"""Downloads that lie inside the page, so that a copy of it without its folder has them too."""

import base64
import re
from collections.abc import Mapping

from markupsafe import Markup

_TYPES = {"csv": "text/csv", "svg": "image/svg+xml"}
_LINK = Markup('<a download="{}" href="data:{};base64,{}"><i>Download </i>{}</a>')
_SLOT = re.compile(r"<!--figure ([a-z-]+)-->")


def link(name: str, content: bytes) -> Markup:
    """Return a link that saves `content` as a file called `name`."""
    # Of plain text, a browser might save tables.tex as tables.tex.txt.
    media_type = _TYPES.get(name.rpartition(".")[2], "application/octet-stream")
    return _LINK.format(name, media_type, base64.b64encode(content).decode(), name)


def figure_slot(name: str) -> Markup:
    """Keep the place of a figure's link. Figures are slow, so the page is written before them."""
    return Markup("<!--figure {}-->").format(name)


def with_figures(page: str, drawn: Mapping[str, bytes]) -> str:
    """Return `page` with a link in the place of each figure whose SVG is in `drawn`."""

    def fill(slot: re.Match[str]) -> str:
        return str(link(f"{slot[1]}.svg", drawn[slot[1]])) if slot[1] in drawn else slot[0]

    return _SLOT.sub(fill, page)

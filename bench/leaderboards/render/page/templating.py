"""Filling the templates of a board's page and of a site's, which share their style and script."""

import base64
import hashlib
from functools import cache
from importlib.resources import files

import jinja2

from bench.leaderboards.render import arm_names, wording
from bench.leaderboards.render.escaping import slug
from bench.leaderboards.render.page import downloads, links

_STYLES = ("base.css", "board.css", "site.css", "charts.css", "print.css")
_SCRIPTS = ("address.js", "tables.js", "pairs.js", "charts.js", "downloads.js")


def _assets(names: tuple[str, ...]) -> str:
    folder = files(__package__) / "assets"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


@cache
def _environment(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(each) for each in (package, __package__)]),
        autoescape=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {"number": wording.number, "slug": slug, "anchor": links.row_anchor}
    script = _assets(_SCRIPTS)
    environment.globals |= {
        "wording": wording,
        "arm_names": arm_names,
        "links": links,
        "figure_slot": downloads.figure_slot,
        "style": _assets(_STYLES),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return environment


def render(package: str, template: str, /, **values: object) -> str:
    """Fill a template of `package`'s folder `templates`. It may use those of a board's page."""
    return _environment(package).get_template(template).render(values)

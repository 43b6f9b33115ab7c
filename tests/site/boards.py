"""Made-up boards whose order of encoders is planted, and a checker of a site's links."""

from dataclasses import replace
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

from bench.leaderboards.results import Mark
from tests.leaderboards import fake

TASKS = {"t": {"x": 400, "y": 400}}
SIZES = {"tiny": 4_400_000, "base": 108_000_000, "twin": 109_000_000}
SEEN = Mark(text="pretrained on pubmed", meaning="it may have read the test set")
RAGGED = {
    "alpha": {
        "base:zero-frozen": 1,
        "twin:zero-frozen": 1,
        "tiny:zero-frozen": 0.6,
        "stray:zero-frozen": 0.8,
        "tiny:zero-unfrozen": 0.8,
        "crf:baseline": 0.5,
    },
    "beta": {
        "base:zero-frozen": 0.9,
        "twin:zero-frozen": 0.6,
        "tiny:zero-frozen": 0.75,
        "twin:zero-frozen@9": 0.95,
        "stray:zero-frozen": "failed",
        "crf:baseline": 1,
    },
    "gamma": {"tiny:zero-frozen": 0.9},
    "generated": {"tiny:zero-frozen": 0.9, "base:zero-frozen": 0.6, "tiny:large-frozen": 0.7},
}


def results(name, rows=None, **suite):
    """`generated` is synthetic, and `base` has read the text of `beta`."""
    suite = {"name": name, "digest": name, "synthetic": name == "generated"} | suite
    found = fake.results(RAGGED[name] if rows is None else rows, tasks=TASKS, **suite)

    def described(row):
        made = row.provenance.model_copy(update={"parameters": SIZES.get(row.encoder)})
        marks = (SEEN,) * ((name, row.encoder) == ("beta", "base"))
        return row.model_copy(update={"provenance": made, "marks": marks})

    return replace(found, rows=tuple(map(described, found.rows)))


class Page(HTMLParser):
    """A page's anchors, the addresses that it names, and its text."""

    def __init__(self, path):
        super().__init__()
        self.ids, self.addresses, self.text = [], [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.ids += [value for name, value in attributes if name == "id"]
        self.addresses += [value for name, value in attributes if name in ("href", "src", "action")]

    def handle_data(self, data):
        self.text += data * (self.cdata_elem is None)


def link_problems(site):
    """Yield each link that is dead or leaves the site, each repeated anchor, and each orphan."""
    pages = {path.resolve(): Page(path) for path in site.rglob("*.html")}
    reached = {(site / "index.html").resolve()}
    for path, page in pages.items():
        if len(set(page.ids)) < len(page.ids):
            yield path, "an anchor occurs twice"
        for address in map(urlsplit, page.addresses):
            if address.scheme == "data":
                continue
            target = (path.parent / unquote(address.path)).resolve() if address.path else path
            elsewhere = address.scheme or address.netloc
            inside = target.is_relative_to(site.resolve()) and not elsewhere
            anchors = pages[target].ids if target in pages else []
            if not (inside and target.is_file() and address.fragment in ("", *anchors)):
                yield path, address.geturl()
            reached |= {target} - {path}
    yield from ((path, "nothing links here") for path in pages.keys() - reached)

"""The works that a methods text cites, and their BibTeX."""

from dataclasses import dataclass

from bench.leaderboards.render.escaping import latex, slug
from bench.leaderboards.results import RowRecord, SuiteRecord

_VERBATIM = ("url", "pages")


@dataclass(frozen=True)
class Reference:
    """One entry of a bibliography."""

    key: str
    type: str
    fields: dict[str, str]

    def bibtex(self) -> str:
        """Return the entry. Double braces keep a title's letter case."""
        lines = [f"@{self.type}{{{self.key},"]
        for name, value in self.fields.items():
            text = value if name in _VERBATIM else _balanced(value)
            lines.append(f"  {name} = {{{f'{{{text}}}' if name == 'title' else text}}},")
        return "\n".join([*lines, "}"])


def _balanced(text: str) -> str:
    """Escape `text` for BibTeX, which counts a brace even after a backslash."""
    escaped = latex(text).replace(r"\{", r"\textbraceleft{}")
    return escaped.replace(r"\}", r"\textbraceright{}")


def _preprint(key: str, author: str, title: str, year: int, number: str) -> Reference:
    where = {"howpublished": f"arXiv:{number}", "url": f"https://arxiv.org/abs/{number}"}
    return Reference(key, "misc", {"author": author, "title": title, "year": str(year), **where})


def _article(key: str, author: str, title: str, journal: str, *place: str) -> Reference:
    where = dict(zip(("year", "volume", "number", "pages"), place, strict=True))
    return Reference(
        key, "article", {"author": author, "title": title, "journal": journal, **where}
    )


SOFTWARE = Reference(
    "clinical-encoder-bench", "misc", {"title": "clinical-encoder-bench", "key": "clinical"}
)
HARRIGIAN = _preprint(
    "harrigian2023eye",
    "Harrigian, Keith and Tang, Tina and Gonzales, Anthony and Cai, Cindy X. and Dredze, Mark",
    "An Eye on Clinical BERT: Investigating Language Model Generalization for Diabetic Eye Disease "
    "Phenotyping",
    2023,
    "2311.08687",
)
RANTI = _preprint(
    "ranti2020utility",
    "Ranti, Daniel and Hanss, Katie and Zhao, Shan and Arvind, Varun and Titano, Joseph and "
    "Costa, Anthony and Oermann, Eric",
    "The Utility of General Domain Transfer Learning for Medical Language Tasks",
    2020,
    "2002.06670",
)
HOLM = _article(
    "holm1979simple",
    "Holm, Sture",
    "A Simple Sequentially Rejective Multiple Test Procedure",
    "Scandinavian Journal of Statistics",
    *("1979", "6", "2", "65--70"),
)
NADEAU = _article(
    "nadeau2003inference",
    "Nadeau, Claude and Bengio, Yoshua",
    "Inference for the Generalization Error",
    "Machine Learning",
    *("2003", "52", "3", "239--281"),
)


def of_data(suite: SuiteRecord) -> list[Reference]:
    """Return the entry for the suite's notes, if the suite credits anyone."""
    key = f"data-{slug(suite.name)}"
    return [Reference(key, "misc", {"title": suite.credit, "key": key})] if suite.credit else []


def of_encoder(row: RowRecord) -> list[Reference]:
    """Return the entry for a row's checkpoint, if the board knows its commit on the Hub."""
    source, revision = row.provenance.source, row.provenance.revision
    if not (source and revision and "/" in source):
        return []
    key, where = f"encoder-{slug(row.encoder)}", f"Hugging Face Hub, revision {revision}"
    return [Reference(key, "misc", {"title": source, "howpublished": where, "key": key})]

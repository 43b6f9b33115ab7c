"""methods.md, methods.tex and methods.bib."""

from collections.abc import Callable, Iterator

from bench.leaderboards.board import Board
from bench.leaderboards.methods.statements import paragraphs
from bench.leaderboards.render import escaping

MARKER = "Written by clinical-encoder-bench from this board's record. Copy it before you edit it."
"""The first line of each file, by which it is told from a user's own of that name."""


def markdown(board: Board) -> str:
    """Return the methods as Markdown, with citations as Pandoc reads them."""
    body = _paragraphs(board, escaping.markdown, lambda keys: f" [@{'; @'.join(keys)}]")
    blocks = [f"**{heading}.** {text}" for heading, text in body]
    return "\n\n".join([f"<!-- {MARKER} -->", "# Methods", *blocks]) + "\n"


def latex(board: Board) -> str:
    """Return the methods as LaTeX, for a document to include."""
    body = _paragraphs(board, escaping.latex, lambda keys: rf"~\cite{{{','.join(keys)}}}")
    blocks = [rf"\paragraph{{{heading}.}} {text}" for heading, text in body]
    return "\n\n".join([f"% {MARKER}\n% It cites the entries of methods.bib.", *blocks]) + "\n"


def bibtex(board: Board) -> str:
    """Return an entry for each work that the methods cite."""
    statements = (each for paragraph in paragraphs(board).values() for each in paragraph)
    entries = {work.key: work.bibtex() for each in statements for work in each.cites}
    return "\n\n".join([f"% {MARKER}", *entries.values()]) + "\n"


RENDERINGS = {"methods.md": markdown, "methods.tex": latex, "methods.bib": bibtex}


def _paragraphs(
    board: Board, escape: Callable[[str], str], cite: Callable[[list[str]], str]
) -> Iterator[tuple[str, str]]:
    for heading, statements in paragraphs(board).items():
        sentences = (
            f"{escape(text)}{cite([work.key for work in cites]) if cites else ''}."
            for text, cites in statements
        )
        yield heading, " ".join(sentences)

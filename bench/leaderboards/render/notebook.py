"""A board in a notebook: its ranking, with the warnings that belong beside it."""

from html import escape

from tabulate import tabulate

from bench.leaderboards.board import Board
from bench.leaderboards.render import markdown, wording


def fragment(board: Board) -> str:
    """Return the ranking as a fragment of HTML."""
    above = [f"<p><b>{escape(line)}</b></p>" for line in (wording.title(board), *board.notices)]
    table = tabulate(markdown.ranking(board), markdown.RANKING, "html", disable_numparse=True)
    below = [f"<p>{escape(line)}</p>" for line in (wording.method(board), *markdown.key(board))]
    # Or Jupyter would read a name with two dollar signs as a formula.
    return "\n".join(
        ['<div class="tex2jax_ignore mathjax_ignore">', *above, table, *below, "</div>"]
    )

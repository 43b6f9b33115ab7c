"""tables.tex: the papers' tables, for a document that loads booktabs and graphicx."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from bench.leaderboards.board import Board
from bench.leaderboards.papers import harrigian_tables, ranti_tables
from bench.leaderboards.papers.harrigian_tables import Table
from bench.leaderboards.render.escaping import latex, slug

_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def paper_tables(board: Board) -> str:
    """Return the text of tables.tex."""
    found = [*ranti_tables.paper_tables(board), *harrigian_tables.paper_tables(board)]
    blocks = ["\n".join(_table(*each)) for each in zip(found, _labels(board, found), strict=True)]
    return "\n\n".join([r"% Needs \usepackage{booktabs,graphicx}.", *blocks]) + "\n"


def _labels(board: Board, tables: Sequence[Table]) -> Iterator[str]:
    """Yield a label for each table, such as `tab:negex:harrigian-table-1`.

    It has the suite's name, so that one document can include the tables of several boards.
    """
    seen: Counter[str] = Counter()
    for table in tables:
        kind = "-".join([table.source.split()[0], *re.findall(r"\w+", table.title)]).lower()
        seen[kind] += 1
        yield f"tab:{slug(board.suite.name)}:{kind}" + f":{seen[kind]}" * (seen[kind] > 1)


def _table(table: Table, label: str) -> Iterator[str]:
    yield f"% Laid out as {table.title} of {table.source}."
    yield from (r"\begin{table*}", r"\centering", _SHRINK_TO_FIT)
    alignment = "l" * table.labels + "c" * (len(table.header) - table.labels)
    yield from (rf"\begin{{tabular}}{{{alignment}}}", r"\toprule")
    yield from _header(table.header)
    yield r"\midrule"
    for number, line in enumerate(table.body):
        if number == len(table.body) - table.averages:
            yield r"\midrule"
        yield " & ".join(map(latex, line)) + r" \\"
    yield from (r"\bottomrule", r"\end{tabular}}")
    yield from (rf"\caption{{{latex(table.caption)}}}", rf"\label{{{label}}}", r"\end{table*}")


def _header(header: Sequence[tuple[str, ...]]) -> Iterator[str]:
    depth = max(map(len, header))
    columns = [("",) * (depth - len(headings)) + headings for headings in header]
    for level in range(1, depth):
        cells, rules, first = [], [], 1
        for headings, group in groupby(column[:level] for column in columns):
            width = len(list(group))
            cells.append(rf"\multicolumn{{{width}}}{{c}}{{{latex(headings[-1])}}}")
            if headings[-1]:
                rules.append(rf"\cmidrule(lr){{{first}-{first + width - 1}}}")
            first += width
        yield " & ".join(cells) + r" \\ " + "".join(rules)
    yield " & ".join(latex(column[-1]) for column in columns) + r" \\"

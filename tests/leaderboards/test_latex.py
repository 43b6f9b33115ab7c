import re
import shutil
import subprocess

import pytest

from bench.leaderboards.methods import files
from bench.leaderboards.papers.harrigian_tables import paper_tables
from bench.leaderboards.render import latex
from bench.leaderboards.scoring.build import build_board
from bench.leaderboards.storage.archive import from_results
from tests.leaderboards import fake

PAPER = r"""\documentclass{article}
\usepackage{booktabs,graphicx}
\begin{document}
\input{methods}\input{tables}
\bibliographystyle{plain}\bibliography{methods}
\end{document}
"""


def board_of(*names, **suite):
    return build_board(from_results(fake.results(dict.fromkeys(names, 0.8), **suite)))


def test_a_caption_names_what_its_table_has_and_nothing_else():
    (table,) = paper_tables(board_of("a:zero-top", "b:zero-frozen", "c:random-frozen"))
    assert table.caption.startswith(
        "Scores by task of a and b (frozen and top layers fine-tuned), without continued "
        "pretraining."
    )
    (table,) = paper_tables(board_of("majority:baseline"))
    assert table.caption.startswith("Scores by task of the baseline. ")

    first, second = paper_tables(board_of("a:zero-unfrozen", "a:zero-frozen", "a:large-frozen"))
    assert "without and with continued pretraining" in first.caption
    assert "of a, frozen, by the amount" in second.caption
    assert "cut off at the protocol's 512 steps" in second.caption
    assert "small" not in second.caption


def test_every_table_has_a_label_that_no_other_board_has():
    rows = [f"{encoder}:{arm}" for encoder in "abc" for arm in fake.ARMS[-6:]]
    text = "".join(latex.paper_tables(board_of(*rows, name=name)) for name in ("a_b", "A b"))
    labels = re.findall(r"\\caption\{.*\}\n\\label\{([a-z0-9:-]+)\}", text)
    assert len(set(labels)) == text.count(r"\begin{table") > 20


@pytest.mark.skipif(not all(map(shutil.which, ("pdflatex", "bibtex"))), reason="TeX is not on PATH")
def test_the_tables_and_the_methods_compile_whatever_the_names(tmp_path):
    results = fake.with_provenance(fake.awkward_results(), source="a{/%_", revision="1")
    board = build_board(from_results(results))
    (tmp_path / "paper.tex").write_text(PAPER)
    for name, render in (files.RENDERINGS | {"tables.tex": latex.paper_tables}).items():
        (tmp_path / name).write_text(render(board), "utf-8")
    tex = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-interaction=nonstopmode", "paper"]
    for command in (tex, ["bibtex", "paper"], tex, tex):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]
    assert not re.search("undefined|multiply.defined|too large", done.stdout)

import csv
import io
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from bench.leaderboards.papers import harrigian_tables
from bench.leaderboards.render import figures, latex, markdown, page, spreadsheet
from bench.leaderboards.scoring.build import build_board
from bench.leaderboards.storage.archive import from_results
from tests.leaderboards import fake


@pytest.fixture(scope="module")
def awkward():
    return build_board(from_results(fake.awkward_results()))


@pytest.fixture(scope="module")
def full():
    rows = {f"{e}:{arm}": 0.8 for e in ("clinical", "general") for arm in fake.ARMS}
    rows |= {"majority:baseline": 0.6, "general:learned-frozen": "failed"}
    return build_board(from_results(fake.results(rows, synthetic=True)))


@pytest.mark.parametrize("render", [markdown.document, markdown.paper_tables])
def test_names_stay_text_in_markdown(awkward, render):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(render(awkward))
    inline = [child for token in tokens for child in token.children or ()]
    assert not {token.type for token in tokens} & {"html_block", "ordered_list_open"}
    assert {token.type for token in inline} <= {
        "text",
        "strong_open",
        "strong_close",
        "code_inline",
    }
    cells = {token.children[0].content for token in tokens if token.level == 4 and token.children}
    for name in fake.AWKWARD:
        assert name in cells
        assert render is markdown.document or f"{name} (K=2)" in cells


def test_names_stay_text_in_a_spreadsheet(awkward):
    header, *lines = csv.reader(io.StringIO(spreadsheet.document(awkward)))
    assert {len(line) for line in lines} == {len(header)}
    assert not [
        cell for line in (header, *lines) for cell in line if cell.startswith(tuple("=+@-"))
    ]
    assert {line[0].removeprefix("'") for line in lines} == set(fake.AWKWARD)


def test_names_stay_text_in_latex(awkward):
    text = latex.paper_tables(awkward)
    for escaped in (r"\textless{}script\textgreater{}", r"a\textbar{}b", "=1+1", r"50\%\_x"):
        assert f"\n{escaped} (K=2) & " in text
        assert f"\n{escaped} & " in text
    body = re.sub(r"(?m)^(%|\\resizebox).*", "", text)
    assert not re.findall(r"(?<!\\)[%_$#^~<>|]|\n[\[*]", body)


def test_names_stay_text_in_figures(awkward, tmp_path):
    figures.write_missing(tmp_path, awkward)
    curves = fake.results({f"{name}:zero-top@9": 0.8 for name in fake.AWKWARD}, synthetic=True)
    figures.write_missing(tmp_path, build_board(from_results(curves)))
    for path in map(tmp_path.joinpath, figures.FILES):
        if path.suffix == ".png":
            assert path.read_bytes().startswith(b"\x89PNG")
        else:
            text = "".join(ElementTree.parse(path).getroot().itertext())
            assert [name for name in fake.AWKWARD if name not in text] == []
            assert "Synthetic data" in text


def test_a_name_cannot_steer_the_terminal():
    board = build_board(from_results(fake.results({"a\x1b[2J\nb:zero-frozen": 0.8})))
    assert "a [2J b" in markdown.summary(board)


@pytest.mark.parametrize(
    "render",
    [markdown.summary, markdown.document, markdown.paper_tables, latex.paper_tables, page.document],
)
def test_synthetic_data_is_declared(full, render):
    text = render(full)
    assert "Synthetic data" in text
    if render is not latex.paper_tables:  # where it is in each caption, below the table
        assert text.index("Synthetic data") < text.index("majority")
    assert "Synthetic" not in render(build_board(from_results(fake.results({"a:baseline": 0.8}))))


def test_the_papers_tables_put_each_row_under_its_heading(full):
    rows, found = {row.name: row for row in full.rows}, harrigian_tables.paper_tables(full)
    assert [table.title[-1] for table in found] == list("1228899")

    def cell(table, line, *heading):
        return found[table].body[line][found[table].header.index(heading)]

    def expected(of):
        return f"{of.score:.2f} ({of.low:.2f}, {of.high:.2f})".replace("0.", ".")

    assert cell(0, -1, "majority") == expected(rows["majority:baseline"])
    assert cell(0, 1, "general", "Continued pretraining", "unfrozen") == expected(
        rows["general:large-unfrozen"].tasks["side"]
    )
    assert cell(1, 1, "unfrozen") == expected(rows["clinical:scratch-unfrozen"])
    assert cell(3, 0, "small", "clinical") == expected(
        rows["clinical:small-frozen"].tasks["negation"]
    )
    assert cell(6, 0, "frozen", "Random weights", "Learned tokenizer") == "failed"


def test_every_line_of_a_latex_table_has_all_its_columns(full, awkward):
    text = latex.paper_tables(full) + latex.paper_tables(awkward)
    found = re.findall(r"begin\{tabular\}\{(\w+)\}(.*?)\\end", text, re.S)
    assert (len(found), text.count("Ranti")) == (7 + 6 + 9, 9)
    for columns, body in found:
        for line in body.split(r"\\")[:-1]:
            extra = sum(int(n) - 1 for n in re.findall(r"multicolumn\{(\d+)", line))
            assert line.count("&") - line.count(r"\&") + 1 + extra == len(columns)

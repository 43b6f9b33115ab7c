"""leaderboard.md, tables.md, and the short ranking that commands print."""

from collections.abc import Iterable, Iterator, Sequence

from tabulate import tabulate

from bench.leaderboards.board import Board, Row, TaskSummary
from bench.leaderboards.papers import harrigian_tables, labels, ranti_tables, unanswered
from bench.leaderboards.render import (
    calibration,
    curves,
    entities,
    marks,
    opening,
    subsets,
    times,
    wording,
)
from bench.leaderboards.render.escaping import code_block, markdown, one_line
from bench.leaderboards.render.wording import number
from bench.leaderboards.scoring.pairs import Pairs

RANKING = ("Rank", "Encoder", "Arm", "Score", "95% interval", "Paper score", "Time", "Notes")


def table(header: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table of plain-text cells."""
    cells = [[markdown(cell) for cell in line] for line in body]
    return tabulate(cells, [markdown(each) for each in header], "github", disable_numparse=True)


def plain_table(header: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    """Return a table for a terminal."""
    cells = [[one_line(cell) for cell in line] for line in body]
    return tabulate(cells, [one_line(each) for each in header], "simple", disable_numparse=True)


def summary(board: Board) -> str:
    """Return the ranking as plain text."""
    top = [one_line(line) for line in (*board.notices, wording.title(board))]
    blocks = ["\n".join(top), plain_table(RANKING, ranking(board))]
    if terms := key(board):
        blocks.append("\n".join(map(one_line, terms)))
    further = (*curves.tables(board), *subsets.tables(board))
    blocks += [plain_table(each.header, each.body) for each in further]
    blocks += map(one_line, curves.savings(board))
    blocks += [plain_table(*_averages(board, task)) for task in board.document_tasks]
    blocks += [plain_table(*entities.measures(board, task)) for task in board.entity_tasks]
    return "\n\n".join(blocks)


def document(board: Board) -> str:
    """Return the text of leaderboard.md."""
    return "\n\n".join(_blocks(board)) + "\n"


def paper_tables(board: Board) -> str:
    """Return the text of tables.md."""
    blocks = [*_top(board), "This board's results, numbered and laid out as in the papers."]
    for each in (*ranti_tables.paper_tables(board), *harrigian_tables.paper_tables(board)):
        header = [", ".join(headings) for headings in each.header]
        blocks.append(f"## {each.title}, after {each.source}")
        blocks += [table(header, each.body), markdown(each.caption)]
    return "\n\n".join(blocks) + "\n"


def _top(board: Board) -> list[str]:
    notices = [f"> **{markdown(notice)}**" for notice in board.notices]
    return [f"# {markdown(wording.title(board))}", *notices]


def key(board: Board) -> list[str]:
    """Explain each mark of the ranking, and its times if they are from several machines."""
    timed = times.of_board(board)
    return [f"{term}: {meaning}." for term, meaning in marks.key(board)] + [
        timed.key()
    ] * timed.mixed


def ranking(board: Board) -> list[list[str]]:
    """Return each row's cells under the headings `RANKING`."""
    timed = times.of_board(board)
    return [_ranking_line(board, row, timed) for row in board.rows]


def _ranking_line(board: Board, row: Row, timed: times.Times) -> list[str]:
    return [
        wording.rank(row),
        row.encoder,
        row.arm,
        number(row.score),
        wording.limits(row),
        number(row.paper_score),
        timed.cell(row),
        ", ".join(mark.text for mark in marks.of_row(board, row)),
    ]


def _averages(board: Board, task: TaskSummary) -> tuple[list[str], list[list[str]]]:
    header = [task.name, *(f"{name} F1" for name in labels.F1_AVERAGES.values())]
    return [*header, "Micro AUC", "Macro AUC"], [
        [row.name, *(number(getattr(of, name)) for name in labels.AVERAGES)]
        for row, of in board.document_scores(task)
    ]


def bullets(lines: Iterable[str]) -> Iterator[str]:
    """Yield `lines` as one Markdown list, or nothing if there are none."""
    if text := "\n".join(f"- {markdown(line)}" for line in lines):
        yield text


def _blocks(board: Board) -> Iterator[str]:
    yield from _top(board)
    yield markdown(" ".join(opening.result(board)))
    yield from bullets(opening.limits(board))
    yield "## Ranking"
    yield markdown(wording.method(board))
    yield table(RANKING, ranking(board))
    yield from bullets(key(board))
    if words := wording.arm_words(board):
        yield " ".join(f"**{word}**: {meaning}." for word, meaning in words.items())
    yield markdown(f"{wording.reading_ranks(board)} {wording.detectable(board)}")
    timed = times.of_board(board)
    yield markdown(wording.PAPER_SCORE + f" {timed.key()}" * (not timed.mixed))
    yield from map(markdown, wording.lone_classes(board))
    yield from bullets(f"{row.name}: {notice}" for row in board.rows for notice in row.notices)
    for each in curves.tables(board):
        yield from (*_section(each), *bullets(curves.savings(board)))
    yield from _questions(board)
    yield from _unanswered(board)
    if board.ranked:
        yield "## Scores by task"
        yield from _tasks(board)
    for each in (*subsets.tables(board), *calibration.tables(board)):
        yield from _section(each)
    for task in board.document_tasks:
        yield f"## Averages over the labels of {markdown(task.name)}"
        yield table(*_averages(board, task))
        notes = [*labels.f1_notes(task), *labels.cut_notes(board.ranked)]
        yield markdown(" ".join([*notes, "Each label's scores are in tables.md."]))
    for task in board.entity_tasks:
        yield f"## Entities{f' of {markdown(task.name)}' * (len(board.entity_tasks) > 1)}"
        yield table(*entities.measures(board, task))
        yield entities.explanation(task)
        if len(task.classes) > 1:
            yield table(*entities.by_type(board, task))
    if board.suite.credit:
        yield f"Data: {markdown(board.suite.credit)}"


def _questions(board: Board) -> Iterator[str]:
    if board.contrasts:
        yield from ("## The papers' questions", markdown(wording.reading_contrasts(board)))
    among_all = Pairs(board.comparisons)
    for question in unanswered.answered(board):
        yield f"### {question.title}"
        for finding in question.findings:
            yield f"**{finding.topic}.** {markdown(finding.answer)}"
            contrasts = (wording.planned_sentence(each, among_all) for each in finding.comparisons)
            yield from bullets([*finding.notes, *contrasts])


def _unanswered(board: Board) -> Iterator[str]:
    command = unanswered.command(board)
    way = "This adds the missing rows to the folder BOARD:" if command else ""
    if text := f"{unanswered.sentence(board)} {way}".strip():
        yield markdown(text)
    if command:
        yield code_block(command)


def _section(of: subsets.Table) -> Iterator[str]:
    yield from (f"## {of.title}", table(of.header, of.body), markdown(of.key))


def _tasks(board: Board) -> Iterator[str]:
    header = ["Row", *(f"{task.name}{' †' * task.sparse}" for task in board.tasks)]
    body = [
        [row.name, *(f"{number(of.score)}{' ‡' * of.collapsed}" for of in row.tasks.values())]
        for row in board.ranked
    ]
    yield table(header, body)
    yield f"† Sparse: {wording.SPARSE}. ‡ Collapsed: {wording.COLLAPSED}."
    for name in wording.metric_names(board):
        yield f"## {markdown(name)} by task"
        body = [
            [row.name, *(number(of.metrics.get(name)) for of in row.tasks.values())]
            for row in board.ranked
        ]
        yield table(header, body)

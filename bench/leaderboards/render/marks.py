"""The warnings that stand beside a row's score, and their key, the same in every format."""

from collections.abc import Iterable, Iterator

from bench.counts import counted
from bench.leaderboards.board import Board, Row
from bench.leaderboards.papers.labels import totals
from bench.leaderboards.render.wording import COLLAPSED
from bench.leaderboards.results import LSTM, Mark

MANY_CUT = 0.1
"""A row is marked if it cut this share of the documents, or more."""

_SMOKE = "smoke"


def of_row(board: Board, row: Row) -> list[Mark]:
    """Return a row's marks: those that its run stored, and those that follow from the board."""
    return [*warnings(board, row), *(_averaged(row) if row.status == "complete" else ())]


def warnings(board: Board, row: Row) -> list[Mark]:
    """Return those of a row's marks that are a reason to trust its score less."""
    if row.status != "complete":
        return [Mark(text=row.status, meaning="the row has no score, and its notices say why")]
    return [
        *of_protocol(board),
        *board.suite.marks,
        *row.marks,
        *_cut(board, row),
        *_constant(board, row),
        *_one_seed(board, row),
    ]


def key(board: Board) -> list[tuple[str, str]]:
    """Return the term and the meaning of each mark on the board, once."""
    return terms(mark for row in board.rows for mark in of_row(board, row))


def terms(found: Iterable[Mark]) -> list[tuple[str, str]]:
    """Return the term and the meaning of each of some marks, once."""
    return list(dict.fromkeys((mark.term or mark.text, mark.meaning) for mark in found))


def of_protocol(board: Board) -> Iterator[Mark]:
    """Yield the mark that the board's protocol puts on every row, if it does."""
    if _SMOKE in board.protocol.name.split("+"):
        yield Mark(
            text=f"protocol {_SMOKE}",
            meaning="a few patients and a few steps prove the set-up, so the score means little",
        )
    elif board.protocol.settings.get("patients") == board.suite.patients:
        yield Mark(
            text=f"first {counted(board.suite.patients, 'patient')}",
            meaning=f"the protocol leaves out any others, as {_SMOKE} does",
        )


def _cut(board: Board, row: Row) -> Iterator[Mark]:
    sizes = [sum(of[-1] for of in totals(board, task).values()) for task in board.document_tasks]
    if row.documents_cut and row.documents_cut >= MANY_CUT * max(sizes, default=0):
        # Tasks may label different documents, and a board does not count them all.
        exact = len(sizes) == 1
        share = f"{row.documents_cut:,} of {counted(sizes[0], 'document')}" if exact else ""
        yield Mark(
            text=f"{share or counted(row.documents_cut, 'document')} cut",
            term="documents cut",
            meaning="they pass the length limit, so the row never read their ends",
        )


def _constant(board: Board, row: Row) -> Iterator[Mark]:
    tasks = row.tasks.values()
    if collapsed := sum(task.collapsed for task in tasks):
        text = f"collapsed on {counted(collapsed, 'task')}"
        yield Mark(text=text, term="collapsed", meaning=COLLAPSED)
    # With a rare class, even a good model predicts none of it in a fold or two.
    least = {task.name: board.suite.folds // 2 + 1 if task.sparse else 1 for task in board.tasks}
    counts = {name: of.constant_folds or 0 for name, of in row.tasks.items() if not of.collapsed}
    if folds := [count for name, count in counts.items() if count >= least[name]]:
        most = f"{'up to ' * (min(folds) < max(folds))}{max(folds)} of {board.suite.folds} folds"
        where = f" on {counted(len(folds), 'task')}" if len(tasks) > 1 else ""
        yield Mark(
            text=f"constant in {most}{where}",
            term="constant",
            meaning="the model of such a fold gave all its examples the same prediction",
        )


def _one_seed(board: Board, row: Row) -> Iterator[Mark]:
    is_random = not row.is_baseline or f"{row.encoder}:{row.plain_arm}" == LSTM
    if is_random and len(row.seed_scores) == 1 and not board.suite.cross_validated:
        each = " for each group" * board.suite.by_group
        yield Mark(
            text="one seed",
            meaning=f"its interval describes one trained model{each}; --seeds 3 covers retraining",
        )


def _averaged(row: Row) -> Iterator[Mark]:
    if len(row.seed_scores) > 1:
        yield Mark(
            text=f"mean of {len(row.seed_scores)} seeds",
            term="seeds",
            meaning="the tasks were trained once with each, and the scores are averaged",
        )
    if len(row.pretrainings) > 1:
        yield Mark(
            text=f"mean of {len(row.pretrainings)} pretrainings",
            term="pretrainings",
            meaning="the seeds came from separate runs, each of which pretrained the encoder anew",
        )

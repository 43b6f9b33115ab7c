"""Tables 1 and 2 of Ranti et al. as plain cells, for each document task of a board."""

from collections.abc import Iterator, Sequence

from bench.counts import counted
from bench.leaderboards.board import Board, DocumentScore, Row, TaskSummary
from bench.leaderboards.papers import caveats, labels
from bench.leaderboards.papers.harrigian_tables import Table
from bench.leaderboards.render import wording
from bench.leaderboards.render.wording import number

_SOURCE = "Ranti et al. (2020)"
_ROWS_PER_TABLE = 6
_MEASURES = {"f1": "F1", "precision": "Precision", "recall": "Recall"}


def paper_tables(board: Board) -> list[Table]:
    """Return the label counts and the scores by label of each document task."""
    rows = [row for row in labels.paper_first(board) if not row.train_patients]
    step, tables = _ROWS_PER_TABLE, []
    for task in board.document_tasks:
        tables.append(_label_counts(board, task))
        scores = {row.name: of for row, of in board.document_scores(task)}
        for group in (rows[i : i + step] for i in range(0, len(rows), step)):
            tables += _scores_by_label(board, task, group, [scores[row.name] for row in group])
    return tables


def _caption(board: Board, subject: str, notes: Sequence[str] = ()) -> str:
    return " ".join([subject, f"{wording.title(board)}.", *notes, *board.notices])


def _label_counts(board: Board, task: TaskSummary) -> Table:
    splits = labels.totals(board, task)
    body = [[name] for name in (*task.classes, "All documents")]
    for sizes in splits.values():
        for line, size in zip(body, sizes, strict=True):
            line += [f"{size:,}", f"{size / sizes[-1]:.1%}" if sizes[-1] else "n/a"]
    header = [("Label",), *((split, each) for split in splits for each in ("count", "frequency"))]
    caption = _caption(board, f"Label counts and frequencies of task {task.name}.")
    return Table("Table 1", caption, header, body, source=_SOURCE)


def _scores_by_label(
    board: Board, task: TaskSummary, rows: Sequence[Row], scores: Sequence[DocumentScore]
) -> Iterator[Table]:
    def table(name: str, body: list[list[str]], notes: Sequence[str] = ()) -> Table:
        tested = counted(task.n, "tested document")
        part = f", for {len(rows)} of the {len(board.ranked)} rows" * (
            len(rows) < len(board.ranked)
        )
        subject = f"{name} by label on task {task.name}, over {tested}{part}."
        bearing = [*caveats.cut_off(rows, board.protocol), *caveats.marked(rows)]
        caption = _caption(board, subject, [*notes, *bearing])
        header = [("Label",), *((row.encoder, row.arm) for row in rows)]
        averages = len(body) - len(task.classes)
        return Table(f"Table 2 ({name})", caption, header, body, 1, averages, _SOURCE)

    by_label = list(zip(task.classes, task.examples, *(of.classes for of in scores), strict=True))
    for field, name in _MEASURES.items():
        body = [
            [label, *(number(getattr(of, field), 2) if size else "n/a" for of in found)]
            for label, size, *found in by_label
        ]
        if field != "f1":
            yield table(name, body)
            continue
        body += [
            [f"{average} average", *(number(getattr(of, key), 2) for of in scores)]
            for key, average in labels.F1_AVERAGES.items()
        ]
        yield table(name, body, [*labels.f1_notes(task), *labels.cut_notes(rows)])

    cell = labels.with_limits
    body = [
        [label, *(cell(of.auc, of.auc_interval) for of in found)] for label, _, *found in by_label
    ]
    body += [
        ["Micro average", *(cell(of.auc_micro, of.auc_micro_interval) for of in scores)],
        ["Macro average", *(cell(of.auc_macro, of.auc_macro_interval) for of in scores)],
    ]
    yield table("AUC", body, ["95% intervals are in brackets.", *labels.auc_notes(board, task)])

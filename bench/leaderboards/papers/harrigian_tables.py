"""Tables 1, 2, 8 and 9 of Harrigian et al. as plain cells, filled from any board."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from bench.arms import CONTINUED, DEFAULT_MODES, LARGE, LEARNED, SCRATCH, ZERO, row_name
from bench.leaderboards.board import Board, Row, TaskScore
from bench.leaderboards.render import wording

_ENCODERS_PER_TABLE = 2
_STARTS = {
    LARGE: ("Checkpoint", "Checkpoint's"),
    SCRATCH: ("Random", "Checkpoint's"),
    LEARNED: ("Random", "Learned"),
}


@dataclass(frozen=True)
class Table:
    """A table of plain-text cells, which Markdown and LaTeX both render."""

    title: str
    caption: str
    header: Sequence[tuple[str, ...]]
    """Each column's headings, from the widest group down."""
    body: Sequence[Sequence[str]]
    labels: int = 1
    """How many columns hold names rather than scores."""
    averages: int = 1
    """How many of the last lines sum up those above."""
    source: str = "Harrigian et al. (2023)"


def paper_tables(board: Board) -> list[Table]:
    """Return the tables that the board has rows for, without the columns that it lacks."""
    rows = {row.name: row for row in board.rows if not row.train_patients}
    ranked = [row for row in board.ranked if row.name in rows]
    encoders = sorted({row.encoder for row in ranked if not row.is_baseline})
    step = _ENCODERS_PER_TABLE
    groups = [encoders[i : i + step] for i in range(0, len(encoders), step)]
    stages = [(row.encoder, row.parsed_arm.stage) for row in ranked]
    from_scratch = sorted({e for e, stage in stages if stage.pretrains and stage.starts_random})
    pretrained = [g for g in groups if any(e in g and stage.continues for e, stage in stages)]
    tables = [
        *(_by_arm(board, rows, group) for group in groups or [[]]),
        *(_by_start(board, rows, encoder) for encoder in from_scratch),
        *(table for group in pretrained for table in _by_corpus_size(board, rows, group)),
        *(_from_scratch(board, rows, encoder) for encoder in from_scratch),
    ]
    return [table for table in tables if board.ranked and len(table.header) > table.labels]


def _cell(of: Row | TaskScore | None) -> str:
    if of is None or of.score is None:
        return "not run" if of is None or isinstance(of, TaskScore) else of.status
    score, low, high = (wording.number(x, 2) for x in (of.score, of.low, of.high))
    return f"{score} ({low}, {high}){'!' if isinstance(of, TaskScore) and of.collapsed else ''}"


def _by_task(
    board: Board,
    rows: Mapping[str, Row],
    title: str,
    subject: str,
    columns: Mapping[tuple[str, ...], str],
) -> Table:
    shown = {heading: rows[name] for heading, name in columns.items() if name in rows}
    body = [
        [
            f"{task.name} (K={len(task.classes)}){'*' if task.sparse else ''}",
            *(_cell(row.tasks.get(task.name, row)) for row in shown.values()),
        ]
        for task in board.tasks
    ]
    body.append(["Average (all tasks)", *map(_cell, shown.values())])
    keys = ["K is the number of classes."]
    if any(task.sparse for task in board.tasks):
        keys.append(f"* Sparse: {wording.SPARSE}.")
    if any(task.collapsed for row in shown.values() for task in row.tasks.values()):
        keys.append(f"! Collapsed: {wording.COLLAPSED}.")
    return Table(title, " ".join([_caption(board, subject), *keys]), [("Task",), *shown], body)


def _caption(board: Board, subject: str) -> str:
    return " ".join([subject, f"{wording.title(board)}:", wording.method(board), *board.notices])


def _by_arm(board: Board, rows: Mapping[str, Row], encoders: Sequence[str]) -> Table:
    columns: dict[tuple[str, ...], str] = {
        (row.encoder,): row.name for row in rows.values() if row.is_baseline
    }
    labels = {ZERO: "No further pretraining", LARGE: "Continued pretraining"}
    for encoder, stage, mode in product(encoders, labels, DEFAULT_MODES):
        columns[encoder, labels[stage], mode.name] = row_name(encoder, stage, mode)
    subject = "Frozen and unfrozen encoders, without and with continued pretraining."
    return _by_task(board, rows, "Table 1", subject, columns)


def _by_start(board: Board, rows: Mapping[str, Row], encoder: str) -> Table:
    body = [
        [*labels, *(_cell(rows.get(row_name(encoder, stage, mode))) for mode in DEFAULT_MODES)]
        for stage, labels in _STARTS.items()
    ]
    caption = _caption(board, f"Average score of {encoder} after pretraining on the whole corpus.")
    header = [
        (name,) for name in ("Initial weights", "Tokenizer", *(m.name for m in DEFAULT_MODES))
    ]
    return Table("Table 2", caption, header, body, labels=2, averages=0)


def _by_corpus_size(
    board: Board, rows: Mapping[str, Row], encoders: Sequence[str]
) -> Iterator[Table]:
    for mode in DEFAULT_MODES:
        columns: dict[tuple[str, ...], str] = {
            (stage.name, encoder): row_name(encoder, stage, mode)
            for stage in (ZERO, *CONTINUED)
            for encoder in encoders
        }
        subject = f"Scores by the amount of pretraining text, with the encoder {mode.name}."
        yield _by_task(board, rows, "Table 8", subject, columns)


def _from_scratch(board: Board, rows: Mapping[str, Row], encoder: str) -> Table:
    columns: dict[tuple[str, ...], str] = {
        (mode.name, f"{weights} weights", f"{tokenizer} tokenizer"): row_name(encoder, stage, mode)
        for mode in DEFAULT_MODES
        for stage, (weights, tokenizer) in _STARTS.items()
    }
    subject = f"Pretraining {encoder} from its checkpoint and from scratch."
    return _by_task(board, rows, "Table 9", subject, columns)

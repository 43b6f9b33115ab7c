"""Tables 1, 2, 8 and 9 of Harrigian et al. as plain cells, filled from any board."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from bench.arms import CONTINUED, DEFAULT_MODES, LARGE, LEARNED, MODES, SCRATCH, ZERO, row_name
from bench.counts import agreeing
from bench.leaderboards.board import Board, Row, TaskScore
from bench.leaderboards.papers import caveats
from bench.leaderboards.render import arm_names, wording
from bench.leaderboards.render.wording import listed

_Columns = dict[tuple[str, ...], Row]

_ENCODERS_PER_TABLE = 2
_FURTHER = {ZERO: "No further pretraining", LARGE: "Continued pretraining"}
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
    stages = [(row.encoder, row.parsed_arm.stage) for row in board.ranked if row.name in rows]
    groups = _groups(encoder for encoder, stage in stages if stage in _FURTHER)
    pretrained = _groups(encoder for encoder, stage in stages if stage.continues)
    from_scratch = sorted({e for e, stage in stages if stage.pretrains and stage.starts_random})
    tables = [
        *(_by_arm(board, rows, group) for group in groups or [[]]),
        *(_by_start(board, rows, encoder) for encoder in from_scratch),
        *(table for group in pretrained for table in _by_corpus_size(board, rows, group)),
        *(_from_scratch(board, rows, encoder) for encoder in from_scratch),
    ]
    return [table for table in tables if board.ranked and len(table.header) > table.labels]


def _groups(encoders: Iterable[str]) -> list[list[str]]:
    names, step = sorted(set(encoders)), _ENCODERS_PER_TABLE
    return [names[first : first + step] for first in range(0, len(names), step)]


def _cell(of: Row | TaskScore | None) -> str:
    if of is None or of.score is None:
        return "not run" if of is None or isinstance(of, TaskScore) else of.status
    score, low, high = (wording.number(x, 2) for x in (of.score, of.low, of.high))
    return f"{score} ({low}, {high}){'!' if isinstance(of, TaskScore) and of.collapsed else ''}"


def _shown(rows: Mapping[str, Row], columns: Mapping[tuple[str, ...], str]) -> _Columns:
    """Return the rows of those `columns` that the board has."""
    return {heading: rows[name] for heading, name in columns.items() if name in rows}


def _by_task(board: Board, title: str, subject: str, shown: _Columns) -> Table:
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
    caption = _caption(board, f"Scores by task {subject}.", list(shown.values()), keys)
    return Table(title, caption, [("Task",), *shown], body)


def _caption(board: Board, subject: str, rows: Sequence[Row], keys: Sequence[str] = ()) -> str:
    """Describe a table of `rows`, with the caps and marks that bear on them."""
    if board.statistics == "paper":
        score = f"the mean {wording.measure(board)} over folds, with its 95% bootstrap interval"
    else:
        score = f"{wording.measure(board)}, with its 95% interval from a patient jackknife"
    data = f"{wording.title(board)}: {wording.extent(board)}. A score is {score}."
    bearing = [*caveats.cut_off(rows, board.protocol), *caveats.marked(rows)]
    return " ".join([subject, data, *keys, *bearing, *board.notices])


def _encoders(shown: _Columns) -> str:
    return listed(dict.fromkeys(row.encoder for row in shown.values() if not row.is_baseline))


def _by_arm(board: Board, rows: Mapping[str, Row], encoders: Sequence[str]) -> Table:
    baselines: _Columns = {(row.encoder,): row for row in rows.values() if row.is_baseline}
    cases = product(encoders, _FURTHER, MODES)
    own = _shown(rows, {(e, _FURTHER[s], m.name): row_name(e, s, m) for e, s, m in cases})
    arms = [row.parsed_arm for row in own.values()]
    modes = listed(arm_names.mode_words(m) for m in MODES if any(arm.mode is m for arm in arms))
    further = listed(dict.fromkeys("with" if arm.stage.continues else "without" for arm in arms))
    parts = [f"of the {agreeing(len(baselines), 'baseline', 'baselines')}"] if baselines else []
    parts += [f"of {_encoders(own)} ({modes}), {further} continued pretraining"] if own else []
    return _by_task(board, "Table 1", listed(parts), baselines | own)


def _by_start(board: Board, rows: Mapping[str, Row], encoder: str) -> Table:
    cells = {s: [rows.get(row_name(encoder, s, mode)) for mode in DEFAULT_MODES] for s in _STARTS}
    body = [[*_STARTS[stage], *map(_cell, own)] for stage, own in cells.items()]
    subject = (
        f"Average score of {encoder} after pretraining on the whole corpus, by its initial "
        "weights and its tokenizer."
    )
    caption = _caption(board, subject, [row for own in cells.values() for row in own if row])
    header = [
        (name,) for name in ("Initial weights", "Tokenizer", *(m.name for m in DEFAULT_MODES))
    ]
    return Table("Table 2", caption, header, body, labels=2, averages=0)


def _by_corpus_size(
    board: Board, rows: Mapping[str, Row], encoders: Sequence[str]
) -> Iterator[Table]:
    for mode in DEFAULT_MODES:
        cases = product((ZERO, *CONTINUED), encoders)
        shown = _shown(rows, {(stage.name, e): row_name(e, stage, mode) for stage, e in cases})
        if any(row.parsed_arm.stage.continues for row in shown.values()):
            stages = dict.fromkeys(row.parsed_arm.stage for row in shown.values())
            amounts = "; ".join(f"{stage.name}: {stage.meaning}" for stage in stages)
            who = f"{_encoders(shown)}, {arm_names.mode_words(mode)}"
            subject = f"of {who}, by the amount of pretraining text ({amounts})"
            yield _by_task(board, "Table 8", subject, shown)


def _from_scratch(board: Board, rows: Mapping[str, Row], encoder: str) -> Table:
    columns: dict[tuple[str, ...], str] = {
        (mode.name, f"{weights} weights", f"{tokenizer} tokenizer"): row_name(encoder, stage, mode)
        for mode in DEFAULT_MODES
        for stage, (weights, tokenizer) in _STARTS.items()
    }
    shown = _shown(rows, columns)
    starts = dict.fromkeys(
        "random weights" if row.parsed_arm.stage.starts_random else "its checkpoint"
        for row in shown.values()
    )
    subject = f"of {encoder} after pretraining on the whole corpus from {listed(starts, 'or')}"
    return _by_task(board, "Table 9", subject, shown)

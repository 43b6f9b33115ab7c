"""What every format says about a document task's labels, and which rows it shows first."""

from collections.abc import Sequence

from bench.arms import RANDOM, UNFROZEN
from bench.counts import counted
from bench.leaderboards.board import Board, Limits, Row, TaskSummary
from bench.leaderboards.render.wording import number
from bench.leaderboards.results import TRAINED_BASELINES

F1_AVERAGES = {
    "f1_micro": "Micro",
    "f1_macro": "Macro",
    "f1_weighted": "Support-weighted",
    "f1_samples": "Per-sample",
}
AVERAGES = (*F1_AVERAGES, "auc_micro", "auc_macro")
MOST_CURVES = 6


def paper_first(board: Board) -> list[Row]:
    """Return the complete rows, with those that Ranti et al. compare first, whatever the scores."""

    def place(row: Row) -> tuple[bool | str, ...]:
        stage, mode = row.parsed_arm.stage, row.parsed_arm.mode
        later = mode is not UNFROZEN, not stage.unchanged, stage is not RANDOM
        return (bool(row.train_patients), row.name not in TRAINED_BASELINES, *later, row.name)

    return sorted(board.ranked, key=place)


def with_limits(value: float | None, limits: Limits | None, places: int = 3) -> str:
    """Format a value with its interval in brackets."""
    if value is None:
        return "n/a"
    inside = ", ".join(number(limit, places) for limit in limits) if limits else "no interval"
    return f"{number(value, places)} ({inside})"


def f1_notes(task: TaskSummary) -> list[str]:
    """Return the caveats on a task's F1 averages."""
    notes = []
    if absent := _named(task, [size == 0 for size in task.examples]):
        notes.append(f"Left out of the macro averages, since no tested document has it: {absent}.")
    if task.unlabelled:
        notes.append(
            f"The per-sample average gives 0 to the {counted(task.unlabelled, 'document')} with no "
            f"label, so it cannot exceed {number(1 - task.unlabelled / task.n)}."
        )
    return notes


def auc_notes(board: Board, task: TaskSummary) -> list[str]:
    """Return the caveats on a task's AUCs."""
    notes = [
        "AUC intervals are DeLong's for a label, and the patient jackknife's for averages."
        if task.patients == task.n
        else "Patients repeat, so AUC intervals come from the patient jackknife, not DeLong's."
    ]
    if task.sparse:
        notes.append("They are too narrow for rare labels, and a mere point at an AUC of 1.")
    if board.suite.folds > 1:
        notes.append(
            "An AUC pools the folds' probabilities, so it is lower where their models differ in "
            "scale, and a constant baseline need not get .5."
        )
    if undefined := _named(task, [size in (0, task.n) for size in task.examples]):
        notes.append(f"No AUC, since all tested documents or none have it: {undefined}.")
    return notes


def cut_notes(rows: Sequence[Row]) -> list[str]:
    """Return a sentence on how many documents `rows` cut, if any has a length limit."""
    counts = sorted({row.documents_cut for row in rows if row.documents_cut is not None})
    if not counts:
        return []
    by_row = f" to {counts[-1]:,}, depending on the row" if len(counts) > 1 else ""
    return [f"Documents cut at the length limit: {counts[0]:,}{by_row}."]


def totals(board: Board, task: TaskSummary) -> dict[str, Sequence[int]]:
    """Count the documents with each label and then in all: by set, or over all folds."""
    (record,) = (each for each in board.suite.tasks if each.name == task.name)
    splits = {name.capitalize(): sizes for name, sizes in record.split_counts.items()}
    whole = "Test" if board.suite.folds == 1 else "All folds"
    return {**splits} or {whole: (*task.examples, task.n)}


def _named(task: TaskSummary, chosen: Sequence[bool]) -> str:
    return ", ".join(name for name, yes in zip(task.classes, chosen, strict=True) if yes)

"""Look up a request under another board's settings, and check that it has that board's data."""

from dataclasses import replace
from pathlib import Path

from bench.arms import ARMS
from bench.errors import BenchError, Notify
from bench.leaderboards.storage.merge import data_mismatch
from bench.runs.planning.continuing import as_on_board
from bench.runs.planning.like.encoders import entries_like
from bench.runs.planning.like.record import Recorded
from bench.runs.planning.request import Request
from bench.runs.planning.rows import suite_record
from bench.runs.planning.study import Study, look_up_with


def study_like(board: Recorded, request: Request, notify: Notify) -> Study:
    """Return the study of the board's tasks, split, protocol and precision, on new weights."""
    suite, records = board.archive.suite, [row.record for row in board.rows]
    request = replace(
        request,
        suite=request.suite or _suite(board, request),
        tasks=tuple(task.name for task in suite.tasks),
        split=suite.split_name,
        baselines=tuple(row.encoder for row in records if row.is_baseline),
        precision=request.precision or (None if request.precision_of else _precision(board)),
    )
    entries = entries_like(board, request.encoders, notify)
    # The arms come afterwards, since those that lack a corpus would be left out with only a notice.
    study = look_up_with(request, board.protocol, [], entries, notify)
    arms = [arm for arm in ARMS.values() if any(row.parsed_arm == arm for row in records)]
    # As under the built-in protocols, so that an uncased encoder finds its jobs in the cache.
    study = replace(study, arms=arms, protocol=replace(study.protocol, follows_suite=True))
    _check_data(board, study)
    _check_corpus(board, study)
    study = as_on_board(study, board.folder, notify)
    for encoder in study.encoders:
        if encoder.fingerprint == board.encoders[encoder.name].provenance.fingerprint:
            notify(f"{encoder.name} has the same weights and tokenizer as in {board.folder}.")
    return study


def _suite(board: Recorded, request: Request) -> str | None:
    """Return the value of `--suite` that made the board, or None if its notes implied the tasks."""
    own_notes = "--data" in board.options
    if own_notes and request.data is None:
        raise BenchError(
            f"--like: {board.folder} was made with --data, and a board stores no notes. "
            "Give the same ones with --data."
        )
    name = board.options.get("--suite", None if own_notes else board.archive.suite.name)
    if name is None or not name.lower().endswith(".toml"):
        return name
    for path in (Path(name), Path("tasks", name)):
        if path.is_file():
            return str(path)
    raise BenchError(
        f"--like: {board.folder} was made with the suite file {name}, which is not in this "
        "folder. Give its path with --suite."
    )


def _precision(board: Recorded) -> str:
    precision, *others = board.precisions
    if others:
        raise BenchError(
            f"--like: {board.folder} has rows in several precisions. Name one with --precision."
        )
    return precision


def _check_data(board: Recorded, study: Study) -> None:
    if problem := data_mismatch(board.archive.suite, suite_record(study)):
        used = [option for option in ("--suite", "--data", "--columns") if option in board.options]
        raise BenchError(
            f"--like: this run could not be compared with {board.folder}: {problem}. "
            + (f"Give the {' and '.join(used)} that made it. " if used else "")
            + "If the data have changed, make that board again."
        )


def _check_corpus(board: Recorded, study: Study) -> None:
    """Raise if rows pretrain, and would have no corpus, or the suite's in place of the user's."""
    rows = [row for row in board.rows if row.record.parsed_arm.stage.pretrains]
    if not rows or study.request.corpus is not None:
        return
    corpus, own = study.suite.corpus, any("--corpus" in row.options for row in rows)
    if corpus is None or (own and corpus.digest != board.archive.suite.corpus_digest):
        raise BenchError(
            f"--like: the row {rows[0].record.name} of {board.folder} was pretrained on a corpus, "
            "which a board does not store. Give it with --corpus."
        )

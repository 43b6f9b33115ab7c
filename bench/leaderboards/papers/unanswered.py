"""The questions that a board lacks the rows for, and the one line of shell that adds those rows."""

import shlex
from collections import defaultdict
from collections.abc import Iterator

from bench.leaderboards.board import Board, Question

_LISTS = ("--arms", "--baselines")


def answered(board: Board) -> Iterator[Question]:
    """Yield the questions that the board answers in part or in full, with only those parts."""
    for question in board.questions:
        if findings := tuple(each for each in question.findings if each.comparisons):
            yield question.model_copy(update={"findings": findings})


def sentence(board: Board) -> str:
    """Name what the board does not answer. Empty if it answers everything."""
    open_ = [f for question in board.questions for f in question.findings if not f.comparisons]
    topics = [each.topic[0].lower() + each.topic[1:] for each in open_]
    why = dict.fromkeys(note for each in open_ for note in each.notes)
    return " ".join([f"Not answered: {'; '.join(topics)}.", *why]) if topics else ""


def command(board: Board) -> str:
    """Return the line that adds every missing row to the board, whose folder it calls BOARD.

    Questions that need the same encoders share a run. Empty if no run could add anything.
    """
    runs: dict[tuple[str, ...], dict[str, list[str]]] = defaultdict(dict)
    for line in (f.command for question in board.questions for f in question.findings if f.command):
        words = shlex.split(line)[2:]
        pairs = list(zip(words[::2], words[1::2], strict=False))
        options = runs[tuple(value for option, value in pairs if option == "--encoder")]
        for option, value in pairs:
            values = value.split(",") if option in _LISTS else [value]
            options[option] = list(dict.fromkeys([*options.get(option, ()), *values]))
    return " && ".join(shlex.join(_words(options)) for options in runs.values())


def _words(options: dict[str, list[str]]) -> Iterator[str]:
    yield from ("bench", "run")
    for option, values in options.items():
        for value in [",".join(values)] if option in _LISTS else values:
            yield from (option, value)
    yield from ("--out", "BOARD")

"""The commands that add an encoder to a site's boards, made from those that built the boards."""

import shlex
from collections.abc import Mapping, Sequence

from bench.arms import FROZEN, ZERO, Arm
from bench.leaderboards.board import Board
from bench.leaderboards.papers import questions
from bench.leaderboards.render import opening
from bench.leaderboards.render.escaping import slug
from bench.leaderboards.site.standings import Standings

_USUAL = Arm(ZERO, FROZEN).name
_PER_ROW = ("--encoder", "--arms", "--baselines", "--train-patients")


def adding(board: Board, encoder: str, arms: Sequence[str], out: str) -> str:
    """Return the command that runs `encoder` as the rows of `board` ran, without baselines."""
    rows = sorted(board.ranked, key=lambda row: (row.arm not in arms, row.is_baseline))
    words = questions.command_words(rows[0], board.suite, board.protocol)
    for option in _PER_ROW:
        words = questions.without(words, option)
    own = ["--arms", ",".join(arms), "--baselines", "none", "--out", out]
    return shlex.join([*words[:2], "--encoder", encoder, *words[2:], *own])


def adding_to_each(boards: Mapping[str, Board], encoder: str) -> dict[str, str]:
    """Return a command for each board with a score, in its arms that need no pretraining."""
    found = {}
    for title, board in boards.items():
        used = (row for row in opening.whole_rows(board) if row.parsed_arm.stage.unchanged)
        arms = sorted({row.arm for row in used}) or [_USUAL]
        if board.ranked:
            found[title] = adding(board, encoder, arms, f"{encoder}/{slug(title)}")
    return found


def adding_clinical(boards: Mapping[str, Board], tables: Sequence[Standings]) -> tuple[str, str]:
    """Return a suite, and the command that gives its board a clinical encoder."""
    table = next((each for each in tables if each.arm == _USUAL and each.common), None)
    # The fewer patients, the sooner it is done.
    suite = min(table.common if table else boards, key=lambda name: boards[name].suite.patients)
    return suite, adding(boards[suite], questions.CLINICAL, [_USUAL], "BOARD")

"""Rewrite the tables of docs/findings.md and docs/published.md from the published leaderboards.

python -m scripts.findings
"""

import argparse
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product
from statistics import multimode

import numpy as np
from scipy.stats import kendalltau

import bench
from bench.arms import DEFAULT_MODES, choose_arms
from bench.leaderboards.board import Board, Comparison
from bench.leaderboards.render.wording import limits, number
from bench.leaderboards.site.standings import pairs_in_arm, pairs_told_apart, rows_in_arm
from scripts.publish_boards import BOARDS, PUBLISHED, Run, missing
from scripts.readme_scores import ROOT, table_line
from scripts.screen_correlation import tau_with_limits

PAGES = (ROOT / "docs" / "findings.md", ROOT / "docs" / "published.md")
Boards = Mapping[str, Board]

_ARMS = ("zero-frozen", "zero-top", "zero-unfrozen")
_STAGES = (
    *((stage, "zero") for stage in ("small", "medium", "large")),
    *(("scratch", "large"), ("learned", "large"), ("learned", "scratch")),
)
_FEWEST_FOR_TAU = 4


def published() -> dict[str, Board]:
    """Return the published boards by suite, those of real notes first."""
    found = [bench.load_board(PUBLISHED / name) for name in BOARDS if (PUBLISHED / name).exists()]
    return {b.suite.name: b for b in sorted(found, key=lambda board: board.suite.synthetic)}


def _table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    """Format a Markdown table, without the lines and columns that have only their name."""
    filled = [line for line in lines if any(line[1:])]
    kept = [at for at in range(len(header)) if at == 0 or any(line[at] for line in filled)]
    top, *body = (table_line([line[at] for at in kept]) for line in (header, *filled))
    return "".join([top, "|---" * len(kept) + "|\n", *body])


def _name(board: Board) -> str:
    return f"`{board.suite.name}`{' (synthetic)' * board.suite.synthetic}"


def _gap(board: Board, a: str, b: str) -> str:
    """Format a planned contrast, in bold if it is significant. Empty if the board lacks it."""
    for each in board.contrasts:
        if (each.a, each.b) == (a, b):
            stars = "**" * _significant(each)
            return f"{stars}{number(each.difference, signed=True)}{stars} ({limits(each)})"
    return ""


def _significant(comparison: Comparison) -> bool:
    return comparison.verdict in ("better", "worse")


def fine_tuning(boards: Boards) -> str:
    """Tabulate the gain of fine-tuning over freezing."""
    tuned = sorted({r.encoder for b in boards.values() for r in rows_in_arm(b, "zero-unfrozen")})
    lines = (
        [_name(board), *(_gap(board, f"{e}:zero-unfrozen", f"{e}:zero-frozen") for e in tuned)]
        for board in boards.values()
    )
    return _table(["Fine-tuned minus frozen", *tuned], lines)


def pretraining(boards: Boards) -> str:
    """Tabulate BERT-tiny's contrasts between stages, on the boards that pretrain."""
    pretrained = [board for board in boards.values() if board.suite.corpus_digest]
    columns = list(product(pretrained, (mode.name for mode in DEFAULT_MODES)))
    lines = (
        [
            f"`{a}` minus `{b}`",
            *(_gap(of, f"bert-tiny:{a}-{mode}", f"bert-tiny:{b}-{mode}") for of, mode in columns),
        ]
        for a, b in _STAGES
    )
    return _table(["BERT-tiny", *(f"{_name(board)}, {mode}" for board, mode in columns)], lines)


def _scores(board: Board, arm: str) -> dict[str, float]:
    return {row.encoder: row.score or 0.0 for row in rows_in_arm(board, arm)}


def _tau(a: Mapping[str, float], b: Mapping[str, float]) -> list[str]:
    """Return the shared encoders' number and their rank correlation, if there are enough."""
    if len(names := sorted(a.keys() & b.keys())) < _FEWEST_FOR_TAU:
        return ["", ""]
    first, second = (np.array([scores[name] for name in names]) for scores in (a, b))
    tau, low, high = tau_with_limits([(first, second)])
    span = (
        "no interval" if low is None or high is None else f"{number(low, 2)} to {number(high, 2)}"
    )
    p = number(float(kendalltau(first, second).pvalue))
    return [str(len(names)), f"{number(tau, 2)} ({span}), p = {p}"]


def screen(boards: Boards) -> str:
    """Count the pairs of encoders that each arm of the screen orders as fine-tuning does."""

    def agreement(board: Board, arm: str) -> str:
        cheap, tuned = _scores(board, arm), _scores(board, "zero-unfrozen")
        pairs = list(combinations(sorted(cheap.keys() & tuned.keys()), 2))
        same = sum((cheap[a] - cheap[b]) * (tuned[a] - tuned[b]) > 0 for a, b in pairs)
        return f"{same} of {len(pairs)}" if pairs else ""

    lines = (
        [
            _name(board),
            *(agreement(board, arm) for arm in _ARMS[:2]),
            *_tau(_scores(board, "zero-frozen"), _scores(board, "zero-top")),
        ]
        for board in boards.values()
    )
    agrees = (f"Pairs that `{arm}` orders as fine-tuning does" for arm in _ARMS[:2])
    return _table(["Suite", *agrees, "Encoders with both arms", "Tau between the two"], lines)


def suites(boards: Boards) -> str:
    """Tabulate the rank correlation of frozen encoders between each two suites."""
    lines = (
        [f"{_name(a)} and {_name(b)}", *_tau(_scores(a, _ARMS[0]), _scores(b, _ARMS[0]))]
        for a, b in combinations(boards.values(), 2)
    )
    return _table(["Suites", "Encoders", "Tau"], lines)


def told_apart(boards: Boards) -> str:
    """Count the pairs of encoders that each suite tells apart in each arm."""

    def count(board: Board, arm: str) -> str:
        pairs = pairs_in_arm(board, arm)
        return f"{len(pairs_told_apart(board, arm))} of {len(pairs)}" if pairs else ""

    lines = ([_name(board), *(count(board, arm) for arm in _ARMS)] for board in boards.values())
    return _table(["Pairs told apart", *(f"`{arm}`" for arm in _ARMS)], lines)


def by_precision(run: Run, used: Mapping[str, str]) -> list[tuple[Run, str | None]]:
    """Split `run` into those of one `--precision` each, given the precision of a board's rows.

    A row that has not been run takes the board's commonest. A float32 board needs no option.
    """
    if set(used.values()) <= {"float32"}:
        return [(run, None)]
    usual, parts = multimode(used.values())[0], dict[tuple[str, str], list[str]]()
    for arm, encoder in product(choose_arms(run.arms.split(",")), run.encoders):
        row, *_ = replace(run, arms=arm.name, encoders=(encoder,)).rows()
        parts.setdefault((arm.name, used.get(row, usual)), []).append(encoder)
    if len(precisions := {precision for _, precision in parts}) == 1:
        return [(run, precisions.pop())]
    return [
        (replace(run, arms=arm, encoders=tuple(encoders)), precision)
        for (arm, precision), encoders in parts.items()
    ]


def commands(boards: Boards) -> str:
    """List each board's commands, and any rows of theirs that have not been run."""

    def line(suite: str) -> list[str]:
        link = f"[`{suite}`](../leaderboards/published/{suite}/leaderboard.md)"
        left: dict[str, list[str]] = {}
        for run in missing(BOARDS[suite], PUBLISHED / suite):
            left.setdefault(f"`{run.arms}`{' curve' * bool(run.train_patients)}", []).extend(
                run.encoders
            )
        lacks = "; ".join(f"{arm} of {', '.join(names)}" for arm, names in left.items())
        rows = boards[suite].rows if suite in boards else ()
        used = {row.name: row.provenance.precision for row in rows if not row.is_baseline}
        runs = (each for run in BOARDS[suite] for each in by_precision(run, used))
        made = "<br>".join(f"`{run.command(suite, precision)}`" for run, precision in runs)
        return [link, made, lacks] if suite in boards else [f"`{suite}`", made, "All"]

    return _table(["Board", "Commands", "Rows not run yet"], map(line, BOARDS))


_TABLES: tuple[Callable[[Boards], str], ...]
_TABLES = (fine_tuning, pretraining, screen, suites, told_apart, commands)


def with_current_tables(page: str, boards: Boards) -> str:
    """Return `page` with a new table after each line such as `<!-- table: screen -->`."""
    for table in _TABLES:
        before, marker, rest = page.partition(f"<!-- table: {table.__name__} -->\n\n")
        if marker:
            _, _, after = rest.partition("\n\n")
            page = f"{before}{marker}{table(boards)}\n{after}"
    return page


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    boards = published()
    for path in PAGES:
        text = with_current_tables(path.read_text(encoding="utf-8"), boards)
        path.write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()

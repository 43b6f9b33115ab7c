"""Check that a predictions.parquet has every line that it was written with, and each once.

Rows are compared with each other when they are scored, which cannot show what all of them lack.
"""

from collections.abc import Iterable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from bench.counts import counted
from bench.errors import BenchError
from bench.leaderboards.kinds import board_kind
from bench.leaderboards.results import RowRecord, SuiteRecord


def count_examples(suite: SuiteRecord, lines: pa.Table) -> dict[str, int]:
    """Return how many examples a row's `lines` cover, by task."""
    lines = _where(lines, "seed", pc.min(lines["seed"]))
    kinds = {task.name: board_kind(task.kind) for task in suite.tasks}
    return {name: kinds[name].tested(_where(lines, "task", name)) for name in sorted(kinds)}


def check_complete(
    suite: SuiteRecord, row: RowRecord, lines: pa.Table, tested: Mapping[str, int]
) -> None:
    """Raise `BenchError` unless `lines` are all of the row's. `tested` counts a task's examples.

    For a task that is not in `tested`, a missing fold shows, and a few missing examples may not.
    """
    seeds: Iterable[int] = row.provenance.seeds or pc.unique(lines["seed"]).to_pylist() or [0]
    lines, left = lines.drop_columns(["encoder", "arm", "probabilities"]), len(lines)
    for task in suite.tasks:
        kind, of_task = board_kind(task.kind), _where(lines, "task", task.name)
        for seed in seeds:
            where = f"row {row.name}, task {task.name}, seed {seed}"
            if not len(own := _where(of_task, "seed", seed)):
                raise BenchError(f"{where} has no lines")
            left -= len(own)
            examples, folds = kind.tested(own), pc.count_distinct(own["fold"]).as_py()
            expected = tested.get(task.name) or task.split_counts.get("test", (None,))[-1]
            if folds < suite.folds and examples != expected:
                raise BenchError(f"{where} has lines for {folds} of the {suite.folds} folds")
            if expected not in (None, examples):
                found, due = counted(examples, "example"), counted(expected, "was", "were")
                raise BenchError(f"{where} has {found}, and {due} tested")
            if not kind.has_each_line_once(own):
                raise BenchError(f"{where} has lines that are missing or doubled")
    if left:
        raise BenchError(f"row {row.name} has lines of a task or a seed that it never ran")


def _where(lines: pa.Table, column: str, value: object) -> pa.Table:
    return lines.filter(pc.equal(lines[column], value))

"""Each row's calibration on each task, from its stored probabilities."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.leaderboards.board import Calibration, ReliabilityBin, Row
from bench.leaderboards.kinds import board_kind
from bench.leaderboards.results import TaskRecord
from bench.leaderboards.storage.archive import Archive
from bench.stats.calibration import binned, brier_score, calibration_error


def with_calibration(row: Row, archive: Archive) -> Row:
    """Return a complete row with its calibration. `archive` must have been decoded."""
    lines, tasks = archive.lines[row.name].select(["task", "seed", "gold", "probabilities"]), {}
    for task in archive.suite.tasks:
        found = _calibration(lines.filter(pc.equal(lines["task"], task.name)), task)
        tasks[task.name] = row.tasks[task.name].model_copy(update={"calibration": found})
    return row.model_copy(update={"tasks": tasks})


def _calibration(lines: pa.Table, task: TaskRecord) -> Calibration | None:
    """Return None unless each line has a probability for each class. An entity has none."""
    kind, stored = board_kind(task.kind), lines["probabilities"]
    classes = pa.array(kind.line_classes(task))
    lengths = pc.list_value_length(stored).fill_null(0).to_numpy()
    values = pc.list_flatten(stored).to_numpy().astype(np.float64)
    if (lengths != len(classes)).any() or not ((values >= 0) & (values <= 1)).all():
        return None
    probabilities, gold = values.reshape(len(lines), -1), pc.index_in(lines["gold"], classes)
    gold, seeds = gold.to_numpy(), lines["seed"].to_numpy()
    stated, came_true = kind.claims(probabilities, gold)
    by_seed = [binned(stated[seeds == seed], came_true[seeds == seed]) for seed in np.unique(seeds)]
    return Calibration(
        brier=brier_score(probabilities, gold),
        error=float(np.mean([calibration_error(bins) for bins in by_seed])),
        bins=tuple(
            ReliabilityBin(n=int(n), stated=round(sum_ / n, 4), observed=round(hits / n, 4))
            for n, sum_, hits in np.sum(by_seed, axis=0).T
            if n
        ),
    )

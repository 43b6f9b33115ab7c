"""From a request to a plan. Whatever can be found wrong without training is found here."""

import shutil
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
from rich.filesize import decimal

from bench.errors import Notify, located
from bench.leaderboards.results import SCHEMA, Results
from bench.leaderboards.storage.store import check_addable
from bench.runs.jobs.cache import Cache
from bench.runs.jobs.job import Job
from bench.runs.jobs.planned_row import PlannedRow
from bench.runs.planning.continuing import as_on_board
from bench.runs.planning.gpu_sharing import may_share
from bench.runs.planning.like.record import read_recorded
from bench.runs.planning.like.rows import check_fresh, rows_like
from bench.runs.planning.like.study import study_like
from bench.runs.planning.ordering import PendingRow, cheapest_first, job_seconds
from bench.runs.planning.request import Request
from bench.runs.planning.resources import Resources
from bench.runs.planning.rows import baseline_row, encoder_rows, suite_record
from bench.runs.planning.study import Study, look_up
from bench.tasks.suite import Suite
from bench.training.fast.linear import uses_onednn

_BESIDE_JOBS = 20.0
"""Seconds for starting workers, and for scoring and drawing the board."""
_LIBRARIES = 600_000_000
"""Bytes that a process takes with torch and transformers loaded."""
_KERNELS = 700_000_000
"""Bytes that oneDNN keeps in each worker, for a kernel of each shape that it has seen."""


@dataclass(frozen=True)
class Plan:
    """A checked run that is ready to execute: its rows, its pending jobs and its resources."""

    suite: Suite
    blank: Results
    """Every planned row, none of them complete."""
    pending: list[PendingRow]
    out: Path
    cache: Cache
    resources: Resources
    keep_weights: Path | None
    study: Study

    @property
    def seconds(self) -> float:
        """The estimated wall-clock time."""
        return self.wall_clock(job_seconds(self.pending))

    def wall_clock(self, jobs: Collection[float]) -> float:
        """Return the time of a run whose `jobs` take these seconds. Each has but one worker."""
        return _BESIDE_JOBS + max([sum(jobs) / self.resources.speedup, *jobs])

    @property
    def memory(self) -> int:
        """The estimated peak, in bytes, of all the run's processes together, on a GPU or not."""
        largest = _largest_job(self.pending) + _KERNELS * uses_onednn()
        workers = self.resources.workers
        return workers * largest + (workers + (workers > 1)) * _LIBRARIES

    @property
    def disk(self) -> int:
        """The bytes that the cache will gain, its small entries aside."""
        return sum(max(job.disk() - self.cache.written(job.key), 0) for job in self._jobs())

    def _jobs(self) -> Collection[Job]:
        return {key: job for item in self.pending for key, job in item.jobs.items()}.values()


def make_plan(request: Request, notify: Notify) -> Plan:
    """Check `request` against its notes, encoders and board, and return its plan."""
    deadline = request.time_limit and time.time() + request.time_limit
    like = read_recorded(request.like) if request.like else None
    study = study_like(like, request, notify) if like else look_up(request, notify)
    out = request.out or Path("leaderboards", f"{study.suite.name}-{study.protocol.name}")
    if like:
        rows = list(rows_like(like, study, notify))
        check_fresh(out, like, rows, study.cache)
    else:
        study = as_on_board(study, out, notify)
        rows = _every_row(study, notify)
    records, none = tuple(row.record for row in rows), pd.DataFrame(columns=SCHEMA.names)
    protocol = study.protocol.record_with(arm.mode for arm in study.arms)
    blank = Results(suite_record(study), protocol, records, none)
    check_addable(out, blank)
    if request.keep_weights:
        _make_private_folder(request.keep_weights)
    pending = cheapest_first([row for row in rows if row.training], study.cache)
    if request.time_limit:
        _check_limit(request.time_limit, pending, notify)
    resources = replace(
        study.resources, runtime=replace(study.resources.runtime, deadline=deadline)
    )
    job_bytes = _largest_job(pending) if may_share(study.encoders, study.suite.tasks) else None
    resources = resources.fitted(request, sum(item.seconds for item in pending), job_bytes)
    keep = request.keep_weights
    plan = Plan(study.suite, blank, pending, out, study.cache, resources, keep, study)
    if plan.disk > (free := shutil.disk_usage(study.cache.root).free):
        notify(
            f"warning: the cache will gain about {decimal(plan.disk)}, and its disk has "
            f"{decimal(free)} free. Name another with --cache, or run `bench cache prune`."
        )
    return plan


def _largest_job(pending: Sequence[PendingRow]) -> int:
    return max((job.memory() for item in pending for job in item.jobs.values()), default=0)


def _every_row(study: Study, notify: Notify) -> list[PlannedRow]:
    sizes = study.request.train_patients
    rows = [baseline_row(study, name, n) for name in study.baselines for n in sizes]
    return rows + [row for each in study.encoders for row in encoder_rows(study, each, notify)]


def _check_limit(limit: float, pending: Sequence[PendingRow], notify: Notify) -> None:
    """Warn of a job that cannot finish in time, nor stop halfway and go on."""
    whole = [job for item in pending for job in item.jobs.values() if not job.resumable]
    if (longest := max((job.seconds() for job in whole), default=0)) > limit:
        notify(
            f"warning: one job takes about {longest:,.0f} s and cannot be resumed, so its row "
            "will not finish under this --time-limit, however often it is run."
        )


def _make_private_folder(folder: Path) -> None:
    """Create `folder` for its owner alone, since weights can memorise notes."""
    with located(f"{folder}: cannot hold weights"):
        folder.mkdir(0o700, parents=True, exist_ok=True)

"""What is left to do for each row, and the order to do it in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bench.runs.jobs.cache import Cache
from bench.runs.jobs.job import Job
from bench.runs.jobs.planned_row import PlannedRow


@dataclass(frozen=True, eq=False)
class PendingRow:
    """A row, with the work that the cache still lacks for it."""

    row: PlannedRow
    jobs: dict[str, Job]
    """Those that the cache lacks, by key, each after the jobs that it needs."""
    seconds: float
    """The estimate for the jobs that no earlier row has."""


def cheapest_first(rows: Sequence[PlannedRow], cache: Cache) -> list[PendingRow]:
    """Order `rows` so that each costs least on top of the rows before it."""
    cached: dict[str, bool] = {}
    left = {row: missing_jobs(row.goals, cache, cached) for row in rows}
    cost = {key: job.seconds() for jobs in left.values() for key, job in jobs.items()}
    pending = []
    while left:
        costs = {row: sum(cost[key] for key in jobs) for row, jobs in left.items()}
        row = min(costs, key=costs.__getitem__)
        pending.append(PendingRow(row, left.pop(row), costs[row]))
        cost |= dict.fromkeys(pending[-1].jobs, 0.0)
    return pending


def job_seconds(pending: Iterable[PendingRow]) -> list[float]:
    """Return the estimate for each job of these rows, a shared one once."""
    jobs = {key: job for item in pending for key, job in item.jobs.items()}
    return [job.seconds() for job in jobs.values()]


def missing_jobs(goals: Iterable[Job], cache: Cache, cached: dict[str, bool]) -> dict[str, Job]:
    """Return the uncached jobs that lead to `goals`. A cached job's needs are left out."""
    missing: dict[str, Job] = {}
    for job in goals:
        if job.key not in cached:
            cached[job.key] = cache.has(job.key)
        if not cached[job.key]:
            missing |= missing_jobs(job.needs, cache, cached) | {job.key: job}
    return missing

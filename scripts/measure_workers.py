"""How many trainings a minute the device finishes, by the number of workers that share it."""

import argparse
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from tabulate import tabulate

from bench.errors import ignore
from bench.runs.execution.local import Executor, InProcess, Processes
from bench.runs.jobs.job import Job, job_key
from bench.runs.planning.plan import make_plan
from bench.runs.planning.request import Request


def seconds(executor: Executor, jobs: list[Job]) -> float:
    """Start `jobs` together, and return the time until the last has ended."""
    started = time.monotonic()
    for future in [executor.submit(job) for job in jobs]:
        if failure := future.result():
            sys.exit(failure.message)
    return time.monotonic() - started


def copies(job: Job, count: int, name: object) -> list[Job]:
    """Return the same work under `count` keys, so that the cache has none of it."""
    return [replace(job, key=job_key("predictions", name, number)) for number in range(count)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default="bert-base-cased")
    parser.add_argument("--arm", default="zero-unfrozen")
    parser.add_argument("--task", required=True, help="of ophthalmology; its first fold is timed")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 4, 8, 12])
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        request = Request(
            (options.encoder,),
            arms=(options.arm,),
            tasks=(options.task,),
            baselines=("none",),
            out=Path(folder, "board"),
            cache=Path(folder, "cache"),
        )
        plan = make_plan(request, ignore)
        (_, job), *_ = plan.pending[0].row.training
        runtime, most = replace(plan.resources.runtime, threads=1), max(options.workers)
        seconds(InProcess(plan.cache, runtime), job.closure()[:-1])
        with closing(Processes(plan.cache, [runtime] * most)) as workers:
            seconds(workers, copies(job, most, "starting the workers"))
            times = {n: seconds(workers, copies(job, n, n)) for n in options.workers}
    table = [(count, taken, 60 * count / taken) for count, taken in times.items()]
    sys.stdout.write(f"{runtime.machine}. The plan gives one training {job.seconds():.1f} s.\n")
    sys.stdout.write(tabulate(table, ("workers", "seconds", "trainings a minute"), floatfmt=".1f"))
    sys.stdout.write("\n")


if __name__ == "__main__":
    main()

"""What a run tells the person who waits for it: the plan, and how far it has come."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from rich.filesize import decimal
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from tabulate import tabulate

from bench.cli.console import err, notify
from bench.cli.durations import format_duration
from bench.counts import counted
from bench.runs.execution.execute import OnProgress
from bench.runs.planning.cheaper import cheaper_ways
from bench.runs.planning.gpu_sharing import GAIN_OF_SHARING
from bench.runs.planning.plan import Plan
from bench.runs.planning.precision import cpu_has_bfloat16

_LONG = 3600
_SECONDS_BETWEEN_LINES = 60


def describe_plan(plan: Plan) -> str:
    """Return the plan as text: the suite, the hardware, each row's time, memory and disk."""
    suite, resources, runtime = plan.suite, plan.resources, plan.resources.runtime
    examples = sum(len(task.labels) for task in suite.tasks)
    seen: set[str] = set()
    table = []
    for item in plan.pending:
        cost = format_duration(item.seconds / resources.speedup) if item.jobs else "cached"
        table.append((item.row.record.name, str(len(item.jobs.keys() - seen)), cost))
        seen.update(item.jobs)
    table += [(row.name, "0", row.status) for row in plan.blank.rows if row.status == "unsupported"]
    hardware = f"the cluster's {runtime.kind}" if resources.cluster else runtime.hardware
    caveat = ", if each worker were this machine's CPU" if resources.cluster else ""
    lines = [
        f"Suite {suite.name}{' (synthetic notes)' if suite.synthetic else ''}: "
        f"{counted(len(suite.tasks), 'task')}, {examples:,} examples, {suite.patients:,} patients. "
        f"Protocol {plan.blank.protocol.name}.",
        f"On {hardware} in {runtime.precision}: {counted(resources.workers, 'worker')} "
        f"of {counted(runtime.threads, 'thread')}.",
        "",
        tabulate(
            table,
            headers=("row", "jobs", "estimate"),
            colalign=("left", "right", "right"),
            disable_numparse=True,
        ),
        "",
        f"Estimated time: {format_duration(plan.seconds)}{caveat}."
        if seen
        else "Nothing is left to train.",
    ]
    if seen:
        disk = f", and {decimal(plan.disk)} in the cache" if plan.disk else ""
        lines.append(f"It needs about {decimal(plan.memory)} of memory{disk}.")
    if plan.seconds > _LONG:
        lines += ["That is long. Cheaper ways:", *(f"  {way}" for way in _cheaper(plan))]
    return "\n".join(lines)


def _cheaper(plan: Plan) -> Iterator[str]:
    if plan.study.request.like:
        yield "give --like a board with fewer arms or tasks"
    else:
        yield from _other_settings(plan)
    kind = plan.resources.runtime.kind
    yield "--time-limit 1h does the cheapest rows first, and a rerun goes on from there"
    if kind == "cpu":
        yield "a GPU is used without asking, where there is one"
    elif 0 < plan.resources.gpus < (gpus := torch.cuda.device_count()):
        yield f"--device cuda --workers {GAIN_OF_SHARING * gpus} uses all {gpus} GPUs"


def _other_settings(plan: Plan) -> Iterator[str]:
    for option, seconds in cheaper_ways(plan, notify):
        yield f"{option} takes about {format_duration(seconds)}"
    runtime = plan.resources.runtime
    if runtime.arithmetic == ("cpu", "float32") and cpu_has_bfloat16():
        yield "--precision auto uses this CPU's bfloat16 instructions"
    if plan.blank.protocol.name == "paper":
        yield "--protocol quick keeps every task and fold, with smaller budgets"
    if plan.blank.protocol.name != "smoke":
        yield "--protocol smoke proves the set-up on a few patients"


@contextmanager
def showing_progress() -> Iterator[OnProgress]:
    """Yield a callback that shows progress: a bar on a terminal, or a line a minute in a log."""
    text = TextColumn("{task.description}", markup=False)
    columns = (BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), text)
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        task, printed = bar.add_task("starting", total=1), time.monotonic()

        def on_progress(share: float, doing: str) -> None:
            nonlocal printed
            bar.update(task, completed=share, description=doing)
            if not err.is_terminal and time.monotonic() - printed > _SECONDS_BETWEEN_LINES:
                notify(f"{share:4.0%} {doing}")
                printed = time.monotonic()

        yield on_progress

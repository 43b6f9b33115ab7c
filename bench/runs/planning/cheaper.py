"""Cheaper runs that answer part of what a long one asks, each with its estimated time."""

from collections.abc import Iterator
from dataclasses import replace

from bench.arms import choose_arms
from bench.encoders.conformance import Encoder
from bench.encoders.huggingface import HuggingFaceAdapter
from bench.errors import Notify
from bench.runs.planning.ordering import cheapest_first, job_seconds
from bench.runs.planning.plan import Plan
from bench.runs.planning.rows import encoder_rows

_SMALLER, _ITS_LAYER_WEIGHTS = "minilm", 6 * 12 * 384**2
_WORTH_NAMING = 0.8
_Way = tuple[str, list[float]]
"""An option, and the seconds of each job that it leaves."""


def cheaper_ways(plan: Plan, notify: Notify) -> list[tuple[str, float]]:
    """Return options that would shorten the run, with the seconds that each alone would leave."""
    ways = [*_fewer_arms(plan, notify), *_smaller_encoder(plan)] if plan.study.encoders else []
    ways += _one_task(plan)
    timed = ((option, plan.wall_clock(jobs)) for option, jobs in ways)
    return [way for way in timed if way[1] < _WORTH_NAMING * plan.seconds]


def _fewer_arms(plan: Plan, notify: Notify) -> Iterator[_Way]:
    words = ("zero-frozen", "screen", "zero")
    study = replace(plan.study, arms=choose_arms(words))
    planned = {item.row.record.name: item.row for item in plan.pending}
    rows = [
        planned.get(row.record.name, row)  # A planned row has been timed already.
        for encoder in study.encoders
        for row in encoder_rows(study, encoder, notify, repeat=False)
    ]
    for word in words:
        own = [row for row in rows if row.record.parsed_arm in choose_arms([word])]
        yield f"--arms {word}", job_seconds(cheapest_first(own, plan.cache))


def _smaller_encoder(plan: Plan) -> Iterator[_Way]:
    """Scale the largest encoder's time by the weights in its layers, so nothing is downloaded."""
    largest = max(plan.study.encoders, key=_layer_weights)
    if _layer_weights(largest) > 2 * _ITS_LAYER_WEIGHTS:
        own = (item for item in plan.pending if item.row.record.encoder == largest.name)
        share = _ITS_LAYER_WEIGHTS / _layer_weights(largest)
        yield f"--encoder {_SMALLER}", [share * seconds for seconds in job_seconds(own)]


def _layer_weights(encoder: Encoder) -> int:
    if not isinstance(encoder.adapter, HuggingFaceAdapter):
        return 0
    return encoder.parameters - encoder.width * int(encoder.adapter.checkpoint.config.vocab_size)


def _one_task(plan: Plan) -> Iterator[_Way]:
    """Take the task of median size. Pretraining costs the same for one task as for all."""
    tasks = sorted(plan.suite.tasks, key=lambda task: len(task.labels))
    task = tasks[len(tasks) // 2]
    share = len(task.labels) / sum(len(each.labels) for each in tasks)
    work: dict[str, float] = {}
    for item in plan.pending:
        shares = dict.fromkeys((job.key for job in item.row.stage), 1.0)
        shares |= {job.key: float(cell.task is task) for cell, job in item.row.training}
        work |= {key: job.seconds() * shares.get(key, share) for key, job in item.jobs.items()}
    yield f"--tasks {task.name}", list(work.values())

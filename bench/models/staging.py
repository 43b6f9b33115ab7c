"""Take a study's one encoder through its stage, by the cached jobs that `bench run` plans."""

from collections.abc import Iterable

from bench.encoders.huggingface import HuggingFaceAdapter
from bench.errors import BenchError, Notify
from bench.runs.jobs.inputs import Model
from bench.runs.jobs.job import Job, perform
from bench.runs.jobs.planned_row import PlannedRow
from bench.runs.planning.ordering import missing_jobs
from bench.runs.planning.rows import encoder_rows
from bench.runs.planning.study import Study


class StageFailedError(BenchError):
    """A job on the way to the stage's weights failed."""


def plan_row(study: Study, notify: Notify) -> tuple[PlannedRow, Model]:
    """Return the row of the study's one encoder and arm, and the encoder after its stage.

    Raise `BenchError` if the arm is unsupported, or if the result could not be saved without code.
    """
    (encoder,), (arm,) = study.encoders, study.arms
    if not isinstance(encoder.adapter, HuggingFaceAdapter) or encoder.entry.trust_remote_code:
        raise BenchError(
            f"{encoder.name} runs Python code of its own, and a saved model holds no code. Name a "
            "Hugging Face checkpoint of a built-in architecture."
        )
    (row,) = encoder_rows(study, encoder, notify)
    if row.model is None:
        unable = arm.stage.pretrains and encoder.cannot_pretrain
        what = f"the stage {arm.stage.name}" if unable else f"the arm {arm.name}"
        raise BenchError(f"{encoder.name} cannot take {what}. {row.record.notices[-1]}")
    return row, row.model


def perform_missing(study: Study, goals: Iterable[Job], notify: Notify) -> None:
    """Run the jobs that the cache lacks on the way to `goals`, in this process."""
    for job in missing_jobs(goals, study.cache, {}).values():
        notify(f"{study.encoders[0].name}: {job.title}")
        if failure := perform(study.cache, job.key, job.work, study.resources.runtime):
            raise StageFailedError(f"{job.title}: {failure.message} {failure.detail}".strip())

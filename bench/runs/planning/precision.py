"""Choose the precision of a run's arithmetic. Weights and the optimiser's state stay float32."""

from dataclasses import replace
from pathlib import Path
from typing import cast, get_args

import torch

from bench.errors import BenchError, Notify
from bench.leaderboards.storage.archive import Archive, read_archive
from bench.runs.jobs.job import Workspace, job_key, perform
from bench.runs.planning.study import Study
from bench.training.runtime import Precision
from bench.training.timing import bfloat16_gain

_WORTHWHILE = 1.2
"""A smaller gain could be the timing's noise."""


def with_precision(study: Study, board: Archive | None, notify: Notify) -> Study:
    """Return `study` in the precision that it asks for, or else that of the `board` it adds to."""
    request, runtime = study.request, study.resources.runtime
    if request.precision in get_args(Precision):
        chosen = cast(Precision, request.precision)
    elif request.precision_of:
        chosen = _required(request.precision_of)
    elif board and len(own := board.precisions()) == 1:
        chosen = cast(Precision, next(iter(own)))
        if chosen != runtime.precision:
            notify(f"The board's rows are in {chosen}, and so are the new ones.")
    elif request.precision == "auto" and runtime.kind == "cpu" and not study.resources.cluster:
        chosen = "bfloat16" if cpu_has_bfloat16() and _is_faster(study) else "float32"
    else:
        return study  # The device's own: bfloat16 on a GPU that has it, and float32 elsewhere.
    here = runtime.kind == "cpu" and not study.resources.cluster
    if chosen == "bfloat16" and here and not cpu_has_bfloat16():
        notify(
            "warning: this CPU has no bfloat16 instructions, so they are emulated, which is slow. "
            "--precision float32 is faster here."
        )
    resources = replace(study.resources, runtime=replace(runtime, precision=chosen))
    return replace(study, resources=resources)


def cpu_has_bfloat16() -> bool:
    """Say whether this CPU multiplies bfloat16 numbers natively."""
    if torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    # On x86 oneDNN says yes to emulation too; on Arm it asks for the instructions.
    built = torch.backends.mkldnn.is_available()
    return bool(built and torch.ops.mkldnn._is_mkldnn_bf16_supported())


def _required(folder: Path) -> Precision:
    found = read_archive(folder).precisions()
    if len(found) != 1:
        held = "rows in several precisions" if found else "no encoder's row"
        raise BenchError(f"--precision-of: {folder} has {held}. Name one with --precision.")
    return cast(Precision, next(iter(found)))


def _is_faster(study: Study) -> bool:
    """Say whether bfloat16 is faster for the largest encoder, which takes most of the time.

    The answer is cached, so that a resumed run cannot choose otherwise and start again.
    """
    if not study.encoders:
        return False
    encoder = max(study.encoders, key=lambda each: each.parameters)
    key = job_key("precision", encoder.fingerprint)

    def work(space: Workspace) -> dict[str, float]:
        return {"gain": bfloat16_gain(encoder.adapter.model(), space.runtime)}

    failed = perform(study.cache, key, work, study.resources.runtime)
    return not failed and study.cache.record(key)["gain"] > _WORTHWHILE

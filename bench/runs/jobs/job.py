"""A job: one unit of work whose result is cached under a hash of all that changes it."""

import errno
import pickle
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import BaseModel

from bench.digests import digest
from bench.errors import BenchError, debug_traceback, describe
from bench.runs.jobs.cache import KEY_DIGITS, Cache
from bench.training.determinism import used_kernel_fallback
from bench.training.runtime import Runtime, TimeLimitError
from bench.training.stepping import DivergedError

ALGORITHM = 1
"""Raise this with any change to the code that changes a job's result."""

_LIBRARIES = ("torch", "transformers", "tokenizers", "numpy", "scikit-learn")


@dataclass(frozen=True)
class Workspace:
    """What a job works with. `out` becomes its cache entry; `scratch` survives interruptions."""

    cache: Cache
    runtime: Runtime
    out: Path
    scratch: Path


Work = Callable[[Workspace], dict[str, Any] | None]
"""Writes its files to `out`, and returns what else is worth recording."""


@dataclass(frozen=True, eq=False)
class Job:
    """A unit of work, with its cache key and the jobs that must finish first."""

    key: str
    title: str
    work: Work = field(repr=False)
    needs: tuple["Job", ...] = ()
    seconds: Callable[[], float] = float
    """Estimates the job's time. It may time the encoder, so only pending jobs are asked."""
    holds_notes: bool = False
    """Whether it carries notes, and so runs in the main process. Others carry only cache keys."""
    disk: Callable[[], int] = int
    """Gives the bytes that its cache entry will take, for the jobs whose entries are large."""
    memory: Callable[[], int] = int
    """Estimates the bytes that its model takes at the peak. It may time the encoder too."""
    resumable: bool = False
    """Whether it goes on from where it was interrupted, and does not start again."""

    def closure(self) -> list["Job"]:
        """Return all the jobs that this one depends on, and then itself."""
        return [*(job for need in self.needs for job in need.closure()), self]


@dataclass(frozen=True)
class Failure:
    """Why a job did not finish."""

    kind: Literal["error", "lost", "time", "disk", "cluster"]
    message: str
    """Goes on the board."""
    detail: str = ""
    """For the user alone, since it may name their files. Under `--debug` it may quote a note."""

    @property
    def halts(self) -> bool:
        """Whether the run should stop, because every other job would fail the same way."""
        return self.kind in ("time", "disk", "cluster")


LOST = Failure("lost", "Its worker died. Out of memory, perhaps: try fewer --workers.")


class JobError(Exception):
    """Carries a failure from the process in which it happened."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


def job_key(kind: str, *identity: object) -> str:
    """Return a cache key: the `kind` of job, and a hash of `ALGORITHM` and of `identity`."""
    parts = [
        part.model_dump(mode="json", exclude_defaults=True) if isinstance(part, BaseModel) else part
        for part in identity
    ]
    return f"{kind}-{digest(ALGORITHM, kind, parts)[:KEY_DIGITS]}"


@cache
def library_versions() -> dict[str, str]:
    """Return the installed versions of the libraries that can change a result."""
    return {name: version(name) for name in ("clinical-encoder-bench", *_LIBRARIES)}


def perform(cache: Cache, key: str, work: Work, runtime: Runtime) -> Failure | None:
    """Run a job and cache its result. Return its failure, if any, which holds no note text."""

    def make(out: Path, scratch: Path) -> dict[str, Any]:
        runtime.check_time()
        started = time.monotonic()
        found = carry_out(work, Workspace(cache, runtime, out, scratch))
        return {
            "seconds": time.monotonic() - started,
            "versions": library_versions(),
            "device": runtime.hardware,
            "machine": runtime.machine,
            "precision": runtime.precision,
            **found,
        }

    try:
        cache.fill(key, make, waiting=runtime.check_time)
    except Exception as error:
        return failure_of(error)
    return None


def carry_out(work: Work, space: Workspace) -> dict[str, Any]:
    """Call `work` under its runtime's settings, and return its record."""
    with space.runtime.applied():
        found = work(space) or {}
        if space.runtime.kind == "cuda" and used_kernel_fallback():
            return {**found, "unrepeatable": True}
        return found


def failure_of(error: Exception) -> Failure:
    """Turn an exception into a `Failure` whose message is safe to put on a board."""
    if isinstance(error, JobError):
        return error.failure
    failure = _classify(error)
    if whole := debug_traceback(error):
        return replace(failure, detail=f"{failure.detail}\n{whole}")
    return failure


def pickling_failure(what: str, error: BaseException) -> Failure:
    """Return the failure of a job that never reached its work. `what` begins the message."""
    # These name modules and classes. Others may come from any code, and quote anything.
    safe = isinstance(error, ImportError | AttributeError | pickle.PicklingError)
    detail = f"{error if safe else ''}\n{debug_traceback(error)}".strip()
    return Failure("error", f"{what}: {describe(error)}.", detail)


def _classify(error: Exception) -> Failure:
    if isinstance(error, TimeLimitError):
        return Failure("time", "The time limit passed. The same command goes on from here.")
    if isinstance(error, torch.OutOfMemoryError):
        return Failure("error", "The GPU ran out of memory. Try fewer --workers, or a larger GPU.")
    if disk_is_full(error):
        return Failure(
            "disk",
            "The disk that holds the cache is full. Finished work is kept: free some space "
            "(`bench cache show` has ours) and run the same command again.",
        )
    if isinstance(error, BenchError) and not isinstance(error, DivergedError):
        return Failure("error", "Its notes or its encoder could not be read.", str(error))
    return Failure("error", describe(error))


def disk_is_full(error: Exception) -> bool:
    """Return whether a write failed for lack of space, or of quota."""
    codes = (errno.ENOSPC, errno.EDQUOT)
    # safetensors reports the code only inside its message, and numpy not at all.
    signs = [f"os error {code})" for code in codes]
    signs += [" requested and ", "Not enough free space"] if isinstance(error, OSError) else []
    return getattr(error, "errno", None) in codes or any(sign in str(error) for sign in signs)

"""Where jobs run: in this process, or in worker processes on this machine."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import Protocol

from bench.runs.execution.worker import Worker
from bench.runs.jobs.cache import Cache
from bench.runs.jobs.job import Failure, Job, perform
from bench.training.runtime import Runtime


class Executor(Protocol):
    """Runs jobs, and answers each with None or with its `Failure`."""

    @property
    def slots(self) -> int:
        """How many jobs it can have in flight."""

    def submit(self, job: Job) -> Future[Failure | None]: ...

    def close(self) -> None:
        """Stop at once. Jobs in flight keep what they have saved, and finished ones are whole."""


class InProcess:
    """An `Executor` that runs each job in this process, as it is submitted."""

    slots = 1

    def __init__(self, cache: Cache, runtime: Runtime) -> None:
        self.cache, self.runtime = cache, runtime

    def submit(self, job: Job) -> Future[Failure | None]:
        future: Future[Failure | None] = Future()
        future.set_result(perform(self.cache, job.key, job.work, self.runtime))
        return future

    def close(self) -> None:
        """Do nothing, since no job is in flight once `submit` has returned."""


class Processes:
    """An `Executor` with a worker process for each runtime."""

    def __init__(self, cache: Cache, runtimes: Sequence[Runtime]) -> None:
        self.cache, self.slots = cache, len(runtimes)
        self._runtimes = {Worker(runtime.threads): runtime for runtime in runtimes}
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        for worker in self._runtimes:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(self.slots)

    def submit(self, job: Job) -> Future[Failure | None]:
        worker = self._idle.get()
        worker.start()
        return self._threads.submit(self._ask, worker, job)

    def close(self) -> None:
        for worker in self._runtimes:
            worker.kill()
        self._threads.shutdown()
        for worker in self._runtimes:
            worker.stop()

    def _ask(self, worker: Worker, job: Job) -> Failure | None:
        call = partial(perform, self.cache, job.key, job.work, self._runtimes[worker])
        try:
            return worker.ask(call)
        finally:
            self._idle.put(worker)

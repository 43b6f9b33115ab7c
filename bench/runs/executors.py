"""Where jobs run: in this process, or in worker processes on this machine."""

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Protocol

from bench.runs.cache import Cache
from bench.runs.job import Failure, Job, perform
from bench.training.runtime import Runtime

LOST = Failure("lost", "Its worker died. Out of memory, perhaps: try fewer --workers.")


class Executor(Protocol):
    @property
    def slots(self) -> int:
        """How many jobs it can have in flight."""

    def submit(self, job: Job) -> Future[Failure | None]: ...

    def close(self) -> None:
        """Stop at once. Jobs in flight are lost, and nothing else is."""


class InProcess:
    slots = 1

    def __init__(self, cache: Cache, runtime: Runtime) -> None:
        self.cache, self.runtime = cache, runtime

    def submit(self, job: Job) -> Future[Failure | None]:
        future: Future[Failure | None] = Future()
        future.set_result(perform(self.cache, job.key, job.work, self.runtime))
        return future

    def close(self) -> None:
        """Nothing is in flight once `submit` has returned."""


class Processes:
    """Not multiprocessing's pools: those run the user's script again in each worker, lose every
    job in flight when one worker dies, and outlive a parent that is killed."""

    def __init__(self, cache: Cache, runtimes: Sequence[Runtime]) -> None:
        self.slots = len(runtimes)
        self._workers = [_Worker(cache, runtime) for runtime in runtimes]
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(self.slots)

    def submit(self, job: Job) -> Future[Failure | None]:
        worker = self._idle.get()
        worker.start()
        return self._threads.submit(self._ask, worker, job)

    def close(self) -> None:
        for worker in self._workers:
            if worker.process:
                worker.process.kill()
        self._threads.shutdown()
        for worker in self._workers:
            worker.stop()

    def _ask(self, worker: "_Worker", job: Job) -> Failure | None:
        try:
            return worker.ask(job)
        finally:
            self._idle.put(worker)


class _Worker:
    def __init__(self, cache: Cache, runtime: Runtime) -> None:
        self.cache, self.runtime = cache, runtime
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if self.process is None:
            threads = dict.fromkeys(
                ("OMP_NUM_THREADS", "RAYON_NUM_THREADS"), str(self.runtime.threads)
            )
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "bench.runs.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, **threads, "PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # Ctrl-C is the parent's to handle.
            )

    def ask(self, job: Job) -> Failure | None:
        assert self.process and self.process.stdin and self.process.stdout  # noqa: PT018
        try:
            pickle.dump((self.cache, job.key, job.work, self.runtime), self.process.stdin)
            self.process.stdin.flush()
            answer: Failure | None = pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.stop()
            return LOST
        return answer

    def stop(self) -> None:
        if self.process:
            with suppress(BrokenPipeError), self.process:
                self.process.kill()
            self.process = None

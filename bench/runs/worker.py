"""A worker process: jobs arrive on standard input, and answers leave on standard output."""

import os
import pickle
import sys
import threading
from queue import SimpleQueue
from typing import Any


def main() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # An adapter may print.

    from bench.runs.job import perform
    from bench.training.fast.allocator import keep_freed_memory

    keep_freed_memory()
    orders: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(orders,), daemon=True).start()
    while True:
        pickle.dump(perform(*orders.get()), answers)
        answers.flush()


def _listen(orders: SimpleQueue[Any]) -> None:
    """The pipe closes when the parent ends, however it ends, and this process goes with it."""
    try:
        while True:
            orders.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()

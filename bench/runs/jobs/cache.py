"""The store of finished jobs: a folder per key, which appears whole or not at all.

It holds note text and weights, so it is readable by its owner only.
"""

import json
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from bench.digests import file_digest
from bench.errors import BenchError, located

KEY_DIGITS = 32
"""A key is a kind of job, a dash, and this many hexadecimal digits."""

LASTING = "lasting"
"""A subfolder of a job's scratch folder. Its files outlive an interruption, and join the entry."""

_RECORD = "record.json"
_MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Stored:
    """A cache entry's size and last use, whether it is finished or not."""

    key: str
    size: int
    used: float
    """In seconds since the epoch."""
    finished: bool

    @property
    def kind(self) -> str:
        return self.key.rpartition("-")[0]


@dataclass(frozen=True)
class Cache:
    """A cache folder, which several runs may use at once."""

    root: Path

    def create(self) -> None:
        """Make the cache's folders, if they are missing."""
        with located(f"{self.root}: cannot hold the cache"):
            if not self.root.exists():
                self.root.mkdir(0o700, parents=True, exist_ok=True)
                (self.root / ".gitignore").write_text("*\n")
            # The root may be a folder that the user shares; what we put in it is ours to close.
            for name in ("jobs", "drafts", "locks", "downloads"):
                (self.root / name).mkdir(0o700, exist_ok=True)

    def downloads(self) -> Path:
        """Return the folder for suites' downloads, making it if need be."""
        self.create()
        return self.root / "downloads"

    def path(self, key: str) -> Path:
        return self.root / "jobs" / key

    def has(self, key: str) -> bool:
        """Return whether the entry is there and undamaged, and mark it as just used."""
        try:
            whole = json.loads((self.path(key) / _MANIFEST).read_bytes()) == _digests(
                self.path(key).iterdir()
            )
            os.utime(self.path(key))
        except (OSError, ValueError):
            return False
        return bool(whole)

    def record(self, key: str) -> dict[str, Any]:
        """Return what a job recorded, or nothing if its entry has been pruned."""
        try:
            return dict(json.loads((self.path(key) / _RECORD).read_bytes()))
        except (OSError, ValueError):
            return {}

    def fill(
        self, key: str, make: Callable[[Path, Path], dict[str, Any]], waiting: Callable[[], None]
    ) -> None:
        """Make the entry, unless another run does so first. `waiting` may raise, to give up.

        `make` gets the folder that becomes the entry, and one that outlives an interruption.
        """
        with self._locked(key, waiting):
            if self.has(key):
                return
            scratch = self.root / "drafts" / key
            out = scratch / "out"
            shutil.rmtree(out, ignore_errors=True)
            out.mkdir(parents=True)
            try:
                (out / _RECORD).write_text(json.dumps(make(out, scratch)))
                # Hashing gigabytes takes a while, so they are moved only afterwards.
                lasting = [path for path in (scratch / LASTING).glob("*") if path.is_file()]
                (out / _MANIFEST).write_text(json.dumps(_digests([*out.iterdir(), *lasting])))
                for path in lasting:
                    path.rename(out / path.name)
                shutil.rmtree(self.path(key), ignore_errors=True)
                out.rename(self.path(key))
            finally:
                shutil.rmtree(out, ignore_errors=True)
            shutil.rmtree(scratch)

    def written(self, key: str) -> int:
        """Return how many bytes of an unfinished entry are on disk already."""
        with suppress(FileNotFoundError):  # Another run may be finishing it.
            files = (self.root / "drafts" / key / LASTING).glob("*")
            return sum(path.stat().st_size for path in files if path.is_file())
        return 0

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Yield a private folder, and then remove it. If the process is killed, `prune` does."""
        folder = self.root / "drafts" / f"scratch-{uuid.uuid4().hex[:KEY_DIGITS]}"
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder)

    def contents(self) -> list[Stored]:
        """List every finished and unfinished entry."""
        if not (self.root / "jobs").is_dir():
            raise BenchError(f"{self.root}: not a cache. Name one with --cache.")
        found = []
        for name in ("jobs", "drafts"):
            for folder in (self.root / name).glob(f"*-{'[0-9a-f]' * KEY_DIGITS}"):
                with suppress(FileNotFoundError):  # A run may be at work here.
                    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
                    found.append(Stored(folder.name, size, folder.stat().st_mtime, name == "jobs"))
        return found

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Block `prune` during a run, whose jobs need the entries of earlier jobs."""
        lock = self._lock(f"run-{uuid.uuid4().hex}")
        try:
            with lock:
                yield
        finally:
            Path(lock.lock_file).unlink(missing_ok=True)

    def prune(self, before: float, room: float) -> list[Stored]:
        """Remove entries unused since `before`, then the oldest until `room` bytes are left."""
        contents = sorted(self.contents(), key=lambda stored: stored.used)
        for path in (self.root / "locks").glob("run-*"):
            try:
                with self._lock(path.name).acquire(timeout=0):
                    path.unlink(missing_ok=True)
            except Timeout:
                raise BenchError(f"A run is using {self.root}. Prune it afterwards.") from None
        size, removed = sum(stored.size for stored in contents), []
        for stored in contents:
            if stored.used < before or size > room:
                # A cluster's worker may still be writing it, after its run was stopped.
                with suppress(Timeout), self._lock(stored.key).acquire(timeout=0):
                    shutil.rmtree(
                        self.root / ("jobs" if stored.finished else "drafts") / stored.key
                    )
                    size -= stored.size
                    removed.append(stored)
        return removed

    def _lock(self, key: str) -> FileLock:
        return FileLock(self.root / "locks" / key)

    @contextmanager
    def _locked(self, key: str, waiting: Callable[[], None]) -> Iterator[None]:
        lock = self._lock(key)
        while True:
            with suppress(Timeout):
                lock.acquire(timeout=0)
                break
            waiting()
            time.sleep(0.1)
        try:
            yield
        finally:
            lock.release()


def _digests(files: Iterable[Path]) -> dict[str, str]:
    return {path.name: file_digest(path) for path in files if path.name != _MANIFEST}

"""Write a model's folder atomically, replacing nothing but an earlier model of the same sort."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.digests import file_digest
from bench.errors import BenchError
from bench.files import unfinished
from bench.models.manifest import CARD, MANIFEST, SCORES, stated_manifest


def check_replaceable(folder: Path, manifest: str = MANIFEST) -> None:
    """Raise `BenchError` unless `folder` is absent, empty, or holds only an earlier model.

    `manifest` names the file in which such a model lists its other files.
    """
    if not folder.exists():
        return
    if not folder.is_dir():
        raise BenchError(f"{folder}: is a file. --out names a folder for the model.")
    if Path.cwd().is_relative_to(folder.resolve()):
        raise BenchError(f"{folder}: holds the working folder. Give the model one of its own.")
    stated = stated_manifest(folder, manifest)
    unlisted = [manifest, CARD, *[SCORES] * (manifest == MANIFEST)]  # A checkpoint has no scores.
    ours = {*unlisted, *stated["sha256"]} if stated else set()
    if others := sorted(path.name for path in folder.iterdir() if path.name not in ours):
        raise BenchError(
            f"{folder}: holds '{others[0]}', which this command did not write. Choose another "
            "--out, or move it."
        )


def file_digests(folder: Path) -> dict[str, str]:
    """Return the SHA-256 of each file in `folder`, by name, for its manifest."""
    return {path.name: file_digest(path) for path in sorted(folder.iterdir())}


@contextmanager
def replacing(folder: Path, manifest: str = MANIFEST) -> Iterator[Path]:
    """Yield a folder, closed to other users, that becomes `folder` if the block ends well."""
    check_replaceable(folder, manifest)
    target = folder.resolve()
    with unfinished(target) as partial:
        old = partial.with_suffix(".old")
        partial.mkdir(0o700)
        try:
            yield partial
            for path in partial.iterdir():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            check_replaceable(folder, manifest)
            if target.exists():
                target.rename(old)
            partial.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)
            shutil.rmtree(old, ignore_errors=True)

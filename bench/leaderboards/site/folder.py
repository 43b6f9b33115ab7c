"""A site's folder. Writing to it replaces the files of an earlier site, and never any others."""

import json
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from bench.digests import file_digest
from bench.errors import BenchError
from bench.files import atomic, locked, write_text
from bench.leaderboards.results import Record
from bench.leaderboards.storage.archive import parse

MANIFEST = "site.json"
_WAY_OUT = "Choose another folder with --out."


class _Manifest(Record):
    site_files: dict[str, tuple[str, ...]]
    """The SHA-256 of each file that a site wrote; while it is replaced, the old and the new."""


def check_folder(out: Path, boards: Sequence[Path]) -> None:
    """Raise unless `out` lies apart from `boards`, and is new, empty or an earlier site."""
    for board in boards:
        a, b = out.resolve(), board.resolve()
        if a.is_relative_to(b) or b.is_relative_to(a):
            raise BenchError(
                f"{out} and the board {board} must not lie one in the other. {_WAY_OUT}"
            )
    _own_files(out)


def is_site(folder: Path) -> bool:
    """Return whether `bench site` has written to `folder`."""
    path = folder / MANIFEST
    with suppress(BenchError, OSError):
        return bool(parse(_Manifest, path.read_bytes(), path))
    return False


def replace_site(out: Path, built: Path) -> None:
    """Copy the site in `built` to `out`, and remove what an earlier one had and it has not."""
    paths = sorted(path for path in built.rglob("*") if path.is_file())
    new = {path.relative_to(built).as_posix(): (file_digest(path),) for path in paths}
    out.mkdir(parents=True, exist_ok=True)
    with locked(out / ".lock"):
        old = _own_files(out)
        if taken := [name for name in new if name not in old and (out / name).exists()]:
            raise BenchError(
                f"{out / taken[0]} is no part of the site, and would be lost. {_WAY_OUT}"
            )
        # First, so that whatever a kill leaves behind is known to be the site's.
        _record(out, {name: (*old.get(name, ()), *new.get(name, ())) for name in old | new})
        for name in new:
            with atomic(out / name) as partial:
                shutil.copyfile(built / name, partial)
        for name in old.keys() - new.keys():
            (out / name).unlink()
            with suppress(OSError):  # At the first folder that holds anything.
                for parent in Path(name).parents[:-1]:
                    (out / parent).rmdir()
        _record(out, new)


def _own_files(out: Path) -> dict[str, tuple[str, ...]]:
    """Return the files of the earlier site in `out`. Raise if one has been changed since."""
    if out.exists() and not out.is_dir():
        raise BenchError(f"{out} is not a folder. {_WAY_OUT}")
    if not (path := out / MANIFEST).is_file():
        # Hidden files, such as a checkout's .git, are no sign of other contents.
        if out.exists() and any(not each.name.startswith(".") for each in out.iterdir()):
            raise BenchError(f"{out} holds files, and is no site of `bench site`. {_WAY_OUT}")
        return {}
    try:
        listed = parse(_Manifest, path.read_bytes(), path).site_files
    except BenchError:
        raise BenchError(f"{path} is not as `bench site` writes it. {_WAY_OUT}") from None
    inside = (name for name in listed if (out / name).resolve().is_relative_to(out.resolve()))
    own = {name: listed[name] for name in inside if (out / name).is_file()}
    for name, digests in own.items():
        if file_digest(out / name) not in digests:
            raise BenchError(
                f"{out / name} has changed since `bench site` wrote it. Move it away or delete it, "
                "or choose another folder with --out."
            )
    return own


def _record(out: Path, files: Mapping[str, Sequence[str]]) -> None:
    write_text(out / MANIFEST, json.dumps({"format": 1, "site_files": files}, indent=1) + "\n")

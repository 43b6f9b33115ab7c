"""Write files that hold the user's text: readable by their owner only, and outside any board."""

import csv
import io
import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from bench.errors import BenchError
from bench.files import check_output, unfinished
from bench.leaderboards.render.escaping import cell
from bench.leaderboards.site.folder import is_site
from bench.leaderboards.storage.archive import BOARD, read_archive

# Where the list separator is a semicolon, Excel starts a cell after each, even inside quotes.
_BEFORE_FORMULA = re.compile(r';(?="*[=+\-@])')


def check_private(
    path: Path, suffixes: Collection[str], inputs: Iterable[Path], option: str = "--out"
) -> None:
    """Raise `BenchError` unless `path` has one of `suffixes`, and is in no input, board or site."""
    if path.suffix.lower() not in suffixes:
        raise BenchError(f"{path}: {option} names a file that ends in {' or '.join(suffixes)}")
    check_output(path, path.suffix.lower(), inputs, option)
    if warning := shared_folder_warning(path):
        raise BenchError(f"{warning} Give {option} a path outside it.")


def shared_folder_warning(path: Path) -> str | None:
    """Say which board or site a file of note text at `path` would be inside, if any."""
    # Whoever copies a board may follow its links, so a link into or out of one counts too.
    spelled = Path(os.path.normpath(path.absolute()))
    places = (path.resolve(), path.parent.resolve() / path.name, spelled)
    for folder in dict.fromkeys(folder for place in places for folder in place.parents):
        if what := "board" if _is_board(folder) else "site" * is_site(folder):
            return (
                f"{path}: that is inside the {what} {folder}, which is made to be shared, and "
                "this file holds text from your notes."
            )
    return None


def _is_board(folder: Path) -> bool:
    if (folder / BOARD).is_file():
        return True
    with suppress(BenchError):
        return bool(read_archive(folder))
    return False


def write_private(path: Path, content: bytes) -> None:
    """Write `content` atomically, to a file that only its owner can read at any time."""
    with unfinished(path) as partial:
        partial.touch(0o600)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)


def spreadsheet(lines: Iterable[Sequence[object]]) -> bytes:
    """Return CSV in which no text is a formula, with the mark by which Excel knows UTF-8.

    A plain reader takes that mark for part of the first heading, so no script should need it.
    """
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [_BEFORE_FORMULA.sub("; ", cell(each)) if isinstance(each, str) else each for each in line]
        for line in lines
    )
    return text.getvalue().encode("utf-8-sig", "replace")

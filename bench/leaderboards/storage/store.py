"""A board's folder: what may be added to it, and writing it so that a kill leaves it usable."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from bench.digests import file_digest
from bench.errors import BenchError, describe
from bench.files import locked, write_text
from bench.leaderboards.board import Board, Statistics
from bench.leaderboards.methods import files as methods
from bench.leaderboards.render import figures as drawings
from bench.leaderboards.render import latex, markdown, page, spreadsheet
from bench.leaderboards.render.page.downloads import with_figures
from bench.leaderboards.render.page.links import PAGE, Site
from bench.leaderboards.results import Results
from bench.leaderboards.scoring.build import build_board
from bench.leaderboards.storage.archive import (
    BOARD,
    PREDICTIONS,
    Archive,
    from_results,
    parse,
    read_archive,
    write_archive,
)
from bench.leaderboards.storage.merge import disagreement, merge, mismatch
from bench.leaderboards.storage.metrics import check_metrics, measure
from bench.stats.verdicts import MARGIN

_RENDERINGS: dict[str, Callable[[Board], str]] = {
    "leaderboard.md": markdown.document,
    "leaderboard.csv": spreadsheet.document,
    "tables.md": markdown.paper_tables,
    "tables.tex": latex.paper_tables,
}
_FILES = (PREDICTIONS, BOARD, PAGE, *_RENDERINGS, *drawings.FILES)
_WAY_OUT = "Choose another folder with --out."


def load_board(folder: str | os.PathLike[str]) -> Board:
    """Read a leaderboard that `bench run` or `bench report` wrote.

    Args:
        folder: The board's folder.

    Raises:
        BenchError: If the folder holds no board, a damaged one, or one of a later format.
    """
    folder = Path(folder)
    if not (folder / PREDICTIONS).is_file():
        if not (folder / BOARD).is_file():
            raise BenchError(f"{folder}: not a board, since it has no {BOARD}.")
        return parse(Board, (folder / BOARD).read_bytes(), folder / BOARD)
    if (folder / BOARD).is_file():
        board = parse(Board, (folder / BOARD).read_bytes(), folder / BOARD)
        if board.predictions_digest == file_digest(folder / PREDICTIONS):
            return board
    # A run was killed between two files, or is between them now.
    return build_board(read_archive(folder))


def check_addable(folder: Path, results: Results) -> None:
    """Raise, before any training, what `add_results` would raise after it."""
    _refuse_mismatch(folder, _stored(folder), from_results(results))
    check_metrics(results.suite)


def add_results(folder: Path, results: Results, *, figures: bool = True) -> Board:
    """Merge `results` into the board in `folder`, which is made if need be."""
    new = from_results(results)
    with _locked(folder):
        stored = _stored(folder)
        _refuse_mismatch(folder, stored, new)
        new = measure(new, stored)
        merged = merge(stored, new) if stored else new
        board = _up_to_date(folder, stored) if stored and merged == stored else None
        if board is None:
            board = _write(folder, merged, stored, "jackknife", MARGIN)
        if figures:
            _add_figures(folder, board)
    return board


def report(
    sources: Sequence[Path],
    out: Path | None,
    statistics: Statistics = "jackknife",
    margin: float = MARGIN,
) -> Board:
    """Merge the boards in `sources` and `out` into one, and write it to `out` if that is given."""
    merged = read_archive(sources[0])
    for source in sources[1:]:
        archive = read_archive(source)
        if problem := mismatch(archive, merged) or disagreement(archive, merged):
            raise BenchError(f"{source} cannot be merged with the boards before it: {problem}.")
        merged = merge(merged, archive)
    if out is None:
        return build_board(merged, statistics, margin)
    with _locked(out):
        if stored := _stored(out, known=merged):
            if problem := mismatch(stored, merged) or disagreement(stored, merged):
                raise BenchError(f"Cannot add to the board in {out}: {problem}. {_WAY_OUT}")
            merged = merge(stored, merged)
        board = _write(out, merged, stored, statistics, margin)
        _add_figures(out, board)
    return board


def is_part_of(folder: Path, path: Path) -> bool:
    """Return whether writing to `path` would replace a file of the board in `folder`."""
    return path.resolve() in {(folder / name).resolve() for name in (*_FILES, *methods.RENDERINGS)}


def replace_board(folder: Path, archive: Archive) -> Board:
    """Replace the board in `folder` with `archive`, dropping its rows. For a gate's baseline."""
    with _locked(folder):
        return _write(folder, archive, _stored(folder, "Choose another."), "jackknife", MARGIN)


def write_for_site(
    folder: Path, archive: Archive, statistics: Statistics, margin: float, site: Site
) -> Board:
    """Write a whole board into a new `folder`, with a page that links to the rest of `site`."""
    board = _write(folder, archive, None, statistics, margin, site)
    _add_figures(folder, board)
    return board


def _add_figures(folder: Path, board: Board) -> None:
    """Draw the figures that `folder` lacks, and offer them on its page."""
    drawings.write_missing(folder, board)
    before = (folder / PAGE).read_text(encoding="utf-8", errors="replace")
    if (after := with_figures(before, drawings.drawn(folder, board))) != before:
        write_text(folder / PAGE, after)


def _stored(folder: Path, way_out: str = _WAY_OUT, known: Archive | None = None) -> Archive | None:
    """Read the board that is about to be written over, if any. `known` saves a second read."""
    _check_writable(folder, way_out)
    if not (folder / PREDICTIONS).exists():
        if present := [name for name in _FILES if (folder / name).exists()]:
            raise BenchError(
                f"{folder} has no {PREDICTIONS}, so it is not a board that can be added to, and "
                f"{', '.join(present)} would be overwritten. {way_out}"
            )
        return None
    if known and known.digest == file_digest(folder / PREDICTIONS):
        return known
    try:
        return read_archive(folder)
    except BenchError as error:
        raise BenchError(f"{error} {way_out}") from None


def _check_writable(folder: Path, way_out: str) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise BenchError(f"{nearest} is not a folder that can be written to. {way_out}")


def _refuse_mismatch(folder: Path, stored: Archive | None, new: Archive) -> None:
    if stored and (problem := mismatch(stored, new)):
        raise BenchError(f"Cannot add to the board in {folder}: {problem}. {_WAY_OUT}")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder / ".lock"):
            yield
    except OSError as error:
        raise BenchError(f"{folder}: the board could not be written: {describe(error)}.") from None


def _up_to_date(folder: Path, stored: Archive) -> Board | None:
    """Return the written board if all of its text files show `stored`, and otherwise None."""
    texts = (BOARD, PAGE, *_RENDERINGS, *methods.RENDERINGS)
    if not all((folder / name).is_file() for name in texts):
        return None
    try:
        board = parse(Board, (folder / BOARD).read_bytes(), folder / BOARD)
    except BenchError:
        return None
    if any(of.constant_folds is None for row in board.rows for of in row.tasks.values()):
        return None  # An earlier release wrote it, without some of the marks.
    shows = (board.predictions_digest, board.statistics, board.margin)
    return board if shows == (stored.digest, "jackknife", MARGIN) else None


def _write(
    folder: Path,
    archive: Archive,
    stored: Archive | None,
    statistics: Statistics,
    margin: float,
    site: Site | None = None,
) -> Board:
    # Built first, so that predictions which cannot be scored never replace those that can.
    board = build_board(replace(archive, digest=""), statistics, margin)
    # Figures are slow and drawn last, so a figure that exists must be of the present numbers.
    for name in drawings.FILES:
        (folder / name).unlink(missing_ok=True)
    if archive != stored:
        write_archive(folder, archive)
    board = board.model_copy(update={"predictions_digest": file_digest(folder / PREDICTIONS)})
    texts = {name: render(board) for name, render in (_RENDERINGS | methods.RENDERINGS).items()}
    for name, text in {**texts, PAGE: page.document(board, texts, site)}.items():
        # A user may have put their own methods beside a board that did not write these yet.
        path, guarded = folder / name, name in methods.RENDERINGS
        if not (guarded and path.exists()) or methods.MARKER.encode() in path.read_bytes():
            write_text(path, text)
    # Last, since its digest vouches for the other files.
    write_text(folder / BOARD, board.model_dump_json(indent=1) + "\n")
    return board

"""Which figures a board has, and writing them. Matplotlib is imported only to draw one."""

import io
import warnings
from pathlib import Path

from bench.files import atomic
from bench.leaderboards.board import Board
from bench.leaderboards.render.calibration import calibrated_tasks

_FORMATS = ("svg", "png")
_NAMES: tuple[str, ...] = (
    "pretraining-size",
    "loss-curves",
    "contrasts",
    "roc-curves",
    "label-histogram",
)
_NAMES += ("learning-curves", "reliability")
FILES = tuple(f"figures/{name}.{suffix}" for name in _NAMES for suffix in _FORMATS)


def names(board: Board) -> list[str]:
    """Return the names of the figures that this board has the rows for."""
    whole = [row for row in board.ranked if not row.train_patients]
    possible = (
        any(row.parsed_arm.stage.continues and row.pretraining.sequences for row in whole),
        any(row.pretraining.curve for row in board.ranked),
        bool(board.contrasts),
        any(0 < size < task.n for task in board.document_tasks for size in task.examples),
        bool(board.document_tasks),
        bool(board.curves),
        bool(calibrated_tasks(board)),
    )
    return [name for name, has_rows in zip(_NAMES, possible, strict=True) if has_rows]


def files(board: Board) -> list[str]:
    """Return the paths of the board's figures within its folder, once they are drawn."""
    return [f"figures/{name}.{suffix}" for name in names(board) for suffix in _FORMATS]


def drawn(folder: Path, board: Board) -> dict[str, bytes]:
    """Return the SVG of each of the board's figures that `folder` has, by name."""
    paths = {name: folder / "figures" / f"{name}.svg" for name in names(board)}
    return {name: path.read_bytes() for name, path in paths.items() if path.is_file()}


def write_missing(folder: Path, board: Board) -> None:
    """Draw and write the board's figures that `folder` lacks."""
    for name in names(board):
        paths = [folder / "figures" / f"{name}.{suffix}" for suffix in _FORMATS]
        if not all(path.exists() for path in paths):
            for path, content in zip(paths, _draw(name, board), strict=True):
                with atomic(path) as partial:
                    partial.write_bytes(content)


def _draw(name: str, board: Board) -> list[bytes]:
    import matplotlib.style

    from bench.leaderboards.render import figure_style
    from bench.leaderboards.render.figures import label_plots, plots

    plot = {
        "pretraining-size": plots.pretraining_size,
        "loss-curves": plots.loss_curves,
        "contrasts": plots.forest,
        "roc-curves": label_plots.roc_curves,
        "label-histogram": label_plots.histogram,
        "learning-curves": plots.learning_curves,
        "reliability": label_plots.reliability,
    }
    images = []
    with matplotlib.style.context(["default", figure_style.STYLE]), warnings.catch_warnings():
        # A name in a script that the font lacks is still right in the SVG, which keeps it as text.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = plot[name](board)
        for suffix in _FORMATS:
            image = io.BytesIO()
            # Without a date, the same board gives the same bytes.
            figure.savefig(image, format=suffix, metadata={"Date": None})
            images.append(image.getvalue())
    return images

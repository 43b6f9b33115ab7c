"""`bench errors`, and the options that it shares with `bench subgroups`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bench.cli import options
from bench.cli.console import notify
from bench.counts import counted

BoardArgument = Annotated[Path, Argument(metavar="BOARD", help="A board's folder.")]
DataOption = Annotated[
    Path | None,
    Option(
        metavar="PATH", help="The notes that the board was made from.", show_default="the suite's"
    ),
]
SuiteOption = Annotated[
    str | None,
    Option(metavar="NAME|FILE", help="The suite of the board's run.", show_default="the board's"),
]


def command(
    board: BoardArgument,
    row: Annotated[str, Argument(metavar="ROW", help="ENCODER:ARM")],
    out: Annotated[
        Path, Option(metavar="FILE.html|FILE.csv", help="The file to write. It holds note text.")
    ],
    data: DataOption = None,
    suite: SuiteOption = None,
    columns: options.Columns = "",
    cache: options.Cache = options.DEFAULT_CACHE,
) -> None:
    """Show a row's wrong predictions in their notes, and the likely label errors."""
    from bench.analysis.errors import page, spreadsheet
    from bench.analysis.errors.mistakes import review
    from bench.analysis.joining import join, open_board
    from bench.analysis.outputs import check_private, write_private
    from bench.runs.jobs.cache import Cache

    formats = {".html": page.document, ".csv": spreadsheet.document}
    archive = open_board(board, row)
    joined = join(archive, data, suite, options.parse_columns(columns), Cache(cache).downloads)
    check_private(out, formats, joined.inputs)
    found = review(joined, row)
    write_private(out, formats[out.suffix.lower()](found))
    notify(
        f"Wrote {counted(len(found.mistakes), 'mistake')} to {out}, with "
        f"{counted(found.label_errors, 'likely label error')}. It holds note text: keep it private."
    )

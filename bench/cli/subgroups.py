"""`bench subgroups`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from bench.cli import console, options
from bench.cli.errors import BoardArgument, DataOption, SuiteOption


def command(
    board: BoardArgument,
    by: Annotated[
        str, Option(metavar="FIELD", help="A column of the notes, or a key of their metadata.")
    ],
    data: DataOption = None,
    out: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write the table, and the plot beside it.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE.png|FILE.svg", help="Write the plot here.")
    ] = None,
    row: Annotated[
        list[str] | None, Option(metavar="ENCODER:ARM", help="Only this row. Repeatable.")
    ] = None,
    min_patients: Annotated[
        int, Option(metavar="N", help="Suppress smaller groups. At least 11.")
    ] = 11,
    suite: SuiteOption = None,
    columns: options.Columns = "",
    cache: options.Cache = options.DEFAULT_CACHE,
) -> None:
    """Score each row on groups of the notes, such as each site, and test the gaps."""
    from bench.analysis.joining import join, open_board
    from bench.analysis.outputs import check_private, write_private
    from bench.analysis.subgroups import tables
    from bench.analysis.subgroups.scores import subgroups
    from bench.runs.jobs.cache import Cache

    archive = open_board(board, *row or ())
    joined = join(archive, data, suite, options.parse_columns(columns), Cache(cache).downloads)
    if out:
        check_private(out, [".csv"], joined.inputs)
        plot = plot or out.with_suffix(".png")
    if plot:
        check_private(plot, [".png", ".svg"], joined.inputs, "--plot")
    found = subgroups(joined, by, row or (), min_patients)
    console.out.print(tables.text(joined, found, by))
    if out:
        write_private(out, tables.document(joined, found, by))
    if plot:
        from bench.analysis.subgroups.plot import image

        write_private(plot, image(joined, found, by, plot.suffix.lower()))
    written = " and ".join(str(path) for path in (out, plot) if path)
    console.notify(f"Wrote {written}" if written else "Give --out to keep the table and a plot.")

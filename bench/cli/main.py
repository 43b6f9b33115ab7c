"""The `bench` command. Commands import what they need when they run, so that help is instant."""

import sys
import traceback
from importlib import metadata
from typing import Annotated

import typer

from bench.cli import (
    annotate,
    cache,
    check,
    compare,
    convert,
    extract,
    fetch,
    fit,
    gate,
    listing,
    phenotype,
    report,
    run,
    synth,
)
from bench.cli.console import err, out
from bench.errors import BenchError, describe

# Typer's tracebacks can show local variables, and those can hold notes.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        out.print(f"clinical-encoder-bench {metadata.version('clinical-encoder-bench')}")
        raise typer.Exit


@app.callback()
def bench(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version and stop.")
    ] = False,
) -> None:
    """Benchmark text encoders on clinical notes."""


app.command()(run.run)
app.command("list")(listing.listing)
app.command()(check.check)
app.command()(fetch.fetch)
app.add_typer(cache.app, name="cache")
app.command()(report.report)
app.command()(compare.compare)
app.command()(gate.gate)
app.command()(synth.synth)
app.command()(convert.convert)
app.command()(extract.extract)
app.add_typer(annotate.app, name="annotate")
app.command()(fit.fit)
app.command()(phenotype.phenotype)


def main() -> None:
    try:
        app(prog_name="bench")
    except BenchError as error:
        err.print(f"error: {error}")
        sys.exit(2)
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            err.print(f"error: {error.filename or 'a file'}: {error.strerror}")
            sys.exit(2)
        # The frames are ours to show; the message might quote a note.
        err.print("".join(traceback.format_tb(error.__traceback__)) + describe(error))
        err.print("This is a fault in clinical-encoder-bench. Please report the lines above.")
        sys.exit(1)

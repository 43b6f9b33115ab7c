"""The `bench` command. Commands import what they need when they run, so that help is instant."""

import sys
import traceback
from importlib import import_module, metadata
from typing import Annotated

import typer

from bench.cli.console import err, escape_unencodable, out
from bench.cli.signals import sigterm_as_ctrl_c
from bench.errors import BenchError, debug_traceback, debugging, describe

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
    debug: Annotated[
        bool, typer.Option("--debug", help="Show tracebacks, which may quote notes.")
    ] = False,
) -> None:
    """Benchmark text encoders on clinical notes."""


# A command is the module of its name, with a function `command` or an `app` of subcommands.
_BENCHMARK = ("run", "list", "check", "fetch", "cache", "report", "compare", "site", "gate")
_AFTERWARDS = ("errors", "subgroups", "pretrain", "fit", "predict")
for _name in (*_BENCHMARK, *_AFTERWARDS, "synth", "convert", "extract", "annotate", "phenotype"):
    _module = vars(import_module(f"bench.cli.{_name}"))
    if "app" in _module:
        app.add_typer(_module["app"], name=_name)
    else:
        app.command(_name)(_module["command"])


def main() -> None:
    """Run the command line. Bad input exits with 2, and a fault of ours with 1."""
    escape_unencodable()
    # Taken out here, so that it may stand before or after any command.
    words = [word for word in sys.argv[1:] if word != "--debug"]
    if debug := "--debug" in sys.argv[1:]:
        err.print("warning: --debug shows tracebacks. They may quote notes, so do not share them.")
    with debugging(debug), sigterm_as_ctrl_c():
        try:
            app(words if debug else None, prog_name="bench")
        except Exception as error:
            sys.exit(_report(error))


def _report(error: Exception) -> int:
    """Print `error`, and return the exit status."""
    whole = debug_traceback(error)
    if isinstance(error, BenchError):
        err.print(f"{whole}error: {error}")
        return 2
    if isinstance(error, OSError) and error.strerror:
        err.print(f"{whole}error: {error.filename or 'a file'}: {error.strerror}")
        return 2
    # The frames are ours to show; the message might quote a note.
    err.print(whole or "".join(traceback.format_tb(error.__traceback__)) + describe(error))
    advice = "what you see without --debug" if whole else "the lines above; --debug shows more"
    err.print(f"This is a fault in clinical-encoder-bench. Please report {advice}.")
    return 1

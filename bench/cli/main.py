"""The `bench` command. Commands import what they need when they run, so that help is instant."""

import sys

import typer

from bench.cli import compare, gate, report, synth
from bench.cli.console import err
from bench.errors import BenchError

# Typer's tracebacks can show local variables, and those can hold notes.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def bench() -> None:
    """Benchmark text encoders on clinical notes."""


app.command()(report.report)
app.command()(compare.compare)
app.command()(gate.gate)
app.command()(synth.synth)


def main() -> None:
    try:
        app(prog_name="bench")
    except BenchError as error:
        err.print(f"error: {error}")
        sys.exit(2)

"""`bench synth`: write synthetic notes to a file."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from bench.cli.console import notify
from bench.counts import counted
from bench.files import check_output

Cohort = Literal["labelled", "clinic"]


def command(
    generator: Annotated[
        str, typer.Argument(help="The generator: ophthalmology, ophthalmology-transfer or head-ct.")
    ],
    out: Annotated[Path, typer.Option(help="The JSON Lines file to write.")],
    patients: Annotated[
        int, typer.Option(min=1, max=10**9, help="How many patients to simulate.")
    ] = 348,
    seed: Annotated[int, typer.Option(help="The same seed gives the same bytes.")] = 0,
    cohort: Annotated[
        Cohort, typer.Option(help="Labelled notes, or the unlabelled corpus of other patients.")
    ] = "labelled",
    content: Annotated[
        Path | None, typer.Option(help="An edited copy of the generator's content folder.")
    ] = None,
) -> None:
    """Write synthetic notes with generated labels."""
    from bench.notes.formats.jsonl import write_notes
    from bench.synthetic.generators import load_generator

    check_output(out, ".jsonl", [])
    notes = load_generator(generator, content).notes(patients, seed, cohort)
    count = write_notes(out, notes)
    notify(f"Wrote {counted(count, 'synthetic note')} of {counted(patients, 'patient')} to {out}")

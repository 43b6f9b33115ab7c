"""`bench phenotype`: run a fitted model over raw notes."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bench.cli import options
from bench.cli.console import notify
from bench.cli.console import out as stdout
from bench.cli.text_output import check_text_output
from bench.counts import counted
from bench.errors import BenchError


def command(
    model: Annotated[Path, Argument(metavar="MODEL_DIR", help="A folder from `bench fit`.")],
    notes: Annotated[Path, Argument(metavar="NOTES", help="A file or a folder of notes.")],
    out: Annotated[Path, Option(metavar="FILE.jsonl", help="Each mention and its attributes.")],
    timeline: Annotated[
        Path | None,
        Option(
            metavar="FILE.csv",
            help="The table per patient and date, if the model's suite has one.",
            show_default="FILE.timeline.csv",
        ),
    ] = None,
    columns: options.Columns = "",
    patterns: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Further patterns to extract. Repeatable.")
    ] = None,
    given_spans: Annotated[
        bool, Option("--given-spans", help="Take the notes' own spans, and extract none.")
    ] = False,
    device: options.Device = "auto",
    threads: Annotated[
        int | None, Option(metavar="N", min=1, max=1024, help="Threads to compute with.")
    ] = None,
) -> None:
    """Find mentions in notes, and give them attributes. For research only."""
    import joblib

    from bench.models.phenotyper import Phenotyper
    from bench.notes.reading import read_notes
    from bench.phenotyping.extraction.extractor import load_extractor
    from bench.phenotyping.phenotype import notices, phenotype
    from bench.training.runtime import Runtime, choose_device

    if given_spans and patterns:
        raise BenchError("Give --patterns or --given-spans, not both.")
    table = timeline or out.parent / f"{out.stem}.timeline.csv"
    inputs = [model, notes, *(patterns or ())]
    check_text_output(out, ".jsonl", inputs)
    check_text_output(table, ".csv", inputs, "--timeline")
    runtime = Runtime(*choose_device(device), threads or joblib.cpu_count())
    phenotyper = Phenotyper(model, runtime)
    read = read_notes(notes, columns=options.parse_columns(columns), notify=notify)
    if not given_spans:
        extractor = load_extractor(patterns or (), phenotyper.manifest.concepts)
        if not extractor.concepts:
            raise BenchError(
                f"{model}: no built-in pattern finds its concepts. Give it patterns with "
                "--patterns, or notes that have spans with --given-spans."
            )
        read = (replace(note, spans=extractor.spans(note.text)) for note in read)

    tally = phenotype(phenotyper, read, out, table)
    for notice in notices(phenotyper.manifest, tally):
        notify(notice)
    stdout.print(
        f"{out}: {counted(tally['mentions'], 'mention')} in {counted(tally['notes'], 'note')}, "
        f"after dropping {tally['invalid']:,} judged invalid.\n"
        f"{table}: {counted(tally['rows'], 'row')}."
    )

"""`bench predict`: run a fitted model over notes."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bench.cli import options
from bench.cli.console import notify
from bench.cli.console import out as stdout
from bench.counts import counted


def command(
    model: Annotated[Path, Argument(metavar="MODEL_DIR", help="A folder from `bench fit`.")],
    notes: Annotated[Path, Argument(metavar="NOTES", help="A file or a folder of notes.")],
    out: Annotated[
        Path, Option(metavar="FILE.jsonl", help="The notes, with predicted labels and spans.")
    ],
    columns: options.Columns = "",
    given_spans: Annotated[
        bool, Option("--given-spans", help="Classify the notes' own spans, and find no entities.")
    ] = False,
    device: options.Device = "auto",
    precision: Annotated[
        str | None,
        Option(metavar="P", help="float32 or bfloat16.", show_default="float32 on a CPU"),
    ] = None,
    threads: Annotated[
        int | None, Option(metavar="N", min=1, max=1024, help="Threads to compute with.")
    ] = None,
) -> None:
    """Predict labels, entities or the attributes of spans. For research only."""
    from bench.analysis.outputs import check_private

    check_private(out, [".jsonl"], [model, notes])
    fields = options.parse_columns(columns)

    from bench.cli.progress import showing_progress
    from bench.models.predicting.model import load_model
    from bench.models.predicting.to_file import count_notes, write_predictions

    loaded = load_model(model, device=device, precision=precision, threads=threads)
    tally = loaded.tally(given_spans)
    total = count_notes(notes, fields, tally, notify)
    notify(f"Predicting {counted(total, 'note')}.")
    with showing_progress() as show:

        def on_progress(done: int) -> None:
            show(done / total, f"{done:,} of {counted(total, 'note')}")

        write_predictions(loaded, notes, fields, out, tally, on_progress)
    for notice in tally.notices():
        notify(notice)
    spans = f", with {counted(tally.spans, 'span')}" if tally.spans else ""
    stdout.print(f"{out}: {counted(tally.notes, 'note')}{spans}.")
    notify("The file holds the notes' text, so only you can read it. Its labels are predictions.")

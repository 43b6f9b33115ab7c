"""`bench extract`: find candidate mentions in raw notes."""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli import console, options
from bench.cli.console import notify
from bench.cli.default_suite import ADVICE, suggesting_suite
from bench.cli.text_output import check_text_output
from bench.counts import counted
from bench.errors import BenchError


def command(
    notes: Annotated[Path, typer.Argument(help="The notes, in any format that bench reads.")],
    out: Annotated[Path, typer.Option(help="The JSON Lines file to write.")],
    patterns: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Your own patterns, added to ours. Repeatable."),
    ] = None,
    suite: options.Suite = None,
    columns: options.Columns = "",
) -> None:
    """Mark candidate mentions of the suite's concepts in free text and ICD-10 codes."""
    from tabulate import tabulate

    from bench.notes.formats.jsonl import write_notes
    from bench.notes.reading import read_notes
    from bench.phenotyping.extraction.counts import Counts, with_candidates
    from bench.phenotyping.extraction.extractor import load_extractor
    from bench.tasks.definition import suite_ontology

    check_text_output(out, ".jsonl", [notes, *(patterns or ())])
    ontology = suite_ontology(suite)
    with suggesting_suite(suite):
        extractor = load_extractor(patterns or (), ontology)
    if not extractor.concepts:
        raise BenchError("No built-in pattern is for this suite's concepts. Give --patterns FILE.")
    if lacking := [concept for concept in ontology if concept not in extractor.concepts]:
        notify(f"There is no pattern for {', '.join(lacking)}.")
    counts = Counts()
    raw = read_notes(notes, ontology, columns=options.parse_columns(columns), notify=notify)
    with suggesting_suite(suite):
        written = write_notes(out, with_candidates(raw, extractor, counts))

    columns_of = (counts.code_only, counts.both, counts.text_only, counts.added)
    rows = [[key, c.name, *(column[key] for column in columns_of)] for key, c in ontology.items()]
    headers = ["", "Concept", "Notes: code only", "code and text", "text only", "Spans"]
    console.out.print(tabulate(rows, headers, intfmt=","))
    for origin in extractor.added:
        if origin not in counts.origins:
            notify(f"{origin}: matched nothing in these notes")
    if suite is None and not (counts.origins or counts.kept):
        notify(f"Nothing matched. {ADVICE}")
    if counts.kept:
        notify(f"Kept the {counted(counts.kept, 'span')} that the notes already had.")
    spans = counted(counts.added.total(), "new span")
    notify(f"Wrote {counted(written, 'note')} with {spans} to {out}")

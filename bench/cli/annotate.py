"""`bench annotate`: have clinicians label spans in Excel."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bench.cli import console, options
from bench.cli.console import notify
from bench.cli.default_suite import suggesting_suite
from bench.cli.text_output import check_text_output
from bench.counts import counted
from bench.errors import BenchError

if TYPE_CHECKING:
    from bench.phenotyping.annotation.answers import Filled

app = typer.Typer(no_args_is_help=True, help="Have clinicians label spans in Excel workbooks.")

NewWorkbook = Annotated[Path, typer.Option(help="The .xlsx workbook to write. It must not exist.")]


@app.command()
def export(
    notes: Annotated[Path, typer.Argument(help="Notes with spans, as from `bench extract`.")],
    out: NewWorkbook,
    patients: Annotated[
        int | None, typer.Option(min=1, help="Take a random sample of this many patients.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same sample.")] = 0,
    unlabelled: Annotated[
        bool,
        typer.Option("--unlabelled", help="Ask only about spans without labels; keep the others'."),
    ] = False,
    suite: options.Suite = None,
    columns: options.Columns = "",
) -> None:
    """Write a workbook with a row to label for each span."""
    from bench.notes.reading import read_notes
    from bench.phenotyping.annotation.batch import new_batch, sample_patients
    from bench.phenotyping.annotation.export import refuse_existing, write_workbook
    from bench.phenotyping.annotation.guide import meanings
    from bench.tasks.definition import DEFAULT_SUITE, read_suite_definition, suite_ontology
    from bench.tasks.examples import patient_of

    check_text_output(out, ".xlsx", [notes])
    refuse_existing(out)
    ontology, named = suite_ontology(suite), options.parse_columns(columns)
    guide = read_suite_definition(suite or DEFAULT_SUITE)[1].guide
    with suggesting_suite(suite):
        read = read_notes(notes, ontology, columns=named, notify=notify)
        if patients:
            chosen = sample_patients(read, patients, seed)
            again = read_notes(notes, ontology, columns=named)
            read = (note for note in again if patient_of(note) in chosen)
        batch = new_batch(read, ontology, unlabelled, guide)
    if not any(batch.asked()):
        raise BenchError(f"{notes}: every span has labels already")
    rows = write_workbook(out, batch)
    known = meanings(ontology, guide)
    if undefined := [key for key in ontology if (key, "", "") not in known]:
        notify(
            f"The Guide sheet does not define {len(undefined):,} of the "
            f"{counted(len(ontology), 'concept')}. Add [[guide]] tables to the suite's file, so "
            "that annotators agree on them."
        )
    whole = counted(len(batch.notes), "whole note")
    notify(f"Wrote {counted(rows, 'blank row')} to label, with {whole}, to {out}")


@app.command("import")
def import_(
    workbooks: Annotated[list[Path], typer.Argument(help="One filled workbook or several.")],
    out: Annotated[Path, typer.Option(help="The JSON Lines file to write.")],
) -> None:
    """Read filled workbooks into one file of labelled notes."""
    from bench.notes.formats.jsonl import write_notes
    from bench.phenotyping.annotation.merge import labelled_notes

    check_text_output(out, ".jsonl", workbooks)
    notes = labelled_notes([_read(path) for path in workbooks])
    write_notes(out, notes)
    labelled = [bool(span.attributes) for note in notes for span in note.spans]
    notify(
        f"Wrote {counted(len(notes), 'note')} to {out}: {counted(sum(labelled), 'span')} with "
        f"labels, {labelled.count(False):,} without"
    )


@app.command()
def agree(
    a: Annotated[Path, typer.Argument(help="One annotator's workbook.")],
    b: Annotated[Path, typer.Argument(help="The other's.")],
    out: Annotated[
        Path | None, typer.Option(help="The .xlsx workbook of disagreements. It must not exist.")
    ] = None,
) -> None:
    """Give Cohen's kappa per attribute, and a workbook of the disagreements to resolve."""
    from tabulate import tabulate

    from bench.phenotyping.annotation.agreement import agreements, disagreements
    from bench.phenotyping.annotation.export import refuse_existing, write_workbook

    if out:
        check_text_output(out, ".xlsx", [a, b])
        refuse_existing(out)
    first, second = _read(a), _read(b)
    if a.samefile(b):
        raise BenchError(f"{a} is given twice. Give each annotator's own copy.")
    batch = disagreements(first, second)
    rows = [[row.attribute, row.spans, row.agreed, row.kappa] for row in agreements(first, second)]
    headers = ["Attribute", "Spans", "Agreed", "Kappa"]
    console.out.print(tabulate(rows, headers, floatfmt=".3f", intfmt=",", missingval="undefined"))
    if alone := len(first.answers.keys() ^ second.answers.keys()):
        spans = counted(alone, "span was", "spans were")
        notify(f"{spans} reviewed by one annotator only, whose labels stand.")
    if out:
        notify(
            f"Wrote {counted(write_workbook(out, batch), 'disagreement')} to {out}. It carries the "
            "other labels too, so once it is resolved, import it alone."
        )


def _read(path: Path) -> "Filled":
    from bench.phenotyping.annotation.answers import read_workbook

    book = read_workbook(path)
    done = "reviewed" if book.batch.disputes is None else "resolved"
    deleted = f", {book.deleted:,} deleted" if book.deleted else ""
    notify(f"{path}: {len(book.answers):,} of {counted(book.rows, 'row')} {done}{deleted}")
    return book

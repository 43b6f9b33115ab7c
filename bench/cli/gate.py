"""`bench gate`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from bench.cli.console import out
from bench.cli.report import fraction
from bench.errors import BenchError
from bench.files import write_text


def command(
    candidate: Annotated[Path, typer.Argument(metavar="CANDIDATE_DIR", help="The new board.")],
    baseline: Annotated[Path, typer.Argument(metavar="BASELINE_DIR", help="The board to match.")],
    margin: Annotated[
        float, typer.Option(help="Fail if a mean falls significantly more.", callback=fraction)
    ] = 0.01,
    task_margin: Annotated[
        float, typer.Option(help="Fail if a task falls significantly more.", callback=fraction)
    ] = 0.05,
    max_drop: Annotated[
        float, typer.Option(help="Fail if a mean falls more, even by chance.", callback=fraction)
    ] = 0.05,
    row: Annotated[
        list[str] | None,
        typer.Option(metavar="ENCODER:ARM", help="Gate this row and no other. Repeatable."),
    ] = None,
    summary: Annotated[Path | None, typer.Option(help="Write a Markdown summary here.")] = None,
    junit: Annotated[Path | None, typer.Option(help="Write JUnit XML here.")] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Replace the baseline with the candidate instead.")
    ] = False,
) -> None:
    """Fail if a board is worse than its baseline. Exit 0 passes, 1 fails, 2 cannot compare."""
    from bench.leaderboards import gate as rule
    from bench.leaderboards.render import gate_refusal, gate_reports, markdown
    from bench.leaderboards.storage import store

    if update and row:
        raise BenchError("--update replaces the whole baseline, so it takes no --row.")
    if update:
        out.print(markdown.summary(rule.update_baseline(candidate, baseline)))
        out.print(f"\nThis is now the baseline in {baseline}.")
        return
    for path in filter(None, (summary, junit)):
        if store.is_part_of(candidate, path) or store.is_part_of(baseline, path):
            raise BenchError(f"{path} is one of a board's own files. Choose another name.")
    margins = rule.Margins(margin, task_margin, max_drop)
    try:
        result = rule.gate(candidate, baseline, margins, row or ())
    except BenchError as error:
        # Otherwise CI would show no report, or that of an earlier run.
        cause = str(error)
        with suppress(BenchError):
            _write(
                summary, gate_refusal.pull_request_summary(cause), junit, gate_refusal.junit(cause)
            )
        raise
    out.print(gate_reports.text(result))
    _write(summary, gate_reports.pull_request_summary(result), junit, gate_reports.junit(result))
    if not result.passed:
        raise typer.Exit(1)


def _write(summary: Path | None, markdown: str, junit: Path | None, xml: str) -> None:
    """Write the reports that were asked for, and add to GitHub's job summary if there is one."""
    try:
        if summary:
            write_text(summary, markdown)
        if junit:
            write_text(junit, xml)
        if step_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            with Path(step_summary).open("a", encoding="utf-8") as file:
                file.write(markdown)
    except OSError as error:
        raise BenchError(f"{error.filename}: could not be written: {error.strerror}.") from None

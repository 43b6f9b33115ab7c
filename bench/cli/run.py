"""`bench run`: take encoders through a protocol to a leaderboard."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from bench.cli import options
from bench.cli.console import notify
from bench.cli.console import out as stdout
from bench.cli.durations import parse_duration


def command(
    encoder: options.Encoders = None,
    suite: options.Suite = None,
    data: options.Data = None,
    corpus: options.Corpus = None,
    columns: options.Columns = "",
    protocol: Annotated[
        str | None, Option(metavar="NAME|FILE", help=options.PROTOCOL_HELP, show_default="quick")
    ] = None,
    arms: Annotated[
        str, Option(metavar="LIST", help="Stages, modes and arms: zero,large-top. Or screen.")
    ] = "",
    tasks: options.Tasks = "",
    split: options.Split = None,
    train_patients: Annotated[
        str,
        Option(
            metavar="LIST",
            help="A learning curve: train on so many patients, as in 25,50,all.",
            show_default="all",
        ),
    ] = "",
    seed: Annotated[
        int | None, Option(metavar="N", help=options.SEED_HELP, show_default="0")
    ] = None,
    seeds: Annotated[
        int | None,
        Option(metavar="N", help="Average over this many retrainings.", show_default="1"),
    ] = None,
    baselines: Annotated[
        str | None, Option(metavar="LIST|none", help="Instead of the suite's baselines.")
    ] = None,
    like: Annotated[
        Path | None,
        Option(metavar="BOARD", help="Run a gate's baseline again: its rows, under its settings."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="The board's folder.", show_default="leaderboards/SUITE-PROTOCOL"
        ),
    ] = None,
    cache: options.Cache = options.DEFAULT_CACHE,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the plan and stop.")] = False,
    time_limit: Annotated[
        str | None, Option(metavar="TIME", help="Stop after 30m, say; a rerun goes on from there.")
    ] = None,
    device: options.Device = "auto",
    precision: options.Precision = None,
    precision_of: Annotated[
        Path | None, Option(metavar="BOARD", help="Take the precision of a gate's baseline, say.")
    ] = None,
    threads: Annotated[int | None, Option(metavar="N", help="Threads for each job.")] = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Jobs at once on this machine.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Send the jobs to this Dask scheduler.")
    ] = None,
    pretraining_processes: Annotated[
        int, Option(metavar="N", help="Share each pretraining among this many GPUs.")
    ] = 1,
    keep_weights: Annotated[
        Path | None, Option(metavar="DIR", help="Save each fine-tuned model here.")
    ] = None,
) -> None:
    """Take encoders through a protocol, and write a leaderboard."""
    from bench.cli.progress import describe_plan, showing_progress
    from bench.leaderboards.render.markdown import summary
    from bench.runs.execution.execute import execute
    from bench.runs.planning.plan import make_plan
    from bench.runs.planning.request import Request
    from bench.training.fast.allocator import keep_freed_memory

    keep_freed_memory()
    limit = None if time_limit is None else parse_duration(time_limit)
    parsed = {"encoders": tuple(encoder or ()), "columns": options.parse_columns(columns)}
    plan = make_plan(Request.from_options(locals() | parsed | {"time_limit": limit}), notify)
    if dry_run:
        stdout.print(describe_plan(plan))
        return
    notify(describe_plan(plan))
    try:
        with showing_progress() as on_progress:
            finished = execute(plan, notify, on_progress)
    except KeyboardInterrupt:
        notify("Interrupted. Finished jobs are kept, and the same command goes on from here.")
        raise Exit(130) from None
    stdout.print(summary(finished.board))
    notify(f"The board is in {plan.out}")
    raise Exit(1 if finished.failed else 0)

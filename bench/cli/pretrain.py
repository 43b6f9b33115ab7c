"""`bench pretrain`: pretrain an encoder on notes, and save it as a Hugging Face checkpoint."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from bench.cli import options
from bench.cli.console import notify
from bench.cli.console import out as stdout
from bench.cli.durations import format_duration, parse_duration


def command(
    encoder: Annotated[str, Option(metavar="E", help="A registry name, a Hub id or a folder.")],
    out: Annotated[Path, Option(metavar="DIR", help="The checkpoint's folder.")],
    corpus: options.Corpus = None,
    stage: Annotated[
        str, Option(metavar="NAME", help="small, medium, large, scratch or learned.")
    ] = "large",
    protocol: options.Protocol = "quick",
    suite: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE", help="Leave out this suite's labelled patients, as a run does."
        ),
    ] = None,
    data: Annotated[
        Path | None, Option(metavar="PATH", help="Labelled notes, whose patients are left out.")
    ] = None,
    tasks: Annotated[
        str, Option(metavar="LIST", help="The run's --tasks, if they add a task to --data's.")
    ] = "",
    columns: options.Columns = "",
    seed: options.Seed = 0,
    cache: options.Cache = options.DEFAULT_CACHE,
    time_limit: Annotated[
        str | None, Option(metavar="TIME", help="Stop after 30m, say; a rerun goes on from there.")
    ] = None,
    device: options.Device = "auto",
    precision: options.Precision = None,
    threads: Annotated[int | None, Option(metavar="N", help="Threads to train with.")] = None,
    pretraining_processes: Annotated[
        int, Option(metavar="N", help="Share the pretraining among this many GPUs.")
    ] = 1,
) -> None:
    """Pretrain an encoder on notes as a stage does, and save the checkpoint."""
    from bench.models.folder import check_replaceable
    from bench.models.manifest import CARD
    from bench.models.pretraining.card import inflation_warning, loss_summary
    from bench.models.pretraining.checkpoint import RECORD, write_checkpoint
    from bench.models.pretraining.plan import plan_pretraining
    from bench.models.staging import StageFailedError
    from bench.runs.planning.request import Request
    from bench.training.fast.allocator import keep_freed_memory

    keep_freed_memory()
    check_replaceable(out, RECORD)
    limit = None if time_limit is None else parse_duration(time_limit)
    parsed = {"encoders": (encoder,), "columns": options.parse_columns(columns), "workers": 1}
    request = Request.from_options(locals() | parsed | {"time_limit": limit})
    plan = plan_pretraining(request, stage, notify)
    if seconds := plan.seconds:
        notify(f"Estimated time: {format_duration(seconds)} for all of the protocol's steps.")
    try:
        pretraining = write_checkpoint(plan, out, notify)
    except StageFailedError as error:
        notify(f"No checkpoint was written. {error}")
        raise Exit(1) from None
    except KeyboardInterrupt:
        notify("Interrupted. The same command goes on from here.")
        raise Exit(130) from None
    stdout.print(loss_summary(pretraining))
    notify(f"warning: {inflation_warning(plan.study)}")
    notify(f"The checkpoint is in {out}. Weights can memorise notes: read its {CARD} first.")

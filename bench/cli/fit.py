"""`bench fit`: train one encoder on a suite's tasks, and save it as a model."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from bench.cli import options
from bench.cli.console import notify
from bench.cli.console import out as stdout


def command(
    encoder: Annotated[str, Option(metavar="E", help="A registry name, a Hub id or a folder.")],
    out: Annotated[Path, Option(metavar="MODEL_DIR", help="The model's folder.")],
    arm: Annotated[
        str, Option(metavar="STAGE-MODE", help="What happens before training, and during it.")
    ] = "zero-unfrozen",
    suite: options.Suite = None,
    data: options.Data = None,
    corpus: options.Corpus = None,
    columns: options.Columns = "",
    protocol: options.Protocol = "quick",
    tasks: options.Tasks = "",
    split: options.Split = None,
    separate: Annotated[
        bool, Option("--separate", help="Train span tasks one by one, as all others are.")
    ] = False,
    seed: options.Seed = 0,
    cache: options.Cache = options.DEFAULT_CACHE,
    device: options.Device = "auto",
    precision: options.Precision = None,
    threads: Annotated[int | None, Option(metavar="N", help="Threads to train with.")] = None,
) -> None:
    """Train an encoder on all of a suite's tasks, and save it for `bench predict`."""
    from bench.models.card import score_table
    from bench.models.fit import fit
    from bench.models.folder import check_replaceable
    from bench.models.manifest import CARD
    from bench.models.staging import StageFailedError
    from bench.runs.planning.request import Request
    from bench.training.fast.allocator import keep_freed_memory
    from bench.training.stepping import DivergedError

    keep_freed_memory()
    check_replaceable(out)
    parsed = {"encoders": (encoder,), "arms": (arm,), "columns": options.parse_columns(columns)}
    request = Request.from_options(locals() | parsed | {"workers": 1})
    try:
        scores = fit(request, out, separate=separate, notify=notify)
    except (StageFailedError, DivergedError) as error:
        notify(f"Training failed, and nothing was saved. {error}")
        raise Exit(1) from None
    stdout.print(score_table(scores))
    notify(f"The model is in {out}. Weights can memorise notes: read its {CARD} before sharing it.")

"""`bench run` as a function."""

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from typing import TYPE_CHECKING

from bench.errors import Notify, ignore
from bench.leaderboards.board import Board
from bench.runs.execution.execute import execute
from bench.runs.planning.plan import make_plan
from bench.runs.planning.request import Request

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict
    from pandas import DataFrame

StrPath = str | PathLike[str]


def run(
    encoders: StrPath | Sequence[StrPath] = (),
    *,
    suite: StrPath | None = None,
    data: "StrPath | DataFrame | Dataset | DatasetDict | None" = None,
    corpus: "StrPath | DataFrame | Dataset | DatasetDict | None" = None,
    columns: Mapping[str, str] | None = None,
    protocol: StrPath | None = None,
    arms: str | Sequence[str] = (),
    tasks: str | Sequence[str] = (),
    split: str | None = None,
    train_patients: int | str | Sequence[int | str] = (),
    seed: int | None = None,
    seeds: int | None = None,
    baselines: str | Sequence[str] | None = None,
    like: StrPath | None = None,
    out: StrPath | None = None,
    cache: StrPath = ".bench",
    time_limit: float | None = None,
    device: str | None = None,
    precision: str | None = None,
    precision_of: StrPath | None = None,
    threads: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    pretraining_processes: int = 1,
    keep_weights: StrPath | None = None,
    notify: Notify = ignore,
) -> Board:
    """Take encoders through a protocol, write the leaderboard, and return it.

    Args:
        encoders: One or several registry names, Hub ids or folders. `NAME=SOURCE` names the rows.
            With none, only the `baselines` run.
        suite: A suite's name or its TOML file. `ophthalmology`, unless `data` is given.
        data: Labelled notes: a path, a pandas DataFrame, or a `Dataset` or `DatasetDict` of
            `datasets`. Without `suite`, their attributes and labels are the tasks.
        corpus: Unlabelled notes to pretrain on, in any of those forms.
        columns: Your names for our fields, such as `{"text": "BODY", "patient": "MRN"}`.
        protocol: `smoke`, `quick` (the default), `paper`, or a TOML file that extends one of them.
        arms: Stages, modes, arms or `screen`, as a list or with commas. Empty for the first
            paper's twelve.
        tasks: Only these tasks.
        split: `folds`, `single`, `given`, `by=FIELD` or `after=DATE`. By default the suite's, or
            else the protocol's.
        train_patients: The sizes of a learning curve, such as `[25, 50, "all"]`. Each gives a row
            that trains on so many patients.
        seed: Seeds training, and never the data or the splits. 0 by default.
        seeds: How many retrainings to average, from `seed` up. 1 by default.
        baselines: Instead of the suite's own; `"none"` for none.
        like: A board, such as a gate's baseline, whose rows to make again with the weights in
            `encoders`. It sets `protocol`, `arms`, `tasks`, `split`, `train_patients`, `seed`,
            `seeds` and `baselines`, so give none of those.
        out: The board's folder. `leaderboards/SUITE-PROTOCOL` by default.
        cache: The folder of finished jobs. It holds note text.
        time_limit: Seconds after which to stop. The same call then goes on from there.
        device: `cpu`, `mps`, `cuda` or `cuda:N`. The best one present by default.
        precision: `float32`, `bfloat16`, or `auto` for bfloat16 where it is faster. By default
            that of the board in `out`; for a new board, bfloat16 on a GPU and float32 on a CPU.
        precision_of: Another board, such as a gate's baseline, whose precision to take.
        threads: Threads for each job.
        workers: Jobs at once on this machine.
        scheduler: The address of a Dask scheduler to send the jobs to.
        pretraining_processes: How many GPUs share each pretraining.
        keep_weights: A folder in which to save each fine-tuned model.
        notify: Receives each notice as a string. Nothing is printed.

    Returns:
        The board in `out`, with any rows that it had before. A failed job raises nothing: its
        row's `status` says so.

    Raises:
        BenchError: For bad input, before any training.
    """
    listed = [encoders] if isinstance(encoders, str | PathLike) else encoders
    request = Request.from_options(locals() | {"encoders": tuple(fspath(e) for e in listed)})
    return execute(make_plan(request, notify), notify).board

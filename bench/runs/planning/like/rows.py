"""Plan exactly the rows of another board, and keep an earlier run's rows from standing in."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from bench.errors import BenchError, Notify
from bench.leaderboards.storage.archive import read_archive, seeds_of
from bench.runs.jobs.cache import Cache
from bench.runs.jobs.graph import SuiteJobs
from bench.runs.jobs.planned_row import PlannedRow
from bench.runs.planning.like.record import Recorded, RecordedRow
from bench.runs.planning.ordering import missing_jobs
from bench.runs.planning.rows import baseline_row, encoder_rows
from bench.runs.planning.study import Study


def rows_like(board: Recorded, study: Study, notify: Notify) -> Iterator[PlannedRow]:
    """Plan each of the board's rows with its own arm, training patients and seeds."""

    @cache
    def shared(seeds: tuple[int, ...]) -> SuiteJobs:
        return SuiteJobs(study.suite, study.shared.settings, seeds, study.shared.processes)

    # In groups, since each call of `encoder_rows` tokenizes the examples and times the encoder.
    groups: dict[tuple[bool, str, tuple[int, ...], str | None], list[RecordedRow]] = {}
    for row in board.rows:
        key = (row.record.is_baseline, row.record.encoder, row.seeds, row.options.get("--protocol"))
        groups.setdefault(key, []).append(row)
    encoders, told = {encoder.name: encoder for encoder in study.encoders}, set()
    for (is_baseline, name, seeds, _), group in groups.items():
        own = replace(_narrowed(study, group), shared=shared(seeds))
        if is_baseline:
            rows = [baseline_row(own, name, patients) for patients in own.request.train_patients]
        else:
            rows = list(encoder_rows(own, encoders[name], notify, repeat=name not in told))
            told.add(name)
        wanted = {row.record.name for row in group}
        yield from (_with_command(row, seeds) for row in rows if row.record.name in wanted)


def _narrowed(study: Study, group: Sequence[RecordedRow]) -> Study:
    """Return `study` with a group's arms and sizes, and the options for its rows' commands."""
    options, seeds = group[0].options, group[0].seeds
    request = replace(
        study.request,
        protocol=options.get("--protocol", study.protocol.name),
        tasks=study.request.tasks if "--tasks" in options else (),
        split=options.get("--split"),
        train_patients=tuple(dict.fromkeys(row.record.train_patients for row in group)),
        seed=seeds[0] if _consecutive(seeds) else 0,
        seeds=len(seeds) if _consecutive(seeds) else 1,
    )
    arms = [arm for arm in study.arms if any(row.record.parsed_arm == arm for row in group)]
    return replace(study, request=request, arms=arms)


def _with_command(row: PlannedRow, seeds: Sequence[int]) -> PlannedRow:
    """Give `row` a command for each seed, if `--seed` and `--seeds` cannot spell them."""
    if _consecutive(seeds):
        return row
    provenance = row.record.provenance
    command = "\n".join(f"{provenance.command} --seed {seed}" for seed in seeds)
    provenance = provenance.model_copy(update={"command": command})
    return replace(row, record=row.record.model_copy(update={"provenance": provenance}))


def _consecutive(seeds: Sequence[int]) -> bool:
    return seeds[-1] - seeds[0] == len(seeds) - 1


def check_fresh(out: Path, board: Recorded, rows: Sequence[PlannedRow], jobs: Cache) -> None:
    """Raise if the board in `out` has a score that this run might not replace.

    A board keeps its complete rows, so an old one would hide a row that now fails. A row whose
    jobs are all cached cannot fail, which lets an interrupted run go on in the same folder.
    """
    if out.exists() and out.samefile(board.folder):
        raise BenchError(f"--like would write into {out} itself. Name a new folder with --out.")
    earlier = {}
    with suppress(BenchError):  # `check_addable` explains a folder that is no sound board.
        earlier = dict(read_archive(out).lines)
    planned, cached = {row.record.name: row for row in rows}, dict[str, bool]()
    for name, lines in earlier.items():
        row = planned.get(name)
        same_seeds = row and {cell.seed for cell, _ in row.training} == set(seeds_of(lines))
        if not (row and same_seeds) or missing_jobs(row.goals, jobs, cached):
            raise BenchError(
                f"--like: {out} has the row {name} of an earlier run, which could be taken for "
                "this run's. Remove that folder, or name a new one with --out."
            )

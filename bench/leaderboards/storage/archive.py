"""predictions.parquet: every prediction, and in its metadata the records of how they were made.

That one file is a board's source of truth, so a kill between two writes cannot tear a board.
"""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.errors import BenchError, describe, refuse_newer
from bench.files import atomic
from bench.leaderboards.board import FORMAT, TaskSummary
from bench.leaderboards.kinds import board_kind
from bench.leaderboards.results import (
    SCHEMA,
    SEEN,
    ProtocolRecord,
    Record,
    Results,
    RowRecord,
    SuiteRecord,
)
from bench.leaderboards.storage.completeness import check_complete, count_examples

PREDICTIONS = "predictions.parquet"
BOARD = "leaderboard.json"

_METADATA_KEY = b"bench"
_SAME_DATA = ("digest", "patients", "folds", "tasks")

Model = TypeVar("Model", bound=Record)


class _Records(Record):
    format: int = FORMAT
    suite: SuiteRecord
    protocol: ProtocolRecord
    rows: tuple[RowRecord, ...]
    tested: dict[str, int] = {}
    """Each task's tested examples, so that lost lines show. The first release stored none."""
    lengths: dict[str, int] = {}
    """Each row's lines, since a false positive is no tested example."""


class _Counts(Record):
    """The part of leaderboard.json that says how many examples were tested."""

    suite: SuiteRecord
    tasks: tuple[TaskSummary, ...]


@dataclass(frozen=True)
class Archive:
    """A board's stored records and predictions, before any scoring."""

    suite: SuiteRecord
    protocol: ProtocolRecord
    rows: Mapping[str, RowRecord]
    lines: Mapping[str, pa.Table]
    """Each complete row's predictions, in the order of `sort_lines`."""
    digest: str = field(default="", compare=False)
    """Of the file that this was read from."""

    def precisions(self) -> set[str]:
        """Return the precisions that the complete rows of encoders were computed in."""
        rows = (self.rows[name] for name in self.lines if not self.rows[name].is_baseline)
        return {name for row in rows for name in row.provenance.precision.split(", ") if name}


def schema_of(suite: SuiteRecord) -> pa.Schema:
    """Return the columns of a suite's predictions: those of every board, and its kinds' own."""
    own = {each.name: each for task in suite.tasks for each in board_kind(task.kind).columns}
    return pa.schema([*SCHEMA, *own.values(), *[SEEN] * suite.knows_wordings])


def own_columns(lines: pa.Table) -> list[str]:
    """Return the names of the columns that some `lines` have beyond those of every board."""
    return [name for name in lines.column_names if name not in SCHEMA.names]


def sort_lines(lines: pa.Table) -> pa.Table:
    """Sort a row's predictions by task, seed, example, label and place in the example."""
    keys = ["task", "seed", "example", "label", *own_columns(lines), "gold"]
    return lines.sort_by([(key, "ascending") for key in keys])


def seeds_of(lines: pa.Table) -> list[int]:
    """Return the seeds that a row's predictions cover, in order."""
    return sorted(pc.unique(lines["seed"]).to_pylist())


def from_results(results: Results) -> Archive:
    """Return a run's results as they would be read back from a board."""
    table = (schema := schema_of(results.suite)).empty_table()
    if len(results.predictions):
        table = pa.Table.from_pandas(results.predictions, schema, preserve_index=False)
    records = _Records(suite=results.suite, protocol=results.protocol, rows=results.rows)
    # Through JSON, so that tuples in the settings equal the lists that a stored board has.
    return _assemble(_Records.model_validate_json(records.model_dump_json()), table)


def _assemble(records: _Records, table: pa.Table, digest: str = "") -> Archive:
    table = table.replace_schema_metadata().combine_chunks()
    names = pc.binary_join_element_wise(table["encoder"], table["arm"], ":")
    complete = [row.name for row in records.rows if row.status == "complete"]
    owner = pc.index_in(names, pa.array(complete, pa.string())).fill_null(-1).to_numpy()
    lines = {
        name: sort_lines(table.take(np.flatnonzero(owner == index)))
        for index, name in enumerate(complete)
    }
    rows = {row.name: row for row in records.rows}
    return Archive(records.suite, records.protocol, rows, lines, digest)


def parse(model: type[Model], text: bytes, path: Path) -> Model:
    """Read a board's JSON, telling a newer format from damage."""
    try:
        content = json.loads(text)
        refuse_newer(content["format"], FORMAT, path)
        return model.model_validate(content)
    except (ValueError, KeyError, TypeError) as error:
        raise BenchError(f"{path}: damaged, or not a board ({type(error).__name__}).") from None


def read_archive(folder: Path) -> Archive:
    """Read the predictions and records of the board in `folder`."""
    path = folder / PREDICTIONS
    if not path.is_file():
        raise BenchError(f"{folder}: not a board, since it has no {PREDICTIONS}.")
    try:
        # One read, so that another run's write cannot come between the digest and the contents.
        content = path.read_bytes()
        file = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
        # Before the columns, which a newer format may have changed.
        records = _read_records(folder, file.metadata.metadata or {})
        schema = schema_of(records.suite)
        table = file.read().select(schema.names).cast(schema)
    except (OSError, KeyError, pa.ArrowException) as error:
        raise BenchError(f"{path}: damaged, or not a board's ({describe(error)}).") from None
    archive = _assemble(records, table, hashlib.sha256(content).hexdigest())
    tested = records.tested or _tested_by_json(folder, records.suite)
    try:
        for name, lines in archive.lines.items():
            check_complete(archive.suite, archive.rows[name], lines, tested)
            if len(lines) != records.lengths.get(name, len(lines)):
                raise BenchError(f"row {name} has lines that are missing or doubled")
        if sum(map(len, archive.lines.values())) != len(table):
            raise BenchError("it has lines that belong to no complete row")
    except BenchError as error:
        raise BenchError(
            f"{path}: damaged: {error}. Restore the file, or make the board again in a new folder."
        ) from None
    return archive


def _tested_by_json(folder: Path, suite: SuiteRecord) -> dict[str, int]:
    """Return each task's tested examples, if a leaderboard.json of the same data says."""
    with suppress(OSError, BenchError):  # A lost or damaged one is rebuilt from the predictions.
        counts = parse(_Counts, (folder / BOARD).read_bytes(), folder / BOARD)
        if all(getattr(counts.suite, key) == getattr(suite, key) for key in _SAME_DATA):
            return {task.name: task.n for task in counts.tasks}
    return {}


def _read_records(folder: Path, metadata: Mapping[bytes, bytes]) -> _Records:
    path = folder / PREDICTIONS
    if stored := metadata.get(_METADATA_KEY):
        return parse(_Records, stored, path)
    if not (folder / BOARD).is_file():
        raise BenchError(f"{path}: it does not say how it was made, and there is no {BOARD}.")
    # Rewriting the file with another tool drops its metadata, but the JSON has the same.
    return parse(_Records, (folder / BOARD).read_bytes(), folder / BOARD)


def write_archive(folder: Path, archive: Archive) -> None:
    """Write the predictions.parquet of `folder`, atomically."""
    names = sorted(archive.rows)
    rows = tuple(archive.rows[name] for name in names)
    tables = [archive.lines[name] for name in names if name in archive.lines]
    tested = count_examples(archive.suite, tables[0]) if tables else {}
    lengths = {name: len(archive.lines[name]) for name in sorted(archive.lines)}
    records = _Records(
        suite=archive.suite, protocol=archive.protocol, rows=rows, tested=tested, lengths=lengths
    )
    with (
        atomic(folder / PREDICTIONS) as partial,
        pq.ParquetWriter(
            partial,
            schema_of(archive.suite),
            compression="zstd",
            compression_level=6,
            use_dictionary=[
                name for name in SCHEMA.names if name not in ("example", "probabilities")
            ],
            use_byte_stream_split=["probabilities.list.element"],
            # Each page is compressed alone. One that spans several rows of the board stores the
            # patients, folds and gold classes that they share only once.
            max_rows_per_page=2**20,
            data_page_size=2**24,
            write_page_checksum=True,
        ) as writer,
    ):
        if tables:
            writer.write_table(pa.concat_tables(tables).combine_chunks())
        writer.add_key_value_metadata({_METADATA_KEY: records.model_dump_json()})

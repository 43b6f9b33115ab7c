"""What a board records of how it was made: its rows, their seeds, its suite and its protocol."""

import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bench.arms import NO_ARM
from bench.errors import BenchError
from bench.leaderboards.results import RowRecord
from bench.leaderboards.storage.archive import Archive, read_archive, seeds_of
from bench.runs.planning.protocol import Protocol, recorded_protocol


@dataclass(frozen=True)
class RecordedRow:
    """A row to make again."""

    record: RowRecord
    seeds: tuple[int, ...]
    options: dict[str, str]
    """Those of its stored command. A path there is only a file's name, or a word such as DATA."""


@dataclass(frozen=True)
class Recorded:
    """The board that `--like` names."""

    folder: Path
    archive: Archive
    protocol: Protocol
    rows: tuple[RecordedRow, ...]

    @property
    def encoders(self) -> dict[str, RowRecord]:
        """A row of each encoder, by the encoder's name."""
        return {row.record.encoder: row.record for row in self.rows if not row.record.is_baseline}

    @property
    def options(self) -> dict[str, str]:
        """The options that found its notes: of a row that needed no `--data`, if there is one."""
        return min((row.options for row in self.rows), key=lambda options: "--data" in options)

    @property
    def precisions(self) -> set[str]:
        """Those of its encoders' rows. Without any, that of the LSTM, or else float32."""
        used = {row.record.provenance.precision for row in self.rows}
        return self.archive.precisions() or {"bfloat16" if "bfloat16" in used else "float32"}


def read_recorded(folder: Path) -> Recorded:
    """Read the board in `folder`. Raise `BenchError` if one run cannot make its rows again."""
    archive = read_archive(folder)
    if not archive.lines:
        raise BenchError(f"--like: {folder} has no complete row.")
    seeds = {name: tuple(seeds_of(lines)) for name, lines in archive.lines.items()}
    usual = max(seeds.values(), key=len)  # A row that is not complete stores none.
    rows = []
    for name, row in archive.rows.items():
        runs = _runs(row.provenance.command)
        if problem := _unrepeatable(row, runs):
            raise BenchError(f"--like: the row {name} of {folder} {problem}.")
        rows.append(RecordedRow(row, seeds.get(name, usual), runs[-1]))
    return Recorded(folder, archive, recorded_protocol(archive.protocol, folder), tuple(rows))


def _runs(command: str) -> list[dict[str, str]]:
    """Return the options of each `bench run` in a stored command. All of them take a value."""
    words, runs = list[str](), list[dict[str, str]]()
    with suppress(ValueError):
        words = shlex.split(command)
    for option, value in zip(words[::2], words[1::2], strict=False):
        if option == "bench":
            runs.append({})
        elif runs:
            runs[-1][option] = value
    return runs or [{}]


def _unrepeatable(row: RowRecord, runs: list[dict[str, str]]) -> str | None:
    if row.is_baseline:
        return None
    if row.parsed_arm is NO_ARM:
        return "is of an arm that this release does not know. Upgrade to run it"
    if not row.parsed_arm.stage.unchanged and len({run.get("--seed") for run in runs}) > 1:
        return (
            "joins runs whose seeds began from different weights, which one run cannot repeat. "
            "Make it again in one run, with --seeds"
        )
    return None

"""Join a board, which holds no text, to the notes that it was made from."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from bench.definitions import find_definitions
from bench.errors import BenchError, suggestion
from bench.leaderboards.results import SuiteRecord, TaskRecord
from bench.leaderboards.scoring.build import caveats
from bench.leaderboards.storage.archive import Archive, read_archive
from bench.notes.note import Note
from bench.tasks.examples import Task
from bench.tasks.suite import Suite, load_suite


@dataclass(frozen=True)
class Joined:
    """A board and its whole suite. A stored `example` is a position in the suite's mentions.

    So the protocol and the split need not be made again: the stored lines say what was tested.
    """

    archive: Archive
    suite: Suite = field(repr=False)

    @cached_property
    def notes(self) -> dict[int, Note]:
        """The note of each example."""
        cohort = self.suite.cohort
        return dict(zip(cohort.examples.tolist(), cohort.notes, strict=True))

    @property
    def inputs(self) -> list[Path]:
        """The files and folders of notes, which no output may replace."""
        stated = self.suite.definition
        read = None if self.suite.synthetic else Path(self.suite.origin)
        return [path for path in (read, stated.data, stated.corpus) if path]

    @property
    def title(self) -> str:
        return f"Suite {self.archive.suite.name}, protocol {self.archive.protocol.name}"

    @property
    def notices(self) -> tuple[str, ...]:
        """The warnings that apply to every score of the board."""
        return caveats(self.archive.suite, "jackknife")

    def task(self, record: TaskRecord) -> Task:
        """Return a task of the board, on the patients that its protocol kept."""
        (whole,) = (task for task in self.suite.tasks if task.name == record.name)
        return whole.take(whole.patients < self.archive.suite.patients)


def open_board(folder: Path, *rows: str) -> Archive:
    """Read a board. Raise `BenchError` unless it has predictions, and has them for `rows`."""
    archive = read_archive(folder)
    for name in rows:
        if name not in archive.rows:
            raise BenchError(f"{folder} has no row {name}. {suggestion(name, archive.rows)}")
        if name not in archive.lines:
            raise BenchError(f"Row {name} has no predictions: it is {archive.rows[name].status}.")
    if not archive.lines:
        raise BenchError(f"{folder} has no complete row.")
    return archive


def join(
    archive: Archive,
    data: Path | None = None,
    suite: str | None = None,
    columns: Mapping[str, str] | None = None,
    downloads: Callable[[], Path] = Path.cwd,
) -> Joined:
    """Read the notes as the board's run did. Raise `BenchError` unless the digests agree.

    `downloads` gives the folder for a suite's own files, and is called only without `data`.
    """
    record = archive.suite
    if record.synthetic and data:
        raise BenchError(
            f"{data}: not the board's notes, which the suite {record.name} generates. "
            "Leave out --data."
        )
    names = [suite] if suite else list(_possible_suites(record, data))
    tasks, problems = [task.name for task in record.tasks], []
    for name in names:
        try:
            loaded = load_suite(
                name, data, columns=columns, asked=tasks, downloads=downloads, reads_corpus=False
            )
        except BenchError as error:
            problems.append(str(error))
            continue
        if loaded.digest == record.digest:
            return Joined(archive, loaded)
    missing = list(_missing_options(archive, {"suite": suite, "data": data, "columns": columns}))
    if len(problems) == len(names):
        first = problems[0] if problems else "The board holds no notes: name them with --data."
        raise BenchError("\n".join([first, *missing]))
    causes = (f"- {cause}" for cause in (*missing, *_likely_causes(record)))
    whose = data or f"The suite {suite or record.name}"
    heading = f"{whose}: these are not the board's notes, since their digest differs."
    raise BenchError("\n".join([f"{heading} Likely causes:", *causes]))


def _possible_suites(record: SuiteRecord, data: Path | None) -> Iterator[str | None]:
    """Yield what `--suite` may have been. A board is named after its suite, or else its notes."""
    if record.name in find_definitions("tasks"):
        yield record.name
    folders = dict.fromkeys([Path.cwd(), *([data.absolute().parent] if data else [])])
    files = (folder / f"{Path(record.name).name}.toml" for folder in folders)
    yield from (str(file) for file in files if file.is_file())
    if data:
        yield None


def _missing_options(archive: Archive, given: Mapping[str, object]) -> Iterator[str]:
    """Name the options that the board's run had, and that the user has now left out."""
    words = shlex.split(archive.rows[next(iter(archive.lines))].provenance.command)
    for name, value in given.items():
        found_anyway = name == "suite" and archive.suite.name in find_definitions("tasks")
        if f"--{name}" in words and not value and not found_anyway:
            yield f"The board was made with --{name}. Give the same here."


def _likely_causes(record: SuiteRecord) -> list[str]:
    if record.synthetic:
        return ["The suite or its generator has changed since the run, as it may in a new release."]
    return [
        "It is another file, or a note, a label or an id has been added, removed or edited since "
        "the run. Use the file as it was, or make a new board.",
        "The notes have no ids, so they are numbered, and their order has changed.",
        "--suite or --columns differs from the run's, or the suite's file has changed.",
    ]

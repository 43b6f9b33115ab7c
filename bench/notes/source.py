"""The state of one read of a file or folder: the user's options, problems and notices."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

from bench.errors import BenchError, Notify, ignore
from bench.notes import limits
from bench.notes.in_memory import InMemory, Notes
from bench.notes.ontology import Ontology

Record = dict[str, Any]
"""A note under the keys of our format, with values that are not validated yet."""

Records = Iterator[tuple[str, Record]]
"""What every reader yields: pairs of an origin, as `file:line`, and a record."""

NUMBERED = object()
"""The id of a record that has none. Such notes are numbered from 1."""

ORIGIN = "read at"
"""The key under which a span that has a line of its own gives it, as `file:line`."""

_PROBLEMS_IN_FULL = 20
_PLACES_CHARACTERS = 200
_BETWEEN_PLACES = re.compile(r", (?=\d)|; ")


@dataclass(frozen=True)
class Source:
    """The path and options that every reader is given, and where it reports problems.

    Attributes:
        path: The file or folder that the user named.
        ontology: The concepts and values that spans are checked against, if any.
        columns: The `--columns` settings: the user's names for our fields, and options.
        notify: Receives each notice.
        held: The notes, if they are in no file. `path` then only names them.
    """

    path: Path
    ontology: Ontology | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    notify: Notify = ignore
    held: InMemory | None = None
    understood: dict[str, str] = field(default_factory=dict)
    """The format and the columns as the reader took them, for `bench check`."""
    keys_seen: dict[str, bool] = field(default_factory=dict)
    """For each field of `columns` that JSON objects were asked for, whether any had its key."""
    encodings: dict[Path, str] = field(default_factory=dict)
    """The encoding detected for each file. Detection may read a whole file, so it is done once."""
    caveats: list[str] = field(default_factory=list)
    """The warnings that belong on a board of these notes."""
    _problems: list[tuple[str, str]] = field(default_factory=list)
    _counts: Counter[str] = field(default_factory=Counter)
    _told: set[str] = field(default_factory=set)

    @classmethod
    def of(
        cls, notes: Notes, ontology: Ontology | None, columns: Mapping[str, str], notify: Notify
    ) -> "Source":
        """Return the source of notes that are in a file, a folder or memory."""
        held = notes if isinstance(notes, InMemory) else None
        return cls(Path(str(notes)), ontology, columns, notify, held)

    @property
    def failed(self) -> bool:
        return bool(self._problems)

    def aside(self) -> "Source":
        """Return a silent copy, for a look-ahead pass that must not report anything twice."""
        shared = self.path, self.ontology, self.columns
        return Source(*shared, held=self.held, encodings=self.encodings)

    @contextmanager
    def at(self, origin: str) -> Iterator[None]:
        """Record a `BenchError` in the block as a problem at `origin`, and suppress it."""
        try:
            yield
        except BenchError as error:
            self.problem(origin, str(error))

    def problem(self, origin: str, cause: str) -> None:
        """Record a bad record. Raise once `limits.PROBLEMS` have been recorded."""
        self._problems.append((origin, cause))
        if len(self._problems) >= limits.PROBLEMS:
            raise BenchError(f"{self.report()}\nReading stopped at {limits.PROBLEMS:,} problems.")

    def tell(self, notice: str) -> None:
        """Send a notice, unless the same one was sent before."""
        if notice not in self._told:
            self._told.add(notice)
            self.notify(f"{self.path}: {notice}")

    def warn(self, caveat: str) -> None:
        """Send a warning that a board repeats. It starts `Title:`, and names nothing in a file."""
        self.caveats.append(caveat)
        self.tell(f"warning: {caveat}")

    def count(self, what: str) -> None:
        """Add one to the count of `what`, which `finish` reports in one notice."""
        self._counts[what] += 1

    def finish(self) -> None:
        """Raise if there were problems; otherwise send the remaining notices."""
        if self._problems:
            raise BenchError(self.report())
        for name in (name for name, seen in self.keys_seen.items() if not seen):
            self.tell(f"there is no key '{self.columns[name]}', which --columns gives for {name}.")
        for what, count in self._counts.items():
            self.tell(f"{what}: {count:,}.")

    def report(self) -> str:
        """Return the first problems in full, and where the next are, in about one screen."""
        lines = [f"{origin}: {cause}" for origin, cause in self._problems[:_PROBLEMS_IN_FULL]]
        rest = [origin for origin, _ in self._problems[_PROBLEMS_IN_FULL:]]
        if rest:
            lines.append(f"... and {len(rest):,} more, at {_places(rest)}")
        return "\n".join(lines)


def _places(origins: list[str]) -> str:
    files: dict[str, set[int]] = defaultdict(set)
    for origin in origins:
        file, _, line = origin.rpartition(":")
        if line.isdecimal():
            files[file].add(int(line))
        else:
            files.setdefault(origin, set())
    locations = [f"{file}:{_ranges(lines)}" if lines else file for file, lines in files.items()]
    listed = "; ".join(locations)
    cut = _BETWEEN_PLACES.search(listed, _PLACES_CHARACTERS)
    return f"{listed[: cut.end()]}..." if cut else listed


def _ranges(lines: set[int]) -> str:
    runs = groupby(enumerate(sorted(lines)), lambda pair: pair[1] - pair[0])
    spans = ([line for _, line in run] for _, run in runs)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in spans)

"""Notes that a Python caller holds in a pandas DataFrame or a `datasets` data set."""

import sys
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from bench.errors import BenchError

_TYPES = (("pandas", "DataFrame"), ("datasets", "Dataset"), ("datasets", "DatasetDict"))


@dataclass(frozen=True, eq=False)
class InMemory:
    """A table of notes. Messages call it by its type's `name`, where they would give a path."""

    name: str
    table: Any = field(repr=False)

    def __str__(self) -> str:
        return self.name

    @property
    def stem(self) -> str:
        """The name of the suite that it implies."""
        return self.name.lower()


Notes = Path | InMemory
"""Where notes are read from."""


def as_notes(given: object) -> Notes:
    """Return a caller's path or table as `Notes`. Raise `BenchError` if it is neither."""
    if isinstance(given, str | PathLike):
        return Path(given)
    for library, name in _TYPES:
        # Whoever has such a table has imported its library.
        if library in sys.modules and isinstance(given, getattr(sys.modules[library], name)):
            return InMemory(name, given)
    raise BenchError(
        "Notes are a path, a pandas DataFrame, or a Dataset or DatasetDict of `datasets`, "
        f"and not of the type {type(given).__module__.partition('.')[0]}.{type(given).__name__}."
    )

"""Reads a pandas DataFrame or a `datasets` data set, as if it had been saved and read back."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow

from bench.errors import BenchError
from bench.notes.formats.arrow import arrow_records, records_by_split
from bench.notes.in_memory import InMemory
from bench.notes.source import Records, Source


def records(source: Source, held: InMemory) -> Records:
    """Stream the records of a table in memory. Its rows count from 1."""
    source.understood["format"] = held.name
    if not isinstance(frame := held.table, pd.DataFrame):
        return records_by_split(source, Path(held.name), held.table)
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    try:
        columns = [_column(cells) for _, cells in frame.items()]
    except UnicodeError:
        raise BenchError(f"{held}: a cell holds a lone surrogate, which is no character") from None
    return arrow_records(source, held.name, pyarrow.table(columns, list(map(str, frame.columns))))


def _column(cells: "pd.Series[Any]") -> Any:
    """Return a column as Arrow, or as the text of a CSV file where Arrow would change its sense.

    Arrow takes a number among dates for a count of days, and has a period or an interval as an
    extension type, which holds only numbers.
    """
    with suppress(pyarrow.ArrowException, OverflowError):
        column = pyarrow.array(cells, from_pandas=True)
        kind = column.type.value_type if pyarrow.types.is_dictionary(column.type) else column.type
        mixed = pd.api.types.infer_dtype(cells) == "mixed-integer"
        if not (mixed or isinstance(kind, pyarrow.BaseExtensionType)):
            return column
    return pyarrow.array(map(_written, cells), pyarrow.large_string())


def _written(cell: Any) -> str | None:
    if pd.api.types.is_list_like(cell):
        return json.dumps(cell, default=lambda each: getattr(each, "tolist", each.__str__)())
    return None if pd.isna(cell) else str(cell)

"""Parquet files, and data sets that the `datasets` library has saved."""

import json
from collections.abc import Iterable, Iterator, Mapping
from inspect import signature
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from bench.errors import BenchError
from bench.notes import limits
from bench.notes.formats.entities import tokens
from bench.notes.formats.table import Table, table_records
from bench.notes.parsing import fields
from bench.notes.parsing.header import NumberedRow
from bench.notes.parsing.splits import in_split, split_in_name, split_named
from bench.notes.source import Records, Source

_BATCH = 256
_TOO_DEEP = f"nested past the limit of {limits.NESTING} levels"
# Later releases of pyarrow have a limit of their own, towards which each list counts twice.
_DEPTH_OPTION = (
    {"schema_depth_limit": 2 * limits.NESTING + 2}
    if "schema_depth_limit" in signature(pyarrow.parquet.ParquetFile).parameters
    else {}
)


def parquet_records(source: Source, path: Path) -> Records:
    """Stream the records of a Parquet file."""
    source.understood["format"] = "Parquet"
    try:
        with pyarrow.parquet.ParquetFile(path, **_DEPTH_OPTION) as file:
            schema = file.schema_arrow
            about = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
            batches = (pyarrow.Table.from_batches([batch]) for batch in file.iter_batches(_BATCH))
            features = about.get("info", {}).get("features", {})
            table = _table(str(path), schema, batches, features)
            yield from table_records(source, tokens.with_spans(source, table))
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        cause = _TOO_DEEP if "deeply nested" in str(error) else "a damaged Parquet file"
        raise BenchError(f"{path}: {cause}") from None


def dataset_records(source: Source, folder: Path) -> Records:
    """Stream the records of every split of a saved data set."""
    try:
        import datasets
    except ImportError:
        raise BenchError(
            f"{folder}: a saved data set, which needs its library: pip install datasets"
        ) from None
    source.understood["format"] = "a data set saved by `datasets`"
    try:
        saved = datasets.load_from_disk(str(folder.absolute()))
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, TypeError, IndexError):
        raise BenchError(f"{folder}: a damaged data set; save it again") from None
    yield from records_by_split(source, folder, saved)


def arrow_records(source: Source, where: str, arrow: Any) -> Records:
    """Stream the records of an Arrow table."""
    batches = (arrow.slice(start, _BATCH) for start in range(0, len(arrow), _BATCH))
    table = _table(where, arrow.schema, batches, {})
    yield from table_records(source, tokens.with_spans(source, table))


def records_by_split(source: Source, folder: Path, data: Any) -> Records:
    """Stream the records of a `Dataset` or a `DatasetDict`, which messages place in `folder`."""
    for name, split in data.items() if isinstance(data, dict) else [("", data)]:
        batches = split.with_format("arrow").iter(_BATCH)
        table = _table(str(folder / name), split.data.schema, batches, split.features.to_dict())
        records = table_records(source, tokens.with_spans(source, table))
        yield from in_split(split_in_name(name) or name or split_named(folder.name), records)


def _table(where: str, schema: Any, batches: Iterable[Any], features: Mapping[str, Any]) -> Table:
    def rows() -> Iterator[NumberedRow]:
        number = 0
        for batch in map(_flat, batches):
            columns = [
                [_named(value, features.get(name)) for value in column.to_pylist()]
                for name, column in zip(batch.column_names, batch.columns, strict=True)
            ]
            for row in zip(*columns, strict=True):
                number += 1
                yield number, row

    if any(_depth(column.type) > limits.NESTING for column in schema):
        raise BenchError(f"{where}: {_TOO_DEEP}")
    return Table(where, _flat(schema.empty_table()).column_names, rows(), typed=True)


def _depth(kind: Any) -> int:
    level, depth = [kind], 0
    while level := [k.field(i).type for k in level for i in range(k.num_fields)]:
        depth += 1
    return depth


def _flat(table: Any) -> Any:
    """Flatten structs into columns such as `meta.mrn`, leaving spans whole."""
    names = [name for name in table.column_names if fields.plain(name) in fields.NAMES["spans"]]
    flat = table.drop_columns(names).flatten()
    for name in names:
        flat = flat.append_column(name, table[name])
    return flat


def _named(value: Any, feature: Any) -> Any:
    """Replace class numbers, which is how `datasets` stores labels, with their names."""
    if isinstance(feature, list):
        feature = {"feature": feature[0]}
    if isinstance(value, list):
        if value and all(isinstance(item, tuple) for item in value):
            return dict(value)  # an Arrow map
        return [_named(item, (feature or {}).get("feature", feature)) for item in value]
    if isinstance(value, dict):
        members = (feature or {}).get("feature", feature) or {}
        return {key: _named(held, members.get(key)) for key, held in value.items()}
    if feature and feature.get("_type") == "ClassLabel" and value is not None:
        return feature["names"][value] if 0 <= value < len(feature["names"]) else None
    return value

"""Find the weights for each encoder of the board that `--like` names."""

from collections.abc import Sequence
from pathlib import Path

from bench.encoders.registry import Entry, registered_encoders, resolve_encoder
from bench.errors import BenchError, Notify
from bench.leaderboards.results import RowRecord
from bench.runs.planning.like.record import Recorded


def entries_like(board: Recorded, texts: Sequence[str], notify: Notify) -> dict[str, Entry]:
    """Return an entry for each of the board's encoders: from `texts`, or else as it records."""
    # With none named, the old weights would run again and pass any gate.
    if board.encoders and not texts:
        raise BenchError(f"--like needs --encoder, to say which weights to run. {_names(board)}")
    given: dict[str, Entry] = {}
    for text in texts:
        name, entry = _named(board, text)
        if given.setdefault(name, entry) != entry:
            raise BenchError(f"--like: two values of --encoder stand for '{name}'. {_names(board)}")
    entries = {}
    for name, row in board.encoders.items():
        entry = given.get(name) or _as_recorded(row)
        if name not in given:
            notify(f"No --encoder names {name}, so it is taken from where the board had it.")
        unknown = entry.domain == "unknown"
        entries[name] = entry.model_copy(update={"domain": row.domain}) if unknown else entry
    return entries


def _named(board: Recorded, text: str) -> tuple[str, Entry]:
    """Return the board's encoder that an `--encoder` value stands for, and the value's entry."""
    name, entry = resolve_encoder(text)
    if name in board.encoders:
        return name, entry
    bare = "=" not in text or Path(text).is_dir()
    if bare and len(board.encoders) == 1:
        return next(iter(board.encoders)), entry
    raise BenchError(f"--like: '{name}' is none of the board's encoders. {_names(board)}")


def _as_recorded(row: RowRecord) -> Entry:
    """Return the registry's entry if the row was made from that, or else the Hub's commit."""
    source, revision = row.provenance.source, row.provenance.revision
    known = registered_encoders().get(row.encoder)
    if known and (known.source, known.revision) == (source, revision):
        return known
    if revision:
        return resolve_encoder(f"{source}@{revision}")[1]
    raise BenchError(
        f"--like: a board stores no path, so it cannot say where {row.encoder} is. "
        f"Add --encoder {row.encoder}=SOURCE."
    )


def _names(board: Recorded) -> str:
    if not board.encoders:
        return f"{board.folder} has only baselines."
    return f"Write NAME=SOURCE, with a name from {board.folder}: {', '.join(board.encoders)}."

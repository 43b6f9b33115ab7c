"""Remember each id of a file, in memory that does not grow.

Past a few thousand, they go in a temporary file, which SQLite closes to other
users and deletes as it opens it. Ids are stored there only as hashes, under a key that is not.
"""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from bench.errors import BenchError

_IN_MEMORY = 10_000


class FirstSeen:
    """The first value that each key was given. Values are those that JSON can hold."""

    def __init__(self, database: sqlite3.Connection, table: str) -> None:
        self._database, self._table, self._secret = database, table, os.urandom(16)
        self._early: dict[str, Any] = {}
        self._later, self._absent = 0, ""
        database.execute(f"CREATE TABLE {table} (key BLOB PRIMARY KEY, value TEXT) WITHOUT ROWID")

    def __len__(self) -> int:
        return len(self._early) + self._later

    def __contains__(self, key: str) -> bool:
        return self[key] is not None

    def __getitem__(self, key: str) -> Any:
        """Return the value of `key`, or None if it has none."""
        if key in self._early or not self._later or (key and key == self._absent):
            return self._early.get(key)
        query = f"SELECT value FROM {self._table} WHERE key = ?"
        row = self._database.execute(query, (self._hashed(key),)).fetchone()
        self._absent = "" if row else key  # A new key is asked about several times in a row.
        return row and json.loads(row[0])

    def setdefault(self, key: str, value: Any) -> Any:
        """Give `key` its `value` unless it has one already, and return the one that it has."""
        if (first := self[key]) is not None:
            return first
        if len(self._early) < _IN_MEMORY:
            self._early[key] = value
        else:
            row = self._hashed(key), json.dumps(value)
            self._database.execute(f"INSERT INTO {self._table} VALUES (?, ?)", row)
            self._later, self._absent = self._later + 1, ""
        return value

    def _hashed(self, key: str) -> bytes:
        return hashlib.blake2b(key.encode(), key=self._secret, digest_size=16).digest()


@contextmanager
def temporary_database(notes: object) -> Iterator[sqlite3.Connection]:
    """Yield a database for one read of `notes`, which a message names."""
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            database.execute("PRAGMA journal_mode = OFF")
            yield database
    except sqlite3.OperationalError as error:
        raise BenchError(
            f"{notes}: its ids cannot be checked in the temporary folder ({error}). TMPDIR names "
            "another."
        ) from None

"""Content hashes, and random seeds that are the same on every machine."""

import hashlib
import json
from pathlib import Path


def digest(*parts: object) -> str:
    """The SHA-256 of JSON-serialisable values. The order of a mapping's keys does not count."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def derive_seed(*parts: object) -> int:
    """A 60-bit number that depends on `parts` alone."""
    return int(digest(*parts)[:15], 16)

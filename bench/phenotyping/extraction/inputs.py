"""What extraction and annotation check before they read or write anything."""

from collections.abc import Iterable
from pathlib import Path

from bench.errors import BenchError
from bench.notes.ontology import Ontology
from bench.tasks.definition import read_suite_definition


def suite_ontology(suite: str | None) -> Ontology:
    path, definition = read_suite_definition(suite or "ophthalmology")
    if not definition.concepts:
        raise BenchError(f"{path}: the suite has no [concepts], so there is nothing to mark")
    return definition.concepts


def check_out(out: Path, suffix: str, inputs: Iterable[Path]) -> None:
    """The suffix keeps a slip from writing JSON over someone's workbook."""
    if out.suffix.lower() != suffix or out.is_dir():
        raise BenchError(f"{out}: --out names a file that ends in {suffix}")
    for source in inputs:
        places = (out, *out.resolve().parents)
        if source.exists() and any(p.exists() and p.samefile(source) for p in places):
            raise BenchError(f"--out would write over or into {source}, which is an input")

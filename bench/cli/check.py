"""`bench check`: validate an encoder, a definition or a file of notes, and show what was read."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from bench.cli import options
from bench.cli.console import notify, out
from bench.errors import BenchError

_ENCODER_KEYS = {"hub", "folder", "adapter"}
_PROTOCOL_KEYS = {
    "version",
    "window",
    "patients",
    "frozen",
    "unfrozen",
    "pretraining",
    "vocabulary",
}


def check(
    target: Annotated[str, Argument(metavar="ENCODER|SUITE|FILE")],
    cache: options.Cache = options.DEFAULT_CACHE,
) -> None:
    """Prove an encoder, or validate a suite, a protocol or a file of notes."""
    kind = _kind(target)
    if kind == "encoder":
        _check_encoder(target)
    elif kind == "protocol":
        from bench.runs.protocol import load_protocol

        out.print_json(data=load_protocol(target).record.settings)
    else:
        _check_suite(target, cache, is_notes=kind == "notes")


def _kind(target: str) -> str:
    from bench.definitions import find_definitions, read_toml
    from bench.runs.protocol import builtin_protocols

    path = Path(target)
    if target in find_definitions("tasks"):
        return "suite"
    if target in builtin_protocols():
        return "protocol"
    if path.suffix == ".toml":
        keys = read_toml(path)
        if keys.keys() & _ENCODER_KEYS or path.parent.name == "encoders":
            return "encoder"
        extends = str(keys.get("extends"))
        return (
            "protocol"
            if keys.keys() & _PROTOCOL_KEYS or extends in builtin_protocols()
            else "suite"
        )
    return "notes" if path.is_file() or path.suffix == ".jsonl" else "encoder"


def _check_encoder(target: str) -> None:
    from bench.encoders.registry import resolve_encoder

    name, entry = resolve_encoder(target)

    from bench.encoders.conformance import SENTENCE, examine, spell_tokens

    encoder = examine(name, entry)
    pieces = spell_tokens(encoder.adapter, SENTENCE)
    facts = {
        "source": encoder.source + (f"@{encoder.entry.revision}" if encoder.entry.revision else ""),
        "domain": entry.domain + (f" ({entry.pretrained_on})" if entry.pretrained_on else ""),
        "size": f"{encoder.parameters / 1e6:,.1f} million weights, vectors of {encoder.width}",
        "input": f"{'cased' if encoder.cased else 'lower-cased'}, "
        f"{encoder.adapter.max_tokens or 'any number of'} tokens",
        "arms": f"not those that pretrain. {encoder.cannot_pretrain}"
        if encoder.cannot_pretrain
        else "all",
        "sentence": SENTENCE,
        "tokens": f"{' '.join(pieces)}  ({len(pieces)})",
    }
    out.print(f"{name} works.")
    for key, value in [*facts.items(), *(("notice", notice) for notice in encoder.notices)]:
        out.print(f"  {key:9}{value}")


def _check_suite(target: str, cache: Path, *, is_notes: bool) -> None:
    import numpy as np
    from tabulate import tabulate

    from bench.runs.cache import Cache
    from bench.tasks.suite import load_suite, task_problem

    name, data = (None, Path(target)) if is_notes else (target, None)
    suite = load_suite(name, data, downloads=Cache(cache).downloads, notify=notify)
    rows, problems = [], []
    for task in suite.tasks:
        problem = task_problem(suite, task)
        counts = zip(task.classes, np.bincount(task.labels), strict=True)
        classes = "" if problem else ", ".join(f"{name} {count:,}" for name, count in counts)
        rows.append([task.name, len(task.labels), len(np.unique(task.patients)), classes])
        if problem:
            problems.append(f"{suite.origin}: the task '{task.name}' {problem}.")
    out.print(
        f"{suite.name}: {len(suite.mentions):,} spans, {suite.patients:,} labelled patients\n"
    )
    out.print(tabulate(rows, ["task", "examples", "patients", "classes"], disable_numparse=[0, 3]))
    if problems:
        raise BenchError("\n".join(problems))

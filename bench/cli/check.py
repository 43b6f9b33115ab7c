"""`bench check`: validate an encoder, a definition or some notes, and show what was read."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache as remembered
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from bench.cli import options
from bench.cli.console import notify, out
from bench.errors import BenchError

if TYPE_CHECKING:
    from bench.notes.summary import Summary
    from bench.tasks.suite import Suite

_NOTES_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".txt", ".xlsx", ".parquet")
_MODEL_FILES = (
    "*config.json",
    "*.safetensors",
    "*.bin",
    "vocab.txt",
    "tokenizer.json",
    "modules.json",
)
# Past these, values are likelier to be free text or identifiers than classes.
_MOST_SHOWN, _LONGEST_SHOWN = 30, 48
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
    suite: Annotated[
        str | None, Option(metavar="NAME|FILE", help="Check the notes against this suite.")
    ] = None,
    columns: options.Columns = "",
    cache: options.Cache = options.DEFAULT_CACHE,
) -> None:
    """Prove an encoder, or validate a suite, a protocol, or a file or folder of notes."""
    kind = "notes" if suite else _kind(target)
    if kind == "encoder":
        _check_encoder(target)
    elif kind == "protocol":
        from bench.runs.protocol import load_protocol

        out.print_json(data=load_protocol(target).record.settings)
    elif kind == "notes":
        _check_notes(Path(target), suite, options.parse_columns(columns))
    else:
        _check_suite(target, cache, options.parse_columns(columns))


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
    if path.is_dir():
        from bench.notes.reading import holds_notes

        is_model = any(any(path.glob(pattern)) for pattern in _MODEL_FILES)
        return "notes" if not is_model and holds_notes(path) else "encoder"
    return "notes" if path.exists() or path.suffix.lower() in _NOTES_SUFFIXES else "encoder"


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


def _check_notes(path: Path, name: str | None, columns: dict[str, str]) -> None:
    from bench.notes.reading import notes_of
    from bench.notes.source import Source
    from bench.notes.summary import CONCEPTS, summarise
    from bench.tasks.definition import read_suite_definition
    from bench.tasks.suite import load_suite

    once = remembered(notify)  # The notes are read twice.
    concepts = read_suite_definition(name)[1].concepts if name else None
    source = Source(path, concepts, columns, once)
    summary = summarise(notes_of(source))
    out.print(str(path))
    for key, value in [*source.understood.items(), *_facts(summary)]:
        out.print(f"  {key:12}{value}")
    if name or summary.classes.keys() - {CONCEPTS}:
        suite = load_suite(name, path, columns=columns, notify=once)
        out.print()
        # The notes are valid even so, and may be too few only because labelling has just begun.
        for problem in _show_tasks(suite):
            notify(f"warning: {problem}")


def _facts(summary: "Summary") -> Iterator[tuple[str, str]]:
    from bench.notes.fields import is_name
    from bench.tasks.folds import FOLDS

    yield "notes", f"{summary.notes:,} ({summary.blank:,} blank, {summary.dated:,} with a date)"
    patients = f"{summary.patients:,}"
    if summary.anonymous:
        patients += (
            f"; {summary.anonymous:,} notes have no patient id, so each distinct text counts as a "
            "patient and scores may be too high"
        )
    yield "patients", patients
    repeats = "none"
    if summary.first_repeat:
        repeats = (
            f"{summary.repeats:,} notes repeat an earlier text, and {summary.shared_texts:,} "
            f"texts belong to several patients. First, {' repeats '.join(summary.first_repeat)}"
        )
    yield "duplicates", repeats
    negative = f" ({summary.negative:,} with no finding)" if summary.labelled else ""
    yield "labelled", f"{summary.spans:,} spans, {summary.labelled:,} whole notes{negative}"
    for kind, counts in sorted(summary.classes.items()):
        key, _, name = kind.partition(" ")
        name = f"{name if is_name(name) else '(not shown)'}: " if name else ""
        yield key, name + _listed(counts)
        few = Counter({v: n for v, n in summary.class_patients[kind].items() if n < FOLDS})
        if few:
            listed = _listed(few) if _are_classes(counts) else f"{len(few):,} values"
            yield "  sparse", f"in fewer patients than the {FOLDS} folds: {listed}"
        if len({value.casefold() for value in counts}) < len(counts):
            yield "  warning", "some of these differ only in letter case; spell each one way"


def _are_classes(names: Collection[str]) -> bool:
    return len(names) <= _MOST_SHOWN and all(len(name) <= _LONGEST_SHOWN for name in names)


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)


def _listed(counts: Counter[str]) -> str:
    if not _are_classes(counts):
        return f"{len(counts):,} values, not shown since they may be free text"
    ordered = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    return ", ".join(f"{_printable(name)} {n:,}" for name, n in ordered)


def _check_suite(name: str, cache: Path, columns: dict[str, str]) -> None:
    from bench.runs.cache import Cache
    from bench.tasks.suite import load_suite

    suite = load_suite(name, columns=columns, downloads=Cache(cache).downloads, notify=notify)
    if problems := _show_tasks(suite):
        raise BenchError("\n".join(problems))


def _show_tasks(suite: "Suite") -> list[str]:
    """Print the tasks that `bench run` would train, and return why any cannot be."""
    from tabulate import tabulate

    from bench.tasks.examples import DOCUMENT
    from bench.tasks.suite import task_problem

    rows, problems = [], []
    for task in suite.tasks:
        problem = task_problem(suite, task)
        counts = zip(task.classes, task.counts(), strict=True)
        listed = ", ".join(f"{_printable(name)} {count:,}" for name, count in counts)
        # Of a task with a problem, the classes may be free text.
        classes = listed if not problem or _are_classes(task.classes) else ""
        rows.append([task.name, len(task.labels), len(set(task.patients)), classes])
        if problem:
            problems.append(f"{suite.origin}: the task '{task.name}' {problem}.")
    kinds = Counter("documents" if m.concept == DOCUMENT else "spans" for m in suite.mentions)
    examples = "".join(f"{count:,} {kind}, " for kind, count in kinds.items())
    out.print(f"{suite.name}: {examples}{suite.patients:,} labelled patients\n")
    out.print(tabulate(rows, ["task", "examples", "patients", "classes"], disable_numparse=[0, 3]))
    return problems

"""What `bench check` shows of some notes, or of a suite. It prints no note and no patient."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache as remembered
from pathlib import Path

from tabulate import tabulate

from bench.cli.console import notify, out
from bench.counts import counted
from bench.errors import BenchError
from bench.notes.note import Note
from bench.notes.parsing.fields import is_name
from bench.notes.reading import notes_of
from bench.notes.source import Source
from bench.notes.summary import Summary, summarise
from bench.runs.jobs.cache import Cache
from bench.runs.planning.protocol import DEFAULT_PROTOCOL, load_protocol
from bench.runs.planning.request import checked_split
from bench.runs.planning.selection import select
from bench.tasks.class_names import aliases, may_be_free_text
from bench.tasks.definition import SuiteDefinition, read_suite_definition
from bench.tasks.entities import describe_obstacles, entities_of, span_obstacles
from bench.tasks.splits import FOLDS
from bench.tasks.suite import NothingToPredictError, Suite, load_suite

_REFUSED = "The notes can be read, but `bench run --data` would refuse them."
_PLACES_SHOWN = 20


def check_notes(
    path: Path,
    name: str | None,
    columns: dict[str, str],
    tasks: Sequence[str],
    split: str | None,
    locate: bool,
) -> None:
    """Print what was read from the notes at `path`, and the tasks of suite `name` on them.

    Raise what `bench run` would, unless the notes are a corpus or a first small sample.
    """
    split = split and checked_split(split)
    once = remembered(notify)  # The notes are read twice.
    definition = read_suite_definition(name)[1] if name else SuiteDefinition()
    source = Source(path, definition.concepts if name else None, columns, once)
    obstacles = Counter[str]()
    summary = summarise(_counting(notes_of(source, definition.reader), obstacles))
    out.print(str(path))
    # In a folder, the names of the files are the notes' ids.
    facts = list(_facts(summary, definition.listed_names(), locate or path.is_file()))
    if obstacles["all"]:
        facts.append(("as entities", describe_obstacles(obstacles)))
    for key, value in [*source.understood.items(), *facts]:
        out.print(f"  {key:12}{value}")
    out.print()
    if not (name or summary.classes or summary.total["labelled"]):
        out.print("There are no labels: these notes can be a --corpus, but not --data.")
        return
    try:
        suite = load_suite(name, path, columns=columns, asked=tasks, notify=once)
    except NothingToPredictError as error:
        out.print(f"{_REFUSED}\n{error}")
        return
    _show_tasks(suite)
    try:
        _select(suite, tasks, split)
    except BenchError as error:
        if summary.total["patients"] + summary.total["anonymous"] >= FOLDS:
            raise
        # Labelling may have just begun, and the reading is what the user wants to see.
        notify(f"warning: {_REFUSED}\n{error}")


def check_suite(
    name: str, cache: Path, columns: dict[str, str], tasks: Sequence[str], split: str | None
) -> None:
    """Print a suite's tasks. Raise if `bench run` would refuse them."""
    split, downloads = split and checked_split(split), Cache(cache).downloads
    suite = load_suite(name, columns=columns, asked=tasks, downloads=downloads, notify=notify)
    _show_tasks(suite)
    _select(suite, tasks, split)


def _select(suite: Suite, tasks: Sequence[str], split: str | None) -> None:
    """Raise as `bench run` would, and print the sets of a split that was asked for."""
    suite = select(suite, tasks, load_protocol(DEFAULT_PROTOCOL).settings, notify, split)
    if split or suite.definition.split:
        rows = []
        for fold, each in enumerate(suite.splits):
            sets = map(suite.cohort.take, (each.train, each.validation, each.test))
            rows.append([fold, *(f"{len(s.examples):,} ({len(set(s.patients)):,})" for s in sets)])
        out.print(f"\nExamples (and patients) under the split {suite.split}\n")
        out.print(tabulate(rows, ["fold", "training", "validation", "test"]))


def _counting(notes: Iterable[Note], obstacles: Counter[str]) -> Iterator[Note]:
    """Yield `notes`, and add to `obstacles` what would keep a tagger from finding their spans."""
    for note in notes:
        obstacles.update(span_obstacles(entities_of(note), note.text))
        yield note


def _facts(summary: Summary, listed: Collection[str], locate: bool) -> Iterator[tuple[str, str]]:
    total = summary.total
    yield "notes", f"{total['notes']:,} ({total['blank']:,} blank, {total['dated']:,} with a date)"
    patients = f"{total['patients']:,}"
    if total["anonymous"]:
        patients += (
            f"; {counted(total['anonymous'], 'note has', 'notes have')} no patient id, so each "
            "distinct text counts as a patient and scores may be too high"
        )
    yield "patients", patients
    repeats = "none"
    if summary.first_repeat:
        repeats = (
            f"{counted(total['repeats'], 'note repeats', 'notes repeat')} an earlier text, and "
            f"{counted(total['shared'], 'text belongs', 'texts belong')} to several patients. "
        )
        first = f"First, {' repeats '.join(summary.first_repeat)}"
        repeats += first if locate else "--locate names the first."
    yield "duplicates", repeats
    negative = f" ({total['negative']:,} with no finding)" if total["labelled"] else ""
    whole = counted(total["labelled"], "whole note")
    yield "labelled", f"{counted(total['spans'], 'span')}, {whole}{negative}"
    for kind in sorted(summary.classes):
        yield from _class_facts(summary, kind, listed, locate)


def _class_facts(
    summary: Summary, kind: str, listed: Collection[str], locate: bool
) -> Iterator[tuple[str, str]]:
    """Yield the values of the labels, the concepts or one attribute, and what is odd in them."""
    counts, patients = summary.classes[kind], summary.class_patients[kind]
    unlisted = {v: patients[v] for v in sorted(counts) if v.casefold() not in listed}
    hidden, free_text = aliases(unlisted), may_be_free_text(unlisted)

    def spelled(values: Counter[str]) -> str:
        if free_text:
            return f"{len(values):,} values, not shown since they may be free text"
        shown = sorted((-n, hidden.get(value, value)) for value, n in values.items())
        return ", ".join(f"{_printable(name)} {-n:,}" for n, name in shown)

    key, _, name = kind.partition(" ")
    yield key, (f"{name if is_name(name) else '(not shown)'}: " if name else "") + spelled(counts)
    if few := Counter({value: n for value, n in patients.items() if n < FOLDS}):
        yield "  sparse", f"in fewer patients than the {FOLDS} folds: {spelled(few)}"
    if hidden and locate and not free_text:
        for value, alias in list(hidden.items())[:_PLACES_SHOWN]:
            yield "  not shown", f"{alias} is first at {summary.first_seen[kind, value]}"
    if len({value.casefold() for value in counts}) < len(counts):
        yield "  warning", "some of these differ only in letter case; spell each one way"


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)


def _show_tasks(suite: Suite) -> None:
    """Print each task's size and classes."""
    rows = []
    for task in suite.tasks:
        counts = zip(task.shown_classes, task.counts(), strict=True)
        listed = ", ".join(f"{_printable(name)} {count:,}" for name, count in counts)
        free_text = not suite.lists_classes(task) and may_be_free_text(task.classes)
        rows.append(
            [task.name, len(task.labels), len(set(task.patients)), listed * (not free_text)]
        )
    examples = "".join(f"{counted(count, unit)}, " for unit, count in suite.units.items())
    out.print(f"{suite.name}: {examples}{counted(suite.patients, 'labelled patient')}\n")
    out.print(tabulate(rows, ["task", "examples", "patients", "classes"], disable_numparse=[0, 3]))

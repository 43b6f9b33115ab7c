"""A suite: labelled examples, an unlabelled corpus, and the tasks defined on them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.counts import counted
from bench.digests import derive_seed, digest
from bench.errors import BenchError, Notify, ignore, located, raise_problems, suggestion
from bench.network import download
from bench.notes.corpora.openi import WHERE_TO_GET
from bench.notes.corpora.registry import CORPORA, public_data
from bench.notes.in_memory import Notes
from bench.notes.note import Mention, Note
from bench.notes.reading import notes_of
from bench.notes.source import Source
from bench.synthetic.generators import load_generator
from bench.tasks.class_names import aliases, undeclared_class_problem
from bench.tasks.corpus import Corpus, file_corpus, generated_corpus
from bench.tasks.definition import (
    DEFAULT_SUITE,
    SuiteDefinition,
    implied_tasks,
    read_suite_definition,
)
from bench.tasks.entities import by_note
from bench.tasks.examples import Examples, Task, build_examples, patient_of
from bench.tasks.kinds import task_kind
from bench.tasks.split_checks import leaks, split_problem
from bench.tasks.splits import Cohort, Split
from bench.tasks.splitters import SplitChoice, five_folds


class NothingToPredictError(BenchError):
    """The notes are valid, but imply no task."""


@dataclass(frozen=True)
class Suite:
    """A loaded suite: its definition, examples, tasks, splits and pretraining corpus."""

    name: str
    digest: str
    definition: SuiteDefinition
    origin: str
    """Where the notes came from, for messages."""
    synthetic: bool
    concepts: tuple[str, ...]
    mentions: tuple[Mention, ...]
    units: dict[str, int]
    """How many of the mentions are spans, documents and so on."""
    patients: int
    tasks: tuple[Task, ...]
    corpus: Corpus | None
    cohort: Cohort
    splits: list[Split]
    """A model is trained and tested on each. A board calls their numbers folds."""
    caveats: tuple[str, ...] = ()
    """Warnings about the notes and their split, for the board."""
    drawn_from: frozenset[str] = frozenset()
    """Its own name, and those of the public data that its notes are known to be part of."""
    split: str = "folds"
    """What made `splits`, as `--split` spells it."""
    leaks: tuple[str, ...] = ()
    """What the test set shares with the other sets, each in a few words."""
    has_more_patients: bool = False
    """Whether the protocol left some out."""

    @property
    def knows_wordings(self) -> bool:
        """Whether its generator recorded the words that decide each label."""
        return any(mention.cues for mention in self.mentions)

    def seen(
        self,
        task: Task,
        train: NDArray[np.int64],
        rows: NDArray[np.int64],
        places: Mapping[str, NDArray[np.int64]],
    ) -> NDArray[np.bool_]:
        """Return whether the deciding words of each prediction, at `rows`, occur at `train`."""
        mentions = [self.mentions[example] for example in task.examples]
        spans = by_note(task.spans, len(mentions))
        trained, tested = ((mentions[n], spans[n]) for n in train), (mentions[n] for n in rows)
        stated = self.definition.tasks[task.name]
        return np.array(task_kind(task.kind).seen(stated, trained, tested, places), dtype=bool)

    def lists_classes(self, task: Task) -> bool:
        """Say whether the suite's file lists the classes of `task`, so that none is free text."""
        stated = self.definition.tasks[task.name]
        return task_kind(task.kind).lists_classes(stated, self.definition.concepts)


def load_suite(
    name: str | None = None,
    data: Notes | None = None,
    corpus: Notes | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    asked: Sequence[str] = (),
    downloads: Callable[[], Path] = Path.cwd,
    synthetic_corpus_patients: int | None = None,
    reads_corpus: bool = True,
    notify: Notify = ignore,
) -> Suite:
    """Load a suite's definition and notes, and build its examples and folds.

    `data` replaces a named suite's notes. Without `name`, its notes imply the tasks,
    and `asked` may name one that they would not imply by themselves.
    `downloads` gives the folder for the suite's files, and is called only if it has some.
    Without `reads_corpus`, a corpus in a file is left unread, and need not exist.
    """
    if name is None and data is not None:
        name, definition = data.stem, SuiteDefinition()
    else:
        path, definition = read_suite_definition(name or DEFAULT_SUITE)
        name = path.stem
    data, corpus = data or definition.data, corpus or definition.corpus
    if data is None and definition.downloads:
        data = download_files(definition, downloads())

    unlabelled, version = None, None
    caveats: list[str] = []
    drawn_from, corpus_reader = {name, *definition.drawn_from}, ""
    if data is not None:
        source = Source.of(data, definition.concepts, columns or {}, notify)
        notes, caveats = _read(source, definition), source.caveats
        drawn_from |= public_data(source, notes)
        known = None if source.held else CORPORA.get(definition.reader)
        if corpus is None and known and known.unlabelled:
            corpus, corpus_reader = data, definition.reader
    elif recipe := definition.synthetic:
        generator = load_generator(recipe.generator)
        notes = list(generator.notes(recipe.patients, definition.seed, "labelled"))
        size = min(recipe.corpus_patients, synthetic_corpus_patients or recipe.corpus_patients)
        unlabelled, version = generated_corpus(generator, size, definition.seed), generator.digest
    else:
        advice = f" {WHERE_TO_GET}" if definition.reader == "openi" else ""
        raise BenchError(f"The suite {name} has no notes of its own. Give --data.{advice}")

    tasks = definition.tasks or implied_tasks(notes, asked, notify)
    if not tasks:
        raise NothingToPredictError(f"{data}: nothing to predict: no span, and no note label")
    for unit in dict.fromkeys(task_kind(task.kind).unit for task in tasks.values()):
        own = [task for task in tasks.values() if task_kind(task.kind).unit is unit]
        for notice in unit.notices(notes, own):
            notify(f"{data or name}: {notice}")
    own_split = definition.split == "given"
    examples = build_examples(notes, tasks, definition.cap, definition.seed, own_split=own_split)
    if corpus is not None and reads_corpus:
        annotated = [note for note in notes if patient_of(note) in examples.folds]
        unlabelled = file_corpus(corpus, annotated, notify, columns, corpus_reader)
    found = {mention.concept for mention in examples.mentions if mention.concept}
    concepts = tuple(definition.concepts or sorted(found))
    folds = np.array(list(examples.folds.values()), dtype=np.int64)
    cohort = replace(_cohort(examples, folds, definition.seed), all_notes=tuple(notes))
    content = [task_digest(t, examples.mentions, folds[t.patients]) for t in examples.tasks]
    suite = Suite(
        name=name,
        digest=digest(version, concepts, sorted(content)),
        definition=definition.model_copy(update={"tasks": tasks}),
        origin=str(data or name),
        synthetic=data is None,
        concepts=concepts,
        mentions=examples.mentions,
        units=examples.units,
        patients=len(examples.folds),
        tasks=examples.tasks,
        corpus=unlabelled,
        cohort=cohort,
        splits=five_folds(cohort),
        caveats=tuple(dict.fromkeys(caveats)),
        drawn_from=frozenset(drawn_from),
    )
    named = (
        task if suite.lists_classes(task) else replace(task, aliases=aliases(task.class_patients()))
        for task in suite.tasks
    )
    return replace(suite, tasks=tuple(named))


def _cohort(examples: Examples, folds: NDArray[np.int64], seed: int) -> Cohort:
    owner = np.full(len(examples.mentions), -1)
    for task in examples.tasks:
        owner[task.examples] = task.patients
    used = np.flatnonzero(owner >= 0)
    draws = np.array([derive_seed(seed, "split", patient) for patient in examples.folds]) / 2**60
    patients, notes = owner[used], tuple(examples.notes[example] for example in used)
    return Cohort(used, patients, folds[patients], draws[patients], notes)


def narrow(
    suite: Suite,
    names: Sequence[str] = (),
    most_tasks: int | None = None,
    patients: int | None = None,
) -> Suite:
    """Return the suite with only the named tasks, or else the largest, and its first `patients`.

    Raise `BenchError` if a task that is left cannot be trained and scored.
    """
    known = {task.name: task for task in suite.tasks}
    for name in names:
        if name not in known:
            raise BenchError(f"{suite.name} has no task '{name}'. {suggestion(name, known)}")
    chosen = names or sorted(known, key=lambda name: -len(known[name].labels))[:most_tasks]
    count = min(suite.patients, patients or suite.patients)
    tasks = tuple(task.take(task.patients < count) for task in suite.tasks if task.name in chosen)
    cohort = suite.cohort.take(np.concatenate([task.examples for task in tasks]))
    fewer = count < suite.patients
    suite = replace(suite, tasks=tasks, cohort=cohort, patients=count, has_more_patients=fewer)
    # Free text shows in the whole task, and a few of its patients might hide it.
    _refuse(suite, lambda task: _free_text(suite, known[task.name]) or task_problem(suite, task))
    return suite


def resplit(suite: Suite, choice: SplitChoice, notify: Notify = ignore) -> Suite:
    """Return the suite with the splits of `choice`. Raise `BenchError` if a set would be empty."""
    with located(f"{suite.origin}{_among(suite)}: the split '{choice}' cannot be made"):
        splits = choice.apply(suite.cohort)
    for fold, split in enumerate(splits):
        if split.group:
            notify(f"Fold {fold} tests {choice.argument} {split.group!r}.")
    under = "" if str(choice) == suite.split else f", under the split '{choice}'"
    _refuse(suite, lambda task: (problem := split_problem(task, splits)) and problem + under)
    for task in suite.tasks:
        each = (split.parts_of(task.examples) for split in splits)
        if blind := sum(len(p.test) > 0 and not task.size(p.validation) for p in each):
            notify(
                f"warning: in {blind} of {len(splits)} splits, the task '{task.name}' has no label "
                "to validate on, so the earliest model is kept. Its scores may be too low."
            )
    found = dict(leaks(suite.cohort, splits))
    for sentence in found.values():
        notify(f"warning: {suite.origin}: {sentence}")
    caveats = (*suite.caveats, *found.values())
    return replace(suite, splits=splits, split=str(choice), leaks=tuple(found), caveats=caveats)


def _refuse(suite: Suite, problem_of: Callable[[Task], str | None]) -> None:
    """Raise one error for all the tasks that have a problem."""
    raise_problems(
        f"{suite.origin}: the task '{task.name}'{_among(suite)} {problem}. "
        "To leave it out, name the others with --tasks."
        for task in suite.tasks
        if (problem := problem_of(task))
    )


def _among(suite: Suite) -> str:
    return f" among the protocol's {suite.patients} patients" if suite.has_more_patients else ""


def task_problem(suite: Suite, task: Task) -> str | None:
    """Return why a task cannot be trained and scored, or None if it can."""
    return task_kind(task.kind).problem(task) or _free_text(suite, task)


def _free_text(suite: Suite, task: Task) -> str | None:
    return None if suite.lists_classes(task) else undeclared_class_problem(task.classes)


def task_digest(task: Task, mentions: Sequence[Mention], *more: NDArray[np.int64]) -> str:
    """Hash a task's text, labels and patients, and any `more` columns, such as its folds."""
    text_digest = cache(digest)
    used = [mentions[example] for example in task.examples]
    return digest(
        task.name,
        task.classes,
        [(text_digest(m.text), m.start, m.end, m.concept) for m in used],
        [column.tolist() for column in (task.examples, task.labels, task.patients, *more)],
        *task.spans.tolist(),
    )


def _read(source: Source, definition: SuiteDefinition) -> list[Note]:
    path, notify = source.path, source.notify
    notes = list(notes_of(source, definition.reader))
    if anonymous := sum(note.patient is None for note in notes):
        notify(
            f"{path}: {counted(anonymous, 'note has', 'notes have')} no patient id, so each "
            "distinct text counts as a patient. Scores are too high if one patient's notes land in "
            "different folds."
        )
    return notes


def download_files(definition: SuiteDefinition, root: Path) -> Path:
    """Download a suite's files. Return the file if there is one, and otherwise their folder."""
    folder = root / digest([file.sha256 for file in definition.downloads])[:16]
    paths = [folder / file.url.rpartition("/")[2] for file in definition.downloads]
    for file, path in zip(definition.downloads, paths, strict=True):
        download(file.url, file.sha256, path, file.members)
    return paths[0] if len(paths) == 1 else folder

"""The rows of a study, and what the board says of each before it has run."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

from bench.arms import Arm
from bench.digests import digest
from bench.encoders.conformance import Encoder
from bench.encoders.huggingface import HuggingFaceAdapter
from bench.encoders.layout import weight_files
from bench.encoders.registry import registered_encoders
from bench.errors import Notify
from bench.leaderboards.results import (
    BASELINE_ARM,
    Mark,
    Provenance,
    RowRecord,
    SuiteRecord,
    TaskRecord,
    sized_arm,
)
from bench.runs.jobs.graph import EncoderJobs
from bench.runs.jobs.planned_row import PlannedRow
from bench.runs.planning.preflight import check_corpus, window_notices
from bench.runs.planning.study import Study
from bench.tasks.examples import Task
from bench.tasks.kinds import task_kind
from bench.tasks.learning_curves import training_patients
from bench.tasks.suite import Suite
from bench.training.kinds import training_kind
from bench.training.modes import mode_step

_FRESH_HEAD = "The checkpoint has no masked-LM head, so pretraining began with a random one."
_LOWER_CASED = "Its documents were lower-cased, although its tokenizer is cased."
_LOWER_CASED_MARK = Mark(
    text="lower-cased", meaning="its tokenizer is cased, but it was given lower-cased documents"
)
_UNCORRECTED_MARK = Mark(
    text="rebuilt tokenizer", meaning="it was not tokenized as the checkpoint's own files say"
)
_OVERLAP_MARK = Mark(
    text="corpus may overlap",
    meaning="patient ids were missing or differed, so it may have been pretrained on other notes "
    "of its test patients",
)
_SEEN = "the notes' own split has them in training or validation too, so the score may be too high"
_RETIED = (
    "It was pretrained with its decoder tied to its word embeddings. Release 0.1.0 left them "
    "untied on transformers below 5.4."
)


def baseline_row(study: Study, name: str, patients: int | None = None) -> PlannedRow:
    """Plan the row of the baseline `name`, trained on so many `patients` or on all."""
    command = study.request.command(
        None, "--baselines", name, *_precision(study), patients=patients
    )
    record = RowRecord(
        encoder=name,
        arm=sized_arm(BASELINE_ARM, patients),
        train_patients=patients,
        domain="none",
        status="incomplete",
        notices=tuple(
            f"On the task {task.name}, it is the baseline {other}."
            for task in study.suite.tasks
            if (other := training_kind(task.kind).stand_ins.get(name))
        ),
        provenance=Provenance(command=command),
    )
    for task in study.suite.tasks:
        if reason := training_kind(task.kind).unsupported_baselines.get(name):
            return PlannedRow(PlannedRow(record).unfinished("unsupported", reason))
    return PlannedRow(record, study.shared.baseline(name, study.resources, patients))


def _precision(study: Study) -> tuple[str, ...]:
    """Return the option that gives the study's precision, unless that is a CPU's usual one."""
    runtime = study.resources.runtime
    return () if runtime.arithmetic == ("cpu", "float32") else ("--precision", runtime.precision)


def encoder_rows(
    study: Study, encoder: Encoder, notify: Notify, *, repeat: bool = True
) -> Iterator[PlannedRow]:
    """Check an encoder against the study's data, and plan its row in each arm and size.

    Without `repeat`, the encoder's notices go on its rows alone, and not to `notify` again.
    """
    request, corpus = study.request, study.suite.corpus

    @cache
    def jobs_for(cased: bool) -> EncoderJobs:
        protocol = study.protocol
        if protocol.follows_suite and not cased:
            # The same tokens either way, and this way has the keys of rows cached earlier.
            protocol = protocol.with_lower_case(True)
        jobs = EncoderJobs(study.shared, encoder, study.resources, protocol.settings, notify)
        if _was_cached_untied(study, jobs):
            jobs.encoder = replace(encoder, retied=True)
        return jobs

    jobs = jobs_for(encoder.cased)
    longest = max(way.length for way in jobs.ways.values())
    notices = (*encoder.notices, *window_notices(encoder, jobs.windows, longest))
    for notice in notices if repeat else ():
        notify(f"{encoder.name}: {notice}")
    pretraining = [arm for arm in study.arms if arm.stage.pretrains and not encoder.cannot_pretrain]
    if corpus and pretraining:
        check_corpus(corpus, encoder, pretraining, study.protocol.settings)
    for arm, patients in product(study.arms, request.train_patients):
        cased = encoder.cased and not arm.stage.learns_vocabulary
        jobs = jobs_for(cased)
        own = {
            _FRESH_HEAD: encoder.lacks_masked_lm_head and arm.stage.continues,
            _RETIED: jobs.encoder.retied and arm.stage.continues,
            _LOWER_CASED: cased
            and any(getattr(w, "lower_case", False) for w in jobs.ways.values()),
        }
        marks = {_LOWER_CASED_MARK: own[_LOWER_CASED], _UNCORRECTED_MARK: encoder.uncorrected}
        marks[_OVERLAP_MARK] = bool(corpus and corpus.may_overlap and arm.stage.pretrains)
        record = RowRecord(
            encoder=encoder.name,
            arm=sized_arm(arm.name, patients),
            train_patients=patients,
            domain=encoder.entry.domain,
            status="incomplete",
            notices=(*notices, *filter(own.get, own)),
            marks=(*filter(marks.get, marks), *_seen(study, encoder, arm)),
            provenance=Provenance(
                source=encoder.source,
                revision=encoder.entry.revision,
                fingerprint=encoder.fingerprint,
                cased=cased,
                parameters=encoder.parameters,
                command=request.command(
                    _spelling(encoder), "--arms", arm.name, *_precision(study), patients=patients
                ),
            ),
        )
        if reason := _unsupported(encoder, arm):
            yield PlannedRow(PlannedRow(record).unfinished("unsupported", reason))
        else:
            training = jobs.training(arm, patients, keep_weights=request.keep_weights is not None)
            windows, warmup = jobs.windows_job(arm.stage), jobs.settings.pretraining.warmup_steps
            yield PlannedRow(record, training, *jobs.after(arm.stage), windows, warmup, jobs.ways)


def _seen(study: Study, encoder: Encoder, arm: Arm) -> Iterator[Mark]:
    """Yield a mark if the arm starts from weights that were pretrained on the suite's texts."""
    if (names := encoder.entry.has_read(study.suite.drawn_from)) and not arm.stage.starts_random:
        yield Mark(
            text=f"pretrained on {' and '.join(names)}",
            meaning="the suite's texts come from there, so the encoder may have read the test set",
        )


def _was_cached_untied(study: Study, jobs: EncoderJobs) -> bool:
    """Return whether the cache has a pretraining that transformers below 5.4 left untied.

    A later transformers ties the decoder itself, and the job would then have that entry's key.
    """
    encoder = jobs.encoder
    if encoder.cannot_pretrain or not encoder.entry.folder:
        return False
    if not any(path.suffix == ".bin" for path in weight_files(encoder.entry.folder)):
        return False
    keys = (jobs.after(arm.stage)[1][-1].key for arm in study.arms if arm.stage.continues)
    made = (study.cache.record(key)["versions"] for key in keys if study.cache.has(key))
    return any(re.match(r"5\.[0-3]\.", versions["transformers"]) for versions in made)


def _unsupported(encoder: Encoder, arm: Arm) -> str | None:
    if arm.stage.pretrains and encoder.cannot_pretrain:
        return encoder.cannot_pretrain
    if arm.stage.starts_random and not isinstance(encoder.adapter, HuggingFaceAdapter):
        return "Only Hugging Face checkpoints can be given random weights."
    return mode_step(arm.mode).cannot_train(encoder.adapter.model)


def _spelling(encoder: Encoder) -> str:
    """Return the `--encoder` value that names the encoder again, at the same commit."""
    known = registered_encoders().get(encoder.name)
    revision = encoder.entry.revision
    if known and known.source == encoder.source and known.revision == revision:
        return encoder.name
    return f"{encoder.name}={encoder.source}" + (f"@{revision}" if revision else "")


def suite_record(study: Study) -> SuiteRecord:
    """Return what a board says of the study's suite."""
    suite, able = study.suite, any(not encoder.cannot_pretrain for encoder in study.encoders)
    pretrains = able and any(arm.stage.pretrains for arm in study.arms)
    return SuiteRecord(
        name=suite.name,
        digest=suite.digest,
        corpus_digest=suite.corpus.digest if suite.corpus and pretrains else None,
        synthetic=suite.synthetic,
        credit=suite.definition.credit,
        patients=suite.patients,
        folds=len(suite.splits),
        tasks=tuple(_task_record(task, suite) for task in suite.tasks),
        metrics=suite.definition.metrics,
        notices=suite.caveats,
        split=suite.split,
        split_digest=digest(
            [[e.tolist() for e in (s.train, s.validation, s.test)] for s in suite.splits]
        ),
        train_patients=round(np.mean(training_patients(suite))),
        cap=suite.definition.cap or 0,
        anonymous_notes=len({note.id for note in suite.cohort.notes if note.patient is None}),
        knows_wordings=suite.knows_wordings,
        by_group=any(split.group for split in suite.splits),
        marks=tuple(Mark(text=text, term="seen", meaning=_SEEN) for text in suite.leaks),
    )


def _task_record(task: Task, suite: Suite) -> TaskRecord:
    splits = [split.parts_of(task.examples) for split in suite.splits]
    tested = np.concatenate([parts.test for parts in splits])
    parts = zip(("train", "selection", "test"), splits[0], strict=True)
    counts = {name: (*task.counts(rows).tolist(), task.size(rows)) for name, rows in parts}
    counts = counts if len(splits) == 1 else {}
    return TaskRecord(
        name=task.name,
        classes=task.shown_classes,
        kind=task.kind,
        split_counts=counts,
        attainable=task_kind(task.kind).attainable(task, suite.mentions, tested),
    )

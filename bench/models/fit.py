"""`bench fit`: train on a suite's tasks, and save a model that needs nothing else."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

from bench.arms import choose_arms
from bench.encoders.huggingface import save_encoder
from bench.errors import BenchError, Notify, ignore
from bench.models import manifest as files
from bench.models.architecture import write_config, write_tokenizer
from bench.models.card import model_card
from bench.models.folder import file_digests, replacing
from bench.models.held_out import FOLD, Scores, hold_out, summarise
from bench.models.manifest import CARD, MANIFEST, SCORES, Head, Manifest, Network
from bench.models.networks import Networks
from bench.models.staging import perform_missing, plan_row
from bench.models.trainer import Trainer
from bench.notes.ontology import Concept
from bench.runs.planning.precision import with_precision
from bench.runs.planning.request import Request
from bench.runs.planning.study import look_up
from bench.tasks.examples import Task
from bench.tasks.kinds import task_kind
from bench.tasks.suite import Suite
from bench.training.kinds import training_kind


def fit(request: Request, out: Path, *, separate: bool = False, notify: Notify = ignore) -> Scores:
    """Train the one encoder and arm of `request` on the suite's first split, and save it to `out`.

    The model is scored as read back, so the scores are those of its files.
    """
    if len(arms := choose_arms(request.arms)) > 1:
        raise BenchError(f"Name one arm, as a stage and a mode: {arms[0].name}, say.")
    study = with_precision(look_up(request, notify), None, notify)
    _check_scorable(study.suite)
    row, staged = plan_row(study, notify)
    if study.suite.splits[FOLD].group:
        notify(f"The model is scored on fold {FOLD}, and fitted on the other folds' patients.")
    with replacing(out) as folder:
        with study.cache.in_use(), study.cache.scratch() as scratch:
            perform_missing(study, row.stage, notify)
            trainer = Trainer(study, row, staged.open_checkpoint(study.cache), scratch)
            manifest = _train(trainer, _groups(study.suite.tasks, separate), folder, notify)
        (folder / MANIFEST).write_text(manifest.as_json(), encoding="utf-8")
        scores = summarise(hold_out(Networks(folder, study.resources.runtime), study.suite))
        (folder / SCORES).write_text(scores.model_dump_json(indent=2), encoding="utf-8")
        (folder / CARD).write_text(model_card(study, manifest, scores), encoding="utf-8")
    return scores


def _check_scorable(suite: Suite) -> None:
    for task in suite.tasks:
        test = suite.splits[FOLD].parts_of(task.examples).test
        if not task.counts(test).any():
            raise BenchError(
                f"The task '{task.name}' has no {'label' if len(test) else 'example'} in fold "
                f"{FOLD}, which scores the model. To leave it out, name the others with --tasks."
            )


def _groups(tasks: Sequence[Task], separate: bool) -> list[list[Task]]:
    """Return the tasks of each network."""
    groups: dict[tuple[str, str], list[Task]] = {}
    for task in tasks:
        joins = training_kind(task.kind).trains_jointly and not separate
        groups.setdefault((task.kind, "" if joins else task.name), []).append(task)
    return list(groups.values())


def _train(trainer: Trainer, groups: list[list[Task]], folder: Path, notify: Notify) -> Manifest:
    """Train and save a network for each group of tasks; return the manifest."""
    suite, networks = trainer.study.suite, []
    for number, tasks in enumerate(groups):
        notify(f"Training {tasks[0].name if len(tasks) == 1 else f'{len(tasks)} tasks together'}.")
        encoder, fitted = trainer.train(tasks)
        chosen = fitted.configuration
        network = Network(
            kind=tasks[0].kind,
            encoder=number if trainer.mode.trains_encoder else 0,
            hidden=chosen.hidden,
            heads=tuple(_head(suite, task) for task in tasks),
            chosen={"rate": chosen.rate, "batch": chosen.batch, "step": fitted.step}
            | {"selection_score": fitted.score},
        )
        if network.encoder == number:
            save_encoder(encoder.model, folder / files.encoder_file(number))
        save_encoder(fitted.model.head, folder / files.heads_file(number))
        networks.append(network)
        del encoder, fitted  # Or the next network would be trained with this one still in memory.
    write_config(folder, trainer.adapter.checkpoint.config)
    tokens = write_tokenizer(folder, trainer.adapter.tokenizer)
    # Concepts are strings from the notes, so a model holds them only if it reads them.
    read = any(training_kind(task.kind).reads_concept for task in suite.tasks)
    known = suite.definition.concepts
    return Manifest(
        window=trainer.settings.window,
        windowings={kind: asdict(cast(Any, way)) for kind, way in trainer.ways.items()},
        width=trainer.examined.width,
        concepts={c: known.get(c, Concept(name=c)) for c in suite.concepts if read},
        tokens=tokens,
        networks=tuple(networks),
        synthetic=suite.synthetic,
        sha256=file_digests(folder),
    )


def _head(suite: Suite, task: Task) -> Head:
    if not task_kind(task.kind).needs_spans:
        return Head(task=task.name, classes=task.classes)
    stated = suite.definition.tasks[task.name]
    seen = {suite.mentions[example].concept for example in task.examples}
    false = next((name for name, values in stated.classes.items() if "false" in values), "false")
    return Head(
        task=task.name,
        attribute=stated.attribute,
        concepts=stated.concepts or tuple(sorted(seen)),
        classes=task.classes,
        invalid=false if stated.attribute == "valid" else None,
        reads_negation=bool(stated.negated),
    )

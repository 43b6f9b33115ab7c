"""Made-up results, as a run would hand them to a board."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from bench.digests import derive_seed
from bench.leaderboards.results import (
    SCHEMA,
    CurvePoint,
    Pretraining,
    ProtocolRecord,
    Provenance,
    Results,
    RowRecord,
    SuiteRecord,
    TaskRecord,
)

TASKS = {"negation": {"no": 500, "yes": 300}, "side": {"OD": 200, "OS": 150, "OU": 12}}
LABELS = {"opacity": 90, "edema": 40, "mass": 12}
SEQUENCES = {"small": 256, "medium": 2048, "large": 16384, "scratch": 16384, "learned": 16384}
SETTINGS = {"frozen": {"rates": (1e-4, 1e-3)}, "pretraining": {"max_steps": 512}}
ARMS = [f"{stage}-{mode}" for stage in ("zero", *SEQUENCES) for mode in ("frozen", "unfrozen")]
AWKWARD = ("<script>", "a|b", "=1+1", "50%_x", "[x](y) `$a$` &amp;", '1. *\\~#^{/"it\'s"')


def results(accuracies, *, tasks=TASKS, patients=120, folds=5, seeds=(0,), **suite):
    """`accuracies` maps ENCODER:ARM to the chance that a prediction is right, or to a status."""
    rows, frames = [], []
    for name, accuracy in accuracies.items():
        complete = not isinstance(accuracy, str)
        row = _record(name, "complete" if complete else accuracy, seeds)
        rows.append(row)
        frames += [
            _predictions(row, accuracy, task, sizes, seed, patients, folds)
            for task, sizes in tasks.items()
            for seed in seeds
            if complete
        ]
    records = tuple(TaskRecord(name=task, classes=tuple(sizes)) for task, sizes in tasks.items())
    suite = {"name": "made-up", "digest": "s1", "synthetic": False} | suite
    return Results(
        SuiteRecord(patients=patients, folds=folds, tasks=records, **suite),
        ProtocolRecord(name="quick", digest="p1", settings=SETTINGS),
        tuple(rows),
        pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=SCHEMA.names),
    )


def documents(skills, *, labels=LABELS, reports=300, patients=200, folds=5, seeds=(0,), **suite):
    """A multi-label task `findings`. A skill is how far positives stand out, in deviations."""
    random = np.random.default_rng(0)
    gold = np.stack([random.permutation(reports) < size for size in labels.values()], axis=1)
    patient = np.arange(reports) % patients
    rows, frames = [], []
    for name, skill in skills.items():
        complete = not isinstance(skill, str)
        row = _record(name, "complete" if complete else skill, seeds)
        rows.append(row.model_copy(update={"documents_cut": 7 if row.mode else None}))
        for seed in seeds if complete else ():
            noise = np.random.default_rng(derive_seed(name, seed)).normal(size=gold.shape)
            # Rounded, so that there are ties. No skill is a constant, like the majority baseline.
            p = expit(skill * (noise + skill * (gold - 0.5)) - 1).round(2).ravel()
            lines = {"encoder": row.encoder, "arm": row.arm, "task": "findings", "seed": seed}
            lines |= {
                "fold": patient.repeat(len(labels)) % folds,
                "patient": patient.repeat(len(labels)),
                "example": np.arange(reports).repeat(len(labels)),
                "label": list(labels) * reports,
                "gold": np.where(gold.ravel(), "true", "false"),
                "predicted": np.where(p > 0.5, "true", "false"),
                "probabilities": list(np.stack([1 - p, p], axis=1).astype(np.float32)),
            }
            frames.append(pd.DataFrame(lines))
    sizes = np.array([*labels.values(), reports])
    splits = {"train": 3 * sizes + 3, "selection": sizes + 1, "test": sizes} if folds == 1 else {}
    task = TaskRecord(
        name="findings",
        classes=tuple(labels),
        kind="multi-label",
        split_counts={split: counts.tolist() for split, counts in splits.items()},
    )
    empty = results(
        {}, tasks={}, patients=patients * (5 if folds == 1 else 1), folds=folds, **suite
    )
    return replace(
        empty,
        suite=empty.suite.model_copy(update={"tasks": (task,)}),
        rows=tuple(rows),
        predictions=pd.concat(frames, ignore_index=True) if frames else empty.predictions,
    )


def with_provenance(of, **changes):
    provenances = (row.provenance.model_copy(update=changes) for row in of.rows)
    rows = (row.model_copy(update={"provenance": next(provenances)}) for row in of.rows)
    return replace(of, rows=tuple(rows))


def _record(name, status, seeds):
    encoder, _, arm = name.rpartition(":")
    sequences = SEQUENCES.get(arm.partition("-")[0], 0)
    steps = int(sequences**0.5) * 4
    start = 9 if arm.startswith(("scratch", "learned")) else 5
    curve = [
        CurvePoint(step=step, train_loss=loss - 0.2 if step else None, held_out_loss=loss)
        for step in range(0, steps + 1, 16)
        for loss in [2 + (start - 2) * 0.99**step]
    ]
    domain = "clinical" if "clinical" in encoder else "general"
    return RowRecord(
        encoder=encoder,
        arm=arm,
        train_patients=arm.partition("@")[2] or None,
        domain="none" if arm == "baseline" else domain,
        status=status,
        pretraining=Pretraining(
            sequences=sequences, stopped_at=steps, curve=curve if steps else ()
        ),
        provenance=Provenance(
            fingerprint=f"weights of {encoder}",
            seeds=seeds,
            seconds=30 + steps,
            command=f"bench run --encoder {encoder} --suite made-up --arms {arm} --seed {seeds[0]}",
        ),
    )


def _predictions(row, accuracy, task, sizes, seed, patients, folds):
    classes = np.array(list(sizes))
    gold = np.repeat(np.arange(len(sizes)), list(sizes.values()))
    patient = np.random.default_rng(derive_seed(task)).integers(patients, size=len(gold))
    random = np.random.default_rng(derive_seed(row.name, task, seed))
    wrong = (gold + random.integers(1, len(sizes), len(gold))) % len(sizes)
    predicted = np.where(random.random(len(gold)) < accuracy, gold, wrong)
    weights = random.random((len(gold), len(sizes))) + np.eye(len(sizes))[predicted]
    return pd.DataFrame(
        {
            "encoder": row.encoder,
            "arm": row.arm,
            "task": task,
            "seed": seed,
            "fold": patient % folds,
            "patient": patient,
            "example": np.arange(len(gold)),
            "label": None,
            "gold": classes[gold],
            "predicted": classes[predicted],
            "probabilities": list((weights / weights.sum(1, keepdims=True)).astype(np.float32)),
        }
    )


def awkward_results(accuracy=0.8):
    """Encoders, tasks, classes and labels whose names are markup in some format."""
    rows = {
        f"{name}:{arm}": accuracy for name in AWKWARD for arm in ("zero-frozen", "large-frozen")
    }
    tasks = {name: {name: 60, "other": 40} for name in AWKWARD}
    spans = results(rows, tasks=tasks, synthetic=True, name="<script>", credit="<script>")
    labels = dict.fromkeys(AWKWARD, 20)
    skills = dict.fromkeys(rows, 3 * accuracy)
    return joined(spans, documents(skills, labels=labels, reports=60, patients=120))


def joined(first, second):
    """The rows of `first`, on the tasks of both."""
    suite = first.suite.model_copy(update={"tasks": first.suite.tasks + second.suite.tasks})
    lines = pd.concat([first.predictions, second.predictions], ignore_index=True)
    return replace(first, suite=suite, predictions=lines)

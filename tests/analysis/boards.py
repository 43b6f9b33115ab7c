"""Boards of real notes and made-up models, whose every prediction a test decides."""

import json
import random

import numpy as np
import pandas as pd

from bench.digests import derive_seed
from bench.leaderboards.kinds import board_kind
from bench.leaderboards.results import (
    ProtocolRecord,
    Provenance,
    Results,
    RowRecord,
    SuiteRecord,
    TaskRecord,
)
from bench.leaderboards.storage.archive import from_results, write_archive
from bench.tasks.kinds import task_kind
from bench.tasks.splitters import parse_split
from bench.tasks.suite import load_suite, narrow, resplit

SECRET = "Zebulon"
SUITE = """
[tasks.side]
attribute = "side"
[tasks.finding]
kind = "single-label"
labels = ["bleed", "edema"]
[tasks.cues]
kind = "multi-label"
labels = ["left", "urgent"]
[tasks.entities]
kind = "entities"
"""


def notes(sites, each=2):
    """`each` notes for each patient of `sites`, which maps a name to its number of patients."""
    rng, records = random.Random(0), []
    for patient, site in enumerate(site for site, size in sites.items() for _ in range(size)):
        for visit in range(each):
            side, finding = rng.choice(["left", "right"]), rng.choice(["bleed", "edema"])
            before = f"{SECRET} 😀 {patient}.{visit} has "
            span = {"start": len(before), "end": len(before) + 5, "concept": finding}
            records.append(
                {
                    "id": f"{SECRET}-{patient}-{visit}",
                    "patient": f"{SECRET}-{patient}",
                    "date": f"{2020 + patient % 2}-06-01",
                    "split": ("train", "validation", "test", "test")[patient % 4],
                    "text": f"{before}{finding} in the {side} eye",
                    "spans": [span | {"attributes": {"side": side}}],
                    "labels": [finding, side, *["urgent"] * (rng.random() < 0.4)],
                    "metadata": {"site": site} if site else {},
                }
            )
    return records


def write(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def erring(rate):
    """A model that gets a share of the examples wrong. It may be a function of the note."""

    def predict(task, rows, notes, rng):
        chances = np.array([rate(note) if callable(rate) else rate for note in notes])
        wrong, gold = rng.random(len(rows)) < chances, task_kind(task.kind).gold(task, rows)
        if task.kind == "entities":
            found = gold[:, :4].copy()
            found[wrong[found[:, 0]], 2] += 1
            return found
        sure = rng.uniform(0.6, 1, (len(rows), 1)).astype(np.float32)
        if task.kind == "multi-label":
            return np.where((gold > 0) ^ wrong[:, None], sure, 1 - sure)
        chosen = np.eye(len(task.classes), dtype=bool)[(gold + wrong) % len(task.classes)]
        return np.where(chosen, sure, (1 - sure) / (len(task.classes) - 1))

    return predict


def board(folder, records, models, *, tasks=(), split="folds", seeds=(0,), suite=SUITE):
    """Write notes.jsonl, study.toml and board/ in `folder`. `models` is by the row's name."""
    data = write(folder / "notes.jsonl", records)
    (folder / "study.toml").write_text(suite)
    loaded = resplit(
        narrow(load_suite(str(folder / "study.toml"), data), tasks), parse_split(split)
    )
    note_of = dict(zip(loaded.cohort.examples, loaded.cohort.notes, strict=True))
    rows, frames = [], []
    for name, predict in models.items():
        keys = dict(zip(("encoder", "arm"), name.split(":"), strict=True))
        made = Provenance(seeds=seeds, command="bench run --suite study.toml --data DATA")
        rows.append(RowRecord(**keys, domain="general", status="complete", provenance=made))
        for task, seed in ((task, seed) for task in loaded.tasks for seed in seeds):
            rng = np.random.default_rng(derive_seed(name, task.name, seed))
            for fold, each in enumerate(loaded.splits):
                test = each.parts_of(task.examples).test
                given = predict(task, test, [note_of[n] for n in task.examples[test]], rng)
                gold = task_kind(task.kind).gold(task, test)
                of, lines = board_kind(task.kind).lines(task.shown_classes, gold, given)
                lines |= {"patient": task.patients[test[of]], "example": task.examples[test[of]]}
                lines |= keys | {"task": task.name, "seed": seed, "fold": fold}
                frames.append(pd.DataFrame(lines))
    record = SuiteRecord(
        name=loaded.name,
        digest=loaded.digest,
        synthetic=False,
        patients=loaded.patients,
        folds=len(loaded.splits),
        split=split,
        by_group=bool(loaded.splits[0].group),
        tasks=[TaskRecord(name=t.name, classes=t.shown_classes, kind=t.kind) for t in loaded.tasks],
    )
    protocol = ProtocolRecord(name="quick", digest="", settings={})
    results = Results(record, protocol, tuple(rows), pd.concat(frames, ignore_index=True))
    write_archive(folder / "board", from_results(results))
    return folder / "board", data


def wrong_lines(folder, row):
    """A row's wrong predictions, read without the code under test."""
    lines = pd.read_parquet(folder / "predictions.parquet")
    lines = lines[lines.encoder + ":" + lines.arm == row]
    return lines[lines.gold.fillna("") != lines.predicted.fillna("")]

"""From a request to a plan. Whatever can be found wrong without training is found here."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import pandas as pd

from bench.encoders.conformance import Encoder, examine
from bench.encoders.huggingface import HuggingFaceAdapter
from bench.encoders.registry import Entry, registered_encoders, resolve_encoder
from bench.encoders.windows import cut_windows
from bench.errors import BenchError, Notify, suggestion
from bench.leaderboards.results import (
    BASELINE_ARM,
    PREDICTION_COLUMNS,
    Provenance,
    Results,
    RowRecord,
    SuiteRecord,
    TaskRecord,
)
from bench.leaderboards.store import check_addable
from bench.runs.agenda import Agenda, cheapest_first
from bench.runs.arms import Arm, choose_arms
from bench.runs.cache import Cache
from bench.runs.graph import EncoderJobs, SuiteJobs
from bench.runs.preflight import check_corpus, window_notices
from bench.runs.protocol import load_protocol
from bench.runs.request import Request
from bench.runs.resources import Resources, choose_resources
from bench.runs.rows import Row
from bench.tasks.definition import Baseline
from bench.tasks.folds import FOLDS
from bench.tasks.suite import Suite, load_suite, narrow
from bench.training.runtime import choose_device


@dataclass(frozen=True)
class Plan:
    suite: Suite
    blank: Results
    """Every planned row, none of them complete."""
    agenda: list[Agenda]
    out: Path
    cache: Cache
    resources: Resources

    @property
    def seconds(self) -> float:
        return sum(item.seconds for item in self.agenda) / self.resources.workers


def make_plan(request: Request, notify: Notify) -> Plan:
    deadline = request.time_limit and time.time() + request.time_limit
    protocol, arms = load_protocol(request.protocol), choose_arms(request.arms)
    settings, entries = protocol.settings, _entries(request.encoders)
    choose_device(request.device)
    cache = Cache(request.cache.absolute())
    cache.create()
    suite = load_suite(
        request.suite,
        request.data,
        request.corpus,
        downloads=cache.downloads,
        synthetic_corpus_patients=settings.corpus.synthetic_patients,
        notify=notify,
    )
    suite = narrow(suite, request.tasks, settings.tasks, settings.patients)
    arms = _possible(arms, suite, notify)
    baselines = _baselines(request, suite)
    encoders = [examine(name, entry) for name, entry in entries.items()]
    resources = choose_resources(request, max(encoder.parameters for encoder in encoders))

    shared = SuiteJobs(suite, settings, range(request.seed, request.seed + request.seeds))
    rows = [_baseline_row(name, shared, request, encoders[0]) for name in baselines]
    for encoder in encoders:
        rows += _encoder_rows(encoder, arms, shared, request, resources, notify)

    pretrains = any(arm.pretrains for arm in arms) and any(not e.cannot_pretrain for e in encoders)
    blank = Results(
        _suite_record(suite, pretrains),
        protocol.record,
        tuple(row.record for row in rows),
        pd.DataFrame(columns=list(PREDICTION_COLUMNS)),
    )
    out = request.out or Path("leaderboards", f"{suite.name}-{protocol.name}")
    check_addable(out, blank)
    agenda = cheapest_first([row for row in rows if row.cells], cache)
    resources = replace(resources, runtime=replace(resources.runtime, deadline=deadline))
    return Plan(suite, blank, agenda, out, cache, resources.fitted(request, agenda))


def _entries(texts: Sequence[str]) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for name, entry in map(resolve_encoder, texts):
        if entries.setdefault(name, entry) != entry:
            raise BenchError(f"Two encoders are named '{name}'. Tell them apart with NAME=SOURCE.")
    return entries


def _possible(arms: list[Arm], suite: Suite, notify: Notify) -> list[Arm]:
    kept = [arm for arm in arms if suite.corpus or not arm.pretrains]
    if not kept:
        raise BenchError("These arms pretrain, and there is no corpus. Give one with --corpus.")
    if kept != arms:
        notify("There is no corpus, so the arms that pretrain are left out. --corpus gives one.")
    return kept


def _baselines(request: Request, suite: Suite) -> list[str]:
    names = suite.definition.baselines if request.baselines is None else request.baselines
    if names == ("none",):
        return []
    for name in names:
        if name not in get_args(Baseline):
            raise BenchError(f"'{name}' is not a baseline. {suggestion(name, get_args(Baseline))}")
    return list(dict.fromkeys(names))


def _baseline_row(name: str, shared: SuiteJobs, request: Request, beside: Encoder) -> Row:
    command = request.command(_spelling(beside), "--arms", "zero-frozen", "--baselines", name)
    record = RowRecord(
        encoder=name,
        arm=BASELINE_ARM,
        domain="none",
        status="incomplete",
        provenance=Provenance(command=command),
    )
    return Row(record, tuple(shared.baseline(name)))


def _encoder_rows(
    encoder: Encoder,
    arms: list[Arm],
    shared: SuiteJobs,
    request: Request,
    resources: Resources,
    notify: Notify,
) -> Iterator[Row]:
    suite, settings = shared.suite, shared.settings
    spans = [suite.mentions[index] for index in shared.data.used]
    windows = cut_windows(encoder.adapter, spans, settings.window)
    notices = (*encoder.notices, *window_notices(encoder, windows, settings.window))
    for notice in notices:
        notify(f"{encoder.name}: {notice}")
    pretraining = [arm for arm in arms if arm.pretrains and not encoder.cannot_pretrain]
    if suite.corpus and pretraining:
        check_corpus(suite.corpus, encoder, pretraining, settings)

    jobs = EncoderJobs(shared, encoder, windows, resources.runtime)
    for arm in arms:
        fresh_head = encoder.lacks_masked_lm_head and arm.pretrains and not arm.starts_random
        own = ["The checkpoint has no masked-LM head, so pretraining began with a random one."]
        record = RowRecord(
            encoder=encoder.name,
            arm=arm.name,
            domain=encoder.entry.domain,
            status="incomplete",
            notices=(*notices, *(own if fresh_head else [])),
            provenance=Provenance(
                source=encoder.source,
                revision=encoder.entry.revision,
                fingerprint=encoder.fingerprint,
                cased=encoder.cased and arm.stage != "learned",
                parameters=encoder.parameters,
                command=request.command(_spelling(encoder), "--arms", arm.name),
            ),
        )
        if reason := _unsupported(encoder, arm):
            yield Row(Row(record).unfinished("unsupported", reason))
        else:
            yield Row(record, tuple(jobs.cells(arm)), jobs.weights(arm))


def _unsupported(encoder: Encoder, arm: Arm) -> str | None:
    if arm.stage == "random" and not isinstance(encoder.adapter, HuggingFaceAdapter):
        return "Only Hugging Face checkpoints can be given random weights."
    return encoder.cannot_pretrain if arm.pretrains else None


def _spelling(encoder: Encoder) -> str:
    """How a command names the encoder again, at the same commit."""
    known = registered_encoders().get(encoder.name)
    revision = encoder.entry.revision
    if known and known.source == encoder.source and known.revision == revision:
        return encoder.name
    return f"{encoder.name}={encoder.source}" + (f"@{revision}" if revision else "")


def _suite_record(suite: Suite, pretrains: bool) -> SuiteRecord:
    return SuiteRecord(
        name=suite.name,
        digest=suite.digest,
        corpus_digest=suite.corpus.digest if suite.corpus and pretrains else None,
        synthetic=suite.synthetic,
        credit=suite.definition.credit,
        patients=suite.patients,
        folds=FOLDS,
        tasks=tuple(TaskRecord(name=task.name, classes=task.classes) for task in suite.tasks),
        metrics=suite.definition.metrics,
    )

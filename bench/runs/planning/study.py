"""Look up what a request names. `bench run` and `bench fit` both start here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from bench.arms import Arm, choose_arms
from bench.encoders.conformance import Encoder, examine
from bench.encoders.registry import Entry, resolve_encoder
from bench.errors import BenchError, Notify, suggestion
from bench.runs.execution.cluster import survey
from bench.runs.jobs.cache import Cache
from bench.runs.jobs.graph import SuiteJobs
from bench.runs.planning.protocol import Protocol, load_protocol
from bench.runs.planning.request import Request
from bench.runs.planning.resources import Resources, check_processes, choose_resources
from bench.runs.planning.selection import select
from bench.tasks.definition import Baseline
from bench.tasks.kinds import task_kind
from bench.tasks.suite import Suite, load_suite
from bench.training.kinds import training_kind
from bench.training.runtime import choose_device
from bench.training.settings import Settings


@dataclass(frozen=True)
class Study:
    """A request with its notes read and its encoders checked. Nothing has been trained."""

    request: Request
    protocol: Protocol
    suite: Suite
    arms: list[Arm]
    baselines: list[str]
    encoders: list[Encoder]
    cache: Cache
    resources: Resources
    shared: SuiteJobs


def look_up(request: Request, notify: Notify) -> Study:
    """Return the study that `request` names. Cheap checks come first, and downloads last."""
    protocol, arms = load_protocol(request.protocol), choose_arms(request.arms)
    return look_up_with(request, protocol, arms, _entries(request.encoders), notify)


def look_up_with(
    request: Request,
    protocol: Protocol,
    arms: list[Arm],
    entries: Mapping[str, Entry],
    notify: Notify,
) -> Study:
    """Return the study of `request`, with this protocol, and these arms and encoders."""
    settings = protocol.settings
    if not request.scheduler:
        choose_device(request.device)
    cache = Cache(request.cache.absolute())
    cache.create()
    whole = open_suite(request, settings, cache, notify)
    suite = select(whole, request.tasks, settings, notify, request.split)
    protocol = protocol.for_suite(suite)
    arms = _possible(arms, suite, notify) if entries and arms else []
    baselines = _baselines(request, suite)
    seeds = range(request.seed, request.seed + request.seeds)
    shared = SuiteJobs(suite, settings, seeds, request.pretraining_processes)
    for patients in filter(None, request.train_patients):
        shared.cells(patients)  # It refuses a size that cannot be trained on.
    encoders = [examine(name, entry, notify) for name, entry in entries.items()]
    cluster = None
    if request.scheduler:
        folders = [encoder.entry.folder for encoder in encoders if encoder.entry.folder]
        cluster = survey(request.scheduler, cache, folders, request.device, notify)
    largest = max((encoder.parameters for encoder in encoders), default=0)
    resources = choose_resources(request, largest, cluster)
    check_processes(request.pretraining_processes, settings.pretraining.batch, resources)
    return Study(request, protocol, suite, arms, baselines, encoders, cache, resources, shared)


def open_suite(request: Request, settings: Settings, cache: Cache, notify: Notify) -> Suite:
    """Return the requested suite, with all its tasks and patients."""
    return load_suite(
        request.suite,
        request.data,
        request.corpus,
        columns=request.columns,
        asked=request.tasks,
        downloads=cache.downloads,
        synthetic_corpus_patients=settings.corpus.synthetic_patients,
        notify=notify,
    )


def _entries(texts: Sequence[str]) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for name, entry in map(resolve_encoder, texts):
        if entries.setdefault(name, entry) != entry:
            raise BenchError(f"Two encoders are named '{name}'. Tell them apart with NAME=SOURCE.")
    return entries


def _possible(arms: list[Arm], suite: Suite, notify: Notify) -> list[Arm]:
    kept = [arm for arm in arms if suite.corpus or not arm.stage.pretrains]
    if not kept:
        raise BenchError("These arms pretrain, and there is no corpus. Give one with --corpus.")
    if kept != arms:
        notify("There is no corpus, so the arms that pretrain are left out. --corpus gives one.")
    return kept


def _usual_baselines(request: Request, suite: Suite) -> tuple[str, ...]:
    """Return those of the suite's file. Without one, return the kinds' own that do every task."""
    if request.suite is not None or request.data is None:
        return suite.definition.baselines
    kinds = [task.kind for task in suite.tasks]
    unable = {name for kind in kinds for name in training_kind(kind).unsupported_baselines}
    return tuple(name for kind in kinds for name in task_kind(kind).baselines if name not in unable)


def _baselines(request: Request, suite: Suite) -> list[str]:
    names = _usual_baselines(request, suite) if request.baselines is None else request.baselines
    if names == ("none",):
        return []
    for name in names:
        if name not in get_args(Baseline):
            raise BenchError(f"'{name}' is not a baseline. {suggestion(name, get_args(Baseline))}")
    return list(dict.fromkeys(names))

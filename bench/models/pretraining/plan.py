"""From the options of `bench pretrain` to the very jobs that `bench run` would plan."""

import time
from dataclasses import dataclass, replace

import numpy as np

from bench.arms import FROZEN, STAGES, Arm, Stage
from bench.encoders.conformance import examine
from bench.encoders.registry import resolve_encoder
from bench.errors import BenchError, Notify, suggestion
from bench.models.staging import plan_row
from bench.notes.note import Mention
from bench.runs.jobs.cache import Cache
from bench.runs.jobs.graph import SuiteJobs
from bench.runs.jobs.inputs import MASKED_LM_HEAD, Model
from bench.runs.jobs.job import Job, job_key
from bench.runs.planning.precision import with_precision
from bench.runs.planning.protocol import load_protocol
from bench.runs.planning.request import Request
from bench.runs.planning.resources import check_processes, choose_resources
from bench.runs.planning.study import Study, open_suite
from bench.tasks.corpus import file_corpus
from bench.tasks.definition import SuiteDefinition
from bench.tasks.examples import Task
from bench.tasks.splits import Cohort
from bench.tasks.suite import Suite
from bench.training.runtime import choose_device
from bench.training.settings import Settings

_NO_HEAD = (
    "The cache has this pretraining without its masked-LM head, so it is done again. The run's "
    "entry stays as it is. Other hardware or threads round differently, so the weights may differ."
)


@dataclass(frozen=True)
class Plan:
    """A checked pretraining.

    Attributes:
        study: Its encoder, stage, protocol and corpus.
        model: The encoder after the stage.
        jobs: Those that make the vocabulary and the weights of `model`. The last one pretrains.
        notices: What a board's row would say of it.
    """

    study: Study
    model: Model
    jobs: tuple[Job, ...]
    notices: tuple[str, ...]

    @property
    def seconds(self) -> float:
        """The estimated time of all its steps, or 0 if the cache has the result."""
        return 0.0 if self.study.cache.has(self.jobs[-1].key) else self.jobs[-1].seconds()


def plan_pretraining(request: Request, stage: str, notify: Notify) -> Plan:
    """Check the one encoder of `request` against its corpus, and return the plan of `stage`."""
    deadline = request.time_limit and time.time() + request.time_limit
    study = with_precision(_look_up(request, _stage(stage), notify), None, notify)
    row, model = plan_row(study, notify)
    runtime = replace(study.resources.runtime, deadline=deadline)  # For the jobs, not the estimate.
    study = replace(study, resources=replace(study.resources, runtime=runtime))
    *earlier, job = row.stage
    if study.cache.has(job.key) and not (study.cache.path(job.key) / MASKED_LM_HEAD).is_file():
        # Under a key of its own, since cached predictions come from the first entry's weights.
        job = replace(job, key=job_key("masked-lm", job.key))
        if not study.cache.has(job.key):
            notify(_NO_HEAD)
    return Plan(study, replace(model, weights=job.key), (*earlier, job), row.record.notices)


def _stage(name: str) -> Stage:
    known = {stage.name: stage for stage in STAGES if stage.pretrains}
    if name not in known:
        raise BenchError(f"'{name}' is not a stage that pretrains. {suggestion(name, known)}")
    return known[name]


def _look_up(request: Request, stage: Stage, notify: Notify) -> Study:
    """Do as `look_up` does for a run, but for a corpus that may come without labelled notes."""
    protocol, (name, entry) = load_protocol(request.protocol), resolve_encoder(request.encoders[0])
    choose_device(request.device)
    cache, settings = Cache(request.cache.absolute()), protocol.settings
    cache.create()
    suite = _suite(request, settings, cache, notify)
    encoder = examine(name, entry, notify)
    resources = choose_resources(request, encoder.parameters)
    check_processes(request.pretraining_processes, settings.pretraining.batch, resources)
    shared = SuiteJobs(suite, settings, [request.seed], request.pretraining_processes)
    arms = [Arm(stage, FROZEN)]
    return Study(request, protocol, suite, arms, [], [encoder], cache, resources, shared)


def _suite(request: Request, settings: Settings, cache: Cache, notify: Notify) -> Suite:
    """Return a suite that has the corpus and the seed of the requested one, and nothing to train.

    The planner wants a task, so it gets one of a single example and no split.
    """
    none, first = np.zeros(0, dtype=np.int64), np.zeros(1, dtype=np.int64)
    bare = Suite(
        name="",
        digest="",
        definition=SuiteDefinition(),
        origin="",
        synthetic=False,
        concepts=(),
        mentions=(Mention("a", 0, 1, ""),),
        units={},
        patients=0,
        tasks=(Task("", ("",), first, first, first),),
        corpus=None,
        cohort=Cohort(none, none, none, np.zeros(0), ()),
        splits=[],
    )
    if request.suite is not None or request.data is not None:
        named = open_suite(request, settings, cache, notify)
        bare = replace(bare, name=named.name, definition=named.definition, corpus=named.corpus)
    elif request.corpus is not None:
        bare = replace(bare, corpus=file_corpus(request.corpus, (), notify, request.columns))
    if bare.corpus is None:
        raise BenchError("There is no corpus to pretrain on. Give one with --corpus.")
    return bare

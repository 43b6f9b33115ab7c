"""One encoder after one arm's stage, made by the same cached jobs as a run's."""

from dataclasses import dataclass, replace

from bench.encoders.conformance import Encoder, examine
from bench.encoders.huggingface import HuggingFaceAdapter
from bench.encoders.registry import resolve_encoder
from bench.errors import BenchError, Notify
from bench.runs.arms import Arm, choose_arms
from bench.runs.cache import Cache
from bench.runs.graph import EncoderJobs, SuiteJobs
from bench.runs.inputs import Model
from bench.runs.job import perform
from bench.runs.plan import open_suite
from bench.runs.preflight import check_corpus, window_notices
from bench.runs.protocol import Protocol, load_protocol
from bench.runs.request import Request
from bench.runs.resources import Resources, choose_resources
from bench.tasks.suite import Suite
from bench.training.runtime import Runtime, choose_device


class StageFailedError(BenchError):
    """A job on the way to the stage's weights failed."""


@dataclass(frozen=True)
class Study:
    """A request for one encoder in one arm, looked up. Nothing has been trained."""

    suite: Suite
    protocol: Protocol
    encoder: Encoder
    arm: Arm
    seed: int
    cache: Cache
    runtime: Runtime


def look_up(request: Request, notify: Notify) -> Study:
    protocol, arms = load_protocol(request.protocol), choose_arms(request.arms)
    if len(arms) > 1:
        raise BenchError(f"Name one arm, as a stage and a mode: {arms[0].name}, say.")
    (source,), settings = request.encoders, protocol.settings
    name, entry = resolve_encoder(source)
    choose_device(request.device)
    cache = Cache(request.cache.absolute())
    suite = open_suite(request, settings, cache, notify)
    encoder = examine(name, entry)
    runtime = choose_resources(replace(request, workers=1), encoder.parameters).runtime
    return Study(suite, protocol, encoder, arms[0], request.seed, cache, runtime)


def staged_adapter(study: Study, notify: Notify) -> HuggingFaceAdapter:
    """The study's Hugging Face checkpoint with the vocabulary and the weights of its stage."""
    suite, settings, encoder, arm = study.suite, study.protocol.settings, study.encoder, study.arm
    if arm.pretrains:
        if encoder.cannot_pretrain:
            raise BenchError(f"{encoder.name}: {encoder.cannot_pretrain} Choose the stage zero.")
        if suite.corpus is None:
            raise BenchError(f"{arm.name} pretrains, and there is no corpus. --corpus gives one.")
        check_corpus(suite.corpus, encoder, [arm], settings)
    shared = SuiteJobs(suite, settings, [study.seed])
    jobs = EncoderJobs(shared, encoder, Resources(study.runtime, 1))
    for notice in (*encoder.notices, *window_notices(encoder, jobs.windows, settings.window)):
        notify(f"{encoder.name}: {notice}")

    vocabulary = shared.vocabulary if arm.stage == "learned" else None
    weights = jobs.weights(arm)
    for goal in filter(None, (vocabulary, weights)):
        study.cache.create()
        for job in [] if study.cache.has(goal.key) else goal.closure():
            if not study.cache.has(job.key):
                notify(f"{encoder.name}: {job.title}")
                if failure := perform(study.cache, job.key, job.work, study.runtime):
                    raise StageFailedError(f"{job.title}: {failure.message}")
    keys = (job.key if job else None for job in (vocabulary, weights))
    return Model(encoder.entry, encoder.fingerprint, *keys).open_checkpoint(study.cache)

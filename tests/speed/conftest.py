"""Each benchmark times our path and a reference. The summary gives the ratio of their times."""

from functools import cache

import pytest

from bench.encoders.conformance import examine
from bench.encoders.registry import resolve_encoder
from bench.encoders.windows import Centred
from bench.runs.jobs.inputs import Data
from bench.runs.planning.request import Request
from bench.runs.planning.resources import choose_resources
from bench.tasks.suite import load_suite
from bench.training.fast.allocator import keep_freed_memory
from bench.training.fast.graphs import RECORDED_AT

TIMES = pytest.StashKey[dict]()


@pytest.fixture(params=["reference", "ours"], scope="session")
def ours(request):
    """Session scope runs every reference first, before the allocator is changed for good."""
    if request.param == "ours":
        keep_freed_memory()
    return request.param == "ours"


@pytest.fixture(scope="session")
def suite():
    return load_suite("ophthalmology", synthetic_corpus_patients=10)


@pytest.fixture(scope="session")
def data(suite):
    return Data(suite.mentions, suite.concepts, {task.name: task for task in suite.tasks})


@pytest.fixture(scope="session")
def prepare(data):
    """An encoder, its windows over the suite, and the runtime that `bench run` would give it."""

    @cache
    def prepared(name, window):
        encoder = examine(*resolve_encoder(name))
        runtime = choose_resources(Request((name,)), encoder.parameters).runtime
        return encoder, data.windows(encoder.adapter, {"span": Centred(window)})[0], runtime

    return prepared


@pytest.fixture
def measure(benchmark, request, ours):
    def timed(title, work, runtime, rounds, scale=1.0, after_reference=False, summary="median"):
        """`scale` multiplies the time, where `work` is a known share of what the title names."""

        def whole():
            work()
            runtime.synchronise()

        benchmark.group = title
        warm_ups = min(2, rounds // 2)
        if runtime.kind == "cuda" and rounds > 1:  # Its steps are short, and the first are unlike.
            rounds, warm_ups = 10 * rounds, RECORDED_AT + 1
        with runtime.applied():
            benchmark.pedantic(whole, rounds=rounds, warmup_rounds=warm_ups)
        times = request.config.stash.setdefault(TIMES, {})
        both = times.setdefault(title, {})
        both[ours] = benchmark.stats[summary] * scale + (both[False] if after_reference else 0)

    return timed


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section("seconds: reference, ours, and the first over the second")
    for title, times in config.stash.get(TIMES, {}).items():
        if len(times) == 2:
            reference, own = times[False], times[True]
            terminalreporter.line(f"{reference:9.4f} {own:9.4f} {reference / own:7.2f}  {title}")

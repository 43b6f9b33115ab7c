"""What the plan says of time, memory and disk."""

from types import SimpleNamespace

import pytest

from bench.cli import progress
from bench.errors import ignore
from bench.runs.execution.execute import execute
from bench.runs.planning import cheaper, estimate, plan
from bench.runs.planning.request import Request


@pytest.fixture
def planned(study, quick_runs):
    def make(notify=ignore, **changes):
        options = study | {"encoders": (str(study["encoders"]),), "workers": 1} | changes
        return plan.make_plan(Request.from_options(options), notify)

    return make


def test_the_plans_disk_is_what_the_cache_gains(planned, study):
    made = planned(arms="screen,small-frozen")
    execute(made, ignore)
    large = ("vectors", "activations", "weights")
    gained = sum(entry.size for entry in made.cache.contents() if entry.kind in large)
    assert made.disk == pytest.approx(gained, rel=0.2)
    assert "in the cache" in progress.describe_plan(made)
    assert planned(arms="screen,small-frozen").disk == 0


def test_memory_grows_with_what_trains_and_with_the_workers(planned):
    top, whole = planned(arms="zero-top"), planned(arms="zero-unfrozen")
    assert top.memory < whole.memory < planned(arms="zero-unfrozen", workers=2).memory / 2


def test_a_long_plan_gives_each_cheaper_way_its_time(planned, monkeypatch):
    monkeypatch.setattr(estimate.Estimator, "task_training", lambda _, mode, *__: 3600)
    monkeypatch.setattr(cheaper, "_ITS_LAYER_WEIGHTS", 100)
    shown = progress.describe_plan(planned(arms="zero,small", tasks="negated,side"))
    assert "Estimated time: 40.0 h" in shown
    for way in ("zero-frozen takes about 10.0 h", "screen takes about 20.0 h", "minilm takes"):
        assert way in shown
    assert "--tasks side takes about 20.0 h" in shown


def test_workers_do_not_shorten_one_long_job(planned, monkeypatch):
    monkeypatch.setattr(estimate.Estimator, "pretraining", lambda _: 3600)
    made = planned(arms="small-frozen", tasks="negated,side", workers=8)
    assert made.seconds == pytest.approx(3600, rel=0.01)
    shown = progress.describe_plan(made)
    assert "--arms zero takes" in shown
    assert "--tasks" not in shown


def test_a_mode_that_is_timed_for_two_kinds_of_task_is_announced_once(planned, monkeypatch):
    monkeypatch.setattr(estimate, "_SLOW_TO_TIME", 0)
    notices = []
    planned(notices.append, arms="zero-top", tasks="negated,entities")
    assert notices.count("bert: timing the mode top.") == 1


def test_a_full_disk_and_a_slow_timing_are_announced(planned, monkeypatch):
    monkeypatch.setattr(plan.shutil, "disk_usage", lambda path: SimpleNamespace(free=10))
    monkeypatch.setattr(estimate, "_SLOW_TO_TIME", 0)
    notices = []
    planned(notices.append, arms="zero-top")
    assert notices[0] == "bert: timing the mode top."
    assert "its disk has 10 bytes free" in notices[1]

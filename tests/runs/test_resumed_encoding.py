"""The encoding that a mode's folds share goes on from its last batch."""

import errno
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bench.errors import ignore
from bench.runs.jobs import cache
from bench.runs.jobs.job import disk_is_full
from bench.runs.planning.estimate import Estimator
from bench.runs.planning.plan import make_plan
from bench.runs.planning.request import Request
from bench.training import batches
from bench.training.runtime import Runtime, TimeLimitError
from tests.runs.test_entities import LEARNS
from tests.runs.test_run import predictions


@pytest.fixture
def study(study, monkeypatch):
    monkeypatch.setattr(Runtime, "rows_at_once", 8)
    brief = "[top]\nlayers = 1\nmin_steps = 2\nmax_steps = 2\nhidden = [0]"
    Path("brief.toml").write_text(LEARNS.replace("= 60", "= 2") + brief)
    return study | {"protocol": "brief.toml", "baselines": "none", "split": "single"}


class Encoding:
    """Counts the batches that enter a journal, and raises `error` in place of every `nth`."""

    def __init__(self, monkeypatch, nth=None, error=TimeLimitError):
        self.batches, self.since, self.nth, self.error = 0, 0, nth, error
        self.entry = batches._ENTRY
        self.size, self.iter_unpack = self.entry.size, self.entry.iter_unpack
        monkeypatch.setattr(batches, "_ENTRY", self)

    def pack(self, *entry):
        self.since += 1
        if self.since == self.nth:
            self.since = 0
            raise self.error
        self.batches += 1
        return self.entry.pack(*entry)


def features(root, kind):
    (folder,) = Path(root, "jobs").glob(f"{kind}-*")
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".json"}


@pytest.mark.parametrize(("arm", "kind"), [("zero-frozen", "vectors"), ("zero-top", "activations")])
def test_short_runs_add_up_to_an_unbroken_one(run, monkeypatch, arm, kind):
    both = {"arms": arm, "tasks": "negated,entities"}
    with monkeypatch.context() as patch:
        whole = Encoding(patch)
        run(**both, out="unbroken", cache="unbroken-cache")
    assert whole.batches > 6

    parts, statuses = Encoding(monkeypatch, nth=whole.batches // 3 + 2), []
    for _ in range(3):
        statuses += [row.status for row in run(**both).rows]
    assert statuses == ["incomplete", "incomplete", "complete"]
    assert parts.batches == whole.batches
    assert features("cache", kind) == features("unbroken-cache", kind)
    assert not list(Path("cache").rglob("*.journal"))
    pd.testing.assert_frame_equal(predictions(), predictions("unbroken"), check_exact=True)


def test_an_encoding_that_fills_the_disk_gives_the_space_back(run, monkeypatch):
    Encoding(monkeypatch, nth=2, error=OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))
    notices = []
    (row,) = run(arms="zero-top", notify=notices.append).rows
    assert row.status == "incomplete"
    assert "The disk that holds the cache is full" in notices[-1]
    assert not [path for path in Path("cache", "drafts").rglob("*") if path.is_file()]


def test_another_error_of_the_disk_loses_no_batch_and_the_plan_counts_them(run, study, monkeypatch):
    def gain():
        lists = {"encoders": [str(study["encoders"])], "arms": ["zero-top"], "tasks": ["negated"]}
        return make_plan(Request.from_options(study | lists | {"baselines": []}), ignore).disk

    whole = gain()
    Encoding(monkeypatch, nth=3, error=OSError(errno.EIO, os.strerror(errno.EIO)))
    assert [row.status for row in run(arms="zero-top").rows] == ["failed"]
    (draft,) = Path("cache", "drafts").rglob("activations.float32")
    assert 0 < draft.stat().st_size == whole - gain()


def test_an_interruption_after_the_last_batch_loses_none(run, monkeypatch):
    def interrupted(path, digest=cache.file_digest):
        if path.name == "activations.float32":
            raise TimeLimitError
        return digest(path)

    with monkeypatch.context() as patch:
        patch.setattr(cache, "file_digest", interrupted)
        assert [row.status for row in run(arms="zero-top").rows] == ["incomplete"]
    again = Encoding(monkeypatch)
    assert [row.status for row in run(arms="zero-top").rows] == ["complete"]
    assert again.batches == 0


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device that is always full")
def test_a_full_disk_is_known_from_numpy_too():
    with pytest.raises(OSError, match=r"written|space") as raised:
        np.zeros(2**17).tofile("/dev/full")
    assert disk_is_full(raised.value)


def test_an_encoding_longer_than_the_time_limit_gets_no_warning(run, monkeypatch):
    monkeypatch.setattr(Estimator, "precomputing", lambda *_: 7200.0)
    notices = []
    run(arms="zero-frozen", time_limit=3600, notify=notices.append)
    assert not [notice for notice in notices if "cannot be resumed" in notice]

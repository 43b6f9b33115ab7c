import sys

import pytest
from sklearn.metrics import cohen_kappa_score

from bench.errors import BenchError
from bench.leaderboards.storage import metrics, store
from tests.leaderboards import fake
from tests.leaderboards.command import bench

evaluate = pytest.importorskip("evaluate", reason="the metrics extra is not installed")

SCRIPT = """
import datasets
import evaluate
from sklearn.metrics import cohen_kappa_score


class Metric(evaluate.Metric):
    def _info(self):
        number = datasets.Value("int64")
        features = datasets.Features({"predictions": number, "references": number})
        return evaluate.MetricInfo(description="", citation="", features=features)

    def _compute(self, predictions, references):
        if %s:
            raise ValueError
        return {"kappa": cohen_kappa_score(references, predictions)}
"""
A = "a:zero-frozen"


@pytest.fixture
def metric(tmp_path, monkeypatch):
    monkeypatch.setattr(evaluate.config, "HF_EVALUATE_OFFLINE", True)

    def write(name, fails_if="False"):
        (tmp_path / "private" / name).mkdir(parents=True)
        (tmp_path / "private" / name / f"{name}.py").write_text(SCRIPT % fails_if)
        return (str(tmp_path / "private" / name),)

    return write


def test_a_local_metric_is_computed_once_and_reported_without_evaluate(
    tmp_path, metric, monkeypatch
):
    results = fake.results({A: 0.8}, seeds=(0, 1), metrics=metric("kappa"))
    folder = tmp_path / "board"
    store.check_addable(folder, results)
    board = store.add_results(folder, results)
    seeds = results.predictions.query("task == 'side'").groupby("seed")
    expected = seeds.apply(lambda of: cohen_kappa_score(of.gold, of.predicted)).mean()
    assert board.rows[0].tasks["side"].metrics == {"kappa": pytest.approx(expected)}
    assert store.add_results(folder, results) == board
    assert not [path for path in folder.rglob("*.*") if b"private" in path.read_bytes()]

    for name in ("torch", "transformers", "evaluate"):
        monkeypatch.setitem(sys.modules, name, None)  # so that importing it fails
    metrics._load.cache_clear()
    assert bench("report", folder).returncode == 0
    assert store.load_board(folder) == board
    for name in ("leaderboard.md", "leaderboard.csv", "index.html"):
        assert "kappa" in (folder / name).read_text()


def test_a_multi_label_task_gives_a_metric_all_its_decisions(tmp_path, metric):
    results = fake.documents({A: 2}, metrics=metric("pooled", fails_if="max(references) > 1"))
    store.check_addable(tmp_path / "board", results)
    (row,) = store.add_results(tmp_path / "board", results, figures=False).rows
    expected = cohen_kappa_score(results.predictions.gold, results.predictions.predicted)
    assert row.tasks["findings"].metrics == {"pooled:kappa": pytest.approx(expected)}


def test_a_metric_that_cannot_work_is_refused_before_training(tmp_path, metric):
    binary = metric("binary", fails_if="max(references) > 1")
    for source, cause in ((binary, "failed on task side"), ((str(tmp_path / "x.py"),), "loaded")):
        with pytest.raises(BenchError, match=cause):
            store.check_addable(tmp_path, fake.results({A: "incomplete"}, metrics=source))


def test_a_metric_that_fails_after_training_does_not_cost_the_row(tmp_path, metric):
    results = fake.results({A: 0.8}, metrics=metric("fragile", fails_if="len(references) > 500"))
    (row,) = store.add_results(tmp_path / "board", results).ranked
    assert "failed on task negation" in row.notices[0]
    assert [list(task.metrics) for task in row.tasks.values()] == [[], ["fragile:kappa"]]

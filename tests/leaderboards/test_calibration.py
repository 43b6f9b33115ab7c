import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss

from bench.leaderboards.scoring.build import build_board
from bench.leaderboards.storage.archive import from_results
from bench.stats.calibration import binned, calibration_error
from tests.leaderboards import fake


def test_calibration_error_of_a_worked_example():
    stated, came_true = np.array([0.95, 1, 0.62, 0.68]), np.array([True, False, True, True])
    assert calibration_error(binned(stated, came_true)) == pytest.approx((0.95 + 0.7) / 4)


@pytest.mark.parametrize("task", ["negation", "side"])
def test_classes_agree_with_scikit_learn(task):
    results = fake.results({"a:zero-frozen": 0.8}, seeds=(0, 1))
    (row,) = build_board(from_results(results)).rows
    lines, found = results.predictions.query("task == @task"), row.tasks[task].calibration
    gold = lines.gold.map(list(fake.TASKS[task]).index).to_numpy()
    chances = np.stack(lines.probabilities).astype(float)
    expected = sum(brier_score_loss(gold == c, each) for c, each in enumerate(chances.T))
    assert found.brier == pytest.approx(expected / 2 if task == "negation" else expected)
    observed, stated = calibration_curve(chances.argmax(1) == gold, chances.max(1), n_bins=10)
    assert [each.stated for each in found.bins] == pytest.approx(stated, abs=1e-4)
    assert [each.observed for each in found.bins] == pytest.approx(observed, abs=1e-4)


def test_labels_are_judged_by_the_probability_that_they_apply():
    results = fake.documents({"a:zero-frozen": 2})
    board = build_board(from_results(results))
    found, lines = board.rows[0].tasks["findings"].calibration, results.predictions
    gold, chances = lines.gold == "true", np.stack(lines.probabilities)[:, 1]
    assert found.brier == pytest.approx(brier_score_loss(gold, chances))
    assert sum(each.n * each.observed for each in found.bins) == pytest.approx(gold.sum(), abs=0.1)
    assert board.to_frame()["findings:calibration_error"][0] == found.error

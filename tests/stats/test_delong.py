import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bench.stats import delong

# Few distinct scores, so that most cases have ties.
side = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=2, max_size=12)


@given(side, side)
def test_the_fast_algorithm_equals_visiting_every_pair(positives, negatives):
    right = np.array(
        [
            [[(p[k] > n[k]) + (p[k] == n[k]) / 2 for n in negatives] for p in positives]
            for k in (0, 1)
        ]
    )
    aucs = right.mean((1, 2))
    covariance = np.cov(right.mean(2)) / len(positives) + np.cov(right.mean(1)) / len(negatives)

    gold = np.arange(len(positives) + len(negatives)) < len(positives)
    a, b = (delong.placements(gold, scores) for scores in np.array(positives + negatives).T)
    for weights in np.array([(1, 0), (0, 1), (1, -1)]):
        found = delong.estimate(gold, weights[0] * a + weights[1] * b)
        expected = weights @ aucs, weights @ covariance @ weights
        assert (found.value, found.error**2) == pytest.approx(expected, abs=1e-12)
    half = stats.norm.ppf(0.975) * found.error
    assert found.interval == pytest.approx((found.value - half, found.value + half))


def test_the_asah_cohort_gives_every_value_that_proc_does(shared_data):
    patients = pd.read_csv(shared_data / "asah" / "asah.csv")
    expected = json.loads((shared_data / "asah" / "expected.json").read_text())
    gold = patients.y.to_numpy(bool)
    placed = {name: delong.placements(gold, patients[name].to_numpy()) for name in expected["auc"]}
    alone = {name: delong.estimate(gold, each) for name, each in placed.items()}

    def gap(pair):
        a, b = pair.split(",")
        return delong.estimate(gold, placed[a] - placed[b])

    def covariance(pair):
        return (sum(alone[name].error ** 2 for name in pair.split(",")) - gap(pair).error ** 2) / 2

    def close(value):
        return pytest.approx(value, abs=1e-9, rel=0)

    assert expected == {
        "n_positive": gold.sum(),
        "n_negative": (~gold).sum(),
        "auc": {name: close(each.value) for name, each in alone.items()},
        "variance": {name: close(each.error**2) for name, each in alone.items()},
        "covariance": {pair: close(covariance(pair)) for pair in expected["covariance"]},
        "ci95": {name: close(alone[name].interval) for name in expected["ci95"]},
        "paired": {
            pair: {"z": close(of.value / of.error), "p": close(of.p), "ci95": close(of.interval)}
            for pair in expected["paired"]
            for of in [gap(pair)]
        },
    }

import numpy as np
import pytest
from scipy import stats

from bench.stats import paper

SCORES = np.random.default_rng(0).beta(8, 2, (2, 70))


@pytest.mark.parametrize(
    ("t", "p"), [(1.858, 0.067), (1.530, 0.131), (2.582, 0.012), (1.954, 0.055), (1.136, 0.260)]
)
def test_seventy_fold_scores_give_the_papers_t_and_p_pairs(t, p):
    gaps = 0.1 * (stats.zscore(SCORES[1], ddof=1) + t / 70**0.5)
    found = paper.paired_t(SCORES[0] + gaps, SCORES[0])
    assert (found.df, found.value / found.error) == (69, pytest.approx(t))
    assert round(found.p, 3) == p


def test_the_paired_test_is_scipys():
    expected, found = stats.ttest_rel(*SCORES), paper.paired_t(*SCORES)
    assert found.p == pytest.approx(expected.pvalue)
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()))


def test_the_bootstrap_is_scipys_within_resampling_error():
    expected = stats.bootstrap([SCORES[0]], np.mean, method="percentile", random_state=1)
    found = paper.bootstrap_interval(SCORES[0])
    # A 90% interval would be .004 narrower at each end.
    assert found == pytest.approx(tuple(expected.confidence_interval), abs=0.0015)

import math

import pytest
from scipy import stats

from bench.stats.estimate import Estimate, from_variance
from bench.stats.verdicts import holm, rank_ranges, verdict


@pytest.mark.parametrize(
    ("raw", "corrected"),
    [
        ([0.01, 0.04, 0.03, 0.005], [0.03, 0.06, 0.06, 0.02]),
        ([0.6, 0.02, 0.02, 0.7], [1, 0.08, 0.08, 1]),
        ([], []),
    ],
)
def test_holm_matches_examples_worked_by_hand(raw, corrected):
    assert holm(raw) == pytest.approx(corrected)


@pytest.mark.parametrize(
    ("value", "error", "p_corrected", "expected"),
    [
        (0.05, 0.01, 0.01, "better"),
        (-0.05, 0.01, 0.01, "worse"),
        (0.05, 0.01, 0.06, "inconclusive"),
        (0.0, 0.02, 1, "inconclusive"),
        # t(.95, 30) is 1.697, so the 90% interval ends at .01997 and then at .02007.
        (0.003, 0.01, 1, "equivalent"),
        (-0.0031, 0.01, 1, "inconclusive"),
        (0.0, 0.0, 1, "equivalent"),
    ],
)
def test_not_significant_is_equivalent_only_within_the_margin(value, error, p_corrected, expected):
    assert verdict(Estimate(value, error, 30), p_corrected, 0.02) == expected


def test_a_rank_spans_all_rows_that_cannot_be_told_apart():
    verdicts = [("a", "b", "inconclusive"), ("c", "a", "worse"), ("b", "c", "equivalent")]
    assert rank_ranges("abc", verdicts) == {"a": (1, 2), "b": (1, 3), "c": (2, 3)}


def test_the_detectable_gap_has_four_fifths_power_by_the_noncentral_t():
    shift = Estimate(0, 0.01, 40).detectable() / 0.01
    assert stats.nct.sf(stats.t.ppf(0.975, 40), 40, shift) == pytest.approx(0.8, abs=0.002)


def test_a_gap_that_no_patient_moves_is_certain():
    assert from_variance(1.0, 0.0, 4).p == 0


def test_nan_never_becomes_an_estimate():
    with pytest.raises(ValueError, match="finite"):
        from_variance(math.nan, 0.1, 4)

"""Kendall's tau between two orders of encoders, as the findings report it."""

import numpy as np
import pytest
from scipy.stats import kendalltau

from scripts.screen_correlation import tau_with_limits

SCORES = np.array([0.5, 0.6, 0.7, 0.8])


def test_tau_is_scipys_and_lies_between_its_limits():
    other = SCORES[[0, 1, 3, 2]]
    tau, low, high = tau_with_limits([(SCORES, other)])
    assert tau == pytest.approx(kendalltau(SCORES, other).statistic)
    assert low < tau < high


@pytest.mark.parametrize("sign", [1, -1])
def test_a_few_encoders_in_perfect_order_are_not_reported_as_certain(sign):
    assert tau_with_limits([(SCORES, sign * SCORES)]) == (sign, None, None)

"""The test of a group's gap: its expected F1, its two guards, and a short simulation."""

import numpy as np
import pytest
from scipy.stats import binom, poisson

from bench.stats import f1, group_gap, jackknife
from scripts import simulate_subgroups as simulation


@pytest.mark.parametrize("gold", [1, 3, 40, 900])
@pytest.mark.parametrize(("recall", "false"), [(0.8, 0.2), (1.0, 0.0), (0.0, 2.0), (0.3, 60.0)])
def test_the_expected_f1_is_the_sum_over_every_outcome(gold, recall, false):
    hits, alarms = np.ogrid[: gold + 1, :200]
    chances = binom.pmf(hits, gold, recall) * poisson.pmf(alarms, false)
    expected = (chances * 2 * hits / (gold + hits + alarms)).sum()
    found = group_gap.expected_f1(*np.array([[gold], [recall], [false]]))
    assert found == pytest.approx([expected], abs=1e-4)


def both_tests(group, rest):
    """Our p and the plain jackknife's, from each side's (right, wrong) patients of two classes."""
    sizes = np.array([group, rest]).ravel()
    side, gold, wrong = (each.ravel().repeat(sizes) for each in np.indices((2, 2, 2)))
    marks, patients = [f1.indicators(each, 2) for each in (gold, gold ^ wrong)], len(gold)
    sides = [
        group_gap.Side([[f1.count(*(m[own] for m in marks), own, patients)]], [len(own)])
        for own in (np.flatnonzero(side == 0), np.flatnonzero(side == 1))
    ]
    members = np.ones((1, patients))
    plain = jackknife.estimate(sides[0].influence - sides[1].influence, members)
    return group_gap.gap(*sides, members).p, plain.p


def test_a_small_group_without_a_mistake_is_not_flagged():
    ours, plain = both_tests([(6, 0), (5, 0)], [(180, 20), (180, 20)])
    assert plain < 0.001 < 0.2 < ours


def test_another_mix_of_classes_at_the_same_error_rates_is_not_flagged():
    ours, plain = both_tests([(180, 20), (180, 20)], [(900, 100), (36, 4)])
    assert plain < 0.001 < 0.9 < ours


def test_more_mistakes_on_the_same_classes_are_flagged():
    assert both_tests([(14, 11), (14, 11)], [(180, 20), (180, 20)])[0] < 0.001


@pytest.mark.parametrize("words", ["30, 11, 15 and 244", "30 and 270, 20 classes", "Entities"])
def test_planted_labels_are_found_and_otherwise_no_more_than_chance_allows(words):
    (scenario,) = (each for each in simulation.SCENARIOS if each.name.startswith(words))
    flagged, covered, found = simulation.rates(scenario, replicates=40, seed=0)
    assert flagged <= 0.05
    assert covered >= 0.85
    assert found >= 0.7

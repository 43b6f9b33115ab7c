import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve

from bench.stats import auc, delong, jackknife

RANDOM = np.random.default_rng(0)
GOLD = RANDOM.random((60, 3)) < [0.5, 0.3, 0.15]
A, B, C = ((GOLD + RANDOM.normal(size=GOLD.shape)).round(1) for _ in range(3))
ALONE, SHARED = np.arange(60), RANDOM.integers(11, size=60)


def areas(patient, *systems, gold=GOLD):
    return auc.areas(gold, patient, jackknife.membership(np.zeros(60, int), 1), *systems)


def rescored(gold, scores):
    """Mann and Whitney's U, which is far quicker to call than scikit-learn."""
    ranks = stats.rankdata(scores)[gold.ravel()]
    return (ranks.mean() - (len(ranks) + 1) / 2) / (~gold).sum()


def test_the_jackknife_gives_what_rescoring_without_each_patient_gives():
    def macro(keep, scores):
        return np.mean([rescored(GOLD[keep, k], scores[keep, k]) for k in range(3)])

    found = areas(SHARED, [A], [B])
    for area, score in (
        (found.labels[2], lambda keep, scores: rescored(GOLD[keep, 2], scores[keep, 2])),
        (found.micro, lambda keep, scores: rescored(GOLD[keep], scores[keep])),
        (found.macro, macro),
    ):
        without = np.array([score(i != SHARED, A) - score(i != SHARED, B) for i in range(60)])
        assert area.value == pytest.approx(score(SHARED >= 0, A) - score(SHARED >= 0, B))
        assert area.estimate.error == pytest.approx(np.linalg.norm(without - without.mean()))


def test_independent_documents_get_delongs_test_of_the_mean_over_seeds():
    a, b, c = (delong.placements(GOLD[:, 1], scores[:, 1]) for scores in (A, B, C))
    expected = delong.estimate(GOLD[:, 1], (a + b) / 2 - c)
    found = areas(ALONE, [A, B], [C]).labels[1].estimate
    assert vars(found) == pytest.approx(vars(expected))


def test_copies_of_a_document_do_not_narrow_the_interval():
    once = areas(ALONE, [A]).labels[0].estimate
    often = areas(ALONE.repeat(9), [A.repeat(9, 0)], gold=GOLD.repeat(9, 0)).labels[0].estimate
    assert often.value == pytest.approx(once.value)
    assert often.error == pytest.approx(once.error, rel=0.03)


@pytest.mark.parametrize("patient", [ALONE, SHARED])
def test_one_sided_labels_have_no_auc_and_one_patient_gives_no_interval(patient):
    gold = np.stack([patient < 0, patient >= 0, patient == 3], axis=1)
    found = areas(patient, [A], gold=gold)
    lone = auc.Area(pytest.approx(roc_auc_score(gold[:, 2], A[:, 2])), None)
    assert (*found.labels, found.macro) == (None, None, lone, lone)
    assert found.micro.value == pytest.approx(roc_auc_score(gold, A, average="micro"))
    assert areas(patient, [A], gold=gold | True) == auc.Areas((None,) * 3, None, None)


@pytest.mark.parametrize("scores", [A[:, 0], A[:, 0].round(), np.zeros(60), GOLD[:, 0] * 1.0])
def test_a_curve_lies_on_scikit_learns(scores):
    false, true, _ = roc_curve(GOLD[:, 0], scores, drop_intermediate=False)
    # Just to the right of each rate, so that a vertical step gives its top.
    expected = np.interp(auc.FALSE_POSITIVE_RATES + 1e-12, false, true)
    assert auc.roc(GOLD[:, 0], scores) == pytest.approx(expected, abs=1e-9)

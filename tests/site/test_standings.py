import pytest

from bench.leaderboards.scoring.build import build_board
from bench.leaderboards.site import sentences
from bench.leaderboards.site.standings import (
    all_standings,
    common_suites,
    pairs_in_arm,
    pairs_told_apart,
    ranks_in_arm,
    standings,
)
from bench.leaderboards.storage.archive import from_results
from tests.site import boards

FROZEN = "zero-frozen"


def board(name, rows=None):
    return build_board(from_results(boards.results(name, rows)))


@pytest.fixture(scope="module")
def real():
    return {name: board(name) for name in ("alpha", "beta", "gamma")}


def test_a_rank_is_among_one_arms_encoders_and_equal_scores_share_a_place(real):
    found = ranks_in_arm(real["alpha"], FROZEN)
    assert {name: (place.position, place.rank) for name, place in found.items()} == {
        "base": (1.5, (1, 2)),
        "twin": (1.5, (1, 2)),
        "stray": (3, (3, 3)),
        "tiny": (4, (4, 4)),
    }
    assert (found["stray"].beats, found["stray"].loses_to) == (("tiny",), ("base", "twin"))
    assert [len(of(real["alpha"], FROZEN)) for of in (pairs_in_arm, pairs_told_apart)] == [6, 5]


def test_mean_ranks_are_over_the_suites_and_encoders_that_have_each_other(real):
    found = standings(real, FROZEN)
    assert (found.common, found.unranked) == (("alpha", "beta"), ("stray",))
    # On alpha, tiny is third without stray. On beta, twin's learning curve does not count.
    assert [(e.encoder, e.mean_rank, e.mean_range, e.better, e.worse) for e in found.ranked] == [
        ("base", 1.25, (1, 1.5), 2, 0),
        ("twin", 2.25, (2, 2.5), 1, 1),
        ("tiny", 2.5, (2.5, 2.5), 1, 2),
    ]
    assert (list(found.places["gamma"]), "stray" in found.places["beta"]) == (["tiny"], False)
    assert [each.arm for each in all_standings(real)] == [FROZEN]


@pytest.mark.parametrize(
    ("suites", "common"),
    [
        (["abc", "abc", "abc", "a"], "abc"),
        (["abcde", "ab", "ab"], "ab"),
        (["abx", "aby"], "ab"),
        (["ab", "ab", "a"], "a"),
        (["a", "b"], ""),
        (["abc"], ""),
        ([], ""),
    ],
)
def test_the_common_suites_keep_the_most_comparisons(suites, common):
    assert common_suites({str(n): own for n, own in enumerate(suites)}) == set(common)


def test_the_sentences_say_who_leads_on_what_and_how_surely(real):
    (leader,), (tuning, baselines) = (
        sentences.leaders(all_standings(real)),
        sentences.findings(real),
    )
    assert leader == (
        "base has the best mean rank of 3 frozen encoders on 2 suites.",
        "It is shown to be better than tiny (2 suites) and twin (1 suite). On beta: "
        "base:zero-frozen is marked pretrained on pubmed: it may have read the test set. Not "
        "ranked, for lack of a suite: stray.",
    )
    assert tuning.claim == "Fine-tuned against frozen."
    assert tuning.detail.startswith("Better in the one comparison")
    assert baselines.claim == "A baseline scores above every encoder on 1 of 2 suites."
    assert baselines.detail.endswith("better on alpha (crf); shown to be worse on beta (crf).")


def test_a_tie_is_told_as_one_and_a_leaders_defeats_are_not_left_out():
    rows = {"x": (0.9, 0.6), "y": (0.6, 0.9)}
    own = {n: board(n, {f"a:{FROZEN}": a, f"b:{FROZEN}": b}) for n, (a, b) in rows.items()}
    ((claim, detail),) = sentences.leaders(all_standings(own))
    assert claim.startswith("a and b share the best mean rank")
    assert "a is shown to be worse than b (1 suite)." in detail


def test_encoders_that_share_no_suite_are_not_ranked():
    own = {name: board(name, {f"{name}:{FROZEN}": 0.8}) for name in "xy"}
    (table,) = all_standings(own)
    assert (table.ranked, table.unranked) == ((), ("x", "y"))
    assert sentences.leaders([table])[0].claim == "No encoder can be ranked against another."

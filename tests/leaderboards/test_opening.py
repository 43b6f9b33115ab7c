"""The sentences that a board opens with, and what it says of times."""

import re
from dataclasses import replace

import pytest

from bench.leaderboards.render import markdown, opening, page
from bench.leaderboards.scoring.build import build_board
from bench.leaderboards.storage.archive import from_results
from tests.leaderboards import fake

TASKS = {"t": {"x": 600, "y": 600}}


def board_of(rows, **provenance):
    """`provenance` maps a field to each row's value."""
    results = fake.results(rows, tasks=TASKS, train_patients=72)
    for field, values in provenance.items():
        made = (
            r.provenance.model_copy(update={field: v})
            for r, v in zip(results.rows, values, strict=True)
        )
        rows = tuple(row.model_copy(update={"provenance": next(made)}) for row in results.rows)
        results = replace(results, rows=rows)
    return build_board(from_results(results))


def test_the_leader_comes_first_with_the_rows_that_it_is_not_shown_to_beat():
    board = board_of({"a:zero-unfrozen": 0.9, "b:zero-frozen": 0.89, "crf:baseline": 0.6})
    (first, second, _), (lead, sure, baseline, family) = board.rows, opening.result(board)
    assert lead.startswith(f"{first.name} (")
    assert f"has the highest score: macro-F1 {first.score:.3f}".replace("0.", ".") in lead
    assert (
        sure == f"It is shown to be better than 1 of the 2 other rows, but not than {second.name}."
    )
    assert baseline.startswith(
        "It is shown to be better than the best baseline, crf: the gap is +."
    )
    assert family.endswith("over all 3 pairs of rows.")
    assert markdown.document(board).split("\n\n")[1].startswith(lead)


def test_a_baseline_that_leads_is_said_to_and_a_curves_point_never_leads():
    board = board_of({"a:zero-frozen": 0.6, "crf:baseline": 0.8, "a:zero-frozen@9": 0.95})
    lead, _, baseline, _ = opening.result(board)
    assert lead.startswith("crf:baseline (no encoder")
    assert "of the rows that trained on all patients" in lead
    assert "a:zero-frozen, is shown to be worse than the best baseline, crf" in baseline


def test_equal_scores_share_the_lead_and_a_board_without_scores_claims_nothing():
    lead, sure, _ = opening.result(board_of({"a:zero-frozen": 1, "b:zero-frozen": 1}))
    assert "shares the highest score" in lead
    assert sure == "It is not shown to be better than b:zero-frozen."
    empty = board_of({"a:zero-frozen": "failed"})
    assert (opening.result(empty), opening.limits(empty)) == (["No row has a score yet."], [])


@pytest.mark.parametrize(
    ("sizes", "which"), [((1, 1, 9), "the smallest"), ((9, 9, 1), "1"), ((None, None, 9), "1")]
)
def test_the_limits_say_which_encoders_were_fine_tuned(sizes, which):
    rows = {"a:zero-unfrozen": 0.9, "a:zero-frozen": 0.8, "b:zero-top": 0.8}
    limits = opening.limits(board_of(rows, parameters=sizes))
    assert f"Only a, {which} of the 2 encoders, was fine-tuned in full." in limits


@pytest.mark.parametrize(
    ("other", "lacking"),
    [
        ({}, ["clinical or biomedical"]),
        ({"clinical:zero-frozen": "failed"}, ["clinical or biomedical"]),
        ({"clinical:random-frozen": 0.6}, ["clinical or biomedical"]),
        ({"clinical:zero-frozen": 0.6}, []),
    ],
)
def test_a_domain_counts_as_tried_once_its_weights_have_a_score(other, lacking):
    limits = " ".join(opening.limits(board_of({"a:zero-frozen": 0.8} | other)))
    assert re.findall("No (.*?) encoder has been scored", limits) == lacking


@pytest.mark.parametrize(
    ("machines", "precisions", "notes", "sortable"),
    [
        (("X", "X"), ("float32",) * 2, [], True),
        (("X", "Y"), ("float32",) * 2, ["machine 1", "machine 2"], False),
        (("X", "X"), ("bfloat16", "float32"), ["machine 1", "machine 2"], False),
        (("X", ""), ("float32",) * 2, ["machine 1", "machine unknown"], False),
        (("", ""), ("float32",) * 2, [], False),
    ],
)
def test_times_can_be_sorted_only_on_one_known_machine(machines, precisions, notes, sortable):
    rows = {"a:zero-frozen": 0.9, "b:zero-frozen": 0.6}
    board = board_of(rows, machine=machines, precision=precisions)
    ranking = page.document(board).partition('id="ranking"')[2].partition("</table>")[0]
    assert bool(re.search("data-sort[^>]*>Time", ranking)) == sortable
    assert ("30 s" in ranking) == any(machines)
    for text in (ranking, markdown.document(board), markdown.summary(board)):
        assert re.findall(r"30 s\W+(?:small>)?(machine \w+)", text) == notes
    assert ("times cannot be compared" in markdown.document(board)) == (not any(machines))

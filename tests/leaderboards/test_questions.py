import shlex
from dataclasses import replace

import pytest

from bench.leaderboards.board import Comparison
from bench.leaderboards.papers import questions
from bench.leaderboards.render import markdown, page, wording
from bench.leaderboards.results import BAG_OF_WORDS, Choice, Mark
from bench.leaderboards.scoring.build import build_board
from bench.leaderboards.storage.archive import from_results
from tests.leaderboards import fake

TASKS = {name: {"x": 600, "y": 600} for name in "tuv"}


def findings(rows, **suite):
    board = build_board(from_results(fake.results(rows, tasks=TASKS, **suite)))
    return board, [finding for question in board.questions for finding in question.findings]


def pairs(finding):
    return {(each.a, each.b): each.verdict for each in finding.comparisons}


def test_planted_effects_come_back_as_the_answers():
    stages = {
        "zero": 0.7,
        "small": 0.7,
        "medium": 0.9,
        "large": 0.9,
        "scratch": 0.6,
        "learned": 0.9,
    }
    rows = {f"g:{stage}-unfrozen": accuracy for stage, accuracy in stages.items()}
    rows |= {"g:zero-frozen": 0.5, "clinical:zero-unfrozen": 0.55, "majority:baseline": 0.5}
    _, (domain, tuning, continued, text, scratch, vocabulary) = findings(rows)
    assert pairs(domain) == {("clinical:zero-unfrozen", "g:zero-unfrozen"): "worse"}
    assert domain.answer.startswith("Worse in the one comparison, by .1")
    assert pairs(tuning) == {("g:zero-unfrozen", "g:zero-frozen"): "better"}
    assert pairs(continued) == {("g:large-unfrozen", "g:zero-unfrozen"): "better"}
    assert "least text shown to beat none is medium (2,048 sequences, 180 steps)" in text.notes[0]
    assert pairs(scratch)["g:scratch-unfrozen", "g:large-unfrozen"] == "worse"
    assert pairs(vocabulary) == {("g:learned-unfrozen", "g:scratch-unfrozen"): "better"}
    assert not any(each.command for each in (domain, tuning, continued, text, scratch, vocabulary))


def test_planned_contrasts_are_one_family_that_counts_each_pair_once():
    rows = {
        "g:zero-frozen": 0.6,
        "g:large-frozen": 0.95,
        "g:zero-unfrozen": 0.62,
        "m:baseline": 0.5,
    }
    board, (_, _, continued, text, *_) = findings(rows)
    assert continued.comparisons == text.comparisons
    (strongest,) = continued.comparisons
    assert strongest.p_holm / strongest.p == pytest.approx(2)
    assert board.detectable.tests == 2
    assert 0 < board.detectable.alone < board.detectable.corrected


def test_every_contrast_that_the_correction_counts_is_shown():
    rows = {"g:zero-frozen": 0.6, "g:zero-unfrozen": 0.9, "g:random-frozen": 0.5}
    board, (*_, words) = findings(rows | {"bag-of-words:baseline": 0.7})
    assert pairs(words) == {("g:zero-unfrozen", "bag-of-words:baseline"): "better"}
    assert board.detectable.tests == len(board.contrasts) == 3


def test_chosen_settings_are_counted_or_given_as_a_range():
    fits = [
        Choice(task="t", seed=0, fold=fold, settings={"rate": 0.1 if fold else 1, "step": step})
        for fold, step in enumerate([30, 10, 700, 40, 20])
    ]
    (row,) = fake.with_provenance(fake.results({"g:zero-frozen": 0.8}), chosen=fits).rows
    assert wording.chosen(row) == "rate 0.1 (4 fits), 1 (1 fit); step 10 to 700 (median 30)"


def test_an_unanswered_question_gives_the_command_that_adds_its_rows():
    _, (domain, tuning, continued, *_) = findings({"g:zero-frozen": 0.8})
    assert domain.answer.startswith("Not answered")
    assert "--encoder bio-clinicalbert" in domain.command
    assert "--encoder g" not in domain.command
    assert tuning.command == "bench run --encoder g --suite made-up --seed 0 --arms zero"
    assert shlex.split(continued.command)[-4:] == [
        "--corpus",
        "CORPUS",
        "--arms",
        "zero,large",
    ]


def test_no_command_is_offered_for_arms_that_the_encoder_cannot_run():
    _, (_, _, continued, *_) = findings({"g:zero-frozen": 0.8, "g:large-frozen": "unsupported"})
    assert continued.command is None
    assert "No encoder on this board supports" in continued.notes[0]


def test_steps_that_the_protocol_cut_off_are_not_given_as_enough():
    for stage, cut_off in (("medium", False), ("large", True)):
        _, (_, _, _, text, *_) = findings({f"g:{stage}-frozen": 0.8})
        assert ("allows 512 steps at most" in text.notes[-1]) == cut_off


def test_an_answer_on_pretraining_from_scratch_names_the_budget_that_cut_it_off():
    _, (*_, scratch, vocabulary) = findings({"g:large-frozen": 0.8, "g:scratch-frozen": 0.7})
    assert "cut off at the protocol's 512 steps (large, scratch)" in scratch.notes[0]
    assert vocabulary.notes == ()


def test_the_answer_on_continued_pretraining_names_the_cap_in_every_format():
    for stage, cut_off in (("medium", False), ("large", True)):
        board, (_, _, continued, *_) = findings({"g:zero-frozen": 0.7, f"g:{stage}-frozen": 0.8})
        assert any("protocol's 512 steps (large)" in note for note in continued.notes) == cut_off
    for text in (markdown.document(board), page.document(board)):
        after = text.partition("Continued pretraining against none")[2]
        assert after.index("512 steps") < after.index("g:large-frozen")


def test_an_answer_names_what_else_sets_its_rows_apart():
    results = fake.documents({"clinical:zero-frozen": 2, "g:zero-frozen": 2, BAG_OF_WORDS: 2})
    seen = Mark(text="pretrained on pubmed", meaning="it may have read the test set")
    rows = (results.rows[0].model_copy(update={"marks": (seen,)}), *results.rows[1:])
    first, second, *_ = build_board(from_results(replace(results, rows=rows))).questions
    assert "up to 7 documents passed the length limit" in first.findings[1].notes[0]
    assert second.findings[0].notes == (
        "clinical:zero-frozen is marked pretrained on pubmed: it may have read the test set.",
    )


def test_a_pair_with_two_verdicts_is_given_both_with_their_families():
    rows = {"g:zero-frozen": 0.7, "g:zero-unfrozen": 0.8}
    board, _ = findings(rows | {f"b{n}:baseline": 0.5 for n in range(3)})
    # As if the larger family had cost the pair its significance.
    weaker = [each.model_copy(update={"verdict": "inconclusive"}) for each in board.comparisons]
    for render in (markdown.document, page.document):
        assert "pairs instead" not in render(board)
        text = render(board.model_copy(update={"comparisons": tuple(weaker)}))
        assert "corrected over the one planned contrast" in text
        assert "Corrected over all 10 pairs instead, the verdict is inconclusive." in text


def test_an_answer_gives_the_count_and_the_size_of_each_verdict():
    cases = [("inconclusive", 0.011), ("better", 0.2), ("equivalent", 0), ("better", 0.1)]
    shared = {"a": "A", "b": "B", "p": 0.01, "p_holm": 0.1}
    found = [
        Comparison(verdict=verdict, difference=gap, low=gap - 0.01, high=gap + 0.01, **shared)
        for verdict, gap in cases
    ]
    assert questions.tally(found, 0.02) == (
        "Better in 2 of 4 comparisons, by .100 to .200; equivalent in 1, within .020; "
        "inconclusive in 1 (at most .03 better)."
    )
    assert wording.sentence(found[0]).endswith("better, and significant only before correction.")


def test_only_the_stages_and_modes_on_the_board_are_explained():
    board, _ = findings({"g:large-frozen": 0.8, "majority:baseline": 0.5})
    assert list(wording.arm_words(board)) == ["large", "frozen"]


def test_an_inconclusive_sentence_has_every_figure_and_a_bound_rounded_outwards():
    figures = {"difference": 0.01, "low": -0.0201, "high": 0.0401, "p": 0.2, "p_holm": 0.4}
    assert wording.sentence(Comparison(a="A", b="B", verdict="inconclusive", **figures)) == (
        "A against B is inconclusive: +.010 (95% interval -.020 to +.040, corrected p = .400). "
        "It is at most .05 better and at most .03 worse."
    )

"""A board, as a pure function of stored predictions."""

from collections.abc import Sequence
from itertools import combinations
from statistics import median

from bench.leaderboards.board import Board, Detectable, Row, Statistics
from bench.leaderboards.papers import questions
from bench.leaderboards.papers.contrasts import plan
from bench.leaderboards.render.wording import SYNTHETIC
from bench.leaderboards.results import SuiteRecord
from bench.leaderboards.scoring import scores
from bench.leaderboards.scoring.calibration import with_calibration
from bench.leaderboards.scoring.curves import learning_curves, savings
from bench.leaderboards.scoring.outcomes import decode
from bench.leaderboards.scoring.scores import correct, gap, interval, scored_row
from bench.leaderboards.scoring.subsets import group_scores, wording_scores
from bench.leaderboards.storage.archive import Archive
from bench.stats.estimate import ALPHA, Estimate
from bench.stats.verdicts import MARGIN, rank_ranges


def build_board(
    archive: Archive, statistics: Statistics = "jackknife", margin: float = MARGIN
) -> Board:
    """Score, compare and rank the rows of `archive`."""
    outcomes = decode(archive)
    scored = scores.score_rows(outcomes)
    names = sorted(scored, key=lambda name: (-interval(scored[name], statistics)[0], name))
    pairs = [(a, b, gap(scored[a], scored[b], statistics)) for a, b in combinations(names, 2)]
    comparisons = correct(pairs, margin)
    ranks = rank_ranges(names, ((each.a, each.b, each.verdict) for each in comparisons))
    rows = [scored_row(archive.rows[n], outcomes, scored[n], statistics, ranks[n]) for n in names]
    groups, wordings = group_scores(archive), wording_scores(archive)
    subsets = ({"groups": tuple(groups.get(n, ())), "wordings": wordings.get(n)} for n in names)
    rows = [row.model_copy(update=own) for row, own in zip(rows, subsets, strict=True)]
    rows = [with_calibration(row, archive) for row in rows]
    curves = learning_curves(rows, archive.suite)
    rows += [Row(**dict(row)) for name, row in sorted(archive.rows.items()) if name not in scored]

    topics = plan(rows)
    planned = [
        (a, b, gap(scored[a], scored[b], statistics))
        for a, b in dict.fromkeys(pair for topic in topics.values() for pair in topic)
    ]
    return Board(
        suite=archive.suite,
        protocol=archive.protocol,
        statistics=statistics,
        margin=margin,
        notices=(*caveats(archive.suite, statistics), *_mixed_precisions(archive)),
        tasks=scores.summarise_tasks(outcomes),
        rows=tuple(rows),
        comparisons=tuple(comparisons),
        questions=questions.answer(archive, topics, correct(planned, margin), margin),
        detectable=_detectable([each for *_, each in planned], [each for *_, each in pairs]),
        curves=tuple(curves),
        savings=tuple(savings(curves, comparisons)),
        predictions_digest=archive.digest,
    )


def caveats(suite: SuiteRecord, statistics: Statistics) -> tuple[str, ...]:
    """Return the notices that apply to every score of a board."""
    notices = []
    if suite.synthetic:
        notices.append(SYNTHETIC)
    if suite.folds == 1:
        notices.append(
            "One split: with one seed, an interval describes that trained model only. With "
            "several, it covers retraining on the same notes too."
        )
    if suite.by_group:
        notices.append(
            f"Split {suite.split}: an interval describes more patients of these {suite.folds} "
            "groups, and does not describe an unseen site or group."
        )
    if statistics == "paper":
        notices.append(
            "The paper's statistics: these treat folds as independent, so intervals are too "
            "narrow. Use them to compare with the paper's tables."
        )
    return (*notices, *suite.notices)


def _mixed_precisions(archive: Archive) -> list[str]:
    if len(found := archive.precisions()) < 2:
        return []
    return [
        f"Mixed precision: rows were computed in {' and '.join(sorted(found))}, which alone can "
        "move a score a little. Each row's details say which."
    ]


def _detectable(planned: Sequence[Estimate], pairs: Sequence[Estimate]) -> Detectable | None:
    family = planned or pairs
    # Rows with identical predictions say nothing of how small a gap could be seen.
    gaps = [each for each in family if each.error > 0]
    if not gaps:
        return None
    return Detectable(
        among="planned contrasts" if planned else "pairs of rows",
        tests=len(family),
        alone=median(each.detectable() for each in gaps),
        corrected=median(each.detectable(ALPHA / len(family)) for each in gaps),
    )

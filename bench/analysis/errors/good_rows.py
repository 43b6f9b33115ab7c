"""Which rows are good enough on a task that their agreement casts doubt on a label."""

from bench.analysis.kinds import analysis_kind
from bench.leaderboards.scoring.outcomes import Outcomes
from bench.leaderboards.scoring.scores import interval, score_rows

FEWEST = 2
"""One row's mistakes say nothing about the labels."""
WITHIN = 0.1

DEFINITION = (
    f"A row is good on a task if its score there is within {WITHIN:g} of the best row's, and its "
    "whole 95% interval is above the most that guessing could score."
)


def good_rows(outcomes: Outcomes) -> dict[str, tuple[str, ...]]:
    """Return the good rows by task, best first.

    "Not significantly worse than the best" would not do: with few patients it admits any row.
    """
    scored, good = score_rows(outcomes), {}
    counts = next(iter(next(iter(scored.values())).counts.values()))
    for index, task in enumerate(outcomes.suite.tasks):
        examples = len(outcomes.examples[task.name].gold)
        guessing = analysis_kind(task.kind).guessing(counts[index], examples)
        found = ((interval(row, "jackknife", index), name) for name, row in scored.items())
        ranked = sorted(((score, low, name) for (score, low, _), name in found), reverse=True)
        least = ranked[0][0] - WITHIN
        good[task.name] = tuple(n for score, low, n in ranked if score >= least and low > guessing)
    return good

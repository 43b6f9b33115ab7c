"""What every format says of a board's learning curves."""

from collections.abc import Iterator

from bench.counts import counted
from bench.leaderboards.board import Board, Saving
from bench.leaderboards.render.subsets import Table, with_interval


def tables(board: Board) -> Iterator[Table]:
    """Yield the table of scores by training patients, if the board has a curve."""
    if sizes := sorted({size for curve in board.curves for size in curve.points}):
        cells = {row.name: with_interval(row) for row in board.ranked}
        whole = board.suite.folds > 1 and sizes[-1] == board.suite.train_patients
        mean = " The last column's size is a mean over the folds." * whole
        yield Table(
            "curves",
            "Learning curves",
            "Each column trains on so many patients, who include those of the columns before it. "
            "The validation and test patients are the same throughout, and are not counted. Each "
            f"score has its 95% interval.{mean}",
            ["Training patients", *(f"{size:,}" for size in sizes)],
            [
                [curve.name, *(cells.get(curve.points.get(size, ""), "") for size in sizes)]
                for curve in board.curves
            ],
        )


def savings(board: Board) -> list[str]:
    """Say how many labelled patients each row saves over another, or that none was shown to."""
    if len(board.curves) > 1 and not board.savings:
        return [
            "No saving of patients can be read from these curves: that takes one curve which is "
            "shown to pass the end of another."
        ]
    return [_sentence(each) for each in board.savings]


def _sentence(saving: Saving) -> str:
    needed, low, high = (round(x) for x in (saving.needed, saving.low, saving.high))
    goal = f"what {saving.b} scores with {saving.patients:,}"
    if saving.high == saving.first:
        return (
            f"{saving.a} saves at least {counted(saving.patients - high, 'labelled patient')}: "
            f"with {high:,}, the fewest tried, it passes {goal}."
        )
    or_fewer = [" or fewer" * (size == saving.first) for size in (saving.needed, saving.low)]
    return (
        f"{saving.a} saves about {counted(saving.patients - needed, 'labelled patient')}: it "
        f"needs {needed:,}{or_fewer[0]} (95% interval {low:,}{or_fewer[1]} to {high:,}) to reach "
        f"{goal}."
    )

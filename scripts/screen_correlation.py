"""Print how well the screen ranks a board's encoders, as Kendall's tau with full fine-tuning.

    python scripts/screen_correlation.py BOARD [BOARD ...]

Each encoder needs `--arms screen,zero-unfrozen`. Tau is the mean over boards. Its interval
resamples encoders, and so is wide for a few of them.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tabulate import tabulate

from bench import load_board

ARMS, RESAMPLES = ("zero-frozen", "zero-top", "zero-unfrozen"), 10_000


def tau(screened: np.ndarray, tuned: np.ndarray) -> float:
    """Return concordant less discordant pairs, over those that neither score ties."""
    signs = np.sign(np.subtract.outer(screened, screened) * np.subtract.outer(tuned, tuned))
    return float(signs.sum() / max(1, np.count_nonzero(signs)))


def tau_with_limits(
    pairs: Sequence[tuple[np.ndarray, np.ndarray]],
) -> tuple[float, float | None, float | None]:
    """Return the mean tau of `pairs` of the same encoders' scores, and its 95% limits.

    A tau of 1 or -1 has no limits: no resample can hold a pair that disagrees with it, so they
    would claim a certainty that a few encoders do not give.
    """
    encoders = len(pairs[0][0])
    draws = np.random.default_rng(0).integers(encoders, size=(RESAMPLES, encoders))
    whole, *resampled = (
        np.mean([tau(a[rows], b[rows]) for a, b in pairs]) for rows in (slice(None), *draws)
    )
    if abs(whole) == 1:
        return float(whole), None, None
    low, high = np.quantile(resampled, [0.025, 0.975])
    return float(whole), float(low), float(high)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boards", type=Path, nargs="+")
    boards = [
        {(row.encoder, row.arm): row.score for row in load_board(folder).ranked}
        for folder in parser.parse_args().boards
    ]
    names = sorted(
        {name for name, _ in boards[0] if all((name, arm) in b for b in boards for arm in ARMS)}
    )
    if len(names) < 3:
        parser.error(f"three encoders must have {', '.join(ARMS)} on every board")
    scores = np.array([[[board[name, arm] for name in names] for board in boards] for arm in ARMS])
    lines = [
        [arm, len(names), *tau_with_limits(list(zip(own, scores[-1], strict=True)))]
        for arm, own in zip(ARMS[:-1], scores, strict=False)
    ]
    header = ["Arm", "Encoders", "Tau", "Low", "High"]
    sys.stdout.write(tabulate(lines, header, floatfmt=".2f") + "\n")


if __name__ == "__main__":
    main()

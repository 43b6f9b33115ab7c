"""Rewrite the README's table of scores from the published leaderboards."""

import argparse
import sys
from pathlib import Path

import bench
from bench.leaderboards.render.wording import number

ROOT = Path(__file__).resolve().parents[1]
README = ROOT / "README.md"
START = "<!-- scores: written by scripts/readme_scores.py -->\n"
END = "<!-- end of scores -->\n"

REAL = ("ncbi-disease", "glaucoma-medications", "mts-dialog", "negex", "e3c", "openi")
SUITES = (*REAL, "ophthalmology", "ophthalmology-transfer", "head-ct")
TINY = ("bert-tiny:zero-frozen", "bert-tiny:zero-unfrozen")


def score_table() -> str:
    """Return a Markdown table with a line for each suite."""
    headings = ["Suite", "Notes", "Best baseline", "BERT-tiny, frozen", "BERT-tiny, fine-tuned"]
    headings.append("Best encoder's row")
    lines = [table_line(headings), "|---" * len(headings) + "|\n"]
    for suite in SUITES:
        folder = f"leaderboards/published/{suite}"
        board = bench.load_board(ROOT / folder)
        scores = {row.name: number(row.score, 2) for row in board.ranked}
        baseline = next(row for row in board.ranked if row.is_baseline)
        best = next(row for row in board.ranked if not row.is_baseline)
        cells = [f"[`{suite}`]({folder}/leaderboard.md)"]
        cells += ["Synthetic" if board.suite.synthetic else "Real"]
        cells += [f"{scores[baseline.name]} {baseline.encoder}", *(scores[name] for name in TINY)]
        lines.append(table_line([*cells, f"{scores[best.name]} `{best.name}`"]))
    return "".join(lines)


def with_current_scores(readme: str) -> str:
    """Return `readme` with the table between its markers; raise `ValueError` if it lacks one."""
    before, _, rest = readme.partition(START)
    _, found, after = rest.partition(END)
    if not found:
        raise ValueError(f"it needs the line {START.strip()}, and then {END.strip()}")
    # Without the blank lines, some renderers take a marker for a line of the table.
    return f"{before}{START}\n{score_table()}\n{END}{after}"


def table_line(cells: list[str]) -> str:
    """Return one line of a Markdown table."""
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells) + "\n"


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    try:
        text = with_current_scores(README.read_text(encoding="utf-8"))
    except (bench.BenchError, ValueError) as error:
        sys.exit(f"error: {README.name} is unchanged: {error}")
    README.write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()

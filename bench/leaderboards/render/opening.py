"""The sentences that a board opens with: its result, and the limits of that result."""

from collections.abc import Iterator, Sequence

from bench.arms import UNFROZEN
from bench.counts import agreeing, counted
from bench.leaderboards.board import Board, Comparison, Row
from bench.leaderboards.papers import caveats
from bench.leaderboards.papers.contrasts import SPECIALISED
from bench.leaderboards.render import arm_names, marks, wording
from bench.leaderboards.render.wording import listed, number
from bench.leaderboards.scoring.pairs import Pairs

MOST_NAMED = 6
"""A sentence names so many rows or encoders, and counts the rest."""


def whole_rows(board: Board) -> list[Row]:
    """Return the complete rows that trained on all patients, best first."""
    return [row for row in board.ranked if not row.train_patients]


def best_rows(rows: Sequence[Row]) -> tuple[Row | None, Row | None]:
    """Return the first encoder's row and the first baseline among `rows`."""
    encoder = next((row for row in rows if not row.is_baseline), None)
    return encoder, next((row for row in rows if row.is_baseline), None)


def result(board: Board) -> list[str]:
    """Say which row leads, how surely, and how encoders do against the baselines."""
    if not (rows := whole_rows(board) or board.ranked):
        return ["No row has a score yet."]
    top, *others = rows
    score = f"{wording.measure(board)} {number(top.score)} (95% interval {wording.limits(top)})"
    among = " of the rows that trained on all patients" * (len(rows) < len(board.ranked))
    if not others:
        return [f"{top.name} ({arm_names.gloss(top)}) has the only score{among}: {score}."]
    verb = "shares" if top.score == others[0].score else "has"
    pairs = Pairs(board.comparisons)
    return [
        f"{top.name} ({arm_names.gloss(top)}) {verb} the highest score{among}: {score}.",
        _how_surely([pairs[top.name, row.name] for row in others]),
        *_against_baseline(rows, pairs),
        f'"Shown" means significant in a paired test, corrected over {wording.all_pairs(board)}.',
    ]


def _how_surely(against: Sequence[Comparison]) -> str:
    close = [each.b for each in against if each.verdict != "better"]
    if len(against) == 1:
        return f"It is {'not ' * bool(close)}shown to be better than {against[0].b}."
    if not close:
        return f"It is shown to be better than each of the {len(against)} other rows."
    if len(close) == len(against):
        return f"It is not shown to be better than any of the {len(against)} other rows."
    return (
        f"It is shown to be better than {len(against) - len(close)} of the {len(against)} other "
        f"rows, but not than {listed(close, 'or', MOST_NAMED)}."
    )


def _against_baseline(rows: Sequence[Row], pairs: Pairs) -> Iterator[str]:
    encoder, baseline = best_rows(rows)
    if encoder and baseline:
        gap = pairs[encoder.name, baseline.name]
        outcome = {
            "better": "is shown to be better than",
            "worse": "is shown to be worse than",
            "equivalent": "is equivalent to",
            "inconclusive": "is not shown to differ from",
        }[gap.verdict]
        why = wording.nearly(gap)
        who = "It" if encoder is rows[0] else f"The best row of an encoder, {encoder.name},"
        yield (
            f"{who} {outcome} the best baseline, {baseline.encoder}: the gap is "
            f"{number(gap.difference, signed=True)} (95% interval {wording.limits(gap)})"
            f"{why and f', {why}'}."
        )


def limits(board: Board) -> list[str]:
    """Say what the board did not try, and what to know of its leading row."""
    if not (rows := whole_rows(board) or board.ranked):
        return []
    found = [*not_tried(board.ranked), *caveats.cut_off(board.ranked, board.protocol)]
    found += [
        f"The leading row is marked {mark.text}: {mark.meaning}."
        for mark in marks.warnings(board, rows[0])
        if mark not in board.suite.marks  # A notice says the same.
    ]
    if unscored := len(board.rows) - len(board.ranked):
        found.append(f"{counted(unscored, 'row has', 'rows have')} no score.")
    return found


def not_tried(rows: Sequence[Row]) -> list[str]:
    """Say which kinds of encoder, and of training, complete `rows` lack."""
    if not (rows := [row for row in rows if not row.is_baseline]):
        return ["No encoder has been scored, only baselines."]
    checkpoints = [row for row in rows if not row.parsed_arm.stage.starts_random]
    tuned = {row.encoder for row in checkpoints if row.parsed_arm.mode is UNFROZEN}
    further = {row.encoder for row in rows if row.parsed_arm.stage.continues}
    return [
        *_domains(checkpoints),
        *_only(rows, tuned, "fine-tuned in full"),
        *_only(rows, further, "pretrained further"),
    ]


def lacks_specialised(rows: Sequence[Row]) -> bool:
    """Return whether none of `rows` has the weights of a clinical or biomedical encoder."""
    return not any(r.domain in SPECIALISED and not r.parsed_arm.stage.starts_random for r in rows)


def _domains(rows: Sequence[Row]) -> Iterator[str]:
    domains = {row.domain for row in rows}
    if lacks_specialised(rows):
        kind = "clinical or biomedical"
    elif "general" not in domains:
        kind = "general"
    else:
        return
    subject = f"encoder known to be {kind}" if "unknown" in domains else f"{kind} encoder"
    yield f"No {subject} has been scored, so this does not say whether those do better."


def _only(rows: Sequence[Row], chosen: set[str], treatment: str) -> Iterator[str]:
    """Say which encoders had a `treatment`, unless all did, and if they are the smallest."""
    sizes = {row.encoder: row.provenance.parameters or 0 for row in rows}
    if not chosen:
        yield f"No checkpoint was {treatment}."
    elif others := [size for name, size in sizes.items() if name not in chosen]:
        own = [sizes[name] for name in chosen]
        which = "the smallest" if min(own) > 0 and max(own) < min(others) else len(chosen)
        yield (
            f"Only {listed(sorted(chosen), most=MOST_NAMED)}, {which} of the {len(sizes)} "
            f"encoders, {agreeing(len(chosen), 'was', 'were')} {treatment}."
        )

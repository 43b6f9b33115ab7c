"""What the front page says of some boards, all real or all synthetic."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from bench.arms import ARMS
from bench.counts import counted
from bench.leaderboards.board import Board
from bench.leaderboards.papers import caveats
from bench.leaderboards.render import arm_names, marks, opening
from bench.leaderboards.render.opening import MOST_NAMED
from bench.leaderboards.render.wording import listed
from bench.leaderboards.scoring.pairs import Pairs
from bench.leaderboards.site.effects import effects, pooled_notes
from bench.leaderboards.site.standings import Standing, Standings
from bench.stats.verdicts import Verdict

_MOST_ARMS = 3
_OUTCOMES: dict[Verdict, str] = {
    "better": "shown to be better",
    "worse": "shown to be worse",
    "equivalent": "equivalent",
    "inconclusive": "not shown to differ",
}


class Answer(NamedTuple):
    """A claim, and the sentences that say how sure it is."""

    claim: str
    detail: str


def leaders(tables: Sequence[Standings]) -> list[Answer]:
    """Say which encoder leads in each of the best-supported arms, on what, and how surely."""
    reason = "That takes two encoders in one arm on one suite."
    found = [_leader(each) for each in tables[:_MOST_ARMS] if each.ranked]
    return found or [Answer("No encoder can be ranked against another.", reason)]


def findings(boards: Mapping[str, Board]) -> list[Answer]:
    """Say what the domain, fine-tuning and pretraining add, and how the baselines do."""
    found = [
        Answer(f"{each.label}.", " ".join([each.answer, *each.notes]))
        for each in effects(boards, ("domain", "tuning", "continued"))
    ]
    return [*found, *_baselines(boards)]


def field(table: Standings) -> str:
    """Name the ranked encoders of an arm, such as `6 frozen encoders`."""
    count, words = len(table.ranked), arm_names.in_words(ARMS[table.arm])
    return f"{count} encoders ({words})" if " " in words else f"{count} {words} encoders"


def _leader(table: Standings) -> Answer:
    first = [each for each in table.ranked if each.mean_rank == table.ranked[0].mean_rank]
    tied, several = len(first) > 1, len(table.common) > 1
    who = listed((each.encoder for each in first), most=MOST_NAMED)
    what = "the best mean rank" if several else "the highest score"
    where = counted(len(table.common), "suite") if several else table.common[0]
    claim = f"{who} {'share' if tied else 'has'} {what} of {field(table)} on {where}."
    detail = [
        line
        for each in first[:MOST_NAMED]
        for line in record(each, table, each.encoder if tied else "It")
    ]
    if table.unranked:
        others = listed(table.unranked, most=MOST_NAMED)
        detail.append(f"Not ranked, for lack of {'a' if several else 'that'} suite: {others}.")
    return Answer(claim, " ".join(detail))


def record(of: Standing, table: Standings, subject: str = "It") -> Iterator[str]:
    """Say whom an encoder is shown to beat, who is shown to beat it, and how it is marked."""
    several = len(table.common) > 1

    def on_suites(wins: Counter[str]) -> str:
        names = (name + f" ({counted(n, 'suite')})" * several for name, n in wins.most_common())
        return listed(names, most=MOST_NAMED)

    beats = Counter(name for place in of.places.values() for name in place.beats)
    losses = Counter(name for place in of.places.values() for name in place.loses_to)
    if beats:
        yield f"{subject} is shown to be better than {on_suites(beats)}."
    if losses:
        yield f"{subject} is shown to be worse than {on_suites(losses)}."
    told_apart = {of.encoder, *beats, *losses}
    if close := [each.encoder for each in table.ranked if each.encoder not in told_apart]:
        rivals = listed(close, "or", MOST_NAMED)
        yield f"{subject} is not shown to differ from {rivals}{' on any of them' * several}."
    yield from pooled_notes({suite: caveats.marked([at.row]) for suite, at in of.places.items()})


def _baselines(boards: Mapping[str, Board]) -> Iterator[Answer]:
    by_verdict, ahead = defaultdict(list), 0
    for suite, board in boards.items():
        encoder, baseline = opening.best_rows(opening.whole_rows(board))
        if encoder and baseline:
            gap = Pairs(board.comparisons)[encoder.name, baseline.name]
            by_verdict[gap.verdict].append(f"{suite} ({baseline.encoder})")
            ahead += gap.difference < 0
    if total := sum(map(len, by_verdict.values())):
        where = f" on {ahead or 'any'} of {total} suites" * (total > 1)
        claim = f"{'A' if ahead else 'No'} baseline scores above every encoder{where}."
        verdicts = (
            f"{words} on {listed(by_verdict[v])}"
            for v, words in _OUTCOMES.items()
            if v in by_verdict
        )
        yield Answer(
            claim,
            "Baselines use no encoder. Against the best of them, the best encoder is "
            f"{'; '.join(verdicts)}.",
        )


def budgets(boards: Mapping[str, Board]) -> list[str]:
    """Say under which protocols the boards ran, and warn of those that prove little."""
    protocols = dict.fromkeys(board.protocol.name for board in boards.values())
    found = [
        f"Training had the budgets of the protocol {listed(protocols, 'or')}. Other budgets, and "
        "your own notes, may give another order."
    ]
    suites_of = defaultdict(list)
    for suite, board in boards.items():
        for mark in marks.of_protocol(board):
            suites_of[mark].append(suite)
    return found + [
        f"Marked {mark.text} on {listed(suites)}: {mark.meaning}."
        for mark, suites in suites_of.items()
    ]

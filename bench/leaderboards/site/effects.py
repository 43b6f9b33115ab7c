"""The planned contrasts of several boards, gathered by what they test."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from bench.arms import MODES
from bench.leaderboards.board import Board, Comparison, Row
from bench.leaderboards.papers import caveats, questions
from bench.leaderboards.papers.contrasts import Topic
from bench.leaderboards.render import arm_names, wording


@dataclass(frozen=True)
class Contrast:
    """A planned contrast on one suite, corrected among those of its board."""

    suite: str
    board: Board
    a: Row
    b: Row
    comparison: Comparison


@dataclass(frozen=True)
class Effect:
    """All the contrasts that test one thing, such as fine-tuning against freezing."""

    topic: Topic
    label: str
    contrasts: Sequence[Contrast]

    @property
    def answer(self) -> str:
        """The count of each verdict, and the size of the gaps."""
        margin = max(each.board.margin for each in self.contrasts)
        return questions.tally([each.comparison for each in self.contrasts], margin)

    @property
    def notes(self) -> list[str]:
        """The caps and marks that bear on the answer."""
        notes = {}
        for suite, board in {each.suite: each.board for each in self.contrasts}.items():
            own = [each.comparison for each in self.contrasts if each.suite == suite]
            rows = {row.name: row for row in board.ranked}
            notes[suite] = caveats.of_comparisons(rows, board.protocol, own)
        return pooled_notes(notes)


def pooled_notes(by_suite: Mapping[str, Sequence[str]]) -> list[str]:
    """Return each note once. One that holds for only some of the suites names them."""
    suites_of: dict[str, list[str]] = {}
    for suite, notes in by_suite.items():
        for note in notes:
            suites_of.setdefault(note, []).append(suite)
    return [
        note if len(suites) == len(by_suite) else f"On {wording.listed(suites)}: {note}"
        for note, suites in suites_of.items()
    ]


def effects(
    boards: Mapping[str, Board], topics: Sequence[Topic], encoder: str | None = None
) -> list[Effect]:
    """Return what `boards` show on each of `topics`: of one `encoder`, or of all."""
    found: dict[tuple[Topic, str], list[Contrast]] = {}
    for topic in topics:
        by_mode = sorted(
            _contrasts(boards, topic), key=lambda of: MODES.index(of.a.parsed_arm.mode)
        )
        for each in by_mode:
            if encoder in (None, each.a.encoder, each.b.encoder):
                found.setdefault((topic, _label(topic, each)), []).append(each)
    return [Effect(topic, label, own) for (topic, label), own in found.items()]


def _contrasts(boards: Mapping[str, Board], topic: Topic) -> Iterator[Contrast]:
    for suite, board in boards.items():
        rows = {row.name: row for row in board.ranked}
        for finding in (each for question in board.questions for each in question.findings):
            for each in finding.comparisons if finding.topic == questions.TOPICS[topic] else ():
                yield Contrast(suite, board, rows[each.a], rows[each.b], each)


def _label(topic: Topic, of: Contrast) -> str:
    """Name a contrast's effect. Ways of fine-tuning differ too much to be counted together."""
    if topic != "tuning":
        return questions.TOPICS[topic]
    a, b = (arm_names.mode_words(row.parsed_arm.mode) for row in (of.a, of.b))
    return wording.capitalised(f"{a} against {b}")

"""The two papers' questions, answered in sentences from the planned contrasts."""

import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import get_args

from bench.arms import CONTINUED, LARGE, LEARNED, RANDOM, SCRATCH, ZERO, Stage
from bench.leaderboards.board import Comparison, Finding, Question
from bench.leaderboards.kinds import board_kind
from bench.leaderboards.papers import caveats
from bench.leaderboards.papers.contrasts import SPECIALISED, Pair, Topic
from bench.leaderboards.render.wording import bound, capitalised, effort, number
from bench.leaderboards.results import ProtocolRecord, RowRecord, SuiteRecord
from bench.leaderboards.storage.archive import Archive
from bench.stats.verdicts import Verdict

_QUESTIONS: dict[str, dict[Topic, str]] = {
    "Does a clinical encoder beat a general one?": {
        "domain": "Clinical or biomedical against general"
    },
    "Is fine-tuning enough, or does continued pretraining add to it?": {
        "tuning": "Fine-tuning against a frozen encoder",
        "continued": "Continued pretraining against none",
    },
    "How much unlabelled text is needed, and how many steps?": {"text": "More text against less"},
    "Can out-of-domain pretraining be dropped, and does a learned vocabulary help?": {
        "scratch": "Random initial weights against the checkpoint's",
        "vocabulary": "A learned vocabulary against the checkpoint's",
    },
}
_RANDOM: dict[Topic, str] = {"random": "The checkpoint against random weights"}
_BASELINES: dict[Topic, str] = {
    "bag-of-words": "The checkpoint against bag-of-words",
    "lstm": "The checkpoint against the LSTM",
}
_CRF: dict[Topic, str] = {"crf": "The checkpoint against the CRF"}
TOPICS = {
    topic: label for parts in (*_QUESTIONS.values(), _RANDOM) for topic, label in parts.items()
}
"""The `Finding.topic` of each topic that compares encoders' rows."""
_STAGES_NEEDED: dict[Topic, tuple[Stage, ...]] = {
    "continued": (ZERO, LARGE),
    "text": (ZERO, *CONTINUED),
    "scratch": (LARGE, SCRATCH, LEARNED),
    "vocabulary": (SCRATCH, LEARNED),
    "random": (ZERO, RANDOM),
}
"""The other topics need the checkpoint alone."""
# The first paper's pair, which are alike in all but their pretraining text.
CLINICAL, _GENERAL = "bio-clinicalbert", "bert-base-cased"


def answer(
    archive: Archive,
    topics: Mapping[Topic, Sequence[Pair]],
    comparisons: Sequence[Comparison],
    margin: float,
) -> tuple[Question, ...]:
    """Answer each question from the `comparisons` of its topics' pairs."""
    by_pair = {(each.a, each.b): each for each in comparisons}

    def finding(topic: Topic, label: str) -> Finding:
        found = tuple(by_pair[pair] for pair in topics[topic])
        command = _command(archive, topic, answered=bool(found))
        return Finding(
            topic=label,
            answer=tally(found, margin),
            comparisons=found,
            notes=tuple(_notes(archive, topic, found, command)),
            command=command,
        )

    asked = _QUESTIONS
    if any(board_kind(task.kind).by_label for task in archive.suite.tasks):
        title = "Does pretraining beat random weights, bag-of-words and the LSTM?"
        asked = {title: _RANDOM | _BASELINES} | asked
    else:
        if any(row.parsed_arm.stage is RANDOM for row in archive.rows.values()):
            asked = asked | {"Does pretraining beat random weights?": _RANDOM}
        # Every contrast that the correction counts must be shown.
        if baselines := {
            topic: label for topic, label in (_BASELINES | _CRF).items() if topics[topic]
        }:
            asked = asked | {"Does the encoder beat a trained baseline?": baselines}
    return tuple(
        Question(title=title, findings=tuple(finding(*part) for part in parts.items()))
        for title, parts in asked.items()
    )


def tally(found: Sequence[Comparison], margin: float) -> str:
    """Count each verdict among `found` in a sentence, with the size of its gaps."""
    if not found:
        return "Not answered: this board lacks the rows."
    whole = {1: "the one comparison", 2: "both comparisons"}.get(len(found))
    parts: list[str] = []
    for verdict in get_args(Verdict):
        if alike := [each for each in found if each.verdict == verdict]:
            if len(alike) == len(found):
                scope = whole or f"all {len(found)} comparisons"
            else:
                scope = str(len(alike)) + ("" if parts else f" of {len(found)} comparisons")
            parts.append(f"{verdict} in {scope}{_size(alike, margin)}")
    return f"{capitalised('; '.join(parts))}."


def _size(alike: Sequence[Comparison], margin: float) -> str:
    """Say how large the differences with one verdict are, or could be."""
    if alike[0].verdict == "equivalent":
        return f", within {number(margin)}"
    if alike[0].verdict == "inconclusive":
        widest = {"low": min(c.low for c in alike), "high": max(c.high for c in alike)}
        return f" ({bound(alike[0].model_copy(update=widest))})"
    gaps = sorted(abs(each.difference) for each in alike)
    return ", by " + " to ".join(dict.fromkeys(map(number, (gaps[0], gaps[-1]))))


def _notes(
    archive: Archive, topic: Topic, found: Sequence[Comparison], command: str | None
) -> list[str]:
    notes = caveats.of_comparisons(archive.rows, archive.protocol, found)
    unknown = sorted({row.encoder for row in _encoder_rows(archive) if row.domain == "unknown"})
    if topic == "domain" and unknown:
        notes.append(f"Left out, since no registry entry gives their domain: {', '.join(unknown)}.")
    if topic == "text":
        # The notes on steps tell of the limit already.
        said = caveats.cut_off(
            (archive.rows[n] for c in found for n in (c.a, c.b)), archive.protocol
        )
        notes = [
            *_least_text(archive, found),
            *_steps(archive),
            *(n for n in notes if n not in said),
        ]
    if not found and command is None:
        notes.append("No encoder on this board supports the arms that it needs.")
    return notes


def _least_text(archive: Archive, found: Sequence[Comparison]) -> list[str]:
    gains: dict[str, list[RowRecord]] = defaultdict(list)
    for each in found:
        row = archive.rows[each.a]
        if archive.rows[each.b].parsed_arm.stage.unchanged:
            gains[f"{row.encoder}, {row.mode}"] += [row] if each.verdict == "better" else []
    return [
        f"{system}: the least text shown to beat none is {rows[0].stage} ({effort(rows[0])})."
        if rows
        else f"{system}: no amount of text was shown to beat none."
        for system, rows in gains.items()
    ]


def _steps(archive: Archive) -> list[str]:
    efforts: dict[str, dict[str, str]] = defaultdict(dict)
    complete = [row for row in _encoder_rows(archive) if row.status == "complete"]
    rows = [row for stage in CONTINUED for row in complete if row.parsed_arm.stage is stage]
    for row in rows:
        efforts[row.encoder][row.stage] = f"{row.stage} ({effort(row)})"
    notes = [f"{name} was pretrained on {', '.join(of.values())}." for name, of in efforts.items()]
    if len({each.stopped_at for row in rows for each in row.all_pretrainings}) > 1:
        notes.append("Steps differ as well as text, so a gap may be due to either.")
    if any(caveats.was_cut_off(row, archive.protocol) for row in rows):
        limit = caveats.step_limit(archive.protocol)
        notes.append(
            f"The protocol allows {limit:,} steps at most. A run that used them all was cut off, "
            "so it does not show how many are needed."
        )
    return notes


def _encoder_rows(archive: Archive) -> list[RowRecord]:
    return [row for _, row in sorted(archive.rows.items()) if not row.is_baseline]


def _command(archive: Archive, topic: Topic, *, answered: bool) -> str | None:
    """Return a command that adds the rows which a topic lacks, from one that built this board."""
    rows, stages = _encoder_rows(archive), _STAGES_NEEDED.get(topic, (ZERO,))
    needed = [row for row in rows if row.parsed_arm.stage in stages]
    unable = {row.encoder for row in needed if row.status == "unsupported"}
    able = [row for row in rows if row.encoder not in unable]
    done = [row for row in needed if row.status == "complete" and not row.train_patients]
    if (answered and len({row.stage for row in done}) == len(stages)) or (rows and not able):
        return None
    known = next(iter(able or archive.rows.values()), None)
    words = without(command_words(known, archive.suite, archive.protocol), "--train-patients")
    needs_corpus = any(stage.pretrains for stage in stages)
    if topic == "domain":
        domains = {row.domain for row in done}
        has_clinical, has_general = bool(domains & set(SPECIALISED)), "general" in domains
        # With both at hand but in different modes, the paper's pair still gives an answer.
        wanted = [_GENERAL] if has_clinical and not has_general else [CLINICAL, _GENERAL]
        words = without(words, "--encoder")
        words += [word for encoder in wanted for word in ("--encoder", encoder)]
    elif topic in _BASELINES | _CRF:
        words = [*without(words, "--baselines"), "--baselines", topic]
    elif needs_corpus and not archive.suite.synthetic and "--corpus" not in words:
        words += [] if archive.suite.corpus_digest else ["--corpus", "CORPUS"]
    return shlex.join([*without(words, "--arms"), "--arms", ",".join(s.name for s in stages)])


def command_words(row: RowRecord | None, suite: SuiteRecord, protocol: ProtocolRecord) -> list[str]:
    """Return the command of a `row`, with an encoder even if that is a baseline or None."""
    if row and row.provenance.command:
        # A row whose seeds came from several runs lists a command a line.
        with suppress(ValueError):
            words = shlex.split(row.provenance.command.partition("\n")[0])
            return words if "--encoder" in words else [*words, "--encoder", _GENERAL]
    encoder = row.encoder if row and not row.is_baseline else _GENERAL
    return [
        "bench",
        "run",
        "--encoder",
        encoder,
        "--suite",
        suite.name,
        "--protocol",
        protocol.name,
    ]


def without(words: Sequence[str], option: str) -> list[str]:
    """Return a command's `words` without `option` and its values."""
    before = ["", *words]
    return [word for word, last in zip(words, before, strict=False) if option not in (word, last)]

"""The sentences of a methods text. Each follows from the board's record, and from nothing else."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from bench.arms import MODES, STAGES
from bench.counts import agreeing, counted
from bench.leaderboards.board import Board, Row
from bench.leaderboards.kinds import board_kind
from bench.leaderboards.methods import references
from bench.leaderboards.methods.references import Reference
from bench.leaderboards.papers import caveats
from bench.leaderboards.render import marks, wording
from bench.leaderboards.render.wording import listed, number
from bench.tasks.kinds import task_kind

_SPLITS = {
    "folds": "We cross-validated over {folds} folds of patients: each fold in turn was tested, "
    "one other was the validation set, and the rest were trained on",
    "single": "We split the patients once, at random, into training, validation and test sets",
    "given": "We tested on the notes' own test set",
    "by": "We tested each of the {folds} values of the field {argument} in turn, training and "
    "validating on patients who were not tested there",
    "after": "We tested the notes from {argument} on, training and validating on the earlier "
    "notes of other patients",
}
_TEXTS_AS_PATIENTS = (
    "each distinct text counted as a patient, and one person's notes may be in different sets"
)
_NO_LIMIT = 1_000_000
"""The steps that a protocol states where only its epochs are meant to end training."""
_LIBRARIES = ("torch", "transformers")


class Statement(NamedTuple):
    """A sentence without its full stop, and the works that it cites."""

    text: str
    cites: Sequence[Reference] = ()


def paragraphs(board: Board) -> dict[str, list[Statement]]:
    """Return the sentences of each paragraph, by its heading."""
    if not board.ranked:
        return {"Results": [Statement("No row of this board is complete")]}
    found = {
        "Data": _data(board),
        "Models": _models(board),
        "Training": _training(board),
        "Statistics": _statistics(board),
        "Caps and departures": _departures(board),
    }
    return {heading: own for heading, each in found.items() if (own := list(each))}


def _data(board: Board) -> Iterator[Statement]:
    suite = board.suite
    notes = f"{'synthetic ' * suite.synthetic}notes of {counted(suite.patients, 'patient')}"
    yield Statement(f"From the suite {suite.name} we used {notes}", references.of_data(suite))
    if suite.anonymous_notes:
        yield Statement(
            f"{counted(suite.anonymous_notes, 'note')} had no patient id, so {_TEXTS_AS_PATIENTS}"
        )
    elif suite.anonymous_notes is None and not suite.synthetic:
        yield Statement(
            "The board does not record whether its notes had patient ids; where they had none, "
            + _TEXTS_AS_PATIENTS
        )
    tasks = (
        f"{task.name} ({task.kind}; {counted(len(task.classes), 'class', 'classes')}; "
        f"{task.n:,} tested)"
        for task in board.tasks
    )
    # A suite may have more tasks than `--tasks` or the protocol kept.
    yield Statement(f"We ran the {agreeing(len(board.tasks), 'task', 'tasks')} {listed(tasks)}")
    name, _, argument = suite.split_name.partition("=")
    split = _SPLITS.get(name, "We used the split {name}")
    yield Statement(split.format(folds=suite.folds, argument=argument, name=suite.split_name))
    for task in suite.tasks:
        if counts := [f"{each[-1]:,}" for each in task.split_counts.values()]:
            sets = "training, validation and test sets"
            what = "entities" if task_kind(task.kind).finds_spans else "labelled examples"
            yield Statement(f"The {sets} of {task.name} held {listed(counts)} {what}")
    if sizes := sorted({row.train_patients for row in board.ranked if row.train_patients}):
        yield Statement(
            f"For learning curves we trained on nested random subsets of "
            f"{listed(f'{size:,}' for size in sizes)} training patients, with the same validation "
            "and test sets"
        )


def _models(board: Board) -> Iterator[Statement]:
    by_encoder: dict[str, list[Row]] = defaultdict(list)
    for row in sorted(board.ranked, key=lambda row: row.name):
        if not row.is_baseline:
            by_encoder[row.encoder].append(row)
    for name, rows in by_encoder.items():
        made = rows[0].provenance
        commit = made.revision or made.fingerprint
        which = f"{'revision' if made.revision else 'hash'} {commit[:12]}" if commit else ""
        size = f"{made.parameters:,} parameters" if made.parameters else ""
        known = ", ".join(filter(None, [made.source, which, size]))
        arms = listed(dict.fromkeys(row.plain_arm for row in rows))
        text = f"We ran {name}{f' ({known})' if known else ''} as {arms}"
        yield Statement(text, references.of_encoder(rows[0]))
    words = wording.arm_words(board)
    for kind, of in (("stage", STAGES), ("mode", MODES)):
        if own := [f"{each.name}, {words[each.name]}" for each in of if each.name in words]:
            yield Statement(f"An arm's {kind} is one of: {'; '.join(own)}")
    if baselines := sorted({row.encoder for row in board.ranked if row.is_baseline}):
        yield Statement(f"As baselines we ran {listed(baselines)}")


def _training(board: Board) -> Iterator[Statement]:
    versions = _every(board, lambda made: made.versions.get("clinical-encoder-bench"))
    yield Statement(
        f"We used clinical-encoder-bench{f' {versions}' if versions else ''} with its protocol "
        f"{board.protocol.name} (digest {board.protocol.digest[:12]}), after two earlier studies",
        (references.SOFTWARE, references.HARRIGIAN, references.RANTI),
    )
    used = {row.parsed_arm.mode for row in board.ranked}
    for unit in dict.fromkeys(task_kind(task.kind).unit for task in board.tasks):
        section = board.protocol.settings
        for name in unit.section:
            section = section.get(name, {})
        if (length := section.get("window", section.get("length"))) and used & set(MODES):
            chunks = section.get("chunks")
            windows = "windows" if chunks is None else f"up to {counted(chunks, 'window')}"
            yield Statement(f"Encoders read a {unit.name} in {windows} of at most {length} tokens")
        for mode in (mode for mode in MODES if mode in used and mode.section in section):
            settings = dict(mode.defaults) | section[mode.section]
            own = "".join(f", {name} {settings[name]}" for name, _ in mode.defaults)
            yield Statement(f"On {unit.name}s, {mode.name} had {_budget(settings)}{own}")
        # A baseline's section, if it has one, is named after it.
        for name in sorted({row.encoder for row in board.ranked if row.is_baseline} & {*section}):
            yield Statement(f"On {unit.name}s, {name} had {_budget(section[name])}")
    if any(row.provenance.chosen for row in board.ranked):
        yield Statement("The validation set chose among settings and steps, and the test set never")
    yield from _pretraining(board)
    if seeds := sorted({seed for row in board.ranked for seed in row.seed_scores}):
        noun = agreeing(len(seeds), "seed", "seeds")
        yield Statement(f"Training used the {noun} {listed(map(str, seeds))}")
    facts = [_every(board, lambda made: made.device), _every(board, lambda made: made.precision)]
    for library in _LIBRARIES:
        found = _every(board, lambda made, library=library: made.versions.get(library))
        facts.append(found and f"{library} {found}")
    if any(facts):
        yield Statement(
            f"The device, precision and libraries were: {'; '.join(filter(None, facts))}"
        )


def _budget(settings: Mapping[str, Any]) -> str:
    """Describe a mode's grid and limits, as far as its section of the protocol states them."""
    parts = []
    if rates := settings.get("rates"):
        width = settings.get("rate_width")
        lower = f" (lower for encoders wider than {width})" if width else ""
        parts.append(f"learning rate {' or '.join(f'{rate:g}' for rate in rates)}{lower}")
    if batches := settings.get("batches"):
        parts.append(f"batch size {' or '.join(map(str, batches))}")
    if steps := settings.get("max_steps"):
        epochs, least = settings.get("max_epochs"), settings.get("min_steps", 1)
        floor = f" (but {least:,} steps if that is more)" * (least > 1)
        limits = [f"{epochs:g} epochs{floor}"] if epochs else []
        limits += [] if epochs and steps >= _NO_LIMIT else [f"{steps:,} steps"]
        parts.append(f"at most {listed(limits)}")
    if patience := settings.get("patience"):
        parts.append(f"early stopping after {counted(patience, 'evaluation')} without a gain")
    return ", ".join(parts)


def _pretraining(board: Board) -> Iterator[Statement]:
    rows = [row for row in board.ranked if row.pretraining.sequences]
    for (encoder, stage), row in sorted({(row.encoder, row.stage): row for row in rows}.items()):
        yield Statement(f"Masked-LM pretraining of {encoder} at {stage} took {wording.effort(row)}")


def _every(board: Board, fact: Callable[..., str | None]) -> str:
    """List the values that a `fact` of the provenance takes over the complete rows."""
    return " or ".join(sorted({own for row in board.ranked if (own := fact(row.provenance))}))


def _statistics(board: Board) -> Iterator[Statement]:
    measures = listed(dict.fromkeys(board_kind(task.kind).measure for task in board.tasks))
    seeds = any(len(row.seed_scores) > 1 for row in board.ranked)
    over = listed(["tasks"] * (len(board.tasks) > 1) + ["seeds"] * seeds)
    averaged = f", averaged over {over}" if over else ""
    if board.statistics == "paper":
        yield Statement(
            f"A score is the mean of the folds' {measures}{averaged}, with a 95% percentile "
            "bootstrap interval, and rows were compared by a paired t-test",
            (references.HARRIGIAN,),
        )
    else:
        yield Statement(f"A score is the {measures} of the pooled test predictions{averaged}")
        jackknife = "95% intervals and paired tests come from a leave-one-patient-out jackknife"
        if board.suite.cross_validated:
            text = f"{jackknife}, plus the variance between folds that patients do not explain"
            yield Statement(text, (references.NADEAU,))
        else:
            yield Statement(jackknife + ", plus the variance between a row's seeds" * seeds)
    if board.comparisons:
        planned = len({(each.a, each.b) for each in board.contrasts})
        apart = f", and apart from those over {counted(planned, 'planned contrast')}" * (
            planned > 0
        )
        pairs = counted(len(board.comparisons), "pair")
        yield Statement(
            f"P-values were corrected by Holm's method over {pairs} of rows{apart}",
            (references.HOLM,),
        )
        yield Statement(
            f"Two one-sided tests with a margin of {number(board.margin)} decided equivalence"
        )


def _departures(board: Board) -> Iterator[Statement]:
    if cap := board.suite.cap:
        yield Statement(
            f"We kept at most {counted(cap, 'example')} of a patient, concept and class"
        )
    elif cap is None:
        yield Statement("The board does not record whether its suite capped a patient's examples")
    if board.protocol.settings.get("tasks") == len(board.tasks):
        largest = counted(len(board.tasks), "task")
        yield Statement(f"Unless tasks are named, the protocol keeps only the largest {largest}")
    most = board.protocol.settings.get("corpus", {}).get("synthetic_patients")
    if most and board.suite.synthetic and board.suite.corpus_digest:
        yield Statement(f"The protocol limits a generated corpus to {counted(most, 'patient')}")
    if cut := [row for row in board.ranked if caveats.was_cut_off(row, board.protocol)]:
        limit = caveats.step_limit(board.protocol)
        yield _about(board, cut, f"pretraining was cut off at the protocol's {limit:,} steps")
    said: dict[str, list[Row]] = defaultdict(list)
    for row in board.rows:
        found = [f"{mark.text} ({mark.meaning})" for mark in marks.of_row(board, row)]
        if row.documents_cut and not any("cut" in text.split() for text in found):
            found.append(f"{counted(row.documents_cut, 'document')} cut at the length limit")
        for text in (*found, *row.notices):
            said[text].append(row)
    yield from (_about(board, rows, text) for text, rows in said.items())
    yield from (Statement(notice.rstrip(".")) for notice in board.notices)


def _about(board: Board, rows: Iterable[Row], text: str) -> Statement:
    """Say `text` of `rows`, naming them as briefly as is exact."""
    names = {row.name for row in rows}
    encoders = {row.name for row in board.rows if not row.is_baseline}
    whole = {"every row": {row.name for row in board.rows}, "every encoder's row": encoders}
    who = next((word for word, of in whole.items() if of == names), listed(sorted(names)))
    return Statement(f"For {who}: {text.rstrip('.')}")

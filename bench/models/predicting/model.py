"""`bench.load_model`: a fitted model that takes whole notes and answers all of its tasks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import cast, get_args

import joblib

from bench.errors import BenchError, Notify, ignore, suggestion
from bench.models.manifest import attributes_of
from bench.models.networks import Networks
from bench.models.predicting.tally import Tally
from bench.models.predicting.texts import checked_notes
from bench.notes.note import Mention, Note, Span
from bench.tasks.answer import Answer
from bench.tasks.kinds import task_kind
from bench.training.runtime import Precision, Runtime, choose_device

_EXAMPLES_AT_ONCE = 512
_CHARACTERS_AT_ONCE = 500_000


@dataclass(frozen=True, slots=True)
class Prediction:
    """What a model says of one note. Nothing in it comes from the note's own labels.

    Attributes:
        labels: The predicted labels of the whole note, over all tasks. `()` means no finding.
            None if the model has no such task, or if the note is blank.
        spans: The entities that were found, or else the given spans that were classified, in the
            order of the text. Their `attributes` are the predicted ones.
        answers: The same, task by task and with probabilities.
    """

    labels: tuple[str, ...] | None
    spans: tuple[Span, ...]
    answers: tuple[Answer, ...]


class Model:
    """A model from `bench fit`. `bench.load_model` opens one.

    Attributes:
        tasks: The kind of each task, by the task's name.
        classes: The classes of each task, by the task's name.
    """

    def __init__(self, networks: Networks) -> None:
        self._networks, self._heads = networks, networks.manifest.heads
        self.tasks = {head.task: n.kind for n in networks.manifest.networks for head in n.heads}
        self.classes = {head.task: head.classes for head in self._heads}
        self._finding = [kind for kind in networks.ways if task_kind(kind).finds_spans]
        self._classifying = [kind for kind in networks.ways if kind not in self._finding]

    def predict(
        self,
        texts: str | Note | Iterable[str | Note],
        *,
        given_spans: bool = False,
        notify: Notify = ignore,
    ) -> list[Prediction]:
        """Return a `Prediction` for each text, in order. One text alone counts as a list of one.

        Args:
            texts: Strings or `Note`s. Span tasks classify a note's `spans`, so they need notes,
                unless the model also finds entities: they then classify those.
            given_spans: Classify the notes' own spans, and find no entities.
            notify: Receives each notice, such as how many notes were too long to be read whole.

        Raises:
            BenchError: If an item is no text, or has a span outside its text.
        """
        tally = self.tally(given_spans)
        notes = checked_notes(texts, need_spans=tally.needs_spans)
        predictions = [prediction for _, prediction in self.stream(notes, tally)]
        for notice in tally.notices():
            notify(notice)
        return predictions

    def tally(self, given_spans: bool) -> Tally:
        """Return the empty record of one pass over notes, for `stream`."""
        return Tally(self._networks.manifest, given_spans)

    def stream(self, notes: Iterable[Note], tally: Tally) -> Iterator[tuple[Note, Prediction]]:
        """Yield each valid note with its prediction. Only one batch is in memory at a time."""
        for batch in _batches(notes):
            found = self._ask([] if tally.given_spans else self._finding, batch, tally)
            pairs = zip(batch, found, strict=True)
            asked = batch if tally.given_spans else [replace(n, spans=_spans(a)) for n, a in pairs]
            classified = self._ask(self._classifying, asked, tally)
            for note, entities, others in zip(batch, found, classified, strict=True):
                prediction = self._prediction([*entities, *others])
                tally.see(note, prediction.answers, len(prediction.spans))
                yield note, prediction

    def _ask(self, kinds: Sequence[str], notes: Sequence[Note], tally: Tally) -> list[list[Answer]]:
        """Return each note's answers from the tasks of `kinds`."""
        answers: list[list[Answer]] = [[] for _ in notes]
        for kind in kinds:
            for number, answer in self._answers(kind, notes, tally):
                answers[number].append(answer)
        return answers

    def _answers(
        self, kind: str, notes: Sequence[Note], tally: Tally
    ) -> Iterator[tuple[int, Answer]]:
        """Yield the answers of the tasks of `kind`, each with its note's position."""
        asked = [
            (number, span, Mention(note.text, span.start, span.end, span.concept, note.origin))
            for number, note in enumerate(notes)
            for span in task_kind(kind).questions(note)
        ]
        if not asked:
            return
        try:
            windows, too_long = self._networks.cut(kind, [mention for *_, mention in asked])
        except BenchError:
            # The tokenizer drops all of some text. That must not stop the other notes.
            if not (asked := [each for each in asked if self._is_readable(kind, each[-1])]):
                return
            windows, too_long = self._networks.cut(kind, [mention for *_, mention in asked])
        numbers, spans, mentions = zip(*asked, strict=True)
        tally.read[kind] += len(asked)
        tally.too_long[kind] += too_long or 0
        for head, rows, predictions in self._networks.run(kind, mentions, windows):
            own = [spans[row] for row in rows]
            for at, answer in task_kind(kind).replies(head.task, head.classes, own, predictions):
                if head.applies_to(own[at].concept):
                    yield numbers[rows[at]], answer

    def _is_readable(self, kind: str, mention: Mention) -> bool:
        try:
            self._networks.cut(kind, [mention])
        except BenchError:
            return False
        return True

    def _prediction(self, answers: Sequence[Answer]) -> Prediction:
        whole = [answer for answer in answers if answer.span is None]
        labels = tuple(dict.fromkeys(name for answer in whole for name in answer.classes))
        best: dict[tuple[int, int, str], dict[str, str]] = {}
        for answer in answers:
            if answer.span:
                best.setdefault(_place(answer.span), {})[answer.task] = answer.classes[0]
        spans = tuple(
            replace(span, attributes=attributes_of(self._heads, best[_place(span)]))
            for span in _spans(answers)
        )
        return Prediction(labels if whole else None, spans, tuple(answers))


def load_model(
    path: str | PathLike[str],
    *,
    device: str | None = None,
    precision: str | None = None,
    threads: int | None = None,
) -> Model:
    """Open a folder from `bench fit`. It needs no network, and runs no code from the folder.

    Args:
        path: The model's folder.
        device: `cpu`, `mps`, `cuda` or `cuda:N`. The best one present by default.
        precision: `float32` or `bfloat16`. By default bfloat16 on a GPU, and float32 on a CPU.
        threads: How many to compute with. One for each core by default.

    Raises:
        BenchError: If the folder is no model, is damaged, or needs a later release.
    """
    if precision not in (None, *get_args(Precision)):
        advice = suggestion(str(precision), get_args(Precision))
        raise BenchError(f"'{precision}' is not a precision. {advice}")
    if threads is not None and threads < 1:
        raise BenchError("threads must be above 0.")
    device, usual = choose_device(device)
    runtime = Runtime(device, cast(Precision, precision or usual), threads or joblib.cpu_count())
    return Model(Networks(Path(path).expanduser(), runtime))


def _place(span: Span) -> tuple[int, int, str]:
    return span.start, span.end, span.concept


def _spans(answers: Iterable[Answer]) -> tuple[Span, ...]:
    """Return the spans that `answers` are about, each once and in the order of the text."""
    spans = {_place(answer.span): answer.span for answer in answers if answer.span}
    return tuple(spans[place] for place in sorted(spans))


def _batches(notes: Iterable[Note]) -> Iterator[list[Note]]:
    batch: list[Note] = []
    examples = characters = 0
    for note in notes:
        batch.append(note)
        examples, characters = examples + max(1, len(note.spans)), characters + len(note.text)
        if examples >= _EXAMPLES_AT_ONCE or characters >= _CHARACTERS_AT_ONCE:
            yield batch
            batch, examples, characters = [], 0, 0
    if batch:
        yield batch

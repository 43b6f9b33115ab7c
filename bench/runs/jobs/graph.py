"""The jobs that make a row, and the key of each. Rows share whatever jobs have the same key."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.arms import Arm, Stage
from bench.digests import derive_seed, digest
from bench.encoders.conformance import Encoder
from bench.errors import Notify, ignore
from bench.runs.execution.data_parallel import in_processes
from bench.runs.jobs import baselines, stages, task_training
from bench.runs.jobs.inputs import Data, Model
from bench.runs.jobs.job import Job, Workspace, job_key
from bench.runs.jobs.task_training import Reader, Trial
from bench.runs.planning.estimate import Estimator, baseline_seconds
from bench.runs.planning.resources import Resources
from bench.tasks.examples import Task
from bench.tasks.learning_curves import with_training_patients
from bench.tasks.splits import Parts
from bench.tasks.suite import Suite, task_digest
from bench.training.baselines.lstm import Lstm
from bench.training.kinds import training_kind
from bench.training.modes import Precomputing, mode_step
from bench.training.settings import Settings, TaskSettings, scale_learning_rate
from bench.training.timing import Pace, body_pace

_Work = Callable[[Trial, Workspace], dict[str, Any]]
_Jobs = tuple[Job, ...]


class Cell(NamedTuple):
    """One task, on one split, under one seed. A row has a job for each.

    Attributes:
        fold: The split's number.
        identity: A hash of the task's examples and of the split, for the job's key.
        seen: `Suite.seen` for this task and training set. None if the suite cannot tell.
    """

    task: Task
    seed: int
    fold: int
    parts: Parts
    trial: Trial
    identity: str
    seen: Callable[..., NDArray[np.bool_]] | None

    def job(
        self, identity: Sequence[object], work: _Work, needs: _Jobs, seconds: Callable[[], float]
    ) -> Job:
        """Return the job that predicts the test set by `work`. `identity` goes into its key."""
        key = job_key("predictions", *identity, self.identity)
        title = f"{self.task.name}, fold {self.fold}"
        return Job(key, title, partial(work, self.trial), needs, seconds)


class SuiteJobs:
    """The jobs that do not depend on an encoder."""

    def __init__(
        self, suite: Suite, settings: Settings, seeds: Sequence[int], processes: int = 1
    ) -> None:
        """Plan the shared jobs. `processes` is how many share each pretraining."""
        self.suite, self.settings, self.seeds, self.processes = suite, settings, seeds, processes
        self.data = Data(suite.mentions, suite.concepts, {task.name: task for task in suite.tasks})
        self.digests = {t.name: (t.kind, task_digest(t, suite.mentions)) for t in suite.tasks}
        key = job_key("examples", self.digests, suite.concepts)
        work = partial(task_training.store_data, self.data)
        self.examples = Job(key, "storing the examples", work, holds_notes=True)
        self._cells: dict[int | None, list[Cell]] = {}

    @cached_property
    def corpus(self) -> Job:
        """The job that stores the corpus in the cache."""
        corpus, held_out = self.suite.corpus, self.settings.corpus.held_out
        assert corpus is not None, "the plan leaves out the arms that pretrain"
        work = partial(stages.store_corpus, corpus, held_out)
        key = job_key("corpus", corpus.digest, held_out)
        return Job(key, "storing the corpus", work, holds_notes=True)

    @cached_property
    def vocabulary(self) -> Job:
        """The job that learns a vocabulary on the corpus."""
        corpus, settings = self.corpus, self.settings.vocabulary
        work = partial(stages.make_vocabulary, corpus.key, settings)
        key = job_key("vocabulary", corpus.key, settings)
        return Job(key, "learning a vocabulary", work, (corpus,))

    def cells(self, patients: int | None = None) -> list[Cell]:
        """Return every task, seed and split, training on so many `patients` or on all of them.

        Large tasks come first, so that workers finish together.
        """
        if patients in self._cells:
            return self._cells[patients]
        splits = with_training_patients(self.suite, patients) if patients else self.suite.splits
        cells, knows_wordings = self._cells.setdefault(patients, []), self.suite.knows_wordings
        for task in sorted(self.suite.tasks, key=lambda task: -len(task.labels)):
            for seed, (fold, split) in product(self.seeds, enumerate(splits)):
                parts, own = split.parts_of(task.examples), derive_seed(seed, task.name, fold)
                if not len(parts.test):
                    continue  # A site may have no example of a task.
                trial = Trial(self.examples.key, task.name, split, own)
                identity = digest(self.digests[task.name], [rows.tolist() for rows in parts])
                seen = partial(self.suite.seen, task, parts.train) if knows_wordings else None
                cells.append(Cell(task, seed, fold, parts, trial, identity, seen))
        return cells

    def baseline(
        self, name: str, resources: Resources, patients: int | None = None
    ) -> list[tuple[Cell, Job]]:
        """Return a baseline's jobs. Only the LSTM is random: the others run for one seed."""
        cells = self.cells(patients)
        if name == "lstm":
            return self._lstm(cells, resources)
        window, needs = self.settings.window, (self.examples,)
        works: dict[str, _Work] = {
            "majority": baselines.majority,
            "dictionary": baselines.majority,
            "bag-of-words": partial(baselines.bag_of_words, window),
            "crf": baselines.crf,
        }

        def job(cell: Cell) -> Job:
            own = training_kind(cell.task.kind).stand_ins.get(name, name)
            seconds = partial(baseline_seconds, own, self.suite.mentions, cell.task, cell.parts)
            return cell.job([own, window], works[own], needs, seconds)

        return [(cell, job(cell)) for cell in cells if cell.seed == self.seeds[0]]

    def _lstm(self, cells: Sequence[Cell], resources: Resources) -> list[tuple[Cell, Job]]:
        documents, here = self.settings.documents, resources.here
        settings, words = documents.lstm, documents.length * documents.chunks
        identity = ["lstm", settings, words, resources.runtime.arithmetic]
        work, paces = partial(baselines.lstm, settings, words), dict[str, Pace]()

        def seconds(cell: Cell) -> float:
            if cell.task.name not in paces:
                mentions = self.data.mentions_of(cell.task)
                body = Lstm(mentions, words, cell.parts.train, settings, here.device)
                paces[cell.task.name] = body_pace(body, here)
            return paces[cell.task.name].training(settings, cell.parts)

        return [
            (c, c.job([*identity, c.trial.seed], work, (self.examples,), partial(seconds, c)))
            for c in cells
        ]


class EncoderJobs:
    """The jobs of one encoder's rows."""

    def __init__(
        self,
        shared: SuiteJobs,
        encoder: Encoder,
        resources: Resources,
        settings: Settings,
        notify: Notify = ignore,
    ) -> None:
        self.shared, self.encoder, self.settings = shared, encoder, settings
        self.arithmetic, self._precomputed = resources.runtime.arithmetic, dict[str, Job]()
        self.ways = {
            task.kind: training_kind(task.kind).windowing(self.settings, encoder.left_to_right)
            for task in shared.suite.tasks
        }
        self.windows, _ = shared.data.windows(encoder.adapter, self.ways)
        once = cache(notify)  # A mode is timed again for each kind of task, with the same notice.
        self.estimator = Estimator(
            encoder, self.windows, self.settings.pretraining, resources.here, once
        )
        # An adapter may tokenize by a file that its fingerprint cannot see; its windows show it.
        self.tokens, self._taggers = dict[str, str](), dict[str, Estimator]()
        for task in shared.suite.tasks:
            self.tokens[task.name] = (own := self.windows.take(shared.data.rows(task))).digest()
            if own.tagged().all():
                estimator = Estimator(encoder, own, settings.pretraining, resources.here, once)
                self._taggers[task.name] = estimator

    def after(self, stage: Stage) -> tuple[Model, _Jobs]:
        """Return the encoder after `stage`, and the jobs that make its vocabulary and weights."""
        model, jobs = self._tokenizer(stage)
        # Retrainings share these weights: the intervals do not cover pretraining's own variation.
        seed = derive_seed(self.shared.seeds[0], "weights")
        if stage.unchanged:
            return model, jobs
        if stage.pretrains:
            weights = self._pretraining(stage, seed)
        else:
            key = job_key("weights", model.fingerprint, model.vocabulary, seed)
            weights = Job(
                key,
                "drawing random weights",
                partial(stages.randomise, model, seed),
                jobs,
                disk=self.estimator.weight_bytes,
            )
        return replace(model, weights=weights.key), (*jobs, weights)

    def _pretraining(self, stage: Stage, seed: int) -> Job:
        model, vocabulary = self._tokenizer(stage)
        corpus, stated = self.shared.corpus, self.settings.pretraining
        sequences = Job(
            job_key("sequences", model.fingerprint, model.vocabulary, corpus.key, stated.length),
            "tokenizing the corpus",
            partial(stages.tokenize_corpus, model, corpus.key, stated.length),
            (corpus, *vocabulary),
        )
        rate = scale_learning_rate(stated.rate, stated.rate_width, self.encoder.width)
        settings = stated.model_copy(update={"rate": rate, "rate_width": None})
        sizes, suite_seed = self.settings.corpus.sizes(stage), self.shared.suite.definition.seed
        recipe = (sizes, stage.starts_random, settings, suite_seed, seed)
        notes = bool(sizes) and self.settings.corpus.unit == "notes"
        pretrain = partial(stages.pretrain_encoder, model, sequences.key, *recipe, in_notes=notes)
        more = self.encoder.corrections(trains=True, continues=stage.continues)
        more += ["whole notes"] if notes else []
        processes = self.shared.processes  # Each draws its own dropout, so their number counts.
        return Job(
            job_key("weights", sequences.key, *recipe, self.arithmetic, processes, *more),
            "pretraining",
            pretrain if processes == 1 else partial(in_processes, pretrain, processes),
            (sequences, *vocabulary),
            lambda: self.estimator.pretraining() / processes,
            disk=self.estimator.weight_bytes,
            memory=lambda: self.estimator.pretraining_memory() * processes,
            resumable=True,
        )

    def windows_job(self, stage: Stage) -> Job:
        """Return the job that tokenizes the examples with the stage's vocabulary."""
        examples, (model, vocabulary) = self.shared.examples, self._tokenizer(stage)
        key = job_key("windows", self._reading(model), examples.key, self.tokens)
        work = partial(task_training.make_windows, model, examples.key, self.ways)
        return Job(key, "cutting windows", work, (examples, *vocabulary))

    def training(
        self, arm: Arm, patients: int | None = None, *, keep_weights: bool = False
    ) -> list[tuple[Cell, Job]]:
        """Return the jobs that train the arm's task models, on so many `patients` or on all."""
        (model, earlier), windows = self.after(arm.stage), self.windows_job(arm.stage)
        mode, keep = arm.mode, keep_weights and arm.mode.trains_encoder
        reader = Reader(model, self.encoder.width, mode, windows.key, keep_weights=keep)
        needs = (*earlier, self.shared.examples, windows)
        source = [mode.name, self._reading(model), model.weights, self.arithmetic, keep]
        source += self.encoder.corrections(trains=mode.trains_encoder)
        jobs = []
        for cell in self.shared.cells(patients):
            settings = self.settings.training(cell.task.kind, mode)
            features = self._features(reader, settings, needs)
            own = replace(reader, features=features[0].key) if features else reader
            examples = (self.tokens[cell.task.name], self.shared.suite.concepts)
            identity = [source, own.features, settings, examples, cell.trial.seed]
            work = partial(task_training.train_task, own, settings)
            estimator, parts = self.estimator, cell.parts
            if cell.task.name in self._taggers:  # Its batches are of windows, so it is timed apart.
                estimator = self._taggers[cell.task.name]
                parts = Parts(*map(estimator.windows.of, parts))
            seconds = partial(estimator.task_training, mode, settings, parts)
            job = cell.job(identity, work, needs + features, seconds)
            memory = partial(estimator.task_memory, mode, settings)
            disk = self.estimator.weight_bytes if keep else int
            jobs.append((cell, replace(job, memory=memory, disk=disk)))
        return jobs

    def _features(self, reader: Reader, settings: TaskSettings, needs: _Jobs) -> _Jobs:
        """Return the job that computes the features that the mode's trainings share, if any."""
        step = mode_step(reader.mode)
        if not isinstance(step, Precomputing):
            return ()
        source = (reader.mode.name, reader.windows, reader.model.weights, self.arithmetic)
        key = job_key(step.stores, *source, *step.feature_settings(settings))
        if key not in self._precomputed:
            work = partial(task_training.precompute, step, reader, settings)
            seconds = cache(partial(self.estimator.precomputing, step, settings))
            disk = partial(self.estimator.feature_bytes, step, settings)
            self._precomputed[key] = Job(
                key, "encoding", work, needs, seconds, disk=disk, resumable=step.resumes
            )
        return (self._precomputed[key],)

    def _reading(self, model: Model) -> list[object]:
        """Return all that decides which tokens the model reads."""
        return [model.fingerprint, model.vocabulary, sorted(set(map(repr, self.ways.values())))]

    def _tokenizer(self, stage: Stage) -> tuple[Model, _Jobs]:
        """Return the encoder with the stage's vocabulary, and the job that learns it, if any."""
        model = Model(self.encoder.entry, self.encoder.fingerprint)
        if not stage.learns_vocabulary:
            return model, ()
        return replace(model, vocabulary=self.shared.vocabulary.key), (self.shared.vocabulary,)

"""The jobs that make a row, and the key of each. Rows share whatever jobs have the same key."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from bench.digests import derive_seed
from bench.encoders.conformance import Encoder
from bench.encoders.windows import Windows
from bench.runs import stage_work, task_work
from bench.runs.arms import Arm
from bench.runs.estimate import Estimator
from bench.runs.inputs import Data, Model
from bench.runs.job import Job, job_key
from bench.runs.protocol import Settings
from bench.runs.task_work import Trial
from bench.tasks.examples import Task
from bench.tasks.folds import FOLDS, split
from bench.tasks.suite import Suite, task_digest
from bench.training.runtime import Runtime
from bench.training.settings import scale_rate


@dataclass(frozen=True)
class Cell:
    """The job that predicts one test fold of a task."""

    task: Task
    seed: int
    fold: int
    job: Job


class SuiteJobs:
    """The jobs that do not depend on an encoder."""

    def __init__(self, suite: Suite, settings: Settings, seeds: Sequence[int]) -> None:
        self.suite, self.settings, self.seeds = suite, settings, seeds
        self.data = Data(suite.mentions, suite.concepts, {task.name: task for task in suite.tasks})
        self.digests = {task.name: task_digest(task, suite.mentions) for task in suite.tasks}
        self.examples = Job(
            job_key("examples", self.digests, suite.concepts),
            "storing the examples",
            partial(task_work.store_data, self.data),
            holds_notes=True,
        )

    @cached_property
    def corpus(self) -> Job:
        corpus, held_out = self.suite.corpus, self.settings.corpus.held_out
        assert corpus is not None, "the plan leaves out the arms that pretrain"
        work = partial(stage_work.store_corpus, corpus, held_out)
        key = job_key("corpus", corpus.digest, held_out)
        return Job(key, "storing the corpus", work, holds_notes=True)

    @cached_property
    def vocabulary(self) -> Job:
        corpus, settings = self.corpus, self.settings.vocabulary
        work = partial(stage_work.make_vocabulary, corpus.key, settings)
        key = job_key("vocabulary", corpus.key, settings)
        return Job(key, "learning a vocabulary", work, (corpus,))

    def trials(self, seeds: Sequence[int]) -> Iterator[tuple[Task, int, Trial]]:
        """Large tasks first, so that workers finish a row at about the same time."""
        for task in sorted(self.suite.tasks, key=lambda task: -len(task.labels)):
            for seed in seeds:
                for fold in range(FOLDS):
                    own = derive_seed(seed, task.name, fold)
                    yield task, seed, Trial(self.examples.key, task.name, fold, own)

    def baseline(self, name: str) -> list[Cell]:
        """Nothing in these baselines is random, so they run once, whatever the seeds."""
        window = self.settings.window
        return [
            Cell(
                task,
                seed,
                trial.fold,
                Job(
                    job_key("predictions", name, window, self.digests[task.name], trial.fold),
                    f"{task.name}, fold {trial.fold}",
                    partial(task_work.train_baseline, name, window, trial),
                    (self.examples,),
                ),
            )
            for task, seed, trial in self.trials(self.seeds[:1])
        ]


class EncoderJobs:
    """The jobs of one encoder's rows."""

    def __init__(
        self, shared: SuiteJobs, encoder: Encoder, windows: Windows, runtime: Runtime
    ) -> None:
        self.shared, self.encoder, self.settings = shared, encoder, shared.settings
        self.arithmetic = (runtime.kind, runtime.precision)
        self.estimator = Estimator(encoder, windows, self.settings.pretraining, runtime)
        # An adapter may tokenize by a file that its fingerprint cannot see; its windows show it.
        self.tokens = {
            task.name: hashlib.sha256(windows.ids[shared.data.rows(task)].tobytes()).hexdigest()
            for task in shared.suite.tasks
        }

    def weights(self, arm: Arm) -> Job | None:
        """The job that makes the arm's weights, unless they are the checkpoint's."""
        model, vocabulary = self._tokenizer(arm)
        # Retrainings share these weights: the intervals do not cover pretraining's own variation.
        seed = derive_seed(self.shared.seeds[0], "weights")
        if arm.stage == "zero":
            return None
        if arm.stage == "random":
            work = partial(stage_work.randomise, model, seed)
            return Job(job_key("weights", model.fingerprint, seed), "drawing random weights", work)

        corpus, stated = self.shared.corpus, self.settings.pretraining
        sequences = Job(
            job_key("sequences", model.fingerprint, model.vocabulary, corpus.key, stated.length),
            "tokenizing the corpus",
            partial(stage_work.tokenize_corpus, model, corpus.key, stated.length),
            (corpus, *vocabulary),
        )
        rate = scale_rate(stated.rate, stated.rate_width, self.encoder.width)
        settings = stated.model_copy(update={"rate": rate, "rate_width": None})
        sizes, suite_seed = self.settings.corpus.sizes(arm.stage), self.shared.suite.definition.seed
        recipe = (sizes, arm.starts_random, settings, suite_seed, seed)
        return Job(
            job_key("weights", sequences.key, *recipe, self.arithmetic),
            "pretraining",
            partial(stage_work.pretrain_encoder, model, sequences.key, *recipe),
            (sequences, *vocabulary),
            self.estimator.pretraining,
        )

    def cells(self, arm: Arm) -> list[Cell]:
        shared, width, frozen = self.shared, self.encoder.width, arm.mode == "frozen"
        model, vocabulary = self._tokenizer(arm)
        tokenizer = (model.fingerprint, model.vocabulary, self.settings.window)
        windows = Job(
            job_key("windows", tokenizer, shared.examples.key, self.tokens),
            "cutting windows",
            partial(task_work.make_windows, model, shared.examples.key, self.settings.window),
            (shared.examples, *vocabulary),
        )
        needs = (shared.examples, windows, *vocabulary)
        if weights := self.weights(arm):
            model, needs = replace(model, weights=weights.key), (weights, *needs)

        source: list[object]
        if frozen:
            settings = self.settings.frozen
            vectors = Job(
                job_key("vectors", windows.key, model.weights, self.arithmetic),
                "encoding",
                partial(task_work.encode, model, windows.key),
                needs,
                self.estimator.encoding,
            )
            needs, source = (shared.examples, vectors), [vectors.key]
            train = partial(task_work.train_head, vectors.key, settings, width)
        else:
            settings, source = self.settings.unfrozen, [*tokenizer, model.weights, self.arithmetic]
            train = partial(task_work.fine_tune, model, windows.key, settings, width)

        cells = []
        for task, seed, trial in shared.trials(shared.seeds):
            examples = (shared.digests[task.name], self.tokens[task.name], shared.suite.concepts)
            parts = split(task.folds, trial.fold)
            job = Job(
                job_key(
                    "predictions", arm.mode, source, settings, examples, trial.fold, trial.seed
                ),
                f"{task.name}, fold {trial.fold}",
                partial(train, trial),
                needs,
                partial(self.estimator.task_training, settings, parts, frozen=frozen),
            )
            cells.append(Cell(task, seed, trial.fold, job))
        return cells

    def _tokenizer(self, arm: Arm) -> tuple[Model, tuple[Job, ...]]:
        """The encoder with the arm's vocabulary, and the job that learns it, if one does."""
        model = Model(self.encoder.entry, self.encoder.fingerprint)
        if arm.stage != "learned":
            return model, ()
        return replace(model, vocabulary=self.shared.vocabulary.key), (self.shared.vocabulary,)

"""A whole entity training against a stock transformers loop, with the same windows and steps.

The notes are the ophthalmology suite's, and the entities their mentions.
"""

import numpy as np
import pytest
import torch
from transformers import AutoModelForTokenClassification, get_linear_schedule_with_warmup

from bench.arms import UNFROZEN
from bench.encoders.conformance import examine
from bench.encoders.registry import resolve_encoder
from bench.runs.planning.protocol import load_protocol
from bench.runs.planning.request import Request
from bench.runs.planning.resources import choose_resources
from bench.tasks.suite import load_suite
from bench.training.assembly import Recipe, train
from bench.training.classifier import Classifier
from bench.training.fast.packed import whole_encoder
from bench.training.kinds import training_kind
from bench.training.modes import Inputs
from bench.training.stepping import batch_positions
from tests.speed.test_speed import assert_agree, loss_and_gradients

QUICK, KIND, NOTES, IGNORED = load_protocol("quick").settings, training_kind("entities"), 150, -100
SETTINGS = QUICK.entities.unfrozen.model_copy(update={"max_steps": 300, "min_steps": 300})
SCORES = {True: [], False: []}


class Study:
    def __init__(self, folder):
        file = folder / "entities.toml"
        file.write_text(
            "synthetic = { generator = 'ophthalmology', patients = 60, corpus_patients = 1 }\n"
            "tasks.entities.kind = 'entities'"
        )
        suite = load_suite(str(file))
        self.task = suite.tasks[0].take(np.arange(len(suite.tasks[0].examples)) < NOTES)
        self.mentions = [suite.mentions[example] for example in self.task.examples]
        self.parts = suite.splits[0].parts_of(self.task.examples)
        self.encoder = examine(*resolve_encoder("bert-tiny"))
        self.runtime = choose_resources(Request(("bert-tiny",)), self.encoder.parameters).runtime

    def prepare(self):
        windows, _ = KIND.windowing(QUICK, False).cut(self.encoder.adapter, self.mentions)
        return windows, KIND.lesson(self.task, self.mentions, self.parts, lambda: windows)

    def ours(self, seed):
        windows, lesson = self.prepare()
        inputs = Inputs(self.encoder.width, self.encoder.adapter.model, lambda: windows, SETTINGS)
        recipe = Recipe(np.zeros((NOTES, 0), np.float32), *lesson, SETTINGS, seed)
        return train(UNFROZEN, inputs, recipe, self.runtime)[0].score


class Stock:
    """`AutoModelForTokenClassification`, with a label at the first token of each word."""

    def __init__(self, study, seed=0):
        self.seed = seed
        self.runtime, (windows, lesson) = study.runtime, study.prepare()
        self.windows, self.parts = windows, lesson.parts
        self.objective = lesson.objective(lesson.parts.train, self.runtime.device)
        labels = np.full(windows.ids.shape, IGNORED)
        labels[windows.words > 0] = self.objective.tags[~self.objective.later]
        self.arrays = {"input_ids": windows.ids, "attention_mask": windows.real(), "labels": labels}
        torch.manual_seed(seed)
        self.model = AutoModelForTokenClassification.from_pretrained(
            study.encoder.entry.folder, num_labels=self.objective.classes // 2
        ).to(self.runtime.device)

    def __call__(self, rows):
        longest = self.windows.lengths[rows].max()
        batch = {k: torch.tensor(v[rows, :longest]).long() for k, v in self.arrays.items()}
        with self.runtime.autocast():
            return self.model(**{k: v.to(self.runtime.device) for k, v in batch.items()})

    @torch.no_grad()
    def score(self, rows):
        self.model.eval()
        logits = []
        for batch in np.array_split(rows, -(-len(rows) // self.runtime.rows_at_once)):
            tokens = self(batch).logits.float().cpu()
            words = torch.from_numpy(self.windows.words[batch, : tokens.shape[1]])
            logits.append(tokens.flatten(0, 1).repeat_interleave(words.flatten(), 0))
        self.model.train()
        return self.objective.score(torch.cat(logits).repeat(1, 2).to(self.runtime.device), rows)

    def train(self):
        rows, (size,), (rate,) = self.parts.train, SETTINGS.batches, SETTINGS.rates
        (steps, every), scores = SETTINGS.budget(len(rows), size), []
        self.model.classifier.bias.data.copy_(self.objective.initial_bias(rows).chunk(2)[0])
        weights = list(self.model.train().parameters())
        # Fused, as transformers' own Trainer has it.
        optimizer = torch.optim.AdamW(weights, rate, weight_decay=SETTINGS.weight_decay, fused=True)
        schedule = get_linear_schedule_with_warmup(optimizer, int(SETTINGS.warmup * steps), steps)
        for step in range(1, steps + 1):
            self(rows[batch_positions(len(rows), size, self.seed, step)]).loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, SETTINGS.clip)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
            if step % every == 0:
                scores.append(self.score(self.parts.validation))
        self.score(self.parts.test)
        return max(scores)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("entities"))


def test_entity_training(ours, measure, study):
    def work():
        seed = len(SCORES[ours])
        SCORES[ours].append(study.ours(seed) if ours else Stock(study, seed).train())

    measure("entities, bert-tiny: tokenize, 300 steps, validate and test", work, study.runtime, 3)
    if not ours:
        return
    # The two draw other dropout and other initial heads, so they agree as retrainings do.
    assert min(SCORES[True]) > 0.5
    assert np.mean(SCORES[True]) == pytest.approx(np.mean(SCORES[False]), abs=0.05)

    stock, runtime = Stock(study), study.runtime
    rows = stock.parts.train[:8]
    body = whole_encoder(study.encoder.adapter.model(), stock.windows, runtime.device)
    concepts = torch.zeros(NOTES, 0, device=runtime.device)
    model = Classifier(body, study.encoder.width, concepts, 0, stock.objective.classes, 0.1)
    for name, weight in stock.model.classifier.named_parameters():
        model.head[-1].get_parameter(name).data.copy_(torch.cat([weight, weight]))
    own = loss_and_gradients(model, lambda: stock.objective.loss(model(rows), rows, rows), runtime)
    plain = loss_and_gradients(stock.model, lambda: stock(rows).loss, runtime)
    for pair in zip(own, plain, strict=True):
        assert_agree(*pair, runtime)

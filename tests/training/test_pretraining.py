from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from bench.encoders.opening import open_adapter
from bench.encoders.registry import Entry
from bench.runs.planning.protocol import load_protocol
from bench.training.pretraining import loop as pretraining
from bench.training.pretraining.loop import Material, pretrain
from bench.training.pretraining.masking import UNSCORED, Masker
from bench.training.pretraining.sequences import Sequences, write_sequences
from bench.training.pretraining.vocabulary import learn_vocabulary
from bench.training.runtime import Runtime, choose_device
from bench.training.settings import VocabularySettings
from tests import tiny

PAPER = load_protocol("paper").settings.pretraining
SHORT = PAPER.model_copy(
    update={"batch": 16, "rate": 1e-2, "warmup_steps": 2, "max_steps": 12, "evaluate_every": 4}
)
TEXTS = [(note["text"] * 3, n % 20 == 0) for n, note in enumerate(tiny.notes(200))]


@pytest.fixture
def adapter(checkpoint):
    return open_adapter(Entry(folder=checkpoint()))


def sequences(path, adapter, length=16):
    write_sequences(path, adapter, TEXTS, length)
    return Sequences(path)


@pytest.fixture
def train(adapter, tmp_path):
    stored = sequences(tmp_path / "s.arrow", adapter)
    masker = Masker(adapter.tokenizer, SHORT)
    material = Material(stored, stored.subset([], 16, 0), stored.held_out_sample(32, 0), masker)

    def train(name, settings=SHORT, device="cpu"):
        model, _ = adapter.checkpoint.masked_lm()
        runtime = Runtime(*choose_device(device))
        with runtime.applied():
            return model, pretrain(model, material, settings, 0, runtime, tmp_path / name)

    return train


def test_the_rate_rises_and_falls_as_in_transformers():
    from transformers import get_linear_schedule_with_warmup

    optimizer = torch.optim.SGD([torch.nn.Parameter(torch.ones(1))])
    (theirs,) = get_linear_schedule_with_warmup(optimizer, 5000, 16500).lr_lambdas
    for step in (1, 2, 5000, 5001, 9000, 16500):
        assert PAPER.learning_rate_factor(step) == pytest.approx(theirs(step - 1))


def test_masking_takes_15_percent_within_1_and_20_and_splits_them_80_10_10(adapter):
    masker, rng = Masker(adapter.tokenizer, PAPER), np.random.default_rng(0)
    lengths = np.tile([3, 102, 200], 300)
    ids = rng.choice(masker.text_ids, (900, 200))
    ids[:, 0], ids[np.arange(900), lengths - 1] = adapter.prefix[0], adapter.suffix[0]
    masked = masker(ids, np.arange(200) < lengths[:, None], rng)

    rows, columns = np.nonzero(masked.labels != UNSCORED)
    at = rows, masked.positions[rows, columns]
    assert np.bincount(rows).tolist() == [1, 15, 20] * 300
    assert ((at[1] > 0) & (at[1] < lengths[rows] - 1)).all()
    assert np.array_equal(masked.labels[rows, columns], ids[at])
    assert np.mean(masked.ids[at] == adapter.tokenizer.mask) == pytest.approx(0.8, abs=0.015)
    assert np.mean(masked.ids[at] == ids[at]) == pytest.approx(0.1, abs=0.015)
    masked.ids[at] = ids[at]
    assert np.array_equal(masked.ids, ids)


def test_sequences_hold_every_token_of_a_note_in_order(adapter, tmp_path):
    stored = sequences(tmp_path / "s.arrow", adapter)
    rows = np.flatnonzero(stored.note == 599)
    assert rows.min() > 1024
    ids, mask = stored.take(rows, adapter.pad)
    text = [token for row, real in zip(ids, mask, strict=True) for token in row[real][1:-1]]
    assert ids.shape[1] == 16
    assert text == adapter.tokenize([TEXTS[599][0]])[0].ids


def test_subsets_are_nested_never_held_out_and_of_the_same_notes_for_any_tokenizer(
    checkpoint, tmp_path
):
    notes = []
    for architecture in ("bert", "roberta"):
        adapter = open_adapter(Entry(folder=checkpoint(architecture)))
        stored = sequences(tmp_path / architecture, adapter)
        small, medium = stored.subset([30], 16, 0), stored.subset([30, 200], 16, 0)
        assert (len(set(small)), len(set(medium))) == (30, 200)
        assert set(small) < set(medium)
        assert not stored.held_out[medium].any()
        assert set(small) != set(stored.subset([30], 16, 1))
        notes += stored.note[small].tolist()
    # Every note has over 16 words, so 15 of the 570 are sure to hold 30 sequences.
    assert len(set(notes)) <= 15


def test_a_learned_vocabulary_is_the_same_each_time_and_keeps_frequent_words_whole():
    texts = [text for text, _ in TEXTS] + ["xylophone"]
    settings = VocabularySettings(size=500, min_frequency=3)
    first, *others = (learn_vocabulary(lambda: texts, settings) for _ in range(4))
    assert others == [first] * 3
    assert {"edema", "zebulon"} <= set(first)
    assert "xylophone" not in first


def test_pretraining_lowers_the_held_out_loss(train):
    _, progress = train("a")
    assert [point.step for point in progress.curve] == [0, 4, 8, 12]
    assert progress.curve[-1].held_out_loss < progress.curve[0].held_out_loss - 0.5


def test_it_stops_after_three_evaluations_without_gain_under_fixed_masks(train):
    _, progress = train("a", SHORT.model_copy(update={"rate": 1e-12, "max_steps": 100}))
    assert progress.step == 4 + 3 * 4
    assert len({round(point.held_out_loss, 5) for point in progress.curve}) == 1


@pytest.mark.parametrize(
    ("step", "write", "saved"),
    [
        (0.01, 0.5, [4, 8, 12]),
        (0.01, 4, [4]),
        (8, 4, [4, 12]),
        (20, 4, [4, 8, 12]),
        (50, 99, [3, 6, 9, 12]),
    ],
)
def test_slow_checkpoints_are_spaced_and_all_training_time_counts(
    train, monkeypatch, step, write, saved
):
    clock, steps, real = SimpleNamespace(now=0.0), [], pretraining.batch_positions

    def stepping(*arguments):
        clock.now += step
        return real(*arguments)

    def writing(path, model, optimizer, progress):
        clock.now += write
        steps.append(progress.step)

    monkeypatch.setattr(pretraining, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(pretraining, "batch_positions", stepping)
    monkeypatch.setattr(pretraining, "save", writing)
    assert train("a")[1].seconds == pytest.approx(12 * step)
    assert steps == saved


@pytest.mark.parametrize("damaged", [False, True])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=tiny.needs_cuda)])
def test_a_resumed_pretraining_equals_an_unbroken_one(
    train, tmp_path, monkeypatch, damaged, device
):
    train = partial(train, device=device)
    whole, expected = train("whole")
    steps, real = [], pretraining.batch_positions

    def counting(size, batch, seed, step):
        steps.append(step)
        if len(steps) == 7:
            raise KeyboardInterrupt
        return real(size, batch, seed, step)

    monkeypatch.setattr(pretraining, "batch_positions", counting)
    with pytest.raises(KeyboardInterrupt):
        train("broken")
    if damaged:
        (tmp_path / "broken").write_bytes((tmp_path / "broken").read_bytes()[:-4] + b"oops")
    resumed, progress = train("broken")
    assert steps[7] == (1 if damaged else 5)
    assert progress.curve == expected.curve
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)

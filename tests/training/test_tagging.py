"""Windows over whole notes, a vector for each word, and tags."""

from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from bench.encoders.conformance import examine
from bench.encoders.registry import resolve_encoder
from bench.encoders.tagging import Overlapping
from bench.notes.note import Mention, Span
from bench.notes.words import word_offsets
from bench.tasks.entities import table_of
from bench.tasks.examples import Task
from bench.tasks.splits import Parts
from bench.training import bodies
from bench.training.baselines.dictionary import look_up
from bench.training.classifier import Classifier
from bench.training.fast.packed import Packed, _Attention, whole_encoder
from bench.training.kinds.entities import Tagging
from bench.training.runtime import Runtime
from bench.training.tags import TaggedNotes, best_tags, runs_of, tags_of
from tests import tiny

TEXTS = [
    " ".join(record["text"] for record in tiny.entity_notes(5)),
    "edema",
    "  no\u200b edema (left).\r\n\U0001f441 x\u0301 " + "z" * 90 + " 眼 [SEP] bleed",
]


def whole(texts):
    return [Mention(text, 0, len(text), "") for text in texts]


def tagged(texts, spans, types=("a", "b")):
    rows, table = np.arange(len(texts)), table_of(spans, types)
    return TaggedNotes(Task("t", types, rows, rows, rows, "entities", spans=table), whole(texts))


@pytest.fixture(scope="module")
def adapter(checkpoint):
    return lambda name="bert": examine(*resolve_encoder(str(checkpoint(name)))).adapter


@pytest.mark.parametrize("name", ["bert", "roberta", "deberta-v2"])
@pytest.mark.parametrize("last", [False, True])
def test_each_word_is_tagged_once_at_its_own_token_and_with_context(adapter, name, last):
    own = adapter(name)
    windows, cut = Overlapping(18, 3, last).cut(own, whole(TEXTS))
    assert cut is None
    assert windows.lengths.max() <= 18
    for row, (text, tokens) in enumerate(zip(TEXTS, own.tokenize(TEXTS), strict=True)):
        note = windows.take(np.array([row]))
        expected = []
        for start, end in word_offsets(text):
            inside = [i for i, (a, b) in zip(*tokens, strict=True) if a < end and b > start]
            expected.append(inside[-1 if last else 0])
        assert note.ids.ravel().repeat(note.words.ravel()).tolist() == expected
    long = windows.take(np.array([0]))
    assert (long.spans[1:, 0] == 1 + 3).all()
    assert (long.lengths - long.spans[:, 1] == 1 + 3)[:-1].all()


def test_ten_times_the_text_takes_ten_times_the_windows(adapter):
    once, tenfold = (
        Overlapping(18, 3).cut(adapter(), whole([f"{TEXTS[0]} " * n]))[0] for n in (1, 10)
    )
    assert len(tenfold.ids) == pytest.approx(10 * len(once.ids), rel=0.05)
    assert tenfold.ids.shape[1] <= 18


@pytest.mark.parametrize("name", ["bert", "modernbert"])
def test_word_vectors_are_the_plain_ones_in_any_order_and_portion(adapter, name, monkeypatch):
    windows, model = Overlapping(18, 3).cut(adapter(name), whole(TEXTS))[0], adapter(name).model()
    rows = np.random.default_rng(0).permutation(len(windows.ids))
    with torch.no_grad():
        hidden = model(torch.from_numpy(windows.ids[rows]), torch.from_numpy(windows.real()[rows]))
    plain = hidden.flatten(0, 1).repeat_interleave(torch.from_numpy(windows.words[rows].ravel()), 0)
    body = bodies.SpanVectors(model, windows, "cpu")
    torch.testing.assert_close(body.encode(rows, Runtime()), plain)
    monkeypatch.setattr("bench.training.fast.padding.PASS_COST", 1)
    body.training = True  # Groups of like length, and still no dropout.
    torch.testing.assert_close(body(rows), plain)

    monkeypatch.setattr(bodies, "_VECTORS_AT_ONCE", 20)
    assert len(body.portions(rows)) > 3
    tagger = Classifier(body, 32, torch.zeros(3, 0), 0, 5, 0.1)
    torch.testing.assert_close(tagger.predict(rows, Runtime()), tagger.head(plain))


@pytest.mark.parametrize("name", ["bert", "roberta"])
def test_without_padding_vectors_and_gradients_are_the_plain_ones(adapter, name):
    windows, model = Overlapping(18, 3).cut(adapter(name), whole(TEXTS))[0], adapter(name).model()
    rows = np.random.default_rng(0).permutation(len(windows.ids))
    hidden = model(torch.from_numpy(windows.ids[rows]), torch.from_numpy(windows.real()[rows]))
    plain = hidden.flatten(0, 1).repeat_interleave(torch.from_numpy(windows.words[rows].ravel()), 0)
    body = whole_encoder(model, windows, "cpu").eval()
    assert isinstance(body, Packed)
    torch.testing.assert_close(packed := body(rows), plain)
    weights, slope = list(model.model.encoder.parameters()), torch.randn_like(plain)
    slopes = (torch.autograd.grad(vectors, weights, slope) for vectors in (packed, plain))
    torch.testing.assert_close(*slopes, atol=1e-4, rtol=1e-4)

    with torch.autocast("cpu", torch.bfloat16):
        rounded = body(rows)
    torch.testing.assert_close(rounded.float(), plain, atol=0.1, rtol=0)
    assert all(each.isfinite().all() for each in torch.autograd.grad(rounded, weights, slope))
    assert not torch.allclose(body.train()(rows), packed)


def test_the_written_gradient_of_attention_holds_under_dropout():
    def attend(*vectors):
        torch.manual_seed(0)
        return _Attention.apply(*vectors, [1, 2], [3, 2], 0.4)

    vectors = [torch.randn(n, 2, 3, dtype=torch.float64, requires_grad=True) for n in (3, 5, 5)]
    assert torch.autograd.gradcheck(attend, vectors)
    assert not torch.allclose(attend(*vectors), _Attention.apply(*vectors, [1, 2], [3, 2], 0))


@pytest.mark.parametrize("length", range(8, 14))
def test_right_tags_give_each_entity_once_wherever_a_window_ends(adapter, length):
    records = tiny.entity_notes(3, sentences=12)
    spans = [[Span(**span) for span in record["spans"]] for record in records]
    notes = tagged([record["text"] for record in records], spans, ("Finding", "Side"))
    windows = Overlapping(length, 1).cut(adapter(), whole(notes.texts))[0]
    rows = windows.of(np.array([1, 2, 4]))
    objective = Tagging(notes, windows, rows, "cpu")
    logits = torch.eye(5)[np.concatenate([notes.tags[n] for n in (1, 2, 4)])].repeat(1, 2)
    expected = table_of([spans[n] for n in (1, 2, 4)], ("Finding", "Side"))[:, :4]
    assert objective.predictions(logits, rows).tolist() == expected.tolist()
    assert objective.score(logits, rows) == 1
    parts = [(logits[: (cut := objective.sizes[rows[0]])], rows[:1]), (logits[cut:], rows[1:])]
    shares = sum(objective.loss(*part, rows) for part in parts)
    assert shares == pytest.approx(np.log(np.e + 4) - 1)


def test_words_that_share_a_token_can_have_different_tags():
    class Pairs:
        prefix, suffix, pad, max_tokens = (), (), 0, None

        def tokenize(self, texts):
            return [([1, 2, 3], [(0, 1), (1, 3), (3, 5)])]

    notes = tagged(["(DM)."], [[Span(0, 4, "a")]], ("a",))
    windows, rows = Overlapping(8, 0).cut(Pairs(), whole(notes.texts))[0], np.array([0])
    assert windows.words.tolist() == [[1, 1, 2]]
    by_token = torch.tensor([[0, 1, 0, 0, 0, 0], [0, 0, 1, 0, 0, 0], [0, 0, 1, 1, 0, 0.0]])
    found = Tagging(notes, windows, rows, "cpu").predictions(by_token[[0, 1, 2, 2]], rows)
    assert found.tolist() == [[0, 0, 4, 0]]


def test_the_longest_of_nested_entities_is_learned_and_none_that_tags_cannot_express():
    text = "mild macular edema edema hypertension left and right"
    spans = [Span(5, 12, "b"), Span(5, 18, "a"), Span(19, 24, "a"), Span(30, 37, "a")]
    table = table_of([[*spans, Span(38, 52, "b", discontinuous=True)]], ("a", "b"))
    tags = tags_of(table, word_offsets(text))
    assert tags.tolist() == [0, 1, 2, 1, 0, 0, 0, 0]
    assert runs_of(tags).tolist() == [[1, 3, 0], [3, 4, 0]]
    assert runs_of(np.array([2, 2, 4, 0, 4])).tolist() == [[0, 2, 0], [2, 3, 1], [4, 5, 1]]


VALID = np.array(
    [
        tags
        for tags in product(range(5), repeat=5)
        if all(b not in (2, 4) or a in (b - 1, b) for a, b in zip((0, *tags), tags, strict=False))
    ]
)


@given(st.integers(0, 1000))
def test_decoding_finds_the_best_of_all_valid_sequences(seed):
    scores = np.random.default_rng(seed).normal(size=(5, 5)).astype(np.float32)
    scores[:, 0] += seed % 3  # The more that tag 0 leads by, the more words are skipped.
    assert best_tags(scores).tolist() == VALID[scores[range(5), VALID].sum(1).argmax()].tolist()


def test_the_dictionary_takes_the_longest_match_and_knows_only_the_training_set():
    texts = ["AS as as edema", "macular edema", "bleed", "Macular  Edema as edemas, edema bleed"]
    spans = [[Span(0, 2, "a"), Span(9, 14, "a")], [Span(0, 13, "b")], [Span(0, 5, "a")], []]
    parts = Parts(np.array([0, 1]), np.array([2]), np.array([3]))
    found = look_up(tagged(texts, spans), parts).probabilities
    assert found.tolist() == [[0, 0, 14, 1], [0, 26, 31, 0]]

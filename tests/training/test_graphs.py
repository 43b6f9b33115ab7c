"""Training through CUDA graphs gives the bits that training without them gives."""

import gc
import weakref

import numpy as np
import pytest
import torch
from transformers import BertConfig, BertModel

from bench.arms import LORA, UNFROZEN
from bench.encoders.opening import open_adapter
from bench.encoders.registry import Entry
from bench.runs.planning.protocol import load_protocol
from bench.training.fast.bert import bert_at
from bench.training.fast.graphs import RECORDED_AT
from bench.training.modes import Inputs, mode_step
from bench.training.runtime import Runtime, choose_device
from bench.training.stepping import Stepper
from tests import tiny
from tests.training.test_fast import windows_for

pytestmark = tiny.needs_cuda
QUICK = load_protocol("quick").settings
# Their longest windows are 12, 9, 12 and 5 tokens.
BATCHES = [np.array(rows) for rows in ([0, 1], [1, 2], [3, 2], [1, 1])]


@pytest.fixture
def training(tmp_path):
    """Call `steps` with a body and its stepper, and return the weights and the stepper after."""

    def train(steps, *, graphs=True, architecture="bert", mode=UNFROZEN, precision="bfloat16"):
        folder = tiny.save_checkpoint(tmp_path / architecture, architecture, num_hidden_layers=3)
        adapter, card = open_adapter(Entry(folder=folder)), Runtime("cuda", precision)
        settings = QUICK.training("span", mode)
        inputs = Inputs(32, adapter.model, lambda: windows_for(adapter), settings)
        with card.applied(), mode_step(mode).body(inputs, card) as (body, _):
            stepper = Stepper([{"params": list(body.train().parameters())}], 1.0, card)
            if not graphs:
                stepper.graphs.give_up()
            torch.manual_seed(0)
            steps(body, stepper)
            weights = torch.cat([weight.detach().flatten() for weight in body.parameters()])
        return weights, stepper

    if choose_device("cuda")[1] != "bfloat16":
        pytest.skip("this GPU has no bfloat16")
    return train


def step(body, stepper, rows):
    return stepper.step(lambda part: body(rows[part])[:, :5].sin().sum(), len(rows), 1e-2)


def several_shapes(body, stepper):
    for rows in BATCHES * (RECORDED_AT + 2):
        step(body, stepper, rows)
        body.encode(rows, stepper.runtime)
        body.train()


@pytest.mark.parametrize(
    "case",
    [{}, {"architecture": "roberta"}, {"mode": LORA}, {"precision": "float32"}],
    ids=["bert", "roberta", "lora", "float32"],
)
def test_batches_of_several_shapes_with_dropout(training, case):
    replayed, stepper = training(several_shapes, **case)
    assert len(stepper.graphs.recorded) == 3
    assert torch.equal(replayed, training(several_shapes, graphs=False, **case)[0])


def test_at_the_width_and_batch_of_a_base_size_model():
    """Larger matrices take other kernels."""
    card = Runtime(*choose_device("cuda"))

    def train(graphs):
        torch.manual_seed(0)
        model = BertModel(BertConfig(num_hidden_layers=3, vocab_size=50)).to(card.device).train()
        stepper = Stepper([{"params": list(model.parameters())}], 1.0, card)
        stepper.graphs.enabled = graphs
        for tokens in [64, 41, 256] * (RECORDED_AT + 2):
            ids = torch.randint(50, (16, tokens), device=card.device)
            batch = model, ids, ids > 4, ids[:, :2] % tokens
            stepper.step(lambda _, batch=batch: bert_at(*batch).sin().mean(), 1, 1e-4)
        assert len(stepper.graphs.recorded) == 3 * graphs
        return torch.nn.utils.parameters_to_vector(model.parameters())

    with card.applied():
        assert torch.equal(train(graphs=True), train(graphs=False))


@pytest.mark.parametrize("rows", [[0, 3, 0], [0, 1, 2], [1, 0, 3, 0]])
def test_the_parts_of_a_split_batch_add_up(training, rows):
    def split(body, stepper):
        stepper.rows_at_once = 1
        for _ in range(RECORDED_AT + 2):
            step(body, stepper, np.array(rows))

    replayed, stepper = training(split)
    assert stepper.graphs.passes > len(rows)
    assert torch.equal(replayed, training(split, graphs=False)[0])


def test_a_graph_follows_a_new_seed_loaded_weights_and_the_mode(training):
    def changes(body, stepper):
        start = {name: tensor.clone() for name, tensor in body.state_dict().items()}
        for number in range(4 * RECORDED_AT):
            torch.manual_seed(number)
            if number == RECORDED_AT + 1:
                body.load_state_dict(start)
            step(body.train(number < 2 * RECORDED_AT), stepper, BATCHES[0])

    replayed, stepper = training(changes)
    assert len(stepper.graphs.recorded) == 2
    assert torch.equal(replayed, training(changes, graphs=False)[0])


def test_two_passes_before_one_backward_pass_are_refused(training):
    def twice(body, stepper):
        several_shapes(body, stepper)
        stepper.step(lambda _: (body(BATCHES[0]) + body(BATCHES[1])).sum(), 1, 0.0)

    with pytest.raises(RuntimeError, match="second forward pass"):
        training(twice)


def test_short_of_memory_the_graphs_go_before_the_batch_is_split(training):
    def short(body, stepper):
        def loss(part):
            total = body(BATCHES[0][part]).sum()
            if stepper.graphs.recorded:
                torch.empty(2**50, device="cuda")
            return total

        several_shapes(body, stepper)
        for _ in range(RECORDED_AT + 1):
            stepper.step(loss, 2, 1e-2)

    replayed, stepper = training(short)
    assert (stepper.graphs.recorded, stepper.rows_at_once) == ({}, 256)
    assert torch.equal(replayed, training(short, graphs=False)[0])


def test_the_graphs_are_freed_with_their_training(training):
    gc.disable()
    try:
        graphs = weakref.ref(training(several_shapes)[1].graphs)
        assert graphs() is None
    finally:
        gc.enable()

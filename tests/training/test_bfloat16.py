"""On a CPU, bfloat16 takes paths of its own, so that its products have few shapes."""

import copy

import numpy as np
import pytest
import torch
from torch import nn

from bench.arms import TOP
from bench.training.fast import shapes
from bench.training.fast.linear import linear
from bench.training.fast.packed import whole_encoder
from bench.training.modes import mode_step
from bench.training.runtime import Runtime
from tests.training.test_fast import assert_close, gradients
from tests.training.test_top import encoder_of, examples, stock_vectors, stored_inputs

PACKED = ["bert", "roberta", "distilbert", "electra"]
HALVED = Runtime(precision="bfloat16")


@pytest.fixture
def unrounded(monkeypatch):
    """Take bfloat16's paths in float32, where they must equal the plain computation."""
    for module in ("fast.packed", "modes.top"):
        monkeypatch.setattr(f"bench.training.{module}.in_cpu_bfloat16", lambda tensor: True)
    monkeypatch.setattr(torch.Tensor, "bfloat16", lambda tensor: tensor)


@pytest.mark.usefixtures("unrounded")
@pytest.mark.parametrize("name", PACKED)
def test_packed_spans_have_the_stock_models_vectors_and_gradients(name, tmp_path):
    stock, rows = encoder_of(name), np.array([3, 1, 2])
    windows = examples(stock.model.config.pad_token_id)
    whole = whole_encoder(copy.deepcopy(stock), windows, "cpu").eval()
    inputs = stored_inputs(copy.deepcopy(stock), 2, np.arange(4), tmp_path)
    expected = stock_vectors(stock, windows.take(rows))
    expected.backward(direction := torch.randn(expected.shape) / 30)
    of_top = {k: v for k, v in gradients(stock).items() if {"2", "3"} & set(k.split("."))}
    with mode_step(TOP).body(inputs, Runtime()) as (top, _):
        for body, trained in ((whole, gradients(stock)), (top.eval(), of_top)):
            assert_close(vectors := body(rows), expected)
            vectors.backward(direction)
            assert_close(gradients(body.encoder), trained)


@pytest.mark.parametrize("name", PACKED)
def test_every_product_of_a_packed_layer_has_whole_blocks_of_rows(name):
    encoder, seen = encoder_of(name), set()
    body = whole_encoder(encoder, examples(encoder.model.config.pad_token_id), "cpu")
    exact = body.eval()(np.arange(4))
    for key, module in encoder.named_modules():
        if isinstance(module, nn.Linear) and ".layer." in key:
            module.register_forward_pre_hook(lambda _, given: seen.add(given[0].shape[:-1]))
    with HALVED.autocast():
        torch.testing.assert_close(body(np.arange(4)), exact, atol=0.2, rtol=0)
        assert not torch.allclose(body.train()(np.arange(4)), exact, atol=0.2)
    assert seen == {(shapes.ROWS,), (2 * shapes.ROWS,)}


@pytest.mark.parametrize("shape", [(0, 8), (5, 8), (3, 11, 8), (32, 8)])
def test_rows_of_zeros_change_no_product_and_no_gradient(shape):
    # Small whole numbers, which bfloat16 holds exactly.
    given = [torch.randint(-2, 3, s).float().requires_grad_() for s in (shape, (4, 8), (4,))]
    with HALVED.autocast():
        ours, plain = linear(*given), nn.functional.linear(*given)
    assert ours.dtype == torch.bfloat16
    assert torch.equal(ours, plain)
    slopes = (torch.autograd.grad(each.sum(), given) for each in (ours, plain))
    torch.testing.assert_close(*slopes, atol=0, rtol=0)

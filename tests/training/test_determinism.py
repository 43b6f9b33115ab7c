from contextlib import nullcontext
from unittest.mock import Mock

import pytest
import torch

from bench.training.determinism import deterministic_kernels, used_kernel_fallback
from bench.training.runtime import Runtime
from bench.training.stepping import Stepper
from bench.training.timing import step_pace


def step(loss):
    weight = torch.nn.Parameter(torch.ones(2))
    total = Stepper([{"params": [weight]}], 10.0, Runtime()).step(lambda _: loss(weight), 1, 0.1)
    return float(total), weight.grad.tolist()


def test_a_step_gives_way_only_to_an_operation_without_a_repeatable_kernel():
    with deterministic_kernels():
        assert step(torch.sum) == (2, [1, 1])
        assert not used_kernel_fallback()
        with pytest.raises(RuntimeError, match="shape"):
            step(lambda weight: weight.view(3))
        assert not used_kernel_fallback()
        with pytest.warns(UserWarning, match="deterministic"):
            found = step(lambda weight: torch.zeros(3).put(torch.arange(2), weight).sum())
        assert found == (2, [1, 1])
        assert used_kernel_fallback()
    assert not used_kernel_fallback()
    assert not torch.are_deterministic_algorithms_enabled()


@pytest.mark.filterwarnings("ignore:.*deterministic")
def test_a_model_without_a_repeatable_kernel_is_timed_and_weighed(monkeypatch):
    model = torch.nn.Linear(4, 2)

    def pace(scatter):
        def loss(rows):
            return scatter(model(torch.ones(rows, 4)).exp().sum(0)).sum()

        return step_pace(model, loss, Runtime())

    # As on a GPU, where each use of the runtime starts strict again.
    monkeypatch.setattr(Runtime, "applied", lambda self: deterministic_kernels())
    found = pace(lambda sums: torch.zeros(3).put(torch.arange(2), sums))
    assert found.row_bytes >= pace(lambda sums: sums).row_bytes == (4 + 2) * 4


def test_a_step_that_gives_up_its_graphs_draws_the_same_dropout(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_rng_state", torch.get_rng_state)
    monkeypatch.setattr(torch.cuda, "set_rng_state", torch.set_rng_state)
    weight, drawn = torch.nn.Parameter(torch.ones(9)), []
    stepper = Stepper([{"params": [weight]}], 1.0, Runtime())
    stepper.graphs = Mock(enabled=True, replaying=nullcontext, give_up=lambda: True)

    def loss(part):
        drawn.append(torch.rand(9))
        if len(drawn) == 1:
            raise torch.OutOfMemoryError
        return weight @ drawn[-1]

    stepper.step(loss, 4, 0.1)
    assert torch.equal(*drawn)
    assert stepper.rows_at_once == Runtime().rows_at_once

"""A PyTorch program on Paddle's streams. The tests in real_paddle compare it with Paddle itself."""

import pickle

import pytest
import tensorand
import torch
from tensorand.torch import UnservedError, UnservedWarning, defer, materialize, use

from client.python.tests.checks import assert_same, refused

on_both = pytest.mark.parametrize("stream", ["paddle-cpu", "paddle-gpu:a100"])


@on_both
def test_a_saved_state_goes_on_in_another_block(stream):
    expected = tensorand.Generator(5, stream)
    with use(stream):
        torch.manual_seed(5)
        for size in (0, 3, 306, 1, 1000):
            assert_same(torch.randn(size), expected.normal(size))
        saved = pickle.dumps(torch.get_rng_state())
    torch.manual_seed(6)
    with use(stream):
        torch.set_rng_state(pickle.loads(saved))
        assert_same(torch.rand(3), expected.uniform(3))
        given = torch.Generator().manual_seed(5)
        assert_same(torch.rand(3, generator=given), tensorand.Generator(5, stream).uniform(3))


@on_both
def test_a_value_belongs_to_its_index(stream):
    with use(stream):
        torch.manual_seed(5)
        transposed = torch.empty(3, 4).T.uniform_()
        kept = torch.nn.functional.dropout(torch.ones(3, 4).T) != 0
    expected = tensorand.Generator(5, stream)
    assert_same(transposed, expected.uniform((4, 3)))
    assert_same(kept, expected.dropout((4, 3), p=0.5, dtype="bool"))


@on_both
def test_a_loader_shuffles_anew_and_leaves_the_position_alone(stream):
    loader, expected = (
        torch.utils.data.DataLoader(range(20), 20, True),
        tensorand.Generator(5, stream),
    )
    with use(stream):
        torch.manual_seed(5)
        orders = set()
        for _ in range(3):
            assert_same(torch.rand(3), expected.uniform(3))
            orders |= {tuple(batch.tolist()) for batch in loader}
    assert len(orders) == 3


@on_both
def test_a_deferred_model_is_the_eager_one(stream):
    def build():
        layer = torch.nn.Linear(3, 4)
        torch.nn.init.trunc_normal_(layer.weight.T)
        return torch.nn.Sequential(layer, torch.nn.Linear(4, 2))

    with use(stream):
        torch.manual_seed(5)
        deferred = materialize(defer(build))
        torch.manual_seed(5)
        torch.testing.assert_close(deferred.state_dict(), build().state_dict(), rtol=0, atol=0)


@on_both
def test_what_paddle_lacks_is_refused_and_nothing_repeats_after_it(stream):
    with use(stream), refused("cauchy_: cannot be drawn from paddle-", UnservedError):
        torch.empty(3).cauchy_()
    with use(stream, unserved="warn"):
        torch.manual_seed(5)
        draws = []
        for _ in range(3):
            with pytest.warns(UnservedWarning):
                draws += [torch.rand(5), torch.empty(5).cauchy_()]
    assert len(torch.cat(draws).unique()) == 30


def test_paddle_cpu_cannot_share_the_cpus_generator():
    with refused("cuda: paddle-cpu"), use(cpu="torch-cpu", cuda="paddle-cpu"):
        pass

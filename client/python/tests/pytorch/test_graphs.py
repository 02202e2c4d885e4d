"""A CUDA graph's replays give what the same calls give eagerly."""

import pytest
import torch
from tensorand.torch import UnservedError, use
from torch.nn import functional

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(params=["native", "torch-cpu", "torch-cuda:t4", "torch-cuda:h200"])
def stream(request):
    return request.param


def draws(x):
    """Its temporaries are freed, so that a later draw could be given their memory."""
    noise = torch.randn(700, 500, device="cuda").sum(0)
    dropped = functional.dropout(x.t() * 2, 0.3).t()
    labels = torch.randint(9, (500,), device="cuda")
    return torch.stack([noise, dropped.sum(0), labels, torch.bernoulli(x[0])])


def test_each_replay_moves_on(stream):
    x, graph = torch.linspace(0, 1, 3000, device="cuda").view(6, 500), torch.cuda.CUDAGraph()
    with use(cuda=stream):
        torch.manual_seed(3)
        expected = [draws(x) for _ in range(4)]
        with torch.cuda.graph(graph):
            result = draws(x)
        torch.manual_seed(3)
        graph.replay()
        assert torch.equal(result, expected[0])
        assert torch.equal(draws(x), expected[1])
        graph.replay()
        assert torch.equal(result, expected[2])
    graph.replay()
    assert torch.equal(result, expected[3])


def test_a_graphed_module_trains_as_an_eager_one(stream):
    def gradients(module):
        torch.manual_seed(3)
        return [torch.autograd.grad(module(x).square().sum(), x)[0].clone() for _ in range(3)]

    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.Dropout()).cuda()
    x = torch.ones(8, 64, device="cuda", requires_grad=True)
    with use(cuda=stream):
        expected = gradients(model)
        graphed = gradients(torch.cuda.make_graphed_callables(model, (x,)))
    torch.testing.assert_close(graphed, expected)
    assert not torch.equal(graphed[0], graphed[1])


def test_a_draw_that_depends_on_the_graphs_own_values_is_refused():
    rate = torch.ones(9, device="cuda")
    refusal = pytest.raises(UnservedError, match="CUDA graph")
    with use("native"), refusal, torch.cuda.graph(torch.cuda.CUDAGraph()):
        torch.poisson(rate * 2)

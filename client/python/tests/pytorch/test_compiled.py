"""A compiled program draws what its stream stands for, or is refused."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from tensorand.torch import UnservedError, stand_in, use
from torch.nn import functional

from client.python.tests.pytorch.programs import card_stream, ramp

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
# Kept alive, or PyTorch 2.11 for CUDA would crash later on a machine with no GPU.
OTHER = ThreadPoolExecutor(1)
pytestmark = pytest.mark.filterwarnings("ignore:a graph with several draws runs uncompiled")


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def seeded(function, *args):
    torch.manual_seed(0)
    return function(*args), torch.rand(3, device=args[0].device)


def drop(x):
    return functional.dropout(x, 0.5)


def many_draws(x, weight):
    torch.rand(5, device=x.device)  # Its values are not used, but its steps are.
    early = functional.dropout(x, 1.0).sum() + torch.randn(7, device=x.device)
    first = drop(functional.conv2d(x, weight, padding=1))
    second = drop(functional.conv2d(first, weight, padding=1))
    chances = x.transpose(1, 3)
    return second, torch.rand_like(second), drop(chances), torch.bernoulli(chances), early


@pytest.mark.parametrize("chosen", ["native", "torch-cpu"])
def test_a_compiled_program_equals_the_eager_one_in_any_thread(chosen, device):
    inputs = ramp([2, 4, 6, 6], device=device), (ramp([4, 4, 3, 3], device=device) * 4).round()
    with use(chosen):
        compiled = OTHER.submit(seeded, torch.compile(many_draws, fullgraph=True), *inputs).result()
        torch.testing.assert_close(compiled, seeded(many_draws, *inputs), rtol=2e-3, atol=0)


def test_no_cache_gives_one_streams_graph_to_another(device):
    x, compiled = torch.ones(8, 9, device=device).t(), torch.compile(drop)
    for forgets in (False, True):  # Then only the disk has the graphs.
        for chosen in ("torch-cpu", "native"):
            with use(chosen):
                torch.testing.assert_close(seeded(compiled, x), seeded(drop, x))
            if forgets:
                torch.compiler.reset()


def test_a_mask_that_would_lose_its_order_is_refused():
    compiled = torch.compile(lambda x: functional.alpha_dropout(x, 0.5, training=True))
    with use("torch-cpu"), pytest.raises(RuntimeError, match="needs a contiguous tensor"):
        compiled(torch.ones(8, 9).t())


def test_the_backward_pass_draws_from_the_stream():
    class Noisy(torch.autograd.Function):
        @staticmethod
        def forward(_, x):
            return x.clone()

        @staticmethod
        def backward(_, gradient):
            return torch.rand(gradient.shape)

    def gradient(function, x):
        return torch.autograd.grad(function(x).sum(), x)

    x = torch.ones(9, requires_grad=True)
    with use("native"):
        compiled = torch.compile(lambda x: Noisy.apply(x), fullgraph=True)
        torch.manual_seed(0)
        expected = gradient(Noisy.apply, x)
        torch.manual_seed(0)
        torch.testing.assert_close(gradient(compiled, x), expected)


def test_a_draw_between_two_graphs_is_served():
    def noisy(x):
        return x + torch.randn(x.shape, generator=torch.Generator().manual_seed(3))

    x = torch.ones(20)
    with use("native"):
        assert torch.equal(torch.compile(noisy, backend="eager")(x), noisy(x))


def test_a_graph_from_outside_is_refused_and_is_as_it_was_afterwards():
    x, compiled = torch.ones(64), torch.compile(drop)
    before = seeded(compiled, x)
    for chosen in ("native", "torch-cpu"):
        with use(chosen), pytest.raises(UnservedError, match="compiled outside the block"):
            compiled(x)
    torch.compiler.reset()
    with use("native"):
        assert not torch.equal(seeded(compiled, x)[0], before[0])
    torch.testing.assert_close(seeded(compiled, x), before)
    torch.compiler.reset()
    with stand_in("a100"):  # It leaves the CPU alone.
        torch.testing.assert_close(seeded(compiled, x), before)


def test_a_graph_from_outside_is_refused_at_its_first_call():
    x, graphs = torch.ones(64), []

    def keep(graph, inputs):
        graphs.append(torch._inductor.compile(graph, inputs))
        return graph

    torch.compile(drop, backend=keep)(x)
    with use("native"), pytest.raises(UnservedError, match="compiled outside the block"):
        graphs[0](x)


@pytest.mark.parametrize("function", [drop, torch.bernoulli, torch.Tensor.exponential_])
def test_a_cards_stream_refuses_what_inductor_compiled_for_a_cpu(function):
    with use("torch-cuda:a100"), pytest.raises(UnservedError, match="stand_in"):
        torch.compile(lambda x: function(x))(torch.ones(64))


@needs_gpu
def test_a_cards_stream_gives_inductors_numbers(ours_only):
    def noisy(x):
        return drop(x) + torch.bernoulli(x / 2) + torch.randn_like(x)

    x = torch.ones(999, device="cuda")
    plain = seeded(torch.compile(noisy), x)
    for chosen in (card_stream(), "torch-cuda:t4"):  # So few seeds are alike on all cards.
        torch.compiler.reset()
        with use(chosen):
            torch.testing.assert_close(seeded(torch.compile(noisy), x), plain, rtol=0, atol=0)

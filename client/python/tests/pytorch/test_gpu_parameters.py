"""A draw's parameters stay on their GPU, and give what they give on a CPU."""

import contextlib

import pytest
import torch
from tensorand.torch import use

from client.python.tests.traces import diff

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

DRAWS = {
    "gamma": lambda x: torch._standard_gamma(x),
    "one gamma": lambda x: torch._standard_gamma(x[3, 4].expand(50, 7)),
    "transposed": lambda x: torch._standard_gamma(x.t()),
    "dirichlet": lambda x: torch._sample_dirichlet(x),
    "poisson": lambda x: torch.poisson(x * 8),
    "scalar": lambda x: torch.poisson(x[9, 9]),
}


@contextlib.contextmanager
def never_waiting():
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
@pytest.mark.parametrize("stream", ["native", "torch-cuda:t4"])
@pytest.mark.parametrize("name", DRAWS)
def test_the_host_does_not_read_them_unless_it_traces(stream, name, tmp_path):
    def drawn(x, guard, trace=None):
        with use(stream, trace=trace and tmp_path / trace):
            torch.manual_seed(5)
            with guard():
                return DRAWS[name](x)

    x = torch.arange(1, 6001).view(60, 100) / 1024
    on_gpu, expected = x.cuda(), drawn(x, contextlib.nullcontext, "cpu")
    assert torch.equal(drawn(on_gpu, never_waiting).cpu(), expected)
    assert torch.equal(drawn(on_gpu, contextlib.nullcontext, "gpu").cpu(), expected)
    assert diff(tmp_path / "cpu", tmp_path / "gpu")["same"]

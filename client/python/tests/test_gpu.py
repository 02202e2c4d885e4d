"""What needs an NVIDIA GPU, with PyTorch, CuPy or JAX."""

import asyncio

import numpy as np
import pytest
import tensorand
import tensorand.paddle
from tensorand import Generator, spec

from client.python.tests.checks import assert_same, refused
from tests.harness import Server

pytestmark = pytest.mark.usefixtures("gpu")

# Long enough that work on any other stream would overtake it.
BUSY_CYCLES = 300_000_000


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture(scope="module")
def sharing():
    """A client of a server that lets its tensors be mapped."""
    with Server("--cuda-ipc") as server, tensorand.Client(server.address) as client:
        yield client


def on_cpu(torch, *arguments, **options):
    return torch.from_dlpack(Generator(7).normal(*arguments, **options))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "complex128"])
def test_pytorch_reads_a_local_expansion(client, torch, dtype):
    out = torch.zeros(1001, 1003, dtype=getattr(torch, dtype), device="cuda")
    assert client.normal(out=out) is out
    expected = on_cpu(torch, out.shape, dtype=dtype)
    assert torch.equal(out.cpu(), expected)

    tensorand.expand(Generator(7).reserve(spec.normal_like(expected)), select=5, out=out[1])
    assert torch.equal(out[:3].cpu(), expected[[0, 5, 2]])


@pytest.mark.parametrize("p", [0, 2**-17, 1.5 * 2**-16, 0.1, 0.5, 0.5 + 2**-16, 1 - 2**-17, 1])
def test_a_mask_is_the_cpus_also_where_a_word_ties_with_p(torch, p):
    for dtype in (torch.bool, torch.float8_e4m3fn):
        masks = [torch.empty(2**22 + 3, dtype=dtype, device=device) for device in ("cpu", "cuda")]
        on_cpu, on_gpu = (Generator(7).bernoulli(p=p, out=one).view(torch.uint8) for one in masks)
        assert torch.equal(on_gpu.cpu(), on_cpu)


@pytest.mark.parametrize("run_on", ["gpu", "cpu"])
def test_an_expansion_takes_its_turn_on_pytorchs_stream(torch, run_on):
    out = Generator(1).normal(out=torch.zeros(1 << 20, device="cuda"))
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(2):  # The first time, loading kernels makes the host wait.
            torch.cuda.synchronize()
            torch.cuda._sleep(BUSY_CYCLES)
            out.fill_(-9)
            Generator(7).normal(out=out, run_on=run_on)
            still_queued = not torch.cuda.current_stream().query()
            copy = out.clone()
        assert torch.equal(copy.cpu(), on_cpu(torch, 1 << 20))
    assert still_queued or run_on == "cpu"


def test_asyncio_uses_the_stream_of_the_caller(client, server, torch):
    async def main(out):
        async with tensorand.AsyncClient(server.address, client.namespace) as other:
            await other.normal(out=out, seed=1)
            torch.cuda._sleep(BUSY_CYCLES)
            out.fill_(-9)
            return (await other.normal(out=out)).cpu()

    with torch.cuda.stream(torch.cuda.Stream()):
        drawn = asyncio.run(main(torch.zeros(1000, device="cuda")))
    assert torch.equal(drawn, on_cpu(torch, 1000))


def test_cupy_is_filled_on_its_stream(client, cupy):
    with cupy.cuda.Stream(non_blocking=True):
        out = cupy.zeros((2000, 3000), "f4", order="F")
        client.normal(out=out)
        assert_same(out.get(), Generator(7).normal(out.shape))


@pytest.mark.filterwarnings("ignore:Sparse")
def test_an_example_on_the_gpu_chooses_its_generator_and_gets_a_result_there(
    client, torch, cupy, local
):
    dense = torch.ones(2, 3, 4, 5, device="cuda").to(memory_format=torch.channels_last)
    expected = on_cpu(torch, dense.shape)
    drawn = client.normal_like([dense, np.zeros(dense.shape, "f4")], layout="nhwc", local=local)
    assert (drawn.device, drawn.stride()) == (dense.device, dense.stride())
    assert torch.equal(drawn.cpu(), expected)
    assert (client.get_state().offset, client.get_state(device="gpu").offset) == (0, 1)

    drawn = client.normal_like(dense.to_sparse(), seed=7, local=local)
    assert drawn.is_cuda
    assert torch.equal(drawn.to_dense().cpu(), expected)
    drawn = client.normal_like(cupy.zeros(dense.shape, "f4", order="F"), seed=7, local=local)
    assert drawn.flags.f_contiguous
    assert_same(drawn.get(), expected)


def test_this_gpus_pytorch_noise_is_reproduced(client, torch):
    stream = f"torch-cuda:{client.list_devices()[1].geometry}"
    client.seed(3, stream)
    torch.manual_seed(3)
    expected = torch.randn(1 << 20, device="cuda")
    assert torch.equal(client.normal(out=torch.empty_like(expected)), expected)
    assert client.get_state().to_framework() == torch.cuda.get_rng_state().numpy().tobytes()


@pytest.mark.parametrize(("dtype", "layout"), [("float32", "F"), ("bfloat16", "C")])
def test_pytorch_reads_a_mapped_tensor(sharing, torch, dtype, layout):
    expected = on_cpu(torch, (1000, 3000), dtype=dtype)
    draw = spec.normal((1000, 3000), dtype=dtype, layout=layout, seed=7, run_on="gpu")
    with sharing.hold(draw) as held:
        mapped = torch.from_dlpack(held.map())
        assert mapped.is_cuda
        assert torch.equal(mapped.cpu(), expected)
        assert torch.equal(torch.from_dlpack(held[5:9, 7:]), expected[5:9, 7:])

        mapped[0, 0] = 42
        torch.cuda.synchronize()
        assert held[0, 0] == 42
        with refused("handle: is still mapped", tensorand.FailedPreconditionError):
            held.release()
        del mapped


def test_work_in_flight_outlives_the_mapping(sharing, torch):
    with sharing.hold(spec.normal(1 << 20, seed=7, run_on="gpu")) as held:
        mapped = torch.from_dlpack(held.map())
        copy = torch.zeros_like(mapped)
        torch.cuda._sleep(BUSY_CYCLES)
        copy.copy_(mapped)
        del mapped
    assert torch.equal(copy.cpu(), on_cpu(torch, 1 << 20))


@pytest.mark.parametrize("library", ["cupy", "jax.numpy"])
def test_other_libraries_read_a_mapped_tensor(sharing, library, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    module = pytest.importorskip(library)
    held = sharing.hold(spec.normal((30, 40), seed=7, run_on="gpu"))
    mapped = module.from_dlpack(held.map())
    assert_same(np.array(mapped.tolist(), "f4"), Generator(7).normal((30, 40)))


def test_paddles_calls_on_a_gpu(client):
    paddle = tensorand.paddle
    paddle.set_client(client)
    assert paddle.get_device() == "gpu:0"
    paddle.seed(100)
    states = paddle.get_rng_state()
    drawn = paddle.uniform([1000])
    assert drawn.info.device == "gpu:0"
    assert_same(drawn, Generator(100, "paddle-gpu:v100").uniform([1000]))
    paddle.set_rng_state(states, "gpu")
    assert_same(paddle.uniform([1000]), drawn)
    paddle.set_client(None)


def test_a_draw_from_a_state_is_not_captured_in_a_graph(client, gpu):
    torch = pytest.importorskip("torch")
    generator, out = tensorand.Generator(7), torch.zeros(8, device="cuda")
    generator.normal(out=out)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        for drawer in (generator, client):
            with pytest.raises(tensorand.FailedPreconditionError, match="CUDA graph"):
                drawer.normal(out=out)
        generator.normal(out=out, seed=3)
    graph.replay()
    assert_same(out.cpu(), tensorand.Generator(3).normal(8))
    assert generator.state.offset == 1


@pytest.mark.parametrize(
    "view", [lambda t: t.permute(2, 0, 1), lambda t: t[:, ::2].transpose(0, 2)]
)
def test_any_strides_on_a_gpu_get_pytorchs_values(gpu, view):
    torch = pytest.importorskip("torch")
    generator = tensorand.Generator(3, f"torch-cuda:{torch.cuda.get_device_name()}")
    ours, theirs = torch.zeros(2, 30, 41, 500, device="cuda")
    torch.manual_seed(3)
    generator.normal(out=view(ours))
    view(theirs).normal_()
    assert torch.equal(ours, theirs)
    assert torch.equal(generator.uniform_like(view(ours)), torch.rand_like(view(theirs)))

"""What PyTorch's users do with generators goes on working under `use`."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import tensorand
import torch
from tensorand.torch import UnservedError, UnservedWarning, _positions, stand_in, use
from torch import nn
from torch.nn import functional
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader

from client.python.tests.pytorch.programs import card_stream


@pytest.fixture(params=["native", "torch-cpu", "torch-cuda:a100", "server"])
def inside(request, client):
    with use(client if request.param == "server" else request.param):
        torch.manual_seed(3)
        yield


@pytest.mark.usefixtures("inside")
def test_seeds_states_and_forks(device):
    def draw():
        return torch.randn(5, device=device).tolist()

    first = draw()
    saved = torch.get_rng_state(), torch.cuda.get_rng_state_all()
    with torch.random.fork_rng():
        second = draw()
    assert draw() == second != first
    torch.set_rng_state(saved[0])
    torch.cuda.set_rng_state_all(saved[1])
    assert draw() == second
    torch.manual_seed(3)
    assert draw() == first
    torch.manual_seed(4)
    assert draw() != first


@pytest.mark.usefixtures("inside")
def test_explicit_generators_are_apart_from_the_default(device):
    def draw(generator=None):
        return torch.rand(5, device=device, generator=generator).tolist()

    own, twin = (torch.Generator(device).manual_seed(3) for _ in range(2))
    first, saved, second = draw(own), own.get_state(), draw(own)
    assert [draw(), draw()] == [draw(twin), draw(twin)] == [first, second]
    assert draw(own.set_state(saved)) == second != first


@pytest.mark.usefixtures("inside")
@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_recomputes_the_same_masks(device, reentrant):
    layers = nn.Sequential(nn.Linear(8, 64), nn.Dropout(0.5), nn.Linear(64, 8), nn.Dropout(0.2))
    layers.to(device)
    gradients = []
    for run in (layers, lambda x: checkpoint(layers, x, use_reentrant=reentrant)):
        torch.manual_seed(0)
        x = torch.ones(4, 8, device=device, requires_grad=True)
        run(run(x)).sum().backward()
        gradients.append((x.grad.tolist(), torch.rand(1, device=device).item()))
    assert gradients[0] == gradients[1]


@pytest.mark.usefixtures("inside")
def test_autograd_and_inference(device):
    x = torch.ones(100, device=device, requires_grad=True)
    y = functional.dropout(x, 0.5)
    y.sum().backward()
    assert torch.equal(x.grad, y.detach())
    assert set(x.grad.tolist()) == {0, 2}
    with pytest.raises(RuntimeError, match="leaf Variable"):
        x.normal_()
    product = (x * (weight := torch.ones(100, device=device))).sum()
    weight.uniform_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()
    with torch.inference_mode():
        assert set(functional.dropout(x, 0.5).tolist()) == {0, 2}
    rows = torch.vmap(lambda row: row + torch.rand(3, device=device), randomness="different")
    assert len(set(rows(torch.zeros(4, 3, device=device)).flatten().tolist())) == 12


class Noisy(torch.utils.data.Dataset):
    def __len__(self):
        return 8

    def __getitem__(self, index):
        return index + torch.rand((), dtype=torch.float64)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("workers", [0, 2])
def test_data_is_loaded_as_in_a_plain_run(stream, workers):
    def epochs():
        torch.manual_seed(0)
        loader = DataLoader(Noisy(), batch_size=2, shuffle=True, num_workers=workers)
        return torch.cat([*loader, *loader]).tolist()

    with use(stream):
        served = epochs()
    assert served == epochs()
    assert len(set(served)) == 16


@pytest.mark.usefixtures("inside")
def test_threads_and_devices_never_share_a_number(device):
    drawn = []

    def work(where):
        for _ in range(50):
            drawn.extend(torch.rand(2, dtype=torch.float64, device=where).tolist())

    threads = [threading.Thread(target=work, args=[where]) for where in ["cpu", device] * 2]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(set(drawn)) == 400


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_cpu_follows_a_gpu_whose_fused_kernels_went_far():
    with use("torch-cuda:a100"):
        torch.cuda.init()
        torch.manual_seed(3)
        torch.cuda.default_generators[0].set_offset(2**44 + 4)
        saved = torch.get_rng_state()
        drawn = [torch.rand(2, dtype=torch.float64).tolist() for _ in range(3)]
        torch.set_rng_state(saved)
        assert [torch.rand(2, dtype=torch.float64).tolist() for _ in range(3)] == drawn
        drawn.append(torch.rand(2, dtype=torch.float64, device="cuda").tolist())
    assert len(set(map(tuple, drawn))) == 4


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_cards_own_kernels_go_on_from_where_the_cpu_stopped():
    x = torch.ones(1, 1, 64, 64, dtype=torch.float16, device="cuda").tril()

    def after_a_draw_on(device):
        torch.manual_seed(3)
        torch.rand(9, device=device)
        attended = functional.scaled_dot_product_attention(x, x, x, dropout_p=0.5)
        torch.rand(9, device=device)
        dropped = functional.dropout(x, 0.5)
        torch.rand(9, device=device)
        return attended, dropped, torch.empty(9, device="cuda").cauchy_()

    plain = after_a_draw_on("cuda")
    with use(card_stream()):
        torch.testing.assert_close(after_a_draw_on("cpu"), plain, rtol=0, atol=0)


def test_a_far_count_is_rounded_up_or_refused():
    generator = torch.Generator()
    _positions.write_count(generator, 2**44 - 1)
    with use("native"), pytest.raises(UnservedError, match="seed it again"):
        torch.rand(1, generator=generator)
    for count in [2**power + more for power in (44, 45, 60) for more in (-1, 0, 1, 12345)]:
        _positions.write_count(generator, count)
        assert count <= _positions.read_count(generator) <= count + (count >> 23)


@pytest.mark.filterwarnings("ignore:cuda. there is no GPU")
def test_blocks_nest_go_on_and_leave_no_trace():
    def draw():
        torch.manual_seed(0)
        return torch.rand(3).tolist()

    def registered():
        tables = [torch._C._dispatch_dump(f"aten::{name}") for name in ("uniform_", "dropout")]
        return tables, dict(os.environ), nn.init._no_grad_trunc_normal_

    def nest_and_fail():
        with use(cuda="native"):
            assert draw() == plain
        assert draw() == generator.uniform(3).tolist()
        raise KeyError

    plain, before, generator = draw(), registered(), tensorand.Generator(0)
    with pytest.raises(KeyError), use("native"):
        nest_and_fail()
    with use("native"):
        assert torch.rand(3).tolist() == generator.uniform(3).tolist()
    assert (draw(), registered()) == (plain, before)


def first_number():
    torch.manual_seed(0)
    return torch.rand(1).item()


NATIVE = tensorand.Generator(0).uniform(1).item()


def test_a_notebook_switches_on_for_good_or_is_told_how():
    plain = first_number()
    forgotten = use("native")
    assert "call .start()" in repr(forgotten)
    with pytest.warns(tensorand.HabitWarning, match=r"call \.start"):
        del forgotten
    for _ in range(2):  # A cell is often run again.
        use("native").start()
        assert first_number() == NATIVE
    tensorand.torch.stop()
    assert first_number() == plain
    assert use("native")(first_number)() == NATIVE != first_number()


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_stream_for_a_gpu_that_is_not_there_is_pointed_out():
    with pytest.warns(UnservedWarning, match="there is no GPU.*stand_in"), use(cuda="native"):
        pass


def test_blocks_may_end_in_any_order_and_any_thread():
    import torch._inductor.compile_fx

    plain, environment = first_number(), dict(os.environ)
    outer, inner = use("torch-cuda:a100"), use("native")
    outer.__enter__(), inner.__enter__()
    with ThreadPoolExecutor() as pool:
        pool.submit(outer.__exit__, None, None, None).result()
        assert first_number() == NATIVE
        pool.submit(inner.__exit__, None, None, None).result()
    assert (first_number(), dict(os.environ)) == (plain, environment)
    assert not torch._inductor.config.fallback_random


def test_dropout_in_a_transform_takes_a_gpus_way(device):
    x = torch.ones(4, 50, device=device)

    def seeded(function):
        torch.manual_seed(0)
        return function(x)

    with use("torch-cuda:a100"):
        whole = seeded(functional.dropout)
        assert torch.equal(seeded(torch.vmap(functional.dropout, randomness="different")), whole)
        assert torch.equal(seeded(torch.func.grad(lambda x: functional.dropout(x).sum())), whole)


def test_a_pretended_card_and_the_cpu_never_share_a_number():
    with stand_in("a100"):
        for chosen in ("native", "torch-cpu", "torch-cuda:t4"):
            with use(chosen):
                torch.manual_seed(0)
                drawn = [torch.rand(1, device=where).item() for where in ["cpu", "cuda"] * 2]
            assert len(set(drawn)) == 4


def test_a_restored_state_outlives_the_servers_memory_of_its_requests(client, monkeypatch):
    with use(client):
        saved = torch.get_rng_state()
        first = [torch.randn(n).tolist() for n in (3, 20)]
        reserve = client.reserve

        def forgetfully(spec):
            spec.request.request_id += "-expired"
            return reserve(spec)

        monkeypatch.setattr(client, "reserve", forgetfully)
        torch.set_rng_state(saved)
        assert [torch.randn(n).tolist() for n in (3, 20)] == first
        assert torch.randn(3).tolist() != first[0]


def test_a_client_draws_from_the_servers_generator(client):
    generator = tensorand.Generator(7)
    for _ in range(2):
        with use(client):
            torch.manual_seed(0)
            assert torch.randn(20).tolist() == generator.normal(20).tolist()
    assert client.get_state() == generator.state


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ({}, "stream"),
        ({"stream": "paddle-xpu"}, "stream"),
        ({"cpu": 5}, "stream"),
        ({"stream": "torch-cuda"}, "stream"),
        ({"stream": "native", "unserved": "no"}, "unserved"),
    ],
)
def test_bad_arguments(arguments, field):
    with pytest.raises(tensorand.InvalidArgumentError, match=f"^{field}: "), use(**arguments):
        pass


def test_a_simulated_rank_must_name_its_run_on_a_server(client):
    torch.distributed.init_process_group("fake", rank=0, world_size=2, store=FakeStore())
    try:
        with use(client), pytest.raises(tensorand.FailedPreconditionError, match="same run="):
            torch.rand(3)
    finally:
        torch.distributed.destroy_process_group()

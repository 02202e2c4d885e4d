"""What needs no server."""

import copy
import multiprocessing
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorand
from tensorand import Generator, spec

from client.python.tests.checks import assert_same, refused


@pytest.mark.parametrize("stream", ["native", "torch-cpu", "torch-cuda:a100", "paddle-cpu"])
def test_a_generator_follows_a_servers(client, stream):
    client.seed(11, stream)
    generator = Generator(11, stream)
    for one in (spec.uniform(1000), spec.normal((3, 7), select=1), spec.randint(9, high=50)):
        assert_same(generator.draw(one), client.draw(one))
        assert generator.reserve(one) == client.reserve(one)
        assert generator.state == client.get_state()


def test_a_copy_goes_on_from_the_same_place():
    generator = Generator()
    generator.normal(3)
    copies = [pickle.loads(pickle.dumps(generator)), copy.deepcopy(generator)]
    expected = generator.normal(3)
    for other in copies:
        assert_same(other.normal(3), expected)
    assert Generator().state.seed != generator.state.seed


def test_threads_never_share_a_draw():
    generator = Generator(1)
    with ThreadPoolExecutor(4) as pool:
        offsets = pool.map(lambda _: generator.normal(50).info.recipe.offset, range(400))
    assert sorted(offsets) == list(range(400))


def test_other_threads_run_during_an_expansion():
    out = np.zeros(1 << 25, np.float32)
    worker = threading.Thread(target=Generator(1).uniform, kwargs={"low": 1, "high": 2, "out": out})
    probes, seen_partly_filled = out[:: 1 << 20], False
    worker.start()
    while worker.is_alive():
        values = probes.tolist()
        seen_partly_filled |= any(values) and not all(values)
    assert seen_partly_filled


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_expand():
    expected = Generator(1).normal(1 << 21)

    def child():
        sys.exit(not np.array_equal(Generator(1).normal(1 << 21), expected))

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0


def test_a_draw_with_its_own_seed_makes_no_call(tmp_path):
    with tensorand.Client(f"unix:{tmp_path}/nobody") as client:
        assert_same(client.normal(5, seed=3, local=True), Generator(3).normal(5))


def test_what_a_stream_cannot_give_is_refused_before_the_state_moves(client):
    client.seed(1, "torch-cpu")
    generator = Generator(1, "torch-cpu")
    before = generator.state
    for drawer in (client, generator):
        with refused("layout: "):
            drawer.uniform((2, 3), layout="F", local=True)
        with refused("shape: this process cannot allocate", tensorand.ResourceExhaustedError):
            drawer.uniform(2**58, local=True)
    assert client.get_state() == generator.state == before


def test_the_arithmetic_does_not_depend_on_where_a_draw_runs(client):
    client.seed(1, "torch-cuda:a100")
    assert client.normal(9, device="gpu:0", local=True).info.recipe.arithmetic == "hardware"
    assert client.reserve(spec.normal(9, device="gpu:0", run_on="cpu")).arithmetic == "hardware"


def test_a_generator_refuses_what_only_a_server_has():
    with refused("index: "):
        Generator(1).normal(2, index=0)
    with refused("request_id: "):
        Generator(1).normal(2, request_id="a")
    with refused("seed: "):
        Generator(-1)
    with refused("stream: "):
        Generator(1, "torch-cuda")

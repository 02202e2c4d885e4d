"""tensorand.paddle, alone and beside the real package."""

import inspect
import types

import numpy as np
import paddle as real_paddle
import pytest
import tensorand
import tensorand.paddle as ours

from client.python.tests.checks import assert_same, refused
from tests.harness import BIN

STATE_CALLS = ["get_rng_state", "set_rng_state", "register_rng_state_as_index"]


@pytest.fixture(autouse=True)
def session(client):
    ours.set_client(client)
    ours.set_device("cpu")
    yield
    ours.set_client(None)


@pytest.fixture(params=["on a server", "in this process"])
def anywhere(request, session):
    if request.param == "in this process":
        ours.set_client(None)


@pytest.fixture
def theirs():
    calls = {name: getattr(real_paddle.incubate, name) for name in STATE_CALLS}
    return types.SimpleNamespace(**vars(real_paddle) | calls)


def recomputation(paddle):
    """Yields all that a caller can see."""
    paddle.seed(102)
    yield paddle.get_device()
    yield paddle.uniform([2, 3])
    states = paddle.get_rng_state()
    yield [state.current_seed() for state in states]
    yield paddle.uniform([4], "float64", min=-2.0, max=5.0)
    yield paddle.uniform([4], seed=9)
    paddle.set_rng_state(states)
    yield paddle.uniform([4], "float64", min=-2.0, max=5.0)

    (old,) = paddle.get_rng_state(use_index=True)
    (copied,) = paddle.register_rng_state_as_index()
    yield paddle.uniform([3])
    (given,) = paddle.register_rng_state_as_index(states)
    yield [given - copied, paddle.get_rng_state(use_index=True) == [given]]
    paddle.seed(5)
    for index in (given, old, copied):
        paddle.set_rng_state([index], use_index=True)
        yield [state.current_seed() for state in paddle.get_rng_state("cpu")]
        yield paddle.uniform([3])


def test_the_same_as_real_paddle(theirs, anywhere):
    for mine, real in zip(recomputation(ours), recomputation(theirs), strict=True):
        assert_same(mine, real)


def test_the_same_signatures_and_errors_as_real_paddle(theirs):
    for name in [*STATE_CALLS, "seed", "set_device", "uniform"]:
        real = inspect.signature(getattr(theirs, name)).parameters
        mine = inspect.signature(getattr(ours, name)).parameters
        positional = [key for key, p in real.items() if p.kind != p.KEYWORD_ONLY]
        assert list(mine)[: len(positional)] == positional
        assert all(parameter.default == real[key].default for key, parameter in mine.items())
    for mistake in mistakes(theirs):
        with pytest.raises(ValueError):  # noqa: PT011
            mistake()


def mistakes(paddle):
    states = paddle.get_rng_state()
    return [
        lambda: paddle.set_rng_state(states * 2),
        lambda: paddle.set_rng_state([]),
        lambda: paddle.set_rng_state([0, 0], use_index=True),
        lambda: paddle.register_rng_state_as_index(states * 2),
        lambda: paddle.register_rng_state_as_index([]),
        lambda: paddle.get_rng_state("abacus"),
        lambda: paddle.set_device("abacus"),
        lambda: paddle.set_device("gpu:99"),
    ]


def test_mistakes_are_value_errors_and_change_nothing(client, anywhere):
    before = client.list_states(), ours.get_rng_state()
    for mistake in mistakes(ours):
        with pytest.raises(ValueError, match=r"^(states|indices|device): "):
            mistake()
    with refused("index: ", LookupError):
        ours.set_rng_state([5], use_index=True)
    assert (client.list_states(), ours.get_rng_state()) == before
    assert ours.get_device() == "cpu"


def test_it_draws_paddles_stream_and_takes_device_strings(client, anywhere):
    ours.seed(102)
    states = ours.get_rng_state("CPU")
    expected = client.uniform([5], seed=102, stream="paddle-cpu")
    assert not np.array_equal(ours.uniform([5], seed=102), expected)
    assert_same(ours.uniform([5]), expected)
    ours.set_rng_state(states, "cpu")
    assert_same(ours.uniform([5]), expected)
    assert ours.register_rng_state_as_index(states, "cpu") == [1]
    assert_same(ours.uniform([5]), expected)


def test_it_needs_neither_paddle_nor_a_server(run_python):
    script = """
        import sys, tensorand.paddle as paddle
        paddle.seed(102)
        print(paddle.uniform([2]).tolist(), {"grpc", "paddle"} & set(sys.modules))
    """
    real_paddle.seed(102)
    assert run_python(script).stdout == f"{real_paddle.uniform([2]).tolist()} set()\n"


def test_the_environment_names_the_server_by_default(client, server, monkeypatch):
    monkeypatch.setenv("TENSORAND_SERVER", server.address)
    monkeypatch.setenv("TENSORAND_NAMESPACE", client.namespace)
    ours.set_client(None)
    assert ours.get_rng_state("cpu") == [client.get_state()]


def test_lists_have_an_entry_for_each_device_of_a_plugin(start_server):
    server = start_server(
        f"--plugin={BIN}/libtensorand_opencl.so", environment={"POCL_DEVICES": "cpu cpu"}
    )
    with tensorand.Client(server.address) as client:
        ours.set_client(client)
        ours.seed(3)
        assert ours.set_device("opencl:1") == "opencl:1"
        start = ours.get_rng_state()
        assert [(state.stream[:10], state.current_seed()) for state in start] == [
            ("paddle-xpu", 3)
        ] * 2

        drawn = ours.uniform([9])
        assert drawn.info.device == "opencl:1"
        assert_same(drawn, tensorand.Generator(3, "paddle-xpu").uniform([9]))
        moved = [now != then for now, then in zip(ours.get_rng_state(), start, strict=True)]
        assert moved == [False, True]

        assert ours.register_rng_state_as_index(start, "opencl") == [1, 1]
        assert_same(ours.uniform([9]), drawn)
        ours.set_rng_state([1, 0], use_index=True)
        assert ours.get_rng_state("opencl", use_index=True) == [1, 0]
        with refused("states: needs one entry for each device, which is 2"):
            ours.set_rng_state(start[:1])


def test_real_paddles_states_pass_both_ways(anywhere):
    real_paddle.seed(5)
    real_paddle.rand([3])
    ours.set_rng_state(real_paddle.get_rng_state("cpu"))
    assert_same(ours.uniform([4]), real_paddle.rand([4]).numpy())
    for advance in (lambda: ours.seed(9), lambda: ours.uniform([700])):
        advance()
        real_paddle.set_rng_state(ours.to_paddle(ours.get_rng_state()), "cpu")
        assert_same(real_paddle.rand([4]).numpy(), ours.uniform([4]))

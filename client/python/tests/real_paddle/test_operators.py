"""Paddle's operators under `use`: their numbers, their states, and what is refused."""

import pickle
import threading

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
import tensorand
import tensorand.torch
import torch
from paddle.distributed.fleet.layers.mpu.random import RNGStatesTracker
from tensorand.paddle import UnservedError, UnservedWarning, _engines, use

from client.python.tests.checks import assert_same, refused
from client.python.tests.real_paddle.calls import CALLS, WEIGHTS, drawn, paddles_truncated
from client.python.tests.real_paddle.test_programs import assert_all_same

NEED_A_CARDS_SUMS = ["dirichlet", "multinomial with replacement"]


def into_a_view(_):
    whole = paddle.zeros([4, 6])
    whole.T[::2].uniform_()
    return whole


def into_out(_):
    out = paddle.zeros([2])
    paddle.randn([3, 4], out=out)
    return out


def dropout_and_gradient(dtype="float32", **options):
    x = paddle.to_tensor([[1.5, -0.7, np.inf, np.nan, -3.3]] * 8, dtype, stop_gradient=False)
    out = F.dropout(x.T.clone() if options.get("inplace") else x.T, **{"p": 0.3} | options)
    out.backward(paddle.linspace(1, 2, 40).reshape([5, 8]).astype(dtype))
    return paddle.concat([out.detach(), x.grad.T])


ONLY_IN_PADDLE = {
    "an op seed": lambda _: paddle.uniform([4], seed=-9) + paddle.zeros([4]).uniform_(seed=5),
    "a normal's op seed": lambda _: paddle.tensor.random.gaussian([4], seed=9),
    "normals in float64": lambda _: paddle.randn([99], "float64"),
    "complex normals": lambda _: paddle.randn([5], "complex64"),
    "complex normals in place": lambda _: paddle.zeros([5], "complex64").normal_(),
    "float16": lambda _: paddle.uniform([9], "float16"),
    "int32": lambda _: paddle.randint(5, 99, [9], "int32") + paddle.randperm(9, "int32"),
    "truncated in float64": lambda _: paddles_truncated(paddle.zeros([9], "float64")),
    "a scalar": lambda _: paddle.rand([]),
    "nothing": lambda _: paddle.randn([0, 3]),
    "a shape in a tensor": lambda _: paddle.rand_like(paddle.zeros([2, 3])),
    "a view": into_a_view,
    "out": into_out,
    "dropout's arithmetic": lambda _: dropout_and_gradient(),
    "dropout's arithmetic in float64": lambda _: dropout_and_gradient("float64"),
    "dropout with no scaling": lambda _: dropout_and_gradient(mode="downscale_in_infer"),
    "dropout in place": lambda _: dropout_and_gradient(inplace=True),
    "dropout of everything": lambda _: dropout_and_gradient(p=1.0),
    "dropout in a test": lambda _: dropout_and_gradient(training=False),
    "dropout of channels": lambda _: F.dropout2d(paddle.ones([3, 4, 2, 2])),
    "dropout in float16": lambda _: F.dropout(paddle.arange(99).astype("float16"), 0.3),
    "dropout of a scalar": lambda _: F.dropout(paddle.ones([]), 0.1),
    "dropout of nothing": lambda _: F.dropout(paddle.ones([0, 2])),
    "dropout with a tensor's rate": lambda _: F.dropout(paddle.ones([9]), paddle.tensor(0.4)),
    "multinomial in float64": lambda _: paddle.multinomial(paddle.tensor(WEIGHTS).double(), 3),
    "multinomial of one category": lambda _: paddle.multinomial(paddle.ones([1]), 3, True),
    "Poisson of one rate": lambda _: paddle.poisson(paddle.full([1], 7.0)),
    "Poisson of nothing": lambda _: paddle.poisson(paddle.ones([0])),
    "a beta": lambda _: paddle.distribution.Beta(2.0, 3.0).sample([4]),
}


@pytest.mark.parametrize("name", CALLS | ONLY_IN_PADDLE)
def test_paddle_cpu_gives_plain_paddles_numbers(name, tmp_path):
    call = (CALLS | ONLY_IN_PADDLE)[name]
    with use("paddle-cpu", trace=tmp_path / "trace"):
        ours = drawn(paddle, call)
    assert_all_same(ours, drawn(paddle, call))
    assert "paddle's own" not in (tmp_path / "trace").read_text()


@pytest.mark.parametrize("name", CALLS)
def test_a_port_gets_the_same_numbers(stream, name):
    with use(stream), tensorand.torch.use(stream):
        if ":a100" in stream and name in NEED_A_CARDS_SUMS:
            with pytest.raises(UnservedError, match=name.split()[0]):
                drawn(paddle, CALLS[name])
        else:
            assert_all_same(drawn(paddle, CALLS[name]), drawn(torch, CALLS[name]))


def test_before_2_12_a_truncated_normal_is_inverted():
    stream, call = "torch-cuda@2.11:a100", CALLS["truncated normal"]
    with use(stream), tensorand.torch.use(stream):
        for ours, theirs in zip(drawn(paddle, call), drawn(torch, call), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-5)  # Each has its own erfinv.


@pytest.mark.parametrize("seed", [5, 2**63 + 5])
def test_states_are_saved_restored_and_pickled(stream, seed):
    expected = tensorand.Generator(seed, stream)
    with use(stream):
        paddle.seed(seed)
        assert_same(paddle.randn([3]).numpy(), expected.normal(3))
        states, then = paddle.get_rng_state(), expected.normal(3)
        assert_same(paddle.randn([3]).numpy(), then)
        paddle.seed(1)
    with use(stream):
        paddle.set_rng_state(pickle.loads(pickle.dumps(states)) if seed == 5 else states)
        assert_same(paddle.randn([3]).numpy(), then)


def test_states_registered_by_index_go_on_apart(stream):
    usual, tracked = tensorand.Generator(1, stream), tensorand.Generator(2, stream)
    tracker = RNGStatesTracker()
    with use(stream):
        paddle.seed(1)
        tracker.add("shard", 2)
        for _ in range(2):
            assert_same(paddle.randn([3]).numpy(), usual.normal(3))
            with tracker.rng_state("shard"):
                assert_same(paddle.randn([3]).numpy(), tracked.normal(3))


def test_threads_never_share_a_position(stream):
    values = []

    def draw():
        values.extend(paddle.rand([1], "float64").item() for _ in range(20))

    with use(stream):
        threads = [threading.Thread(target=draw) for _ in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert len(set(values)) == 60


def test_a_server_gives_a_restored_state_the_same_numbers(client):
    expected = tensorand.Generator(7)
    with use(client):
        states, first = paddle.get_rng_state(), paddle.rand([3]).numpy()
        assert_same(first, expected.uniform(3))
        paddle.set_rng_state(states)
        assert_same(paddle.rand([3]).numpy(), first)
        assert_same(paddle.rand([3]).numpy(), expected.uniform(3))


def test_an_op_seed_is_a_fresh_state_of_another_stream():
    with use("native"):
        seeded, _, then = drawn(paddle, lambda _: paddle.uniform([4], seed=9))
    assert_same(seeded, tensorand.Generator(9).uniform(4))
    assert_same(then, tensorand.Generator(3).normal(2))


def test_blocks_nest_and_leave_nothing_behind():
    plain, before = drawn(paddle, CALLS["rand"]), dict(vars(paddle._C_ops))
    with use("native"):
        with use("paddle-cpu"):
            assert_all_same(drawn(paddle, CALLS["rand"]), plain)
        assert_same(drawn(paddle, CALLS["rand"])[0], tensorand.Generator(3).uniform(5))
    assert vars(paddle._C_ops) == before
    assert_all_same(drawn(paddle, CALLS["rand"]), plain)


def lstm(dropout):
    return paddle.nn.LSTM(3, 4, num_layers=2, dropout=dropout)


def leaf():
    return paddle.to_tensor([1.0], stop_gradient=False)


UNSERVED = {
    "rnn": lambda: lstm(0.5)(paddle.ones([2, 5, 3]))[0],
    "rrelu": lambda: F.rrelu(-paddle.ones([9])),
    "gumbel_softmax": lambda: F.gumbel_softmax(paddle.ones([9])),
    "fractional_max_pool2d": lambda: F.fractional_max_pool2d(paddle.rand([1, 1, 9, 9]), 4),
    "binomial": lambda: paddle.binomial(paddle.to_tensor([7.5]), paddle.to_tensor([0.5])),
    "dropout": lambda: paddle.distributed.fleet.layers.mpu.random.dropout(
        paddle.ones([9]), rng_name=""
    ),
}


@pytest.mark.parametrize("name", UNSERVED)
def test_only_paddle_cpu_lets_paddle_draw_unasked(name):
    with use("native"), refused(f"{name}: cannot be drawn from native: ", UnservedError):
        UNSERVED[name]()
    with use("native", unserved="warn"), pytest.warns(UnservedWarning, match=f"^{name}: "):
        UNSERVED[name]()
    with use("paddle-cpu"):
        ours = drawn(paddle, lambda _: UNSERVED[name]())
    assert_all_same(ours, drawn(paddle, lambda _: UNSERVED[name]()))


def test_a_fused_operator_that_draws_nothing_runs_and_a_refused_one_moves_nothing():
    with use("torch-cpu"):
        paddle.seed(0)
        dropping, ones = lstm(0.5), paddle.ones([2, 5, 3])
        lstm(0.0)(ones)
        states, expected = paddle.get_rng_state(), paddle.rand([3]).numpy()
        paddle.set_rng_state(states)
        with pytest.raises(UnservedError):
            dropping(ones)
        dropping.eval()
        dropping(ones)
        assert_same(paddle.rand([3]).numpy(), expected)


@pytest.mark.filterwarnings("ignore::tensorand.paddle.UnservedWarning")
def test_values_do_not_repeat_after_paddles_own_draws(stream):
    with use(stream, unserved="warn"):
        paddle.seed(0)
        draws = [call() for _ in range(3) for call in (UNSERVED["rrelu"], lambda: paddle.rand([9]))]
    assert len(np.unique(draws)) == 6 * 9


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: paddle.ones([2]).uniform_(3, 1),
        lambda: paddle.randint(3, 3),
        lambda: paddle.zeros([2], "int64").uniform_(),
        lambda: paddle.bernoulli(paddle.to_tensor([1.5])),
        lambda: paddle.multinomial(paddle.to_tensor(WEIGHTS), 5),
        lambda: paddle.multinomial(paddle.to_tensor(-WEIGHTS), 1),
        lambda: F.dropout(paddle.ones([2], "int64")),
        lambda: leaf().normal_(),
    ],
)
def test_bad_arguments_raise_paddles_error_and_move_nothing(mistake):
    with pytest.raises((ValueError, RuntimeError, IndexError)) as plain:
        mistake()
    with use("native"):
        paddle.seed(3)
        with pytest.raises(plain.type) as ours:
            mistake()
        assert ours.type is plain.type
        assert_same(paddle.rand([3]).numpy(), tensorand.Generator(3).uniform(3))


def dropping_model():
    return paddle.nn.Sequential(paddle.nn.Linear(4, 4), paddle.nn.Dropout(), paddle.nn.Tanh())


def test_to_static_is_refused_only_when_it_draws(stream):
    model = paddle.jit.to_static(dropping_model(), full_graph=True, backend=None)
    model(paddle.ones([2, 4]))  # The graph is older than the block.
    with use(stream):
        with pytest.raises(UnservedError, match="run_program: a static graph"):
            model(paddle.ones([2, 4]))
        model.eval()
        assert model(paddle.ones([2, 4])).shape == [2, 4]


def test_what_to_static_leaves_to_eager_mode_is_served():
    model, ones = dropping_model(), paddle.ones([2, 4])
    too_small_for_a_graph = paddle.jit.to_static(lambda _: model(ones), backend=None)
    with use("native"):
        assert_all_same(drawn(paddle, too_small_for_a_graph), drawn(paddle, lambda _: model(ones)))


def test_a_static_program_is_refused():
    paddle.enable_static()
    try:
        with paddle.static.program_guard(paddle.static.Program()), use("paddle-cpu"):
            noise = paddle.rand([3])
            with refused("run: a static graph", UnservedError):
                paddle.static.Executor().run(fetch_list=[noise])
            with refused("uniform: a static graph", UnservedError):
                paddle.uniform([3], seed=5)
    finally:
        paddle.disable_static()


def test_another_device_is_refused():
    with use("paddle-cpu"), refused("uniform: only the CPU's tensors", UnservedError):
        paddle._C_ops.uniform([2], paddle.float32, 0.0, 1.0, 0, paddle.base.core.Place())


def test_other_streams_and_releases_are_refused(monkeypatch):
    with refused("stream: a program runs on native"), use("numpy"):
        pass
    monkeypatch.setattr(paddle, "__version__", "2.6.2")
    with refused("paddle: ", tensorand.FailedPreconditionError), use("native"):
        pass


def test_a_paddle_that_keeps_its_state_otherwise_is_refused(monkeypatch):
    other = paddle.base.core.Generator().manual_seed(1).get_state()
    head = _engines._head_of(other)
    monkeypatch.setattr(_engines, "_head_of", lambda _: head)
    _engines.check_layout.cache_clear()
    with refused("paddle: ", tensorand.FailedPreconditionError), use("native"):
        pass

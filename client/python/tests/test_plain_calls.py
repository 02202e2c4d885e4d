"""A Generator's call gives the same whether the kernels read its arguments or Python does."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorand

from client.python.tests.checks import assert_same

ROW = np.linspace(0.5, 4, 7)
ARRAYS = [ROW, ROW[::-1], -ROW, ROW[:1], ROW.astype("f4"), ROW.astype(">f8"), np.ones((7, 3)).T]
EACH = [(array,) for array in (*ARRAYS, np.ma.masked_less(ROW, 1))]
ENDS = [np.arange(1, 8), np.arange(7), np.full(7, 2**63 - 1), np.full(7, -(2**63))]
CALLS = {
    "uniform": [(), (-1, 2.5), (3, 1), (True,), ("0",), (2**70,)],
    "randint": [(0, 9), (0, 2**63), (5, 5), (0, 9.0), (), (0, ROW), *((0, end) for end in ENDS)],
    "normal": [(), (np.float64(1), 0.5), (0, -1), (float("nan"),), (ROW, ROW)],
    "truncated_normal": [(), (0, 1, -1, None), (0, 1, -2, 2)],
    "bernoulli": [(), (0.3,), (2,)],
    "permutation": [(), (3,)],
    "exponential": [(), (2.5,)],
    "dropout": [(0.2,), (0.2, 3), (ROW / 5,)],
    "bits": [()],
    "gamma": [(), (0.5,), (2, 3)],
    "poisson": [(3.5,), (40.0,), *EACH],
    "binomial": [(9,), (9.5,), (90, 0.3), (ROW,), (9, ROW / 5)],
    "dirichlet": [(2,), *EACH],
    "categorical": [(2,), *EACH],
}
SHAPES = [(), 5, (3, 7), (0, 2), (20_000,), (-1,), [2, 2], (2.0,)]
DTYPES = [{}, {"dtype": "float64"}, {"dtype": np.int32}, {"dtype": "bfloat16"}, {"dtype": "i8"}]


def outcome(call):
    try:
        drawn = call()
    except (tensorand.Error, TypeError) as error:
        return type(error), str(error).rpartition("()")[2]
    return drawn.shape, drawn.dtype, drawn.tobytes(), drawn.info, drawn.flags.writeable


@pytest.mark.filterwarnings("ignore::tensorand.HabitWarning")
@pytest.mark.parametrize(
    "stream", ["native", "torch-cpu", "torch-cuda:t4", "paddle-cpu", "numpy", "jax"]
)
def test_both_ways_agree(stream):
    quick, general = (tensorand.Generator(3, stream) for _ in range(2))

    def compare(name, args, options):
        expected = outcome(lambda: general.draw(getattr(tensorand.spec, name)(*args, **options)))
        assert outcome(lambda: getattr(quick, name)(*args, **options)) == expected, (name, args)
        assert quick.state == general.state

    for name, calls in CALLS.items():
        for args in [(shape, *call) for shape in SHAPES for call in calls]:
            for options in DTYPES:
                compare(name, args, options)
    for array in ARRAYS:
        for name, parameter in [("poisson", "rate"), ("categorical", "weights")]:
            compare(name, (), {parameter: array})


def test_a_plain_draw_needs_no_message_and_keeps_its_recipe():
    drawn = tensorand.Generator(3).normal(4)
    assert "info" not in vars(drawn)
    assert_same(tensorand.expand(pickle.loads(pickle.dumps(drawn)).info.recipe), drawn)
    assert drawn.ctypes.data % 64 == 0


def test_an_array_needs_no_message_and_leaves_only_its_digest():
    drawn = tensorand.Generator(3).poisson(rate=ROW)
    assert "info" not in vars(drawn)
    assert not drawn.info.recipe.to_proto().tensor.operands[0].HasField("data")
    assert_same(tensorand.expand(drawn.info.recipe, operands={"rate": ROW}), drawn)
    assert "info" not in vars(tensorand.Generator(3).randint(high=ENDS[0]))


@pytest.mark.parametrize("stream", ["native", "torch-cpu", "torch-cuda:t4", "numpy"])
def test_the_kernels_and_the_remote_client_have_the_same_rules_for_strides(torch, stream):
    """The remote client must know them with no kernels, so Python states them too."""
    views = [
        lambda x: x,
        lambda x: x.permute(2, 1, 0),
        lambda x: x.permute(1, 0, 2),
        lambda x: x[:, ::2],
        lambda x: x[1:3, :1, 2:].transpose(0, 2),
        lambda x: x[:1].expand(2, -1, -1),
    ]
    for view in views:
        for name in ("uniform", "normal", "truncated_normal", "permutation"):
            plain, read = (tensorand.Generator(3, stream) for _ in range(2))
            one, other = (torch.zeros(4, 6, 20) for _ in range(2))
            try:
                read.draw(getattr(tensorand.spec, name)(out=view(other)))
            except tensorand.InvalidArgumentError:
                with pytest.raises(tensorand.InvalidArgumentError):
                    getattr(plain, name)(out=view(one))
            else:
                getattr(plain, name)(out=view(one))
            assert torch.equal(one, other)
            assert plain.state == read.state


def test_a_daemon_thread_may_be_drawing_at_exit(run_python):
    run_python("""
        import threading, tensorand
        generator, started = tensorand.Generator(1), threading.Event()

        def draw():
            while True:
                generator.normal(20_000)
                started.set()

        threading.Thread(target=draw, daemon=True).start()
        started.wait()
    """)


def test_threads_wait_for_a_long_reservation():
    sizes = [3_000_000, 5] * 4
    generator, alone = (tensorand.Generator(3, "numpy") for _ in range(2))
    with ThreadPoolExecutor(4) as pool:
        starts = {x.info.recipe.to_proto().engine for x in pool.map(generator.normal, sizes)}
    alone.normal(sum(sizes))
    assert len(starts) == len(sizes)
    assert generator.state == alone.state


def test_threads_share_no_position():
    generator = tensorand.Generator(3)

    def offsets(size):
        return [generator.uniform(size).info.recipe.offset for _ in range(300)]

    with ThreadPoolExecutor(4) as pool:
        given = [one for some in pool.map(offsets, [1, 20_000, [3], 70_000]) for one in some]
    assert sorted(given) == list(range(1200))


def test_importing_loads_no_grpc(run_python):
    run_python("""
        import sys, tensorand
        tensorand.Generator(1).uniform(3)
        assert "grpc" not in sys.modules
        assert tensorand.Client and "grpc" in sys.modules
    """)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
def test_arrays_of_bounds_are_refused_just_when_one_pair_of_numbers_is(dtype):
    chance, generator, verdicts = np.random.default_rng(0), tensorand.Generator(1), set()

    def is_drawn(low, high):
        return len(outcome(lambda: generator.uniform(2, low=low, high=high, dtype=dtype))) > 2

    for _ in range(3000):
        low = chance.choice([-1, 1], 2) * 2 ** chance.uniform(-30, 17) * chance.uniform(1, 4, 2)
        high = low + abs(low) * 2 ** chance.uniform(-26, 0) * chance.choice([1, 1, 1, -1], 2)
        verdicts.add(verdict := all(map(is_drawn, low.tolist(), high.tolist())))
        assert is_drawn(low, high) == verdict, (low, high)
    assert verdicts == {False, True}

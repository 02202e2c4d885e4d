"""Draws by both clients, over the wire and expanded locally."""

import asyncio
import pickle
import random

import ml_dtypes
import numpy as np
import pytest
import tensorand
from numpy.lib.stride_tricks import as_strided
from tensorand import Coo, Csr, Shard, spec
from tensorand.v1 import service_pb2

from client.python.tests.checks import assert_same, refused

# A call, and what the stock stub must be asked for to give the same bytes.
DRAWS = [
    ("uniform", {}, {"uniform": {}}, "float32"),
    ("uniform", {"low": -2, "high": 3}, {"uniform": {"low": -2, "high": 3}}, "bfloat16"),
    ("randint", {"low": -3, "high": 9}, {"randint": {"low": -3, "high_inclusive": 8}}, "int8"),
    (
        "randint",
        {"low": -(2**63), "high": 2**63},
        {"randint": {"low": -(2**63), "high_inclusive": 2**63 - 1}},
        "int64",
    ),
    ("normal", {"mean": 1, "std": 2}, {"normal": {"mean": 1, "std": 2}}, "complex128"),
    (
        "truncated_normal",
        {"mean": 1, "std": 2, "low": 0},
        {"truncated_normal": {"mean": 1, "std": 2, "low": 0}},
        "float16",
    ),
    ("bernoulli", {"p": 0.25}, {"bernoulli": {"p": 0.25}}, "bool"),
    ("permutation", {}, {"permutation": {}}, "int32"),
    (
        "uniform",
        {"diagonal": (3, 7, 5.0)},
        {"uniform": {}, "diagonal": {"num": 3, "step": 7, "value": 5}},
        "float64",
    ),
]


def test_every_distribution_gives_the_stock_stubs_bytes(either, stub, local):
    for offset, (name, parameters, fields, dtype) in enumerate(DRAWS):
        drawn = getattr(either, name)((5, 7), dtype=dtype, local=local, **parameters)
        request = service_pb2.DrawRequest(
            tensor={"shape": [5, 7], "dtype": f"DTYPE_{dtype.upper()}", **fields},
            source={"own_seed": {"seed": 7, "offset": offset}},
        )
        expected = stub.Draw(request)
        assert (drawn.shape, drawn.dtype.name) == ((5, 7), dtype)
        assert drawn.tobytes() == expected.data
        assert drawn.info.recipe.to_proto() == expected.info.recipe
        assert drawn.flags.writeable

        like = getattr(either, f"{name}_like")
        assert_same(like(drawn, seed=7, offset=offset, local=local, **parameters), drawn)


def test_a_tensor_above_the_message_limit_arrives(either):
    assert_same(either.normal((43, 3, 256, 256)), tensorand.Generator(7).normal((43, 3, 256, 256)))


@pytest.mark.parametrize("size", [(4 << 20) - (64 << 10), (4 << 20) - 100, 4 << 20])
def test_sizes_around_the_message_limit(client, size):
    assert_same(client.bernoulli(size), tensorand.Generator(7).bernoulli(size))


@pytest.mark.parametrize(
    ("typed", "shape"),
    [((), ()), (0, (0,)), ([2, 0, 3], (2, 0, 3)), (np.int8(3), (3,)), (np.array([2, 3]), (2, 3))],
)
def test_shapes(client, local, typed, shape):
    assert client.uniform(typed, local=local).shape == shape


@pytest.mark.parametrize(
    "dtype", ["FP16", "half", "torch.float16", "paddle.float16", np.float16, np.dtype("f2")]
)
def test_dtypes_as_people_type_them(client, dtype):
    assert client.uniform(2, dtype=dtype).dtype == np.float16


def test_types_as_dtypes(client):
    assert client.uniform(2, dtype=ml_dtypes.bfloat16).dtype == ml_dtypes.bfloat16
    assert client.uniform(2, dtype=float).dtype == np.float64
    assert client.randint(2, high=3, dtype=int).dtype == np.int64


def random_index(rng, shape):
    def entry(size):
        if rng.random() < 0.3:
            return rng.randrange(-size, size)
        return slice(*(rng.choice([None, rng.randrange(-size - 2, size + 2)]) for _ in "ab"))

    entries = [entry(size) for size in shape]
    start = rng.randrange(len(shape) + 1)
    if rng.random() < 0.5:
        return tuple(entries[:start])
    return (*entries[:start], ..., *entries[rng.randrange(start, len(shape) + 1) :])


def test_slices_select_what_numpy_selects_in_every_layout(client, local):
    rng, shape = random.Random(1), (4, 3, 5, 2)
    whole = client.normal(shape, seed=1)
    for _ in range(150):
        index = random_index(rng, shape)
        layout = rng.choice(["row-major", "F", "channels_last"])
        assert_same(
            client.normal(shape, seed=1, select=index, layout=layout, local=local), whole[index]
        )


def test_layouts_are_in_memory(client, local):
    assert client.normal((2, 3), layout="column-major", local=local).flags.f_contiguous
    last = client.normal((2, 3, 4, 5), layout="nhwc", local=local)
    assert last.transpose(0, 2, 3, 1).flags.c_contiguous


def test_rows_patterns_and_shards(client, local):
    whole = client.normal((8, 6, 2), seed=1)
    for select, expected in [
        ([7, 0, 7], whole[[7, 0, 7]]),
        (np.array([3], np.uint8), whole[3:4]),
        (range(0, 8, 3), whole[::3]),
        ([], whole[:0]),
        (Coo([[1, 5], [2, 0]]), whole[[1, 5], [2, 0]]),
        (Csr([0, 0, 2, 2, 2, 2, 2, 2, 3], [4, 1, 0]), whole[[1, 1, 7], [4, 1, 0]]),
        (Shard([2, 3], [-2, 0], rank=5), whole[6:, 3:]),
    ]:
        assert_same(client.normal((8, 6, 2), seed=1, select=select, local=local), expected)


def test_rows_of_a_table_that_could_not_be_stored(client, local):
    table = (10**10, 128)
    rows = client.normal(table, seed=1, select=[10**10 - 1, 5], local=local)
    assert_same(rows[0], client.normal(table, seed=1, select=-1))
    assert_same(rows[1], client.normal((6, 128), seed=1)[5])


BAD = [
    ("uniform", {"shape": None}, "shape: is required"),
    ("uniform", {"shape": (2, -1)}, "shape: "),
    ("uniform", {"shape": (2.0,)}, "shape: 2.0 is not an integer"),
    ("uniform", {"shape": "3,4"}, "shape: '3,4' is not an integer"),
    ("uniform", {"shape": (2**40, 2**40)}, "shape: "),
    ("uniform", {"shape": 2**70}, "shape: "),
    ("uniform", {"low": "a"}, "low: 'a' is not a real number"),
    ("uniform", {"low": 2}, "high: "),
    ("uniform", {"high": float("nan")}, "high: "),
    ("uniform", {"dtype": "int32"}, "dtype: "),
    ("uniform", {"dtype": "uint24"}, "dtype: 'uint24' is not one of bool, "),
    ("uniform", {"dtype": np.dtype(">f4")}, "dtype: "),
    ("uniform", {"dtype": object}, "dtype: "),
    ("uniform", {"seed": -1}, "seed: -1 is not from 0 to 18446744073709551615"),
    ("uniform", {"seed": 1, "stream": "nope"}, "stream: "),
    ("uniform", {"seed": 1, "index": 0}, "index: "),
    ("uniform", {"stream": "torch-cpu"}, "stream: needs seed="),
    ("uniform", {"op_seed": 3}, "op_seed: "),
    ("uniform", {"device": "gpu:x"}, "device: "),
    ("uniform", {"run_on": "gpu:x"}, "run_on: "),
    ("uniform", {"layout": "diagonal"}, "layout: "),
    ("uniform", {"layout": "nhwc"}, "layout: "),
    ("uniform", {"arithmetic": "fast"}, "arithmetic: "),
    ("uniform", {"diagonal": 3}, "diagonal: "),
    ("uniform", {"request_id": b"x"}, "request_id: "),
    ("uniform", {"request_id": "\ud800"}, "request_id: "),
    ("uniform", {"select": np.s_[::2]}, "select: "),
    ("uniform", {"select": np.s_[0, 0, 0]}, "select: 3 indices are too many"),
    ("uniform", {"select": 3}, "select: 3 is outside dimension 0"),
    ("uniform", {"select": np.s_[..., ...]}, "select: "),
    ("uniform", {"select": [True, False, True]}, "select: "),
    ("uniform", {"select": [2**63]}, "select: "),
    ("uniform", {"select": [3]}, "rows: "),
    ("uniform", {"select": Coo([[0], [4]])}, "coo"),
    ("uniform", {"select": Csr([0, 1], [0])}, "row_offsets: "),
    ("uniform", {"select": Shard([2], [0], rank=2)}, "rank: "),
    ("uniform", {"select": Shard([2, 2], [0], rank=0)}, "placements: "),
    ("uniform", {"out": [0.0]}, "out: "),
    ("uniform", {"out": np.zeros((4, 3), "f4")}, "out: is float32[4, 3], but the draw gives"),
    ("uniform", {"out": np.zeros((3, 4), "f8"), "dtype": "f32"}, "out: is float64[3, 4], but"),
    ("uniform", {"out": as_strided(np.zeros(9, "f4"), (3, 4), (4, 4))}, "out: some of its"),
    ("uniform", {"out": np.zeros((3, 4), "f4"), "layout": "F"}, "out: its strides"),
    ("uniform", {"out": np.frombuffer(bytes(48), "f4").reshape(3, 4)}, "out: the array is read"),
    ("randint", {}, "high: is required"),
    ("randint", {"low": 5, "high": 5}, "high: 5 is exclusive"),
    ("randint", {"high": 300, "dtype": "uint8"}, "high: "),
    ("randint", {"high": 2.5}, "high: 2.5 is not an integer"),
    ("normal", {"std": -1}, "std: "),
    ("bernoulli", {"p": 2}, "p: "),
]


@pytest.mark.parametrize(("name", "arguments", "message"), BAD, ids=[bad[2] for bad in BAD])
def test_bad_input_is_refused_by_name_and_moves_no_state(client, local, name, arguments, message):
    with refused(message) as caught:
        getattr(client, name)(**{"shape": (3, 4), "local": local, **arguments})
    assert isinstance(caught.value, ValueError)
    assert caught.value.recipe is None
    assert client.get_state().offset == 0


def test_an_unknown_keyword_is_a_type_error(client):
    with refused("dtyp: is not one of the keywords", TypeError):
        client.uniform(2, dtyp="f32")


def test_out_is_filled_in_its_own_dtype_and_layout(either, local):
    out = np.zeros((300, 5000), np.float64, order="F")
    assert either.normal(out=out, local=local) is out
    assert_same(out, either.normal(out.shape, dtype="f64", seed=7))

    row = np.zeros(5000)
    either.normal(out.shape, seed=7, select=4, out=row, local=local)
    assert_same(row, out[4])


def test_ranks_that_share_an_id_share_one_draw(client, local):
    parts = [
        client.normal((5, 7), request_id="w", select=Shard([3], [1], rank), local=local)
        for rank in range(3)
    ]
    assert [part.info.origin for part in parts] == [(0, 0), (0, 3), (0, 6)]
    assert_same(np.hstack(parts), client.normal((5, 7), seed=7))
    assert client.get_state().offset == 1
    with refused("request_id: ", tensorand.AlreadyExistsError) as caught:
        client.normal((5, 8), request_id="w", local=local)
    assert caught.value.request_id == "w"


def test_a_batch_is_its_draws_in_order(either):
    specs = [spec.normal((3, 4), select=1), spec.randint(5, high=9), spec.uniform(2, seed=3)]
    generator = tensorand.Generator(7)
    for drawn, one in zip(either.batch(specs), specs, strict=True):
        assert_same(drawn, generator.draw(one))
    with refused("draws[1].std: "):
        either.batch([spec.normal(2), spec.normal(2, std=-1)])
    with refused("out: batch cannot take it"):
        either.batch([spec.normal(out=np.zeros(2))])
    assert either.get_state() == generator.state
    assert either.batch([]) == []


def test_reserve_then_expand_anywhere(either):
    recipe = either.reserve(spec.normal((6, 4), dtype="bf16"))
    expected = either.normal((6, 4), dtype="bf16", seed=7)
    assert (recipe.shape, recipe.dtype, recipe.seed) == ((6, 4), ml_dtypes.bfloat16, 7)
    assert_same(either.expand(recipe), expected)
    assert_same(tensorand.expand(recipe, select=np.s_[2:, 1]), expected[2:, 1])
    assert either.get_state().offset == 1


def test_explain_draws_nothing(either):
    said = either.explain(spec.uniform_like([np.zeros(2, "c8"), np.zeros((2, 3), "f8", "F")]))
    assert said.kernel == tensorand.KernelInfo("native", "uniform", np.dtype("c16"), "cpu")
    assert (said.shape, said.layout, said.device) == ((2, 3), "column-major", "cpu")
    assert "promoted" in str(said)
    assert said.kernel in either.list_kernels()
    assert either.get_state().offset == 0


def test_results_act_as_plain_arrays(client):
    drawn = client.uniform((2, 3))
    assert type(drawn + 1) is np.ndarray
    assert type(drawn.sum()) is np.float32
    assert not hasattr(drawn[0], "info")
    drawn *= 0
    assert not drawn.any()


def test_errors_cross_between_processes(client):
    error = tensorand.UnavailableError("server: gone")
    error.recipe = client.reserve(spec.normal(3))
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), copy.recipe) == (type(error), "server: gone", error.recipe)


def test_concurrent_tasks_get_distinct_draws(server, namespace):
    async def main():
        async with tensorand.AsyncClient(server.address, namespace) as client:
            await client.seed(7)
            return await asyncio.gather(*(client.normal(9, local=i % 2) for i in range(40)))

    offsets = [drawn.info.recipe.offset for drawn in asyncio.run(main())]
    assert sorted(offsets) == list(range(40))

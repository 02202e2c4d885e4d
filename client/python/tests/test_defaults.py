"""With no option, a framework's stream gives that framework's arithmetic, dtype and seeds."""

import hashlib
import json
import pickle
import random

import jax
import numpy as np
import pytest
import tensorand
from tensorand import Generator, State, spec

from client.python.tests.checks import assert_same, refused
from tests.calls import Space, array, own_seed
from tests.harness import ROOT

KEY = jax.random.key(42)
# A stream, a draw of ours, and what the library gives for the seed 42.
CALLS = [
    ("numpy", "uniform", {}, lambda: np.random.default_rng(42).random(6)),
    ("numpy", "randint", {"high": 99}, lambda: np.random.default_rng(42).integers(99, size=6)),
    ("numpy", "permutation", {}, lambda: np.random.default_rng(42).permutation(6)),
    ("numpy", "bits", {}, lambda: np.random.PCG64(42).random_raw(6)),
    ("numpy-legacy", "uniform", {}, lambda: np.random.RandomState(42).rand(6)),
    (
        "numpy-legacy",
        "randint",
        {"high": 99},
        lambda: np.random.RandomState(42).randint(99, size=6),
    ),
    ("python", "bits", {}, lambda: np.frombuffer(random.Random(42).randbytes(24), "<u4")),
    ("jax", "uniform", {}, lambda: jax.random.uniform(KEY, (6,))),
    ("jax", "randint", {"high": 99}, lambda: jax.random.randint(KEY, (6,), 0, 99)),
    ("jax", "permutation", {}, lambda: jax.random.permutation(KEY, 6)),
    ("jax", "bits", {}, lambda: jax.random.bits(KEY, (6,))),
]


def every_route(client, seed, stream, name, shape, **parameters):
    """The first draw from a seed, in each way that there is to make it."""
    draw = getattr(spec, name)(shape, **parameters)
    yield getattr(Generator(seed, stream), name)(shape, **parameters)
    yield Generator(seed, stream).draw(draw)
    yield Generator(State(seed, stream)).draw(draw)
    for local in (False, True):
        yield getattr(client, name)(shape, seed=seed, stream=stream, local=local, **parameters)

    def held():
        with client.hold(draw) as tensor:
            return tensor.read()

    for route in (
        lambda: client.draw(draw),
        lambda: getattr(client, name)(shape, local=True, **parameters),
        lambda: client.batch([draw, spec.uniform(1)])[0],
        lambda: tensorand.expand(client.reserve(draw)),
        held,
    ):
        client.seed(seed, stream)
        yield route()


@pytest.mark.parametrize(("stream", "name", "parameters", "theirs"), CALLS)
def test_with_no_dtype_a_draw_has_its_librarys(
    client, cli, tmp_path, stream, name, parameters, theirs
):
    expected = theirs()
    for drawn in every_route(client, 42, stream, name, 6, **parameters):
        assert_same(drawn, expected)
    assert client.explain(getattr(spec, name)(6, **parameters)).kernel.dtype == expected.dtype
    command = ["draw", name, "--shape=6", *(f"--{k}={v}" for k, v in parameters.items())]
    cli("seed", 42, f"--stream={stream}")
    for source in ([], ["--seed=42", f"--stream={stream}", "--local"]):
        cli(*command, *source, f"--out={tmp_path}/drawn.npy")
        assert_same(np.load(tmp_path / "drawn.npy"), expected)


@pytest.mark.parametrize("stream", ["numpy", "numpy-legacy"])
def test_numpys_other_reals_are_float64_too(stream):
    theirs = (np.random.default_rng if stream == "numpy" else np.random.RandomState)(42)
    ours = Generator(42, stream)
    assert_same(ours.normal(9), theirs.normal(size=9))
    assert_same(ours.exponential(9), theirs.exponential(size=9))


def test_every_distribution_of_every_stream_has_a_default_that_it_serves(client):
    for stream, name in {(one.stream, one.distribution) for one in client.list_kernels()}:
        if stream != "native":
            card = ":a100" if stream.startswith(("torch-cuda", "paddle-gpu")) else ""
            method = getattr(Generator(1, stream + card), name.replace("-", "_"))
            bounds = {"randint": {"high": 9}, "truncated-normal": {"low": -2, "high": 2}}
            bounds |= {"gamma": {"concentration": 2}, "poisson": {"rate": 2}, "binomial": {"n": 9}}
            bounds |= {"dirichlet": {"concentration": 2}, "beta": {"a": 1, "b": 2}}
            bounds |= {"sample": {"n": 9}, "multinomial": {"n": 9, "p": [0.2, 0.3, 0.5]}}
            bounds |= {"categorical": {"weights": [0.2, 0.3, 0.5], "replace": stream == "python"}}
            assert method((1, 3), **bounds.get(name, {})).size == 3


def test_a_stock_stub_gets_them_and_is_held_to_their_true_size(stub, namespace):
    space = Space(stub, namespace)
    space.Seed(seed=42, stream="numpy")
    large = {"shape": [600_000], "uniform": {}}  # It would fit one message as float32.
    with pytest.raises(Exception, match="a reply of 4800000 bytes"):
        space.Draw(tensor=large)
    assert_same(space.draw({"shape": [3], "uniform": {}}), np.random.default_rng(42).random(3))
    fits_as_int32 = {"shape": [600_000], "randint": {"high_inclusive": 98}}
    drawn = array(space.Draw(tensor=fits_as_int32, source=own_seed(42, stream="jax")))
    assert_same(drawn, jax.random.randint(KEY, (600_000,), 0, 99))


def test_a_request_id_keeps_the_dtype_that_the_stream_chose(client):
    client.seed(42, "numpy")
    first = client.uniform(3, request_id="w")
    assert_same(client.uniform(3, request_id="w"), first)
    with refused("request_id", tensorand.AlreadyExistsError):
        client.uniform(3, dtype="float32", request_id="w")
    client.seed(42)
    first = client.uniform(3, request_id="x")
    assert_same(client.uniform(3, dtype="float32", request_id="x"), first)


def test_a_recipe_with_no_dtype_or_arithmetic_means_what_it_did():
    for stream, options in (("numpy", {}), ("torch-cuda:a100", {"arithmetic": "portable"})):
        written = {"format_version": 1, "stream": stream, "seed": 1}
        recipe = json.dumps(written | {"tensor": {"shape": [99], "normal": {}}})
        expected = Generator(1, stream).normal(99, dtype="float32", **options)
        assert_same(tensorand.expand(tensorand.Recipe.from_json(recipe)), expected)


@pytest.mark.parametrize("stream", ["torch-cuda", "paddle-gpu"])
def test_a_cards_normals_are_the_cards_on_a_cpu(client, stream):
    cases = map(json.loads, (ROOT / f"tests/vectors/{stream}.jsonl").read_text().splitlines())
    case = next(case for case in cases if case["name"] == "normal-float32")
    generator, largest = Generator(case["seed"], case["stream"]), 0
    for draw in case["draws"]:
        parameters = {key: draw[key] for key in ("mean", "std", "op_seed") if key in draw}
        if "slice" not in draw:
            drawn = generator.normal(tuple(draw["shape"]), **parameters)
            assert hashlib.sha256(drawn.tobytes()).hexdigest() == draw["sha256"]
            largest = max(largest, drawn.size)
        else:
            generator.reserve(spec.normal(tuple(draw["shape"]), **parameters))
    assert largest > 100
    expected = Generator(1, case["stream"]).normal(999, arithmetic="hardware")
    for drawn in every_route(client, 1, case["stream"], "normal", 999):
        assert_same(drawn, expected)
    assert (Generator(1, case["stream"]).normal(999, arithmetic="portable") != expected).any()


WORDS = np.random.default_rng(0).integers(2**32, size=700).tolist()


@pytest.mark.parametrize(
    "seed", [[7, 3], [7], [], 2**64, 2**127, 2**200 + 5, [2**40, 0, 1], WORDS[:5], np.array(WORDS)]
)
def test_numpy_takes_the_seeds_that_default_rng_takes(client, seed):
    expected = np.random.default_rng(seed).random(6)
    for drawn in every_route(client, seed, "numpy", "uniform", 6):
        assert_same(drawn, expected)


@pytest.mark.parametrize("seed", [[7, 3], [7], np.array([7]), WORDS[:624], WORDS])
def test_numpy_legacy_takes_those_of_random_state(client, seed):
    expected = np.random.RandomState(seed).rand(6)
    for drawn in every_route(client, seed, "numpy-legacy", "uniform", 6):
        assert_same(drawn, expected)


@pytest.mark.parametrize("seed", [1700000000123, -1, 2**32])
def test_a_seed_that_jax_reads_in_two_ways_is_refused_with_both(client, cli, seed):
    high, low = divmod(seed % 2**64, 2**32)
    forms = rf"seed: .* give {low} for its default, or the key \[{high}, {low}\] for jax_enable_x64"
    for attempt in (Generator, State, client.seed, lambda n, s: client.bits(1, seed=n, stream=s)):
        with pytest.raises(tensorand.InvalidArgumentError, match=forms):
            attempt(seed, "jax")
    assert f"[{high}, {low}]" in cli.error("seed", "--stream=jax", "--", seed)
    assert Generator(low, "jax").state == State.from_jax(jax.random.key(seed))
    with jax.enable_x64():
        key = jax.random.key(seed)
    for drawn in every_route(client, [high, low], "jax", "uniform", 6):
        assert_same(drawn, jax.random.uniform(key, (6,)))


@pytest.mark.parametrize("seed", [[7, 3, 1], 2**127])
def test_the_command_line_takes_them_too(cli, client, seed):
    cli("seed", seed, "--stream=numpy")
    drawn = cli.raw("draw", "uniform", "--shape=3", f"--seed={seed}", "--stream=numpy", "--out=-")
    assert drawn == client.uniform(3).tobytes() == np.random.default_rng(seed).random(3).tobytes()


@pytest.mark.parametrize(
    ("seed", "stream"),
    [
        ([7, 3], "native"),
        ([7, 3, 1], "jax"),
        ([], "numpy-legacy"),
        ([2**32], "numpy-legacy"),
        ([1, -1], "numpy"),
        (-1, "numpy"),
        ([1.5], "numpy"),
        (range(10**12), "numpy"),
    ],
)
def test_other_seeds_are_refused(seed, stream):
    with refused("seed: "):
        Generator(seed, stream)


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.random.default_rng(42),
        lambda: np.random.default_rng(2**127 + 1).spawn(3)[2],
        lambda: np.random.default_rng([7, 0]),
        lambda: np.random.default_rng(np.random.SeedSequence(5, spawn_key=[2**40], pool_size=8)),
    ],
)
def test_numpy_goes_on_spawning_from_a_state(client, make):
    theirs, state = make(), State.from_numpy(make())
    for _epoch in range(3):
        client.set_state(State.from_json(state.to_json()))
        assert_same(client.uniform(3), theirs.random(3))
        ours = client.get_state().to_numpy()
        assert_same(ours.spawn(1)[0].random(3), theirs.spawn(1)[0].random(3))
        state = State.from_numpy(ours)
    assert len(state.to_framework()) == 40


@pytest.mark.parametrize("seed", [42, 2**127, [1, 2, 3, 4, 5]])
def test_so_it_does_from_a_seed_of_ours(seed):
    ours, theirs = Generator(seed, "numpy"), np.random.default_rng(seed)
    ours.uniform(5)
    assert_same(ours.state.to_numpy().spawn(1)[0].random(3), theirs.spawn(1)[0].random(3))


def test_a_state_whose_seed_sequence_is_unknown_draws_but_cannot_spawn():
    theirs = np.random.default_rng(42)
    ours = pickle.loads(pickle.dumps(State.from_numpy(theirs.bit_generator.state).to_numpy()))
    assert ours.random() == theirs.random()
    with pytest.raises(TypeError, match="spawn"):
        ours.spawn(1)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_paddles_unconfirmed_complex_uniform_is_refused(dtype):
    generator = Generator(1, "paddle-gpu:a100")
    with refused("dtype: Paddle's complex uniform on a GPU is known only with an op seed"):
        generator.uniform(3, dtype=dtype)
    assert generator.uniform(3, dtype=dtype, op_seed=5).size == 3
    assert generator.state.offset == 0


def test_a_variant_of_a_card_that_is_not_in_the_table_is_refused():
    with refused('stream: "nvidia a100-sxm-64gb" is not a known variant of a100'):
        Generator(1, "torch-cuda:NVIDIA A100-SXM-64GB")

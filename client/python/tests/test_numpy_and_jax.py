"""NumPy's and JAX's own numbers and states, and NumPy running on ours."""

import copy
import json
import pickle

import jax
import ml_dtypes
import numpy as np
import pytest
import tensorand
from scipy import stats
from tensorand.numpy import BitGenerator

from client.python.tests.checks import assert_same, refused


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_a_numpy_generator_is_taken_over_and_handed_back(make):
    theirs, reference = make(5), make(5)
    for one in (theirs, reference):
        one.normal(size=3), one.permutation(6)
    ours = tensorand.Generator(tensorand.State.from_numpy(theirs))
    assert_same(ours.uniform(5, dtype="float64"), reference.random(5))
    assert_same(ours.permutation(50), reference.permutation(50))
    assert_same(ours.state.to_numpy().normal(size=9), reference.normal(size=9))


def test_numpys_global_generator_is_the_legacy_stream():
    np.random.seed(3)
    state = tensorand.State.from_numpy(np.random)
    expected = np.random.randint(10, size=8)
    for generator in (tensorand.Generator(state), tensorand.Generator(3, "numpy-legacy")):
        assert_same(generator.randint(8, high=10), expected)


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_poisson_is_numpys_at_any_rate(make):
    theirs = make(5)
    ours = tensorand.Generator(tensorand.State.from_numpy(theirs))
    # Above about 10**11, a logarithm's last bit decides some rejections.
    spread = 10 ** np.random.default_rng(0).uniform(-3, 18.9, 1_000_000)
    for rate in (0.0, 3.5, 10.0, 1e15, spread):
        assert_same(ours.poisson(spread.shape, rate), theirs.poisson(rate, spread.shape))
    for rate in (-1.0, 1e19, [1.0, np.nan]):
        with refused("rate"):
            ours.poisson(2, rate)
    assert ours.state.to_framework() == tensorand.State.from_numpy(theirs).to_framework()


def test_a_server_is_sent_every_rate_that_decides_where_its_state_goes(either):
    either.seed(5, stream="numpy")
    theirs, part = np.random.default_rng(5), np.s_[90:]
    rate = np.random.default_rng(0).uniform(0, 50, (100, 100))
    spec = tensorand.spec.poisson(rate=rate, select=part)
    assert_same(either.draw(spec), theirs.poisson(rate)[part])
    assert_same(either.batch([spec])[0], theirs.poisson(rate)[part])
    assert_same(either.poisson(rate=rate, local=True), theirs.poisson(rate))
    recipe = either.reserve(tensorand.spec.poisson(rate=rate))
    expanded = either.expand(recipe, operands={"rate": rate}, select=part)
    assert_same(expanded, theirs.poisson(rate)[part])
    assert_same(either.uniform(3), theirs.random(3))
    own = either.poisson(rate=rate, seed=5, stream="numpy", local=True)
    assert_same(own, np.random.default_rng(5).poisson(rate))


def test_other_engines_and_keys_are_refused():
    for other in (np.random.Philox(1), np.random.Generator(np.random.MT19937(1)), 7):
        with refused("source"):
            tensorand.State.from_numpy(other)
    for key in (jax.random.key(0, impl="rbg"), jax.random.split(jax.random.key(0)), "0"):
        with refused("key"):
            tensorand.State.from_jax(key)
    for convert in (tensorand.State(1).to_numpy, tensorand.State(1).to_jax):
        with refused("stream"):
            convert()
    with refused("seed"):
        tensorand.Generator(2**32, "numpy-legacy")


def test_a_far_slice_is_where_numpy_jumps_to():
    generator, words = tensorand.Generator(9, "numpy"), 2**50
    far = generator.uniform(words + 5, dtype="float64", select=np.s_[words:])
    theirs = np.random.Generator(np.random.PCG64(9).advance(words))
    assert_same(far, theirs.random(5))
    assert_same(generator.uniform(3, dtype="float64"), theirs.random(3))


def test_a_twister_jumps_to_where_it_would_have_stepped():
    count, theirs = 30_000_001, np.random.RandomState(9)
    generator = tensorand.Generator(9, "numpy-legacy")
    assert_same(
        generator.bits(count, dtype="uint32"), theirs._bit_generator.random_raw(count).astype("u4")
    )
    assert generator.state.to_framework() == tensorand.State.from_numpy(theirs).to_framework()


@pytest.mark.parametrize("stream", ["torch-cpu", "paddle-cpu", "numpy", "numpy-legacy"])
def test_one_long_jump_is_many_short_ones(stream):
    once, often = (tensorand.Generator(4, stream) for _ in range(2))
    recipe = once.reserve(tensorand.spec.uniform(64 * 3_000_001))
    for _ in range(63):
        often.reserve(tensorand.spec.uniform(3_000_001))
    assert_same(often.uniform(3_000_001), tensorand.expand(recipe, select=np.s_[-3_000_001:]))
    assert once.state == often.state


def test_jaxs_keys_can_be_followed(client):
    key, ours = jax.random.key(42), tensorand.Generator(42, "jax")
    assert ours.state == tensorand.State.from_jax(jax.random.PRNGKey(42))
    theirs = jax.random.fold_in(jax.random.split(key, 3)[2], 2**32 - 1)
    child = ours.split(3)[2].fold_in(2**32 - 1)
    assert child.state == tensorand.State.from_jax(theirs)
    for _ in range(3):
        following = child.state.to_jax()
        assert_same(child.uniform((2, 3)), jax.random.uniform(following, (2, 3)))
    client.seed(42, stream="jax")
    served = client.bits(4, dtype="uint32", index=client.fork_state(5))
    assert_same(served, jax.random.bits(jax.random.fold_in(key, 5), (4,)))
    with refused("stream"):
        tensorand.Generator(1).split()


@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "float8_e5m2", "uint16", "uint32", "uint64"])
def test_narrow_and_unsigned_dtypes_reach_pytorch(torch, client, dtype):
    drawn = client.randint(50, high=8, dtype=dtype, seed=1)
    assert drawn.dtype == np.dtype(getattr(ml_dtypes, dtype, dtype))
    expected = client.randint(50, high=8, seed=1).tolist()
    assert torch.from_dlpack(drawn).double().tolist() == expected
    out = torch.empty(50, dtype=getattr(torch, dtype))
    assert tensorand.Generator(1).randint(high=8, out=out).double().tolist() == expected


@pytest.mark.parametrize("stream", ["native", "jax", "numpy"])
def test_a_bit_generator_reads_the_words_of_one_draw(client, stream):
    client.seed(7, stream=stream)
    expected = tensorand.Generator(7, stream).bits(5000, dtype="uint64")
    for source in (tensorand.Generator(7, stream), client):
        assert_same(BitGenerator(source).random_raw(5000), expected)
        assert BitGenerator(source).random_raw() not in expected


def test_on_the_numpy_stream_it_gives_default_rngs_numbers():
    ours = np.random.Generator(BitGenerator(tensorand.Generator(7, "numpy")))
    for draw in (
        lambda rng: rng.integers(9, size=3),
        lambda rng: rng.zipf(2, 9),
        lambda rng: rng.random(3, "f4"),
    ):
        theirs = np.random.default_rng(7)
        assert_same(draw(copy.deepcopy(ours)), draw(theirs))


def test_a_bit_generator_resumes_exactly():
    rng = np.random.Generator(BitGenerator(tensorand.Generator(7)))
    rng.random(3001, "f4"), rng.spawn(2)  # Half of a word is left.
    restored = np.random.Generator(BitGenerator(tensorand.Generator(1)))
    restored.bit_generator.state = json.loads(json.dumps(rng.bit_generator.state))
    copies = [restored, pickle.loads(pickle.dumps(rng)), copy.deepcopy(rng)]
    values, child = rng.random(5000, "f4"), rng.spawn(1)[0].random(3)
    for one in copies:
        assert_same(one.random(5000, "f4"), values)
        assert_same(one.spawn(1)[0].random(3), child)
    with refused("state"):
        restored.bit_generator.state = np.random.PCG64(1).state


def test_spawned_children_all_differ():
    source = tensorand.Generator(7)
    parents = [BitGenerator(source), BitGenerator(source)]
    children = [child for parent in parents * 2 for child in parent.spawn(20)]
    family = [*parents, *children, *children[0].spawn(20)]
    assert len({one.random_raw() for one in family}) == len(family)


def test_scipy_runs_on_it():
    def sample():
        rng = np.random.Generator(BitGenerator(tensorand.Generator(7)))
        return stats.t(5).rvs(20_000, random_state=rng), stats.qmc.Sobol(2, rng=rng).random(4)

    for first, again in zip(sample(), sample(), strict=True):
        assert_same(first, again)
    assert stats.kstest(sample()[0], stats.t(5).cdf).pvalue > 1e-4

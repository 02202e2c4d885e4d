"""The ordinary calls of NumPy and of `random`, made here and there."""

import array
import collections
import pickle
import random

import numpy as np
import pytest
import tensorand
from tensorand import Generator, State

from client.python.tests.checks import assert_same, refused

MANY = (100_000,)
P = np.arange(1, 11) / 55
COLUMN, ROW = np.linspace(0.2, 40, 900)[:, None], np.array([0.3, 1.0, 7.5])
TABLE = np.arange(60).reshape(3, 4, 5)

each_numpy = pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])

# A draw of ours with its parameters, and NumPy's name if it has another.
DRAWS = [
    ("normal", (0.0, 1.0)),
    ("normal", (COLUMN, ROW)),
    ("uniform", (COLUMN, COLUMN + ROW)),
    ("log_normal", (ROW, COLUMN), "lognormal"),
    ("gumbel", (COLUMN, ROW)),
    ("laplace", (1.5, 2.0)),
    ("gamma", (0.3, 2.0)),
    ("gamma", (COLUMN, ROW)),
    ("beta", (0.001, 0.002)),
    ("beta", (COLUMN, ROW)),
    ("poisson", (COLUMN * ROW,)),
    ("geometric", (ROW / 8,)),
    ("binomial", (1000, 0.3)),
    ("binomial", (np.arange(900)[:, None], ROW / 8)),
]


def following(theirs):
    return Generator(State.from_numpy(theirs))


@each_numpy
def test_each_distribution_is_numpys(make):
    theirs = make(5)
    ours = following(theirs)
    for name, parameters, *own in DRAWS:
        shape = np.broadcast_shapes(*map(np.shape, parameters), (1,))
        shape = MANY if shape == (1,) else shape
        expected = getattr(theirs, *own or [name])(*parameters, size=shape)
        assert_same(getattr(ours, name)(shape, *parameters), expected)
    assert_same(ours.exponential(MANY, 1 / 4), theirs.exponential(4, MANY))
    assert_same(ours.gamma(MANY, 1, 49.0), theirs.exponential(49.0, MANY))
    assert_same(ours.cauchy(1001), theirs.standard_cauchy(1001))
    assert_same(ours.dirichlet((900, 3), ROW), theirs.dirichlet(ROW, 900))
    assert_same(ours.dirichlet((900, 3), ROW / 99), theirs.dirichlet(ROW / 99, 900))
    assert_same(ours.multinomial((900, 10), 500, P), theirs.multinomial(500, P, 900))
    assert_same(ours.multinomial(n=9, p=[0.5, 0, 0.5]), theirs.multinomial(9, [0.5, 0, 0.5]))
    assert_same(ours.normal(3), theirs.normal(size=3))


@each_numpy
@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64"])
def test_each_integer_has_its_own_bounds(make, dtype):
    theirs = make(5)
    ours, integers = following(theirs), getattr(theirs, "integers", None) or theirs.randint
    low, high = np.array([0, 10, 200]), np.array([5, 11, 256])
    assert_same(
        ours.randint((999, 3), low, high, dtype=dtype), integers(low, high, (999, 3), dtype)
    )
    for kind, bounds in (("bool", [1, 1, 0]), (dtype, [0, 11, 200])):
        with refused("high"):
            ours.randint(3, bounds, [2, 1, 2] if kind == "bool" else high, dtype=kind)
    assert_same(ours.uniform(3), theirs.random(3))


def test_each_row_of_a_multinomial_has_its_own_trials_and_probabilities():
    n, p = np.array([[0], [7], [7000]]), np.array([[[0.2, 0.8]], [[0.5, 0.5]]])
    expected = np.random.default_rng(5).multinomial(n[:, 0], p)
    assert_same(Generator(5, "numpy").multinomial(n=n, p=p), expected)


CHOICES = [
    ((5,), {}),
    ((5, (2, 3)), {}),
    ((["a", "bc"],), {}),
    ((list("abcdefghij"), 4, False), {}),
    ((10, (2, 2), False, P), {}),
    ((10, 10, False, P**40 / sum(P**40)), {}),
    ((np.arange(10) * 0.5, MANY), {"p": P}),
    ((10,), {"p": list(P)}),
    ((1, 3), {"p": [1.0]}),
    ((20_000, 400, False), {}),
    ((20_000, 401, False), {}),
    ((20_000, 20_000, False), {}),
    ((0, 0), {}),
]
GENERATORS_CHOICES = [
    ((TABLE, 2), {"axis": -1, "replace": False}),
    ((TABLE,), {"axis": 1}),
    ((2**63 - 1, 5000, False), {}),
    ((20_000, 1000, False), {"shuffle": False}),
    ((20_000, 1001, False), {"shuffle": False}),
]


@each_numpy
def test_choice_takes_numpys_arguments(make):
    theirs = make(5)
    ours = following(theirs)
    for arguments, keywords in CHOICES + GENERATORS_CHOICES * (make is np.random.default_rng):
        chosen, expected = (one.choice(*arguments, **keywords) for one in (ours, theirs))
        assert type(chosen) is type(expected)
        assert_same(chosen, expected)
    assert_same(ours.uniform(3), theirs.random(3))


@each_numpy
def test_shuffle_changes_arrays_and_lists_in_place(make):
    theirs = make(5)
    ours = following(theirs)
    for items in (
        lambda: np.arange(5000),
        lambda: TABLE.copy().T[::2],
        lambda: np.zeros((4, 0)),
        lambda: np.ma.masked_greater(np.arange(9), 6),
        lambda: list("abcdef"),
        lambda: collections.deque(range(9)),
        lambda: array.array("i", range(9)),
    ):
        ours.shuffle(mine := items())
        theirs.shuffle(expected := items())
        assert repr(mine) == repr(expected)
        assert_same(ours.uniform(3), theirs.random(3))


def test_a_server_chooses_and_shuffles_too(client):
    client.seed(5, stream="numpy")
    theirs, table = np.random.default_rng(5), TABLE.copy()
    client.shuffle(table, axis=-1)
    assert_same(table, theirs.permutation(TABLE, axis=-1))
    for keywords in ({}, {"p": P}):
        assert_same(
            client.choice(10, 4, False, **keywords), theirs.choice(10, 4, False, **keywords)
        )


def test_a_native_sample_is_the_beginning_of_a_permutation():
    for n in (9, 256, 257, 100_000):
        assert_same(Generator(5).choice(n, 9, replace=False), Generator(5).permutation(n)[:9])
    far = Generator(5).sample(1000, 2**62)
    assert len(set(far.tolist())) == 1000
    assert 2**61 < far.max() < 2**62


@pytest.mark.parametrize(
    ("stream", "cause", "call"),
    [
        ("numpy", "size", lambda one: one.choice(3, 4, replace=False)),
        ("numpy", "size", lambda one: one.choice([], 1)),
        ("numpy", "size", lambda one: one.choice(10, (-1, -1), p=P)),
        ("numpy", "p:", lambda one: one.choice(3, p=P)),
        ("numpy", "axis", lambda one: one.choice(TABLE, axis=3)),
        ("numpy", "a:", lambda one: one.choice(2.5)),
        ("numpy", "weights", lambda one: one.choice(3, 2, False, [1.0, 0, 0])),
        ("numpy", "weights", lambda one: one.choice(2, p=[1e308, 1e308])),
        ("numpy", "x:", lambda one: one.shuffle((1, 2))),
        ("numpy", "x:", lambda one: one.shuffle(np.broadcast_to(ROW, (2, 3)))),
        ("numpy", "axis", lambda one: one.shuffle([1, 2], axis=1)),
        ("numpy", "shape: in the argument order", lambda one: one.sample(range(9), 3)),
        ("numpy", "n:", lambda one: one.sample(4, 3)),
        ("numpy", "dtype", lambda one: one.sample(4, 129, dtype="int8")),
        ("numpy", "shape", lambda one: one.sample(2**22 + 1, 2**40)),
        ("numpy", "p: is required", lambda one: one.multinomial(20, P)),
        ("numpy", "p:", lambda one: one.multinomial(n=5, p=[0.6, 0.6, 0])),
        ("numpy", "p:", lambda one: one.multinomial(4, 5, 0.5)),
        ("numpy", "n:", lambda one: one.multinomial(2, [5, 6], [0.5, 0.5])),
        ("numpy", "high", lambda one: one.uniform(2, [0.0, 5.0], [1.0, 4.0])),
        ("numpy", "label", lambda one: one.fork("spawn:01")),
        ("numpy-legacy", "n:", lambda one: one.sample(1, 2**32 + 1)),
        ("numpy-legacy", "n:", lambda one: one.binomial(1, 2**53 + 1, 1e-16)),
        ("numpy-legacy", "p:", lambda one: one.geometric(1, 1e-17)),
        ("numpy-legacy", "concentration", lambda one: one.dirichlet(2, [0.0, 1.0])),
        ("python", "replace", lambda one: one.choice(10, 2, False, P)),
        ("python", "stream", lambda one: one.spawn(1)),
        ("native", "distribution", lambda one: one.multinomial(2, 5, 0.5)),
        ("native", "n:", lambda one: one.sample(1, 2**62 + 1)),
    ],
)
def test_a_refusal_names_its_cause_and_moves_nothing(stream, cause, call):
    generator = Generator(5, stream)
    with refused(cause):
        call(generator)
    assert generator.state == Generator(5, stream).state


@pytest.mark.parametrize(
    "seed", [7, 2**64 - 1, 2**100, [1, 2, 3], np.random.SeedSequence(7, pool_size=6)], ids=str
)
def test_spawn_gives_numpys_children(seed):
    theirs = np.random.default_rng(seed)
    is_sequence = isinstance(seed, np.random.SeedSequence)
    ours = following(theirs) if is_sequence else Generator(seed, "numpy")
    fork = ours.fork("a").state
    for _ in range(2):
        assert_same(ours.normal(3), theirs.normal(size=3))
        for child, expected in zip(ours.spawn(2), theirs.spawn(2), strict=True):
            assert_same(child.uniform(3), expected.random(3))
            assert_same(child.spawn(2)[1].uniform(3), expected.spawn(2)[1].random(3))
        ours = pickle.loads(pickle.dumps(ours))
    assert ours.fork("a").state == fork
    assert ours.state.to_numpy().spawn(1)[0].random() == theirs.spawn(1)[0].random()


def test_a_server_and_the_command_line_spawn_by_a_label(client, cli):
    expected = np.random.default_rng(7).spawn(3)[2].random(4)
    client.seed(7, stream="numpy")
    client.normal(9)
    assert_same(client.uniform(4, index=client.fork_state("spawn:2")), expected)
    flags = ["--shape=4", "--seed=7", "--stream=numpy", "--label=spawn:2", "--out=-"]
    assert cli.raw("draw", "uniform", *flags) == expected.tobytes()


def test_a_state_without_a_seed_sequence_does_not_spawn():
    bare = following(np.random.PCG64(7).state)
    with refused("label", tensorand.FailedPreconditionError):
        bare.spawn(1)


@pytest.mark.parametrize("seed", [0, 42, -42, 2**32, 2**64, -(2**200), "", "é", b"\0a"], ids=repr)
def test_python_is_seeded_as_random_is(seed, cli):
    expected = random.Random(seed).random()
    assert Generator(seed, "python").uniform(()) == expected
    if isinstance(seed, int) and abs(seed) < 2**128:
        flags = ["--shape=1", f"--seed={seed}", "--stream=python", "--out=-"]
        assert cli.raw("draw", "uniform", *flags) == np.float64(expected).tobytes()


def test_a_python_generator_is_taken_over_and_handed_back():
    theirs, names = random.Random(5), list("abcdefghij")
    theirs.gauss(0, 1)  # It keeps a second value.
    ours = Generator(State.from_random(theirs))
    assert ours.normal(MANY, 1, 2).tolist() == [theirs.gauss(1, 2) for _ in range(*MANY)]
    assert ours.choice(names) == theirs.choice(names)
    assert ours.choice(names, 9, p=P).tolist() == theirs.choices(names, P, k=9)
    assert ours.choice(names, 10, replace=False).tolist() == theirs.sample(names, 10)
    widest = ours.randint(9, high=2**64, dtype="uint64")
    assert widest.tolist() == [theirs.randrange(2**64) for _ in range(9)]
    ours.shuffle(mine := names.copy())
    theirs.shuffle(names)
    assert mine == names
    assert ours.state.to_random().getstate() == theirs.getstate()
    for other in (random.SystemRandom(), np.random.default_rng(1), (2, (), None)):
        with refused("source"):
            State.from_random(other)


@pytest.mark.parametrize("n", [1, 5, 40])
def test_a_binomial_at_the_end_of_a_counts_share_is_rounded_as_numpys(n):
    counts = set()
    for seed in range(100):
        # With this p, the seed's first fraction is the probability of no success.
        p = 1 - np.random.default_rng(seed).random() ** (1 / n)
        for near in p + np.spacing(p) * np.arange(-40, 41, 8):
            expected = np.random.default_rng(seed).binomial(n, near, 3)
            drawn = tensorand.Generator(seed, "numpy").binomial((3,), n, near)
            assert drawn.tolist() == expected.tolist()
            counts.add(int(expected[0]))
    assert {0, 1} <= counts

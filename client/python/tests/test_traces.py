"""Traces of NumPy and `random`: they see every difference, and change nothing."""

import copy
import inspect
import itertools
import pickle
import random
import secrets
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction  # noqa: F401 - for the calls that are text
from random import random as imported_before

import numpy as np
import pytest
import scipy.stats
import tensorand.numpy

from client.python.tests.traces import diff, draws_in, found, printed, traced


@pytest.fixture(autouse=True)
def global_states():
    states = random.getstate(), np.random.get_state()
    yield
    random.setstate(states[0])
    np.random.set_state(states[1])


@pytest.fixture
def compared(tmp_path):
    def compare(first, second, *flags):
        for name, program in (("a", first), ("b", second)):
            with traced(tmp_path / name):
                program()
        return diff(tmp_path / "a", tmp_path / "b", *flags)

    return compare


def made_before(seed, generator=np.random.default_rng()):  # noqa: B008
    generator.bit_generator.state = np.random.PCG64(seed).state
    generator.random()


SEEDED = {
    "numpy": lambda seed: (np.random.seed(seed), np.random.rand(3)),
    "ranf": lambda seed: (np.random.seed(seed), np.random.ranf()),
    "RandomState": lambda seed: np.random.RandomState(seed).shuffle([1, 2, 3]),
    "default_rng": lambda seed: np.random.default_rng(seed).normal(),
    "Philox": lambda seed: np.random.Generator(np.random.Philox(seed)).bytes(3),
    "spawned": lambda seed: np.random.default_rng(seed).spawn(1)[0].integers(5),
    "pickled": lambda seed: pickle.loads(pickle.dumps(np.random.default_rng(seed))).random(),
    "scipy": lambda seed: scipy.stats.norm.rvs(size=2, random_state=seed),
    "random": lambda seed: (random.seed(seed), random.choice("abc")),
    "Random": lambda seed: random.Random(seed).gauss(0, 1),
    "imported before": lambda seed: (random.seed(seed), imported_before()),
    "made before": made_before,
}


@pytest.mark.parametrize("name", SEEDED)
def test_another_seed_is_found_and_named(name, compared):
    program = SEEDED[name]
    same = compared(lambda: program(1), lambda: program(1))
    assert (same["same"], same["equal_draws"]) == (True, 1)
    (finding,) = compared(lambda: program(1), lambda: program(2))["findings"]
    if name != "made before":
        assert finding["causes"] == {"seed": "The seed is 1 in A, and 2 in B."}
    assert finding["a"]["site"]["line"].startswith(__file__) != (name == "scipy")


def test_a_generator_with_no_seed_is_named(compared):
    report = compared(*[lambda: np.random.default_rng().random()] * 2)
    assert found(report) == [("values", "no seed")]


def test_a_spare_normal_and_an_unseen_draw_count(compared):
    def legacy(spare):
        generator = np.random.RandomState(1)
        generator.set_state((*generator.get_state()[:3], spare, 0.5))
        generator.normal()

    def raw(count):
        generator = np.random.default_rng(1)
        generator.bit_generator.random_raw(count)
        generator.random()

    assert found(compared(lambda: legacy(0), lambda: legacy(1))) == [("values", "position")]
    assert found(compared(lambda: raw(1), lambda: raw(2))) == [("values", "position")]


WEIGHTS = np.arange(1, 21) / 210
# The calls in a row draw alike, and no two rows do.
NUMPY_CALLS = [
    ["g.random(3)", "g.uniform(0, 1.0, 3)", "g.uniform(size=(3,), low=-0.0)"],
    ["g.random(3, np.float32)", "g.random(out=np.empty(3, 'f4'), dtype='float32')"],
    ["g.random()", "g.uniform()"],
    ["g.random(dtype='f4')"],
    ["g.random(4)"],
    ["g.uniform(0, 2, 3)"],
    ["g.normal(1, 2)", "g.normal(scale=np.float32(2), loc=1)"],
    ["g.normal(2, 1)"],
    ["g.normal(WEIGHTS)", "g.normal(WEIGHTS.tolist(), size=20)"],
    ["g.normal(WEIGHTS[::-1])"],
    ["g.integers(5)", "g.integers(0, 5)", "g.integers(0, 4, endpoint=True)"],
    ["g.integers(6)"],
    ["g.integers([5, 6])"],
    ["g.integers(2**64, dtype=np.uint64)"],
    ["g.choice(20, 3)", "g.choice(WEIGHTS, size=[3])"],
    ["g.choice(20, 3, False)"],
    ["g.choice(20, 3, p=WEIGHTS)"],
    ["g.choice(20, 3, p=WEIGHTS[::-1])"],
    ["g.permutation(3)", "g.shuffle(['a', {}, None])", "g.permutation(np.ones((3, 2)))"],
    ["g.permutation(np.ones((3, 2)), axis=1)"],
    ["g.permuted(np.ones((3, 2)), axis=1)"],
    ["g.laplace(0, 1)"],
    ["g.laplace(0, 2)"],
    ["g.standard_exponential(method='inv')"],
    ["g.standard_exponential(method='zig')"],
    ["g.multivariate_normal([0, 0], np.eye(2))"],
    ["g.multivariate_normal([0, 0], 2 * np.eye(2))"],
    ["g.dirichlet([1, np.inf])"],
]
RANDOM_CALLS = [
    ["g.random()", "g.uniform(0, 1)", "g.uniform(b=1.0, a=0)"],
    ["g.uniform(0, 2)"],
    ["g.uniform(0, Fraction(1, 3))"],
    ["g.uniform(0, Fraction(1, 7))"],
    ["g.randrange(10**5000)"],
    ["g.randrange(0, 10, 2)"],
    ["g.getrandbits(5)"],
    ["g.sample(range(20), 3)", "g.sample(list(WEIGHTS), k=3)"],
    ["g.sample(range(21), 3)"],
    ["g.choices(range(20), WEIGHTS)"],
    ["g.choices(range(20), WEIGHTS[::-1])"],
    ["g.choices(range(20), iter(WEIGHTS))", "g.choices(range(20), iter(WEIGHTS))"],
    ["g.shuffle([1, 2, 3])"],
]


@pytest.mark.parametrize(
    ("make", "rows"), [(np.random.default_rng, NUMPY_CALLS), (random.Random, RANDOM_CALLS)]
)
def test_calls_have_one_text_if_they_draw_alike_and_give_what_they_gave(make, rows, tmp_path):
    def results():
        return [eval(call, globals(), {"g": make(1)}) for row in rows for call in row]

    plain = results()
    with traced(tmp_path / "trace"):
        np.testing.assert_equal(results(), plain)
    texts = (str(one["draw"]) for one in draws_in(tmp_path / "trace"))
    by_row = [set(itertools.islice(texts, len(row))) for row in rows]
    assert [len(one) for one in by_row] == [1] * len(rows)
    assert len(set.union(*by_row)) == len(rows)
    assert next(texts, None) is None


class Mine(random.Random):
    def random(self):
        return super().random() / 2


def habits():
    np.random.seed(1)
    random.seed(1)
    generator, legacy, plain = np.random.default_rng(1), np.random.RandomState(1), random.Random(1)
    methods = [generator.random, legacy.rand, plain.random, np.random.rand, random.random]
    with pytest.raises(ValueError, match="scale < 0") as refusal:
        generator.normal(0, -1)
    return [
        [type(one) for one in (generator, legacy, plain)],
        pickle.dumps([generator, legacy, plain, *methods]),
        [one() for one in (*methods, *copy.deepcopy(methods), *map(copy.copy, methods), *methods)],
        [(one.__name__, one.__doc__, one.__module__, inspect.ismethod(one)) for one in methods],
        [one.__self__ is np.random.mtrand._rand for one in methods],
        [{one: 1}[one] for one in methods] + [generator.random == generator.random],
        str(inspect.signature(plain.sample)) + repr(generator)[:16] + str(refusal.value),
        [Mine(1).randrange(10**6), random.Random.random(plain)],
        scipy.stats.gamma.rvs(2, size=2).tolist(),
        scipy.stats.qmc.Sobol(2, seed=generator).random(2).tolist(),
        np.random.Generator(tensorand.numpy.BitGenerator(tensorand.Generator(1)))
        .normal(size=2)
        .tolist(),
    ]


def test_a_traced_program_behaves_as_before_and_nothing_stays_behind(tmp_path):
    owners = [random, np.random, random.Random, np.random.Generator, np.random.RandomState]
    plain = habits()
    members, table = [dict(vars(one)) for one in owners], {random.random: 1, np.random.rand: 2}
    with traced(tmp_path / "trace"):
        assert habits() == plain
        assert (table[random.random], table[np.random.rand]) == (1, 2)
        kept = random.random
    for owner, before in zip(owners, members, strict=True):
        assert {key: id(one) for key, one in vars(owner).items()} == {
            key: id(one) for key, one in before.items()
        }
    size = (tmp_path / "trace").stat().st_size
    assert 0 <= kept() < 1
    assert (tmp_path / "trace").stat().st_size == size


def test_secrets_and_temporary_names_are_not_traced_and_no_draws_are_an_error(tmp_path):
    with traced(tmp_path / "trace"), tempfile.TemporaryDirectory():
        secrets.choice("abc")
    with pytest.raises(tensorand.InvalidArgumentError, match="have no draws"):
        printed(tmp_path / "trace", tmp_path / "trace")


def test_data_is_not_seen_and_the_report_says_so(tmp_path):
    for name, data in (("a", [1, 2, 3]), ("b", [3, 1, 2])):
        with traced(tmp_path / name):
            random.Random(1).shuffle(data)
    status, text = printed(tmp_path / "a", tmp_path / "b")
    assert status == 0
    assert "cannot see:\n  - the data and its order" in text


def test_a_pools_threads_may_take_other_turns_but_the_main_one_may_not(compared):
    def directly(seeds):
        for seed in seeds:
            random.Random(seed).random()

    def in_threads(seeds):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(directly, seeds).result()

    assert "turns" in compared(lambda: in_threads([1, 2]), lambda: in_threads([2, 1]))["cannot_see"]
    (finding,) = compared(lambda: in_threads([1, 2]), lambda: in_threads([3, 1]))["findings"]
    assert (finding["index_a"], finding["causes"]) == (
        1,
        {"seed": "The seed is 2 in A, and 3 in B."},
    )
    assert not compared(lambda: directly([1, 2]), lambda: directly([2, 1]))["same"]


def test_threads_that_get_each_others_draws_differ(compared):
    def in_turn(names):
        generator = random.Random(1)
        for name in names:
            thread = threading.Thread(target=generator.random, name=name)
            thread.start()
            thread.join()

    assert compared(lambda: in_turn("ab"), lambda: in_turn("ab"))["same"]
    assert found(compared(lambda: in_turn("ab"), lambda: in_turn("ba"))) == [("swapped", "race")]


def test_libraries_are_compared_apart_and_can_be_ignored(compared):
    first, second = SEEDED["numpy"], SEEDED["random"]
    assert compared(lambda: (first(1), second(1)), lambda: (second(1), first(1)))["same"]
    runs = (lambda: (first(1), second(1)), lambda: (first(2), second(1)))
    report = compared(*runs, "--ignore=numpy")
    assert report["same"]
    assert report["cannot_see"]["ignored"] == "the 2 draws that were left out"


def test_draws_that_go_to_each_others_names_differ_but_new_names_do_not(compared):
    def first(generator):
        query = generator.random(3)
        key = generator.random(3)
        return query, key

    def swapped(generator):
        key = generator.random(3)
        query = generator.random(3)
        return query, key

    def renamed(generator):
        key = generator.random(3)
        value = generator.random(3)
        return key, value

    a, b, c = (lambda f=f: f(np.random.default_rng(1)) for f in (first, swapped, renamed))
    assert found(compared(a, b)) == [("swapped", "order")]
    assert compared(a, c)["same"]


CHILDREN = """
import multiprocessing
import joblib, numpy as np

def draw(generator):
    return generator.random()

if __name__ == "__main__":
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(pool.map(draw, np.random.default_rng(1).spawn(4), 1))
    import scipy.stats
    print(joblib.Parallel(2)(map(joblib.delayed(draw), np.random.default_rng(1).spawn(4))))
"""


def test_a_program_with_no_framework_and_no_stream_is_traced_in_its_children(tmp_path):
    (program := tmp_path / "program.py").write_text(CHILDREN)
    run = [sys.executable, "-m", "tensorand", "run", f"--trace={tmp_path / 'trace'}", program]
    done = subprocess.run(run, capture_output=True, text=True, check=True)
    expected = [one.random() for one in np.random.default_rng(1).spawn(4)]
    assert (done.stdout, done.stderr) == (f"{expected}\n" * 3, "")
    processes = [one["process"].split()[0] for one in draws_in(tmp_path / "trace")]
    assert processes == ["pool"] * 8 + ["subprocess"] * 4
    assert diff(tmp_path / "trace", tmp_path / "trace")["equal_draws"] == 12

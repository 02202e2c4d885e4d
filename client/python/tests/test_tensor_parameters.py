"""Parameters that vary by element, and the refusal of bad ones."""

import numpy as np
import pytest
import tensorand
from tensorand.v1 import tensor_pb2

from client.python.tests.checks import assert_same, refused

RANGES = {
    "uniform": {"low": (-3, 0), "high": (1, 4)},
    "normal": {"mean": (-3, 3), "std": (0, 2)},
    "truncated_normal": {"mean": (-1, 1), "std": (0.5, 2), "low": (-3, -1), "high": (1, 3)},
    "randint": {"low": (-9, 0), "high": (1, 999)},
    "bernoulli": {"p": (0, 1)},
    "dropout": {"p": (0, 1)},
    "exponential": {"rate": (0.1, 9)},
    "gamma": {"concentration": (0, 4), "scale": (0, 3)},
    "beta": {"a": (0.1, 3), "b": (0.1, 3)},
    "poisson": {"rate": (0, 30)},
    "binomial": {"n": (0, 90), "p": (0, 1)},
    "log_normal": {"mean": (-3, 3), "std": (0, 2)},
    "gumbel": {"loc": (-3, 3), "scale": (0, 2)},
    "laplace": {"loc": (-3, 3), "scale": (0, 2)},
    "cauchy": {"loc": (-3, 3), "scale": (0, 2)},
    "geometric": {"p": (0.01, 1)},
}
SHAPE = (3, 5, 7)


def made_up(rng, name, shape=SHAPE):
    """Each parameter lacks some of the dimensions."""
    parameters = {}
    for key, ends in RANGES[name].items():
        own = [size if rng.random() < 0.6 else 1 for size in shape][rng.integers(len(shape)) :]
        parameters[key] = (rng.integers if name == "randint" or key == "n" else rng.uniform)(
            *ends, own
        )
    return parameters


@pytest.mark.parametrize("name", RANGES)
def test_an_element_is_that_of_a_draw_with_its_own_numbers(name):
    rng = np.random.default_rng(1)
    for seed in range(4):
        parameters = made_up(rng, name)
        drawn = getattr(tensorand.Generator(seed), name)(SHAPE, **parameters)
        for index in np.ndindex(SHAPE):
            own = {
                key: np.broadcast_to(one, SHAPE)[index].item() for key, one in parameters.items()
            }
            assert drawn[index] == getattr(tensorand.Generator(seed), name)(SHAPE, **own)[index]


def selections(rng, shape):
    starts = [rng.integers(size) for size in shape]
    box = tuple(
        slice(start, rng.integers(start, size) + 1)
        for start, size in zip(starts, shape, strict=True)
    )
    rows, points = rng.integers(shape[0], size=4), [rng.integers(size, size=9) for size in shape]
    return [(box, box), (rows, rows), (tensorand.Coo(points), tuple(points))]


@pytest.mark.parametrize("name", [*RANGES, "dirichlet", "categorical", "race"])
def test_a_selection_is_part_of_the_whole(client, local, name):
    rng, shape = np.random.default_rng(2), (9, 40, 33)
    for seed in range(3):
        if name in RANGES:
            parameters = made_up(rng, name, shape)
        elif name == "dirichlet":
            parameters = {"concentration": rng.uniform(0, 3, shape[seed:])}
        else:
            parameters = {"weights": rng.random((*shape[seed:2], 50)), "replace": name != "race"}
        draw = getattr(client, name.replace("race", "categorical"))
        whole = draw(shape, seed=seed, **parameters)
        for select, index in selections(rng, shape):
            assert_same(
                draw(shape, seed=seed, select=select, local=local, **parameters), whole[index]
            )
        assert_same(draw(shape, seed=seed, layout="column-major", local=local, **parameters), whole)


@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16"])
@pytest.mark.parametrize("length", [1, 2, 3, 8, 17, 128, 129])
def test_dirichlet_rows_that_are_alike_equal_those_given_one_by_one(dtype, length):
    rng = np.random.default_rng(length)
    for choices in ([0], [0, 1e-300, 0.01, 0.9], [0, 0.3, 1, 7], [1, 2.5, 1e30]):
        row = rng.choice(choices, length)
        shape = (rng.integers(33, 1500), length)
        draws = [
            tensorand.Generator(5).dirichlet(shape, concentration, dtype=dtype)
            for concentration in (row, np.broadcast_to(row, shape))
        ]
        assert_same(*draws)


@pytest.mark.parametrize("name", [*RANGES, "dirichlet", "categorical", "race"])
def test_a_gpu_gives_the_same_bytes(client, gpu, name):
    rng, shape = np.random.default_rng(3), (9, 300, 133)
    for seed in range(3):
        if name in RANGES:
            parameters = made_up(rng, name, shape)
        elif name == "dirichlet":
            parameters = {"concentration": rng.uniform(0, 3, shape[seed:])}
        else:
            parameters = {"weights": rng.random((*shape[seed:2], 150)), "replace": name != "race"}
        draw = getattr(client, name.replace("race", "categorical"))
        for select in [None, *(pair[0] for pair in selections(rng, shape))]:
            options = {"seed": seed, "select": select, **parameters}
            assert_same(
                draw(shape, run_on=gpu, no_fallback=True, **options), draw(shape, **options)
            )


def test_only_the_selected_part_of_a_parameter_is_sent(client):
    rate = np.random.default_rng(0).uniform(0, 50, (3000, 1000))  # above the limit on a request
    with pytest.raises(tensorand.ResourceExhaustedError):
        client.poisson(rate=rate)
    part = client.poisson(rate=rate, select=np.s_[10:20])
    assert_same(part, tensorand.Generator(7).poisson(rate=rate)[10:20])
    assert_same(client.poisson(rate=rate, local=True, seed=7)[10:20], part)


def test_a_recipe_pins_its_parameters_and_refuses_others(client):
    rate = np.arange(1.0, 13).reshape(3, 4)
    drawn = client.poisson(rate=rate)
    recipe = tensorand.Recipe.from_json(drawn.info.recipe.to_json())
    assert "data" not in recipe.to_json()
    for expand in (tensorand.expand, client.expand):
        assert_same(
            expand(recipe, operands={"rate": rate.astype("f4")}, select=np.s_[1:]), drawn[1:]
        )
        for other in (None, {"rate": rate[::-1]}, {"rate": rate.reshape(4, 3)}, {"rate": 3.0}):
            with pytest.raises(tensorand.InvalidArgumentError, match="rate"):
                expand(recipe, operands=other)


def test_a_request_id_belongs_to_its_parameters(client):
    first = client.poisson(rate=[1, 20], request_id="once")
    assert_same(client.poisson(rate=[1, 20], request_id="once"), first)
    with pytest.raises(tensorand.AlreadyExistsError):
        client.poisson(rate=[1, 21], request_id="once")


def test_any_librarys_tensor_is_a_parameter(torch):
    import jax.numpy as jnp

    expected = tensorand.Generator(1).gamma(concentration=[0.5, 2.0])
    learnt = torch.tensor([0.5, 2.0], dtype=torch.bfloat16, requires_grad=True)
    for given in (learnt, jnp.array([0.5, 2.0]), np.array([2.0, 0.5], ">f2")[::-1]):
        assert_same(tensorand.Generator(1).gamma(concentration=given), expected)


BAD = [
    ("gamma", {}, "concentration"),
    ("gamma", {"concentration": -1}, "concentration"),
    ("gamma", {"concentration": [1, np.nan, 2]}, "concentration"),
    ("gamma", {"concentration": 1, "scale": 1e38}, "scale"),
    ("gamma", {"concentration": [1, 2]}, "concentration"),
    ("gamma", {"concentration": ["a", "b", "c"]}, "concentration"),
    ("beta", {"a": 1, "b": 0}, "b"),
    ("beta", {"a": [1, np.inf, 1], "b": 1}, "a"),
    ("poisson", {"rate": 1e19}, "rate"),
    ("poisson", {"rate": [1, 2, 200], "dtype": "int8"}, "rate"),
    ("binomial", {"n": -1}, "n"),
    ("binomial", {"n": [1, 2, 200], "dtype": "int8"}, "n"),
    ("binomial", {"n": [1.5, 2, 3]}, "n"),
    ("binomial", {"n": 3, "p": [0, 1, 1.1]}, "p"),
    ("log_normal", {"std": 30}, "std"),
    ("gumbel", {"scale": -1}, "scale"),
    ("laplace", {"loc": np.inf}, "loc"),
    ("cauchy", {"scale": 1e30}, "scale"),
    ("geometric", {"p": 0}, "p"),
    ("geometric", {"p": 0.01, "dtype": "int8"}, "p"),
    ("uniform", {"low": [0, 2, 0], "high": [1, 1, 3]}, "high"),
    ("randint", {"low": [0, 5, 0], "high": 5}, "high"),
    ("normal", {"std": [1, -1, 1]}, "std"),
    ("normal", {"std": [1, 1e4, 1], "dtype": "float16"}, "std"),
    ("normal", {"std": [1, 2, 3], "seed": 1, "stream": "torch-cpu"}, "std"),
    ("dirichlet", {"concentration": [1, -1, 1]}, "concentration"),
    ("categorical", {"weights": [0, 0]}, "weights"),
    ("categorical", {"weights": [1, -1]}, "weights"),
    ("categorical", {"weights": [1, 0, 1], "replace": False}, "weights"),
    ("categorical", {"weights": np.ones(300), "dtype": "uint8"}, "dtype"),
]


@pytest.mark.parametrize(("name", "parameters", "field"), BAD)
def test_a_bad_parameter_is_refused_by_name_and_moves_nothing(client, name, parameters, field):
    generator = tensorand.Generator(7)
    for source in (client, generator):
        with refused(field):
            getattr(source, name)((2, 3), **parameters)
    assert client.get_state().offset == generator.state.offset == 0


ODD_REALS = [0, -0.0, 5e-324, 1e-40, 0.5, 1, 3, 1e9, 1e39, 1e308, -1, np.inf, -np.inf, np.nan]
ODD_INTEGERS = [0, 1, -1, 7, 256, 2**31, 2**53, 2**63 - 1, -(2**63)]


@pytest.mark.filterwarnings("ignore::tensorand.HabitWarning")
@pytest.mark.parametrize("name", [*RANGES, "dirichlet", "categorical"])
def test_odd_values_in_every_dtype_give_the_same_tensor_or_refusal_here_and_on_a_server(
    client, name
):
    rng = np.random.default_rng(4)
    keys = RANGES.get(name) or ["concentration" if name == "dirichlet" else "weights"]

    def outcome(source, **options):
        try:
            return getattr(source, name)((2, 2), seed=1, **options).tobytes()
        except tensorand.Error:
            return None

    outcomes = []
    for dtype in [one.removeprefix("DTYPE_").lower() for one in tensor_pb2.DType.keys()[1:]]:
        for tame in [made_up(rng, name, (2, 2)) if name in RANGES else {}, *[None] * 8]:
            options = tame or {
                key: rng.choice(ODD_INTEGERS if name == "randint" or key == "n" else ODD_REALS, 2)
                for key in keys
            }
            outcomes.append(outcome(client, dtype=dtype, **options))
            assert outcome(tensorand.Generator(), dtype=dtype, **options) == outcomes[-1]
    assert None in outcomes
    assert any(outcomes)
    assert client.uniform(3).size == 3


@pytest.mark.parametrize("shape", [None, 2])
def test_a_parameter_of_too_many_dimensions_is_refused_by_name(shape):
    with pytest.raises(tensorand.InvalidArgumentError, match="mean: shape: rank 40"):
        tensorand.Generator(1).normal(shape, mean=np.ones([1] * 39 + [2]))

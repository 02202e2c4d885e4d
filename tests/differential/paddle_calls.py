"""Makes up the parameters of Paddle's operators. A list runs along the last dimension."""

import math

import numpy as np

from tests.differential.calls import usual_parameters

_LONGEST_LIST = 300


def _probability(rng):
    return rng.choice([0.0, 1.0, 0.5, round(rng.random(), 4), 10 ** rng.uniform(-9, 0)])


def _concentration(rng):
    return rng.choice([0.0, 1.0, round(rng.uniform(0, 5), 3), 10 ** rng.uniform(-3, 6)])


def _rate(rng):
    return rng.choice(
        [0.0, 12.0, round(rng.uniform(0, 30), 3), rng.uniform(0, 300), 10 ** rng.uniform(-3, 9.3)]
    )


def _trials(rng):
    return rng.choice([0, 1, rng.randint(2, 200), round(10 ** rng.uniform(0, 12))])


_MAY_BE_TENSORS = {
    "bernoulli": {"p": _probability},
    "gamma": {"concentration": _concentration},
    "dirichlet": {"concentration": _concentration},
    "poisson": {"rate": _rate},
    "binomial": {"n": _trials, "p": _probability},
}


def _categorical(rng, shape):
    size = rng.choice([1, 2, rng.randint(1, _LONGEST_LIST)])
    weights = [rng.choice([0.0, 1.0, round(rng.uniform(0, 9), 3)]) for _ in range(size - 1)]
    weights.insert(rng.randrange(size), 0.5)
    rows, samples = math.prod(shape[:-1]), shape[-1] if shape else 1
    replace = rng.random() < 0.5
    if not replace:
        samples = min(samples, rng.choice([1, np.count_nonzero(weights)]))
    return {"shape": [rows, max(int(samples), 1)], "weights": weights, "replace": replace}


def parameters(rng, call):
    op, shape = call["op"], call["shape"]
    if op == "categorical":
        return _categorical(rng, shape)
    if op == "dropout" and rng.random() < 0.2:
        return {"p": rng.choice([0.0, 1.0])}
    if op not in _MAY_BE_TENSORS:
        return usual_parameters(rng, op, call["dtype"], "int32")
    if op == "dirichlet" and not shape:
        shape = [1]
    chosen = {"shape": shape}
    for name, make in _MAY_BE_TENSORS[op].items():
        is_list = shape and 0 < shape[-1] < _LONGEST_LIST and rng.random() < 0.6
        chosen[name] = [make(rng) for _ in range(shape[-1])] if is_list else make(rng)
    return chosen

"""Parameters for NumPy's calls, on both sides of each point where it changes its method."""

import math

from tests.differential import calls

# Where the values in a row are drawn together.
_BY_ROW = ("dirichlet", "multinomial")


def _concentration(rng):
    return rng.choice([1.0, 0.5, 2.5, rng.random(), 10 ** rng.uniform(-4, 6)])


def _shifted(rng):
    return {"loc": rng.choice([0.0, rng.uniform(-9, 9)]), "scale": rng.choice([1.0, rng.random()])}


def _beta(rng):
    tiny = 10 ** rng.uniform(-200, -2)
    a, b = rng.choice([(tiny, tiny * 3), *[(_concentration(rng), _concentration(rng))] * 4])
    return {"a": a, "b": b}


def _trials(rng, most_bits):
    return rng.choice([0, 1, 20, 61, 300, 1000, rng.getrandbits(rng.randint(1, most_bits))])


def _probability(rng):
    return rng.choice([0.0, 1.0, 0.5, rng.random(), rng.random(), 10 ** rng.uniform(-19, 0)])


def _weights(rng, count):
    """They sum to 1, and the first is not 0."""
    power = rng.choice([0, 1, 1, 20])
    weights = [rng.random() ** power * (i == 0 or rng.random() < 0.9) for i in range(count)]
    total = math.fsum(weights)
    return [weight / total for weight in weights]


def _numbers(rng, call, legacy):
    """For one element."""
    match call["op"]:
        case "log-normal":
            return {"mean": rng.uniform(-5, 5), "std": rng.choice([1.0, rng.uniform(0, 9)])}
        case "gumbel" | "laplace" | "cauchy":
            return _shifted(rng)
        case "gamma":
            concentration = rng.choice([0.0, *[_concentration(rng)] * 9])
            return {"concentration": concentration, "scale": rng.choice([1.0, rng.uniform(0, 9)])}
        case "beta":
            return _beta(rng)
        case "poisson":
            rates = [0.0, 10.0, rng.uniform(0, 30), 10 ** rng.uniform(-3, 18.9)]
            return {"rate": rng.choice(rates)}
        case "geometric":
            least = -15.9 if legacy else -17
            return {"p": rng.choice([1.0, 1 / 3, 1 - rng.random(), 10 ** rng.uniform(least, 0)])}
        case "binomial":
            return {"n": _trials(rng, 53 if legacy else 63), "p": _probability(rng)}
        case _:
            return calls.usual_parameters(rng, call["op"], call["dtype"], "int64")


def _row(rng, call, legacy):
    length = call["shape"][-1]
    if call["op"] == "multinomial":
        return {"n": _trials(rng, 53 if legacy else 63), "p": _weights(rng, length)}
    small = rng.random() < 0.3
    shares = [rng.uniform(0.01, 0.1) if small else 0.1 + _concentration(rng) for _ in range(length)]
    return {"concentration": [share * (legacy or rng.random() < 0.9) for share in shares]}


def _categorical(rng, call, may_refuse_repeats):
    size = math.prod(call["shape"])
    weights = _weights(rng, rng.choice([1, 2, 7, 100, 127]))
    if not may_refuse_repeats or rng.random() < 0.5:
        return {"weights": weights, "replace": True}
    most = sum(weight > 0 for weight in weights)
    return {"weights": weights, "replace": False, "shape": [min(size, rng.randint(1, most))]}


def _sample(rng, call, legacy):
    most = min(calls.EXACT[call["dtype"]][1], 300_000 if legacy else 2**63 - 1)
    # RandomState shuffles even for an empty sample, where no draw of ours moves a state.
    size = min(max(math.prod(call["shape"]), int(legacy)), most)
    sizes = [size, size + 1, 3 * size + 21, 20 * size, 50 * size, 10_001, rng.getrandbits(62)]
    n = min(max(size, rng.choice(sizes)), most)
    return {"n": n, "shuffle": rng.random() < 0.5, "shape": [size]}


def parameters(rng, call, stream):
    """A list runs along the last dimension."""
    legacy, shape = stream == "numpy-legacy", call["shape"]
    if call["op"] == "categorical":
        return _categorical(rng, call, stream != "python")
    if call["op"] == "sample":
        return _sample(rng, call, legacy)
    if call["op"] in _BY_ROW:
        length = min(shape[-1] or 1, 50) if shape else 1
        shape = [math.prod(shape) // length, length]
        return {"shape": shape, **_row(rng, call | {"shape": shape}, legacy)}
    if not (shape and 0 < shape[-1] < 300 and rng.random() < 0.6):
        return _numbers(rng, call, legacy)
    columns = [_numbers(rng, call, legacy) for _ in range(shape[-1])]
    return {name: [column[name] for column in columns] for name in columns[0]}

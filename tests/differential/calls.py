"""Makes up calls. A call is a dict with the keys of a draw in tests/vectors."""

import math

FLOATS = ["float16", "bfloat16", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
INTEGERS = ["int8", "uint8", "int16", "int32", "int64"]
UNSIGNED = ["uint16", "uint32", "uint64"]

# The integers that each dtype holds exactly, as a half-open range.
EXACT = {
    "bool": (0, 2),
    **{f"uint{bits}": (0, 2**bits) for bits in (8, 16, 32, 64)},
    **{f"int{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1)) for bits in (8, 16, 32, 64)},
    **{name: (-(2**bits), 2**bits + 1) for name, bits in zip(FLOATS, (11, 8, 24, 53), strict=True)},
}

# Where the frameworks, or our tiles, change what they do.
_EDGES = [0, 1, 2, 7, 8, 15, 16, 17, 255, 256, 257, 312, 624, 1023, 1024, 1027, 2047, 2048, 2049]


def make_seed(rng, bits):
    return rng.choice([0, 1, 42, rng.getrandbits(31), rng.getrandbits(32), rng.getrandbits(bits)])


def make_op_seed(rng):
    return rng.choice([0, 0, 0, 1, -1, 2**31 - 1, -(2**31), rng.randrange(-(2**31), 2**31)])


def make_shape(rng, most):
    kind = rng.random()
    if kind < 0.05:
        return rng.choice([[], [0, 3]])
    if kind < 0.35:
        return [min(most, rng.choice(_EDGES))]
    size = round(most ** rng.random())
    rows = rng.randint(1, math.isqrt(size))
    return rng.choice([[size], [rows, size // rows]])


def make_slice(rng, shape):
    ends = [sorted(rng.randint(0, size) for _ in range(2)) for size in shape]
    return ",".join(f"{start}:{stop}" for start, stop in ends)


def _uniform(rng):
    low = round(rng.uniform(-9, 9), 3)
    width = rng.choice([0, 1e-3, 0.1, 1, 7.3, 1000])
    low, high = rng.choice([(0.0, 1.0), (-1.0, 1.0), (-0.05, 0.0), *[(low, low + width)] * 3])
    return {"low": low, "high": high}


def _normal(rng):
    mean = rng.choice([0.0, round(rng.uniform(-5, 5), 3)])
    return {"mean": mean, "std": rng.choice([1.0, 0.02, 0.0, round(rng.uniform(0, 30), 3)])}


def _randint(rng, dtype, widest):
    least = max(EXACT[dtype][0], EXACT[widest][0])
    end = min(EXACT[dtype][1], EXACT[widest][1] - 1)
    sizes = [1, 2, 10, 2**28 - 1, 2**28, 2**32, end - least, rng.randint(1, end - least)]
    size = min(rng.choice(sizes), end - least)
    low = rng.choice([min(max(0, least), end - size), rng.randint(least, end - size)])
    return {"low": low, "high": low + size}


def _truncated_normal(rng):
    mean, std = rng.choice([(0.0, 1.0), (0.0, 0.02), (round(rng.uniform(-2, 2), 3), 0.7)])
    # The last four hold too little of the normal, so PyTorch samples them another way.
    a, b = rng.choice([(-2, 2), (-100, 100), (0, 3), (-0.3, 0.4), (1, 3), (-4, -2), (0.6, 0.9)])
    return {"mean": mean, "std": std, "low": mean + a * std, "high": mean + b * std}


_PARAMETERS = {
    "uniform": _uniform,
    "normal": _normal,
    "truncated-normal": _truncated_normal,
    "bernoulli": lambda rng: {"p": rng.choice([0.0, 1.0, 0.5, rng.random()])},
    "permutation": lambda _: {},
    "bits": lambda _: {},
    "exponential": lambda rng: {"rate": rng.choice([1.0, 0.5, round(rng.uniform(0.1, 9), 3)])},
    "dropout": lambda rng: {"p": rng.choice([0.1, 0.5, round(rng.uniform(0.01, 0.99), 3)])},
}


def usual_parameters(rng, op, dtype, widest_bounds):
    return _randint(rng, dtype, widest_bounds) if op == "randint" else _PARAMETERS[op](rng)


def make_call(rng, peer, op, dtype, shape=None):
    if shape is None:
        shape = rng.choice(peer.shapes) if peer.shapes else make_shape(rng, peer.most_elements)
    if op == "permutation":
        shape = [min(math.prod(shape), EXACT[dtype][1] - 1)]
    call = {"op": op, "dtype": dtype, "shape": shape}
    call |= peer.parameters(rng, call)
    if peer.takes_op_seed(op, dtype) and (op_seed := make_op_seed(rng)):
        call["op_seed"] = op_seed
    elif peer.stream.startswith("paddle-gpu") and op == "uniform" and dtype in COMPLEX:
        call["op_seed"] = 1  # It is refused without one.
    if call["shape"] and rng.random() < 0.25:
        call["slice"] = make_slice(rng, call["shape"])
    return call

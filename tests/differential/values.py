"""Tensors as bytes, and how closely ours must match a framework's."""

import hashlib

import numpy as np

from tests.differential.calls import COMPLEX

_EPSILON = {"float16": 2.0**-10, "bfloat16": 2.0**-7, "float32": 2.0**-23, "float64": 2.0**-52}


def scalar_dtype(dtype):
    return dict(zip(COMPLEX, ("float32", "float64"), strict=True)).get(dtype, dtype)


def index_of(call):
    ranges = call["slice"].split(",") if "slice" in call else []
    return tuple(slice(*map(int, text.split(":"))) for text in ranges)


def decode(data, dtype):
    if dtype == "bfloat16":
        return (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).view(np.float32)
    return np.frombuffer(data, "uint8" if dtype == "bool" else scalar_dtype(dtype))


def _std(call):
    """The greatest of any element."""
    if call["op"] == "gamma":
        return float(np.max(np.sqrt(call["concentration"]) * call["scale"]))
    return float(np.max(call["std"] if "std" in call else np.reciprocal(call["rate"])))


def deviation(call, ours, theirs):
    """The largest difference beyond one step of the dtype, in standard deviations."""
    a, b = (decode(data, call["dtype"]).astype(np.float64) for data in (ours, theirs))
    dtype = scalar_dtype(call["dtype"])
    step = np.maximum(np.abs(b) * _EPSILON[dtype], 2.0**-24 if dtype == "float16" else 0)
    return float(np.max(np.abs(a - b) - step, initial=0)) / (_std(call) or 1)


def first_difference(call, ours, theirs):
    if len(ours) != len(theirs):
        return f"{len(ours)} bytes, not {len(theirs)}"
    a, b = (decode(data, call["dtype"]) for data in (ours, theirs))
    (places,) = np.nonzero((a != b) | (np.signbit(a) != np.signbit(b)))
    return f"{len(places)} scalars differ; {places[0]} is {a[places[0]]}, not {b[places[0]]}"


def _for_json(value):
    if isinstance(value, list):
        return [_for_json(item) for item in value]
    return str(value) if type(value) is int and abs(value) > 2**53 else value


def as_vector(call, data, peer):
    """The call with what it gave, as a draw in tests/vectors."""
    draw = {key: _for_json(value) for key, value in call.items()}
    draw["sha256"] = hashlib.sha256(data).hexdigest()
    draw["head"] = decode(data, call["dtype"])[:4].tolist()
    if (allowed := peer.tolerance(call)) is not None:
        step = _EPSILON[scalar_dtype(call["dtype"])] * max(map(abs, draw["head"]), default=0)
        draw |= {
            "atol": allowed * _std(call) + step,
            "hash_binds": "gpu" if peer.on_gpu else "libm",
        }
    elif call["op"] in peer.hardware_ops:
        draw["hash_binds"] = "hardware"
    return draw

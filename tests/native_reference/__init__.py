"""The `native` stream as docs/native-stream.md defines it, slowly, without the kernels' code."""

import functools
import hashlib
import json
import math
import struct

import ml_dtypes
import numpy as np

from tests.native_reference import basic, counts, gammas
from tests.native_reference.arithmetic import FORMATS, Draw, Scalars, Words

DISTRIBUTIONS = {
    "uniform": basic.uniform,
    "randint": basic.randint,
    "normal": basic.normal,
    "truncated-normal": basic.truncated_normal,
    "bernoulli": basic.bernoulli,
    "permutation": basic.permutation,
    "sample": lambda words, draw: basic.permutation(words, {"shape": [draw["n"]]}),
    "exponential": basic.exponential,
    **dict.fromkeys(
        ["dropout", *(f"{kernel}-attention-dropout" for kernel in ("flash", "efficient", "cudnn"))],
        lambda words, draw: basic.bernoulli(words, {"p": 1 - draw["p"]}),
    ),
    "threshold": lambda words, draw: basic.uniform(words, draw | {"low": 0, "high": 1}),
    "bits": basic.bits,
    "log-normal": basic.log_normal,
    "gumbel": basic.shifted,
    "laplace": basic.shifted,
    "cauchy": basic.shifted,
    "slope": basic.uniform,
    "gamma": gammas.gamma,
    "beta": gammas.beta,
    "dirichlet": gammas.dirichlet,
    "poisson": counts.poisson,
    "binomial": counts.binomial,
    "geometric": counts.geometric,
    "categorical": counts.categorical,
}


def encode(value: float, dtype: str) -> bytes:
    if dtype not in FORMATS:
        return np.array(value, dtype).tobytes()
    rounded, size = FORMATS[dtype](value), FORMATS[dtype].size
    if hasattr(ml_dtypes, dtype):
        return np.array(rounded, getattr(ml_dtypes, dtype)).tobytes()
    return struct.pack("<" + {2: "e", 4: "f", 8: "d"}[size], rounded)


def scalars(words: Words, draw: Draw, parts: int) -> Scalars:
    """A parameter that is a list runs along the last dimension."""
    make = DISTRIBUTIONS[draw["op"]]
    lists = [key for key in draw.keys() - {"shape", "head"} if isinstance(draw[key], list)]
    if not lists or draw["op"] in ("dirichlet", "categorical"):
        return make(words, draw)

    @functools.cache
    def column(j: int) -> Scalars:
        return make(words, draw | {key: draw[key][j] for key in lists} | {"varies": True})

    return lambda i: column(i // parts % draw["shape"][-1])(i)


def sha256(seed: int, offset: int, draw: Draw) -> str:
    """Of a draw's bytes, or of a slice of its first dimension."""
    parts = 2 if draw["dtype"].startswith("complex") else 1
    scalar = scalars(Words(seed, offset), draw, parts)
    first, *rest = draw["shape"] or [1]
    ends = draw.get("slice", f"0:{first}").split(":")
    start, stop = (parts * math.prod(rest) * int(end) for end in ends)
    data = b"".join(encode(scalar(i), draw["dtype"]) for i in range(start, stop))
    return hashlib.sha256(data).hexdigest()


def with_hashes(line: str) -> str:
    """A line of vectors, none of them empty, with every hash worked out afresh."""
    case = json.loads(line)
    for offset, draw in enumerate(case["draws"]):
        draw["sha256"] = sha256(case["seed"], offset, draw)
    return json.dumps(case)

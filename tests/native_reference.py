"""The `native` stream as docs/native-stream.md defines it, slowly, and without the kernels' code.

`python -m tests.native_reference FILE` fills in the hashes of a file of vectors.
"""

import ctypes
import functools
import hashlib
import json
import math
import re
import struct
import sys
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

Draw = dict[str, Any]
Scalars = Callable[[int], float]

_PAGE = (Path(__file__).parents[1] / "docs/native-stream.md").read_text("utf-8")
_COEFFICIENTS = {
    name: [float.fromhex(word) if "x" in word else float(word) for word in words.split()]
    for name, words in re.findall(r"^(\w+):([^A-Z`]+)", _PAGE.split("```coefficients")[1], re.M)
}


@dataclass(frozen=True)
class Format:
    """A float type. Its values are held in Python's floats."""

    size: int
    precision: int
    least_exponent: int
    largest: float

    def __call__(self, x: float, rounding: Callable[[float], int] = round) -> float:
        step = max(math.frexp(x)[1] - self.precision, self.least_exponent)
        return math.copysign(math.ldexp(rounding(math.ldexp(x, -step)), step), x)

    def up(self, x: float) -> float:
        return self(x, math.ceil) + 0.0

    def down(self, x: float) -> float:
        return self(x, math.floor) + 0.0

    @functools.cached_property
    def fma(self) -> Callable[[float, float, float], float]:
        name, real = ("fma", ctypes.c_double) if self.size == 8 else ("fmaf", ctypes.c_float)
        return ctypes.CFUNCTYPE(real, real, real, real)((name, ctypes.CDLL("libm.so.6")))

    def polynomial(self, name: str, x: float) -> float:
        return functools.reduce(lambda total, c: self.fma(total, x, c), _COEFFICIENTS[name])


# A sum, product or root of float32s is right if it is taken in float64 and then rounded.
F32 = Format(4, 24, -149, float.fromhex("0x1.fffffep127"))
F64 = Format(8, 53, -1074, sys.float_info.max)
FORMATS = {
    "float16": Format(2, 11, -24, 65504.0),
    "bfloat16": Format(2, 8, -133, float.fromhex("0x1.fep127")),
    "float32": F32,
    "float64": F64,
    "complex64": F32,
    "complex128": F64,
}


def working_type(dtype: str) -> Format:
    return F64 if FORMATS[dtype] is F64 else F32


def recast(value: float, source: str, target: str) -> Any:
    return struct.unpack(target, struct.pack(source, value))[0]


def clamp(x: float, least: float, greatest: float) -> float:
    return least if x <= least else greatest if x > greatest else x


@functools.lru_cache(maxsize=256)
def philox(seed: int, low: int, high: int) -> int:
    (k1, k0), (c1, c0), (c3, c2) = (divmod(half, 2**32) for half in (seed, low, high))
    for _ in range(10):
        (high0, low0), (high1, low1) = (
            divmod(0xD2511F53 * c0, 2**32),
            divmod(0xCD9E8D57 * c2, 2**32),
        )
        c0, c1, c2, c3 = high1 ^ c1 ^ k0, low1, high0 ^ c3 ^ k1, low0
        k0, k1 = (k0 + 0x9E3779B9) % 2**32, (k1 + 0xBB67AE85) % 2**32
    return c0 | c1 << 32 | c2 << 64 | c3 << 96


@dataclass(frozen=True)
class Words:
    seed: int
    offset: int

    def word(self, size: int, i: int) -> int:
        block, shift = divmod(i * size, 128)
        return (philox(self.seed, block, self.offset) >> shift) & ((1 << size) - 1)

    def extra(self, i: int, attempt: int) -> int:
        return philox(self.seed, i, self.offset + (attempt << 48)) % 2**64


def open_unit(word: int) -> float:
    return (2 * (word >> 12) + 1) / 2**53


def signed(real: Format, word: int) -> float:
    if real is F32:
        return F32.fma(F32(recast(word, "I", "i")), 2**-31, 2**-32)
    return open_unit(2 * word % 2**64) * (-1 if word >= 2**63 else 1)


def minuslog(real: Format, x: float) -> float:
    if real is F32:
        e = (recast(x, "f", "i") - 0x3F3504F3) >> 23
        f = F32(1 - recast(recast(x, "f", "i") - e * 2**23, "i", "f"))
        g = F32.fma(F32(F32.polynomial("L32", f) * f), f, f)
        return F32.fma(e, -float.fromhex("0x1.62e430p-1"), g)
    e = (recast(x, "d", "q") - 0x3FE6A09E667F3BCD) >> 52
    f = recast(recast(x, "d", "q") - e * 2**52, "q", "d") - 1
    s = f / (2 + f)
    g = F64.fma(s, F64.fma(F64.polynomial("L64", s * s), s * s, -f), f)
    return -F64.fma(e, float.fromhex("0x1.62e42fefa39efp-1"), g)


def quantile32(p: float) -> float:
    root = F32(math.sqrt(minuslog(F32, F32.fma(-p, p, p))))
    return F32(F32(p - 0.5) * F32.polynomial("Q32", F32(root - 3)))


def quantile(c: float, t: float) -> float:
    if abs(c) <= 0.425:
        v = F64.fma(-c, c, 0.180625)
        return c * F64.polynomial("A", v) / F64.polynomial("B", v)
    r = math.sqrt(minuslog(F64, t))
    over, under, v = ("C", "D", r - 1.6) if r <= 5 else ("E", "F", r - 5)
    return math.copysign(F64.polynomial(over, v) / F64.polynomial(under, v), c)


def bisect(low: float, high: float, past: Callable[[float], bool]) -> float:
    x, y = recast(low, "d", "q"), recast(high, "d", "q")
    while y - x > 1:
        m = x + (y - x) // 2
        x, y = (x, m) if past(recast(m, "q", "d")) else (m, y)
    return float(recast(x, "q", "d"))


def centre_and_tail(z: float) -> tuple[float, float]:
    if abs(z) <= 1:
        centre = bisect(0, 0.5, lambda c: quantile(c, 0.5 - c) > abs(z))
        return centre, 0.5 - centre
    tail = bisect(2**-1022, 0.5, lambda t: quantile(0.5 - t, t) < abs(z)) if abs(z) < 37 else 0
    return 0.5 - tail, tail


def uniform(words: Words, draw: Draw) -> Scalars:
    low, high, dtype = draw["low"], draw["high"], FORMATS[draw["dtype"]]
    if low == high:
        return lambda _: dtype(low) + 0.0
    real, size = working_type(draw["dtype"]), 8 * dtype.size
    kept = {16: 16, 32: 24, 64: 53}[size]
    times, width = (2, high / 2 - low / 2) if high - low > real.largest else (1, high - low)
    limits = dtype.up(low), dtype.down(math.nextafter(high, low))

    def scalar(i: int) -> float:
        u = (words.word(size, i) >> (size - kept)) / 2**kept
        return clamp(real.fma(times * u, real(width), real(low)), *limits)

    return scalar


def randint(words: Words, draw: Draw) -> Scalars:
    low = int(draw["low"])
    n = int(draw["high"]) - low
    k = 32 if n <= 2**32 and 2**32 % n < 2**24 else 64

    def scalar(i: int) -> int:
        word, attempt = words.word(k, i), 1
        while word * n % 2**k < 2**k % n:
            word, attempt = words.extra(i, attempt) % 2**k, attempt + 1
        return low + (word * n >> k)

    return scalar


def normal(words: Words, draw: Draw) -> Scalars:
    real, is_complex = working_type(draw["dtype"]), draw["dtype"].startswith("complex")
    size, scale = 8 * real.size, real(draw["std"] * (1 if is_complex else math.sqrt(2)))

    def scalar(i: int) -> float:
        u, angle = signed(real, words.word(size, i & ~1)), words.word(size, i | 1)
        radius = real(real(math.sqrt(minuslog(real, abs(u)))) * math.copysign(scale, u))
        t = signed(real, angle)
        cosine = real.polynomial(f"C{size}", real(t * t))
        sine = real(t * real.polynomial(f"S{size}", real(t * t)))
        mean = 0.0 if is_complex and i % 2 else real(draw["mean"])
        return real.fma(radius, sine if (i + angle) % 2 else cosine, mean)

    return scalar


def truncated_normal(words: Words, draw: Draw) -> Scalars:
    dtype, mean, std = FORMATS[draw["dtype"]], draw["mean"], draw["std"]
    low, high = max(float(draw["low"]), -dtype.largest), min(float(draw["high"]), dtype.largest)
    limits = dtype.up(low), dtype.down(high)
    a, b = (low - mean) / std, (high - mean) / std
    (centre_a, tail_a), (centre_b, tail_b) = centre_and_tail(a), centre_and_tail(b)
    start = math.copysign(centre_a, a)
    inside = abs(tail_a - tail_b) if a > 1 or b < -1 else math.copysign(centre_b, b) - start
    below = F32(tail_a if a < 0 else 0.5 + centre_a)
    above = F32(tail_b if b > 0 else 0.5 + centre_b)

    def in_float32(i: int) -> float:
        u = signed(F32, words.word(32, i))
        z = quantile32(F32.fma(abs(u), F32(inside / 2), above if u < 0 else below))
        return clamp(F32.fma(z, math.copysign(F32(std), u), F32(mean)), *limits)

    def in_float64(i: int) -> float:
        u = open_unit(words.word(64, i))
        c = F64.fma(u, inside, start)
        t = F64.fma(u, inside, tail_a) if c < 0 else F64.fma(1 - u, inside, tail_b)
        return working_type(draw["dtype"])(clamp(F64.fma(quantile(c, t), std, mean), *limits))

    return in_float32 if inside >= 0.25 and dtype is not F64 else in_float64


def bernoulli(words: Words, draw: Draw) -> Scalars:
    bound = Fraction(draw["p"]) * 2**80
    return lambda i: int(words.word(16, i) * 2**64 + words.extra(i, 1) < bound)


def exponential(words: Words, draw: Draw) -> Scalars:
    real = working_type(draw["dtype"])

    def scalar(i: int) -> float:
        h = signed(real, words.word(8 * real.size, i)) / 2
        y = real(1 - h)
        x = minuslog(real, -h) if h < 0 else real(minuslog(real, y) + real(h - (1 - y)))
        return real(x * real(1 / draw["rate"]))

    return scalar


def permutation(words: Words, draw: Draw) -> Scalars:
    n: int = math.prod(draw["shape"])
    if n <= 256:
        table = [0] * n
        for m in range(1, n):
            j = words.word(64, 2 * m) * (m + 1) >> 64
            table[m] = table[j]
            table[j] = m
        return table.__getitem__

    k = (n - 1).bit_length() // 2
    rows = ((n - 1) >> k) + 1
    keys = [words.word(32, i) for i in range(24)]

    def mix(v: int, first_key: int) -> int:
        v = (v ^ keys[first_key]) * 0x9E3779B1 % 2**32
        v = ((v ^ v >> 15) + keys[first_key + 1]) * 0x85EBCA6B % 2**32
        return (v ^ v >> 13) * 0xC2B2AE35 % 2**32

    def scalar(v: int) -> int:
        row, column = divmod(v, 1 << k)
        for r in range(6):
            row = (row + (mix(column, 4 * r) * rows >> 32)) % rows
            column = (column + (mix(row, 4 * r + 2) >> (32 - k))) % (1 << k)
        v = (row << k) + column
        return v if v < n else scalar(v)

    return scalar


DISTRIBUTIONS = {
    "uniform": uniform,
    "randint": randint,
    "normal": normal,
    "truncated-normal": truncated_normal,
    "bernoulli": bernoulli,
    "permutation": permutation,
    "exponential": exponential,
    "dropout": lambda words, draw: bernoulli(words, {"p": 1 - draw["p"]}),
    "threshold": lambda words, draw: uniform(words, draw | {"low": 0, "high": 1}),
    "bits": lambda words, _: lambda i: recast(words.word(32, i), "I", "i"),
}


def encode(value: float, dtype: str) -> bytes:
    if dtype not in FORMATS:
        codes = {"bool": "?", "int8": "b", "uint8": "B", "int16": "h", "int32": "i", "int64": "q"}
        return struct.pack("<" + codes[dtype], value)
    rounded = FORMATS[dtype](value)
    if dtype == "bfloat16":
        return struct.pack("<f", rounded)[2:]
    return struct.pack("<" + {2: "e", 4: "f", 8: "d"}[FORMATS[dtype].size], rounded)


def sha256(seed: int, offset: int, draw: Draw) -> str:
    """Of a draw's bytes, or of a slice of them if the draw has one dimension."""
    scalar = DISTRIBUTIONS[draw["op"]](Words(seed, offset), draw)
    parts = 2 if draw["dtype"].startswith("complex") else 1
    whole = f"0:{math.prod(draw['shape'])}"
    start, stop = (parts * int(end) for end in draw.get("slice", whole).split(":"))
    data = b"".join(encode(scalar(i), draw["dtype"]) for i in range(start, stop))
    return hashlib.sha256(data).hexdigest()


def with_hashes(line: str) -> str:
    """A line of vectors, none of them empty, with every hash worked out afresh."""
    case = json.loads(line)
    for offset, draw in enumerate(case["draws"]):
        draw["sha256"] = sha256(case["seed"], offset, draw)
    return json.dumps(case)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text("".join(with_hashes(line) + "\n" for line in path.read_text().splitlines()))

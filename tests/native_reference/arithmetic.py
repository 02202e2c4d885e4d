"""The page's notation, words and functions."""

import ctypes
import functools
import math
import re
import struct
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Draw = dict[str, Any]
Scalars = Callable[[int], float]

_PAGE = (Path(__file__).parents[2] / "docs/native-stream.md").read_text("utf-8")
COEFFICIENTS = {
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

    def horner(self, coefficients: Iterable[float], x: float) -> float:
        return functools.reduce(lambda total, c: self.fma(total, x, c), map(self, coefficients))

    def polynomial(self, name: str, x: float) -> float:
        return self.horner(COEFFICIENTS[name], x)


# A sum, product or root of float32s is right if it is taken in float64 and then rounded.
F32 = Format(4, 24, -149, float.fromhex("0x1.fffffep127"))
F64 = Format(8, 53, -1074, sys.float_info.max)
FORMATS = {
    "float16": Format(2, 11, -24, 65504.0),
    "bfloat16": Format(2, 8, -133, float.fromhex("0x1.fep127")),
    "float8_e4m3fn": Format(1, 4, -9, 448.0),
    "float8_e5m2": Format(1, 3, -16, 57344.0),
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

    def word(self, size: int, i: int, attempt: int = 0) -> int:
        block, shift = divmod(i * size, 128)
        return (philox(self.seed, block, self.offset + (attempt << 48)) >> shift) % (1 << size)

    def attempts(self, size: int, each: int, i: int) -> Iterator[list[int]]:
        for attempt in range(2**16):
            yield [self.word(size, each * i + k, attempt) for k in range(each)]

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


def cosine_and_sine(real: Format, t: float) -> tuple[float, float]:
    size, square = 8 * real.size, real(t * t)
    return real.polynomial(f"C{size}", square), real(t * real.polynomial(f"S{size}", square))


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


def exp(real: Format, x: float) -> float:
    far, degree = (150, 7) if real is F32 else (1000, 13)
    ln2, rest = COEFFICIENTS[f"N{8 * real.size}"]
    x = clamp(x, -far, far)
    k = math.floor(real.fma(x, real(1 / math.log(2)), 0.5))
    r = real.fma(k, -rest, real.fma(k, -ln2, x))
    series = real.horner([1 / math.factorial(n) for n in range(degree, -1, -1)], r)
    return real(series * 2.0 ** (k // 2) * 2.0 ** (k - k // 2))


def standard_exponential(real: Format, word: int) -> float:
    h = signed(real, word) / 2
    y = real(1 - h)
    return minuslog(real, -h) if h < 0 else real(minuslog(real, y) + real(h - (1 - y)))


def standard_normal(real: Format, word: int) -> float:
    u = signed(real, word)
    p = abs(u) / 2
    return math.copysign(quantile32(p) if real is F32 else quantile(p - 0.5, p), u)

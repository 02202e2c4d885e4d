"""The distributions that never try again, and the integers."""

import math
from collections.abc import Callable
from fractions import Fraction

from tests.native_reference.arithmetic import (
    F32,
    F64,
    FORMATS,
    Draw,
    Scalars,
    Words,
    clamp,
    cosine_and_sine,
    exp,
    minuslog,
    open_unit,
    quantile,
    quantile32,
    recast,
    signed,
    standard_exponential,
    standard_normal,
    working_type,
)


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
    real, size = working_type(draw["dtype"]), max(8 * dtype.size, 16)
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
        word = words.extra(i, 65535) if k == 64 and draw.get("varies") else words.word(k, i)
        attempt = 1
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
        cosine, sine = cosine_and_sine(real, signed(real, angle))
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
        is_extra = dtype.size == 1 or (draw.get("varies") and dtype is not F64)
        u = open_unit(words.extra(i, 1) if is_extra else words.word(64, i))
        c = F64.fma(u, inside, start)
        t = F64.fma(u, inside, tail_a) if c < 0 else F64.fma(1 - u, inside, tail_b)
        return working_type(draw["dtype"])(clamp(F64.fma(quantile(c, t), std, mean), *limits))

    return in_float32 if inside >= 0.25 and dtype is not F64 else in_float64


def bernoulli(words: Words, draw: Draw) -> Scalars:
    bound = Fraction(draw["p"]) * 2**80
    return lambda i: int(words.word(16, i) * 2**64 + words.extra(i, 1) < bound)


def exponential(words: Words, draw: Draw) -> Scalars:
    real = working_type(draw["dtype"])
    mean = real(1 / draw["rate"])
    return lambda i: real(standard_exponential(real, words.word(8 * real.size, i)) * mean)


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


def bits(words: Words, draw: Draw) -> Scalars:
    if draw["dtype"] == "int32":
        return lambda i: recast(words.word(32, i), "I", "i")
    return lambda i: words.word(64 if draw["dtype"] == "uint64" else 32, i)


def log_normal(words: Words, draw: Draw) -> Scalars:
    real = working_type(draw["dtype"])
    far = 80 if real is F32 else 700
    outside = clamp(draw["mean"], -far, far) if draw["std"] < 1 else 0

    def scalar(i: int) -> float:
        z = standard_normal(real, words.word(8 * real.size, i))
        power = exp(real, real.fma(z, real(draw["std"]), real(draw["mean"] - outside)))
        return real(power * real(exp(F64, outside)))

    return scalar


def shifted(words: Words, draw: Draw) -> Scalars:
    real = working_type(draw["dtype"])

    def scalar(i: int) -> float:
        word = words.word(8 * real.size, i)
        if draw["op"] == "gumbel":
            z = minuslog(real, standard_exponential(real, word))
        elif draw["op"] == "cauchy":
            cosine, sine = cosine_and_sine(real, signed(real, word))
            z = real(cosine / sine if word % 2 else sine / cosine)
        else:
            z = math.copysign(minuslog(real, abs(signed(real, word))), signed(real, word))
        return real.fma(z, real(draw["scale"]), real(draw["loc"]))

    return scalar

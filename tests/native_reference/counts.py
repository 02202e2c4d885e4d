"""The Poisson, binomial, geometric and categorical distributions."""

import itertools
import math
from collections.abc import Callable

from tests.native_reference.arithmetic import (
    COEFFICIENTS,
    F64,
    Draw,
    Scalars,
    Words,
    exp,
    minuslog,
    open_unit,
    standard_exponential,
)

fma = F64.fma
STIRLING = [1 / 156, -691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12]


def log(x: float) -> float:
    return -minuslog(F64, x)


def decay(p: float) -> float:
    return minuslog(F64, 1 - p) + (p - (1 - (1 - p))) / (1 - p)


def log_mass(k: float, mean: float, excess: float) -> float:
    if k == 0:
        return -mean
    v = excess / (k + mean)
    if abs(v) < 0.17:
        deviance = fma(k * v * (v * v), F64.polynomial("L64", v * v), excess * v)
    else:
        deviance = fma(k, log(k / mean), -excess)
    error = (
        COEFFICIENTS["T"][int(k) - 1] if k <= 7 else 1 / k * F64.horner(STIRLING, 1 / k * (1 / k))
    )
    return fma(log(k * math.tau), -0.5, -deviance) - error


def search(words: Words, i: int, first_mass: float, ratio: Callable[[int], float]) -> int:
    for word, _ in words.attempts(64, 2, i):
        mass = total = first_mass
        for k in range(1, 49):
            if open_unit(word) < total:
                return k - 1
            mass *= ratio(k) * (1 / k)
            total += mass
    raise AssertionError


def reject(
    words: Words,
    i: int,
    hat: tuple[float, ...],
    limits: tuple[float, float],
    law: Callable[[float], float],
) -> int:
    a, b, centre, sure, height = hat
    for first, second in words.attempts(64, 2, i):
        u, v = open_unit(first) - 0.5, open_unit(second)
        e = 0.5 - abs(u)
        d = math.floor(fma(fma(a / e, 2, b), u, centre))
        if not limits[0] <= d <= limits[1]:
            continue
        if (e >= 0.07 and v <= sure) or log(v * height / (a / e / e + b)) <= law(float(d)):
            return d
    raise AssertionError


def reach(std: float) -> int:
    return math.floor(9.9 * std) + 48


def poisson(words: Words, draw: Draw) -> Scalars:
    rate = float(draw["rate"])
    if rate < 10:
        return lambda i: search(words, i, exp(F64, -rate), lambda _: rate)
    whole, std = math.floor(rate), math.sqrt(rate)
    b = fma(std, 2.53, 0.931)
    hat = (
        fma(b, 0.02483, -0.059),
        b,
        rate - whole + 0.43,
        0.9277 - 3.6224 / (b - 2),
        1.1239 + 1.1328 / (b - 3.4),
    )

    def law(d: float) -> float:
        return log_mass(whole + d, rate, d - (rate - whole))

    return lambda i: whole + reject(words, i, hat, (-min(whole, reach(std)), reach(std)), law)


def binomial(words: Words, draw: Draw) -> Scalars:
    n, p = float(int(draw["n"])), min(draw["p"], 1 - draw["p"])
    mean = n * p
    whole, std = math.floor(mean), math.sqrt(mean * (1 - p))

    def both(d: float) -> float:
        excess = d - (mean - whole)
        return log_mass(whole + d, mean, excess) + log_mass(n - whole - d, n - mean, -excess)

    def rarer(i: int) -> int:
        if mean < 10:
            first_mass = exp(F64, -n * decay(p))
            return search(words, i, first_mass, lambda k: (n + (1 - k)) * (p / (1 - p)))
        b = fma(std, 2.53, 1.15)
        hat = (
            fma(p, 0.01, fma(b, 0.0248, -0.0873)),
            b,
            mean - whole + 0.5,
            0.92 - 4.2 / b,
            (2.83 + 5.1 / b) * std,
        )
        peak = both(float(math.floor(mean - whole + p)))
        limits = -min(whole, reach(std)), min(n - whole, reach(std))
        return whole + reject(words, i, hat, limits, lambda d: both(d) - peak)

    return lambda i: int(draw["n"]) - rarer(i) if draw["p"] > 0.5 else rarer(i)


def geometric(words: Words, draw: Draw) -> Scalars:
    mean = 1 / decay(draw["p"]) if draw["p"] < 1 else 0
    return lambda i: 1 + math.floor(standard_exponential(F64, words.word(64, i)) * mean)


def categorical(words: Words, draw: Draw) -> Scalars:
    given, width = draw["weights"], draw["shape"][-1]
    weights = [max(weight / max(given), 2**-1000) if weight else 0 for weight in given]
    *sums, total = itertools.accumulate(weights)

    def with_replacement(i: int) -> int:
        return sum(part <= open_unit(words.word(64, i)) * total for part in sums)

    def without(i: int) -> int:
        row, place = divmod(i, width)
        times = [
            (standard_exponential(F64, words.word(64, row * len(weights) + j)) / weight, j)
            for j, weight in enumerate(weights)
            if weight
        ]
        return sorted(times)[place][1]

    return with_replacement if draw.get("replace", True) else without

"""Gamma, and the beta and Dirichlet distributions that are made of it."""

import math
from typing import NamedTuple

from tests.native_reference.arithmetic import (
    F32,
    F64,
    Draw,
    Format,
    Scalars,
    Words,
    exp,
    minuslog,
    standard_exponential,
    standard_normal,
    working_type,
)


class Candidate(NamedTuple):
    t: float
    spare: float

    def cubed(self, real: Format, m: float) -> float:
        t = self.t
        if t > -0.25:
            return real.fma(m, real(t * real.horner([1, 3, 3], t)), m)
        root = real(1 + t)
        return real(m * real(real(root * root) * root))


def huge(real: Format) -> float:
    return 1e30 if real is F32 else 1e300


def mode(a: float) -> float:
    return a + (2 / 3 if a < 1 else -1 / 3)


def propose(real: Format, a: float, first: int, second: int) -> Candidate | None:
    z = standard_normal(real, first)
    t = real(z * real(1 / (3 * math.sqrt(mode(a)))))
    if t <= -1:
        return None
    if abs(t) < 0.125:
        series = real.horner([1 / (3 * k) for k in range(10 if real is F32 else 19, 3, -1)], -t)
        bound = real(real(real(z * t) * real(z * t)) * series)
    else:
        excess = real.fma(t, real.horner([1 / 3, -0.5, 1], t), minuslog(real, real(1 + t)))
        bound = real(real(3 * min(mode(a), huge(real))) * excess)
    spare = real(standard_exponential(real, second) - bound)
    return Candidate(t, spare) if spare > 0 else None


def accepted(words: Words, real: Format, a: float, i: int) -> Candidate:
    tried = (propose(real, a, *pair) for pair in words.attempts(8 * real.size, 2, i))
    return next(candidate for candidate in tried if candidate)


def gamma(words: Words, draw: Draw) -> Scalars:
    real, a = working_type(draw["dtype"]), draw["concentration"]

    def scalar(i: int) -> float:
        if a == 0:
            return 0.0
        candidate = accepted(words, real, a, i)
        half = exp(real, real(candidate.spare * real(-min(0.5 / a, huge(real))))) if a < 1 else 1
        return real(real(candidate.cubed(real, real(mode(a) * draw["scale"])) * half) * half)

    return scalar


def beta(words: Words, draw: Draw) -> Scalars:
    real, both = working_type(draw["dtype"]), (draw["a"], draw["b"])
    larger, least = max(map(mode, both)), min(both)
    modes = [real(max(mode(c) / larger, 2.0**real.least_exponent)) for c in both]
    decays = [real(least / c if c < 1 else 0) for c in both]

    def attempt(four: list[int]) -> float | None:
        x, y = propose(real, both[0], *four[:2]), propose(real, both[1], *four[2:])
        if x is None or y is None:
            return None
        lead = real.fma(x.spare, -decays[0], real(y.spare * decays[1]))
        lead = real(lead * real(min(1 / least, huge(real))))
        small = exp(real, -abs(lead))
        p = real(x.cubed(real, modes[0]) * (small if lead < 0 else 1))
        q = real(y.cubed(real, modes[1]) * (1 if lead < 0 else small))
        if p + q == 0:
            return None
        share = real(min(p, q) / real(p + q))
        return share if p < q else real(1 - share)

    return lambda i: next(
        x for x in map(attempt, words.attempts(8 * real.size, 4, i)) if x is not None
    )


def dirichlet(words: Words, draw: Draw) -> Scalars:
    real, n, given = working_type(draw["dtype"]), draw["shape"][-1], draw["concentration"]
    concentrations = given if isinstance(given, list) else [given] * n

    def share(i: int, a: float) -> tuple[float, float]:
        if a == 0:
            return 0.0, -1e308
        candidate = accepted(words, real, a, i)
        exponent = candidate.spare * -min(1 / a, 1e306) if a < 1 else 0
        return candidate.cubed(F64, mode(a) * 2**-32), exponent

    def scalar(i: int) -> float:
        shares = [share(i - i % n + j, a) for j, a in enumerate(concentrations)]
        greatest = max(exponent for _, exponent in shares)
        sizes = [size * exp(F64, exponent - greatest) for size, exponent in shares]
        total = 0.0
        for size in sizes:  # Python's own sum compensates for rounding.
            total += size
        return real(sizes[i % n] / max(total, 2**-1022))

    return scalar

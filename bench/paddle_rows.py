"""Each of paddle-cpu's other draws against Paddle's operator, from Python, on one core.

Both make a new tensor. Where Paddle takes a tensor of parameters, both are given the same one.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import tensorand

from bench import peers
from bench.harness import Programs, Row, host_rate

# Below the size at which a second thread would help with a draw.
_SIZE = 1 << 18

Call = Callable[[], object]


def _theirs(operator: str, real: str, shape: tuple[int, ...], **given: Any) -> Call:
    paddle = peers.paddle()
    x, *more = [paddle.to_tensor(v) for v in given.values() if isinstance(v, np.ndarray)] or [
        paddle.ones(shape, real)
    ]
    cut = paddle.nn.initializer.TruncatedNormal()
    calls: dict[str, Call] = {
        "dropout": lambda: paddle.nn.functional.dropout(x, given["p"]),
        "truncated_normal": lambda: cut(x),
        "bernoulli": lambda: paddle.bernoulli(x),
        "permutation": lambda: paddle.randperm(_SIZE),
        "exponential": x.exponential_,
        "poisson": lambda: paddle.poisson(x),
        "binomial": lambda: paddle.binomial(x, *more),
        "gamma": lambda: paddle.standard_gamma(x),
        "dirichlet": lambda: paddle.distribution.dirichlet._dirichlet(x),
        "categorical": lambda: paddle.multinomial(x, shape[-1], given["replace"]),
    }
    return calls[operator]


def _nanoseconds(make_call: Callable[[], Call]) -> float:
    return 1 / host_rate(make_call(), _SIZE, time.process_time, repeats=9)


def _rows(real: str) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    generator = tensorand.Generator(0, "paddle-cpu")
    counts = "int64" if real == "float32" else real

    def between(low: float, high: float, *shape: int) -> np.ndarray:
        return rng.uniform(low, high, shape or _SIZE).astype(real)

    def row(
        operator: str, detail: str, dtype: str, shape: tuple[int, ...] = (_SIZE,), **given: Any
    ) -> Row:
        ours = partial(partial, getattr(generator, operator), shape, dtype=dtype, **given)
        theirs = partial(_theirs, operator, real, shape, **given)
        work = f"One core, paddle-cpu {real} {operator.replace('_', ' ')}{detail}"
        times = partial(_nanoseconds, ours), partial(_nanoseconds, theirs)
        return Row(work, "Paddle", *times, at_most=1, unit="ns", rounds=3)

    yield row("dropout", "", real, p=0.1)
    yield row("truncated_normal", "", real, low=-2, high=2)
    yield row("bernoulli", "", real, p=between(0, 1))
    yield row("exponential", "", real)
    for most in (10, 1000):
        yield row("poisson", f", rates to {most}", "int64", rate=between(0, most))
        trials = rng.integers(most, size=_SIZE)
        yield row("binomial", f", n to {most}", counts, n=trials, p=between(0, 1))
    yield row("gamma", "", real, concentration=between(0, 4))
    alphas = between(0, 4, _SIZE // 16, 16)
    yield row("dirichlet", "", real, alphas.shape, concentration=alphas)
    weights = between(0, 1, 1000)
    yield row("categorical", ", with replacement", counts, weights=weights, replace=True)
    weights = between(0, 1, 256, _SIZE // 256)
    yield row(
        "categorical", ", without, by weight", counts, (256, 8), weights=weights, replace=False
    )
    if real == "float32":
        yield row("permutation", "", "int64")


def rows(_programs: Programs) -> Iterator[Row]:
    for real in ("float32", "float64"):
        yield from _rows(real)

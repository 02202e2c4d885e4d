"""The numpy, numpy-legacy and python streams, each draw beside the library's own call."""

import random
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import tensorand

from bench.harness import Programs, Row
from bench.simulation_rows import SIZE, WEIGHTS, Call, one_core

_SPREAD = np.random.default_rng(0).uniform(0.1, 50, SIZE)
# Our name, NumPy's, and the parameters of both.
_ELEMENTWISE: list[tuple[str, str, tuple[Any, ...]]] = [
    ("normal", "normal", (0.0, 1.0)),
    ("exponential", "exponential", (1.0,)),
    ("log_normal", "lognormal", (0.0, 1.0)),
    ("cauchy", "standard_cauchy", ()),
    ("gumbel", "gumbel", (0.0, 1.0)),
    ("laplace", "laplace", (0.0, 1.0)),
    *(("gamma", "gamma", (shape,)) for shape in (0.5, 2.5, _SPREAD)),
    *(("beta", "beta", pair) for pair in ((0.5, 0.5), (2.0, 5.0), (_SPREAD, 2.0))),
    *(("poisson", "poisson", (rate,)) for rate in (3.0, 100.0, _SPREAD)),
    *(("geometric", "geometric", (p,)) for p in (0.5, 0.01)),
    *(("binomial", "binomial", pair) for pair in ((20, 0.3), (1000, 0.3), (100, _SPREAD / 50))),
    ("uniform", "uniform", (_SPREAD, _SPREAD + 1)),
    ("normal", "normal", (_SPREAD, _SPREAD)),
    ("randint", "integers", (0, 1000)),
    ("randint", "integers", (0, _SPREAD.astype(int) + 2)),
]


def _numpy_calls(ours: tensorand.Generator, theirs: Any) -> Iterator[tuple[str, Call, Call]]:
    for name, own, parameters in _ELEMENTWISE:
        written = ", ".join("array" if np.ndim(one) else f"{one:g}" for one in parameters)
        method = getattr(theirs, own if hasattr(theirs, own) else name)
        draw = partial(getattr(ours, name), (SIZE,), *parameters)
        yield f"{name}({written})", draw, partial(method, *parameters, size=SIZE)
    yield "bernoulli", partial(ours.bernoulli, SIZE), lambda: theirs.random(SIZE) < 0.5
    eight, rows = np.arange(1, 9) / 36, SIZE // 8
    for scale in (20, 0.2):
        draw = partial(ours.dirichlet, (rows, 8), scale * eight)
        yield (
            f"dirichlet of 8, of total {scale}",
            draw,
            partial(theirs.dirichlet, scale * eight, rows),
        )
    for n in (20, 2000):
        draw = partial(ours.multinomial, (rows, 8), n, eight)
        yield f"multinomial of {n} in 8", draw, partial(theirs.multinomial, n, eight, rows)
    many = np.tile(_SPREAD, 2) / (2 * _SPREAD.sum())
    choices: dict[str, tuple[Any, ...]] = {
        "choice with p": (100, SIZE, True, WEIGHTS),
        "choice of half, with p": (2 * SIZE, SIZE, False, many),
        "choice of half": (2 * SIZE, SIZE, False),
        "choice of a hundredth": (100 * SIZE, SIZE, False),
    }
    for work, arguments in choices.items():
        yield work, partial(ours.choice, *arguments), partial(theirs.choice, *arguments)
    items = np.arange(SIZE)
    yield "shuffle", partial(ours.shuffle, items), partial(theirs.shuffle, items)


def _python_calls(
    ours: tensorand.Generator, theirs: random.Random
) -> Iterator[tuple[str, Call, Call]]:
    def repeated(call: Any, *arguments: float) -> Call:
        return lambda: [call(*arguments) for _ in range(SIZE)]

    yield "random", partial(ours.uniform, SIZE), repeated(theirs.random)
    yield "randrange", partial(ours.randint, SIZE, high=1000), repeated(theirs.randrange, 1000)
    yield "gauss", partial(ours.normal, SIZE), repeated(theirs.gauss, 0, 1)
    yield "sample", partial(ours.sample, SIZE, 10**9), partial(theirs.sample, range(10**9), SIZE)
    items = list(range(SIZE))
    yield "shuffle", partial(ours.shuffle, items), partial(theirs.shuffle, items)


def rows(_programs: Programs) -> Iterator[Row]:
    for stream, make in (("numpy", np.random.default_rng), ("numpy-legacy", np.random.RandomState)):
        ours, theirs = tensorand.Generator(1, stream), make(1)
        uniforms = partial(ours.uniform, SIZE), partial(theirs.random, SIZE)
        yield one_core(f"{stream} float64 uniform", "NumPy", *uniforms, 1.5)
        for work, draw, own in _numpy_calls(ours, theirs):
            yield one_core(f"{stream} {work}", "NumPy", draw, own, 1)
    for work, draw, own in _python_calls(tensorand.Generator(1, "python"), random.Random(1)):
        yield one_core(f"python {work}", "random", draw, own, 1)

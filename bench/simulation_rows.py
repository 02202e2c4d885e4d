"""The distributions of simulations, and the jax stream, each beside its library."""

import dataclasses
import importlib
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import tensorand
import torch

from bench import peers
from bench.harness import Programs, Row, microseconds

SIZE = 1 << 16  # no more than one thread takes
GPU_SIZE = 1 << 26
WEIGHTS = np.arange(1, 101) / 5050
# Ours and its parameters, and NumPy's name.
REALS = [
    ("gamma", (0.5,), "gamma"),
    ("gamma", (2.5,), "gamma"),
    ("beta", (2.0, 5.0), "beta"),
    ("log_normal", (0.0, 1.0), "lognormal"),
    ("gumbel", (0.0, 1.0), "gumbel"),
    ("laplace", (0.0, 1.0), "laplace"),
]
COUNTS = [
    ("poisson", (3.0,), "poisson"),
    ("poisson", (100.0,), "poisson"),
    ("binomial", (20, 0.3), "binomial"),
    ("binomial", (1000, 0.3), "binomial"),
]

Call = Callable[[], object]


def one_core(
    work: str, peer: str, ours: Call, theirs: Call, least: float | None, size: int = SIZE
) -> Row:
    """By the CPU time of the whole process, so that no other thread works for nothing."""

    def rate(call: Call) -> float:
        return size / microseconds(call, clock=time.process_time)

    return Row(
        f"One core, {work}",
        peer,
        partial(rate, ours),
        partial(rate, theirs),
        least,
        unit="M/s",
        rounds=3,
    )


def _against_numpy() -> Iterator[Row]:
    ours, theirs = tensorand.Generator(1), np.random.default_rng(1)
    for cases, dtypes in ((REALS, ("float32", "float64")), (COUNTS, ("int64",))):
        for (name, numbers, own), dtype in ((case, dtype) for case in cases for dtype in dtypes):
            draw = partial(getattr(ours, name), (SIZE,), *numbers, dtype=dtype)
            work = f"{dtype} {name}({', '.join(f'{number:g}' for number in numbers)})"
            peer, least = ("NumPy, in float64", None) if dtype == "float32" else ("NumPy", 3)
            yield one_core(
                work, peer, draw, partial(getattr(theirs, own), *numbers, size=SIZE), least
            )
    shares, rates = np.linspace(0.5, 4, 8), np.linspace(0, 50, SIZE)
    others: dict[str, tuple[Call, Call]] = {
        "float64 dirichlet of 8": (
            lambda: ours.dirichlet((SIZE // 8, 8), shares, dtype="float64"),
            lambda: theirs.dirichlet(shares, SIZE // 8),
        ),
        "categorical of 100": (
            lambda: ours.categorical(SIZE, WEIGHTS),
            lambda: theirs.choice(100, SIZE, p=WEIGHTS),
        ),
    }
    for work, calls in others.items():
        yield one_core(work, "NumPy", *calls, 3)
    many = (rates + 1) / (rates + 1).sum()
    calls = (
        lambda: ours.categorical(SIZE // 2, many, False),
        lambda: theirs.choice(SIZE, SIZE // 2, False, many),
    )
    yield one_core("categorical, half of 65,536 without replacement", "NumPy", *calls, 3, SIZE // 2)


def _with_tensors() -> Iterator[Row]:
    ours, theirs = tensorand.Generator(1), np.random.default_rng(1)
    spread = partial(np.random.default_rng(0).uniform, size=SIZE)
    for name, dtype, tensors in (
        ("gamma", "float64", [spread(0.1, 10)]),
        ("beta", "float64", [spread(0.1, 10), spread(0.1, 10)]),
        ("poisson", "int64", [spread(0, 50)]),
    ):
        draw = partial(getattr(ours, name), (SIZE,), *tensors, dtype=dtype)
        work = f"{dtype} {name} with parameters for each element"
        yield one_core(work, "NumPy", draw, partial(getattr(theirs, name), *tensors), 3)
    means = np.random.default_rng(0).uniform(-1, 1, SIZE // 4)
    for dtype in ("float32", "float64"):
        cut = partial(ours.truncated_normal, means.shape, low=-2, high=2, dtype=dtype)
        each, one = (partial(microseconds, partial(cut, mean=mean)) for mean in (means, 0.5))
        work = f"One core, {dtype} truncated normal with a mean for each element"
        yield Row(work, "itself with one mean", each, one, at_most=10, unit="µs", rounds=3)


def _jax_on_gpu(name: str) -> Callable[[], Any]:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax = importlib.import_module("jax")
    key = jax.device_put(jax.random.key(1), jax.devices("gpu")[0])
    return partial(jax.jit(lambda key: getattr(jax.random, name)(key, (GPU_SIZE,))), key)


def _on_gpu(prepare: Callable[[torch.Tensor], Call]) -> float:
    peers.need_gpu()
    call = prepare(torch.empty(GPU_SIZE, device="cuda"))
    last: list[Any] = [None]

    def finish() -> None:
        getattr(last[0], "block_until_ready", torch.cuda.synchronize)()

    return GPU_SIZE / microseconds(lambda: last.__setitem__(0, call()), finish) / 1e3


def _gpu_rows() -> Iterator[Row]:
    def row(
        work: str, peer: str, ours: Callable[..., Any], theirs: Callable[[torch.Tensor], Call]
    ) -> Row:
        rates = partial(_on_gpu, lambda out: partial(ours, out=out)), partial(_on_gpu, theirs)
        return Row(f"GPU, {work}", peer, *rates, 1, unit="G/s")

    def filled(draw: Callable[[torch.Tensor], object], number: float, out: torch.Tensor) -> Call:
        return partial(draw, out.fill_(number))

    native, on_jax = tensorand.Generator(1), tensorand.Generator(1, "jax")
    for number in (0.5, 2.5):
        ours = partial(native.gamma, concentration=number)
        yield row(
            f"float32 gamma({number})",
            "PyTorch",
            ours,
            partial(filled, torch._standard_gamma, number),
        )
    for number in (3, 100):
        ours = partial(native.poisson, rate=number)
        yield row(
            f"float32 poisson({number})", "PyTorch", ours, partial(filled, torch.poisson, number)
        )
    for name in ("uniform", "normal"):
        theirs = partial(lambda name, _: _jax_on_gpu(name), name)
        yield row(f"jax float32 {name}", "JAX", getattr(on_jax, name), theirs)


def _jax_on_one_core(name: str, size: int) -> float:
    command = [sys.executable, "-m", "bench.jax_on_one_core", name, str(size)]
    return float(subprocess.check_output(command))


def rows(_: Programs) -> Iterator[Row]:
    yield from _against_numpy()
    yield from _with_tensors()
    generator = tensorand.Generator(1, "jax")
    for name, least in (("uniform", 1.5), ("normal", None)):
        row = one_core(
            f"jax float32 {name}", "JAX", partial(getattr(generator, name), SIZE), tuple, least
        )
        yield dataclasses.replace(row, theirs=partial(_jax_on_one_core, name, SIZE))
    yield from _gpu_rows()

"""What one call from Python costs, with everything included, at the sizes that programs draw."""

import compileall
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import tensorand
import torch

from bench import peers
from bench.harness import Programs, Row, microseconds
from bench.results import SWEEP

Call = Callable[[], object]


def timed(
    work: str, peer: str, ours: Call, theirs: Call, most: float | None, rounds: int = 3
) -> Row:
    times = partial(microseconds, ours), partial(microseconds, theirs)
    return Row(work, peer, *times, at_most=most, unit="µs", rounds=rounds)


def _on_gpu(fill: Callable[[torch.Tensor], object], size: int, dtype: torch.dtype) -> float:
    peers.need_gpu()
    out = torch.empty(size, dtype=dtype, device="cuda")
    return microseconds(lambda: fill(out), torch.cuda.synchronize)


def _import_time(module: str) -> float:
    compileall.compile_dir(tensorand.__path__[0], quiet=1)  # As pip has done for NumPy.
    script = (
        f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    )
    return 1e3 * float(subprocess.check_output([sys.executable, "-c", script]))


def _far_rows() -> Iterator[Row]:
    def far(stream: str, way: str, distance: int) -> Call:
        generator = tensorand.Generator(1, stream)
        if way == "slice":
            recipe = generator.reserve(tensorand.spec.uniform(distance + 1000))
            return lambda: tensorand.expand(recipe, select=np.s_[distance:])
        if way == "offset":
            return lambda: generator.uniform(1000, seed=1, stream=stream, offset=distance)
        return lambda: generator.reserve(tensorand.spec.uniform(distance))

    for stream, way in [
        ("torch-cpu", "slice"),
        ("torch-cpu", "reservation"),
        ("torch-cpu", "offset"),
        ("paddle-cpu", "slice"),
        ("numpy", "slice"),
        ("numpy-legacy", "slice"),
    ]:
        calls = far(stream, way, 10**9), far(stream, way, 10**8)
        yield timed(f"Python, {stream}, {way} at 10⁹ values", "at 10⁸", *calls, 2, rounds=1)


def rows(_: Programs) -> Iterator[Row]:
    ours = tensorand.Generator(1)
    for size, most in ((16, 1.5), (1000, 1)):
        calls = partial(ours.uniform, size), partial(torch.rand, size)
        yield timed(f"Python Generator, {size:,} values", "PyTorch", *calls, most)
    numpy = np.random.default_rng(1)
    calls = partial(ours.uniform, 16), partial(numpy.random, 16, np.float32)
    yield timed("Python Generator, 16 values", "NumPy", *calls, 1)
    with tensorand.serve() as server, server.client() as client:
        draws = partial(client.generator().uniform, 1000), partial(ours.uniform, 1000)
        yield timed("Python, 1,000 values from a server's block", "a Generator", *draws, 1.2)

    for work, name, size, dtype, most in (
        ("1,024 values", "uniform", 1024, torch.float32, 1.5),
        ("4096² bfloat16 normals", "normal", 4096**2, torch.bfloat16, 0.9),
    ):
        draw = getattr(ours, name)
        fills = [lambda out, draw=draw: draw(out=out), getattr(torch.Tensor, f"{name}_")]
        first, second = (partial(_on_gpu, fill, size, dtype) for fill in fills)
        yield Row(
            f"Python Generator, {work} into a CUDA tensor",
            "PyTorch",
            first,
            second,
            None,
            most,
            "µs",
            3,
        )

    imports = partial(_import_time, "tensorand"), partial(_import_time, "numpy")
    yield Row("`import tensorand`", "`import numpy`", *imports, at_most=2, unit="ms", rounds=7)
    yield from _far_rows()

    for size in (10**power for power in range(10)):
        for peer, theirs in (
            ("PyTorch", partial(torch.rand, size)),
            ("NumPy", partial(numpy.random, size, np.float32)),
        ):
            yield timed(f"{SWEEP}{size}", peer, partial(ours.uniform, size), theirs, None, rounds=1)

"""Writes docs/vectors: for each stream, a few draws with which to check a port of it."""

import hashlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorand

SEED = 42
STREAMS = [
    *("native", "numpy", "numpy-legacy", "python", "jax", "torch-cpu", "torch-cuda:a100"),
    *("triton", "triton-4x", "paddle-cpu", "paddle-gpu:a100", "paddle-xpu", "cinn"),
]
_FLOATS = ("float32", "float64", "float16", "bfloat16")
_SHOWN = 6
# The last size is beyond a card's threads, and renews a twister many times.
_DRAWS: list[tuple[str, dict[str, Any], list[int], tuple[str | None, ...]]] = [
    ("uniform", {}, [6], _FLOATS),
    ("normal", {}, [6], _FLOATS),
    ("normal", {"mean": 1.0, "std": 0.5}, [3, 7], (None,)),
    ("randint", {"low": -5, "high": 1000}, [6], ("int32", "int64")),
    ("permutation", {}, [6], (None,)),
    ("bernoulli", {"p": 0.3}, [40], (None,)),
    ("dropout", {"p": 0.3}, [40], (None,)),
    ("exponential", {"rate": 2.0}, [6], (None,)),
    ("truncated_normal", {"low": -2.0, "high": 2.0}, [40], (None,)),
    ("gamma", {"concentration": 0.5}, [40], (None,)),
    ("gamma", {"concentration": 2.5}, [40], (None,)),
    ("poisson", {"rate": 3.0}, [40], (None,)),
    ("poisson", {"rate": 100.0}, [40], (None,)),
    ("uniform", {}, [1000, 1000], (None,)),
    ("normal", {}, [1000, 1000], (None,)),
]


def draws_of(stream: str) -> Iterator[dict[str, Any]]:
    """Those that the stream has, one after another from one seed."""
    generator = tensorand.Generator(SEED, stream)
    seeded = {"op_seed": SEED} if stream == "cinn" else {}  # It has no other seed.
    for name, given, shape, dtypes in _DRAWS:
        parameters = given | seeded
        for dtype in dtypes:
            try:
                values = getattr(generator, name)(tuple(shape), dtype=dtype, **parameters)
            except tensorand.InvalidArgumentError:
                continue
            yield {
                "stream": generator.state.stream,
                "seed": SEED,
                "distribution": name,
                "parameters": parameters,
                "dtype": values.dtype.name,
                "shape": shape,
                "first": values.ravel()[:_SHOWN].tolist(),
                "sha256": hashlib.sha256(values.tobytes()).hexdigest(),
            }


def main(folder: Path) -> None:
    for stream in STREAMS:
        lines = (f"{json.dumps(draw)}\n" for draw in draws_of(stream))
        (folder / f"{stream.partition(':')[0]}.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

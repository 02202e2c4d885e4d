"""Draws that reach every kernel, by each of its paths, as lines of tests/vectors/."""

import hashlib
import itertools
import json

import grpc
from tensorand.v1 import service_pb2, tensor_pb2

from tests.harness import ROOT

VECTORS = ROOT / "tests/vectors"

# A small card, so that a tensor of the sizes below takes each thread several turns.
_GEOMETRY = {"torch-cuda": ":2x1024", "paddle-gpu": ":2x1024"}
_SHAPES = ([7], [3, 37], [20011])
_REFUSALS = (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.OUT_OF_RANGE)
_PARAMETERS = {
    "uniform": [{"low": 0.0, "high": 1.0}, {"low": -3.25, "high": 7.1}],
    "normal": [{"mean": 0.0, "std": 1.0}, {"mean": -1.3, "std": 0.02}],
    "truncated-normal": [
        {"mean": 0.5, "std": 1.5, "low": -2.0, "high": 2.0},
        {"mean": 0.0, "std": 1.0, "low": 0.1, "high": 0.4},
        {"mean": 0.0, "std": 1.0, "low": 3.0, "high": 9.0},
    ],
    "bernoulli": [{"p": 0.5}, {"p": 0.137}],
    "permutation": [{}],
    "exponential": [{"rate": 1.0}, {"rate": 0.37}],
    "dropout": [{"p": 0.5}, {"p": 0.137}],
    "flash-attention-dropout": [{"p": 0.5}, {"p": 0.137}],
    "efficient-attention-dropout": [{"p": 0.5}, {"p": 0.137}],
    "cudnn-attention-dropout": [{"p": 0.5}, {"p": 0.137}],
    "threshold": [{}],
    "bits": [{}],
    "gamma": [{"concentration": 2.5, "scale": 1.0}, {"concentration": 0.3, "scale": 0.7}],
    "beta": [{"a": 2.0, "b": 3.5}, {"a": 0.4, "b": 0.6}],
    "poisson": [{"rate": 3.5}, {"rate": 40.0}],
    "binomial": [{"n": 12, "p": 0.3}, {"n": 100, "p": 0.6}],
    "log-normal": [{"mean": 0.0, "std": 0.25}, {"mean": -1.3, "std": 0.5}],
    "gumbel": [{"loc": 0.0, "scale": 1.0}, {"loc": -1.3, "scale": 0.02}],
    "laplace": [{"loc": 0.0, "scale": 1.0}, {"loc": -1.3, "scale": 0.02}],
    "cauchy": [{"loc": 0.0, "scale": 1.0}, {"loc": -1.3, "scale": 0.02}],
    "geometric": [{"p": 0.5}, {"p": 0.137}],
    "slope": [{"low": 0.125, "high": 0.3}],
    "dirichlet": [{"concentration": 1.0}, {"concentration": 0.3}],
    "categorical": [
        {"weights": [1.0, 0.0, 2.5, 4.0]},
        {"weights": [1.0 + i % 7 for i in range(40)], "replace": False, "shape": [3, 37]},
    ],
    "sample": [{"n": 100}, {"n": 30_000}],
    "multinomial": [{"n": 1000, "p": 1e-5}],
    "randint": [
        {"low": low, "high": high}
        for low, high in [(0, 2), (1, 11), (-100, 101), (0, 2**31 - 1), (-(2**62), 2**62 + 12345)]
    ],
}


def is_withdrawn(stream, draw):
    """Whether only a stored recipe can still ask for it."""
    is_complex_uniform = draw["op"] == "uniform" and draw["dtype"].startswith("complex")
    return stream.startswith("paddle-gpu") and is_complex_uniform and "op_seed" not in draw


def digest(service, draw):
    return hashlib.sha256(service.draw(draw, portable=True)).hexdigest()


def _candidates(stream, op):
    parameters = _PARAMETERS[op]
    if "@" in stream:  # Another release, which shares nearly all of its code with the first.
        yield from ({"shape": shape, **parameters[0]} for shape in (_SHAPES[-1], _SHAPES[0]))
        return
    yield from ({"shape": shape, **parameters[0]} for shape in _SHAPES)
    yield from ({"shape": _SHAPES[-1], **more} for more in parameters[1:])
    if stream.startswith("paddle"):
        yield {"shape": _SHAPES[-1], **parameters[-1], "op_seed": 77}
    if stream == "native":
        yield {"shape": [2**50], "slice": f"{2**40 - 50}:{2**40 + 50}", **parameters[-1]}
    # The last one pins how far the others moved the state.
    yield {"shape": _SHAPES[0], **parameters[0]}


def pinned_in(paths):
    """The kernels for which these files have a hash that holds on every machine."""
    return {
        (case["stream"].partition(":")[0], draw["op"], draw["dtype"])
        for path in paths
        for case in map(json.loads, path.read_text().splitlines())
        for draw in case["draws"]
        if draw.get("sha256") and "hash_binds" not in draw
    }


def _kernels_of(stub, token=""):
    page = stub.ListKernels(service_pb2.ListKernelsRequest(page_token=token))
    return [*page.kernels, *(_kernels_of(stub, t) if (t := page.next_page_token) else ())]


def cases(stub, service, source, pinned):
    """One for each kernel that is not yet pinned, of the draws that the server takes."""
    on_the_cpu = (kernel for kernel in _kernels_of(stub) if kernel.backend == "cpu")
    for seed, kernel in zip(itertools.count(2**40 + 1, 2**33 + 7), on_the_cpu):
        op, stream = (
            kernel.distribution,
            kernel.stream + _GEOMETRY.get(kernel.stream.split("@")[0], ""),
        )
        dtype = tensor_pb2.DType.Name(kernel.dtype).removeprefix("DTYPE_").lower()
        if (kernel.stream, op, dtype) in pinned:
            continue
        seed %= 2**32 if stream.startswith("numpy-legacy") else 2**64
        service.seed(stream, seed)
        draws = []
        for number, candidate in enumerate(_candidates(stream, op), start=1):
            draw = {"op": op, "dtype": dtype, **candidate}
            if stream == "cinn":  # Without an op seed it draws from entropy.
                draw["op_seed"] = number
            try:
                draws.append(draw | {"head": [], "sha256": digest(service, draw)})
            except grpc.RpcError as error:
                if error.code() not in _REFUSALS:
                    raise
        assert draws, kernel
        name = f"{kernel.stream}-{op}-{dtype}"
        yield {"name": name, "source": source, "stream": stream, "seed": seed, "draws": draws}

"""Draws that reach every kernel, by each of its paths, as lines of tests/vectors/."""

import hashlib
import itertools

import grpc
from tensorand.v1 import service_pb2, tensor_pb2

from tests.harness import ROOT

FILE = ROOT / "tests/vectors/release-1.jsonl"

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
    "threshold": [{}],
    "bits": [{}],
    "randint": [
        {"low": low, "high": high}
        for low, high in [(0, 2), (1, 11), (-100, 101), (0, 2**31 - 1), (-(2**62), 2**62 + 12345)]
    ],
}


def digest(service, draw):
    return hashlib.sha256(service.draw(draw, portable=True)).hexdigest()


def _candidates(stream, op):
    parameters = _PARAMETERS[op]
    yield from ({"shape": shape, **parameters[0]} for shape in _SHAPES)
    yield from ({"shape": _SHAPES[-1], **more} for more in parameters[1:])
    if stream.startswith("paddle"):
        yield {"shape": _SHAPES[-1], **parameters[-1], "op_seed": 77}
    if stream == "native":
        yield {"shape": [2**50], "slice": f"{2**40 - 50}:{2**40 + 50}", **parameters[-1]}
    # The last one pins how far the others moved the state.
    yield {"shape": _SHAPES[0], **parameters[0]}


def cases(stub, service, source="release 1", pinned=()):
    """One for each kernel that is not yet pinned, of the draws that the server takes."""
    kernels = stub.ListKernels(service_pb2.ListKernelsRequest()).kernels
    on_the_cpu = (kernel for kernel in kernels if kernel.backend == "cpu")
    for seed, kernel in zip(itertools.count(2**40 + 1, 2**33 + 7), on_the_cpu):
        op, stream = kernel.distribution, kernel.stream + _GEOMETRY.get(kernel.stream, "")
        dtype = tensor_pb2.DType.Name(kernel.dtype).removeprefix("DTYPE_").lower()
        if (kernel.stream, op, dtype) in pinned:
            continue
        seed %= 2**32 if stream == "numpy-legacy" else 2**64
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

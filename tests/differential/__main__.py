"""Compares the framework streams with the real libraries, on a GPU too."""

import argparse
import importlib.metadata
import json
import os
import random
import sys
from pathlib import Path

from tests.differential import calls, values
from tests.differential.comparison import Comparison
from tests.differential.numpy_peer import LegacyNumpy, Numpy
from tests.differential.python_peer import Python
from tests.differential.service import serving

VECTORS = Path(__file__).parent.parent / "vectors"


def _release(package):
    try:
        return tuple(map(int, importlib.metadata.version(package).split(".")[:2]))
    except importlib.metadata.PackageNotFoundError:
        return None


def _make_peer(stream, geometry):
    """The peer, or why there is none. A framework is imported only if it is needed."""
    if stream == "paddle-cpu":
        if _release("paddlepaddle") != (3, 3):
            return "paddlepaddle 3.3 is not installed"
        from tests.differential.paddle_peer import Paddle

        return Paddle()
    if stream == "jax":
        from tests.differential.jax_peer import Jax

        return Jax()
    if stream == "python":
        return Python()
    if stream.startswith("numpy"):
        return Numpy() if stream == "numpy" else LegacyNumpy()
    from tests.differential.cuda_libraries import CudaLibraries
    from tests.differential.torch_peer import Torch

    if stream == "torch-cpu":
        return Torch() if _release("torch") == (2, 14) else "torch 2.14 is not installed"
    if not geometry:
        return "there is no GPU"
    return Torch(geometry) if stream == "torch-cuda" else CudaLibraries(geometry)


def _record(peer, folder):
    """One case for each op and dtype, from the framework alone."""
    with (folder / peer.vector_file).open("w") as file:
        for op, dtypes in peer.dtypes.items():
            for dtype in dtypes:
                rng = random.Random(f"{peer.stream} {op} {dtype}")
                seed = calls.make_seed(rng, peer.seed_bits)
                peer.seed(seed)
                long = [rng.randint(1100, 1200), 1000 if peer.on_gpu and op == "uniform" else 5]
                made = [calls.make_call(rng, peer, op, dtype, s) for s in ([3], long, [0], [21])]
                draws = [values.as_vector(call, peer.draw(call), peer) for call in made]
                case = {"name": f"{op}-{dtype}", "source": peer.source, "stream": peer.stream}
                print(json.dumps(case | {"seed": seed, "draws": draws}), file=file)


def main():
    streams = [
        "paddle-cpu",
        "torch-cpu",
        "torch-cuda",
        "paddle-gpu",
        "numpy",
        "numpy-legacy",
        "python",
        "jax",
    ]
    parser = argparse.ArgumentParser(prog="./dev differential", description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, help="the folder of tensorand-server")
    parser.add_argument("--sequences", type=int, default=1000, help="for each stream")
    parser.add_argument("--only", nargs="+", choices=streams, default=streams, metavar="STREAM")
    parser.add_argument(
        "--record", nargs="?", type=Path, const=VECTORS, help="also write vectors to this folder"
    )
    arguments = parser.parse_args()

    os.environ["TENSORAND_BIN"] = str(arguments.bin.resolve())
    comparisons = []
    with serving(arguments.bin.resolve()) as service:
        for stream in arguments.only:
            peer = _make_peer(stream, service.gpu_geometry())
            if isinstance(peer, str):
                print(f"{stream}: skipped, because {peer}")
                continue
            if arguments.record:
                _record(peer, arguments.record)
            comparisons.append(comparison := Comparison(service, peer))
            comparison.run(arguments.sequences)
            for mismatch in comparison.mismatches[:10]:
                print(mismatch)
            counts = ", ".join(f"{count} {name}" for name, count in comparison.counts.items())
            print(f"{stream} against {peer.source}: {counts}")
            for allowed, worst in comparison.worst.items():
                print(f"  within {allowed:g} standard deviations: at worst {worst:.2g}")
            print(f"  {len(comparison.mismatches)} mismatches", flush=True)
    return int(not comparisons or any(comparison.mismatches for comparison in comparisons))


sys.exit(main())

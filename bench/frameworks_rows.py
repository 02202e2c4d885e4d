"""The streams that reproduce a framework's tensors, each against that framework."""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from bench import peers
from bench.harness import CPU_BYTES, Programs, Row, host_rate

# The frameworks are slow enough that this much gives a steady figure.
_BYTES = CPU_BYTES // 4


def rows(programs: Programs) -> Iterator[Row]:
    def rate(stream: str, distribution: str, dtype: str, *options: str) -> Callable[[], float]:
        chosen = (f"--stream={stream}", f"--distribution={distribution}", f"--dtype={dtype}")
        return partial(programs.kernel_rate, *chosen, f"--high={peers.RANDINT_HIGH}", *options)

    def on_one_core(stream: str, peer: str, theirs: Callable[..., float], *work: str) -> Row:
        distribution, dtype = work
        ours = rate(stream, distribution, dtype, f"--bytes={_BYTES}")
        target = 2 if distribution == "uniform" else None
        name = f"One core, {stream} {dtype} {distribution}"
        return Row(name, peer, ours, partial(theirs, distribution, dtype), target)

    shared = [("uniform", "float32"), ("uniform", "float64"), ("normal", "float32")]
    torch_only = [("uniform", "bfloat16"), ("randint", "int32")]
    torch_cpu = partial(peers.torch_cpu_rate, size=_BYTES)
    for work in [*shared, *torch_only, ("bernoulli", "bool"), ("permutation", "int64")]:
        yield on_one_core("torch-cpu", "PyTorch", torch_cpu, *work)
    for work in shared:
        yield on_one_core("paddle-cpu", "Paddle", _paddle_rate, *work)
    yield on_one_core("cinn", "libstdc++", _cinn_rate, "uniform", "float32")

    for work in [*shared, *torch_only]:
        ours = rate("torch-cuda:h100-sxm", *work, "--device=gpu", "--hardware")
        name = f"GPU, torch-cuda {work[1]} {work[0]}"
        yield Row(name, "PyTorch", ours, partial(peers.torch_gpu_rate, *work), 1)
        if work == ("uniform", "float32"):
            yield Row(
                name, "cudaMemset", ours, rate("native", *work, "--device=gpu", "--memset"), 0.95
            )
    for dtype in ("float32", "float64"):
        normals = partial(rate, "torch-cuda:a100", "normal", dtype, f"--bytes={_BYTES}")
        name = f"One core, torch-cuda {dtype} normal, hardware arithmetic"
        yield Row(name, "portable arithmetic", normals("--hardware"), normals(), 0.5, rounds=3)


def _paddle_rate(distribution: str, dtype: str) -> float:
    out = peers.paddle().empty([_BYTES // np.dtype(dtype).itemsize], dtype)
    return host_rate(getattr(out, f"{distribution}_"), _BYTES, repeats=3)


def _cinn_rate(_distribution: str, dtype: str) -> float:
    source = Path(__file__).with_name("frameworks_cinn_peer.cc")
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "cinn_peer.so")
        flags = ["-O3", "-march=native", "-shared", "-fPIC"]
        subprocess.run(["g++", *flags, source, "-o", library], check=True)
        fill = ctypes.CDLL(str(library)).FillUniform
    out = np.empty(_BYTES, np.uint8).view(dtype)
    return host_rate(partial(fill, out.ctypes, ctypes.c_size_t(out.size)), _BYTES, repeats=3)

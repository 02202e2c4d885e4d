"""The GB/s of PyTorch, NumPy and cuRAND, each filling a buffer that it has touched before."""

import ctypes
import importlib
import importlib.util
import os
import re
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np
import torch

from bench.harness import CPU_BYTES, GPU_BYTES, UnavailableError, host_buffer, host_rate

RANDINT_HIGH = 1000

_TORCH_FILLS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "uniform": lambda out: out.uniform_(),
    "normal": lambda out: out.normal_(),
    "randint": lambda out: out.random_(0, RANDINT_HIGH),
    "bernoulli": lambda out: out.bernoulli_(0.5),
    "truncated-normal": torch.nn.init.trunc_normal_,
    "permutation": lambda out: torch.randperm(out.numel(), out=out),
}


def cores() -> int:
    return len(os.sched_getaffinity(0))


def describe_machine() -> str:
    cpu = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    parts = [f"{cpu}, {cores()} CPUs, {torch.backends.cpu.get_cpu_capability()}"]
    if torch.cuda.is_available():
        parts.append(torch.cuda.get_device_name())
    return "; ".join([*parts, f"PyTorch {torch.__version__}", f"NumPy {np.__version__}"])


def need_gpu() -> None:
    if not torch.cuda.is_available():
        raise UnavailableError("PyTorch finds no GPU")


def paddle() -> ModuleType:
    if importlib.util.find_spec("paddle") is None:
        raise UnavailableError("Paddle is not installed")
    return importlib.import_module("paddle")


def stream_for(name: str) -> str:
    """ "own" stands for the stream of this machine's card."""
    if name != "own":
        return name
    card = torch.cuda.get_device_properties()
    return f"torch-cuda:{card.multi_processor_count}x{card.max_threads_per_multi_processor}"


def _empty(size: int, dtype: str, device: str) -> torch.Tensor:
    if device == "cpu":
        return torch.frombuffer(host_buffer(size), dtype=getattr(torch, dtype))
    need_gpu()
    return torch.empty(size, dtype=torch.uint8, device=device).view(getattr(torch, dtype))


def gpu_rate(fill: Callable[[], object], size: int, repeats: int = 21) -> float:
    """The median GB/s of a call that enqueues the writing of `size` bytes, by CUDA's events."""
    fill()
    milliseconds: list[float] = []
    for _ in range(repeats):
        start, end = (torch.Event("cuda", enable_timing=True) for _ in range(2))
        start.record()
        fill()
        end.record()
        end.synchronize()
        milliseconds.append(start.elapsed_time(end))
    return size / statistics.median(milliseconds) / 1e6


def _fill_of(distribution: str, out: torch.Tensor, stateless: bool) -> Callable[[], object]:
    if not stateless:
        return partial(_TORCH_FILLS[distribution], out)
    if importlib.util.find_spec("torch.func._random") is None:
        raise UnavailableError(f"PyTorch {torch.__version__} has no stateless generator")
    random = importlib.import_module("torch.func._random")
    return partial(getattr(random, f"{distribution}_"), random.key(1, device=out.device), out)


def torch_cpu_rate(
    distribution: str, dtype: str, size: int = CPU_BYTES, stateless: bool = False
) -> float:
    """On one thread."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        out = _empty(size, dtype, "cpu")
        return host_rate(_fill_of(distribution, out, stateless), size, repeats=3)
    finally:
        torch.set_num_threads(threads)


def torch_gpu_rate(distribution: str, dtype: str, stateless: bool = False) -> float:
    return gpu_rate(_fill_of(distribution, _empty(GPU_BYTES, dtype, "cuda"), stateless), GPU_BYTES)


def numpy_uniform_rate() -> float:
    """PCG64, in float32."""
    generator = np.random.Generator(np.random.PCG64(1))
    out = np.frombuffer(host_buffer(CPU_BYTES), np.float32)
    return host_rate(lambda: generator.random(dtype=np.float32, out=out), CPU_BYTES)


def curand_normal_rate() -> float:
    """Philox4x32-10, in float32, from the cuRAND that PyTorch has loaded."""
    philox4_32_10 = 161
    out = _empty(GPU_BYTES, "float32", "cuda")
    curand = ctypes.CDLL("libcurand.so.10")

    def call(name: str, *arguments: object) -> None:
        if status := curand[name](*arguments):
            raise RuntimeError(f"{name} returned {status}")

    generator = ctypes.c_void_p()
    call("curandCreateGenerator", ctypes.byref(generator), philox4_32_10)
    buffer = (ctypes.c_void_p(out.data_ptr()), ctypes.c_size_t(out.numel()))
    moments = (ctypes.c_float(0), ctypes.c_float(1))
    try:
        return gpu_rate(
            lambda: call("curandGenerateNormal", generator, *buffer, *moments), GPU_BYTES
        )
    finally:
        call("curandDestroyGenerator", generator)

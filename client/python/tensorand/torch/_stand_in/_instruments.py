"""What measures a card. The host has the work and the tensors, so the card is idle and empty."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import torch
from torch.autograd import profiler

from tensorand._intercept._patches import patched
from tensorand.torch._compat import stand_in as private
from tensorand.torch._stand_in import _cards
from tensorand.torch._stand_in._cards import pretended
from tensorand.torch._stand_in._runtime import in_the_block, nothing

_SENSORS = ("device_memory_used", "memory_usage", "power_draw", "temperature", "utilization")
_NVTX = ("rangePushA", "rangePop", "rangeStartA", "rangeEnd", "markA")


def _zero(device: Any = None) -> int:
    return 0


def _memory_info(device: Any = None) -> tuple[int, int]:
    return pretended[-1].total_memory, pretended[-1].total_memory


def _memory_statistics(device: int) -> dict[str, Any]:
    counts = dict.fromkeys(("current", "peak", "allocated", "freed"), 0)
    pools = dict.fromkeys(("all", "small_pool", "large_pool"), counts)
    blocks = ("allocation", "segment", "active", "inactive_split")
    sizes = ("allocated", "reserved", "active", "inactive_split", "requested")
    return {
        **dict.fromkeys((*blocks, *(f"{size}_bytes" for size in sizes)), pools),
        **dict.fromkeys(("oversize_allocations", "oversize_segments"), counts),
        **dict.fromkeys(("num_alloc_retries", "num_ooms", "max_split_size"), 0),
    }


def _memory_snapshot(*pool: Any) -> dict[str, Any]:
    return {"segments": [], "device_traces": [[] for _ in range(_cards.count())]}


def _profiling_the_host() -> contextlib.AbstractContextManager[None]:
    """Asked for the card, PyTorch's profiler prints a C++ stack trace for every operator."""
    usual = profiler.profile.__init__

    @functools.wraps(usual)
    def initialize(profile: Any, *args: Any, **options: Any) -> None:
        if options.pop("use_cuda", False) or options.get("use_device") == "cuda":
            options |= {"use_device": None, "use_cpu": True}
        usual(profile, *args, **options)

    return patched(profiler.profile, __init__=initialize)


@contextlib.contextmanager
def instruments() -> Iterator[None]:
    outcomes = SimpleNamespace(success=0)
    with (
        in_the_block(
            torch.cuda,
            **dict.fromkeys(_SENSORS, _zero),
            clock_rate=lambda device=None: pretended[-1].clock_rate // 1000,
            mem_get_info=_memory_info,
        ),
        in_the_block(torch.cuda.memory, mem_get_info=_memory_info),
        _profiling_the_host(),
        patched(profiler.emit_nvtx, __enter__=lambda self: self, __exit__=nothing),
        private.replaced(
            has_allocator=lambda: True,
            memory_statistics=_memory_statistics,
            host_memory_statistics=dict,
            memory_info=_memory_info,
            memory_snapshot=_memory_snapshot,
            nvtx=SimpleNamespace(**dict.fromkeys(_NVTX, nothing)),
            cudart=SimpleNamespace(
                cudaProfilerStart=_zero, cudaProfilerStop=_zero, cudaError=outcomes
            ),
        ),
    ):
        yield

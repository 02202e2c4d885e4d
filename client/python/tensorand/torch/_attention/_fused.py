"""Attention with a given dropout mask, and its gradients. Importing this needs Triton."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tensorand.torch import _compat
from tensorand.torch._attention import _fused_kernels as kernels


class _Tiling(NamedTuple):
    queries: int
    keys: int
    stages: int


# For each kernel, by the bytes of an element and the most features. They are the quickest on an
# H100 of those that fit every card's 99 KiB of shared memory.
_TILINGS = {
    (2, 64): (_Tiling(64, 64, 3), _Tiling(64, 64, 3), _Tiling(32, 64, 3)),
    (2, 128): (_Tiling(64, 32, 3), _Tiling(64, 32, 2), _Tiling(32, 64, 3)),
    (4, 64): (_Tiling(64, 32, 2), _Tiling(64, 32, 2), _Tiling(32, 64, 2)),
    (4, 128): (_Tiling(32, 32, 1), _Tiling(32, 32, 1), _Tiling(32, 32, 1)),
}
_KERNELS = (kernels.forward, kernels.query_gradient, kernels.key_gradients)
_FORWARD, _QUERY_GRADIENT, _KEY_GRADIENTS = range(3)

_launchers: dict[tuple[Any, ...], Callable[..., None]] = {}
_MOST_LAUNCHERS = 4096


def _launch(
    kernel: Any,
    grid: tuple[int, int, int],
    tensors: tuple[Any, ...],
    numbers: tuple[Any, ...],
    stages: int,
) -> None:
    """Triton takes longer to find a compiled kernel than the kernel runs, so it is asked once."""
    addresses = [None if one is None else one.data_ptr() for one in tensors]
    kinds = [
        address and (one.dtype, address % 16)
        for one, address in zip(tensors, addresses, strict=True)
    ]
    gpu = tensors[0].get_device()
    key = (id(kernel), gpu, grid, numbers, *kinds)
    if (launcher := _launchers.get(key)) is not None:
        launcher(*addresses, *numbers, stream=_compat.current_raw_stream(gpu))
    elif (compiled := kernel[grid](*tensors, *numbers, num_stages=stages)) is not None:
        if len(_launchers) >= _MOST_LAUNCHERS:
            _launchers.clear()
        _launchers[key] = compiled[grid]


def _tiles(length: int, step: int) -> int:
    return -(-length // step)


def empty_bits(q: Tensor, keys: int) -> Tensor:
    batch, heads, queries, _ = q.shape
    return q.new_empty((batch, heads, _tiles(keys, 32), queries), dtype=torch.int32)


def try_triton(device: torch.device) -> None:
    """It compiles its launchers, so it may be installed and still not work."""
    kernels.clear[1,](torch.empty(1, dtype=torch.int32, device=device))


class Settings(NamedTuple):
    scale: float
    share_kept: float
    causal: bool


def _run(
    step: int, strided: tuple[Any, ...], saved: tuple[Tensor | None, ...], settings: Settings
) -> None:
    (batch, heads, queries, width), keys = strided[0].shape, strided[1].shape[2]
    padded = max(16, 1 << (width - 1).bit_length())
    query_step, key_step, stages = _TILINGS[strided[0].itemsize, max(64, padded)][step]
    ragged = bool(queries % query_step or keys % key_step or width < padded)
    tiles = _tiles(keys, key_step) if step == _KEY_GRADIENTS else _tiles(queries, query_step)
    numbers = (
        *[(0, 0, 0, 0) if one is None else one.stride() for one in strided],
        *(heads, queries, keys, settings.scale, settings.share_kept),
        *(width, padded, settings.causal, ragged, query_step, key_step),
    )
    _launch(_KERNELS[step], (batch * heads * tiles, 1, 1), (*strided, *saved), numbers, stages)


class FusedAttention(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        q: Tensor,
        k: Tensor,
        v: Tensor,
        bias: Tensor | None,
        kept: Tensor,
        settings: Settings,
    ) -> Tensor:
        out, log_totals = torch.empty_like(q), q.new_empty(q.shape[:3], dtype=torch.float32)
        saved = kept, None if bias is None else torch.empty_like(log_totals), log_totals
        _run(_FORWARD, (q, k, v, out, bias), saved, settings)
        context.save_for_backward(q, k, v, out, bias, *saved)
        context.settings = settings
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        q, k, v, out, bias, *saved = context.saved_tensors
        rows = *saved, torch.empty_like(saved[-1])
        d_q, d_k, d_v = map(torch.empty_like, (q, k, v))
        _run(_QUERY_GRADIENT, (q, k, v, out, d_out, d_q, bias), rows, context.settings)
        _run(_KEY_GRADIENTS, (q, k, v, d_out, d_k, d_v, bias), rows, context.settings)
        return d_q, d_k, d_v, None, None, None

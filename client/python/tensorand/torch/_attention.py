"""Runs attention on a GPU in fused kernels, with the masks that `native` gives it unfused."""

from __future__ import annotations

import functools
import math
from types import ModuleType

import torch
from torch import Tensor

from tensorand._core._native import kernels
from tensorand._core._warnings import warn
from tensorand.torch._call import Call
from tensorand.torch._errors import CannotServeError
from tensorand.torch._fill import reserve

_DTYPES = (torch.float16, torch.bfloat16, torch.float32)
_PLAIN_CLASSES = frozenset([Tensor, torch.nn.Parameter])
_WIDEST = 128


@functools.cache
def _fused_on(device: torch.device) -> ModuleType | None:
    if device.type != "cuda" or torch.cuda.get_device_capability(device) < (8, 0):
        return None
    if not kernels.can_drop_on(device.index):
        return None
    try:
        from tensorand.torch import _fused_attention

        _fused_attention.try_triton(device)
    except Exception as error:
        warn(RuntimeWarning, f"attention's dropout runs unfused, as Triton does not work: {error}")
        return None
    return _fused_attention


def _is_eager(*tensors: Tensor) -> bool:
    """Tracers, transforms and subclasses must see PyTorch's own operators."""
    return not (
        torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or torch.autograd.forward_ad._current_level >= 0
        or (tensors[0].is_cuda and torch.cuda.is_current_stream_capturing())
        or not _PLAIN_CLASSES.issuperset(map(type, tensors))
        or any(one.is_nested for one in tensors)
    )


def _fits(q: Tensor, k: Tensor, v: Tensor, enable_gqa: bool) -> bool:
    q_shape, k_shape = q.shape, k.shape
    return (
        len(q_shape) == len(k_shape) == 4
        and k_shape == v.shape
        and 0 not in (*q_shape, *k_shape)
        and q_shape[0] == k_shape[0]
        and (q_shape[1] == k_shape[1] or (enable_gqa and q_shape[1] % k_shape[1] == 0))
        and q_shape[3] == k_shape[3] <= _WIDEST
        and q.dtype == k.dtype == v.dtype in _DTYPES
        and q.device == k.device == v.device
    )


def _mask_fits(mask: Tensor, q: Tensor, shape: tuple[int, ...]) -> bool:
    sizes = zip(reversed(mask.shape), reversed(shape), strict=False)
    return (
        mask.dtype in (torch.bool, torch.float32, q.dtype)
        and mask.device == q.device
        and not mask.requires_grad
        and 2 <= mask.ndim <= 4
        and all(size in (1, full) for size, full in sizes)
    )


def _draw_bits(call: Call, kept: Tensor, shape: tuple[int, ...], p: float, causal: bool) -> None:
    """The draw that dropout would make for the attention weights."""
    mask = torch.empty(shape, dtype=torch.bool, device="meta")
    recipe, gpu = reserve(call, mask, {"dropout": {"p": p}}), kept.get_device()
    queue = torch._C._cuda_getCurrentRawStream(gpu)
    kernels.draw_attention_bits(recipe, gpu, queue, causal, kept.data_ptr())


def attend(
    call: Call,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor | None:
    """None, with nothing drawn, where the unfused operator must run or refuse."""
    masks = () if attn_mask is None else (attn_mask,)
    if not (_is_eager(q, k, v, *masks) and _fits(q, k, v, enable_gqa)):
        return None
    shape = (*q.shape[:3], k.shape[2])
    scale = q.shape[3] ** -0.5 if scale is None else scale
    if not (0 < dropout_p < 1 and 0 < scale < math.inf):
        return None
    if any(is_causal or not _mask_fits(mask, q, shape) for mask in masks):
        return None
    with torch.cuda.device_of(q):
        if (fused := _fused_on(q.device)) is None:
            return None
        bias = attn_mask
        if bias is not None:
            if bias.dtype == torch.bool:
                bias = torch.where(bias, q.new_zeros(()), -math.inf)
            bias = bias.expand(shape)
        if k.shape[1] != shape[1]:
            k, v = (one.repeat_interleave(shape[1] // one.shape[1], 1) for one in (k, v))
        kept = fused.empty_bits(q, shape[3])
        try:
            _draw_bits(call, kept, shape, dropout_p, is_causal)
        except CannotServeError:
            return None
        settings = fused.Settings(scale, 1 - dropout_p, is_causal)
        out: Tensor = fused.FusedAttention.apply(q, k, v, bias, kept, settings)
    return out

"""Runs attention on a GPU in fused kernels, with the masks that `native` gives it unfused."""

from __future__ import annotations

import functools
import math
from types import ModuleType

import torch
from torch import Tensor

from tensorand._core._native import kernels
from tensorand._core._warnings import warn
from tensorand.torch import _compat
from tensorand.torch._attention._inputs import Inputs
from tensorand.torch._call import Call
from tensorand.torch._errors import CannotServeError
from tensorand.torch._fill import box_of, reserve_mask
from tensorand.torch._steps import Piece

_DTYPES = (torch.float16, torch.bfloat16, torch.float32)
_PLAIN_CLASSES = frozenset([Tensor, torch.nn.Parameter])
_WIDEST = 128
_WORD = 32


@functools.cache
def _fused_on(device: torch.device) -> ModuleType | None:
    if device.type != "cuda" or torch.cuda.get_device_capability(device) < (8, 0):
        return None
    if not kernels.can_drop_on(device.index):
        return None
    try:
        from tensorand.torch._attention import _fused

        _fused.try_triton(device)
    except Exception as error:
        warn(RuntimeWarning, f"attention's dropout runs unfused, as Triton does not work: {error}")
        return None
    return _fused


def _is_eager(*tensors: Tensor) -> bool:
    """Tracers, transforms and subclasses must see PyTorch's own operators."""
    return not (
        _compat.count_dispatch_modes()
        or _compat.are_transforms_active()
        or _compat.is_in_forward_ad()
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


def _is_in_words(piece: Piece) -> bool:
    """Whether it has the weights' own dimensions, and its keys begin a word of bits."""
    is_in_order = [axis.dimension for axis in piece.axes] == [0, 1, 2, 3]
    return is_in_order and piece.axes[3].indices[0] % _WORD == 0


def _draw_bits(call: Call, kept: Tensor, shape: tuple[int, ...], p: float, causal: bool) -> None:
    """The draw that dropout would make for the attention weights."""
    gpu = kept.get_device()
    queue = _compat.current_raw_stream(gpu)
    for recipe, piece in reserve_mask(call, shape, p, _is_in_words):
        block = None if piece is None else box_of(piece.block)
        if piece is None or piece.is_all:
            kernels.draw_attention_bits(recipe, block, gpu, queue, causal, kept.data_ptr())
            continue
        rows, heads, queries, keys = (slice(at[0], at[-1] + 1) for at, *_ in piece.axes)
        part = kept[rows, heads, keys.start // _WORD : -(-keys.stop // _WORD), queries]
        words = part.new_empty(part.shape)
        kernels.draw_attention_bits(recipe, block, gpu, queue, False, words.data_ptr())
        part.copy_(words)


def attend(call: Call, inputs: Inputs) -> Tensor | None:
    """None, with nothing drawn, where the unfused operator must run or refuse."""
    cuda = torch.backends.cuda
    switches = cuda.flash_sdp_enabled(), cuda.mem_efficient_sdp_enabled(), cuda.cudnn_sdp_enabled()
    if not any(switches):
        return None
    q, k, v, mask, p, causal, _, enable_gqa = inputs
    masks = () if mask is None else (mask,)
    if not (_is_eager(q, k, v, *masks) and _fits(q, k, v, enable_gqa)):
        return None
    shape, scale = inputs.weights_shape, inputs.scale_or_default
    if not (0 < p < 1 and 0 < scale < math.inf):
        return None
    if any(causal or not _mask_fits(one, q, shape) for one in masks):
        return None
    with torch.cuda.device_of(q):
        if (fused := _fused_on(q.device)) is None:
            return None
        kept = fused.empty_bits(q, shape[3])
        try:
            _draw_bits(call, kept, shape, p, causal)
        except CannotServeError:
            return None
        bias = None if (added := inputs.bias()) is None else added.expand(shape)
        settings = fused.Settings(scale, 1 - p, causal)
        out: Tensor = fused.FusedAttention.apply(*inputs.ungrouped().tensors, bias, kept, settings)
    return out

"""Serves `scaled_dot_product_attention`, on every stream."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from tensorand.torch import _releases
from tensorand.torch._attention import _native, _on_gpu, _operator
from tensorand.torch._attention._choice import Kernel, choose
from tensorand.torch._attention._inputs import Inputs, unexpanded
from tensorand.torch._call import Call
from tensorand.torch._compat import attention as _private
from tensorand.torch._errors import CannotServeError
from tensorand.torch._sources import Source

Operator = Callable[..., Tensor]

_CUDNN_HIDDEN = -65504.0  # what PyTorch gives cuDNN in the place of minus infinity
_EFFICIENT_LEAST = torch.finfo(torch.float32).min * math.log(2)  # A lesser score overflows there.
_WIDE_RANGES = (torch.bfloat16, torch.float32)
_FLASH_PACK = 8  # PyTorch pads the heads to a multiple of this


def is_devices_own(source: Source, device: torch.device) -> bool:
    """Releases that draw alike may still choose different kernels on a card."""
    return source.is_own(device) and (
        source.name != "torch-cuda" or _releases.of(source.stream) == _releases.INSTALLED
    )


def attend(call: Call, pytorchs: Operator, *args: Any, **kwargs: Any) -> Tensor:
    """`pytorchs` is the operator as PyTorch has it."""
    inputs, source = Inputs(*args, **kwargs), call.source
    on_a_card = source.name == "torch-cuda"
    is_own = is_devices_own(source, call.device)
    if is_own or not (on_a_card or inputs.dropout_p > 0) or not inputs.is_wellformed():
        return pytorchs(*args, **kwargs)
    if not on_a_card:
        fused = _native.attend(call, inputs) if source.name == "native" else None
        return _unfused(inputs) if fused is None else fused
    try:
        return _as_on_the_card(call, pytorchs, inputs)
    except CannotServeError as error:
        cause = str(error)
    out: Tensor = call.leave_to_pytorch(lambda: _unfused(inputs), cause)
    return out


def _unfused(inputs: Inputs) -> Tensor:
    """Its dropout is the ordinary operator, which every stream has."""
    p, options = inputs.dropout_p, {"scale": inputs.scale, "enable_gqa": inputs.enable_gqa}
    arguments = *inputs.tensors, inputs.bias(), p, inputs.is_causal
    out: Tensor = _private.unfused(*arguments, **options)[0]
    return out


def _as_on_the_card(call: Call, pytorchs: Operator, given: Inputs) -> Tensor:
    inputs, stream = given, call.source.stream
    is_unbatched = {one.ndim for one in given.tensors} == {3}
    if adds_batch := is_unbatched and _releases.of(stream) >= (2, 14):
        inputs = given.batched()
    kernel = choose(stream, inputs)
    if kernel is Kernel.MATH:
        return _unfused(given)
    out = in_kernel(call, pytorchs, kernel, inputs)
    return out[0] if adds_batch else out


def in_kernel(call: Call, pytorchs: Operator, kernel: Kernel, inputs: Inputs) -> Tensor:
    """What that fused kernel gives on the stream's card."""
    return _laid_out(_fused(call, pytorchs, kernel, inputs), kernel, inputs.query)


def _bias_for(kernel: Kernel, inputs: Inputs) -> Tensor | None:
    """The kernels differ on whether a query whose keys are all hidden gives zeros."""
    mask = inputs.attn_mask
    if kernel is Kernel.EFFICIENT and mask is not None and mask.dtype in _WIDE_RANGES:
        own = unexpanded(mask)
        return own.masked_fill(own < _EFFICIENT_LEAST, -math.inf).expand(mask.shape)
    return inputs.bias(_CUDNN_HIDDEN if kernel is Kernel.CUDNN else -math.inf)


def _fused(call: Call, pytorchs: Operator, kernel: Kernel, inputs: Inputs) -> Tensor:
    bias = _bias_for(kernel, inputs)
    inputs = inputs._replace(attn_mask=bias)
    has_both_masks = inputs.is_causal and bias is not None
    if inputs.dropout_p <= 0 and torch.backends.cuda.math_sdp_enabled() and not has_both_masks:
        return pytorchs(*inputs[:6], scale=inputs.scale, enable_gqa=inputs.enable_gqa)
    inputs = inputs.ungrouped()
    is_on_gpu = inputs.query.is_cuda and call.session.pretended is None
    out = _on_gpu.attend(kernel, inputs) if is_on_gpu else None
    return _operator.attend(call.source.stream, kernel, inputs) if out is None else out


def _laid_out(out: Tensor, kernel: Kernel, query: Tensor) -> Tensor:
    """With the kernel's strides, which the mask of a later dropout follows."""
    width = out.shape[3]
    padding = -width % _FLASH_PACK if kernel is Kernel.FLASH else 0
    if padding:
        query = pad(query, (0, padding))
    order = [0, 2, 1, 3]
    if kernel is not Kernel.EFFICIENT:
        # A dimension that was expanded has no place of its own, and stays where it is.
        strides = query.stride()
        placed = iter(sorted((i for i in range(3) if strides[i]), key=lambda i: -strides[i]))
        order = [*(next(placed) if strides[i] else i for i in range(3)), 3]
    in_memory = out.permute(order)
    if in_memory.is_contiguous() and not padding:
        return out
    dense = pad(in_memory.contiguous(), (0, padding)).contiguous()[..., :width]
    return dense.permute([order.index(i) for i in range(4)])

"""Runs PyTorch's own fused kernels on a real GPU, wherever their masks are the stream's.

FlashAttention and the memory-efficient kernel have the same masks on every card.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from tensorand.torch import _call, _fill, _positions, _releases
from tensorand.torch._attention._choice import CUDNN_MEASURED_ON, Kernel, cards_of
from tensorand.torch._attention._inputs import Inputs, mask_for, unexpanded
from tensorand.torch._call import Call
from tensorand.torch._compat import attention as _private
from tensorand.torch._errors import CannotServeError

# The operators that draw, with the places of their sequences' starts and of their rate.
_DRAWING = {
    "_flash_attention_forward": (Kernel.FLASH, 3, 7),
    "_efficient_attention_forward": (Kernel.EFFICIENT, 4, 8),
    "_cudnn_attention_forward": (Kernel.CUDNN, 4, 9),
}
_PACK = 8  # A head of FlashAttention, or a row of a bias, takes a multiple of this many places.
_MOST_WEIGHTS = 2**32  # Beyond this, the memory-efficient kernel's mask depends on the release.


def _padded(tensor: Tensor) -> Tensor:
    padding = -tensor.shape[-1] % _PACK
    return pad(tensor, (0, padding)).contiguous() if padding else tensor


def attend(kernel: Kernel, inputs: Inputs) -> Tensor | None:
    """`inputs` are ungrouped, and their mask is a bias. None if this GPU lacks the kernel."""
    cuda, bias = torch.backends.cuda, inputs.attn_mask
    p, causal, scale = inputs.dropout_p, inputs.is_causal, inputs.scale_or_default
    parameters = cuda.SDPAParams(*inputs.tensors, bias, p, causal, False)
    out: Tensor | None = None
    if kernel is Kernel.FLASH and cuda.can_use_flash_attention(parameters):
        out = _private.flash(*map(_padded, inputs.tensors), p, causal, scale=scale)[0]
        out = out[..., : inputs.value.shape[3]]
    elif kernel is Kernel.EFFICIENT and cuda.can_use_efficient_attention(parameters):
        if bias is not None:
            bias = unexpanded(bias)
            bias = bias.expand(*bias.shape[:-1], inputs.key.shape[2]).contiguous()
            bias = _padded(bias)[..., : bias.shape[-1]].expand(inputs.weights_shape)
        learns = torch.is_grad_enabled()
        out = _private.efficient(*inputs.tensors, bias, learns, p, causal, scale=scale)[0]
    return out


def run_fused_kernel(call: Call, own: Callable[[], Any], arguments: tuple[Any, ...]) -> Any:
    """Runs the operator of a fused kernel where a card's stream is, and moves that."""
    stream, is_own = call.source.stream, call.source.is_own(call.device)
    if "cudnn" in call.operator and not (is_own and cards_of(stream) == [CUDNN_MEASURED_ON]):
        raise CannotServeError("this GPU's cuDNN may have other masks")
    if call.operator not in _DRAWING:
        return own()  # It only calls one of those.
    kernel, starts_at, p_at = _DRAWING[call.operator]
    if arguments[starts_at] is not None:
        raise CannotServeError("its sequences are of several lengths")
    query, key = (one if kernel is Kernel.CUDNN else one.transpose(1, 2) for one in arguments[:2])
    mask = mask_for(query, key)
    is_long = kernel is Kernel.EFFICIENT and mask.numel() > _MOST_WEIGHTS
    if is_long and (_releases.of(stream) < (2, 14)) != (_releases.INSTALLED < (2, 14)):
        raise CannotServeError("PyTorch 2.14 changed the masks of more than 2^32 weights")
    generator = _positions.default_generator(call.device)
    with _call.lock:
        recipe = _fill.reserve(call, mask, {kernel.distribution: {"p": arguments[p_at]}})
        after = generator.get_state()
        generator.manual_seed(recipe.seed).set_offset(recipe.offset)
        try:
            return own()
        finally:
            generator.set_state(after)

"""Attention's and recurrent layers' own kernels and settings."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._functorch import utils
from torch.backends.cudnn import rnn
from torch.nn.attention import SDPBackend

from tensorand._intercept._patches import patched

priorities = torch._C._get_sdp_priority_order
set_priorities = torch._C._set_sdp_priority_order
unfused: Any = torch._scaled_dot_product_attention_math
flash: Any = torch._scaled_dot_product_flash_attention
efficient: Any = torch._scaled_dot_product_efficient_attention
DisableAutocast = torch._C._DisableAutocast

# An autograd function that can be an operator's kernel, even under torch.func.
KernelFunction: Any = torch.autograd.function._SingleLevelFunction
allowing_kernel_functions = utils.enable_single_level_autograd_function
BelowAutograd = torch._C._AutoDispatchBelowAutograd

SEEDING_HELPER = "_lazy_call"  # of torch.cuda.random
BIAS_DISPATCH = "_dispatch"  # of CausalBias


def setting_priorities_with(
    function: Callable[..., None],
) -> contextlib.AbstractContextManager[None]:
    return patched(torch._C, _set_sdp_priority_order=function)


def answering_with(
    fits: Callable[[SDPBackend, Any], bool],
) -> contextlib.AbstractContextManager[None]:
    """For `can_use_flash_attention` and its kin, which programs may have imported already."""

    def answer_for(kernel: SDPBackend) -> Callable[..., bool]:
        return lambda parameters, debug: fits(kernel, parameters)

    return patched(
        torch._C,
        _is_flash_attention_available=lambda: True,
        _can_use_flash_attention=answer_for(SDPBackend.FLASH_ATTENTION),
        _can_use_mem_efficient_attention=answer_for(SDPBackend.EFFICIENT_ATTENTION),
        _can_use_cudnn_attention=answer_for(SDPBackend.CUDNN_ATTENTION),
    )


def is_in_sdpa_kernel() -> bool:
    """It switches off every kernel that it is not given, and this one is for other devices."""
    return not torch._C._get_overrideable_sdp_enabled()


def flattened_layer(
    weights: list[Tensor], cell: str, start: list[Tensor], both_ways: bool
) -> list[Tensor]:
    """Copies of one recurrent layer's weights, in the single buffer that cuDNN wants."""
    copies = [one.clone() for one in weights]
    width, hidden = start[0].shape[2], start[-1].shape[2]
    layer = weights[0].shape[1], rnn.get_cudnn_mode(cell.upper()), hidden
    each, projected = len(weights) // (1 + both_ways), 0 if width == hidden else width
    with torch.no_grad(), torch.cuda.device_of(weights[0]):
        torch._cudnn_rnn_flatten_weight(copies, each, *layer, projected, 1, False, both_ways)
    return copies

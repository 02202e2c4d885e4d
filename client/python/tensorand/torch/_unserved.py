"""PyTorch's other kernels that draw, and the operators that can be steered round them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from tensorand.torch import _compat

ATTENTION = "scaled_dot_product_attention"
RECURRENT = tuple(
    f"{cell}.{form}"
    for cell in ("lstm", "gru", "rnn_tanh", "rnn_relu")
    for form in ("input", "data")
)

GUARDED = (
    "_cudnn_attention_forward",
    "_cudnn_rnn",
    "_efficient_attention_forward",
    "_flash_attention_forward",
    "_fused_dropout",
    "_scaled_dot_product_cudnn_attention",
    "_scaled_dot_product_efficient_attention",
    "_scaled_dot_product_flash_attention",
)


def drawing_test(operator: Any) -> Callable[[tuple[Any, ...], dict[str, Any]], bool]:
    """It is false of a call whose rate of dropout, or flag of training, switches randomness off."""
    switches = [
        (i, one.name, one.default_value)
        for i, one in enumerate(_compat.schema_of(operator).arguments)
        if one.name in ("dropout_p", "dropout", "train", "training", "num_layers")
    ]

    def would_draw(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        for i, name, default in switches:
            value = args[i] if i < len(args) else kwargs.get(name, default)
            if not value or (name == "num_layers" and value == 1):
                return False
        return True

    return would_draw


def may_be_fused(operator: str) -> bool:
    """Whether a GPU, with this process's settings, might do the dropout inside another kernel."""
    if operator != ATTENTION:
        return bool(torch.backends.cudnn.enabled)
    cuda = torch.backends.cuda
    return bool(
        cuda.flash_sdp_enabled() or cuda.mem_efficient_sdp_enabled() or cuda.cudnn_sdp_enabled()
    )


@contextlib.contextmanager
def unfused(operator: str) -> Iterator[None]:
    plain = operator == ATTENTION
    with sdpa_kernel(SDPBackend.MATH) if plain else torch.backends.cudnn.flags(enabled=False):
        yield

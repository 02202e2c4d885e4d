"""PyTorch's other kernels that draw, and the operators that can be steered round them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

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
    "cauchy_",
    "geometric_",
    "rrelu_with_noise",
    "rrelu_with_noise.out",
    "rrelu_with_noise_",
)


def would_draw(operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """False where a rate of dropout, or a flag of training, switches its randomness off."""
    given = {
        one.name: args[i] if i < len(args) else kwargs.get(one.name, one.default_value)
        for i, one in enumerate(operator._schema.arguments)
    }
    switches = [given.get(name, True) for name in ("dropout_p", "dropout", "train", "training")]
    return all(switches) and given.get("num_layers") != 1


def may_be_fused(operator: str) -> bool:
    """Whether a GPU, with this process's settings, might do the dropout inside another kernel."""
    if operator != ATTENTION:
        return bool(torch.backends.cudnn.enabled)
    cuda = torch.backends.cuda
    return any(
        [cuda.flash_sdp_enabled(), cuda.mem_efficient_sdp_enabled(), cuda.cudnn_sdp_enabled()]
    )


@contextlib.contextmanager
def unfused(operator: str) -> Iterator[None]:
    plain = operator == ATTENTION
    with sdpa_kernel(SDPBackend.MATH) if plain else torch.backends.cudnn.flags(enabled=False):
        yield

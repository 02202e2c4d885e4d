"""PyTorch's other kernels that draw, and the operators that can be steered round them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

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
        if one.name in ("dropout_p", "dropout", "train", "training")
    ]

    def would_draw(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        return all(
            args[i] if i < len(args) else kwargs.get(name, default) for i, name, default in switches
        )

    return would_draw

"""Layers that a GPU runs otherwise than a CPU, in a way that changes a draw."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tensorand.torch import _compat
from tensorand.torch._routing import call_for

_NORM_KEEPS_CHANNELS_LAST_FROM = (2, 15)


def dropout(usual: Callable[..., Any], x: Tensor, p: float, train: bool) -> Any:
    """A GPU would take the fused kernel, which has its own layout and its own recipe."""
    call = call_for("dropout", x) if train and 0 < p < 1 else None
    if call and call.source.name != "torch-cpu" and x.numel() > 0:
        return torch.native_dropout(x, p, train)[0]
    return usual(x, p, train)


def group_norm(usual: Callable[..., Any], x: Tensor, *args: Any, **kwargs: Any) -> Any:
    """A later mask follows the result's strides, which on a card depend on the release."""
    call = call_for("group_norm", x)
    if call is None or call.source.name != "torch-cuda":
        return usual(x, *args, **kwargs)
    if call.source.release < _NORM_KEEPS_CHANNELS_LAST_FROM:
        return usual(x.contiguous(), *args, **kwargs)
    return usual(x, *args, **kwargs).contiguous(memory_format=_compat.suggested_memory_format(x))


def kernel_of(name: str) -> Callable[..., Any]:
    layer = {"dropout": dropout, "group_norm": group_norm}[name]
    composite = functools.partial(_compat.composite, name)
    return lambda *args, **kwargs: layer(composite, *args, **kwargs)

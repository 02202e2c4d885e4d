"""Functions whose result has another layout or dtype on a card. The next mask follows both."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from tensorand.torch import _compat
from tensorand.torch._stand_in._calls import Args, Function, Kwargs, call
from tensorand.torch._stand_in._marks import running
from tensorand.torch._stand_in._rules import rule


def _on_a_card(*functions: Any) -> Callable[[Function], None]:
    """Registers `adapted(func, *args, **kwargs)` for the calls of these on a card."""

    def register(adapted: Function) -> None:
        @rule(*functions)
        def choose(func: Function, args: Args, kwargs: Kwargs) -> Any:
            def run(*args: Any, **kwargs: Any) -> Any:
                return adapted(func, *args, **kwargs) if running.card else func(*args, **kwargs)

            run.__name__ = func.__name__
            return call(run, args, kwargs)

    return register


def _laid_out_like(x: Tensor, result: Tensor) -> Tensor:
    if x.is_nested or result.stride() == x.stride():
        return result
    return torch.empty_like(x, dtype=result.dtype).copy_(result)


@_on_a_card(
    torch.pixel_shuffle, torch.pixel_unshuffle, torch.channel_shuffle, torch.roll, Tensor.roll
)
def _row_major(func: Function, *args: Any, **kwargs: Any) -> Any:
    return func(*args, **kwargs).contiguous()


@_on_a_card(functional.pad)
def _pad(func: Function, x: Tensor, pad: Any, mode: str = "constant", value: Any = None) -> Any:
    result = func(x, pad, mode, value)
    return result.contiguous() if mode in ("reflect", "replicate") else result


@_on_a_card(functional.logsigmoid)
def _log_sigmoid(func: Function, input: Tensor) -> Any:
    return _laid_out_like(input, func(input))


@_on_a_card(functional.batch_norm)
def _batch_norm(func: Function, x: Tensor, *args: Any, **kwargs: Any) -> Any:
    """Where cuDNN does not serve, PyTorch's own kernel keeps any order of dimensions."""
    result, weight = func(x, *args, **kwargs), kwargs.get("weight")
    has_wide_weight = weight is not None and weight.itemsize > 2
    suits_cudnn = has_wide_weight and x.ndim > 2 and x.dtype != torch.bfloat16
    return result if suits_cudnn and torch.backends.cudnn.enabled else _laid_out_like(x, result)


@_on_a_card(torch.histc, Tensor.histc)
def _histogram(func: Function, input: Tensor, *args: Any, **kwargs: Any) -> Any:
    """Mixtures of experts count their tokens so, and the CPU takes no integers."""
    if input.is_floating_point():
        return func(input, *args, **kwargs)
    return func(input.double(), *args, **kwargs).to(input.dtype)


@_on_a_card(functional.max_pool1d)
def _max_pool1d(func: Function, *args: Any, **kwargs: Any) -> Any:
    return functional.max_pool1d_with_indices(*args, **kwargs)[0]


@_on_a_card(torch.conv2d, torch.conv3d, torch.conv_transpose2d, torch.conv_transpose3d)
def _convolution(func: Function, input: Tensor, weight: Tensor, *args: Any, **kwargs: Any) -> Any:
    """cuDNN's result is channels-last if an operand is, except in float64."""
    result = func(input, weight, *args, **kwargs)
    if input.ndim != weight.ndim:
        return result
    formats = {_compat.suggested_memory_format(x) for x in (input, weight) if x.stride(1) == 1}
    formats.discard(torch.contiguous_format)
    if formats and result.dtype != torch.float64:
        return result.contiguous(memory_format=formats.pop())
    return result.contiguous()


@_on_a_card(torch.lstm, torch.gru, torch.rnn_tanh, torch.rnn_relu)
def _recurrent(func: Function, *args: Any) -> Any:
    """Under autocast to either dtype, cuDNN runs these in float16."""
    if not (torch.is_autocast_enabled("cuda") and torch.backends.cudnn.enabled):
        return func(*args)

    def narrow(x: Tensor) -> Tensor:
        return x.half() if x.dtype in (torch.float32, torch.bfloat16) else x

    with torch.autocast("cuda", enabled=False):
        return func(*_compat.pytree.tree_map_only(Tensor, narrow, args))

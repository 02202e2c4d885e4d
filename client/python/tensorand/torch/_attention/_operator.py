"""A card's fused attention, as a pair of operators that run anywhere.

As operators they can be compiled, traced and checkpointed like the card's own. The forward one
reserves the mask's draw, and the backward one expands it again from its seed and offset.
"""

from __future__ import annotations

from typing import Any, NoReturn

import torch
from torch import Tensor

from tensorand.torch import _compat, _fill, _unserved
from tensorand.torch._attention._blocks import Blocks
from tensorand.torch._attention._choice import Kernel
from tensorand.torch._attention._define import define
from tensorand.torch._attention._inputs import Inputs, mask_for
from tensorand.torch._compat import attention as _private
from tensorand.torch._compat.inductor import hide_from_dynamo
from tensorand.torch._errors import CannotServeError, UnservedError
from tensorand.torch._routing import call_for

_ARGUMENTS = (
    "Tensor query, Tensor key, Tensor value, Tensor? bias, "
    "str stream, str distribution, float p, bool causal, float scale"
)
_SEEDS = 2**64


def _blocks(position: list[int], *arguments: Any) -> Blocks:
    query, key, value, bias, stream, distribution, p, causal, scale = arguments
    (seed, offset), mask = position, mask_for(query, key)
    recipe = _fill.recipe_at(stream, seed % _SEEDS, offset, mask, {distribution: {"p": p}})
    write_mask = (lambda kept, box: _fill.expand(recipe, kept, box)) if p else None
    return Blocks((query, key, value), bias, scale, causal, p, write_mask)


def _reserve(query: Tensor, key: Tensor, stream: str, distribution: str, p: float) -> list[int]:
    """The seed, as an int64, and the offset."""
    call = call_for(_unserved.ATTENTION, query)
    if call is None or call.source.stream != stream:
        raise UnservedError(f"{_unserved.ATTENTION}: this graph was traced for {stream}")
    try:
        recipe = _fill.reserve(call, mask_for(query, key), {distribution: {"p": p}})
    except CannotServeError as cause:
        raise UnservedError(f"{call.operator}: cannot be drawn from {stream}: {cause}") from None
    return [(recipe.seed + _SEEDS // 2) % _SEEDS - _SEEDS // 2, recipe.offset]


def _forward(*arguments: Any) -> tuple[Tensor, Tensor]:
    query, key, _, _, stream, distribution, p, _, _ = arguments
    with _compat.DisableTorchFunction(), _private.DisableAutocast():
        position = _reserve(query, key, stream, distribution, p) if p else [0, 0]
        out = _blocks(position, *arguments).result()
        return out.to(query.dtype), torch.tensor(position, device="cpu")


def _backward(d_out: Tensor, position: Tensor, of_bias: bool, *arguments: Any) -> list[Tensor]:
    with _compat.DisableTorchFunction(), _private.DisableAutocast():
        gradients = _blocks(position.tolist(), *arguments).gradients(d_out, of_bias)
        return [one.to(like.dtype) for one, like in zip(gradients, arguments, strict=False)]


def _forward_shapes(query: Tensor, _: Tensor, value: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    position = torch.empty(2, dtype=torch.int64, device="cpu")
    return query.new_empty((*query.shape[:3], value.shape[3])), position


def _backward_shapes(_: Tensor, __: Tensor, of_bias: bool, *arguments: Any) -> list[Tensor]:
    return [one.new_empty(one.shape) for one in arguments[: 3 + of_bias]]


_attention = define(
    "attention", f"({_ARGUMENTS}) -> (Tensor, Tensor)", _forward, _forward_shapes, draws=True
)
_attention_backward = define(
    "attention_backward",
    f"(Tensor d_out, Tensor position, bool of_bias, {_ARGUMENTS}) -> Tensor[]",
    _backward,
    _backward_shapes,
    draws=False,
)


class CardAttention(_private.KernelFunction):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, *arguments: Any) -> tuple[Tensor, Tensor]:
        with torch.enable_grad(), _private.BelowAutograd():  # An outer transform may need it.
            out, position = _attention(*arguments)
        context.save_for_backward(position, *arguments[:4])
        context.settings = arguments[4:]
        return out, position

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, d_out: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        (position, *tensors), needs = context.saved_tensors, context.needs_input_grad
        gradients = _attention_backward(d_out, position, needs[3], *tensors, *context.settings)
        return *gradients, *[None] * (len(needs) - len(gradients))


def _with_autograd(*arguments: Any) -> Any:
    with _private.allowing_kernel_functions():
        return CardAttention.apply(*arguments)


def _under_vmap(*_: Any) -> NoReturn:
    raise UnservedError(f"{_unserved.ATTENTION}: a card's fused kernel cannot run under vmap")


hide_from_dynamo(_with_autograd)
torch.library.impl(_attention.name(), "Autograd", _with_autograd)
torch.library.register_vmap(_attention, _under_vmap)


def attend(stream: str, kernel: Kernel, inputs: Inputs) -> Tensor:
    """`inputs` are ungrouped, and their mask is a bias."""
    (query, key, value), bias = inputs.tensors, inputs.attn_mask
    if query.shape[3] != key.shape[3] or key.shape[2] != value.shape[2]:
        raise RuntimeError(
            f"{_unserved.ATTENTION}: the keys {list(key.shape)} do not fit the queries "
            f"{list(query.shape)} and the values {list(value.shape)}"
        )
    if bias is not None:
        bias.expand(inputs.weights_shape)  # This refuses one that does not broadcast.
        bias = bias[(None,) * (4 - bias.ndim)]
    settings = max(inputs.dropout_p, 0), inputs.is_causal, inputs.scale_or_default
    out: Tensor = _attention(query, key, value, bias, stream, kernel.distribution, *settings)[0]
    return out

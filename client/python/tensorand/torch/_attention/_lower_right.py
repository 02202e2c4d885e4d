"""Attention under `causal_lower_right`, for which PyTorch chooses the kernel in Python.

It would ask this machine's device. Importing this imports Dynamo, as the bias's own module does.
"""

from __future__ import annotations

import contextlib
import functools
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention.bias import CausalBias, CausalVariant
from torch.nn.functional import scaled_dot_product_attention

from tensorand._intercept._patches import patched
from tensorand.torch import _compat, _unserved
from tensorand.torch._attention._attend import in_kernel, is_devices_own
from tensorand.torch._attention._choice import Kernel, choose_for_lower_right
from tensorand.torch._attention._inputs import Inputs
from tensorand.torch._compat import attention as _private
from tensorand.torch._compat.inductor import hide_from_dynamo
from tensorand.torch._errors import CannotServeError
from tensorand.torch._routing import call_for
from tensorand.torch._session import sessions

_NAME = "tensorand::lower_right_attention"
_usual = getattr(CausalBias, _private.BIAS_DISPATCH)


def _masked(inputs: Inputs, queries: int, keys: int) -> Inputs:
    sees = inputs.query.new_ones((queries, keys), dtype=torch.bool).tril(keys - queries)
    return inputs._replace(attn_mask=sees)


def _attend(
    queries: int,
    keys: int,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    p: float,
    scale: float | None,
    groups: bool,
) -> Tensor:
    inputs = Inputs(query, key, value, dropout_p=p, scale=scale, enable_gqa=groups)
    call, kernel = call_for(_unserved.ATTENTION, query), None
    with _compat.DisableTorchFunction():
        if call is not None and call.source.name == "torch-cuda" and inputs.is_wellformed():
            try:
                kernel = choose_for_lower_right(call.source.stream, inputs)
            except CannotServeError as cause:
                call.session.refuse(f"{call.operator}: {cause}")
        if call is None or kernel is None:
            return scaled_dot_product_attention(**_masked(inputs, queries, keys)._asdict())
        # Of the two kernels, only FlashAttention is on autocast's list.
        if kernel is Kernel.FLASH and torch.is_autocast_enabled("cuda"):
            query, key, value = (one.to(torch.get_autocast_dtype("cuda")) for one in inputs.tensors)
            inputs = inputs._replace(query=query, key=key, value=value)
        pytorchs = functools.partial(_compat.composite, _unserved.ATTENTION)
        with _private.DisableAutocast():
            return in_kernel(call, pytorchs, kernel, _masked(inputs, *inputs.weights_shape[2:]))


# As an operator, it stays in a compiled program's graph.
torch.library.define(
    _NAME,
    "(SymInt queries, SymInt keys, Tensor query, Tensor key, Tensor value, "
    "float p, float? scale, bool groups) -> Tensor",
)
hide_from_dynamo(_attend)
torch.library.impl(_NAME, "CompositeImplicitAutograd", _attend)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _stands_for_a_card(device: torch.device) -> bool:
    for session in sessions[-1:]:  # Another thread may have ended the block.
        if session.pretended is not None:
            return True
        if (source := session.source_on(device)) is not None and source.name == "torch-cuda":
            return not is_devices_own(source, device)
    return False


def _dispatch(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: CausalBias,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    queries, keys = attn_mask.seq_len_q, attn_mask.seq_len_kv
    is_lower_right = attn_mask.variant == CausalVariant.LOWER_RIGHT and queries != keys
    if is_lower_right and not is_causal and _stands_for_a_card(query.device):
        operator = torch.ops.tensorand.lower_right_attention
        return operator(queries, keys, query, key, value, dropout_p, scale, enable_gqa)
    return _usual(query, key, value, attn_mask, dropout_p, is_causal, scale, enable_gqa)


def lower_right_attention() -> contextlib.AbstractContextManager[None]:
    return patched(CausalBias, **{_private.BIAS_DISPATCH: staticmethod(_dispatch)})

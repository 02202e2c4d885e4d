"""Kernels for PyTorch's random operators. All its other random functions come down to these.

Each takes the Call, and then the operator's arguments but for its generator.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tensorand.torch._call import Call
from tensorand.torch._errors import CannotServeError
from tensorand.torch._fill import Whole, fill, is_shard, order_of, whole_of
from tensorand.torch._multinomial import multinomial
from tensorand.torch._native_only import NATIVE_ONLY
from tensorand.torch._scalar_fills import SCALAR_FILLS

_MASKED_PRODUCT = torch.ops.aten.native_dropout_backward.default._op


def _scalar_fill(call: Call, tensor: Tensor, *arguments: Any) -> Tensor:
    distribution = SCALAR_FILLS[call.operator](tensor.dtype, *arguments)
    if "randint" not in distribution:
        return fill(call, tensor, distribution)
    if call.operator == "random_" and tensor.dtype == torch.int32:
        # With bounds, PyTorch would take two words for a range as wide as this.
        return fill(call, tensor, {"bits": {}}).bitwise_and_(2**31 - 1)
    if tensor.dtype == torch.bool and distribution["randint"]["high_inclusive"] <= 1:
        fill(call, tensor.view(torch.uint8), distribution)
        return tensor
    return fill(call, tensor, distribution)


def _require(condition: Tensor, message: str) -> None:
    """As PyTorch checks its operands: on a GPU, without waiting."""
    torch._assert_async(condition.all(), message)


def _normal(call: Call, mean: Tensor | float, std: Tensor | float = 1.0, out: Any = None) -> Tensor:
    operands = [one for one in (mean, std) if isinstance(one, Tensor)]
    shape = torch.broadcast_shapes(*(one.shape for one in operands))
    result = operands[0].new_empty(shape) if out is None else out.resize_(shape)
    if not isinstance(std, Tensor):
        return result.normal_(0, std, generator=call.generator).add_(mean)
    _require(std >= 0, "normal expects all elements of std >= 0.0")
    shift = mean if isinstance(mean, Tensor) else result.new_full((), mean)
    return result.normal_(generator=call.generator).mul_(std).add_(shift)


def _agreed_order(shape: Sequence[int], *strides: Sequence[int]) -> list[int]:
    """PyTorch's CUDA bernoulli swaps two dimensions only where that suits every operand."""
    order = list(range(len(shape)))
    for i, j in itertools.combinations([d for d in order if shape[d] != 1], 2):
        steps = [one[order[j]] - one[order[i]] for one in strides]
        if max(steps) > 0 and min(steps) >= 0:
            order[i], order[j] = order[j], order[i]
    return order


def _bernoulli(call: Call, tensor: Tensor, p: Tensor) -> Tensor:
    if not p.is_floating_point():
        raise CannotServeError(f"its probabilities are of {p.dtype}")
    _require((p >= 0) & (p <= 1), "Expected p_in >= 0 && p_in <= 1 to be true, but got false")
    on_cuda, whole = call.source.name == "torch-cuda", whole_of(tensor)
    wide = (tensor if on_cuda else p).dtype == torch.float64
    p = p.to(tensor.device, torch.float64 if wide else torch.float32).expand(tensor.shape)
    order = order_of(call, whole)
    if on_cuda and not is_shard():
        order = _agreed_order(whole.shape, whole.strides, p.stride())
    thresholds = fill(call, torch.empty_like(tensor, dtype=p.dtype), {"threshold": {}}, order)
    return tensor.copy_(thresholds <= p if on_cuda else thresholds < p)


def _bernoulli_out(call: Call, p: Tensor, out: Tensor) -> Tensor:
    return _bernoulli(call, out.resize_(p.shape), p)


def _randperm(call: Call, n: int, out: Tensor) -> Tensor:
    if n < 0:
        raise CannotServeError(f"n must be non-negative, got {n}")
    if call.source.name == "native" and out.is_floating_point():
        return out.resize_(n).copy_(_randperm(call, n, out.new_empty(0, dtype=torch.int64)))
    return fill(call, out.resize_(n), {"permutation": {}})


def _is_dense(whole: Whole) -> bool:
    step = 1
    for stride, size in sorted(zip(whole.strides, whole.shape, strict=True)):
        if size > 1 and stride != step:
            return 0 in whole.shape
        step *= size
    return True


def _pack(tensor: Tensor) -> int:
    """How many elements a thread of PyTorch's fused dropout would take at once."""
    widest: int = 16 // tensor.itemsize
    if is_shard():
        whole = whole_of(tensor)
        return math.gcd(widest, whole.size) if _is_dense(whole) else 1
    if tensor.is_contiguous() or _is_dense(whole_of(tensor)):
        return math.gcd(widest, int(tensor.storage_offset()), tensor.numel())
    return 1


def _scale_kept(x: Tensor, mask: Tensor, factor: float) -> Tensor:
    """Laid out like the mask, because later masks follow it. CUDA's product is always row-major."""
    if not mask.is_contiguous():
        order = sorted(range(x.ndim), key=mask.stride, reverse=True)
        in_order = _scale_kept(x.permute(order), mask.permute(order), factor)
        return in_order.as_strided(mask.shape, mask.stride())
    product: Tensor = _MASKED_PRODUCT(x, mask, factor)
    return product.contiguous()


@functools.lru_cache(64)
def _in_float32(number: float) -> float:
    return float(np.float32(number))


def _native_dropout(call: Call, x: Tensor, p: float, train: bool | None) -> tuple[Tensor, Tensor]:
    mask = torch.empty_like(x, dtype=torch.bool)
    if train is False:
        return x.clone(), mask.fill_(True)
    if not x.is_floating_point():
        raise CannotServeError(f"its input is of {x.dtype}")
    kept = 1 - p
    if call.source.name != "torch-cuda":
        if x.numel() or whole_of(x).size:
            fill(call, mask, {"dropout": {"p": p}})
    elif p == 1:
        return torch.zeros_like(x), mask.zero_()
    else:
        pack = _pack(x)
        drawn = torch.empty_like(x) if x.dtype == torch.float64 else mask
        fill(call, drawn, {"dropout": {"p": p, "pack": pack}}, None if pack > 1 else range(x.ndim))
        mask = mask if drawn is mask else drawn.bool()
        kept = kept if x.dtype == torch.float64 else _in_float32(kept)
    out = _scale_kept(x, mask, 1 / kept if kept else 0)
    if out.stride() != mask.stride() and call.source.name != "torch-cpu":
        # A GPU keeps even the strides of dimensions of 1, by which a convolution picks its layout.
        out = out.as_strided(mask.shape, mask.stride())
    return out, mask


SERVED: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(SCALAR_FILLS, _scalar_fill),
    **{
        f"normal.{operands}{form}": _normal
        for operands in ("Tensor_float", "float_Tensor", "Tensor_Tensor")
        for form in ("", "_out")
    },
    **NATIVE_ONLY,
    "bernoulli_.Tensor": _bernoulli,
    "bernoulli.out": _bernoulli_out,
    "randperm.generator_out": _randperm,
    "native_dropout": _native_dropout,
    "multinomial": multinomial,
    "multinomial.out": multinomial,
}


def is_only_close(call: Call, first: Any) -> bool:
    """Whether we may round otherwise than the PyTorch that the stream stands for."""
    if call.source.name == "torch-cuda":
        return call.operator.startswith("multinomial")
    wide = call.operator in ("normal_", "exponential_") and first.real.dtype == torch.float64
    return wide and not is_shard()

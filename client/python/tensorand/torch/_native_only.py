"""Kernels for the operators that only `native` serves. Their parameters pass through the host."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tensorand.torch._call import Call
from tensorand.torch._errors import CannotServeError
from tensorand.torch._fill import DTYPES, fill, is_shard


def _check_stream(call: Call) -> None:
    if call.source.name != "native":
        raise CannotServeError("only native has this operator")


def _draw(
    call: Call, like: Tensor, distribution: str, dtype: torch.dtype, **parameters: Tensor
) -> Tensor:
    _check_stream(call)
    if is_shard() or dtype not in DTYPES:
        raise CannotServeError(f"it takes neither DTensors nor {dtype}")
    return fill(call, like.new_empty(like.shape, dtype=dtype), {distribution: parameters})


def _gamma(call: Call, concentration: Tensor) -> Tensor:
    """As PyTorch's, it is never 0, which has no logarithm."""
    dtype = concentration.dtype
    drawn = _draw(call, concentration, "gamma", dtype, concentration=concentration)
    return drawn.clamp_(min=torch.finfo(dtype).tiny)


def _dirichlet(call: Call, concentration: Tensor) -> Tensor:
    limits = torch.finfo(dtype := concentration.dtype)
    drawn = _draw(call, concentration, "dirichlet", dtype, concentration=concentration)
    return drawn.clamp_(limits.tiny, 1 - limits.eps / 2)


def _poisson(call: Call, rate: Tensor) -> Tensor:
    return _draw(call, rate, "poisson", torch.int64, rate=rate).to(rate.dtype)


def _binomial(call: Call, count: Tensor, p: Tensor) -> Tensor:
    _check_stream(call)
    if not torch.equal(count, count.long().to(count.dtype)):
        raise CannotServeError("its counts are not whole numbers")
    return _draw(call, count, "binomial", torch.int64, n=count.long(), p=p).to(count.dtype)


def _log_normal(call: Call, tensor: Tensor, mean: float = 1.0, std: float = 2.0) -> Tensor:
    _check_stream(call)
    if tensor.dtype in (torch.float32, torch.float64):
        return fill(call, tensor, {"log_normal": {"mean": mean, "std": std}})
    return tensor.copy_(_log_normal(call, tensor.float(), mean, std))


NATIVE_ONLY: dict[str, Callable[..., Any]] = {
    "_standard_gamma": _gamma,
    "_sample_dirichlet": _dirichlet,
    "poisson": _poisson,
    "binomial": _binomial,
    "log_normal_": _log_normal,
}

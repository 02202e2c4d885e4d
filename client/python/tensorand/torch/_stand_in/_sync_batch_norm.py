"""The steps of `SyncBatchNorm`, which PyTorch has only for CUDA."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def _sum(x: Tensor) -> Tensor:
    """Of each channel."""
    return x.sum([0, *range(2, x.ndim)])


def _wide(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _along(values: Tensor, x: Tensor) -> Tensor:
    return values.view(-1, *[1] * (x.ndim - 2))


def _statistics(x: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    variance, mean = torch.var_mean(_wide(x), [0, *range(2, x.ndim)], correction=0)
    return mean, (variance + eps).rsqrt()


def _gathered(x: Tensor, means: Tensor, scales: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    running_mean, running_variance, momentum, eps, counts = rest
    total = counts.sum()
    shares = (counts / total).to(means.dtype)
    mean = shares @ means
    variance = shares @ (scales**-2 - eps + (means - mean) ** 2)
    if running_mean is not None:
        running_mean += momentum * (mean - running_mean)
        running_variance += momentum * (variance * total / (total - 1) - running_variance)
    return mean, (variance + eps).rsqrt()


def _normalised(x: Tensor, weight: Any, bias: Any, mean: Tensor, scale: Tensor, _: float) -> Tensor:
    y = (x - _along(mean, x)) * _along(scale if weight is None else scale * weight, x)
    return (y if bias is None else y + _along(bias, x)).to(x.dtype)


def _gradient_sums(
    dy: Tensor, x: Tensor, mean: Tensor, scale: Tensor, *_: Any
) -> tuple[Tensor, ...]:
    plain, centred = _sum(_wide(dy)), _sum(dy * (x - _along(mean, x)))
    return plain, centred, centred * scale, plain.clone()


def _gradient(dy: Tensor, x: Tensor, mean: Tensor, scale: Tensor, *rest: Any) -> Tensor:
    weight, plain, centred, counts = rest
    total = counts.sum()
    dx = (
        dy
        - _along(plain / total, x)
        - (x - _along(mean, x)) * _along(scale**2 * centred / total, x)
    )
    return (dx * _along(scale if weight is None else scale * weight, x)).to(x.dtype)


STEPS: dict[Any, Callable[..., Any]] = {
    torch.batch_norm_stats: _statistics,
    torch.batch_norm_gather_stats_with_counts: _gathered,
    torch.batch_norm_elemt: _normalised,
    torch.batch_norm_backward_reduce: _gradient_sums,
    torch.batch_norm_backward_elemt: _gradient,
}

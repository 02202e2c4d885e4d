"""`nn.init.trunc_normal_`, which PyTorch makes of other draws, and in another way since 2.12."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tensorand.torch import _compat, _releases
from tensorand.torch._session import sessions

_REJECTS_FROM = (2, 12)
_LEAST_MASS_FOR_NORMALS = 0.3


def _mass_below(x: float, mean: float, std: float) -> float:
    return (1 + math.erf((x - mean) / std / math.sqrt(2))) / 2


def _invert(out: Tensor, mean: float, std: float, a: float, b: float, generator: Any) -> None:
    low, high = (2 * _mass_below(cut, mean, std) - 1 for cut in (a, b))
    out.uniform_(low, high, generator=generator).erfinv_()
    out.mul_(std * math.sqrt(2)).add_(mean).clamp_(a, b)


def _reject(out: Tensor, mean: float, std: float, a: float, b: float, generator: Any) -> None:
    """Each round draws a whole tensor, and only the places that still wait take from it."""

    def propose_normals(values: Tensor) -> Tensor:
        values.normal_(mean, std, generator=generator)
        return values.lt(low).logical_or_(values.gt(high))

    def propose_uniforms(values: Tensor) -> Tensor:
        log_ratios = (values.uniform_(a, b, generator=generator) - mean).div_(std).pow_(2)
        log_ratios.mul_(-0.5).sub_(-0.5 * ((min(max(mean, a), b) - mean) / std) ** 2)
        return torch.empty_like(out).uniform_(generator=generator).log_() > log_ratios

    low, high = torch.tensor([a, b], dtype=out.dtype, device="cpu").tolist()
    is_wide = _mass_below(b, mean, std) - _mass_below(a, mean, std) > _LEAST_MASS_FOR_NORMALS
    propose = propose_normals if is_wide else propose_uniforms
    waiting = propose(out)
    while waiting.any():
        values = torch.empty_like(out)
        rejected = propose(values)
        out.copy_(torch.where(waiting, values, out))
        waiting = waiting & rejected


def _fill(
    usual: Callable[..., Tensor],
    tensor: Tensor,
    mean: float,
    std: float,
    a: float,
    b: float,
    generator: torch.Generator | None = None,
) -> Tensor:
    source = sessions[-1].source_on(tensor.device) if sessions and not tensor.is_meta else None
    release = _releases.INSTALLED if source is None else source.release
    if release == _releases.INSTALLED:
        return usual(tensor, mean, std, a, b, generator=generator)
    inverts = source is not None and source.name != "native" and release < _REJECTS_FROM
    with torch.no_grad():
        (_invert if inverts else _reject)(tensor, mean, std, a, b, generator)
    return tensor


def truncated_normals() -> contextlib.AbstractContextManager[None]:
    return _compat.wrapping_trunc_normal(_fill)

"""The layouts in which cuFFT and cuSOLVER leave their results. The next mask follows them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from tensorand._core._layouts import memory_order
from tensorand.torch import _compat
from tensorand.torch._stand_in._marks import running

Order = list[int]  # the dimensions, from the slowest in memory to the fastest
_MOST_AT_ONCE = 3  # dimensions that cuFFT transforms


def _after_one_pass(order: Order, dims: Sequence[int]) -> Order:
    return [one for one in order if one not in dims] + list(dims)


def _is_one_pass(dims: list[int]) -> bool:
    return len(dims) <= _MOST_AT_ONCE and dims[:2] != [0, 1]


def _complex(order: Order, dims: list[int]) -> Order:
    while dims:
        dims = sorted(dims, key=order.index)
        order, dims = _after_one_pass(order, dims[-_MOST_AT_ONCE:]), dims[:-_MOST_AT_ONCE]
    return order


def _from_real(order: Order, dims: list[int]) -> Order:
    if _is_one_pass(dims):
        return _after_one_pass(order, dims)
    return _complex(_after_one_pass(order, dims[-1:]), dims[:-1])


def _to_real(order: Order, dims: list[int]) -> Order:
    if _is_one_pass(dims):  # cuFFT would overwrite the input, so it gets a row-major copy.
        return _after_one_pass(sorted(order), dims)
    return _after_one_pass(_complex(order, dims[:-1]), dims[-1:])


def _transformed(rule: Callable[[Order, list[int]], Order]) -> Callable[..., Tensor]:
    def lay_out(result: Tensor, x: Tensor, dims: list[int], *_: Any) -> Tensor:
        order = rule(list(memory_order(x.shape, x.stride())), dims)
        return torch.empty_permuted(result.shape, order, dtype=result.dtype).copy_(result)

    return lay_out


def _factors(result: tuple[Tensor, Tensor, Tensor], *_: Any) -> tuple[Tensor, Tensor, Tensor]:
    left, values, right = result
    return left, values, right.contiguous()


_LAYOUTS: dict[str, Callable[..., Any]] = {
    "_fft_c2c": _transformed(_complex),
    "_fft_r2c": _transformed(_from_real),
    "_fft_c2r": _transformed(_to_real),
    "_linalg_svd": _factors,
}


def _kernel(name: str) -> Callable[..., Any]:
    usual = _compat.kernel_of(name, "CPU")

    def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
        with _compat.DisableTorchFunction():
            result = usual(keys, *args, **kwargs)
            return _LAYOUTS[name](result, *args) if running.card else result

    return kernel


def spectra() -> contextlib.AbstractContextManager[None]:
    return _compat.replaced([(name, _kernel(name), ["CPU"]) for name in _LAYOUTS])

"""Matrix products and convolutions in 16 bits, at which most CPUs are many times slower.

A card adds their terms in float32 and rounds the sum, and so do these kernels.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tensorand.torch import _compat
from tensorand.torch._compat import stand_in as private
from tensorand.torch._stand_in._calls import NARROW
from tensorand.torch._stand_in._marks import running

_FEW_ROWS = 4  # For these, to widen the weights would take longer than the product.
# Each with the place of the operand whose rows count.
_PRODUCTS = {
    "mm": 0,
    "addmm": 1,
    "bmm": 0,
    "baddbmm": 1,
    "convolution": 0,
    "convolution_backward": 0,
}


def _is_on_card() -> bool:
    return bool(running.card or private.is_in_backward())


def _kernel(name: str) -> Callable[..., Any]:
    usual = _compat.kernel_of(name, "CPU")
    left, is_product = _PRODUCTS[name], name.endswith("mm")

    def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
        with _compat.DisableTorchFunction():
            dtype = args[0].dtype
            if (
                dtype not in NARROW
                or not _is_on_card()
                or any(isinstance(one, Tensor) and one.dtype != dtype for one in args)
                or (is_product and args[left].shape[-2:-1].numel() <= _FEW_ROWS)
            ):
                return usual(keys, *args, **kwargs)
            wide = (one.float() if isinstance(one, Tensor) else one for one in args)
            result = usual(keys, *wide, **kwargs)
            return _compat.pytree.tree_map_only(Tensor, lambda one: one.to(dtype), result)

    return kernel


def _with_out_dtype(name: str) -> Callable[..., Any]:
    """Only a card has these forms, which can keep the sum unrounded."""
    usual = _compat.kernel_of(name, "CPU")

    def kernel(keys: Any, *args: Any, out: Tensor | None = None, **scales: Any) -> Any:
        if not _is_on_card():
            raise NotImplementedError(f"{name}: out_dtype is not implemented on a CPU")
        *operands, dtype = args
        with _compat.DisableTorchFunction():
            given = operands[-1].dtype
            wide = torch.float32 if given in NARROW else given
            if dtype not in (given, wide) or operands[-2].dtype != given:
                raise RuntimeError(f"{name}: these operands cannot give the out_dtype {dtype}")
            result = usual(keys, *(one.to(wide) for one in operands), **scales).to(dtype)
            return result if out is None else out.resize_(result.shape).copy_(result)

    return kernel


def products() -> contextlib.AbstractContextManager[None]:
    kernels = {name: _kernel(name) for name in _PRODUCTS}
    for name in ("mm", "addmm", "bmm", "baddbmm"):
        kernels |= dict.fromkeys((f"{name}.dtype", f"{name}.dtype_out"), _with_out_dtype(name))
    return _compat.replaced([(name, kernel, ["CPU"]) for name, kernel in kernels.items()])
